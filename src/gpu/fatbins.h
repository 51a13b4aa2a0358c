#pragma once

#include <array>

namespace j2k::gpu {

// The compiled kernels: one image for each source file under cuda/.
std::array<const void*, 8> Fatbins();

// cuda/store/convert.cuh with all that it includes, for NVRTC.
const char* ConvertSource();

}  // namespace j2k::gpu
