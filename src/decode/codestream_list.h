// Finds the codestreams of a file that has several.
#pragma once

#include "j2k/mosaic.hpp"
#include "src/base/source.h"

namespace j2k {

// As ListCodestreams.
Result<std::vector<ListedCodestream>> FindCodestreams(const Source& source, uint64_t most);

}  // namespace j2k
