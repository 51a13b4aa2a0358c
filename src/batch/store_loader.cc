#include "src/batch/store_loader.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "src/batch/access.h"
#include "src/batch/device_file.h"
#include "src/batch/store_layout.h"
#include "src/batch/tile_lookup.h"

namespace j2k {
namespace {

// So many bytes are read and indexed before they are sent. A codestream that is larger gets more, up to the second.
constexpr uint64_t kUsualStoreChunk = 32 << 20;
constexpr uint64_t kLargestStoreChunk = 1 << 30;
constexpr uint64_t kStoreTaskBytes = 1 << 20;
// Pictures are open only while they are loaded, since each may hold a descriptor or its own bytes.
constexpr size_t kMostOpenPictures = 256;
constexpr size_t kMostStoreHeaderBytes = 256 << 20;

// These failures say nothing of a picture, and end the loading.
bool EndsLoading(const Status& status) {
  const StatusCode code = status.code();
  return code == StatusCode::kIoError || code == StatusCode::kOutOfMemory || code == StatusCode::kDeviceError ||
         code == StatusCode::kInternal || code == StatusCode::kCancelled;
}

// It stands for the file of a resident mosaic, whose size its limits still follow.
class AbsentFile final : public RangeReader {
 public:
  explicit AbsentFile(uint64_t size) : size_(size) {}

  [[nodiscard]] uint64_t Size() const override { return size_; }
  Status Read(uint64_t /*offset*/, std::span<uint8_t> /*out*/) override {
    return Failure(StatusCode::kInternal, "only the cells of a resident picture are kept");
  }

 private:
  uint64_t size_;
};

class StoreLoader {
 public:
  StoreLoader(const std::shared_ptr<Engine>& engine, size_t count, const std::function<Result<Image>(size_t)>& open)
      : engine_(engine),
        open_(open),
        on_device_(engine->executor().traits().own_memory == Memory::kDevice),
        headers_(std::min(kMostStoreHeaderBytes, engine->WaveLimits().table_bytes)),
        pictures_(count) {
    owner_->engine = engine;
  }

  Result<std::vector<Result<Image>>> Run() {
    J2K_TRY(ForEachPicture(pictures_, [&](LoadedPicture& picture) { return Measure(picture); }));
    J2K_TRY(TakeMemory());
    for (size_t first = 0, end = 0; first < pictures_.size(); first = end) {
      uint64_t bytes = 0;
      while (end < pictures_.size() && end - first < kMostOpenPictures && bytes < kUsualStoreChunk)
        bytes += pictures_[end++].layout.bytes;
      J2K_TRY(Load(std::span(pictures_).subspan(first, end - first)));
    }
    std::vector<Result<Image>> images;
    images.reserve(pictures_.size());
    for (LoadedPicture& picture : pictures_)
      images.push_back(picture.status.ok() ? Result<Image>(Access::MakeImage(picture.resident)) : picture.status);
    return images;
  }

 private:
  struct LoadedPicture {
    Status status;
    StoreLayout layout;
    uint64_t offset = 0;                           // In the store.
    std::shared_ptr<Access::ImageState> original;  // While it is loaded.
    std::shared_ptr<StoredPicture> stored;
    std::shared_ptr<Access::ImageState> resident;
  };

  struct LoadedCell {
    LoadedPicture* picture;
    uint32_t number;

    [[nodiscard]] uint64_t size() const { return picture->layout.cells[number].size; }
    [[nodiscard]] uint64_t begin() const { return picture->offset + picture->layout.cells[number].offset; }
    [[nodiscard]] uint64_t end() const { return begin() + picture->layout.SlotOf(size()); }
  };

  // What a resident picture's reader keeps alive.
  struct StoreOwner {
    std::shared_ptr<Engine> engine;
    SharedAllocation memory;
    std::atomic<uint64_t> read_back = 0;
  };

  // Calls `step` for each picture that has not failed, in parallel.
  Status ForEachPicture(std::span<LoadedPicture> pictures, absl::FunctionRef<Status(LoadedPicture&)> step) const {
    engine_->threads()(pictures.size(), [&](size_t i) {
      if (pictures[i].status.ok()) pictures[i].status = step(pictures[i]);
    });
    const auto last = std::ranges::find_if(pictures, EndsLoading, &LoadedPicture::status);
    return last != pictures.end() ? last->status : Status();
  }

