#include "src/batch/batch_shapes.h"

#include <algorithm>
#include <utility>

namespace j2k {
namespace {

// The host plans this many blocks in the time that those launches take.
constexpr uint64_t kLeastTemplatedBlocks = 512;
constexpr uint32_t kMissesBeforeSampling = 128;
constexpr uint32_t kSamplingStride = 8;
constexpr size_t kMostShapesInBatch = 1024;

}  // namespace

bool BatchShapes::Repays(uint64_t blocks) const { return forced() || blocks * requests_ >= kLeastTemplatedBlocks; }

bool BatchShapes::Wants(ShapeMemo& memo) const {
  const uint32_t misses = memo.misses++;
  return enabled() && (forced() || misses < kMissesBeforeSampling || misses % kSamplingStride == 0);
}

const Shape* BatchShapes::Find(ShapeMemo& memo, absl::FunctionRef<bool()> next_is_alike, ShapeMaker make,
                               bool at_once) {
  if (memo.last != nullptr && memo.key.bytes() == memo.last_key) {
    memo.misses = 0;
    return memo.last;
  }
  const auto comes_again = [&] {
    return at_once || forced() || (!std::exchange(memo.has_looked_ahead, true) && next_is_alike());
  };
  std::shared_ptr<const Shape> shape = cache_.Find(memo.key.bytes(), comes_again, make);
  const Shape* found = shape.get();
  if (found == nullptr || !Keep(std::move(shape))) return nullptr;
  memo.misses = 0;
  memo.last = nullptr;
  memo.last_key = memo.key.bytes();
  return memo.last = found;
}

// A batch holds no more than the cache may.
bool BatchShapes::Keep(std::shared_ptr<const Shape> shape) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::find(kept_, shape) != kept_.end()) return true;
  if (kept_.size() == kMostShapesInBatch || kept_memory_ + shape->memory() > cache_.capacity()) return false;
  kept_memory_ += shape->memory();
  kept_.push_back(std::move(shape));
  return true;
}

}  // namespace j2k
