#include "src/batch/running_wave.h"

#include <algorithm>
#include <array>
#include <utility>

#include "src/base/guard.h"

namespace j2k {
namespace {

// Runs body(0) to body(count - 1) in a few tasks for each thread.
void ForEachPiece(size_t count, const ThreadPool& threads, absl::FunctionRef<void(size_t)> body) {
  constexpr size_t kMostTasks = 64;
  const size_t size = CeilDiv(std::max<size_t>(count, 1), kMostTasks);
  threads.InShares()(CeilDiv(count, size), [&](size_t task) {
    for (size_t i = task * size; i < std::min(count, (task + 1) * size); ++i) body(i);
  });
}

}  // namespace

Result<std::shared_ptr<RunningWave>> RunningWave::Start(const Wave& wave, uint64_t kept_bytes, Executor& executor,
                                                        const ThreadPool& threads, const Caller& caller) {
  auto running = std::make_shared<RunningWave>(wave.layout(), executor, threads);
  const WaveLayout& layout = running->layout_;
  Costs& costs = running->outcome_.costs;
  J2K_ASSIGN(running->queue_, executor.MakeQueue(layout, caller, costs));
  if (layout.codes()) J2K_TRY(running->ReserveOutput(kept_bytes));
  costs.counts.waves = 1;
  // The device counts the blocks of tiles that have templates.
  if (layout.tiles.jobs.count == 0) costs.counts.blocks = (layout.codes() ? layout.coding : layout.decoding).jobs.count;
  costs.counts.tiles_on_host = layout.routes.on_host;
  costs.counts.tiles_on_device = layout.routes.on_device;
  costs.counts.tiles_from_templates = layout.routes.from_templates;
  {
    const HostStage timer(Stage::kUpload, costs);
    wave.Write(running->queue_->mirror(), running->queue_->arena_address(), threads);
  }
  J2K_TRY(running->queue_->Run(wave.tables()));
  return running;
}

// The outputs are taken later, when the wave cannot wait for others, which may themselves be waiting for it.
Status RunningWave::ReserveOutput(uint64_t kept_bytes) {
  outcome_.outputs.resize(layout_.coders.size());
  assemblies_.resize(layout_.coders.size());
  const Memory memory = layout_.kind.output;
  const uint64_t bytes = layout_.output_bytes;
  const bool has_device = executor_.traits().own_memory == Memory::kDevice;
  // A device's output reaches pageable memory through pinned memory.
  const bool copied = CopiesApart() || (has_device && memory == Memory::kHost);
  const uint64_t on_host = kept_bytes + (memory == Memory::kDevice ? 0 : bytes) + (copied ? bytes : 0);
  J2K_ASSIGN(host_reserve_, executor_.pools().Acquire({Memory::kHost, on_host, kChargeOnly}));
  if (!has_device) return {};
  // The device puts the outputs together in the wave's scratch memory, if they fit there.
  const uint64_t compaction = kept_bytes + bytes;
  const uint64_t on_device =
      (memory == Memory::kDevice ? bytes : 0) + (compaction > layout_.scratch.count ? compaction : 0);
  if (on_device == 0) return {};
  J2K_ASSIGN(device_reserve_, executor_.pools().Acquire({Memory::kDevice, on_device, kChargeOnly}));
  return {};
}

bool RunningWave::Poll() noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  while (lock.owns_lock() && !finished() && queue_->Ready()) Advance();
  return finished();
}

void RunningWave::WaitForHeaders() noexcept {
  const std::scoped_lock lock(mutex_);
  while (state_ == State::kRunning) Advance();
}

void RunningWave::Wait() noexcept {
  const std::scoped_lock lock(mutex_);
  while (!finished()) Advance();
}

RunningWave::Outcome RunningWave::TakeOutcome() noexcept {
  const std::scoped_lock lock(mutex_);
  return std::move(outcome_);
}

void RunningWave::Advance() noexcept {
  outcome_.status = Guarded([&] { return TakeStep(); });
  if (outcome_.status.ok()) return;
  queue_.reset();
  outcome_.memory.reset();
  Finish();
}

void RunningWave::Finish() noexcept {
  queue_.reset();
  copy_tables_.reset();
  host_reserve_.reset();
  device_reserve_.reset();
  state_ = State::kFinished;
}

