// What the block encoders take and give.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace j2k::forge {

// Quantised coefficients, after any ROI shift, row by row.
struct CodeBlock {
  int width = 0;
  int height = 0;
  std::vector<int64_t> values;

  [[nodiscard]] size_t index(int x, int y) const { return static_cast<size_t>(y) * width + x; }
  [[nodiscard]] bool contains(int x, int y) const { return x >= 0 && y >= 0 && x < width && y < height; }
  // 0 outside the block.
  [[nodiscard]] uint64_t magnitude(int x, int y) const { return contains(x, y) ? std::abs(values[index(x, y)]) : 0; }
  [[nodiscard]] uint32_t bit(int x, int y, int plane) const { return magnitude(x, y) >> plane & 1; }
  [[nodiscard]] uint32_t sign(int x, int y) const { return values[index(x, y)] < 0 ? 1 : 0; }

  // The number of bit-planes that hold a 1.
  [[nodiscard]] int planes() const {
    uint64_t all = 0;
    for (const int64_t value : values) all |= std::abs(value);
    return static_cast<int>(std::bit_width(all));
  }
};

// The bytes of successive coding passes, back to back. The data may be cut after any pass.
struct CodedPasses {
  std::vector<uint8_t> data;
  std::vector<size_t> ends;  // Where each pass's bytes end.

  void Append(const std::vector<uint8_t>& bytes) {
    data.insert(data.end(), bytes.begin(), bytes.end());
    ends.push_back(data.size());
  }
  [[nodiscard]] size_t start(size_t pass) const { return pass == 0 ? 0 : ends[pass - 1]; }
};

inline constexpr int kStripeHeight = 4;

// Calls visit(x, y) for columns [x0, x1) of the stripe whose first row is `top`, in scan order.
template <class Visit>
void ScanStripe(const CodeBlock& block, int top, int x0, int x1, const Visit& visit) {
  for (int x = x0; x < std::min(x1, block.width); ++x) {
    for (int y = top; y < std::min(top + kStripeHeight, block.height); ++y) visit(x, y);
  }
}

template <class Visit>
void ScanBlock(const CodeBlock& block, const Visit& visit) {
  for (int top = 0; top < block.height; top += kStripeHeight) ScanStripe(block, top, 0, block.width, visit);
}

// Whether the sample in row y may take account of the row below it.
constexpr bool SeesBelow(int y, bool causal) { return !causal || y % kStripeHeight != kStripeHeight - 1; }

// Which samples the significance propagation pass of `plane` codes. They are the same for both block coders.
inline std::vector<bool> PropagationMembers(const CodeBlock& block, int plane, bool causal) {
  std::vector<bool> members(block.values.size());
  const auto significant = [&](int x, int y) {
    const uint64_t known = block.magnitude(x, y) >> plane;
    return known > 1 || (known == 1 && members[block.index(x, y)]);
  };
  const auto any_of_three = [&](int x, int y) {
    return significant(x - 1, y) || significant(x, y) || significant(x + 1, y);
  };
  ScanBlock(block, [&](int x, int y) {
    members[block.index(x, y)] = !significant(x, y) && (any_of_three(x, y - 1) || any_of_three(x, y) ||
                                                        (SeesBelow(y, causal) && any_of_three(x, y + 1)));
  });
  return members;
}

}  // namespace j2k::forge
