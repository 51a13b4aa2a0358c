// What transcoding supplies to the course of a batch: opening files.
#pragma once

#include "src/batch/file_batch.h"
#include "src/transcode/whole_transcode.h"

namespace j2k {

class TranscodeBatch final : public FileBatch<TranscodedImage, WholeTranscode> {
 public:
  TranscodeBatch(std::shared_ptr<Engine> engine, std::span<const TranscodeRequest> requests, bool timings);

 private:
  Result<uint64_t> Open(uint32_t index, Opening& opening) override;

  void TakeNote(uint32_t index, const PlanNote& note) override;
  PlanNote Reread(uint32_t index, std::span<const uint32_t> tiles) override { return FileOf(index).Reread(tiles); }

  // Gives null if the request, which is open, is to be planned with no shape.
  const TranscodeShape* FindShape(uint32_t index, const FileRewriter& file, PlainStream& stream, Opening& opening);

  std::span<const TranscodeRequest> requests_;
};

}  // namespace j2k
