#pragma once

#include <array>
#include <cstddef>

namespace j2k::gpu {

// The source files under cuda/.
#define J2K_KERNEL_FILES(X) \
  X(classic) X(classic_encode) X(ht) X(ht_encode) X(analysis) X(synthesis) X(store) X(convert) X(tiles) X(files)

#define J2K_ENUMERATOR(file) file,
enum class KernelFile { J2K_KERNEL_FILES(J2K_ENUMERATOR) kCount };
#undef J2K_ENUMERATOR

// The compiled kernels, by KernelFile.
std::array<const void*, static_cast<size_t>(KernelFile::kCount)> Fatbins();

// The toolkit and the architectures that they were compiled for, in words.
const char* FatbinTargets();

// cuda/store/convert.cuh with all that it includes, for NVRTC.
const char* ConvertSource();

}  // namespace j2k::gpu
