#include "src/cpu/ht_encoder.h"

#include <algorithm>
#include <array>

#include "src/coding/ht_segments.h"

namespace j2k::cpu {
namespace {

constexpr HtEncodeTable kCodewords = MakeHtEncodeTable();

// Bits with no stuffing, the first lowest.
class WordWriter {
 public:
  explicit WordWriter(uint32_t* out) : out_(out) {}

  void Write(uint32_t bits, uint32_t length) {
    pending_ |= uint64_t{bits} << count_ % 32;
    out_[count_ / 32] = static_cast<uint32_t>(pending_);
    if (count_ % 32 + length >= 32) pending_ >>= 32;
    count_ += length;
  }

  // Gives the number of bits.
  uint32_t Close() {
    Write(0, 0);
    return count_;
  }

 private:
  uint32_t* out_;
  uint64_t pending_ = 0;
  uint32_t count_ = 0;
};

}  // namespace

template <class Word>
uint16_t EncodeHtRefinement(const EncodeJob& job, BandCoding band, uint8_t* arena) {
  return job.refine ? static_cast<uint16_t>(RefinementEncoder<Word>(job, band, arena).Run()) : 0;
}

template <class Word>
CodedBlock EncodeHtBlock(const EncodeJob& job, BandCoding band, uint8_t* arena) {
  CodedBlock coded{};
  coded.refinement = EncodeHtRefinement<Word>(job, band, arena);
  const Slot slot(job);
  auto* words = reinterpret_cast<uint32_t*>(arena + job.slot);
  auto* codes = reinterpret_cast<PairCode*>(arena + job.slot + slot.pairs);
  WordWriter magsgn(words + slot.magsgn / 4);
  std::array<Word, 1024 + 8> above;  // The marks of the row above.
  std::fill_n(above.begin(), job.width + 8, 0);
  Word magnitudes = 0;
  for (uint32_t y = 0; y < job.height; y += 2, codes += slot.pair_pitch) {
    uint32_t left_rho = 0;
    Word left_mark = 0;
    for (uint32_t x = 0; x < job.width; x += 4) {
      Word bits[8] = {};
      for (uint32_t row = 0; row < std::min(job.height - y, 2U); ++row) {
        const auto* line = reinterpret_cast<const Word*>(arena + job.in + size_t{y + row} * job.pitch) + x;
        for (uint32_t column = 0; column < std::min(job.width - x, 4U); ++column) bits[2 * column + row] = line[column];
      }
      QuadPair<Word> pair;
      magnitudes |= pair.Assign(bits, job.irreversible, band, coded.refinement != 0 ? 1 : 0);
      const MarksAbove<Word> marks{left_mark | above[x], above[x + 1] | above[x + 2], above[x + 3] | above[x + 4]};
      codes[x / 4] = pair.Encode(kCodewords, y == 0, left_rho, marks, x + 2 < job.width);
      for (int n = 0; pair.total_length() != 0 && n < 8; ++n)
        pair.WriteCode(n, [&](uint32_t code, uint32_t length) { magsgn.Write(code, length); });
      left_rho = pair.Rho(1);
      left_mark = above[x + 3];
      for (int column = 0; column < 4; ++column) above[x + column] = pair.mark(2 * column + 1);
    }
  }
  words[0] = magsgn.Close();
  coded.overflow = magnitudes >> band.magnitude_bits != 0;
  FinishCleanup(job, arena, coded);
  return coded;
}

template uint16_t EncodeHtRefinement<uint32_t>(const EncodeJob&, BandCoding, uint8_t*);
template CodedBlock EncodeHtBlock<uint32_t>(const EncodeJob&, BandCoding, uint8_t*);
template CodedBlock EncodeHtBlock<uint64_t>(const EncodeJob&, BandCoding, uint8_t*);

}  // namespace j2k::cpu
