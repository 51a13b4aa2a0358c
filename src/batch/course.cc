#include "src/batch/course.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <utility>

namespace j2k {
namespace {

constexpr size_t kMostRequestsPerTask = 32;
// An open request may hold this much with no charge, as its result does.
constexpr uint64_t kFreeOpenBytes = 4 << 10;
// The CPU cannot be stopped inside a wave. If its batch can be cancelled, no piece is longer than so many usual waves.
constexpr uint64_t kLongestPiece = 4;
constexpr uint64_t kNotOpened = UINT64_MAX;

}  // namespace

Status Course::Submit(const BatchOptions& options) {
  J2K_ASSIGN(const uint64_t tag, engine_->Admit(options.stream));
  const Caller caller{options, tag};
  caller_ = &caller;
  Turns::Visit visit(engine_->turns(), [this] { return Cancelled(); });
  visit_ = &visit;
  limits_ = engine_->WaveLimits();
  if (options.cancelled && engine_->executor().traits().backend == Backend::kCpu)
    most_samples_ = kLongestPiece * limits_.samples;
  workspace_ = engine_->TakeWorkspace();
  Begin();
  std::vector<uint32_t> waiting(requests_);
  std::iota(waiting.begin(), waiting.end(), 0);
  while (!waiting.empty()) {
    SharedAllocation charge;
    Dispatch(OpenSome(waiting, charge));
  }
  idle_openings_.clear();
  engine_->tiles().Shrink();
  engine_->GiveBack(std::move(workspace_));
  caller_ = nullptr;
  visit_ = nullptr;
  return {};
}

void Course::OpenInParallel(size_t count, absl::FunctionRef<bool(size_t, Opening&)> open, bool long_calls) {
  const ThreadPool& threads = engine_->threads();
  // Waking a thread takes longer than opening a few small files.
  const size_t per_task =
      long_calls ? 1 : std::clamp<size_t>(CeilDiv(count, threads.threads()), 8, kMostRequestsPerTask);
  threads.InShares()(CeilDiv(count, per_task), [&](size_t task) {
    std::unique_ptr<Opening> opening;
    if (const std::scoped_lock lock(opening_mutex_); !idle_openings_.empty()) {
      opening = std::move(idle_openings_.back());
      idle_openings_.pop_back();
    }
    if (opening == nullptr) opening = std::make_unique<Opening>(engine_->executor());
    for (size_t i = task * per_task; i < std::min((task + 1) * per_task, count) && open(i, *opening);) ++i;
    const std::scoped_lock lock(opening_mutex_);
    idle_openings_.push_back(std::move(opening));
  });
}

// Opens requests until they hold a wave's share of the host's memory, and takes those out of `waiting`.
std::vector<uint32_t> Course::OpenSome(std::vector<uint32_t>& waiting, SharedAllocation& charge) {
  const HostStage timer(opening_, costs_);
  std::vector<uint64_t> held(waiting.size(), kNotOpened);
  std::atomic<uint64_t> total = 0;
  OpenInParallel(waiting.size(), [&](size_t i, Opening& opening) {
    if (total.load(std::memory_order_relaxed) > limits_.table_bytes) return false;
    const Result<uint64_t> bytes = Guarded([&] { return Open(waiting[i], opening); });
    if (!bytes.ok()) StatusOf(waiting[i]) = bytes.status();
    held[i] = bytes.ok() && *bytes > kFreeOpenBytes ? *bytes : 0;
    if (held[i] != 0) total += held[i];
    return true;
  });
  if (total != 0) charge = ChargeOpened(waiting, held);
  std::vector<uint32_t> opened;
  std::vector<uint32_t> rest;
  opened.reserve(waiting.size());
  for (size_t i = 0; i < waiting.size(); ++i) (held[i] == kNotOpened ? rest : opened).push_back(waiting[i]);
  waiting = std::move(rest);
  return opened;
}

SharedAllocation Course::ChargeOpened(std::span<const uint32_t> requests, std::span<const uint64_t> held) {
  uint64_t total = 0;
  for (const uint64_t bytes : held) total += bytes != kNotOpened ? bytes : 0;
  Result<SharedAllocation> charge = Acquire({Memory::kHost, total, kChargeOnly});
  if (charge.ok()) return *std::move(charge);
  std::vector<std::pair<uint64_t, uint32_t>> by_size;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (held[i] != kNotOpened && held[i] != 0) by_size.emplace_back(held[i], requests[i]);
  }
  std::ranges::sort(by_size);
  for (; !charge.ok() && !by_size.empty(); by_size.pop_back()) {
    Fail(by_size.back().second, charge.status());
    total -= by_size.back().first;
    charge = Acquire({Memory::kHost, total, kChargeOnly});
  }
  return charge.ok() ? *std::move(charge) : nullptr;
}

