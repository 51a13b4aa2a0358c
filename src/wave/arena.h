// Places in the one block of memory that a wave works in.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/geometry.h"

namespace j2k {

// A part of the arena: `count` entries of a table, or bytes.
struct Extent {
  uint32_t offset = 0;
  uint32_t count = 0;
};

inline constexpr uint64_t kArenaAlignment = 256;

// Hands out the arena from its start. Offsets are wrong once end() has passed 4 GiB, and the wave is then refused.
class ArenaCursor {
 public:
  uint32_t Take(uint64_t bytes, uint64_t alignment = kArenaAlignment) {
    const uint64_t offset = RoundUp(end_, alignment);
    end_ = offset + bytes;
    return static_cast<uint32_t>(offset);
  }

  template <class T>
  Extent Table(uint64_t count) {
    return {Take(count * sizeof(T), 32), static_cast<uint32_t>(count)};
  }

  [[nodiscard]] Extent Since(uint32_t offset) const { return {offset, static_cast<uint32_t>(end_ - offset)}; }
  [[nodiscard]] uint64_t end() const { return end_; }

 private:
  uint64_t end_ = 0;
};

// Host memory that holds an arena, or a copy of it, from the offset `first` on.
struct ArenaView {
  uint8_t* data = nullptr;
  uint32_t first = 0;

  template <class T>
  [[nodiscard]] T* At(uint32_t offset) const {
    return reinterpret_cast<T*>(data + (offset - first));
  }
};

// Rows of samples in the host's memory, which a wave copies in or out.
struct PlanePart {
  uint8_t* data;
  size_t pitch;
  size_t row_bytes;
  uint32_t rows;
  uint32_t pixel_stride;

  [[nodiscard]] uint64_t staging_bytes() const { return RoundUp(row_bytes * rows, 16); }
};

}  // namespace j2k
