#include "src/transcode/transcode_item.h"

#include <algorithm>

#include "src/base/guard.h"
#include "src/codestream/expansion.h"

namespace j2k {
namespace {

constexpr uint32_t kMostPlanes = 31;

}  // namespace

void TranscodeItem::Plan(const FileRewriter& file, uint32_t index, JobTables& fragment) {
  const size_t blocks = fragment.blocks.size();
  const size_t runs = fragment.runs.size();
  const size_t tiles = fragment.tiles.size();
  const uint64_t scratch = fragment.scratch_bytes;
  run_.findings = {};
  tables.decoded_in = &fragment;
  markers_ = file.packet_markers();
  failure_ = Guarded([&] {
    PacketOrder order;
    for (uint32_t tile = run_.first; tile < run_.end; ++tile) {
      if (const Status status = PlanTile(file, tile, index, order, fragment); !status.ok())
        return At(status, absl::StrCat("tile ", tile));
    }
    if (run_.end - run_.first == file.source().grid().tile_count()) frame_ = file.MakeFrame(run_.findings);
    return Status();
  });
  if (failure_.ok()) return;
  fragment.blocks.resize(blocks);
  fragment.runs.resize(runs);
  fragment.tiles.resize(tiles);
  fragment.scratch_bytes = scratch;
  tables.blocks.clear();
  tables.slot_bytes = tables.list_bytes = tables.group_bytes = 0;
}

Status TranscodeItem::PlanTile(const FileRewriter& file, uint32_t number, uint32_t index, PacketOrder& order,
                               JobTables& fragment) {
  const ParsedFile& source = file.source();
  TileFindings& findings = run_.findings;
  Tile& tile = fragment.tile;
  J2K_TRY(source.OpenTile(number, false, tile, findings.warnings));
  const TileCoding& coding = tile.coding();
  for (size_t c = 0; c < coding.components.size(); ++c) {
    if (!HasStepsFor(coding.components[c], coding.components[c].style.levels))
      return Malformed("component ", c, " has fewer step sizes than subbands");
  }
  BlockPlanner planner(tile, coding.style.layers, fragment, findings.warnings);
  absl::InlinedVector<Rect, 32> precincts;
  for (const Resolution& resolution : tile.layout().resolutions) precincts.push_back(resolution.precincts);
  J2K_TRY(tile.Read({precincts, coding.style.layers}));
  if (tile.has_later_codestream()) return SeveralCodestreams();
  for (const std::string& warning : tile.warnings()) Warn(findings.warnings, warning);
  findings.layers = std::max<uint32_t>(findings.layers, coding.style.layers);
  blocks_covered_ += planner.blocks_covered();
  J2K_TRY(CheckLimit(blocks_covered_, source.limits().max_blocks, "or more code-blocks", kBlocksLimit));

  if (number == run_.first) {
    tables.blocks.reserve(tile.packets().block_count());
    places_.reserve(tile.packets().block_count());
    plan_.precincts.reserve(tile.layout().precincts.size());
  }
  // A tile with no samples has no packets, and some readers take it only if it has no part either.
  if (tile.layout().precincts.empty()) {
    if (!source_parts_) {
      J2K_ASSIGN(source_parts_, TileIndex::Build(source.source(), source.header(), false, findings.warnings));
    }
    if (source_parts_->PartsOf(number).empty()) return {};
  }
  const Progression progression = file.OrderFor(coding);
  const bool reorders = progression != coding.style.order || !coding.volumes.empty() ||
                        !source.header().coding.volumes.empty() || coding.style.layers != 1 ||
                        tile.order().size() != tile.layout().precincts.size();
  if (reorders) {
    J2K_TRY(order.Assign(source.grid(), {.order = progression, .layers = 1}, {}, tile.layout(), UINT64_MAX,
                         source.limits()));
  }
  const size_t first_part = plan_.parts.size();
  J2K_TRY(plan_.AddTile(number, tile.layout(), reorders ? order.packets() : tile.order(), file.PartsFor(progression),
                        [&](uint32_t precinct) { return PlanPrecinct(file, tile, precinct, planner); }));
  J2K_TRY(CheckLimit(work_, source.limits().max_work, "or more coding passes over a sample", "max_work"));
  if (&coding != &source.header().coding)
    J2K_TRY(file.WriteTileCoding(coding, findings, plan_.parts[first_part].segments));

  OpenRequest task;
  task.index = index;
  task.picture.file = &source;
  task.pinned_allocation = run_.pinned_allocation;
  return planner.Finish(task, number);
}

[[gnu::flatten]] Result<BandBlocks> TranscodeItem::PlanPrecinct(const FileRewriter& file, const Tile& tile,
                                                                uint32_t number, BlockPlanner& planner) {
  BandBlocks bands{};
  const CodeBlock* block = tile.packets().BlocksOf(number);
  if (block == nullptr) return bands;
  const auto [which, px, py] = tile.layout().precincts[number];
  const Resolution& resolution = tile.layout().resolutions[which];
  const ComponentCoding& coding = tile.coding().components[resolution.component];
  const uint8_t style = file.BlockStyleFor(resolution.block_style);
  const CellSize size = resolution.block_size;
  uint32_t place = plan_.block_count();
  for (size_t i = 0; i < resolution.bands().size(); ++i) {
    const Orientation band = resolution.bands()[i];
    const Rect window = resolution.WindowOf(px, py, band);
    if (window.empty()) continue;
    const int bits = QuantizationOf(coding, 1, resolution.index, band).magnitude_bits;
    const BlockJob shared =
        planner.StartBand({resolution, band, window, bits, coding.roi_shift, CoefficientFormat::kReversible32});
    for (uint32_t y = window.y0, height = 0; y < window.y1; y += height) {
      height = RestOfCell(y, size.y, window.y1);
      for (uint32_t x = window.x0, width = 0; x < window.x1; x += width, ++block, ++place) {
        width = RestOfCell(x, size.x, window.x1);
        if (BlockJob* job = planner.PlanAlone(*block, width, height, shared))
          J2K_TRY(Recode(*job, place, bits + coding.roi_shift, style));
      }
    }
    const Rect cells = CellsOf(window, size);
    bands[i] = {cells.width(), cells.height()};
  }
  if (!planner.failure().ok()) return planner.failure();
  return bands;
}

// The block is decoded as if its last pass were in bit-plane 0, so that it gives its bits with no midpoint and no ROI
// shift. Either coder's significance pass reaches the same samples, so the same passes of that plane carry them all.
Status TranscodeItem::Recode(BlockJob& job, uint32_t block, int band_planes, uint8_t style) {
  const bool from_ht = (job.style & style::kHt) != 0;
  const uint32_t refinements = (job.passes - 1U) % 3;
  const uint32_t lowest = job.plane + 1 - ClassicPlanes(job.passes);
  const uint32_t planes =
      from_ht ? std::min(job.magnitude_bits + job.roi_shift - lowest, kMostPlanes) : ClassicPlanes(job.passes);
  if (planes > kMostPlanes) return Unsupported("transcoding a code-block of more than ", kMostPlanes, " bit-planes");
  if (band_planes == 0) return Unsupported("transcoding a subband that has coefficients, and signals no bit-planes");
  // A last segmentation symbol must be right only in bit-plane 0, so there a shift does the same, more slowly.
  const bool shifts = !from_ht && (job.style & style::kSegmentationSymbols) != 0 && refinements == 0;
  job.roi_shift = static_cast<uint8_t>(shifts ? lowest : 0);
  job.plane = static_cast<uint8_t>(job.plane - lowest + job.roi_shift);
  job.magnitude_bits = static_cast<uint8_t>(planes);

  work_ += uint32_t{job.width} * job.height * job.passes;
  tables.bands = std::max(tables.bands, planes + 1);
  places_.push_back({block, band_planes - lowest});
  tables.AddBlock({.in = job.out,
                   .pitch = job.pitch,
                   .slot = 0,
                   .band = planes,
                   .width = job.width,
                   .height = job.height,
                   .most_bits = job.magnitude_bits,
                   .irreversible = false,
                   .refine = refinements != 0,
                   .causal = (style & style::kCausal) != 0,
                   .last_passes = static_cast<uint8_t>(refinements != 0 ? refinements : 3),
                   .style = style,
                   .orientation = job.orientation,
                   .listed = HasSeveralSegments(style)});
  return {};
}

// A block's band is the number of its bit-planes.
void TranscodeItem::Quantize(std::span<BandCoding> bands) const {
  for (uint32_t planes = 0; planes < bands.size(); ++planes) bands[planes] = {1, planes};
}

Result<bool> TranscodeItem::Pack(const CodedBlocks& coded) {
  J2K_TRY(failure_);
  absl::InlinedVector<BlockCode, 128> codes(plan_.block_count());
  for (uint32_t job = 0; job < places_.size(); ++job) {
    if (coded.blocks[job].overflow) return Unsupported("transcoding a code-block that has more bits than its subband");
    codes[places_[job].block] = CodeOf(tables, coded, job, places_[job].planes);
  }
  TilePartWriter writer(plan_, markers_);
  J2K_TRY(writer.Write({codes}));
  if (frame_) {
    J2K_TRY(frame_->Complete(writer.lengths()));
    assembly = writer.Assemble(tables, frame_->header, frame_->end());
  } else {
    run_.findings.parts.assign(writer.lengths().begin(), writer.lengths().end());
    assembly = writer.Assemble(tables, {}, {});
  }
  return true;
}

}  // namespace j2k
