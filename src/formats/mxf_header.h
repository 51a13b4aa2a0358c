// What the header metadata of an MXF file says of its pictures.
#pragma once

#include "j2k/formats.hpp"
#include "src/formats/mxf_klv.h"

namespace j2k::formats::mxf {

struct Header {
  ContainerInfo info;  // The rate, the colour and the properties, and the pairing if it is stated.
  bool has_separate_fields = false;
  bool has_both_fields_in_one = false;  // One value holds the two codestreams of a frame.
  Klv first_picture;
};

// Walks up to the first picture, and refuses by name a file that has none in JPEG 2000.
Result<Header> ReadHeader(FileWindow& window);

}  // namespace j2k::formats::mxf
