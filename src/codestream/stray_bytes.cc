#include "src/codestream/stray_bytes.h"

#include <algorithm>
#include <cstring>

#include "src/base/errors.h"
#include "src/codestream/markers.h"

namespace j2k {
namespace {

// Most searches end at once, so their reads start small and double.
constexpr uint64_t kFirstSearchStep = 256;
constexpr uint64_t kLongestSearchStep = 1 << 20;
constexpr uint64_t kLongestSearch = 32 << 20;

}  // namespace

Result<uint64_t> SkipPadding(SourceWindow& window, uint64_t offset, absl::FunctionRef<bool(uint8_t)> is_padding) {
  for (uint64_t step = kFirstSearchStep; offset < window.end(); step = std::min(2 * step, kLongestSearchStep)) {
    J2K_ASSIGN(const Bytes bytes, window.View(offset, step));
    const auto found = std::ranges::find_if_not(bytes, is_padding);
    offset += found - bytes.begin();
    if (found != bytes.end()) return offset;
  }
  return window.end();
}

Result<uint64_t> SkipZeros(SourceWindow& window, uint64_t offset) {
  return SkipPadding(window, offset, [](uint8_t byte) { return byte == 0; });
}

Result<uint64_t> FindMarker(SourceWindow& window, uint64_t offset, absl::FunctionRef<bool(Bytes)> matches) {
  const uint64_t end = std::min(window.end(), offset + kLongestSearch);
  for (uint64_t step = kFirstSearchStep; offset < end; offset += step, step = std::min(2 * step, kLongestSearchStep)) {
    J2K_ASSIGN(const Bytes bytes, window.View(offset, step + kCodestreamStartSize));
    const size_t size = std::min<uint64_t>(step, bytes.size());
    for (size_t i = 0; i < size; ++i) {
      const void* found = std::memchr(&bytes[i], 0xFF, size - i);
      if (found == nullptr) break;
      i = static_cast<const uint8_t*>(found) - bytes.data();
      if (matches(bytes.subspan(i))) return offset + i;
    }
  }
  return window.end();
}

bool StartsCodestream(Bytes bytes) {
  ByteReader in(bytes);
  if (in.U16() != marker::kSoc || in.U16() != marker::kSiz) return false;
  const size_t length = in.U16();
  in.Take(kFixedSizLength - 4);
  const size_t components = in.U16();
  return components != 0 && length == kFixedSizLength + 3 * components;
}

}  // namespace j2k
