// Transcoding batches of files. A wave decodes code-blocks and encodes them again in one arena.
#include <algorithm>
#include <iterator>
#include <numeric>
#include <optional>

#include "src/batch/encode_batch.h"
#include "src/batch/surfaces.h"
#include "src/transcode/transcode_item.h"

namespace j2k {
namespace {

constexpr std::array kTranscodeStages = {Stage::kParse,         Stage::kPlan,           Stage::kUpload,
                                         Stage::kClassicBlocks, Stage::kDequantize,     Stage::kHtRefinement,
                                         Stage::kHtCleanup,     Stage::kStatusReadback, Stage::kHeaders,
                                         Stage::kCompaction,    Stage::kReadback};

// About how much of an arena a tile takes: its coefficients, and both coders' working memory.
uint64_t EstimateBytes(const ImageGrid& grid, uint32_t tile) {
  uint64_t bytes = 0;
  for (const ComponentFormat& c : grid.components)
    bytes += Subsample(grid.TileBounds(tile), c.spacing()).area() * (6 + c.depth / 3);
  return bytes;
}

class TranscodeBatch final : public Batch<TranscodedImage> {
 public:
  TranscodeBatch(std::shared_ptr<Engine> engine, size_t count, const BatchOptions& options)
      : Batch(engine, count, std::span(kTranscodeStages).first(options.timings ? kTranscodeStages.size() : 0)),
        shared_engine_(std::move(engine)),
        options_{.timings = options.timings},
        files_(count) {}
  ~TranscodeBatch() override { Wait(); }

  void Start(std::span<const TranscodeRequest> requests) {
    requests_ = requests;
    {
      const HostStage timer(Stage::kParse, costs());
      const size_t tasks = std::min(requests.size(), 4 * engine().threads().threads());
      engine().threads().InShares()(tasks, [&](size_t task) {
        Locator locator(engine().executor());
        for (size_t i = requests.size() * task / tasks; i < requests.size() * (task + 1) / tasks; ++i) {
          results()[i].backend = engine().executor().traits().backend;
          results()[i].status = Guarded([&] { return Cut(i, locator); });
        }
      });
    }
    pieces_.reserve(files_.size());
    for (File& file : files_) {
      file.first_piece = pieces_.size();
      for (FilePiece& piece : file.pieces) pieces_.push_back(&piece);
    }
    encoded_.emplace(shared_engine_, pieces_.size(), false);
    std::unique_ptr<Workspace> workspace = engine().TakeWorkspace();
    StartWaves(*workspace);
    engine().GiveBack(std::move(workspace));
  }

 private:
  // What the pieces of a wave have in common.
  struct Destination {
    Memory memory;
    Coder coder;

    bool operator==(const Destination&) const = default;
  };

  struct FilePiece {
    uint64_t bytes;
    Destination destination;
    size_t file;
    TileRun run;
  };

  struct File {
    std::unique_ptr<FileRewriter> rewriter;  // A file of one piece has it only until that is planned.
    FetchedBytes fetched;
    size_t first_piece = 0;
    absl::InlinedVector<FilePiece, 1> pieces;  // None if it did not open.
  };

  Status Open(size_t index) {
    const TranscodeRequest& request = requests_[index];
    sinks[index] = request.sink;
    Bytes bytes = request.bytes;
    if (request.image) {
      const Source& source = Access::FileOf(*request.image)->source();
      J2K_ASSIGN(bytes, source.Fetch(0, source.size(), files_[index].fetched));
    }
    auto rewriter = std::make_unique<FileRewriter>(bytes, request.options, engine().limits());
    J2K_TRY(rewriter->Open(results()[index].warnings));
    files_[index].rewriter = std::move(rewriter);
    return {};
  }

