// The load, colour transform and forward wavelet, a pair of rows at a time.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void ForwardColor(Ints& red_to_y, Ints& green_to_cb, Ints& blue_to_cr) {
  const Ints green = green_to_cb;
  green_to_cb = blue_to_cr - green;
  blue_to_cr = red_to_y - green;
  red_to_y = green + hn::ShiftRight<1>(Average(green_to_cb, blue_to_cr));
}

HWY_INLINE void ForwardColor(Floats& red_to_y, Floats& green_to_cb, Floats& blue_to_cr) {
  const Floats red = red_to_y;
  red_to_y = AddTimes(AddTimes(Scale(blue_to_cr, kLumaFromBlue), kLumaFromGreen, green_to_cb), kLumaFromRed, red);
  green_to_cb = Scale(blue_to_cr - red_to_y, 1 / kBlueFromCb);
  blue_to_cr = Scale(red - red_to_y, 1 / kRedFromCr);
}

template <class V>
HWY_INLINE Ints Widened(V v) {
  if constexpr (sizeof(hn::TFromV<V>) == 4) {
    return v;
  } else {
    return hn::PromoteTo(kAll<int32_t>, v);
  }
}

constexpr uint32_t kAnalysisLine = 2 * kStripPairs + 8 * kLanes;
using SampleLines = int32_t[3][kAnalysisLine];

// Reads `count` of the caller's pixels, which begin at `rows`, and nothing beyond them.
template <class Sample>
void LoadSamples(std::span<const uint64_t> rows, uint32_t pixel_stride, uint32_t count, SampleLines& lines) {
  const size_t stride = pixel_stride / sizeof(Sample);
  const bool packed =
      rows.size() == 3 && stride == 3 && rows[1] == rows[0] + sizeof(Sample) && rows[2] == rows[1] + sizeof(Sample);
  for (size_t c = 0; c < rows.size(); ++c) {
    const auto* from = reinterpret_cast<const Sample*>(rows[c]);
    if (count >= kLanes && packed) {
      for (uint32_t i = 0; i < count; i += kLanes) {
        const uint32_t at = Within(i, count);
        decltype(hn::Zero(kSame<Sample>)) red, green, blue;
        hn::LoadInterleaved3(kSame<Sample>, from + 3 * at, red, green, blue);
        Store(Widened(red), lines[0] + at);
        Store(Widened(green), lines[1] + at);
        Store(Widened(blue), lines[2] + at);
      }
      return;
    }
    if (count >= kLanes && stride == 1) {
      for (uint32_t i = 0; i < count; i += kLanes)
        Store(Widened(hn::LoadU(kSame<Sample>, from + Within(i, count))), lines[c] + Within(i, count));
    } else {
      for (uint32_t i = 0; i < count; ++i) lines[c][i] = from[i * stride];
    }
  }
}

// As LevelShift().
class Shifter {
 public:
  HWY_INLINE explicit Shifter(const SampleSource& source) : bias_(Splat(source.bias)), max_(Splat(source.max)) {}

  HWY_INLINE Ints operator()(Ints sample, IntMask exists, Ints& strays) const {
    const Ints value = hn::IfThenElseZero(exists, sample - bias_);
    strays |= hn::AndNot(max_, value ^ hn::BroadcastSignBit(value));
    return value;
  }

 private:
  Ints bias_, max_;
};

// The pipeline takes pairs that begin at an odd position, since that is where analysis begins.
template <class T>
class AnalysisStrip {
 public:
  // The strip has the pairs of columns [first, end).
  AnalysisStrip(const WaveletJob& job, const AnalysisComponent* components, WaveletKind kind, uint32_t first,
                uint32_t end, uint8_t* arena)
      : job_(job),
        components_(components, std::max<uint32_t>(kind.stores, 1)),
        from_caller_(kind.stores != 0),
        arena_(arena),
        first_(first),
        end_(end),
        vectors_(kLead + static_cast<uint32_t>(CeilDiv(end - first, kLanes))),
        origin_(2 * (static_cast<int32_t>(first) + kLag<T> + 1 - int32_t{kLead * kLanes}) - 1) {}

  // Gives false if a sample was out of range.
  bool Split(int32_t y0, int32_t y1) {
    for (size_t c = 0; c < components_.size(); ++c) {
      std::fill_n(state_[c], vectors_ * kStatePerVector, T{});
      for (auto& lines : lines_) std::fill_n(lines[c], kSlack + 2 * kLanes * vectors_, T{});
    }
    for (int32_t y = ((y0 + 1) & ~1) - 1 - 4 * kLag<T>; y < y1; y += 2) {
      for (int32_t row = 0; row < 2; ++row) LoadRow(y + 2 * kLag<T> + row, lines_[row]);
      for (size_t c = 0; c < components_.size(); ++c) SplitRows(c, y, y0, y1);
    }
    return in_range_;
  }

