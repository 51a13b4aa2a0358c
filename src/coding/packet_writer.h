// Writes packet headers (T.800 B.10, T.814 annex B).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "src/coding/tag_tree.h"
#include "src/jobs/classic_jobs.h"
#include "src/jobs/file_jobs.h"
#include "src/tables/classic_contexts.h"

namespace j2k {

// A coded block, as packets see it. An HT block has one set, which is never cut.
struct BlockCode {
  const uint16_t* ends = nullptr;  // Its size after each pass. Null if it is never cut, and is HT or one segment.
  uint32_t job = 0;                // For the caller to find its bytes by.
  uint32_t size = 0;
  uint16_t cleanup = 0;  // HT: the size of its first segment.
  uint8_t zero_planes = 0;
  uint8_t passes = 0;
  uint8_t style = 0;

  [[nodiscard]] J2K_HOST_DEVICE uint32_t SizeAfter(uint32_t count) const {
    if (count == 0) return 0;
    if (ends != nullptr) return ends[count - 1];
    return count == passes ? size : cleanup;
  }
  // Where the segment that has pass `first` ends, or `end` if that comes sooner.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t SegmentEnd(uint32_t first, uint32_t end) const {
    if ((style & style::kHt) != 0) return first == 0 ? 1 : end;
    uint32_t next = HasSeveralSegments(style) ? first + 1 : end;
    while (next < end && !StartsSegment(style, next)) ++next;
    return next;
  }
};

// What the packets say of a job's block, if its subband has `planes` above the job's bit-plane 0. It has no `ends`.
J2K_HOST_DEVICE BlockCode CodeOf(const EncodeJob& job, const CodedBlock& block, uint32_t number, uint32_t planes,
                                 bool classic) {
  if (classic) {
    return {.job = number,
            .size = block.front,
            .zero_planes = static_cast<uint8_t>(planes - block.planes),
            .passes = static_cast<uint8_t>(PassesOf(job, block.planes)),
            .style = job.style};
  }
  if (block.back == 0) return {};
  const bool refined = block.refinement != 0;
  return {.job = number,
          .size = SizeOf(block),
          .cleanup = static_cast<uint16_t>(block.front + block.back),
          .zero_planes = static_cast<uint8_t>(planes - (refined ? 2 : 1)),
          .passes = static_cast<uint8_t>(refined ? std::min(job.last_passes + 1, 3) : 1),
          .style = style::kHt};
}

// Blocks, with the passes that each has by the end of each layer.
struct LayeredBlocks {
  const BlockCode* codes = nullptr;
  const uint8_t* cuts = nullptr;  // By block and then layer. Null for one layer with all passes.
  uint32_t layers = 1;

  [[nodiscard]] J2K_HOST_DEVICE uint32_t PassesBy(size_t block, uint32_t layer) const {
    return cuts != nullptr ? cuts[block * layers + layer] : codes[block].passes;
  }
  [[nodiscard]] J2K_HOST_DEVICE uint32_t PassesBefore(size_t block, uint32_t layer) const {
    return layer != 0 ? PassesBy(block, layer - 1) : 0;
  }
};

// Writes the headers of one precinct's packets.
class PrecinctWriter {
 public:
  // Of the inclusion tree, or the zero bit-plane tree. No field is a uint8_t, since a store to one might change
  // anything that is held in a register.
  struct WrittenTag {
    uint16_t value = UINT8_MAX;
    uint16_t least = 0;  // What a reader knows it to be at least.
    bool exact = false;
  };

  struct alignas(16) Node {
    WrittenTag layer;
    WrittenTag zero_planes;
    uint32_t length_bits = 3;  // Of a leaf: its block's Lblock.
  };

  // The next two are bounds, with no bytes for markers.
  static constexpr size_t MostNodes(size_t blocks) { return 2 * blocks + 3 * (blocks < 16 ? blocks : 16); }
  // A header has at most 256 bits for a block with one segment and 85 bit-planes, and stuffing adds a seventh.
  static constexpr size_t MostHeaderBytes(size_t blocks) { return 40 * blocks + 8; }

  // The precinct's blocks begin at `first`, and go band by band and row by row. A block that no layer has takes no part
  // in either tree.
  J2K_HOST_DEVICE PrecinctWriter(const LayeredBlocks& blocks, size_t first, const BandBlocks& bands, Node* nodes)
      : blocks_(blocks), first_(first), end_(first), bands_(bands), nodes_(nodes) {
    ForEachBand([&](uint32_t across, uint32_t down) {
      const TreeLevel leaves(across, down, 0);
      const uint32_t count = leaves.CountNodes();
      for (uint32_t i = 0; i < count; ++i) nodes[i] = {};
      for (uint32_t y = 0; y < down; ++y) {
        for (uint32_t x = 0; x < across; ++x) AddLeaf(end_++, leaves, nodes, x, y);
      }
      nodes += count;
    });
  }

