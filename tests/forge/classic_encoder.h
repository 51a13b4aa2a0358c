// The plain classic block encoder (T.800 annex D).
#pragma once

#include <cstdint>

#include "src/tables/block_style.h"
#include "tests/forge/code_block.h"

namespace j2k::forge {

// Codes the first `passes` passes, 1 to 3 * block.planes() - 2, from the block's top plane down.
CodedPasses EncodeClassicBlock(const CodeBlock& block, Orientation orientation, uint8_t block_style, uint32_t passes);

}  // namespace j2k::forge
