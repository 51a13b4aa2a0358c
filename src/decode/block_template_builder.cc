// This part of the templates of tiles makes them.
#include <algorithm>
#include <utility>

#include "src/codestream/expansion.h"
#include "src/coding/block_jobs.h"
#include "src/coding/only_layer.h"
#include "src/decode/block_template.h"

namespace j2k {
namespace {

// All tiles' templates are made at once, on one thread.
constexpr uint32_t kMostTemplateTiles = 1024;
// More than a precinct takes in a template, with one packet.
constexpr uint64_t kBytesPerPrecinct = 3 * sizeof(TemplateBand) + sizeof(TemplatePrecinct) + sizeof(PacketId);
// A block's job, its fill, its place and its share of the index without contributions.
constexpr uint64_t kArenaBytesPerBlock = 80;
// A tile whose layers would make a larger index than this for each sample is left to the host.
constexpr uint64_t kMostIndexBytesPerSample = 4;

// Calls visit(side, count) for the first, the middle and the last of so many cells.
void ForEachSide(uint32_t cells, uint16_t first, uint16_t whole, uint16_t last, auto visit) {
  visit(first, 1U);
  if (cells > 2) visit(whole, cells - 2);
  if (cells > 1) visit(last, 1U);
}

// Gives a band the blocks of that size which cover these coefficients.
void SetBlocks(const Rect& window, CellSize size, TemplateBand& band) {
  const Rect cells = CellsOf(window, size);
  const Rect first = AreaOf({cells.x0, cells.y0, cells.x0 + 1, cells.y0 + 1}, size, window);
  const Rect last = AreaOf({cells.x1 - 1, cells.y1 - 1, cells.x1, cells.y1}, size, window);
  band.x0 = window.x0;
  band.y0 = window.y0;
  band.across = static_cast<uint16_t>(cells.width());
  band.down = static_cast<uint16_t>(cells.height());
  band.first_width = static_cast<uint16_t>(first.width());
  band.first_height = static_cast<uint16_t>(first.height());
  band.last_width = static_cast<uint16_t>(last.width());
  band.last_height = static_cast<uint16_t>(last.height());
}

Bundle ShapeOf(const BlockJob& job, uint8_t planes) {
  Bundle shape{};
  shape.width = job.width;
  shape.height = job.height;
  shape.planes = planes;
  // Which HT blocks are general is not known yet, so all get the memory for it.
  shape.kind = (job.style & style::kHt) == 0 ? BundleKind::kClassic : BundleKind::kHtGeneral;
  return shape;
}

// The largest job that transcoding can make of a block.
EncodeJob LargestRecoding(uint32_t width, uint32_t height, uint32_t planes) {
  EncodeJob job{};
  job.width = static_cast<uint16_t>(width);
  job.height = static_cast<uint16_t>(height);
  job.most_bits = static_cast<uint8_t>(std::min(planes, uint32_t{kMostMagnitudeBits}));
  job.refine = true;
  return job;
}

}  // namespace

// Numbers do not depend on which subbands are needed, so all templates of a header take the same index.
uint32_t BlockTemplate::Builder::NumberOf(const Resolution& resolution, Orientation orientation) const {
  return 3 * (layout_.first_resolution[resolution.component] + resolution.index) +
         static_cast<uint32_t>(orientation) % 3;
}

BandView BlockTemplate::Builder::AddSubband(const BandRequest& subband) {
  const Rect bounds = subband.resolution.BandBounds(subband.orientation);
  const int planes = subband.magnitude_bits + subband.roi_shift;
  fit_ = fit_ && !IsWide(subband.format) && subband.window == bounds && subband.magnitude_bits > 0 &&
         planes <= kMostSubbandPlanes;
  const BandBuffer buffer(bounds, subband.format, tables_);
  const BandView view{buffer.OffsetOf(bounds.x0, bounds.y0), buffer.pitch(), 0};
  made_->too_deep_ = made_->too_deep_ || subband.magnitude_bits > subband.most_bits();

  TemplateBand band{};
  band.shared = SharedJobOf(subband, subband.magnitude_bits);
  band.shared.pitch = buffer.pitch();
  band.view = view.offset;  // FindViews replaces it.
  band.planes = static_cast<uint8_t>(planes);
  AddBands(subband.resolution, band, &buffer);
  return view;
}

void BlockTemplate::Builder::AddUnneeded() {
  for (const Resolution& resolution : layout_.resolutions) {
    for (const Orientation orientation : resolution.bands()) {
      if (added_[NumberOf(resolution, orientation)] || resolution.BandBounds(orientation).empty()) continue;
      TemplateBand band{};
      band.shared.style = resolution.block_style;
      band.shared.orientation = orientation;
      band.view = TemplateBand::kNoView;
      AddBands(resolution, band, nullptr);
    }
  }
}

void BlockTemplate::Builder::AddLevels(const std::vector<TemplateComponent>& components,
                                       const std::vector<TemplateLevel>& levels) {
  std::vector<SynthesisComponent> level_components;
  level_components.reserve(tables_.components.size());
  for (const JobTables::Component& own : tables_.components) level_components.push_back(own.component);
  head_.components = made_->jobs_.Add(components);
  head_.levels = made_->jobs_.Add(levels);
  head_.level_components = made_->jobs_.Add(level_components);
}

// Adds a band for each precinct of the subband.
void BlockTemplate::Builder::AddBands(const Resolution& resolution, TemplateBand band, const BandBuffer* buffer) {
  const uint8_t style = resolution.block_style;
  fit_ =
      fit_ && ((style & style::kHt) != 0 ? (style & style::kMixed) == 0 && layers_ == 1 : !HasSeveralSegments(style));
  if (!fit_) return;
  const CellSize size = resolution.block_size;
  const Rect bounds = resolution.BandBounds(band.shared.orientation);
  made_->samples_ += bounds.area();
  band.shared.width = static_cast<uint16_t>(1U << size.x);
  band.shared.height = static_cast<uint16_t>(1U << size.y);
  band.subband = NumberOf(resolution, band.shared.orientation);
  band.component = resolution.component;
  band.resolution = resolution.index;
  added_[band.subband] = true;

  const Rect precincts = CellsOf(bounds, resolution.band_precinct_size);
  for (uint32_t y = precincts.y0; y < precincts.y1; ++y) {
    for (uint32_t x = precincts.x0; x < precincts.x1; ++x) {
      const Rect window = resolution.WindowOf(x, y, band.shared.orientation);
      band.precinct = resolution.PrecinctNumber(x, y);
      SetBlocks(window, size, band);
      if (buffer != nullptr) {
        band.shared.out = buffer->OffsetOf(window.x0, window.y0);
        AddNeeds(band, window);
      }
      bands_.push_back(band);
      band.view = TemplateBand::kNoView;
    }
  }
}

// Counts what the band's blocks can take at most.
void BlockTemplate::Builder::AddNeeds(TemplateBand& band, const Rect& window) {
  BlockJob job = band.shared;
  job.passes = 1;
  ForEachSide(band.across, band.first_width, band.shared.width, band.last_width, [&](uint16_t width, uint32_t across) {
    ForEachSide(band.down, band.first_height, band.shared.height, band.last_height,
                [&](uint16_t height, uint32_t down) {
                  job.width = width;
                  job.height = height;
                  classes_.Add({ClassOf(job), across * down, ShapeOf(job, band.planes)});
                  if (recoder_ == Coder::kClassic) {
                    BlockClass own = ClassOfOne(LargestRecoding(width, height, band.planes), /*classic=*/true);
                    own.count = across * down;
                    recoding_classes_.Add(own);
                  }
                  made_->general_ = made_->general_ || KindOf(job) == BundleKind::kHtGeneral;
                });
  });
  made_->work_ += window.area() * 3 * band.planes;
  if (recoder_) {
    const EncodeJob largest = LargestRecoding(std::min<uint32_t>(band.shared.width, window.width()),
                                              std::min<uint32_t>(band.shared.height, window.height()), band.planes);
    const uint64_t blocks = uint64_t{band.across} * band.down;
    band.slot_size = recoder_ == Coder::kClassic ? ClassicSlot(largest).size : Slot(largest).size;
    band.slot = JobTables::Take(made_->slot_bytes_, blocks * band.slot_size);
    made_->output_bytes_ += blocks * MostCodedBytes(largest);
  }
}

bool BlockTemplate::Builder::HasAllSubbands() const {
  size_t count = 0;
  for (const Resolution& resolution : layout_.resolutions) {
    count += std::ranges::count_if(resolution.bands(),
                                   [&](Orientation band) { return !resolution.BandBounds(band).empty(); });
  }
  return std::cmp_equal(count, std::ranges::count(added_, true));
}

// A subband's view is the only one with its offset.
void BlockTemplate::Builder::FindViews() {
  std::vector<std::pair<uint32_t, uint32_t>> views;
  for (size_t c = 0; c < tables_.components.size(); ++c) {
    for (size_t b = 0; b < 4; ++b) {
      const BandView& view = tables_.components[c].component.bands[b];
      if (view.pitch != 0) views.emplace_back(view.offset, c * sizeof(SynthesisComponent) + b * sizeof(BandView));
    }
  }
  std::ranges::sort(views);
  for (TemplateBand& band : bands_) {
    const auto found = std::ranges::lower_bound(views, std::pair(band.view, 0U));
    band.view = found != views.end() && found->first == band.view ? found->second : TemplateBand::kNoView;
  }
}

std::unique_ptr<BlockTemplate> BlockTemplate::Builder::Finish(std::span<const PacketId> order) {
  if (!fit_ || bands_.empty() || !HasAllSubbands() || order.size() != layout_.precincts.size() * layers_)
    return nullptr;
  if (tables_.scratch_bytes + made_->slot_bytes_ > INT32_MAX) return nullptr;
  FindViews();
  std::ranges::stable_sort(bands_, {}, &TemplateBand::precinct);
  TileTemplate& head = head_;
  head.subbands = static_cast<uint32_t>(added_.size());
  head.layers = head.contributions = layers_;
  std::vector<TemplatePrecinct> precincts(layout_.precincts.size());
  for (size_t i = 0; i < bands_.size(); ++i) {
    TemplateBand& band = bands_[i];
    TemplatePrecinct& precinct = precincts[band.precinct];
    if (precinct.bands++ == 0) precinct.first_band = static_cast<uint32_t>(i);
    precinct.block_style = band.shared.style;
    if ((band.shared.style & style::kHt) != 0) head.contributions = 2;
    band.first_block = std::exchange(head.blocks, head.blocks + uint32_t{band.across} * band.down);
    const uint32_t nodes =
        layers_ == 1 ? CountRowNodes(band.across, band.down) : CountInnerNodes(band.across, band.down);
    band.first_node = std::exchange(head.nodes, head.nodes + nodes);
    made_->largest_precinct_ =
        std::max(made_->largest_precinct_, head.blocks - bands_[precinct.first_band].first_block);
  }
  JobTemplate& jobs = made_->jobs_;
  head.packets = jobs.Add(std::vector(order.begin(), order.end()));
  head.precincts = jobs.Add(precincts);
  head.bands = jobs.Add(bands_);
  if (BlockIndex::Bytes(head) > kMostIndexBytesPerSample * std::max<uint64_t>(made_->samples_, 4096)) return nullptr;
  jobs.SetHead(head);
  jobs.decoding_classes = std::move(classes_).Sorted();
  jobs.coding_classes = std::move(recoding_classes_).Sorted();
  made_->scratch_bytes_ = tables_.scratch_bytes;
  made_->arena_bytes_ =
      tables_.scratch_bytes + made_->slot_bytes_ + head.blocks * kArenaBytesPerBlock + BlockIndex::Bytes(head);
  for (const std::vector<BlockClass>* classes : {&jobs.decoding_classes, &jobs.coding_classes}) {
    for (auto [number, count, shape] : *classes) {
      shape.count = kWarpSize;
      made_->arena_bytes_ += uint64_t{count} * ScratchBytes(shape) / kWarpSize;
    }
  }
  return std::move(made_);
}

bool TileTemplates::Build(const MainHeader& header, const Limits& limits, std::optional<Coder> recoder,
                          size_t most_bytes, JobTables& tables,
                          absl::FunctionRef<bool(const TileLayout&, BlockTemplate::Builder&)> plan) {
  const ImageGrid& grid = header.grid;
  const TileStyle& style = header.coding.style;
  if (grid.tile_count() > kMostTemplateTiles) return false;
  TileLayout layout;
  PacketOrder order;
  for (uint32_t tile = 0; tile < grid.tile_count(); ++tile) {
    Limits within = limits;
    within.max_precincts = std::min(limits.max_precincts, (most_bytes - memory_) / kBytesPerPrecinct);
    within.max_packets = std::min<uint64_t>(limits.max_packets, (most_bytes - memory_) / sizeof(PacketId));
    if (!layout.Assign(grid, header.coding, tile, UINT64_MAX, within).ok() ||
        layout.precincts.size() * style.layers > within.max_packets ||
        !order.Assign(grid, style, header.coding.volumes, layout, UINT64_MAX, limits).ok()) {
      return false;
    }
    tables.Clear();
    BlockTemplate::Builder builder(layout, style.layers, recoder, tables);
    std::unique_ptr<BlockTemplate> made = plan(layout, builder) ? builder.Finish(order.packets()) : nullptr;
    if (made == nullptr) return false;
    blocks_ += made->head().blocks;
    work_ += made->work();
    arena_bytes_ += made->arena_bytes();
    most_precincts_ = std::max<uint64_t>(most_precincts_, layout.precincts.size());
    memory_ += sizeof(BlockTemplate) + made->jobs().bytes().size() +
               (made->jobs().decoding_classes.size() + made->jobs().coding_classes.size()) * sizeof(BlockClass);
    if (memory_ > most_bytes) return false;
    tiles_.push_back(std::move(made));
  }
  return blocks_ <= limits.max_blocks && work_ <= limits.max_work;
}

bool TileTemplates::Admit(const Source& source, const Limits& limits, uint64_t cost, PlainInput& input) const {
  PlainStream& stream = input.stream;
  if (!Allowance(source.size(), limits).Covers(std::max(cost, Allowance::CostOfTables(blocks_, most_precincts_))) ||
      !stream.ReadParts(source, size())) {
    return false;
  }
  // Parts that lie apart are packed by the host.
  if (input.on_device && !stream.in_order()) return false;
  for (uint32_t tile = 0; tile < size(); ++tile) {
    uint64_t bytes = 0;
    for (const PlainPart& part : stream.PartsOf(tile)) bytes += part.body.size();
    // Every packet takes a byte.
    if (bytes < tiles_[tile]->head().packets.count || (input.needs_device() && !tiles_[tile]->FitsLane())) return false;
  }
  return true;
}

}  // namespace j2k
