// Tables that follow from a file's headers or options alone, which the kernels make many pieces' jobs from.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "src/base/geometry.h"
#include "src/jobs/tile_jobs.h"
#include "src/runtime/pools.h"

namespace j2k {

// Blocks that may share a bundle, and that the device sorts.
struct BlockClass {
  uint32_t number;
  uint32_t count;
  Bundle shape;  // It has their kind, and their largest sides and planes.
};

// A wave that uses a template sends it with its own tables, until one has left a copy on the device. Once its tables
// are added, any threads may use it at once. It must outlive its waves.
class JobTemplate {
 public:
  // The head is a TileTemplate or a FileTemplate. It is set once the tables are added.
  explicit JobTemplate(size_t head_bytes) : lines_(CeilDiv(head_bytes, sizeof(Line))) {}

  template <class T>
  TemplateTable<T> Add(const std::vector<T>& entries) {
    const size_t first = lines_.size();
    lines_.resize(first + CeilDiv(entries.size() * sizeof(T), sizeof(Line)));
    if (!entries.empty()) std::memcpy(&lines_[first], entries.data(), entries.size() * sizeof(T));
    return {static_cast<uint32_t>(first * sizeof(Line)), static_cast<uint32_t>(entries.size())};
  }

  template <class Head>
  void SetHead(const Head& head) {
    lines_.shrink_to_fit();
    new (lines_.data()) Head(head);
  }

  template <class Head>
  [[nodiscard]] const Head& head() const {
    return *reinterpret_cast<const Head*>(lines_.data());
  }
  [[nodiscard]] std::span<const uint8_t> bytes() const {
    return {reinterpret_cast<const uint8_t*>(lines_.data()), lines_.size() * sizeof(Line)};
  }

  // Gives the address of the device's copy, or 0.
  [[nodiscard]] uint64_t kept_at() const { return kept_at_.load(std::memory_order_acquire); }
  // Only one caller is told to make that copy. It calls Keep once it has seen the copying end, or else GiveUpCopy.
  [[nodiscard]] bool ClaimCopy() const { return !claimed_.exchange(true); }
  void GiveUpCopy() const { claimed_ = false; }
  void Keep(SharedAllocation copy) const {
    copy_ = std::move(copy);
    kept_at_.store(reinterpret_cast<uintptr_t>(copy_->data()), std::memory_order_release);
  }

  // These count the blocks of one piece. Those that are transcoded to HT are coded in the classes that they are decoded
  // in.
  std::vector<BlockClass> decoding_classes;
  std::vector<BlockClass> coding_classes;

 private:
  struct alignas(16) Line {
    std::array<uint8_t, 16> bytes;
  };

  std::vector<Line> lines_;
  mutable std::atomic<bool> claimed_ = false;
  mutable std::atomic<uint64_t> kept_at_ = 0;
  mutable SharedAllocation copy_;
};

}  // namespace j2k
