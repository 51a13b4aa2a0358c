// Where the codestreams of a picture lie in a resident store, and the index that follows each.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "j2k/mosaic.hpp"
#include "src/batch/shape_key.h"
#include "src/decode/cell_grid.h"
#include "src/decode/stored_picture.h"

namespace j2k {

// The headers of a store's codestreams, with the templates to index their tiles. Any threads may use it at once.
class StoreHeaders {
 public:
  struct Entry {
    const StoredHeader* header = nullptr;
    TileTemplates tiles;
    uint64_t index_bytes = 0;  // Of the StoredBlocks of all tiles. It is 0 if they can have none.
  };

  // All templates together take at most `most_bytes`.
  explicit StoreHeaders(size_t most_bytes) : room_(most_bytes) {}

  // Reads a file's headers with `stream`. It gives null unless they are plain, and their tiles can have templates.
  const Entry* Find(const Source& source, const Limits& limits, PlainStream& stream);

  // These outlive the table.
  [[nodiscard]] std::shared_ptr<const std::deque<StoredHeader>> headers() const { return headers_; }

 private:
  std::mutex mutex_;  // Guards the rest.
  size_t room_;
  std::shared_ptr<std::deque<StoredHeader>> headers_ = std::make_shared<std::deque<StoredHeader>>();
  std::unordered_map<std::string, Entry> entries_;
};

// A plain file counts as one cell. Offsets count from the picture's first byte in the store.
struct StoreLayout {
  // `headers` is null if the store has no index. The layout of a picture never changes with what else is stored.
  static Result<StoreLayout> Of(const ParsedFile& file, StoreHeaders* headers);

  // A cell's bytes are followed by room for its index.
  [[nodiscard]] uint64_t SlotOf(uint64_t cell_bytes) const {
    return RoundUp(cell_bytes, kStoredAlignment) + index_bytes;
  }
  // Whether the cell is the one that its slot is loaded from.
  [[nodiscard]] bool IsLoaded(uint32_t cell) const { return originals[cell] == cell; }

  static constexpr uint32_t kNoBytes = UINT32_MAX;

  std::vector<FileExtent> cells;    // As in a Mosaic. One that lay past the file's end lies past the picture's.
  std::vector<uint32_t> originals;  // For each, the first cell that has the same bytes of the file, or kNoBytes.
  uint64_t index_bytes = 0;
  uint64_t bytes = 0;
};

// Gives the file that a picture's cells lie in, and where one does.
const Source& FileOfCells(const ParsedFile& file);
Result<CellRanges> RangesOfCell(const ParsedFile& file, uint32_t cell);

}  // namespace j2k
