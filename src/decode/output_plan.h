// How a decoded picture reaches a surface that converts it: in the last store of its tiles where each output comes from
// one wavelet job, and else through scratch memory and a pass of its own.
#pragma once

#include <memory>

#include "src/decode/picture.h"
#include "src/pixels/conversion.h"

namespace j2k {

struct OutputPlan {
  struct Input {
    ChannelSource source;
    Spacing grid;  // Of the channel that it is read for.
    bool used = false;
  };

  Conversion conversion;
  PerComponent<Input> inputs;
  PerComponent<ConvertGroup> groups;
  // In the last store, either the one group is stored by one job, or this has the component that stores each output.
  PerComponent<uint32_t> owners;
  bool joins_trio = false;  // That job has the first three components.
};

// Gives a channel as the weighted sum of its sources, whose centres the job's inputs take off.
ConvertedChannel SumOfSources(const Channel& channel);

// `surface` is resolved. It also sets whether the picture is composed.
Result<std::shared_ptr<const OutputPlan>> PlanOutput(Picture& picture, const PictureInfo& info, const Surface& surface);

// The grid that a channel of the surface lies on, before the format's own subsampling.
inline Spacing GridOf(const Picture& picture, const Surface& surface, size_t channel) {
  return picture.channels[surface.format == PixelFormat::kChannels ? channel : 0].spacing;
}

}  // namespace j2k
