// The classic block decoder (T.800 annex D) on the groups of classic_tables.h. A pass finds the members of a group with
// bit operations, and then visits only those.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

class ClassicBlock {
 public:
  static bool Fits(const BlockJob& job) {
    return CeilDiv(job.width, group::kWidth) * CeilDiv(job.height, group::kHeight) <= kMostGroups;
  }

  explicit ClassicBlock(const BlockJob& job)
      : across_(CeilDiv(job.width, group::kWidth)),
        down_(CeilDiv(job.height, group::kHeight)),
        stride_(across_ + 1),
        upwards_((job.style & style::kCausal) != 0 ? 0 : UINT64_MAX),
        zero_contexts_(kFoldedZeroContexts[static_cast<size_t>(job.orientation)]) {
    std::fill_n(groups_, stride_ * (down_ + 2) + 1, Group{});
    for (size_t y = 0; y < down_; ++y) {
      for (size_t x = 0; x < across_; ++x)
        Stripe(y)[x].insignificant = group::Inside(job.width - x * group::kWidth, job.height - y * group::kHeight);
    }
    ResetContexts();
    OpenPlane();
  }

  void ResetContexts() { contexts_ = kInitialMqWords; }

  // D.3.1. It opens the next bit-plane.
  template <class Decoder>
  HWY_NOINLINE Decoder Propagate(Decoder from) {
    Decoder decoder = from;
    OpenPlane();
    refined_ = false;
    for (size_t y = 0; y < down_; ++y) {
      for (Group *g = Stripe(y), *end = g + across_; g != end; ++g) {
        uint64_t window = g->window;
        g->older = g->old;
        g->old = Own(window);
        uint64_t members = group::Spread(window) & g->insignificant;
        if (members == 0) continue;
        do {
          const uint64_t at = std::countr_zero(members);
          members &= members - 1;
          if (decoder.Decode(ZeroContext(window, at)) == 0) continue;
          window = BecomeSignificant(decoder, *g, window, at);
          members |= group::kLater << at & g->insignificant;
          g->visited |= group::kLater << at;
        } while (members != 0);
        g->visited |= group::Spread(g->window);
        Publish(*g, window);
      }
    }
    return decoder;
  }

  // D.3.3.
  template <class Decoder>
  HWY_NOINLINE Decoder Refine(Decoder from) {
    Decoder decoder = from;
    refined_ = true;
    uint64_t* plane = planes_ + (count_ - 1) * across_ * down_;
    for (size_t y = 0; y < down_; ++y) {
      for (Group *g = Stripe(y), *end = g + across_; g != end; ++g, ++plane) {
        uint64_t members = g->old;
        if (members == 0) continue;
        const uint64_t older = g->older;
        const uint64_t crowded = Neighbors(g->window) & ~older;
        uint64_t bits = 0;
        do {
          const uint64_t at = std::countr_zero(members);
          members &= members - 1;
          const size_t context = kFirstRefinementContext + (crowded >> at & 1) + 2 * (older >> at & 1);
          bits |= uint64_t{decoder.Decode(contexts_[context])} << at;
        } while (members != 0);
        *plane = bits;
      }
    }
    return decoder;
  }

  // D.3.4.
  HWY_NOINLINE FastMqDecoder CleanUp(FastMqDecoder from) {
    FastMqDecoder decoder = from;
    for (size_t y = 0; y < down_; ++y) {
      for (Group *g = Stripe(y), *end = g + across_; g != end; ++g) {
        uint64_t members = g->insignificant & ~g->visited;
        g->visited = 0;
        if (members == 0) continue;
        uint64_t window = g->window;
        if (window == 0 && members == 15 * group::kTopRow &&
            decoder.SkipZeros(contexts_[kRunLengthContext], group::kWidth)) {
          continue;
        }
        // The top samples of the columns that are coded as runs.
        uint64_t runs = members & ~group::Spread(window);
        runs &= runs >> 1;
        runs &= runs >> 2;
        do {
          uint64_t at = std::countr_zero(members);
          if ((runs >> at & 1) != 0) {
            if (decoder.SkipZeros(contexts_[kRunLengthContext], 1) ||
                decoder.Decode(contexts_[kRunLengthContext]) == 0) {
              members ^= uint64_t{15} << at;
              continue;
            }
            at += Uniform(decoder, 2);
            members &= ~uint64_t{1} << at;
          } else {
            members &= members - 1;
            if (decoder.Decode(ZeroContext(window, at)) == 0) continue;
          }
          window = BecomeSignificant(decoder, *g, window, at);
          runs &= ~(uint64_t{0x7F} << at);
        } while (members != 0);
        Publish(*g, window);
      }
    }
    return decoder;
  }

