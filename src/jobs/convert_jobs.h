// Jobs that convert pixels between a picture and a surface. Offsets are as in jobs.h, and this too is compiled for the
// device. A ConvertJob is a pass of its own, and a PixelStore alone is the last store of a WaveletJob.
#pragma once

#include <cstdint>

#include "src/jobs/jobs.h"

namespace j2k {

// WaveletKey::program for a pass of jobs that map. It runs before the passes of other programs.
inline constexpr uint16_t kMapping = 0;
// WaveletKey::program for a conversion with no function of the caller's. Higher numbers name those.
inline constexpr uint16_t kPlainConversion = 1;

inline constexpr uint32_t kMostMixed = 4;  // A job has at most this many inputs, and as many outputs.

// A SampleFormat has the number of the SampleType that it stands for. Only a job that maps has the last two, and kCoded
// is the integer that the wavelet gives or takes.
enum class SampleFormat : uint8_t { kNone, kU8, kU16, kI16, kI32, kF32, kF16, kBf16, kU32, kCoded };

// What a coded integer stands for.
struct SampleMap {
  uint8_t sign_magnitude_depth;  // It is 0 if the component has no NLT of type 3.
  SampleFormat own;              // What the bits are once that is undone: kI32, kU32, kF16 or kF32.
};

// A Mix gives clamp(offset + the sum of weight * input, low, high).
struct alignas(16) Mix {
  float weights[kMostMixed];
  float offset, low, high;
};

struct SampleRows {
  uint64_t address;  // The top-left sample lies here, in the executor's address space.
  uint64_t pitch;
  uint32_t stride;  // Bytes between samples.

  [[nodiscard]] constexpr uint64_t At(uint32_t x, uint32_t y) const {
    return address + y * pitch + uint64_t{x} * stride;
  }
};

// Which pixels share a chroma sample. They are counted from the job's top left.
enum class Chroma : uint8_t { kNone, kTwoAcross, kTwoByTwo };

// As the store of a WaveletJob, its inputs are the finished samples of that job's components.
struct PixelStore {
  Mix mixes[kMostMixed];
  SampleRows outputs[kMostMixed];
  uint32_t parameters;  // This is the offset of a pixel function's parameters.
  uint8_t whole;        // This many outputs have a sample for each pixel. Any two of chroma follow them.
  Chroma chroma;
  bool packed;  // There are three or four whole outputs, and they make up pixels, in order.
  bool paired;  // The chroma outputs make up pairs, in order.
  SampleFormat format;
  uint8_t sample_bytes;
  uint8_t shift;      // Integers are stored this many bits up.
  bool mixes_before;  // A function is given `before`, rounded, and not the inputs as they are.
  // Floats go to floats, in a pass with no function. Nothing is clamped, and a NaN or an infinity reaches the outputs
  // that it has weight in.
  bool keeps_floats;
  Mix before[kMostMixed];
};

// Column x of a job reads column clamp((x * step_x + phase_x) / repeat_x + first_x, 0, width - 1) of its input, and
// rows are found alike.
struct ConvertInput {
  SampleRows rows;
  uint32_t width, height;
  uint32_t step_x, step_y, phase_x, phase_y, repeat_x, repeat_y;
  int32_t first_x, first_y;
  uint32_t palette;          // This is the offset of int32_t entries, which an int32_t sample then indexes, clamped.
  uint32_t palette_entries;  // It is 0 if there is no palette.
  float center;              // A Mix is given the samples less this.
  float absent;              // A Mix is given this if the input has no samples.

  [[nodiscard]] constexpr bool empty() const { return width == 0 || height == 0; }
};

struct ConvertJob {
  PixelStore store;
  uint32_t width, height;
  uint32_t input_count;
  SampleFormat input_format;
  // A job that copies stores each input in the output of the same number, with no Mix, so that no float rounds it.
  // Its inputs are int32_t, an empty one gives 0, and it has no chroma and no function.
  bool copies;
  // A job that maps is one that copies, with kCoded as the format of either its inputs or its store. The other is kI32,
  // kU32 or a float, whatever the store's `sample_bytes`.
  SampleMap map;
  ConvertInput inputs[kMostMixed];
};

// Pixels are converted in patches of two rows. A pass of its own takes them row by row, in slices.
inline constexpr uint32_t kPatchWidth = 4;
inline constexpr uint32_t kPatchesPerSlice = 256;
constexpr uint32_t PatchesAcross(const ConvertJob& job) { return (job.width - 1) / kPatchWidth + 1; }
constexpr uint32_t Patches(const ConvertJob& job) { return PatchesAcross(job) * ((job.height - 1) / 2 + 1); }
constexpr uint32_t ConvertSlices(const ConvertJob& job) { return (Patches(job) - 1) / kPatchesPerSlice + 1; }

}  // namespace j2k
