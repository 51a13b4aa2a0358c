#include "src/encode/split_image.h"

#include <algorithm>
#include <numeric>

#include "src/encode/image_cost.h"
#include "src/encode/input_channels.h"
#include "src/pixels/surface_format.h"

namespace j2k {
namespace {

// With this many levels to a stage, the margins of a part add a fifth to its samples at worst, and the low band that it
// leaves has a 64th of them.
constexpr uint32_t kStageLevels = 3;
// A pixel format converts up to this many channels together. Half of any more still holds the colour transform's three.
constexpr uint32_t kMostInseparable = 4;
// A source is promised regions that start on a multiple of this.
constexpr uint64_t kRegionAlignment = 8;

// The end of the cell that `position` lies in.
uint64_t EndOfCell(uint32_t position, uint64_t origin, uint64_t size) {
  return origin + ((position - origin) / size + 1) * size;
}

// About the bytes that a sample takes in a caller's memory.
uint32_t SampleBytes(const ImageToEncode& image) {
  return static_cast<uint32_t>(SizeOf(image.source ? TypeFor(image.settings.picture.channels) : image.surface.type));
}

uint32_t WordsPerCoefficient(const EncodeSettings& settings) { return settings.coefficient_bytes() / 4; }

// Sizes planes for the low band that so many levels leave of an area. Their addresses are offsets, and they end at
// `bytes`. Their widths count words of 4 bytes.
Surface LowPlanes(const EncodeSettings& settings, const Rect& area, uint32_t levels, uint64_t& bytes) {
  Surface planes{.memory = Memory::kPinned, .type = SampleType::kI32, .layout = Layout::kPlanar};
  bytes = 0;
  for (const ComponentFormat& component : settings.header.grid.components) {
    const Rect bounds = Subsample(area, component.spacing().Reduced(levels));
    const uint32_t words = bounds.width() * WordsPerCoefficient(settings);
    const size_t pitch = RoundUp(uint64_t{4} * words, 32);
    planes.planes.push_back({reinterpret_cast<void*>(bytes), pitch, words, bounds.height()});
    bytes += pitch * bounds.height();
  }
  return planes;
}

}  // namespace

SplitImage::SplitImage(const Piece& whole, ImageToEncode& image, Warnings& warnings, SplitHost& host)
    : SplitFile(whole, host),
      image_(image),
      settings_(image.settings),
      levels_(image.settings.style().levels),
      coder_(image.settings, image.area, image.totals, warnings) {}

Status SplitImage::Open() {
  J2K_TRY(Charge(EstimateKeptBytes(settings_, image_.area)));
  coder_.MakeRoom();
  J2K_ASSIGN(numbers_, ListPackets(settings_, image_.area, coder_.plan));
  coder_.Start();
  return {};
}

void SplitImage::Rewind() {
  from_ = to_ = {};
  stripe_ = {image_.area.x0, image_.area.y0, image_.area.x1, image_.area.y0};
  part_ = {.area = stripe_, .last = levels_};
}

PieceCost SplitImage::CostOf(const Rect& input_area) const {
  const Memory given = image_.source ? Memory::kHost : image_.surface.memory;
  const bool staged = host().MustStage(part_.done > 0 ? Memory::kPinned : given);
  const uint32_t sample_bytes = part_.done > 0 ? settings_.coefficient_bytes() : SampleBytes(image_);
  const PieceCost all = EstimateCost(settings_, input_area, part_.done, staged ? sample_bytes : 0);
  // All of the components are staged, whichever of them the part has.
  const auto share = [&](uint64_t amount) { return CeilDiv(amount, components()) * group_; };
  return {.samples = share(all.samples),
          .arena_bytes = all.staging_bytes + share(all.arena_bytes - all.staging_bytes),
          .staging_bytes = all.staging_bytes,
          .table_bytes = share(all.table_bytes)};
}

uint64_t SplitImage::MostSourceRows() const {
  if (!image_.source || part_.done > 0) return UINT64_MAX;
  return spare() / 4 / (uint64_t{image_.area.width()} * settings_.picture.channels.size() * SampleBytes(image_));
}

SplitImage::PartGrid SplitImage::BlockGrid(uint32_t last) const {
  Spacing widest;
  for (const ComponentFormat& c : settings_.header.grid.components)
    widest = {std::max<uint64_t>(widest.x, c.dx), std::max<uint64_t>(widest.y, c.dy)};
  const Spacing step = widest.Reduced(last);
  return {.width = step.x << settings_.style().block.x, .height = step.y << settings_.style().block.y};
}

// A cell that has the stripe on all sides has the widest margins. The second across and down is one, if there is any.
PieceCost SplitImage::CostOfCell(const PartGrid& grid, uint32_t last) const {
  const auto start = [](uint32_t begin, uint32_t end, uint64_t origin, uint64_t size) {
    const uint64_t second = EndOfCell(begin, origin, size);
    return second < end && end - second >= second - begin ? second : begin;
  };
  const auto x = static_cast<uint32_t>(start(stripe_.x0, stripe_.x1, grid.x0, grid.width));
  const auto y = static_cast<uint32_t>(start(stripe_.y0, stripe_.y1, grid.y0, grid.height));
  const Rect cell = Clip(x, y, EndOfCell(x, grid.x0, grid.width), EndOfCell(y, grid.y0, grid.height), stripe_);
  return CostOf(SupportOf(settings_, {.area = cell, .done = part_.done, .last = last}));
}

bool SplitImage::BlocksFit(uint32_t last) const { return !CostOfCell(BlockGrid(last), last).Exceeds(room()); }

bool SplitImage::StartWithTiles() {
  const ImageGrid& grid = settings_.header.grid;
  const PartGrid tiles{.x0 = grid.tile_x0, .y0 = grid.tile_y0, .width = grid.tile_width, .height = grid.tile_height};
  if (std::min<uint64_t>(tiles.height, stripe_.height()) > MostSourceRows()) return false;
  const PieceCost tile = CostOfCell(tiles, levels_);
  if (tile.Exceeds(room()) || tile.samples > host().MostSamples()) return false;
  grid_ = tiles;
  part_.last = levels_;
  return true;
}

Status SplitImage::StartInsideTiles() {
  const ImageGrid& grid = settings_.header.grid;
  stripe_.y1 =
      static_cast<uint32_t>(std::min<uint64_t>(EndOfCell(stripe_.y0, grid.tile_y0, grid.tile_height), stripe_.y1));
  const auto low_bytes = [&](uint32_t last) {
    uint64_t bytes = 0;
    LowPlanes(settings_, stripe_, last, bytes);
    return bytes;
  };
  uint32_t last = std::min(part_.done + kStageLevels, levels_);
  while (last < levels_ && low_bytes(last) > spare() / 4 && BlocksFit(last + 1)) ++last;
  while (last > part_.done + 1 && !BlocksFit(last) && low_bytes(last - 1) <= spare() / 2) --last;
  grid_ = BlockGrid(last);
  part_.last = last;
  if (last == levels_) return {};

  uint64_t bytes = 0;
  to_.planes = LowPlanes(settings_, stripe_, last, bytes);
  J2K_ASSIGN(to_.memory, Acquire({Memory::kPinned, bytes + kOverread}));
  for (Plane& plane : to_.planes.planes) plane.data = to_.memory->data() + reinterpret_cast<uintptr_t>(plane.data);
  return {};
}

void SplitImage::WidenParts() {
  const double share = CostOfCell(grid_, part_.last).ShareOf(room());
  const auto cells = static_cast<uint64_t>(std::clamp(1 / share, 1.0, 0x1p20));
  const uint64_t across = (stripe_.x1 - 1 - grid_.x0) / grid_.width - (stripe_.x0 - grid_.x0) / grid_.width + 1;
  const uint64_t down = std::max<uint64_t>(std::min(cells / across, MostSourceRows() / 2 / grid_.height), 1);
  grid_.x0 = EndOfCell(stripe_.x0, grid_.x0, grid_.width) - grid_.width;
  grid_.y0 = EndOfCell(stripe_.y0, grid_.y0, grid_.height) - grid_.height;
  grid_.width *= CeilDiv(across, CeilDiv(across, cells));
  grid_.height *= std::min(down, CeilDiv(stripe_.y1 - grid_.y0, grid_.height));
}

Status SplitImage::ChooseParts() {
  for (group_ = components(); !StartWithTiles(); group_ -= group_ / 2) {
    if (group_ <= kMostInseparable || BlocksFit(std::min(part_.done + kStageLevels, levels_)))
      return StartInsideTiles();
  }
  return {};
}

// The stage before has ended, and with its last level so has its stripe.
Status SplitImage::StartStage() {
  from_ = std::exchange(to_, {});
  part_.done = part_.last < levels_ ? part_.last : 0;
  if (part_.done == 0) stripe_ = {stripe_.x0, stripe_.y1, stripe_.x1, image_.area.y1};
  J2K_TRY(ChooseParts());
  WidenParts();
  return {};
}

Result<bool> SplitImage::CutPiece() {
  if (part_.end_component < components()) {
    part_.first_component = std::exchange(part_.end_component, part_.end_component + group_);
    return true;
  }
  uint32_t x = part_.area.x1;
  uint32_t y = part_.area.y0;
  if (x == stripe_.x1) {
    x = stripe_.x0;
    y = part_.area.y1;
  }
  if (y == stripe_.y1) {
    // A pass that only surveys the samples has no use for the later stages.
    if (!coder_.codes()) part_.last = levels_;
    if (part_.last == levels_ && stripe_.y1 == image_.area.y1) {
      Rewind();
      return false;
    }
    J2K_TRY(StartStage());
    y = stripe_.y0;
  }
  part_.area = Clip(x, y, EndOfCell(x, grid_.x0, grid_.width), EndOfCell(y, grid_.y0, grid_.height), stripe_);
  part_.first_component = 0;
  part_.end_component = group_;
  J2K_TRY(FetchInput());
  cost = CostOf(input_area_);
  return true;
}

Status SplitImage::FetchInput() {
  const PictureInfo& picture = settings_.picture;
  input_area_ = SupportOf(settings_, part_);
  if (part_.done > 0) {
    input_ = Crop(from_.planes, picture, stripe_, input_area_, part_.done, WordsPerCoefficient(settings_));
    return {};
  }
  // The pixels that share a chroma sample stay together.
  const ChannelInfo& chroma = picture.channels[std::min<size_t>(1, picture.channels.size() - 1)];
  const uint64_t unit_x = std::lcm(kRegionAlignment, chroma.dx);
  const uint64_t unit_y = std::lcm(kRegionAlignment, chroma.dy);
  const Rect& whole = image_.area;
  const auto [x0, y0, x1, y1] = input_area_;
  input_area_ = Clip(x0 - (x0 - whole.x0) % unit_x, y0 - (y0 - whole.y0) % unit_y,
                     whole.x0 + RoundUp(x1 - whole.x0, unit_x), whole.y0 + RoundUp(y1 - whole.y0, unit_y), whole);
  input_ = {};
  J2K_ASSIGN(input_, image_.source ? image_.source(input_area_) : Crop(image_.surface, picture, whole, input_area_, 0));
  return {};
}

Status SplitImage::PlanPiece(const PlanOptions& options, JobTables& tables, std::vector<uint32_t>& numbers) {
  const PictureInfo& picture = settings_.picture;
  const bool surveyed = coder_.surveys() && part_.done == 0;
  tables.AddCoder(*this, surveyed ? static_cast<uint32_t>(picture.channels.size()) : 0);
  coder_.Quantize(tables.AddBands(coder_.band_count()));
  const Surface low = Crop(to_.planes, picture, stripe_, part_.area, part_.last, WordsPerCoefficient(settings_));
  return PlanImagePart(settings_, {input_, input_area_, host().MustStage(input_.memory), surveyed}, part_, low,
                       numbers_, options, tables, coder_.codes() ? &numbers : nullptr);
}

}  // namespace j2k
