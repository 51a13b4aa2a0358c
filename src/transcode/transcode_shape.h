// All that transcoding to HT makes of a file's coding and of the options for its packets.
#pragma once

#include "src/decode/block_template.h"
#include "src/encode/file_template.h"
#include "src/runtime/shape_cache.h"
#include "src/transcode/file_rewriter.h"

namespace j2k {

class TranscodeShape final : public Shape {
 public:
  // Gives null if such files cannot have templates within `most_bytes`.
  static std::unique_ptr<Shape> Make(const FileRewriter& file, const Limits& limits, size_t most_bytes);

  // Adds a file's tiles to the tables, and its packets and bands to their last coder.
  void AddFile(const PlainInput& input, const RequestState& request, const PlanOptions& options,
               JobTables& tables) const;

  [[nodiscard]] const TileTemplates& tiles() const { return tiles_; }
  [[nodiscard]] const PacketTemplate& packets() const { return packets_; }
  [[nodiscard]] size_t memory() const override { return sizeof(TranscodeShape) + tiles_.memory() + packets_.memory(); }

 private:
  bool AddPackets(const FileRewriter& file, uint32_t tile, const TileLayout& layout, uint32_t& next_block);

  TileTemplates tiles_;
  PacketTemplate packets_;
  uint32_t most_planes_ = 0;
};

}  // namespace j2k
