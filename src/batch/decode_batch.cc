#include "src/batch/decode_batch.h"

#include <algorithm>
#include <array>

#include "src/batch/decode_opener.h"
#include "src/batch/device_file.h"
#include "src/batch/tile_lookup.h"

namespace j2k {
namespace {

constexpr size_t kManyResults = 512;
// A request whose tiles would hold more of the host's memory than this is planned on the host, a few at a time.
constexpr uint64_t kMostFoundBytes = 64 << 20;
constexpr std::array kDecodeStages = {
    Stage::kParse,        Stage::kPlan,       Stage::kUpload,  Stage::kClassicBlocks, Stage::kHtCleanup,
    Stage::kHtRefinement, Stage::kDequantize, Stage::kWavelet, Stage::kStore,         Stage::kReadback};

bool NeedsMemory(const Surface& wanted) { return wanted.planes.empty() && wanted.buffer.data() == nullptr; }

void AddPieces(DecodeState& state, std::vector<Piece*>& pieces) {
  pieces.push_back(&state.piece);
  for (const std::unique_ptr<Piece>& piece : state.request.padding) pieces.push_back(piece.get());
}

// Gives a result its first values, and keeps the memory of its lists.
void Reset(DecodedImage& result, Backend backend) {
  std::vector<ChannelInfo> channels = std::move(result.picture.channels);
  Surface surface{.planes = std::move(result.surface.planes),
                  .scale = std::move(result.surface.scale),
                  .offset = std::move(result.surface.offset)};
  channels.clear();
  surface.planes.clear();
  surface.scale.clear();
  surface.offset.clear();
  result = {.status = {},
            .backend = backend,
            .warnings = {},
            .picture = {.channels = std::move(channels)},
            .surface = std::move(surface)};
}

}  // namespace

std::span<const Stage> DecodeStages(bool timings) {
  return std::span(kDecodeStages).first(timings ? kDecodeStages.size() : 0);
}

DecodeBatch::DecodeBatch(const std::shared_ptr<Engine>& engine, std::span<const DecodeRequest> requests, bool timings,
                         bool reads_cells)
    : Batch(engine, requests.size(), Stage::kParse, DecodeStages(timings),
            requests.size() >= kManyResults ? engine->TakeResults() : std::vector<DecodedImage>()),
      requests_(requests),
      reads_cells_(reads_cells),
      allocated_(requests.size()) {}

// Many results are kept for the next batch if they come from shapes, and are else better freed by the threads that
// allocated them. Their buffers all go back under one lock.
DecodeBatch::~DecodeBatch() {
  Wait();
  if (results().size() < kManyResults || !engine().executor().pools().InOwnProcess()) return;
  for (DecodedImage& result : results()) {
    if (result.surface.buffer.data() != nullptr) result.surface.buffer = {};
  }
  if (all_shaped_) {
    engine().GiveBack(TakeResults());
    return;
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
  if (shapes().enabled()) shaped_.resize(requests_.size());
  std::vector<uint32_t> partial;
  for (uint32_t i = 0; i < requests_.size(); ++i) {
    const DecodeOptions& options = requests_[i].options;
    if (!requests_[i].bytes.empty() && (options.region || options.padded_region || options.tile)) partial.push_back(i);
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

void DecodeBatch::End() {
  shaped_.clear();
  costs().counts.bytes_read_back += read_back_;
}

Result<const ParsedFile*> DecodeBatch::ParseFile(uint32_t index, uint64_t& held) {
  OpenRequest& open = StateOf(index).request;
  const auto parse = [&](std::optional<ParsedFile>& file) {
    J2K_TRY(file.emplace(open.source, engine().limits()).Open(nullptr));
    held += file->memory();
    return Status();
  };
  SharedFile* shared = shared_files_.empty() ? nullptr : shared_files_[index].get();
  if (shared == nullptr) {
    J2K_TRY(parse(open.own_file));
    return &*open.own_file;
  }
  open.share_tiles = true;
  const std::scoped_lock lock(shared->mutex);
  if (!shared->file) shared->status = Guarded([&] { return parse(shared->file); });
  J2K_TRY(shared->status);
  return &*shared->file;
}

Result<uint64_t> DecodeBatch::Open(uint32_t index, Opening& opening) {
  Reset(results()[index], engine().executor().traits().backend);
  if (workspace().decodes[index] == nullptr) workspace().decodes[index] = std::make_unique<DecodeState>();
  const DecodeRequest& request = requests_[index];
  OpenRequest& open = StateOf(index).request;
  open.index = index;
  open.failed = open.share_tiles = open.input.on_device = false;
  open.blocks.store(0, std::memory_order_relaxed);
  open.work.store(0, std::memory_order_relaxed);
  open.tile_cache = &engine().tiles();
  open.shape = nullptr;
  open.padding.clear();
  open.pinned_allocation = 0;
  open.found.clear();

  J2K_ASSIGN(const ParsedFile* kept, FileOfRequest(request.bytes, request.image));
  const Bytes bytes = kept != nullptr ? kept->source().memory() : request.bytes;
  open.input.file = bytes.data();
  J2K_ASSIGN(open.input.allocation, opening.inputs.LocateOnDevice(request.bytes));
  if (open.input.allocation != 0) {
    has_device_files_ = open.input.on_device = true;
    return 0;
  }
  J2K_ASSIGN(open.pinned_allocation, opening.inputs.LocateInput(bytes));
  open.input.allocation = open.pinned_allocation;
  open.source = kept != nullptr ? kept->source() : Source(bytes);
  return OpenFound(index, kept, opening);
}

Result<uint64_t> DecodeBatch::OpenFound(uint32_t index, const ParsedFile* kept, Opening& opening) {
  DecodeState& state = StateOf(index);
  OpenRequest& open = state.request;
  DecodedImage& result = results()[index];
  DecodeOpener opener(engine(), requests_[index], opening);
  const DecodeRequest* next = index + 1 < requests_.size() ? &requests_[index + 1] : nullptr;
  const DecodeShape* shape =
      opener.FindShape(open, kept != nullptr ? kept->given_limits() : engine().limits(), next, shapes());
  uint64_t held = open.input.stream.memory();
  state.closes = true;
  if (shape != nullptr) {
    shaped_[index] = {shape, open.source};
    result.blocks = shape->tiles().blocks();
    J2K_TRY(opener.OpenWith(*shape, result, open, state.piece));
  } else {
    all_shaped_.store(false, std::memory_order_relaxed);
    open.share_tiles = kept != nullptr;
    J2K_ASSIGN(const ParsedFile* file, kept != nullptr ? kept : ParseFile(index, held));
    J2K_TRY(opener.OpenWith(*file, result, open, state.piece));
    if (kept != nullptr && shapes().enabled()) held += OpenWindows(index, *kept, opening);
  }
  state.closes = held > kLargestIdleFile || !open.source.in_memory() || kept != nullptr;
  return held;
}

uint64_t DecodeBatch::OpenWindows(uint32_t index, const ParsedFile& file, Opening& opening) {
  OpenRequest& open = StateOf(index).request;
  PicturePiece& piece = StateOf(index).piece;
  if (piece.parts == 0 || !(reads_cells_ || TileLookup::IsResident(file, engine()))) return 0;
  const std::optional<uint64_t> room = TileLookup::RoomFor(file, piece.tiles, engine());
  const uint64_t held = room.value_or(0) + piece.parts * sizeof(FoundTile);
  if (!room || held > std::min(kMostFoundBytes, engine().WaveLimits().table_bytes / 4)) return 0;

  std::shared_ptr<uint8_t[]> bytes = *room != 0 ? AllocateBytes(*room) : nullptr;
  std::vector<FoundTile> found(piece.parts);
  const PieceOutputs outputs(piece);
  const std::string key = WindowShape::KeyOf(outputs);
  for (uint32_t part = 0; part < piece.parts; ++part) found[part].number = file.grid().TileAt(piece.tiles, part);
  TileLookup(outputs, key, engine(), shapes(), opening).Find(file, {bytes.get(), 0}, found);
  FoundTotals totals(file);
  for (const FoundTile& tile : found) totals.Add(tile);
  if (!totals.SuitDevice()) return 0;
  open.found = std::move(found);
  open.found_area = piece.tiles;
  open.found_bytes = std::move(bytes);
  piece.UseWindows();
  shaped_[index].image = requests_[index].image;
  return held;
}

// The submitting thread waits for the caller's stream, which may be one that only it can name. Then any thread can
// read.
SharedAllocation DecodeBatch::OpenDeviceFiles(std::span<const uint32_t> requests) {
  const HostStage timer(Stage::kParse, costs());
  std::vector<uint32_t> own;
  std::ranges::copy_if(requests, std::back_inserter(own),
                       [&](uint32_t i) { return results()[i].status.ok() && StateOf(i).request.input.on_device; });
  if (own.empty()) return nullptr;
  uint8_t first_byte = 0;
  const Status ready =
      engine().executor().Copy(&first_byte, requests_[own[0]].bytes.data(), 1, caller().options.stream);
  std::vector<uint64_t> held(own.size());
  OpenInParallel(own.size(), [&](size_t i, Opening& opening) {
    const Result<uint64_t> bytes = Guarded([&]() -> Result<uint64_t> {
      J2K_TRY(ready);
      J2K_ASSIGN(StateOf(own[i]).request.source,
                 DeviceSource(requests_[own[i]].bytes, engine().executor(), read_back_));
      return OpenFound(own[i], nullptr, opening);
    });
    results()[own[i]].status = bytes.status();
    held[i] = bytes.ok() ? *bytes : 0;
    return true;
  });
  return ChargeOpened(own, held);
}

void DecodeBatch::Dispatch(std::span<const uint32_t> requests) {
  const SharedAllocation charge = has_device_files_ ? OpenDeviceFiles(requests) : nullptr;
  std::vector<uint32_t> unallocated;
  std::vector<Piece*> pieces;
  pieces.reserve(requests.size());
  for (const uint32_t i : requests) {
    if (!results()[i].status.ok()) continue;
    if (NeedsMemory(requests_[i].output)) {
      unallocated.push_back(i);
    } else {
      AddPieces(StateOf(i), pieces);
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
      AddPieces(StateOf(i), pieces);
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
  OpenRequest& open = state.request;
  open.padding.clear();
  const bool gave_up_shape = !shaped_.empty() && shaped_[index].shape != open.shape;
  if (open.shape == nullptr) {
    result.blocks = open.blocks;
    result.work = open.work + (open.found.empty() ? 0 : result.work);
  }
  for (const FoundTile& tile : std::exchange(open.found, {}))
    result.blocks += tile.shape->tiles()[tile.own_number].head().blocks;
  open.found_bytes.reset();
  if (!state.closes && !open.share_tiles && !gave_up_shape && result.status.ok()) return;
  open.own_file.reset();
  open.source = Source(Bytes());
  if (open.input.stream.memory() > kLargestIdleFile) open.input.stream.Release();
}

void DecodeBatch::TakeNote(uint32_t index, const PlanNote& note) {
  DecodedImage& result = results()[index];
  for (const std::string& warning : note.warnings) Warn(result.warnings, warning);
  result.partial = result.partial || note.partial;
}

PlanNote DecodeBatch::Reread(uint32_t index, std::span<const uint32_t> tiles) {
  if (const std::optional<Image>& image = shaped_[index].image)
    return RereadTiles(*Access::FileOf(*image), tiles, engine());
  return shaped_[index].shape->Reread(shaped_[index].source, tiles);
}

void DecodeBatch::Withhold(size_t index) noexcept {
  if (allocated_[index]) results()[index].surface = {};
}

}  // namespace j2k
