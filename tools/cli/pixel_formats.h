// Raw files in a pixel format, and the subsampling of what is encoded.
#pragma once

#include <j2k/j2k.hpp>
#include <optional>
#include <string>
#include <vector>

#include "tools/imageio/reader.h"

namespace j2k::cli {

struct PixelOptions {
  std::optional<PixelFormat> format;  // Of the raw files.
  Ycbcr ycbcr;                        // Of those, if they are video.
  std::optional<Size> subsampling;
  std::optional<Ycbcr> coded_ycbcr;
};

inline bool IsVideo(std::optional<PixelFormat> format) { return format >= PixelFormat::kYuv444; }
// The pixels that share a sample of the format's chroma.
Size SubsamplingOf(PixelFormat format);

// Makes `raw`, which has its size, take as many bytes as the format does, and gives the format's depth. Throws
// UsageError.
uint32_t DescribeRawFile(PixelFormat format, std::optional<uint32_t> depth, imageio::RawFormat& raw);

// Turns the header of a file into that of the picture to encode. Gives the kind of surface that the file's samples then
// are, unless they are that picture's as they lie. Video keeps its own YCbCr unless `prefers_sycc` is set.
std::optional<Surface> ChooseCoding(const PixelOptions& options, bool prefers_sycc, imageio::Header& header,
                                    std::vector<std::string>& warnings);

// Gives the file's samples as that kind of surface.
Surface SurfaceOf(const imageio::Raster& raster, const std::optional<Surface>& kind);

// Whether the coded picture's components are the input's samples, in some order, with no conversion that rounds. `kind`
// is what ChooseCoding gave.
bool KeepsSamples(const std::optional<Surface>& kind, const PictureInfo& input, const PictureInfo& coded);
bool IsBlueFirst(PixelFormat format);

}  // namespace j2k::cli
