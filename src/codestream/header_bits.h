// The two codes that packet headers are made of: stuffed bits (T.800 B.10.1) and tag trees (B.10.2).
#pragma once

#include <array>
#include <cstdint>

#include "src/base/byte_reader.h"
#include "src/base/geometry.h"

namespace j2k {

// Past the end it yields zeros and latches overran().
class HeaderBits {
 public:
  explicit HeaderBits(Bytes bytes) : bytes_(bytes) {}

  // At most 32.
  uint32_t Read(uint32_t count) {
    while (available_ < count) Load();
    available_ -= count;
    return static_cast<uint32_t>(window_ >> available_ & ((uint64_t{1} << count) - 1));
  }

  bool Bit() { return Read(1) != 0; }

  // Ends the header, and gives its size in bytes. After a last byte of FF, one more belongs to it.
  size_t Finish() {
    if (last_ == 0xFF) Load();
    return position_;
  }

  [[nodiscard]] bool overran() const { return position_ > bytes_.size(); }

 private:
  void Load() {
    const uint32_t width = last_ == 0xFF ? 7 : 8;
    last_ = position_ < bytes_.size() ? bytes_[position_] : 0;
    ++position_;
    window_ = window_ << width | (last_ & ((1U << width) - 1));
    available_ += width;
  }

  Bytes bytes_;
  size_t position_ = 0;
  uint64_t window_ = 0;
  uint32_t available_ = 0;
  uint32_t last_ = 0;
};

struct TagNode {
  uint16_t least = 0;  // What the value is known to be at least.
  bool exact = false;
};

// The shape of a tag tree over a grid of code-blocks. Its nodes lie elsewhere, the leaves first.
class TagTree {
 public:
  struct Answer {
    uint32_t value;  // The leaf's, or at least the threshold.
    uint32_t level;  // In the latter case, the same holds for the whole aligned square of 2^level leaves a side.
  };

  TagTree(uint32_t width, uint32_t height) {
    for (;; ++root_, width = CeilShift(width, 1), height = CeilShift(height, 1)) {
      levels_[root_] = {size_, width};
      size_ += width * height;
      if (width <= 1 && height <= 1) break;
    }
  }

  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] uint32_t root() const { return root_; }  // Its level; the leaves' is 0.
  // The node at that level above leaf (x, y).
  [[nodiscard]] uint32_t NodeOf(uint32_t level, uint32_t x, uint32_t y) const {
    return levels_[level].first + (y >> level) * levels_[level].width + (x >> level);
  }

  // Reads just enough to tell whether leaf (x, y) is below `threshold`, and its value if so.
  Answer Decode(TagNode* nodes, uint32_t x, uint32_t y, uint32_t threshold, HeaderBits& bits) const {
    const auto node_at = [&](uint32_t level) -> TagNode& { return nodes[NodeOf(level, x, y)]; };
    // Nothing above a node that is settled, for this threshold, has more to say.
    uint32_t level = 0;
    while (level < root_ && !node_at(level).exact && node_at(level).least < threshold) ++level;
    for (uint32_t least = 0;; --level) {
      TagNode& node = node_at(level);
      least = std::max<uint32_t>(least, node.least);
      while (!node.exact && least < threshold) {
        node.exact = bits.Bit();
        least += node.exact ? 0 : 1;
      }
      node.least = static_cast<uint16_t>(least);
      if (least >= threshold || level == 0) return {least, level};
    }
  }

 private:
  struct Level {
    uint32_t first;
    uint32_t width;
  };

  std::array<Level, 17> levels_;  // A precinct has at most 2^15 blocks a side.
  uint32_t root_ = 0;
  uint32_t size_ = 0;
};

}  // namespace j2k
