// A conversion from one surface to another, as a batch of one piece.
#pragma once

#include <memory>

#include "src/batch/engine.h"
#include "src/pixels/surface_conversion.h"

namespace j2k {

// `to` has its planes, and the executor reaches both surfaces.
Status ConvertAndWait(std::shared_ptr<Engine> engine, const SurfaceConversion& conversion, const Surface& to,
                      const BatchOptions& options);

}  // namespace j2k
