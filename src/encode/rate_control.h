// Brings a classic file to its size, caps or PSNR, and divides it into layers.
#pragma once

#include <optional>

#include "src/encode/settings.h"
#include "src/encode/tile_part_writer.h"
#include "src/encode/truncation.h"

namespace j2k {

// Blocks are coded with a step that is finer than the target needs, and then cut. Steps are powers of two.
class RateControl {
 public:
  // `pixels` is the area of the tiles in hand.
  RateControl(const EncodeSettings& settings, const PacketPlan& plan, uint64_t pixels);

  // The step that a size or a PSNR needs. Without either, the step is the caller's, and this one means nothing.
  [[nodiscard]] double step() const;

  // Leaves the headers in `writer`; the file has `overhead` bytes besides. Gives false if the blocks are to be coded
  // again, with the new step().
  Result<bool> Fit(const CodedBlocks& coded, std::span<const BlockCode> codes, uint64_t overhead,
                   TilePartWriter& writer);

 private:
  [[nodiscard]] std::vector<double> LayerEnds(double bits, double overhead) const;
  bool RefineStep();

  const EncodeSettings& settings_;
  const PacketPlan& plan_;
  uint64_t pixels_;
  int step_ = 0;  // The logarithm of the step.
  double error_ = -1;
  std::optional<Truncation> truncation_;
};

}  // namespace j2k
