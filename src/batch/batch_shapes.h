// The shapes that one batch uses. It keeps them until its waves have ended, whatever becomes of the cache's.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "src/batch/shape_key.h"
#include "src/runtime/shape_cache.h"
#include "src/wave/piece.h"

namespace j2k {

// One thread's last shape, since the next request tends to have it too.
struct ShapeMemo {
  ShapeKey key;  // Of the request in hand.
  ShapeKey next_key;
  std::string last_key;
  const Shape* last = nullptr;
  bool has_looked_ahead = false;
  uint32_t misses = 0;  // So many requests in a row have had no shape.
};

// Any threads may use it at once.
class BatchShapes {
 public:
  BatchShapes(ShapeCache& cache, TemplateRoute route, size_t requests)
      : cache_(cache), route_(route), requests_(requests) {}

  [[nodiscard]] bool enabled() const { return route_ != TemplateRoute::kPlanned; }
  // Whether a thread should write the key of its next request. Among shapes that never repeat, it only takes samples.
  [[nodiscard]] bool Wants(ShapeMemo& memo) const;
  [[nodiscard]] bool forced() const { return route_ > TemplateRoute::kPlanned; }
  [[nodiscard]] size_t largest() const { return cache_.largest_shape(); }
  // Whether the batch repays the further launches that templates take, if each request has so many blocks.
  [[nodiscard]] bool Repays(uint64_t blocks) const;

  // As ShapeCache::Find, for `memo.key`. So that a batch of one shape is one wave even the first time, each thread asks
  // `next_is_alike` once. With `at_once`, a shape is made for a key that is new.
  const Shape* Find(ShapeMemo& memo, absl::FunctionRef<bool()> next_is_alike, ShapeMaker make, bool at_once = false);
  void Release() noexcept { kept_.clear(); }

 private:
  bool Keep(std::shared_ptr<const Shape> shape);

  ShapeCache& cache_;
  TemplateRoute route_;
  size_t requests_;
  std::mutex mutex_;  // Guards the rest.
  std::vector<std::shared_ptr<const Shape>> kept_;
  size_t kept_memory_ = 0;
};

}  // namespace j2k
