// Checks a caller's picture and options, and settles everything that they leave open but the step size.
#pragma once

#include <cstdint>
#include <optional>

#include "j2k/encode.hpp"
#include "src/codestream/main_header.h"
#include "src/tables/classic_contexts.h"

namespace j2k {

struct EncodeSettings {
  PictureInfo picture;    // With sizes, roles and colour space.
  EncodeOptions options;  // With the preset applied.
  MainHeader header;      // Its quantisation is set by SetSteps.
  std::optional<uint64_t> target_bytes;
  std::optional<uint64_t> component_bytes;  // A cap on each of the first three tile-parts.
  Warnings warnings;
  bool wide = false;  // Whether all components have coefficients of 64 bits, as some may need more than 32.

  [[nodiscard]] uint32_t coefficient_bytes() const { return wide ? 8 : 4; }
  [[nodiscard]] bool has_target() const { return target_bytes || options.psnr; }
  [[nodiscard]] bool cuts_blocks() const {
    return options.coder == Coder::kClassic && (has_target() || header.coding.style.layers > 1);
  }
  [[nodiscard]] bool lists_passes() const { return cuts_blocks() || HasSeveralSegments(style().block_style); }
  // Whether the steps depend on the range of the samples.
  [[nodiscard]] bool follows_range() const { return options.quality && !has_target(); }
  // Whether the steps are known before the transform, and nothing below them is ever needed.
  [[nodiscard]] bool quantizes_once() const { return !has_target() && !follows_range() && !lists_passes(); }
  [[nodiscard]] const CodingStyle& style() const { return header.coding.components[0].style; }
};

// `input` is the surface that holds the pixels, if that is known by now.
Result<EncodeSettings> ResolveSettings(const PictureInfo& picture, const EncodeOptions& options,
                                       const Surface& input = {});

// Sets `coder` and `format` if they are unset. Nothing else chooses their defaults.
void ChooseCoderAndFormat(EncodeOptions& options);
// Does that, applies the preset, and checks all that does not depend on the picture.
Status SettleOptions(EncodeOptions& options);

// The size of the profile, comments and boxes that the options hold.
size_t MetadataBytes(const EncodeOptions& options);
// How many of the options that make a file lossy are set.
int CountRates(const EncodeOptions& options);
// As in COD.
uint8_t StyleBits(const BlockStyle& s);
// For tiles whose longer side is this long.
uint32_t DefaultLevels(uint32_t side);
// kJph or kJp2 for a coder that can be written, unless `format` is the codestream.
Status CheckFormat(Coder coder, FileFormat format);
constexpr FileFormat FormatOf(Coder coder) { return coder == Coder::kHt ? FileFormat::kJph : FileFormat::kJp2; }

}  // namespace j2k
