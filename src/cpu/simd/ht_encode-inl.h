// The HT cleanup pass of ht_coding.h, with a lane for each quad. Bits are stuffed once they are all known.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

// Two MagSgn codes must fit one call of BitAppender::Append().
constexpr uint32_t kMostEncodedBits = 27;

using Longs = Vec<uint64_t>;

// Codes of up to 56 bits.
struct LongCodes {
  // Each even lane and the odd one after it.
  HWY_INLINE LongCodes(Ints codes, Ints lengths) {
    const Longs low = hn::Set(kAll<uint64_t>, UINT32_MAX);
    const Longs both = hn::BitCast(kAll<uint64_t>, codes);
    const Longs counts = hn::BitCast(kAll<uint64_t>, lengths);
    bits = (both & low) | hn::ShiftRight<32>(both) << (counts & low);
    count = (counts & low) + hn::ShiftRight<32>(counts);
  }

  HWY_INLINE void Add(const LongCodes& more) {
    bits |= more.bits << count;
    count += more.count;
  }

  Longs bits;
  Longs count;
};

// Bits with no stuffing, the first lowest.
struct BitAppender {
  HWY_INLINE void Append(uint64_t bits, uint64_t count) {
    open |= bits << position % 8;
    std::memcpy(out + position / 8, &open, sizeof(open));
    open >>= (position % 8 + count) & 56;
    position += count;
  }

  HWY_INLINE void Append(const LongCodes& codes) {
    uint64_t bits[kLanes / 2];
    uint64_t counts[kLanes / 2];
    Store(codes.bits, bits);
    Store(codes.count, counts);
    asm("" : "+m"(bits), "+m"(counts));  // Loading lanes is cheaper than extracting them.
#pragma GCC unroll 8
    for (uint32_t i = 0; i < kLanes / 2; ++i) Append(bits[i], counts[i]);
  }

  uint8_t* out;
  uint64_t position = 0;
  uint64_t open = 0;
};

// One sample of each quad.
struct QuadSample {
  // An implicit constructor would not be compiled for the instruction set.
  HWY_INLINE QuadSample() : mark(Zeros()), code(Zeros()), length(Zeros()) {}

  // `bits` as for Quantize(), and 0 outside the block. Gives the magnitudes.
  HWY_INLINE Ints Assign(Ints bits, bool irreversible, float inverse_step, int plane) {
    const Ints magnitude = Magnitudes(bits, irreversible, inverse_step);
    const Ints coded = hn::ShiftRightSame(magnitude, plane);
    mark = hn::Max(coded + coded - Splat(1), Zeros());
    code = mark - Splat(1) - hn::BroadcastSignBit(bits);
    return magnitude;
  }

  template <int kSample>
  HWY_INLINE void Cut(Ints entry, Ints bound) {
    length = hn::IfThenElseZero(mark != Zeros(), bound - (hn::ShiftRight<kSample>(entry) & Splat(1)));
    code &= (Splat(1) << length) - Splat(1);
  }

  Ints mark;  // As in QuadPair.
  Ints code;
  Ints length;
};

class HtEncoder {
 public:
  // It leaves out the bits below `plane`.
  HtEncoder(const EncodeJob& job, BandCoding band, int plane)
      : job_(job),
        band_(band),
        plane_(plane),
        quads_((job.width + 1U) / 2),
        magsgn_{&magsgn_bits_[0]},
        vlc_{&vlc_bits_[0]},
        mel_(&mel_bytes_[0]) {
    for (QuadRow* row : {marks_[0], marks_[0] + 1, marks_[1], marks_[1] + 1}) row->Clear(quads_);
    vlc_.Append(15, 4);  // In place of Scup's low bits.
  }

