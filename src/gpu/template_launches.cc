#include "src/gpu/template_launches.h"

#include "src/gpu/launch_shapes.h"

namespace j2k::gpu {
namespace {

kernels::TileParams TileParamsOf(const WaveLayout& layout, uint8_t* arena) {
  const TemplatedTiles& tiles = layout.tiles;
  return {.arena = arena,
          .tiles = tiles.jobs.offset,
          .tile_count = tiles.jobs.count,
          .results = tiles.results,
          .precincts = tiles.precincts,
          .lanes = 0,
          .slices = tiles.slices,
          .blocks = layout.decoding.jobs.offset,
          .block_count = layout.decoding.jobs.count,
          .faults = layout.decoding.results,
          .fills = layout.fills.offset,
          .zeros = layout.zeros.offset,
          .encode_jobs = layout.recodes() ? layout.coding.jobs.offset : 0,
          .classes = tiles.classes.offset,
          .class_count = tiles.classes.count,
          .class_places = tiles.class_places,
          .bins = tiles.bins,
          .places = tiles.places,
          .order = layout.decoding.order,
          .bundles = layout.decoding.bundles[0].offset,
          .windows = tiles.windows,
          .components = layout.synthesis_components,
          .to_classic = layout.kind.classic,
          .homes = tiles.homes};
}

kernels::FileParams FileParamsOf(const WaveLayout& layout, uint8_t* arena) {
  const TemplatedFiles& files = layout.files;
  return {.arena = arena,
          .files = files.jobs.offset,
          .file_count = files.jobs.count,
          .runs = files.runs,
          .packets = files.packets.count,
          .blocks = layout.coding.jobs.offset,
          .block_count = layout.coding.jobs.count,
          .results = layout.coding.results,
          .bands = layout.bands.offset,
          .class_starts = layout.class_starts,
          .cursors = files.cursors,
          .order = layout.coding.order,
          .sizes = files.packets.offset,
          .parts = files.parts.offset,
          .classic = layout.kind.classic};
}

}  // namespace

Status LaunchJobMaking(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream) {
  const TemplatedTiles& tiles = layout.tiles;
  kernels::TileParams params = TileParamsOf(layout, arena);
  const auto parse = [&](Kernel<kernels::TileParams> kernel, uint32_t units, uint32_t busy_units) {
    params.lanes = ParsingLanes(stream.device(), busy_units);
    return stream.Launch(kernel, busy_units != 0 ? CeilDiv(units, params.lanes) : 0, params);
  };
  J2K_TRY(stream.Run(Stage::kParse, [&] {
    J2K_TRY(parse(kernels.ReadListedPackets, tiles.precincts, tiles.precincts));
    return parse(kernels.ReadPackets, tiles.jobs.count, tiles.unread);
  }));
  return stream.Run(Stage::kPlan, [&] {
    if (tiles.windows != 0) J2K_TRY(stream.Launch(kernels.MakeLevelJobs, tiles.jobs.count, params));
    J2K_TRY(stream.Launch(kernels.MakeBlockJobs, tiles.slices, params));
    if (tiles.joins) J2K_TRY(stream.Launch(kernels.JoinLayers, uint64_t{tiles.slices} * kWarpSize, params));
    J2K_TRY(stream.Launch(kernels.MakeBundles, tiles.classes.count, params));
    if (tiles.slices != 0) J2K_TRY(stream.Launch(kernels.SortBlocks, CeilDiv(params.block_count, kWarpSize), params));
    return stream.Launch(kernels.MakeEncodeJobs, layout.files.runs, FileParamsOf(layout, arena));
  });
}

Status LaunchPacketWriting(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream) {
  return stream.Run(Stage::kHeaders, [&] {
    return stream.Launch(kernels.WritePackets, layout.files.packets.count, FileParamsOf(layout, arena));
  });
}

}  // namespace j2k::gpu
