#include "src/codestream/packets.h"

#include "src/codestream/expansion.h"
#include "src/codestream/markers.h"
#include "src/coding/only_layer.h"

namespace j2k {
namespace {

constexpr size_t kSopSize = 6;

void SkipMarker(ByteCursor& cursor, uint16_t code, size_t size) {
  const Bytes bytes = cursor.Peek(size);
  if (bytes.size() >= size && (bytes[0] << 8 | bytes[1]) == code) cursor.Skip(size);
}

// Shows a header the bytes of a cursor, without moving that.
struct CursorBytes {
  [[nodiscard]] HeaderBytes Peek(uint32_t least) const {
    const Bytes bytes = cursor->Peek(least);
    return {bytes.data(), static_cast<uint32_t>(std::min<size_t>(bytes.size(), INT32_MAX))};
  }
  void operator()(uint32_t least, HeaderBytes& bytes) const { bytes = Peek(least); }

  ByteCursor* cursor;
};

// Until the bodies are attached, the `next` of each new chunk is the number of its block.
struct ChunkSink {
  void Add(uint32_t number, uint32_t first_pass, uint32_t passes, uint32_t length) const {
    chunks->emplace_back() = {0,
                              length,
                              number,
                              static_cast<uint16_t>(layer),
                              static_cast<uint16_t>(first_pass),
                              static_cast<uint16_t>(passes)};
  }

  std::vector<Chunk>* chunks;
  uint32_t layer;
};

Status StatusOf(HeaderFault fault) {
  static constexpr std::array kWords = {"", "too many zero bit-planes", "too many coding passes",
                                        "a length of more than 32 bits", "bytes for HT passes that have no cleanup"};
  if (fault == HeaderFault::kNone) return {};
  return Malformed("a packet header gives a code-block ", kWords[static_cast<size_t>(fault)]);
}

}  // namespace

struct PacketReader::CursorBits : HeaderBits<CursorBytes> {
  explicit CursorBits(ByteCursor& cursor) : HeaderBits(CursorBytes{&cursor}.Peek(0), {&cursor}) { Fill(); }
};

void PacketReader::Reset(const TileLayout& layout, uint32_t layers, const Limits& limits) {
  only_layer_ = layers == 1;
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
  CursorBits bits(header);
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
[[gnu::flatten]] Status PacketReader::ReadHeader(PacketId packet, CursorBits& bits) {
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
    for (size_t i = 0; !only_layer_ && i < bands.size(); ++i)
      nodes_.resize(nodes_.size() + CountInnerNodes(bands[i].width(), bands[i].height()));
  }

  PacketParser parser(bits, ChunkSink{&chunks_, packet.layer}, packet.layer, resolution.block_style);
  uint32_t first_block = state.first_block;
  uint32_t first_node = state.first_node;
  for (const Rect& cells : bands) {
    WithShape(cells.width(), cells.height(), [&](uint32_t across, uint32_t down) {
      if (only_layer_) {
        if (across * down > 1) row_nodes_.assign(CountRowNodes(across, down), {});
        OnlyLayer(parser, blocks_.data(), row_nodes_.data()).ReadBand(across, down, first_block);
      } else {
        parser.ReadBand(across, down, blocks_.data(), first_block, nodes_.data() + first_node);
        first_node += CountInnerNodes(across, down);
      }
      first_block += across * down;
    });
  }
  bits = parser.bits();
  return StatusOf(parser.fault());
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
