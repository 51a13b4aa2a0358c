// Encoding pictures: whole, and tile by tile.
#include <algorithm>

#include "src/batch/encode_batch.h"
#include "src/batch/surfaces.h"
#include "src/codestream/marker_writer.h"
#include "src/encode/image_item.h"
#include "src/encode/input_channels.h"
#include "src/pixels/surface_conversion.h"

namespace j2k {
namespace {

// Coefficients alone take this much, so a picture that fails by it is refused before it is planned.
constexpr uint64_t kLeastBytesPerSample = 5;

Result<std::unique_ptr<ImageItem>> MakeItem(EncodeSettings settings, const Surface& wanted, const Rect& area,
                                            bool whole_file, const PlanOptions& plan, const Engine& engine,
                                            Locator& locator) {
  const PictureInfo part = PartOfPicture(settings.picture, area);
  uint64_t samples = 0;
  for (const ChannelInfo& channel : part.channels)
    samples = SaturatingAdd(samples, uint64_t{channel.width} * channel.height);
  J2K_TRY(CheckSubsampling(part, wanted));
  J2K_TRY(CheckInput(wanted, part));
  if (samples > UINT32_MAX / kLeastBytesPerSample) return TooLargeToEncode();
  J2K_ASSIGN(const Surface surface, ResolveSurface(wanted, part, engine, locator));
  return ImageItem::Make(std::move(settings), {surface, area, engine.MustStage(surface.memory)}, whole_file, plan);
}

template <class Callback, class... Arguments>
auto Call(const Callback& callback, const Arguments&... arguments) -> decltype(callback(arguments...)) {
  try {
    return callback(arguments...);
  } catch (const std::exception& error) {
    return Failure(StatusCode::kIoError, "the source or the sink threw: ", error.what());
  }
}

Status Give(const ByteSink& sink, uint64_t& offset, Bytes bytes) {
  J2K_TRY(Call(sink, offset, bytes));
  offset += bytes.size();
  return {};
}

// Encodes one tile, and adds its parts to `parts`.
Result<Buffer> EncodeTile(const std::shared_ptr<Engine>& engine, const EncodeSettings& settings, uint32_t tile,
                          const TileSource& source, const BatchOptions& options, std::vector<TilePartLength>& parts) {
  const Rect& whole = settings.header.grid.bounds;
  const Rect area = settings.header.grid.TileBounds(tile);
  J2K_ASSIGN(const Surface surface,
             Call(source, tile, Region{area.x0 - whole.x0, area.y0 - whole.y0, area.width(), area.height()}));
  PlanOptions plan = engine->executor().traits().plan;
  plan.wave_samples = area.area() * settings.picture.channels.size();
  EncodeBatch batch(engine, 1, false);
  batch.Start(
      [&](size_t, EncodedImage&, Locator& locator) -> Result<std::unique_ptr<EncodeItem>> {
        J2K_ASSIGN(std::unique_ptr<ImageItem> item, MakeItem(settings, surface, area, false, plan, *engine, locator));
        item->ReportPartsTo(parts);
        return std::unique_ptr<EncodeItem>(std::move(item));
      },
      options);
  batch.Wait();
  if (const Status& status = batch.results()[0].status; !status.ok()) return At(status, absl::StrCat("tile ", tile));
  return batch.results()[0].bytes;
}

}  // namespace

Result<EncodeTicket> Context::Submit(std::span<const EncodeRequest> requests,
                                     const BatchOptions& options) const noexcept {
  return Guarded([&]() -> Result<EncodeTicket> {
    J2K_TRY(engine_->Admit(options.stream).status());
    PlanOptions plan = engine_->executor().traits().plan;
    for (const EncodeRequest& r : requests)
      plan.wave_samples += uint64_t{r.picture.width} * r.picture.height * r.picture.channels.size();
    auto batch = std::make_unique<EncodeBatch>(engine_, requests.size(), options.timings);
    batch->Start(
        [&](size_t i, EncodedImage& result, Locator& locator) -> Result<std::unique_ptr<EncodeItem>> {
          J2K_ASSIGN(result.memory, engine_->Resolve(requests[i].memory));
          J2K_ASSIGN(EncodeSettings settings,
                     ResolveSettings(requests[i].picture, requests[i].options, requests[i].input));
          const Rect area = settings.header.grid.bounds;
          result.warnings = settings.warnings;
          batch->sinks[i] = requests[i].sink;
          J2K_ASSIGN(const Surface input, requests[i].source
                                              ? Call(requests[i].source, Region{0, 0, area.width(), area.height()})
                                              : requests[i].input);
          J2K_ASSIGN(std::unique_ptr<EncodeItem> item,
                     MakeItem(std::move(settings), input, area, true, plan, *engine_, locator));
          return item;
        },
        options);
    return Access::MakeTicket<EncodedImage>(std::move(batch));
  });
}

Result<EncodedImage> Context::Encode(const EncodeRequest& request, const BatchOptions& options) const noexcept {
  return OnlyResult(Submit({&request, 1}, options));
}

Status Context::EncodeTiles(const PictureInfo& picture, const EncodeOptions& encoding, const TileSource& source,
                            const ByteSink& sink, const BatchOptions& options) const noexcept {
  return Guarded([&]() -> Status {
    J2K_TRY(engine_->Admit(options.stream).status());
    if (!source || !sink) return InvalidArgument("encoding tile by tile needs a source and a sink");
    J2K_ASSIGN(EncodeSettings settings, ResolveSettings(picture, encoding));
    if (settings.has_target())
      return InvalidArgument("a size target or a PSNR needs the whole picture at once; give a step or a quality");
    J2K_TRY(SetSteps(settings, FixedStep(settings)));
    std::vector<TilePartLength> parts;
    if (settings.options.tlm) {
      J2K_ASSIGN(const size_t count, CountTileParts(settings));
      parts.resize(count);
    }
    // Each tile copies the settings, and has no use for the metadata.
    EncodeSettings for_tiles = settings;
    for_tiles.options.icc_profile = {};
    for_tiles.options.xml = {};
    for_tiles.options.uuids = {};

    uint64_t offset = 0;
    J2K_ASSIGN(std::vector<uint8_t> start, WriteFileStart(settings, parts, std::nullopt));
    J2K_TRY(Give(sink, offset, start));
    parts.clear();
    for (uint32_t tile = 0; tile < settings.header.grid.tile_count(); ++tile) {
      J2K_ASSIGN(const Buffer bytes, EncodeTile(engine_, for_tiles, tile, source, options, parts));
      J2K_TRY(Give(sink, offset, {bytes.data(), bytes.size()}));
    }
    const uint64_t parts_size = offset - start.size();
    J2K_TRY(Give(sink, offset, kFileEnd));
    if (!settings.options.tlm) return {};
    J2K_ASSIGN(start, WriteFileStart(settings, parts, parts_size));
    return Call(sink, uint64_t{0}, start);
  });
}

}  // namespace j2k
