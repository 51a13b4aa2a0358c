#include "tests/forge/ht_encoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "src/tables/ht_codewords.h"
#include "tests/forge/bit_writers.h"

namespace j2k::forge {
namespace {

using Direction = LowBitFirstWriter::Direction;

// By context, rho, and the pattern of the samples that reach the exponent bound, which is 0 exactly when u_off is.
using CodewordTable = std::array<std::array<std::array<HtCodeword, 16>, 16>, 8>;

// Of the codewords that fit, the one that gives away most top bits is the cheapest.
constexpr CodewordTable MakeTable(std::span<const HtCodeword> codewords) {
  CodewordTable table{};
  for (const HtCodeword& word : codewords) {
    for (uint32_t at_bound = 0; at_bound < 16; ++at_bound) {
      if ((at_bound != 0) != (word.u_off != 0) || (at_bound & word.e_k) != word.e_1) continue;
      HtCodeword& best = table[word.context][word.rho][at_bound];
      if (best.length == 0 || std::popcount(word.e_k) > std::popcount(best.e_k)) best = word;
    }
  }
  return table;
}

constexpr CodewordTable kInitialTable = MakeTable(kHtInitialCodewords);
constexpr CodewordTable kOtherTable = MakeTable(kHtOtherCodewords);

class MelEncoder {
 public:
  void Encode(bool symbol) {
    const int exponent = kMelExponents[state_];
    if (symbol) {
      writer_.Put(zeros_, 1 + exponent);
      state_ = std::max(state_ - 1, 0);
      zeros_ = 0;
    } else if (++zeros_ == 1U << exponent) {
      writer_.Put(1);
      state_ = std::min<int>(state_ + 1, kMelExponents.size() - 1);
      zeros_ = 0;
    }
  }

  const HighBitFirstWriter& Finish() {
    if (zeros_ > 0) writer_.Put(1);
    if (writer_.ends_in_ff()) writer_.Put(0);  // Or the VLC byte that follows might make a marker of it.
    return writer_;
  }

 private:
  HighBitFirstWriter writer_;
  int state_ = 0;
  uint32_t zeros_ = 0;
};

struct Field {
  uint32_t value = 0;
  int bits = 0;
};

// The prefix, suffix and extension of a U-VLC codeword.
using Residual = std::array<Field, 3>;

Residual CodeResidual(uint32_t u) {
  if (u == 0) return {};
  if (u <= 2) return {{{u, static_cast<int>(u)}}};
  if (u <= 4) return {{{0b100, 3}, {u - 3, 1}}};
  if (u <= 32) return {{{0, 3}, {u - 5, 5}}};
  return {{{0, 3}, {28 + (u - 33) % 4, 5}, {(u - 33) / 4, 4}}};
}

class CleanupEncoder {
 public:
  CleanupEncoder(const CodeBlock& block, int plane) : block_(block), plane_(plane) {
    vlc_.Put(0xF, 4);  // Where the low bits of Scup will go.
  }

  std::vector<uint8_t> Encode() {
    for (int y = 0; y < block_.height; y += 2) {
      for (int x = 0; x < block_.width; x += 4) {
        const uint32_t first = CodeQuad(x, y);
        const uint32_t second = x + 2 < block_.width ? CodeQuad(x + 2, y) : 0;
        CodeResiduals(first, second, y == 0);
      }
    }
    std::vector<uint8_t> segment = FinishMagSgn();
    const std::vector<uint8_t> suffix = FinishSuffix();
    segment.insert(segment.end(), suffix.begin(), suffix.end());
    return segment;
  }

 private:
  [[nodiscard]] uint64_t Mu(int x, int y) const { return block_.magnitude(x, y) >> plane_; }
  [[nodiscard]] uint32_t Exponent(int x, int y) const { return Mu(x, y) == 0 ? 0 : std::bit_width(2 * Mu(x, y) - 1); }

  [[nodiscard]] uint32_t Context(int x, int y) const {
    const auto bit = [](uint64_t mu, uint32_t weight) { return mu != 0 ? weight : 0; };
    if (y == 0) return bit(Mu(x - 2, 0) | Mu(x - 2, 1), 1) + bit(Mu(x - 1, 0), 2) + bit(Mu(x - 1, 1), 4);
    return bit(Mu(x - 1, y - 1) | Mu(x, y - 1), 1) + bit(Mu(x - 1, y) | Mu(x - 1, y + 1), 2) +
           bit(Mu(x + 1, y - 1) | Mu(x + 2, y - 1), 4);
  }

  [[nodiscard]] uint32_t Kappa(int x, int y, uint32_t rho) const {
    if (std::popcount(rho) < 2) return 1;
    const int above = y - 1;
    return std::max({2U, Exponent(x - 1, above), Exponent(x, above), Exponent(x + 1, above), Exponent(x + 2, above)}) -
           1;
  }

