// j2k: JPEG 2000 and HTJ2K with the pixels resident on the GPU. Including this header gives the whole C++ API.
//
// No function prints, aborts or throws; failures come back as a Status. Structs gain fields at their end and enums
// gain values, so set fields by name and give a `switch` a default.
#pragma once

#include "j2k/blocks.hpp"     // IWYU pragma: export
#include "j2k/context.hpp"    // IWYU pragma: export
#include "j2k/decode.hpp"     // IWYU pragma: export
#include "j2k/encode.hpp"     // IWYU pragma: export
#include "j2k/image.hpp"      // IWYU pragma: export
#include "j2k/inspect.hpp"    // IWYU pragma: export
#include "j2k/mosaic.hpp"     // IWYU pragma: export
#include "j2k/report.hpp"     // IWYU pragma: export
#include "j2k/stack.hpp"      // IWYU pragma: export
#include "j2k/status.hpp"     // IWYU pragma: export
#include "j2k/surface.hpp"    // IWYU pragma: export
#include "j2k/transcode.hpp"  // IWYU pragma: export

namespace j2k {

// The version of the library that is loaded, as "major.minor.patch".
J2K_API const char* Version() noexcept;

}  // namespace j2k
