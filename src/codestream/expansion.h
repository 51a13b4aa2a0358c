// What a file's size entitles it to (Limits::max_expansion). Tables are priced in samples, so high that a small file
// gets a few tens of megabytes and milliseconds for them, and so low that the byte which each packet takes pays for it.
#pragma once

#include "src/base/errors.h"
#include "src/codestream/parameters.h"

namespace j2k {

// For CheckLimit(), where the limit has been through Narrow().
inline constexpr char kBlocksLimit[] = "max_blocks, and for a small file max_expansion,";
inline constexpr char kPrecinctsLimit[] = "max_precincts, and for a small file max_expansion,";

class Allowance {
 public:
  Allowance(uint64_t file_size, const Limits& limits)
      : file_size_(file_size), samples_(SaturatingMultiply(std::max(file_size, kSmallFile), limits.max_expansion)) {}

  // Blocks and precincts are counted as they are met, against their own limits.
  void Narrow(Limits& limits) const {
    limits.max_blocks = std::min(limits.max_blocks, samples_ / kSamplesPerBlock);
    limits.max_precincts = std::min(limits.max_precincts, samples_ / kSamplesPerPrecinct);
  }

  // These give prices. `rows` are summed over tiles and components, and `resolutions` too.
  static uint64_t CostOf(uint64_t samples, uint64_t rows, uint64_t resolutions) {
    return std::max(
        {samples, SaturatingMultiply(rows, kSamplesPerRow), SaturatingMultiply(resolutions, kSamplesPerResolution)});
  }
  static uint64_t CostOfTables(uint64_t blocks, uint64_t precincts) {
    return std::max(SaturatingMultiply(blocks, kSamplesPerBlock), SaturatingMultiply(precincts, kSamplesPerPrecinct));
  }

  [[nodiscard]] bool Covers(uint64_t cost) const { return cost <= samples_; }
  [[nodiscard]] Status Check(uint64_t cost) const { return Covers(cost) ? Status() : Refuse(cost); }

  // For a tile that overrides the main header. Any number of others may do the same.
  [[nodiscard]] Status CheckTile(const ImageGrid& grid, const TileCoding& coding, uint32_t tile) const;

 private:
  static constexpr uint64_t kSmallFile = 8 << 10;
  static constexpr uint64_t kSamplesPerRow = 1 << 7;
  static constexpr uint64_t kSamplesPerBlock = 1 << 10;
  static constexpr uint64_t kSamplesPerPrecinct = 1 << 12;
  static constexpr uint64_t kSamplesPerResolution = 1 << 13;

  [[nodiscard]] Status Refuse(uint64_t cost) const;

  uint64_t file_size_;
  uint64_t samples_;
};

}  // namespace j2k
