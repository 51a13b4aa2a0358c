// What a wave gives back for the blocks that it has coded, and how their bytes are then put together.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "src/jobs/classic_jobs.h"
#include "src/jobs/copy_jobs.h"
#include "src/jobs/file_jobs.h"
#include "src/wave/arena.h"

namespace j2k {

// The results of one piece's jobs.
struct CodedBlocks {
  std::span<const EncodeJob> jobs;
  std::span<const CodedBlock> blocks;   // One for each job.
  std::span<const SampleRange> ranges;  // Empty unless the piece asked for a survey.
  ArenaView lists;
  uint32_t first_band = 0;  // The EncodeJob::band of the piece's own first band.
  bool classic = false;
  // If the device has written the packets, these are their sizes in the order of the file, and there are no jobs.
  std::optional<std::span<const uint32_t>> packets{};

  [[nodiscard]] bool HasOverflowedPacket() const {
    return packets && std::ranges::find(*packets, kOverflowedPacket) != packets->end();
  }
  [[nodiscard]] PassList ListOf(const EncodeJob& job) const { return {job, lists.At<uint8_t>(job.list)}; }
};

// A piece's output, as the copies that make it. Their offsets count from the piece's own headers, jobs and output.
class Assembly {
 public:
  void Reserve(size_t header_bytes, size_t copies) {
    headers_.reserve(headers_.size() + header_bytes);
    copies_.reserve(copies_.size() + copies);
  }
  void Clear() {
    headers_.clear();
    copies_.clear();
    packet_places_.clear();
    size_ = 0;
  }
  void AddBytes(std::span<const uint8_t> bytes);
  // Adds the bytes from `begin` to `end` of a job's block. An HT block is always added whole.
  void AddBlock(const CodedBlocks& coded, uint32_t job, uint32_t begin, uint32_t end) {
    if (coded.classic) return AddCopy(coded.jobs[job].slot + begin, end - begin, CopyKind::kArena);
    AddCopy(job, end - begin, CopyKind::kHtBlock);
  }

  // Adds the next of the packets that the device has written.
  void AddPacket(uint32_t size) { packet_places_.push_back(static_cast<uint32_t>(std::exchange(size_, size_ + size))); }

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] std::span<const uint8_t> headers() const { return headers_; }
  [[nodiscard]] std::span<const CopyJob> copies() const { return copies_; }
  [[nodiscard]] std::span<const uint32_t> packet_places() const { return packet_places_; }

 private:
  void AddCopy(uint32_t from, uint32_t size, CopyKind kind) {
    if (size == 0) return;
    copies_.emplace_back() = {from, static_cast<uint32_t>(size_), static_cast<uint16_t>(size), kind};
    size_ += size;
  }

  // A small file whose packets the device has written needs no memory beyond these.
  absl::InlinedVector<uint8_t, 320> headers_;
  absl::InlinedVector<CopyJob, 2> copies_;
  absl::InlinedVector<uint32_t, 18> packet_places_;
  uint64_t size_ = 0;
};

}  // namespace j2k
