// Settles what the encoder's channels mean, and chooses a format that can say so.
#pragma once

#include "src/encode/settings.h"

namespace j2k {

// Gives the picture a colour space that can be written, and each channel its role. Afterwards `cicp` is set only if the
// space needs it, and the space is kSycc if and only if the colours are a YCbCr that Ycbcr can name.
Status SettleColors(const Surface& input, EncodeSettings& settings);

// Moves to JPX if the format cannot name the settled colours. If the caller `chose` the format, it warns of that.
void FitFormatToColors(bool chose, EncodeSettings& settings);

}  // namespace j2k
