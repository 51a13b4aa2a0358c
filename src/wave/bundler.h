#pragma once

#include "src/wave/job_tables.h"

namespace j2k {

// Sorts the tables' blocks so that like ones share a warp, and gives each bundle its scratch memory.
void MakeBundles(JobTables& tables);

}  // namespace j2k
