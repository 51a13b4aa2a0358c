// The one course that every batch takes, whatever its operation.
//
//   1. Open each request, in parallel. That gives pieces, each with a kind and an estimated cost.
//   2. Cut the pieces of each kind into even waves.
//   3. Plan a wave's pieces into job tables, in parallel.
//   4. Place the tables in an arena, and write them. A wave that does not fit is halved.
//   5. Run the wave.
//   6. Finish it: read its statuses, and deliver what it has made.
//
// An operation supplies step 1 as a subclass, and steps 3 and 6 as its kinds of Piece.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "src/batch/access.h"
#include "src/batch/batch_shapes.h"
#include "src/batch/engine.h"
#include "src/batch/running_wave.h"
#include "src/batch/surfaces.h"
#include "src/transcode/file_rewriter.h"

namespace j2k {

// What one thread remembers as it opens a batch's requests: where addresses lie, and its last shape.
struct Opening {
  explicit Opening(const Executor& executor) : inputs(executor), outputs(executor) {}

  Locator inputs;
  Locator outputs;
  ShapeMemo shapes;
  PlainInput cell;  // For a TileLookup.
  RewriterSlot rewriter;
  Surface surface;  // For an input that is being checked.
};

class Course {
 public:
  Course(const Course&) = delete;
  Course& operator=(const Course&) = delete;
  virtual ~Course() = default;  // A subclass calls Wait in its own, since the waves use its pieces.

  // Takes every request as far as it can go without waiting. What the subclass was given is not needed afterwards.
  Status Submit(const BatchOptions& options);
  bool Poll() noexcept;
  void Wait() noexcept;

  [[nodiscard]] const BatchReport& report() const { return report_; }

 protected:
  // `opening` is the stage that opening a request counts as. `timed_stages` are those to report, in order.
  Course(std::shared_ptr<Engine> engine, size_t requests, Stage opening, std::span<const Stage> timed_stages)
      : engine_(std::move(engine)),
        requests_(requests),
        opening_(opening),
        timed_stages_(timed_stages),
        shapes_(engine_->shapes(), engine_->executor().traits().plan.route, requests) {}

  [[nodiscard]] Engine& engine() const { return *engine_; }
  [[nodiscard]] Costs& costs() { return costs_; }
  // Counts a batch that has been waited for as a part of this one.
  void AddCostsOf(const Course& part) { costs_.Add(part.costs_); }

  // The rest are for use during Submit.
  [[nodiscard]] const Caller& caller() const { return *caller_; }
  [[nodiscard]] Workspace& workspace() const { return *workspace_; }
  [[nodiscard]] BatchShapes& shapes() { return shapes_; }
  // Calls open(i, opening) for each i below `count`, in parallel, until a thread's call gives false. A thread takes
  // several calls at once, or one if they are `long_calls`.
  void OpenInParallel(size_t count, absl::FunctionRef<bool(size_t, Opening&)> open, bool long_calls = false);
  // Charges for what these requests hold. Those that hold the most fail, until the rest fit.
  SharedAllocation ChargeOpened(std::span<const uint32_t> requests, std::span<const uint64_t> held);
  // Takes pieces through steps 2 to 5.
  void Run(std::span<Piece* const> pieces);
  // Runs a piece as a wave of its own, and finishes it. If the wave cannot start, this gives why, and leaves it to the
  // caller to fail the request.
  Status RunAlone(Piece& piece);
  // As Scheduler::Acquire, but before it fails it frees what the batch can spare, and waits for other threads' calls.
  // It must not be called during Run.
  Result<SharedAllocation> Acquire(const MemoryRequest& request);
  // As Turns::Visit::GoAlone.
  bool GoAlone();
  // A piece with more samples than this is split even where that has a cost.
  [[nodiscard]] uint64_t most_samples() const { return most_samples_; }
  // Waits for the batch's waves so far, and finishes them.
  void Drain();
  void Fail(RequestState& request, const Status& status);

 private:
  struct StartedWave {
    std::shared_ptr<RunningWave> wave;
    std::vector<uint32_t> requests;
  };

