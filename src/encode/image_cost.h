// Estimates what encoding a picture takes, before any of it is planned.
#pragma once

#include "src/encode/settings.h"
#include "src/wave/piece.h"

namespace j2k {

// About what planning and running a part takes, if it starts from the samples of `area` after `done` levels. An input
// sample takes `staged_bytes` on its way to the executor.
PieceCost EstimateCost(const EncodeSettings& settings, const Rect& area, uint32_t done, uint32_t staged_bytes);

// About what the host keeps of the blocks and packets of an area until its file is written.
uint64_t EstimateKeptBytes(const EncodeSettings& settings, const Rect& area);

}  // namespace j2k