Result<SharedAllocation> Course::Acquire(const MemoryRequest& request) {
  Result<SharedAllocation> allocation = engine_->scheduler().Acquire(request);
  if (allocation.ok() || request.size > engine_->executor().pools().BudgetOf(request.memory)) return allocation;
  Drain();
  for (const uint32_t failed : std::exchange(newly_failed_, {})) Withhold(failed);
  GoAlone();
  return engine_->scheduler().Acquire(request);
}

bool Course::GoAlone() {
  workspace_->DropTables();
  return visit_->GoAlone();
}

bool Course::Cancelled() {
  cancelled_ = cancelled_ || (caller_->options.cancelled && caller_->options.cancelled());
  return cancelled_;
}

void Course::Fail(size_t request, const Status& status) {
  if (status.ok() || !StatusOf(request).ok()) return;
  StatusOf(request) = status;
  newly_failed_.push_back(static_cast<uint32_t>(request));
}

void Course::Fail(RequestState& request, const Status& status) {
  request.failed = request.failed || !status.ok();
  Fail(request.index, status);
}

void Course::Run(std::span<Piece* const> pieces) {
  std::vector<Piece*> fitting;
  fitting.reserve(pieces.size());
  for (Piece* piece : pieces) AddPiece(*piece, fitting);
  if (!std::ranges::is_sorted(fitting, {}, &Piece::kind)) std::ranges::stable_sort(fitting, {}, &Piece::kind);
  for (auto first = fitting.begin(); first != fitting.end();) {
    const auto end = std::ranges::upper_bound(first, fitting.end(), (*first)->kind, {}, &Piece::kind);
    Cut({std::exchange(first, end), end});
  }
}

// Adds the piece, or the smaller ones that take its place.
void Course::AddPiece(Piece& piece, std::vector<Piece*>& pieces) {  // NOLINT(misc-no-recursion)
  if (piece.request->failed) return;
  const bool large = piece.cost.Exceeds(limits_) || piece.cost.samples > most_samples_;
  const size_t first = split_pieces_.size();
  if ((large || piece.cost.samples > limits_.samples) &&
      piece.Split(large ? SplitReason::kLarge : SplitReason::kLong, split_pieces_)) {
    for (size_t i = first, end = split_pieces_.size(); i < end; ++i) AddPiece(*split_pieces_[i], pieces);
  } else if (piece.parts != 0) {
    pieces.push_back(&piece);
  }
}

// Cuts pieces of one kind into the fewest waves that fit, of about equal size.
void Course::Cut(std::span<Piece* const> pieces) {
  std::vector<double> shares(pieces.size());
  std::ranges::transform(pieces, shares.begin(), [&](const Piece* piece) { return piece->cost.ShareOf(limits_); });
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  const auto end_of_wave = [&](size_t end, double enough) {
    double share = shares[end++];
    while (end < pieces.size() && share < enough && share + shares[end] <= 1) share += shares[end++];
    return end;
  };
  double waves = 0;
  for (size_t first = 0; first < pieces.size(); first = end_of_wave(first, 1)) ++waves;
  // A hair less than an even share, so that rounding does not add a piece to a wave that has its share.
  const double even = waves <= 1 ? 1 : total / waves - 1e-9;
  for (size_t first = 0, end = 0; first < pieces.size(); first = end) {
    end = end_of_wave(first, even);
    const std::span<Piece* const> wave = pieces.subspan(first, end - first);
    StartOrHalve({wave.begin(), wave.end()});
  }
}

