#include "src/batch/submission.h"

#include <algorithm>
#include <cmath>

#include "src/batch/access.h"
#include "src/batch/surfaces.h"
#include "src/decode/output_plan.h"

namespace j2k {
namespace {

constexpr size_t kRequestsPerTask = 32;
constexpr size_t kOutputAlignment = 256;

class Submission {
 public:
  Submission(Engine& engine, Workspace& workspace, std::span<const DecodeRequest> requests, const BatchOptions& options,
             DecodeBatch& batch)
      : engine_(engine),
        executor_(engine.executor()),
        workspace_(workspace),
        requests_(requests),
        options_(options),
        batch_(batch),
        results_(batch.results()),
        wave_bytes_(engine.wave_bytes()),
        table_bytes_(engine.table_bytes()) {}

  void Run() {
    OpenAll();
    for (const Memory memory : {Memory::kDevice, Memory::kHost, Memory::kPinned}) AllocateSurfaces(memory);
    StartWaves();
    // Kept tiles are the only part of a request's state that can be large.
    for (size_t i = 0; i < requests_.size(); ++i) {
      if (StateOf(i).task.share_tiles) StateOf(i).own_file.reset();
    }
    engine_.tiles().Shrink();
  }

 private:
  [[nodiscard]] RequestState& StateOf(size_t i) const { return *workspace_.requests[i]; }

  void Fail(size_t i, const Status& status) {
    StateOf(i).task.failed = true;
    batch_.Fail(i, status);
  }

  void OpenAll() {
    const HostStage timer(Stage::kParse, batch_.costs());
    if (workspace_.requests.size() < requests_.size()) workspace_.requests.resize(requests_.size());
    engine_.threads().InShares()(CeilDiv(requests_.size(), kRequestsPerTask), [&](size_t task) {
      Locator inputs(executor_);
      Locator outputs(executor_);
      for (size_t i = task * kRequestsPerTask; i < std::min((task + 1) * kRequestsPerTask, requests_.size()); ++i) {
        if (workspace_.requests[i] == nullptr) workspace_.requests[i] = std::make_unique<RequestState>();
        results_[i].backend = executor_.traits().backend;
        if (const Status status = Guarded([&] { return Open(i, inputs, outputs); }); !status.ok()) Fail(i, status);
      }
    });
  }

  Status Open(size_t i, Locator& inputs, Locator& outputs) {
    const DecodeRequest& request = requests_[i];
    RequestState& state = StateOf(i);
    DecodedImage& result = results_[i];
    OpenRequest& task = state.task;
    task.index = static_cast<uint32_t>(i);
    task.failed = false;
    task.blocks = task.work = 0;
    task.share_tiles = request.image.has_value();
    task.tile_cache = &engine_.tiles();
    state.pieces.clear();

    J2K_ASSIGN(const ParsedFile* file, OpenFile(request, state, inputs));
    result.warnings = file->warnings();
    const Layout layout = KeepsSubsampling(request.output) ? Layout::kPlanar : Layout::kInterleaved;
    J2K_ASSIGN(task.picture, ResolvePicture(*file, request.options, layout, result.warnings, request.output));
    result.picture = task.picture.Describe();
    J2K_ASSIGN(result.surface, ResolveSurface(request.output, result.picture, engine_, outputs));
    task.surface = &result.surface;
    task.output_plan = nullptr;
    if (Converts(request.output)) {
      J2K_ASSIGN(task.output_plan, PlanOutput(task.picture, result.picture, result.surface));
      result.surface.function = {};
      result.surface.parameters = {};
    }
    task.staged = engine_.MustStage(result.surface.memory);
    AddPieces(MakePiece(task, task.picture.region), state);
    return {};
  }

