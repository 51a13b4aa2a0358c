#pragma once

#include "src/plan/fragment.h"

namespace j2k {

// Sorts the fragment's blocks so that like ones share a warp, and gives each bundle its scratch memory.
void MakeBundles(Fragment& fragment);

}  // namespace j2k
