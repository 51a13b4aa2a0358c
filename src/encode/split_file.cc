#include "src/encode/split_file.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace j2k {
namespace {

// No piece is smaller than this, so a file that does not fit in such room fails.
constexpr uint64_t kLeastRoom = 32 << 10;

// Only the classic coder sets `planes`.
bool SameLengths(const CodedBlock& a, const CodedBlock& b, bool classic) {
  return a.front == b.front && a.back == b.back && a.refinement == b.refinement && (!classic || a.planes == b.planes);
}

}  // namespace

SplitFile::SplitFile(const Piece& whole, SplitHost& host) : host_(host) {
  request = whole.request;
  kind = {.output = Memory::kHost, .classic = whole.kind.classic, .wide = whole.kind.wide};
}

Status SplitFile::Charge(uint64_t bytes) {
  if (charge_ != nullptr && bytes <= charge_->size()) return {};
  charge_.reset();
  J2K_ASSIGN(charge_, Acquire({Memory::kHost, bytes, kChargeOnly}));
  return {};
}

Result<SharedAllocation> SplitFile::Acquire(const MemoryRequest& wanted) {
  Result<SharedAllocation> allocation = host_.Acquire(wanted);
  if (allocation.ok() || kept_.empty()) return allocation;
  DropKept();
  return host_.Acquire(wanted);
}

void SplitFile::DropKept() {
  keeps_ = false;
  kept_.clear();
}

void SplitFile::StartPass() {
  rewinds_ = true;
  if (map_) return;
  const size_t blocks = coder().plan.block_count();
  jobs_.resize(blocks);
  coded_.resize(blocks);
  bytes_.resize(blocks);
  kept_.clear();
  keeps_ = true;
}

Result<bool> SplitFile::Advance() {
  for (;;) {
    if (std::exchange(starts_pass_, false)) StartPass();
    if (map_ && !output_started_) {
      J2K_TRY(StartOutput());
      if (keeps_) return false;
    }
    if (std::exchange(rewinds_, false)) {
      if (!map_) lists_.clear();
      Rewind();
    }
    if (!std::exchange(knows_room_, true)) {
      room_ = host_.RoomForPiece();
      spare_ = host_.SpareHostBytes();
    }
    J2K_ASSIGN(const bool has_piece, CutPiece());
    if (has_piece || map_) return has_piece;
    J2K_TRY(EndPass());
    starts_pass_ = true;
  }
}

Status SplitFile::EndPass() {
  PackedFile file(coder().plan, coder().markers);
  const CodedBlocks coded{
      .jobs = jobs_, .blocks = coded_, .ranges = ranges_, .lists = {lists_.data(), 0}, .classic = kind.classic};
  J2K_ASSIGN(const SharedAllocation charge, Acquire({Memory::kHost, coder().MemoryToFit(coded), kChargeOnly}));
  J2K_ASSIGN(const bool accepted, coder().Fit(coded, file));
  if (accepted) map_.emplace(file, jobs_.size());
  return {};
}

Status SplitFile::StartOutput() {
  const FileMap& map = *map_;  // NOLINT(bugprone-unchecked-optional-access): Advance has checked it.
  Status opened = host_.OpenOutput(map.size());
  if (!opened.ok() && !kept_.empty()) {
    DropKept();
    opened = host_.OpenOutput(map.size());
  }
  J2K_TRY(opened);
  output_started_ = true;
  const auto output = [&](uint64_t offset, Bytes bytes) { return host_.WriteOutput(offset, bytes); };
  if (keeps_) return map.WriteAll(bytes_, output);
  written_.assign(jobs_.size(), false);
  knows_room_ = false;
  return map.WriteHeaders(output);
}

bool SplitFile::Shrink() {
  if (kept_.empty()) {
    for (uint64_t PieceCost::* bytes : {&PieceCost::arena_bytes, &PieceCost::staging_bytes, &PieceCost::table_bytes})
      room_.*bytes = std::min(room_.*bytes, std::max(cost.*bytes, kLeastRoom)) / 2;
    if (room_.arena_bytes < kLeastRoom) return false;
  } else {
    DropKept();
  }
  rewinds_ = true;
  return true;
}

bool SplitFile::Pause() {
  DropKept();
  Rewind();
  knows_room_ = false;
  return map_.has_value();
}

Status SplitFile::Plan(uint32_t /*first*/, uint32_t /*end*/, const PlanOptions& options, JobTables& tables) {
  numbers_.clear();
  return PlanPiece(options, tables, numbers_);
}

void SplitFile::Note(const CodedBlocks& coded) {
  ranges_.resize(std::max(ranges_.size(), coded.ranges.size()));
  for (size_t c = 0; c < coded.ranges.size(); ++c) {
    const SampleRange& more = coded.ranges[c];
    SampleRange& range = ranges_[c];
    range = {std::max(range.highest, more.highest),
             std::max(range.lowest_inverted, more.lowest_inverted),
             {range.bins[0] | more.bins[0], range.bins[1] | more.bins[1]}};
  }
  for (size_t i = 0; i < numbers_.size(); ++i) {
    coded_[numbers_[i]] = coded.blocks[i];
    EncodeJob& job = jobs_[numbers_[i]] = coded.jobs[i];
    job.band -= coded.first_band;
    if (!job.listed) continue;
    const uint8_t* list = coded.lists.At<uint8_t>(std::exchange(job.list, static_cast<uint32_t>(lists_.size())));
    lists_.insert(lists_.end(), list, list + PassList::Bytes(job));
  }
}

Result<bool> SplitFile::Pack(const CodedBlocks& coded, std::span<BandCoding> /*bands*/, Assembly& assembly) {
  if (!map_) Note(coded);
  if (lists_.size() > UINT32_MAX) return Unsupported("rate control over so many code-blocks; they can be larger");
  if (!map_ && !keeps_) return true;
  assembly.Reserve(0, numbers_.size());
  for (uint32_t i = 0; i < numbers_.size(); ++i) {
    if (!SameLengths(coded.blocks[i], coded_[numbers_[i]], kind.classic))
      return Failure(StatusCode::kIoError, "the input changed while it was being read");
    assembly.AddBlock(coded, i, 0, SizeOf(coded.blocks[i]));
  }
  return true;
}

Status SplitFile::Deliver(Buffer bytes) {
  if (!map_ && !keeps_) return {};
  const uint8_t* next = bytes.data();
  for (const uint32_t block : numbers_) bytes_[block] = std::exchange(next, next + SizeOf(coded_[block]));
  if (map_) {
    // A pass that has started again comes to some blocks twice.
    std::erase_if(numbers_, [&](uint32_t block) { return written_[block]; });
    for (const uint32_t block : numbers_) written_[block] = true;
    return map_->WriteBlocks(numbers_, bytes_,
                             [&](uint64_t offset, Bytes part) { return host_.WriteOutput(offset, part); });
  }
  kept_.push_back(std::move(bytes));
  if (host_.SpareHostBytes() < spare_ / 2) DropKept();
  return {};
}

}  // namespace j2k
