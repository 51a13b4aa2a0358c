// A RangeReader over borrowed bytes.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "j2k/image.hpp"

namespace j2k::test {

class MemoryReader final : public RangeReader {
 public:
  explicit MemoryReader(std::span<const uint8_t> bytes) : bytes_(bytes) {}
  [[nodiscard]] uint64_t Size() const override { return bytes_.size(); }
  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    // The library would turn an exception into a status.
    if (offset > bytes_.size() || out.size() > bytes_.size() - offset) std::abort();
    std::ranges::copy(bytes_.subspan(offset, out.size()), out.begin());
    return {};
  }

 private:
  std::span<const uint8_t> bytes_;
};

}  // namespace j2k::test
