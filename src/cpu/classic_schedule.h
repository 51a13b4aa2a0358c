// The order of a classic block's passes and segments, which the plain decoder and the fast one share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "src/jobs/jobs.h"
#include "src/tables/classic_contexts.h"

namespace j2k::cpu {

// Reads a segment that bypasses the MQ coder (D.6). Past its end or a marker, it sees FF bytes.
class RawDecoder {
 public:
  explicit RawDecoder(std::span<const uint8_t> segment = {}) : rest_(segment) {}

  template <class Context>
  uint32_t Decode(Context& /*unused*/) {
    if (bits_ == 0) {
      bits_ = byte_ == 0xFF ? 7 : 8;
      if (bits_ == 7 && !rest_.empty() && rest_.front() > 0x8F) rest_ = {};
      byte_ = rest_.empty() ? 0xFF : rest_.front();
      rest_ = rest_.subspan(rest_.empty() ? 0 : 1);
    }
    return byte_ >> --bits_ & 1;
  }

 private:
  std::span<const uint8_t> rest_;
  uint32_t byte_ = 0;
  int bits_ = 0;
};

// Hands out a job's codeword segments in order.
class CodewordSegments {
 public:
  CodewordSegments(const BlockJob& job, const uint8_t* arena)
      : rest_(arena + job.data, job.length), lengths_(HasSeveralSegments(job.style) ? arena + job.extra : nullptr) {}

  std::span<const uint8_t> Next() {
    if (lengths_ == nullptr) return rest_;
    uint32_t length = 0;
    std::memcpy(&length, lengths_, sizeof(length));
    lengths_ += sizeof(length);
    const auto segment = rest_.first(std::min<size_t>(length, rest_.size()));
    rest_ = rest_.subspan(segment.size());
    return segment;
  }

 private:
  std::span<const uint8_t> rest_;
  const uint8_t* lengths_;
};

template <class Mq, class Block>
BlockFault RunPasses(const BlockJob& job, const uint8_t* arena, Block& block) {
  CodewordSegments segments(job, arena);
  Mq mq;
  RawDecoder raw;
  BlockFault fault = BlockFault::kNone;
  for (uint32_t pass = 0; pass < job.passes; ++pass) {
    if (IsRawPass(job.style, pass)) {
      if (StartsSegment(job.style, pass)) raw = RawDecoder(segments.Next());
      raw = pass % 3 == 1 ? block.Propagate(raw) : block.Refine(raw);
    } else {
      if (StartsSegment(job.style, pass)) mq = Mq(segments.Next());
      if (pass % 3 != 0) {
        mq = pass % 3 == 1 ? block.Propagate(mq) : block.Refine(mq);
      } else {
        mq = block.CleanUp(mq);
        const bool has_symbols = (job.style & style::kSegmentationSymbols) != 0;
        if (has_symbols && block.DecodeUniform(mq, 4) != 0b1010 &&
            SegmentationSymbolBinds(pass, job.passes, job.plane)) {
          fault = BlockFault::kSegmentationSymbol;
        }
      }
    }
    if ((job.style & style::kReset) != 0) block.ResetContexts();
  }
  return fault;
}

}  // namespace j2k::cpu
