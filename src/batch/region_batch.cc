#include "src/batch/region_batch.h"

#include <algorithm>
#include <optional>

#include "src/batch/decode_opener.h"
#include "src/batch/region_tiles.h"
#include "src/batch/routing.h"

namespace j2k {
namespace {

// So many regions, tiles and bytes of files are found before their waves start.
constexpr size_t kMostRegionsAtOnce = 1 << 14;
constexpr uint64_t kMostTilesAtOnce = 1 << 16;
constexpr uint64_t kMostRoomAtOnce = 64 << 20;
constexpr size_t kMostRoomsInFlight = 3;

}  // namespace

// One region, opened as a request for the stack's first place. Its outputs serve all regions of its source.
struct RegionBatch::SharedOutputs {
  DecodedImage result;
  OpenRequest request;
  PicturePiece piece;
  std::unique_ptr<PieceOutputs> outputs;
  std::string key;  // It is empty if each region needs a request of its own.
};

// Its parts are its tiles, row by row.
class RegionBatch::RegionPiece final : public Piece {
 public:
  // Takes its tiles once they have been looked for, and gives whether it runs. `step` is the stack's.
  bool Open(uint32_t index, const ParsedFile& file, const RegionTiles& group, uint64_t step) {
    parts = static_cast<uint32_t>(tiles.area());
    FoundTotals totals(file);
    for (uint32_t part = 0; part < parts; ++part) totals.Add(group[first_use + part]);
    runs = totals.SuitDevice();
    if (!runs) return false;
    request = &state;
    state.index = index;
    displacement = index * step;
    found = &group;
    kind.templated = kind.windowed = true;
    cost.samples = window.area() * file.grid().components.size();
    cost.brief_samples = file.has_brief_blocks() ? cost.samples : 0;
    for (uint32_t part = 0; part < parts; ++part) AddCostOfWindow(group[first_use + part], cost);
    return true;
  }

  // One that does not fit a wave is left to be planned on the host, which can cut it.
  bool Split(SplitReason reason, OwnedPieces& /*smaller*/) override {
    runs = reason == SplitReason::kLong;
    return !runs;
  }

  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) override {
    tables.uses_surfaces = true;
    const PerComponent<Rect> windows(shared->piece.windows.size(), window);
    WindowAdder adder(*shared->outputs, windows, displacement, state.index, options, tables);
    for (uint32_t part = first; part < end; ++part) adder.Add((*found)[first_use + part]);
    return {};
  }

  RequestState state;
  const SharedOutputs* shared = nullptr;
  Rect window;  // The samples of each component that is needed.
  Rect tiles;
  uint64_t displacement = 0;
  const RegionTiles* found = nullptr;
  size_t first_use = 0;
  bool runs = false;
};

RegionBatch::RegionBatch(const std::shared_ptr<Engine>& engine, std::span<const PlannedRegion> regions,
                         std::vector<StackedImage> results, const DecodeOptions& decoding, const StackPlace& place,
                         bool timings)
    : Batch(engine, regions.size(), Stage::kParse, DecodeStages(timings), std::move(results)),
      regions_(regions),
      decoding_(decoding),
      place_(place),
      buffer_(place.first.buffer),
      files_(regions.size()) {}

RegionBatch::~RegionBatch() { Wait(); }

Result<std::unique_ptr<RegionBatch>> RegionBatch::Start(const std::shared_ptr<Engine>& engine,
                                                        std::span<const PlannedRegion> regions,
                                                        std::vector<StackedImage> results,
                                                        const DecodeOptions& decoding, const StackPlace& place,
                                                        const BatchOptions& options) {
  auto batch = std::make_unique<RegionBatch>(engine, regions, std::move(results), decoding, place, options.timings);
  J2K_TRY(batch->Submit(options));
  batch->outputs_.clear();
  J2K_TRY(batch->StartRest(engine, options));
  return batch;
}

DecodeRequest RegionBatch::RequestOf(uint32_t index, uint32_t place) const {
  const PlannedRegion& region = regions_[index];
  DecodeRequest request{.image = *region.image, .options = decoding_, .output = place_.At(place)};
  request.options.reduce = region.reduce;
  const Rect& bounds = region.file->grid().bounds;
  const Frame& frame = region.frame;
  const PaddedRegion own{frame.x0 - bounds.x0, frame.y0 - bounds.y0, static_cast<uint32_t>(frame.x1 - frame.x0),
                         static_cast<uint32_t>(frame.y1 - frame.y0)};
  if (!region.IsInside()) {
    request.options.padded_region = own;
  } else if (own.width != bounds.width() || own.height != bounds.height()) {
    request.options.region = {static_cast<uint32_t>(own.x), static_cast<uint32_t>(own.y), own.width, own.height};
  }
  return request;
}

// Gives null unless the last levels of the wavelet store the region's pixels, and there is nothing to warn of.
const RegionBatch::SharedOutputs* RegionBatch::OutputsOf(uint32_t index) {
  const PlannedRegion& region = regions_[index];
  std::unique_ptr<SharedOutputs>& shared = outputs_[{region.source, region.reduce}];
  if (shared == nullptr) {
    shared = std::make_unique<SharedOutputs>();
    const DecodeRequest request = RequestOf(index, 0);
    Opening opening(engine().executor());
    const Status opened =
        DecodeOpener(engine(), request, opening).OpenWith(*region.file, shared->result, shared->request, shared->piece);
    if (!opened.ok() || shared->request.picture.composed || !shared->result.warnings.empty()) return nullptr;
    shared->outputs = std::make_unique<PieceOutputs>(shared->piece);
    shared->key = WindowShape::KeyOf(*shared->outputs);
  }
  return shared->key.empty() ? nullptr : shared.get();
}

