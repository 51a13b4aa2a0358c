#include "src/decode/window_shape.h"

#include <algorithm>
#include <bit>
#include <map>

#include "src/decode/level_planner.h"
#include "src/decode/output_plan.h"
#include "src/wave/level_jobs.h"

namespace j2k {
namespace {

// So that a spacing has 32 bits.
constexpr uint32_t kMostWindowReduce = 16;
// A table looks so far back for what it has already. Adding that again costs only time.
constexpr size_t kMostRecentUses = 16;
constexpr uint64_t kTableBytesPerWindow = 512;

// The MCT needs the first three components wherever any is wanted.
Rect WindowOfTrio(std::span<const Rect> windows) { return Enclose(windows[0], Enclose(windows[1], windows[2])); }

}  // namespace

std::string WindowShape::KeyOf(const PieceOutputs& outputs) {
  const OpenRequest& image = *outputs.piece().image;
  const Picture& picture = image.picture;
  // A store that averages chroma needs windows that begin at even pixels.
  const bool averages = outputs.last_program() != 0 && TraitsOf(image.surface->format).dx > 1;
  if (averages || picture.allow_truncated || picture.reduce > kMostWindowReduce) return {};
  std::string key;
  const auto add = [&](auto... values) { (key.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...); };
  const auto components = static_cast<uint32_t>(outputs.piece().windows.size());
  add(components, picture.reduce, picture.layers, picture.skip_mct, outputs.joins_trio(), outputs.last_program() != 0);
  for (uint32_t c = 0; c < components; ++c) {
    const SamplePlace& place = outputs.of_component(c);
    const bool follows = place.address == outputs.of_component(0).address + uint64_t{c} * place.sample_bytes;
    add(outputs.piece().windows[c].empty(), place.pixel_stride, place.sample_bytes, follows);
  }
  return key;
}

std::unique_ptr<WindowShape> WindowShape::Make(std::shared_ptr<const ParsedFile> header, const PieceOutputs& outputs,
                                               size_t most_bytes) {
  if (outputs.piece().image->picture.layers < header->header().coding.style.layers) return nullptr;
  auto shape = std::make_unique<WindowShape>();
  shape->header_ = std::move(header);
  JobTables tables;
  const auto plan = [&](const TileLayout& layout, BlockTemplate::Builder& builder) {
    return shape->PlanTile(outputs, layout, builder, tables);
  };
  const ParsedFile& file = *shape->header_;
  const bool built = shape->tiles_.Build(file.header(), file.given_limits(), /*recoder=*/{}, most_bytes, tables, plan);
  return built ? std::move(shape) : nullptr;
}

// Plans the whole tile, and hands its levels to the template.
bool WindowShape::PlanTile(const PieceOutputs& outputs, const TileLayout& layout, BlockTemplate::Builder& builder,
                           JobTables& tables) {
  const uint32_t reduce = outputs.piece().image->picture.reduce;
  const ImageGrid& grid = header_->grid();
  const TileCoding& coding = header_->header().coding;
  std::vector<TemplateComponent> components;
  PerComponent<Rect> wanted;
  for (size_t c = 0; c < grid.components.size(); ++c) {
    const Spacing spacing = grid.components[c].spacing().Reduced(reduce);
    const CodingStyle& style = coding.components[c].style;
    wanted.push_back(outputs.piece().windows[c].empty() ? Rect() : Subsample(grid.bounds, spacing));
    components.push_back({.bounds = {},
                          .spacing_x = static_cast<uint32_t>(spacing.x),
                          .spacing_y = static_cast<uint32_t>(spacing.y),
                          .levels = static_cast<uint8_t>(style.levels - std::min<uint32_t>(reduce, style.levels)),
                          .reach = static_cast<uint8_t>(ReachOfFilter(style.reversible))});
  }

  std::map<size_t, Stored> last_levels;
  const auto note_last = [&](uint32_t first, const Rect& window) {
    const Stored stored{first, tables.synthesis.back().key.kind.stores};
    last_levels[tables.synthesis.size() - 1] = stored;
    for (TemplateComponent& own : std::span(components).subspan(first, stored.count))
      own.bounds = {window.x0, window.y0, window.x1, window.y1};
  };
  const auto add_subband = [&](const BandRequest& band) -> Result<BandView> { return builder.AddSubband(band); };
  const PlanOptions options{.for_warps = true};
  LevelPlanner planner(outputs, {grid, wanted, 0, {}}, layout, coding, options, tables);
  if (!planner.Select().ok() || !planner.Plan(add_subband, note_last).ok()) return false;
  builder.AddUnneeded();

  // From the last level back, each one's low band tells whose the level before it is.
  std::vector<TemplateLevel> levels(tables.synthesis.size());
  std::map<uint64_t, uint32_t> readers;
  for (size_t i = levels.size(); i-- > 0;) {
    const JobTables::Level& planned = tables.synthesis[i];
    const WaveletKind kind = planned.key.kind;
    const JobTables::Component* parts = &tables.components[planned.job.first_component];
    const Stored stored = kind.stores != 0 ? last_levels[i] : Stored{readers[parts->component.target.address], 1};
    for (uint32_t c = 0; c < stored.count; ++c) readers[parts[c].component.bands[0].offset] = stored.first + c;
    TemplateLevel& level = levels[i] = {.job = planned.job,
                                        .component = static_cast<uint16_t>(stored.first),
                                        .delivery = 0,
                                        .step = planned.key.step,
                                        .kind = kind,
                                        .converts = kind.stores != 0 && outputs.last_program() != 0};
    if (kind.stores == 0) continue;
    level.delivery = static_cast<uint16_t>(std::ranges::find(deliveries_, stored) - deliveries_.begin());
    if (level.delivery == deliveries_.size()) deliveries_.push_back(stored);
    if (!level.converts) continue;
    if (!kind.wavelet || (outputs.joins_trio() && kind.stores != 3)) return false;
    level.job.conversion = tables.Allocate(sizeof(PixelStore));
  }
  builder.AddLevels(components, levels);
  zero_row_bytes_ = std::max(zero_row_bytes_, tables.zero_row_bytes);
  return true;
}

void AddCostOfWindow(const FoundTile& tile, PieceCost& cost) {
  const BlockTemplate& pattern = tile.shape->tiles()[tile.own_number];
  const uint64_t copies = (pattern.head().layers > 1 ? 1 : 0) + (tile.packets.resident ? 0 : 1);
  cost.arena_bytes += pattern.arena_bytes() + sizeof(uint64_t) * pattern.head().blocks +
                      copies * tile.packets.parts.back().end +
                      pattern.head().level_components.count * (sizeof(WaveletJob) + sizeof(SynthesisComponent));
  cost.table_bytes += kTableBytesPerWindow;
}

WindowAdder::WindowAdder(const PieceOutputs& outputs, std::span<const Rect> windows, uint64_t displacement,
                         uint32_t request, const PlanOptions& options, JobTables& tables)
    : outputs_(outputs),
      options_(options),
      tables_(tables),
      displacement_(displacement),
      request_(request),
      windows_(static_cast<uint32_t>(8 * tables.tile_words.size())),
      program_(outputs.last_program()) {
  for (size_t c = 0; c < windows.size(); ++c) {
    const Rect own = c < 3 && windows.size() >= 3 && windows[c].empty() ? WindowOfTrio(windows) : windows[c];
    for (const uint64_t word : std::bit_cast<std::array<uint64_t, 2>>(Window{own.x0, own.y0, own.x1, own.y1}))
      tables.tile_words.push_back(word);
    if (own.area() <= largest_.area()) continue;
    largest_ = own;
    component_ = static_cast<uint32_t>(c);
  }
}

// Gives about what share of the tile's blocks the window needs. Those reach beyond it, by a block's side on average.
float WindowAdder::ShareOf(const FoundTile& tile) const {
  constexpr int64_t kUsualBlockSide = 64;
  const TileTemplate& pattern = tile.shape->tiles()[tile.own_number].head();
  const TemplateComponent& component = pattern.components.In(&pattern)[component_];
  const auto share = [](int64_t first, int64_t end, int64_t shift, int64_t tile_first, int64_t tile_end) {
    const int64_t shared = std::min(end - shift, tile_end) - std::max(first - shift, tile_first);
    return std::clamp(static_cast<float>(shared + kUsualBlockSide) / static_cast<float>(tile_end - tile_first), 0.0F,
                      1.0F);
  };
  const Window& bounds = component.bounds;
  if (bounds.x0 >= bounds.x1 || bounds.y0 >= bounds.y1) return 0;
  return share(largest_.x0, largest_.x1, tile.origin_x / component.spacing_x, bounds.x0, bounds.x1) *
         share(largest_.y0, largest_.y1, tile.origin_y / component.spacing_y, bounds.y0, bounds.y1);
}

void WindowAdder::Add(const FoundTile& tile) {
  const BlockTemplate& pattern = tile.shape->tiles()[tile.own_number];
  TileJob& job = pattern.AddWindowed(tile.packets, {0, request_, tile.number, false}, ShareOf(tile), tables_);
  job.components = JobTables::Take(tables_.needs.tile_components, pattern.head().level_components.count, 1) *
                   uint32_t{sizeof(SynthesisComponent)};
  tables_.zero_row_bytes = std::max(tables_.zero_row_bytes, tile.shape->zero_row_bytes_);
  const uint32_t use = UseOf(pattern.jobs());
  tables_.windows.push_back({{.stored = tile.packets.resident ? reinterpret_cast<uintptr_t>(tile.packets.data) : 0,
                              .stored_index = reinterpret_cast<uintptr_t>(tile.packets.stored_index),
                              .displacement = displacement_,
                              .origin_x = tile.origin_x,
                              .origin_y = tile.origin_y,
                              .windows = windows_,
                              .deliveries = DeliveriesFor(*tile.shape),
                              .places = use,
                              .rank = tables_.level_uses[use].tiles++},
                             outputs_.last_base()});
}

uint32_t WindowAdder::DeliveriesFor(const WindowShape& shape) {
  const PicturePiece& piece = outputs_.piece();
  const std::span uses = tables_.delivery_uses;
  for (size_t i = uses.size(); i > uses.size() - std::min(uses.size(), kMostRecentUses); --i) {
    if (uses[i - 1].outputs == &piece && uses[i - 1].shape == &shape) return uses[i - 1].first;
  }
  tables_.delivery_uses.push_back({&piece, &shape, static_cast<uint32_t>(tables_.deliveries.size())});
  for (const auto [first, count] : shape.deliveries_) {
    const Rect window = count == 3 ? WindowOfTrio(piece.windows) : piece.windows[first];
    tables_.deliveries.push_back(outputs_.DeliveryOf(first, count, window, tables_));
  }
  return tables_.delivery_uses.back().first;
}

uint32_t WindowAdder::UseOf(const JobTemplate& source) {
  std::vector<JobTables::LevelUse>& uses = tables_.level_uses;
  for (size_t i = uses.size(); i > uses.size() - std::min(uses.size(), kMostRecentUses); --i) {
    if (uses[i - 1].source == &source && uses[i - 1].program == program_) return static_cast<uint32_t>(i - 1);
  }
  uses.push_back({&source, program_, 0, static_cast<uint32_t>(tables_.level_places.size())});
  const auto& pattern = source.head<TileTemplate>();
  for (const TemplateLevel& level : std::span(pattern.levels.In(&pattern), pattern.levels.count)) {
    WaveletJob whole = level.job;
    SetSegments(whole, level.step, options_);
    tables_.level_places.push_back({0, 0, 0, WaveletWarps(whole), whole.segment_pairs});
  }
  return static_cast<uint32_t>(uses.size() - 1);
}

}  // namespace j2k
