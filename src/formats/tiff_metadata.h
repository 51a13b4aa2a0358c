// What a TIFF's description says, and whose conventions the file follows.
#pragma once

#include "src/formats/tiff_file.h"

namespace j2k::formats {

enum class TiffWriter : uint8_t {
  kAperio,
  kBioFormats,  // Or any other writer of OME-TIFF.
  kOther,
};

TiffWriter WriterOf(const TiffNotes& notes);

// Sets the ICC profile, the microns per pixel and the properties.
void DescribeTiff(const TiffNotes& notes, const TiffPage& page, ContainerInfo& info);

}  // namespace j2k::formats
