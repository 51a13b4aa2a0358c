#include "src/batch/file_reader.h"

#include <algorithm>
#include <bit>

#include "src/base/file_source.h"
#include "src/batch/access.h"

namespace j2k {
namespace {

// A task reads a run of neighbours. Each run costs at least one upload, so there are few of them.
constexpr size_t kRunsPerThread = 2;
constexpr size_t kShortestRun = 8;
// A copy of this size has the bus's whole rate.
constexpr uint64_t kLargestSlab = uint64_t{4} << 20;

// Lays the files of one run side by side in slabs. A file's size is not known until it is open, so each slab is sized
// as if the rest of the run were like the file that needs it.
class SlabCutter {
 public:
  explicit SlabCutter(Pools& pools) : pools_(pools) {}

  // `files_left` counts this one.
  Result<Buffer> Take(uint64_t size, size_t files_left) {
    if (size == 0) return Buffer();
    if (slab_ == nullptr || size > slab_->size() - used_) J2K_TRY(AddSlab(size, files_left));
    return Access::MakeBuffer(slab_, std::exchange(used_, used_ + size), size);
  }

 private:
  // Slabs are powers of two, so that the next batch finds them in the pool. Half of the budget is left for the work.
  Status AddSlab(uint64_t size, size_t files_left) {
    const uint64_t budget = pools_.BudgetOf(Memory::kPinned);
    const uint64_t spare = pools_.Spare(Memory::kPinned);
    const uint64_t room = spare - std::min(spare, budget / 2);
    if (size > room) {
      return Failure(StatusCode::kOutOfMemory, "out of memory: a file of ", size,
                     " bytes would leave less than half of the host budget of ", budget, "; raise host_budget");
    }
    const uint64_t wanted = std::bit_ceil(std::min(SaturatingMultiply(size, files_left), kLargestSlab));
    J2K_ASSIGN(slab_, pools_.Acquire({Memory::kPinned, std::max(size, std::min(wanted, std::bit_floor(room / 8)))}));
    used_ = 0;
    return {};
  }

  Pools& pools_;
  SharedAllocation slab_;
  size_t used_ = 0;
};

Result<Buffer> ReadOneFile(const std::string& path, uint64_t largest, size_t files_left, SlabCutter& slabs) {
  Buffer bytes;
  J2K_TRY(ReadWholeFile(path, [&](uint64_t size) -> Result<std::span<uint8_t>> {
    if (size > largest)
      return Failure(StatusCode::kLimitExceeded, path, " has ", size, " bytes, and at most ", largest, " are read");
    J2K_ASSIGN(bytes, slabs.Take(size, files_left));
    return std::span(bytes.data(), bytes.size());
  }));
  return bytes;
}

}  // namespace

std::vector<FileBytes> ReadIntoPinned(const Engine& engine, std::span<const std::string> paths, uint64_t largest) {
  std::vector<FileBytes> files(paths.size());
  const ThreadPool& threads = engine.threads();
  const size_t run = std::max<size_t>(CeilDiv(paths.size(), kRunsPerThread * threads.threads()), kShortestRun);
  threads.InShares()(CeilDiv(paths.size(), run), [&](size_t task) {
    SlabCutter slabs(engine.executor().pools());
    const size_t end = std::min((task + 1) * run, paths.size());
    for (size_t i = task * run; i < end; ++i) {
      Result<Buffer> bytes = Guarded([&] { return ReadOneFile(paths[i], largest, end - i, slabs); });
      if (bytes.ok()) {
        files[i].bytes = *std::move(bytes);
      } else {
        files[i].status = bytes.status();
      }
    }
  });
  return files;
}

}  // namespace j2k