 private:
  static constexpr uint32_t kLead = (2 * kLag<T> + kLanes) / kLanes;  // Vectors that fill the pipeline.
  static constexpr uint32_t kStatePerVector = 2 * kLiftingSteps<T> * kLanes;
  static constexpr uint32_t kSlack = kLanes;  // Before the origin of a line.
  using Lines = T[3][kAnalysisLine];

  HWY_NOINLINE void LoadRow(int32_t y, Lines& lines) {
    const auto x0 = static_cast<int32_t>(job_.x0);
    const auto x1 = static_cast<int32_t>(job_.x1);
    const int32_t left = 2 * (static_cast<int32_t>(first_) - kLag<T>);
    const int32_t right = 2 * (static_cast<int32_t>(end_) + kLag<T>)+1;
    const int32_t begin = std::max(x0, left - 2);  // As far as the right end is mirrored.
    const auto count = static_cast<uint32_t>(std::min(x1, right) - begin);
    const size_t row = Mirror(y, static_cast<int32_t>(job_.y0), static_cast<int32_t>(job_.y1)) - job_.y0;
    uint64_t from[3] = {};
    for (size_t c = 0; c < components_.size(); ++c) {
      const SampleSource& source = components_[c].source;
      from[c] = source.address + row * source.pitch + static_cast<uint64_t>(begin - x0) * job_.pixel_stride;
    }
    // A strip is too narrow for the processor to see what comes next.
    for (uint32_t byte = 0; byte < count * job_.pixel_stride; byte += 64)
      Prefetch(from[0] + 2 * components_[0].source.pitch + byte);
    const int32_t shift = int32_t{kSlack} - origin_;
    if (from_caller_) {
      LoadPixels({from, components_.size()}, count, begin + shift, lines);
    } else {
      for (uint32_t i = 0; i < count; i += kLanes)
        Store(Load(reinterpret_cast<const T*>(from[0]) + i), lines[0] + (begin + shift) + i);
    }
    for (size_t c = 0; c < components_.size(); ++c) {
      for (int32_t x = left; x < x0; ++x) lines[c][x + shift] = lines[c][Mirror(x, x0, x1) + shift];
      for (int32_t x = x1; x < right; ++x) lines[c][x + shift] = lines[c][Mirror(x, x0, x1) + shift];
    }
  }

  void LoadPixels(std::span<const uint64_t> from, uint32_t count, int32_t at, Lines& lines) {
    WithSampleType(job_, components_[0].source, [&]<class Sample>(const Sample* /*type*/) {
      LoadSamples<Sample>(from, job_.pixel_stride, count, samples_);
    });
    const Shifter red(components_.front().source);
    const Shifter green(components_[from.size() / 2].source);
    const Shifter blue(components_.back().source);
    Ints strays = Zeros();
    for (uint32_t i = 0; i < count; i += kLanes) {
      const IntMask exists = LaneNumbers() < Splat(static_cast<int32_t>(count - i));
      Vec<T> r = Converted<T>(red(Load(samples_[0] + i), exists, strays));
      if (from.size() == 3) {
        Vec<T> g = Converted<T>(green(Load(samples_[1] + i), exists, strays));
        Vec<T> b = Converted<T>(blue(Load(samples_[2] + i), exists, strays));
        ForwardColor(r, g, b);
        Store(g, lines[1] + at + i);
        Store(b, lines[2] + at + i);
      }
      Store(r, lines[0] + at + i);
    }
    if (Any(strays != Zeros())) in_range_ = false;
  }

  // Where one row of coefficients goes.
  struct BandRow {
    HWY_INLINE void Write(Vec<T> v, int32_t at) const {
      v = Scale(v, scale);
      if (at < count) Prefetch(reinterpret_cast<uintptr_t>(row) + pitch + int64_t{at} * sizeof(T));
      if (at >= 0) {
        if (at < count) StoreFirst(v, kAll<T>, count - at, row + at);
      } else if (count > 0) {  // The line begins with a high-pass sample.
        StoreFirst(Rotate<kLanes - 1>(v), kAll<T>, std::min<uint32_t>(count, kLanes - 1), row);
      }
    }

    T* row = nullptr;
    int32_t count = 0;
    uint32_t pitch = 0;
    float scale = 0;
  };

