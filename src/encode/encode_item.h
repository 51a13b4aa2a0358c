// One thing to encode, as a wave sees it: an image, a tile, or a lone code-block.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "src/base/errors.h"
#include "src/jobs/classic_jobs.h"
#include "src/jobs/copy_jobs.h"
#include "src/wave/job_tables.h"

namespace j2k {

// The jobs of an item. Their offsets count from the item's own coefficients, slots, input and bands.
struct EncodeTables {
  struct Analysis {
    WaveletJob job;
    WaveletKey key;  // Step 1 is the finest level.
    uint32_t slices;
  };

  struct Component {
    AnalysisComponent component;
    enum : uint8_t { kCaller, kInput, kCoefficients } base;
  };

  // A plane that has to be brought to the executor's memory, where its rows have no padding.
  struct Input {
    PlanePart part;
    uint32_t offset;
    bool pinned;
  };

  std::vector<Analysis> analysis;
  std::vector<Component> components;
  std::vector<EncodeJob> blocks;
  std::vector<Input> inputs;
  std::vector<ConvertJob> conversions;  // From the input, or with none from the caller, to the coefficients.
  bool classic = false;                 // All its blocks are; else they are HT.
  bool refines = false;
  uint32_t bands = 0;
  const JobTables* decoded_in = nullptr;  // In transcoding, where its coefficients are; good until it is placed.
  uint64_t list_bytes = 0;
  uint64_t group_bytes = 0;  // At most what the blocks take of their bundles' scratch memory.
  uint64_t coefficient_bytes = 0;
  uint64_t slot_bytes = 0;
  uint64_t input_bytes = 0;

  // An offset that is wrong beyond 4 GiB, which the wave then refuses.
  static uint32_t Take(uint64_t& used, uint64_t bytes) {
    return static_cast<uint32_t>(std::exchange(used, used + RoundUp(bytes, 32)));
  }

  // Memory for a band or a level, of 4 bytes a sample.
  BandView AddBuffer(const Rect& area, float scale) {
    const uint64_t pitch = RoundUp(uint64_t{4} * area.width(), 32);
    return {Take(coefficient_bytes, pitch * area.height()), static_cast<uint32_t>(pitch), scale};
  }

  // Inline, so that the job is built in its place.
  [[gnu::always_inline]] void AddBlock(const EncodeJob& job) {
    EncodeJob& added = blocks.emplace_back() = job;
    added.slot = Take(slot_bytes, classic ? ClassicSlot(job).size : Slot(job).size);
    if (job.listed) added.list = static_cast<uint32_t>(std::exchange(list_bytes, list_bytes + PassList::Bytes(job)));
    if (classic)
      group_bytes +=
          4 * GroupCount(std::bit_ceil(job.width), std::bit_ceil(job.height)) * (kGroupWords + RoomForPlanes(job));
    refines = refines || job.refine;
  }

  // The job's components are the next to be added.
  void AddAnalysis(const Rect& area, WaveletKey key, uint32_t pixel_stride, uint32_t sample_bytes,
                   const PlanOptions& options);

  [[nodiscard]] uint64_t bytes() const {
    return coefficient_bytes + slot_bytes + input_bytes + list_bytes + group_bytes +
           64 * (blocks.size() + 4 * components.size());
  }
};

// What a pass has made of an item's blocks.
struct CodedBlocks {
  std::span<const CodedBlock> blocks;
  uint8_t* lists;

  [[nodiscard]] PassList ListOf(const EncodeJob& job) const { return {job, lists + job.list}; }
};

// An item's output, as the pieces to put together.
class Assembly {
 public:
  void Reserve(size_t header_bytes, size_t copies) {
    headers_.reserve(headers_.size() + header_bytes);
    copies_.reserve(copies_.size() + copies);
  }
  void AddBytes(std::span<const uint8_t> bytes);
  // The `size` bytes of an HT block.
  void AddBlock(uint32_t job, uint32_t size) { AddCopy(job, size, CopyKind::kHtBlock); }
  // Those bytes of a classic block.
  void AddPiece(const EncodeJob& job, uint32_t begin, uint32_t end) {
    AddCopy(job.slot + begin, end - begin, CopyKind::kArena);
  }

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] std::span<const uint8_t> headers() const { return headers_; }
  [[nodiscard]] std::span<const CopyJob> copies() const { return copies_; }

 private:
  void AddCopy(uint32_t from, uint32_t size, CopyKind kind) {
    if (size == 0) return;
    copies_.emplace_back() = {from, static_cast<uint32_t>(size_), static_cast<uint16_t>(size), kind};
    size_ += size;
  }

  std::vector<uint8_t> headers_;
  std::vector<CopyJob> copies_;
  uint64_t size_ = 0;
};

inline Status TooLargeToEncode() {
  return Failure(StatusCode::kOutOfMemory, "out of memory: encoding the picture at once needs more than 4 GiB");
}

// Different items may be used by different threads at once.
class EncodeItem {
 public:
  EncodeItem() = default;
  EncodeItem(const EncodeItem&) = delete;
  EncodeItem& operator=(const EncodeItem&) = delete;
  virtual ~EncodeItem() = default;

  // How to code the blocks in the next pass.
  virtual void Quantize(std::span<BandCoding> bands) const = 0;
  // Takes the result of a pass. Gives true and fills `assembly` if it will do, and false to ask for another.
  virtual Result<bool> Pack(const CodedBlocks& coded) = 0;

  EncodeTables tables;
  Assembly assembly;
};

}  // namespace j2k
