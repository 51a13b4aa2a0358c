// These are the fast counterparts of the plain block coders, wavelets and pixel pass, built once for each instruction
// set. They give the same results, except that an instruction set with no fused multiply-add rounds the 9/7 filter and
// mixed colours differently.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "src/jobs/convert_jobs.h"
#include "src/jobs/encode_jobs.h"
#include "src/jobs/jobs.h"

namespace j2k::cpu {

struct BlockTask {
  const BlockJob* job;
  uint8_t* out;  // In place of job->out.
  BlockFault* fault;
};

// Rows [y0, y1) of a job's window. Only the rows of the bands that these need have to exist.
struct SynthesisRows {
  const WaveletJob* job;
  WaveletKind kind;
  uint32_t y0, y1;
  SynthesisComponent components[3];
  uintptr_t bands[3][4];  // Addresses, in place of BandView::offset.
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
