#include "src/codestream/packet_writer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>
#include <utility>

#include "src/codestream/header_bits.h"

namespace j2k {
namespace {

void ForEachBand(std::span<const Size> bands, auto visit) {
  for (const auto [across, down] : bands) WithShape(across, down, visit);
}

}  // namespace

// Writes one packet's header.
class PacketWriter::LayerWriter {
 public:
  LayerWriter(const LayeredBlocks& blocks, uint32_t layer, std::vector<uint8_t>& out)
      : blocks_(blocks), layer_(layer), out_(out) {}

  // At most 32. Bits gather until they make several bytes, since a loop after each would be mispredicted.
  void Write(uint32_t bits, uint32_t count) {
    bits_ = bits_ << count | bits;
    count_ += count;
    if (count_ > 32) Flush();
  }

  void WriteBlock(size_t block, const TagTree& tree, Node* nodes, uint32_t x, uint32_t y) {
    const uint32_t first = blocks_.PassesBefore(block, layer_);
    const uint32_t end = blocks_.PassesBy(block, layer_);
    first != 0 ? Write(end != first ? 1 : 0, 1) : WriteTag<&Node::layer>(tree, nodes, x, y, layer_ + 1);
    if (end == first) return;
    if (first == 0) WriteTag<&Node::zero_planes>(tree, nodes, x, y, UINT8_MAX);
    const BlockCode& code = blocks_.codes[block];
    WritePassCount(end - first);
    uint32_t& length_bits = nodes[tree.NodeOf(0, x, y)].length_bits;
    (code.style & style::kHt) != 0 ? WriteHtLengths(code) : WriteClassicLengths(code, first, end, length_bits);
  }

  // Gives the size of the packet's body.
  uint64_t Finish() {
    Flush();
    if (count_ != 0 || width_ == 7) out_.push_back(LowByte(bits_ << (width_ - count_), width_));
    return body_;
  }

 private:
  static uint8_t LowByte(uint64_t bits, uint32_t width) { return static_cast<uint8_t>(bits & ((1U << width) - 1)); }

  void Flush() { std::tie(count_, width_) = Stuff(bits_, count_, width_, out_); }

  // Appends whole bytes. Gives the number of bits that are left, and the width of the next byte.
  [[gnu::noinline]] static std::pair<uint32_t, uint32_t> Stuff(uint64_t bits, uint32_t count, uint32_t width,
                                                               std::vector<uint8_t>& out) {
    while (count >= width) {
      count -= width;
      const uint8_t byte = LowByte(bits >> count, width);
      width = byte == 0xFF ? 7 : 8;
      out.push_back(byte);
    }
    return {count, width};
  }

  // Writes just enough to tell whether leaf (x, y) is below `threshold`, and its value if so.
  template <Tag Node::* kTag>
  void WriteTag(const TagTree& tree, Node* nodes, uint32_t x, uint32_t y, uint32_t threshold) {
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
        tag.least = static_cast<uint16_t>(least);
        tag.exact = least < threshold;
        Write(tag.exact ? 1 : 0, zeros + (tag.exact ? 1 : 0));
      }
      if (least >= threshold || level == 0) return;
    }
  }

  // Table B.4.
  void WritePassCount(uint32_t count) {
    static constexpr std::array<std::array<uint8_t, 2>, 5> kFew = {
        {{0b0, 1}, {0b10, 2}, {0b1100, 4}, {0b1101, 4}, {0b1110, 4}}};
    if (count <= kFew.size()) return Write(kFew[count - 1][0], kFew[count - 1][1]);
    const bool many = count > 36;
    Write(many ? 0b1111'11111'0000000 + count - 37 : 0b1111'00000 + count - 6, many ? 16 : 9);
  }

  void WriteIncrement(uint32_t increment) { Write((2U << increment) - 2, increment + 1); }

  // The whole set is in one packet. It has no branch, since blocks of one, two and three passes come in any order.
  void WriteHtLengths(const BlockCode& code) {
    const uint32_t refinement = code.size - code.cleanup;
    const uint32_t more = code.passes / 3U;
    const uint32_t width = std::bit_width(code.cleanup | refinement >> more | 7U);
    WriteIncrement(width - 3);
    Write(code.cleanup, width);
    Write(refinement, std::min(code.passes - 1U, 1U) * (width + more));
    body_ += code.size;
  }

  void WriteClassicLengths(const BlockCode& code, uint32_t first, uint32_t end, uint32_t& length_bits) {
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
    WriteIncrement(width - std::exchange(length_bits, width));
    for_each_segment([&](uint32_t size, uint32_t more) { Write(size, width + more); });
    body_ += code.SizeAfter(end) - code.SizeAfter(first);
  }

  const LayeredBlocks blocks_;
  const uint32_t layer_;
  std::vector<uint8_t>& out_;
  uint64_t bits_ = 0;
  uint32_t count_ = 0;
  uint32_t width_ = 8;  // Of the next byte.
  uint64_t body_ = 0;
};

// A block that no layer has takes no part in either tree.
[[gnu::flatten]] void PacketWriter::StartPrecinct(size_t first, std::span<const Size> bands) {
  const LayeredBlocks blocks = blocks_;
  size_t block = first;
  size_t used = 0;
  ForEachBand(bands, [&](uint32_t across, uint32_t down) {
    const TagTree tree(across, down);
    if (used + tree.size() > nodes_.size()) nodes_.resize(used + tree.size());
    Node* nodes = nodes_.data() + used;
    used += tree.size();
    std::fill_n(nodes, tree.size(), Node{});
    for (uint32_t y = 0; y < down; ++y) {
      for (uint32_t x = 0; x < across; ++x, ++block) {
        uint16_t layer = 0;
        while (layer < blocks.layers && blocks.PassesBy(block, layer) == 0) ++layer;
        const uint16_t zero_planes = blocks.codes[block].zero_planes;
        for (uint32_t level = 0; layer < blocks.layers && level <= tree.root(); ++level) {
          Node& node = nodes[tree.NodeOf(level, x, y)];
          if (node.layer.value <= layer && node.zero_planes.value <= zero_planes) break;
          node.layer.value = std::min(node.layer.value, layer);
          node.zero_planes.value = std::min(node.zero_planes.value, zero_planes);
        }
      }
    }
  });
  first_ = first;
  end_ = block;
  bands_ = bands;
}

// Flattened, so that the bits stay in registers.
[[gnu::flatten]] uint64_t PacketWriter::WriteLayer(uint32_t layer) {
  bool empty = true;
  for (size_t block = first_; empty && block < end_; ++block)
    empty = blocks_.PassesBy(block, layer) == blocks_.PassesBefore(block, layer);
  LayerWriter writer(blocks_, layer, out_);
  writer.Write(empty ? 0 : 1, 1);
  size_t block = first_;
  Node* nodes = nodes_.data();
  ForEachBand(bands_.first(empty ? 0 : bands_.size()), [&](uint32_t across, uint32_t down) {
    const TagTree tree(across, down);
    for (uint32_t y = 0; y < down; ++y) {
      for (uint32_t x = 0; x < across; ++x) writer.WriteBlock(block++, tree, nodes, x, y);
    }
    nodes += tree.size();
  });
  return writer.Finish();
}

}  // namespace j2k
