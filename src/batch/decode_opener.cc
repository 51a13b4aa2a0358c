#include "src/batch/decode_opener.h"

#include "src/decode/output_plan.h"
#include "src/decode/padding.h"

namespace j2k {
namespace {

// A key has the bytes of a pixel function's parameters.
constexpr size_t kMostShapeParameters = 4 << 10;

// A part of a picture is planned on the host, which then sends only the bytes that it needs.
bool MayHaveShape(const DecodeRequest& request) {
  const DecodeOptions& options = request.options;
  return !options.region && !options.padded_region && !options.tile && options.reduce == 0 &&
         !options.allow_truncated && request.output.parameters.size() <= kMostShapeParameters;
}

// The request's image, if it has one, has been checked.
Overrides OverridesOf(const DecodeRequest& request) {
  return request.image ? Access::FileOf(*request.image)->overrides() : Overrides();
}

bool WriteKey(const DecodeRequest& request, const Source& source, const Limits& limits, PlainStream& stream,
              ShapeKey& key) {
  key.Start(Operation::kDecode);
  key.Add(request.options);
  const auto [color_space, ycbcr, ycbcr_unless_mct, is_signed, fill, cicp, profile_space] = OverridesOf(request);
  key.Add(color_space, ycbcr, ycbcr_unless_mct, is_signed, cicp, profile_space);
  key.AddKindOf(request.output);
  return key.AddFile(source, limits, stream);
}

}  // namespace

Status DecodeOpener::Resolve(const ParsedFile& file, const Surface& wanted, DecodedImage& result,
                             OpenRequest& open) const {
  result.warnings = file.warnings();
  const Layout layout = KeepsSubsampling(wanted) ? Layout::kPlanar : Layout::kInterleaved;
  J2K_ASSIGN(open.picture, ResolvePicture(file, request_.options, layout, result.warnings, wanted));
  result.picture = open.picture.Describe();
  J2K_ASSIGN(Surface surface, ResolveKind(wanted, result.picture, engine_));
  open.output_plan = nullptr;
  if (Converts(wanted, result.picture)) {
    J2K_ASSIGN(open.output_plan, PlanOutput(open.picture, result.picture, surface));
  }
  open.staged = engine_.MustStage(surface.memory);
  result.surface = std::move(surface);
  open.surface = &result.surface;
  return {};
}

Status DecodeOpener::OpenWith(const ParsedFile& file, DecodedImage& result, OpenRequest& open, PicturePiece& piece) {
  J2K_TRY(Resolve(file, request_.output, result, open));
  result.surface.function = {};
  result.surface.parameters = {};
  if (Status placed = PlaceAsWanted(request_.output, result.surface, engine_, opening_.outputs); !placed.ok()) {
    result.surface = {};
    return placed;
  }
  piece = PicturePiece(open, open.picture.region);
  if (!request_.options.padded_region) return {};
  J2K_ASSIGN(open.padding, MakePadding(piece));
  return {};
}

Status DecodeOpener::OpenWith(const DecodeShape& shape, DecodedImage& result, OpenRequest& open, PicturePiece& piece) {
  result.warnings = shape.result.warnings;
  result.picture = shape.result.picture;
  result.surface = shape.result.surface;
  if (Status placed = PlaceAsWanted(request_.output, result.surface, engine_, opening_.outputs); !placed.ok()) {
    result.surface = {};
    return placed;
  }
  open.CopyPlanOf(shape.request);
  open.surface = &result.surface;
  open.shape = &shape;
  piece.Copy(shape.piece, open);
  piece.cost.arena_bytes += open.source.size() * (shape.tiles()[0].head().layers > 1 ? 2 : 1);
  return {};
}

Result<std::unique_ptr<Shape>> DecodeOpener::MakeShape(const Source& source, const Limits& limits,
                                                       size_t most_bytes) const {
  auto shape = std::make_unique<DecodeShape>(source, limits, OverridesOf(request_));
  Surface wanted = request_.output;
  shape->function = wanted.function;
  shape->parameters.assign(wanted.parameters.begin(), wanted.parameters.end());
  wanted.parameters = shape->parameters;
  J2K_TRY(shape->file.OpenHeader(nullptr));
  J2K_TRY(Resolve(shape->file, wanted, shape->result, shape->request));
  shape->result.surface.function = {};
  shape->result.surface.parameters = {};
  shape->piece = PicturePiece(shape->request, shape->request.picture.region);
  return std::unique_ptr<Shape>(shape->PlanTiles(most_bytes) ? std::move(shape) : nullptr);
}

bool DecodeOpener::IsLike(const DecodeRequest* next, const Limits& limits) {
  if (next == nullptr || !MayHaveShape(*next)) return false;
  const Result<const ParsedFile*> kept = FileOfRequest(next->bytes, next->image);
  if (!kept.ok()) return false;
  const Bytes bytes = *kept != nullptr ? (*kept)->source().memory() : next->bytes;
  PlainStream stream;
  ShapeMemo& memo = opening_.shapes;
  return opening_.inputs.LocateInput(bytes).ok() && WriteKey(*next, Source(bytes), limits, stream, memo.next_key) &&
         memo.next_key.bytes() == memo.key.bytes();
}

const DecodeShape* DecodeOpener::FindShape(OpenRequest& open, const Limits& limits, const DecodeRequest* next,
                                           BatchShapes& shapes) {
  PlainInput& input = open.input;
  if (input.file == nullptr || !MayHaveShape(request_) ||
      !(input.on_device ? shapes.enabled() : shapes.Wants(opening_.shapes)) ||
      !WriteKey(request_, open.source, limits, input.stream, opening_.shapes.key)) {
    return nullptr;
  }
  const auto* shape = static_cast<const DecodeShape*>(shapes.Find(
      opening_.shapes, [&] { return IsLike(next, limits); },
      [&] { return MakeShape(open.source, limits, shapes.largest()); }, input.on_device));
  if (shape == nullptr || !(input.on_device || shapes.Repays(shape->tiles().blocks())) ||
      !shape->tiles().Admit(open.source, limits, shape->request.picture.expansion_cost, input)) {
    return nullptr;
  }
  // The host warns of a PLT that does not fit an Image.
  return request_.image && input.stream.has_plt() ? nullptr : shape;
}

}  // namespace j2k
