// What a batch cost.
#pragma once

#include <cstdint>
#include <vector>

#include "j2k/status.hpp"

namespace j2k {

// Work that is fused into another stage is counted there.
enum class Stage : uint8_t {
  kParse,           // Boxes, markers and packet headers.
  kPlan,            // Job tables.
  kUpload,          // Staging the input, and copying it to the device.
  kClassicBlocks,   //
  kHtCleanup,       // With the quantisation or dequantisation of HT blocks.
  kHtRefinement,    // SigProp and MagRef.
  kDequantize,      // The clearing of empty blocks, unless the block decoders do it on the side.
  kWavelet,         // With colour and the load or store, where the finest level can do them.
  kStore,           // Colour and store, where they are a pass of their own.
  kReadback,        // Pixels or files bound for host memory; in decoding, block statuses too.
  kLoad,            // Encoding: load and colour, where there is no wavelet level to do them.
  kStatusReadback,  // Encoding: block statuses and lengths.
  kHeaders,         // Encoding: packet headers, markers and boxes.
  kCompaction,      // Encoding: headers and blocks into finished files.
};

// A short lower-case name, such as "ht_cleanup". NVTX ranges carry the same names.
J2K_API const char* Name(Stage stage) noexcept;

struct StageTime {
  Stage stage = Stage::kParse;
  double milliseconds = 0;  // Summed over the waves, which overlap each other.
};

struct BatchReport {
  std::vector<StageTime> timings;  // The stages that ran, in order, if BatchOptions::timings was set.
  uint64_t waves = 0;              // The parts that the batch was cut into.
  uint64_t launches = 0;           // Kernel launches.
  uint64_t blocks = 0;             // Code-blocks decoded or encoded.
  uint64_t bytes_uploaded = 0;     // Input and job tables.
  uint64_t bytes_read_back = 0;
  uint64_t pool_hits = 0;    // Buffers that were reused.
  uint64_t pool_misses = 0;  // Buffers that had to be allocated.
  // Tiles whose packet headers the host has read, or in encoding has written, and those whose the device has.
  uint64_t tiles_on_host = 0;
  uint64_t tiles_on_device = 0;
  uint64_t tiles_from_templates = 0;  // Of both kinds, those whose jobs the device has made from a template.
};

}  // namespace j2k
