// The CUDA driver, loaded at run time so that the library also starts on machines without one.
#pragma once

#include <cuda.h>

#include "j2k/status.hpp"
#include "src/gpu/driver_functions.h"

namespace j2k::gpu {

struct Driver {
#define J2K_DECLARE(function) decltype(&::function) function = nullptr;  // NOLINT(bugprone-macro-parentheses)
  J2K_DRIVER_FUNCTIONS(J2K_DECLARE)
#undef J2K_DECLARE

  // `doing` completes "CUDA failed while ...".
  Status Check(CUresult result, const char* doing) const;
};

// Opens the driver once per process, and makes sure that it is new enough and has a device.
Result<const Driver*> LoadDriver();

}  // namespace j2k::gpu
