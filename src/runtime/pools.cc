#include "src/runtime/pools.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <fstream>

#include "src/base/errors.h"
#include "src/base/geometry.h"

namespace j2k {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kSmall = size_t{64} << 10;
constexpr size_t kSpareIdle = size_t{64} << 20;

// Eight sizes to each doubling, so that batches of like size find each other's memory.
size_t SizeClass(size_t size) { return RoundUp(size, std::max<size_t>(std::bit_floor(size) / 8, 4096)); }

// The machine's, or the container's if that has less.
size_t HostMemory() {
  size_t total = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (size_t limit = 0; std::ifstream(path) >> limit) total = std::min(total, limit);
  }
  return total;
}

void Add(PoolUsage& usage, size_t bytes) {
  usage.current += bytes;
  usage.peak = std::max(usage.peak, usage.current);
}

}  // namespace

Result<uint8_t*> MemorySource::Allocate(Memory /*memory*/, size_t size) {
  const bool huge = size >= 2 * kHugePage;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? kHugePage : kPoolAlignment, size) != 0) {
    return Failure(StatusCode::kOutOfMemory, "out of memory: the host cannot give ", size, " bytes");
  }
  if (huge) madvise(data, size, MADV_HUGEPAGE);
  return static_cast<uint8_t*>(data);
}

void MemorySource::Free(const PoolBlock& block) { std::free(block.data); }

Allocation::Allocation(std::shared_ptr<Pools> pools, std::list<PoolBlock>& block, bool reused)
    : pools_(std::move(pools)), block_(std::move(block)), reused_(reused) {}

Allocation::~Allocation() {
  if (pools_->InOwnProcess()) pools_->Release(block_);
}

Pools::Pools(std::unique_ptr<MemorySource> source, size_t device_budget, size_t host_budget)
    : source_(std::move(source)),
      device_budget_(device_budget),
      host_budget_(host_budget != 0 ? host_budget : DefaultBudget(HostMemory())),
      process_(getpid()) {}

bool Pools::InOwnProcess() const { return getpid() == process_; }

Result<SharedAllocation> Pools::Acquire(MemoryRequest request) {
  request.size = std::max<size_t>(request.size, 1);
  const std::scoped_lock lock(mutex_);
  std::list<PoolBlock> taken;
  const bool reused = TakeIdle(request, taken);
  if (!reused) J2K_TRY(AllocateFresh(request, taken));
  const size_t size = taken.front().kind.size;
  try {
    SharedAllocation allocation = std::make_shared<Allocation>(shared_from_this(), taken, reused);
    Add(AccountOf(request.memory).busy, size);
    return allocation;
  } catch (...) {
    idle_.splice(idle_.end(), taken);
    throw;
  }
}

// The smallest idle block that fits, unless most of it, or a share of the budget that others may miss, would be wasted.
bool Pools::TakeIdle(const MemoryRequest& request, std::list<PoolBlock>& taken) {
  const size_t waste = std::min(request.size + 2 * kSmall, BudgetOf(request.memory) / 64);
  const size_t largest = std::max(request.size + waste, SizeClass(request.size));
  auto best = idle_.end();
  for (auto block = idle_.begin(); block != idle_.end(); ++block) {
    const MemoryRequest& kind = block->kind;
    const bool fits =
        kind.memory == request.memory && kind.tag == request.tag && kind.size >= request.size && kind.size <= largest;
    if (fits && (best == idle_.end() || kind.size <= best->kind.size)) best = block;
  }
  if (best == idle_.end()) return false;
  taken.splice(taken.end(), idle_, best);
  return true;
}

size_t Pools::Room(Memory memory, PoolUsage Account::* counted) const {
  const auto& [device, host, pinned] = accounts_;
  return BudgetOf(memory) -
         (memory == Memory::kDevice ? (device.*counted).current : (host.*counted).current + (pinned.*counted).current);
}

size_t Pools::Spare(Memory memory) const {
  const std::scoped_lock lock(mutex_);
  return Room(memory, &Account::busy);
}

template <class Predicate>
void Pools::FreeIdle(Predicate should_free) {
  idle_.remove_if([&](const PoolBlock& block) {
    if (!should_free(block.kind.memory)) return false;
    if (block.kind.tag != kChargeOnly) source_->Free(block);
    AccountOf(block.kind.memory).held.current -= block.kind.size;
    return true;
  });
}

Status Pools::AllocateFresh(MemoryRequest request, std::list<PoolBlock>& taken) {
  const bool on_device = request.memory == Memory::kDevice;
  const auto shares_budget = [&](Memory other) { return (other == Memory::kDevice) == on_device; };
  const size_t budget = BudgetOf(request.memory);
  const size_t spare = Room(request.memory, &Account::busy);
  if (request.size > spare) {
    return Failure(StatusCode::kOutOfMemory, "out of memory: ", request.size, " bytes are needed, and the ",
                   on_device ? "device" : "host", " budget of ", budget, " has ", spare, " left; raise ",
                   on_device ? "device_budget" : "host_budget");
  }
  request.size = std::min(SizeClass(request.size), spare);
  // Sizes that are no longer asked for must not pile up: no more lies idle than has ever been in use at once.
  const Account& account = AccountOf(request.memory);
  FreeIdle([&](Memory other) {
    const bool piled_up =
        other == request.memory && account.held.current - account.busy.current > account.busy.peak + kSpareIdle;
    return piled_up || (shares_budget(other) && Room(request.memory, &Account::held) < request.size);
  });

  taken.push_back({request, nullptr});
  Result<uint8_t*> data = request.tag == kChargeOnly ? nullptr : source_->Allocate(request.memory, request.size);
  if (data.status().code() == StatusCode::kOutOfMemory) {
    FreeIdle(shares_budget);
    data = source_->Allocate(request.memory, request.size);
  }
  J2K_TRY(data.status());
  taken.front().data = *data;
  Add(AccountOf(request.memory).held, request.size);
  return {};
}

void Pools::Release(std::list<PoolBlock>& block) {
  const std::scoped_lock lock(mutex_);
  AccountOf(block.front().kind.memory).busy.current -= block.front().kind.size;
  if (block.front().kind.tag == kChargeOnly) {
    AccountOf(block.front().kind.memory).held.current -= block.front().kind.size;
    return;
  }
  idle_.splice(idle_.end(), block);
  if (closed_) FreeIdle([](Memory) { return true; });
}

void Pools::Trim() {
  const std::scoped_lock lock(mutex_);
  FreeIdle([](Memory) { return true; });
}

void Pools::Close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  FreeIdle([](Memory) { return true; });
}

MemoryUsage Pools::usage() const {
  const std::scoped_lock lock(mutex_);
  return {.device = accounts_[0].held, .pinned = accounts_[2].held, .host = accounts_[1].held};
}

}  // namespace j2k
