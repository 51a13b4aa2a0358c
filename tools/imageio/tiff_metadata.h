// Metadata in the tags of a TIFF page, and in Exif, which has the same tags.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tools/imageio/metadata.h"
#include "tools/imageio/tiff_directory.h"

namespace j2k::imageio {

inline constexpr double kMetresPerInch = 0.0254;

// The encoding of TIFF's CIELab (TIFF 6.0 section 23) of 8 or 16 bits, once its a* and b* are made unsigned.
LabEncoding TiffLabEncoding(uint32_t depth);

// Whether MetadataOfTags() needs the tag's values.
bool IsMetadataTag(uint16_t tag);
Metadata MetadataOfTags(const TiffDirectory& page);
// Adds the metadata to a page. Names what has no place.
std::vector<std::string> AddMetadata(const Metadata& metadata, TiffDirectory& page);

// Whether an ImageDescription tells other programs how the samples of its own file are arranged.
bool DescribesLayout(const std::string& description);

// Removes the "Exif" and two NULs that some writers keep from JPEG.
void DropExifPrefix(std::vector<uint8_t>& exif);
// Whether the Exif data says more than which program wrote the file, and how.
bool DescribesPicture(std::span<const uint8_t> exif);
// Whether it asks for the picture to be turned or mirrored.
bool AsksToTurn(std::span<const uint8_t> exif);
// These remove the tags that are untrue of a part of the picture, or of a picture with other samples.
void ForgetSize(std::vector<uint8_t>& exif);
void ForgetSamples(std::vector<uint8_t>& exif);

}  // namespace j2k::imageio
