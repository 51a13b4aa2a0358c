// The HT block decoder (T.814 clause 7).
#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "src/cpu/blocks.h"
#include "src/cpu/ht_readers.h"
#include "src/cpu/reconstruct.h"
#include "src/jobs/jobs.h"
#include "src/tables/ht_codewords.h"

namespace j2k::cpu {
namespace {

constexpr int kMaxCodewordBits = 7;
constexpr uint32_t kMaxSuffixLength = 4079;
constexpr int kGroupWidth = 4;

// What MEL and VLC say of a quad.
struct Quad {
  uint8_t rho = 0;
  uint8_t e_k = 0;
  uint8_t e_1 = 0;
  uint8_t u = 0;  // Only u_off, until the U-VLC of its pair has been read.
};

struct Codeword {
  Quad quad;
  uint8_t length = 0;
};

// By context, then by the next seven bits.
using CodewordTable = std::array<std::array<Codeword, 1 << kMaxCodewordBits>, 8>;

constexpr CodewordTable MakeTable(std::span<const HtCodeword> codewords) {
  CodewordTable table{};
  for (const HtCodeword& word : codewords) {
    for (size_t bits = word.bits; bits < table[0].size(); bits += size_t{1} << word.length) {
      table[word.context][bits] = {{word.rho, word.e_k, word.e_1, word.u_off}, word.length};
    }
  }
  return table;
}

constexpr CodewordTable kInitialTable = MakeTable(kHtInitialCodewords);
constexpr CodewordTable kOtherTable = MakeTable(kHtOtherCodewords);

struct Sample {
  uint64_t mu;
  uint8_t exponent;  // Of mu, so 0 where the cleanup pass found nothing.
  bool negative;
  bool refined;  // A refinement pass has given it `bit`, of the plane below the cleanup's.
  bool bit;
};

// The samples of a block, row by row, with room for overhanging quads and a border of insignificant samples.
class Samples {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the part of the array in use is cleared.
  Samples(int width, int height) : width_(width), height_(height) {
    std::fill_n(samples_.begin(), stride() * (height + 2), Sample{});
  }

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] ptrdiff_t stride() const { return width_ + 3; }
  // x is from -1 to width + 1, and y from -1 to height.
  Sample* At(int x, int y) { return samples_.data() + (y + 1) * stride() + x + 1; }

 private:
  int width_;
  int height_;
  std::array<Sample, size_t{4 + 3} * (1024 + 2)> samples_;  // A 4 x 1024 block has the most border.
};

// The cleanup pass (7.3).
class Cleanup {
 public:
  Cleanup(std::span<const uint8_t> prefix, std::span<const uint8_t> suffix, int exponent_limit, bool wide,
          Samples& samples)
      : magsgn_(ForwardBytes(prefix, 0xFF)),
        mel_(suffix),
        vlc_(BackwardBytes(suffix.first(suffix.size() - 1), 0x0F)),
        exponent_limit_(exponent_limit),
        wide_(wide),
        samples_(samples) {
    vlc_.Read(4);  // Part of Scup.
  }

  BlockFault Decode() {
    for (int y = 0; y < samples_.height(); y += 2) {
      uint32_t left_rho = 0;
      for (int x = 0; x < samples_.width(); x += 4) {
        Quad a = DecodeQuad(x, y, left_rho);
        Quad b = x + 2 < samples_.width() ? DecodeQuad(x + 2, y, a.rho) : Quad{};
        left_rho = b.rho;
        DecodeResiduals(a, b, y == 0);
        BlockFault fault = DecodeMagnitudes(a, x, y);
        if (fault == BlockFault::kNone) fault = DecodeMagnitudes(b, x + 2, y);
        if (fault != BlockFault::kNone) return fault;
      }
    }
    return BlockFault::kNone;
  }

 private:
  // 7.3.5.
  uint32_t Context(int x, int y, uint32_t left_rho) {
    if (y == 0) return ((left_rho & 3) != 0 ? 1 : 0) | (left_rho >> 2) << 1;
    const Sample* above = samples_.At(x, y - 1);
    return ((above[-1].exponent | above[0].exponent) != 0 ? 1U : 0) | (left_rho >> 2 != 0 ? 2U : 0) |
           ((above[1].exponent | above[2].exponent) != 0 ? 4U : 0);
  }

