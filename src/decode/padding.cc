#include "src/decode/padding.h"

#include "src/decode/fill.h"
#include "src/decode/output_plan.h"
#include "src/decode/piece_outputs.h"
#include "src/pixels/surface_conversion.h"

namespace j2k {
namespace {

// A piece with no more samples than these is not worth splitting.
constexpr uint64_t kSmallestPadding = 64 * 64;

// A rectangle of one plane of the surface, in that plane's samples.
class PaddingPiece final : public Piece {
 public:
  // `first_output` is the number of the plane's first channel among the surface's.
  PaddingPiece(OpenRequest& open, size_t plane, uint32_t first_output, const Rect& rect)
      : image_(open), plane_(plane), first_output_(first_output), rect_(rect) {
    request = &open;
    const PlanePart part = PartOfPlane(open, plane, rect);
    cost.samples = part.row_bytes / SizeOf(open.surface->type) * part.rows;
    if (open.staged) cost.arena_bytes = cost.staging_bytes = readback_bytes = part.staging_bytes();
  }

  bool Split(SplitReason /*reason*/, OwnedPieces& smaller) override {
    if (rect_.area() <= kSmallestPadding) return false;
    Rect first = rect_;
    Rect second = rect_;
    if (rect_.height() > 1) {
      first.y1 = second.y0 = rect_.y0 + rect_.height() / 2;
    } else {
      first.x1 = second.x0 = rect_.x0 + rect_.width() / 2;
    }
    for (const Rect& half : {first, second})
      smaller.push_back(std::make_unique<PaddingPiece>(image_, plane_, first_output_, half));
    return true;
  }

  Status Plan(uint32_t /*first*/, uint32_t /*end*/, const PlanOptions& /*options*/, JobTables& tables) override {
    const PlanePart part = PartOfPlane(image_, plane_, rect_);
    SamplePlace place = PlaceOfPart(image_, part, readback_offset);
    tables.uses_surfaces = tables.uses_surfaces || !image_.staged;
    if (image_.staged) AddReadback(image_, part, readback_offset, tables);
    for (uint32_t i = 0; i < part.pixel_stride / place.sample_bytes; ++i, place.address += place.sample_bytes)
      AddPass(first_output_ + i, place, tables);
    return {};
  }

 private:
  // The pass converts as the picture's own do. Its inputs have no samples, and so give their fills.
  void AddPass(uint32_t output, const SamplePlace& place, JobTables& tables) const {
    const OutputPlan* plan = image_.output_plan.get();
    Conversion plain;
    ConvertGroup group{.outputs = {0}, .inputs = {}};
    PerComponent<double> fills;
    if (plan != nullptr) {
      group = {.outputs = {output}, .inputs = plan->groups[plan->groups.size() == 1 ? 0 : output].inputs};
      for (const uint32_t input : group.inputs) fills.push_back(plan->inputs[input].source.fill);
    } else {
      const Channel& channel = image_.picture.channels[output];
      plain.type = image_.surface->type;
      plain.outputs.push_back(SumOfSources(channel));
      for (uint32_t s = 0; s < channel.source_count; ++s) {
        group.inputs.push_back(s);
        fills.push_back(channel.sources[s].fill - channel.sources[s].center);
      }
      if (plain.type == SampleType::kU32 && channel.source_count == 1) {
        plain.outputs[0].low = INT32_MIN;
        plain.outputs[0].high = INT32_MAX;
        fills[0] = BitsOfFill(channel.info, fills[0]);
      }
    }
    const Conversion& conversion = plan != nullptr ? plan->conversion : plain;
    const SampleRows rows{place.address, place.pitch, place.pixel_stride};
    ConvertJob job =
        MakeConvertJob(MakeStore(conversion, group, {&rows, 1}, kInOrder), rect_.width(), rect_.height(), fills.size());
    for (size_t i = 0; i < fills.size(); ++i) {
      job.inputs[i] = MakeInput({}, 0, 0);
      job.inputs[i].absent = static_cast<float>(fills[i]);
    }
    tables.AddPass({.job = job, .from = Base::kArena, .to = place.base, .request = &image_}, conversion.program,
                   conversion.parameters);
  }

  OpenRequest& image_;
  size_t plane_;
  uint32_t first_output_;
  Rect rect_;
};

}  // namespace

Result<OwnedPieces> MakePadding(const PicturePiece& inside) {
  OpenRequest& open = *inside.image;
  const Surface& surface = *open.surface;
  const FormatTraits& format = TraitsOf(surface.format);
  const Rect first = open.picture.PlaceOf(open.picture.region, open.picture.channels[0].spacing);
  if (!first.empty() && (first.x0 % format.dx != 0 || first.y0 % format.dy != 0))
    return InvalidArgument("this pixel format needs an even number of padded pixels before the image's edge");

  OwnedPieces pieces;
  uint32_t output = 0;
  for (size_t p = 0; p < surface.planes.size(); ++p) {
    const uint32_t width = surface.planes[p].width;
    const uint32_t height = surface.planes[p].height;
    const Rect in = RectOfPlane(inside, p).empty() ? Rect() : RectOfPlane(inside, p);
    for (const Rect& rect : {Rect{0, 0, width, in.y0}, Rect{0, in.y0, in.x0, in.y1}, Rect{in.x1, in.y0, width, in.y1},
                             Rect{0, in.y1, width, height}}) {
      if (!rect.empty()) pieces.push_back(std::make_unique<PaddingPiece>(open, p, output, rect));
    }
    output += ShapeOf(surface, open.picture.channels.size(), p).samples;
  }
  return pieces;
}

}  // namespace j2k
