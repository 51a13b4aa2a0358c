#include "src/decode/block_planner.h"

#include <algorithm>

#include "src/coding/block_jobs.h"
#include "src/tables/classic_contexts.h"

namespace j2k {
namespace {

constexpr uint32_t kLongestFill = 2048;  // Bytes of a row; one warp clears a FillJob.

// OpenJPH signals none for a lossless 1-bit picture with no wavelet, and codes one.
int MagnitudeBitsOf(const BandRequest& band, Warnings& warnings) {
  const bool only_ht = (band.resolution.block_style & (style::kHt | style::kMixed)) == style::kHt;
  if (band.magnitude_bits != 0 || band.roi_shift != 0 || !only_ht || !IsReversible(band.format))
    return band.magnitude_bits;
  Warn(warnings, "a lossless HT subband has no bit-planes, and is taken to have one");
  return 1;
}

struct TileMemory final : PlannerMemory {
  [[nodiscard]] size_t memory() const override { return tile.memory(); }

  Tile tile;
};

}  // namespace

BlockJob SharedJobOf(const BandRequest& band, int magnitude_bits) {
  BlockJob job{};
  job.magnitude_bits = static_cast<uint8_t>(std::clamp(magnitude_bits, 0, band.most_bits()));
  job.roi_shift = band.roi_shift;
  job.style = band.resolution.block_style;
  job.orientation = band.orientation;
  job.format = band.format;
  return job;
}

Tile& OwnTile(JobTables& tables) {
  if (tables.planner_memory == nullptr) tables.planner_memory = std::make_unique<TileMemory>();
  return static_cast<TileMemory&>(*tables.planner_memory).tile;
}

BlockPlanner::BlockPlanner(Tile& tile, uint32_t layers, JobTables& tables, Warnings& warnings)
    : packets_(tile.packets()),
      bytes_(tile.bytes()),
      file_(bytes_.source().memory().data()),
      layers_(layers),
      tables_(tables),
      warnings_(warnings),
      first_block_(tables.blocks.size()),
      first_run_(tables.runs.size()),
      parsed_before_(packets_.block_count()) {}

BlockJob BlockPlanner::StartBand(const BandRequest& band) {
  const int magnitude_bits = MagnitudeBitsOf(band, warnings_);
  planes_ = magnitude_bits + band.roi_shift;
  too_deep_ = too_deep_ || magnitude_bits > band.most_bits();
  return SharedJobOf(band, magnitude_bits);
}

[[gnu::flatten]] Result<BandView> BlockPlanner::Plan(const BandRequest& band) {
  const Resolution& resolution = band.resolution;
  const CellSize size = resolution.block_size;
  const Rect bounds = resolution.BandBounds(band.orientation);
  const Rect cells = CellsOf(band.window, size);
  const Rect area = AreaOf(cells, size, bounds);
  blocks_covered_ += cells.area();

  const size_t blocks_before = tables_.blocks.size();
  const size_t fills_before = tables_.fills.size();
  const uint64_t scratch_before = tables_.scratch_bytes;
  const BandBuffer buffer(area, band.format, tables_);
  BlockJob job = StartBand(band);
  job.pitch = buffer.pitch();
  const Rect precincts = CellsOf(band.window, resolution.band_precinct_size);
  for (uint32_t py = precincts.y0; py < precincts.y1; ++py) {
    for (uint32_t px = precincts.x0; px < precincts.x1; ++px) {
      const CodeBlock* blocks = packets_.BlocksOf(resolution.PrecinctNumber(px, py));
      if (blocks != nullptr) blocks += packets_.BlocksBefore(resolution.PrecinctNumber(px, py), band.orientation);
      const Rect own = resolution.BlocksOf(px, py, band.orientation);
      const Rect wanted = Intersect(cells, own);
      for (uint32_t y = wanted.y0; y < wanted.y1; ++y) {
        const Rect row = AreaOf({wanted.x0, y, wanted.x1, y + 1}, size, bounds);

        const size_t first = size_t{y - own.y0} * own.width() + (wanted.x0 - own.x0);
        PlanRow(blocks != nullptr ? blocks + first : nullptr, row, size, buffer.OffsetOf(row.x0, row.y0), job);
      }
    }
  }
  J2K_TRY(failure_);
  if (tables_.blocks.size() > blocks_before)
    return BandView{buffer.OffsetOf(band.window.x0, band.window.y0), job.pitch, 0};
  tables_.fills.resize(fills_before);
  tables_.scratch_bytes = scratch_before;
  return BandView{};
}

[[gnu::flatten]] BlockJob* BlockPlanner::PlanAlone(const CodeBlock& block, uint32_t width, uint32_t height,
                                                   const BlockJob& shared) {
  BlockJob* job = AddJob(block, width, height, shared);
  if (job == nullptr) return nullptr;
  job->pitch = static_cast<uint32_t>(RoundUp(uint64_t{width} * CoefficientBytes(shared.format), 32));
  job->out = tables_.Allocate(uint64_t{job->pitch} * height);
  return job;
}

// `shared` is only ever copied, since copying just after a change would stall.
BlockJob* BlockPlanner::AddJob(const CodeBlock& block, uint32_t width, uint32_t height, const BlockJob& shared) {
  if (block.first_chunk == kNoIndex) return nullptr;
  BlockJob& job = tables_.blocks.emplace_back(shared);
  job.data = static_cast<uint32_t>(packed_size_);
  job.width = static_cast<uint16_t>(width);
  job.height = static_cast<uint16_t>(height);
  block.state == BlockState::kHt ? FillHt(block, job) : FillClassic(block, job);
  if (job.passes != 0) return &job;
  tables_.blocks.pop_back();
  return nullptr;
}

void BlockPlanner::PlanRow(const CodeBlock* blocks, const Rect& area, CellSize size, uint32_t out,
                           const BlockJob& shared) {
  const uint32_t sample_size = CoefficientBytes(shared.format);
  bool filling = false;
  for (uint32_t x = area.x0, width = 0, i = 0; x < area.x1; x += width, out += width * sample_size, ++i) {
    width = RestOfCell(x, size.x, area.x1);
    if (BlockJob* job = blocks != nullptr ? AddJob(blocks[i], width, area.height(), shared) : nullptr) {
      job->out = out;
      filling = false;
      continue;
    }
    if (!filling || tables_.fills.back().row_bytes >= kLongestFill) {
      tables_.fills.emplace_back() = {out, shared.pitch, 0, area.height()};
    }
    tables_.fills.back().row_bytes += width * sample_size;
    filling = true;
  }
}

bool BlockPlanner::TakePlane(int skipped_planes, BlockJob& job) {
  switch (SetPlane(planes_, skipped_planes, job)) {
    case PlaneFault::kNone:
      return true;
    case PlaneFault::kSkipsTooMany:
      failure_ = Malformed("a code-block skips ", skipped_planes, " bit-planes, and its subband has ", planes_);
      break;
    case PlaneFault::kTooDeep:
      failure_ = Unsupported("coefficients of more than ", +job.magnitude_bits, " magnitude bits");
      break;
    case PlaneFault::kLongShift:
      failure_ = Unsupported("an ROI shift of ", +job.roi_shift);
      break;
  }
  return false;
}

void BlockPlanner::AddRun(const Chunk& chunk, bool first) {
  packed_size_ += chunk.length;
  if (!first && (chunk.length == 0 || chunk.offset == run_end_)) {
    tables_.runs.back().size += chunk.length;
    run_end_ += chunk.length;
    if (file_ == nullptr) ranges_.back().end = run_end_;
    return;
  }
  run_end_ = chunk.offset + chunk.length;
  tables_.runs.emplace_back() = {file_ != nullptr ? file_ + chunk.offset : nullptr, chunk.length};
  if (file_ == nullptr) ranges_.push_back({chunk.offset, run_end_});
}

Status BlockPlanner::FetchRuns(std::span<ByteRange> runs) {
  J2K_ASSIGN(const std::vector<const uint8_t*> addresses, bytes_.Fetch(ranges_, tables_.fetched));
  for (size_t i = 0; i < runs.size(); ++i) runs[i].data = addresses[i];
  bytes_.Shed();
  return {};
}

void BlockPlanner::FillClassic(const CodeBlock& block, BlockJob& job) {
  if ((job.style & style::kHt) != 0) job.style &= ~(style::kHt | style::kMixed | style::kBypass | style::kTerminateAll);
  if (packets_.chunk(block.first_chunk).layer >= layers_) return;
  // Grok writes such blocks in 1-bit pictures.
  if (block.zero_planes == planes_) return Warn(warnings_, "a code-block has passes but no bit-planes; it is empty");
  if (!TakePlane(block.zero_planes, job)) return;
  std::vector<uint32_t>& lengths = tables_.words;
  job.extra = static_cast<uint32_t>(lengths.size());
  uint32_t passes = 0;
  for (uint32_t i = block.first_chunk; i != kNoIndex && packets_.chunk(i).layer < layers_; i = packets_.chunk(i).next) {
    const Chunk& chunk = packets_.chunk(i);
    AddRun(chunk, i == block.first_chunk);
    job.length += chunk.length;
    passes = chunk.first_pass + chunk.passes;
    if (!HasSeveralSegments(job.style)) continue;
    if (StartsSegment(job.style, chunk.first_pass)) lengths.push_back(0);
    lengths.back() += chunk.length;
  }
  const uint32_t possible = PossiblePasses(job);
  if (passes > possible) Warn(warnings_, "a code-block has more passes than its bit-planes hold; the rest are ignored");
  job.passes = static_cast<uint8_t>(std::min(passes, possible));
}

// Each HT set stands alone, so only the last that has bytes is decoded.
void BlockPlanner::FillHt(const CodeBlock& block, BlockJob& job) {
  const Chunk* cleanup = nullptr;
  for (uint32_t i = block.first_chunk; i != kNoIndex && packets_.chunk(i).layer < layers_; i = packets_.chunk(i).next) {
    if (const Chunk& chunk = packets_.chunk(i); chunk.first_pass % 3 == 0 && chunk.length != 0) cleanup = &chunk;
  }
  if (cleanup == nullptr || !TakePlane(block.zero_planes + cleanup->first_pass / 3, job)) return;
  if (!IsCleanupLength(cleanup->length)) {
    failure_ = Malformed("an HT cleanup segment of ", cleanup->length, " bytes");
    return;
  }
  AddRun(*cleanup, true);
  job.length = cleanup->length;
  job.passes = 1;
  for (uint32_t i = cleanup->next; i != kNoIndex && job.plane > 0; i = packets_.chunk(i).next) {
    const Chunk& chunk = packets_.chunk(i);
    if (chunk.layer >= layers_ || chunk.first_pass % 3 == 0) break;
    AddRun(chunk, false);
    job.extra += chunk.length;
    job.passes = static_cast<uint8_t>(job.passes + chunk.passes);
  }
  if (job.extra == 0) job.passes = 1;
}

Status BlockPlanner::Finish(const RequestState& request, uintptr_t pinned_allocation, uint32_t tile) {
  const std::span<ByteRange> runs = std::span(tables_.runs).subspan(first_run_);
  if (file_ == nullptr) J2K_TRY(FetchRuns(runs));
  ++tables_.needs.routes.on_host;
  if (runs.empty()) return {};
  JobTables::TilePayload payload{.origin = {static_cast<uint32_t>(first_block_), request.index, tile, too_deep_},
                                 .first_run = static_cast<uint32_t>(first_run_),
                                 .stretch = nullptr,
                                 .size = packed_size_,
                                 .pinned_allocation = pinned_allocation};
  if (runs.size() == tables_.blocks.size() - first_block_ && file_ != nullptr) {
    const uint8_t* begin = runs[0].data;
    const uint8_t* end = begin;
    for (const ByteRange& run : runs) {
      begin = std::min(begin, run.data);
      end = std::max(end, run.data + run.size);
    }
    // Packet headers come along; a partial decode leaves out whatever more there is.
    if (const auto size = static_cast<uint64_t>(end - begin);
        size <= packed_size_ + packed_size_ / 16 + 4 * runs.size()) {
      payload.stretch = begin;
      payload.size = size;
    }
  }
  tables_.tiles.push_back(payload);
  return {};
}

}  // namespace j2k
