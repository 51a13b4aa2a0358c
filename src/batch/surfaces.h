// Checking the memory that a request names, and laying out the surfaces that the library allocates.
#pragma once

#include <array>
#include <cstddef>

#include "src/batch/engine.h"

namespace j2k {

// A device's memory is mapped in aligned granules of this size, which hold no other memory (see cuMemMap).
inline constexpr uintptr_t kDeviceGranule = uintptr_t{2} << 20;

// Asks the executor about addresses, and remembers the answers, as a batch's memory tends to lie close together. It
// must not outlast the call that it serves, since memory may be mapped anew afterwards.
class Locator {
 public:
  explicit Locator(const Executor& executor) : executor_(executor) {}
  Result<MemoryRange> Locate(const void* address);
  // The same for memory that the host only has to reach. It takes all that shares a granule with plain host memory for
  // plain too, without asking. That can miss a registered range, which then costs a copy.
  Result<MemoryRange> LocateForHost(const void* address);
  // Checks that the host can read compressed bytes. Gives the start of the pinned allocation that holds them all, or 0.
  Result<uintptr_t> LocateInput(Bytes bytes);
  // Gives the start of the allocation that holds compressed bytes on the context's device, or 0 if they are the host's.
  Result<uintptr_t> LocateOnDevice(Bytes bytes);

 private:
  const Executor& executor_;
  MemoryRange last_;  // The last allocation that was found.
  // The last addresses of granules that hold plain host memory. Each is at its granule's number, modulo the size.
  std::array<uintptr_t, 128> plain_granules_{};
};

// The wanted surface with nothing left automatic, and its planes cut to the picture. If it had no planes, they are
// sized but have no data.
Result<Surface> ResolveSurface(const Surface& wanted, const PictureInfo& picture, const Engine& engine,
                               Locator& locator);

// Its two halves. The first gives the surface with no memory, and the second gives that the memory which is wanted.
Result<Surface> ResolveKind(const Surface& wanted, const PictureInfo& picture, const Engine& engine);
Status PlaceAsWanted(const Surface& wanted, Surface& surface, const Engine& engine, Locator& locator);

// For a surface whose planes have no data yet.
size_t PackedSize(const Surface& surface);
void PlaceAt(uintptr_t address, Surface& surface);
void PlaceIn(Buffer buffer, Surface& surface);

// What a surface needs to be read, beyond what it needs to be written.
Status CheckInput(const Surface& input, const PictureInfo& picture);

}  // namespace j2k
