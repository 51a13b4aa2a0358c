// A RangeReader that counts what it is asked for, and fails on demand.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "j2k/image.hpp"

namespace j2k::test {

class CountingReader : public RangeReader {
 public:
  explicit CountingReader(std::vector<uint8_t> bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] uint64_t Size() const override { return bytes_.size(); }

  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    if (offset > Size() || out.size() > Size() - offset) return {StatusCode::kInternal, "a read beyond the file"};
    if (++reads == failing_read || failing) return {StatusCode::kIoError, "the line is down"};
    std::copy_n(bytes_.begin() + static_cast<ptrdiff_t>(offset), out.size(), out.begin());
    bytes_read += out.size();
    return {};
  }

  std::atomic<uint64_t> reads = 0;
  std::atomic<uint64_t> bytes_read = 0;
  std::atomic<bool> failing = false;
  std::atomic<uint64_t> failing_read = 0;  // The read that brings `reads` to this number fails.

 private:
  std::vector<uint8_t> bytes_;
};

}  // namespace j2k::test
