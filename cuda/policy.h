// The tuning numbers of the kernels. Each was chosen on an H100 or H200, by timing the values that its comment names on
// the workloads of docs/performance.md, all in one run. "Blocks" are the thread blocks that a multiprocessor should
// hold, which bounds a kernel's registers. Counts of warps, bytes and samples are for each multiprocessor.
#pragma once

#include <cstdint>

namespace j2k::kernels {

// Kernels run side by side on a multiprocessor only if they divide its memory alike between shared memory and the L1
// cache, so all ask for the same division. That gained HT 3 to 7%, as did 72 percent.
struct SharedMemoryPolicy {
  static constexpr int kPercent = 58;  // Of the most shared memory that a multiprocessor can have.
  // On a card that has less than this, such a share would hold too few blocks, so the driver chooses.
  static constexpr int kLeastBytes = 228 << 10;
};

struct WavePolicy {
  // With classic blocks of 64 x 64, a wave of this size fills the card. Smaller ones wait for their longest blocks: the
  // size below cost slide tiles 14%.
  static constexpr uint64_t kSamples = uint64_t{4} << 20;
  // This is for decoding HT blocks, and classic ones of 32 x 32 or less. The block decoders are bound by instructions
  // and the wavelet by memory, so they gain from running side by side, in different waves. It gained those classic
  // pictures 4% and HT tiles 3% over waves of twice the size or more, and lossy HT pictures 3% over two thirds of it.
  static constexpr uint64_t kBriefSamples = uint64_t{3} << 19;
};

struct ClassicDecodePolicy {
  // Of 6 to 9, only 6 was slower in the steady state, by up to a tenth.
  static constexpr int kBlocks = 8;
  // Lanes that share a warp wait for each other. So while there would be fewer warps than this, a bundle is spread over
  // more of them. With 4, a lone lossless photograph took half as long again.
  static constexpr uint32_t kWarps = 16;
  // A wave that is alone gives each block a warp, if it has no more bytes than this for each sample of a block. That
  // took a third off 256 slide tiles. A lossless photograph has 18, and gains as much; by its rates, the gain ends
  // at 27.
  static constexpr uint32_t kLightBytes = 24;
  // Up to so many warps, the decoder that looks ahead is used, with the registers that it wants. It took 15% off one CT
  // slice, at 1 warp, and added 2% to a photograph, at 44.
  static constexpr uint32_t kFewWarps = 16;
  static constexpr int kFewBlocks = 4;
};

struct ClassicEncodePolicy {
  // With 6 or 8, lossless photographs were 6% and 13% slower.
  static constexpr int kBlocks = 7;
  static constexpr uint32_t kWarps = ClassicDecodePolicy::kWarps;
  // The kernel that turns coefficients into bit-planes spreads its bundles over so many warps.
  static constexpr uint32_t kSlicingWarps = 256;
};

struct HtDecodePolicy {
  // As ClassicDecodePolicy::kWarps, for the kernels that give a block a lane.
  static constexpr uint32_t kWarps = 4;
  // With 8 the MagSgn kernel was 5% slower, with 6 up to 6% slower than that, and with 10 it spills.
  static constexpr int kMagSgnBlocks = 7;
  // Its loads wait behind its stores, for longer than a row takes. Asking so many rows ahead gained 4 to 8%.
  static constexpr uint32_t kRowsAhead = 8;
};

struct HtEncodePolicy {
  static constexpr uint32_t kWarps = HtDecodePolicy::kWarps;
  // With 6 the kernel for quads was 2% slower.
  static constexpr int kQuadBlocks = 8;
};

struct WaveletPolicy {
  // Segments are as long as leaves so many warps. 16 and 256 were within 1% of it.
  static constexpr uint32_t kWarps = 64;
  // Of rows, in a segment, though small waves go below the least. A most of 64 gained 2% over one of 32, and 128
  // nothing more.
  static constexpr uint8_t kLeastPairs = 4;
  static constexpr uint8_t kMostPairs = 64;

  // These leave the registers unspilled. One more for three components, or two more for one, took up to twice as long.
  static constexpr int SynthesisBlocks(bool irreversible, int stores, bool wide) {
    if (wide) return stores == 3 ? 2 : 4;
    if (stores != 3) return 8;
    return irreversible ? 3 : 4;
  }
  static constexpr int ConvertingBlocks(bool irreversible, int stores) {
    return stores == 3 ? SynthesisBlocks(irreversible, stores, /*wide=*/false) : 6;
  }
  static constexpr int AnalysisBlocks(int loads, bool wide) {
    if (wide) return loads == 3 ? 2 : 4;
    return loads == 3 ? 3 : 6;
  }
};

struct PacketPolicy {
  // Parsing lanes wait for each other too, so they are spread over so many warps.
  static constexpr uint32_t kWarps = 8;
};

}  // namespace j2k::kernels
