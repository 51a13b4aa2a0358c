#include "src/encode/file_template.h"

#include <algorithm>
#include <numeric>

#include "src/coding/packet_memory.h"
#include "src/wave/bundler.h"

namespace j2k {
namespace {

// A lane of the device takes about this many times as long for a block's header as the host does for all of the block.
constexpr uint64_t kWritingLaneSlowness = 6;
// It writes a packet with so many blocks within a fraction of a second.
constexpr uint32_t kMostBlocksForLane = 1 << 17;

}  // namespace

void PacketTemplate::Build(std::span<const EncodeJob> jobs, bool classic) {
  std::vector<TemplatePacket> packets;
  const PacketId* next = plan.packets.data();
  uint32_t sequence = 0;
  for (const PacketPlan::Part& part : plan.parts) {
    if (part.index == 0) sequence = 0;
    for (const PacketId* end = next + part.packets; next != end; ++next) {
      const auto& [first, last, bands] = plan.precincts[next->precinct];
      packets.push_back({bands, first, last - first,
                         JobTables::Take(packet_bytes_, PacketMemory(last - first).size, 16), sequence++});
      blocks_ += last - first;
      largest_packet_ = std::max(largest_packet_, last - first);
    }
  }

  std::vector<uint32_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t job) { return ClassOf(jobs[job]); });
  std::vector<TemplateRun> runs;
  ClassList classes;
  for (uint32_t i = 0; i < order.size(); ++i) {
    const EncodeJob& job = jobs[order[i]];
    if (i == 0 || runs.back().count == kWarpSize || ClassOf(job) != ClassOf(jobs[order[i - 1]])) runs.push_back({i, 0});
    ++runs.back().count;
    classes.Add(ClassOfOne(job, classic));
  }
  jobs_.coding_classes = std::move(classes).Sorted();
  for (const BlockClass& own : jobs_.coding_classes)
    state_bytes_ += classic ? uint64_t{own.count} * ScratchBytes(own.shape) / kWarpSize : 0;
  jobs_.SetHead(FileTemplate{.packets = jobs_.Add(packets),
                             .jobs = jobs_.Add(std::vector(jobs.begin(), jobs.end())),
                             .order = jobs_.Add(order),
                             .runs = jobs_.Add(runs),
                             .sop = markers.sop,
                             .eph = markers.eph});
}

FileJob& PacketTemplate::AddFile(JobTables& tables) const {
  tables.needs.output += MostHeaderBytes(plan);
  return tables.AddTemplatedFile(jobs_, static_cast<uint32_t>(blocks_), packet_bytes_);
}

// The device writes all packets at once, and so takes as long as for the largest.
bool PacketTemplate::SuitsDevice(size_t files, size_t threads) const {
  return largest_packet_ <= kMostBlocksForLane &&
         largest_packet_ * kWritingLaneSlowness <= blocks_ * CeilDiv(files, threads);
}

uint64_t PacketTemplate::arena_bytes() const {
  return packet_bytes_ + state_bytes_ + blocks_ * (sizeof(EncodeJob) + sizeof(CodedBlock)) +
         (blocks_ + plan.packets.size()) * sizeof(PacketPart);
}

size_t PacketTemplate::memory() const {
  return jobs_.bytes().size() + plan.parts.capacity() * sizeof(PacketPlan::Part) +
         plan.precincts.capacity() * sizeof(PacketPlan::Precinct) + plan.packets.capacity() * sizeof(PacketId);
}

Result<bool> FramedCoder::Fit(const CodedBlocks& coded, PackedFile& file) {
  if (coded.HasOverflowedPacket()) return overflow_();
  J2K_TRY(file.parts.Take(*coded.packets));  // NOLINT(bugprone-unchecked-optional-access): its wave has templates.
  J2K_TRY(frame_.WriteStart(file.parts.lengths(), file.parts.size(), file.start));
  file.end = frame_.end();
  FileCounts counts = packets_.counts;
  counts.Add(packets_.plan, coded, file);
  counts.WarnOfDefaultLimits(file.size(), warnings_);
  return true;
}

}  // namespace j2k
