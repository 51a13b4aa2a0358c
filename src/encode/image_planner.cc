#include "src/encode/image_planner.h"

#include "src/codestream/progression.h"
#include "src/encode/image_coder.h"
#include "src/encode/input_channels.h"
#include "src/tables/transforms.h"
#include "src/wave/level_jobs.h"

namespace j2k {
namespace {

// How many samples the filters reach to either side.
uint32_t ReachOf(const EncodeSettings& settings) { return settings.style().reversible ? 2 : 4; }

// A tile's geometry and the order of its packets.
struct TileShape {
  Status AssignLayout(const MainHeader& header, uint32_t tile) {
    return layout.Assign(header.grid, header.coding, tile, UINT64_MAX, Limits());
  }

  // Adds the tile's packets to the plan, and calls `plan_precinct` for each precinct as it first comes up.
  Status AddPackets(const EncodeSettings& settings, uint32_t tile, PacketPlan& plan,
                    absl::FunctionRef<void(uint32_t)> plan_precinct) {
    const MainHeader& header = settings.header;
    J2K_TRY(order.Assign(header.grid, header.coding.style, header.coding.volumes, layout, UINT64_MAX, Limits()));
    return plan.AddTile(tile, layout, order.packets(), settings.options.tile_parts, [&](uint32_t number) {
      plan_precinct(number);
      return BlocksOfPrecinct(layout, number);
    });
  }

  TileLayout layout;
  PacketOrder order;
};

Status ForEachTile(const ImageGrid& grid, const Rect& area, absl::FunctionRef<Status(uint32_t tile)> visit) {
  const Rect tiles = grid.TilesOf(area);
  for (uint32_t y = tiles.y0; y < tiles.y1; ++y) {
    for (uint32_t x = tiles.x0; x < tiles.x1; ++x) J2K_TRY(visit(y * grid.tiles_across + x));
  }
  return {};
}

// The blocks of a band whose first coefficient lies in `own`.
Rect CellsStartingIn(const Rect& own, const Rect& bounds, CellSize size) {
  if (own.empty()) return {};
  const auto first = [](uint32_t begin, uint32_t edge, uint32_t shift) {
    return begin == edge ? begin >> shift : CeilShift(begin, shift);
  };
  return {first(own.x0, bounds.x0, size.x), first(own.y0, bounds.y0, size.y), CeilShift(own.x1, size.x),
          CeilShift(own.y1, size.y)};
}

// A level is run over its support as if that were all of the resolution. The coefficients near an edge of the support
// that is not the tile's own are then wrong, and no block or coarser level reads those.
class ImagePlanner {
 public:
  ImagePlanner(const EncodeSettings& settings, const ImageInput& input, const ImagePart& part,
               const PlanOptions& options, JobTables& tables)
      : settings_(settings),
        grid_(settings.header.grid),
        input_(input),
        part_(part),
        options_(options),
        tables_(tables),
        end_component_(std::min(part.end_component, static_cast<uint32_t>(grid_.components.size()))),
        levels_(settings.style().levels),
        finest_(levels_ - part.done),
        coarsest_(levels_ - part.last) {}

  Status PlaceSamples() {
    if (part_.done > 0) {
      channels_ = PlaceLowBand(input_.surface, settings_.coefficient_bytes(), input_.staged, tables_);
      return {};
    }
    J2K_ASSIGN(channels_, PlaceInput(settings_.picture, input_.area, input_.surface, input_.staged, tables_));
    return {};
  }

  // In place of that, leaves the samples nowhere, and notes the jobs that read them.
  void NoteLoads(std::vector<LoadedComponent>& loaded) {
    channels_ = {PerComponent<SampleRows>(grid_.components.size()), SampleType::kI32, Base::kCaller};
    loaded_ = &loaded;
  }

  // Plans the whole tiles of the input's area, and lists their packets.
  Status PlanTiles(PacketPlan& plan) {
    return ForEachTile(grid_, input_.area, [&](uint32_t tile) {
      J2K_TRY(PlanTransforms(tile));
      if (plan.precincts.empty()) plan.precincts.reserve(shape_.layout.precincts.size());
      return shape_.AddPackets(settings_, tile, plan, [&](uint32_t precinct) { PlanPrecinct(precinct, 0, nullptr); });
    });
  }

