// Parses packet headers (T.800 B.10, T.814 annex B). The bits are untrusted, and every loop is bounded by the shape of
// the precinct.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/coding/header_bits.h"
#include "src/coding/tag_tree.h"
#include "src/jobs/tile_jobs.h"
#include "src/tables/classic_contexts.h"

namespace j2k {

enum class HeaderFault : uint8_t { kNone, kZeroPlanes, kPasses, kLongLength, kNoCleanup };

// The leaves of both trees lie in the BlockHeaders, so a band needs only the nodes above them.
J2K_HOST_DEVICE uint32_t CountInnerNodes(uint32_t across, uint32_t down) {
  return across * down <= 1 ? 0 : TreeLevel(across, down, 1).CountNodes();
}

// It parses one packet's header. `sink.Add(number, first_pass, passes, length)` gets the bytes that the packet adds to
// each codeword segment of each block, in the order of the packet's body.
template <class Bits, class Sink>
class PacketParser {
 public:
  J2K_HOST_DEVICE PacketParser(const Bits& bits, const Sink& sink, uint32_t layer, uint8_t block_style)
      : bits_(bits), sink_(sink), layer_(layer), style_(block_style) {}

  // Block is a BlockHeader. The band's blocks are numbered from `first`, row by row.
  template <class Block>
  J2K_HOST_DEVICE void ReadBand(uint32_t across, uint32_t down, Block* blocks, uint32_t first, TagNode* nodes) {
    // Squares that the tree rules out are stepped over, so that a short header cannot cost a long time.
    const TreeLevel parents(across, down, 1);
    const bool alone = across * down == 1;
    for (uint32_t y = 0; y < down && may_go_on();) {
      uint32_t row_level = 31;
      for (uint32_t x = 0; x < across;) {
        number_ = first + y * across + x;
        BlockHeader& stored = blocks[number_];
        BlockHeader block = layer_ == 0 ? BlockHeader() : stored;
        uint32_t level = 0;
        bits_.Fill();
        bool contributes = false;
        if (block.state != BlockState::kAbsent) {
          contributes = bits_.Bit();
        } else {
          const Bound above = alone ? Bound() : ReadAncestors<&TagNode::layer>(parents, nodes, x, y, layer_ + 1);
          level = above.level;
          Tag leaf{block.least_layer, 0};
          contributes = level == 0 && ReadTag(leaf, above.least, layer_ + 1) <= layer_;
          block.least_layer = leaf.least;
          if (contributes)
            Include(block, alone ? 0 : ReadAncestors<&TagNode::zero_planes>(parents, nodes, x, y, kMostZeros).least);
        }
        if (contributes) ReadContribution(block);
        stored = block;
        x = PastSquare(x, level);
        row_level = std::min(row_level, level);
      }
      y = PastSquare(y, row_level);
    }
  }

  // Reads what follows the bit that includes a block for the first time, and the nodes above it.
  J2K_HOST_DEVICE BlockHeader ReadNewBlock(uint32_t number, uint32_t least_zero_planes) {
    number_ = number;
    BlockHeader block;
    Include(block, least_zero_planes);
    ReadContribution(block);
    return block;
  }

  // Reads a node of the tree of zero bit-planes that nothing has been read of. `least` is its parent's value.
  J2K_HOST_DEVICE uint32_t ReadZeroPlanes(uint32_t least) {
    const uint32_t zeros = LeadingZeros(bits_.Peek() | 1);
    if (zeros < 31 && least + zeros < kMostZeros) [[likely]] {
      bits_.Skip(zeros + 1);
      return least + zeros;
    }
    Tag tag{};
    if (ReadTag(tag, least, kMostZeros) >= kMostZeros) fault_ = HeaderFault::kZeroPlanes;
    return tag.least;
  }

  [[nodiscard]] J2K_HOST_DEVICE bool may_go_on() const { return fault_ == HeaderFault::kNone && !bits_.overran(); }
  [[nodiscard]] J2K_HOST_DEVICE Bits& bits() { return bits_; }
  [[nodiscard]] J2K_HOST_DEVICE const Sink& sink() const { return sink_; }
  [[nodiscard]] J2K_HOST_DEVICE HeaderFault fault() const { return fault_; }

 private:
  static constexpr uint32_t kMostZeros = 255;
  static constexpr uint32_t kMostPasses = 3 * 255;

  // What a leaf's value is at least. If that reaches the threshold, it holds for the whole aligned square of 2^level
  // leaves a side. Otherwise `level` is 0.
  struct Bound {
    uint32_t least = 0;
    uint32_t level = 0;
  };

  // Reads just enough to tell whether a node, which is at least `least`, is below `threshold`. It gives the node's
  // value if so.
  J2K_HOST_DEVICE uint32_t ReadTag(Tag& tag, uint32_t least, uint32_t threshold) {
    least = std::max<uint32_t>(least, tag.least);
    while (tag.exact == 0 && least < threshold) {
      const uint32_t most = std::min(threshold - least, 31U);
      const uint32_t zeros = LeadingZeros(bits_.Peek() | 0x80000000 >> most);
      tag.exact = zeros < most ? 1 : 0;
      bits_.Skip(zeros + tag.exact);
      least += zeros;
    }
    tag.least = static_cast<uint16_t>(least);
    return least;
  }

