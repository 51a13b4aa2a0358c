#include "src/encode/image_planner.h"

#include "src/codestream/progression.h"
#include "src/encode/input_channels.h"
#include "src/tables/classic_contexts.h"
#include "src/tables/transforms.h"

namespace j2k {
namespace {

// A tile's geometry and the order of its packets.
struct TileShape {
  Status Assign(const EncodeSettings& settings, uint32_t tile) {
    const MainHeader& header = settings.header;
    J2K_TRY(layout.Assign(header.grid, header.coding, tile, UINT64_MAX, Limits()));
    return order.Assign(header.grid, header.coding.style, header.coding.volumes, layout, UINT64_MAX, Limits());
  }

  TileLayout layout;
  PacketOrder order;
};

class ImagePlanner {
 public:
  ImagePlanner(const EncodeSettings& settings, const ImageInput& input, const PlanOptions& options,
               EncodeTables& tables, PacketPlan& plan)
      : settings_(settings),
        grid_(settings.header.grid),
        input_(input),
        options_(options),
        tables_(tables),
        plan_(plan),
        levels_(settings.style().levels) {}

  Status Run() {
    tables_.classic = settings_.options.coder == Coder::kClassic;
    tables_.bands = static_cast<uint32_t>(grid_.components.size()) * (3 * levels_ + 1);
    J2K_ASSIGN(channels_, PlaceInput(settings_.picture, input_.area, input_.surface, input_.staged, tables_));
    const Rect tiles = grid_.TilesOf(input_.area);
    for (uint32_t y = tiles.y0; y < tiles.y1; ++y) {
      for (uint32_t x = tiles.x0; x < tiles.x1; ++x) J2K_TRY(PlanTile(y * grid_.tiles_across + x));
    }
    return {};
  }

 private:
  // Most pictures have just one.
  void ReserveForTile() {
    size_t blocks = 0;
    for (const Resolution& r : shape_.layout.resolutions) {
      for (const Orientation band : r.bands()) blocks += CellsOf(r.BandBounds(band), r.block_size).area();
    }
    tables_.blocks.reserve(blocks);
    tables_.analysis.reserve(bands_.size());
    tables_.components.reserve(bands_.size());
    plan_.precincts.reserve(shape_.layout.precincts.size());
  }

  Status PlanTile(uint32_t tile) {
    J2K_TRY(shape_.Assign(settings_, tile));
    bands_.resize(shape_.layout.resolutions.size());
    if (tables_.blocks.empty()) ReserveForTile();
    for (uint32_t c = 0; c < grid_.components.size();) {
      const uint32_t count = c == 0 && settings_.header.coding.style.mct ? 3 : 1;
      PlanTransforms(c, count);
      c += count;
    }
    return plan_.AddTile(tile, shape_.layout, shape_.order.packets(), settings_.options.tile_parts,
                         [&](uint32_t precinct) { return PlanPrecinct(shape_.layout.precincts[precinct]); });
  }

  [[nodiscard]] SampleSource SourceOf(uint32_t c, const Rect& bounds) const {
    const ComponentFormat& format = grid_.components[c];
    const Rect whole = Subsample(input_.area, format.spacing());
    const auto max = static_cast<int32_t>((1U << (format.depth - 1)) - 1);
    const SampleRows& rows = channels_.rows[c];
    return {rows.address + (bounds.y0 - whole.y0) * rows.pitch + uint64_t{bounds.x0 - whole.x0} * rows.stride,
            rows.pitch,
            max,
            format.is_signed ? 0 : max + 1,
            0,
            channels_.type == SampleType::kI16 ? 1U : 0U};
  }

  // Gives a resolution's bands their memory. The gains of the two directions cancel in HL and LH.
  AnalysisComponent Split(uint32_t c, uint32_t r, SampleSource source) {
    const uint32_t number = shape_.layout.first_resolution[c] + r;
    const Rect& bounds = shape_.layout.resolutions[number].bounds;
    AnalysisComponent level{{}, source};
    if (r == 0) {
      level.bands[0] = bands_[number][0] = tables_.AddBuffer(bounds, 1);
      return level;
    }
    const std::array gains = {1 / (kGain97 * kGain97), 1.0F, 1.0F, kGain97 * kGain97};
    for (size_t b = 0; b < 4; ++b) {
      level.bands[b] = tables_.AddBuffer(BandOf(bounds, static_cast<Orientation>(b)), gains[b]);
      bands_[b == 0 ? number - 1 : number][b] = level.bands[b];
    }
    return level;
  }