  // Appends the header of the next layer with out.push_back(byte), and gives the size of the packet's body.
  template <class Out>
  J2K_HOST_DEVICE uint64_t WriteLayer(uint32_t layer, Out& out) const {
    bool empty = true;
    for (size_t block = first_; empty && block < end_; ++block)
      empty = blocks_.PassesBy(block, layer) == blocks_.PassesBefore(block, layer);
    LayerWriter<Out> writer(blocks_, layer, out);
    writer.Write(empty ? 0 : 1, 1);
    if (empty) return writer.Finish();
    size_t block = first_;
    Node* nodes = nodes_;
    ForEachBand([&](uint32_t across, uint32_t down) {
      const TreeLevel leaves(across, down, 0);
      for (uint32_t y = 0; y < down; ++y) {
        for (uint32_t x = 0; x < across; ++x) writer.WriteBlock(block++, leaves, nodes, x, y);
      }
      nodes += leaves.CountNodes();
    });
    return writer.Finish();
  }

 private:
  template <class Out>
  class LayerWriter;

  template <class Visit>
  J2K_HOST_DEVICE void ForEachBand(Visit visit) const {
    for (const BandSize& band : bands_.sizes) WithShape(band.across, band.down, visit);
  }

  J2K_HOST_DEVICE void AddLeaf(size_t block, TreeLevel level, Node* nodes, uint32_t x, uint32_t y) const {
    uint16_t layer = 0;
    while (layer < blocks_.layers && blocks_.PassesBy(block, layer) == 0) ++layer;
    const uint16_t zero_planes = blocks_.codes[block].zero_planes;
    for (; layer < blocks_.layers; level.Up()) {
      Node& node = nodes[level.NodeOf(x, y)];
      if (node.layer.value <= layer && node.zero_planes.value <= zero_planes) break;
      node.layer.value = std::min(node.layer.value, layer);
      node.zero_planes.value = std::min(node.zero_planes.value, zero_planes);
      if (level.is_root()) break;
    }
  }

  LayeredBlocks blocks_;
  size_t first_;
  size_t end_;
  const BandBlocks& bands_;
  Node* nodes_;
};

// Writes one packet's header.
template <class Out>
class PrecinctWriter::LayerWriter {
 public:
  J2K_HOST_DEVICE LayerWriter(const LayeredBlocks& blocks, uint32_t layer, Out& out)
      : blocks_(blocks), layer_(layer), out_(out) {}

  // At most 32. Bits gather until they make several bytes, since a loop after each would be mispredicted.
  J2K_HOST_DEVICE void Write(uint32_t bits, uint32_t count) {
    bits_ = bits_ << count | bits;
    left_.count += count;
    if (left_.count > 32) left_ = Stuff(bits_, left_, out_);
  }

  J2K_HOST_DEVICE void WriteBlock(size_t block, TreeLevel leaves, Node* nodes, uint32_t x, uint32_t y) {
    const uint32_t first = blocks_.PassesBefore(block, layer_);
    const uint32_t end = blocks_.PassesBy(block, layer_);
    if (first != 0) {
      Write(end != first ? 1 : 0, 1);
    } else {
      WriteTag<&Node::layer>(leaves, nodes, x, y, layer_ + 1);
    }
    if (end == first) return;
    if (first == 0) WriteTag<&Node::zero_planes>(leaves, nodes, x, y, UINT8_MAX);
    const BlockCode& code = blocks_.codes[block];
    WritePassCount(end - first);
    if ((code.style & style::kHt) != 0) return WriteHtLengths(code);
    WriteClassicLengths(code, first, end, nodes[leaves.NodeOf(x, y)].length_bits);
  }

  // Gives the size of the packet's body.
  J2K_HOST_DEVICE uint64_t Finish() {
    const auto [count, width] = Stuff(bits_, left_, out_);
    if (count != 0 || width == 7) out_.push_back(LowByte(bits_ << (width - count), width));
    return body_;
  }

 private:
  // The bits that are not in bytes yet, and the width of the next byte.
  struct Left {
    uint32_t count;
    uint32_t width;
  };