  Status PlanTransforms(uint32_t tile) {
    ++tables_.needs.routes.on_host;
    J2K_TRY(shape_.AssignLayout(settings_.header, tile));
    own_area_ = Intersect(part_.area, shape_.layout.bounds);
    resolutions_.assign(shape_.layout.resolutions.size(), {});
    for (uint32_t c = part_.first_component; c < end_component_; ++c) Select(c);
    for (uint32_t c = part_.first_component; c < end_component_;) {
      const uint32_t count = c == 0 && part_.done == 0 && settings_.header.coding.style.mct ? 3 : 1;
      PlanLevels(c, count);
      c += count;
    }
    return {};
  }

  // Adds the jobs of the part's blocks in a precinct. If there is `planned`, it gets their numbers, which begin at
  // `first` for the precinct.
  void PlanPrecinct(uint32_t number, uint32_t first, std::vector<uint32_t>* planned) {
    const Precinct& precinct = shape_.layout.precincts[number];
    const Resolution& resolution = shape_.layout.resolutions[precinct.resolution];
    if (resolution.component < part_.first_component || resolution.component >= end_component_) return;
    const ComponentCoding& coding = settings_.header.coding.components[resolution.component];
    const bool classic = settings_.options.coder == Coder::kClassic;
    EncodeJob job{};
    job.band = resolution.component * (3 * levels_ + 1) + (resolution.index == 0 ? 0 : 3U * resolution.index - 2);
    job.irreversible = !coding.style.reversible;
    job.refine = settings_.options.refinement;
    job.style = coding.style.block_style;
    job.listed = settings_.lists_passes();
    for (const Orientation band : resolution.bands()) {
      const OwnBand& own = resolutions_[precinct.resolution].bands[static_cast<size_t>(band)];
      const Rect cells = resolution.BlocksOf(precinct.x, precinct.y, band);
      const Rect wanted = Intersect(cells, own.cells);
      const Rect bounds = resolution.BandBounds(band);
      job.pitch = own.view.pitch;
      job.orientation = band;
      job.narrow = own.sample_bytes == sizeof(int16_t);
      job.most_bits = static_cast<uint8_t>(Quantization(resolution.component, resolution.index, band).magnitude_bits);
      for (uint32_t y = wanted.y0; y < wanted.y1; ++y) {
        // Only the first and the last block of a row can be cut short.
        for (uint32_t x = wanted.x0, count = 1; x < wanted.x1; x += count) {
          count = x == wanted.x0 ? 1 : std::max(wanted.x1 - x - 1, 1U);
          const Rect area = AreaOf({x, y, x + 1, y + 1}, resolution.block_size, bounds);
          EncodeJob block = job;
          block.in = own.OffsetOf(area);
          block.width = static_cast<uint16_t>(area.width());
          block.height = static_cast<uint16_t>(area.height());
          tables_.AddEncodeJob(block, classic, count, own.sample_bytes * area.width());
        }
        for (uint32_t x = wanted.x0; planned != nullptr && x < wanted.x1; ++x)
          planned->push_back(first + (y - cells.y0) * cells.width() + (x - cells.x0));
      }
      first += static_cast<uint32_t>(cells.area());
      ++job.band;
    }
  }

  // Has the tile's share of the part's low band copied to `low`.
  void CopyOutLowBand(const Surface& low) {
    for (uint32_t c = part_.first_component; c < end_component_; ++c) {
      const Rect own = OwnSamples(c, coarsest_);
      if (own.empty()) continue;
      const Rect whole = Subsample(part_.area, grid_.components[c].spacing().Reduced(part_.last));
      const Plane& plane = low.planes[c];
      const OwnBand& band = OwnOf(c, coarsest_).bands[0];
      const PlanePart part{.data = static_cast<uint8_t*>(plane.data) + (own.y0 - whole.y0) * plane.pitch +
                                   size_t{band.sample_bytes} * (own.x0 - whole.x0),
                           .pitch = plane.pitch,
                           .row_bytes = size_t{band.sample_bytes} * own.width(),
                           .rows = own.height(),
                           .pixel_stride = band.sample_bytes};
      tables_.outputs.push_back({{.offset = band.OffsetOf(own), .pitch = band.view.pitch, .part = part, .direct = true},
                                 Base::kScratch,
                                 tables_.coders.back().piece->request});
    }
  }

