// Deals code-blocks to warps, so that the lanes of a warp have like work.
#pragma once

#include <vector>

#include "src/wave/wave.h"

namespace j2k {

// Sorts the tables' blocks into bundles, and gives those their scratch memory. The work of a classic block that is to
// be encoded is known only on the device, which sorts those, so here they are only counted by class.
void MakeBundles(JobTables& tables, bool encodes_classic);

// Lines up those classes over the whole wave, and cuts each into bundles. Both results are empty if there are none.
void BundleClasses(TableList tables, std::vector<uint32_t>& class_starts, std::vector<Bundle>& bundles);

}  // namespace j2k
