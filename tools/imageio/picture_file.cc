#include "tools/imageio/picture_file.h"

#include <algorithm>
#include <utility>

namespace j2k::imageio {
namespace {

uint32_t BottomOf(const Region& region) { return region.y + region.height; }

bool HasColumnsOf(const Region& outer, const Region& inner) {
  return inner.x >= outer.x && inner.x + inner.width <= outer.x + outer.width;
}

}  // namespace

PictureFile::PictureFile(std::unique_ptr<Reader> reader, uint64_t most_bytes)
    : reader_(std::move(reader)), most_bytes_(most_bytes) {
  Rest();
}

Region PictureFile::whole() const {
  const PictureInfo& picture = reader_->header().picture;
  return {.width = picture.width, .height = picture.height};
}

std::vector<Region> PictureFile::Bands() const {
  const Region all = whole();
  const uint64_t rows = std::max<uint64_t>(most_bytes_ / BytesPerPixel() / all.width, 1);
  std::vector<Region> bands;
  for (uint64_t y = 0; y < all.height; y += rows) {
    bands.push_back({0, static_cast<uint32_t>(y), all.width, static_cast<uint32_t>(std::min(rows, all.height - y))});
  }
  return bands;
}

Raster PictureFile::Pixels(const Region& region) {
  const bool is_held = held_ && HasColumnsOf(held_->area(), region) && region.y >= held_->area().y &&
                       BottomOf(region) <= BottomOf(held_->area());
  if (!is_held) Hold(AreaFor(region));
  return held_->Part(region);
}

void PictureFile::DropLowBits(std::vector<uint32_t> bits) {
  dropped_bits_ = std::move(bits);
  if (held_) ApplyDrops(*held_);
}

void PictureFile::Release() {
  held_.reset();
  Rest();
}

// Subsampled channels are counted in full.
uint64_t PictureFile::BytesPerPixel() const {
  const PictureInfo& picture = reader_->header().picture;
  return picture.channels.size() * SizeOf(picture.type);
}

Region PictureFile::AreaFor(const Region& region) const {
  const Region all = whole();
  const uint64_t pixels = most_bytes_ / BytesPerPixel();
  if (const uint64_t columns = std::max<uint64_t>(pixels / region.height, region.width); columns < all.width) {
    // Regions that follow to the right are likely to be as wide as this one.
    const uint64_t width = std::min<uint64_t>(columns - columns % region.width, all.width - region.x);
    return {region.x, region.y, static_cast<uint32_t>(width), region.height};
  }
  const uint64_t group = reader_->rows_per_group();
  const uint64_t group_end = std::min<uint64_t>((BottomOf(region) + group - 1) / group * group, all.height);
  const uint64_t rows = std::clamp<uint64_t>(pixels / all.width, region.height, group_end - region.y);
  return {0, region.y, all.width, static_cast<uint32_t>(rows)};
}

// The rows that are held already are copied, as most formats could give them again only by starting over.
void PictureFile::Hold(const Region& area) {
  Raster next(reader_->header().picture, reader_->layout(), area);
  Region kept = {area.x, area.y, area.width, 0};
  if (held_ && HasColumnsOf(held_->area(), area) && area.y >= held_->area().y && area.y < BottomOf(held_->area())) {
    kept.height = BottomOf(held_->area()) - area.y;
    next.Part(kept).Copy(held_->Part(kept));
  }
  held_.reset();
  Raster fresh = next.Part({area.x, BottomOf(kept), area.width, area.height - kept.height});
  reader_->Fill(fresh);
  ApplyDrops(fresh);
  held_ = std::move(next);
}

void PictureFile::ApplyDrops(Raster& raster) const {
  for (size_t c = 0; c < dropped_bits_.size(); ++c) raster.ShiftRight(c, dropped_bits_[c]);
}

}  // namespace j2k::imageio