  Quad DecodeQuad(int x, int y, uint32_t left_rho) {
    const uint32_t context = Context(x, y, left_rho);
    if (context == 0 && !mel_.Decode()) return {};
    const Codeword& word = (y == 0 ? kInitialTable : kOtherTable)[context][vlc_.Peek(kMaxCodewordBits)];
    vlc_.Read(word.length);
    return word.quad;
  }

  uint32_t ReadPrefix() {
    const int zeros = std::countr_zero(vlc_.Peek(3) | 8);
    vlc_.Read(std::min(zeros + 1, 3));
    return zeros == 3 ? 5 : static_cast<uint32_t>(zeros) + 1;
  }

  uint32_t ReadSuffix(uint32_t prefix) {
    if (prefix < 3) return 0;
    return vlc_.Read(prefix == 3 ? 1 : 5);
  }

  // Without its extension such a suffix already gives a u above 32, so only a wide block needs to read it.
  uint32_t ReadExtension(uint32_t suffix) { return wide_ && suffix >= kHtExtendedSuffix ? 4 * vlc_.Read(4) : 0; }

  // 7.3.6: turns the u_off of a pair of quads into their u.
  void DecodeResiduals(Quad& a, Quad& b, bool first_row) {
    const bool joint = first_row && a.u != 0 && b.u != 0;
    const uint32_t offset = joint && mel_.Decode() ? 2 : 0;
    const uint32_t prefix_a = a.u != 0 ? ReadPrefix() : 0;
    uint32_t prefix_b = 0;
    if (b.u != 0) prefix_b = joint && offset == 0 && prefix_a > 2 ? 1 + vlc_.Read(1) : ReadPrefix();
    const uint32_t suffix_a = ReadSuffix(prefix_a);
    const uint32_t suffix_b = ReadSuffix(prefix_b);
    a.u = static_cast<uint8_t>(offset + prefix_a + suffix_a + ReadExtension(suffix_a));
    b.u = static_cast<uint8_t>(offset + prefix_b + suffix_b + ReadExtension(suffix_b));
  }

  // Kappa of 7.3.7. Above the first row lies the border, which gives the 1 that is wanted there.
  int PredictExponent(const Quad& quad, int x, int y) {
    if ((quad.rho & (quad.rho - 1)) == 0) return 1;
    const Sample* above = samples_.At(x, y - 1);
    return std::max(1, std::max({above[-1].exponent, above[0].exponent, above[1].exponent, above[2].exponent}) - 1);
  }

  // 7.3.8.
  BlockFault DecodeMagnitudes(const Quad& quad, int x, int y) {
    if (quad.rho == 0) return BlockFault::kNone;
    const int bound = PredictExponent(quad, x, y) + quad.u;
    if (bound > exponent_limit_) return BlockFault::kHtExponent;
    if (bound > (wide_ ? kMostWideBits : kMostMagnitudeBits) + 1) return BlockFault::kHtTooDeep;
    for (uint32_t rest = quad.rho; rest != 0; rest &= rest - 1) {
      const int n = std::countr_zero(rest);
      const int bits = bound - (quad.e_k >> n & 1);
      const uint64_t value = magsgn_.Read<uint64_t>(bits) | (uint64_t{quad.e_1} >> n & 1) << bits;
      *samples_.At(x + n / 2, y + n % 2) = {(value >> 1) + 1, static_cast<uint8_t>(std::bit_width(value | 1)),
                                            (value & 1) != 0, false, false};
    }
    return BlockFault::kNone;
  }

