// The flat job tables of an encoding wave. Offsets are as in jobs.h, and this too is compiled for the device.
#pragma once

#include <cstdint>

#include "src/jobs/jobs.h"
#include "src/jobs/warps.h"

namespace j2k {

// Where a level of the forward wavelet reads one component.
struct SampleSource {
  uint64_t address;  // Of the top-left sample, in the executor's address space.
  uint64_t pitch;
  // For a caller's samples: less `bias`, each must lie in [-max - 1, max], or the byte at offset `fault` is set.
  int32_t max;
  int32_t bias;
  uint32_t fault;
  uint32_t is_i16;
  uint32_t range;  // Offset of the SampleRange that the samples are added to; 0 if they are not surveyed.
};

// Which values some samples have, counted from the least that their depth allows. All zeros stand for no samples, so
// that threads can merge theirs with atomic operations.
struct SampleRange {
  static constexpr uint32_t kBinBits = 6;

  uint32_t highest = 0;
  uint32_t lowest_inverted = 0;
  uint32_t bins[2] = {};  // A bit for each 64th of the depth's range that holds a sample.
};

// Analysis is described as the synthesis that it undoes: by a WaveletJob whose window is its whole rectangle, and a
// WaveletKind whose `stores` counts the components that are loaded from a caller's samples; three have `mct` set. Bands
// are written as int32_t or int64_t, or as floats times BandView::scale. A narrow kind, which only the device has,
// writes HL, LH and HH as int16_t: it quantises floats, and saturates.
struct AnalysisComponent {
  BandView bands[4];
  SampleSource source;
  float inverse_steps[4];  // For a narrow kind. They are those of the BandCodings.
};

// How the blocks of a subband are quantised. A search for a size changes only these.
struct BandCoding {
  float inverse_step;       // 1 for integers. 0 leaves the blocks as they were last coded.
  uint32_t magnitude_bits;  // Mb, at most EncodeJob::most_bits.
  float weight = 0;         // Classic: the squared error in the picture that an error of one step makes.
};

struct EncodeJob {
  uint32_t in;  // Offset of the top-left coefficient.
  uint32_t pitch;
  uint32_t slot;  // Offset, a multiple of 16.
  uint32_t band;  // Index into the wave's BandCoding table.
  uint16_t width;
  uint16_t height;
  uint8_t most_bits;  // What the slot has room for.
  bool irreversible;
  bool refine;
  bool causal;
  // How many passes bit-plane 0 gets, counted from its significance pass. With fewer than 3, it must have no bit that
  // those do not reach. For HT it counts only with `refine`, where 2 and 3 are alike.
  uint8_t last_passes = 3;
  // Classic only, where `refine` and `causal` are not used.
  uint8_t style = 0;
  Orientation orientation = Orientation::kLL;
  bool listed = false;       // It has a PassList, at offset `list`.
  uint8_t planes_above = 0;  // Transcoding: so many more bit-planes its subband has than its BandCoding.
  bool narrow = false;       // Its coefficients are int16_t, and already quantised.
  bool absent = false;       // Transcoding on the device: it has no coefficients, and is left out of its packet.
  uint32_t list = 0;

  [[nodiscard]] constexpr bool holds_floats() const { return irreversible && !narrow; }
};

// A narrow coefficient that has saturated still shows that it has more bits than these.
inline constexpr int kMostNarrowBits = 14;

// The cleanup segment is the first `front` bytes of the slot, and then the `back` bytes that end at Slot::pairs.
// A classic block has only the `front` bytes.
struct CodedBlock {
  uint16_t front;  // Both are 0 for a block of zeros.
  uint16_t back;
  uint16_t refinement;  // Bytes at Slot::refinement. If there are any, the cleanup stops at bit-plane 1.
  bool overflow;        // A magnitude needs more than BandCoding::magnitude_bits, or a classic code more than its slot.
  uint8_t planes;       // Classic: the bits of its largest magnitude.
};

// The bytes of a block with all of its passes.
constexpr uint32_t SizeOf(const CodedBlock& block) { return uint32_t{block.front} + block.back + block.refinement; }

// The parts of a block's working memory, as offsets from its slot. Sizes are worst cases: a sample has at most
// most_bits + 1 MagSgn bits, stuffing adds one bit to 15, and a quad has under 3 bytes of MEL and VLC.
struct Slot {
  constexpr explicit Slot(const EncodeJob& job) {
    const auto whole = [](uint32_t bytes) { return (bytes + 15) / 16 * 16; };
    const uint32_t samples = uint32_t{job.width} * job.height;
    const uint32_t magsgn_bytes = samples * (job.most_bits + 1U) / 8;
    const uint32_t rows = (job.height + 1U) / 2;
    pair_pitch = (job.width + 3U) / 4;
    magsgn = whole(magsgn_bytes / 15 + 16);
    pairs = magsgn + whole(magsgn_bytes + 6 * pair_pitch * rows + 16);
    refinement = pairs + whole(8 * pair_pitch * rows);
    size = refinement + (job.refine ? whole(samples / 3 + 16) : 0);
  }

  // The word at offset 0 first holds the number of MagSgn bits. They wait at `magsgn`, far enough on to be stuffed in
  // place.
  uint32_t magsgn = 0;
  uint32_t pairs = 0;       // A PairCode for each pair of quads.
  uint32_t pair_pitch = 0;  // In those.
  uint32_t refinement = 0;
  uint32_t size = 0;
};

}  // namespace j2k
