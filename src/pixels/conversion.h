// The arithmetic between the channels of a picture and those of a surface, in either direction, and its jobs.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "src/base/geometry.h"
#include "src/base/per_component.h"
#include "src/jobs/convert_jobs.h"
#include "src/pixels/surface_format.h"
#include "src/pixels/ycbcr.h"

namespace j2k {

// offset + the sum of weight * input. What an input's number stands for is up to whoever makes the first of these.
struct Linear {
  struct Term {
    uint32_t input;
    double weight;
  };

  static Linear Of(uint32_t input) { return {{{input, 1}}, 0}; }
  // Terms that cancel are dropped.
  Linear& Add(double factor, const Linear& other);

  absl::InlinedVector<Term, 3> terms;
  double offset = 0;
};

struct ConvertedChannel {
  Linear value;
  double low = 0;
  double high = 0;
  Spacing spacing;  // Against the picture's finest grid.
};

struct Conversion {
  // The channels that are written. With a function, their inputs are the four numbers that it returns.
  PerComponent<ConvertedChannel> outputs;
  PerComponent<ConvertedChannel> arguments;  // Of a function.
  SampleType type = SampleType::kAuto;
  uint32_t shift = 0;
  uint16_t program = kPlainConversion;
  bool keeps_floats = false;  // As in PixelStore.
  std::span<const uint8_t> parameters;

  // The channels whose inputs are those of a job.
  [[nodiscard]] std::span<const ConvertedChannel> first_step() const {
    return program == kPlainConversion ? outputs : arguments;
  }
};

inline bool IsAlpha(const ChannelInfo& channel) {
  return channel.role == ChannelRole::kAlpha || channel.role == ChannelRole::kPremultipliedAlpha;
}

// Both surfaces are resolved, and a default one stands for the picture itself. `samples` are the channels of `from`.
Result<Conversion> MakeConversion(const PictureInfo& picture, const Surface& from, std::span<const Linear> samples,
                                  const Surface& to);

// The outputs that one job writes, and the inputs that it reads.
struct ConvertGroup {
  PerComponent<uint32_t> outputs;
  PerComponent<uint32_t> inputs;
  bool averages = false;  // It runs on the finest grid, and not on that of its outputs.
};

// As passes of their own: one group if a job can hold it all, and else one for each output.
Result<PerComponent<ConvertGroup>> GroupOutputs(const Conversion& conversion, bool mixes_colors);

inline constexpr std::array<uint32_t, kMostMixed> kInOrder = {0, 1, 2, 3};

// Whether the outputs lie side by side, and leave no room between their pixels.
bool Interleaved(std::span<const SampleRows> rows, uint32_t sample_bytes);

// `rows` has an entry for each of the group's outputs, and `slots` the place of each of its inputs in the job.
PixelStore MakeStore(const Conversion& conversion, const ConvertGroup& group, std::span<const SampleRows> rows,
                     std::span<const uint32_t> slots);

}  // namespace j2k
