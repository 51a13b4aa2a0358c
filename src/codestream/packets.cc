#include "src/codestream/packets.h"

#include <bit>

#include "src/codestream/expansion.h"
#include "src/codestream/markers.h"
#include "src/tables/classic_contexts.h"

namespace j2k {
namespace {

constexpr uint32_t kMaxZeroPlanes = 255;
constexpr uint32_t kMaxPasses = 3 * 255;
constexpr size_t kSopSize = 6;

uint32_t FloorLog2(uint32_t value) { return 31 - std::countl_zero(value); }

void SkipMarker(ByteCursor& cursor, uint16_t code, size_t size) {
  const Bytes bytes = cursor.Peek(size);
  if (bytes.size() >= size && (bytes[0] << 8 | bytes[1]) == code) cursor.Skip(size);
}

}  // namespace

// Parses one packet's header. Until the bodies are attached, the `next` of each new chunk is the number of its block.
class PacketReader::HeaderParser {
 public:
  HeaderParser(PacketReader& reader, const HeaderBits& bits, uint32_t layer, uint8_t block_style)
      : reader_(reader), bits_(bits), layer_(layer), style_(block_style) {}

  // Returns the number of tag tree nodes that the band has.
  uint32_t ReadBand(uint32_t width, uint32_t height, uint32_t first_block, uint32_t first_node) {
    const TagTree tree(width, height);
    std::vector<TagNode>& nodes = reader_.nodes_;
    nodes.resize(std::max(nodes.size(), first_node + size_t{2} * tree.size()));
    TagNode* inclusion = nodes.data() + first_node;
    TagNode* zero_planes = inclusion + tree.size();

    // Squares that the tree rules out are stepped over, so that a short header cannot cost a long time.
    const auto past = [](uint32_t position, uint32_t level) { return ((position >> level) + 1) << level; };
    for (uint32_t y = 0; y < height && error_ == nullptr && !bits_.overran();) {
      uint32_t row_level = 31;
      for (uint32_t x = 0; x < width;) {
        number_ = first_block + y * width + x;
        CodeBlock& block = reader_.blocks_[number_];
        uint32_t level = 0;
        if (block.state != BlockState::kAbsent) {
          if (bits_.Bit()) ReadContribution(block);
        } else if (const auto first = tree.Decode(inclusion, x, y, layer_ + 1, bits_); first.value <= layer_) {
          Include(block, tree.Decode(zero_planes, x, y, kMaxZeroPlanes, bits_).value);
        } else {
          level = first.level;
        }
        x = past(x, level);
        row_level = std::min(row_level, level);
      }
      y = past(y, row_level);
    }
    return 2 * tree.size();
  }

  [[nodiscard]] const HeaderBits& bits() const { return bits_; }
  [[nodiscard]] const char* error() const { return error_; }

 private:
  void Include(CodeBlock& block, uint32_t zero_planes) {
    if (zero_planes >= kMaxZeroPlanes) error_ = "too many zero bit-planes";
    block.zero_planes = static_cast<uint8_t>(zero_planes);
    block.state = (style_ & style::kHt) != 0 ? BlockState::kOpen : BlockState::kClassic;
    ReadContribution(block);
  }

  void ReadContribution(CodeBlock& block) {
    const uint32_t end = block.passes + ReadPassCount();
    const auto increment = static_cast<uint32_t>(std::countl_zero(~bits_.Peek() | 1));
    bits_.Skip(increment + 1);
    block.length_bits = static_cast<uint8_t>(std::min(block.length_bits + increment, 33U));
    if (end > kMaxPasses) {
      error_ = "too many coding passes";
      return;
    }
    if (block.state == BlockState::kOpen) ReadFirstLength(block, end);
    while (block.passes < end) {
      const uint32_t passes = SegmentPasses(block, end);
      AddChunk(block, passes, ReadLength(block.length_bits + FloorLog2(passes)));
    }
  }

  // Table B.4.
  uint32_t ReadPassCount() {
    struct Code {
      uint8_t length, mask, base;
    };
    // By the ones that it begins with.
    static constexpr std::array<Code, 10> kCodes = {{{1, 0, 1},
                                                     {2, 0, 2},
                                                     {4, 3, 3},
                                                     {4, 3, 3},
                                                     {9, 31, 6},
                                                     {9, 31, 6},
                                                     {9, 31, 6},
                                                     {9, 31, 6},
                                                     {9, 31, 6},
                                                     {16, 127, 37}}};
    const uint32_t next = bits_.Peek();
    const Code code = kCodes[std::countl_zero(~next | 1U << 22)];
    bits_.Skip(code.length);
    return code.base + (next >> (32 - code.length) & code.mask);
  }

  uint32_t ReadLength(uint32_t width) {
    if (width <= 32) return bits_.Read(width);
    error_ = "a length of more than 32 bits";
    return 0;
  }

  // How many of the passes up to `end` belong to the segment that the block's next pass is in.
  [[nodiscard]] uint32_t SegmentPasses(const CodeBlock& block, uint32_t end) const {
    const uint32_t left = end - block.passes;
    if (block.state == BlockState::kHt) return block.passes % 3 == 1 && left >= 2 ? 2 : 1;
    if ((style_ & style::kHt) != 0 || !HasSeveralSegments(style_)) return left;
    uint32_t passes = 1;
    while (passes < left && !StartsSegment(style_, block.passes + passes)) ++passes;
    return passes;
  }

