// Checking encode options, which needs no context and no pixels.
#include "src/base/guard.h"
#include "src/encode/settings.h"

namespace j2k {

Result<EncodeOptions> ResolveEncodeOptions(const EncodeOptions& options) noexcept {
  return Guarded([&]() -> Result<EncodeOptions> {
    EncodeOptions resolved = options;
    J2K_TRY(SettleOptions(resolved));
    // A preset refuses some of the options that it sets, so the caller gets back options that can be submitted.
    resolved = options;
    ChooseCoderAndFormat(resolved);
    return resolved;
  });
}

Result<EncodeOptions> ResolveEncodeOptions(const EncodeOptions& options, const PictureInfo& picture) noexcept {
  return Guarded([&]() -> Result<EncodeOptions> {
    J2K_ASSIGN(EncodeSettings settings, ResolveSettings(picture, options));
    EncodeOptions resolved = std::move(settings.options);
    const MainHeader& header = settings.header;
    resolved.tile = {header.grid.tile_width, header.grid.tile_height};
    resolved.levels = settings.style().levels;
    resolved.mct = header.coding.style.mct;
    if (resolved.layer_bits_per_pixel.empty()) resolved.layers = header.coding.style.layers;
    return resolved;
  });
}

}  // namespace j2k
