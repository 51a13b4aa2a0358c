// What transcoding supplies to the course of a batch: opening files.
#pragma once

#include "src/batch/file_batch.h"
#include "src/transcode/whole_transcode.h"

namespace j2k {

class TranscodeBatch final : public FileBatch<TranscodedImage, WholeTranscode> {
 public:
  TranscodeBatch(std::shared_ptr<Engine> engine, std::span<const TranscodeRequest> requests, bool timings);

 private:
  Result<uint64_t> Open(uint32_t index, Locators& locators) override;

  std::span<const TranscodeRequest> requests_;
};

}  // namespace j2k