Status RunningWave::TakeStep() {
  J2K_TRY(queue_->Wait());
  if (!std::exchange(faults_read_, true)) ReadFaults();
  if (state_ == State::kRunning && layout_.codes()) return PackPieces() ? StartCompaction() : queue_->CodeAgain();
  if (CopiesApart()) CopyApart();
  Finish();
  return {};
}

// One thread takes all of the memory, since the pools have one lock. Each task then copies a stretch of the bytes.
void RunningWave::CopyApart() {
  constexpr size_t kStretch = size_t{512} << 10;
  const HostStage timer(Stage::kReadback, outcome_.costs);
  const std::span<Output> outputs = outcome_.outputs;
  for (Output& output : outputs) {
    if (!output.status.ok()) continue;
    Result<SharedAllocation> own =
        executor_.pools().Acquire({.memory = Memory::kHost, .size = output.size, .reserve = host_reserve_.get()});
    output.status = own.status();
    if (!own.ok()) continue;
    output.memory = *std::move(own);
    outcome_.costs.Count(*output.memory);
  }
  const SharedAllocation joined = std::move(outcome_.memory);
  threads_(CeilDiv(outputs.back().offset + outputs.back().size, kStretch), [&](size_t task) {
    const size_t begin = task * kStretch;
    const size_t end = begin + kStretch;
    for (auto output = std::ranges::upper_bound(outputs, begin, {}, &Output::offset) - 1;
         output != outputs.end() && output->offset < end; ++output) {
      if (output->memory == nullptr) continue;
      const size_t from = std::max(begin, output->offset);
      const size_t to = std::min(end, output->offset + output->size);
      std::copy(joined->data() + from, joined->data() + to, output->memory->data() + (from - output->offset));
    }
  });
}

// A request whose blocks did not decode has nothing to pack.
void RunningWave::ReadFaults() {
  const BlockLayout& blocks = layout_.decoding;
  const TileResult* tiles = queue_->mirror().At<TileResult>(layout_.tiles.results);
  outcome_.tiles.assign(tiles, tiles + layout_.tiles.jobs.count);
  for (const TileResult& tile : outcome_.tiles) outcome_.costs.counts.blocks += tile.jobs;
  outcome_.failures =
      ExplainFaults({queue_->mirror().At<BlockFault>(blocks.results), blocks.jobs.count}, layout_.origins);
  if (outcome_.failures.empty()) return;
  std::ranges::stable_sort(outcome_.failures, {}, &RequestFailure::request);
  for (size_t i = 0; i < outcome_.outputs.size(); ++i) {
    const uint32_t request = layout_.coders[i].request;
    const auto failure = std::ranges::lower_bound(outcome_.failures, request, {}, &RequestFailure::request);
    if (failure != outcome_.failures.end() && failure->request == request)
      outcome_.outputs[i] = {.status = failure->status, .packed = true};
  }
}

std::span<BandCoding> RunningWave::BandsOf(const JobTables::Coder& coder) const {
  return {queue_->mirror().At<BandCoding>(layout_.bands.offset) + coder.bands.offset, coder.bands.count};
}

void RunningWave::PackPiece(size_t index) {
  const JobTables::Coder& coder = layout_.coders[index];
  const ArenaView mirror = queue_->mirror();
  const std::span<const SampleRange> surveys(mirror.At<SampleRange>(layout_.surveys.offset) + coder.surveys.offset,
                                             coder.surveys.count);
  CodedBlocks coded{.jobs = {},
                    .blocks = {},
                    .ranges = surveys.subspan(1),
                    .lists = mirror,
                    .first_band = coder.bands.offset,
                    .classic = layout_.kind.classic};
  if (layout_.kind.templated) {
    coded.packets.emplace(mirror.At<uint32_t>(layout_.files.packets.offset) + coder.packets.offset,
                          coder.packets.count);
  } else {
    coded.jobs = {mirror.At<EncodeJob>(layout_.coding.jobs.offset) + coder.jobs.offset, coder.jobs.count};
    coded.blocks = {mirror.At<CodedBlock>(layout_.coding.results) + coder.jobs.offset, coder.jobs.count};
  }
  const Result<bool> packed = surveys[0].highest == 0
                                  ? coder.piece->Pack(coded, BandsOf(coder), assemblies_[index])
                                  : InvalidArgument("a sample lies outside the range of its channel's depth and sign");
  Output& output = outcome_.outputs[index];
  output.status = packed.status();
  output.packed = !packed.ok() || *packed;
  if (!packed.ok()) assemblies_[index].Clear();
}

