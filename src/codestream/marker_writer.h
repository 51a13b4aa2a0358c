// Writes the markers of an HT codestream.
#pragma once

#include <span>

#include "src/base/byte_writer.h"
#include "src/codestream/main_header.h"

namespace j2k {

inline constexpr size_t kLongestComment = 65531;
// What 256 segments hold.
inline constexpr size_t kMostTlmEntries = 256 * (65531 / 6);
inline constexpr size_t kMostPltEntries = 256 * (65532 / 5);

// All components have the coding style of the first.
void WriteMainHeader(const MainHeader& header, bool sop, bool eph, std::span<const Comment> comments, ByteWriter out);

// From SOT to SOD, with PLT if there are `packet_lengths`. Gives the length of the whole tile-part.
uint64_t WriteTilePartHeader(uint32_t tile, uint32_t index, uint32_t count, uint64_t body_size,
                             std::span<const uint32_t> packet_lengths, std::vector<uint8_t>& out);

}  // namespace j2k
