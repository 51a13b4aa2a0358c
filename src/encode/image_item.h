// An image, or some of its tiles, as an EncodeItem.
#pragma once

#include <memory>
#include <optional>

#include "src/encode/image_planner.h"
#include "src/encode/quantizer.h"
#include "src/encode/rate_control.h"

namespace j2k {

class ImageItem final : public EncodeItem {
 public:
  // With `whole_file`, its output is the file. Without, it is only the tile-parts of the input's area.
  static Result<std::unique_ptr<ImageItem>> Make(EncodeSettings settings, const ImageInput& input, bool whole_file,
                                                 const PlanOptions& options);
  ImageItem(EncodeSettings settings, bool whole_file) : settings_(std::move(settings)), whole_file_(whole_file) {}

  void Quantize(std::span<BandCoding> bands) const override;
  Result<bool> Pack(const CodedBlocks& coded) override;

  // The finished tile-parts will be added to `parts`.
  void ReportPartsTo(std::vector<TilePartLength>& parts) { reported_parts_ = &parts; }

 private:
  [[nodiscard]] Result<std::vector<BlockCode>> Codes(const CodedBlocks& coded) const;
  // These give false, and change the steps, to ask for another pass.
  Result<bool> WriteWhole(std::span<const BlockCode> codes, TilePartWriter& writer);
  Result<bool> WriteCut(const CodedBlocks& coded, std::span<const BlockCode> codes, TilePartWriter& writer);
  // The bytes of the file that are not in tile-parts.
  Result<uint64_t> Overhead();

  EncodeSettings settings_;
  bool whole_file_;
  Buffer input_;  // Kept from its pool while it is read.
  PacketPlan plan_;
  std::optional<StepSearch> search_;  // For HT.
  std::optional<RateControl> rate_;   // For classic.
  std::vector<TilePartLength>* reported_parts_ = nullptr;
};

// All that comes before the first tile-part. With no `parts_size`, a file's codestream box runs to its end.
Result<std::vector<uint8_t>> WriteFileStart(EncodeSettings& settings, std::span<const TilePartLength> parts,
                                            std::optional<uint64_t> parts_size);

}  // namespace j2k
