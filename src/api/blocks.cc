// The code-block API: each block is checked, and then made a job like those of images.
#include "j2k/blocks.hpp"

#include <cmath>
#include <numeric>

#include "src/batch/decode_batch.h"
#include "src/batch/encode_batch.h"
#include "src/batch/surfaces.h"
#include "src/encode/settings.h"
#include "src/encode/tile_part_writer.h"
#include "src/tables/classic_contexts.h"
#include "src/wave/level_jobs.h"

namespace j2k {
namespace {

// More than a block's coefficients and its share of a bundle's scratch memory can take.
constexpr uint64_t kMostBytesPerBlock = 64 << 10;

// Gives the block's coefficients, with their pitch settled.
Result<Plane> CheckShape(const Block& block, const Engine& engine, Locator& locator) {
  const Plane& plane = block.coefficients;
  if (plane.width - 1 >= 1024 || plane.height - 1 >= 1024 || plane.width * plane.height > 4096) {
    return InvalidArgument("a block must have 1 to 1024 samples a side, and at most 4096");
  }
  if (block.magnitude_bits - 1 >= 31) return InvalidArgument("magnitude_bits must be from 1 to 31");
  if (block.step && !(*block.step >= 1e-30F && *block.step <= 1e30F))
    return InvalidArgument("a block's step must be positive");
  if (block.coder > Coder::kHt || block.subband > Subband::kHH)
    return InvalidArgument("a block has an unknown coder or subband");
  const PictureInfo picture{
      .channels = {{.width = plane.width, .height = plane.height, .depth = 32, .is_signed = true}},
      .type = SampleType::kI32};
  J2K_ASSIGN(const Surface surface, ResolveSurface({.planes = {plane}}, picture, engine, locator));
  return surface.planes[0];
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
BandView AddBlockJob(const Block& block, Bytes payload, uint32_t index, JobTables& fragment) {
  const Plane& plane = block.coefficients;
  const uint32_t size = std::accumulate(block.segments.begin(), block.segments.end(), 0U);
  BlockJob job{};
  job.pitch = static_cast<uint32_t>(RoundUp(uint64_t{4} * plane.width, 32));
  job.out = fragment.Allocate(uint64_t{job.pitch} * plane.height);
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
    job.extra = static_cast<uint32_t>(fragment.words.size());
    fragment.words.insert(fragment.words.end(), block.segments.begin(), block.segments.end());
  }
  const auto number = static_cast<uint32_t>(fragment.blocks.size());
  const uint8_t* data = payload.data() + block.offset;
  fragment.tiles.push_back({{number, index, kNoIndex, false}, number, data, size, 0});
  fragment.runs.push_back({data, size});
  fragment.blocks.push_back(job);
  return {job.out, job.pitch, block.step.value_or(0) / 2};
}

// Moves the coefficients to the caller's memory: integers through a clamp that is too wide to bite, floats as they are.
void AddStoreJob(const Block& block, const Plane& plane, BandView view, const PlanOptions& options,
                 JobTables& fragment) {
  const Rect area{0, 0, plane.width, plane.height};
  WaveletJob job = MakeLevelJob(area, area, 0, options);
  job.first_component = static_cast<uint32_t>(fragment.components.size());
  job.pixel_stride = job.sample_bytes = 4;
  const bool floats = block.step.has_value();
  fragment.synthesis.push_back(
      {job, {0, {false, floats, false, static_cast<uint8_t>(floats ? 0 : 1)}}, SlicesOf(job, options)});
  fragment.components.push_back(
      {{{view}, {reinterpret_cast<uintptr_t>(plane.data), plane.pitch, INT32_MAX, 0, 0, 0}}, Base::kCaller});
  fragment.zero_row_bytes = std::max(fragment.zero_row_bytes, 4 * plane.width);
}

class BlockItem final : public EncodeItem {
 public:
  BlockItem(Block& block, const Plane& plane, const PlanOptions& options) : block_(block) {
    const Rect area{0, 0, plane.width, plane.height};
    const BandView buffer = tables.AddBuffer(area, 1);
    // Floats too are loaded as integers, which keeps their bits.
    tables.AddAnalysis(area, {1, {false, false, false, 1}}, 4, 4, options);
    tables.components.push_back({{{buffer}, {reinterpret_cast<uintptr_t>(plane.data), plane.pitch, INT32_MAX, 0, 0, 0}},
                                 EncodeTables::Component::kCaller});
    tables.classic = block.coder == Coder::kClassic;
    const uint8_t style = StyleBits(block.block_style);
    tables.AddBlock({buffer.offset, buffer.pitch, 0, 0, static_cast<uint16_t>(plane.width),
                     static_cast<uint16_t>(plane.height), static_cast<uint8_t>(block.magnitude_bits),
                     block.step.has_value(), block.passes == 3, block.block_style.causal, 3, style,
                     static_cast<Orientation>(block.subband), tables.classic && HasSeveralSegments(style)});
    tables.bands = 1;
  }

  void Quantize(std::span<BandCoding> bands) const override {
    bands[0] = {1 / block_.step.value_or(1), block_.magnitude_bits};
  }

