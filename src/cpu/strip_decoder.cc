#include "src/cpu/strip_decoder.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "src/cpu/convert.h"
#include "src/cpu/job_runner.h"

namespace j2k::cpu {
namespace {

constexpr uint32_t kLine = 64;  // A cache line has this many bytes.
// From a pair of rows, the filters reach this many rows of a band: upwards with the mirroring at the end, and
// downwards.
constexpr uint32_t kRowsAbove = 4;
constexpr uint32_t kRowsBelow = 2;
// A band's buffer has this many new rows, or this many bytes if that is more. Threads that share a tree meet after each
// step, so theirs are longer.
constexpr uint64_t kLeastRows = 64;
constexpr uint64_t kBufferBytes = 64 << 10;
constexpr uint64_t kSharedBufferBytes = 512 << 10;  // Each thread adds this much.
// Fewer samples than this do not repay waking a thread.
constexpr uint64_t kLeastSliceSamples = 32 << 10;

// Gives the memory that the tree's buffers take.
uint64_t PlaceBuffers(Flow& flow, const Flow::Tree& tree, uint64_t buffer_bytes) {
  ArenaCursor cursor;
  for (Flow::Band& band : flow.BandsIn(tree.bands)) {
    const bool coded = !band.source;
    band.held = std::min(band.offset, coded ? flow.parts[band.next_part].begin : UINT32_MAX) / kLine * kLine;
    band.written = band.held;
    const uint64_t whole = std::max(band.end(), coded ? flow.parts[band.end_part - 1].end : 0) - band.held;
    const uint64_t fresh = std::max({uint64_t{band.tallest}, kLeastRows * band.pitch, buffer_bytes});
    band.capacity =
        static_cast<uint32_t>(std::min(whole, fresh + uint64_t{kRowsAbove + kRowsBelow + 4} * band.pitch + kLine));
    band.place = cursor.Take(uint64_t{band.capacity} + kOverread, kLine);
  }
  return RoundUp(cursor.end(), kLine);
}

// Shares hold the time that threads have spent, by stage.
using Shares = std::array<double, kStages>;

class TreeDecoder {
 public:
  TreeDecoder(const WaveLayout& layout, uint8_t* arena, const FastKernels& kernels, uint8_t* memory)
      : layout_(layout), arena_(arena), kernels_(kernels), memory_(memory) {}

  // With no `threads`, the calling thread does all the work.
  void Run(Flow& flow, const Flow::Tree& tree, const ThreadPool* threads) {
    flow_ = &flow;
    threads_ = threads;
    for (Flow::Band& band : flow.BandsIn(tree.bands)) TakeParts(band);
    DecodeBlocks();
    Flow::Level& root = flow.levels[tree.root];
    Produce(root, root.job.window_y1, nullptr);
  }

  [[nodiscard]] const Shares& shares() const { return shares_; }

 private:
  template <class T>
  [[nodiscard]] T* At(uint32_t offset) const {
    return reinterpret_cast<T*>(arena_ + offset);
  }

  // Gives where an offset would be, if the buffer held it.
  [[nodiscard]] uintptr_t AddressOf(const Flow::Band& band, uint32_t offset) const {
    return reinterpret_cast<uintptr_t>(memory_) + band.place + offset - band.held;
  }

  // Gives the end of the rows of its level that a band has the samples for.
  static uint32_t Reach(const Flow::Level& level, const Flow::Band& band) {
    const WaveletJob& job = level.job;
    if (band.ready_rows == band.rows) return job.window_y1;
    if (!level.key.kind.wavelet) return job.y0 + band.ready_rows;
    return 2 * (std::max(band.ready_rows, kRowsBelow) - kRowsBelow);
  }

  // Drops the rows that its level is done with.
  void Slide(const Flow::Level& level, Flow::Band& band) {
    const uint32_t row =
        level.key.kind.wavelet ? std::max(level.next_row / 2, kRowsAbove) - kRowsAbove : level.next_row - level.job.y0;
    const uint32_t needed = band.offset + std::min(row, band.ready_rows) * band.pitch;
    const uint32_t next = band.next_part == band.end_part ? UINT32_MAX : flow_->parts[band.next_part].begin;
    const uint32_t held = std::min(needed, next) / kLine * kLine;
    if (held <= band.held) return;
    uint8_t* buffer = memory_ + band.place;
    if (band.written > held) std::memmove(buffer, buffer + (held - band.held), band.written - held);
    band.held = held;
  }

