#include "src/encode/presets.h"

#include <algorithm>
#include <bit>

#include "src/codestream/marker_writer.h"

namespace j2k {
namespace {

constexpr uint32_t kDicomSmallestSide = 64;
// Bytes a second: 250 and 200 Mbit/s.
constexpr uint64_t kCinemaRate = 31'250'000;
constexpr uint64_t kCinemaComponentRate = 25'000'000;

bool IsCinema(Preset preset) { return preset == Preset::kDci2k || preset == Preset::kDci4k; }

Status ApplyDicom(const PictureInfo& picture, EncodeOptions& options) {
  if (CountRates(options) > 0)
    return InvalidArgument("the DICOM preset is lossless, and takes no quality, step or size");
  if (options.coder != Coder::kHt) return InvalidArgument("the DICOM preset is for the HT coder");
  options.progression = Progression::kRpcl;
  options.tile_parts = TileParts::kByResolution;
  options.tlm = true;
  const uint32_t side = std::max(picture.width, picture.height);
  const auto needed = static_cast<uint32_t>(std::bit_width((side - 1) / kDicomSmallestSide));
  options.levels = std::max(needed, options.levels.value_or(DefaultLevels(side)));
  return {};
}

void ApplyArchive(EncodeOptions& options) {
  options.progression = Progression::kRpcl;
  options.tile_parts = TileParts::kByResolution;
  options.tlm = options.plt = options.sop = options.eph = true;
  if (options.tile.width == 0 && options.tile.height == 0) {
    options.tile = {1024, 1024};
    if (options.tile_x0 == 0) options.tile_x0 = options.x0 / 1024 * 1024;
    if (options.tile_y0 == 0) options.tile_y0 = options.y0 / 1024 * 1024;
  }
  if (options.precincts.empty()) options.precincts = {{256, 256}};
  if (!options.layers && options.layer_bits_per_pixel.empty()) options.layers = 8;
}

// T.800 table A.46.
Status ApplyCinema(EncodeSettings& settings) {
  const PictureInfo& picture = settings.picture;
  EncodeOptions& o = settings.options;
  const uint32_t scale = o.preset == Preset::kDci4k ? 2 : 1;
  const auto conforms = [](const ChannelInfo& c) { return c.depth == 12 && !c.is_signed && c.dx == 1 && c.dy == 1; };
  if (picture.channels.size() != 3 || !std::ranges::all_of(picture.channels, conforms))
    return InvalidArgument(
        "a cinema preset needs three unsigned 12-bit channels with no subsampling; if the samples lie in 16 bits, give "
        "their depth as 12");
  if (picture.width > 2048 * scale || picture.height > 1080 * scale)
    return InvalidArgument("this cinema preset takes pictures of at most ", 2048 * scale, " x ", 1080 * scale);
  if (o.frame_rate < 24 || o.frame_rate > 120) return InvalidArgument("frame_rate must be from 24 to 120");
  if (o.quality || o.step) return InvalidArgument("a cinema preset takes a size or a PSNR, and no quality or step");
  if (o.layers.value_or(1) != 1 || !o.layer_bits_per_pixel.empty() || o.levels || o.mct == false ||
      !o.precincts.empty() ||
      (o.tile.width | o.tile.height | o.x0 | o.y0 | o.tile_x0 | o.tile_y0 | StyleBits(o.block_style)) != 0 || o.plt ||
      o.sop || o.eph) {
    return InvalidArgument(
        "a cinema preset sets the layers, levels, MCT, precincts, tiles, block style and markers itself");
  }
  if (!o.format) o.format = FileFormat::kCodestream;

  o.mct = true;
  o.levels = 4 + scale;
  o.block = {32, 32};
  o.precincts.assign(*o.levels, {256, 256});
  o.precincts.push_back({128, 128});
  o.progression = Progression::kCprl;
  o.tile_parts = TileParts::kByComponent;
  o.tlm = true;
  settings.target_bytes = kCinemaRate / o.frame_rate;
  settings.component_bytes = kCinemaComponentRate / o.frame_rate;
  return {};
}

}  // namespace

Status ApplyPreset(EncodeSettings& settings) {
  const Preset preset = settings.options.preset;
  const bool classic = preset == Preset::kArchive || IsCinema(preset);
  std::optional<Coder>& coder = settings.options.coder;
  if (classic && coder == Coder::kHt) return InvalidArgument("that preset is for the classic coder");
  if (!coder) coder = classic || settings.options.format == FileFormat::kJp2 ? Coder::kClassic : Coder::kHt;
  if (preset == Preset::kDicomLosslessRpcl) return ApplyDicom(settings.picture, settings.options);
  if (preset == Preset::kArchive) ApplyArchive(settings.options);
  return IsCinema(preset) ? ApplyCinema(settings) : Status();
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
