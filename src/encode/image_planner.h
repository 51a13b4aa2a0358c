// Plans the transforms and code-blocks of an image's tiles, and lists their packets.
#pragma once

#include <array>
#include <vector>

#include "src/encode/encode_item.h"
#include "src/encode/settings.h"

namespace j2k {

// Its blocks are the next in EncodeTables::blocks: band by band, and row by row.
struct PlannedPacket {
  uint32_t first_band;
  std::array<Size, 3> blocks;
};

struct PlannedTilePart {
  uint32_t tile;
  uint32_t index;
  uint32_t count;  // Of the tile's parts.
  uint32_t packets;
};

struct PacketPlan {
  std::vector<PlannedTilePart> parts;
  std::vector<PlannedPacket> packets;
};

// The samples of some tiles.
struct ImageInput {
  const Surface& surface;  // With nothing left automatic.
  Rect area;               // What it covers of the reference grid: whole tiles.
  bool staged;             // The executor cannot read it where it is.
};

// Bands are numbered by component, and then as in QCD. Slots have room for the steps that `settings` has now.
Status PlanImage(const EncodeSettings& settings, const ImageInput& input, const PlanOptions& options,
                 EncodeTables& tables, PacketPlan& plan);

// The tile-parts of the whole image, without planning any work.
Result<std::vector<PlannedTilePart>> ListTileParts(const EncodeSettings& settings);

}  // namespace j2k
