// A file with its boxes and main header read, and its tile-parts found.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "src/boxes/boxes.h"
#include "src/codestream/tile.h"
#include "src/codestream/tile_finder.h"

namespace j2k {

class CellGrid;
class TileCache;
struct StoredPicture;

// What a container says of a file's samples, in place of what the file says. The fields are a Mosaic's.
struct Overrides {
  std::optional<ColorSpace> color_space{};
  std::optional<Ycbcr> ycbcr{};
  bool ycbcr_unless_mct = false;
  std::optional<bool> is_signed{};
  float fill = 0;
  std::optional<Cicp> cicp{};
  ColorSpace profile_space = ColorSpace::kUnspecified;  // The kind of colours that the container's profile is for.
};

// Once it is open, any number of threads may use it.
class ParsedFile {
 public:
  ParsedFile(Source source, const Limits& limits, const Overrides& overrides = {})
      : source_(std::move(source)), given_limits_(limits), limits_(limits), overrides_(overrides) {}
  ParsedFile(const ParsedFile&) = delete;
  ParsedFile& operator=(const ParsedFile&) = delete;
  ~ParsedFile();

  // `metadata`, if not null, gets what decoding does not need: profiles, comments and the like.
  Status Open(ImageInfo* metadata);
  // The same, but the tiles of a remote file that has no TLM are found only when they are wanted.
  Status OpenToDecode(ImageInfo* metadata);

  // In place of Open, makes this the picture whose tiles are those cells. Its own source is never read.
  Status OpenCells(std::shared_ptr<const CellGrid> cells, ImageInfo* metadata);

  // Reads no further than the main header, so no tile can be opened.
  Status OpenHeader(ImageInfo* metadata);
  // Keeps only what the headers have said.
  void ForgetBytes() { source_ = Source(Bytes()); }
  // Says that the file is resident, before any other thread uses it.
  void NoteStored(std::shared_ptr<const StoredPicture> stored) { stored_ = std::move(stored); }

  [[nodiscard]] const Source& source() const { return source_; }
  // The limits as they were given, and as the file's size has narrowed them.
  [[nodiscard]] const Limits& given_limits() const { return given_limits_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] const Overrides& overrides() const { return overrides_; }
  // Null unless the tiles are the cells of a mosaic. Those are files of their own, and OpenTile does not serve them.
  [[nodiscard]] const CellGrid* cells() const { return cells_.get(); }
  // The cell that the headers are made from. There is none if all are missing.
  [[nodiscard]] std::optional<uint32_t> describing_cell() const { return describing_cell_; }
  // Null unless the file is resident.
  [[nodiscard]] const StoredPicture* stored() const { return stored_.get(); }
  // The bytes of all tiles.
  [[nodiscard]] uint64_t coded_bytes() const { return header_.codestream_end - header_.first_tile_part; }
  [[nodiscard]] const Boxes& boxes() const { return boxes_; }
  [[nodiscard]] const MainHeader& header() const { return header_; }
  // Whether the first component's blocks are HT, or have at most a quarter of the most samples.
  [[nodiscard]] bool has_brief_blocks() const {
    const CodingStyle& first = header_.coding.components[0].style;
    return (first.block_style & style::kHt) != 0 || first.block.x + first.block.y <= 10;
  }
  [[nodiscard]] const ImageGrid& grid() const { return header_.grid; }
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }
  // Whether another codestream follows the EOC marker. One that lies inside a tile-part is found by its Tile.
  [[nodiscard]] bool has_later_codestream() const { return index_.later_codestream().has_value(); }
  // The host memory that the file's headers and its index of tile-parts take, in bytes.
  [[nodiscard]] size_t memory() const;

  // Finds the tile through TLM if there is one, and by the SOT segments if that does not fit this tile. What other
  // tiles have shown of TLM plays no part, so the result does not depend on the order of the calls.
  Status OpenTile(uint32_t number, bool use_plt, Tile& tile, Warnings& warnings) const;

  // If tiles are found only when they are wanted, this finds those with these indices, and gives what it has fetched of
  // them. OpenTile takes any other from a scan of the whole codestream.
  [[nodiscard]] Result<std::vector<Prefetched>> FindTiles(const Rect& tiles) const;
  [[nodiscard]] bool finds_tiles() const { return finder_ != nullptr; }
  // Opens the tile from that scan, which sees all that is wrong with the codestream.
  Status OpenScannedTile(uint32_t number, bool use_plt, Tile& tile, Warnings& warnings) const;

  // Adds the ranges that opening and reading the tile of a remote file is sure to need, or would take for little more.
  void ListFirstReads(uint32_t number, std::vector<FileRange>& ranges) const;

  // The cache keeps tiles of this file, and is told when the file goes.
  void NoteCache(std::weak_ptr<TileCache> cache) const;

 private:
  struct ScannedIndex {
    TileIndex index;
    Warnings warnings;
  };

  Status BuildIndex();
  [[nodiscard]] Result<const ScannedIndex*> ScanOnce() const;
  [[nodiscard]] TileIndex IndexOfFound(uint32_t number) const;

  Source source_;
  Limits given_limits_;
  Limits limits_;
  Overrides overrides_;
  std::shared_ptr<const CellGrid> cells_;
  std::optional<uint32_t> describing_cell_;
  std::shared_ptr<const StoredPicture> stored_;
  Boxes boxes_;
  MainHeader header_;
  TileIndex index_;
  Warnings warnings_;

  mutable std::mutex mutex_;                     // Guards the rest.
  std::unique_ptr<TileFinder> finder_;           // If it is set, `index_` is empty.
  mutable std::optional<ScannedIndex> scanned_;  // For the tiles that TLM or the finder does not serve.
  mutable absl::InlinedVector<std::weak_ptr<TileCache>, 1> caches_;
};

}  // namespace j2k
