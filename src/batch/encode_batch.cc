#include "src/batch/encode_batch.h"

#include <array>

#include "src/codestream/marker_writer.h"
#include "src/encode/image_planner.h"
#include "src/encode/input_channels.h"
#include "src/pixels/surface_conversion.h"

namespace j2k {
namespace {

constexpr std::array kEncodeStages = {Stage::kPlan,       Stage::kUpload,         Stage::kLoad,
                                      Stage::kWavelet,    Stage::kClassicBlocks,  Stage::kHtRefinement,
                                      Stage::kHtCleanup,  Stage::kStatusReadback, Stage::kHeaders,
                                      Stage::kCompaction, Stage::kReadback};

// Checks the surface that holds an area of the picture, and gives it with nothing left automatic.
Result<Surface> ResolveInput(const Surface& given, const PictureInfo& picture, const Rect& area, const Engine& engine,
                             Locator& locator) {
  const PictureInfo part = PartOfPicture(picture, area);
  J2K_TRY(CheckSubsampling(part, given));
  J2K_TRY(CheckInput(given, part));
  return ResolveSurface(given, part, engine, locator);
}

Region RegionOf(const Rect& area, const Rect& picture) {
  return {area.x0 - picture.x0, area.y0 - picture.y0, area.width(), area.height()};
}

// One tile of a file that is written tile by tile. Its result is its tile-parts.
class TileBatch final : public FileBatch<EncodedImage, WholeImage> {
 public:
  TileBatch(std::shared_ptr<Engine> engine, ImageToEncode tile)
      : FileBatch(std::move(engine), 1, Stage::kPlan, {}), tile_(std::move(tile)) {}

 private:
  Result<uint64_t> Open(uint32_t index, Opening& opening) override {
    J2K_ASSIGN(WholeImage * file, Prepare(index, Memory::kHost, {}));
    J2K_ASSIGN(tile_.surface,
               ResolveInput(tile_.surface, tile_.settings.picture, tile_.area, engine(), opening.inputs));
    const bool staged = engine().MustStage(tile_.surface.memory);
    file->Open(std::move(tile_), staged, Memory::kHost);
    return uint64_t{0};
  }

