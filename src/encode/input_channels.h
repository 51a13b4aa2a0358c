// Where the first level of the wavelet finds a picture's channels: in the caller's surface, or in a copy that the
// executor can reach, or in planes that a pass has converted.
#pragma once

#include "src/encode/encode_item.h"
#include "src/jobs/convert_jobs.h"

namespace j2k {

struct InputChannels {
  PerComponent<SampleRows> rows;
  SampleType type;
  decltype(EncodeTables::Component::base) base;
};

// The picture with the sizes that it has in that area of the reference grid.
PictureInfo PartOfPicture(const PictureInfo& picture, const Rect& area);

// `surface` is resolved, and covers `area`. It is `staged` if the executor cannot read it where it is.
Result<InputChannels> PlaceInput(const PictureInfo& picture, const Rect& area, const Surface& surface, bool staged,
                                 EncodeTables& tables);

}  // namespace j2k
