#pragma once

#include <cstdint>
#include <span>

#include "j2k/encode.hpp"
#include "src/base/byte_writer.h"

namespace j2k {

// Writes the boxes of a JP2 or JPH file that come before its codestream's. The picture's colour space and roles have
// been settled, and the space is kIcc only with a profile.
void WriteHeaderBoxes(const PictureInfo& picture, const EncodeOptions& options, ByteWriter out);
// A `codestream_size` of 0 means "to the end of the file".
void StartCodestreamBox(uint64_t codestream_size, ByteWriter out);

// Whether JP2 allows the profile: one for grey or with a matrix, and with no look-up table.
bool IsRestrictedProfile(std::span<const uint8_t> profile);

}  // namespace j2k
