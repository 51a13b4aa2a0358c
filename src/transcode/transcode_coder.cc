#include "src/transcode/transcode_coder.h"

#include <algorithm>
#include <utility>

#include "src/codestream/expansion.h"
#include "src/coding/block_jobs.h"

namespace j2k {

BandRequest RecodedBand(const ComponentCoding& coding, const Resolution& resolution, Orientation band,
                        const Rect& window, bool wide) {
  const int bits = QuantizationOf(coding, 1, resolution.index, band).magnitude_bits;
  return {resolution,       band,
          window,           bits,
          coding.roi_shift, wide ? CoefficientFormat::kReversible64 : CoefficientFormat::kReversible32};
}

void SetRecodingBands(std::span<BandCoding> bands) {
  for (uint32_t planes = 0; planes < bands.size(); ++planes) bands[planes] = {1, planes};
}

Status RecodingOverflow() { return Unsupported("transcoding a code-block that has more bits than its subband"); }

Status TranscodeCoder::ReadTile(const FileRewriter& file, uint32_t number, Tile& tile) {
  J2K_TRY(file.source().OpenTile(number, /*use_plt=*/false, tile, warnings_));
  const TileCoding& coding = tile.coding();
  for (size_t c = 0; c < coding.components.size(); ++c) {
    if (!HasStepsFor(coding.components[c], coding.components[c].style.levels))
      return Malformed("component ", c, " has fewer step sizes than subbands");
  }
  absl::InlinedVector<Rect, 32> precincts;
  for (const Resolution& resolution : tile.layout().resolutions) precincts.push_back(resolution.precincts);
  J2K_TRY(tile.Read({precincts, coding.style.layers}));
  if (tile.has_later_codestream()) return SeveralCodestreams();
  for (const std::string& warning : tile.warnings()) Warn(warnings_, warning);
  if (coding.style.layers > 1) merged_layers_ = std::max<uint32_t>(merged_layers_, coding.style.layers);
  return {};
}

Status TranscodeCoder::AddTile(const FileRewriter& file, uint32_t number, const Tile& tile,
                               const BlockSelection* selection) {
  const ParsedFile& source = file.source();
  const TileCoding& coding = tile.coding();
  blocks_ += tile.packets().block_count();
  J2K_TRY(CheckLimit(blocks_, source.limits().max_blocks, "or more code-blocks", kBlocksLimit));
  if (number == 0) {
    places_.reserve(tile.packets().block_count());
    plan.precincts.reserve(tile.layout().precincts.size());
  }
  // A tile with no samples has no packets, and some readers take it only if it has no part either.
  if (tile.layout().precincts.empty()) {
    if (!source_parts_) {
      J2K_ASSIGN(source_parts_, TileIndex::Build(source.source(), source.header(), false, warnings_));
    }
    if (source_parts_->PartsOf(number).empty()) return {};
  }
  const Progression progression = file.OrderFor(coding);
  const bool reorders = progression != coding.style.order || !coding.volumes.empty() ||
                        !source.header().coding.volumes.empty() || coding.style.layers != 1 ||
                        tile.order().size() != tile.layout().precincts.size();
  if (reorders) {
    J2K_TRY(order_.Assign(source.grid(), {.order = progression, .layers = 1}, {}, tile.layout(), UINT64_MAX,
                          source.limits()));
  }
  const size_t first_part = plan.parts.size();
  J2K_TRY(plan.AddTile(number, tile.layout(), reorders ? order_.packets() : tile.order(), file.PartsFor(progression),
                       [&](uint32_t precinct) {
                         if (selection == nullptr) origins_.push_back({number, precinct});
                         return PlanPrecinct(file, tile, precinct, plan.block_count(), selection);
                       }));
  std::vector<uint8_t>& segments = plan.parts[first_part].segments;
  if (&coding != &source.header().coding) J2K_TRY(file.WriteTileCoding(coding, ht_, warnings_, segments));
  segments.insert(segments.end(), tile.comments().begin(), tile.comments().end());
  return CountWork(file);
}

void TranscodeCoder::EndTiles(const FileRewriter& file) {
  markers = file.packet_markers();
  frame_ = file.MakeFrame(ht_);
  counts_ = FileCounts(file.source().grid(), file.source().header().coding);
  if (origins_.empty()) return;
  for (uint32_t block = 0; block < plan.block_count(); ++block) places_.push_back(block);
}

Status TranscodeCoder::PlanListedPrecinct(const FileRewriter& file, const Tile& tile, size_t precinct,
                                          const BlockSelection& selection) {
  J2K_TRY(
      PlanPrecinct(file, tile, origins_[precinct].precinct, plan.precincts[precinct].first_block, &selection).status());
  return CountWork(file);
}

Status TranscodeCoder::CountWork(const FileRewriter& file) {
  return CheckLimit(request_.work += std::exchange(uncounted_work_, 0), file.source().limits().max_work,
                    "or more coding passes over a sample", "max_work");
}

[[gnu::flatten]] Result<BandBlocks> TranscodeCoder::PlanPrecinct(const FileRewriter& file, const Tile& tile,
                                                                 uint32_t number, uint32_t first_block,
                                                                 const BlockSelection* selection) {
  BandBlocks bands{};
  const CodeBlock* blocks = tile.packets().BlocksOf(number);
  if (blocks == nullptr) return bands;
  const auto [which, px, py] = tile.layout().precincts[number];
  const Resolution& resolution = tile.layout().resolutions[which];
  const ComponentCoding& coding = tile.coding().components[resolution.component];
  const uint8_t style = file.BlockStyleFor(resolution.block_style);
  const CellSize size = resolution.block_size;
  uint32_t block = first_block;
  for (size_t i = 0; i < resolution.bands().size(); ++i) {
    const Orientation band = resolution.bands()[i];
    const Rect window = resolution.WindowOf(px, py, band);
    if (window.empty()) continue;
    const Rect cells = CellsOf(window, size);
    bands.sizes[i] = {cells.width(), cells.height()};
    if (selection == nullptr) continue;
    const BandRequest request = RecodedBand(coding, resolution, band, window, file.wide());
    const BlockJob shared = selection->planner.StartBand(request);
    const auto planes = static_cast<uint32_t>(request.magnitude_bits + request.roi_shift);
    for (uint32_t y = window.y0, height = 0; y < window.y1 && block < selection->end; y += height) {
      height = RestOfCell(y, size.y, window.y1);
      if (block + cells.width() <= selection->first) {
        block += cells.width();
        continue;
      }
      for (uint32_t x = window.x0, width = 0; x < window.x1; x += width, ++block) {
        width = RestOfCell(x, size.x, window.x1);
        if (block < selection->first || block >= selection->end) continue;
        if (BlockJob* job = selection->planner.PlanAlone(blocks[block - first_block], width, height, shared))
          J2K_TRY(AddRecoding(*job, block, planes, style, *selection));
      }
    }
  }
  if (selection != nullptr) J2K_TRY(selection->planner.failure());
  return bands;
}

Status TranscodeCoder::AddRecoding(BlockJob& job, uint32_t block, uint32_t planes, uint8_t style,
                                   const BlockSelection& selection) {
  const uint32_t most = IsWide(job.format) ? kMostWideBits : kMostMagnitudeBits;
  EncodeJob again = Recode(job, planes, style, most);
  again.listed = HasSeveralSegments(style);
  if (again.band > most) return Unsupported("transcoding a code-block of more than ", most, " bit-planes");
  if (planes == 0) return Unsupported("transcoding a subband that has coefficients, and signals no bit-planes");
  uncounted_work_ += uint64_t{job.width} * job.height * job.passes;
  most_planes_ = std::max(most_planes_, again.band);
  (selection.numbers != nullptr ? *selection.numbers : places_).push_back(block);
  selection.tables.AddEncodeJob(again, (style & style::kHt) == 0);
  return {};
}

Result<bool> TranscodeCoder::Fit(const CodedBlocks& coded, PackedFile& file) {
  file.codes.resize(plan.block_count());
  for (uint32_t job = 0; job < places_.size(); ++job) {
    if (coded.blocks[job].overflow) return RecodingOverflow();
    const EncodeJob& own = coded.jobs[job];
    if (own.width != 0) file.codes[places_[job]] = CodeOf(coded, job, own.most_bits + own.planes_above);
  }
  J2K_TRY(file.parts.Write({file.codes.data()}));
  J2K_TRY(frame_.WriteStart(file.parts.lengths(), file.parts.size(), file.start));
  file.end = frame_.end();
  counts_.Add(plan, coded, file);
  counts_.WarnOfDefaultLimits(file.size(), warnings_);
  return true;
}

}  // namespace j2k
