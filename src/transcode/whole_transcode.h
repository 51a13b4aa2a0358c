// A file to transcode. One wave decodes its code-blocks and encodes them again, in the same arena.
#pragma once

#include <memory>
#include <optional>

#include "src/encode/whole_file.h"
#include "src/transcode/transcode_coder.h"

namespace j2k {

struct FileToTranscode {
  Source source = Source(Bytes());
  const Limits* limits = nullptr;
  TranscodeOptions options{};
  uintptr_t pinned_allocation = 0;  // As in OpenRequest.
  uint32_t* merged_layers = nullptr;
};

// About what transcoding takes for that many samples of a depth, in that many blocks, which lie in a source.
PieceCost EstimateTranscodeCost(uint64_t samples, uint32_t depth, uint64_t blocks, const Source& source);

class WholeTranscode final : public WholeFile {
 public:
  // Reads the file's headers. What `file` points to must last until the batch has been submitted.
  Status Open(FileToTranscode file, Memory output);
  // The host memory that the headers take until the file is planned.
  [[nodiscard]] size_t memory() const { return rewriter_->source().memory(); }

  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) override;
  Result<std::unique_ptr<SplitFile>> MakeSplitFile(SplitHost& host) override;
  void Close() override;

 private:
  FileCoder& coder() override { return *coder_; }
  Status ReadHeaders();

  FileToTranscode file_;
  std::unique_ptr<FileRewriter> rewriter_;
  std::unique_ptr<TranscodeCoder> coder_;
};

}  // namespace j2k