  // Clears or queues as many rows of parts as the buffer has room for.
  void TakeParts(Flow::Band& band) {
    const std::span<const Flow::Part> parts = flow_->parts;
    while (band.next_part != band.end_part) {
      uint32_t end = band.next_part + 1;
      while (end != band.end_part && parts[end].begin - parts[band.next_part].begin < band.pitch) ++end;
      if (parts[end - 1].end - band.held > band.capacity) return;
      for (; band.next_part != end; ++band.next_part) TakePart(band, parts[band.next_part]);
      band.written = parts[end - 1].end;
      band.ready_rows = std::min(band.rows, (band.written - band.offset - 1) / band.pitch + 1);
    }
  }

  void TakePart(const Flow::Band& band, const Flow::Part& part) {
    auto* out = reinterpret_cast<uint8_t*>(AddressOf(band, part.begin));
    if (part.fill) {
      fills_.emplace_back(At<FillJob>(layout_.fills.offset) + part.index, out);
    } else {
      blocks_.push_back({At<BlockJob>(layout_.decoding.jobs.offset) + part.index, out,
                         At<BlockFault>(layout_.decoding.results) + part.index});
    }
  }

  // Calls body(first, end) for runs of [0, count) that are multiples of `unit` long, about `each` for each thread.
  template <class Body>
  void Share(size_t count, size_t unit, size_t each, Body body) const {
    if (count == 0) return;
    if (threads_ == nullptr) return body(0, count);
    const size_t size = RoundUp(CeilDiv(count, each * threads_->threads()), unit);
    (*threads_)(CeilDiv(count, size), [&](size_t i) { body(i * size, std::min(count, (i + 1) * size)); });
  }

  void DecodeBlocks() {
    if (!fills_.empty()) {
      const Stopwatch watch;
      Share(fills_.size(), 8, 4, [&](size_t first, size_t end) {
        for (const auto& [job, out] : std::span(fills_).subspan(first, end - first)) {
          for (size_t y = 0; y < job->rows; ++y) std::memset(out + y * job->pitch, 0, job->row_bytes);
        }
      });
      shares_[static_cast<size_t>(Stage::kDequantize)] += watch.Milliseconds();
      fills_.clear();
    }
    if (blocks_.empty()) return;
    const Stopwatch watch;
    // HT blocks are decoded in pairs.
    Share(blocks_.size(), StageOfBlock(*blocks_[0].job) == Stage::kHtCleanup ? 2 : 1, 64,
          [&](size_t first, size_t end) {
            kernels_.decode_blocks(std::span(blocks_).subspan(first, end - first), arena_);
          });
    const double each = watch.Milliseconds() / static_cast<double>(blocks_.size());
    for (const BlockTask& block : blocks_) shares_[static_cast<size_t>(StageOfBlock(*block.job))] += each;
    blocks_.clear();
  }

  // Makes the level's rows up to `end`. `into` is the band that they are, unless the level is a root.
  void Produce(Flow::Level& level, uint32_t end, const Flow::Band* into) {  // NOLINT(misc-no-recursion)
    const std::span<Flow::Band> bands = flow_->BandsIn(level.bands);
    while (level.next_row < end) {
      uint32_t reach = end;
      for (Flow::Band& band : bands) {
        if (band.source) continue;
        if (Reach(level, band) <= level.next_row) {
          Slide(level, band);
          TakeParts(band);
        }
        reach = std::min(reach, Reach(level, band));
      }
      DecodeBlocks();
      for (Flow::Band& band : bands) {
        if (band.source && Reach(level, band) < reach) Refill(level, band);
        reach = std::min(reach, Reach(level, band));
      }
      if (reach > level.next_row) Synthesize(level, reach, into);
    }
  }

  void Refill(const Flow::Level& level, Flow::Band& band) {  // NOLINT(misc-no-recursion)
    Slide(level, band);
    Flow::Level& source = flow_->levels[*band.source];
    const uint32_t top = source.job.window_y0;
    const uint64_t room = (uint64_t{band.held} + band.capacity - band.offset - band.row_bytes) / band.pitch + 1;
    band.ready_rows = room >= band.rows ? band.rows : ((top + static_cast<uint32_t>(room)) & ~1U) - top;
    band.written = band.offset + (band.ready_rows - 1) * band.pitch + band.row_bytes;
    Produce(source, top + band.ready_rows, &band);
  }

