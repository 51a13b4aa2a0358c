#include "src/encode/settings.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "src/codestream/marker_writer.h"
#include "src/codestream/markers.h"
#include "src/encode/picture_colors.h"
#include "src/encode/presets.h"
#include "src/encode/quantizer.h"
#include "src/pixels/surface_format.h"
#include "src/tables/block_style.h"

namespace j2k {
namespace {

constexpr uint32_t kDefaultLevels = 5;
constexpr uint32_t kMostLayers = 64;
constexpr size_t kLargestBox = size_t{1} << 30;

bool InRange(std::optional<double> value, double low, double high) {
  return !value || (*value >= low && *value <= high);
}

uint32_t CountLayers(const EncodeOptions& o) {
  return o.layers.value_or(static_cast<uint32_t>(std::min<size_t>(o.layer_bits_per_pixel.size(), kMostLayers)) + 1);
}

bool IsReversible(const EncodeOptions& o) { return CountRates(o) == 0 && !IsCinema(o.preset); }

Status CheckCoderOptions(const EncodeOptions& o) {
  const std::vector<double>& rates = o.layer_bits_per_pixel;
  if (CountLayers(o) < 1 || CountLayers(o) > kMostLayers)
    return InvalidArgument("layers must be from 1 to ", kMostLayers);
  if (o.layers && !rates.empty()) return InvalidArgument("give layers or layer_bits_per_pixel, not both");
  for (size_t i = 0; i < rates.size(); ++i) {
    if (!InRange(rates[i], 1e-12, 1e6) || (i > 0 && rates[i] <= rates[i - 1]) ||
        rates[i] >= o.bits_per_pixel.value_or(1e7))
      return InvalidArgument("layer_bits_per_pixel must be positive and rising, and stay below bits_per_pixel");
  }
  if (!InRange(o.psnr, 1, 200)) return InvalidArgument("psnr must be from 1 to 200");
  if (o.psnr && o.visual_weighting == true) return InvalidArgument("a PSNR target cannot have visual weighting");
  if (o.coder == Coder::kClassic) return o.refinement ? InvalidArgument("refinement is for the HT coder") : Status();
  if (o.psnr || CountLayers(o) > 1 || StyleBits(o.block_style) != 0)
    return InvalidArgument("a PSNR target, layers and block styles need the classic coder");
  return {};
}

Status CheckOptions(const EncodeOptions& o) {
  J2K_TRY(CheckFormat(*o.coder, o.format == FileFormat::kJpx ? FormatOf(*o.coder) : *o.format));
  J2K_TRY(CheckCoderOptions(o));
  if (CountRates(o) > 1) return InvalidArgument("give at most one of quality, step, bytes, bits_per_pixel and psnr");
  if (!InRange(o.quality, 1, 100)) return InvalidArgument("quality must be from 1 to 100");
  if (!InRange(o.step, 1e-12, 1e6))
    return InvalidArgument("step must be positive, and is a share of the samples' range");
  if (!InRange(o.bits_per_pixel, 1e-12, 1e6) || o.bytes == 0)
    return InvalidArgument("a size in bytes or bits_per_pixel must be positive");
  if (o.visual_weighting == true && IsReversible(o))
    return InvalidArgument("visual weighting needs a quality, step or size");
  if (o.tile_x0 > o.x0 || o.tile_y0 > o.y0 || (o.tile.width != 0 && o.x0 - o.tile_x0 >= o.tile.width) ||
      (o.tile.height != 0 && o.y0 - o.tile_y0 >= o.tile.height)) {
    return InvalidArgument("the first tile must hold the picture's first pixel");
  }
  if (o.levels > kMaxLevels) return InvalidArgument("levels must be from 0 to 32");
  if (o.progression > Progression::kCprl || o.tile_parts > TileParts::kByComponent || o.preset > Preset::kArchive) {
    return InvalidArgument("unknown progression, tile_parts or preset");
  }
  const auto fits = [](uint32_t side, uint32_t least, uint32_t most) {
    return std::has_single_bit(side) && side >= least && side <= most;
  };
  if (!fits(o.block.width, 4, 1024) || !fits(o.block.height, 4, 1024) || o.block.width * o.block.height > 4096) {
    return InvalidArgument("a block's sides must be powers of two from 4 to 1024, with at most 4096 samples");
  }
  if (!std::ranges::all_of(o.precincts, [&](Size s) { return fits(s.width, 2, 32768) && fits(s.height, 2, 32768); })) {
    return InvalidArgument("a precinct's sides must be powers of two from 2 to 32768");
  }
  if (o.tile_parts == TileParts::kByResolution && o.progression > Progression::kRpcl) {
    return InvalidArgument("tile-parts by resolution need the progression LRCP, RLCP or RPCL");
  }
  if (o.tile_parts == TileParts::kByComponent && o.progression != Progression::kCprl) {
    return InvalidArgument("tile-parts by component need the progression CPRL");
  }
  return {};
}

Status CheckMetadata(const EncodeOptions& o) {
  for (const Comment& comment : o.comments) {
    if (comment.bytes.empty() || comment.bytes.size() > kLongestComment)
      return InvalidArgument("a comment must have 1 to ", kLongestComment, " bytes");
  }
  for (const auto& density : {o.capture_density, o.display_density}) {
    if (density && !(InRange(density->x, 1e-100, 1e100) && InRange(density->y, 1e-100, 1e100)))
      return InvalidArgument("a pixel density must be positive");
  }
  size_t size = o.icc_profile.size();
  for (const std::string& xml : o.xml) size += 8 + xml.size();
  if (o.xml_associations.size() > o.xml.size())
    return InvalidArgument("there are more xml_associations than XML boxes");
  for (const XmlAssociation& association : o.xml_associations) {
    if (association.labels.size() > Limits().max_box_depth)
      return InvalidArgument("an XML box can have at most ", Limits().max_box_depth, " labels");
    for (const std::string& label : association.labels) size += 16 + label.size();
  }
  for (const UuidBox& uuid : o.uuids) size += 24 + uuid.bytes.size();
  if (size > kLargestBox) return InvalidArgument("the boxes hold more than 1 GiB");
  if (o.format == FileFormat::kCodestream && (size > 0 || o.capture_density || o.display_density)) {
    return InvalidArgument(
        "a bare codestream has no place for an ICC profile, a density, XML or a UUID box; write JPH or JP2");
  }
  return {};
}

Status ResolveGrid(PictureInfo& picture, const EncodeOptions& o, ImageGrid& grid) {
  if (picture.width == 0 || picture.height == 0) return InvalidArgument("the picture has no width or height");
  if (picture.channels.empty() || picture.channels.size() > kMaxComponents)
    return InvalidArgument("a picture needs 1 to ", kMaxComponents, " channels");
  if (o.tile_parts == TileParts::kByComponent && picture.channels.size() > 255)
    return InvalidArgument("a tile can have at most 255 tile-parts");
  if (std::max(uint64_t{o.x0} + picture.width, uint64_t{o.y0} + picture.height) > UINT32_MAX) {
    return InvalidArgument("the picture's offset takes it past the reference grid's 2^32");
  }
  grid.capabilities = o.coder == Coder::kHt ? kHasHtBlocks : 0;
  grid.bounds = {o.x0, o.y0, o.x0 + picture.width, o.y0 + picture.height};
  grid.tile_x0 = o.tile_x0;
  grid.tile_y0 = o.tile_y0;
  grid.tile_width = o.tile.width != 0 ? o.tile.width : grid.bounds.x1 - o.tile_x0;
  grid.tile_height = o.tile.height != 0 ? o.tile.height : grid.bounds.y1 - o.tile_y0;
  if (!CountTiles(grid).ok()) return InvalidArgument("there can be at most 65535 tiles");
  for (ChannelInfo& c : picture.channels) {
    if (c.depth < 1 || c.depth > 32) return InvalidArgument("a channel's depth must be from 1 to 32");
    J2K_TRY(CheckFloat(c));
    if (c.dx < 1 || c.dx > 255 || c.dy < 1 || c.dy > 255) return InvalidArgument("subsampling must be from 1 to 255");
    if (c.role > ChannelRole::kOther) return InvalidArgument("unknown channel role");
    grid.components.push_back({static_cast<uint8_t>(c.depth), c.is_signed, static_cast<uint8_t>(c.dx),
                               static_cast<uint8_t>(c.dy), c.is_float, c.is_float});
    const Rect bounds = Subsample(grid.bounds, {c.dx, c.dy});
    c.width = bounds.width();
    c.height = bounds.height();
  }
  return {};
}

Status CheckFloatOptions(const PictureInfo& picture, const EncodeOptions& o) {
  if (!HasFloats(picture)) return {};
  if (!IsReversible(o)) {
    return Unsupported(
        "lossy coding of floats; leave out the quality, step, size or PSNR, or make the samples integers");
  }
  if (o.preset == Preset::kDicomLosslessRpcl) return InvalidArgument("DICOM's JPEG 2000 has no floats");
  if (picture.ycbcr || picture.color_space == ColorSpace::kSycc) return Unsupported("floats that are YCbCr");
  return {};
}

Result<bool> ResolveMct(const PictureInfo& picture, const EncodeOptions& options) {
  const std::span<const ChannelInfo> trio =
      std::span(picture.channels).first(std::min<size_t>(3, picture.channels.size()));
  const bool possible = trio.size() == 3 && std::ranges::all_of(trio, [&](const ChannelInfo& c) {
                          return c.depth == trio[0].depth && c.dx == trio[0].dx && c.dy == trio[0].dy;
                        });
  if (options.mct == true && !possible) return InvalidArgument("the MCT needs three channels of one size and depth");
  const bool useful = picture.color_space != ColorSpace::kSycc && picture.color_space != ColorSpace::kLab &&
                      picture.cicp.value_or(Cicp()).matrix == 0 &&
                      std::ranges::count(trio, true, &ChannelInfo::is_float) % 3 == 0 &&
                      std::ranges::count(trio, ChannelRole::kColor, &ChannelInfo::role) == 3;
  return options.mct.value_or(possible && useful);
}

CodingStyle ResolveStyle(const ImageGrid& grid, const EncodeOptions& o) {
  const auto exponents = [](Size size) {
    return CellSize{static_cast<uint8_t>(std::countr_zero(size.width)),
                    static_cast<uint8_t>(std::countr_zero(size.height))};
  };
  const uint32_t side =
      std::max(std::min(grid.bounds.width(), grid.tile_width), std::min(grid.bounds.height(), grid.tile_height));
  CodingStyle coding;
  coding.levels = static_cast<uint8_t>(o.levels.value_or(DefaultLevels(side)));
  coding.block = exponents(o.block);
  coding.block_style = o.coder == Coder::kHt ? style::kHt : StyleBits(o.block_style);
  coding.reversible = IsReversible(o);
  for (size_t finer = 0; finer <= coding.levels; ++finer) {
    coding.precincts[coding.levels - finer] =
        o.precincts.empty() ? CellSize{15, 15} : exponents(o.precincts[std::min(finer, o.precincts.size() - 1)]);
  }
  return coding;
}

}  // namespace

int CountRates(const EncodeOptions& o) {
  return int{o.quality.has_value()} + int{o.step.has_value()} + int{o.bytes.has_value()} +
         int{o.bits_per_pixel.has_value()} + int{o.psnr.has_value()};
}

uint8_t StyleBits(const BlockStyle& s) {
  return (s.bypass ? style::kBypass : 0) | (s.reset ? style::kReset : 0) |
         (s.terminate_all ? style::kTerminateAll : 0) | (s.causal ? style::kCausal : 0) |
         (s.predictable ? style::kPredictable : 0) | (s.segmentation_symbols ? style::kSegmentationSymbols : 0);
}

uint32_t DefaultLevels(uint32_t side) { return std::min<uint32_t>(kDefaultLevels, std::bit_width(side - 1)); }

Status CheckFormat(Coder coder, FileFormat format) {
  if (coder != Coder::kHt && coder != Coder::kClassic) return InvalidArgument("the coder must be HT or classic");
  if (format == FileFormat::kCodestream || format == FormatOf(coder)) return {};
  if (format >= FileFormat::kJpx) return InvalidArgument("the format must be JPH, JP2 or a bare codestream");
  return InvalidArgument(coder == Coder::kHt ? "HT blocks go in a JPH file or a bare codestream, not in JP2"
                                             : "classic blocks go in a JP2 file or a bare codestream, not in JPH");
}

void ChooseCoderAndFormat(EncodeOptions& options) {
  const Preset preset = options.preset;
  const bool classic = preset == Preset::kArchive || IsCinema(preset) || options.format == FileFormat::kJp2;
  if (!options.coder) options.coder = classic ? Coder::kClassic : Coder::kHt;
  // PS3.5 A.4.4 forbids boxes in a DICOM frame, and an MXF track has none either.
  const bool bare = preset == Preset::kDicomLosslessRpcl || IsCinema(preset);
  if (!options.format) options.format = bare ? FileFormat::kCodestream : FormatOf(*options.coder);
}

Status SettleOptions(EncodeOptions& options) {
  ChooseCoderAndFormat(options);
  J2K_TRY(ApplyPreset(options));
  J2K_TRY(CheckOptions(options));
  return CheckMetadata(options);
}

size_t MetadataBytes(const EncodeOptions& options) {
  size_t bytes = options.icc_profile.size();
  for (const Comment& comment : options.comments) bytes += comment.bytes.size();
  for (const std::string& xml : options.xml) bytes += xml.size();
  for (const UuidBox& uuid : options.uuids) bytes += uuid.bytes.size();
  return bytes;
}

Result<EncodeSettings> ResolveSettings(const PictureInfo& picture, const EncodeOptions& options, const Surface& input) {
  EncodeSettings settings{picture, options, {}, {}, {}, {}};
  J2K_TRY(SettleOptions(settings.options));
  J2K_TRY(CheckFloatOptions(picture, settings.options));
  J2K_TRY(FitToPicture(settings));
  const EncodeOptions& o = settings.options;
  ImageGrid& grid = settings.header.grid;
  J2K_TRY(ResolveGrid(settings.picture, o, grid));
  J2K_TRY(SettleColors(input, settings));
  FitFormatToColors(options.format || options.preset != Preset::kNone, settings);
  TileCoding& coding = settings.header.coding;
  coding.style = {.order = o.progression, .layers = static_cast<uint16_t>(CountLayers(o))};
  J2K_ASSIGN(coding.style.mct, ResolveMct(settings.picture, o));
  coding.components.assign(grid.components.size(), {.style = ResolveStyle(grid, o), .quantization = {}});
  ApplyProfile(settings);
  settings.wide = NeedsWideCoefficients(settings);
  std::optional<uint64_t> bytes = o.bytes;
  if (o.bits_per_pixel)
    bytes = static_cast<uint64_t>(std::min(*o.bits_per_pixel * static_cast<double>(grid.bounds.area()) / 8, 0x1p62));
  if (bytes) settings.target_bytes = std::min(*bytes, settings.target_bytes.value_or(*bytes));
  return settings;
}

}  // namespace j2k