  // Writes all of a quad but its u, which it returns.
  uint32_t CodeQuad(int x, int y) {
    std::array<uint32_t, 4> exponents{};
    for (int n = 0; n < 4; ++n) exponents[n] = Exponent(x + n / 2, y + n % 2);
    const auto reaching = [&](uint32_t exponent) {
      uint32_t pattern = 0;
      for (int n = 0; n < 4; ++n) pattern |= (exponents[n] >= exponent ? 1U : 0) << n;
      return pattern;
    };
    const uint32_t rho = reaching(1);
    const uint32_t context = Context(x, y);
    if (context == 0) mel_.Encode(rho != 0);
    if (context == 0 && rho == 0) return 0;

    const uint32_t kappa = Kappa(x, y, rho);
    const uint32_t bound = std::max(kappa, *std::max_element(exponents.begin(), exponents.end()));
    const HtCodeword& word = (y == 0 ? kInitialTable : kOtherTable)[context][rho][bound > kappa ? reaching(bound) : 0];
    vlc_.Put(word.bits, word.length);
    for (int n = 0; n < 4; ++n) {
      if (exponents[n] == 0) continue;
      const uint64_t value = 2 * (Mu(x + n / 2, y + n % 2) - 1) + block_.sign(x + n / 2, y + n % 2);
      magsgn_.Put(value, static_cast<int>(bound) - (word.e_k >> n & 1));
    }
    return bound - kappa;
  }

  void CodeResiduals(uint32_t first, uint32_t second, bool first_row) {
    std::array<Residual, 2> pair = {CodeResidual(first), CodeResidual(second)};
    if (first_row && first > 0 && second > 0) {
      const bool both_large = std::min(first, second) > 2;
      mel_.Encode(both_large);
      if (both_large) {
        pair = {CodeResidual(first - 2), CodeResidual(second - 2)};
      } else if (first > 2) {
        pair[1] = {{{second - 1, 1}}};
      }
    }
    for (size_t part = 0; part < pair[0].size(); ++part) {
      for (const Residual& residual : pair) vlc_.Put(residual[part].value, residual[part].bits);
    }
  }

  // The decoder supplies a final FF.
  std::vector<uint8_t> FinishMagSgn() {
    magsgn_.Put(0xFF, magsgn_.free_bits());
    std::vector<uint8_t> bytes = magsgn_.bytes();
    if (!bytes.empty() && bytes.back() == 0xFF) bytes.pop_back();
    return bytes;
  }

  // MEL, then VLC backwards, then Scup. The two streams share their last bytes if those agree.
  std::vector<uint8_t> FinishSuffix() {
    const HighBitFirstWriter& mel = mel_.Finish();
    std::vector<uint8_t> suffix = mel.bytes();
    std::vector<uint8_t> vlc = vlc_.bytes();
    if (!suffix.empty()) {
      const uint32_t fused = suffix.back() | vlc.back();
      const uint32_t mel_mask = 0xFFU << mel.free_bits();
      const uint32_t vlc_mask = 0xFFU >> vlc_.free_bits();
      if (fused != 0xFF && (fused & mel_mask) == suffix.back() && (fused & vlc_mask) == vlc.back()) {
        suffix.pop_back();
        vlc.back() = static_cast<uint8_t>(fused);
      }
    }
    suffix.insert(suffix.end(), vlc.rbegin(), vlc.rend());
    const size_t length = suffix.size() + 1;
    suffix.back() = static_cast<uint8_t>((suffix.back() & 0xF0) | (length & 0x0F));
    suffix.push_back(static_cast<uint8_t>(length >> 4));
    return suffix;
  }

  const CodeBlock& block_;
  int plane_;
  LowBitFirstWriter magsgn_{Direction::kForward};
  MelEncoder mel_;
  LowBitFirstWriter vlc_{Direction::kBackward};
};

}  // namespace

std::vector<uint8_t> EncodeHtCleanup(const CodeBlock& block, int plane) {
  return CleanupEncoder(block, plane).Encode();
}

std::vector<uint8_t> EncodeHtSigProp(const CodeBlock& block, int plane, bool causal) {
  constexpr int kGroupWidth = 4;
  const std::vector<bool> members = PropagationMembers(block, plane, causal);
  LowBitFirstWriter writer(Direction::kForward);
  for (int top = 0; top < block.height; top += kStripeHeight) {
    for (int left = 0; left < block.width; left += kGroupWidth) {
      ScanStripe(block, top, left, left + kGroupWidth, [&](int x, int y) {
        if (members[block.index(x, y)]) writer.Put(block.bit(x, y, plane));
      });
      ScanStripe(block, top, left, left + kGroupWidth, [&](int x, int y) {
        if (members[block.index(x, y)] && block.bit(x, y, plane) != 0) writer.Put(block.sign(x, y));
      });
    }
  }
  std::vector<uint8_t> bytes = writer.bytes();
  if (!bytes.empty() && bytes.back() == 0xFF) bytes.push_back(0);
  return bytes;
}

std::vector<uint8_t> EncodeHtMagRef(const CodeBlock& block, int plane) {
  LowBitFirstWriter writer(Direction::kBackward);
  ScanBlock(block, [&](int x, int y) {
    if (block.magnitude(x, y) >> plane > 1) writer.Put(block.bit(x, y, plane));
  });
  return {writer.bytes().rbegin(), writer.bytes().rend()};
}

}  // namespace j2k::forge
