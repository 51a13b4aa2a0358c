#include "src/wave/coded_blocks.h"

#include <algorithm>

namespace j2k {
namespace {

constexpr size_t kLongestCopy = 16 << 10;  // One warp makes a copy.

}  // namespace

void Assembly::AddBytes(std::span<const uint8_t> bytes) {
  for (size_t done = 0; done < bytes.size(); done += kLongestCopy) {
    const auto size = static_cast<uint32_t>(std::min(kLongestCopy, bytes.size() - done));
    if (!copies_.empty() && copies_.back().kind == CopyKind::kHeaders &&
        copies_.back().to + copies_.back().size == size_ && copies_.back().size + size <= kLongestCopy) {
      copies_.back().size = static_cast<uint16_t>(copies_.back().size + size);
      size_ += size;
    } else {
      AddCopy(static_cast<uint32_t>(headers_.size() + done), size, CopyKind::kHeaders);
    }
  }
  headers_.insert(headers_.end(), bytes.begin(), bytes.end());
}

}  // namespace j2k
