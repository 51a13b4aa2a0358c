#include "src/batch/lone_blocks.h"

#include <numeric>

#include "src/encode/settings.h"
#include "src/encode/tile_part_writer.h"
#include "src/tables/classic_contexts.h"
#include "src/wave/level_jobs.h"

namespace j2k {
namespace {

// The arena holds a block's coefficients, and the coder's state for up to 31 bit-planes.
PieceCost CostOfBlock(const Plane& plane) {
  const uint64_t samples = uint64_t{plane.width} * plane.height;
  return {.samples = samples, .arena_bytes = 16 * samples + 1024, .table_bytes = 512};
}

Status CheckSegments(const Block& block, size_t payload_size) {
  const bool ht = block.coder == Coder::kHt;
  if (block.zero_planes >= block.magnitude_bits) return Malformed("a block skips all of its bit-planes");
  if (block.passes > (ht ? 3 : 3 * (block.magnitude_bits - 1 - block.zero_planes) + 1))
    return Malformed("a block has too many passes");
  size_t segments = ht ? std::min(block.passes, 2U) : 0;
  for (uint32_t pass = 0; !ht && pass < block.passes; ++pass)
    segments += StartsSegment(StyleBits(block.block_style), pass) ? 1 : 0;
  if (block.segments.size() != segments)
    return InvalidArgument("a block has ", block.segments.size(), " segments, and its passes make ", segments);
  if (ht && (block.segments[0] < 2 || block.segments[0] > 65534))
    return Malformed("an HT cleanup segment of ", block.segments[0], " bytes");
  const uint64_t size = std::accumulate(block.segments.begin(), block.segments.end(), uint64_t{0});
  if (size > INT32_MAX || SaturatingAdd(block.offset, size) > payload_size)
    return Truncated("a block's segments reach past the end of the payload");
  return {};
}

// Decodes the block into a buffer of its own, and gives a view of that.
BandView AddBlockJob(const Block& block, Bytes payload, uint32_t index, JobTables& tables) {
  const Plane& plane = block.coefficients;
  const uint32_t size = std::accumulate(block.segments.begin(), block.segments.end(), 0U);
  BlockJob job{};
  job.pitch = static_cast<uint32_t>(RoundUp(uint64_t{4} * plane.width, 32));
  job.out = tables.Allocate(uint64_t{job.pitch} * plane.height);
  job.width = static_cast<uint16_t>(plane.width);
  job.height = static_cast<uint16_t>(plane.height);
  job.plane = static_cast<uint8_t>(block.magnitude_bits - 1 - block.zero_planes);
  job.passes = static_cast<uint8_t>(block.passes);
  job.magnitude_bits = static_cast<uint8_t>(block.magnitude_bits);
  job.style = StyleBits(block.block_style);
  job.orientation = static_cast<Orientation>(block.subband);
  job.format = block.step ? CoefficientFormat::kIrreversibleFloat : CoefficientFormat::kReversible32;
  job.length = block.coder == Coder::kHt ? block.segments[0] : size;
  if (block.coder == Coder::kHt) {
    job.style |= style::kHt;
    job.extra = size - job.length;
    if (job.extra == 0 || job.plane == 0) job.passes = 1;
  } else {
    job.extra = static_cast<uint32_t>(tables.words.size());
    tables.words.insert(tables.words.end(), block.segments.begin(), block.segments.end());
  }
  const auto number = static_cast<uint32_t>(tables.blocks.size());
  const uint8_t* data = payload.data() + block.offset;
  tables.tiles.push_back({{number, index, kNoTile, false}, number, data, size, 0});
  tables.runs.push_back({data, size});
  tables.blocks.push_back(job);
  return {job.out, job.pitch, block.step.value_or(0) / 2};
}

// Moves the coefficients to the caller's memory: integers through a clamp that is too wide to bite, floats as they are.
void AddStoreJob(const Block& block, const Plane& plane, BandView view, const PlanOptions& options, JobTables& tables) {
  const Rect area{0, 0, plane.width, plane.height};
  WaveletJob job = MakeLevelJob(area, area, 0, options);
  job.first_component = static_cast<uint32_t>(tables.components.size());
  job.pixel_stride = job.sample_bytes = 4;
  const bool floats = block.step.has_value();
  tables.synthesis.push_back(
      {job, {0, {false, floats, false, static_cast<uint8_t>(floats ? 0 : 1)}}, SlicesOf(job, options)});
  tables.components.push_back(
      {{{view}, {reinterpret_cast<uintptr_t>(plane.data), plane.pitch, INT32_MAX, 0, 0, 0}}, Base::kCaller});
  tables.zero_row_bytes = std::max(tables.zero_row_bytes, 4 * plane.width);
}

}  // namespace

Status BlockToDecode::Open(RequestState& state, const Block& block, const Plane& plane, Bytes payload) {
  request = &state;
  cost = CostOfBlock(plane);
  block_ = &block;
  plane_ = plane;
  payload_ = payload;
  return block.passes > 0 ? CheckSegments(block, payload.size()) : Status();
}

Status BlockToDecode::Plan(uint32_t /*first*/, uint32_t /*end*/, const PlanOptions& options, JobTables& tables) {
  const Extent blocks{static_cast<uint32_t>(tables.blocks.size()), block_->passes > 0 ? 1U : 0U};
  if (!options.for_warps) tables.feeds.emplace_back()[0].blocks = blocks;
  const BandView view = block_->passes > 0 ? AddBlockJob(*block_, payload_, request->index, tables) : BandView{};
  AddStoreJob(*block_, plane_, view, options, tables);
  tables.uses_surfaces = true;
  return {};
}

Status BlockToEncode::Open(RequestState& state, Block& block, const Plane& plane, Memory output) {
  if (block.coder == Coder::kHt && block.passes > 1 && block.passes != 3)
    return InvalidArgument("a block to encode takes 1 or 3 passes");
  request = &state;
  kind = {.output = output, .classic = block.coder == Coder::kClassic};
  cost = CostOfBlock(plane);
  block_ = &block;
  plane_ = plane;
  return {};
}

Status BlockToEncode::Plan(uint32_t /*first*/, uint32_t /*end*/, const PlanOptions& options, JobTables& tables) {
  const Block& block = *block_;
  const Rect area{0, 0, plane_.width, plane_.height};
  const uint32_t fault = tables.AddCoder(*this, 0).surveys.offset;
  tables.AddBands(1)[0] = {1 / block.step.value_or(1), block.magnitude_bits};
  tables.uses_surfaces = true;
  // Floats too are loaded as integers, which keeps their bits.
  const BandView buffer = AddBandBuffer(area, 1, 4, tables);
  AddAnalysis(area, {1, {false, false, false, 1}}, 4, 4, options, tables);
  const SampleSource source{.address = reinterpret_cast<uintptr_t>(plane_.data),
                            .pitch = plane_.pitch,
                            .max = INT32_MAX,
                            .bias = 0,
                            .fault = fault,
                            .is_i16 = 0,
                            .range = 0};
  tables.analysis_components.push_back({{{buffer}, source, {}}, Base::kCaller});
  const uint8_t style = StyleBits(block.block_style);
  tables.AddEncodeJob({.in = buffer.offset,
                       .pitch = buffer.pitch,
                       .slot = 0,
                       .band = 0,
                       .width = static_cast<uint16_t>(plane_.width),
                       .height = static_cast<uint16_t>(plane_.height),
                       .most_bits = static_cast<uint8_t>(block.magnitude_bits),
                       .irreversible = block.step.has_value(),
                       .refine = block.passes == 3,
                       .causal = block.block_style.causal,
                       .style = style,
                       .orientation = static_cast<Orientation>(block.subband),
                       .listed = kind.classic && HasSeveralSegments(style)},
                      kind.classic);
  return {};
}

Result<bool> BlockToEncode::Pack(const CodedBlocks& coded, std::span<BandCoding> /*bands*/, Assembly& assembly) {
  Block& block = *block_;
  if (coded.blocks[0].overflow)
    return InvalidArgument("a coefficient needs more than the block's ", block.magnitude_bits, " magnitude bits");
  const BlockCode code = CodeOf(coded, 0, block.magnitude_bits);
  block.segments.clear();
  for (uint32_t first = 0, end = 0; first < code.passes; first = end) {
    end = code.SegmentEnd(first, code.passes);
    block.segments.push_back(code.SizeAfter(end) - code.SizeAfter(first));
  }
  block.passes = code.passes;
  block.zero_planes = code.passes != 0 ? code.zero_planes : block.magnitude_bits - 1;
  assembly.AddBlock(coded, 0, 0, code.size);
  return true;
}

Status BlockToEncode::Deliver(Buffer bytes) {
  bytes_ = std::move(bytes);
  return {};
}

}  // namespace j2k
