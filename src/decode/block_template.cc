#include "src/decode/block_template.h"

#include <algorithm>
#include <chrono>

#include "src/base/clones.h"
#include "src/codestream/markers.h"
#include "src/coding/block_indexer.h"

namespace j2k {
namespace {

// A lane of the device takes about this many times as long for a block's header as a core of the host.
constexpr uint64_t kLaneSlowness = 20;
// A lane reads at most so many blocks' headers and packets. A kernel that runs for seconds is stopped on a card that
// drives a display.
constexpr uint64_t kMostLaneSteps = 1 << 18;
// The packets of a tile with fewer blocks than this are read in sequence, even if it has PLT.
constexpr uint64_t kLeastListedBlocks = 256;

// The index is cleared and copied as words, and this call keeps those accesses apart from the indexer's own.
J2K_CLONED [[gnu::noinline]] uint32_t ReadAll(BlockIndexer& indexer) { return indexer.ReadAll(); }

// Adds the tile's bytes, and gives them if they are one stretch of the file. Otherwise its parts' packets are packed.
const uint8_t* AddBytes(const PlainInput& input, std::span<const PlainPart> parts, const BlockOrigin& origin,
                        TileJob& job, JobTables& tables) {
  const bool packed = !input.stream.in_order();
  JobTables::TilePayload payload{.origin = origin,
                                 .first_run = static_cast<uint32_t>(tables.runs.size()),
                                 .stretch = packed ? nullptr : input.file + parts[0].body.begin,
                                 .size = 0,
                                 .pinned_allocation = input.allocation,
                                 .on_device = input.on_device};
  job.parts = static_cast<uint32_t>(8 * tables.tile_words.size());
  job.part_count = static_cast<uint32_t>(parts.size());
  for (const PlainPart& part : parts) {
    const auto begin = static_cast<uint32_t>(packed ? payload.size : part.body.begin - parts[0].body.begin);
    const auto size = static_cast<uint32_t>(part.body.size());
    tables.tile_words.push_back(std::bit_cast<uint64_t>(TileRange{begin, begin + size}));
    payload.size = begin + size;
    if (packed) tables.runs.push_back({input.file + part.body.begin, size});
  }
  return tables.tiles.emplace_back(payload).stretch;
}

}  // namespace

bool BlockTemplate::FitsLane() const {
  return uint64_t{head().blocks} * head().layers + head().packets.count <= kMostLaneSteps;
}

// The device reads all tiles at once, each about as fast as its longest chain of packets allows, and the host's threads
// share them.
bool BlockTemplate::ReadsOnDevice(const PlainInput& input, const PlanOptions& options) const {
  if (input.needs_device() || !FitsLane()) return input.needs_device();
  if (options.route != TemplateRoute::kFastest) return options.route == TemplateRoute::kDevice;
  const uint64_t chain = input.stream.has_plt() ? largest_precinct_ : head().blocks;
  return chain * kLaneSlowness * samples_ * options.threads <= uint64_t{head().blocks} * options.wave_samples;
}

// The places are added only if PLT gives one for every packet, and they cover the parts exactly.
void BlockTemplate::AddPacketPlaces(const PlainStream& stream, std::span<const PlainPart> parts, TileJob& job,
                                    JobTables& tables) const {
  const TileTemplate& pattern = head();
  const size_t first = tables.tile_words.size();
  tables.tile_words.resize(first + pattern.packets.count);
  const PacketId* packets = pattern.packets.In(&pattern);
  uint32_t next = 0;
  bool covered = true;
  for (size_t p = 0; covered && p < parts.size(); ++p) {
    const auto [begin, end] = std::bit_cast<TileRange>(tables.tile_words[job.parts / 8 + p]);
    covered = ForEachListedPacket(stream.PltOf(parts[p]), {begin, end}, [&](FileRange range) {
      if (next++ >= pattern.packets.count) return;
      const PacketId packet = packets[next - 1];
      tables.tile_words[first + size_t{packet.precinct} * pattern.layers + packet.layer] =
          std::bit_cast<uint64_t>(TileRange{static_cast<uint32_t>(range.begin), static_cast<uint32_t>(range.end)});
    });
  }
  if (!covered || next != pattern.packets.count) return tables.tile_words.resize(first);
  job.packets = static_cast<uint32_t>(8 * first);
  tables.needs.tile_precincts += pattern.precincts.count;
}

void BlockTemplate::ReadOnHost(const uint8_t* data, JobTables::TemplatedTile& tile, JobTables& tables) const {
  const TileTemplate& pattern = head();
  const size_t first = tables.tile_words.size();
  tile.job.index = static_cast<uint32_t>(8 * first);
  tables.tile_words.resize(first + BlockIndex::Bytes(pattern) / 8);
  tables.tag_nodes.assign(pattern.nodes, {});
  absl::InlinedVector<TileRange, 8> parts(tile.job.part_count);
  std::memcpy(parts.data(), &tables.tile_words[tile.job.parts / 8], parts.size() * sizeof(TileRange));
  BlockIndexer indexer(pattern, data, parts.data(), tile.job.part_count, &tables.tile_words[first],
                       tables.tag_nodes.data());
  tile.flags = ReadAll(indexer);
  tables.needs.likely_jobs += std::min(indexer.contributions(), pattern.blocks);
  tables.may_be_general = tables.may_be_general || indexer.refines();
  ++tables.needs.routes.on_host;
}

JobTables::TemplatedTile& BlockTemplate::StartTile(JobTables& tables) const {
  JobTables::Needs& needs = tables.needs;
  JobTables::TemplatedTile& tile = tables.tile_jobs.emplace_back(JobTables::TemplatedTile{&jobs_});
  tile.job.first_block = JobTables::Take(needs.tile_blocks, head().blocks, 1);
  tile.job.first_slice = JobTables::Take(needs.tile_slices, CeilDiv(head().blocks, kWarpSize), 1);
  tile.job.first_precinct = static_cast<uint32_t>(needs.tile_precincts);
  tile.job.scratch = tables.Allocate(scratch_bytes_);
  tables.may_be_general = tables.may_be_general || general_;
  ++needs.routes.from_templates;
  return tile;
}

void BlockTemplate::ReadOnDevice(TileJob& job, JobTables& tables) const {
  JobTables::Needs& needs = tables.needs;
  job.index = JobTables::Take(needs.zeroed, BlockIndex::Bytes(head()) + head().nodes * sizeof(TagNode), 8);
  job.nodes = job.index + static_cast<uint32_t>(BlockIndex::Bytes(head()));
  ++needs.unread_tiles;
  ++needs.routes.on_device;
}

void BlockTemplate::MakeRoomToJoin(uint64_t size, TileJob& job, JobTables& tables) const {
  if (head().layers == 1) return;
  job.joined = tables.Allocate(size + uint64_t{2} * kDataPadding) + kDataPadding;
  tables.joins_layers = true;
}

TileJob& BlockTemplate::AddTile(const PlainInput& input, uint32_t number, const RequestState& request,
                                const PlanOptions& options, JobTables& tables) const {
  const TileTemplate& pattern = head();
  JobTables::TemplatedTile& tile = StartTile(tables);
  TileJob& job = tile.job;
  const std::span<const PlainPart> parts = input.stream.PartsOf(number);
  const uint8_t* data = AddBytes(input, parts, {job.first_block, request.index, number, too_deep_}, job, tables);
  MakeRoomToJoin(tables.tiles.back().size, job, tables);
  tables.needs.likely_bytes += tables.tiles.back().size;
  if (!ReadsOnDevice(input, options)) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = options.timings ? Clock::now() : Clock::time_point();
    ReadOnHost(data, tile, tables);
    if (options.timings) tables.parse_time += Clock::now() - start;
    return job;
  }
  ReadOnDevice(job, tables);
  const bool worth_listing = pattern.blocks >= kLeastListedBlocks || options.route == TemplateRoute::kDevice;
  if (input.stream.has_plt() && worth_listing) AddPacketPlaces(input.stream, parts, job, tables);
  tables.may_be_general = true;
  tables.needs.likely_jobs += pattern.blocks;
  return job;
}