void Course::StartOrHalve(std::vector<Piece*> pieces) {  // NOLINT(misc-no-recursion)
  std::erase_if(pieces, [](const Piece* piece) { return piece->request->failed; });
  if (pieces.empty()) return;
  const Status status = TryWave(pieces);
  if (status.code() == StatusCode::kOutOfMemory) {
    if (Halve(pieces)) return;
    if (GoAlone()) return StartOrHalve(std::move(pieces));
  }
  for (size_t p = 0; !status.ok() && p < pieces.size(); ++p) Fail(*pieces[p]->request, status);
}

// The wave uses the piece, and so is waited for whatever happens.
Status Course::RunAlone(Piece& piece) {
  Status status = Guarded([&] { return TryWave(std::array{&piece}); });
  Drain();
  return status;
}

Status Course::TryWave(std::span<Piece* const> pieces) {
  std::vector<std::pair<uint64_t, uint64_t>> counted;
  counted.reserve(pieces.size());
  for (const Piece* piece : pieces) counted.emplace_back(piece->request->blocks, piece->request->work);
  Status status = Guarded([&] { return Start(pieces); });
  workspace_->wave.Release();
  // The CPU has done the wave's work by now, and finishing it frees its memory for the next.
  if (status.ok() && !waves_.empty() && engine_->executor().traits().backend == Backend::kCpu)
    waves_.back().wave->Wait();
  Collect();
  if (status.code() == StatusCode::kOutOfMemory) {
    workspace_->DropTables();
    for (size_t p = 0; p < pieces.size(); ++p)
      std::tie(pieces[p]->request->blocks, pieces[p]->request->work) = counted[p];
  }
  return status;
}

// Estimates may fall short, and the caller may hold most of a budget. This gives false if the wave is as small as can
// be.
bool Course::Halve(std::span<Piece* const> pieces) {  // NOLINT(misc-no-recursion)
  if (const auto middle = pieces.begin() + std::ssize(pieces) / 2; middle != pieces.begin()) {
    StartOrHalve({pieces.begin(), middle});
    StartOrHalve({middle, pieces.end()});
    return true;
  }
  const size_t first = split_pieces_.size();
  if (!pieces[0]->request->failed && !pieces[0]->Split(SplitReason::kOutOfMemory, split_pieces_)) return false;
  for (size_t i = first, end = split_pieces_.size(); i < end; ++i) {
    if (split_pieces_[i]->parts != 0) StartOrHalve({split_pieces_[i].get()});
  }
  return true;
}

Status Course::Start(std::span<Piece* const> pieces) {
  if (Cancelled()) return Failure(StatusCode::kCancelled, "the batch was cancelled");
  PlanWave(pieces);
  StartedWave started;
  uint64_t kept_bytes = 0;
  for (const Piece* piece : pieces) {
    if (piece->request->failed) continue;
    kept_bytes += piece->cost.table_bytes;
    if (started.requests.empty() || started.requests.back() != piece->request->index)
      started.requests.push_back(piece->request->index);
  }
  if (started.requests.empty()) {
    workspace_->DropTables();
    return {};
  }
  Wave& wave = workspace_->wave;
  if (const HostStage timer(Stage::kPlan, costs_); !wave.Place())
    return Failure(StatusCode::kOutOfMemory, "out of memory: the smallest part of the work needs more than 4 GiB");
  J2K_TRY(engine_->Charge(*workspace_));
  // The entry is made first, so that a wave cannot be started and then lost.
  StartedWave& entry = waves_.emplace_back(std::move(started));
  Result<std::shared_ptr<RunningWave>> running = Guarded([&] {
    return engine_->scheduler().Start(caller_->tag, [&] {
      return RunningWave::Start(wave, kept_bytes, engine_->executor(), engine_->threads(), *caller_);
    });
  });
  if (!running.ok()) {
    waves_.pop_back();
    return running.status();
  }
  entry.wave = *std::move(running);
  engine_->turns().NoteWave();
  return {};
}

void Course::PlanWave(std::span<Piece* const> pieces) {
  const TraceRange range(Stage::kPlan);
  const Stopwatch watch;
  PlanOptions options = engine_->executor().traits().plan;
  options.timings = caller_->options.timings;
  workspace_->wave.Plan(pieces, options, engine_->threads());

  // Each thread goes back and forth between parsing and planning, so the time is split as theirs was.
  std::chrono::duration<double> parsing{};
  std::chrono::duration<double> both = std::chrono::nanoseconds(1);
  for (const auto& tables : workspace_->wave.tables()) {
    parsing += tables->parse_time;
    both += tables->total_time;
    for (const PlanNote& note : tables->notes) {
      Fail(*note.request, note.failure);
      TakeNote(note.request->index, note);
    }
  }
  const double time = watch.Milliseconds();
  costs_.AddTime(Stage::kParse, time * (parsing / both));
  costs_.AddTime(Stage::kPlan, time * (1 - parsing / both));
}