  [[nodiscard]] TileShape& shape() { return shape_; }

 private:
  // Coefficients in scratch memory.
  struct OwnBand {
    [[nodiscard]] uint32_t OffsetOf(const Rect& area) const {
      return view.offset + (area.y0 - y0) * view.pitch + sample_bytes * (area.x0 - x0);
    }

    BandView view{};
    uint32_t sample_bytes = 0;
    uint32_t x0 = 0;  // The position of the view's first coefficient.
    uint32_t y0 = 0;
    Rect cells;  // The blocks that the part has.
  };

  // What the part has of a resolution. Its first band holds the resolution's own samples.
  struct OwnResolution {
    Rect support;
    std::array<OwnBand, 4> bands;
  };

  [[nodiscard]] OwnResolution& OwnOf(uint32_t c, uint32_t r) {
    return resolutions_[shape_.layout.first_resolution[c] + r];
  }

  [[nodiscard]] Rect OwnSamples(uint32_t c, uint32_t r) const {
    return Subsample(own_area_, grid_.components[c].spacing().Reduced(levels_ - r));
  }

  // Works out the part's blocks and each level's support, from the coarsest level to the finest.
  void Select(uint32_t c) {
    const bool whole = own_area_ == shape_.layout.bounds;
    const uint32_t reach = ReachOf(settings_);
    Rect needed = coarsest_ == 0 ? Rect() : OwnSamples(c, coarsest_);
    for (uint32_t r = coarsest_ == 0 ? 0 : coarsest_ + 1; r <= finest_; ++r) {
      const Resolution& resolution = shape_.layout.ResolutionsOf(c)[r];
      OwnResolution& own = OwnOf(c, r);
      const Rect samples = whole ? resolution.bounds : OwnSamples(c, r);
      for (const Orientation band : resolution.bands()) {
        const Rect bounds = resolution.BandBounds(band);
        const Rect cells = CellsStartingIn(r == 0 ? samples : BandOf(samples, band), bounds, resolution.block_size);
        own.bands[static_cast<size_t>(band)].cells = cells;
        if (!whole && !cells.empty()) needed = Enclose(needed, AreaOf(cells, resolution.block_size, bounds));
      }
      if (whole) {
        needed = resolution.bounds;
      } else if (r > 0 && !needed.empty()) {
        const auto before = [&](uint64_t position) { return 2 * position - std::min<uint64_t>(2 * position, reach); };
        needed = Clip(before(needed.x0), before(needed.y0), 2ULL * needed.x1 + reach, 2ULL * needed.y1 + reach,
                      resolution.bounds);
      }
      own.support = needed;
    }
  }

  [[nodiscard]] BandQuantization Quantization(uint32_t c, uint32_t r, Orientation band) const {
    return QuantizationOf(settings_.header.coding.components[c], grid_.components[c].depth, r, band);
  }

  // Whether a level can quantise its high bands into 16 bits, which halves what they cost a device's memory.
  [[nodiscard]] bool IsNarrow(uint32_t first, uint32_t count, uint32_t r) const {
    if (!options_.for_warps || r == 0 || settings_.wide || !settings_.quantizes_once()) return false;
    for (uint32_t c = first; c < first + count; ++c) {
      for (const Orientation band : {Orientation::kHL, Orientation::kLH, Orientation::kHH}) {
        if (Quantization(c, r, band).magnitude_bits > kMostNarrowBits) return false;
      }
    }
    return true;
  }

