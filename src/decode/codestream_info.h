// What a codestream's headers say of its profile and its packets, which decoding has no need to keep.
#pragma once

#include "j2k/inspect.hpp"
#include "src/decode/parsed_file.h"

namespace j2k {

Result<CodestreamInfo> ReadCodestreamInfo(const ParsedFile& file);

}  // namespace j2k
