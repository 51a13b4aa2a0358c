// Chooses the steps that a picture's blocks are coded with, and writes the headers of its file.
#pragma once

#include <optional>

#include "src/encode/default_limits.h"
#include "src/encode/file_coder.h"
#include "src/encode/file_frame.h"
#include "src/encode/quantizer.h"
#include "src/encode/rate_control.h"

namespace j2k {

// What the tiles of a file that is written tile by tile have come to so far.
struct TileTotals {
  std::vector<TilePartLength> parts;
  FileCounts counts;
};

// Before the first Quantize, call MakeRoom, fill `plan`, and call Start.
class ImageCoder final : public FileCoder {
 public:
  // With no `totals`, it writes the whole file. With them, it writes only the tile-parts of `area`, and adds to them.
  // It changes the steps in `settings`. The arguments must outlive it.
  ImageCoder(EncodeSettings& settings, const Rect& area, TileTotals* totals, Warnings& warnings);

  // Sets the finest steps that any run can ask for, which the blocks' slots must have room for.
  void MakeRoom();
  // Sets the steps of the first run.
  void Start();

  [[nodiscard]] uint32_t band_count() const;
  // Whether the next run must fill a SampleRange for each channel.
  [[nodiscard]] bool surveys() const { return surveys_; }
  // Whether the next run codes blocks. Deep samples seldom use their whole range, so those wait for the survey.
  [[nodiscard]] bool codes() const;

  void Quantize(std::span<BandCoding> bands) const override;
  Result<bool> Fit(const CodedBlocks& coded, PackedFile& file) override;
  [[nodiscard]] uint64_t MemoryToFit(const CodedBlocks& coded) const override;

 private:
  // This gives true if the blocks have been coded with the steps that the ranges ask for.
  bool FollowRanges(std::span<const SampleRange> ranges);
  Status ListCodes(const CodedBlocks& coded, std::vector<BlockCode>& codes) const;
  // These give false, and change the steps, to ask for another run.
  Result<bool> WriteWhole(const CodedBlocks& coded, PackedFile& file);
  Result<bool> WriteCut(const CodedBlocks& coded, PackedFile& file);
  // The bytes of the file that are not in tile-parts.
  Result<uint64_t> Overhead();

  EncodeSettings& settings_;
  Rect area_;
  TileTotals* totals_;
  Warnings& warnings_;
  bool surveys_;
  std::optional<StepSearch> search_;  // For HT.
  std::optional<RateControl> rate_;   // For classic.
};

// The channel whose SampleRange this one is added to. Colours of one format share the first one's.
uint32_t RangeOfChannel(const PictureInfo& picture, uint32_t channel);

// Sets the steps that an encode with no target starts from, halved as often as any of its tiles may need. A tile that
// halves them less often leaves out its blocks' lowest bit-planes, so the main header holds for all.
void SetFinestFixedSteps(EncodeSettings& settings);

// The frame of a file with the steps that the settings have now.
FileFrame FrameOf(const EncodeSettings& settings);

// The failure for a block that has more bits than it has room for.
Status BlockOverflow();

}  // namespace j2k
