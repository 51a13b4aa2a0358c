#pragma once

#include "src/encode/settings.h"

namespace j2k {

constexpr bool IsCinema(Preset preset) { return preset == Preset::kDci2k || preset == Preset::kDci4k; }

// Refuses what the preset cannot be combined with, and sets the options that it stands for whatever the picture.
Status ApplyPreset(EncodeOptions& options);
// Sets what depends on the picture as well: a preset's levels and caps, or with no preset the default tiles.
Status FitToPicture(EncodeSettings& settings);
// Adds a cinema profile's part to the header that was made from those options.
void ApplyProfile(EncodeSettings& settings);

}  // namespace j2k
