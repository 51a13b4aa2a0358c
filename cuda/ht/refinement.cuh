// SigProp and MagRef (T.814 7.4 and 7.5), for one lane's block. They need only the cleanup's significance.
//
// They leave a word for each pair of quads, with these for the sample at bit n = 4 * column + row:
//     bit n: it was refined;   bit n + 2: its bit of the next plane;   bit n + 16: its sign, if that bit is its first.
#pragma once

#include "cuda/ht/readers.cuh"

namespace j2k::kernels {

inline constexpr uint32_t kRefinementBitShift = 2;
inline constexpr uint32_t kRefinementSignShift = 16;

class RefinementDecoder {
 public:
  J2K_DEVICE RefinementDecoder(const uint8_t* home, const BlockJob& job, const PairTable& pairs, uint32_t* ring)
      : job_(job),
        pairs_(pairs),
        propagation_(home + (job.data + job.length), job.extra),
        refinement_(home, job.data + job.length + job.extra, job.extra, 0, ring) {}

  J2K_DEVICE void Run() {
    uint16_t last_rows[1024 / 4];  // For each group of 4 columns, the bottom row of the stripe above, as a top row.
    for (uint32_t y = 0; y < job_.height; y += 4) {
      uint32_t left = 0;
      Group group = Load(0, y, last_rows);
      for (uint32_t x = 0; x < job_.width; x += 4) {
        const Group right = x + 4 < job_.width ? Load(x + 4, y, last_rows) : Group{0, 0};
        const uint32_t near = group.reach | group.reach << 4 | group.reach >> 4 | left >> 12 | right.reach << 12;
        Bits bits = Propagate(near, Inside(x, y) & ~group.significant);
        left = group.reach | Vertical(bits.ones);
        last_rows[x / 4] = static_cast<uint16_t>(((group.significant | bits.ones) & kBottomRow) >> 3);
        if (job_.passes == 3) Refine(group.significant, bits);
        for (uint32_t row = 0; row < 4 && y + row < job_.height; row += 2) {
          *pairs_.Find(x, y + row, 1) = (bits.coded >> row & 0x3333) |
                                        (bits.ones >> row & 0x3333) << kRefinementBitShift |
                                        (bits.negative >> row & 0x3333) << kRefinementSignShift;
        }
        group = right;
      }
    }
  }

 private:
  // Stripe masks over 4 columns.
  struct Group {
    uint32_t significant;
    uint32_t reach;  // The samples that are significant, or have a significant one directly above or below.
  };

  struct Bits {
    uint32_t coded;
    uint32_t ones;
    uint32_t negative;
  };

  static J2K_DEVICE uint32_t Vertical(uint32_t mask) {
    return mask | (mask << 1 & ~kTopRow) | (mask >> 1 & ~kBottomRow);
  }

  [[nodiscard]] J2K_DEVICE uint32_t Inside(uint32_t x, uint32_t y) const {
    return StripeMask(job_.width - x, job_.height - y) & 0xFFFF;
  }

  // The pair of quads at (x, y), as the top two rows of a stripe mask.
  [[nodiscard]] J2K_DEVICE uint32_t TwoRows(uint32_t x, uint32_t y) const {
    if (y >= job_.height) return 0;
    const uint32_t rho = Permute(RhoOf(*pairs_.Find(x, y)), 0, 0x4420);
    return (rho | rho << 2) & 0x3333;
  }

  J2K_DEVICE Group Load(uint32_t x, uint32_t y, const uint16_t* last_rows) const {
    // A damaged block can mark the samples by which its quads overhang, and those are nobody's neighbours.
    const uint32_t inside = Inside(x, y);
    const uint32_t significant = (TwoRows(x, y) | TwoRows(x, y + 2) << 2) & inside;
    const uint32_t below = (job_.style & style::kCausal) != 0 ? 0 : (TwoRows(x, y + 4) & kTopRow & inside) << 3;
    return {significant, Vertical(significant) | below | (y > 0 ? last_rows[x / 4] : 0)};
  }

  // Deals the next bits of `stream` to the samples of `mask`.
  static J2K_DEVICE uint32_t Deal(uint32_t stream, uint32_t mask) {
    uint32_t ones = 0;
    for (; mask != 0; mask &= mask - 1, stream >>= 1) ones += (stream & 1) * (mask & (0 - mask));
    return ones;
  }

  J2K_DEVICE Bits Propagate(uint32_t near, uint32_t open) {
    Bits bits{0, 0, 0};
    uint32_t waiting = near & open;
    if (waiting == 0) return bits;
    propagation_.Need(32);
    uint32_t stream = propagation_.Peek();
    do {
      const uint32_t sample = LowestBit(waiting);
      waiting &= waiting - 1;
      bits.coded |= 1U << sample;
      if ((stream & 1) != 0) {
        bits.ones |= 1U << sample;
        waiting |= LaterNeighbours(sample) & open;
      }
      stream >>= 1;
    } while (waiting != 0);
    bits.negative = Deal(stream, bits.ones);
    propagation_.Skip(__popc(bits.coded) + __popc(bits.ones));
    return bits;
  }

  J2K_DEVICE void Refine(uint32_t significant, Bits& bits) {
    refinement_.Need(16, /*eager=*/false);
    bits.coded |= significant;
    bits.ones |= Deal(refinement_.Peek(), significant);
    refinement_.Skip(__popc(significant));
  }

  const BlockJob& job_;
  PairTable pairs_;
  ForwardReader propagation_;
  BackwardReader refinement_;
};

}  // namespace j2k::kernels