  [[nodiscard]] HWY_INLINE BandRow RowOf(size_t c, int32_t y, uint32_t high, bool wanted) const {
    if (!wanted) return {};
    const BandView& band = components_[c].bands[2 * (y & 1) + high];
    const uint32_t count = high != 0 ? std::min(end_, job_.x1 / 2) : end_ - job_.x0;
    return {reinterpret_cast<T*>(arena_ + band.offset + size_t{MirroredIndex(y, job_.y0, job_.y1)} * band.pitch),
            static_cast<int32_t>(count), band.pitch, band.scale};
  }

  // Takes the lines, and writes those of rows y and y + 1 that are in [y0, y1).
  HWY_NOINLINE void SplitRows(size_t c, int32_t y, int32_t y0, int32_t y1) {
    const bool upper_wanted = y >= y0;
    const bool lower_wanted = y + 1 >= y0 && y + 1 < y1;
    const BandRow to_lh = RowOf(c, y, 0, upper_wanted);
    const BandRow to_hh = RowOf(c, y, 1, upper_wanted);
    const BandRow to_ll = RowOf(c, y + 1, 0, lower_wanted);
    const BandRow to_hl = RowOf(c, y + 1, 1, lower_wanted);
    const auto x0 = static_cast<int32_t>(job_.x0);
    Across<T> upper;
    Across<T> lower;
    int32_t pair = static_cast<int32_t>(first_) - int32_t{kLead * kLanes};
    for (size_t v = 0, end = vectors_; v < end; ++v, pair += kLanes) {
      Vec<T> hh, lh, hl, ll;
      hn::LoadInterleaved2(kAll<T>, lines_[0][c] + kSlack + v * 2 * kLanes, hh, lh);
      hn::LoadInterleaved2(kAll<T>, lines_[1][c] + kSlack + v * 2 * kLanes, hl, ll);
      Down<T> odd{state_[c] + v * kStatePerVector};
      Down<T> even{odd.state + kStatePerVector / 2};
      LiftPair<true>(odd, hh, hl);
      LiftPair<true>(even, lh, ll);
      LiftPair<true>(upper, hh, lh);
      LiftPair<true>(lower, hl, ll);
      // A pair of a band begins at an even position.
      lh = upper.Delay(kLiftingSteps<T>, lh);
      ll = lower.Delay(kLiftingSteps<T>, ll);
      if (v < kLead) continue;
      to_ll.Write(ll, pair - x0);
      to_hl.Write(hl, pair);
      to_lh.Write(lh, pair - x0);
      to_hh.Write(hh, pair);
    }
  }

  const WaveletJob& job_;
  std::span<const AnalysisComponent> components_;
  bool from_caller_;
  bool in_range_ = true;
  uint8_t* arena_;
  uint32_t first_;
  uint32_t end_;
  uint32_t vectors_;
  int32_t origin_;  // The position that the pipeline takes first.
  alignas(kVectorBytes) T state_[3][(kStripPairs / kLanes + kLead) * kStatePerVector];
  alignas(kVectorBytes) Lines lines_[2];
  alignas(kVectorBytes) SampleLines samples_;
};

template <class T>
HWY_NOINLINE void AnalyzeStrips(const WaveletJob& job, const AnalysisComponent* components, WaveletKind kind,
                                uint32_t segment, uint8_t* arena) {
  const uint32_t top = 2 * segment * job.segment_pairs;
  const auto y0 = static_cast<int32_t>(std::max(top, job.y0));
  const auto y1 = static_cast<int32_t>(std::min(top + 2 * job.segment_pairs, job.y1));
  const uint32_t pairs = (job.x1 + 1) / 2;
  for (uint32_t first = 0; first < pairs && y0 < y1; first += kStripPairs) {
    AnalysisStrip<T> strip(job, components, kind, first, std::min(first + kStripPairs, pairs), arena);
    if (!strip.Split(y0, y1)) std::atomic_ref(arena[components[0].source.fault]).store(1, std::memory_order_relaxed);
  }
}

void AnalyzeSegment(const WaveletJob& job, const AnalysisComponent* components, WaveletKind kind, uint32_t segment,
                    uint8_t* arena) {
  if (!kind.wavelet || kind.wide || job.x1 - job.x0 == 1 || job.y1 - job.y0 == 1)
    return Analyze(job, components, kind, segment, arena);
  (kind.irreversible ? AnalyzeStrips<float> : AnalyzeStrips<int32_t>)(job, components, kind, segment, arena);
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
