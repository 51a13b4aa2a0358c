// The marker segments that describe a picture and its coding (T.800 annex A, T.814 annex A).
#pragma once

#include <cstdint>
#include <span>

#include "tests/forge/spec.h"

namespace j2k::forge {

// clang-format off
enum Marker : uint16_t {
  kSoc = 0xFF4F, kCap = 0xFF50, kSiz = 0xFF51, kCod = 0xFF52, kCoc = 0xFF53, kTlm = 0xFF55, kPlm = 0xFF57,
  kPlt = 0xFF58, kQcd = 0xFF5C, kQcc = 0xFF5D, kRgn = 0xFF5E, kPoc = 0xFF5F, kPpm = 0xFF60, kPpt = 0xFF61,
  kCrg = 0xFF63, kCom = 0xFF64, kSot = 0xFF90, kSod = 0xFF93, kEoc = 0xFFD9,
};
// clang-format on

Bytes Segment(uint16_t marker, const Bytes& payload);

// From SOC on, without the segments that depend on the packets.
Bytes MainHeader(const Spec& spec);
// The coding, quantisation and ROI segments of a tile's first tile-part.
Bytes TileSegments(const Spec& spec, const TileHeader& tile);
// Nothing if there are no volumes.
Bytes PocSegment(const Spec& spec, std::span<const ProgressionVolume> volumes);
// The comments and unknown markers that the quirks ask for in every header.
Bytes Clutter(const Quirks& quirks);

}  // namespace j2k::forge
