#include "src/decode/tile_cache.h"

#include <algorithm>
#include <bit>

#include "src/decode/parsed_file.h"

namespace j2k {
namespace {

constexpr size_t kCachesInBudget = 8;
constexpr size_t kLargestCache = size_t{1} << 30;
constexpr size_t kChargesInCache = 32;
constexpr size_t kSmallestCharge = 4 << 10;
constexpr size_t kLargestCharge = 256 << 10;
// What the cache's own nodes, and the heap's records of a tile's tables, add to a tile's memory.
constexpr size_t kCacheEntryBytes = 512;

// The tiles that all threads have in hand take at most a quarter of the budget.
uint64_t MostHeldBytes(size_t budget, size_t threads) {
  return std::clamp<uint64_t>(budget / std::max(4 * threads, 2 * kCachesInBudget), kLeastHeldTileBytes,
                              kLargestCache / 2);
}

}  // namespace

TileCache::TileCache(std::shared_ptr<Pools> pools, size_t threads)
    : pools_(std::move(pools)),
      capacity_(std::min(pools_->BudgetOf(Memory::kHost) / kCachesInBudget, kLargestCache)),
      charge_size_(std::clamp(std::bit_floor(capacity_ / kChargesInCache), kSmallestCharge, kLargestCharge)),
      most_held_bytes_(MostHeldBytes(pools_->BudgetOf(Memory::kHost), threads)) {
  capacity_ -= capacity_ % charge_size_;
}

std::shared_ptr<SharedTile> TileCache::Find(const ParsedFile& file, uint32_t number) {
  file.NoteCache(weak_from_this());
  const Key key = KeyOf(file, number);
  const std::scoped_lock lock(mutex_);
  if (const auto place = places_.find(key); place != places_.end()) {
    entries_.splice(entries_.end(), entries_, place->second);
  } else {
    Entries added = {{key, std::make_shared<SharedTile>()}};
    places_.emplace(key, added.begin());
    entries_.splice(entries_.end(), added);
  }
  return entries_.back().tile;
}

bool TileCache::Has(const ParsedFile& file, uint32_t number) {
  const std::scoped_lock lock(mutex_);
  return places_.contains(KeyOf(file, number));
}

void TileCache::Count(const ParsedFile& file, uint32_t number, const SharedTile& shared) {
  const size_t memory = shared.tile.memory() + (shared.cell != nullptr ? shared.cell->memory() : 0) + kCacheEntryBytes;
  Entries evicted;
  const std::scoped_lock lock(mutex_);
  const auto place = places_.find(KeyOf(file, number));
  if (place == places_.end() || place->second->tile.get() != &shared) return;
  entries_.splice(entries_.end(), entries_, place->second);
  memory_ += memory - std::exchange(entries_.back().memory, memory);

  // The tile in use stays, since its next piece would only parse it again. If the budget cannot pay for it, it takes
  // all that is left, and so the wave that needs it is refused.
  while (entries_.size() > 1 && memory_ > capacity_) Evict(entries_.begin(), evicted);
  while (charges_.size() * charge_size_ < memory_) {
    if (ChargeMore()) continue;
    if (entries_.size() == 1) break;
    Evict(entries_.begin(), evicted);
  }
  ReturnSpareCharges();
}

void TileCache::Shrink() {
  Entries evicted;
  const std::scoped_lock lock(mutex_);
  while (memory_ > std::min(capacity_, charges_.size() * charge_size_)) Evict(entries_.begin(), evicted);
  ReturnSpareCharges();
}

void TileCache::Clear() {
  Entries evicted;
  const std::scoped_lock lock(mutex_);
  while (!entries_.empty()) Evict(entries_.begin(), evicted);
  ReturnSpareCharges();
}

void TileCache::Forget(const ParsedFile& file) {
  if (!pools_->InOwnProcess()) return;
  const Key first = KeyOf(file, 0);
  Entries evicted;
  const std::scoped_lock lock(mutex_);
  for (auto place = places_.lower_bound(first); place != places_.end() && place->first.first == first.first;)
    Evict((place++)->second, evicted);
  ReturnSpareCharges();
}

void TileCache::Evict(Entries::iterator entry, Entries& evicted) {
  memory_ -= entry->memory;
  places_.erase(entry->key);
  evicted.splice(evicted.end(), entries_, entry);
}

bool TileCache::ChargeMore() {
  Result<SharedAllocation> charge = pools_->Acquire({Memory::kHost, charge_size_, kChargeOnly});
  if (!charge.ok()) return false;
  charges_.push_back(*std::move(charge));
  return true;
}

void TileCache::ReturnSpareCharges() {
  while (charges_.size() > CeilDiv(memory_, charge_size_)) charges_.pop_back();
}

}  // namespace j2k
