// Where each header and each block's bytes lie in a file that the host puts together.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "src/encode/file_coder.h"

namespace j2k {

class FileMap {
 public:
  using Output = absl::FunctionRef<Status(uint64_t offset, Bytes bytes)>;

  // The file's jobs are numbered below `blocks`.
  FileMap(const PackedFile& file, size_t blocks);

  [[nodiscard]] uint64_t size() const { return size_; }

  // Writes the whole file from its start. `bytes` has the address of each block's bytes.
  Status WriteAll(std::span<const uint8_t* const> bytes, Output output) const;
  // These two write it out of order: all but the blocks, and the blocks with these numbers.
  Status WriteHeaders(Output output) const;
  Status WriteBlocks(std::span<const uint32_t> numbers, std::span<const uint8_t* const> bytes, Output output) const;

 private:
  static constexpr uint32_t kNoStretch = UINT32_MAX;
  static constexpr uint32_t kHeaders = UINT32_MAX;

  struct Stretch {
    uint64_t to;    // In the file.
    uint64_t from;  // In the block's bytes, or in `headers_`.
    uint32_t size;
    uint32_t block;    // Or kHeaders.
    uint32_t earlier;  // The stretch of the same block in the layer before.
  };

  Status Write(std::span<const uint32_t> stretches, std::span<const uint8_t* const> bytes, Output output) const;

  std::vector<uint8_t> headers_;
  std::vector<Stretch> stretches_;        // In the order of the file.
  std::vector<uint32_t> last_stretches_;  // For each block.
  uint64_t size_ = 0;
};

}  // namespace j2k
