// The classic encoder of classic_passes.h, with its coefficients quantised and cut into bit-planes a vector at a time.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

class ClassicSlicer {
 public:
  // As ClassicQuantizer and Survey.
  HWY_NOINLINE Survey<uint32_t> Read(const EncodeJob& job, BandCoding band, const uint8_t* arena) {
    const int fraction_planes = static_cast<int>(FractionPlanes(job));
    const ClassicQuantizer quantizer(job, band);
    const size_t stripe_size = 4 * RoundUp(job.width, 8);
    Ints all = Zeros();
    Ints residual = Zeros();
    for (uint32_t y = 0; y < job.height; y += 4) {
      for (uint32_t x = 0; x < RoundUp(job.width, 8); x += kLanes) {
        Ints rows[4] = {Zeros(), Zeros(), Zeros(), Zeros()};
        const IntMask exists = LaneNumbers() < Splat(static_cast<int32_t>(job.width - x));
        for (uint32_t r = 0; r < std::min(job.height - y, 4U); ++r) {
          const Ints bits = hn::IfThenElseZero(
              exists, LoadBytes<int32_t>(arena + job.in + size_t{y + r} * job.pitch + 4 * size_t{x}));
          const Ints magnitude = Magnitudes(bits, job.irreversible, quantizer.scale);
          const Ints whole = hn::ShiftRightSame(magnitude, fraction_planes);
          const Ints sixteenths =
              hn::ShiftLeftSame((magnitude + magnitude + Splat(1)), 3 - fraction_planes) & Splat(15);
          const Ints error = hn::IfThenElseZero(exists, sixteenths - hn::IfThenElseZero(whole != Zeros(), Splat(8)));
          all |= whole;
          residual += error * error;
          rows[r] = magnitude | (bits & Splat(INT32_MIN));
        }
        hn::StoreInterleaved4(rows[0], rows[1], rows[2], rows[3], kAll<int32_t>,
                              samples_ + y / 4 * stripe_size + 4 * size_t{x});
      }
    }
    int32_t lanes[kLanes];
    Store(all, lanes);
    Survey<uint32_t> survey;
    for (const int32_t lane : lanes) survey.all |= lane;
    survey.residual = hn::GetLane(hn::SumOfLanes(kAll<int32_t>, residual));
    return survey;
  }

  // As SliceGroup(), for all groups.
  HWY_NOINLINE void Slice(uint32_t planes, const GroupStore<1>& store) const {
    for (uint32_t g = 0; g < store.count; ++g) {
      store.State(g, kNegativeWord) = MaskOf(g, INT32_MIN);
      store.State(g, kSignificantWord) = store.State(g, kVisitedWord) = store.State(g, kRefinedWord) = 0;
      for (uint32_t plane = 0; plane < planes; ++plane) store.Plane(g, plane) = MaskOf(g, 1 << plane);
    }
  }

 private:
  [[nodiscard]] HWY_INLINE uint32_t MaskOf(size_t group, int32_t bit) const {
    uint32_t mask = 0;
#pragma GCC unroll 8
    for (uint32_t i = 0; i < 32; i += kLanes) mask |= BitsOf(HasBit(Load(samples_ + 32 * group + i), bit)) << i;
    return mask;
  }

  alignas(kVectorBytes) int32_t samples_[32 * kMostClassicGroups + 4 * kLanes];  // Sign and magnitude, in scan order.
};

CodedBlock EncodeClassic(const EncodeJob& job, BandCoding band, uint8_t* arena) {
  if (band.magnitude_bits + FractionPlanes(job) > 30) return EncodeClassicBlock(job, band, arena);
  ClassicSlicer slicer;
  CodedBlock coded = slicer.Read(job, band, arena).Finish(job, band, arena);
  if (coded.planes == 0) return coded;
  uint32_t words[kMostClassicGroups * (kGroupWords + 30)];
  const GroupStore<1> store(words, 0, job.width, job.height);
  slicer.Slice(coded.planes + FractionPlanes(job), store);
  CodeClassicPasses(job, band, store, arena, coded);
  return coded;
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
