// The contents of the capture and display resolution boxes (T.800 I.5.3.7).
#pragma once

#include <optional>

#include "j2k/image.hpp"
#include "src/base/byte_reader.h"
#include "src/base/byte_writer.h"

namespace j2k {

std::optional<PixelDensity> ReadDensity(ByteReader in);
// Writes the nearest numbers that the box can hold. Those of the usual scanners, such as 300 an inch, are exact.
void WriteDensity(const PixelDensity& density, ByteWriter& out);

}  // namespace j2k