  // A file is one piece, unless it would take much of a wave; estimates may fall short.
  Status Cut(size_t index, Locator& locator) {
    const TranscodeRequest& request = requests_[index];
    File& file = files_[index];
    J2K_ASSIGN(results()[index].memory, engine().Resolve(request.memory));
    J2K_ASSIGN(const uintptr_t pinned_allocation, locator.LocateInput(request.bytes));
    J2K_TRY(Open(index));
    const Destination destination{results()[index].memory, request.options.coder};
    const ImageGrid& grid = file.rewriter->source().grid();
    absl::InlinedVector<FilePiece, 1> pieces;
    for (uint32_t tile = 0; tile < grid.tile_count(); ++tile) {
      const uint64_t bytes = EstimateBytes(grid, tile);
      if (tile == 0 || pieces.back().bytes + bytes > engine().wave_bytes() / 4)
        pieces.push_back({0, destination, index, {pinned_allocation, tile, tile}});
      ++pieces.back().run.end;
      pieces.back().bytes += bytes;
    }
    file.pieces = std::move(pieces);
    return {};
  }

  // The fewest waves that fit, of about equal size.
  void StartWaves(Workspace& workspace) {
    const uint64_t most = std::min(engine().wave_bytes(), 8 * engine().executor().traits().wave_samples) + 1;
    uint64_t total = 1;
    for (const FilePiece* piece : pieces_) total += std::min(piece->bytes, most);
    const uint64_t even = total / CeilDiv(total, most);
    for (size_t first = 0, end = 0; first < pieces_.size(); first = end) {
      uint64_t bytes = pieces_[end++]->bytes;
      while (end < pieces_.size() && bytes < even && bytes + pieces_[end]->bytes <= most &&
             pieces_[end]->destination == pieces_[first]->destination)
        bytes += pieces_[end++]->bytes;
      StartOrHalve(first, end, workspace);
    }
  }

  void StartOrHalve(size_t first, size_t end, Workspace& workspace) {
    const Status status = Guarded([&] { return StartWave(first, end, workspace); });
    if (!status.ok()) workspace.DropTables();
    if (status.code() == StatusCode::kOutOfMemory && end - first > 1) {
      StartOrHalve(first, (first + end) / 2, workspace);
      return StartOrHalve((first + end) / 2, end, workspace);
    }
    for (size_t piece = first; !status.ok() && piece < end; ++piece) encoded_->Fail(piece, status);
  }

  // A whole file's headers go while this thread has them in its cache. A wave that is halved reads them again.
  std::unique_ptr<EncodeItem> PlanPiece(FilePiece& piece, uint32_t index, JobTables& fragment) {
    File& file = files_[piece.file];
    auto item = std::make_unique<TranscodeItem>(piece.run, piece.destination.coder);
    const Status opened = file.rewriter != nullptr ? Status() : Open(piece.file);
    opened.ok() ? item->Plan(*file.rewriter, index, fragment) : item->Fail(opened);
    if (file.pieces.size() == 1) file.rewriter.reset();
    return item;
  }

  Status StartWave(size_t first, size_t end, Workspace& workspace) {
    Wave& wave = workspace.wave;
    const size_t count = end - first;
    const size_t fragments = std::min(count, kFragmentsPerThread * engine().threads().threads());
    const auto first_of = [&](size_t fragment) { return count * fragment / fragments; };
    std::vector<std::unique_ptr<EncodeItem>> items(count);
    {
      const HostStage timer(Stage::kParse, costs());
      wave.PlanJobs(engine().executor().traits().plan, fragments, engine().threads().InShares(),
                    [&](size_t f, JobTables& fragment) {
                      for (size_t i = first_of(f); i < first_of(f + 1); ++i) {
                        items[i] = PlanPiece(*pieces_[first + i], static_cast<uint32_t>(i), fragment);
                      }
                    });
    }
    if (!wave.Place()) return TooLargeToEncode();
    J2K_TRY(engine().Charge(workspace, 0));
    std::vector<size_t> indices(count);
    std::iota(indices.begin(), indices.end(), first);
    for (const size_t index : indices) encoded_->results()[index].memory = pieces_[first]->destination.memory;
    return encoded_->StartWave(std::move(items), std::move(indices), options_, &wave);
  }