  Status Open(LoadedPicture& picture) const {
    J2K_ASSIGN(const Image image, open_(static_cast<size_t>(&picture - pictures_.data())));
    picture.original = Access::StateOf(image);
    return picture.original != nullptr ? Status() : InvalidArgument("the image has been moved from");
  }

  Status Measure(LoadedPicture& picture) {
    J2K_TRY(Open(picture));
    const std::shared_ptr<Access::ImageState> original = std::move(picture.original);
    J2K_ASSIGN(picture.layout, StoreLayout::Of(original->file, on_device_ ? &headers_ : nullptr));
    return {};
  }

  Status TakeMemory() {
    uint64_t bytes = 0;
    uint64_t cells = 0;
    uint64_t largest = 0;
    for (LoadedPicture& picture : pictures_) {
      picture.offset = std::exchange(bytes, SaturatingAdd(bytes, picture.layout.bytes));
      cells += picture.layout.cells.size();
      for (const FileExtent& cell : picture.layout.cells) largest = std::max(largest, picture.layout.SlotOf(cell.size));
    }
    const Memory own = engine_->executor().traits().own_memory;
    const Result<SharedAllocation> memory = engine_->Acquire({.memory = own, .size = bytes, .exact = true});
    if (!memory.ok()) return At(memory.status(), absl::StrCat("the resident store takes ", bytes, " bytes"));
    owner_->memory = *memory;
    const uint64_t cell_bytes = sizeof(FileExtent) + sizeof(uint64_t) + (on_device_ ? sizeof(StoredTile) : 0);
    J2K_ASSIGN(charge_, engine_->Acquire({Memory::kHost, cells * cell_bytes, kChargeOnly}));
    if (!on_device_) return {};
    const uint64_t most = std::min(kLargestStoreChunk, engine_->executor().pools().Spare(Memory::kHost) / 4);
    const uint64_t chunk = std::min({most, bytes, std::max(kUsualStoreChunk, largest)});
    J2K_ASSIGN(staging_, engine_->Acquire({.memory = Memory::kPinned, .size = chunk, .working = true}));
    return {};
  }

  Status Load(std::span<LoadedPicture> pictures) {
    J2K_TRY(ForEachPicture(pictures, [&](LoadedPicture& picture) { return Begin(picture); }));
    std::vector<LoadedCell> cells;
    for (LoadedPicture& picture : pictures) {
      for (uint32_t cell = 0; picture.status.ok() && cell < picture.layout.cells.size(); ++cell) {
        if (picture.layout.IsLoaded(cell)) cells.push_back({&picture, cell});
      }
    }
    const uint64_t chunk = on_device_ ? staging_->size() : UINT64_MAX;
    for (size_t first = 0, end = 0; first < cells.size(); first = end) {
      while (end < cells.size() && cells[end].end() - cells[first].begin() <= chunk) ++end;
      J2K_TRY(end == first ? LoadInParts(cells[end++]) : LoadTogether(std::span(cells).subspan(first, end - first)));
    }
    return ForEachPicture(pictures, [&](LoadedPicture& picture) { return Finish(picture); });
  }

  Status Begin(LoadedPicture& picture) const {
    J2K_TRY(Open(picture));
    const ParsedFile& file = picture.original->file;
    const CellGrid* grid = file.cells();
    if (picture.layout.cells.size() != (grid != nullptr ? grid->count() : 1)) return Changed();
    picture.stored = std::make_shared<StoredPicture>();
    picture.stored->memory = owner_->memory;
    picture.stored->charge = charge_;
    picture.stored->bytes = picture.layout.bytes;
    picture.stored->headers = headers_.headers();
    // A plain file gets its tiles when it is known to have templates.
    if (on_device_ && grid != nullptr && grid->planes() == 1) picture.stored->tiles.resize(grid->count());
    return {};
  }

  static Status Changed() { return Failure(StatusCode::kIoError, "an image has changed while it was made resident"); }

  // Gives the ranges of a cell, which must be as large as they were.
  static Result<CellRanges> RangesOf(const LoadedCell& cell) {
    Result<CellRanges> ranges = RangesOfCell(cell.picture->original->file, cell.number);
    return ranges.ok() && TotalSize(*ranges) == cell.size() ? std::move(ranges) : Changed();
  }