  Result<const ParsedFile*> OpenFile(const DecodeRequest& request, RequestState& state, Locator& locator) const {
    if (request.image && !request.bytes.empty())
      return InvalidArgument("a request takes either bytes or an image, not both");
    const ParsedFile* kept = request.image ? Access::FileOf(*request.image) : nullptr;
    if (request.image && kept == nullptr) return InvalidArgument("the image has been moved from");
    const Bytes bytes = kept != nullptr ? kept->source().memory() : request.bytes;
    J2K_ASSIGN(state.task.pinned_allocation, locator.LocateInput(bytes));
    if (kept != nullptr) return kept;
    ParsedFile& file = state.own_file.emplace(Source(bytes), engine_.limits());
    J2K_TRY(file.Open(nullptr));
    return &file;
  }

  void AddPieces(Piece piece, RequestState& state) const {
    const uint64_t bytes = piece.EstimateBytes();
    const bool too_large = bytes > wave_bytes_ || piece.table_bytes > table_bytes_;
    if (too_large || piece.samples > executor_.traits().wave_samples) {
      if (auto halves = Split(piece, too_large)) {
        AddPieces(std::move(halves->first), state);
        return AddPieces(std::move(halves->second), state);
      }
    }
    const auto ratio = [](uint64_t part, uint64_t whole) {
      return static_cast<float>(part) / static_cast<float>(whole + 1);
    };
    piece.wave_share =
        std::max({ratio(piece.samples, executor_.traits().wave_samples), ratio(bytes, wave_bytes_),
                  ratio(piece.staging_bytes, engine_.staging_bytes()), ratio(piece.table_bytes, table_bytes_)});
    if (!piece.tiles.empty()) state.pieces.push_back(std::move(piece));
  }

  void AllocateSurfaces(Memory memory) {
    std::vector<size_t> images;
    for (size_t i = 0; i < requests_.size(); ++i) {
      const Surface& wanted = requests_[i].output;
      if (wanted.planes.empty() && wanted.buffer.data() == nullptr && results_[i].surface.memory == memory &&
          results_[i].status.ok()) {
        images.push_back(i);
      }
    }
    if (images.empty() || Allocate(memory, images).ok()) return;
    engine_.tiles().Clear();
    // One picture that is too large must not cost the others theirs.
    for (const size_t& i : images) {
      if (const Status status = Allocate(memory, {&i, 1}); !status.ok()) Fail(i, status);
    }
  }

  Status Allocate(Memory memory, std::span<const size_t> images) {
    uint64_t total = 0;
    for (const size_t i : images)
      total = SaturatingAdd(total, RoundUp(PackedSize(results_[i].surface), kOutputAlignment));
    J2K_ASSIGN(const uint64_t tag, memory == Memory::kDevice ? executor_.TagOf(options_.stream) : uint64_t{0});
    J2K_ASSIGN(const SharedAllocation allocation, executor_.Acquire({memory, total, tag}));
    batch_.costs().Count(*allocation);
    size_t offset = 0;
    for (const size_t i : images) {
      const size_t size = PackedSize(results_[i].surface);
      PlaceIn(Access::MakeBuffer(allocation, offset, size), results_[i].surface);
      batch_.MarkAllocated(i);
      offset += RoundUp(size, kOutputAlignment);
    }
    return {};
  }

  // Cuts the pieces into the fewest waves that fit, of about equal size.
  void StartWaves() {
    std::vector<Piece*> pieces;
    pieces.reserve(requests_.size());
    double total = 0;
    for (size_t i = 0; i < requests_.size(); ++i) {
      for (Piece& piece : StateOf(i).pieces) {
        pieces.push_back(&piece);
        total += piece.wave_share;
      }
    }
    const double even = total / std::ceil(total);
    for (size_t first = 0, end = 0; first < pieces.size(); first = end) {
      double share = pieces[end++]->wave_share;
      while (end < pieces.size() && share < even && share + pieces[end]->wave_share <= 1)
        share += pieces[end++]->wave_share;
      Start({pieces.begin() + static_cast<ptrdiff_t>(first), pieces.begin() + static_cast<ptrdiff_t>(end)});
    }
  }

