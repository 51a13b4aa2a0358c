#include "src/runtime/shape_cache.h"

#include <algorithm>

namespace j2k {
namespace {

constexpr size_t kShapesInBudget = 32;
constexpr size_t kMostShapeBytes = size_t{64} << 20;
constexpr size_t kBytesPerShapeEntry = 256;

}  // namespace

ShapeCache::ShapeCache(std::shared_ptr<Pools> pools)
    : pools_(std::move(pools)),
      capacity_(std::min(pools_->BudgetOf(Memory::kHost) / kShapesInBudget, kMostShapeBytes)) {}

std::shared_ptr<const Shape> ShapeCache::Find(std::string_view key, absl::FunctionRef<bool()> comes_again,
                                              ShapeMaker make) {
  const size_t hash = std::hash<std::string_view>()(key);
  std::atomic<size_t>& sighting = sightings_[hash % sightings_.size()];
  if (sighting.load(std::memory_order_relaxed) != hash) {
    sighting.store(hash, std::memory_order_relaxed);
    if (!comes_again()) return nullptr;
  }
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = places_.find(key); found != places_.end()) {
      entries_.splice(entries_.end(), entries_, found->second);
      return found->second->shape;
    }
  }
  Result<std::unique_ptr<Shape>> made = make();
  return made.ok() ? Add(key, *std::move(made)) : nullptr;
}

// Threads that have made the same shape side by side all get the first one's.
std::shared_ptr<const Shape> ShapeCache::Add(std::string_view key, std::unique_ptr<Shape> shape) {
  if (shape != nullptr && shape->memory() > largest_shape()) shape.reset();
  const size_t memory = kBytesPerShapeEntry + key.size() + (shape != nullptr ? shape->memory() : 0);
  if (shape != nullptr) {
    Result<SharedAllocation> charge = pools_->Acquire({Memory::kHost, memory, kChargeOnly});
    if (!charge.ok()) return nullptr;
    shape->charge_ = *std::move(charge);
  }
  Entries added;
  added.push_back({std::string(key), std::move(shape), memory});
  Entries evicted;
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = places_.try_emplace(added.front().key, added.begin());
  std::shared_ptr<const Shape> kept = place->second->shape;
  if (!is_new) return kept;
  entries_.splice(entries_.end(), added);
  for (memory_ += memory; memory_ > capacity_; evicted.splice(evicted.end(), entries_, entries_.begin())) {
    memory_ -= entries_.front().memory;
    places_.erase(entries_.front().key);
  }
  return kept;
}

void ShapeCache::Clear() {
  Entries evicted;
  const std::scoped_lock lock(mutex_);
  places_.clear();
  evicted.swap(entries_);
  memory_ = 0;
}

}  // namespace j2k