  BitReader<ForwardBytes> magsgn_;
  MelDecoder mel_;
  BitReader<BackwardBytes> vlc_;
  int exponent_limit_;
  bool wide_;
  Samples& samples_;
};

BlockFault DecodeCleanup(const BlockJob& job, std::span<const uint8_t> segment, Samples& samples) {
  if (segment.size() < 2) return BlockFault::kHtSuffixLength;
  const uint32_t suffix_length = 16U * segment.back() + (segment[segment.size() - 2] & 0x0FU);
  if (suffix_length < 2 || suffix_length > std::min(job.length, kMaxSuffixLength)) return BlockFault::kHtSuffixLength;
  const int exponent_limit = job.magnitude_bits + job.roi_shift - job.plane + 1;
  return Cleanup(segment.first(segment.size() - suffix_length), segment.last(suffix_length), exponent_limit,
                 IsWide(job.format), samples)
      .Decode();
}

// Visits columns [x0, x1) of the stripe that starts at row y0, in scan order, with each sample's row in the stripe.
template <class Visit>
void ScanStripe(Samples& samples, int x0, int x1, int y0, const Visit& visit) {
  const int rows = std::min(kStripeHeight, samples.height() - y0);
  for (int x = x0; x < std::min(x1, samples.width()); ++x) {
    for (int row = 0; row < rows; ++row) visit(*samples.At(x, y0 + row), row);
  }
}

// A damaged block can mark the overhanging samples of its quads, which must not count as neighbours.
void ClearOverhang(Samples& samples) {
  for (int y = 0; y < samples.height(); ++y) *samples.At(samples.width(), y) = {};
  std::fill_n(samples.At(0, samples.height()), samples.width() + 1, Sample{});
}

bool HasSignificantNeighbor(const Sample& sample, ptrdiff_t stride, bool look_below) {
  const auto any_of_three = [](const Sample* middle) {
    return std::any_of(middle - 1, middle + 2, [](const Sample& one) { return one.exponent != 0 || one.bit; });
  };
  return any_of_three(&sample - stride) || any_of_three(&sample) || (look_below && any_of_three(&sample + stride));
}

// 7.4.
void DecodeSigProp(std::span<const uint8_t> segment, bool causal, Samples& samples) {
  BitReader reader(ForwardBytes(segment, 0));
  ClearOverhang(samples);
  for (int y = 0; y < samples.height(); y += kStripeHeight) {
    for (int x = 0; x < samples.width(); x += kGroupWidth) {
      ScanStripe(samples, x, x + kGroupWidth, y, [&](Sample& sample, int row) {
        if (sample.mu != 0) return;
        sample.refined = HasSignificantNeighbor(sample, samples.stride(), !causal || row < kStripeHeight - 1);
        if (sample.refined) sample.bit = reader.Read(1) != 0;
      });
      ScanStripe(samples, x, x + kGroupWidth, y, [&](Sample& sample, int /*row*/) {
        if (sample.bit) sample.negative = reader.Read(1) != 0;
      });
    }
  }
}

// 7.5.
void DecodeMagRef(std::span<const uint8_t> segment, Samples& samples) {
  BitReader reader(BackwardBytes(segment, 0));
  for (int y = 0; y < samples.height(); y += kStripeHeight) {
    ScanStripe(samples, 0, samples.width(), y, [&](Sample& sample, int /*row*/) {
      if (sample.mu == 0) return;
      sample.refined = true;
      sample.bit = reader.Read(1) != 0;
    });
  }
}

// Gives value * 2^shift, rounded down and saturated.
uint64_t Scale(uint64_t value, int shift) {
  if (shift < 0 || value == 0) return value >> std::clamp(-shift, 0, 63);
  constexpr int kMost = DecodedSample::kSaturatingBit;
  return static_cast<int>(std::bit_width(value)) + shift > kMost ? uint64_t{1} << kMost : value << shift;
}

}  // namespace

BlockFault DecodeHtBlock(const BlockJob& job, const uint8_t* arena, uint8_t* out) {
  Samples samples(job.width, job.height);
  const BlockFault fault = DecodeCleanup(job, {arena + job.data, job.length}, samples);
  if (fault == BlockFault::kNone && job.passes > 1) {
    const std::span<const uint8_t> refinement(arena + job.data + job.length, job.extra);
    DecodeSigProp(refinement, (job.style & style::kCausal) != 0, samples);
    if (job.passes > 2) DecodeMagRef(refinement, samples);
  }
  StoreBlock(job, out, [&samples, plane = int{job.plane}, roi_shift = int{job.roi_shift}](int x, int y) {
    const Sample& sample = *samples.At(x, y);
    const uint64_t from_plane_below = sample.mu << 1 | uint64_t{sample.bit};
    // `lower` is used only where `upper` is 0, so the upper planes need not be masked off.
    return DecodedSample{Scale(from_plane_below, plane - 1 - roi_shift), Scale(from_plane_below, plane - 1),
                         sample.refined ? plane - 1 : plane, sample.negative};
  });
  return fault;
}

}  // namespace j2k::cpu
