#include "tools/cli/pixel_formats.h"

#include <algorithm>

#include "tools/cli/commands.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

using enum PixelFormat;

// The format of a file that says what its channels are, if they are RGB.
std::optional<PixelFormat> FormatOf(const imageio::Header& header) {
  const std::vector<ChannelInfo>& channels = header.picture.channels;
  if (channels.size() < 3) return std::nullopt;
  const imageio::ColorModel model = imageio::ModelOf(header);
  const auto plain = [](const ChannelInfo& c) { return !c.is_signed && c.depth <= 16 && c.dx == 1 && c.dy == 1; };
  if (channels.size() > 4 || header.picture.color_space == ColorSpace::kSycc || !std::ranges::all_of(channels, plain) ||
      (model != imageio::ColorModel::kRgb && model != imageio::ColorModel::kNone)) {
    throw imageio::Error("--subsample and --coded-ycbcr need unsigned RGB of up to 16 bits, or a --pixel-format");
  }
  return channels.size() == 3 ? kRgb : kRgba;
}

}  // namespace

Size SubsamplingOf(PixelFormat format) { return {format >= kYuv422 ? 2U : 1U, format >= kYuv420 ? 2U : 1U}; }

uint32_t DescribeRawFile(PixelFormat format, std::optional<uint32_t> depth, imageio::RawFormat& raw) {
  const uint32_t usual = format == kP010 ? 10 : 8;
  if (format >= kNv12 ? depth.value_or(usual) != usual : depth > 16U)
    throw UsageError("--depth must be 8 for nv12, 10 for p010, and at most 16 for another --pixel-format");
  raw.channels = format == kGray ? 1 : format >= kRgba && format <= kBgrx ? 4 : 3;
  raw.layout = IsVideo(format) ? Layout::kPlanar : Layout::kInterleaved;
  raw.dx = SubsamplingOf(format).width;
  raw.dy = SubsamplingOf(format).height;
  raw.paired_chroma = format >= kNv12;
  raw.depth = depth.value_or(usual) > 8 ? 16 : 8;
  return depth.value_or(usual);
}

std::optional<Surface> ChooseCoding(const PixelOptions& options, bool prefers_sycc, imageio::Header& header,
                                    std::vector<std::string>& warnings) {
  const bool to_ycbcr = options.subsampling || options.coded_ycbcr || IsVideo(options.format);
  const std::optional<PixelFormat> format = options.format || !to_ycbcr ? options.format : FormatOf(header);
  if (!format || format == kGray) return std::nullopt;

  PictureInfo& picture = header.picture;
  // The reader has given NV12's and P010's chroma a plane each.
  Surface kind{.format = std::min(*format, kYuv420), .ycbcr = options.ycbcr};
  picture.channels.resize(format == kRgba || format == kBgra ? 4 : 3);
  if (options.format && picture.channels.size() == 4) picture.channels[3].role = ChannelRole::kAlpha;
  if (!to_ycbcr) return kind;

  if (!header.icc_profile.empty()) warnings.emplace_back("the ICC profile is left out, as YCbCr has no place for it");
  header.icc_profile.clear();
  picture.color_space = ColorSpace::kSycc;
  picture.ycbcr = options.coded_ycbcr;
  if (!picture.ycbcr && IsVideo(format) && !prefers_sycc) picture.ycbcr = options.ycbcr;
  const Size subsampling = options.subsampling.value_or(SubsamplingOf(*format));
  picture.channels[1].dx = picture.channels[2].dx = subsampling.width;
  picture.channels[1].dy = picture.channels[2].dy = subsampling.height;
  return kind;
}

bool KeepsSamples(const std::optional<Surface>& kind, const PictureInfo& input, const PictureInfo& coded) {
  if (!kind) return true;
  if (!IsVideo(kind->format)) return coded.color_space != ColorSpace::kSycc;
  return coded.ycbcr == kind->ycbcr && coded.channels[1].dx == input.channels[1].dx &&
         coded.channels[1].dy == input.channels[1].dy;
}

bool IsBlueFirst(PixelFormat format) { return format == kBgr || format == kBgra || format == kBgrx; }

Surface SurfaceOf(const imageio::Raster& raster, const std::optional<Surface>& kind) {
  Surface surface = raster.surface();
  if (!kind) return surface;
  surface.format = kind->format;
  surface.ycbcr = kind->ycbcr;
  return surface;
}

}  // namespace j2k::cli
