// Seeded descriptions of small streams, for property tests.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/forge/spec.h"

namespace j2k::forge {

// What RandomSpec() may vary. Sizes, offsets, tiles, levels, block sizes, precincts and progressions always do.
struct Variety {
  std::vector<uint8_t> coders = {0, style::kHt, style::kHt | style::kMixed};  // The top bits of the block style.
  std::vector<uint32_t> component_counts = {1, 1, 2, 3, 3, 4};
  uint32_t max_size = 48;
  uint32_t max_depth = 16;
  bool unlike_components = true;  // In subsampling, depth and sign.
  bool signs = true;
  bool layers = true;
  bool lossy = true;           // 9/7, and dropped passes.
  bool overrides = true;       // COC, QCC and tile headers.
  bool defaults_last = true;   // See Quirks::tile_defaults_last.
  bool order_changes = true;   // POC.
  bool roi = true;             // RGN.
  bool ht_sets = true;         // Placeholder passes and several sets.
  bool packed_headers = true;  // PPM and PPT.
  bool framing = true;         // Tile-parts, SOP, EPH, and the segments that only inform.
};

Spec RandomSpec(uint64_t seed, const Variety& variety = {});

// The fewest wavelet levels of any component in any header.
uint32_t FewestLevels(const Spec& spec);
// How far a decoder may be from Predict(): 1 if any header has the 9/7 wavelet, else 0.
int Tolerance(const Spec& spec);
// One line for a failure message, with the seed.
std::string Summary(const Spec& spec);

}  // namespace j2k::forge
