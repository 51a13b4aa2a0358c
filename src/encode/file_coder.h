// What turns coded blocks into a file, in encoding and in transcoding.
#pragma once

#include <span>
#include <vector>

#include "src/encode/tile_part_writer.h"

namespace j2k {

// A file with all of its headers written. Its blocks lie elsewhere.
struct PackedFile {
  PackedFile(const PacketPlan& plan, PacketMarkers markers) : parts(plan, markers) {}

  [[nodiscard]] uint64_t size() const { return start.size() + parts.size() + end.size(); }

  // Goes through the whole file, as TilePartWriter::Emit does.
  void Emit(auto add_bytes, auto add_block) const {
    add_bytes(start);
    parts.Emit(add_bytes, add_block);
    add_bytes(end);
  }

  WrittenBytes start;            // All that comes before the first tile-part.
  std::vector<BlockCode> codes;  // `parts` points to these.
  TilePartWriter parts;
  Bytes end;  // It lasts as long as the FileCoder.
};

// About the most that a file's headers take beyond what MostCodedBytes counts, without its metadata.
inline uint64_t MostHeaderBytes(const PacketPlan& plan) { return 512 + 32 * (plan.parts.size() + plan.packets.size()); }

class FileCoder {
 public:
  FileCoder() = default;
  FileCoder(const FileCoder&) = delete;
  FileCoder& operator=(const FileCoder&) = delete;
  virtual ~FileCoder() = default;

  [[nodiscard]] virtual const PacketPlan& packet_plan() const { return plan; }

  // Takes the results of all of the file's blocks. It gives true and fills `file` if they will do. It gives false to
  // have them coded again, with the bands that Quantize then gives.
  virtual Result<bool> Fit(const CodedBlocks& coded, PackedFile& file) = 0;
  // The host memory that Fit takes while it runs, beyond what is kept for each block and packet.
  [[nodiscard]] virtual uint64_t MemoryToFit(const CodedBlocks& /*coded*/) const { return 0; }
  virtual void Quantize(std::span<BandCoding> bands) const = 0;

  PacketPlan plan;
  PacketMarkers markers;
};

}  // namespace j2k
