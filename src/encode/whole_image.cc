#include "src/encode/whole_image.h"

#include "src/encode/image_cost.h"
#include "src/encode/image_planner.h"
#include "src/encode/split_image.h"

namespace j2k {

PieceCost CostOfImage(const EncodeSettings& settings, const Rect& area, const Surface& surface, bool staged) {
  PieceCost cost = EstimateCost(settings, area, 0, staged ? static_cast<uint32_t>(SizeOf(surface.type)) : 0);
  cost.table_bytes += MetadataBytes(settings.options);
  return cost;
}

void WholeImage::SetKindFor(const EncodeSettings& settings, const Rect& area, Memory output) {
  SetKind(output, settings.options.coder.value_or(Coder::kHt), settings.wide);
  // A search for a size would transform the tiles again for each of its trials.
  splits_cheaply_ = settings.header.grid.TilesOf(area).area() > 1 && !settings.has_target();
}

void WholeImage::Open(ImageToEncode image, bool staged, Memory output) {
  staged_ = staged;
  SetKindFor(image.settings, image.area, output);
  cost = CostOfImage(image.settings, image.area, image.surface, staged);
  split_ = image.source != nullptr;
  open_ = std::make_unique<OpenImage>(std::move(image));
}

void WholeImage::Open(const EncodeShape& shape, const Surface& surface, bool staged, Memory output) {
  staged_ = staged;
  SetKindFor(shape.settings, shape.settings.header.grid.bounds, output);
  kind.templated = true;
  cost = shape.cost;
  shape_ = &shape;
  planes_.assign(surface.planes.begin(), surface.planes.end());
  buffer_ = surface.buffer;
  if (!shape.is_fixed()) TakeSettings();
}

void WholeImage::CopySurfaceTo(Surface& surface) const {
  surface = shape_->surface;
  std::ranges::copy(planes_, surface.planes.begin());
}

void WholeImage::TakeSettings() {
  ImageToEncode image{.settings = shape_->settings, .area = shape_->settings.header.grid.bounds};
  CopySurfaceTo(image.surface);
  image.surface.buffer = buffer_;
  open_ = std::make_unique<OpenImage>(std::move(image));
}

Status WholeImage::Plan(uint32_t /*first*/, uint32_t /*end*/, const PlanOptions& options, JobTables& tables) {
  if (open_ == nullptr) {
    framed_.emplace(shape_->packets(), shape_->frame(), BlockOverflow, *destination.warnings);
    tables.AddCoder(*this, 0);
    std::ranges::copy(shape_->bands(), tables.AddBands(static_cast<uint32_t>(shape_->bands().size())).begin());
    tables.needs.output += shape_->frame().size();
    CopySurfaceTo(tables.input_surface);
    return shape_->AddImage(tables.input_surface, staged_, /*surveyed=*/false, options, tables);
  }
  ImageToEncode& image = open_->image;
  ImageCoder& coder = open_->coder.emplace(image.settings, image.area, image.totals, *destination.warnings);
  tables.AddCoder(*this, coder.surveys() ? static_cast<uint32_t>(image.settings.picture.channels.size()) : 0);
  coder.MakeRoom();
  if (shape_ != nullptr) {
    coder.plan = shape_->packets().plan;
    J2K_TRY(shape_->AddImage(image.surface, staged_, coder.surveys(), options, tables));
  } else {
    J2K_TRY(
        PlanImage(image.settings, {image.surface, image.area, staged_, coder.surveys()}, options, tables, coder.plan));
    tables.needs.output += MostHeaderBytes(coder.plan);
  }
  coder.Start();
  coder.Quantize(tables.AddBands(coder.band_count()));
  tables.needs.output += MetadataBytes(image.settings.options);
  return {};
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): Plan has set one of them.
FileCoder& WholeImage::coder() { return open_ != nullptr ? static_cast<FileCoder&>(*open_->coder) : *framed_; }
// NOLINTEND(bugprone-unchecked-optional-access)

void WholeImage::Close() {
  open_.reset();
  buffer_ = {};
}

Result<std::unique_ptr<SplitFile>> WholeImage::MakeSplitFile(SplitHost& host) {
  if (open_ == nullptr) TakeSettings();
  open_->coder.reset();
  auto file = std::make_unique<SplitImage>(*this, open_->image, *destination.warnings, host);
  J2K_TRY(file->Open());
  return std::unique_ptr<SplitFile>(std::move(file));
}

}  // namespace j2k
