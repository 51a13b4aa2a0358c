#include "src/encode/image_item.h"

#include <algorithm>
#include <numeric>

#include "src/codestream/marker_writer.h"
#include "src/codestream/markers.h"
#include "src/codestream/packet_writer.h"
#include "src/container/box_writer.h"

namespace j2k {

Result<std::unique_ptr<ImageItem>> ImageItem::Make(EncodeSettings settings, const ImageInput& input, bool whole_file,
                                                   const PlanOptions& options) {
  auto item = std::make_unique<ImageItem>(std::move(settings), whole_file);
  EncodeSettings& own = item->settings_;
  if (own.target_bytes) item->search_.emplace(own);
  J2K_TRY(SetSteps(own, item->search_ ? item->search_->finest_step() : FixedStep(own)));
  J2K_TRY(PlanImage(own, input, options, item->tables, item->plan_));
  if (item->search_) J2K_TRY(SetSteps(own, item->search_->step()));
  return item;
}

void ImageItem::Quantize(std::span<BandCoding> bands) const {
  const MainHeader& header = settings_.header;
  const uint32_t per_component = 3U * settings_.style().levels + 1;
  for (uint32_t i = 0; i < bands.size(); ++i) {
    const uint32_t c = i / per_component;
    const uint32_t index = i % per_component;
    const auto band = static_cast<Orientation>(index == 0 ? 0 : (index - 1) % 3 + 1);
    const auto [bits, step] =
        QuantizationOf(header.coding.components[c], header.grid.components[c].depth, (index + 2) / 3, band);
    bands[i] = {settings_.style().reversible ? 1 : 1 / step, static_cast<uint32_t>(bits)};
  }
}

Status ImageItem::WritePacketHeaders(std::span<const CodedBlock> coded) {
  absl::InlinedVector<BandCoding, 64> bands(tables.bands);
  Quantize(bands);
  packet_headers_.clear();
  written_.clear();
  written_.reserve(plan_.packets.size());
  packet_lengths_.clear();
  packet_lengths_.reserve(plan_.packets.size());
  PacketWriter writer(packet_headers_);
  absl::InlinedVector<BlockContribution, 64> blocks;
  size_t first = 0;
  uint32_t sequence = 0;
  for (const PlannedTilePart& part : plan_.parts) {
    if (part.index == 0) sequence = 0;
    for (const PlannedPacket& packet : std::span(plan_.packets).subspan(written_.size(), part.packets)) {
      const size_t start = packet_headers_.size();
      uint64_t body = 0;
      blocks.clear();
      for (size_t b = 0; b < packet.blocks.size(); ++b) {
        for (const CodedBlock& block :
             coded.subspan(first + blocks.size(), size_t{packet.blocks[b].width} * packet.blocks[b].height)) {
          if (block.overflow) return Failure(StatusCode::kInternal, "a coefficient has more bits than its subband");
          const uint32_t plane = block.refinement != 0 ? 1 : 0;
          blocks.push_back({bands[packet.first_band + b].magnitude_bits - 1 - plane, uint32_t{block.front} + block.back,
                            block.refinement});
          body += blocks.back().cleanup + block.refinement;
        }
      }
      if (settings_.options.sop) ByteWriter(packet_headers_).U16(marker::kSop).U16(4).U16(sequence++);
      writer.Begin(body == 0);
      std::span<const BlockContribution> rest = blocks;
      for (const auto [across, down] : packet.blocks) {
        if (body != 0 && across != 0) writer.AddBand(rest.first(size_t{across} * down), across);
        rest = rest.subspan(size_t{across} * down);
      }
      writer.End();
      if (settings_.options.eph) ByteWriter(packet_headers_).U16(marker::kEph);
      first += blocks.size();
      written_.push_back({packet_headers_.size(), first});
      packet_lengths_.push_back(static_cast<uint32_t>(packet_headers_.size() - start + body));
    }
  }
  return {};
}

Result<bool> ImageItem::Pack(std::span<const CodedBlock> coded) {
  J2K_TRY(WritePacketHeaders(coded));
  part_headers_.clear();
  part_header_ends_.clear();
  part_lengths_.clear();
  uint64_t size = 0;
  std::span<const uint32_t> rest = packet_lengths_;
  for (const PlannedTilePart& part : plan_.parts) {
    const std::span<const uint32_t> own = rest.first(part.packets);
    rest = rest.subspan(part.packets);
    if (settings_.options.plt && own.size() > kMostPltEntries)
      return InvalidArgument("PLT can list at most ", kMostPltEntries, " packets of a tile-part");
    const uint64_t length =
        WriteTilePartHeader(part.tile, part.index, part.count, std::accumulate(own.begin(), own.end(), uint64_t{0}),
                            own.first(settings_.options.plt ? own.size() : 0), part_headers_);
    part_header_ends_.push_back(part_headers_.size());
    part_lengths_.push_back({part.tile, static_cast<uint32_t>(length)});
    size += length;
  }
  std::vector<uint8_t> start;
  if (whole_file_) {
    J2K_ASSIGN(start, WriteFileStart(settings_, part_lengths_, size));
  }
  if (search_) {
    J2K_ASSIGN(const bool accepted, search_->Accept(start.size() + size + kFileEnd.size()));
    if (!accepted) {
      J2K_TRY(SetSteps(settings_, search_->step()));
      return false;
    }
  }
  Assemble(coded, start);
  if (reported_parts_ != nullptr)
    reported_parts_->insert(reported_parts_->end(), part_lengths_.begin(), part_lengths_.end());
  return true;
}

void ImageItem::Assemble(std::span<const CodedBlock> coded, std::span<const uint8_t> start) {
  const auto between = [](const std::vector<uint8_t>& bytes, size_t& begin, size_t end) {
    const size_t first = std::exchange(begin, end);
    return std::span(bytes).subspan(first, end - first);
  };
  assembly.AddBytes(start);
  size_t part_header = 0;
  size_t packet_header = 0;
  size_t block = 0;
  for (size_t part = 0, packet = 0; part < plan_.parts.size(); ++part) {
    assembly.AddBytes(between(part_headers_, part_header, part_header_ends_[part]));
    for (const size_t end = packet + plan_.parts[part].packets; packet < end; ++packet) {
      assembly.AddBytes(between(packet_headers_, packet_header, written_[packet].header_end));
      for (; block < written_[packet].end_block; ++block) assembly.AddBlock(tables.blocks[block], coded[block]);
    }
  }
  if (whole_file_) assembly.AddBytes(kFileEnd);
}

Result<std::vector<uint8_t>> WriteFileStart(EncodeSettings& settings, std::span<const TilePartLength> parts,
                                            std::optional<uint64_t> parts_size) {
  const EncodeOptions& options = settings.options;
  if (options.tlm && parts.size() > kMostTlmEntries)
    return InvalidArgument("TLM can list at most ", kMostTlmEntries, " tile-parts");
  if (options.tlm) settings.header.tile_part_lengths.assign(parts.begin(), parts.end());
  std::vector<uint8_t> header;
  header.reserve(256);
  WriteMainHeader(settings.header, options.sop, options.eph, options.comments, ByteWriter(header));
  if (options.format == FileFormat::kCodestream) return header;
  std::vector<uint8_t> start;
  start.reserve(header.size() + 128);
  WriteJphStart(settings.picture, options, parts_size ? header.size() + *parts_size + kFileEnd.size() : 0,
                ByteWriter(start));
  ByteWriter(start).Append(header);
  return start;
}

}  // namespace j2k