  uint32_t DecodeUniform(FastMqDecoder& decoder, int bits) { return Uniform(decoder, bits); }

  HWY_NOINLINE void Write(const BlockJob& job, uint8_t* out) {
    ClosePlane();
    const size_t size = CoefficientBytes(job.format);
    for (size_t y = 0; y < down_; ++y) {
      const size_t rows = std::min<size_t>(job.height - y * group::kHeight, group::kHeight);
      for (size_t x = 0; x < across_; ++x) {
        alignas(kVectorBytes) uint8_t values[kGroupSamples * sizeof(int32_t)];
        Reconstruct(job, Stripe(y)[x], y * across_ + x, values);
        const size_t columns = std::min<size_t>(job.width - x * group::kWidth, group::kWidth);
        uint8_t* to = out + y * group::kHeight * job.pitch + x * group::kWidth * size;
        for (size_t row = 0; row < rows; ++row, to += job.pitch) {
          const uint8_t* from = values + row * group::kWidth * size;
          if (columns * size == 16) {
            std::memcpy(to, from, 16);
          } else {
            std::memcpy(to, from, columns * size);
          }
        }
      }
    }
  }

 private:
  static constexpr size_t kMostGroups = 256;
  static constexpr size_t kMostPlanes = 28;
  static constexpr uint32_t kGroupSamples = group::kWidth * group::kHeight;

  struct Group {
    uint64_t window;         // Of significance.
    uint64_t signs;          // A window too, without its corners.
    uint64_t insignificant;  // These are masks.
    uint64_t visited;        // By this plane's significance propagation; of no meaning for significant samples.
    uint64_t old;            // Significant before this plane.
    uint64_t older;          // And before the one above.
  };

  // There is a spare group between the stripes, and a spare stripe above and below.
  HWY_INLINE Group* Stripe(size_t y) { return groups_ + (y + 1) * stride_ + 1; }
  static HWY_INLINE uint64_t Own(uint64_t window) { return window >> group::kCenter & 15 * group::kTopRow; }

  static HWY_INLINE uint64_t Neighbors(uint64_t window) {
    const uint64_t beside = window | window >> 2 * group::kColumn;
    const uint64_t three = beside | window >> group::kColumn;
    return three | beside >> 1 | three >> 2;
  }

  // Notes the samples that the last plane made significant, and clears the next.
  void OpenPlane() {
    if (count_ != 0) ClosePlane();
    std::fill_n(planes_ + count_++ * across_ * down_, across_ * down_, 0);
  }

  void ClosePlane() {
    uint64_t* plane = planes_ + (count_ - 1) * across_ * down_;
    for (size_t y = 0; y < down_; ++y) {
      for (const Group& g : std::span(Stripe(y), across_)) *plane++ |= Own(g.window) & ~g.old;
    }
  }

  HWY_INLINE uint32_t Uniform(FastMqDecoder& decoder, int bits) {
    uint64_t value = 0;
    for (int i = 0; i < bits; ++i) value = value << 1 | decoder.Decode(contexts_[kUniformContext]);
    return static_cast<uint32_t>(value);
  }

  HWY_INLINE uint32_t& ZeroContext(uint64_t window, uint64_t at) {
    return contexts_[zero_contexts_[group::Fold(window >> at & group::kNear)]];
  }

  // D.3.2. Raw signs are not predicted. Gives the new window.
  template <class Decoder>
  HWY_INLINE uint64_t BecomeSignificant(Decoder& decoder, Group& g, uint64_t window, uint64_t at) {
    const uint64_t sides = (window >> at & group::kSides) | (g.signs >> at & group::kSides) >> 1;
    const uint64_t found = kFoldedSignContexts[group::Fold(sides)];
    const uint64_t flip = std::is_same_v<Decoder, RawDecoder> ? 0 : found & 1;
    g.signs |= (decoder.Decode(contexts_[found / 2]) ^ flip) << group::kCenter << at;
    return window | uint64_t{1} << group::kCenter << at;
  }

