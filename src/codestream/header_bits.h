// The two codes that packet headers are made of: stuffed bits (T.800 B.10.1) and tag trees (B.10.2).
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "src/base/byte_reader.h"
#include "src/base/geometry.h"
#include "src/codestream/tile_bytes.h"

namespace j2k {

// Reads bits from a cursor, without moving it. Past the end it yields zeros, and overran() tells.
class HeaderBits {
 public:
  explicit HeaderBits(ByteCursor& cursor) : cursor_(&cursor), bytes_(cursor.Peek(0)) {}

  // The next 32 bits, the first highest.
  uint32_t Peek() {
    if (available_ < 32) Load();
    return static_cast<uint32_t>(window_ >> 32);
  }
  // Bits that Peek() has shown.
  void Skip(uint32_t count) {
    window_ <<= count;
    available_ -= count;
  }

  // At most 32.
  uint32_t Read(uint32_t count) {
    const auto bits = static_cast<uint32_t>(uint64_t{Peek()} << count >> 32);
    Skip(count);
    return bits;
  }
  bool Bit() { return Read(1) != 0; }

  // The header's size in bytes, if it ends here. After a last byte of FF, one more belongs to it.
  [[nodiscard]] size_t Size() const {
    size_t size = position_;
    uint32_t unread = available_;
    for (; size > 0 && unread >= WidthAt(size - 1); --size) unread -= WidthAt(size - 1);
    return size + (8 - WidthAt(size));
  }

  [[nodiscard]] bool overran() const { return position_ >= bytes_.size() && Size() > bytes_.size(); }

 private:
  [[nodiscard]] uint32_t WidthAt(size_t index) const {
    return index - 1 < bytes_.size() && bytes_[index - 1] == 0xFF ? 7 : 8;
  }

  // Unless the cursor has no more, `bytes_` go on beyond what is loaded, so that their end is never taken for its.
  void Load() {
    if (position_ + 4 < bytes_.size() && WidthAt(position_) == 8) [[likely]] {
      const uint8_t* b = bytes_.data() + position_;
      const uint32_t word = uint32_t{b[0]} << 24 | uint32_t{b[1]} << 16 | uint32_t{b[2]} << 8 | b[3];
      if ((((word & 0x7F7F7F7F) + 0x01010101) & word & 0x80808000) == 0) [[likely]] {
        return Append(word, 32, 4);
      }
    }
    bytes_ = cursor_->Peek(position_ + 8);
    while (available_ < 32) {
      const uint32_t width = WidthAt(position_);
      Append(position_ < bytes_.size() ? bytes_[position_] & ((1U << width) - 1) : 0, width, 1);
    }
  }

  void Append(uint64_t bits, uint32_t count, size_t bytes) {
    available_ += count;
    window_ |= bits << (64 - available_);
    position_ += bytes;
  }

  ByteCursor* cursor_;
  Bytes bytes_;
  size_t position_ = 0;
  uint64_t window_ = 0;
  uint32_t available_ = 0;
};

// Calls visit(across, down) if a band has any blocks. Most bands of a small picture have one, and for those the
// compiler folds the tag trees away.
void WithShape(uint32_t across, uint32_t down, auto&& visit) {
  if (across == 1 && down == 1) {
    visit(1, 1);
  } else if (across != 0 && down != 0) {
    visit(across, down);
  }
}

// Zeros are a node of which nothing is known.
struct alignas(4) TagNode {
  uint16_t least;  // What the value is known to be at least.
  uint16_t exact;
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
    while (level < root_ && node_at(level).exact == 0 && node_at(level).least < threshold) ++level;
    for (uint32_t least = 0;; --level) {
      TagNode& node = node_at(level);
      least = std::max<uint32_t>(least, node.least);
      while (node.exact == 0 && least < threshold) {
        const uint32_t most = std::min(threshold - least, 31U);
        const auto zeros = static_cast<uint32_t>(std::countl_zero(bits.Peek() | 0x80000000 >> most));
        node.exact = zeros < most ? 1 : 0;
        bits.Skip(zeros + node.exact);
        least += zeros;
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
