// Writes the boxes of JP2, JPH and JPX files.
#pragma once

#include <cstdint>

#include "j2k/encode.hpp"
#include "src/base/byte_writer.h"

namespace j2k {

// Writes the boxes that come before the codestream's. The picture's colours and roles have been settled. If
// `options.format` cannot name those colours, the file is JPX.
void WriteHeaderBoxes(const PictureInfo& picture, const EncodeOptions& options, ByteWriter out);
// A `codestream_size` of 0 means "to the end of the file".
void StartCodestreamBox(uint64_t codestream_size, ByteWriter out);

// What a JPX file asks of its reader.
struct JpxNeeds {
  bool is_classic = false;
  bool suits_jp2 = false;  // A JP2 reader understands its first colour box.
  ColorSpace space = ColorSpace::kUnspecified;
  bool has_lab_encoding = false;
};

// Writes the file type box of a JPX file, and the reader requirements box that must follow it.
void WriteJpxFileType(const JpxNeeds& needs, ByteWriter& out);

}  // namespace j2k
