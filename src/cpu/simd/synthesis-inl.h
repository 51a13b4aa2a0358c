// The inverse wavelet, colour transform and store, a pair of rows at a time.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void InverseColor(Ints& y_to_red, Ints& cb_to_green, Ints& cr_to_blue) {
  const Ints green = y_to_red - hn::ShiftRight<1>(Average(cb_to_green, cr_to_blue));
  y_to_red = cr_to_blue + green;
  cr_to_blue = cb_to_green + green;
  cb_to_green = green;
}

HWY_INLINE void InverseColor(Floats& y_to_red, Floats& cb_to_green, Floats& cr_to_blue) {
  const Floats y = y_to_red;
  const Floats cb = cb_to_green;
  y_to_red = AddTimes(y, kRedFromCr, cr_to_blue);
  cb_to_green = AddTimes(AddTimes(y, kGreenFromCb, cb), kGreenFromCr, cr_to_blue);
  cr_to_blue = AddTimes(y, kBlueFromCb, cb);
}

class Finisher {
 public:
  HWY_INLINE explicit Finisher(const Target& target)
      : min_(Splat(~target.max)), max_(Splat(target.max)), bias_(Splat(target.bias)), flip_(Splat(target.flip)) {}

  HWY_INLINE Ints operator()(Ints v) const { return (hn::Min(hn::Max(v, min_), max_) + bias_) ^ flip_; }
  HWY_INLINE Ints operator()(Floats v) const { return (*this)(hn::NearestInt(v)); }

 private:
  Ints min_, max_, bias_, flip_;
};

// Which samples of a band's row make up each vector that the pipeline takes, mirrored at the ends of the line.
struct BandColumns {
  static constexpr uint32_t kMostVectors = kStripPairs / kLanes + 1;

  void Assign(const WaveletJob& job, int32_t position, uint32_t vectors) {
    for (uint32_t v = 0; v < vectors; ++v, position += 2 * kLanes) {
      int32_t* own = lanes + v * kLanes;
      if (position >= static_cast<int32_t>(job.x0) && position + 2 * kLanes <= job.x1) {
        starts[v] = static_cast<int32_t>(MirroredIndex(position, job.x0, job.x1));
        Store(LaneNumbers(), own);
        continue;
      }
      for (int32_t i = 0; i < int32_t{kLanes}; ++i)
        own[i] = static_cast<int32_t>(MirroredIndex(position + 2 * i, job.x0, job.x1));
      starts[v] = *std::min_element(own, own + kLanes);
      Store(Load(own) - Splat(starts[v]), own);
    }
  }

  template <class T, class Stored>
  [[nodiscard]] HWY_INLINE Vec<T> Read(uintptr_t row, size_t v, float scale) const {
    const auto stored = hn::LoadU(kSame<Stored>, reinterpret_cast<const Stored*>(row) + starts[v]);
    if constexpr (sizeof(Stored) == 2) {
      return Scale(Converted<T>(Permute(hn::PromoteTo(kAll<int32_t>, stored), Load(lanes + v * kLanes))), scale);
    } else {
      return Scale(Permute(stored, Load(lanes + v * kLanes)), scale);
    }
  }

  alignas(kVectorBytes) int32_t lanes[kMostVectors * kLanes];
  int32_t starts[kMostVectors];
};

template <class T>
class SynthesisStrip {
 public:
  // Columns [x0, x1) of the window.
  SynthesisStrip(const SynthesisRows& rows, uint32_t x0, uint32_t x1)
      : rows_(rows),
        job_(*rows.job),
        components_(std::max<uint32_t>(rows.kind.stores, 1)),
        x0_(x0),
        count_(x1 - x0),
        vectors_(static_cast<uint32_t>(CeilDiv(x1 - (x0 & ~1U), 2 * kLanes))) {}

  void Merge() {
    // One vector comes before the strip, to fill the pipeline.
    const int32_t position = static_cast<int32_t>(x0_ & ~1U) + 2 * (kLag<T> - int32_t{kLanes});
    for (int32_t high = 0; high < 2; ++high) columns_[high].Assign(job_, position + high, vectors_ + 1);
    for (uint32_t c = 0; c < components_; ++c) std::fill_n(state_[c], vectors_ * kStatePerVector, T{});
    const auto y0 = static_cast<int32_t>(rows_.y0);
    const auto y1 = static_cast<int32_t>(rows_.y1);
    for (int32_t y = (y0 & ~1) - 4 * kLag<T>; y < y1; y += 2) {
      for (uint32_t c = 0; c < components_; ++c)
        rows_.kind.narrow ? MergeRows<int16_t>(c, y + 2 * kLag<T>) : MergeRows<T>(c, y + 2 * kLag<T>);
      for (int32_t row = std::max(y, y0); row < std::min(y + 2, y1); ++row) Deliver(row & 1, x0_ & 1, row);
    }
  }

  void Copy() {
    for (uint32_t y = rows_.y0; y < rows_.y1; ++y) {
      for (uint32_t c = 0; c < components_; ++c) {
        const BandView& band = rows_.components[c].bands[0];
        const T* from =
            reinterpret_cast<const T*>(rows_.bands[c][0] + size_t{y - job_.y0} * band.pitch) + x0_ - job_.x0;
        for (uint32_t i = 0; i < count_; i += kLanes) Store(Scale(Load(from + i), band.scale), lines_[0][c] + i);
      }
      Deliver(0, 0, y);
    }
  }

 private:
  static constexpr uint32_t kStatePerVector = 2 * kLiftingSteps<T> * kLanes;

