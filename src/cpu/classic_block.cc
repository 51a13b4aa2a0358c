// The classic block decoder (T.800 annex D).
#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "src/cpu/blocks.h"
#include "src/cpu/classic_schedule.h"
#include "src/cpu/mq_decoder.h"
#include "src/cpu/reconstruct.h"
#include "src/jobs/jobs.h"
#include "src/tables/classic_contexts.h"

namespace j2k::cpu {
namespace {

// What a sample knows of itself and its neighbours. Each field starts at the bit given:
//   0  significant neighbours on the diagonals     4  significant neighbours at the four sides
//   8  negative neighbours at the four sides      12  the sample's own state
using Flags = uint16_t;
constexpr Flags kNorthWest = 0x01, kNorthEast = 0x02, kSouthWest = 0x04, kSouthEast = 0x08;
constexpr Flags kNorth = 0x10, kSouth = 0x20, kWest = 0x40, kEast = 0x80;
constexpr Flags kNeighbors = 0xFF;
constexpr int kSideToSign = 4;
constexpr Flags kSignificant = 0x1000;
constexpr Flags kNegative = 0x2000;
constexpr Flags kVisited = 0x4000;  // Coded by this plane's significance propagation pass.
constexpr Flags kRefined = 0x8000;

// A 1024 x 4 block has the longest border. AnyInColumn() may look a few samples further.
constexpr size_t kMaxBorderedSamples = (1024 + 2) * (4 + 2) + kStripeHeight;

// By orientation, then by `flags & kNeighbors`.
constexpr auto kZeroContexts = [] {
  std::array<std::array<uint8_t, 256>, 4> table{};
  for (size_t orientation = 0; orientation < table.size(); ++orientation) {
    for (uint32_t flags = 0; flags <= kNeighbors; ++flags) {
      table[orientation][flags] = static_cast<uint8_t>(
          ZeroCodingContext(static_cast<Orientation>(orientation), std::popcount(flags & (kWest | kEast)),
                            std::popcount(flags & (kNorth | kSouth)), std::popcount(flags & (kNorth - 1U))));
    }
  }
  return table;
}();

// By bits 4 to 11 of the flags.
constexpr auto kSignContexts = [] {
  std::array<SignContext, 256> table{};
  for (uint32_t index = 0; index < table.size(); ++index) {
    const auto sign = [flags = index << 4](uint32_t side) {
      if ((flags & side) == 0) return 0;
      return (flags & side << kSideToSign) != 0 ? -1 : 1;
    };
    table[index] = SignCodingContext(sign(kWest) + sign(kEast), sign(kNorth) + sign(kSouth));
  }
  return table;
}();

// The samples of a block, and the three coding passes over them. Samples lie column by column, so that the four of a
// stripe's column are adjacent, inside a border one sample wide. A pass takes its decoder by value and gives it back,
// which lets the compiler keep it in registers.
class Block {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the part of the arrays in use is cleared.
  explicit Block(const BlockJob& job)
      : width_(job.width),
        height_(job.height),
        stride_(job.height + 2),
        roi_shift_(job.roi_shift),
        causal_((job.style & style::kCausal) != 0),
        zero_contexts_(kZeroContexts[static_cast<size_t>(job.orientation)]) {
    const int size = (width_ + 2) * stride_ + kStripeHeight;
    std::fill_n(flags_.begin(), size, 0);
    std::fill_n(upper_.begin(), size, 0);
    if (roi_shift_ > 0) std::fill_n(lower_.begin(), size, 0);
    ResetContexts();
    SetPlane(job.plane);
  }

  void ResetContexts() {
    for (int i = 0; i < kClassicContexts; ++i) Context(i) = kMqContexts[2 * static_cast<size_t>(InitialMqState(i))];
  }

  // D.3.1. It opens the next bit-plane.
  template <class Decoder>
  Decoder Propagate(Decoder decoder) {
    SetPlane(plane_ - 1);
    refined_ = false;
    ForEachColumn([&](Flags* column, int rows) {
      if (!AnyInColumn(column, kNeighbors)) return;
      for (int row = 0; row < rows; ++row) {
        Flags& flags = column[row];
        if ((flags & kSignificant) != 0 || (flags & kNeighbors) == 0) continue;
        if (decoder.Decode(ZeroContext(flags)) != 0) BecomeSignificant(decoder, &flags, row);
        flags |= kVisited;
      }
    });
    return decoder;
  }

  // D.3.3.
  template <class Decoder>
  Decoder Refine(Decoder decoder) {
    refined_ = true;
    ForEachColumn([&](Flags* column, int rows) {
      if (!AnyInColumn(column, kSignificant)) return;
      for (int row = 0; row < rows; ++row) {
        Flags& flags = column[row];
        if ((flags & (kSignificant | kVisited)) != kSignificant) continue;
        Magnitude(&flags) |= decoder.Decode(RefinementContext(flags)) * plane_bit_;
        flags |= kRefined;
      }
    });
    return decoder;
  }

