// Highway includes this file again for each instruction set, and with it the -inl.h files, which have no guards.
// Only Highway's headers are used, so that the library does not depend on its shared object.
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLE_F16C
#define HWY_IS_DEBUG_BUILD 0
#define J2K_SIMD_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON)
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(J2K_SIMD_TARGETS | HWY_EMU128 | HWY_SCALAR))
#endif

// What is included from here must not be compiled for any one instruction set.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "src/base/geometry.h"
#include "src/coding/analysis_math.h"
#include "src/coding/convert_inputs.h"
#include "src/coding/sample_math.h"
#include "src/cpu/analysis.h"
#include "src/cpu/blocks.h"
#include "src/cpu/classic_encoder.h"
#include "src/cpu/classic_schedule.h"
#include "src/cpu/convert.h"
#include "src/cpu/fast_kernels.h"
#include "src/cpu/ht_encoder.h"
#include "src/cpu/simd/classic_tables.h"
#include "src/cpu/simd/ht_tables.h"
#include "src/cpu/simd/mel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/simd/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET & J2K_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
// clang-format off
#include "src/cpu/simd/vectors-inl.h"
#include "src/cpu/simd/lifting-inl.h"
#include "src/cpu/simd/store-inl.h"
#include "src/cpu/simd/synthesis-inl.h"
#include "src/cpu/simd/convert-inl.h"
#include "src/cpu/simd/analysis-inl.h"
#include "src/cpu/simd/stuffing-inl.h"
#include "src/cpu/simd/coefficients-inl.h"
#include "src/cpu/simd/ht_refine-inl.h"
#include "src/cpu/simd/ht_decode-inl.h"
#include "src/cpu/simd/ht_encode-inl.h"
#include "src/cpu/simd/mq_decode-inl.h"
#include "src/cpu/simd/classic_decode-inl.h"
#include "src/cpu/simd/classic_encode-inl.h"
// clang-format on

namespace j2k::cpu::HWY_NAMESPACE {
namespace {

void DecodeBlocks(std::span<const BlockTask> tasks, const uint8_t* arena) {
  const auto fast_ht = [](const BlockJob& job) { return (job.style & style::kHt) != 0 && IsShallow(job); };
  for (size_t i = 0; i < tasks.size(); ++i) {
    const BlockJob& job = *tasks[i].job;
    if (fast_ht(job)) {
      const BlockJob* next = i + 1 < tasks.size() ? tasks[i + 1].job : nullptr;
      const bool both = next != nullptr && fast_ht(*next) && next->width == job.width && next->height == job.height;
      DecodeHtBlocks(tasks.subspan(i, both ? 2 : 1), arena);
      if (both) ++i;
    } else if ((job.style & style::kHt) == 0 && IsShallow(job) && ClassicBlock::Fits(job)) {
      *tasks[i].fault = DecodeClassic(job, arena, tasks[i].out);
    } else {
      *tasks[i].fault = DecodeBlock(job, arena, tasks[i].out);
    }
  }
}

constexpr FastKernels Kernels(std::string_view name) {
  return {name,         HWY_TARGET != HWY_SSE4, DecodeBlocks, SynthesizeRows,
          ConvertSlice, AnalyzeSegment,         EncodeHt,     EncodeClassic};
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace j2k::cpu {

std::span<const FastKernels> SupportedKernels() {
  static const std::vector<FastKernels> supported = [] {
    std::vector<FastKernels> all;
    [[maybe_unused]] const auto add = [&](bool runs, const FastKernels& kernels) {
      if (runs) all.push_back(kernels);
    };
#if HWY_TARGETS & (HWY_AVX3 | HWY_AVX2)
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
#endif
#if HWY_TARGETS & HWY_AVX3
    constexpr FastKernels kAvx512 = N_AVX3::Kernels("avx512");
    add(avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
            __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"),
        kAvx512);
#endif
#if HWY_TARGETS & HWY_AVX2
    constexpr FastKernels kAvx2 = N_AVX2::Kernels("avx2");
    add(avx2, kAvx2);
#endif
#if HWY_TARGETS & HWY_SSE4
    constexpr FastKernels kSse4 = N_SSE4::Kernels("sse4");
    add(__builtin_cpu_supports("sse4.2"), kSse4);
#endif
#if (HWY_TARGETS & HWY_NEON) && HWY_ARCH_ARM_A64
    constexpr FastKernels kNeon = N_NEON::Kernels("neon");
    add(true, kNeon);
#endif
    return all;
  }();
  return supported;
}

}  // namespace j2k::cpu
#endif
