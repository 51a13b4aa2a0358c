#include "tools/cli/batches.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <thread>

namespace j2k::cli {

// A pooled buffer may be twice the size that was asked for, and even then those of all the batches that are alive leave
// half of the host's budget to work in.
uint64_t BatchBytes(const ContextOptions& options) {
  constexpr uint64_t kMaxBatchBytes = uint64_t{256} << 20;
  const uint64_t budget = options.host_budget != 0 ? options.host_budget : DefaultHostBudget();
  return std::min<uint64_t>(kMaxBatchBytes, budget / (4 * kBatchesAlive));
}

size_t BatchPieces(size_t files) {
  constexpr size_t kMaxBatchPieces = 1024;
  // A job has up to three files open, and three more while it is delivered. One more batch is being read.
  constexpr size_t kDescriptorsPerPiece = 3 * (kBatchesAlive + 1) + 3 * kBatchesAlive;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return 1;
  if (const rlimit raised{limit.rlim_max, limit.rlim_max}; setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  const size_t wanted = std::min(files, kMaxBatchPieces) * kDescriptorsPerPiece;
  size_t unused = 0;
  for (rlim_t descriptor = 0; descriptor < limit.rlim_cur && unused < wanted; ++descriptor) {
    if (fcntl(static_cast<int>(descriptor), F_GETFD) < 0) ++unused;
  }
  return unused == wanted ? kMaxBatchPieces : std::max<size_t>(unused / kDescriptorsPerPiece, 1);
}

void ForEach(size_t count, size_t threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto take = [&] {
    for (size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::jthread> others;
  try {
    while (others.size() + 1 < std::min(threads, count)) others.emplace_back(take);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that did start do it all.
  }
  take();
}

}  // namespace j2k::cli