  // Gives the bands that a level makes their memory. The gains of the two directions cancel in HL and LH.
  AnalysisComponent AddBands(uint32_t c, uint32_t r, bool narrow, SampleSource source) {
    const Rect support = OwnOf(c, r).support;
    const std::array gains = {r == 0 ? 1 : 1 / (kGain97 * kGain97), 1.0F, 1.0F, kGain97 * kGain97};
    AnalysisComponent level{{}, source, {}};
    for (size_t b = 0; b < (r == 0 ? 1 : 4); ++b) {
      const Rect area = r == 0 ? support : BandOf(support, static_cast<Orientation>(b));
      OwnBand& band = OwnOf(c, b == 0 && r > 0 ? r - 1 : r).bands[b];
      band.sample_bytes = narrow && b != 0 ? sizeof(int16_t) : settings_.coefficient_bytes();
      if (narrow && b != 0) level.inverse_steps[b] = 1 / Quantization(c, r, static_cast<Orientation>(b)).step;
      level.bands[b] = band.view = AddBandBuffer(area, gains[b], band.sample_bytes, tables_);
      band.x0 = area.x0;
      band.y0 = area.y0;
    }
    return level;
  }

  // Plans one component, or three that are loaded together.
  void PlanLevels(uint32_t first, uint32_t count) {
    const bool irreversible = !settings_.style().reversible;
    const auto key = [&](uint32_t r, bool narrow, uint32_t loads) {
      return WaveletKey{static_cast<uint8_t>(levels_ - r + 1),
                        {r > 0, irreversible, narrow, static_cast<uint8_t>(loads), settings_.wide}};
    };
    const uint32_t low_bytes = settings_.coefficient_bytes();
    const Rect top = OwnOf(first, finest_).support;
    if (top.empty()) return;
    const bool top_is_narrow = IsNarrow(first, count, finest_);
    AddAnalysis(top, key(finest_, top_is_narrow, part_.done == 0 ? count : 0), channels_.rows[first].stride,
                part_.done == 0 ? static_cast<uint32_t>(SizeOf(channels_.type)) : low_bytes, options_, tables_);
    for (uint32_t c = first; c < first + count; ++c) {
      if (loaded_ != nullptr) {
        loaded_->push_back({.level = static_cast<uint32_t>(tables_.analysis.size() - 1),
                            .entry = static_cast<uint32_t>(tables_.analysis_components.size()),
                            .component = c,
                            .support = top});
      }
      const SampleSource source =
          SourceOf(settings_, input_, channels_, c, top, part_.done, tables_.coders.back().surveys.offset);
      tables_.analysis_components.push_back({AddBands(c, finest_, top_is_narrow, source), channels_.base});
    }
    for (uint32_t c = first; c < first + count; ++c) {
      for (uint32_t r = std::max(finest_, 1U) - 1; r > coarsest_ && !OwnOf(c, r).support.empty(); --r) {
        const OwnResolution& own = OwnOf(c, r);
        SampleSource source{};
        source.address = own.bands[0].OffsetOf(own.support);
        source.pitch = own.bands[0].view.pitch;
        const bool narrow = IsNarrow(c, 1, r);
        AddAnalysis(own.support, key(r, narrow, 0), low_bytes, low_bytes, options_, tables_);
        tables_.analysis_components.push_back({AddBands(c, r, narrow, source), Base::kScratch});
      }
    }
  }