  // Does that for the nodes above leaf (x, y). Nothing above a node that is settled has more to say.
  template <Tag TagNode::* kTag>
  J2K_HOST_DEVICE Bound ReadAncestors(TreeLevel level, TagNode* nodes, uint32_t x, uint32_t y, uint32_t threshold) {
    Tag* tag = &(nodes[level.NodeOf(x, y)].*kTag);
    if (tag->exact != 0) return {tag->least, 0};
    while (!level.is_root() && tag->exact == 0 && tag->least < threshold) {
      level.Up();
      tag = &(nodes[level.NodeOf(x, y)].*kTag);
    }
    for (uint32_t least = 0;;) {
      Tag own = *tag;
      least = ReadTag(own, least, threshold);
      *tag = own;
      if (least >= threshold) return {least, level.number()};
      if (level.number() == 1) return {least, 0};
      level.Down();
      tag = &(nodes[level.NodeOf(x, y)].*kTag);
    }
  }

  J2K_HOST_DEVICE void Include(BlockHeader& block, uint32_t least_zero_planes) {
    block.zero_planes = static_cast<uint8_t>(ReadZeroPlanes(least_zero_planes));
    block.length_bits = 3;
    block.state = (style_ & style::kHt) != 0 ? BlockState::kOpen : BlockState::kClassic;
  }

  J2K_HOST_DEVICE void ReadContribution(BlockHeader& block) {
    // Most HT blocks have one pass, and for those the compiler folds much of the rest away.
    if ((style_ & style::kHt) != 0 && bits_.Peek() >> 31 == 0) [[likely]] {
      bits_.Skip(1);
      return ReadLengths(block, block.passes + 1);
    }
    ReadLengths(block, block.passes + ReadPassCount());
  }

  // Reads those of the passes up to `end`.
  J2K_HOST_DEVICE void ReadLengths(BlockHeader& block, uint32_t end) {
    const uint32_t increment = LeadingZeros(~bits_.Peek() | 1);
    bits_.Skip(increment + 1);
    block.length_bits = static_cast<uint8_t>(std::min(block.length_bits + increment, 33U));
    if (end > kMostPasses) {
      fault_ = HeaderFault::kPasses;
      return;
    }
    if (block.state == BlockState::kOpen) ReadFirstLength(block, end);
    while (block.passes < end) {
      const uint32_t passes = SegmentPasses(block, end);
      AddSegment(block, passes, ReadLength(block.length_bits + TopBit(passes)));
    }
  }

  // Table B.4 has five forms, which the ones that a code begins with tell apart. These numbers have a byte for each.
  J2K_HOST_DEVICE uint32_t ReadPassCount() {
    constexpr uint64_t kForms = 0x4'33333'22'1'0;  // This one has a digit for each count of ones.
    constexpr uint64_t kLengths = 0x10'09'04'02'01;
    constexpr uint64_t kMasks = 0x7F'1F'03'00'00;
    constexpr uint64_t kBases = 0x25'06'03'02'01;
    const uint32_t next = bits_.Peek();
    const uint32_t form = kForms >> 4 * LeadingZeros(~next | 1U << 22) & 15;
    const auto byte_of = [&](uint64_t bytes) { return static_cast<uint32_t>(bytes >> 8 * form) & 0xFF; };
    bits_.Skip(byte_of(kLengths));
    return byte_of(kBases) + (next >> (32 - byte_of(kLengths)) & byte_of(kMasks));
  }

  J2K_HOST_DEVICE uint32_t ReadLength(uint32_t width) {
    if (width <= 32) return bits_.Read(width);
    fault_ = HeaderFault::kLongLength;
    return 0;
  }

  // How many of the passes up to `end` belong to the segment that the block's next pass is in.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t SegmentPasses(const BlockHeader& block, uint32_t end) const {
    const uint32_t left = end - block.passes;
    if (block.state == BlockState::kHt) return block.passes % 3 == 1 && left >= 2 ? 2 : 1;
    if ((style_ & style::kHt) != 0 || !HasSeveralSegments(style_)) return left;
    uint32_t passes = 1;
    while (passes < left && !StartsSegment(style_, block.passes + passes)) ++passes;
    return passes;
  }

  // The first length that is not zero tells an HT block from a classic one; passes before it are placeholders.
  J2K_HOST_DEVICE void ReadFirstLength(BlockHeader& block, uint32_t end) {
    const bool mixed = (style_ & style::kMixed) != 0;
    const uint32_t passes = end - block.passes;
    const uint32_t last_cleanup = (end - 1) / 3 * 3;
    uint32_t width = 0;
    uint64_t length = 0;
    if (last_cleanup >= block.passes) {
      width = block.length_bits + TopBit(last_cleanup + 1 - block.passes);
      length = ReadLength(width);
      if (length != 0 && (!mixed || (block.length_bits > 3 && length >= 2 && length >> (width - 1) == 0))) {
        block.state = BlockState::kHt;
        block.passes = static_cast<uint16_t>(last_cleanup);
        return AddSegment(block, 1, static_cast<uint32_t>(length));
      }
    }
    const uint32_t more = block.length_bits + TopBit(passes) - width;
    length = length << more | ReadLength(more);
    if (length == 0) {
      block.passes = static_cast<uint16_t>(end);
      return;
    }
    if (!mixed || length > UINT32_MAX) fault_ = HeaderFault::kNoCleanup;
    block.state = BlockState::kClassic;
    AddSegment(block, passes, static_cast<uint32_t>(length));
  }

  J2K_HOST_DEVICE void AddSegment(BlockHeader& block, uint32_t passes, uint32_t length) {
    sink_.Add(number_, block.passes, passes, length);
    block.passes = static_cast<uint16_t>(block.passes + passes);
  }

  Bits bits_;
  Sink sink_;
  uint32_t layer_;
  uint32_t style_;
  uint32_t number_ = 0;  // Of the block in hand.
  HeaderFault fault_ = HeaderFault::kNone;
};

}  // namespace j2k