bool RunningWave::PackPieces() {
  const HostStage timer(Stage::kHeaders, outcome_.costs);
  const std::span<const Output> outputs = outcome_.outputs;
  ForEachPiece(outputs.size(), threads_, [&](size_t i) {
    if (!outputs[i].packed) PackPiece(i);
  });
  if (std::ranges::all_of(outputs, &Output::packed)) return true;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].packed) std::ranges::fill(BandsOf(layout_.coders[i]), BandCoding{});
  }
  return false;
}

Status RunningWave::StartCompaction() {
  struct Start {
    size_t job;
    size_t header;
  };
  std::vector<Start> starts;
  starts.reserve(assemblies_.size());
  Start next{};
  size_t size = 0;
  for (size_t i = 0; i < assemblies_.size(); ++i) {
    const Assembly& assembly = assemblies_[i];
    starts.push_back(next);
    next = {next.job + assembly.copies().size(), next.header + assembly.headers().size()};
    outcome_.outputs[i].size = assembly.size();
    outcome_.outputs[i].offset = std::exchange(size, size + assembly.size());
  }
  if (size > UINT32_MAX) return Unsupported("more than 4 GiB of output from one wave");

  const Memory reachable = executor_.traits().own_memory == Memory::kDevice ? Memory::kPinned : Memory::kHost;
  const Memory memory = CopiesApart() ? reachable : layout_.kind.output;
  const SharedAllocation& reserve = memory == Memory::kDevice ? device_reserve_ : host_reserve_;
  const size_t packet_places = RoundUp(next.job * sizeof(CopyJob) + next.header, sizeof(uint32_t));
  const size_t table_bytes = RoundUp(packet_places + layout_.files.packets.count * sizeof(uint32_t), 256);
  J2K_ASSIGN(
      outcome_.memory,
      executor_.pools().Acquire({.memory = memory, .size = size, .working = CopiesApart(), .reserve = reserve.get()}));
  J2K_ASSIGN(copy_tables_,
             executor_.pools().Acquire(
                 {.memory = reachable, .size = table_bytes, .working = true, .reserve = host_reserve_.get()}));
  outcome_.costs.Count(*copy_tables_);
  outcome_.costs.Count(*outcome_.memory);
  {
    const HostStage timer(Stage::kHeaders, outcome_.costs);
    auto* jobs = reinterpret_cast<CopyJob*>(copy_tables_->data());
    ForEachPiece(assemblies_.size(), threads_, [&](size_t i) {
      const Assembly assembly = std::move(assemblies_[i]);
      const Extent packets = layout_.coders[i].packets;
      uint32_t* places = reinterpret_cast<uint32_t*>(copy_tables_->data() + packet_places) + packets.offset;
      std::fill_n(places, packets.count, kUnwantedPacket);
      std::ranges::transform(assembly.packet_places(), places,
                             [&](uint32_t place) { return place + static_cast<uint32_t>(outcome_.outputs[i].offset); });
      std::ranges::copy(assembly.headers(), copy_tables_->data() + next.job * sizeof(CopyJob) + starts[i].header);
      std::ranges::transform(assembly.copies(), jobs + starts[i].job, [&](CopyJob job) {
        if (job.kind == CopyKind::kHeaders) job.from += static_cast<uint32_t>(starts[i].header);
        if (job.kind == CopyKind::kHtBlock) job.from += layout_.coders[i].jobs.offset;
        job.to += static_cast<uint32_t>(outcome_.outputs[i].offset);
        return job;
      });
    });
  }
  state_ = State::kCompacting;
  if (size == 0) return {};
  return queue_->Compact({.tables = copy_tables_->data(),
                          .jobs = static_cast<uint32_t>(next.job),
                          .packet_places = packet_places,
                          .table_bytes = table_bytes,
                          .out = outcome_.memory->data(),
                          .out_bytes = size,
                          .memory = memory,
                          .host_reserve = host_reserve_.get(),
                          .device_reserve = device_reserve_.get()});
}

}  // namespace j2k
