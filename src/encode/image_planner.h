// Plans the transforms and code-blocks of a picture, or of a part of it, and lists its packets.
#pragma once

#include <vector>

#include "src/encode/input_channels.h"
#include "src/encode/packet_plan.h"
#include "src/encode/settings.h"
#include "src/wave/job_tables.h"

namespace j2k {

// Some levels of the wavelet over an area of the reference grid. A part has the blocks of those levels whose first
// coefficient lies in its area, so areas may be cut anywhere, and each block is still coded once.
struct ImagePart {
  Rect area;
  uint32_t done = 0;  // So many levels were run before, and the part starts from the low band that they left.
  uint32_t last = 0;  // The coarsest level that it runs. If that is the picture's, it has the blocks of LL too.
  // It has these components, and the first three together or none of them.
  uint32_t first_component = 0;
  uint32_t end_component = UINT32_MAX;
};

// The samples that a part starts from.
struct ImageInput {
  const Surface&
      surface;    // With nothing left automatic. After earlier levels, it has a plane of coefficients for each channel.
  Rect area;      // What it covers of the reference grid, which is at least SupportOf() the part.
  bool staged;    // Whether the executor cannot read it where it is.
  bool surveyed;  // Whether to fill the SampleRanges of the tables' last coder.
};

// The numbers that a PacketPlan gives the blocks of some tiles.
struct BlockNumbers {
  Rect tiles;                           // Their indices.
  std::vector<size_t> first_precincts;  // For each of those tiles, an index into `first_blocks`.
  std::vector<uint32_t> first_blocks;   // For each of their precincts, as their TileLayouts number them.
};

// A component that a level reads from a picture's samples.
struct LoadedComponent {
  uint32_t level;  // These two index the tables' `analysis` and `analysis_components`.
  uint32_t entry;
  uint32_t component;
  Rect support;
};

// Where a level that follows `done` others reads `support` of component `c`. `surveys` is its coder's first.
SampleSource SourceOf(const EncodeSettings& settings, const ImageInput& input, const InputChannels& channels,
                      uint32_t c, const Rect& support, uint32_t done, uint32_t surveys);

// The area whose samples the part's coefficients depend on.
Rect SupportOf(const EncodeSettings& settings, const ImagePart& part);

// The next three add jobs to the tables' last coder. Bands are numbered by component, and then as in QCD. The blocks'
// slots have room for the steps that `settings` has now.
//
// Plans the whole tiles of the input's area, in the order of their packets, and lists those.
Status PlanImage(const EncodeSettings& settings, const ImageInput& input, const PlanOptions& options, JobTables& tables,
                 PacketPlan& plan);

// Does the same for any whole picture with these settings. The jobs in `loaded` lack all that depends on its surface.
Status PlanImageLike(const EncodeSettings& settings, JobTables& tables, PacketPlan& plan,
                     std::vector<LoadedComponent>& loaded);

// Plans a part, and adds the numbers of its blocks to `planned`; with no `planned`, it has no blocks. If coarser levels
// remain, its low band is copied to `low`, which is planar, lies in pinned memory, and covers the part's area.
Status PlanImagePart(const EncodeSettings& settings, const ImageInput& input, const ImagePart& part, const Surface& low,
                     const BlockNumbers& numbers, const PlanOptions& options, JobTables& tables,
                     std::vector<uint32_t>* planned);

// Lists the packets of the tiles of an area, and plans no work.
Result<BlockNumbers> ListPackets(const EncodeSettings& settings, const Rect& area, PacketPlan& plan);

}  // namespace j2k