  J2K_HOST_DEVICE static uint8_t LowByte(uint64_t bits, uint32_t width) {
    return static_cast<uint8_t>(bits & ((1U << width) - 1));
  }

  // Appends whole bytes.
  J2K_HOST_DEVICE static Left Stuff(uint64_t bits, Left left, Out& out) {
    while (left.count >= left.width) {
      left.count -= left.width;
      const uint8_t byte = LowByte(bits >> left.count, left.width);
      left.width = byte == 0xFF ? 7 : 8;
      out.push_back(byte);
    }
    return left;
  }

  // Writes just enough to tell whether leaf (x, y) is below `threshold`, and its value if so.
  template <WrittenTag Node::* kTag>
  J2K_HOST_DEVICE void WriteTag(TreeLevel level, Node* nodes, uint32_t x, uint32_t y, uint32_t threshold) {
    const auto tag_here = [&]() -> WrittenTag& { return nodes[level.NodeOf(x, y)].*kTag; };
    WrittenTag& leaf = tag_here();
    if (level.is_root()) {
      WriteNode(leaf, 0, threshold);
      return;
    }
    level.Up();
    uint32_t least = tag_here().least;
    // Three leaves of four have a parent that is known already.
    if (!tag_here().exact && least < threshold) {
      while (!level.is_root() && !tag_here().exact && tag_here().least < threshold) level.Up();
      for (least = WriteNode(tag_here(), 0, threshold); least < threshold && level.number() > 1;) {
        level.Down();
        least = WriteNode(tag_here(), least, threshold);
      }
    }
    if (least < threshold) WriteNode(leaf, least, threshold);
  }

  // Gives what a reader then knows the node to be at least. `least` is the same for its parent.
  J2K_HOST_DEVICE uint32_t WriteNode(WrittenTag& tag, uint32_t least, uint32_t threshold) {
    least = std::max<uint32_t>(least, tag.least);
    if (tag.exact) return least;
    uint32_t zeros = std::min<uint32_t>(tag.value, threshold) - least;
    least += zeros;
    for (; zeros > 24; zeros -= 24) Write(0, 24);
    tag.least = static_cast<uint16_t>(least);
    tag.exact = least < threshold;
    Write(tag.exact ? 1 : 0, zeros + (tag.exact ? 1 : 0));
    return least;
  }

  // Table B.4.
  J2K_HOST_DEVICE void WritePassCount(uint32_t count) {
    if (count <= 5) return Write(count <= 2 ? 2 * count - 2 : 0b1100 + count - 3, count <= 2 ? count : 4);
    const bool many = count > 36;
    Write(many ? 0b1111'11111'0000000 + count - 37 : 0b1111'00000 + count - 6, many ? 16 : 9);
  }

  J2K_HOST_DEVICE void WriteIncrement(uint32_t increment) { Write((2U << increment) - 2, increment + 1); }

  // The whole set is in one packet. It has no branch, since blocks of one, two and three passes come in any order.
  J2K_HOST_DEVICE void WriteHtLengths(const BlockCode& code) {
    const uint32_t refinement = code.size - code.cleanup;
    const uint32_t more = code.passes / 3U;
    const uint32_t width = TopBit(code.cleanup | refinement >> more | 7U) + 1;
    WriteIncrement(width - 3);
    Write(code.cleanup, width);
    Write(refinement, std::min(code.passes - 1U, 1U) * (width + more));
    body_ += code.size;
  }

  J2K_HOST_DEVICE void WriteClassicLengths(const BlockCode& code, uint32_t first, uint32_t end, uint32_t& length_bits) {
    // Calls `visit` with the size of each segment's share, and the bits that its passes add to its field.
    const auto for_each_segment = [&](auto visit) {
      for (uint32_t from = first, to = first; from < end; from = to) {
        to = code.SegmentEnd(from, end);
        visit(code.SizeAfter(to) - code.SizeAfter(from), TopBit(to - from));
      }
    };
    uint32_t width = length_bits;
    for_each_segment([&](uint32_t size, uint32_t more) { width = std::max(width, TopBit(size >> more | 1) + 1); });
    WriteIncrement(width - length_bits);
    length_bits = width;
    for_each_segment([&](uint32_t size, uint32_t more) { Write(size, width + more); });
    body_ += code.SizeAfter(end) - code.SizeAfter(first);
  }

  const LayeredBlocks blocks_;
  const uint32_t layer_;
  Out& out_;
  uint64_t bits_ = 0;
  Left left_{0, 8};
  uint64_t body_ = 0;
};

}  // namespace j2k