  // A codestream that the host has no room for at once gets no index.
  Status LoadInParts(const LoadedCell& cell) const {
    J2K_ASSIGN(const CellRanges ranges, RangesOf(cell));
    J2K_ASSIGN(const Source source, FileOfCells(cell.picture->original->file).Join(ranges, 0));
    for (uint64_t done = 0; done < cell.size(); done += staging_->size()) {
      const std::span part(staging_->data(), std::min<uint64_t>(staging_->size(), cell.size() - done));
      J2K_TRY(source.ReadInto(std::array{RangeRead{done, part}}));
      J2K_TRY(engine_->executor().Fetch(owner_->memory->data() + cell.begin() + done, part.data(), part.size()));
    }
    return {};
  }

  Status LoadTogether(std::span<const LoadedCell> cells) {
    const uint64_t begin = cells.front().begin();
    uint8_t* const place = owner_->memory->data() + begin;
    uint8_t* const staged = on_device_ ? staging_->data() : place;
    std::vector<std::span<const LoadedCell>> tasks;
    for (size_t first = 0, end = 0; first < cells.size(); first = end) {
      while (end < cells.size() && cells[end].picture == cells[first].picture &&
             cells[end].begin() - cells[first].begin() < kStoreTaskBytes) {
        ++end;
      }
      tasks.push_back(cells.subspan(first, end - first));
    }
    std::vector<Status> statuses(tasks.size());
    engine_->threads()(tasks.size(),
                       [&](size_t i) { statuses[i] = ReadCells(tasks[i], staged + (tasks[i][0].begin() - begin)); });
    for (const Status& status : statuses) J2K_TRY(status);
    return on_device_ ? engine_->executor().Fetch(place, staged, cells.back().end() - begin) : Status();
  }

  // Fills the slots of neighbouring cells of one picture, the first of which lies at `to`.
  Status ReadCells(std::span<const LoadedCell> cells, uint8_t* to) {
    const auto slot_of = [&](const LoadedCell& cell) { return to + (cell.begin() - cells[0].begin()); };
    std::vector<RangeRead> reads;
    for (const LoadedCell& cell : cells) {
      uint8_t* next = slot_of(cell);
      J2K_ASSIGN(const CellRanges ranges, RangesOf(cell));
      for (const FileRange& range : ranges) {
        AddRead(range.begin, {next, range.size()}, reads);
        next += range.size();
      }
      std::fill(next, slot_of(cell) + (cell.end() - cell.begin()), 0);
    }
    J2K_TRY(FileOfCells(cells[0].picture->original->file).ReadInto(reads));
    if (!on_device_) return {};
    JobTables memory;
    for (const LoadedCell& cell : cells) IndexCell(cell, slot_of(cell), memory);
    return {};
  }

  // Notes each tile of the cell that has no flaw in its headers or its packets, and writes its index if there is room.
  void IndexCell(const LoadedCell& cell, uint8_t* slot, JobTables& memory) {
    const ParsedFile& file = cell.picture->original->file;
    std::vector<StoredTile>& tiles = cell.picture->stored->tiles;
    if (file.cells() != nullptr && tiles.empty()) return;
    const Source source(Bytes(slot, cell.size()));
    PlainInput input;
    const StoreHeaders::Entry* entry = headers_.Find(source, file.given_limits(), input.stream);
    if (entry == nullptr || (file.cells() != nullptr && entry->tiles.size() != 1) ||
        !entry->tiles.Admit(source, file.given_limits(), 0, input) || !input.stream.in_order()) {
      return;
    }
    if (file.cells() == nullptr) {
      if (entry->header->file->grid().bounds != file.grid().bounds || entry->tiles.size() != file.grid().tile_count() ||
          entry->header->file->grid().components != file.grid().components) {
        return;
      }
      tiles.resize(entry->tiles.size());
    }

    const bool has_index = entry->index_bytes != 0 && entry->index_bytes <= cell.picture->layout.index_bytes;
    const uint8_t* place = owner_->memory->data() + cell.begin();
    uint64_t index = RoundUp(cell.size(), kStoredAlignment);
    for (uint32_t t = 0; t < entry->tiles.size(); ++t) {
      const BlockTemplate& pattern = entry->tiles[t];
      StoredTile& tile = tiles[cell.number + t];
      tile.packets.Assign(slot, input.stream.PartsOf(t));
      if ((has_index || pattern.FitsLane()) &&
          pattern.IndexToStore(tile.packets, has_index ? slot + index : nullptr, memory)) {
        tile.header = entry->header;
      }
      tile.packets.data = place + (tile.packets.data - slot);
      tile.packets.resident = true;
      if (!has_index) continue;
      tile.packets.stored_index = place + index;
      index += StoredBlock::IndexBytes(pattern.head());
    }
  }

