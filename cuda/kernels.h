// Every kernel, with the struct that it takes. Offsets count from `arena`.
#pragma once

#include <cstdint>

#include "cuda/policy.h"
#include "src/jobs/copy_jobs.h"
#include "src/jobs/file_jobs.h"
#include "src/jobs/jobs.h"
#include "src/jobs/warps.h"

namespace j2k::kernels {

// Threads in a block, for every kernel.
inline constexpr uint32_t kThreads = 128;
inline constexpr uint32_t kWarpsPerBlock = kThreads / kWarpSize;

// Coefficients for the warps of a launch to clear.
struct Fills {
  uint32_t jobs = 0;  // FillJob[count]
  uint32_t count = 0;
  uint32_t per_warp = 0;  // At most kWarpSize.
};

struct BundleParams {
  uint8_t* arena;
  uint32_t blocks;   // BlockJob[]
  uint32_t order;    // uint32_t[], numbers of blocks.
  uint32_t results;  // For each block, a BlockFault when decoding and a CodedBlock when encoding.
  uint32_t bundles;  // Bundle[count]
  uint32_t count;
  uint32_t warps_per_bundle;  // A power of two, up to 32. Each kernel says what it makes of more than one.
  // For each block to decode, the address that its `data` counts from. It is 0 if that is the arena for all.
  uint32_t homes;
  Fills fills{};  // Only the classic decoders and those of HT's VLC take any.
};

struct FillParams {
  uint8_t* arena;
  Fills fills;
};

struct SliceParams {
  uint8_t* arena;
  uint32_t jobs;          // WaveletJob[count], ConvertJob[count] or ResampleJob[count]
  uint32_t first_slices;  // uint32_t[count]
  uint32_t count;
  uint32_t slices;
  uint32_t components;  // SynthesisComponent[] or AnalysisComponent[]
};

struct EncodeParams {
  BundleParams work;  // Its `blocks` are EncodeJob[].
  uint32_t bands;     // BandCoding[]
};

struct ClassicParams {
  BundleParams work;  // As for EncodeParams. Its `order` is written by SortClassic.
  uint32_t bands;
  uint32_t block_count;
  uint32_t class_starts;  // uint32_t[kClassicClasses], indices into the order.
  uint32_t class_places;  // uint32_t[kClassicClasses], which number those classes that have blocks.
  uint32_t bins;          // uint32_t[][kWorkBins] by those numbers, zeros at first.
  uint32_t places;        // 8 bytes for each block.
};

struct CompactParams {
  const CopyJob* jobs;
  CopySources sources;
  uint8_t* out;
  uint32_t count;
};

struct TileParams {
  uint8_t* arena;
  uint32_t tiles;  // TileJob[tile_count]
  uint32_t tile_count;
  uint32_t results;    // TileResult[tile_count]
  uint32_t precincts;  // Those that PLT lists.
  uint32_t lanes;      // So many lanes of each warp parse.
  uint32_t slices;
  uint32_t blocks;  // BlockJob[block_count]
  uint32_t block_count;
  uint32_t faults;       // BlockFault[block_count]
  uint32_t fills;        // FillJob[block_count], unless the wave transcodes.
  uint32_t zeros;        // The row of them.
  uint32_t encode_jobs;  // EncodeJob[block_count] if the wave transcodes, and else 0.
  uint32_t classes;      // DecodeClass[class_count]
  uint32_t class_count;
  uint32_t class_places;  // uint8_t[kDecodeClasses], indices into those.
  uint32_t bins;          // uint32_t[class_count][kDecodeBins], zeros at first.
  uint32_t places;        // 8 bytes for each block.
  uint32_t order;
  uint32_t bundles;
  uint32_t windows;     // WindowJob[tile_count] in a wave of windows, and else 0.
  uint32_t components;  // SynthesisComponent[]
  bool to_classic;      // Whether that is the coder of the `encode_jobs`.
  uint32_t homes;       // As in BundleParams. A wave of windows has them.
};

struct FileParams {
  uint8_t* arena;
  uint32_t files;  // FileJob[file_count]
  uint32_t file_count;
  uint32_t runs;  // These two count over all files.
  uint32_t packets;
  uint32_t blocks;  // EncodeJob[block_count]
  uint32_t block_count;
  uint32_t results;       // CodedBlock[block_count]
  uint32_t bands;         // BandCoding[]
  uint32_t class_starts;  // As in ClassicParams.
  uint32_t cursors;       // uint32_t[kClassicClasses], zeros at first.
  uint32_t order;
  uint32_t sizes;  // uint32_t[packets]
  uint32_t parts;  // PacketPart[block_count + packets], the blocks first. They are zeros at first.
  bool classic;
};

struct PacketParams {
  const PacketPart* parts;
  const uint32_t* places;  // Of each packet in the output.
  CopySources sources;
  uint8_t* out;
  uint32_t count;
  uint32_t ht_blocks;  // So many of the first parts are HT blocks.
};

}  // namespace j2k::kernels