void Course::Collect() {
  while (!waves_.empty() && waves_.front().wave->finished()) {
    const StartedWave started = std::move(waves_.front());
    waves_.pop_front();
    const Status status = Guarded([&] {
      Finish(started);
      return Status();
    });
    for (size_t i = 0; !status.ok() && i < started.requests.size(); ++i) Fail(started.requests[i], status);
  }
}

// The device has made the same pixels of a flagged tile as the host would have. Only the words come from the host.
void Course::TakeTiles(std::span<const BlockOrigin> origins, std::span<const TileResult> tiles) {
  struct Flagged {
    uint32_t request;
    std::vector<uint32_t> tiles{};
    bool failed = false;
    PlanNote note{};
  };
  std::vector<Flagged> flagged;
  for (size_t i = 0; i < tiles.size(); ++i) {
    const uint32_t request = origins[i].request;
    AddWork(request, tiles[i].work);
    if (tiles[i].flags == 0) continue;
    if (flagged.empty() || flagged.back().request != request) flagged.push_back({request});
    flagged.back().tiles.push_back(origins[i].tile);
    flagged.back().failed = flagged.back().failed || (tiles[i].flags & TileResult::kFailed) != 0;
  }
  engine_->threads()(flagged.size(), [&](size_t i) { flagged[i].note = Reread(flagged[i].request, flagged[i].tiles); });
  for (const Flagged& own : flagged) {
    Fail(own.request, own.note.failure);
    TakeNote(own.request, own.note);
    // That happens only if the caller has changed the bytes, which were borrowed.
    if (own.failed) Fail(own.request, Failure(StatusCode::kIoError, "the file has changed while it was decoded"));
  }
}

void Course::Finish(const StartedWave& started) {
  RunningWave::Outcome outcome = started.wave->TakeOutcome();
  costs_.Add(outcome.costs);
  TakeTiles(started.wave->layout().origins, outcome.tiles);
  for (const auto& [request, status] : outcome.failures) Fail(request, status);
  const std::span<const JobTables::Coder> coders = started.wave->layout().coders;
  for (size_t i = 0; i < coders.size(); ++i) {
    RunningWave::Output& output = outcome.outputs[i];
    Fail(coders[i].request, output.status);
    if (!StatusOf(coders[i].request).ok() || !outcome.status.ok()) continue;
    Buffer bytes = output.memory != nullptr ? Access::MakeBuffer(std::move(output.memory), 0, output.size)
                                            : Access::MakeBuffer(outcome.memory, output.offset, output.size);
    Fail(coders[i].request, coders[i].piece->Deliver(std::move(bytes)));
  }
  if (outcome.status.ok()) return;
  for (const uint32_t request : started.requests) Fail(request, outcome.status);
}

// No wave's last run is waited for until all are queued.
void Course::Drain() {
  for (const StartedWave& started : waves_) started.wave->WaitForHeaders();
  for (const StartedWave& started : waves_) started.wave->Wait();
  Collect();
}

bool Course::Poll() noexcept {
  if (done_ || !engine_->executor().pools().InOwnProcess()) return true;
  const bool parts_are_done = PollParts();
  return std::ranges::count_if(waves_, [](const StartedWave& started) { return started.wave->Poll(); }) ==
             std::ssize(waves_) &&
         parts_are_done;
}

void Course::Wait() noexcept {
  if (std::exchange(done_, true)) return;
  const Status status = Guarded([&] {
    J2K_TRY(engine_->CheckProcess());
    Drain();
    shapes_.Release();
    End();
    report_ = costs_.Report(timed_stages_);
    return Status();
  });
  for (size_t i = 0; i < requests_; ++i) {
    if (!status.ok()) StatusOf(i) = Guarded([&] { return Status(status); });
    if (!StatusOf(i).ok()) Withhold(i);
  }
}

}  // namespace j2k
