// An image, or some of its tiles, as an EncodeItem.
#pragma once

#include <memory>
#include <optional>

#include "src/encode/image_planner.h"
#include "src/encode/quantizer.h"

namespace j2k {

class ImageItem final : public EncodeItem {
 public:
  // With `whole_file`, its output is the file. Without, it is only the tile-parts of the input's area.
  static Result<std::unique_ptr<ImageItem>> Make(EncodeSettings settings, const ImageInput& input, bool whole_file,
                                                 const PlanOptions& options);
  ImageItem(EncodeSettings settings, bool whole_file) : settings_(std::move(settings)), whole_file_(whole_file) {}

  void Quantize(std::span<BandCoding> bands) const override;
  Result<bool> Pack(std::span<const CodedBlock> coded) override;

  // The finished tile-parts will be added to `parts`.
  void ReportPartsTo(std::vector<TilePartLength>& parts) { reported_parts_ = &parts; }

 private:
  struct WrittenPacket {
    size_t header_end;
    size_t end_block;
  };

  Status WritePacketHeaders(std::span<const CodedBlock> coded);
  void Assemble(std::span<const CodedBlock> coded, std::span<const uint8_t> start);

  EncodeSettings settings_;
  bool whole_file_;
  PacketPlan plan_;
  std::optional<StepSearch> search_;
  std::vector<TilePartLength>* reported_parts_ = nullptr;

  std::vector<uint8_t> packet_headers_;
  std::vector<WrittenPacket> written_;
  std::vector<uint32_t> packet_lengths_;
  std::vector<uint8_t> part_headers_;
  std::vector<size_t> part_header_ends_;
  std::vector<TilePartLength> part_lengths_;
};

// All that comes before the first tile-part. With no `parts_size`, a JPH file's codestream runs to its end.
Result<std::vector<uint8_t>> WriteFileStart(EncodeSettings& settings, std::span<const TilePartLength> parts,
                                            std::optional<uint64_t> parts_size);

inline constexpr std::array<uint8_t, 2> kFileEnd = {0xFF, 0xD9};

}  // namespace j2k