  // Takes rows y and y + 1, and leaves those of kLag pairs earlier in the lines.
  template <class Stored>
  HWY_NOINLINE void MergeRows(uint32_t c, int32_t y) {
    uintptr_t from[4];
    uintptr_t next[4];
    float scales[4];
    for (int b = 0; b < 4; ++b) {
      const BandView& band = rows_.components[c].bands[b];
      from[b] = rows_.bands[c][b] + size_t{MirroredIndex(y + b / 2, job_.y0, job_.y1)} * band.pitch;
      next[b] = from[b] + band.pitch + columns_[0].starts[1] * (b == 0 ? sizeof(T) : sizeof(Stored));
      scales[b] = band.scale;
    }
    Across<T> upper;
    Across<T> lower;
    for (size_t v = 0, end = vectors_; v <= end; ++v) {
      Vec<T> ll = columns_[0].template Read<T, T>(from[0], v, scales[0]);
      Vec<T> hl = columns_[1].template Read<T, Stored>(from[1], v, scales[1]);
      Vec<T> lh = columns_[0].template Read<T, Stored>(from[2], v, scales[2]);
      Vec<T> hh = columns_[1].template Read<T, Stored>(from[3], v, scales[3]);
      // A strip is too narrow for the processor to see what comes next.
      Prefetch(next[0] + v * kLanes * sizeof(T));
      Prefetch(next[1] + v * kLanes * sizeof(Stored));
      Prefetch(next[2] + v * kLanes * sizeof(Stored));
      Prefetch(next[3] + v * kLanes * sizeof(Stored));
      LiftPair<false>(upper, ll, hl);
      LiftPair<false>(lower, lh, hh);
      if (v == 0) continue;
      T* to = merged_ + (v - 1) * 4 * kLanes;
      Store(ll, to);
      Store(hl, to + kLanes);
      Store(lh, to + 2 * kLanes);
      Store(hh, to + 3 * kLanes);
    }
    // In one loop, the chain of steps would be too long for the processor to overlap with the next.
    for (size_t v = 0, end = vectors_; v < end; ++v) {
      const T* row = merged_ + v * 4 * kLanes;
      Vec<T> ll = Load(row), hl = Load(row + kLanes), lh = Load(row + 2 * kLanes), hh = Load(row + 3 * kLanes);
      Down<T> even{state_[c] + v * kStatePerVector};
      Down<T> odd{even.state + kStatePerVector / 2};
      LiftPair<false>(even, ll, lh);
      LiftPair<false>(odd, hl, hh);
      StorePairs(ll, hl, lines_[0][c] + v * 2 * kLanes);
      StorePairs(lh, hh, lines_[1][c] + v * 2 * kLanes);
    }
  }

  HWY_NOINLINE void Deliver(uint32_t line, uint32_t first, uint32_t row) {
    const uint32_t x = x0_ - job_.window_x0;
    const uint32_t y = row - job_.window_y0;
    const uint32_t count = count_;
    const auto& lines = lines_[line];
    if (rows_.kind.stores == 0) {
      const Target& target = rows_.components[0].target;
      T* to = reinterpret_cast<T*>(target.address + y * target.pitch) + x;
      for (uint32_t i = 0; i < count; i += kLanes) StoreFirst(Load(lines[0] + first + i), kAll<T>, count - i, to + i);
      return;
    }
    if (job_.mct) {
      const Finisher red(rows_.components[0].target);
      const Finisher green(rows_.components[1].target);
      const Finisher blue(rows_.components[2].target);
      for (uint32_t i = 0; i < count; i += kLanes) {
        Vec<T> r = Load(lines[0] + first + i);
        Vec<T> g = Load(lines[1] + first + i);
        Vec<T> b = Load(lines[2] + first + i);
        InverseColor(r, g, b);
        Store(red(r), finished_[0] + i);
        Store(green(g), finished_[1] + i);
        Store(blue(b), finished_[2] + i);
      }
    }
    for (uint32_t c = 0; c < components_ && !job_.mct; ++c) {
      const Finisher finish(rows_.components[c].target);
      for (uint32_t i = 0; i < count; i += kLanes) Store(finish(Load(lines[c] + first + i)), finished_[c] + i);
    }
    for (uint32_t c = 0; c < components_; ++c) {
      const Target& target = rows_.components[c].target;
      if (target.address == 0) continue;
      const uint64_t address = target.address + y * target.pitch + uint64_t{x} * job_.pixel_stride;
      if (job_.packed && count >= kLanes) return StorePixels(finished_, count, address, job_.sample_bytes);
      StoreRun(finished_[c], count, address, job_.pixel_stride, job_.sample_bytes);
    }
  }

  const SynthesisRows& rows_;
  const WaveletJob& job_;
  uint32_t components_;
  uint32_t x0_;
  uint32_t count_;
  uint32_t vectors_;  // Of pairs.
  BandColumns columns_[2];
  alignas(kVectorBytes) T state_[3][kStripPairs / kLanes * kStatePerVector];
  alignas(kVectorBytes) T merged_[4 * kStripPairs];  // Two rows that have been lifted across.
  alignas(kVectorBytes) T lines_[2][3][2 * kStripPairs + kLanes];
  alignas(kVectorBytes) FinishedLine finished_[3];
};

template <class T>
HWY_NOINLINE void SynthesizeStrips(const SynthesisRows& rows) {
  for (uint32_t x = rows.job->window_x0, end = 0; x < rows.job->window_x1; x = end) {
    end = std::min((x & ~1U) + 2 * kStripPairs, rows.job->window_x1);
    SynthesisStrip<T> strip(rows, x, end);
    rows.kind.wavelet ? strip.Merge() : strip.Copy();
  }
}

void SynthesizeRows(const SynthesisRows& rows) {
  if (rows.kind.wide) return Synthesize(rows);
  rows.kind.irreversible ? SynthesizeStrips<float>(rows) : SynthesizeStrips<int32_t>(rows);
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
