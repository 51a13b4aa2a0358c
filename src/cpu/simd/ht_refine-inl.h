// The HT refinement passes (T.814 7.4 and 7.5), on the masks of classic_tables.h.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

class HtRefiner {
 public:
  // The cleanup pass leaves integers here, with no gap between rows, as if this were its bit-plane.
  static constexpr int kCleanupPlane = 2;
  uint8_t* samples() { return reinterpret_cast<uint8_t*>(samples_); }

  HWY_NOINLINE void Run(const BlockJob& job, const uint8_t* arena, uint8_t* out) {
    width_ = job.width;
    height_ = job.height;
    stride_ = CeilDiv(width_, group::kWidth) + 1;
    FindSignificant();
    const uint8_t* segment = arena + job.data + job.length;
    if (job.passes > 2) {
      const uint32_t size = std::min(job.extra, kMostBytes);
      uint8_t reversed[1 + kMostBytes + kVectorBytes + 1];
      reversed[0] = 0xFF;
      CopyReversed(segment + job.extra - size, size, reversed + 1);
      Unstuff<true>(reversed + 1, size, 0, kMostBytes, bits_);
      Refine();
    }
    Unstuff<false>(segment, std::min(job.extra, kMostBytes), 0, kMostBytes, bits_);
    Propagate((job.style & style::kCausal) != 0);
    for (size_t y = 0; y < height_; ++y) {
      for (uint32_t x = 0; x < width_; x += kLanes) {
        const Ints v = Load(samples_ + y * width_ + x);
        StoreCoefficients(SignedValues(hn::ShiftLeftSame(hn::Abs(v), job.plane - 1), hn::BroadcastSignBit(v),
                                       IsReversible(job.format)),
                          job.format, width_ - x, out + y * job.pitch + size_t{x} * CoefficientBytes(job.format));
      }
    }
  }

 private:
  static constexpr uint32_t kMostBytes = 2 * 4096 / 7 + 16;  // For two bits a sample.

  // There is a spare mask between the stripes, and a spare stripe above and below.
  HWY_INLINE uint64_t* MaskAt(size_t x, size_t y) {
    return masks_ + (y / group::kHeight + 1) * stride_ + x / group::kWidth + 1;
  }

  HWY_INLINE int32_t& SampleAt(size_t x, size_t y, uint32_t at) {
    return samples_[(y + at % group::kColumn) * width_ + x + at / group::kColumn];
  }

  void FindSignificant() {
    std::fill_n(masks_, stride_ * (CeilDiv(height_, group::kHeight) + 2) + 1, 0);
    for (size_t y = 0; y < height_; ++y) {
      for (uint32_t x = 0; x < width_; x += kLanes) {
        const uint32_t row =
            BitsOf(Load(samples_ + y * width_ + x) != Zeros()) & ((1U << std::min(width_ - x, kLanes)) - 1);
        for (uint32_t i = 0; i < kLanes && x + i < width_; i += group::kWidth)
          *MaskAt(x + i, y) |= group::kRows[row >> i & 0xFF]
                               << (x % group::kWidth * group::kColumn + y % group::kHeight);
      }
    }
  }

  void Refine() {
    size_t position = 0;
    for (size_t y = 0; y < height_; y += group::kHeight) {
      for (size_t x = 0; x < width_; x += group::kWidth) {
        uint64_t bits = BitsAt(bits_, position);
        for (uint64_t members = *MaskAt(x, y); members != 0; members &= members - 1, bits >>= 1, ++position) {
          int32_t& sample = SampleAt(x, y, std::countr_zero(members));
          sample += (static_cast<int32_t>(bits & 1) * 2 - 1) * (sample >> 31 | 1);
        }
      }
    }
  }

  void Propagate(bool causal) {
    constexpr uint32_t kAcross = group::kWidth * group::kColumn;
    constexpr uint64_t kLeftHalf = (uint64_t{1} << kAcross / 2) - 1;
    // Of the group's own columns, as a window shifted down by one column.
    const auto columns = [&](const uint64_t* mask) {
      const uint64_t above = *(mask - stride_) >> (group::kHeight - 1) & group::kTopRow;
      return above | *mask << 1 | (causal ? 0 : (mask[stride_] & group::kTopRow) << (group::kHeight + 1));
    };
    size_t position = 0;
    for (size_t y = 0; y < height_; y += group::kHeight) {
      for (size_t x = 0; x < width_; x += group::kWidth) {
        uint64_t* mask = MaskAt(x, y);
        const uint64_t window = columns(mask - 1) >> (kAcross - group::kColumn) | columns(mask) << group::kColumn |
                                columns(mask + 1) << (kAcross + group::kColumn);
        const uint64_t open = group::Inside(width_ - x, height_ - y) & ~*mask;
        uint64_t members = group::Spread(window) & open;
        // Signs follow the bits of each four columns.
        for (uint64_t half = kLeftHalf; members != 0; half = ~kLeftHalf) {
          uint64_t bits = BitsAt(bits_, position);
          uint64_t fresh = 0;
          for (; (members & half) != 0; bits >>= 1, ++position) {
            const uint64_t one = members & (0 - members) & (0 - (bits & 1));
            members = (members & (members - 1)) | (one * group::kLater & open);
            fresh |= one;
          }
          *mask |= fresh;
          for (; fresh != 0; fresh &= fresh - 1, bits >>= 1, ++position)
            SampleAt(x, y, std::countr_zero(fresh)) = 3 - 6 * static_cast<int32_t>(bits & 1);
        }
      }
    }
  }

  uint32_t width_;
  uint32_t height_;
  size_t stride_;
  int32_t
      samples_[4096 + kLanes];  // Twice the magnitude plus the half step, in units of the refined plane, and signed.
  uint64_t masks_[1024];        // Of significance.
  uint8_t bits_[2 * kMostBytes + kVectorBytes];
};

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
