// The fields and words of the library's types that Python knows. A new option is a line here, and its type a line in
// j2k/_options.py; a test holds the two together.
#pragma once

#include "j2k/j2k.hpp"
#include "src/fields/words.h"

namespace j2k::python {

using cli::Named;

inline constexpr Named<SampleType> kSampleTypes[] = {{SampleType::kAuto, "auto"},   {SampleType::kU8, "uint8"},
                                                     {SampleType::kU16, "uint16"},  {SampleType::kI16, "int16"},
                                                     {SampleType::kI32, "int32"},   {SampleType::kF32, "float32"},
                                                     {SampleType::kF16, "float16"}, {SampleType::kBf16, "bfloat16"}};
// The video formats are missing, since their planes make no array.
inline constexpr Named<PixelFormat> kPixelFormats[] = {
    {PixelFormat::kChannels, "channels"}, {PixelFormat::kGray, "gray"}, {PixelFormat::kRgb, "rgb"},
    {PixelFormat::kBgr, "bgr"},           {PixelFormat::kRgba, "rgba"}, {PixelFormat::kBgra, "bgra"},
    {PixelFormat::kRgbx, "rgbx"},         {PixelFormat::kBgrx, "bgrx"}};
inline constexpr Named<Layout> kLayouts[] = {{Layout::kInterleaved, "interleaved"}, {Layout::kPlanar, "planar"}};
inline constexpr Named<Memory> kMemories[] = {{Memory::kDevice, "device"}, {Memory::kHost, "host"}};

constexpr auto& Words(Backend) { return cli::kBackends; }
constexpr auto& Words(ChannelRole) { return cli::kRoles; }
constexpr auto& Words(Coder) { return cli::kCoders; }
constexpr auto& Words(ColorSpace) { return cli::kColorSpaces; }
constexpr auto& Words(FileFormat) { return cli::kFileFormats; }
constexpr auto& Words(Layout) { return kLayouts; }
constexpr auto& Words(Memory) { return kMemories; }
constexpr auto& Words(PixelFormat) { return kPixelFormats; }
constexpr auto& Words(Preset) { return cli::kPresets; }
constexpr auto& Words(Progression) { return cli::kProgressions; }
constexpr auto& Words(SampleType) { return kSampleTypes; }
constexpr auto& Words(TileParts) { return cli::kTileParts; }
constexpr auto& Words(Ycbcr) { return cli::kYcbcrs; }

// Pictures of one shape in the caller's memory, as j2k/_arrays.py finds them. Steps are in bytes.
struct Placement {
  uintptr_t address = 0;
  Memory memory = Memory::kHost;
  SampleType type = SampleType::kAuto;
  Layout layout = Layout::kInterleaved;
  uint32_t pictures = 0;
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t channels = 0;
  size_t picture_step = 0;
  size_t plane_step = 0;
  size_t pitch = 0;
};

// Calls `visit(name, field)` for each field, in the order that a tuple gives them.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define J2K_FIELDS(Type, ...) \
  void VisitFields(Type& self, const auto& visit) { __VA_ARGS__; }
// NOLINTEND(bugprone-macro-parentheses)
#define F(name) visit(#name, self.name)

// Options.
J2K_FIELDS(Limits, F(max_samples), F(max_tile_components), F(max_blocks), F(max_precincts), F(max_packets),
           F(max_box_depth), F(max_components), F(max_tiles), F(max_work), F(max_expansion))
J2K_FIELDS(ContextOptions, F(backend), F(device), F(threads), F(device_budget), F(host_budget), F(limits))
J2K_FIELDS(DecodeOptions, F(region), F(tile), F(reduce), F(layers), F(channels), F(raw_components), F(skip_mct),
           F(is_signed), F(color_space), visit("coded_ycbcr", self.ycbcr), F(allow_truncated))
J2K_FIELDS(EncodeOptions, F(format), F(preset), F(coder), F(quality), F(step), F(bytes), F(bits_per_pixel), F(psnr),
           F(layers), F(layer_bits_per_pixel), F(frame_rate), F(visual_weighting), F(mct), F(levels), F(block),
           F(block_style), F(refinement), F(tile), F(x0), F(y0), F(tile_x0), F(tile_y0), F(precincts), F(progression),
           F(tile_parts), F(tlm), F(plt), F(sop), F(eph), F(comments), F(icc_profile), F(capture_density),
           F(display_density), F(xml), F(uuids))
J2K_FIELDS(DecodeRequest, VisitFields(self.options, visit), visit("dtype", self.output.type),
           visit("layout", self.output.layout), visit("pixel_format", self.output.format),
           visit("rescale", self.output.depth), visit("alpha", self.output.alpha), visit("scale", self.output.scale),
           visit("offset", self.output.offset), visit("function", self.output.function),
           visit("parameters", self.output.parameters))
J2K_FIELDS(EncodeRequest, VisitFields(self.options, visit), visit("pixel_format", self.input.format),
           visit("scale", self.input.scale), visit("offset", self.input.offset))
J2K_FIELDS(TranscodeOptions, F(coder), F(format), F(progression), F(tlm), F(plt))
J2K_FIELDS(BlockStyle, F(bypass), F(reset), F(terminate_all), F(causal), F(predictable), F(segmentation_symbols))

// Values.
J2K_FIELDS(Region, F(x), F(y), F(width), F(height))
J2K_FIELDS(Size, F(width), F(height))
J2K_FIELDS(PixelDensity, F(x), F(y))
J2K_FIELDS(UuidBox, F(id), F(bytes))
J2K_FIELDS(Placement, F(address), F(memory), F(type), F(layout), F(pictures), F(width), F(height), F(channels),
           F(picture_step), F(plane_step), F(pitch))

// Results.
J2K_FIELDS(ChannelInfo, F(width), F(height), F(depth), F(is_signed), F(role))
J2K_FIELDS(PictureInfo, F(width), F(height), F(color_space), F(channels))
J2K_FIELDS(ComponentInfo, F(width), F(height), F(depth), F(is_signed), F(dx), F(dy), F(levels), F(reversible),
           F(block_width), F(block_height))
J2K_FIELDS(LabEncoding, F(range), F(offset), F(illuminant))
J2K_FIELDS(ImageInfo, F(format), F(width), F(height), F(x0), F(y0), F(tile_width), F(tile_height), F(tile_x0),
           F(tile_y0), F(tiles_across), F(tiles_down), F(components), F(coder), F(progression), F(layers), F(mct),
           F(color_space), F(has_palette), F(icc_profile), F(lab), F(capture_density), F(display_density), F(xml),
           F(uuids), F(comments), F(warnings))
J2K_FIELDS(BatchReport, F(timings), F(waves), F(launches), F(blocks), F(bytes_uploaded), F(bytes_read_back),
           F(pool_hits), F(pool_misses))
J2K_FIELDS(PoolUsage, F(current), F(peak))
J2K_FIELDS(MemoryUsage, F(device), F(pinned), F(host))

#undef F
#undef J2K_FIELDS

}  // namespace j2k::python
