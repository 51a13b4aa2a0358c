#include "src/encode/presets.h"

#include <algorithm>
#include <bit>

#include "src/codestream/marker_writer.h"

namespace j2k {
namespace {

constexpr uint32_t kDicomSmallestSide = 64;
constexpr uint32_t kUsualTileSide = 1024;
constexpr uint64_t kMostTilesInFile = 65535;
// These caps are in bytes a second: 250 and 200 Mbit/s.
constexpr uint64_t kCinemaRate = 31'250'000;
constexpr uint64_t kCinemaComponentRate = 25'000'000;

bool HasTileSize(const EncodeOptions& options) { return options.tile.width != 0 || options.tile.height != 0; }
uint32_t CinemaScale(Preset preset) { return preset == Preset::kDci4k ? 2 : 1; }

Status ApplyDicom(EncodeOptions& options) {
  if (CountRates(options) > 0)
    return InvalidArgument("the DICOM preset is lossless, and takes no quality, step or size");
  if (options.coder != Coder::kHt) return InvalidArgument("the DICOM preset is for the HT coder");
  options.progression = Progression::kRpcl;
  options.tile_parts = TileParts::kByResolution;
  options.tlm = true;
  return {};
}

void ApplyArchive(EncodeOptions& options) {
  options.progression = Progression::kRpcl;
  options.tile_parts = TileParts::kByResolution;
  options.tlm = options.plt = options.sop = options.eph = true;
  if (!HasTileSize(options)) {
    options.tile = {kUsualTileSide, kUsualTileSide};
    if (options.tile_x0 == 0) options.tile_x0 = options.x0 / kUsualTileSide * kUsualTileSide;
    if (options.tile_y0 == 0) options.tile_y0 = options.y0 / kUsualTileSide * kUsualTileSide;
  }
  if (options.precincts.empty()) options.precincts = {{256, 256}};
  if (!options.layers && options.layer_bits_per_pixel.empty()) options.layers = 8;
}

// T.800 table A.46.
Status ApplyCinema(EncodeOptions& o) {
  if (o.frame_rate < 24 || o.frame_rate > 120) return InvalidArgument("frame_rate must be from 24 to 120");
  if (o.quality || o.step) return InvalidArgument("a cinema preset takes a size or a PSNR, and no quality or step");
  if (o.layers.value_or(1) != 1 || !o.layer_bits_per_pixel.empty() || o.levels || o.mct == false ||
      !o.precincts.empty() ||
      (o.tile.width | o.tile.height | o.x0 | o.y0 | o.tile_x0 | o.tile_y0 | StyleBits(o.block_style)) != 0 || o.plt ||
      o.sop || o.eph) {
    return InvalidArgument(
        "a cinema preset sets the layers, levels, MCT, precincts, tiles, block style and markers itself");
  }
  o.mct = true;
  o.levels = 4 + CinemaScale(o.preset);
  o.block = {32, 32};
  o.precincts.assign(*o.levels, {256, 256});
  o.precincts.push_back({128, 128});
  o.progression = Progression::kCprl;
  o.tile_parts = TileParts::kByComponent;
  o.tlm = true;
  return {};
}

void FitDicom(const PictureInfo& picture, EncodeOptions& options) {
  const uint32_t side = std::max(picture.width, picture.height);
  const auto needed = static_cast<uint32_t>(std::bit_width((side - 1) / kDicomSmallestSide));
  options.levels = std::max(needed, options.levels.value_or(DefaultLevels(side)));
}

Status FitCinema(EncodeSettings& settings) {
  const PictureInfo& picture = settings.picture;
  const uint32_t scale = CinemaScale(settings.options.preset);
  const auto conforms = [](const ChannelInfo& c) { return c.depth == 12 && !c.is_signed && c.dx == 1 && c.dy == 1; };
  if (picture.channels.size() != 3 || !std::ranges::all_of(picture.channels, conforms))
    return InvalidArgument(
        "a cinema preset needs three unsigned 12-bit channels with no subsampling; shift down samples that fill the "
        "top of 16 bits, and give their depth as 12");
  if (picture.width > 2048 * scale || picture.height > 1080 * scale)
    return InvalidArgument("this cinema preset takes pictures of at most ", 2048 * scale, " x ", 1080 * scale);
  settings.target_bytes = kCinemaRate / settings.options.frame_rate;
  settings.component_bytes = kCinemaComponentRate / settings.options.frame_rate;
  return {};
}

// GDAL and libvips ask OpenJPEG for blocks of 1024 from the picture's corner, and OpenJPEG 2.5 gives zeros for a part
// of an HT tile. The tiles grow only if a file could not hold so many.
void FitTiles(const PictureInfo& picture, EncodeOptions& o) {
  if (!o.auto_tile || HasTileSize(o) || o.coder != Coder::kHt || o.format == FileFormat::kCodestream ||
      std::max(picture.width, picture.height) <= kUsualTileSide || o.tile_x0 > o.x0 || o.tile_y0 > o.y0) {
    return;
  }
  // This is how far the first tile reaches out before the picture. A given tile offset moves only by whole tiles.
  const auto lead = [](uint32_t origin, uint32_t tile_origin, uint32_t side) {
    return tile_origin == 0 ? 0 : (origin - tile_origin) % side;
  };
  const auto count = [&](uint32_t side) {
    return CeilDiv(uint64_t{picture.width} + lead(o.x0, o.tile_x0, side), side) *
           CeilDiv(uint64_t{picture.height} + lead(o.y0, o.tile_y0, side), side);
  };
  uint32_t side = kUsualTileSide;
  while (count(side) > kMostTilesInFile) side *= 2;
  o.tile = {side, side};
  o.tile_x0 = o.x0 - lead(o.x0, o.tile_x0, side);
  o.tile_y0 = o.y0 - lead(o.y0, o.tile_y0, side);
  o.tlm = o.tlm || o.auto_tlm;
}

}  // namespace

Status ApplyPreset(EncodeOptions& options) {
  if (options.preset == Preset::kDicomLosslessRpcl) return ApplyDicom(options);
  if (options.preset != Preset::kArchive && !IsCinema(options.preset)) return {};
  if (options.coder == Coder::kHt) return InvalidArgument("that preset is for the classic coder");
  if (IsCinema(options.preset)) return ApplyCinema(options);
  ApplyArchive(options);
  return {};
}

Status FitToPicture(EncodeSettings& settings) {
  const Preset preset = settings.options.preset;
  if (preset == Preset::kNone) FitTiles(settings.picture, settings.options);
  if (preset == Preset::kDicomLosslessRpcl) FitDicom(settings.picture, settings.options);
  return IsCinema(preset) ? FitCinema(settings) : Status();
}

void ApplyProfile(EncodeSettings& settings) {
  if (!IsCinema(settings.options.preset)) return;
  settings.header.grid.capabilities = settings.options.preset == Preset::kDci2k ? kCinema2k : kCinema4k;
  if (settings.options.preset == Preset::kDci2k) return;
  // The 2K picture comes first.
  const uint32_t top = settings.style().levels;
  settings.header.coding.volumes = {{0, 0, 1, top, 3, Progression::kCprl}, {top, 0, 1, top + 1, 3, Progression::kCprl}};
}

}  // namespace j2k
