// The items of an encoding wave, as flat tables in one arena.
//
//   | coded blocks, pass lists | faults | bands | tables | staged input | input as it is | slots | coefficients |
//   |----------- read back ------------|
//                              |------------- written here -------------|
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "src/encode/encode_item.h"
#include "src/wave/wave.h"

namespace j2k {

struct EncodeLayout {
  uint64_t arena_bytes = 0;
  Extent coded;   // A CodedBlock per block, from offset 0.
  Extent faults;  // A byte per item.
  Extent bands;
  Extent written;
  std::vector<Upload> uploads;  // From pinned memory.
  Extent coefficients;          // Bytes. They are free for other use once the blocks are coded.

  uint64_t source_bytes = 0;  // What a decoding wave among the coefficients needs written and read back.

  Extent blocks;
  uint32_t order = 0;
  Extent bundles;
  uint32_t widest_bundle = 0;
  bool refines = false;
  // A classic wave's order is made on the device. See ClassicParams.
  bool classic = false;
  uint32_t class_starts = 0;
  Extent bins;
  uint32_t places = 0;
  bool reads_surfaces = false;  // Some input is not staged.
  uint32_t components = 0;
  std::vector<WaveletLaunch> analysis;  // In the order to run them.

  // What the host has a copy of.
  [[nodiscard]] uint64_t mirrored_bytes() const {
    return RoundUp(uint64_t{written.offset} + written.count, kArenaAlignment);
  }
};

class PlacedItems {
 public:
  struct Placement {
    uint32_t first_block, first_band, bands, first_component, lists, conversions, input, slots, coefficients;
    bool staged;
  };

  // `items` must outlive it, and have one coder. With a `source`, their coefficients are in its arena, which takes the
  // place of theirs.
  PlacedItems(std::span<const std::unique_ptr<EncodeItem>> items, bool for_warps, const WaveLayout* source,
              ParallelLoop loop);

  [[nodiscard]] const EncodeLayout& layout() const { return layout_; }
  [[nodiscard]] const Placement& of(size_t item) const { return placements_[item]; }
  [[nodiscard]] std::span<BandCoding> BandsOf(size_t item, uint8_t* mirror) const;

  // Writes layout().written to the host's copy of an arena that the executor sees at `arena`.
  void Write(uint8_t* mirror, uint64_t arena, ParallelLoop loop) const;

 private:
  // Blocks that may share a bundle.
  struct BlockClass {
    uint32_t number, count, first;
    Bundle shape;
  };
  struct Launch {
    WaveletKey key;
    uint32_t jobs, slices, first_job, first_slice;
  };
  // Neighbouring items, which one task counts and later writes.
  struct Run {
    size_t first, end;
    std::vector<BlockClass> classes;
    std::vector<Launch> launches;
  };

  [[nodiscard]] uint32_t ClassNumber(const EncodeJob& job) const;
  void Count(Run& run, bool for_warps) const;
  void MakeBundles();
  void PlaceAnalysis();
  void PlaceClassicScratch(ArenaCursor& cursor);
  void WriteRun(const Run& run, uint8_t* mirror, uint64_t arena) const;
  void WriteItem(size_t index, uint8_t* mirror, uint64_t arena) const;

  std::span<const std::unique_ptr<EncodeItem>> items_;
  std::vector<Placement> placements_;
  std::vector<Run> runs_;
  std::vector<uint32_t> class_starts_;
  std::vector<Bundle> bundles_;
  EncodeLayout layout_;
};

// Runs body(0) to body(count - 1) in a few tasks for each thread.
void ForEachItem(size_t count, ParallelLoop loop, absl::FunctionRef<void(size_t)> body);

}  // namespace j2k