  // Called once, before any request is opened.
  virtual void Begin() {}
  // Called once, when all waves have been finished.
  virtual void End() {}
  // As Poll, for any batches that are parts of this one. End waits for those.
  virtual bool PollParts() noexcept { return true; }
  // Step 1, on any thread. It gives the host memory that the request holds until Dispatch returns.
  virtual Result<uint64_t> Open(uint32_t request, Opening& opening) = 0;
  // Calls Run with the pieces of these requests, which have been opened, or have failed to.
  virtual void Dispatch(std::span<const uint32_t> requests) = 0;
  virtual void TakeNote(uint32_t /*request*/, const PlanNote& /*note*/) {}
  // These two are for tiles that have templates, once their wave has ended. The second runs on any thread, and finds
  // what planning those tiles on the host would have.
  virtual void AddWork(uint32_t /*request*/, uint64_t /*work*/) {}
  virtual PlanNote Reread(uint32_t /*request*/, std::span<const uint32_t> /*tiles*/) { return {}; }

  [[nodiscard]] virtual Status& StatusOf(size_t request) noexcept = 0;
  // Takes back the memory that the library holds for a request that failed, and that no wave is using.
  virtual void Withhold(size_t /*request*/) noexcept {}

  std::vector<uint32_t> OpenSome(std::vector<uint32_t>& waiting, SharedAllocation& charge);
  void AddPiece(Piece& piece, std::vector<Piece*>& pieces);
  void Cut(std::span<Piece* const> pieces);
  void StartOrHalve(std::vector<Piece*> pieces);
  bool Halve(std::span<Piece* const> pieces);
  // Starts a wave, or leaves its pieces as they were.
  Status TryWave(std::span<Piece* const> pieces);
  bool Cancelled();
  Status Start(std::span<Piece* const> pieces);
  void PlanWave(std::span<Piece* const> pieces);
  // Finishes the waves that have ended, from the oldest on.
  void Collect();
  void Finish(const StartedWave& started);
  void TakeTiles(std::span<const BlockOrigin> origins, std::span<const TileResult> tiles);
  void Fail(size_t request, const Status& status);

  std::shared_ptr<Engine> engine_;
  size_t requests_;
  Stage opening_;
  std::span<const Stage> timed_stages_;
  BatchShapes shapes_;
  std::mutex opening_mutex_;
  std::vector<std::unique_ptr<Opening>> idle_openings_;  // They last only while the batch is submitted.
  const Caller* caller_ = nullptr;
  Turns::Visit* visit_ = nullptr;
  bool cancelled_ = false;
  std::unique_ptr<Workspace> workspace_;
  PieceCost limits_;
  uint64_t most_samples_ = UINT64_MAX;
  std::vector<uint32_t> newly_failed_;  // These requests have not been withheld yet.
  OwnedPieces split_pieces_;
  std::deque<StartedWave> waves_;
  Costs costs_;
  BatchReport report_;
  bool done_ = false;
};

// What a Ticket is a handle to. T has a `status` and a `backend`.
template <class T>
class Batch : public Course {
 public:
  [[nodiscard]] std::span<T> results() { return results_; }

 protected:
  Batch(std::shared_ptr<Engine> engine, size_t count, Stage opening, std::span<const Stage> timed_stages)
      : Course(std::move(engine), count, opening, timed_stages), results_(count) {
    for (T& result : results_) result.backend = this->engine().executor().traits().backend;
  }
  // `used` are the results of an earlier batch. Opening a request must then replace all of its result.
  Batch(std::shared_ptr<Engine> engine, size_t count, Stage opening, std::span<const Stage> timed_stages,
        std::vector<T> used)
      : Course(std::move(engine), count, opening, timed_stages), results_(std::move(used)) {
    results_.resize(count);
  }

  std::vector<T> TakeResults() noexcept { return std::move(results_); }

 private:
  Status& StatusOf(size_t request) noexcept final { return results_[request].status; }

  std::vector<T> results_;
};

// Submits a batch, and gives its ticket.
template <class T>
Result<Ticket<T>> SubmitBatch(std::unique_ptr<Batch<T>> batch, const BatchOptions& options) {
  J2K_TRY(batch->Submit(options));
  return Access::MakeTicket(std::move(batch));
}

// The result of a request that makes nothing but its status.
struct BareResult {
  Status status;
  Backend backend = Backend::kAuto;
};

}  // namespace j2k
