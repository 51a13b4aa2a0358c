#include "src/batch/decode_batch.h"

#include <algorithm>
#include <array>

#include "src/decode/output_plan.h"

namespace j2k {
namespace {

constexpr size_t kManyResults = 512;
constexpr std::array kDecodeStages = {
    Stage::kParse,        Stage::kPlan,       Stage::kUpload,  Stage::kClassicBlocks, Stage::kHtCleanup,
    Stage::kHtRefinement, Stage::kDequantize, Stage::kWavelet, Stage::kStore,         Stage::kReadback};

bool NeedsMemory(const Surface& wanted) { return wanted.planes.empty() && wanted.buffer.data() == nullptr; }

}  // namespace

DecodeBatch::DecodeBatch(std::shared_ptr<Engine> engine, std::span<const DecodeRequest> requests, bool timings)
    : Batch(std::move(engine), requests.size(), Stage::kParse,
            std::span(kDecodeStages).first(timings ? kDecodeStages.size() : 0)),
      requests_(requests),
      allocated_(requests.size()) {}

// Many results are better freed by the threads that allocated them. Their buffers all go back under one lock.
DecodeBatch::~DecodeBatch() {
  Wait();
  if (results().size() < kManyResults || !engine().executor().pools().InOwnProcess()) return;
  for (size_t i = 0; i < allocated_.size(); ++i) {
    if (allocated_[i]) results()[i].surface.buffer = {};
  }
  static_cast<void>(Guarded([&] {
    const size_t tasks = engine().threads().threads();
    engine().threads().InShares()(tasks, [&](size_t task) {
      for (size_t i = results().size() * task / tasks; i < results().size() * (task + 1) / tasks; ++i)
        results()[i] = {};
    });
    return Status();
  }));
}

void DecodeBatch::Begin() {
  if (workspace().decodes.size() < requests_.size()) workspace().decodes.resize(requests_.size());
  std::vector<uint32_t> partial;
  for (uint32_t i = 0; i < requests_.size(); ++i) {
    if (!requests_[i].bytes.empty() && (requests_[i].options.region || requests_[i].options.tile)) partial.push_back(i);
  }
  const auto place = [&](uint32_t i) {
    return std::pair(reinterpret_cast<uintptr_t>(requests_[i].bytes.data()), requests_[i].bytes.size());
  };
  std::ranges::sort(partial, {}, place);
  for (size_t i = 1; i < partial.size(); ++i) {
    if (place(partial[i]) != place(partial[i - 1])) continue;
    shared_files_.resize(requests_.size());
    std::shared_ptr<SharedFile>& earlier = shared_files_[partial[i - 1]];
    if (earlier == nullptr) earlier = std::make_shared<SharedFile>();
    shared_files_[partial[i]] = earlier;
  }
}

Result<const ParsedFile*> DecodeBatch::OpenFile(uint32_t index, Locator& locator, uint64_t& held) {
  const DecodeRequest& request = requests_[index];
  DecodeState& state = StateOf(index);
  J2K_ASSIGN(const ParsedFile* kept, FileOfRequest(request.bytes, request.image));
  const Bytes bytes = kept != nullptr ? kept->source().memory() : request.bytes;
  J2K_ASSIGN(state.request.pinned_allocation, locator.LocateInput(bytes));
  SharedFile* shared = shared_files_.empty() ? nullptr : shared_files_[index].get();
  state.request.share_tiles = kept != nullptr || shared != nullptr;
  if (kept != nullptr) return kept;
  const auto parse = [&](std::optional<ParsedFile>& file) {
    J2K_TRY(file.emplace(Source(bytes), engine().limits()).Open(nullptr));
    held += file->memory();
    return Status();
  };
  if (shared == nullptr) {
    J2K_TRY(parse(state.own_file));
    return &*state.own_file;
  }
  const std::scoped_lock lock(shared->mutex);
  if (!shared->file) shared->status = Guarded([&] { return parse(shared->file); });
  J2K_TRY(shared->status);
  return &*shared->file;
}

Result<uint64_t> DecodeBatch::Open(uint32_t index, Locators& locators) {
  if (workspace().decodes[index] == nullptr) workspace().decodes[index] = std::make_unique<DecodeState>();
  const DecodeRequest& request = requests_[index];
  DecodedImage& result = results()[index];
  OpenRequest& open = StateOf(index).request;
  open.index = index;
  open.failed = false;
  open.blocks = open.work = 0;
  open.tile_cache = &engine().tiles();

  uint64_t held = 0;
  J2K_ASSIGN(const ParsedFile* file, OpenFile(index, locators.inputs, held));
  result.warnings = file->warnings();
  const Layout layout = KeepsSubsampling(request.output) ? Layout::kPlanar : Layout::kInterleaved;
  J2K_ASSIGN(open.picture, ResolvePicture(*file, request.options, layout, result.warnings, request.output));
  result.picture = open.picture.Describe();
  J2K_ASSIGN(result.surface, ResolveSurface(request.output, result.picture, engine(), locators.outputs));
  open.surface = &result.surface;
  open.output_plan = nullptr;
  if (Converts(request.output)) {
    J2K_ASSIGN(open.output_plan, PlanOutput(open.picture, result.picture, result.surface));
    result.surface.function = {};
    result.surface.parameters = {};
  }
  open.staged = engine().MustStage(result.surface.memory);
  StateOf(index).piece = PicturePiece(open, open.picture.region);
  StateOf(index).closes = held > kLargestIdleFile;
  return held;
}

void DecodeBatch::Dispatch(std::span<const uint32_t> requests) {
  std::vector<uint32_t> unallocated;
  std::vector<Piece*> pieces;
  pieces.reserve(requests.size());
  for (const uint32_t i : requests) {
    if (!results()[i].status.ok()) continue;
    if (NeedsMemory(requests_[i].output)) {
      unallocated.push_back(i);
    } else {
      pieces.push_back(&StateOf(i).piece);
    }
  }
  AllocateAndRun(std::move(unallocated), std::move(pieces));
  for (const uint32_t i : requests) Close(i);
}

// Surfaces are allocated only while they leave room for a wave. If they do not all, the smallest go first, and the rest
// wait until those have been run. So a picture that fills the budget costs only itself.
void DecodeBatch::AllocateAndRun(std::vector<uint32_t> unallocated, std::vector<Piece*> pieces) {
  const auto size_of = [&](uint32_t i) { return PackedSize(results()[i].surface); };
  const auto side_of = [&](uint32_t i) { return results()[i].surface.memory == Memory::kDevice ? 1 : 0; };
  const Pools& pools = engine().executor().pools();
  const uint64_t wave_bytes = engine().WaveLimits().arena_bytes;
  const auto room_in = [&](Memory memory) {
    const uint64_t spare = pools.Spare(memory);
    return spare - std::min(wave_bytes, spare / 2);
  };
  std::array<uint64_t, 2> wanted{};
  for (const uint32_t i : unallocated) wanted[side_of(i)] = SaturatingAdd(wanted[side_of(i)], size_of(i));
  if (!unallocated.empty() && (wanted[0] > room_in(Memory::kHost) || wanted[1] > room_in(Memory::kDevice))) {
    Run(std::exchange(pieces, {}));
    std::ranges::stable_sort(unallocated, {}, size_of);
  }
  for (size_t next = 0; next < unallocated.size();) {
    std::array room = {room_in(Memory::kHost), room_in(Memory::kDevice)};
    for (const size_t first = next; next < unallocated.size(); ++next) {
      const uint32_t i = unallocated[next];
      uint64_t& left = room[side_of(i)];
      if (next > first && size_of(i) > left) break;
      left -= std::min<uint64_t>(left, size_of(i));
      Fail(StateOf(i).request, Guarded([&] { return Allocate(i); }));
      pieces.push_back(&StateOf(i).piece);
    }
    Run(std::exchange(pieces, {}));
  }
  Run(pieces);
}

Status DecodeBatch::Allocate(uint32_t index) {
  Surface& surface = results()[index].surface;
  const size_t size = PackedSize(surface);
  const uint64_t tag = surface.memory == Memory::kDevice ? caller().tag : 0;
  J2K_ASSIGN(SharedAllocation allocation, Acquire({surface.memory, size, tag}));
  costs().Count(*allocation);
  PlaceIn(Access::MakeBuffer(std::move(allocation), 0, size), surface);
  allocated_[index] = true;
  return {};
}

void DecodeBatch::Close(uint32_t index) {
  if (!shared_files_.empty()) shared_files_[index].reset();
  if (workspace().decodes[index] == nullptr) return;
  DecodeState& state = StateOf(index);
  DecodedImage& result = results()[index];
  result.blocks = state.request.blocks;
  result.work = state.request.work;
  if (state.closes || state.request.share_tiles || !result.status.ok()) state.own_file.reset();
}

void DecodeBatch::TakeNote(const PlanNote& note) {
  DecodedImage& result = results()[note.request->index];
  for (const std::string& warning : note.warnings) Warn(result.warnings, warning);
  result.partial = result.partial || note.partial;
}

void DecodeBatch::Withhold(size_t index) noexcept {
  if (allocated_[index]) results()[index].surface = {};
}

}  // namespace j2k
