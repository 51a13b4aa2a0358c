#include "src/pixels/surface_conversion.h"

#include <algorithm>
#include <cmath>

namespace j2k {
namespace {

const Plane& PlaneOf(const Surface& surface, size_t channel) {
  return surface.planes[std::min(channel, surface.planes.size() - 1)];
}

}  // namespace

PerComponent<SampleRows> RowsOf(const Surface& surface, size_t channels) {
  PerComponent<SampleRows> rows;
  const auto bytes = static_cast<uint32_t>(SizeOf(surface.type));
  for (size_t p = 0; p < surface.planes.size(); ++p) {
    const Plane& plane = surface.planes[p];
    const uint32_t stride = bytes * ShapeOf(surface, channels, p).samples;
    for (uint32_t byte = 0; byte < stride; byte += bytes)
      rows.push_back({reinterpret_cast<uintptr_t>(plane.data) + byte, plane.pitch, stride});
  }
  return rows;
}

Status CheckSubsampling(const PictureInfo& picture, const Surface& surface) {
  const auto like_first = [&](const ChannelInfo& c) {
    return c.dx == picture.channels[0].dx && c.dy == picture.channels[0].dy;
  };
  if (surface.function || std::ranges::all_of(picture.channels, like_first)) return {};
  if (surface.format == PixelFormat::kChannels && surface.layout != Layout::kPlanar)
    return InvalidArgument("channels with different subsampling need the planar layout");
  if (surface.format != PixelFormat::kChannels && !picture.ycbcr && picture.color_space != ColorSpace::kSycc)
    return InvalidArgument("a pixel format needs a subsampled picture to be YCbCr; give it the colour space sYCC");
  return {};
}

Result<SurfaceConversion> SurfaceConversion::Make(const PictureInfo& picture, const Surface& from, const Surface& to) {
  SurfaceConversion result(picture, from);
  PerComponent<Linear> samples(RowsOf(from, picture.channels.size()).size());
  for (uint32_t c = 0; c < samples.size(); ++c) samples[c] = Linear::Of(c);
  J2K_ASSIGN(result.conversion_, MakeConversion(picture, from, samples, to));
  const bool mixes = from.format != PixelFormat::kChannels || to.format != PixelFormat::kChannels;
  J2K_ASSIGN(result.groups_, GroupOutputs(result.conversion_, mixes));
  return result;
}

Spacing SurfaceConversion::SpacingOf(uint32_t input) const {
  if (from_.format == PixelFormat::kChannels) return {picture_.channels[input].dx, picture_.channels[input].dy};
  const PlaneShape shape = ShapeOf(from_, 0, input);
  return {shape.dx, shape.dy};
}

std::optional<PerComponent<SampleRows>> SurfaceConversion::AsTheyLie() const {
  if (IsFloat(from_.type) != HasFloats(picture_)) return std::nullopt;
  const PerComponent<SampleRows> sources = RowsOf(from_, picture_.channels.size());
  PerComponent<SampleRows> rows;
  for (const ConvertedChannel& output : conversion_.outputs) {
    const Linear& value = output.value;
    if (value.terms.size() != 1 || std::abs(value.terms[0].weight - 1) > 1e-9 || std::abs(value.offset) > 1e-6 ||
        SpacingOf(value.terms[0].input) != output.spacing)
      return std::nullopt;
    rows.push_back(sources[value.terms[0].input]);
  }
  return rows;
}

std::vector<ConvertJob> SurfaceConversion::Jobs(const Surface& to) const {
  const PerComponent<SampleRows> sources = RowsOf(from_, picture_.channels.size());
  const PerComponent<SampleRows> targets = RowsOf(to, picture_.channels.size());
  std::vector<ConvertJob> jobs;
  for (const ConvertGroup& group : groups_) {
    PerComponent<SampleRows> rows;
    for (const uint32_t o : group.outputs) rows.push_back(targets[o]);
    const Spacing grid = group.averages ? Spacing() : conversion_.outputs[group.outputs[0]].spacing;
    const Plane& plane = PlaneOf(to, group.outputs[0]);
    ConvertJob job =
        MakeConvertJob(MakeStore(conversion_, group, rows, kInOrder), group.averages ? picture_.width : plane.width,
                       group.averages ? picture_.height : plane.height, group.inputs.size());
    job.input_format = static_cast<SampleFormat>(from_.type);
    for (size_t i = 0; i < group.inputs.size(); ++i) {
      const uint32_t input = group.inputs[i];
      const Plane& source = PlaneOf(from_, input);
      const Spacing own = SpacingOf(input);
      job.inputs[i] = MakeInput(sources[input], source.width, source.height, {own.x / grid.x, own.y / grid.y});
    }
    if (job.width != 0 && job.height != 0) jobs.push_back(job);
  }
  return jobs;
}

ConvertJob MakeConvertJob(const PixelStore& store, uint32_t width, uint32_t height, size_t input_count) {
  return {.store = store,
          .width = width,
          .height = height,
          .input_count = static_cast<uint32_t>(input_count),
          .input_format = SampleFormat::kI32,
          .copies = false,
          .map = {},
          .inputs = {}};
}

ConvertJob MakeMapJob(MapDirection direction, const ChannelInfo& channel, bool sign_magnitude, SampleType type,
                      std::span<const SampleRows> outputs, uint32_t output_bytes) {
  const SampleFormat as_float = channel.depth == 16 ? SampleFormat::kF16 : SampleFormat::kF32;
  const SampleFormat as_integer = channel.is_signed || channel.depth < 32 ? SampleFormat::kI32 : SampleFormat::kU32;
  const SampleFormat own = channel.is_float ? as_float : as_integer;
  // An integer surface holds the channel's own bits.
  const SampleFormat held = IsFloat(type) ? static_cast<SampleFormat>(type) : own;
  PixelStore store{};
  std::ranges::copy(outputs, store.outputs);
  store.whole = static_cast<uint8_t>(outputs.size());
  store.sample_bytes = static_cast<uint8_t>(output_bytes);
  store.packed = outputs.size() >= 3 && Interleaved(outputs, output_bytes);
  store.format = direction == MapDirection::kFromCoded ? held : SampleFormat::kCoded;
  ConvertJob job = MakeConvertJob(store, channel.width, channel.height, outputs.size());
  job.input_format = direction == MapDirection::kFromCoded ? SampleFormat::kCoded : held;
  job.copies = true;
  job.map = {static_cast<uint8_t>(sign_magnitude ? channel.depth : 0), own};
  return job;
}

ConvertInput MakeInput(const SampleRows& rows, uint32_t width, uint32_t height, Spacing repeat) {
  ConvertInput input{};
  input.rows = rows;
  input.width = width;
  input.height = height;
  input.step_x = input.step_y = 1;
  input.repeat_x = static_cast<uint32_t>(repeat.x);
  input.repeat_y = static_cast<uint32_t>(repeat.y);
  return input;
}

void Relocate(ConvertJob& job, uint64_t inputs, uint64_t outputs) {
  for (ConvertInput& input : job.inputs) input.rows.address += inputs;
  for (SampleRows& output : job.store.outputs) output.address += outputs;
}

}  // namespace j2k