  // Where the estimates fell short, a wave is halved until it fits.
  void Start(std::vector<Piece*> pieces) {
    std::erase_if(pieces, [](const Piece* piece) { return piece->image->failed; });
    if (pieces.empty()) return;
    if (options_.cancelled && options_.cancelled()) {
      for (const Piece* piece : pieces)
        Fail(piece->image->index, Failure(StatusCode::kCancelled, "the batch was cancelled"));
      return;
    }
    std::vector<std::pair<uint64_t, uint64_t>> before;
    before.reserve(pieces.size());
    for (const Piece* piece : pieces) before.emplace_back(piece->image->blocks, piece->image->work);
    const Status status = Guarded([&] { return PlanAndStart(pieces); });
    workspace_.wave.Release();
    if (status.ok()) return;

    if (status.code() == StatusCode::kOutOfMemory) {
      workspace_.DropTables();
      for (size_t p = 0; p < pieces.size(); ++p) std::tie(pieces[p]->image->blocks, pieces[p]->image->work) = before[p];
      if (const auto middle = pieces.begin() + std::ssize(pieces) / 2; middle != pieces.begin()) {
        Start({pieces.begin(), middle});
        return Start({middle, pieces.end()});
      }
      if (auto halves = Split(*pieces[0], /*inside_tiles=*/true)) {
        Start({&halves->first});
        return Start({&halves->second});
      }
    }
    for (const Piece* piece : pieces) Fail(piece->image->index, status);
  }

  Status PlanAndStart(std::span<Piece* const> pieces) {
    Wave& wave = workspace_.wave;
    Plan(pieces);
    if (const HostStage timer(Stage::kPlan, batch_.costs()); !wave.Place()) {
      return Failure(StatusCode::kOutOfMemory, "out of memory: the smallest part of the image needs more than 4 GiB");
    }
    std::vector<uint32_t> images;
    for (const Piece* piece : pieces) {
      const OpenRequest& image = *piece->image;
      if (image.failed || (!images.empty() && images.back() == image.index)) continue;
      images.push_back(image.index);
    }
    if (images.empty()) {
      workspace_.DropTables();
      return {};
    }
    J2K_TRY(engine_.Charge(workspace_, 0));
    return batch_.Start(wave, std::move(images), options_);
  }

  void Plan(std::span<Piece* const> pieces) {
    const TraceRange range(Stage::kPlan);
    const Stopwatch watch;
    PlanOptions plan = executor_.traits().plan;
    plan.timings = options_.timings;
    workspace_.wave.Plan(pieces, plan, engine_.threads().threads(), engine_.threads().InShares());

    // Each thread goes back and forth between parsing and planning, so the time is split as theirs was.
    std::chrono::duration<double> parsing{};
    std::chrono::duration<double> both = std::chrono::nanoseconds(1);
    for (const auto& fragment : workspace_.wave.fragments()) {
      parsing += fragment->parse_time;
      both += fragment->total_time;
      for (const TileNote& note : fragment->notes) {
        DecodedImage& result = results_[note.image->index];
        if (!note.failure.ok()) Fail(note.image->index, note.failure);
        for (const std::string& warning : note.warnings) Warn(result.warnings, warning);
        result.partial = result.partial || note.partial;
      }
    }
    const double time = watch.Milliseconds();
    batch_.costs().AddTime(Stage::kParse, time * (parsing / both));
    batch_.costs().AddTime(Stage::kPlan, time * (1 - parsing / both));
  }

  Engine& engine_;
  Executor& executor_;
  Workspace& workspace_;
  std::span<const DecodeRequest> requests_;
  const BatchOptions& options_;
  DecodeBatch& batch_;
  std::span<DecodedImage> results_;
  uint64_t wave_bytes_;
  uint64_t table_bytes_;
};

}  // namespace

void SubmitDecode(Engine& engine, std::span<const DecodeRequest> requests, const BatchOptions& options,
                  DecodeBatch& batch) {
  std::unique_ptr<Workspace> workspace = engine.TakeWorkspace();
  Submission(engine, *workspace, requests, options, batch).Run();
  engine.GiveBack(std::move(workspace));
}

}  // namespace j2k