TileJob& BlockTemplate::AddWindowed(const TilePackets& packets, BlockOrigin origin, float share,
                                    JobTables& tables) const {
  TileJob& job = StartTile(tables).job;
  const uint32_t size = packets.parts.back().end;
  origin.first_block = job.first_block;
  origin.too_deep = too_deep_;
  tables.tiles.push_back({.origin = origin,
                          .first_run = 0,
                          .stretch = packets.resident ? nullptr : packets.data,
                          .size = packets.resident ? 0 : size,
                          .pinned_allocation = packets.allocation});
  MakeRoomToJoin(size, job, tables);
  tables.may_be_general = tables.may_be_general || packets.may_refine;
  // Even a small window needs a block of each subband.
  const uint32_t least = std::min(head().subbands, head().blocks);
  tables.needs.likely_jobs += least + static_cast<uint32_t>(share * static_cast<float>(head().blocks - least));
  tables.needs.likely_bytes += static_cast<uint64_t>(std::min(2 * share, 1.0F) * static_cast<float>(size));
  if (packets.stored_index != nullptr) return job;

  job.parts = static_cast<uint32_t>(8 * tables.tile_words.size());
  job.part_count = static_cast<uint32_t>(packets.parts.size());
  for (const TileRange part : packets.parts) tables.tile_words.push_back(std::bit_cast<uint64_t>(part));
  ReadOnDevice(job, tables);
  return job;
}

bool BlockTemplate::IndexToStore(TilePackets& packets, uint8_t* index, JobTables& memory) const {
  const TileTemplate& pattern = head();
  memory.tile_words.assign(BlockIndex::Bytes(pattern) / 8, 0);
  memory.tag_nodes.assign(pattern.nodes, {});
  BlockIndexer indexer(pattern, packets.data, packets.parts.data(), static_cast<uint32_t>(packets.parts.size()),
                       memory.tile_words.data(), memory.tag_nodes.data());
  if (ReadAll(indexer) != 0) return false;
  packets.may_refine = indexer.refines();
  if (index == nullptr) return true;

  const BlockIndex full(pattern, memory.tile_words.data());
  for (const TemplateBand& band : std::span(pattern.bands.In(&pattern), pattern.bands.count)) {
    for (uint32_t b = band.first_block; b < band.first_block + uint32_t{band.across} * band.down; ++b) {
      const Contribution* own = full.contributions + size_t{b} * pattern.contributions;
      StoredBlock block{};
      if (!block.Pack(full.blocks[b], full.bodies[band.precinct] + own[0].offset, own[0].length,
                      pattern.contributions > 1 ? own[1].length : 0)) {
        return false;
      }
      std::memcpy(index + b * sizeof(block), &block, sizeof(block));
    }
  }
  std::transform(full.has_data, full.has_data + pattern.subbands, index + pattern.blocks * sizeof(StoredBlock),
                 [](uint32_t has_data) { return static_cast<uint8_t>(has_data); });
  return true;
}

void TilePackets::Assign(const uint8_t* file, std::span<const PlainPart> own) {
  const uint64_t first = own[0].body.begin;
  data = file + first;
  parts.clear();
  for (const PlainPart& part : own)
    parts.push_back({static_cast<uint32_t>(part.body.begin - first), static_cast<uint32_t>(part.body.end - first)});
}

}  // namespace j2k
