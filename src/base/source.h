// The bytes of a file, whether they lie in memory or behind a caller's RangeReader.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "j2k/image.hpp"
#include "src/base/byte_reader.h"

namespace j2k {

// Owns what has been fetched from a RangeReader.
using FetchedBytes = std::vector<std::vector<uint8_t>>;

class Source {
 public:
  explicit Source(Bytes memory) : memory_(memory), size_(memory.size()) {}
  explicit Source(std::shared_ptr<RangeReader> reader) : reader_(std::move(reader)), size_(reader_->Size()) {}
  static Result<Source> MapFile(const std::string& path);

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] bool in_memory() const { return reader_ == nullptr; }
  [[nodiscard]] Bytes memory() const { return memory_; }  // Empty unless in_memory().

  // As much of the range as the file has. The bytes last as long as both the source and `store`.
  Result<Bytes> Fetch(uint64_t offset, uint64_t size, FetchedBytes& store) const;

 private:
  Bytes memory_;
  std::shared_ptr<const void> mapping_;
  std::shared_ptr<RangeReader> reader_;
  uint64_t size_;
};

// Serves the many small reads of header parsing from few larger ones.
class SourceWindow {
 public:
  SourceWindow(const Source& source, uint64_t end, uint64_t read_ahead)
      : source_(source), end_(end), read_ahead_(read_ahead) {}

  // As much of the range as lies before end(). The bytes last until the next call.
  Result<Bytes> View(uint64_t offset, uint64_t size);
  [[nodiscard]] uint64_t end() const { return end_; }
  [[nodiscard]] bool in_memory() const { return source_.in_memory(); }

 private:
  const Source& source_;
  uint64_t end_;
  uint64_t read_ahead_;
  uint64_t offset_ = 0;  // Of `held_`.
  Bytes held_;
  FetchedBytes store_;
};

}  // namespace j2k
