#pragma once

#include "src/encode/settings.h"

namespace j2k {

// Sets the options that the preset stands for, and a cinema profile's caps.
Status ApplyPreset(EncodeSettings& settings);
// Once the header is made from those: what a cinema profile adds to it.
void ApplyProfile(EncodeSettings& settings);

}  // namespace j2k
