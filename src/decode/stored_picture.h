// What the host knows of a resident picture.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "src/decode/block_template.h"
#include "src/decode/parsed_file.h"
#include "src/runtime/pools.h"

namespace j2k {

// The headers that some resident codestreams share.
struct StoredHeader {
  std::string key;  // As ShapeKey::AddFile writes it.
  std::shared_ptr<const ParsedFile> file;
};

struct StoredTile {
  const StoredHeader* header = nullptr;  // It is null for a tile that the host has to plan.
  TilePackets packets;
};

struct StoredPicture {
  SharedAllocation memory;  // Of its whole store.
  SharedAllocation charge;  // On the host's budget, for the tables of that store.
  uint64_t bytes = 0;       // Its own share of the memory.
  // The rest are empty unless the store is on a device.
  std::vector<StoredTile> tiles;
  std::shared_ptr<const std::deque<StoredHeader>> headers;  // Those of the whole store.
  std::string kind;  // Pictures with the same kind differ only in their sizes and their tiles. It may be empty.
};

}  // namespace j2k
