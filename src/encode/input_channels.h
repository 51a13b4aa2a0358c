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
// the picture halved `reduce` times. Each of its samples takes `words` of its type.
Surface Crop(Surface surface, const PictureInfo& picture, const Rect& from, const Rect& to, uint32_t reduce,
             uint32_t words = 1);

// Gives the low band that earlier levels have left in `planes`, whose type only stands for words of 4 bytes. They are
// `staged` if the executor cannot read them where they are.
InputChannels PlaceLowBand(Surface planes, uint32_t sample_bytes, bool staged, JobTables& tables);

// Gives the integers that are coded for the picture, from a resolved surface that covers `area`.
Result<InputChannels> PlaceInput(const PictureInfo& picture, const Rect& area, const Surface& surface, bool staged,
                                 JobTables& tables);

}  // namespace j2k
