#pragma once

#include <cstdint>
#include <vector>

#include "src/base/errors.h"
#include "src/base/source.h"
#include "src/codestream/parameters.h"

namespace j2k {

// One entry of TLM.
struct TilePartLength {
  uint32_t tile = 0;
  uint32_t length = 0;
};

struct MainHeader {
  ImageGrid grid;
  TileCoding coding;             // For tiles that do not override it.
  uint64_t first_tile_part = 0;  // Offsets in the file.
  uint64_t codestream_end = 0;
  std::vector<TilePartLength> tile_part_lengths;  // Not checked against the file.
  bool has_packed_headers = false;
  std::vector<uint8_t> packed_headers;  // PPM, joined.

  // The host memory taken by the tables that can grow large, in bytes.
  [[nodiscard]] size_t memory() const {
    return coding.components.size() * (sizeof(ComponentCoding) + sizeof(ComponentFormat)) +
           coding.volumes.capacity() * sizeof(ProgressionVolume) +
           tile_part_lengths.capacity() * sizeof(TilePartLength) + packed_headers.capacity();
  }
};

// `payload` is that of a TLM segment, without its index.
void AddTlmEntries(Bytes payload, std::vector<TilePartLength>& lengths);

// Reads the codestream in [begin, end) up to its first tile-part. Comments go to `comments` if it is not null.
Status ReadMainHeader(const Source& source, uint64_t begin, uint64_t end, MainHeader& header,
                      std::vector<Comment>* comments, Warnings& warnings);

}  // namespace j2k
