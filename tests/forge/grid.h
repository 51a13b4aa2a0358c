// Rectangles, and samples over them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "tests/forge/spec.h"

namespace j2k::forge {

inline void Require(bool condition, const char* otherwise) {
  if (!condition) throw std::invalid_argument(otherwise);
}

// For a > -b.
constexpr int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// [x0, x1) x [y0, y1).
struct Area {
  int64_t x0 = 0;
  int64_t y0 = 0;
  int64_t x1 = 0;
  int64_t y1 = 0;

  [[nodiscard]] int64_t width() const { return std::max<int64_t>(x1 - x0, 0); }
  [[nodiscard]] int64_t height() const { return std::max<int64_t>(y1 - y0, 0); }
  [[nodiscard]] bool empty() const { return width() == 0 || height() == 0; }
  bool operator==(const Area&) const = default;

  [[nodiscard]] Area Within(const Area& other) const {
    return {std::max(x0, other.x0), std::max(y0, other.y0), std::min(x1, other.x1), std::min(y1, other.y1)};
  }
  // The samples of a grid with these steps that fall inside.
  [[nodiscard]] Area Subsampled(int64_t dx, int64_t dy) const {
    return {DivideUp(x0, dx), DivideUp(y0, dy), DivideUp(x1, dx), DivideUp(y1, dy)};
  }
  [[nodiscard]] Area Reduced(uint32_t times) const { return Subsampled(int64_t{1} << times, int64_t{1} << times); }
  // The indices of the cells that it touches, of a partition anchored at 0.
  [[nodiscard]] Area Cells(int64_t cell_width, int64_t cell_height) const {
    if (empty()) return {};
    return {x0 / cell_width, y0 / cell_height, DivideUp(x1, cell_width), DivideUp(y1, cell_height)};
  }

  template <class Visit>
  void ForEach(const Visit& visit) const {
    for (int64_t y = y0; y < y1; ++y) {
      for (int64_t x = x0; x < x1; ++x) visit(x, y);
    }
  }
};

constexpr Area Cell(int64_t column, int64_t row, int64_t width, int64_t height) {
  return {column * width, row * height, (column + 1) * width, (row + 1) * height};
}

// Doubles hold the reversible transforms' integers exactly, so one type serves both kinds.
class Grid {
 public:
  explicit Grid(const Area& area = {}) : area_(area), values_(area.width() * area.height()) {}

  [[nodiscard]] const Area& area() const { return area_; }
  double& at(int64_t x, int64_t y) { return values_[index(x, y)]; }
  [[nodiscard]] double at(int64_t x, int64_t y) const { return values_[index(x, y)]; }

 private:
  [[nodiscard]] size_t index(int64_t x, int64_t y) const { return (y - area_.y0) * area_.width() + x - area_.x0; }

  Area area_;
  std::vector<double> values_;
};

// These three are on the reference grid.
inline Area ImageArea(const Spec& spec) {
  return {spec.x0, spec.y0, int64_t{spec.x0} + spec.width, int64_t{spec.y0} + spec.height};
}

inline Area FirstTileCell(const Spec& spec) {
  return {spec.tile_x0, spec.tile_y0,
          spec.tile_width == 0 ? ImageArea(spec).x1 : int64_t{spec.tile_x0} + spec.tile_width,
          spec.tile_height == 0 ? ImageArea(spec).y1 : int64_t{spec.tile_y0} + spec.tile_height};
}

inline std::vector<Area> TileAreas(const Spec& spec) {
  const Area image = ImageArea(spec);
  const Area first = FirstTileCell(spec);
  Require(first.x0 <= image.x0 && first.y0 <= image.y0 && !first.Within(image).empty(), "the first tile is misplaced");
  std::vector<Area> tiles;
  for (int64_t y = first.y0; y < image.y1; y += first.height()) {
    for (int64_t x = first.x0; x < image.x1; x += first.width()) {
      tiles.push_back(image.Within({x, y, x + first.width(), y + first.height()}));
    }
  }
  return tiles;
}

inline Area ComponentArea(const Area& reference, const Component& component) {
  return reference.Subsampled(component.dx, component.dy);
}

}  // namespace j2k::forge
