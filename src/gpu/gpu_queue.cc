#include "src/gpu/gpu_queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "src/gpu/launches.h"

namespace j2k::gpu {
namespace {

constexpr size_t kCopyTask = size_t{512} << 10;

// Rows that have been read back into pinned memory, and belong in pageable memory.
struct StagedRows {
  size_t position;  // Among all such bytes of the step.
  const uint8_t* from;
  PlanePart part;
};

class GpuQueue final : public WaveQueue {
 public:
  GpuQueue(const WaveLayout& layout, const QueueContext& context, SharedAllocation arena, SharedAllocation mirror,
           const Caller& caller, Costs& costs)
      : layout_(layout),
        context_(context),
        costs_(costs),
        arena_memory_(std::move(arena)),
        mirror_memory_(std::move(mirror)),
        arena_(arena_memory_->data()),
        stream_(context.device, context.queues, caller.options, caller.tag, costs) {}

  GpuQueue(const GpuQueue&) = delete;
  GpuQueue& operator=(const GpuQueue&) = delete;
  ~GpuQueue() override {
    for (const auto& [source, copy] : template_copies_) source->GiveUpCopy();
  }

  [[nodiscard]] uint64_t arena_address() const override { return DevicePointer(arena_); }
  [[nodiscard]] ArenaView mirror() const override { return {mirror_memory_->data(), layout_.mirrored().offset}; }

  Status Run(TableList /*tables*/) override {
    const Device::Scope scope(context_.device);
    J2K_TRY(scope.status());
    J2K_TRY(stream_.Run(Stage::kUpload, [&] {
      J2K_TRY(SendMirrored(layout_.written));
      for (const auto& [from, to, on_device] : layout_.uploads) {
        J2K_TRY(on_device ? stream_.CopyOnDevice(arena_ + to.offset, from, to.count)
                          : stream_.Send(arena_ + to.offset, from, to.count));
      }
      J2K_TRY(CopyTemplates());
      return stream_.Clear(arena_ + layout_.zeros.offset, layout_.zeros.count);
    }));
    J2K_TRY(LaunchTransforms(layout_, arena_, context_.kernels, stream_));
    J2K_TRY(stream_.Run(Stage::kReadback, [&] { return FetchPixels(); }));
    return CodeAndFetchResults();
  }

  Status CodeAgain() override {
    const Device::Scope scope(context_.device);
    J2K_TRY(scope.status());
    const Extent bands{layout_.bands.offset, static_cast<uint32_t>(layout_.bands.count * sizeof(BandCoding))};
    J2K_TRY(stream_.Run(Stage::kUpload, [&] { return SendMirrored(bands); }));
    return CodeAndFetchResults();
  }

  Status Compact(const Compaction& compaction) override {
    const Device::Scope scope(context_.device);
    J2K_TRY(scope.status());
    stream_.Move();
    const bool stays = compaction.memory == Memory::kDevice;
    const size_t needed = compaction.table_bytes + (stays ? 0 : compaction.out_bytes);
    uint8_t* tables = arena_ + layout_.scratch.offset;
    if (needed > layout_.scratch.count) {
      J2K_ASSIGN(
          spare_,
          context_.pools.Acquire(
              {.memory = Memory::kDevice, .size = needed, .working = true, .reserve = compaction.device_reserve}));
      tables = spare_->data();
    }
    uint8_t* out = stays ? compaction.out : tables + compaction.table_bytes;
    J2K_TRY(stream_.Run(Stage::kCompaction, [&] {
      J2K_TRY(stream_.Send(tables, compaction.tables, compaction.table_bytes));
      const CopySources sources = compaction.SourcesIn(tables, arena_, layout_);
      J2K_TRY(stream_.Launch(context_.kernels.Compact, compaction.jobs,
                             {reinterpret_cast<const CopyJob*>(tables), sources, out, compaction.jobs}));
      const Extent parts = layout_.files.parts;
      return stream_.Launch(context_.kernels.CompactPackets, parts.count,
                            {.parts = reinterpret_cast<const PacketPart*>(arena_ + parts.offset),
                             .places = reinterpret_cast<const uint32_t*>(tables + compaction.packet_places),
                             .sources = sources,
                             .out = out,
                             .count = parts.count,
                             .ht_blocks = layout_.kind.classic ? 0 : layout_.coding.jobs.count});
    }));
    if (!stays) J2K_TRY(stream_.Run(Stage::kReadback, [&] { return FetchOutput(compaction, out); }));
    return stream_.Seal();
  }

  bool Ready() override {
    const Device::Scope scope(context_.device);
    return stream_.Ready();
  }

  Status Wait() override {
    const Device::Scope scope(context_.device);
    J2K_TRY(stream_.Wait());
    if (!staged_.empty()) CopyOutStaged();
    for (auto& [source, copy] : std::exchange(template_copies_, {})) source->Keep(std::move(copy));
    return {};
  }

 private:
  Status SendMirrored(Extent bytes) {
    return stream_.Send(arena_ + bytes.offset, mirror().At<uint8_t>(bytes.offset), bytes.count);
  }

