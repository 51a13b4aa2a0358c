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

// Gives the first faulty block of each request.
std::vector<RequestFailure> ExplainFaults(std::span<const BlockFault> faults, std::span<const BlockOrigin> origins);

}  // namespace j2k
