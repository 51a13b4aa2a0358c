// A file to transcode. One wave decodes its code-blocks and encodes them again, in the same arena.
#pragma once

#include <memory>
#include <optional>

#include "src/encode/whole_file.h"
#include "src/transcode/transcode_coder.h"
#include "src/transcode/transcode_shape.h"

namespace j2k {

struct FileToTranscode {
  Source source = Source(Bytes());
  Limits limits{};
  TranscodeOptions options{};
  uintptr_t pinned_allocation = 0;  // As in OpenRequest.
  uint32_t* merged_layers = nullptr;
};

// About what transcoding takes for that many samples of a depth, in that many blocks, which lie in a source.
PieceCost EstimateTranscodeCost(uint64_t samples, uint32_t depth, uint64_t blocks, const Source& source);

class WholeTranscode final : public WholeFile {
 public:
  // Reads the file's headers.
  Status Open(FileToTranscode file, Memory output);
  // The host memory that the headers take until the file is planned.
  [[nodiscard]] size_t memory() const { return rewriter_->source().memory() + input_.stream.memory(); }
  [[nodiscard]] const FileRewriter& rewriter() const { return *rewriter_; }

  // The file is planned from a shape if TakeShape finds that it fits one, after its header has been read into stream().
  [[nodiscard]] PlainStream& stream() { return input_.stream; }
  void TakeShape(const TranscodeShape& shape);
  // Plans these tiles as if they had no templates, to find what is to be said of them. It stops at the first that
  // fails.
  [[nodiscard]] PlanNote Reread(std::span<const uint32_t> tiles) const;

  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) override;
  Result<std::unique_ptr<SplitFile>> MakeSplitFile(SplitHost& host) override;
  void Close() override;

 private:
  FileCoder& coder() override;
  Status ReadHeaders();
  void PlanFromShape(const FileRewriter& file, const PlanOptions& options, JobTables& tables);

  FileToTranscode file_;
  std::unique_ptr<FileRewriter> rewriter_;
  std::unique_ptr<TranscodeCoder> coder_;
  // These are for a file that has a shape.
  const TranscodeShape* shape_ = nullptr;
  PlainInput input_;
  FileFrame frame_;
  std::optional<FramedCoder> framed_;
};

}  // namespace j2k
