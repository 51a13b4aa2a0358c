// Decodes many regions into a stack. One that the device can decode by windows, straight into its place, costs the host
// only a piece of a few words. The rest are the requests of a DecodeBatch.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "src/batch/course.h"
#include "src/batch/decode_batch.h"
#include "src/batch/stack_plan.h"

namespace j2k {

class RegionBatch final : public Batch<StackedImage> {
 public:
  // A region is decoded unless its entry in `results` has failed. Each picture may be smaller than its place.
  static Result<std::unique_ptr<RegionBatch>> Start(const std::shared_ptr<Engine>& engine,
                                                    std::span<const PlannedRegion> regions,
                                                    std::vector<StackedImage> results, const DecodeOptions& decoding,
                                                    const StackPlace& place, const BatchOptions& options);

  RegionBatch(const std::shared_ptr<Engine>& engine, std::span<const PlannedRegion> regions,
              std::vector<StackedImage> results, const DecodeOptions& decoding, const StackPlace& place, bool timings);
  ~RegionBatch() override;

 private:
  struct SharedOutputs;
  class RegionPiece;

  Result<uint64_t> Open(uint32_t /*index*/, Opening& /*opening*/) override { return uint64_t{0}; }
  void Dispatch(std::span<const uint32_t> requests) override;
  void TakeNote(uint32_t index, const PlanNote& note) override;
  PlanNote Reread(uint32_t index, std::span<const uint32_t> tiles) override;
  bool PollParts() noexcept override { return rest_ == nullptr || rest_->Poll(); }
  void End() override;

  [[nodiscard]] DecodeRequest RequestOf(uint32_t index, uint32_t place) const;
  const SharedOutputs* OutputsOf(uint32_t index);
  // Runs the first few of these regions, and gives their number.
  size_t RunSome(std::span<const uint32_t> requests);
  const Allocation* TakeRoom(uint64_t bytes);
  Status StartRest(const std::shared_ptr<Engine>& engine, const BatchOptions& options);

  // These four are used only while the batch is submitted.
  std::span<const PlannedRegion> regions_;
  const DecodeOptions& decoding_;
  const StackPlace& place_;
  std::map<std::pair<const StackSource*, uint32_t>, std::unique_ptr<SharedOutputs>> outputs_;  // By reduction too.

  Buffer buffer_;                         // The stack's, if it has one.
  std::vector<Image> images_;             // Those that waves read.
  std::vector<const ParsedFile*> files_;  // Of each region, in case some of its tiles have to be read again.
  std::vector<SharedAllocation> rooms_;   // The cells that have been read, in pinned memory.
  std::vector<uint32_t> rest_places_;     // The regions of the requests of `rest_`.
  std::unique_ptr<DecodeBatch> rest_;
};

}  // namespace j2k
