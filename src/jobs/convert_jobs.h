// Jobs that convert pixels between a picture and a surface. Offsets are as in jobs.h, and this too is compiled for the
// device. A ConvertJob is a pass of its own, and a PixelStore alone is the last store of a WaveletJob.
#pragma once

#include <cstdint>

#include "src/jobs/jobs.h"

namespace j2k {

// WaveletKey::program for a conversion with no function of the caller's. Higher numbers name those.
inline constexpr uint16_t kPlainConversion = 1;

inline constexpr uint32_t kMostMixed = 4;  // Inputs of a job, and outputs.

// As SampleType.
enum class SampleFormat : uint8_t { kNone, kU8, kU16, kI16, kI32, kF32, kF16, kBf16 };

// clamp(the sum of weight * input + offset, low, high)
struct alignas(16) Mix {
  float weights[kMostMixed];
  float offset, low, high;
};

struct SampleRows {
  uint64_t address;  // Of the top-left sample, in the executor's address space.
  uint64_t pitch;
  uint32_t stride;  // Bytes between samples.
};

// Which pixels share a chroma sample. They are counted from the job's top left.
enum class Chroma : uint8_t { kNone, kTwoAcross, kTwoByTwo };

// As the store of a WaveletJob, its inputs are the finished samples of that job's components.
struct PixelStore {
  Mix mixes[kMostMixed];
  SampleRows outputs[kMostMixed];
  uint32_t parameters;  // Offset of a function's.
  uint8_t whole;        // Outputs with a sample for each pixel. Any two of chroma follow them.
  Chroma chroma;
  bool packed;  // There are three or four whole outputs, and they make up pixels, in order.
  bool paired;  // The chroma outputs make up pairs, in order.
  SampleFormat format;
  uint8_t sample_bytes;
  uint8_t shift;      // Integers are stored this many bits up.
  bool mixes_before;  // A function is given `before`, rounded, and not the inputs as they are.
  Mix before[kMostMixed];
};

struct ConvertInput {
  SampleRows rows;
  ComposeSource source;  // Without its offset and weight. One that has no samples gives its `center`.
};

struct ConvertJob {
  PixelStore store;
  uint32_t width, height;
  uint32_t input_count;
  SampleFormat input_format;
  ConvertInput inputs[kMostMixed];
};

// Pixels are converted in patches of two rows. A pass of its own takes them row by row, in slices.
inline constexpr uint32_t kPatchWidth = 4;
inline constexpr uint32_t kPatchesPerSlice = 256;
constexpr uint32_t PatchesAcross(const ConvertJob& job) { return (job.width - 1) / kPatchWidth + 1; }
constexpr uint32_t Patches(const ConvertJob& job) { return PatchesAcross(job) * ((job.height - 1) / 2 + 1); }
constexpr uint32_t ConvertSlices(const ConvertJob& job) { return (Patches(job) - 1) / kPatchesPerSlice + 1; }

}  // namespace j2k
