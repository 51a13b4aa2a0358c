// These are the fast counterparts of the plain block coders, wavelets and pixel pass, built once for each instruction
// set. They give the same results, except that an instruction set with no fused multiply-add rounds the 9/7 filter and
// mixed colours differently.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "src/cpu/synthesis.h"
#include "src/jobs/convert_jobs.h"
#include "src/jobs/encode_jobs.h"
#include "src/jobs/jobs.h"

namespace j2k::cpu {

struct BlockTask {
  const BlockJob* job;
  uint8_t* out;  // In place of job->out.
  BlockFault* fault;
};

struct FastKernels {
  std::string_view name;
  bool fuses;  // It has a fused multiply-add.
  void (*decode_blocks)(std::span<const BlockTask> tasks, const uint8_t* arena);
  void (*synthesize)(const SynthesisRows& rows);
  // These do the work of Convert(), Analyze(), EncodeHtBlock() and EncodeClassicBlock().
  void (*convert)(const ConvertJob& job, uint32_t slice, const uint8_t* arena);
  void (*analyze)(const WaveletJob& job, const AnalysisComponent* components, WaveletKind kind, uint32_t segment,
                  uint8_t* arena);
  CodedBlock (*encode_ht)(const EncodeJob& job, BandCoding band, uint8_t* arena);
  CodedBlock (*encode_classic)(const EncodeJob& job, BandCoding band, uint8_t* arena);
};

// Those that this processor can run, the best first. There may be none.
std::span<const FastKernels> SupportedKernels();

}  // namespace j2k::cpu
