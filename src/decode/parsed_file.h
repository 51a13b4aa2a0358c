// A file with its boxes and main header read, and the tiles that it has been asked to keep.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "src/boxes/boxes.h"
#include "src/codestream/tile.h"

namespace j2k {

// A parsed tile that several requests or pieces share.
struct SharedTile {
  std::mutex mutex;  // Guards the rest.
  bool open = false;
  size_t counted_memory = 0;
  Tile tile;
};

// Once it is open, any number of threads may use it.
class ParsedFile {
 public:
  ParsedFile(Source source, const Limits& limits) : source_(std::move(source)), limits_(limits) {}

  // `metadata`, if not null, gets what decoding does not need: profiles, comments and the like.
  Status Open(ImageInfo* metadata);

  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] const Boxes& boxes() const { return boxes_; }
  [[nodiscard]] const MainHeader& header() const { return header_; }
  [[nodiscard]] const ImageGrid& grid() const { return header_.grid; }
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }

  Status OpenTile(uint32_t number, bool use_plt, Tile& tile, Warnings& warnings) const;

  // The kept tile of that number, which may not be open yet.
  [[nodiscard]] std::shared_ptr<SharedTile> KeepTile(uint32_t number) const;
  // Call with the tile's mutex held, after reading it. Past a fixed amount of memory, all kept tiles are let go.
  void CountMemory(SharedTile& shared) const;
  [[nodiscard]] size_t kept_memory() const;

 private:
  Source source_;
  Limits limits_;
  Boxes boxes_;
  MainHeader header_;
  TileIndex index_;
  Warnings warnings_;

  mutable std::mutex mutex_;
  mutable std::optional<TileIndex> scanned_index_;  // Replaces an index from a TLM that is in doubt.
  mutable bool tlm_is_wrong_ = false;               // Set with it.
  mutable std::atomic<const TileIndex*> best_index_ = &index_;
  mutable std::map<uint32_t, std::shared_ptr<SharedTile>> kept_tiles_;
  mutable size_t kept_memory_ = 0;
};

}  // namespace j2k