// X(Y, name, wavelet, irreversible, narrow, stores, wide): one kernel for each WaveletKind.
#define J2K_SYNTHESIS_KERNELS(X, Y)                          \
  X(Y, Level53, true, false, false, 0, false)                \
  X(Y, Level53Narrow, true, false, true, 0, false)           \
  X(Y, Level97, true, true, false, 0, false)                 \
  X(Y, Level97Narrow, true, true, true, 0, false)            \
  X(Y, Last53, true, false, false, 1, false)                 \
  X(Y, Last53Narrow, true, false, true, 1, false)            \
  X(Y, Last97, true, true, false, 1, false)                  \
  X(Y, Last97Narrow, true, true, true, 1, false)             \
  X(Y, Last53Trio, true, false, false, 3, false)             \
  X(Y, Last53NarrowTrio, true, false, true, 3, false)        \
  X(Y, Last97Trio, true, true, false, 3, false)              \
  X(Y, Last97NarrowTrio, true, true, true, 3, false)         \
  X(Y, StoreCoefficientFloats, false, true, false, 0, false) \
  X(Y, StoreIntegers, false, false, false, 1, false)         \
  X(Y, StoreFloats, false, true, false, 1, false)            \
  X(Y, StoreIntegersTrio, false, false, false, 3, false)     \
  X(Y, StoreFloatsTrio, false, true, false, 3, false)        \
  X(Y, Level53Wide, true, false, false, 0, true)             \
  X(Y, Last53Wide, true, false, false, 1, true)              \
  X(Y, Last53WideTrio, true, false, false, 3, true)          \
  X(Y, StoreWide, false, false, false, 1, true)              \
  X(Y, StoreWideTrio, false, false, false, 3, true)

// The same for a last level that converts its pixels, which is never wide.
#define J2K_CONVERTING_KERNELS(X, Y)              \
  X(Y, Convert53, true, false, false, 1)          \
  X(Y, Convert53Narrow, true, false, true, 1)     \
  X(Y, Convert97, true, true, false, 1)           \
  X(Y, Convert97Narrow, true, true, true, 1)      \
  X(Y, Convert53Trio, true, false, false, 3)      \
  X(Y, Convert53NarrowTrio, true, false, true, 3) \
  X(Y, Convert97Trio, true, true, false, 3)       \
  X(Y, Convert97NarrowTrio, true, true, true, 3)

