// The order in which a tile's parts are read.
#pragma once

#include <cstddef>
#include <span>

#include "src/base/errors.h"
#include "src/codestream/tile_index.h"

namespace j2k {

// Takes one tile's parts in the order of the file, and puts them in that of their indices (TPsot). Indices that make
// no sense leave the order of the file. Returns how many parts can be read: those after a missing one cannot, as the
// packets that they hold are not known. `file_is_damaged` says that parts may have been lost.
size_t OrderTileParts(std::span<TilePart> parts, bool file_is_damaged, Warnings& warnings);

}  // namespace j2k
