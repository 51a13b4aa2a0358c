// What a context keeps of the headers and options that it has met more than once.
#pragma once

#include <array>
#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/functional/function_ref.h"
#include "src/runtime/pools.h"

namespace j2k {

// All that follows from some headers and options. Each operation has a kind of its own, which never changes once it is
// made.
class Shape {
 public:
  Shape() = default;
  Shape(const Shape&) = delete;
  Shape& operator=(const Shape&) = delete;
  virtual ~Shape() = default;

  // The host memory that it takes, in bytes.
  [[nodiscard]] virtual size_t memory() const = 0;

 private:
  friend class ShapeCache;
  SharedAllocation charge_;
};

// It gives null if its key can have no shape, and is then not asked about that key again. A failure may be one
// request's own, and is not remembered.
using ShapeMaker = absl::FunctionRef<Result<std::unique_ptr<Shape>>()>;

// Shapes are charged to the host budget, and take at most a fixed share of it; those used longest ago go first. Any
// threads may use the cache at once.
class ShapeCache {
 public:
  explicit ShapeCache(std::shared_ptr<Pools> pools);

  // Gives the shape that has this key, or null. A shape costs more than planning without one, so `make` is called only
  // for a key that has been asked for before, or if `comes_again` says so.
  std::shared_ptr<const Shape> Find(std::string_view key, absl::FunctionRef<bool()> comes_again, ShapeMaker make);
  void Clear();

  // The most that all shapes, and that one, may take.
  [[nodiscard]] size_t capacity() const { return capacity_; }
  [[nodiscard]] size_t largest_shape() const { return capacity_ / 4; }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const Shape> shape;
    size_t memory;
  };
  using Entries = std::list<Entry>;

  std::shared_ptr<const Shape> Add(std::string_view key, std::unique_ptr<Shape> shape);

  std::shared_ptr<Pools> pools_;
  size_t capacity_;
  std::array<std::atomic<size_t>, 1024> sightings_{};  // Each hash that was met lately is at its remainder.
  std::mutex mutex_;                                   // Guards the rest.
  Entries entries_;                                    // The one used longest ago is first.
  std::unordered_map<std::string_view, Entries::iterator> places_;
  size_t memory_ = 0;
};

}  // namespace j2k
