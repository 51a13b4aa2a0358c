// What decoding supplies to the course of a batch: opening files, and allocating the surfaces that have no memory.
#pragma once

#include <atomic>
#include <mutex>

#include "src/batch/course.h"

namespace j2k {

// The stages that a batch which decodes reports, if it is timed.
std::span<const Stage> DecodeStages(bool timings);

class DecodeBatch final : public Batch<DecodedImage> {
 public:
  // The device decodes windows of resident images. With `reads_cells`, it does so of other mosaics too, whose cells are
  // then read anew for each request.
  DecodeBatch(const std::shared_ptr<Engine>& engine, std::span<const DecodeRequest> requests, bool timings,
              bool reads_cells = false);
  ~DecodeBatch() override;

 private:
  // Bytes that several requests for regions or tiles name, which are parsed once for them all.
  struct SharedFile {
    std::mutex mutex;  // Guards the rest while requests are opened.
    std::optional<ParsedFile> file;
    Status status;
  };

  // What is kept of a request that has a shape, in case some of its tiles have to be read again.
  struct Shaped {
    const DecodeShape* shape = nullptr;
    Source source = Source(Bytes());
    std::optional<Image> image{};  // In place of both, for a request of windows.
  };

  void Begin() override;
  void End() override;
  Result<uint64_t> Open(uint32_t index, Opening& opening) override;
  void Dispatch(std::span<const uint32_t> requests) override;
  void TakeNote(uint32_t index, const PlanNote& note) override;
  void AddWork(uint32_t index, uint64_t work) override { results()[index].work += work; }
  PlanNote Reread(uint32_t index, std::span<const uint32_t> tiles) override;
  void Withhold(size_t index) noexcept override;

  // Opens a request whose `source` and `input` are set, and gives the memory that it holds.
  Result<uint64_t> OpenFound(uint32_t index, const ParsedFile* kept, Opening& opening);
  // It adds the memory of a file that this call parses to `held`.
  Result<const ParsedFile*> ParseFile(uint32_t index, uint64_t& held);
  // Makes the request's piece one of windows if it can be, and gives the memory that this holds.
  uint64_t OpenWindows(uint32_t index, const ParsedFile& file, Opening& opening);
  SharedAllocation OpenDeviceFiles(std::span<const uint32_t> requests);
  void AllocateAndRun(std::vector<uint32_t> unallocated, std::vector<Piece*> pieces);
  Status Allocate(uint32_t index);
  void Close(uint32_t index);
  [[nodiscard]] DecodeState& StateOf(size_t index) const { return *workspace().decodes[index]; }

  std::span<const DecodeRequest> requests_;
  bool reads_cells_;
  std::vector<std::shared_ptr<SharedFile>> shared_files_;  // One for each request, or none if no file is shared.
  std::vector<Shaped> shaped_;  // One for each request, or none if the executor takes no templates.
  std::atomic<bool> has_device_files_ = false;
  std::atomic<bool> all_shaped_ = true;
  std::atomic<uint64_t> read_back_ = 0;  // Of the files that lie on the device.
  std::vector<bool> allocated_;          // Whether the library has allocated the request's surface.
};

}  // namespace j2k
