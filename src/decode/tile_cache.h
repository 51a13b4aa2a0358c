// The parsed tiles that a context keeps, so that further requests and pieces need not parse them again.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "src/codestream/tile.h"
#include "src/runtime/pools.h"

namespace j2k {

class ParsedFile;

// A parsed tile that several requests or pieces share.
struct SharedTile {
  std::mutex mutex;  // Guards the rest.
  bool open = false;
  bool scanned = false;  // Whether it needs the parts that only a scan of its whole codestream finds.
  Warnings warnings;     // Those of opening it.
  Tile tile;
  std::shared_ptr<const ParsedFile> cell;  // For a mosaic, in place of the rest. Its own tiles are kept apart.
};

// The tiles are charged to the host budget, and take at most a fixed share of it; those used longest ago go first.
// Only the tile in use may pass the share, until Shrink is called. Any threads may use the cache at once.
class TileCache : public std::enable_shared_from_this<TileCache> {
 public:
  // `threads` is how many threads may read tiles at once.
  TileCache(std::shared_ptr<Pools> pools, size_t threads);

  // Gives the kept tile of that number, which may not be open yet.
  [[nodiscard]] std::shared_ptr<SharedTile> Find(const ParsedFile& file, uint32_t number);
  [[nodiscard]] bool Has(const ParsedFile& file, uint32_t number);
  // Charges for the tile as it is now, and makes room for it. The caller holds the tile's mutex.
  void Count(const ParsedFile& file, uint32_t number, const SharedTile& shared);

  // Returns to the share of the budget. It is called when a batch has been planned.
  void Shrink();
  void Clear();
  // A file calls this as it is destroyed.
  void Forget(const ParsedFile& file);

  // How many bytes of a tile are fetched whole from a caller's reader.
  [[nodiscard]] uint64_t most_held_bytes() const { return most_held_bytes_; }

 private:
  using Key = std::pair<uintptr_t, uint32_t>;  // The file's address, and the tile's number.

  struct Entry {
    Key key;
    std::shared_ptr<SharedTile> tile;
    size_t memory = 0;
  };
  using Entries = std::list<Entry>;

  static Key KeyOf(const ParsedFile& file, uint32_t number) { return {reinterpret_cast<uintptr_t>(&file), number}; }
  // The callers of these hold the mutex. They destroy `evicted` once they have let go of it.
  void Evict(Entries::iterator entry, Entries& evicted);
  [[nodiscard]] bool ChargeMore();
  void ReturnSpareCharges();

  std::shared_ptr<Pools> pools_;
  size_t capacity_;
  size_t charge_size_;
  uint64_t most_held_bytes_;

  std::mutex mutex_;
  Entries entries_;  // The one used longest ago is first.
  std::map<Key, Entries::iterator> places_;
  size_t memory_ = 0;
  std::vector<SharedAllocation> charges_;  // Each is of `charge_size_`, so that few tiles need a call to the pools.
};

}  // namespace j2k
