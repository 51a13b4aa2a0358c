// The tables from which a device makes the jobs of a picture's code-blocks, writes their packet headers, and puts the
// packets together. All files with the same options share a template. This too is compiled for the device.
#pragma once

#include <cstdint>

#include "src/jobs/encode_jobs.h"
#include "src/jobs/tile_jobs.h"

namespace j2k {

struct BandSize {
  uint32_t across;
  uint32_t down;
};

// How many blocks a precinct has in each of its subbands.
struct BandBlocks {
  BandSize sizes[3];
};

// The only packet of a precinct.
struct TemplatePacket {
  BandBlocks bands;
  uint32_t first_block;  // In the file.
  uint32_t blocks;
  uint32_t memory;    // The offset of its working memory from the file's.
  uint32_t sequence;  // Its number in its tile.
};

// Up to kWarpSize blocks of one class, as indices into the template's order.
struct TemplateRun {
  uint32_t first;
  uint32_t count;
};

// A file that has a template has one layer, and each of its classic blocks has one segment.
struct alignas(16) FileTemplate {
  TemplateTable<TemplatePacket> packets;  // In the order of the file.
  // These three are empty if the jobs come from transcoding.
  TemplateTable<EncodeJob> jobs;
  TemplateTable<uint32_t> order;  // The jobs' numbers, class by class.
  TemplateTable<TemplateRun> runs;
  bool sop = false;
  bool eph = false;
};

// One file. Its template's offsets and indices count from these.
struct alignas(16) FileJob {
  uint64_t pattern;  // The address of its FileTemplate.
  uint32_t scratch;
  uint32_t slots;
  uint32_t memory;  // For its packets.
  uint32_t first_band;
  uint32_t first_block;
  uint32_t first_packet;
  uint32_t first_run;
};

// The size of a packet in which a block has more bits than it has room for.
inline constexpr uint32_t kOverflowedPacket = UINT32_MAX;
// The place of a packet that is left out of the output.
inline constexpr uint32_t kUnwantedPacket = UINT32_MAX;

// A packet's header, or the bytes of one of its blocks.
struct alignas(16) PacketPart {
  uint32_t packet;  // Its number in the wave.
  uint32_t to;      // The offset in the packet.
  uint32_t from;    // The offset in the arena, unless the part is an HT block.
  uint32_t size;
};

}  // namespace j2k