  const EncodeSettings& settings_;
  const ImageGrid& grid_;
  const ImageInput& input_;
  ImagePart part_;
  const PlanOptions& options_;
  JobTables& tables_;
  uint32_t end_component_;
  uint32_t levels_;
  uint32_t finest_;    // The resolution that the part starts from.
  uint32_t coarsest_;  // The resolution that it leaves.
  InputChannels channels_{};
  std::vector<LoadedComponent>* loaded_ = nullptr;
  TileShape shape_;
  Rect own_area_;                           // What the part has of the tile.
  std::vector<OwnResolution> resolutions_;  // One for each of the tile's.
};

}  // namespace

SampleSource SourceOf(const EncodeSettings& settings, const ImageInput& input, const InputChannels& channels,
                      uint32_t c, const Rect& support, uint32_t done, uint32_t surveys) {
  const ComponentFormat& format = settings.header.grid.components[c];
  const Rect whole = Subsample(input.area, format.spacing().Reduced(done));
  const auto max = static_cast<int32_t>((1U << (format.depth - 1)) - 1);
  const SampleRows& rows = channels.rows[c];
  return {
      .address = rows.address + (support.y0 - whole.y0) * rows.pitch + uint64_t{support.x0 - whole.x0} * rows.stride,
      .pitch = rows.pitch,
      .max = max,
      .bias = format.is_signed ? 0 : static_cast<int32_t>(1U << (format.depth - 1)),
      .fault = surveys,
      .is_i16 = channels.type == SampleType::kI16 ? 1U : 0U,
      .range = input.surveyed ? surveys + 1 + RangeOfChannel(settings.picture, c) : 0};
}

// A block reaches up to the next border of the blocks at the part's coarsest level. Each level adds the filters' reach,
// and a sample for rounding, at its own scale.
Rect SupportOf(const EncodeSettings& settings, const ImagePart& part) {
  const ImageGrid& grid = settings.header.grid;
  const Rect tiles = grid.AreaOfTiles(grid.TilesOf(part.area));
  const CellSize block = settings.style().block;
  Rect support;
  for (const ComponentFormat& component : grid.components) {
    const Spacing step = component.spacing().Reduced(part.last);
    const uint64_t margin_x = (ReachOf(settings) + 2) * step.x;
    const uint64_t margin_y = (ReachOf(settings) + 2) * step.y;
    const Rect& area = part.area;
    support = Enclose(
        support,
        Clip(area.x0 - std::min<uint64_t>(area.x0, margin_x), area.y0 - std::min<uint64_t>(area.y0, margin_y),
             RoundUp(area.x1, step.x << block.x) + margin_x, RoundUp(area.y1, step.y << block.y) + margin_y, tiles));
  }
  return support;
}

Status PlanImage(const EncodeSettings& settings, const ImageInput& input, const PlanOptions& options, JobTables& tables,
                 PacketPlan& plan) {
  ImagePlanner planner(settings, input, {.area = input.area, .last = settings.style().levels}, options, tables);
  J2K_TRY(planner.PlaceSamples());
  return planner.PlanTiles(plan);
}

Status PlanImageLike(const EncodeSettings& settings, JobTables& tables, PacketPlan& plan,
                     std::vector<LoadedComponent>& loaded) {
  const Surface nowhere;
  const ImageInput input{nowhere, settings.header.grid.bounds, false, false};
  const PlanOptions options{.for_warps = true};
  ImagePlanner planner(settings, input, {.area = input.area, .last = settings.style().levels}, options, tables);
  planner.NoteLoads(loaded);
  return planner.PlanTiles(plan);
}

Status PlanImagePart(const EncodeSettings& settings, const ImageInput& input, const ImagePart& part, const Surface& low,
                     const BlockNumbers& numbers, const PlanOptions& options, JobTables& tables,
                     std::vector<uint32_t>* planned) {
  const ImageGrid& grid = settings.header.grid;
  ImagePlanner planner(settings, input, part, options, tables);
  J2K_TRY(planner.PlaceSamples());
  return ForEachTile(grid, part.area, [&](uint32_t tile) {
    J2K_TRY(planner.PlanTransforms(tile));
    if (part.last < settings.style().levels) planner.CopyOutLowBand(low);
    if (planned == nullptr) return Status();
    const size_t row = tile / grid.tiles_across - numbers.tiles.y0;
    const size_t first =
        numbers.first_precincts[row * numbers.tiles.width() + tile % grid.tiles_across - numbers.tiles.x0];
    for (uint32_t precinct = 0; precinct < planner.shape().layout.precincts.size(); ++precinct)
      planner.PlanPrecinct(precinct, numbers.first_blocks[first + precinct], planned);
    return Status();
  });
}

Result<BlockNumbers> ListPackets(const EncodeSettings& settings, const Rect& area, PacketPlan& plan) {
  BlockNumbers numbers{settings.header.grid.TilesOf(area), {}, {}};
  TileShape shape;
  J2K_TRY(ForEachTile(settings.header.grid, area, [&](uint32_t tile) {
    J2K_TRY(shape.AssignLayout(settings.header, tile));
    const size_t first = numbers.first_precincts.emplace_back(numbers.first_blocks.size());
    numbers.first_blocks.resize(first + shape.layout.precincts.size());
    return shape.AddPackets(settings, tile, plan,
                            [&](uint32_t precinct) { numbers.first_blocks[first + precinct] = plan.block_count(); });
  }));
  return numbers;
}

}  // namespace j2k
