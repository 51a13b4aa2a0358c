// Checking the memory that a request names, and laying out the surfaces that the library allocates.
#pragma once

#include <cstddef>

#include "src/batch/engine.h"

namespace j2k {

// Asks the executor about addresses, and remembers the last answer, as neighbours tend to share an allocation.
class Locator {
 public:
  explicit Locator(const Executor& executor) : executor_(executor) {}
  Result<MemoryRange> Locate(const void* address);
  // Checks that the host can read compressed bytes. Gives the start of the pinned allocation that holds them all, or 0.
  Result<uintptr_t> LocateInput(Bytes bytes);

 private:
  const Executor& executor_;
  MemoryRange last_;
};

// The wanted surface with nothing left automatic, and its planes cut to the picture. If it had no planes, they are
// sized but have no data.
Result<Surface> ResolveSurface(const Surface& wanted, const PictureInfo& picture, const Engine& engine,
                               Locator& locator);

// For a surface whose planes have no data yet.
size_t PackedSize(const Surface& surface);
void PlaceAt(uintptr_t address, Surface& surface);
void PlaceIn(Buffer buffer, Surface& surface);

// What a surface needs to be read, beyond what it needs to be written.
Status CheckInput(const Surface& input, const PictureInfo& picture);

}  // namespace j2k
