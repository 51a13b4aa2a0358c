// What decoding supplies to the course of a batch: opening files, and allocating the surfaces that have no memory.
#pragma once

#include <mutex>

#include "src/batch/course.h"

namespace j2k {

class DecodeBatch final : public Batch<DecodedImage> {
 public:
  DecodeBatch(std::shared_ptr<Engine> engine, std::span<const DecodeRequest> requests, bool timings);
  ~DecodeBatch() override;

 private:
  // Bytes that several requests for regions or tiles name, which are parsed once for them all.
  struct SharedFile {
    std::mutex mutex;  // Guards the rest while requests are opened.
    std::optional<ParsedFile> file;
    Status status;
  };

  void Begin() override;
  Result<uint64_t> Open(uint32_t index, Locators& locators) override;
  void Dispatch(std::span<const uint32_t> requests) override;
  void TakeNote(const PlanNote& note) override;
  void Withhold(size_t index) noexcept override;

  // It adds the memory of a file that this call parses to `held`.
  Result<const ParsedFile*> OpenFile(uint32_t index, Locator& locator, uint64_t& held);
  void AllocateAndRun(std::vector<uint32_t> unallocated, std::vector<Piece*> pieces);
  Status Allocate(uint32_t index);
  void Close(uint32_t index);
  [[nodiscard]] DecodeState& StateOf(size_t index) const { return *workspace().decodes[index]; }

  std::span<const DecodeRequest> requests_;
  std::vector<std::shared_ptr<SharedFile>> shared_files_;  // One for each request, or none if no file is shared.
  std::vector<bool> allocated_;                            // Whether the library has allocated the request's surface.
};

}  // namespace j2k
