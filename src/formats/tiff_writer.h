// Copying a TIFF with its JPEG 2000 tiles in another coder.
#pragma once

#include "src/base/errors.h"
#include "src/formats/tiff_file.h"

namespace j2k::formats {

// Writes the data, then the directories, and then the header again. The copy keeps the byte order, and becomes a
// BigTIFF if it is larger than `largest_classic`.
Result<Warnings> TranscodeTiff(const TiffFile& file, const Context& context, Coder coder, const ByteSink& sink,
                               const BatchOptions& options, uint64_t largest_classic = UINT32_MAX);

}  // namespace j2k::formats
