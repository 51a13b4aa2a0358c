// The transcode rows: from pinned files to pinned files with the other block coder.
#pragma once

#include <optional>

#include "bench/measure.h"
#include "bench/rows.h"
#include "bench/workload.h"

namespace j2k::bench {

// Fills in the row. `owner` holds the files, in `input`; the work is done in a new context.
void MeasureTranscode(const Context& owner, const Workload& workload, Memory input, const Method& method, bool timings,
                      std::optional<double> bus_gb_per_s, Row& row);

}  // namespace j2k::bench
