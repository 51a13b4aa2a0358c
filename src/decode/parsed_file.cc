#include "src/decode/parsed_file.h"

#include <algorithm>

#include "src/codestream/expansion.h"
#include "src/decode/cell_grid.h"
#include "src/decode/tile_cache.h"

namespace j2k {
namespace {

// The pixel format box has the last word on which components are floats. With no palette, those are its channels.
Status ApplyNumbers(const Boxes& boxes, std::span<ComponentFormat> components) {
  for (const ChannelNumbers& numbers : boxes.numbers) {
    if (!boxes.palette.empty()) {
      if (numbers.is_integer()) continue;
      return Unsupported("a palette of other numbers than integers (Part 2, pixel format box)");
    }
    if (numbers.channel >= components.size())
      return Malformed("the pixel format box names channel ", numbers.channel, " of ", components.size());
    ComponentFormat& format = components[numbers.channel];
    format.is_float = (numbers.format == ChannelNumbers::kHalf && format.depth == 16) ||
                      (numbers.format == ChannelNumbers::kSingle && format.depth == 32);
    if (!format.is_float && !numbers.is_integer())
      return Unsupported("samples that are neither integers, halves nor floats (Part 2, pixel format box)");
  }
  return {};
}

}  // namespace

ParsedFile::~ParsedFile() {
  for (const std::weak_ptr<TileCache>& noted : caches_) {
    if (const std::shared_ptr<TileCache> cache = noted.lock()) cache->Forget(*this);
  }
}

Status ParsedFile::OpenHeader(ImageInfo* metadata) {
  J2K_TRY(source_.KeepStart());
  J2K_ASSIGN(boxes_, ReadBoxes(source_, limits_, metadata, warnings_));
  J2K_TRY(ReadMainHeader(source_, boxes_.codestream_begin, boxes_.codestream_end, header_,
                         metadata != nullptr ? &metadata->comments : nullptr, warnings_));
  if (Status flaw = ApplyNumbers(boxes_, std::span(header_.grid.components)); !flaw.ok())
    boxes_.channel_damage = std::move(flaw);
  J2K_TRY(CheckLimit(grid().components.size(), limits_.max_components, "components", "max_components"));
  Allowance(source_.size(), limits_).Narrow(limits_);
  return {};
}

Status ParsedFile::Open(ImageInfo* metadata) {
  J2K_TRY(OpenHeader(metadata));
  return BuildIndex();
}

Status ParsedFile::OpenToDecode(ImageInfo* metadata) {
  J2K_TRY(OpenHeader(metadata));
  const bool scan_is_slow = source_.remote() && source_.size() > kKeptRemoteStart && grid().tile_count() > 1;
  if (scan_is_slow && header_.tile_part_lengths.empty() && !header_.has_packed_headers) {
    finder_ = std::make_unique<TileFinder>(source_, header_);
    return {};
  }
  return BuildIndex();
}

Status ParsedFile::BuildIndex() {
  J2K_ASSIGN(index_, TileIndex::Build(source_, header_, /*trust_tlm=*/true, warnings_));
  return {};
}

Status ParsedFile::OpenCells(std::shared_ptr<const CellGrid> cells, ImageInfo* metadata) {
  cells_ = std::move(cells);
  J2K_ASSIGN(CellDescription description, cells_->Describe(given_limits_, metadata != nullptr));
  describing_cell_ = description.cell;
  boxes_ = std::move(description.boxes);
  header_ = std::move(description.header);
  if (metadata != nullptr) *metadata = std::move(description.metadata);
  Allowance(source_.size(), limits_).Narrow(limits_);
  return {};
}

size_t ParsedFile::memory() const {
  const std::scoped_lock lock(mutex_);
  return sizeof(ParsedFile) + source_.own_memory() + header_.memory() + index_.memory() +
         (scanned_ ? scanned_->index.memory() : 0);
}

Status ParsedFile::OpenTile(uint32_t number, bool use_plt, Tile& tile, Warnings& warnings) const {
  if (finds_tiles()) {
    const TileIndex found = IndexOfFound(number);
    if (!found.PartsOf(number).empty()) return tile.Open(source_, header_, found, number, limits_, use_plt);
  } else {
    Status status = tile.Open(source_, header_, index_, number, limits_, use_plt);
    if (status.ok() || !index_.from_tlm() || !tile.doubts_tlm()) return status;
  }
  return OpenScannedTile(number, use_plt, tile, warnings);
}

Status ParsedFile::OpenScannedTile(uint32_t number, bool use_plt, Tile& tile, Warnings& warnings) const {
  J2K_ASSIGN(const ScannedIndex* scanned, ScanOnce());
  for (const std::string& warning : scanned->warnings) Warn(warnings, warning);
  return tile.Open(source_, header_, scanned->index, number, limits_, use_plt);
}

Result<std::vector<Prefetched>> ParsedFile::FindTiles(const Rect& tiles) const {
  if (!finds_tiles()) return std::vector<Prefetched>();
  const std::scoped_lock lock(mutex_);
  return finder_->Find(tiles);
}

TileIndex ParsedFile::IndexOfFound(uint32_t number) const {
  const std::scoped_lock lock(mutex_);
  return TileIndex::OfFound(finder_->PartsOf(number));
}

void ParsedFile::ListFirstReads(uint32_t number, std::vector<FileRange>& ranges) const {
  const TileIndex found = finds_tiles() ? IndexOfFound(number) : TileIndex();
  Tile::ListFirstReads((finds_tiles() ? found : index_).PartsOf(number), ranges);
}

Result<const ParsedFile::ScannedIndex*> ParsedFile::ScanOnce() const {
  const std::scoped_lock lock(mutex_);
  if (!scanned_) {
    ScannedIndex scanned;
    J2K_ASSIGN(scanned.index, TileIndex::Build(source_, header_, /*trust_tlm=*/false, scanned.warnings));
    if (index_.from_tlm() && !index_.HasPartsOf(scanned.index)) Warn(scanned.warnings, kWrongTlmWarning);
    scanned_ = std::move(scanned);
  }
  return &*scanned_;
}

void ParsedFile::NoteCache(std::weak_ptr<TileCache> cache) const {
  const auto same = [&](const auto& noted) { return !noted.owner_before(cache) && !cache.owner_before(noted); };
  const std::scoped_lock lock(mutex_);
  if (std::ranges::any_of(caches_, same)) return;
  const auto gone = std::ranges::find_if(caches_, &std::weak_ptr<TileCache>::expired);
  (gone != caches_.end() ? *gone : caches_.emplace_back()) = std::move(cache);
}

}  // namespace j2k
