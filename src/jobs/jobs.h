// The flat job tables of a wave, as both executors read them. A job does not know which image it came from.
// An "offset" is in bytes from the start of the wave's arena. The planner has checked every offset and size here; only
// the compressed bytes are untrusted. This header is compiled for the device too, so it holds plain data only.
#pragma once

#include <cstdint>

#include "src/tables/block_style.h"

namespace j2k {

// A CPU kernel may read this many bytes beyond the compressed bytes or coefficients that it needs, and ignores them.
inline constexpr uint32_t kOverread = 256;

// How a block stores a sample whose magnitude is known as q, with d low bit-planes undecoded. Zero stays zero.
//   reversible:    q + floor(2^d / 2)
//   irreversible:  2q + 2^d, in half steps; whoever loads it multiplies by BandView::scale.
// The 16-bit forms are used where the band's magnitude bits prove that the value fits. The wide form is used where they
// do not prove that 32 bits hold it and all that the transforms make of it.
enum class CoefficientFormat : uint8_t {
  kReversible32,
  kReversible16,
  kIrreversibleFloat,
  kIrreversible16,
  kReversible64
};

constexpr bool IsNarrow(CoefficientFormat format) {
  return format == CoefficientFormat::kReversible16 || format == CoefficientFormat::kIrreversible16;
}
constexpr bool IsWide(CoefficientFormat format) { return format == CoefficientFormat::kReversible64; }
// This is for code that never meets the wide form.
constexpr bool IsReversibleWord(CoefficientFormat format) {
  return format == CoefficientFormat::kReversible16 || format == CoefficientFormat::kReversible32;
}
constexpr bool IsReversible(CoefficientFormat format) { return IsReversibleWord(format) || IsWide(format); }
constexpr uint32_t CoefficientBytes(CoefficientFormat format) {
  return IsNarrow(format) ? 2 : (IsWide(format) ? 8 : 4);
}

// The most magnitude bits that the block coders take, and those that they take in the wide form, which are all that a
// header can signal.
inline constexpr int kMostMagnitudeBits = 31;
inline constexpr int kMostWideBits = 37;
// Only an ROI shift can give a wide value beyond this. It saturates here, so that no transform overflows.
inline constexpr uint64_t kLargestWide = (uint64_t{1} << 40) - 1;

// One code-block. Its codeword segments lie back to back at `data`, with at least kDataPadding readable bytes of
// unknown value on either side.
struct alignas(16) BlockJob {
  uint32_t data;    // Offset, or for a resident block its place in the store; see BundleParams::homes.
  uint32_t length;  // Classic: of all segments. HT: of the cleanup segment, 2 to 65534.
  // Classic with bypass or terminate-all: the offset of its segments' lengths, a uint32_t each. Other classic: unused.
  // HT: the length of the refinement segment, which is not 0 if passes > 1.
  uint32_t extra;
  uint32_t out;    // Offset of the top-left coefficient.
  uint32_t pitch;  // Bytes between rows of coefficients.
  uint16_t width;  // 1 to 1024 each, and at most 4096 samples.
  uint16_t height;
  // The bit-plane of the first pass, which is a cleanup, counted with the ROI shift.
  // Classic: the block's top plane, Mb - 1 - Z. HT: p = Mb - 1 - S_blk, the cleanup's lowest plane.
  uint8_t plane;
  uint8_t passes;          // Classic: 1 to 3 * plane + 1. HT: 1 to 3, and 1 if plane is 0.
  uint8_t magnitude_bits;  // Mb without the ROI shift, at most kMostMagnitudeBits or kMostWideBits.
  uint8_t roi_shift;       // magnitude_bits + roi_shift > plane.
  uint8_t style;           // style::kHt says which coder this block has.
  Orientation orientation;
  CoefficientFormat format;
  uint8_t unused;
};
static_assert(sizeof(BlockJob) == 32);

// Whether a block's bytes can give a value that its format does not hold. The value then saturates.
constexpr bool MaySaturate(const BlockJob& job) { return job.roi_shift != 0 || job.magnitude_bits == 31; }

inline constexpr uint32_t kDataPadding = 16;

// What decoding a block reports. A failed block still writes all its coefficients, with values of no meaning.
enum class BlockFault : uint8_t {
  kNone,
  kSegmentationSymbol,  // Classic: a cleanup pass does not end in 1010.
  kHtSuffixLength,      // HT: Scup is outside 2 to min(Lcup, 4079).
  kHtExponent,          // HT: a quad's exponent bound U is above S_blk + 2 = magnitude_bits + roi_shift - plane + 1.
  kHtTooDeep,           // HT: U is within that bound but above 32, or 38 if wide, which an ROI shift makes possible.
};

// Coefficients that no code-block writes, to be cleared.
struct FillJob {
  uint32_t out;  // Offset, a multiple of 2.
  uint32_t pitch;
  uint32_t row_bytes;  // A multiple of 2.
  uint32_t rows;
};

// The samples that a WaveletJob reads from one subband.
struct BandView {
  uint32_t offset;  // Of the first sample that the job reads.
  uint32_t pitch;   // Bytes. 0 for a band that is all zeros, which then points to the wave's row of zeros.
  float scale;      // Irreversible only: takes a stored value to the input of the lifting steps, with its gain.
};

// Where a WaveletJob writes one component.
//   sample = (clamp(value, -half, half - 1) + bias) ^ flip
struct Target {
  uint64_t address;  // Of the sample at the window's top left, in the executor's address space; 0: not stored.
  uint64_t pitch;    // Bytes.
  int32_t max;       // half - 1.
  int32_t bias;      // The DC level shift.
  int32_t flip;      // Not 0 where the caller overrides the sign.
  uint32_t wraps;    // Not 0 where a wide value is cut to its low 32 bits before it is clamped.
};

// One level of the inverse wavelet over a rectangle, for one component or for three, and what follows it.
// Coordinates are relative to an even position of the resolution, so they keep its parity.
struct WaveletJob {
  // The rectangle that the bands cover, [x0, x1) x [y0, y1), mirrored at its edges. x0 and y0 are 0 or 1.
  uint32_t x0, y0, x1, y1;
  // The part of it that is written.
  uint32_t window_x0, window_y0, window_x1, window_y1;
  uint32_t first_component;  // Index into the wave's table of SynthesisComponent.
  uint32_t conversion;       // Offset of a PixelStore, if the job's WaveletKey has a program.
  uint32_t pixel_stride;     // Bytes between a target's samples in a row.
  uint8_t sample_bytes;      // Of the targets: 1, 2 or 4.
  bool mct;                  // Three components: apply the inverse RCT or ICT.
  bool packed;               // The job's targets make up whole pixels, in order, so a row is one run of bytes.
  uint8_t segment_pairs;     // The window is cut into segments of this many pairs of rows, which run in parallel.
};

struct SynthesisComponent {
  BandView bands[4];  // By Orientation. Without a wavelet, only kLL, which then covers the whole rectangle.
  Target target;      // For a level that is not the last: the next level's LL, unclamped, in the kernel's own type.
};

// Which kernel runs a WaveletJob.
struct WaveletKind {
  bool wavelet;       // False: the LL band is the picture.
  bool irreversible;  // Floats and 9/7, as against integers and 5/3.
  bool narrow;        // HL, LH and HH are in a 16-bit format. LL never is.
  uint8_t stores;     // Components stored as finished samples: 1 or 3. 0 for a level that is not the last.
  bool wide = false;  // All bands hold int64_t. Such a kind is neither irreversible nor narrow.

  // Of the samples that pass from one level to the next.
  [[nodiscard]] constexpr uint32_t sample_bytes() const { return wide ? 8 : 4; }
  friend constexpr bool operator==(const WaveletKind&, const WaveletKind&) = default;
};

}  // namespace j2k
