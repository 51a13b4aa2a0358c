// Where the picture that a decode gives lies in its file's whole image, and what that means for the metadata.
#pragma once

#include "j2k/decode.hpp"
#include "tools/imageio/picture.h"

namespace j2k::cli {

// Gives the region or the tile of `options`, or else all of the image. The library has accepted the options.
PaddedRegion AreaOf(const ImageInfo& info, const DecodeOptions& options);

// Gives the header the file's resolution and metadata, as they hold for its picture. `outer` is the resolution that a
// container states, which replaces the file's.
void CarryMetadata(const ImageInfo& info, const DecodeOptions& options, const std::optional<PixelDensity>& outer,
                   imageio::Header& header);

}  // namespace j2k::cli
