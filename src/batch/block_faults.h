// Turns what the block decoders report into the failures of requests.
#pragma once

#include <span>
#include <vector>

#include "src/wave/job_tables.h"

namespace j2k {

struct RequestFailure {
  uint32_t request;
  Status status;
};

// Gives a failure for the first tile of each request that has a faulty block.
std::vector<RequestFailure> ExplainFaults(std::span<const BlockFault> faults, std::span<const BlockOrigin> origins);

}  // namespace j2k
