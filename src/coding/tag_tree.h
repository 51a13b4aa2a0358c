// The shape of a tag tree over a grid of code-blocks (T.800 B.10.2). Its nodes lie elsewhere, level after level.
#pragma once

#include <cstdint>

#include "src/base/host_device.h"

namespace j2k {

// A level of the tree. The leaves are level 0, and the first level that has nodes is the one that a walk starts at.
class TreeLevel {
 public:
  // The grid is not empty.
  J2K_HOST_DEVICE TreeLevel(uint32_t across, uint32_t down, uint32_t number)
      : last_x_(across - 1), last_y_(down - 1), number_(number) {}

  [[nodiscard]] J2K_HOST_DEVICE uint32_t number() const { return number_; }
  [[nodiscard]] J2K_HOST_DEVICE bool is_root() const { return (last_x_ | last_y_) >> number_ == 0; }
  // Gives the index of this level's node above leaf (x, y).
  [[nodiscard]] J2K_HOST_DEVICE uint32_t NodeOf(uint32_t x, uint32_t y) const {
    return first_ + (y >> number_) * ((last_x_ >> number_) + 1) + (x >> number_);
  }

  J2K_HOST_DEVICE void Up() {
    first_ += size();
    ++number_;
  }
  J2K_HOST_DEVICE void Down() {
    --number_;
    first_ -= size();
  }

  // Counts the nodes from this level up to the root.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t CountNodes() const {
    TreeLevel level = *this;
    while (!level.is_root()) level.Up();
    return level.first_ + 1 - first_;
  }

 private:
  [[nodiscard]] J2K_HOST_DEVICE uint32_t size() const {
    return ((last_x_ >> number_) + 1) * ((last_y_ >> number_) + 1);
  }

  uint32_t last_x_;
  uint32_t last_y_;
  uint32_t number_;
  uint32_t first_ = 0;
};

// Gives the first column or row after the aligned square of 2^level leaves a side that has `position`.
J2K_HOST_DEVICE uint32_t PastSquare(uint32_t position, uint32_t level) { return ((position >> level) + 1) << level; }

// Calls visit(across, down) if a band has any blocks. Most bands of a small picture have one, and for those a host's
// compiler folds the tag trees away.
template <class Visit>
J2K_HOST_DEVICE void WithShape(uint32_t across, uint32_t down, Visit visit) {
#ifndef __CUDA_ARCH__
  if (across == 1 && down == 1) return visit(1, 1);
#endif
  if (across != 0 && down != 0) visit(across, down);
}

}  // namespace j2k