  Result<bool> Pack(const CodedBlocks& coded) override {
    if (coded.blocks[0].overflow)
      return InvalidArgument("a coefficient needs more than the block's ", block_.magnitude_bits, " magnitude bits");
    const BlockCode code = CodeOf(tables, coded, 0, block_.magnitude_bits);
    block_.segments.clear();
    for (uint32_t first = 0, end = 0; first < code.passes; first = end) {
      end = code.SegmentEnd(first, code.passes);
      block_.segments.push_back(code.SizeAfter(end) - code.SizeAfter(first));
    }
    block_.passes = code.passes;
    block_.zero_planes = code.passes != 0 ? code.zero_planes : block_.magnitude_bits - 1;
    tables.classic ? assembly.AddPiece(tables.blocks[0], 0, code.size) : assembly.AddBlock(0, code.size);
    return true;
  }

 private:
  Block& block_;
};

// One wave's output is the payload as it is. Those of several are joined.
Result<Buffer> JoinPayload(const Context& context, std::span<const EncodedImage> results, Memory memory,
                           Stream stream) {
  std::vector<Buffer> runs;
  size_t size = 0;
  for (const EncodedImage& result : results) {
    if (result.bytes.size() == 0) continue;
    size += result.bytes.size();
    if (!runs.empty() && Access::AllocationOf(runs.back()) == Access::AllocationOf(result.bytes)) {
      Access::Extend(runs.back(), result.bytes.size());
    } else {
      runs.push_back(result.bytes);
    }
  }
  if (runs.size() == 1) return runs[0];
  J2K_ASSIGN(Buffer payload, context.Allocate(memory, size));
  uint8_t* next = payload.data();
  for (const Buffer& run : runs)
    J2K_TRY(context.Copy(std::exchange(next, next + run.size()), run.data(), run.size(), stream));
  return payload;
}

}  // namespace

Result<std::vector<Status>> DecodeBlocks(const Context& context, std::span<const uint8_t> payload,
                                         std::span<const Block> blocks, const BatchOptions& options) noexcept {
  return Guarded([&]() -> Result<std::vector<Status>> {
    const std::shared_ptr<Engine>& engine = Access::EngineOf(context);
    J2K_TRY(engine->Admit(options.stream).status());
    Locator locator(engine->executor());
    J2K_TRY(locator.LocateInput(payload).status());
    const PlanOptions& plan = engine->executor().traits().plan;
    const size_t per_wave = std::max<size_t>(engine->wave_bytes() / kMostBytesPerBlock, 1);
    DecodeBatch batch(engine, blocks.size(), false);
    std::unique_ptr<Workspace> workspace = engine->TakeWorkspace();
    for (size_t first = 0; first < blocks.size(); first += per_wave) {
      std::vector<uint32_t> indices;
      workspace->wave.PlanJobs(plan, 1, engine->threads(), [&](size_t, JobTables& fragment) {
        for (auto i = static_cast<uint32_t>(first); i < std::min(first + per_wave, blocks.size()); ++i) {
          const Block& block = blocks[i];
          const Result<Plane> plane = CheckShape(block, *engine, locator);
          batch.Fail(i, plane.ok() && block.passes > 0 ? CheckSegments(block, payload.size()) : plane.status());
          if (!batch.results()[i].status.ok()) continue;
          AddStoreJob(block, *plane, block.passes > 0 ? AddBlockJob(block, payload, i, fragment) : BandView{}, plan,
                      fragment);
          indices.push_back(i);
        }
      });
      if (!workspace->wave.Place()) return InvalidArgument("the blocks' segments are too long");
      J2K_TRY(batch.Start(workspace->wave, std::move(indices), options));
    }
    engine->GiveBack(std::move(workspace));
    batch.Wait();
    std::vector<Status> statuses;
    statuses.reserve(blocks.size());
    for (DecodedImage& result : batch.results()) statuses.push_back(std::move(result.status));
    return statuses;
  });
}

Result<EncodedBlocks> EncodeBlocks(const Context& context, std::span<Block> blocks, Memory memory,
                                   const BatchOptions& options) noexcept {
  return Guarded([&]() -> Result<EncodedBlocks> {
    const std::shared_ptr<Engine>& engine = Access::EngineOf(context);
    J2K_TRY(engine->Admit(options.stream).status());
    J2K_ASSIGN(memory, engine->Resolve(memory));
    EncodeBatch batch(engine, blocks.size(), false);
    batch.Start(
        [&](size_t i, EncodedImage& result, Locator& locator) -> Result<std::unique_ptr<EncodeItem>> {
          result.memory = memory;
          J2K_ASSIGN(const Plane plane, CheckShape(blocks[i], *engine, locator));
          if (blocks[i].coder == Coder::kHt && blocks[i].passes > 1 && blocks[i].passes != 3)
            return InvalidArgument("a block to encode takes 1 or 3 passes");
          return std::unique_ptr<EncodeItem>(
              std::make_unique<BlockItem>(blocks[i], plane, engine->executor().traits().plan));
        },
        options);
    batch.Wait();
    EncodedBlocks encoded;
    J2K_ASSIGN(encoded.payload, JoinPayload(context, batch.results(), memory, options.stream));
    uint64_t offset = 0;
    for (size_t i = 0; i < blocks.size(); ++i) {
      const EncodedImage& result = batch.results()[i];
      encoded.statuses.push_back(result.status);
      blocks[i].offset = std::exchange(offset, offset + result.bytes.size());
      if (result.status.ok()) continue;
      blocks[i].passes = 0;
      blocks[i].segments.clear();
    }
    return encoded;
  });
}

}  // namespace j2k
