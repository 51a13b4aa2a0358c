// Memory, and how pixels lie in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "j2k/status.hpp"

namespace j2k {

enum class Memory : uint8_t {
  kAuto,    // That of the surface's Buffer, or else where the context works: kDevice with CUDA, kHost on the CPU.
  kDevice,  // On the context's GPU.
  kHost,
  kPinned,  // Page-locked host memory, which the GPU reads and writes directly. Plain host memory on the CPU.
};

// Memory from a context's pools. Copies share it; it returns to the pool with the last of them, and may outlive the
// Context. Work that the caller has queued on it must have finished by then. The exception is a surface that a decode
// allocated, with work on that decode's stream.
class Buffer {
 public:
  Buffer() = default;

  [[nodiscard]] uint8_t* data() const noexcept { return data_; }
  [[nodiscard]] size_t size() const noexcept { return size_; }

 private:
  friend struct Access;
  std::shared_ptr<const class Allocation> allocation_;
  uint8_t* data_ = nullptr;
  size_t size_ = 0;
};

// Samples are in the machine's byte order, and hold the file's values as they are: 12 bits in kU16 are 0 to 4095.
enum class SampleType : uint8_t {
  kAuto,  // The first of the types below that holds every channel.
  kU8,
  kU16,
  kI16,
  kI32,
};

// Bytes per sample; 0 for kAuto.
J2K_API size_t SizeOf(SampleType type) noexcept;

enum class Layout : uint8_t {
  kInterleaved,  // One plane, with the channels of a pixel side by side.
  kPlanar,       // One plane per channel.
};

struct Plane {
  void* data = nullptr;  // Aligned to the sample type.
  size_t pitch = 0;      // Bytes from one row to the next, a multiple of the sample's size; 0 means no padding.
  uint32_t width = 0;    // In pixels.
  uint32_t height = 0;
};

// A picture's place in memory.
//
// In a request, leave `planes` empty to have the picture packed, with no padding between rows or planes, into `buffer`,
// or without one into memory that the library allocates. Otherwise give every plane, at least as large as the picture:
// it is written at the top left, and no other byte is touched.
struct Surface {
  Memory memory = Memory::kAuto;
  SampleType type = SampleType::kAuto;
  Layout layout = Layout::kInterleaved;
  std::vector<Plane> planes{};
  Buffer buffer{};  // Keeps the planes alive, if they lie in a Buffer. It must come from the context that is used.
};

}  // namespace j2k
