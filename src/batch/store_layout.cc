#include "src/batch/store_layout.h"

#include <algorithm>

namespace j2k {
namespace {

// An index may add this share to a picture's bytes. Beyond it, the device reads the packet headers for each region.
constexpr uint64_t kIndexShare = 4;

// Gives the bytes that an index takes for each cell, if all have the first one's headers.
Result<uint64_t> ChooseIndexBytes(const ParsedFile& file, const StoreLayout& layout, StoreHeaders& headers) {
  uint64_t cells = 0;
  uint64_t bytes = 0;
  uint64_t slots = 0;
  uint32_t first = 0;
  for (uint32_t cell = 0; cell < layout.cells.size(); ++cell) {
    if (!layout.IsLoaded(cell)) continue;
    if (cells++ == 0) first = cell;
    bytes += layout.cells[cell].size;
    slots += layout.SlotOf(layout.cells[cell].size);
  }
  J2K_ASSIGN(const CellRanges ranges, RangesOfCell(file, first));
  J2K_ASSIGN(const Source source, FileOfCells(file).Join(ranges, 0));
  PlainStream stream;
  const StoreHeaders::Entry* entry = headers.Find(source, file.given_limits(), stream);
  if (entry == nullptr) return 0;
  const bool is_small = slots + cells * entry->index_bytes <= bytes + bytes / kIndexShare;
  return is_small ? entry->index_bytes : 0;
}

}  // namespace

const StoreHeaders::Entry* StoreHeaders::Find(const Source& source, const Limits& limits, PlainStream& stream) {
  ShapeKey key;
  if (!key.AddFile(source, limits, stream)) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (const auto known = entries_.find(key.bytes()); known != entries_.end())
    return known->second.header != nullptr ? &known->second : nullptr;
  const auto file = std::make_shared<ParsedFile>(source, limits);
  if (!file->OpenHeader(nullptr).ok() || !file->warnings().empty()) return nullptr;
  file->ForgetBytes();
  const size_t own_bytes = 2 * key.bytes().size() + file->memory();
  if (own_bytes > room_) return nullptr;
  room_ -= own_bytes;

  Entry& entry = entries_[key.bytes()];
  const auto plan = [](const TileLayout& /*layout*/, BlockTemplate::Builder& builder) {
    builder.AddUnneeded();
    return true;
  };
  if (JobTables tables; !entry.tiles.Build(file->header(), limits, /*recoder=*/{}, room_, tables, plan)) {
    entry.tiles = {};
    return nullptr;
  }
  room_ -= entry.tiles.memory();
  for (uint32_t t = 0; t < entry.tiles.size(); ++t) {
    if (entry.tiles[t].head().layers == 1) entry.index_bytes += StoredBlock::IndexBytes(entry.tiles[t].head());
  }
  entry.header = &headers_->emplace_back(StoredHeader{key.bytes(), file});
  return &entry;
}

const Source& FileOfCells(const ParsedFile& file) {
  return file.cells() != nullptr ? file.cells()->file() : file.source();
}

Result<CellRanges> RangesOfCell(const ParsedFile& file, uint32_t cell) {
  if (file.cells() != nullptr) return file.cells()->RangesOf(cell);
  return CellRanges{{0, file.source().size()}};
}

Result<StoreLayout> StoreLayout::Of(const ParsedFile& file, StoreHeaders* headers) {
  const CellGrid* grid = file.cells();
  StoreLayout layout;
  layout.cells.resize(grid != nullptr ? grid->count() : 1);
  layout.originals.assign(layout.cells.size(), kNoBytes);
  // Writers let all blank tiles share their bytes.
  std::unordered_map<uint64_t, uint32_t> by_offset;
  for (uint32_t cell = 0; cell < layout.cells.size(); ++cell) {
    if (grid != nullptr && grid->IsMissing(cell)) continue;
    const Result<CellRanges> ranges = RangesOfCell(file, cell);
    if (ranges.status().code() == StatusCode::kTruncated) {
      layout.cells[cell] = {UINT64_MAX, 1};
      continue;
    }
    J2K_TRY(ranges.status());
    const uint64_t size = layout.cells[cell].size = TotalSize(*ranges);
    const uint32_t first =
        ranges->size() == 1 ? by_offset.try_emplace(ranges->front().begin, cell).first->second : cell;
    layout.originals[cell] = layout.cells[first].size == size ? first : cell;
  }
  if (headers != nullptr && (grid == nullptr || grid->planes() == 1)) {
    J2K_ASSIGN(layout.index_bytes, ChooseIndexBytes(file, layout, *headers));
  }
  for (uint32_t cell = 0; cell < layout.cells.size(); ++cell) {
    if (layout.originals[cell] == kNoBytes) continue;
    FileExtent& own = layout.cells[cell];
    own.offset = layout.IsLoaded(cell) ? layout.bytes : layout.cells[layout.originals[cell]].offset;
    if (layout.IsLoaded(cell)) layout.bytes = SaturatingAdd(layout.bytes, layout.SlotOf(own.size));
  }
  if (headers != nullptr) layout.bytes = SaturatingAdd(layout.bytes, kDataPadding);
  return layout;
}

}  // namespace j2k
