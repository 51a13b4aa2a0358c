// Finding a way past bytes that belong to no marker segment or tile-part.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "src/base/source.h"

namespace j2k {

inline constexpr const char* kLaterCodestreamWarning =
    "another codestream follows the first, as a further field or frame would; only the first is read";

inline constexpr size_t kFixedSizLength = 38;  // Lsiz without the components; Csiz is its last field.
inline constexpr size_t kCodestreamStartSize = 4 + kFixedSizLength;  // With the SOC and SIZ markers.

// Gives the offset of the first byte from `offset` on that is not padding, or the window's end.
Result<uint64_t> SkipPadding(SourceWindow& window, uint64_t offset, absl::FunctionRef<bool(uint8_t)> is_padding);
Result<uint64_t> SkipZeros(SourceWindow& window, uint64_t offset);

// Gives the offset of the first FF byte from `offset` on at which `matches` holds, or the window's end. It gives up
// after some megabytes, so that opening a file never reads all of a huge one. `matches` sees the bytes from the FF on:
// as many as StartsCodestream needs, if the window has them.
Result<uint64_t> FindMarker(SourceWindow& window, uint64_t offset, absl::FunctionRef<bool(Bytes)> matches);

// Whether the bytes begin with an SOC marker and an SIZ segment whose length fits its number of components.
bool StartsCodestream(Bytes bytes);

}  // namespace j2k