  // The first length that is not zero tells an HT block from a classic one; passes before it are placeholders.
  void ReadFirstLength(CodeBlock& block, uint32_t end) {
    const bool mixed = (style_ & style::kMixed) != 0;
    const uint32_t passes = end - block.passes;
    const uint32_t last_cleanup = (end - 1) / 3 * 3;
    uint32_t width = 0;
    uint64_t length = 0;
    if (last_cleanup >= block.passes) {
      width = block.length_bits + FloorLog2(last_cleanup + 1 - block.passes);
      length = ReadLength(width);
      if (length != 0 && (!mixed || (block.length_bits > 3 && length >= 2 && length >> (width - 1) == 0))) {
        block.state = BlockState::kHt;
        block.passes = static_cast<uint16_t>(last_cleanup);
        return AddChunk(block, 1, static_cast<uint32_t>(length));
      }
    }
    const uint32_t more = block.length_bits + FloorLog2(passes) - width;
    length = length << more | ReadLength(more);
    if (length == 0) {
      block.passes = static_cast<uint16_t>(end);
      return;
    }
    if (!mixed || length > UINT32_MAX) error_ = "bytes for HT passes that have no cleanup";
    block.state = BlockState::kClassic;
    AddChunk(block, passes, static_cast<uint32_t>(length));
  }

  void AddChunk(CodeBlock& block, uint32_t passes, uint32_t length) {
    reader_.chunks_.emplace_back() = {
        0, length, number_, static_cast<uint16_t>(layer_), block.passes, static_cast<uint16_t>(passes)};
    block.passes = static_cast<uint16_t>(block.passes + passes);
  }

  PacketReader& reader_;
  HeaderBits bits_;
  uint32_t layer_;
  uint8_t style_;
  uint32_t number_ = 0;  // Of the block in hand.
  const char* error_ = nullptr;
};

void PacketReader::Reset(const TileLayout& layout, const Limits& limits) {
  layout_ = &layout;
  max_blocks_ = std::min<uint64_t>(limits.max_blocks, uint64_t{1} << 29);  // Nodes are numbered in 32 bits.
  precincts_.assign(layout.precincts.size(), {});
  blocks_.clear();
  nodes_.clear();
  chunks_.clear();
}

Status PacketReader::Read(PacketId packet, ByteCursor& body, ByteCursor* packed_headers) {
  SkipMarker(body, marker::kSop, kSopSize);
  ByteCursor& header = packed_headers != nullptr ? *packed_headers : body;
  const size_t first_chunk = chunks_.size();
  HeaderBits bits(header);
  const Status status = bits.Bit() ? ReadHeader(packet, bits) : Status();

  if (bits.overran()) return Truncated("the data ends inside a packet header");
  J2K_TRY(status);
  header.Skip(bits.Size());
  SkipMarker(header, marker::kEph, 2);
  J2K_TRY(AttachBodies(first_chunk, body));
  ++precincts_[packet.precinct].layers;
  return {};
}

// Flattened, so that the bits stay in registers.
[[gnu::flatten]] Status PacketReader::ReadHeader(PacketId packet, HeaderBits& bits) {
  const Precinct& precinct = layout_->precincts[packet.precinct];
  const Resolution& resolution = layout_->resolutions[precinct.resolution];
  std::array<Rect, 3> bands{};
  uint64_t count = 0;
  for (size_t i = 0; i < resolution.bands().size(); ++i) {
    bands[i] = resolution.BlocksOf(precinct.x, precinct.y, resolution.bands()[i]);
    count += bands[i].area();
  }
  PrecinctState& state = precincts_[packet.precinct];
  if (state.first_block == kNoIndex) {
    J2K_TRY(CheckLimit(blocks_.size() + count, max_blocks_, "code-blocks", kBlocksLimit));
    state.first_block = static_cast<uint32_t>(blocks_.size());
    state.first_node = static_cast<uint32_t>(nodes_.size());
    state.band_ends = {static_cast<uint32_t>(bands[0].area()),
                       static_cast<uint32_t>(bands[0].area() + bands[1].area())};
    blocks_.resize(blocks_.size() + count);
  }

  HeaderParser parser(*this, bits, packet.layer, resolution.block_style);
  uint32_t first_block = state.first_block;
  uint32_t first_node = state.first_node;
  for (const Rect& cells : bands) {
    WithShape(cells.width(), cells.height(), [&](uint32_t across, uint32_t down) {
      first_node += parser.ReadBand(across, down, first_block, first_node);
      first_block += across * down;
    });
  }
  bits = parser.bits();
  return parser.error() == nullptr ? Status() : Malformed("a packet header gives a code-block ", parser.error());
}

Status PacketReader::AttachBodies(size_t first_chunk, ByteCursor& body) {
  for (auto index = static_cast<uint32_t>(first_chunk); index < chunks_.size(); ++index) {
    Chunk& chunk = chunks_[index];
    if (chunk.length > body.rest().size()) return Truncated("the data ends inside a packet");
    chunk.offset = body.rest().begin;
    body.Skip(chunk.length);
    CodeBlock& block = blocks_[std::exchange(chunk.next, kNoIndex)];
    (block.first_chunk == kNoIndex ? block.first_chunk : chunks_[block.last_chunk].next) = index;
    block.last_chunk = index;
  }
  return {};
}

}  // namespace j2k
