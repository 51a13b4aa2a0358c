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
  // Gives a shape for a file with these headers, or null. It reads the main header into the stream.
  using ShapeFinder = absl::FunctionRef<const TranscodeShape*(const FileRewriter&, PlainStream&)>;

  // Reads the file's headers. If it fits the shape that is found, it is planned from that, and needs its headers no
  // longer. It then leaves their memory in `spare`, for the next file.
  Status Open(FileToTranscode file, Memory output, RewriterSlot& spare, ShapeFinder find_shape);
  // The host memory that the headers take until the file is planned.
  [[nodiscard]] size_t memory() const { return header_memory_ + input_.stream.memory(); }

  // Plans these tiles as if they had no templates, to find what is to be said of them. It stops at the first that
  // fails.
  [[nodiscard]] PlanNote Reread(std::span<const uint32_t> tiles) const;

  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) override;
  Result<std::unique_ptr<SplitFile>> MakeSplitFile(SplitHost& host) override;
  void Close() override;

 private:
  FileCoder& coder() override;
  Result<const FileRewriter*> ReadHeaders(RewriterSlot spare = nullptr);
  void Estimate(const FileRewriter& file, Memory output);
  void TakeShape(const TranscodeShape& shape, const FileRewriter& file);
  void PlanFromShape(const PlanOptions& options, JobTables& tables);

  FileToTranscode file_;
  RewriterSlot rewriter_;  // It has a value unless it is null.
  size_t header_memory_ = 0;
  std::unique_ptr<TranscodeCoder> coder_;
  // These are for a file that has a shape.
  const TranscodeShape* shape_ = nullptr;
  PlainInput input_;
  FileFrame frame_;
  std::optional<FramedCoder> framed_;
};

}  // namespace j2k
