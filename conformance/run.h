#pragma once

#include <span>
#include <vector>

#include "conformance/cases.h"
#include "conformance/compare.h"
#include "j2k/context.hpp"

namespace j2k::conformance {

// Decodes what the cases need, in batches, and gives an outcome for each.
std::vector<Outcome> RunCases(const Context& context, Folder& folder, std::span<const Case> cases);

}  // namespace j2k::conformance
