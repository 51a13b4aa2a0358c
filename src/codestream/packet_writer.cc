#include "src/codestream/packet_writer.h"

#include <algorithm>
#include <bit>

namespace j2k {

void PacketWriter::Write(uint32_t bits, uint32_t count) {
  bits_ = bits_ << count | bits;
  for (count_ += count; count_ >= width_;) {
    count_ -= width_;
    out_.push_back(static_cast<uint8_t>(bits_ >> count_ & ((1U << width_) - 1)));
    width_ = out_.back() == 0xFF ? 7 : 8;
  }
}

void PacketWriter::End() {
  if (count_ != 0 || width_ == 7) Write(0, width_ - count_);
}

// With one layer, a node of the inclusion tree is 0 exactly where that of the zero-plane tree has a value. So one tree
// serves for both, and each node is written once, by the first block below it that gets to it.
void PacketWriter::AddBand(std::span<const BlockContribution> blocks, uint32_t across) {
  const auto down = static_cast<uint32_t>(blocks.size() / across);
  const TagTree tree(across, down);
  nodes_.assign(tree.size(), {});
  for (uint32_t y = 0, i = 0; y < down; ++y) {
    for (uint32_t x = 0; x < across; ++x, ++i) {
      for (uint32_t level = 0; blocks[i].cleanup != 0 && level <= tree.root(); ++level) {
        uint8_t& least = nodes_[tree.NodeOf(level, x, y)].zero_planes;
        if (least <= blocks[i].zero_planes) break;
        least = static_cast<uint8_t>(blocks[i].zero_planes);
      }
    }
  }
  for (uint32_t y = 0, i = 0; y < down; ++y) {
    for (uint32_t x = 0; x < across; ++x, ++i) {
      // In raster order, a node's first block is the one at its top left.
      const uint32_t first_met = std::min<uint32_t>(std::countr_zero(x | y), tree.root());
      const auto node = [&](uint32_t level) -> Node& { return nodes_[tree.NodeOf(level, x, y)]; };
      bool included = first_met == tree.root() || node(first_met + 1).zero_planes != UINT8_MAX;
      for (uint32_t level = first_met + 1; included && level-- > 0;) {
        included = node(level).zero_planes != UINT8_MAX;
        Write(included ? 1 : 0, 1);
      }
      if (!included) continue;

      uint32_t level = 0;
      while (level < tree.root() && !node(level + 1).visited) ++level;
      for (uint32_t known = level == tree.root() ? 0 : node(level + 1).zero_planes; level != UINT32_MAX; --level) {
        Write(1, node(level).zero_planes - known + 1);
        known = node(level).zero_planes;
        node(level).visited = true;
      }
      WriteLengths(blocks[i]);
    }
  }
}

void PacketWriter::WriteLengths(const BlockContribution& block) {
  block.refinement != 0 ? Write(0b1100, 4) : Write(0, 1);
  // The field for the two refinement passes has one bit more than the cleanup's.
  const auto width = static_cast<uint32_t>(std::bit_width(block.cleanup | block.refinement >> 1 | 4));
  Write((1U << (width - 2)) - 2, width - 2);
  Write(block.cleanup, width);
  if (block.refinement != 0) Write(block.refinement, width + 1);
}

}  // namespace j2k