// The same for analysis.
#define J2K_ANALYSIS_KERNELS(X, Y)                      \
  X(Y, Split53, true, false, false, 0, false)           \
  X(Y, Split53Narrow, true, false, true, 0, false)      \
  X(Y, Split97, true, true, false, 0, false)            \
  X(Y, Split97Narrow, true, true, true, 0, false)       \
  X(Y, First53, true, false, false, 1, false)           \
  X(Y, First53Narrow, true, false, true, 1, false)      \
  X(Y, First97, true, true, false, 1, false)            \
  X(Y, First97Narrow, true, true, true, 1, false)       \
  X(Y, First53Trio, true, false, false, 3, false)       \
  X(Y, First53NarrowTrio, true, false, true, 3, false)  \
  X(Y, First97Trio, true, true, false, 3, false)        \
  X(Y, First97NarrowTrio, true, true, true, 3, false)   \
  X(Y, LoadIntegers, false, false, false, 1, false)     \
  X(Y, LoadFloats, false, true, false, 1, false)        \
  X(Y, LoadIntegersTrio, false, false, false, 3, false) \
  X(Y, LoadFloatsTrio, false, true, false, 3, false)    \
  X(Y, Split53Wide, true, false, false, 0, true)        \
  X(Y, First53Wide, true, false, false, 1, true)        \
  X(Y, First53WideTrio, true, false, false, 3, true)    \
  X(Y, LoadWide, false, false, false, 1, true)          \
  X(Y, LoadWideTrio, false, false, false, 3, true)

#define J2K_IN_SYNTHESIS(X, name, ...) X(name, SliceParams, synthesis)
#define J2K_IN_CONVERT(X, name, ...) X(name, SliceParams, convert)
#define J2K_IN_ANALYSIS(X, name, ...) X(name, SliceParams, analysis)

// X(name, parameter struct, source file).
#define J2K_KERNELS(X)                                \
  X(DecodeClassic, BundleParams, classic)             \
  X(DecodeClassicFew, BundleParams, classic)          \
  X(DecodeClassicWide, BundleParams, classic)         \
  X(DecodeHtVlc, BundleParams, ht)                    \
  X(DecodeHtVlcWide, BundleParams, ht)                \
  X(DecodeHtRefinement, BundleParams, ht)             \
  X(DecodeHtMagSgn, BundleParams, ht)                 \
  X(DecodeHtMagSgnWide, BundleParams, ht)             \
  X(DecodeHtMagSgnGeneral, BundleParams, ht)          \
  X(ClearCoefficients, FillParams, store)             \
  X(ResampleLines, SliceParams, store)                \
  X(ConvertPixels, SliceParams, convert)              \
  X(MapPixels, SliceParams, convert)                  \
  X(EncodeHtRefinement, EncodeParams, ht_encode)      \
  X(EncodeHtRefinementWide, EncodeParams, ht_encode)  \
  X(EncodeHtQuads, EncodeParams, ht_encode)           \
  X(EncodeHtQuadsWide, EncodeParams, ht_encode)       \
  X(EncodeHtSegments, EncodeParams, ht_encode)        \
  X(EncodeHtSegmentsWide, EncodeParams, ht_encode)    \
  X(EncodeHtMel, EncodeParams, ht_encode)             \
  X(SurveyClassic, ClassicParams, classic_encode)     \
  X(SurveyClassicWide, ClassicParams, classic_encode) \
  X(SortClassic, ClassicParams, classic_encode)       \
  X(SliceClassic, ClassicParams, classic_encode)      \
  X(SliceClassicWide, ClassicParams, classic_encode)  \
  X(EncodeClassic, ClassicParams, classic_encode)     \
  X(SurveySamples, SliceParams, analysis)             \
  X(Compact, CompactParams, ht_encode)                \
  X(ReadListedPackets, TileParams, tiles)             \
  X(ReadPackets, TileParams, tiles)                   \
  X(MakeLevelJobs, TileParams, tiles)                 \
  X(MakeBlockJobs, TileParams, tiles)                 \
  X(JoinLayers, TileParams, tiles)                    \
  X(MakeBundles, TileParams, tiles)                   \
  X(SortBlocks, TileParams, tiles)                    \
  X(MakeEncodeJobs, FileParams, files)                \
  X(WritePackets, FileParams, files)                  \
  X(CompactPackets, PacketParams, files)              \
  J2K_SYNTHESIS_KERNELS(J2K_IN_SYNTHESIS, X)          \
  J2K_CONVERTING_KERNELS(J2K_IN_CONVERT, X)           \
  J2K_ANALYSIS_KERNELS(J2K_IN_ANALYSIS, X)
