// NVRTC, opened when it is first needed, and the source that it is given around a caller's pixel function.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "j2k/status.hpp"

namespace j2k::gpu {

struct CompiledKernel {
  std::string image;           // A cubin, or PTX for a card that is newer than NVRTC.
  size_t parameter_bytes = 0;  // Of the caller's Parameters.
};

// `definition` is a use of a macro of cuda/store/convert.cuh, with the function `CallersFunction`.
// `architecture` is 90 for compute capability 9.0.
Result<CompiledKernel> CompilePixelFunction(std::string_view source, std::string_view definition, int architecture);

}  // namespace j2k::gpu