  // A template for which the budget has no room is sent with each wave.
  Status CopyTemplates() {
    for (const auto& [source, kept_at, offset] : layout_.templates) {
      if (kept_at != 0 || !source->ClaimCopy()) continue;
      const size_t size = source->bytes().size();
      const Result<SharedAllocation> copy = context_.pools.Acquire({.memory = Memory::kDevice, .size = size});
      if (!copy.ok()) {
        source->GiveUpCopy();
        continue;
      }
      template_copies_.emplace_back(source, *copy);
      J2K_TRY(stream_.CopyOnDevice((*copy)->data(), arena_ + offset, size));
    }
    return {};
  }

  void AddStaged(const uint8_t* from, const PlanePart& part) {
    staged_.push_back({staged_bytes_, from, part});
    staged_bytes_ += part.row_bytes * part.rows;
  }

  // The pixels that get no copy of their own come back with the results.
  Status FetchPixels() {
    for (const Readback& readback : layout_.readbacks) {
      if (readback.direct) {
        J2K_TRY(stream_.FetchRows(readback.part, arena_ + readback.offset, readback.pitch));
      } else {
        AddStaged(mirror().At<uint8_t>(readback.offset), readback.part);
      }
    }
    return {};
  }

  Status CodeAndFetchResults() {
    J2K_TRY(LaunchEncoders(layout_, arena_, context_.kernels, stream_));
    const Extent results = layout_.read_back;
    J2K_TRY(stream_.Run(layout_.codes() ? Stage::kStatusReadback : Stage::kReadback, [&] {
      return stream_.Fetch(mirror().At<uint8_t>(results.offset), arena_ + results.offset, results.count);
    }));
    return stream_.Seal();
  }

  Status FetchOutput(const Compaction& compaction, const uint8_t* from) {
    const size_t size = compaction.out_bytes;
    if (compaction.memory == Memory::kPinned) return stream_.Fetch(compaction.out, from, size);
    J2K_ASSIGN(output_staging_,
               context_.pools.Acquire(
                   {.memory = Memory::kPinned, .size = size, .working = true, .reserve = compaction.host_reserve}));
    costs_.Count(*output_staging_);
    for (size_t done = 0; done < size; done += kCopyTask) {
      const size_t bytes = std::min(kCopyTask, size - done);
      AddStaged(output_staging_->data() + done,
                {.data = compaction.out + done, .pitch = bytes, .row_bytes = bytes, .rows = 1, .pixel_stride = 1});
    }
    return stream_.Fetch(output_staging_->data(), from, size);
  }

  // Each task copies the rows that begin in one stretch of the staged bytes.
  void CopyOutStaged() {
    const HostStage timer(Stage::kReadback, costs_);
    const std::vector<StagedRows> staged = std::exchange(staged_, {});
    context_.threads(CeilDiv(std::exchange(staged_bytes_, 0), kCopyTask), [&](size_t task) {
      const size_t begin = task * kCopyTask;
      const size_t end = begin + kCopyTask;
      for (auto rows = std::ranges::upper_bound(staged, begin, {}, &StagedRows::position) - 1;
           rows != staged.end() && rows->position < end; ++rows) {
        const PlanePart& part = rows->part;
        const size_t last = std::min<size_t>(CeilDiv(end - rows->position, part.row_bytes), part.rows);
        for (size_t y = CeilDiv(begin - std::min(begin, rows->position), part.row_bytes); y < last; ++y)
          std::memcpy(part.data + y * part.pitch, rows->from + y * part.row_bytes, part.row_bytes);
      }
    });
  }

  const WaveLayout& layout_;
  QueueContext context_;
  Costs& costs_;
  SharedAllocation arena_memory_;
  SharedAllocation mirror_memory_;
  SharedAllocation spare_;  // For a compaction that does not fit the scratch memory.
  SharedAllocation output_staging_;
  std::vector<std::pair<const JobTemplate*, SharedAllocation>> template_copies_;
  uint8_t* arena_;
  std::vector<StagedRows> staged_;
  size_t staged_bytes_ = 0;
  WaveStream stream_;  // It comes last, so that its work is over before the memory goes.
};

}  // namespace

Result<std::unique_ptr<WaveQueue>> MakeGpuQueue(const WaveLayout& layout, const QueueContext& context,
                                                const Caller& caller, Costs& costs) {
  J2K_ASSIGN(SharedAllocation arena,
             context.pools.Acquire({.memory = Memory::kDevice, .size = layout.arena_bytes, .working = true}));
  J2K_ASSIGN(SharedAllocation mirror,
             context.pools.Acquire({.memory = Memory::kPinned, .size = layout.mirrored().count, .working = true}));
  costs.Count(*arena);
  costs.Count(*mirror);
  return std::unique_ptr<WaveQueue>(
      std::make_unique<GpuQueue>(layout, context, std::move(arena), std::move(mirror), caller, costs));
}

}  // namespace j2k::gpu
