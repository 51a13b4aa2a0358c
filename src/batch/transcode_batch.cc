#include "src/batch/transcode_batch.h"

#include <array>

namespace j2k {
namespace {

constexpr std::array kTranscodeStages = {Stage::kParse,         Stage::kPlan,           Stage::kUpload,
                                         Stage::kClassicBlocks, Stage::kDequantize,     Stage::kHtRefinement,
                                         Stage::kHtCleanup,     Stage::kStatusReadback, Stage::kHeaders,
                                         Stage::kCompaction,    Stage::kReadback};

}  // namespace

TranscodeBatch::TranscodeBatch(std::shared_ptr<Engine> engine, std::span<const TranscodeRequest> requests, bool timings)
    : FileBatch(std::move(engine), requests.size(), Stage::kParse,
                std::span(kTranscodeStages).first(timings ? kTranscodeStages.size() : 0)),
      requests_(requests) {}

Result<uint64_t> TranscodeBatch::Open(uint32_t index, Locators& locators) {
  const TranscodeRequest& request = requests_[index];
  TranscodedImage& result = results()[index];
  J2K_ASSIGN(WholeTranscode * whole, Prepare(index, request.memory, request.sink));
  J2K_ASSIGN(const ParsedFile* kept, FileOfRequest(request.bytes, request.image));
  FileToTranscode file{.source = kept != nullptr ? kept->source() : Source(request.bytes),
                       .limits = kept != nullptr ? &kept->limits() : &engine().limits(),
                       .options = request.options,
                       .merged_layers = &result.merged_layers};
  J2K_ASSIGN(file.pinned_allocation, locators.inputs.LocateInput(file.source.memory()));
  J2K_TRY(whole->Open(std::move(file), result.memory));
  return uint64_t{whole->memory()};
}

}  // namespace j2k