void RegionBatch::Dispatch(std::span<const uint32_t> requests) {
  if (shapes().enabled() && place_.first.memory == Memory::kDevice) {
    while (!requests.empty()) requests = requests.subspan(RunSome(requests));
  }
  std::ranges::copy_if(requests, std::back_inserter(rest_places_),
                       [&](uint32_t i) { return results()[i].status.ok(); });
}

// Waves cannot take this memory back, so it is taken only while the budget has plenty.
const Allocation* RegionBatch::TakeRoom(uint64_t bytes) {
  if (rooms_.size() == kMostRoomsInFlight) {
    Drain();
    rooms_.clear();
  }
  Pools& pools = engine().executor().pools();
  if (pools.Spare(Memory::kHost) < pools.BudgetOf(Memory::kHost) / 2) return nullptr;
  const Result<SharedAllocation> room = pools.Acquire({.memory = Memory::kPinned, .size = bytes, .working = true});
  if (!room.ok()) return nullptr;
  costs().Count(**room);
  return rooms_.emplace_back(*room).get();
}

size_t RegionBatch::RunSome(std::span<const uint32_t> requests) {
  std::optional<HostStage> timer(std::in_place, Stage::kParse, costs());
  const uint64_t most_room = std::min(kMostRoomAtOnce, engine().WaveLimits().table_bytes / 4);
  std::vector<RegionPiece> pieces(std::min(requests.size(), kMostRegionsAtOnce));
  size_t count = 0;
  RegionTiles found(engine(), shapes());
  for (; count < pieces.size() && found.uses() < kMostTilesAtOnce && found.room_bytes() < most_room; ++count) {
    const uint32_t index = requests[count];
    const PlannedRegion& region = regions_[index];
    if (!results()[index].status.ok() || !region.IsInside()) continue;
    RegionPiece& piece = pieces[count];
    const auto [x0, y0, x1, y1] = region.frame;
    const Spacing spacing = region.source->spacing.Reduced(region.reduce);
    piece.window = Subsample(Clip(x0, y0, x1, y1, region.file->grid().bounds), spacing);
    piece.tiles = region.file->grid().TilesOf(Footprint(piece.window, spacing));
    if (piece.tiles.area() > kMostTilesAtOnce) continue;
    const std::optional<uint64_t> room = TileLookup::RoomFor(*region.file, piece.tiles, engine());
    if (!room || *room > most_room) continue;
    piece.shared = OutputsOf(index);
    if (piece.shared == nullptr) continue;
    piece.first_use = found.Add(*region.file, piece.tiles, *piece.shared->outputs, piece.shared->key);
  }

  // Without the room no tile is found, and all regions are left to the rest.
  const Allocation* room = found.room_bytes() != 0 ? TakeRoom(found.room_bytes()) : nullptr;
  uint8_t* const room_data = room != nullptr ? room->data() : nullptr;
  const auto find = [&](size_t task, Opening& opening) {
    found.Find(task, {room_data, reinterpret_cast<uintptr_t>(room_data)}, opening);
    return true;
  };
  if (found.room_bytes() == 0 || room != nullptr) OpenInParallel(found.tasks(), find, /*long_calls=*/true);

  std::vector<Piece*> running;
  running.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const PlannedRegion& region = regions_[requests[i]];
    if (pieces[i].shared == nullptr || !pieces[i].Open(requests[i], *region.file, found, place_.step)) continue;
    running.push_back(&pieces[i]);
    files_[requests[i]] = region.file;
    if (images_.empty() || Access::FileOf(images_.back()) != region.file) images_.push_back(*region.image);
  }
  timer.reset();
  Run(running);
  for (size_t i = 0; i < count; ++i) {
    if (!pieces[i].runs && results()[requests[i]].status.ok()) rest_places_.push_back(requests[i]);
  }
  return count;
}

Status RegionBatch::StartRest(const std::shared_ptr<Engine>& engine, const BatchOptions& options) {
  if (rest_places_.empty()) return {};
  std::vector<DecodeRequest> requests;
  requests.reserve(rest_places_.size());
  for (const uint32_t index : rest_places_) requests.push_back(RequestOf(index, index));
  rest_ = std::make_unique<DecodeBatch>(Route(engine, requests, options), requests, options.timings,
                                        /*reads_cells=*/place_.first.memory == Memory::kDevice);
  J2K_TRY(rest_->Submit(options));
  for (size_t i = 0; i < requests.size(); ++i) results()[rest_places_[i]].status = rest_->results()[i].status;
  return {};
}

void RegionBatch::TakeNote(uint32_t index, const PlanNote& note) {
  for (const std::string& warning : note.warnings) Warn(results()[index].warnings, warning);
}

PlanNote RegionBatch::Reread(uint32_t index, std::span<const uint32_t> tiles) {
  return RereadTiles(*files_[index], tiles, engine());
}

void RegionBatch::End() {
  images_.clear();
  rooms_.clear();
  if (rest_ == nullptr) return;
  rest_->Wait();
  AddCostsOf(*rest_);
  for (size_t i = 0; i < rest_places_.size(); ++i) {
    DecodedImage& own = rest_->results()[i];
    results()[rest_places_[i]] = {std::move(own.status), own.backend, own.partial, std::move(own.warnings)};
  }
  rest_.reset();
}

}  // namespace j2k
