#include "src/encode/whole_image.h"

#include "src/encode/image_cost.h"
#include "src/encode/image_planner.h"
#include "src/encode/split_image.h"

namespace j2k {

size_t MetadataBytes(const EncodeOptions& options) {
  size_t bytes = options.icc_profile.size();
  for (const Comment& comment : options.comments) bytes += comment.bytes.size();
  for (const std::string& xml : options.xml) bytes += xml.size();
  for (const UuidBox& uuid : options.uuids) bytes += uuid.bytes.size();
  return bytes;
}

void WholeImage::Open(ImageToEncode image, bool staged, Memory output) {
  const EncodeSettings& settings = image.settings;
  staged_ = staged;
  SetKind(output, settings.options.coder.value_or(Coder::kHt));
  cost = EstimateCost(settings, image.area, 0, staged ? static_cast<uint32_t>(SizeOf(image.surface.type)) : 0);
  cost.table_bytes += MetadataBytes(settings.options);
  // A search for a size would transform the tiles again for each of its trials.
  splits_cheaply_ = settings.header.grid.TilesOf(image.area).area() > 1 && !settings.has_target();
  split_ = image.source != nullptr;
  open_ = std::make_unique<OpenImage>(std::move(image));
}

Status WholeImage::Plan(uint32_t /*first*/, uint32_t /*end*/, const PlanOptions& options, JobTables& tables) {
  ImageToEncode& image = open_->image;
  ImageCoder& coder = open_->coder.emplace(image.settings, image.area, image.totals, *destination.warnings);
  tables.AddCoder(*this, coder.surveys() ? static_cast<uint32_t>(image.settings.picture.channels.size()) : 0);
  J2K_TRY(coder.MakeRoom());
  J2K_TRY(
      PlanImage(image.settings, {image.surface, image.area, staged_, coder.surveys()}, options, tables, coder.plan));
  J2K_TRY(coder.Start());
  coder.Quantize(tables.AddBands(coder.band_count()));
  tables.needs.output += MostHeaderBytes(coder.plan) + MetadataBytes(image.settings.options);
  return {};
}

Result<std::unique_ptr<SplitFile>> WholeImage::MakeSplitFile(SplitHost& host) {
  open_->coder.reset();
  auto file = std::make_unique<SplitImage>(*this, open_->image, *destination.warnings, host);
  J2K_TRY(file->Open());
  return std::unique_ptr<SplitFile>(std::move(file));
}

}  // namespace j2k