  void Synthesize(Flow::Level& level, uint32_t end, const Flow::Band* into) {
    const Stopwatch watch;
    const WaveletJob& job = level.job;
    SynthesisRows rows{&job, level.key.kind, level.next_row, end, {}, {}};
    const uint32_t count = std::max<uint32_t>(rows.kind.stores, 1);
    std::copy_n(At<SynthesisComponent>(layout_.synthesis_components) + job.first_component, count, rows.components);
    for (auto& bands : rows.bands) std::ranges::fill(bands, reinterpret_cast<uintptr_t>(arena_ + layout_.zeros.offset));
    for (const Flow::Band& band : flow_->BandsIn(level.bands))
      rows.bands[band.slot / 4][band.slot % 4] = AddressOf(band, band.offset);
    if (into != nullptr) rows.components[0].target.address = AddressOf(*into, into->offset);
    const uint32_t top = rows.y0 & ~1U;
    const size_t unit = RoundUp(std::max<uint64_t>(16, kLeastSliceSamples / count / job.x1), 2);
    Share(end - top, unit, 4, [&](size_t first, size_t last) {
      SynthesisRows slice = rows;
      slice.y0 = std::max(rows.y0, top + static_cast<uint32_t>(first));
      slice.y1 = top + static_cast<uint32_t>(last);
      if (level.key.program == 0) return kernels_.synthesize(slice);
      SynthesizeAndConvert(job, {rows.components, count}, slice.y0, slice.y1, arena_,
                           [&](const WaveletJob& part, const SynthesisComponent* components, uint32_t y0, uint32_t y1) {
                             slice.job = &part;
                             slice.y0 = y0;
                             slice.y1 = y1;
                             std::copy_n(components, count, slice.components);
                             kernels_.synthesize(slice);
                           });
    });
    level.next_row = end;
    shares_[static_cast<size_t>(rows.kind.wavelet ? Stage::kWavelet : Stage::kStore)] += watch.Milliseconds();
  }

  const WaveLayout& layout_;
  uint8_t* arena_;
  const FastKernels& kernels_;
  uint8_t* memory_;
  Flow* flow_ = nullptr;
  const ThreadPool* threads_ = nullptr;
  std::vector<BlockTask> blocks_;
  std::vector<std::pair<const FillJob*, uint8_t*>> fills_;
  Shares shares_{};
};

}  // namespace

StripDecoder::StripDecoder(TableList tables, const WaveLayout& layout, uint8_t* arena, const FastKernels& kernels,
                           const ThreadPool& threads)
    : layout_(layout), arena_(arena), kernels_(kernels), threads_(threads), flows_(tables.size()) {
  threads_(flows_.size(), [&](size_t f) { flows_[f] = Flow(*tables[f], layout_); });
  ShareWork();
}

void StripDecoder::ShareWork() {
  uint64_t samples = 0;
  std::vector<size_t> first_work;
  for (Flow& flow : flows_) {
    first_work.push_back(work_.size());
    for (const Flow::Tree& tree : flow.trees) {
      work_.push_back({&flow, &tree, false, 0});
      samples += tree.samples;
    }
  }
  const uint64_t threads = threads_.threads();
  threads_(flows_.size(), [&](size_t f) {
    for (Work& work : std::span(work_).subspan(first_work[f], flows_[f].trees.size())) {
      work.shared = threads > 1 && work.tree->samples * threads * 4 > samples;
      const uint64_t helpers = CeilDiv(work.tree->samples * threads, samples);
      work.bytes = PlaceBuffers(*work.flow, *work.tree, work.shared ? helpers * kSharedBufferBytes : kBufferBytes);
    }
  });
  std::ranges::sort(work_, std::greater(), &Work::bytes);
  // A worker begins with the work of its own number, and all that it takes later is no larger.
  for (size_t w = 0; w < std::min<size_t>(threads, work_.size()); ++w)
    places_.push_back(places_.back() + work_[w].bytes);
}

void StripDecoder::Run(uint8_t* memory, Costs& costs) {
  const Stopwatch watch;
  std::vector<Shares> shares(places_.size() - 1);
  std::atomic<size_t> next = shares.size();
  threads_(shares.size(), [&](size_t worker) {
    TreeDecoder decoder(layout_, arena_, kernels_, memory + places_[worker]);
    for (size_t w = worker; w < work_.size(); w = next++)
      decoder.Run(*work_[w].flow, *work_[w].tree, work_[w].shared ? &threads_ : nullptr);
    shares[worker] = decoder.shares();
  });
  // The stages take turns, so the time is split as the threads' was.
  Shares sums{};
  double total = 0;
  for (size_t stage = 0; stage < kStages; ++stage) {
    for (const Shares& own : shares) sums[stage] += own[stage];
    total += sums[stage];
  }
  const double time = watch.Milliseconds();
  for (size_t stage = 0; stage < kStages; ++stage) {
    if (sums[stage] > 0) costs.AddTime(static_cast<Stage>(stage), time * sums[stage] / total);
  }
}

}  // namespace j2k::cpu
