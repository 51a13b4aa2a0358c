// Rounding and rectangles. Intermediate values are 64-bit, as JPEG 2000's coordinates fill 32.
#pragma once

#include <algorithm>
#include <cstdint>

namespace j2k {

constexpr uint64_t CeilDiv(uint64_t a, uint64_t b) { return b == 1 ? a : (a + b - 1) / b; }
constexpr uint64_t RoundUp(uint64_t a, uint64_t multiple) { return CeilDiv(a, multiple) * multiple; }
constexpr uint32_t CeilShift(uint32_t a, uint32_t shift) {
  return static_cast<uint32_t>((a + (uint64_t{1} << shift) - 1) >> shift);
}

constexpr uint64_t SaturatingAdd(uint64_t a, uint64_t b) { return a + b < a ? UINT64_MAX : a + b; }
constexpr uint64_t SaturatingMultiply(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

// The points [x0, x1) x [y0, y1).
struct Rect {
  uint32_t x0 = 0;
  uint32_t y0 = 0;
  uint32_t x1 = 0;
  uint32_t y1 = 0;

  [[nodiscard]] constexpr uint32_t width() const { return x1 - x0; }
  [[nodiscard]] constexpr uint32_t height() const { return y1 - y0; }
  [[nodiscard]] constexpr uint64_t area() const { return uint64_t{width()} * height(); }
  [[nodiscard]] constexpr bool empty() const { return x1 == x0 || y1 == y0; }
  [[nodiscard]] constexpr bool Contains(uint32_t x, uint32_t y) const { return x >= x0 && x < x1 && y >= y0 && y < y1; }
  friend constexpr bool operator==(const Rect&, const Rect&) = default;
};

// The part of [x0, x1) x [y0, y1) that lies in `bounds`.
constexpr Rect Clip(uint64_t x0, uint64_t y0, uint64_t x1, uint64_t y1, const Rect& bounds) {
  const auto clamp = [](uint64_t v, uint64_t low, uint64_t high) {
    return static_cast<uint32_t>(std::clamp(v, low, high));
  };
  return {clamp(x0, bounds.x0, bounds.x1), clamp(y0, bounds.y0, bounds.y1), clamp(x1, bounds.x0, bounds.x1),
          clamp(y1, bounds.y0, bounds.y1)};
}

constexpr Rect Intersect(const Rect& a, const Rect& b) { return Clip(a.x0, a.y0, a.x1, a.y1, b); }

// The smallest rectangle that holds both.
constexpr Rect Enclose(const Rect& a, const Rect& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.x0, b.x0), std::min(a.y0, b.y0), std::max(a.x1, b.x1), std::max(a.y1, b.y1)};
}

// A move from one place to another. Its sums wrap, so it goes either way.
struct Shift {
  uint32_t x = 0;
  uint32_t y = 0;

  static constexpr Shift Between(const Rect& from, const Rect& to) { return {to.x0 - from.x0, to.y0 - from.y0}; }
  constexpr Rect operator()(const Rect& r) const { return {r.x0 + x, r.y0 + y, r.x1 + x, r.y1 + y}; }
};

// The distance between the samples of a grid, measured on a finer one.
struct Spacing {
  uint64_t x = 1;
  uint64_t y = 1;

  [[nodiscard]] constexpr Spacing Reduced(uint32_t levels) const { return {x << levels, y << levels}; }
  friend constexpr bool operator==(const Spacing&, const Spacing&) = default;
};

// T.800 (B-12): the samples of the coarser grid that fall inside `r`.
constexpr Rect Subsample(const Rect& r, Spacing s) {
  const auto index = [](uint32_t v, uint64_t step) { return static_cast<uint32_t>(CeilDiv(v, step)); };
  return {index(r.x0, s.x), index(r.y0, s.y), index(r.x1, s.x), index(r.y1, s.y)};
}

// The size of the cells of a partition that is anchored at 0, as exponents of 2.
struct CellSize {
  uint8_t x = 0;
  uint8_t y = 0;
};

// How many points lie from `position` to the end of its cell of 2^exponent, or to `end` if that comes first.
constexpr uint32_t RestOfCell(uint32_t position, uint32_t exponent, uint32_t end) {
  return std::min((1U << exponent) - (position & ((1U << exponent) - 1)), end - position);
}

// The indices of the cells that `r` touches.
constexpr Rect CellsOf(const Rect& r, CellSize size) {
  if (r.empty()) return {};
  return {r.x0 >> size.x, r.y0 >> size.y, CeilShift(r.x1, size.x), CeilShift(r.y1, size.y)};
}

// The points of `bounds` that the cells with these indices cover.
constexpr Rect AreaOf(const Rect& cells, CellSize size, const Rect& bounds) {
  return Clip(uint64_t{cells.x0} << size.x, uint64_t{cells.y0} << size.y, uint64_t{cells.x1} << size.x,
              uint64_t{cells.y1} << size.y, bounds);
}

}  // namespace j2k
