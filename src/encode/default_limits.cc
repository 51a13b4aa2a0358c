#include "src/encode/default_limits.h"

#include "src/codestream/expansion.h"

namespace j2k {

FileCounts::FileCounts(const ImageGrid& grid, const TileCoding& coding)
    : tiles_(grid.tile_count()), components_(grid.components.size()) {
  for (size_t c = 0; c < components_; ++c) {
    const Rect bounds = Subsample(grid.bounds, grid.components[c].spacing());
    // Interleaved pixels have every channel at the size of the largest.
    samples_ = std::max(samples_, SaturatingMultiply(bounds.area(), components_));
    rows_ += uint64_t{bounds.height()} * grid.tiles_across;
    resolutions_ += (coding.components[c].style.levels + 1U) * tiles_;
  }
}

void FileCounts::Add(const PacketPlan& plan, const CodedBlocks& coded, const PackedFile& file) {
  for (const PacketPlan::Precinct& precinct : plan.precincts) blocks_ += precinct.end_block - precinct.first_block;
  precincts_ += plan.precincts.size();
  packets_ += plan.packets.size();
  for (const BlockCode& code : file.codes) {
    if (code.passes != 0) work_ += uint64_t{coded.jobs[code.job].width} * coded.jobs[code.job].height * code.passes;
  }
}

// It gives null if the file is within all of them.
const char* FileCounts::PassedLimit(uint64_t file_size) const {
  Limits limits;
  if (samples_ > limits.max_samples) return "max_samples";
  if (tiles_ * components_ > limits.max_tile_components) return "max_tile_components";
  if (blocks_ > limits.max_blocks) return "max_blocks";
  if (precincts_ > limits.max_precincts * tiles_) return "max_precincts";
  if (packets_ > limits.max_packets * tiles_) return "max_packets";
  if (work_ > limits.max_work) return "max_work";
  const Allowance allowance(file_size, limits);
  allowance.Narrow(limits);
  return blocks_ <= limits.max_blocks && allowance.Covers(Allowance::CostOf(samples_, rows_, resolutions_))
             ? nullptr
             : "max_expansion";
}

void FileCounts::WarnOfDefaultLimits(uint64_t file_size, Warnings& warnings) const {
  if (const char* limit = PassedLimit(file_size))
    Warn(warnings,
         absl::StrCat("the file passes the default of ", limit, ", which must be raised to decode all of it"));
}

}  // namespace j2k
