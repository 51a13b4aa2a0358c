#include "src/wave/job_tables.h"

#include <tuple>

namespace j2k {
namespace {

// The tables that planners add jobs to. It takes JobTables whether they are const or not.
auto PlannedLists(auto& t) {
  return std::tie(t.blocks, t.runs, t.tiles, t.fills, t.synthesis, t.components, t.feeds, t.passes, t.stores,
                  t.parameters, t.inputs, t.outputs, t.coders, t.analysis, t.analysis_components, t.encode_jobs,
                  t.bands, t.tile_jobs, t.tile_words, t.file_jobs, t.words, t.resamplings, t.windows, t.deliveries,
                  t.delivery_uses, t.level_uses, t.level_places);
}

auto DerivedLists(auto& t) {
  return std::tie(t.synthesis_groups, t.analysis_groups, t.pass_groups, t.resampling_groups, t.decoding.order,
                  t.decoding.bundles, t.coding.order, t.coding.bundles, t.classes, t.sort_keys, t.sort_spare,
                  t.tag_nodes, t.notes, t.fetched);
}

}  // namespace

JobTables::Coder& JobTables::AddCoder(CodingPiece& piece, uint32_t range_count) {
  Coder& coder = coders.emplace_back() = {.piece = &piece,
                                          .request = piece.request->index,
                                          .jobs = {static_cast<uint32_t>(encode_jobs.size()), 0},
                                          .bands = {static_cast<uint32_t>(bands.size()), 0},
                                          .surveys = {surveys, 1 + range_count}};
  surveys += coder.surveys.count;
  return coder;
}

FileJob& JobTables::AddTemplatedFile(const JobTemplate& source, uint32_t block_count, uint64_t packet_bytes) {
  const auto& pattern = source.head<FileTemplate>();
  Coder& coder = coders.back();
  coder.packets = {Take(needs.file_packets, pattern.packets.count, 1), pattern.packets.count};
  FileJob& job = file_jobs.emplace_back(TemplatedFile{&source}).job;
  job.memory = Take(needs.slots, packet_bytes);
  job.first_band = coder.bands.offset;
  job.first_block = Take(needs.file_blocks, block_count, 1);
  job.first_packet = coder.packets.offset;
  job.first_run = Take(needs.file_runs, pattern.runs.count, 1);
  return job;
}

std::span<BandCoding> JobTables::AddBands(uint32_t count) {
  coders.back().bands.count = count;
  bands.resize(bands.size() + count);
  return std::span(bands).last(count);
}

uint32_t JobTables::TakeWords(size_t bytes) {
  const size_t first = words.size();
  words.resize(first + CeilDiv(bytes, 4));
  return static_cast<uint32_t>(first);
}

// Neighbouring jobs share their parameters.
uint32_t JobTables::AddParameters(std::span<const uint8_t> bytes) {
  if (bytes.empty()) return 0;
  if (parameters.empty() || parameters.back().bytes.data() != bytes.data() ||
      parameters.back().bytes.size() != bytes.size()) {
    parameters.push_back({bytes, TakeWords(bytes.size() + kParameterAlignment)});
  }
  return parameters.back().word;
}

void JobTables::AddPass(Pass pass, uint16_t program, std::span<const uint8_t> function_parameters) {
  pass.job.store.parameters = AddParameters(function_parameters);
  passes.push_back({pass, {0, {}, program}, ConvertSlices(pass.job)});
}

void JobTables::AddStore(Level& level, PixelStore store, Base to, uint16_t program,
                         std::span<const uint8_t> function_parameters) {
  store.parameters = AddParameters(function_parameters);
  level.job.conversion = TakeWords(sizeof(PixelStore));
  level.key.program = program;
  stores.push_back({store, to, level.job.conversion});
}

size_t JobTables::memory() const {
  const auto bytes = [](const auto&... lists) { return ((lists.capacity() * sizeof(lists[0])) + ...); };
  return std::apply(bytes, PlannedLists(*this)) + std::apply(bytes, DerivedLists(*this)) + MemoryOf(fetched) +
         (planner_memory != nullptr ? planner_memory->memory() : 0);
}

uint64_t JobTables::AddressOf(Base base, uint64_t arena) const {
  switch (base) {
    case Base::kCaller:
      return 0;
    case Base::kArena:
      return arena;
    case Base::kScratch:
      return arena + offsets.scratch;
    case Base::kTiles:
      return arena + offsets.tiles;
    case Base::kStagedInput:
      return arena + offsets.staged_input;
    case Base::kSentInput:
      return arena + offsets.sent_input;
  }
  return 0;
}

void JobTables::Clear() {
  const auto clear = [](auto&... lists) { (lists.clear(), ...); };
  std::apply(clear, PlannedLists(*this));
  std::apply(clear, DerivedLists(*this));
  scratch_bytes = zero_row_bytes = surveys = 0;
  uses_surfaces = refines = joins_layers = may_be_general = false;
  needs = {};
  parse_time = total_time = {};
}

Status JobTables::AllOrNothing(absl::FunctionRef<Status()> plan) {
  const auto sizes = std::apply([](const auto&... lists) { return std::array{lists.size()...}; }, PlannedLists(*this));
  const auto before = std::tuple(scratch_bytes, needs, surveys);
  Status status = plan();
  if (status.ok()) return status;
  std::apply(
      [&](auto&... lists) {
        const size_t* size = sizes.data();
        (lists.erase(lists.begin() + static_cast<ptrdiff_t>(*size++), lists.end()), ...);
      },
      PlannedLists(*this));
  std::tie(scratch_bytes, needs, surveys) = before;
  return status;
}

}  // namespace j2k
