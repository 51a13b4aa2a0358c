// The parts of a padded region that lie outside the image. They are written straight to the surface, by pieces of their
// own.
#pragma once

#include "src/decode/piece.h"

namespace j2k {

// Gives the pieces that write all of the surface but what `inside`, the piece of the whole request, does.
Result<OwnedPieces> MakePadding(const PicturePiece& inside);

}  // namespace j2k
