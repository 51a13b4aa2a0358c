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

Result<uint64_t> TranscodeBatch::Open(uint32_t index, Opening& opening) {
  const TranscodeRequest& request = requests_[index];
  TranscodedImage& result = results()[index];
  J2K_ASSIGN(WholeTranscode * whole, Prepare(index, request.memory, request.sink));
  J2K_ASSIGN(const ParsedFile* kept, FileOfRequest(request.bytes, request.image));
  if (kept != nullptr && kept->cells() != nullptr)
    return Unsupported("transcoding a mosaic of many cells, or of a cropped one; transcode each cell");
  FileToTranscode file{.source = kept != nullptr ? kept->source() : Source(request.bytes),
                       .limits = kept != nullptr ? kept->given_limits() : engine().limits(),
                       .options = request.options,
                       .merged_layers = &result.merged_layers};
  J2K_ASSIGN(file.pinned_allocation, opening.inputs.LocateInput(file.source.memory()));
  const auto find_shape = [&](const FileRewriter& headers, PlainStream& stream) {
    return FindShape(index, headers, stream, opening);
  };
  J2K_TRY(whole->Open(std::move(file), result.memory, opening.rewriter, find_shape));
  return uint64_t{whole->memory()};
}

// The key has what the rewriter has made of the options for the packets. The rest of the file is written for each.
const TranscodeShape* TranscodeBatch::FindShape(uint32_t index, const FileRewriter& file, PlainStream& stream,
                                                Opening& opening) {
  const ParsedFile& source = file.source();
  if (!shapes().Wants(opening.shapes) || !source.source().in_memory()) return nullptr;
  const Progression order = file.OrderFor(source.header().coding);
  ShapeKey& key = opening.shapes.key;
  key.Start(Operation::kTranscode);
  key.Add(file.coder(), order, file.PartsFor(order), file.packet_markers().plt);
  if (!key.AddFile(source.source(), source.given_limits(), stream)) return nullptr;
  const auto next_starts_alike = [&] {
    const Bytes header = source.source().memory().first(source.header().first_tile_part);
    const Bytes next = index + 1 < requests_.size() ? requests_[index + 1].bytes : Bytes();
    return next.size() > header.size() && opening.inputs.LocateInput(next).ok() &&
           std::ranges::equal(header, next.first(header.size()));
  };
  const auto* shape = static_cast<const TranscodeShape*>(shapes().Find(opening.shapes, next_starts_alike, [&] {
    return TranscodeShape::Make(file, source.given_limits(), shapes().largest());
  }));
  return shape != nullptr && Suits(shape->packets()) ? shape : nullptr;
}

void TranscodeBatch::TakeNote(uint32_t index, const PlanNote& note) {
  for (const std::string& warning : note.warnings) Warn(results()[index].warnings, warning);
}

}  // namespace j2k
