// The samples that stand where a picture has none: in a missing cell, and in the padding of a region.
#pragma once

#include "j2k/decode.hpp"
#include "src/decode/picture.h"

namespace j2k {

// Sets the `fill` of the picture and of its channels' sources, so that each colour is delivered as the file's fill. The
// picture has all of its channels, and their colours are settled.
void ChooseFill(const DecodeOptions& options, Picture& picture);

// The sample of the channel that has that value, in 32 bits.
int32_t BitsOfFill(const ChannelInfo& channel, double fill);

}  // namespace j2k
