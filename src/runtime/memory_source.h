// Where the pools get their memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "j2k/surface.hpp"

namespace j2k {

inline constexpr size_t kPoolAlignment = 256;

// This base class gives plain host memory, whatever is asked for. The pools make one call at a time to Allocate(),
// Free() and AwaitWork().
class MemorySource {
 public:
  MemorySource() = default;
  MemorySource(const MemorySource&) = delete;
  MemorySource& operator=(const MemorySource&) = delete;
  virtual ~MemorySource() = default;

  // How much of this kind of memory there is, in bytes.
  [[nodiscard]] virtual size_t CapacityOf(Memory memory) const;
  // No device works on plain memory, and its pages can be given back one by one.
  [[nodiscard]] virtual bool IsPlain(Memory /*memory*/) const { return true; }

  virtual Result<uint8_t*> Allocate(Memory memory, size_t size);
  virtual void Free(Memory memory, std::span<uint8_t> bytes) noexcept;

  // Waits for the work that any stream has now, and tells whether that was seen to end.
  virtual bool AwaitWork() noexcept { return true; }
  // Whether a wait has failed since, so that the library's own work may still be running.
  [[nodiscard]] virtual bool has_unseen_work() const noexcept { return false; }
};

size_t PageSize() noexcept;

// Gives the system the whole pages of `part`, which lies in the plain allocation `whole`. They can be used again.
void DiscardPages(std::span<uint8_t> whole, std::span<uint8_t> part) noexcept;

// Gives the system the heap's free pages, where small blocks and tables have been.
void TrimHeap() noexcept;

}  // namespace j2k
