#include "src/batch/encode_wave.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "src/base/guard.h"

namespace j2k {
namespace {

constexpr size_t kCopyTask = size_t{512} << 10;

}  // namespace

EncodeWave::EncodeWave(std::vector<std::unique_ptr<EncodeItem>> items, Memory memory, Executor& executor,
                       const ThreadPool& threads, Wave* source)
    : items_(std::move(items)),
      memory_(memory),
      executor_(executor),
      threads_(threads),
      source_(source),
      placed_(items_, executor.traits().plan.for_warps, source != nullptr ? &source->layout() : nullptr,
              threads.InShares()),
      outputs_(items_.size()),
      assemblies_(items_.size()) {}

void EncodeWave::Release() {
  out_.reset();
  items_.clear();
}

void EncodeWave::Begin(std::unique_ptr<EncodeQueue> queue) {
  queue_ = std::move(queue);
  Try([&] {
    {
      const HostStage timer(Stage::kUpload, outcome_.costs);
      placed_.Write(queue_->mirror(), queue_->arena_address(), threads_.InShares());
    }
    J2K_TRY(queue_->Transform());
    if (source_ != nullptr) {
      source_origins_ = source_->layout().origins;
      J2K_ASSIGN(source_faults_, queue_->Decode(*source_, threads_));
    }
    return queue_->CodeBlocks();
  });
}

void EncodeWave::Try(absl::FunctionRef<Status()> step) noexcept {
  outcome_.status = Guarded(step);
  if (outcome_.status.ok()) return;
  queue_.reset();
  tables_.reset();
  out_.reset();
  state_ = State::kFinished;
}

bool EncodeWave::Poll() noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  while (lock.owns_lock() && !finished() && queue_->Ready()) Try([&] { return Advance(); });
  return finished();
}

void EncodeWave::WaitForHeaders() noexcept {
  const std::scoped_lock lock(mutex_);
  while (state_ == State::kCoding) Try([&] { return Advance(); });
}

const WaveOutcome& EncodeWave::Wait() noexcept {
  const std::scoped_lock lock(mutex_);
  while (!finished()) Try([&] { return Advance(); });
  return outcome_;
}

Status EncodeWave::Advance() {
  J2K_TRY(queue_->Wait());
  if (state_ == State::kCoding) return PackItems() ? StartCompaction() : queue_->CodeBlocks();
  if (!staged_out_.empty()) {
    const HostStage timer(Stage::kReadback, outcome_.costs);
    threads_(CeilDiv(staged_out_.size(), kCopyTask), [&](size_t task) {
      const size_t begin = task * kCopyTask;
      std::memcpy(out_->data() + begin, staged_out_.data() + begin, std::min(kCopyTask, staged_out_.size() - begin));
    });
  }
  queue_.reset();
  tables_.reset();
  state_ = State::kFinished;
  return {};
}

// False if some item wants another pass.
bool EncodeWave::PackItems() {
  const HostStage timer(Stage::kHeaders, outcome_.costs);
  uint8_t* mirror = queue_->mirror();
  for (const auto& [item, status] : ExplainFaults(source_faults_, source_origins_))
    outputs_[item] = {.status = status, .packed = true};
  ForEachItem(items_.size(), threads_.InShares(), [&](size_t i) {
    Output& output = outputs_[i];
    if (output.packed) return;
    const CodedBlocks coded{
        {reinterpret_cast<const CodedBlock*>(mirror + layout().coded.offset) + placed_.of(i).first_block,
         items_[i]->tables.blocks.size()},
        mirror + placed_.of(i).lists};
    const Result<bool> packed =
        mirror[layout().faults.offset + i] == 0
            ? items_[i]->Pack(coded)
            : InvalidArgument("a sample lies outside the range of its channel's depth and sign");
    output.status = packed.status();
    output.packed = !packed.ok() || *packed;
    if (!output.packed) return items_[i]->Quantize(placed_.BandsOf(i, mirror));
    if (packed.ok()) assemblies_[i] = std::move(items_[i]->assembly);
    items_[i].reset();  // While this thread has it in its cache.
  });
  if (std::ranges::all_of(outputs_, &Output::packed)) return true;
  for (size_t i = 0; i < items_.size(); ++i) {
    if (outputs_[i].packed) std::ranges::fill(placed_.BandsOf(i, mirror), BandCoding{});
  }
  return false;
}

Status EncodeWave::StartCompaction() {
  struct Start {
    size_t job, header;
  };
  std::vector<Start> starts;
  starts.reserve(items_.size());
  Start next{};
  size_t size = 0;
  for (size_t i = 0; i < items_.size(); ++i) {
    const Assembly& assembly = assemblies_[i];
    starts.push_back(next);
    next = {next.job + assembly.copies().size(), next.header + assembly.headers().size()};
    outputs_[i].size = assembly.size();
    outputs_[i].offset = std::exchange(size, size + assembly.size());
  }
  if (size > UINT32_MAX) return Unsupported("more than 4 GiB of output from one wave");

  // Nothing here may wait for other waves, which may themselves be waiting for this one.
  const bool on_device = executor_.traits().own_memory == Memory::kDevice;
  const bool staged = on_device && memory_ == Memory::kHost;
  const size_t table_bytes = RoundUp(next.job * sizeof(CopyJob) + next.header, 256);
  J2K_ASSIGN(tables_, executor_.pools().Acquire(
                          {on_device ? Memory::kPinned : Memory::kHost, table_bytes + (staged ? size : 0)}));
  J2K_ASSIGN(out_, executor_.pools().Acquire({memory_, size}));
  outcome_.costs.Count(*tables_);
  outcome_.costs.Count(*out_);
  {
    const HostStage timer(Stage::kHeaders, outcome_.costs);
    auto* jobs = reinterpret_cast<CopyJob*>(tables_->data());
    ForEachItem(items_.size(), threads_.InShares(), [&](size_t i) {
      const Assembly assembly = std::move(assemblies_[i]);
      std::ranges::copy(assembly.headers(), tables_->data() + next.job * sizeof(CopyJob) + starts[i].header);
      const std::array bases = {placed_.of(i).slots, static_cast<uint32_t>(starts[i].header),
                                placed_.of(i).first_block};
      std::ranges::transform(assembly.copies(), jobs + starts[i].job, [&](CopyJob job) {
        job.from += bases[static_cast<size_t>(job.kind)];
        job.to += static_cast<uint32_t>(outputs_[i].offset);
        return job;
      });
    });
  }
  uint8_t* to = staged ? tables_->data() + table_bytes : out_->data();
  if (staged) staged_out_ = {to, size};
  state_ = State::kCompacting;
  return size == 0
             ? Status()
             : queue_->Compact({tables_->data(), static_cast<uint32_t>(next.job), table_bytes, to, size, memory_});
}

}  // namespace j2k
