// The calls that decode and encode code-blocks on their own.
#include "j2k/blocks.hpp"

#include "src/batch/access.h"
#include "src/batch/block_batch.h"

namespace j2k {

Result<std::vector<Status>> DecodeBlocks(const Context& context, std::span<const uint8_t> payload,
                                         std::span<const Block> blocks, const BatchOptions& options) noexcept {
  return Guarded([&] { return DecodeLoneBlocks(Access::EngineOf(context), payload, blocks, options); });
}

Result<EncodedBlocks> EncodeBlocks(const Context& context, std::span<Block> blocks, Memory memory,
                                   const BatchOptions& options) noexcept {
  return Guarded([&] { return EncodeLoneBlocks(Access::EngineOf(context), blocks, memory, options); });
}

}  // namespace j2k
