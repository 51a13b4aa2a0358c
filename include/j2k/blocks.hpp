// Code-blocks on their own, for applications with their own container or transform. They take the same path as the
// blocks of images do.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "j2k/context.hpp"

namespace j2k {

enum class Subband : uint8_t { kLL, kHL, kLH, kHH };

struct Block {
  // At most 1024 a side and 4096 samples, of 4 bytes each, in the memory where the context works: the device's with
  // CUDA.
  Plane coefficients{};
  // Unset, the coefficients are int32_t quantisation indices. With a step they are floats, dequantised or to be
  // quantised.
  std::optional<float> step{};
  uint32_t magnitude_bits = 0;  // Mb, 1 to 31.
  Coder coder = Coder::kHt;     // Or kClassic.
  Subband subband = Subband::kLL;
  BlockStyle block_style{};  // For HT, only `causal` counts.

  // What a packet header says. Encoding fills these in; for HT, `passes` is 3 to ask for refinement, else 0 or 1.
  uint32_t zero_planes = 0;          // For HT, S_blk: placeholder sets are counted in.
  uint32_t passes = 0;               // 0 for a block of zeros. For HT, those of one set.
  uint64_t offset = 0;               // In the payload.
  std::vector<uint32_t> segments{};  // The lengths of its codeword segments, which lie back to back.
};

// Decodes blocks from a payload in host memory, in the order of `options.stream`, and waits. Gives a status for each.
J2K_API Result<std::vector<Status>> DecodeBlocks(const Context& context, std::span<const uint8_t> payload,
                                                 std::span<const Block> blocks,
                                                 const BatchOptions& options = {}) noexcept;

struct EncodedBlocks {
  Buffer payload;
  std::vector<Status> statuses;
};

// Encodes blocks into one payload in `memory`, after the work on `options.stream`, and waits.
J2K_API Result<EncodedBlocks> EncodeBlocks(const Context& context, std::span<Block> blocks,
                                           Memory memory = Memory::kHost, const BatchOptions& options = {}) noexcept;

}  // namespace j2k
