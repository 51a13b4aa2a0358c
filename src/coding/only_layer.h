// Walks the tag trees of a band that has only one layer, in half the time that PacketParser::ReadBand takes. A node of
// the inclusion tree is then one bit, at the first block of its square, and no node is needed once its rows have
// passed.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/coding/packet_parser.h"

namespace j2k {

// RowNodes are numbered as in a heap: the root is 1, and the leaf in column x would be FirstLeaf + x. Node 0 stays
// zeros. The band has several blocks.
J2K_HOST_DEVICE uint32_t FirstLeaf(uint32_t across, uint32_t down) { return 2U << TopBit((across - 1) | (down - 1)); }

J2K_HOST_DEVICE uint32_t CountRowNodes(uint32_t across, uint32_t down) {
  return across * down <= 1 ? 0 : (FirstLeaf(across, down) + across + 1) / 2;
}

// Block is a BlockHeader.
template <class Parser, class Block>
class OnlyLayer {
 public:
  // The blocks' headers and `nodes` are zeros.
  J2K_HOST_DEVICE OnlyLayer(Parser& parser, Block* blocks, RowNode* nodes)
      : parser_(parser), blocks_(blocks), nodes_(nodes) {}

  // The band's blocks are numbered from `first`, row by row.
  J2K_HOST_DEVICE void ReadBand(uint32_t across, uint32_t down, uint32_t first) {
    if (across * down == 1) {
      if (!parser_.may_go_on()) return;
      parser_.bits().Fill();
      if (parser_.bits().Bit()) HeaderOf(first) = parser_.ReadNewBlock(first, 0);
      return;
    }
    const uint32_t first_leaf = FirstLeaf(across, down);
    for (uint32_t y = 0; y < down && parser_.may_go_on();) {
      uint32_t next_y = down;
      for (uint32_t x = 0; x < across;) {
        const uint32_t leaf = first_leaf + x;
        const RowNode& parent = nodes_[leaf / 2];
        if (parent.absent_until > y || !ReadSquares(leaf, y)) {
          next_y = std::min<uint32_t>(next_y, parent.absent_until);
          x += parent.absent_side;
          continue;
        }
        const uint32_t number = first + y * across + x;
        ReadLeaf(number, leaf, y);
        if (x + 1 < across) {
          parser_.bits().Fill();
          ReadLeaf(number + 1, leaf, y);
        }
        next_y = y + 1;
        x += 2;
      }
      y = next_y;
    }
  }

 private:
  J2K_HOST_DEVICE BlockHeader& HeaderOf(uint32_t number) { return blocks_[number]; }

  // Reads the bits of the squares that begin at a leaf of an even column, the largest first. It tells whether each has
  // some block that is included.
  J2K_HOST_DEVICE bool ReadSquares(uint32_t leaf, uint32_t y) {
    auto& bits = parser_.bits();
    bits.Fill();
    if (y % 2 != 0) return true;
    const uint32_t levels = TrailingZeros(leaf | y);
    const uint32_t ones = LeadingZeros(~bits.Peek() | 1);
    if (ones >= levels) {
      bits.Skip(levels);
      return true;
    }
    bits.Skip(ones + 1);
    RowNode& parent = nodes_[leaf / 2];
    parent.absent_side = static_cast<uint16_t>(1U << (levels - ones));
    parent.absent_until = static_cast<uint16_t>(y + parent.absent_side);
    return false;
  }

  J2K_HOST_DEVICE void ReadLeaf(uint32_t number, uint32_t leaf, uint32_t y) {
    if (!parser_.bits().Bit()) return;
    const RowNode& parent = nodes_[leaf / 2];
    HeaderOf(number) = parser_.ReadNewBlock(number, parent.known_until > y ? parent.zero_planes : ReadParent(leaf, y));
  }

  // Reads the zero bit-planes of a leaf's parent, and before them those of the nodes above that are not known either.
  J2K_HOST_DEVICE uint32_t ReadParent(uint32_t leaf, uint32_t y) {
    uint32_t level = 1;
    while (leaf >> level != 1 && nodes_[leaf >> (level + 1)].known_until <= y) ++level;
    uint32_t zero_planes = nodes_[leaf >> (level + 1)].zero_planes;
    for (; level != 0; --level) {
      zero_planes = parser_.ReadZeroPlanes(zero_planes);
      RowNode& node = nodes_[leaf >> level];
      node.known_until = static_cast<uint16_t>(PastSquare(y, level));
      node.zero_planes = static_cast<uint16_t>(zero_planes);
    }
    return zero_planes;
  }

  Parser& parser_;
  Block* blocks_;
  RowNode* nodes_;
};

}  // namespace j2k