  ImageToEncode tile_;
};

Result<Buffer> EncodeTile(const std::shared_ptr<Engine>& engine, const EncodeSettings& settings, uint32_t tile,
                          const TileSource& source, const BatchOptions& options, TileTotals& totals) {
  const Rect area = settings.header.grid.TileBounds(tile);
  J2K_ASSIGN(Surface surface, CallBack(source, tile, RegionOf(area, settings.header.grid.bounds)));
  TileBatch batch(engine, {.settings = settings, .area = area, .surface = std::move(surface), .totals = &totals});
  J2K_TRY(batch.Submit(options));
  batch.Wait();
  const EncodedImage& result = batch.results()[0];
  if (!result.status.ok()) return At(result.status, absl::StrCat("tile ", tile));
  return result.bytes;
}

Result<size_t> CountTileParts(const EncodeSettings& settings) {
  size_t count = 0;
  for (uint32_t tile = 0; tile < settings.header.grid.tile_count(); ++tile) {
    PacketPlan plan;
    J2K_TRY(ListPackets(settings, settings.header.grid.TileBounds(tile), plan).status());
    count += plan.parts.size();
  }
  return count;
}

// A key has the bytes of the metadata.
constexpr size_t kMostShapeMetadata = 16 << 10;

bool WriteKey(const EncodeRequest& request, ShapeKey& key) {
  if (request.source || request.input.function || MetadataBytes(request.options) > kMostShapeMetadata) return false;
  key.Start(Operation::kEncode);
  key.Add(request.picture, request.options);
  key.AddKindOf(request.input);
  return true;
}

std::unique_ptr<Shape> MakeEncodeShape(const EncodeRequest& request, const Engine& engine, size_t most_bytes) {
  Result<EncodeSettings> settings = ResolveSettings(request.picture, request.options, request.input);
  if (!settings.ok()) return nullptr;
  const Rect whole = settings->header.grid.bounds;
  const PictureInfo picture = PartOfPicture(settings->picture, whole);
  if (!CheckSubsampling(picture, request.input).ok()) return nullptr;
  Result<Surface> surface = ResolveKind(request.input, picture, engine);
  if (!surface.ok()) return nullptr;
  auto shape = std::make_unique<EncodeShape>();
  shape->cost = CostOfImage(*settings, whole, *surface, engine.MustStage(surface->memory));
  shape->settings = *std::move(settings);
  shape->surface = *std::move(surface);
  shape->surface.parameters = {};
  return shape->Plan(most_bytes) ? std::move(shape) : nullptr;
}

}  // namespace

EncodeBatch::EncodeBatch(std::shared_ptr<Engine> engine, std::span<const EncodeRequest> requests, bool timings)
    : FileBatch(std::move(engine), requests.size(), Stage::kPlan,
                std::span(kEncodeStages).first(timings ? kEncodeStages.size() : 0)),
      requests_(requests) {}

const EncodeShape* EncodeBatch::FindShape(uint32_t index, ShapeMemo& memo) {
  if (!shapes().Wants(memo) || !WriteKey(requests_[index], memo.key)) return nullptr;
  const auto next_is_alike = [&] {
    return index + 1 < requests_.size() && WriteKey(requests_[index + 1], memo.next_key) &&
           memo.next_key.bytes() == memo.key.bytes();
  };
  return static_cast<const EncodeShape*>(shapes().Find(
      memo, next_is_alike, [&] { return MakeEncodeShape(requests_[index], engine(), shapes().largest()); }));
}

Result<uint64_t> EncodeBatch::Open(uint32_t index, Opening& opening) {
  const EncodeRequest& request = requests_[index];
  J2K_ASSIGN(WholeImage * file, Prepare(index, request.memory, request.sink));
  const EncodeShape* shape = FindShape(index, opening.shapes);
  if (shape != nullptr && Suits(shape->packets())) {
    results()[index].warnings = shape->settings.warnings;
    J2K_TRY(CheckInput(request.input, shape->settings.picture));
    Surface& surface = opening.surface = shape->surface;
    J2K_TRY(PlaceAsWanted(request.input, surface, engine(), opening.inputs));
    const bool staged = engine().MustStage(surface.memory);
    file->Open(*shape, surface, staged, results()[index].memory);
    return shape->is_fixed() ? 0 : MetadataBytes(request.options);
  }
  J2K_ASSIGN(EncodeSettings settings, ResolveSettings(request.picture, request.options, request.input));
  results()[index].warnings = std::move(settings.warnings);
  const Rect whole = settings.header.grid.bounds;
  const uint64_t held = MetadataBytes(settings.options);
  ImageToEncode image{.settings = std::move(settings), .area = whole};
  if (!request.source) {
    J2K_ASSIGN(image.surface, ResolveInput(request.input, image.settings.picture, whole, engine(), opening.inputs));
  } else if (!request.input.planes.empty() || request.input.buffer.data() != nullptr) {
    return InvalidArgument("a request takes either an input or a source, not both");
  } else {
    image.source = [this, &request, whole, picture = image.settings.picture](const Rect& area) -> Result<Surface> {
      J2K_ASSIGN(const Surface given, CallBack(request.source, RegionOf(area, whole)));
      Locator locator(engine().executor());
      return ResolveInput(given, picture, area, engine(), locator);
    };
  }
  const bool staged = !request.source && engine().MustStage(image.surface.memory);
  file->Open(std::move(image), staged, results()[index].memory);
  if (shape != nullptr) file->cost = shape->cost;
  return held;
}

Status EncodeTileByTile(const std::shared_ptr<Engine>& engine, EncodeSettings settings, const TileSource& source,
                        const ByteSink& sink, const BatchOptions& options, Warnings& warnings) {
  if (settings.has_target())
    return InvalidArgument("a size target or a PSNR needs an EncodeRequest, which can take a source and a sink");
  warnings = settings.warnings;
  SetFinestFixedSteps(settings);
  // Each tile copies the settings, and has no use for the metadata.
  EncodeSettings for_tiles = settings;
  for_tiles.options.icc_profile = {};
  for_tiles.options.xml = {};
  for_tiles.options.uuids = {};

  uint64_t size = 0;
  const auto append = [&](Bytes bytes) { return CallBack(sink, std::exchange(size, size + bytes.size()), bytes); };
  J2K_ASSIGN(const size_t listed_parts, settings.options.tlm ? CountTileParts(settings) : size_t{0});
  const FileFrame frame = FrameOf(settings);
  WrittenBytes start;
  J2K_TRY(frame.WriteStart(std::vector<TilePartLength>(listed_parts), std::nullopt, start));
  J2K_TRY(append(start));
  TileTotals totals{.parts = {}, .counts = FileCounts(settings.header.grid, settings.header.coding)};
  for (uint32_t tile = 0; tile < settings.header.grid.tile_count(); ++tile) {
    J2K_ASSIGN(const Buffer bytes, EncodeTile(engine, for_tiles, tile, source, options, totals));
    J2K_TRY(append({bytes.data(), bytes.size()}));
  }
  const uint64_t parts_size = size - start.size();
  J2K_TRY(append(kFileEnd));
  totals.counts.WarnOfDefaultLimits(size, warnings);
  if (!settings.options.tlm) return {};
  J2K_TRY(frame.WriteStart(totals.parts, parts_size, start));
  return CallBack(sink, uint64_t{0}, Bytes(start));
}

}  // namespace j2k
