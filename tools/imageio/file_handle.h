// Open files, and reading and writing them by descriptor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "j2k/image.hpp"

namespace j2k::imageio {

// Owns a descriptor. One that is made from the -1 of a failed call is empty, and leaves errno as it is.
class FileHandle {
 public:
  explicit FileHandle(int descriptor = -1) : descriptor_(descriptor) {}
  FileHandle(FileHandle&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileHandle& operator=(FileHandle&& other) noexcept;
  ~FileHandle();

  [[nodiscard]] int get() const { return descriptor_; }
  [[nodiscard]] int release() { return std::exchange(descriptor_, -1); }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_;
};

// Gives another handle of the same open file. Throws Error.
FileHandle Duplicate(int descriptor);

// A file with no name, which goes when it is closed.
struct ScratchFile {
  FileHandle handle;
  uint64_t room = 0;  // The bytes that it can take and still leave as many for other programs.
};

// Makes the file in TMPDIR or /tmp, or in memory if that folder takes none. Throws Error.
ScratchFile MakeScratchFile();

// These three wait for a descriptor that does not block, and give 0 or an errno.
//
// Fills `bytes` from a stream, and shortens the span if the stream ends first.
int ReadStream(int descriptor, std::span<uint8_t>& bytes);
int WriteStream(int descriptor, std::span<const uint8_t> bytes);
int WriteAtOffset(int descriptor, uint64_t offset, std::span<const uint8_t> bytes);

// Serves a plain file from `start` to its end, to any number of threads. Reads fail once the file has been changed.
std::shared_ptr<RangeReader> RangesOf(FileHandle file, uint64_t start = 0);

}  // namespace j2k::imageio
