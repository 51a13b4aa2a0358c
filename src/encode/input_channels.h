// Where the first level of the wavelet finds a picture's channels: in the caller's surface, or in a copy that the
// executor can reach, or in planes that a pass has converted.
#pragma once

#include "j2k/decode.hpp"
#include "src/codestream/parameters.h"
#include "src/wave/job_tables.h"

namespace j2k {

struct InputChannels {
  PerComponent<SampleRows> rows;
  SampleType type;
  Base base;
};

// The picture with the sizes that it has in that area of the reference grid.
PictureInfo PartOfPicture(const PictureInfo& picture, const Rect& area);

// The part `to` of a resolved surface that covers `from`. Both are areas of the reference grid, and the surface holds
// the picture halved `reduce` times.
Surface Crop(Surface surface, const PictureInfo& picture, const Rect& from, const Rect& to, uint32_t reduce);

// `surface` is resolved, and covers `area`. It is `staged` if the executor cannot read it where it is.
Result<InputChannels> PlaceInput(const PictureInfo& picture, const Rect& area, const Surface& surface, bool staged,
                                 JobTables& tables);

}  // namespace j2k