  bool PollWaves() noexcept override { return !encoded_ || encoded_->Poll(); }

  void Collect() override {
    if (!encoded_) return;
    encoded_->Wait();
    costs().Add(encoded_->costs());
    for (size_t i = 0; i < files_.size(); ++i) {
      if (results()[i].status.ok()) results()[i].status = Guarded([&] { return Finish(files_[i], results()[i]); });
    }
    encoded_.reset();
    files_.clear();
    pieces_.clear();
  }

  Status Finish(File& file, TranscodedImage& result) {
    const std::span outputs = encoded_->results().subspan(file.first_piece, file.pieces.size());
    for (const EncodedImage& output : outputs) J2K_TRY(output.status);
    TileFindings& findings = file.pieces[0].run.findings;
    for (size_t piece = 1; piece < file.pieces.size(); ++piece) findings.Add(file.pieces[piece].run.findings);
    for (const std::string& warning : findings.warnings) Warn(result.warnings, warning);
    result.merged_layers = findings.layers > 1 ? findings.layers : 0;
    if (outputs.size() > 1) return Join(*file.rewriter, findings, outputs, result);
    result.bytes = std::move(outputs[0].bytes);
    return {};
  }

  Status Join(const FileRewriter& file, const TileFindings& findings, std::span<const EncodedImage> outputs,
              TranscodedImage& result) {
    FileFrame frame = file.MakeFrame(findings);
    J2K_TRY(frame.Complete(findings.parts));
    std::vector<Bytes> parts = {frame.header};
    for (const EncodedImage& output : outputs) parts.emplace_back(output.bytes.data(), output.bytes.size());
    parts.push_back(frame.end());
    size_t size = 0;
    for (const Bytes part : parts) size += part.size();
    J2K_ASSIGN(SharedAllocation memory, engine().executor().Acquire({result.memory, size}));
    uint8_t* next = memory->data();
    for (const Bytes part : parts)
      J2K_TRY(
          engine().executor().Copy(std::exchange(next, next + part.size()), part.data(), part.size(), options_.stream));
    result.bytes = Access::MakeBuffer(std::move(memory), 0, size);
    return {};
  }

  void Withhold(size_t index) noexcept override { results()[index].bytes = {}; }

  std::shared_ptr<Engine> shared_engine_;
  BatchOptions options_;
  std::span<const TranscodeRequest> requests_;  // During Start.
  std::vector<File> files_;
  std::vector<FilePiece*> pieces_;
  std::optional<EncodeBatch> encoded_;  // With a result for each piece.
};

}  // namespace

Result<TranscodeTicket> Context::Submit(std::span<const TranscodeRequest> requests,
                                        const BatchOptions& options) const noexcept {
  return Guarded([&]() -> Result<TranscodeTicket> {
    J2K_TRY(engine_->Admit(options.stream).status());
    auto batch = std::make_unique<TranscodeBatch>(engine_, requests.size(), options);
    batch->Start(requests);
    return Access::MakeTicket<TranscodedImage>(std::move(batch));
  });
}

Result<TranscodedImage> Context::Transcode(const TranscodeRequest& request,
                                           const BatchOptions& options) const noexcept {
  return OnlyResult(Submit({&request, 1}, options));
}

Result<std::vector<TranscodedImage>> transcode(const Context& context,
                                               std::span<const TranscodeRequest> requests) noexcept {
  return Guarded([&]() -> Result<std::vector<TranscodedImage>> {
    J2K_ASSIGN(TranscodeTicket ticket, context.Submit(requests));
    const std::span<TranscodedImage> results = ticket.Wait();
    return std::vector(std::move_iterator(results.begin()), std::move_iterator(results.end()));
  });
}

}  // namespace j2k
