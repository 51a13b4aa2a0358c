// A context's memory: device, pinned and plain, kept for reuse and held to two budgets.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "j2k/context.hpp"
#include "src/runtime/block_store.h"
#include "src/runtime/memory_source.h"

namespace j2k {

class Allocation;

struct MemoryRequest {
  Memory memory;  // Not kAuto.
  size_t size;
  // Work may still be queued on an output that has come back, so outputs are tagged with their stream. Until that work
  // is seen to end, only a request with the same tag gets the memory. Everything else comes back idle, and has tag 0.
  uint64_t tag = 0;
  // Working memory comes back soon, so it may be given a block of twice its size. Other blocks are about as large as
  // was asked for, and small ones share a slab.
  bool working = false;
  // A charge that has kept room for this request. If the budget has no other room, the charge shrinks by the request's
  // size, and no other thread can take what that frees.
  const Allocation* reserve = nullptr;
  // Memory that stays for long is not rounded up to a size that later requests could use again.
  bool exact = false;
};

// The tag of a request for no memory, which only charges the budget for some that lies elsewhere, to the byte.
inline constexpr uint64_t kChargeOnly = UINT64_MAX;

class Pools;

// Memory, or a charge, that goes back to its pool when it is destroyed.
class Allocation {
 public:
  Allocation(std::shared_ptr<Pools> pools, Memory memory) : pools_(std::move(pools)), memory_(memory) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  [[nodiscard]] uint8_t* data() const { return data_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] const Pools* pools() const { return pools_.get(); }
  [[nodiscard]] bool reused() const { return reused_; }

  // Notes that work on any stream may still be using the memory when it comes back.
  void UseOnAnyStream() const { shared_ = true; }

 private:
  friend class Pools;

  std::shared_ptr<Pools> pools_;
  BlockStore::Handle block_;
  uint8_t* data_ = nullptr;  // Null for a charge.
  mutable size_t size_ = 0;  // That of a reserve shrinks.
  Memory memory_;
  bool reused_ = true;
  mutable std::atomic<bool> shared_ = false;
};

using SharedAllocation = std::shared_ptr<const Allocation>;

// Any threads may use it at once.
class Pools : public std::enable_shared_from_this<Pools> {
 public:
  // A budget of 0 means the default.
  Pools(std::unique_ptr<MemorySource> source, size_t device_budget, size_t host_budget);

  // Fails with kOutOfMemory if giving up all idle memory does not make room.
  Result<SharedAllocation> Acquire(MemoryRequest request);
  // Gives idle memory back to the system, and the heap's free pages too.
  void Trim();
  // From here on, nothing is kept for reuse.
  void Close();

  [[nodiscard]] size_t BudgetOf(Memory memory) const { return SideOf(memory).budget; }
  // What the budget has left, idle memory included.
  [[nodiscard]] size_t Spare(Memory memory) const;
  [[nodiscard]] MemoryUsage usage() const;
  // In a child of fork(), the pools and all that they belong to must be left alone.
  [[nodiscard]] bool InOwnProcess() const;

 private:
  friend class Allocation;
  using Lock = std::unique_lock<std::mutex>;

  struct Pool {
    Memory memory;
    BlockStore store;
    size_t charged = 0;  // Charges, and a slab that is being allocated.
    size_t peak_held = 0;
    size_t peak_busy = 0;

    [[nodiscard]] size_t held() const { return store.held_bytes() + charged; }
    [[nodiscard]] size_t idle() const { return store.idle_bytes(); }
    [[nodiscard]] size_t busy() const { return held() - idle(); }
  };

  // The device's memory, or the host's, which is pinned and plain together.
  struct Side {
    size_t capacity;
    size_t budget;
  };

  [[nodiscard]] const Side& SideOf(Memory memory) const { return memory == Memory::kDevice ? device_ : host_; }
  Pool& PoolOf(Memory memory) { return pools_[static_cast<size_t>(memory) - 1]; }

  // These need `mutex_`.
  [[nodiscard]] size_t Total(Memory side, size_t (Pool::*bytes)() const) const;
  [[nodiscard]] size_t Room(Memory side) const { return BudgetOf(side) - Total(side, &Pool::held); }
  [[nodiscard]] size_t MostIdle(Memory side) const;
  bool Give(const MemoryRequest& request, size_t most, Allocation& allocation);

  // These need `source_mutex_` too. They let go of `lock` while they call the source.
  Status GiveAfterMiss(const MemoryRequest& request, Allocation& allocation, Lock& lock);
  Status GiveFromReserve(const MemoryRequest& request, Allocation& allocation, Lock& lock);
  Status AddSlab(const MemoryRequest& request, size_t block_size, Lock& lock);
  bool Settle(Lock& lock);
  void Shrink(Pool& pool, absl::FunctionRef<bool()> too_much, Lock& lock);
  void ShrinkSide(Memory side, absl::FunctionRef<bool()> too_much, Lock& lock);

  void FreeIdle(bool close);
  void Release(const Allocation& allocation) noexcept;

  std::unique_ptr<MemorySource> source_;
  Side device_;
  Side host_;
  uint32_t forks_;
  // The source can take as long as the device's work. Only those who need it wait for that, on this mutex, which is
  // taken before the other.
  std::mutex source_mutex_;
  mutable std::mutex mutex_;
  std::array<Pool, 3> pools_;
  bool closed_ = false;
  bool drawing_ = false;  // While a reserve is turned into memory, all other requests wait for `source_mutex_`.
};

// The share of a memory that a budget is by default.
constexpr size_t DefaultBudget(size_t total) { return total / 4 * 3; }

}  // namespace j2k
