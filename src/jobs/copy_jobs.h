// The pieces that finished files are put together from. This too is compiled for the device.
#pragma once

#include <cstdint>

#include "src/base/host_device.h"
#include "src/jobs/encode_jobs.h"

namespace j2k {

enum class CopyKind : uint16_t {
  kArena,    // `from` is an offset there.
  kHeaders,  // It is one in the wave's header bytes.
  kHtBlock,  // It is the number of an EncodeJob, whose slot has the bytes in up to three places. `size` is not used.
};

struct CopyJob {
  uint32_t from;
  uint32_t to;  // Offset in the output.
  uint16_t size;
  CopyKind kind;
};

struct CopySources {
  const uint8_t* arena;
  const uint8_t* headers;
  const EncodeJob* blocks;
  const CodedBlock* coded;
};

// Calls copy(to, from, size) for each stretch of the job's bytes.
template <class Copy>
J2K_HOST_DEVICE void RunCopyJob(const CopyJob& job, const CopySources& sources, uint8_t* out, Copy copy) {
  uint8_t* to = out + job.to;
  if (job.kind != CopyKind::kHtBlock)
    return copy(to, (job.kind == CopyKind::kHeaders ? sources.headers : sources.arena) + job.from, job.size);
  const EncodeJob block = sources.blocks[job.from];
  const CodedBlock coded = sources.coded[job.from];
  const Slot slot(block);
  const uint8_t* from = sources.arena + block.slot;
  copy(to, from, coded.front);
  copy(to + coded.front, from + slot.pairs - coded.back, coded.back);
  copy(to + coded.front + coded.back, from + slot.refinement, coded.refinement);
}

}  // namespace j2k
