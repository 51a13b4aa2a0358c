// The bytes of an input, read by ranges. No file is mapped, so one that shrinks gives an error and no signal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "j2k/image.hpp"

namespace j2k::imageio {

// All of a file or a pipe, or its first `limit` bytes.
std::vector<uint8_t> ReadBytes(const std::filesystem::path& path, size_t limit = SIZE_MAX);

// One thread uses a ByteSource at a time. Its functions throw Error.
class ByteSource {
 public:
  // Borrows `bytes`.
  explicit ByteSource(std::span<const uint8_t> bytes);
  explicit ByteSource(std::shared_ptr<RangeReader> reader);
  // Opens a plain file. Reading fails once that file has been changed.
  static ByteSource OfFile(const std::filesystem::path& path);

  [[nodiscard]] uint64_t size() const { return size_; }
  // Fills all of `out`. A range that passes the end means that the file is truncated.
  void Read(uint64_t offset, std::span<uint8_t> out);
  [[nodiscard]] std::vector<uint8_t> Read(uint64_t offset, uint64_t count);
  // Gives up to `count` bytes, and fewer at the end of the file.
  [[nodiscard]] std::string Peek(uint64_t offset, size_t count);
  // Gives back the buffer until the next read, so that thousands of sources can wait their turn.
  void Rest();

 private:
  std::shared_ptr<RangeReader> reader_;
  uint64_t size_ = 0;
  std::vector<uint8_t> window_;  // Small reads are served from these bytes, which start at `window_offset_`.
  uint64_t window_offset_ = 0;
};

}  // namespace j2k::imageio