  // Takes a group's new window, and tells the groups around it.
  HWY_INLINE void Publish(Group& g, uint64_t window) const {
    if (window == g.window) return;
    constexpr uint32_t kAcross = group::kWidth * group::kColumn;
    constexpr uint64_t kInner = 15 * group::kTopRow << group::kCenter;
    constexpr uint64_t kTop = group::kTopRow << group::kCenter;
    constexpr uint64_t kBottom = kTop << (group::kHeight - 1);
    const auto tell = [](Group* middle, uint64_t significant, uint64_t signs) {
      middle[-1].window |= significant << kAcross;
      middle[0].window |= significant;
      middle[1].window |= significant >> kAcross;
      middle[0].signs |= signs;
    };
    const uint64_t signs = g.signs & kInner;
    const uint64_t top = kTop & upwards_;
    g.insignificant &= ~(window >> group::kCenter);
    tell(&g, window & kInner, 0);
    tell(&g - stride_, (window & top) << group::kHeight, (signs & top) << group::kHeight);
    tell(&g + stride_, (window & kBottom) >> group::kHeight, (signs & kBottom) >> group::kHeight);
    (&g)[-1].signs |= signs << kAcross;
    (&g)[1].signs |= signs >> kAcross;
  }

  // Each lane has one half of a mask, of four columns, and tests the bit of its sample.
  static constexpr auto kSampleBits = [] {
    std::array<int32_t, kGroupSamples> bits{};
    for (uint32_t i = 0; i < kGroupSamples; ++i) bits[i] = 1 << (i % 4 * group::kColumn + i / group::kWidth);
    return bits;
  }();

  // For the samples from `first` on, row by row.
  static HWY_INLINE IntMask Expand(uint64_t mask, uint32_t first) {
    const IntMask right = HasBit(LaneNumbers() + Splat(static_cast<int32_t>(first)), 4);
    const Ints halves = hn::IfThenElse(right, Splat(static_cast<int32_t>(mask >> 4 * group::kColumn)),
                                       Splat(static_cast<int32_t>(mask)));
    return hn::TestBit(halves, Load(kSampleBits.data() + first));
  }

  // The coefficients of a group, row by row.
  HWY_INLINE void Reconstruct(const BlockJob& job, const Group& g, size_t number, uint8_t* values) const {
    const uint64_t significant = Own(g.window);
    if (significant == 0) return static_cast<void>(std::memset(values, 0, kGroupSamples * sizeof(int32_t)));
    const uint64_t behind = refined_ ? 0 : g.old;  // Their half step is a plane higher.
    for (uint32_t first = 0; first < kGroupSamples; first += kLanes) {
      Ints doubled = Zeros();
      for (size_t p = 0; p < count_; ++p) {
        const uint64_t bits = planes_[p * across_ * down_ + number] | (p + 1 == count_ ? behind : 0);
        doubled = doubled + doubled + hn::IfThenElseZero(Expand(bits, first), Splat(2));
      }
      doubled |= hn::IfThenElseZero(Expand(significant & ~behind, first), Splat(1));
      const Ints negative = hn::VecFromMask(kAll<int32_t>, Expand(g.signs >> group::kCenter, first));
      const Ints v = SignedValues(hn::ShiftLeftSame(doubled, static_cast<int>(job.plane + 1 - count_)), negative,
                                  IsReversible(job.format));
      StoreCoefficients(v, job.format, kLanes, values + size_t{first} * CoefficientBytes(job.format));
    }
  }

  size_t across_;
  size_t down_;
  size_t stride_;
  uint64_t upwards_;  // D.7: 0 if the stripe above never learns of a sample.
  size_t count_ = 0;  // Of the planes that have been opened.
  bool refined_ = true;
  std::array<uint32_t, kClassicContexts> contexts_;
  std::array<uint8_t, 512> zero_contexts_;
  Group groups_[3 * (kMostGroups + 2)];
  uint64_t planes_[kMostPlanes * kMostGroups];  // A mask of magnitude bits for each group, from the top plane down.
};

HWY_NOINLINE BlockFault DecodeClassic(const BlockJob& job, const uint8_t* arena, uint8_t* out) {
  ClassicBlock block(job);
  const BlockFault fault = RunPasses<FastMqDecoder>(job, arena, block);
  block.Write(job, out);
  return fault;
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
