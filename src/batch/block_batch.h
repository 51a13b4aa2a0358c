// What the code-block calls supply to the course of a batch: checking each block, and joining the payload.
#pragma once

#include <memory>

#include "j2k/blocks.hpp"
#include "src/batch/engine.h"

namespace j2k {

// As DecodeBlocks and EncodeBlocks.
Result<std::vector<Status>> DecodeLoneBlocks(const std::shared_ptr<Engine>& engine, Bytes payload,
                                             std::span<const Block> blocks, const BatchOptions& options);
Result<EncodedBlocks> EncodeLoneBlocks(const std::shared_ptr<Engine>& engine, std::span<Block> blocks, Memory memory,
                                       const BatchOptions& options);

}  // namespace j2k
