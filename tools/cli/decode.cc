// The decode command. While one batch is decoded, the next is opened and the two before it are written.
#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <iostream>
#include <thread>

#include "tools/cli/commands.h"
#include "tools/cli/decode_job.h"
#include "tools/cli/executor.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

constexpr size_t kBatchesAlive = 3;
constexpr size_t kMaxBatchFiles = 1024;
constexpr uint64_t kMaxBatchBytes = uint64_t{256} << 20;

// Rough samples per second on one core. They only decide whether a GPU is worth starting.
constexpr double kCpuClassicRate = 15e6;
constexpr double kCpuHtRate = 60e6;

struct Piece {
  std::shared_ptr<DecodeJob> job;
  size_t index = 0;
};

using Batch = std::vector<Piece>;

// The pixels of a batch. A pooled buffer may be twice the size that was asked for, and even then those of all the
// batches that are alive leave half of the host's budget to work in.
uint64_t BatchBytes(const ContextOptions& options) {
  if (options.host_budget == 0) return kMaxBatchBytes;
  return std::min<uint64_t>(kMaxBatchBytes, options.host_budget / (4 * kBatchesAlive));
}

bool CpuTakesLongerThan(double seconds, const DecodeCommand& command, std::vector<Task>& tasks) {
  for (Task& task : tasks) {
    try {
      const Image image = Open(task.input, command.common.context.limits);
      const PictureInfo picture = imageio::ValueOf(Describe(image, command.decode, Layout::kPlanar));
      const double rate = image.info().coder == Coder::kHt ? kCpuHtRate : kCpuClassicRate;
      seconds -= static_cast<double>(SampleCount(picture)) / rate;
    } catch (const imageio::Error&) {
      continue;  // It is reported in its turn.
    }
    if (seconds < 0) return true;
  }
  return false;
}

// Opens the files in order, and deals their pieces into batches.
class BatchSource {
 public:
  BatchSource(const DecodeSetting& setting, std::span<Task> tasks) : setting_(setting), tasks_(tasks) {}

  // Empty at the end.
  Batch Next() {
    Batch batch;
    uint64_t bytes = 0;
    while (batch.size() < kMaxBatchFiles && FindPiece()) {
      bytes += next_.job->bytes_per_piece();
      if (!batch.empty() && bytes > setting_.piece_bytes) break;
      batch.push_back(next_);
      ++next_.index;
    }
    return batch;
  }

 private:
  bool FindPiece() {
    if (next_.job && (next_.index == next_.job->pieces() || next_.job->failed())) next_ = {};
    for (; !next_.job && !tasks_.empty(); tasks_ = tasks_.subspan(1)) {
      try {
        next_.job = std::make_shared<DecodeJob>(setting_, tasks_.front());
      } catch (const std::exception& error) {
        setting_.console.Fail(tasks_.front().input.path, Explain(error));
        setting_.console.Advance(1);
      }
    }
    return next_.job != nullptr;
  }

  const DecodeSetting& setting_;
  std::span<Task> tasks_;
  Piece next_;
};

Result<DecodeTicket> Submit(const Context& context, const Batch& batch, bool timings) {
  std::vector<DecodeRequest> requests;
  requests.reserve(batch.size());
  for (const Piece& piece : batch) requests.push_back(piece.job->Request(piece.index));
  return context.Submit(requests, {.timings = timings});
}

// Waits for the batch, and writes its pieces on several threads. They take them in order, so a piece that waits for the
// one above it waits for a thread that has already begun.
BatchReport WriteBatch(const Batch& batch, Result<DecodeTicket> ticket, size_t threads) {
  DecodedImage refused;
  refused.status = ticket.status();
  const std::span<const DecodedImage> results = ticket.ok() ? ticket->Wait() : std::span<DecodedImage>();
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < batch.size(); i = next++) {
      batch[i].job->Deliver(batch[i].index, ticket.ok() ? results[i] : refused);
    }
  };
  std::vector<std::jthread> others;
  try {
    while (others.size() + 1 < std::min(threads, batch.size())) others.emplace_back(work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that did start do it all.
  }
  work();
  others.clear();
  return ticket.ok() ? ticket->Report() : BatchReport{};
}

void DecodeAll(const Context& context, const ConversionOptions& options, BatchSource& source, Timings& timings) {
  std::deque<std::future<BatchReport>> writing;
  const auto drain_to = [&](size_t count) {
    for (; writing.size() > count; writing.pop_front()) timings.Add(writing.front().get());
  };
  for (Batch batch = source.Next(); !batch.empty();) {
    std::future<Batch> next = std::async(std::launch::async, &BatchSource::Next, &source);
    drain_to(kBatchesAlive - 1);
    Result<DecodeTicket> ticket = Submit(context, batch, options.timings);
    writing.push_back(
        std::async(std::launch::async, WriteBatch, std::move(batch), std::move(ticket), ThreadCount(options.context)));
    batch = next.get();
  }
  drain_to(0);
}

std::string PictureFormat(const std::string& extension) {
  const std::optional<imageio::Format> format = imageio::FormatOfExtension(extension);
  return format ? imageio::Name(*format) : "";
}

}  // namespace

ExitStatus Run(const DecodeCommand& command) {
  imageio::RemoveUnfinishedFilesOnSignals();
  const ConversionOptions& options = command.common;
  Timings timings;
  Tasks tasks(
      options,
      {.is_input = IsJpeg2000, .output_format = PictureFormat, .output_extensions = imageio::KnownExtensions()});
  const Context context =
      StartExecutor(options.context, [&](double seconds) { return CpuTakesLongerThan(seconds, command, tasks.all()); });
  timings.ExecutorStarted();

  Console console(tasks.all().size(), Console::Progress::kOnTerminal);
  const DecodeSetting setting{.command = command,
                              .tasks = tasks,
                              .console = console,
                              .format = *imageio::FormatOfExtension(tasks.extension()),
                              .piece_bytes = BatchBytes(options.context)};
  BatchSource source(setting, tasks.all());
  DecodeAll(context, options, source, timings);
  const ExitStatus status = console.Finish("decoded", tasks.ignored());
  if (options.timings) timings.Print(context, std::cout);
  return status;
}

}  // namespace j2k::cli
