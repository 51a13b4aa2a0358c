// Taking files through the library in batches. While one is submitted, the next is read and the two before it are
// written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/executor.h"
#include "tools/cli/tasks.h"

namespace j2k::cli {

inline constexpr size_t kBatchesAlive = 3;

// The most memory that the pixels and the inputs of a batch take, unless it is a single piece.
uint64_t BatchBytes(const ContextOptions& options);

// The most pieces that a batch of these many files has, so that the process does not run out of descriptors. It raises
// the process's limit on them as far as it may.
size_t BatchPieces(size_t files);

// Calls `work` on a new thread, or at once if the system has none to give.
template <class Work>
auto RunAside(Work work) {
  const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
  try {
    return std::async(std::launch::async, [task] {
      (*task)();
      return task->get_future().get();
    });
  } catch (const std::system_error&) {
    (*task)();
    return task->get_future();
  }
}

// Calls `work` with 0 to `count` - 1 on several threads, which take the numbers in order.
void ForEach(size_t count, size_t threads, const std::function<void(size_t)>& work);

// A Job is one file, in one or more pieces. It has:
//   a constructor from its Setting and a Task, which throws if the file cannot be done;
//   pieces(), bytes_per_piece() and Request(piece);
//   Deliver(piece, Outcome), which reports to the console, and may wait for the pieces before that one;
//   ended(), which stops its further pieces;
//   Successor(), if one task can have several jobs, which gives the next or null;
//   and, if it has slow work to do before Request(), Load(). That may end it too.
template <class Job>
class Batches {
 public:
  using Setting = typename Job::Setting;

  Batches(const Setting& setting, std::span<Task> tasks)
      : setting_(setting),
        options_(setting.command.common),
        threads_(ThreadCount(options_.context)),
        most_bytes_(BatchBytes(options_.context)),
        most_pieces_(BatchPieces(tasks.size())),
        tasks_(tasks) {}

  void Run(const Context& context, Timings& timings) {
    std::deque<std::future<BatchReport>> writing;
    const auto drain_to = [&](size_t count) {
      for (; writing.size() > count; writing.pop_front()) timings.Add(writing.front().get());
    };
    for (Batch batch = Next(); !batch.empty();) {
      std::future<Batch> next = RunAside([this] { return Next(); });
      drain_to(kBatchesAlive - 1);
      Submitted ticket = Submit(context, batch);
      writing.push_back(RunAside(
          [done = Flight{std::move(batch), std::move(ticket)}, this]() mutable { return Write(std::move(done)); }));
      batch = next.get();
    }
    drain_to(0);
  }

 private:
  struct Piece {
    std::shared_ptr<Job> job;
    size_t index = 0;
    uint64_t bytes = 0;
  };

  using Batch = std::vector<Piece>;
  using Outcome = typename Job::Outcome;
  using Submitted = Result<Ticket<Outcome>>;

  // The ticket borrows from the batch's jobs, so it is destroyed first.
  struct Flight {
    Batch batch;
    Submitted ticket;
  };

  // Gives an empty batch at the end.
  Batch Next() {
    Batch batch;
    while (batch.empty() && FindPiece()) {
      batch = Gather();
      if constexpr (requires(Job job) { job.Load(); }) {
        ForEach(batch.size(), threads_, [&](size_t i) { batch[i].job->Load(); });
        std::erase_if(batch, [](const Piece& piece) { return piece.job->ended(); });
      }
    }
    return batch;
  }

  Batch Gather() {
    Batch batch;
    uint64_t bytes = 0;
    while (batch.size() < most_pieces_ && FindPiece()) {
      bytes += next_.bytes;
      if (!batch.empty() && bytes > most_bytes_) break;
      batch.push_back(next_);
      ++next_.index;
    }
    return batch;
  }

  bool FindPiece() {
    if (next_.job && (next_.index == next_.job->pieces() || next_.job->ended())) {
      next_ = FirstPieceOf(SuccessorOf(*next_.job));
    }
    for (; !next_.job && !tasks_.empty(); tasks_ = tasks_.subspan(1)) {
      try {
        task_ = &tasks_.front();
        next_ = FirstPieceOf(std::make_shared<Job>(setting_, *task_));
      } catch (const std::exception& error) {
        setting_.console.Fail(tasks_.front().input.path, Explain(error));
        setting_.console.Advance(1);
      }
    }
    return next_.job != nullptr;
  }

  static std::shared_ptr<Job> SuccessorOf(Job& job) {
    if constexpr (requires { job.Successor(); }) return job.Successor();
    return nullptr;
  }

  [[nodiscard]] Piece FirstPieceOf(const std::shared_ptr<Job>& job) const {
    if (!job) return {};
    return {.job = job, .bytes = job->bytes_per_piece() + task_->input.held_bytes / job->pieces()};
  }

  [[nodiscard]] Submitted Submit(const Context& context, const Batch& batch) const {
    std::vector<decltype(batch[0].job->Request(0))> requests;
    requests.reserve(batch.size());
    for (const Piece& piece : batch) requests.push_back(piece.job->Request(piece.index));
    return context.Submit(requests, {.timings = options_.timings});
  }

  // A piece that waits for the one before it waits for a thread that has already begun.
  [[nodiscard]] BatchReport Write(Flight flight) const {
    const Batch& batch = flight.batch;
    Submitted& ticket = flight.ticket;
    Outcome refused;
    refused.status = ticket.status();
    const std::span<const Outcome> results = ticket.ok() ? ticket->Wait() : std::span<Outcome>();
    ForEach(batch.size(), threads_,
            [&](size_t i) { batch[i].job->Deliver(batch[i].index, ticket.ok() ? results[i] : refused); });
    return ticket.ok() ? ticket->Report() : BatchReport{};
  }

  const Setting& setting_;
  const ConversionOptions& options_;
  size_t threads_;
  uint64_t most_bytes_;
  size_t most_pieces_;
  std::span<Task> tasks_;
  Task* task_ = nullptr;  // That of `next_`.
  Piece next_;
};

}  // namespace j2k::cli