  // For rows y and y + 1. False if a magnitude has too many bits.
  template <bool kInitial>
  HWY_NOINLINE bool EncodeRow(const uint8_t* in, uint32_t y) {
    QuadRow* above = marks_[y / 2 % 2];
    QuadRow* below = marks_[1 - y / 2 % 2];
    Ints rho_carry = Zeros();
    for (uint32_t q = 0; q < quads_; q += kLanes) {
      QuadSample s0, s1, s2, s3;
      const Ints magnitudes = LoadRow(in, q, y, s0, s2) | LoadRow(in, q, y + 1, s1, s3);
      Store(s1.mark, below[0].at(q));
      Store(s3.mark, below[1].at(q));
      const Ints one = Splat(1);
      const Ints rho = Nibble(s0.mark & one, s1.mark & one, s2.mark & one, s3.mark & one);
      const Ints left = Predecessors(rho, rho_carry);
      const Ints above_left = Load(above[1].at(q) - 1) | Load(above[0].at(q));
      const Ints above_right = Load(above[1].at(q)) | Load(above[0].at(q) + 1);
      const Ints context = kInitial ? hn::ShiftRight<1>(left) | (left & one)
                                    : (above_left & one) | hn::IfThenElseZero(left > Splat(3), Splat(2)) |
                                          hn::ShiftLeft<2>(above_right & one);
      if (!Any((magnitudes | context) != Zeros())) {
        mel_.AddZeros(std::min(quads_ - q, kLanes));
        continue;
      }
      if (Any(hn::ShiftRightSame(magnitudes, static_cast<int>(band_.magnitude_bits)) != Zeros())) return false;

      const IntMask several = (rho & (rho - one)) != Zeros();
      const Ints kappa = TopBits(hn::IfThenElseZero(several, above_left | above_right) | Splat(2));
      const Ints top = TopBits(s0.mark | s1.mark | s2.mark | s3.mark | one);
      const Ints bound = hn::Max(top + one, kappa);
      const Ints u = bound - kappa;
      const Ints largest = hn::IfThenElseZero(u != Zeros(), Nibble(ShiftDown(s0.mark, top), ShiftDown(s1.mark, top),
                                                                   ShiftDown(s2.mark, top), ShiftDown(s3.mark, top)));
      const IntMask exists = LaneNumbers() < Splat(static_cast<int32_t>(quads_ - q));
      const Ints index = hn::ShiftLeft<8>(context) | hn::ShiftLeft<4>(rho) | largest;
      const Ints entry =
          hn::IfThenElseZero(exists, hn::GatherIndex(kAll<int32_t>, kQuadEncodings[kInitial ? 0 : 1].data(), index));
      WriteMel<kInitial>(BitsOf(hn::And(exists, context == Zeros())), BitsOf(rho != Zeros()), u);
      WriteVlc<kInitial>(entry, u);
      s0.Cut<0>(entry, bound);
      s1.Cut<1>(entry, bound);
      s2.Cut<2>(entry, bound);
      s3.Cut<3>(entry, bound);
      WriteMagSgn(s0, s1, s2, s3);
    }
    return true;
  }

  // As FinishCleanup().
  CodedBlock Finish(uint8_t* slot) {
    const auto count = static_cast<uint32_t>(magsgn_.position);
    if (count == 0) return {};
    magsgn_.Append(0xFFFF, 16);
    const uint32_t magsgn_size = StuffForward(magsgn_bits_, count, stuffed_);
    std::memcpy(slot, stuffed_, magsgn_size);

    OpenByte open{};
    vlc_.Append(0, 0);
    std::memset(vlc_bits_ + vlc_.position / 8 + 1, 0, kVectorBytes + 8);
    uint32_t vlc_size = StuffBackward(vlc_bits_, static_cast<uint32_t>(vlc_.position), stuffed_, open);
    mel_.EndRun();
    uint8_t* front = std::copy(mel_bytes_, mel_.end(), slot + magsgn_size);
    const uint32_t both = mel_.open_byte() | open.bits;
    const bool fused = mel_.open_mask() != 0 && both != 0xFF && vlc_size != 0 &&
                       (((both ^ mel_.open_byte()) & mel_.open_mask()) | ((both ^ open.bits) & open.mask)) == 0;
    if (mel_.open_mask() != 0) *front++ = static_cast<uint8_t>(fused ? both : mel_.open_byte());
    if (!fused && open.mask != 0) stuffed_[vlc_size++] = static_cast<uint8_t>(open.bits);

    CodedBlock coded{};
    coded.front = static_cast<uint16_t>(front - slot);
    coded.back = static_cast<uint16_t>(vlc_size + 1);
    const uint32_t suffix = coded.front + coded.back - magsgn_size;
    stuffed_[0] = static_cast<uint8_t>((stuffed_[0] & 0xF0) | (suffix & 15));
    uint8_t* end = slot + Slot(job_).pairs;
    CopyReversed(stuffed_, vlc_size, end - coded.back);
    end[-1] = static_cast<uint8_t>(suffix >> 4);
    return coded;
  }