  // D.3.4.
  MqDecoder CleanUp(MqDecoder decoder) {
    ForEachColumn([&](Flags* column, int rows) {
      int row = 0;
      if (rows == kStripeHeight && !AnyInColumn(column, kNeighbors | kSignificant | kVisited)) {
        if (decoder.Decode(Context(kRunLengthContext)) == 0) return;
        row = DecodeUniform(decoder, 2);
        BecomeSignificant(decoder, column + row, row);
        ++row;
      }
      for (; row < rows; ++row) {
        Flags& flags = column[row];
        if ((flags & (kSignificant | kVisited)) == 0 && decoder.Decode(ZeroContext(flags)) != 0) {
          BecomeSignificant(decoder, &flags, row);
        }
        flags &= static_cast<Flags>(~kVisited);
      }
    });
    return decoder;
  }

  [[gnu::always_inline]] int DecodeUniform(MqDecoder& decoder, int bits) {
    uint32_t value = 0;
    for (int i = 0; i < bits; ++i) value = value << 1 | decoder.Decode(Context(kUniformContext));
    return static_cast<int>(value);
  }

  [[nodiscard]] DecodedSample Sample(int x, int y) const {
    const size_t at = Index(x, y);
    const bool reached_plane = refined_ || (flags_[at] & kVisited) != 0;
    return {upper_[at], roi_shift_ > 0 ? lower_[at] : 0, reached_plane ? plane_ : plane_ + 1,
            (flags_[at] & kNegative) != 0};
  }

 private:
  [[nodiscard]] size_t Index(int x, int y) const { return (x + 1) * stride_ + y + 1; }

  void SetPlane(int plane) {
    plane_ = plane;
    magnitudes_ = plane >= roi_shift_ ? upper_.data() : lower_.data();
    const int position = plane >= roi_shift_ ? plane - roi_shift_ : plane;
    plane_bit_ = uint64_t{1} << std::min(position, DecodedSample::kSaturatingBit);
  }

  template <class Visit>
  [[gnu::always_inline]] void ForEachColumn(const Visit& visit) {
    for (int y = 0; y < height_; y += kStripeHeight) {
      const int rows = std::min(kStripeHeight, height_ - y);
      for (int x = 0; x < width_; ++x) visit(&flags_[Index(x, y)], rows);
    }
  }

  // In a stripe of fewer than four rows, this may be true because of samples beyond it.
  static bool AnyInColumn(const Flags* column, Flags mask) {
    uint64_t all = 0;
    std::memcpy(&all, column, sizeof(all));
    return (all & mask * uint64_t{0x0001'0001'0001'0001}) != 0;
  }

  MqContext& Context(int index) { return contexts_[static_cast<size_t>(index)]; }
  MqContext& ZeroContext(Flags flags) { return contexts_[zero_contexts_[flags & kNeighbors]]; }
  MqContext& RefinementContext(Flags flags) {
    const int first_time = (flags & kNeighbors) != 0 ? 1 : 0;
    return Context(kFirstRefinementContext + ((flags & kRefined) != 0 ? 2 : first_time));
  }

  uint64_t& Magnitude(const Flags* sample) { return magnitudes_[sample - flags_.data()]; }

  // D.3.2. Raw signs are not predicted.
  template <class Decoder>
  [[gnu::always_inline]] void BecomeSignificant(Decoder& decoder, Flags* sample, int row) {
    const SignContext& sign = kSignContexts[*sample >> 4 & 0xFF];
    const uint32_t flip = std::is_same_v<Decoder, MqDecoder> ? static_cast<uint32_t>(sign.flip) : 0;
    MarkSignificant(sample, row, decoder.Decode(Context(sign.context)) ^ flip);
    Magnitude(sample) = plane_bit_;
  }

  [[gnu::always_inline]] void MarkSignificant(Flags* sample, int row, uint32_t negative) const {
    const auto side = [negative](Flags bit) { return static_cast<Flags>(bit | (bit * negative) << kSideToSign); };
    Flags* west = sample - stride_;
    Flags* east = sample + stride_;
    *sample |= static_cast<Flags>(kSignificant | kNegative * negative);
    west[0] |= side(kEast);
    east[0] |= side(kWest);
    west[1] |= kNorthEast;
    sample[1] |= side(kNorth);
    east[1] |= kNorthWest;
    if (causal_ && row == 0) return;  // D.7: the stripe above never learns of this one.
    west[-1] |= kSouthEast;
    sample[-1] |= side(kSouth);
    east[-1] |= kSouthWest;
  }

  int width_;
  int height_;
  int stride_;
  int roi_shift_;
  bool causal_;
  std::span<const uint8_t, 256> zero_contexts_;

  int plane_ = 0;
  bool refined_ = true;  // Whether the samples that were significant before this plane have had their bit of it.
  uint64_t* magnitudes_ = nullptr;  // Where this plane's bits go, and as what.
  uint64_t plane_bit_ = 0;

  std::array<MqContext, kClassicContexts> contexts_;
  std::array<Flags, kMaxBorderedSamples> flags_;
  std::array<uint64_t, kMaxBorderedSamples> upper_;  // As in DecodedSample.
  std::array<uint64_t, kMaxBorderedSamples> lower_;
};

}  // namespace

BlockFault DecodeClassicBlock(const BlockJob& job, const uint8_t* arena, uint8_t* out) {
  Block block(job);
  const BlockFault fault = RunPasses<MqDecoder>(job, arena, block);
  StoreBlock(job, out, [&block](int x, int y) { return block.Sample(x, y); });
  return fault;
}

}  // namespace j2k::cpu
