// The working memory of the plain wavelet, in either direction.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "src/base/geometry.h"
#include "src/jobs/jobs.h"

namespace j2k::cpu {

// A part of a job's window with a margin around it, in which interleaved subbands are lifted in place. Each step spoils
// one more sample at its edges, which the margin is there for. It begins at an even column and row.
template <class T>
class Patch {
 public:
  static constexpr uint32_t kWidth = 512;  // Without the margin.
  static constexpr int32_t kMargin = 4;    // As far as either filter reaches.
  using Columns = std::array<uint32_t, kWidth + 2 * kMargin + 2>;

  void Assign(const Rect& area) {
    left_ = static_cast<int32_t>(area.x0 & ~1U) - kMargin;
    top_ = static_cast<int32_t>(area.y0 & ~1U) - kMargin;
    width_ = static_cast<int32_t>(RoundUp(area.x1, 2)) + kMargin - left_;
    height_ = static_cast<int32_t>(RoundUp(area.y1, 2)) + kMargin - top_;
    samples_.resize(static_cast<size_t>(width_) * height_);
  }

  [[nodiscard]] int32_t left() const { return left_; }
  [[nodiscard]] int32_t top() const { return top_; }
  [[nodiscard]] int32_t width() const { return width_; }
  [[nodiscard]] int32_t height() const { return height_; }
  T* Row(int32_t j) { return samples_.data() + static_cast<size_t>(j) * width_; }
  T* At(uint32_t x, uint32_t y) { return Row(static_cast<int32_t>(y) - top_) + (static_cast<int32_t>(x) - left_); }

  // Updates the even or odd samples of each row, or of each column, by lift(sample, before, after).
  template <class Lift>
  void LiftRows(int32_t parity, Lift lift) {
    const int32_t end = width_ - 1;
    for (int32_t j = 0; j < height_; ++j) {
      T* row = Row(j);
      for (int32_t i = 2 - parity; i < end; i += 2) row[i] = lift(row[i], row[i - 1], row[i + 1]);
    }
  }

  template <class Lift>
  void LiftColumns(int32_t parity, Lift lift) {
    const int32_t width = width_;
    for (int32_t j = 2 - parity; j + 1 < height_; j += 2) {
      T* row = Row(j);
      for (int32_t i = 0; i < width; ++i) row[i] = lift(row[i], row[i - width], row[i + width]);
    }
  }

 private:
  int32_t left_ = 0;
  int32_t top_ = 0;
  int32_t width_ = 0;
  int32_t height_ = 0;
  std::vector<T> samples_;
};

// The rows [y0, y1) of a job's window.
struct RowRange {
  uint32_t y0, y1;
};

inline RowRange RowsOfSegment(const WaveletJob& job, uint32_t segment) {
  const uint32_t top = (job.window_y0 & ~1U) + 2 * segment * job.segment_pairs;
  return {std::max(top, job.window_y0), std::min(top + 2 * job.segment_pairs, job.window_y1)};
}

// Calls `body` with each part of those rows that fits a patch. No segment is cut across.
template <class Body>
void ForEachPatch(const WaveletJob& job, RowRange rows, Body body) {
  constexpr uint32_t kHeight = 64;
  for (uint32_t y = rows.y0; y < rows.y1; y += kHeight) {
    for (uint32_t x = job.window_x0; x < job.window_x1; x += Patch<float>::kWidth)
      body(Rect{x, y, std::min(x + Patch<float>::kWidth, job.window_x1), std::min(y + kHeight, rows.y1)});
  }
}

}  // namespace j2k::cpu
