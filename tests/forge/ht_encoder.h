// The plain HT block encoder (T.814 clause 7, reversed).
#pragma once

#include <cstdint>
#include <vector>

#include "tests/forge/code_block.h"

namespace j2k::forge {

// The cleanup segment that codes `plane` and all the planes above it.
std::vector<uint8_t> EncodeHtCleanup(const CodeBlock& block, int plane);

// The two halves of a refinement segment, which code `plane`, the one below the cleanup's. SigProp's bytes come first.
std::vector<uint8_t> EncodeHtSigProp(const CodeBlock& block, int plane, bool causal);
std::vector<uint8_t> EncodeHtMagRef(const CodeBlock& block, int plane);

}  // namespace j2k::forge
