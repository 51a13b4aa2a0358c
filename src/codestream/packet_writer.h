// Writes the headers of packets that hold a precinct's only layer of HT blocks (T.800 B.10, T.814 annex B).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "src/codestream/header_bits.h"

namespace j2k {

struct BlockContribution {
  uint32_t zero_planes;
  uint32_t cleanup;     // Bytes; 0 leaves the block out.
  uint32_t refinement;  // Bytes; if not 0, the block has all three passes.
};

class PacketWriter {
 public:
  explicit PacketWriter(std::vector<uint8_t>& out) : out_(out) {}

  // A packet that is empty has no bands.
  void Begin(bool empty) { Write(empty ? 0 : 1, 1); }
  // The precinct's blocks in one subband, row by row.
  void AddBand(std::span<const BlockContribution> blocks, uint32_t across);
  void End();

 private:
  struct Node {
    uint8_t zero_planes = UINT8_MAX;  // The least of the included blocks below it, if there is one.
    bool visited = false;
  };

  void Write(uint32_t bits, uint32_t count);
  void WriteLengths(const BlockContribution& block);

  std::vector<uint8_t>& out_;
  std::vector<Node> nodes_;
  uint64_t bits_ = 0;
  uint32_t count_ = 0;
  uint32_t width_ = 8;  // Of the next byte.
};

}  // namespace j2k
