#include "src/runtime/pools.h"

#include <pthread.h>

#include <algorithm>
#include <bit>

#include "absl/cleanup/cleanup.h"
#include "src/base/errors.h"
#include "src/base/geometry.h"
#include "src/base/guard.h"

namespace j2k {
namespace {

constexpr size_t kMostRequest = size_t{1} << 60;
constexpr size_t kWorkingSlack = size_t{128} << 10;
constexpr size_t kSpareIdle = size_t{64} << 20;
// Waiting for the whole device is worth it to get back this many shared blocks, or kSpareIdle bytes of them.
constexpr size_t kManySharedBlocks = 16;

// Eight sizes to each doubling, so that batches of like size find each other's memory. All but the small ones are
// whole pages.
size_t SizeClass(size_t size) {
  return RoundUp(size, std::max<size_t>(std::bit_floor(size) / 8, size > 16384 ? 4096 : kPoolAlignment));
}

// The size of a new block. Near the end of a budget it is not rounded up to its class, which would take the room that
// the work on it needs.
size_t BlockSizeFor(size_t size, size_t spare) {
  const size_t left = spare - std::min(size, spare);
  return std::min<size_t>(SizeClass(size) - size <= left / 8 ? SizeClass(size) : RoundUp(size, kPoolAlignment), spare);
}

// The largest idle block that a request may take. It never wastes a share of the budget that others might miss.
size_t LargestFit(const MemoryRequest& request, size_t budget) {
  if (request.exact) return RoundUp(request.size, kPoolAlignment);
  const size_t waste = std::min(request.working ? request.size + kWorkingSlack : request.size / 4, budget / 64);
  return std::max(request.size + waste, SizeClass(request.size));
}

Status OverBudget(const MemoryRequest& request, size_t budget, size_t spare) {
  const char* side = request.memory == Memory::kDevice ? "device" : "host";
  return Failure(StatusCode::kOutOfMemory, "out of memory: ", request.size, " bytes are needed, and the ", side,
                 " budget of ", budget, " has ", spare, " left; raise ", side, "_budget");
}

// Rises in each child of fork(). Reading it is cheaper than getpid(), which is a system call.
uint32_t ForkCount() {
  static std::atomic<uint32_t> count = 0;
  [[maybe_unused]] static const int kRegistered = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count.load(std::memory_order_relaxed);
}

// Runs `call` without the lock.
template <class Call>
auto Unlocked(std::unique_lock<std::mutex>& lock, Call call) {
  lock.unlock();
  const absl::Cleanup relock = [&] { lock.lock(); };
  return call();
}

}  // namespace

Allocation::~Allocation() {
  if (size_ != 0 && pools_->InOwnProcess()) pools_->Release(*this);
}

Pools::Pools(std::unique_ptr<MemorySource> source, size_t device_budget, size_t host_budget)
    : source_(std::move(source)),
      device_{source_->CapacityOf(Memory::kDevice), device_budget},
      host_{source_->CapacityOf(Memory::kHost), host_budget},
      forks_(ForkCount()),
      pools_{{{Memory::kDevice, BlockStore(source_->IsPlain(Memory::kDevice))},
              {Memory::kHost, BlockStore(source_->IsPlain(Memory::kHost))},
              {Memory::kPinned, BlockStore(source_->IsPlain(Memory::kPinned))}}} {
  for (Side* side : {&device_, &host_}) {
    if (side->budget == 0) side->budget = DefaultBudget(side->capacity);
  }
}

bool Pools::InOwnProcess() const { return ForkCount() == forks_; }

size_t Pools::Total(Memory side, size_t (Pool::*bytes)() const) const {
  const auto& [device, host, pinned] = pools_;
  return side == Memory::kDevice ? (device.*bytes)() : (host.*bytes)() + (pinned.*bytes)();
}

size_t Pools::Spare(Memory memory) const {
  const Lock lock(mutex_);
  return BudgetOf(memory) - Total(memory, &Pool::busy);
}

// Other libraries need the memory too, so a quarter of it may lie idle. While more than that is in use, as much again
// may, since a stream of large batches is about to ask for it.
size_t Pools::MostIdle(Memory side) const {
  return closed_ ? 0 : std::max(SideOf(side).capacity / 4, Total(side, &Pool::busy));
}

Result<SharedAllocation> Pools::Acquire(MemoryRequest request) {
  const size_t budget = BudgetOf(request.memory);
  if (request.size > std::min(budget, kMostRequest)) return OverBudget(request, budget, Spare(request.memory));
  if (request.tag != kChargeOnly) request.size = std::max<size_t>(request.size, 1);
  auto allocation = std::make_shared<Allocation>(shared_from_this(), request.memory);
  if (const Lock lock(mutex_); !drawing_ && Give(request, LargestFit(request, budget), *allocation))
    return SharedAllocation(std::move(allocation));

  const Lock source_lock(source_mutex_);
  Lock lock(mutex_);
  J2K_TRY(request.reserve != nullptr ? GiveFromReserve(request, *allocation, lock)
                                     : GiveAfterMiss(request, *allocation, lock));
  return SharedAllocation(std::move(allocation));
}

Status Pools::GiveFromReserve(const MemoryRequest& request, Allocation& allocation, Lock& lock) {
  if (request.size <= Room(request.memory) && GiveAfterMiss(request, allocation, lock).ok()) return {};
  const Allocation& reserve = *request.reserve;
  const size_t drawn = std::min(request.size, reserve.size_);
  reserve.size_ -= drawn;
  PoolOf(reserve.memory_).charged -= drawn;
  drawing_ = true;
  const absl::Cleanup let_others_in = [&] { drawing_ = false; };
  return GiveAfterMiss(request, allocation, lock);
}

// Meets a request from what the pool has now, with a block of `most` bytes at most.
bool Pools::Give(const MemoryRequest& request, size_t most, Allocation& allocation) {
  Pool& pool = PoolOf(request.memory);
  if (request.tag == kChargeOnly) {
    if (request.size > Room(request.memory)) return false;
    pool.charged += allocation.size_ = request.size;
  } else {
    const std::optional<BlockStore::Handle> block = pool.store.Lend(request.size, most, request.tag);
    if (!block) return false;
    allocation.block_ = *block;
    allocation.data_ = (*block)->bytes.data();
    allocation.size_ = (*block)->bytes.size();
  }
  pool.peak_held = std::max(pool.peak_held, pool.held());
  pool.peak_busy = std::max(pool.peak_busy, pool.busy());
  return true;
}

Status Pools::GiveAfterMiss(const MemoryRequest& request, Allocation& allocation, Lock& lock) {
  const Memory memory = request.memory;
  Pool& pool = PoolOf(memory);
  const auto spare = [&] { return BudgetOf(memory) - Total(memory, &Pool::busy); };
  if (request.tag == kChargeOnly) {
    ShrinkSide(memory, [&] { return request.size <= spare() && request.size > Room(memory); }, lock);
    return Give(request, 0, allocation) ? Status() : OverBudget(request, BudgetOf(memory), spare());
  }

  const size_t most = LargestFit(request, BudgetOf(memory));
  if (pool.store.shared_blocks() >= kManySharedBlocks || pool.store.shared_bytes() >= kSpareIdle) Settle(lock);
  if (Give(request, most, allocation)) return {};
  // Sizes and streams that are no longer asked for must not pile up: no more lies idle than was ever in use at once.
  Shrink(pool, [&] { return pool.idle() > pool.peak_busy + kSpareIdle; }, lock);
  const auto block_size = [&] { return request.exact ? most : BlockSizeFor(request.size, spare()); };
  ShrinkSide(memory, [&] { return request.size <= spare() && block_size() > Room(memory); }, lock);
  if (Give(request, most, allocation)) return {};

  Status added = request.size <= Room(memory) ? AddSlab(request, std::min(block_size(), Room(memory)), lock)
                                              : OverBudget(request, BudgetOf(memory), spare());
  allocation.reused_ = !added.ok();
  // Idle blocks that share a slab with lent ones cannot be freed. As a last resort, any of those will do.
  if (!added.ok() && pool.store.HasUncleanBlock(request.size)) Settle(lock);
  if (Give(request, SIZE_MAX, allocation)) return {};
  return added;
}

// Leaves a clean block of this size in the pool. The budget has room for one.
Status Pools::AddSlab(const MemoryRequest& request, size_t block_size, Lock& lock) {
  const Memory memory = request.memory;
  Pool& pool = PoolOf(memory);
  if (pool.store.Refill(block_size)) return {};
  // Blocks that nobody has asked for yet are allocated only while half of the budget is free.
  const bool alone =
      request.working || request.exact || block_size != SizeClass(request.size) || Room(memory) < BudgetOf(memory) / 2;
  size_t size = alone ? block_size : block_size * pool.store.BlocksPerSlab(block_size, BudgetOf(memory));

  const size_t reserved = size;
  pool.charged += reserved;
  const absl::Cleanup unreserve = [&] { pool.charged -= reserved; };
  const auto allocate = [&] { return source_->Allocate(memory, size); };
  Result<uint8_t*> data = Unlocked(lock, allocate);
  if (data.status().code() == StatusCode::kOutOfMemory) {
    ShrinkSide(memory, [] { return true; }, lock);
    size = block_size;
    data = Unlocked(lock, allocate);
  }
  J2K_TRY(data.status());
  Status added = Guarded([&] {
    pool.store.AddSlab({*data, size}, block_size);
    return Status();
  });
  if (!added.ok()) Unlocked(lock, [&] { source_->Free(memory, {*data, size}); });
  return added;
}

// Waits for the work that may be using idle blocks. If that is not seen to end, they stay as they are.
bool Pools::Settle(Lock& lock) {
  std::array<uint64_t, std::tuple_size_v<decltype(pools_)>> times{};
  for (size_t i = 0; i < pools_.size(); ++i) times[i] = pools_[i].store.clock();
  if (!Unlocked(lock, [&] { return source_->AwaitWork(); })) return false;
  for (size_t i = 0; i < pools_.size(); ++i) pools_[i].store.Settle(times[i]);
  return true;
}

// Gives up idle memory, the longest idle first, for as long as there is too much.
void Pools::Shrink(Pool& pool, absl::FunctionRef<bool()> too_much, Lock& lock) {
  while (pool.idle() != 0 && too_much()) {
    if (!pool.store.OldestIsClean()) {
      if (!Settle(lock)) return;
    } else if (const std::span<uint8_t> slab = pool.store.GiveUpOldest(); !slab.empty()) {
      Unlocked(lock, [&] { source_->Free(pool.memory, slab); });
    }
  }
}

// Plain memory goes before pinned, which is slower to get again.
void Pools::ShrinkSide(Memory side, absl::FunctionRef<bool()> too_much, Lock& lock) {
  for (Pool& pool : pools_) {
    if (&SideOf(pool.memory) == &SideOf(side)) Shrink(pool, too_much, lock);
  }
}

void Pools::Release(const Allocation& allocation) noexcept {
  const Memory memory = allocation.memory_;
  {
    const Lock lock(mutex_);
    if (allocation.data_ == nullptr) {
      PoolOf(memory).charged -= allocation.size_;
    } else {
      PoolOf(memory).store.TakeBack(allocation.block_, allocation.shared_ || source_->has_unseen_work());
    }
    if (Total(memory, &Pool::idle) <= MostIdle(memory)) return;
  }
  // Going well below the limit saves the next blocks that come back from waiting for the device again.
  const Lock source_lock(source_mutex_);
  Lock lock(mutex_);
  ShrinkSide(memory, [&] { return Total(memory, &Pool::idle) > MostIdle(memory) / 8 * 7; }, lock);
}

void Pools::FreeIdle(bool close) {
  const Lock source_lock(source_mutex_);
  Lock lock(mutex_);
  closed_ = closed_ || close;
  for (Pool& pool : pools_) Shrink(pool, [] { return true; }, lock);
}

void Pools::Trim() {
  FreeIdle(/*close=*/false);
  TrimHeap();
}

void Pools::Close() { FreeIdle(/*close=*/true); }

MemoryUsage Pools::usage() const {
  const Lock lock(mutex_);
  const auto of = [](const Pool& pool) { return PoolUsage{pool.held(), std::max(pool.peak_held, pool.held())}; };
  const auto& [device, host, pinned] = pools_;
  return {.device = of(device), .pinned = of(pinned), .host = of(host)};
}

}  // namespace j2k
