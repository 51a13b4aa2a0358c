// From the templates of files to the jobs that the block encoders take, and from their results to finished packets.
#include "cuda/ht/team.cuh"
#include "cuda/packets/owners.cuh"
#include "src/coding/packet_memory.h"

namespace j2k::kernels {
namespace {

J2K_DEVICE const FileJob& FileOf(const FileParams& p, uint32_t FileJob::* first, uint32_t number) {
  const FileJob* files = At<FileJob>(p.arena, p.files);
  return files[OwnerOf(files, p.file_count, first, number)];
}

struct HeaderOutput {
  J2K_DEVICE void push_back(uint8_t byte) { *next++ = byte; }  // NOLINT(readability-identifier-naming): as a vector's.

  uint8_t* next;
};

// Gives the size of the header, with its markers.
J2K_DEVICE uint32_t WriteHeader(const FileTemplate& pattern, const TemplatePacket& packet, const PacketMemory& memory,
                                uint8_t* base) {
  HeaderOutput out{base + memory.header};
  if (pattern.sop) {
    const uint8_t sop[] = {
        0xFF, 0x91, 0, 4, static_cast<uint8_t>(packet.sequence >> 8), static_cast<uint8_t>(packet.sequence)};
    for (const uint8_t byte : sop) out.push_back(byte);
  }
  const PrecinctWriter writer({.codes = At<BlockCode>(base, memory.codes)}, 0, packet.bands,
                              At<PrecinctWriter::Node>(base, memory.nodes));
  writer.WriteLayer(0, out);
  if (pattern.eph) {
    out.push_back(0xFF);
    out.push_back(0x92);
  }
  return static_cast<uint32_t>(out.next - (base + memory.header));
}

}  // namespace

// Writes the jobs of files from their templates, and the order in which they fill the bundles of their classes.
// Threads: a warp per run. All 32 lanes reach the shuffle.
extern "C" __global__ void __launch_bounds__(kThreads) MakeEncodeJobs(const FileParams p) {
  if (Warp() >= p.runs) return;
  const FileJob& file = FileOf(p, &FileJob::first_run, Warp());
  const auto& pattern = TemplateAt<FileTemplate>(file.pattern);
  const TemplateRun run = pattern.runs.In(&pattern)[Warp() - file.first_run];
  const uint32_t own = pattern.order.In(&pattern)[run.first + min(Lane(), run.count - 1)];
  EncodeJob job = pattern.jobs.In(&pattern)[own];
  uint32_t first = Lane() == 0 ? atomicAdd(At<uint32_t>(p.arena, p.cursors) + ClassOf(job), run.count) : 0;
  first = __shfl_sync(kAllLanes, first, 0) + At<uint32_t>(p.arena, p.class_starts)[ClassOf(job)];
  if (Lane() >= run.count) return;
  job.in += file.scratch;
  job.slot += file.slots;
  job.band += file.first_band;
  At<EncodeJob>(p.arena, p.blocks)[file.first_block + own] = job;
  At<uint32_t>(p.arena, p.order)[first + Lane()] = file.first_block + own;
}

// Writes each packet's header, and says how large the packet is and where its parts go. It leaves alone a file whose
// blocks were not coded in this run.
// Threads: a warp per packet. Its lanes share the blocks, and the first writes the header. All reach every shuffle.
extern "C" __global__ void __launch_bounds__(kThreads) WritePackets(const FileParams p) {
  if (Warp() >= p.packets) return;
  const FileJob& file = FileOf(p, &FileJob::first_packet, Warp());
  const BandCoding* bands = At<BandCoding>(p.arena, p.bands);
  if (bands[file.first_band].inverse_step == 0) return;
  const auto& pattern = TemplateAt<FileTemplate>(file.pattern);
  const TemplatePacket& packet = pattern.packets.In(&pattern)[Warp() - file.first_packet];
  const PacketMemory memory(packet.blocks);
  const uint32_t base = file.memory + packet.memory;
  BlockCode* codes = At<BlockCode>(p.arena, base + memory.codes);
  const uint32_t first = file.first_block + packet.first_block;
  const EncodeJob* jobs = At<EncodeJob>(p.arena, p.blocks) + first;
  uint32_t& size = At<uint32_t>(p.arena, p.sizes)[Warp()];

  bool overflow = false;
  for (uint32_t i = Lane(); i < packet.blocks; i += kWarpSize) {
    const EncodeJob job = jobs[i];
    codes[i] = {};
    if (job.absent) continue;
    const CodedBlock coded = At<CodedBlock>(p.arena, p.results)[first + i];
    overflow = overflow || coded.overflow;
    codes[i] = CodeOf(job, coded, job.slot, bands[job.band].magnitude_bits + job.planes_above, p.classic);
  }
  if (__any_sync(kAllLanes, overflow)) {
    if (Lane() == 0) size = kOverflowedPacket;
    return;
  }
  __syncwarp();
  uint32_t end = __shfl_sync(kAllLanes, Lane() == 0 ? WriteHeader(pattern, packet, memory, p.arena + base) : 0, 0);
  PacketPart* parts = At<PacketPart>(p.arena, p.parts);
  if (Lane() == 0) parts[p.block_count + Warp()] = {Warp(), 0, base + memory.header, end};
  for (uint32_t i = Lane(); i - Lane() < packet.blocks; i += kWarpSize) {
    const uint32_t own = i < packet.blocks && codes[i].passes != 0 ? codes[i].size : 0;
    uint32_t total = 0;
    const uint32_t before = Team{kWarpSize, Lane()}.Scan(own, total);
    if (i < packet.blocks) parts[first + i] = {Warp(), end + before, codes[i].job, own};
    end += total;
  }
  if (Lane() == 0) size = end;
}

// Copies the parts of the packets to their places in the output.
// Threads: a warp per part.
extern "C" __global__ void __launch_bounds__(kThreads) CompactPackets(const PacketParams p) {
  if (Warp() >= p.count) return;
  const PacketPart part = p.parts[Warp()];
  if (part.size == 0 || p.places[part.packet] == kUnwantedPacket) return;
  const uint32_t to = p.places[part.packet] + part.to;
  if (Warp() >= p.ht_blocks) return CopyWithWarp(p.out + to, p.sources.arena + part.from, part.size);
  RunCopyJob({Warp(), to, 0, CopyKind::kHtBlock}, p.sources, p.out,
             [](uint8_t* own, const uint8_t* from, uint32_t size) { CopyWithWarp(own, from, size); });
}

}  // namespace j2k::kernels
