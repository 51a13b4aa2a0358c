// Vectors of 32-bit lanes, and what Highway 1.0 lacks for them.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vec = hn::Vec<hn::ScalableTag<T>>;
using Ints = Vec<int32_t>;
using Floats = Vec<float>;
using IntMask = hn::Mask<hn::ScalableTag<int32_t>>;

template <class T>
constexpr hn::ScalableTag<T> kAll;
// As many lanes as Ints has.
template <class T>
constexpr hn::Rebind<T, hn::ScalableTag<int32_t>> kSame;
constexpr uint32_t kLanes = HWY_LANES(int32_t);
constexpr uint32_t kVectorBytes = 4 * kLanes;

HWY_INLINE Ints Splat(int32_t value) { return hn::Set(kAll<int32_t>, value); }
HWY_INLINE Ints Zeros() { return hn::Zero(kAll<int32_t>); }
HWY_INLINE bool Any(IntMask mask) { return !hn::AllFalse(kAll<int32_t>, mask); }
HWY_INLINE IntMask HasBit(Ints v, int32_t bit) { return hn::TestBit(v, Splat(bit)); }

template <class T>
HWY_INLINE Vec<T> Load(const T* from) {
  return hn::LoadU(kAll<T>, from);
}

template <class T>
HWY_INLINE void Store(Vec<T> v, T* to) {
  hn::StoreU(v, kAll<T>, to);
}

HWY_INLINE void Prefetch(uintptr_t address) { __builtin_prefetch(reinterpret_cast<const void*>(address)); }

// From any address.
template <class T>
HWY_INLINE Vec<T> LoadBytes(const uint8_t* from) {
  return hn::BitCast(kAll<T>, Load(from));
}

HWY_INLINE uint64_t LoadWord(const uint8_t* from) {
  uint64_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return word;
}

// At least 57 bits of a stream whose first bit is lowest.
HWY_INLINE uint64_t BitsAt(const uint8_t* stream, size_t position) {
  return LoadWord(stream + position / 8) >> position % 8;
}

// Touches no more than `count` lanes' worth of memory.
template <class D>
HWY_INLINE void StoreFirst(hn::Vec<D> v, D d, uint32_t count, hn::TFromD<D>* to) {
  if (count >= hn::Lanes(d)) return hn::StoreU(v, d, to);
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(v, hn::FirstN(d, count), d, to);
#else
  hn::TFromD<D> lanes[kVectorBytes / sizeof(*to)];
  hn::StoreU(v, d, lanes);
  std::memcpy(to, lanes, count * sizeof(*to));
#endif
}

template <uint32_t kShift>
constexpr auto kRotation = [] {
  std::array<int32_t, kLanes> lanes{};
  for (uint32_t i = 0; i < kLanes; ++i) lanes[i] = static_cast<int32_t>((i - kShift) % kLanes);
  return lanes;
}();

HWY_INLINE Ints LaneNumbers() { return Load(kRotation<0>.data()); }

template <class V>
HWY_INLINE V Permute(V v, Ints lanes) {
  return hn::TableLookupLanes(v, hn::IndicesFromVec(hn::DFromV<V>(), lanes));
}

// Towards the higher lanes.
template <uint32_t kShift, class V>
HWY_INLINE V Rotate(V v) {
  return Permute(v, Load(kRotation<kShift>.data()));
}

// For the vectors of a line in turn, gives each lane's predecessor. `carry` passes one on to the next call.
template <class V>
HWY_INLINE V Predecessors(V v, V& carry) {
  const V before = carry;
#if HWY_MAX_BYTES == 16
  carry = v;
  return hn::CombineShiftRightBytes<12>(hn::DFromV<V>(), v, before);
#elif HWY_TARGET == HWY_AVX3
  carry = v;
  const __m512i both = _mm512_maskz_alignr_epi32(0xFFFF, hn::BitCast(kAll<int32_t>, v).raw,
                                                 hn::BitCast(kAll<int32_t>, before).raw, kLanes - 1);
  return hn::BitCast(hn::DFromV<V>(), Ints{both});
#else
  carry = Rotate<1>(v);
  return hn::IfThenElse(hn::RebindMask(hn::DFromV<V>(), LaneNumbers() == Zeros()), before, carry);
#endif
}

// A lane of each in turn.
template <class T>
HWY_INLINE void StorePairs(Vec<T> even, Vec<T> odd, T* to) {
#if HWY_TARGET == HWY_AVX3
  const Ints low = hn::ShiftRight<1>(LaneNumbers()) | hn::ShiftLeft<4>(LaneNumbers() & Splat(1));
#pragma GCC unroll 2
  for (int32_t half = 0; half < 2; ++half) {
    const __m512i both = _mm512_permutex2var_epi32(hn::BitCast(kAll<int32_t>, even).raw, (low + Splat(8 * half)).raw,
                                                   hn::BitCast(kAll<int32_t>, odd).raw);
    Store(hn::BitCast(kAll<T>, Ints{both}), to + half * kLanes);
  }
#else
  hn::StoreInterleaved2(even, odd, kAll<T>, to);
#endif
}

// Each lane plus all before it.
template <uint32_t kShift = 1>
HWY_INLINE Ints PrefixSums(Ints v) {
  if constexpr (kShift < kLanes) {
    return PrefixSums<2 * kShift>(v + hn::IfThenElseZero(LaneNumbers() > Splat(kShift - 1), Rotate<kShift>(v)));
  } else {
    return v;
  }
}

HWY_INLINE Ints ShiftDown(Ints v, Ints bits) {
  return hn::BitCast(kAll<int32_t>, hn::BitCast(kAll<uint32_t>, v) >> hn::BitCast(kAll<uint32_t>, bits));
}

// Of positive values. With no two adjacent bits set, the conversion cannot round up to the next power of two.
HWY_INLINE Ints TopBits(Ints v) {
  const Floats rounded = hn::ConvertTo(kAll<float>, hn::AndNot(hn::ShiftRight<1>(v), v));
  return hn::ShiftRight<23>(hn::BitCast(kAll<int32_t>, rounded)) - Splat(127);
}

// A bit for each lane.
HWY_INLINE uint32_t BitsOf(IntMask mask) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(kAll<int32_t>, mask, bytes);
  return bytes[0] | uint32_t{bytes[1]} << 8;
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
