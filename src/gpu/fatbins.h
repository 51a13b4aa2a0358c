#pragma once

#include <array>

namespace j2k::gpu {

// The compiled kernels: one image for each source file under cuda/.
std::array<const void*, 7> Fatbins();

}  // namespace j2k::gpu
