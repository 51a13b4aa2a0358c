// Writes the markers of a codestream.
#pragma once

#include <array>
#include <span>

#include "src/base/byte_writer.h"
#include "src/codestream/main_header.h"

namespace j2k {

inline constexpr size_t kLongestComment = 65531;
// What 256 segments hold.
inline constexpr size_t kMostTlmEntries = 256 * (65531 / 6);
inline constexpr size_t kMostPltEntries = 256 * (65532 / 5);

// Values of Rsiz.
inline constexpr uint16_t kCinema2k = 3;
inline constexpr uint16_t kCinema4k = 4;
inline constexpr uint16_t kHasHtBlocks = 0x4000;

inline constexpr std::array<uint8_t, 2> kFileEnd = {0xFF, 0xD9};

// What CAP says of an HT codestream (T.814 A.3).
struct HtCapabilities {
  // For the main header, and for each tile that has its own.
  void Add(const TileCoding& coding);

  int magnitude_bits = 0;
  bool irreversible = false;
  bool roi = false;
  bool tile_headers = false;
};

// What a main header has that a MainHeader does not keep.
struct StreamMarkers {
  bool sop = false;
  bool eph = false;
  HtCapabilities ht{};
};

// The parts of a main header: from SOC to the coding, then TLM, and then comments.
void StartMainHeader(const ImageGrid& grid, const TileCoding& coding, const StreamMarkers& markers, ByteWriter out);
Status WriteTlm(std::span<const TilePartLength> parts, bool cinema, ByteWriter out);
void WriteComments(std::span<const Comment> comments, ByteWriter out);

// COD, COC, QCD, QCC, RGN and POC. For a tile, `main` is the main header's coding, and else null.
void WriteCoding(const TileCoding& coding, const TileCoding* main, const StreamMarkers& markers, ByteWriter out);

// From SOT to SOD, with `segments`, and PLT if there are `packet_lengths`. Gives the length of the whole tile-part.
uint64_t WriteTilePartHeader(uint32_t tile, uint32_t index, uint32_t count, Bytes segments, uint64_t body_size,
                             std::span<const uint32_t> packet_lengths, WrittenBytes& out);

}  // namespace j2k
