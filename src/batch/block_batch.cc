#include "src/batch/block_batch.h"

#include <functional>
#include <map>

#include "src/batch/course.h"
#include "src/batch/lone_blocks.h"

namespace j2k {
namespace {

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

// LoneBlock is BlockToDecode or BlockToEncode.
template <class LoneBlock>
class BlockBatch final : public Batch<BareResult> {
 public:
  using Opener = std::function<Status(LoneBlock&, RequestState&, const Plane&)>;

  BlockBatch(std::shared_ptr<Engine> engine, std::span<const Block> blocks, Opener open)
      : Batch(std::move(engine), blocks.size(), Stage::kPlan, {}),
        blocks_(blocks),
        open_(std::move(open)),
        states_(blocks.size()),
        pieces_(blocks.size()) {}
  BlockBatch(const BlockBatch&) = delete;
  BlockBatch& operator=(const BlockBatch&) = delete;
  ~BlockBatch() override { Wait(); }

  Result<std::vector<Status>> RunAndWait(const BatchOptions& options) {
    J2K_TRY(Submit(options));
    Wait();
    std::vector<Status> statuses;
    statuses.reserve(blocks_.size());
    for (BareResult& result : results()) statuses.push_back(std::move(result.status));
    return statuses;
  }

  [[nodiscard]] std::span<const LoneBlock> pieces() const { return pieces_; }

 private:
  Result<uint64_t> Open(uint32_t index, Opening& opening) override {
    states_[index].index = index;
    J2K_ASSIGN(const Plane plane, CheckShape(blocks_[index], engine(), opening.outputs));
    J2K_TRY(open_(pieces_[index], states_[index], plane));
    return uint64_t{0};
  }

  void Dispatch(std::span<const uint32_t> requests) override {
    std::vector<Piece*> pieces;
    for (const uint32_t i : requests) {
      if (results()[i].status.ok()) pieces.push_back(&pieces_[i]);
    }
    Run(pieces);
  }

  std::span<const Block> blocks_;
  Opener open_;
  std::vector<RequestState> states_;
  std::vector<LoneBlock> pieces_;
};

// The blocks that one wave has made, which lie one after another from the start of its memory.
struct WaveBytes {
  Buffer first;
  size_t size = 0;
  size_t offset = 0;  // In the payload.
};

// One wave's output is the payload as it is, and those of several are joined. It sets the blocks' offsets.
Result<Buffer> JoinPayload(Engine& engine, std::span<const BlockToEncode> pieces, std::span<Block> blocks,
                           Memory memory, Stream stream) {
  std::vector<WaveBytes> waves;
  std::map<const Allocation*, size_t> places;
  for (const BlockToEncode& piece : pieces) {
    const Buffer& bytes = piece.bytes();
    if (bytes.size() == 0) continue;
    const auto [place, added] = places.emplace(Access::AllocationOf(bytes), waves.size());
    if (added) waves.push_back({.first = bytes});
    waves[place->second].size += bytes.size();
  }
  size_t size = 0;
  for (WaveBytes& wave : waves) wave.offset = std::exchange(size, size + wave.size);
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Buffer& bytes = pieces[i].bytes();
    const WaveBytes* wave = bytes.size() != 0 ? &waves[places[Access::AllocationOf(bytes)]] : nullptr;
    blocks[i].offset = wave != nullptr ? wave->offset + (bytes.data() - wave->first.data()) : 0;
  }
  if (waves.size() == 1) return Access::Resized(waves[0].first, size);
  J2K_ASSIGN(SharedAllocation payload, engine.scheduler().Acquire({memory, size}));
  for (const WaveBytes& wave : waves)
    J2K_TRY(engine.executor().Copy(payload->data() + wave.offset, wave.first.data(), wave.size, stream));
  return Access::MakeBuffer(std::move(payload), 0, size);
}

}  // namespace

Result<std::vector<Status>> DecodeLoneBlocks(const std::shared_ptr<Engine>& engine, Bytes payload,
                                             std::span<const Block> blocks, const BatchOptions& options) {
  J2K_TRY(engine->CheckProcess());
  J2K_TRY(Locator(engine->executor()).LocateInput(payload).status());
  BlockBatch<BlockToDecode> batch(engine, blocks, [&](BlockToDecode& piece, RequestState& state, const Plane& plane) {
    return piece.Open(state, blocks[state.index], plane, payload);
  });
  return batch.RunAndWait(options);
}

Result<EncodedBlocks> EncodeLoneBlocks(const std::shared_ptr<Engine>& engine, std::span<Block> blocks, Memory memory,
                                       const BatchOptions& options) {
  J2K_ASSIGN(memory, engine->Resolve(memory));
  BlockBatch<BlockToEncode> batch(engine, blocks, [&](BlockToEncode& piece, RequestState& state, const Plane& plane) {
    return piece.Open(state, blocks[state.index], plane, memory);
  });
  EncodedBlocks encoded;
  J2K_ASSIGN(encoded.statuses, batch.RunAndWait(options));
  J2K_ASSIGN(encoded.payload, JoinPayload(*engine, batch.pieces(), blocks, memory, options.stream));
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (encoded.statuses[i].ok()) continue;
    blocks[i].passes = 0;
    blocks[i].segments.clear();
  }
  return encoded;
}

}  // namespace j2k
