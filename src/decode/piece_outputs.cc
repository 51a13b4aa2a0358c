#include "src/decode/piece_outputs.h"

namespace j2k {
namespace {

int32_t LargestSigned(uint32_t depth) { return static_cast<int32_t>((uint64_t{1} << (depth - 1)) - 1); }

}  // namespace

SamplePlace PlaceOfPart(const OpenRequest& image, const PlanePart& part, uint64_t staging) {
  const auto sample_bytes = static_cast<uint8_t>(SizeOf(image.surface->type));
  if (image.staged) return {staging, part.row_bytes, part.pixel_stride, sample_bytes, Base::kArena};
  return {reinterpret_cast<uintptr_t>(part.data), part.pitch, part.pixel_stride, sample_bytes, Base::kCaller};
}

void AddReadback(const OpenRequest& image, const PlanePart& part, uint32_t staging, JobTables& tables) {
  const bool direct = image.surface->memory == Memory::kPinned && part.row_bytes * part.rows >= kLeastDirectCopy &&
                      part.pitch <= INT32_MAX;
  const Readback readback{
      .offset = staging, .pitch = static_cast<uint32_t>(part.row_bytes), .part = part, .direct = direct};
  if (part.data != nullptr) tables.outputs.push_back({readback, Base::kArena, &image});
}

PieceOutputs::PieceOutputs(const PicturePiece& piece) : piece_(piece), components_(piece.windows.size()) {
  const OpenRequest& image = *piece.image;
  const Picture& picture = image.picture;
  const auto sample_bytes = static_cast<uint8_t>(SizeOf(image.surface->type));
  uint64_t staging = piece.readback_offset;
  for (size_t p = 0; p < PlaneCount(piece); ++p) {
    const PlanePart part = PartOfPlane(piece, p);
    SamplePlace place = PlaceOfPart(image, part, staging);
    staging += part.staging_bytes();
    for (uint32_t byte = 0; byte < part.pixel_stride; byte += sample_bytes, place.address += sample_bytes) {
      channels_.push_back(place);
    }
  }
  if (!picture.composed && image.output_plan != nullptr) {
    for (size_t c = 0; c < components_.size(); ++c) components_[c].sample_bytes = piece.windows[c].empty() ? 0 : 4;
    return;
  }
  if (!picture.composed) {
    for (size_t i = 0; i < channels_.size(); ++i) components_[picture.channels[i].sources[0].component] = channels_[i];
    return;
  }
  uint64_t offset = piece.shared_offset;
  for (size_t c = 0; c < components_.size(); ++c) {
    const Rect& window = piece.windows[c];
    if (!window.empty()) components_[c] = {offset, uint64_t{4} * window.width(), 4, 4, Base::kArena};
    offset += 4 * window.area();
  }
}

Target PieceOutputs::TargetOf(uint32_t component, const Rect& window) const {
  const SamplePlace& place = components_[component];
  if (place.sample_bytes == 0) return {};
  const Picture& picture = piece_.image->picture;
  const ComponentFormat& format = picture.file->grid().components[component];
  const Rect& whole = piece_.windows[component];
  Target target{};
  target.address =
      place.address + (window.y0 - whole.y0) * place.pitch + uint64_t{window.x0 - whole.x0} * place.pixel_stride;
  target.pitch = place.pitch;
  target.max = LargestSigned(format.depth);
  if (!picture.IsSigned(component)) target.bias = static_cast<int32_t>(1U << (format.depth - 1));
  // The same bits under the other sign: the top bit of the level-shifted form is inverted.
  if (picture.IsSigned(component) != format.is_signed) target.flip = format.is_signed ? target.bias : ~target.max;
  // OpenJPH, and so OpenEXR, codes unsigned samples from 2^31 on as if they were 2^32 less. A sound stream that is
  // decoded in full never leaves its range, and so loses nothing by this.
  const bool in_full =
      picture.reduce == 0 && picture.layers >= picture.file->header().coding.style.layers && !picture.skip_mct;
  target.wraps = in_full && format.depth == 32 && !format.is_signed ? 1 : 0;
  return target;
}

void PieceOutputs::DeliverLastJob(uint32_t first, const Rect& window, JobTables& tables) const {
  uint32_t component = first;
  for (auto& [own, base] : std::span(tables.components).last(tables.synthesis.back().key.kind.stores)) {
    own.target = TargetOf(component, window);
    base = components_[component++].base;
  }
  ConvertLastJob(first, window, tables);
}

void PieceOutputs::AddJobs(JobTables& tables) const {
  const OpenRequest& image = *piece_.image;
  tables.uses_surfaces = tables.uses_surfaces || !image.staged;
  if (image.staged) AddReadbacks(tables);
  if (!image.picture.composed) return;
  if (image.output_plan != nullptr) {
    AddSurfacePasses(tables);
  } else {
    AddChannelPasses(tables);
  }
}

void PieceOutputs::AddReadbacks(JobTables& tables) const {
  uint32_t offset = piece_.readback_offset;
  for (size_t p = 0; p < PlaneCount(piece_); ++p) {
    const PlanePart part = PartOfPlane(piece_, p);
    AddReadback(*piece_.image, part, offset, tables);
    offset += static_cast<uint32_t>(part.staging_bytes());
  }
}

}  // namespace j2k
