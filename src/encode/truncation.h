// Chooses where to cut classic blocks, so that the bytes that are kept lower the error the most (T.800 J.14).
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "src/wave/coded_blocks.h"

namespace j2k {

inline constexpr size_t kCappedGroups = 3;

// Costs are counted as by PassCost.
struct Quota {
  static constexpr int64_t kUnlimited = int64_t{1} << 60;

  int64_t bits = kUnlimited;
  std::array<int64_t, kCappedGroups> group_bits = {kUnlimited, kUnlimited, kUnlimited};
  double error = -1;  // Nothing more is taken once the squared error is down to this.
};

class Truncation {
 public:
  // The most memory that it takes at once for each run of a block's passes that have the same slope.
  static constexpr uint64_t kBytesPerRun = 24;
  static size_t CountRuns(const CodedBlocks& coded);

  // The first blocks make up groups, which end at `group_ends` and have quotas of their own.
  Truncation(const CodedBlocks& coded, std::array<uint32_t, kCappedGroups> group_ends);

  // Takes runs of passes by falling slope, for as long as they fit. Gives what they cost.
  Quota Select(const Quota& quota);
  // The slope of the first run that the total or the error kept out; 0 if there was none.
  [[nodiscard]] double last_slope() const { return last_slope_; }

  // Shares the selected runs among layers, and gives LayeredBlocks::cuts. Layer i ends at a cost of about ends[i], and
  // has at least one run while there are any; there is one more layer for the rest.
  const uint8_t* Cut(std::span<const double> ends);
  // Frees all but what the last Cut gave.
  void DropRuns();

 private:
  // Passes of one block that have the same slope.
  struct PassGroup {
    uint32_t block;
    uint32_t cost;
    uint16_t slope;
    uint8_t first;
    uint8_t end;

    [[nodiscard]] double Slope() const;
    [[nodiscard]] double Gain() const { return Slope() * cost; }
  };

  void SortRuns();

  std::array<uint32_t, kCappedGroups> group_ends_;
  std::vector<PassGroup> runs_;
  // The error before each run, and after the last. They are summed from the end, since the first gains can be so large
  // that subtracting them would leave only rounding.
  std::vector<double> errors_;
  size_t reached_ = 0;           // The selected runs are among the first so many.
  std::vector<uint8_t> passes_;  // Selected, by block.
  std::vector<uint8_t> cuts_;
  double last_slope_ = 0;
};

}  // namespace j2k
