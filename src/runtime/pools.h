// A context's memory: device, pinned and plain, kept for reuse and held to two budgets.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

#include "j2k/context.hpp"

namespace j2k {

inline constexpr size_t kPoolAlignment = 256;

struct MemoryRequest {
  Memory memory;  // Not kAuto.
  size_t size;
  // Memory is reused only under the same tag. Work may still be queued on an output that has come back, so outputs are
  // tagged with their stream. Everything else comes back idle, and has tag 0.
  uint64_t tag = 0;
};

// The tag of a request for no memory, which only charges the budget for some that lies elsewhere.
inline constexpr uint64_t kChargeOnly = UINT64_MAX;

struct PoolBlock {
  MemoryRequest kind;  // With its true size.
  uint8_t* data;
};

// Where the pools get their memory. They make one call at a time.
class MemorySource {
 public:
  MemorySource() = default;
  MemorySource(const MemorySource&) = delete;
  MemorySource& operator=(const MemorySource&) = delete;
  virtual ~MemorySource() = default;

  // This one gives plain host memory, whatever is asked for.
  virtual Result<uint8_t*> Allocate(Memory memory, size_t size);
  virtual void Free(const PoolBlock& block);
};

class Pools;

// Goes back to its pool when it is destroyed.
class Allocation {
 public:
  Allocation(std::shared_ptr<Pools> pools, std::list<PoolBlock>& block, bool reused);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  [[nodiscard]] uint8_t* data() const { return block_.front().data; }
  [[nodiscard]] size_t size() const { return block_.front().kind.size; }
  [[nodiscard]] Memory memory() const { return block_.front().kind.memory; }
  [[nodiscard]] const Pools* pools() const { return pools_.get(); }
  [[nodiscard]] bool reused() const { return reused_; }

 private:
  std::shared_ptr<Pools> pools_;
  std::list<PoolBlock> block_;  // Of one node, so that giving it back needs no memory.
  bool reused_;
};

using SharedAllocation = std::shared_ptr<const Allocation>;

// Any threads may use it at once.
class Pools : public std::enable_shared_from_this<Pools> {
 public:
  // A budget of 0 for the host means its default.
  Pools(std::unique_ptr<MemorySource> source, size_t device_budget, size_t host_budget);

  // Fails with kOutOfMemory if giving up all idle memory does not make room.
  Result<SharedAllocation> Acquire(MemoryRequest request);
  void Trim();
  // From here on, nothing is kept for reuse.
  void Close();

  [[nodiscard]] size_t BudgetOf(Memory memory) const {
    return memory == Memory::kDevice ? device_budget_ : host_budget_;
  }
  // What the budget has left, idle memory included.
  [[nodiscard]] size_t Spare(Memory memory) const;
  [[nodiscard]] MemoryUsage usage() const;
  // In a child of fork(), the pools and all that they belong to must be left alone.
  [[nodiscard]] bool InOwnProcess() const;

 private:
  friend class Allocation;

  struct Account {
    PoolUsage held;
    PoolUsage busy;
  };

  Account& AccountOf(Memory memory) { return accounts_[static_cast<size_t>(memory) - 1]; }
  [[nodiscard]] size_t Room(Memory memory, PoolUsage Account::* counted) const;
  bool TakeIdle(const MemoryRequest& request, std::list<PoolBlock>& taken);
  Status AllocateFresh(MemoryRequest request, std::list<PoolBlock>& taken);
  template <class Predicate>
  void FreeIdle(Predicate should_free);
  void Release(std::list<PoolBlock>& block);

  std::unique_ptr<MemorySource> source_;
  size_t device_budget_;
  size_t host_budget_;
  int process_;
  mutable std::mutex mutex_;
  std::list<PoolBlock> idle_;  // The longest idle first.
  std::array<Account, 3> accounts_{};
  bool closed_ = false;
};

// The share of a memory that a budget is by default.
constexpr size_t DefaultBudget(size_t total) { return total / 4 * 3; }

}  // namespace j2k