  // Gives cells that share their bytes their tiles, and finds the picture's kind.
  static void FinishTiles(const LoadedPicture& picture) {
    const ParsedFile& file = picture.original->file;
    std::vector<StoredTile>& tiles = picture.stored->tiles;
    if (tiles.empty()) return;
    uint32_t first = 0;
    if (file.cells() != nullptr) {
      const std::vector<uint32_t>& originals = picture.layout.originals;
      for (auto cell = static_cast<uint32_t>(tiles.size()); cell-- > 0;) {
        if (originals[cell] == StoreLayout::kNoBytes) continue;
        first = cell;
        if (originals[cell] != cell) tiles[cell] = tiles[originals[cell]];
        if (tiles[cell].header != nullptr && !SuitsCell(*tiles[cell].header->file, cell, file))
          tiles[cell].header = nullptr;
      }
    }
    if (tiles[first].header == nullptr) return;
    const auto [color_space, ycbcr, ycbcr_unless_mct, is_signed, fill, cicp, profile_space] = file.overrides();
    ShapeKey kind;
    kind.Add(tiles[first].header->key, file.cells() != nullptr, color_space, ycbcr, ycbcr_unless_mct, is_signed, fill,
             cicp, profile_space);
    picture.stored->kind = kind.bytes();
  }

  // Opens the picture again, from the store.
  Status Finish(LoadedPicture& picture) const {
    FinishTiles(picture);
    const std::shared_ptr<Access::ImageState> original = std::move(picture.original);
    const ParsedFile& file = original->file;
    StoreLayout layout = std::move(picture.layout);
    const Bytes bytes(owner_->memory->data() + picture.offset,
                      file.cells() != nullptr ? layout.bytes : layout.cells[0].size);
    Source source({0, bytes, owner_->memory}, nullptr);
    if (on_device_) {
      J2K_ASSIGN(source, DeviceSource(bytes, engine_->executor(), owner_->read_back, owner_));
    }
    if (file.cells() == nullptr) {
      picture.resident = std::make_shared<Access::ImageState>(std::move(source), file.given_limits(), file.overrides());
      J2K_TRY(picture.resident->file.Open(nullptr));
    } else {
      Mosaic mosaic = file.cells()->mosaic();
      mosaic.extents = std::move(layout.cells);
      std::iota(mosaic.first_extents.begin(), mosaic.first_extents.end(), 0);
      picture.resident = std::make_shared<Access::ImageState>(
          Source({}, std::make_shared<AbsentFile>(file.source().size())), file.given_limits(), file.overrides());
      J2K_TRY(
          picture.resident->file.OpenCells(std::make_shared<CellGrid>(std::move(source), std::move(mosaic)), nullptr));
    }
    picture.resident->info = original->info;
    picture.resident->file.NoteStored(std::move(picture.stored));
    return {};
  }

  const std::shared_ptr<Engine>& engine_;
  const std::function<Result<Image>(size_t)>& open_;
  bool on_device_;
  std::shared_ptr<StoreOwner> owner_ = std::make_shared<StoreOwner>();
  SharedAllocation charge_;
  SharedAllocation staging_;
  StoreHeaders headers_;
  std::vector<LoadedPicture> pictures_;
};

}  // namespace

Result<std::vector<Result<Image>>> LoadStore(const std::shared_ptr<Engine>& engine, size_t count,
                                             const std::function<Result<Image>(size_t)>& open) {
  J2K_TRY(engine->CheckProcess());
  if (!open) return InvalidArgument("there is no function to open the images");
  return StoreLoader(engine, count, open).Run();
}

}  // namespace j2k
