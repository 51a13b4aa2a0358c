// What the options alone say of a file's packets, and how such a file is finished once the device has written those.
#pragma once

#include <span>

#include "src/encode/default_limits.h"
#include "src/encode/file_frame.h"
#include "src/wave/job_tables.h"

namespace j2k {

class PacketTemplate {
 public:
  // The plan has one layer. `jobs` are those of its blocks, in their order; they are empty if transcoding makes them.
  void Build(std::span<const EncodeJob> jobs, bool classic);

  // Gives the tables' last coder this file; see JobTables::AddTemplatedFile.
  FileJob& AddFile(JobTables& tables) const;
  // Whether the device writes the packets of so many such files about as soon as so many threads of the host.
  [[nodiscard]] bool SuitsDevice(size_t files, size_t threads) const;

  [[nodiscard]] uint64_t blocks() const { return blocks_; }
  [[nodiscard]] uint64_t arena_bytes() const;
  [[nodiscard]] size_t memory() const;

  PacketPlan plan;
  PacketMarkers markers;
  FileCounts counts;  // With nothing added.

 private:
  JobTemplate jobs_{sizeof(FileTemplate)};
  uint64_t blocks_ = 0;
  uint64_t packet_bytes_ = 0;
  uint64_t state_bytes_ = 0;     // The classic coder's.
  uint32_t largest_packet_ = 0;  // In blocks.
};

// Finishes a file whose packets the device has written, and whose steps are settled.
class FramedCoder final : public FileCoder {
 public:
  // The arguments must outlive it. `overflow` gives the failure for a block that has more bits than it has room for.
  FramedCoder(const PacketTemplate& packets, const FileFrame& frame, Status (*overflow)(), Warnings& warnings)
      : packets_(packets), frame_(frame), overflow_(overflow), warnings_(warnings) {
    markers = packets.markers;
  }

  [[nodiscard]] const PacketPlan& packet_plan() const override { return packets_.plan; }
  Result<bool> Fit(const CodedBlocks& coded, PackedFile& file) override;
  void Quantize(std::span<BandCoding> /*bands*/) const override {}  // Fit never asks for another run.

 private:
  const PacketTemplate& packets_;
  const FileFrame& frame_;
  Status (*overflow_)();
  Warnings& warnings_;
};

}  // namespace j2k
