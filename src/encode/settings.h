// Checks a caller's picture and options, and settles everything that they leave open but the step size.
#pragma once

#include <cstdint>
#include <optional>

#include "j2k/encode.hpp"
#include "src/codestream/main_header.h"

namespace j2k {

struct EncodeSettings {
  PictureInfo picture;    // With sizes, roles and colour space.
  EncodeOptions options;  // With the preset applied.
  MainHeader header;      // Its quantisation is set by SetSteps.
  std::optional<uint64_t> target_bytes;

  [[nodiscard]] const CodingStyle& style() const { return header.coding.components[0].style; }
};

Result<EncodeSettings> ResolveSettings(const PictureInfo& picture, const EncodeOptions& options);

}  // namespace j2k