 private:
  static HWY_INLINE Ints Nibble(Ints a, Ints b, Ints c, Ints d) { return (a + b + b) + hn::ShiftLeft<2>(c + d + d); }

  HWY_INLINE Ints LoadRow(const uint8_t* in, uint32_t q, uint32_t y, QuadSample& left, QuadSample& right) const {
    Ints even = Zeros();
    Ints odd = Zeros();
    if (y < job_.height) {
      // The next block is likely to be the one to the right.
      const uintptr_t ahead = reinterpret_cast<uintptr_t>(in) + size_t{y} * job_.pitch + 4 * (job_.width + 2 * q);
      for (uint32_t byte = 0; byte < 2 * kVectorBytes; byte += 64) Prefetch(ahead + byte);
      hn::LoadInterleaved2(kAll<int32_t>, reinterpret_cast<const int32_t*>(in + size_t{y} * job_.pitch) + 2 * q, even,
                           odd);
      even = hn::IfThenElseZero(LaneNumbers() < Splat(static_cast<int32_t>(quads_ - q)), even);
      odd = hn::IfThenElseZero(LaneNumbers() < Splat(static_cast<int32_t>(job_.width / 2 - q)), odd);
    }
    return left.Assign(even, job_.irreversible, band_.inverse_step, plane_) |
           right.Assign(odd, job_.irreversible, band_.inverse_step, plane_);
  }

  // A bit for each quad that has a symbol, and for each that is significant.
  template <bool kInitial>
  HWY_INLINE void WriteMel(uint32_t asked, uint32_t significant, Ints u) {
    if constexpr (kInitial) {
      const uint32_t offset = BitsOf(u > Zeros());
      const uint32_t large = BitsOf(u > Splat(2));
      for (uint32_t q = 0; q < kLanes; ++q) {
        if ((asked >> q & 1) != 0) mel_.Add((significant >> q & 1) != 0);
        if (q % 2 == 1 && (offset >> (q - 1) & 3) == 3) mel_.Add((large >> (q - 1) & 3) == 3);
      }
    } else {
      uint32_t zeros = asked & ~significant;
      for (uint32_t ones = asked & significant; ones != 0; ones &= ones - 1) {
        const uint32_t before = zeros & (ones ^ (ones - 1));
        mel_.AddZeros(std::popcount(before));
        mel_.AddOne();
        zeros ^= before;
      }
      mel_.AddZeros(std::popcount(zeros));
    }
  }

