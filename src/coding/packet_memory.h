// The working memory in which a device writes the header of one packet.
#pragma once

#include <cstdint>

#include "src/coding/packet_writer.h"

namespace j2k {

// Its parts, as offsets from its start, which is a multiple of 16.
struct PacketMemory {
  static constexpr uint32_t kMarkerBytes = 8;  // SOP and EPH.

  constexpr explicit PacketMemory(uint32_t blocks)
      : codes(static_cast<uint32_t>(PrecinctWriter::MostNodes(blocks) * sizeof(PrecinctWriter::Node))),
        header(codes + blocks * static_cast<uint32_t>(sizeof(BlockCode))),
        size((header + static_cast<uint32_t>(PrecinctWriter::MostHeaderBytes(blocks)) + kMarkerBytes + 15) / 16 * 16) {}

  uint32_t nodes = 0;
  uint32_t codes;
  uint32_t header;
  uint32_t size;
};

}  // namespace j2k