  // For one component, or for three that are loaded together.
  void PlanTransforms(uint32_t first, uint32_t count) {
    const bool irreversible = !settings_.style().reversible;
    const std::span<const Resolution> resolutions = shape_.layout.ResolutionsOf(first);
    const Rect& top = resolutions[levels_].bounds;
    if (top.empty()) return;
    tables_.AddAnalysis(top, {1, {levels_ > 0, irreversible, false, static_cast<uint8_t>(count)}},
                        channels_.rows[first].stride, static_cast<uint32_t>(SizeOf(channels_.type)), options_);
    for (uint32_t c = first; c < first + count; ++c)
      tables_.components.push_back({Split(c, levels_, SourceOf(c, top)), channels_.base});
    for (uint32_t c = first; c < first + count; ++c) {
      for (uint32_t r = std::max(levels_, 1U) - 1; r > 0 && !resolutions[r].bounds.empty(); --r) {
        const BandView low = bands_[shape_.layout.first_resolution[c] + r][0];
        tables_.AddAnalysis(resolutions[r].bounds,
                            {static_cast<uint8_t>(levels_ - r + 1), {true, irreversible, false, 0}}, 4, 4, options_);
        tables_.components.push_back(
            {Split(c, r, {low.offset, low.pitch, 0, 0, 0, 0}), EncodeTables::Component::kCoefficients});
      }
    }
  }

  BandBlocks PlanPrecinct(const Precinct& precinct) {
    const Resolution& resolution = shape_.layout.resolutions[precinct.resolution];
    const ComponentCoding& coding = settings_.header.coding.components[resolution.component];
    const uint32_t first_band =
        resolution.component * (3 * levels_ + 1) + (resolution.index == 0 ? 0 : 3U * resolution.index - 2);
    const uint8_t style = coding.style.block_style;
    const bool listed = settings_.cuts_blocks() || HasSeveralSegments(style);
    BandBlocks blocks{};
    for (uint32_t i = 0; i < resolution.bands().size(); ++i) {
      const Orientation band = resolution.bands()[i];
      const Rect cells = resolution.BlocksOf(precinct.x, precinct.y, band);
      const Rect bounds = resolution.BandBounds(band);
      const BandView& view = bands_[precinct.resolution][static_cast<size_t>(band)];
      const int bits =
          QuantizationOf(coding, grid_.components[resolution.component].depth, resolution.index, band).magnitude_bits;
      blocks[i] = {cells.width(), cells.height()};
      for (uint32_t y = cells.y0; y < cells.y1; ++y) {
        for (uint32_t x = cells.x0; x < cells.x1; ++x) {
          const Rect area = AreaOf({x, y, x + 1, y + 1}, resolution.block_size, bounds);
          tables_.AddBlock({view.offset + (area.y0 - bounds.y0) * view.pitch + 4 * (area.x0 - bounds.x0), view.pitch, 0,
                            first_band + i, static_cast<uint16_t>(area.width()), static_cast<uint16_t>(area.height()),
                            static_cast<uint8_t>(bits), !coding.style.reversible, settings_.options.refinement, false,
                            3, style, band, listed});
        }
      }
    }
    return blocks;
  }

  const EncodeSettings& settings_;
  const ImageGrid& grid_;
  const ImageInput& input_;
  const PlanOptions& options_;
  EncodeTables& tables_;
  PacketPlan& plan_;
  uint32_t levels_;
  InputChannels channels_{};
  TileShape shape_;
  std::vector<std::array<BandView, 4>>
      bands_;  // For each of the tile's resolutions: its samples, and its HL, LH and HH.
};

}  // namespace

Status PlanImage(const EncodeSettings& settings, const ImageInput& input, const PlanOptions& options,
                 EncodeTables& tables, PacketPlan& plan) {
  return ImagePlanner(settings, input, options, tables, plan).Run();
}

Result<size_t> CountTileParts(const EncodeSettings& settings) {
  size_t count = 0;
  TileShape shape;
  for (uint32_t tile = 0; tile < settings.header.grid.tile_count(); ++tile) {
    J2K_TRY(shape.Assign(settings, tile));
    PacketPlan plan;
    J2K_TRY(plan.AddTile(tile, shape.layout, shape.order.packets(), settings.options.tile_parts,
                         [](uint32_t) { return BandBlocks{}; }));
    count += plan.parts.size();
  }
  return count;
}

}  // namespace j2k