  template <bool kInitial>
  HWY_INLINE void WriteVlc(Ints entry, Ints u) {
    IntMask one_bit = u < Zeros();
    if constexpr (kInitial) {
      const Ints other = hn::Reverse2(kAll<int32_t>, u);
      const IntMask large = hn::Min(u, other) > Splat(2);
      one_bit = hn::And(hn::AndNot(large, HasBit(LaneNumbers(), 1)), hn::And(u > Zeros(), other > Splat(2)));
      u = u - hn::IfThenElseZero(large, Splat(2));
    }
    const Ints prefix = ShiftDown(Splat(0x44210), hn::ShiftLeft<2>(hn::Min(u, Splat(5)))) & Splat(7);
    const IntMask has_suffix = u > Splat(2);
    const IntMask long_suffix = u > Splat(4);
    LongCodes codes(hn::ShiftRight<8>(entry), hn::ShiftRight<4>(entry) & Splat(7));
    codes.Add({hn::IfThenElse(one_bit, u - Splat(1), prefix), hn::IfThenElse(one_bit, Splat(1), hn::Min(u, Splat(3)))});
    codes.Add({hn::IfThenElseZero(has_suffix, u - hn::IfThenElse(long_suffix, Splat(5), Splat(3))),
               hn::IfThenElseZero(has_suffix, hn::IfThenElse(long_suffix, Splat(5), Splat(1)))});
    BitAppender vlc = vlc_;
    vlc.Append(codes);
    vlc_ = vlc;
  }

  // As many samples at once as their lengths allow.
  HWY_INLINE void WriteMagSgn(const QuadSample& s0, const QuadSample& s1, const QuadSample& s2, const QuadSample& s3) {
    constexpr int32_t kMost = kMostEncodedBits + 1;
    const Ints left_length = s0.length + s1.length;
    const Ints right_length = s2.length + s3.length;
    const Ints left = s0.code | s1.code << s0.length;
    const Ints right = s2.code | s3.code << s2.length;
    BitAppender magsgn = magsgn_;
    if (!Any(left_length + right_length > Splat(kMost))) {
      magsgn.Append({left | right << left_length, left_length + right_length});
    } else {
      int32_t codes[4 * kLanes];
      int32_t lengths[4 * kLanes];
      const bool halves = !Any(hn::Max(left_length, right_length) > Splat(kMost));
      if (halves) {
        StorePairs(left, right, codes);
        StorePairs(left_length, right_length, lengths);
      } else {
        hn::StoreInterleaved4(s0.code, s1.code, s2.code, s3.code, kAll<int32_t>, codes);
        hn::StoreInterleaved4(s0.length, s1.length, s2.length, s3.length, kAll<int32_t>, lengths);
      }
      for (uint32_t i = 0; i < (halves ? 2 : 4) * kLanes; i += kLanes)
        magsgn.Append({Load(codes + i), Load(lengths + i)});
    }
    magsgn_ = magsgn;
  }

  static constexpr uint32_t kMostBytes = 4096 * (kMostEncodedBits + 1) / 7 + 2 * kVectorBytes;

  const EncodeJob job_;
  const BandCoding band_;
  const int plane_;
  const uint32_t quads_;
  BitAppender magsgn_;
  BitAppender vlc_;
  MelRuns mel_;
  QuadRow marks_[2][2];  // For alternate rows, those of the lower left and lower right samples.
  uint8_t magsgn_bits_[kMostBytes];
  uint8_t stuffed_[kMostBytes];
  uint8_t vlc_bits_[kMostSuffix];
  uint8_t mel_bytes_[kMostSuffix];
};

CodedBlock EncodeHt(const EncodeJob& job, BandCoding band, uint8_t* arena) {
  if (band.magnitude_bits > kMostEncodedBits) return EncodeHtBlock(job, band, arena);
  const uint16_t refinement = EncodeHtRefinement(job, band, arena);
  HtEncoder encoder(job, band, refinement != 0 ? 1 : 0);
  bool fits = encoder.EncodeRow<true>(arena + job.in, 0);
  for (uint32_t y = 2; y < job.height && fits; y += 2) fits = encoder.EncodeRow<false>(arena + job.in, y);
  if (!fits) return EncodeHtBlock(job, band, arena);
  CodedBlock coded = encoder.Finish(arena + job.slot);
  coded.refinement = refinement;
  return coded;
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
