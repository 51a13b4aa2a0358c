// These functions read the inputs of a ConvertJob. Both executors compile them.
#pragma once

#include <bit>
#include <cstdint>

#include "src/coding/sample_formats.h"

namespace j2k {

J2K_HOST_DEVICE uint32_t InputIndex(uint32_t position, uint32_t repeat, int32_t first, uint32_t size) {
  // Nearly all subsampling is by 1 or 2, which needs no division.
  const uint32_t index = repeat <= 2 ? position >> (repeat - 1) : position / repeat;
  return Clamp(WrappingAdd(static_cast<int32_t>(index), first), 0, static_cast<int32_t>(size) - 1);
}

// These two find what the job's column or row reads of an input that is not empty: a column, and a row's address.
J2K_HOST_DEVICE uint32_t InputColumn(const ConvertInput& input, uint32_t x) {
  return InputIndex(x * input.step_x + input.phase_x, input.repeat_x, input.first_x, input.width);
}
J2K_HOST_DEVICE uint64_t InputLine(const ConvertInput& input, uint32_t y) {
  const uint32_t row = InputIndex(y * input.step_y + input.phase_y, input.repeat_y, input.first_y, input.height);
  return input.rows.address + row * input.rows.pitch;
}

J2K_HOST_DEVICE int32_t LookUp(const ConvertInput& input, const uint8_t* arena, int32_t sample) {
  if (input.palette_entries == 0) return sample;
  const auto* palette = reinterpret_cast<const int32_t*>(arena + input.palette);
  return palette[Clamp(sample, 0, static_cast<int32_t>(input.palette_entries) - 1)];
}

// Gives the sample that a job which copies stores in column x. `line` is the InputLine of its row.
J2K_HOST_DEVICE int32_t CopiedSample(const ConvertInput& input, const uint8_t* arena, uint64_t line, uint32_t x) {
  const uint64_t address = line + uint64_t{InputColumn(input, x)} * input.rows.stride;
  return LookUp(input, arena, *reinterpret_cast<const int32_t*>(address));
}

// Calls `body` with a function from the address of a sample to its value. Only int32_t samples have a palette.
template <bool kMakesFinite = true, class Body>
J2K_HOST_DEVICE void WithLoader(SampleFormat format, const ConvertInput& input, const uint8_t* arena, Body body) {
  const auto half = [](uint64_t at) { return uint32_t{*reinterpret_cast<const uint16_t*>(at)}; };
  const auto value = [](float sample) { return kMakesFinite ? Finite(sample) : sample; };
  switch (format) {
    case SampleFormat::kU8:
      return body([](uint64_t at) { return static_cast<float>(*reinterpret_cast<const uint8_t*>(at)); });
    case SampleFormat::kU16:
      return body([&](uint64_t at) { return static_cast<float>(half(at)); });
    case SampleFormat::kI16:
      return body([](uint64_t at) { return static_cast<float>(*reinterpret_cast<const int16_t*>(at)); });
    case SampleFormat::kI32:
      return body(
          [&](uint64_t at) { return static_cast<float>(LookUp(input, arena, *reinterpret_cast<const int32_t*>(at))); });
    case SampleFormat::kF32:
      return body([&](uint64_t at) { return value(*reinterpret_cast<const float*>(at)); });
    case SampleFormat::kF16:
      return body([&](uint64_t at) { return value(FromFloat16(half(at))); });
    default:
      return body([&](uint64_t at) { return value(std::bit_cast<float>(half(at) << 16)); });
  }
}

}  // namespace j2k
