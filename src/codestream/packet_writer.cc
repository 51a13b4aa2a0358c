#include "src/codestream/packet_writer.h"

#include <algorithm>
#include <bit>

namespace j2k {

// At most 32. Bits gather until they make several bytes, since a loop after each would be mispredicted.
void PacketWriter::Write(uint32_t bits, uint32_t count) {
  bits_ = bits_ << count | bits;
  count_ += count;
  if (count_ > 32) Flush();
}

[[gnu::noinline]] void PacketWriter::Flush() {
  while (count_ >= width_) {
    count_ -= width_;
    const auto byte = static_cast<uint8_t>(bits_ >> count_ & ((1U << width_) - 1));
    width_ = byte == 0xFF ? 7 : 8;
    out_.push_back(byte);
  }
}

// A block that no layer has takes no part in either tree.
void PacketWriter::StartPrecinct(size_t first, std::span<const Size> bands) {
  first_ = first;
  bands_ = bands;
  nodes_.clear();

  size_t block = first;
  for (const auto [across, down] : bands) {
    if (across == 0 || down == 0) continue;
    const TagTree tree(across, down);
    nodes_.resize(nodes_.size() + tree.size());
    Node* nodes = nodes_.data() + nodes_.size() - tree.size();
    for (uint32_t y = 0; y < down; ++y) {
      for (uint32_t x = 0; x < across; ++x, ++block) {
        uint8_t layer = 0;
        while (layer < blocks_.layers && blocks_.PassesBy(block, layer) == 0) ++layer;
        const uint8_t zero_planes = blocks_.codes[block].zero_planes;
        for (uint32_t level = 0; layer < blocks_.layers && level <= tree.root(); ++level) {
          Node& node = nodes[tree.NodeOf(level, x, y)];
          if (node.layer.value <= layer && node.zero_planes.value <= zero_planes) break;
          node.layer.value = std::min(node.layer.value, layer);
          node.zero_planes.value = std::min(node.zero_planes.value, zero_planes);
        }
      }
    }
  }
  length_bits_.assign(block - first, 3);
}

// Writes just enough to tell whether leaf (x, y) is below `threshold`, and its value if so.
template <PacketWriter::Tag PacketWriter::Node::* kTag>
void PacketWriter::WriteTag(const TagTree& tree, Node* nodes, uint32_t x, uint32_t y, uint32_t threshold) {
  const auto tag_at = [&](uint32_t level) -> Tag& { return nodes[tree.NodeOf(level, x, y)].*kTag; };
  uint32_t level = 0;
  while (level < tree.root() && !tag_at(level).exact && tag_at(level).least < threshold) ++level;
  for (uint32_t least = 0;; --level) {
    Tag& tag = tag_at(level);
    least = std::max<uint32_t>(least, tag.least);
    if (!tag.exact) {
      uint32_t zeros = std::min<uint32_t>(tag.value, threshold) - least;
      least += zeros;
      for (; zeros > 24; zeros -= 24) Write(0, 24);
      tag.least = static_cast<uint8_t>(least);
      tag.exact = least < threshold;
      Write(tag.exact ? 1 : 0, zeros + (tag.exact ? 1 : 0));
    }
    if (least >= threshold || level == 0) return;
  }
}

[[gnu::flatten]] uint64_t PacketWriter::WriteLayer(uint32_t layer) {
  bool empty = true;
  for (size_t block = first_; empty && block < first_ + length_bits_.size(); ++block)
    empty = blocks_.PassesBy(block, layer) == blocks_.PassesBefore(block, layer);
  Write(empty ? 0 : 1, 1);
  uint64_t body = 0;
  size_t block = first_;
  Node* nodes = nodes_.data();
  for (const auto [across, down] : bands_) {
    if (empty || across == 0 || down == 0) continue;
    const TagTree tree(across, down);
    for (uint32_t y = 0; y < down; ++y) {
      for (uint32_t x = 0; x < across; ++x, ++block) {
        const uint32_t first = blocks_.PassesBefore(block, layer);
        const uint32_t end = blocks_.PassesBy(block, layer);
        first != 0 ? Write(end != first ? 1 : 0, 1) : WriteTag<&Node::layer>(tree, nodes, x, y, layer + 1);
        if (end == first) continue;
        if (first == 0) WriteTag<&Node::zero_planes>(tree, nodes, x, y, UINT8_MAX);
        const BlockCode& code = blocks_.codes[block];
        WritePassCount(end - first);
        WriteLengths(code, first, end, length_bits_[block - first_]);
        body += code.SizeAfter(end) - code.SizeAfter(first);
      }
    }
    nodes += tree.size();
  }
  Flush();
  if (count_ != 0 || width_ == 7) Write(0, width_ - count_);
  Flush();
  return body;
}

// Table B.4.
void PacketWriter::WritePassCount(uint32_t count) {
  if (count <= 2) return Write(2 * (count - 1), count);
  if (count <= 5) return Write(0b1100 + count - 3, 4);
  count <= 36 ? Write(0b1111'00000 + count - 6, 9) : Write(0b1111'11111'0000000 + count - 37, 16);
}

void PacketWriter::WriteLengths(const BlockCode& code, uint32_t first, uint32_t end, uint8_t& length_bits) {
  // Calls `visit` with the size of each segment's share, and the bits that its passes add to its field.
  const auto for_each_segment = [&](auto visit) {
    for (uint32_t from = first, to = first; from < end; from = to) {
      to = code.SegmentEnd(from, end);
      visit(code.SizeAfter(to) - code.SizeAfter(from), static_cast<uint32_t>(std::bit_width(to - from)) - 1);
    }
  };
  uint32_t width = length_bits;
  for_each_segment(
      [&](uint32_t size, uint32_t more) { width = std::max<uint32_t>(width, std::bit_width(size >> more)); });
  Write((2U << (width - length_bits)) - 2, width - length_bits + 1);
  length_bits = static_cast<uint8_t>(width);
  for_each_segment([&](uint32_t size, uint32_t more) { Write(size, width + more); });
}

}  // namespace j2k
