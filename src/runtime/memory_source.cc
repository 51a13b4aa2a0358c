#include "src/runtime/memory_source.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "src/base/errors.h"
#include "src/base/geometry.h"
#include "src/runtime/machine.h"

namespace j2k {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

bool TakesHugePages(size_t size) { return size >= 2 * kHugePage; }

// The advice covers only the pages that lie wholly inside `bytes`.
void AdvisePages(std::span<uint8_t> bytes, int advice) {
  const auto address = reinterpret_cast<uintptr_t>(bytes.data());
  const uintptr_t begin = RoundUp(address, PageSize());
  const uintptr_t end = (address + bytes.size()) / PageSize() * PageSize();
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, advice);
}

}  // namespace

size_t MemorySource::CapacityOf(Memory memory) const { return memory == Memory::kDevice ? 0 : UsableMemory(); }

Result<uint8_t*> MemorySource::Allocate(Memory /*memory*/, size_t size) {
  const size_t small_alignment = size % PageSize() == 0 ? PageSize() : kPoolAlignment;
  void* data = nullptr;
  if (posix_memalign(&data, TakesHugePages(size) ? kHugePage : small_alignment, size) != 0) {
    return Failure(StatusCode::kOutOfMemory, "out of memory: the host cannot give ", size, " bytes");
  }
  if (TakesHugePages(size)) AdvisePages({static_cast<uint8_t*>(data), size}, MADV_HUGEPAGE);
  return static_cast<uint8_t*>(data);
}

// The heap would keep the pages of whatever lies between allocations that live on.
void MemorySource::Free(Memory /*memory*/, std::span<uint8_t> bytes) noexcept {
  DiscardPages(bytes, bytes);
  std::free(bytes.data());
}

size_t PageSize() noexcept {
  static const size_t kSize = sysconf(_SC_PAGESIZE);
  return kSize;
}

void DiscardPages(std::span<uint8_t> whole, std::span<uint8_t> part) noexcept {
  // Otherwise the kernel would fill the holes again, to make huge pages of them.
  if (TakesHugePages(whole.size())) AdvisePages(whole, MADV_NOHUGEPAGE);
  AdvisePages(part, MADV_DONTNEED);
}

void TrimHeap() noexcept {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace j2k
