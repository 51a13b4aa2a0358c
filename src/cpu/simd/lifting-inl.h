// The arithmetic of sample_math.h and analysis_math.h on vectors, and lifting as a pipeline that runs along a line.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

// Lines are cut into strips of this many pairs of samples, whose state stays in the nearest caches.
constexpr uint32_t kStripPairs = 256;

// How many pairs the pipeline's output lags behind its input.
template <class T>
constexpr int32_t kLag = kLiftingSteps<T> / 2;

HWY_INLINE Ints Average(Ints a, Ints b) { return (a & b) + hn::ShiftRight<1>(a ^ b); }

// The step of this number in analysis or in synthesis.
template <bool kForward, int kNumber>
HWY_INLINE Ints Step(Ints sample, Ints left, Ints right) {
  constexpr bool kEven = (kNumber == 0) != kForward;
  const Ints change = kEven ? hn::ShiftRight<1>(Average(left, right) + Splat(1)) : Average(left, right);
  return kNumber == 0 ? sample - change : sample + change;
}

template <bool kForward, int kNumber>
HWY_INLINE Floats Step(Floats sample, Floats left, Floats right) {
  constexpr std::array kWeights = {kDelta97, kGamma97, kBeta97, kAlpha97};
  constexpr float kWeight = kForward ? kWeights[3 - kNumber] : -kWeights[kNumber];
  return hn::MulAdd(hn::Set(kAll<float>, kWeight), left + right, sample);
}

// Each of these gives what its stage was given one pair earlier: in the lane before, or in the call for the row above.
template <class T>
struct Across {
  HWY_INLINE Across() {
    for (Vec<T>& carry : carries) carry = hn::Zero(kAll<T>);
  }
  HWY_INLINE Vec<T> Delay(int stage, Vec<T> v) { return Predecessors(v, carries[stage]); }

  Vec<T> carries[kLiftingSteps<T> + 1];
};

template <class T>
struct Down {
  HWY_INLINE Vec<T> Delay(int stage, Vec<T> v) {
    const Vec<T> above = Load(state + stage * kLanes);
    Store(v, state + stage * kLanes);
    return above;
  }

  T* state;  // A vector for each step.
};

// Takes two neighbouring samples, of which the first step changes `first`, and gives the two of kLag pairs earlier.
template <bool kForward, int kNumber = 0, class T, template <class> class Direction>
HWY_INLINE void LiftPair(Direction<T>& direction, Vec<T>& first, Vec<T>& second) {
  const Vec<T> between = direction.Delay(kNumber, second);
  const Vec<T> lifted = Step<kForward, kNumber>(first, between, second);
  first = direction.Delay(kNumber + 1, lifted);
  second = Step<kForward, kNumber + 1>(between, first, lifted);
  if constexpr (kNumber + 2 < kLiftingSteps<T>) LiftPair<kForward, kNumber + 2>(direction, first, second);
}

template <class T, class V>
HWY_INLINE Vec<T> Converted(V v) {
  if constexpr (std::is_same_v<hn::TFromV<V>, T>) {
    return v;
  } else {
    return hn::ConvertTo(kAll<T>, v);
  }
}

HWY_INLINE Ints Scale(Ints v, float /*scale*/) { return v; }
HWY_INLINE Floats Scale(Floats v, float scale) { return v * hn::Set(kAll<float>, scale); }

HWY_INLINE Floats AddTimes(Floats sum, float weight, Floats v) {
  return hn::MulAdd(hn::Set(kAll<float>, weight), v, sum);
}

// Where the vector that is at `x` of `count` samples lies, if the last one overlaps the one before.
HWY_INLINE uint32_t Within(uint32_t x, uint32_t count) { return std::min(x, count - kLanes); }

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
