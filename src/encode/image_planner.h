// Plans the transforms and code-blocks of an image's tiles, and lists their packets.
#pragma once

#include "src/encode/encode_item.h"
#include "src/encode/packet_plan.h"
#include "src/encode/settings.h"

namespace j2k {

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
Result<size_t> CountTileParts(const EncodeSettings& settings);

}  // namespace j2k
