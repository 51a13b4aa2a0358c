// A tile's packets (T.800 B.9 to B.12, T.814 annex B).
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tests/forge/forge.h"
#include "tests/forge/tile.h"

namespace j2k::forge {

struct Packet {
  Bytes sop;     // Empty without SOP.
  Bytes header;  // With its EPH.
  Bytes body;
  size_t volume = 0;  // The progression volume that it belongs to.
};

// Codes the blocks, and gives the packets in order. With no volumes, the tile's own progression covers everything.
std::vector<Packet> WritePackets(const Tile& tile, std::span<const ProgressionVolume> volumes, Census& census);

}  // namespace j2k::forge
