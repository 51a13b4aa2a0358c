#pragma once

#include "src/wave/job_tables.h"

namespace j2k {

// Sorts the fragment's blocks so that like ones share a warp, and gives each bundle its scratch memory.
void MakeBundles(Fragment& fragment);

}  // namespace j2k
