#include "src/encode/image_item.h"

#include "src/boxes/box_writer.h"
#include "src/codestream/marker_writer.h"

namespace j2k {

Result<std::unique_ptr<ImageItem>> ImageItem::Make(EncodeSettings settings, const ImageInput& input, bool whole_file,
                                                   const PlanOptions& options) {
  auto item = std::make_unique<ImageItem>(std::move(settings), whole_file);
  EncodeSettings& own = item->settings_;
  item->input_ = input.surface.buffer;
  J2K_TRY(SetSteps(own, own.has_target() ? FinestStep(own) : FixedStep(own)));
  J2K_TRY(PlanImage(own, input, options, item->tables, item->plan_));
  if (own.cuts_blocks()) {
    J2K_TRY(SetSteps(own, item->rate_.emplace(own, item->plan_, input.area.area()).step()));
  } else if (own.has_target()) {
    J2K_TRY(SetSteps(own, item->search_.emplace(own).step()));
  }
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
    const float unit = settings_.style().reversible ? 1 : step;
    bands[i] = {1 / unit, static_cast<uint32_t>(bits)};
    if (!rate_) continue;
    bands[i].weight = ErrorWeight(settings_, c, index, unit);
    bands[i].raise_to = rate_->raise_to();
  }
}

Result<std::vector<BlockCode>> ImageItem::Codes(const CodedBlocks& coded) const {
  absl::InlinedVector<BandCoding, 64> bands(tables.bands);
  Quantize(bands);
  std::vector<BlockCode> codes;
  codes.reserve(tables.blocks.size());
  for (uint32_t i = 0; i < tables.blocks.size(); ++i) {
    if (coded.blocks[i].overflow) return Failure(StatusCode::kInternal, "a block has more bits than it has room for");
    codes.push_back(CodeOf(tables, coded, i, bands[tables.blocks[i].band].magnitude_bits));
  }
  return codes;
}

Result<uint64_t> ImageItem::Overhead() {
  if (!whole_file_) return 0;
  J2K_ASSIGN(const std::vector<uint8_t> start,
             WriteFileStart(settings_, std::vector<TilePartLength>(plan_.parts.size()), 0));
  return start.size() + kFileEnd.size();
}

Result<bool> ImageItem::WriteWhole(std::span<const BlockCode> codes, TilePartWriter& writer) {
  J2K_TRY(writer.Write({codes}));
  if (!search_) return true;
  J2K_ASSIGN(const uint64_t overhead, Overhead());
  J2K_ASSIGN(const bool accepted, search_->Accept(overhead + writer.size()));
  if (!accepted) J2K_TRY(SetSteps(settings_, search_->step()));
  return accepted;
}

Result<bool> ImageItem::WriteCut(const CodedBlocks& coded, std::span<const BlockCode> codes, TilePartWriter& writer) {
  J2K_ASSIGN(const uint64_t overhead, Overhead());
  J2K_ASSIGN(const bool accepted, rate_->Fit(tables, coded, codes, overhead, writer));
  if (!accepted) J2K_TRY(SetSteps(settings_, rate_->step()));
  return accepted;
}

Result<bool> ImageItem::Pack(const CodedBlocks& coded) {
  J2K_ASSIGN(const std::vector<BlockCode> codes, Codes(coded));
  const EncodeOptions& options = settings_.options;
  TilePartWriter writer(plan_, {options.sop, options.eph, options.plt});
  J2K_ASSIGN(const bool accepted, rate_ ? WriteCut(coded, codes, writer) : WriteWhole(codes, writer));
  if (!accepted) return false;
  std::vector<uint8_t> start;
  if (whole_file_) {
    J2K_ASSIGN(start, WriteFileStart(settings_, writer.lengths(), writer.size()));
  }
  assembly = writer.Assemble(tables, start, whole_file_ ? kFileEnd : Bytes());
  if (reported_parts_ != nullptr)
    reported_parts_->insert(reported_parts_->end(), writer.lengths().begin(), writer.lengths().end());
  return true;
}

Result<std::vector<uint8_t>> WriteFileStart(EncodeSettings& settings, std::span<const TilePartLength> parts,
                                            std::optional<uint64_t> parts_size) {
  const EncodeOptions& options = settings.options;
  if (options.tlm) settings.header.tile_part_lengths.assign(parts.begin(), parts.end());
  StreamMarkers markers{.sop = options.sop, .eph = options.eph, .comments = options.comments};
  markers.ht.Add(settings.header.coding);
  std::vector<uint8_t> header;
  header.reserve(256);
  J2K_TRY(WriteMainHeader(settings.header, markers, ByteWriter(header)));
  if (options.format == FileFormat::kCodestream) return header;
  std::vector<uint8_t> start;
  start.reserve(header.size() + 128);
  WriteHeaderBoxes(settings.picture, options, ByteWriter(start));
  StartCodestreamBox(parts_size ? header.size() + *parts_size + kFileEnd.size() : 0, ByteWriter(start));
  ByteWriter(start).Append(header);
  return start;
}

}  // namespace j2k
