// Which fields and values of the C API stand for which of the C++ one. A new option is a field in j2k.h and a word
// here.
//
// A field added to a released struct must start at or after that struct's old sizeof: an old program's padding may hold
// anything.
#pragma once

#include <cstdint>

#include "j2k/j2k.h"
#include "j2k/j2k.hpp"

namespace j2k::c {

// An enum has the same order in both. In C, it starts at 1 where 0 must be kept for "the default".
struct EnumRange {
  uint32_t first;
  uint32_t last;
};

#define J2K_ENUM(last, c_last)                                 \
  static_assert((c_last) - static_cast<uint32_t>(last) <= 1U); \
  constexpr EnumRange RangeOf(decltype(last)) { return {(c_last) - static_cast<uint32_t>(last), c_last}; }

J2K_ENUM(Backend::kCpu, J2K_BACKEND_CPU)
J2K_ENUM(ChannelRole::kUnspecified, J2K_ROLE_UNSPECIFIED)
J2K_ENUM(Coder::kMixed, J2K_CODER_MIXED)
J2K_ENUM(ColorSpace::kOther, J2K_COLOR_OTHER)
J2K_ENUM(FileFormat::kJpx, J2K_FORMAT_JPX)
J2K_ENUM(Layout::kPlanar, J2K_LAYOUT_PLANAR)
J2K_ENUM(Memory::kPinned, J2K_MEMORY_PINNED)
J2K_ENUM(PixelFormat::kP010, J2K_PIXELS_P010)
J2K_ENUM(Preset::kArchive, J2K_PRESET_ARCHIVE)
J2K_ENUM(Progression::kCprl, J2K_CPRL)
J2K_ENUM(SampleType::kBf16, J2K_TYPE_BF16)
J2K_ENUM(StatusCode::kCancelled, J2K_CANCELLED)
J2K_ENUM(TileParts::kByComponent, J2K_TILE_PARTS_BY_COMPONENT)
J2K_ENUM(YcbcrMatrix::kBt2020, J2K_MATRIX_BT2020)
J2K_ENUM(YcbcrRange::kFull, J2K_RANGE_FULL)

// VisitFields(c, cpp, visit) calls `visit(name, c's field, cpp's field)`; for a list, with its count before cpp's
// field. NOLINTBEGIN(bugprone-macro-parentheses)
#define J2K_FIELDS(CType, ...) \
  void VisitFields(CType& c, auto& cpp, auto& visit) { __VA_ARGS__; }
// NOLINTEND(bugprone-macro-parentheses)
#define F(name) visit(#name, c.name, cpp.name)
#define LIST(name) visit(#name, c.name, c.name##_count, cpp.name)

J2K_FIELDS(j2k_size, F(width), F(height))
J2K_FIELDS(j2k_region, F(x), F(y), F(width), F(height))
J2K_FIELDS(j2k_pixel_density, F(x), F(y))
J2K_FIELDS(j2k_ycbcr, F(matrix), F(range))
J2K_FIELDS(j2k_comment, F(is_text), F(bytes))
J2K_FIELDS(j2k_uuid_box, F(id), F(bytes))
J2K_FIELDS(j2k_block_style, F(bypass), F(reset), F(terminate_all), F(causal), F(predictable), F(segmentation_symbols))
J2K_FIELDS(j2k_plane, F(data), F(pitch), F(width), F(height))
J2K_FIELDS(j2k_channel_info, F(width), F(height), F(depth), F(is_signed), F(role), F(dx), F(dy))
J2K_FIELDS(j2k_stage_time, F(stage), F(milliseconds))

J2K_FIELDS(j2k_limits, F(max_samples), F(max_tile_components), F(max_blocks), F(max_precincts), F(max_packets),
           F(max_box_depth), F(max_components), F(max_tiles), F(max_work), F(max_expansion))
J2K_FIELDS(j2k_context_options, F(backend), F(threads), F(device), F(device_budget), F(host_budget), F(limits))
J2K_FIELDS(j2k_batch_options, F(stream), F(timings))
J2K_FIELDS(j2k_picture_info, F(width), F(height), F(color_space), F(type), LIST(channels), F(ycbcr))
J2K_FIELDS(j2k_surface, F(memory), F(type), F(layout), F(format), LIST(planes), F(depth), F(ycbcr), F(alpha),
           LIST(scale), LIST(offset))
J2K_FIELDS(j2k_decode_options, F(region), F(tile), F(reduce), F(layers), LIST(channels), F(raw_components), F(skip_mct),
           F(upsample), F(allow_truncated), F(color_space), F(is_signed), F(ycbcr))
J2K_FIELDS(j2k_encode_options, F(format), F(preset), F(coder), F(frame_rate), F(quality), F(step), F(bytes),
           F(bits_per_pixel), F(psnr), F(visual_weighting), F(mct), F(levels), F(block), F(block_style), F(refinement),
           F(layers), LIST(layer_bits_per_pixel), F(tile), F(x0), F(y0), F(tile_x0), F(tile_y0), LIST(precincts),
           F(progression), F(tile_parts), F(tlm), F(plt), F(sop), F(eph), LIST(comments), F(icc_profile),
           F(capture_density), F(display_density), LIST(xml), LIST(uuids))
J2K_FIELDS(j2k_transcode_options, F(coder), F(format), F(progression), F(tlm), F(plt))
J2K_FIELDS(j2k_decode_request, F(bytes), F(image), F(options), F(output))
J2K_FIELDS(j2k_encode_request, F(picture), F(input), F(options), F(memory))
J2K_FIELDS(j2k_transcode_request, F(bytes), F(options), F(memory))

J2K_FIELDS(j2k_component_info, F(width), F(height), F(depth), F(is_signed), F(reversible), F(dx), F(dy), F(levels),
           F(block_width), F(block_height))
J2K_FIELDS(j2k_image_info, F(format), F(width), F(height), F(x0), F(y0), F(tile_width), F(tile_height), F(tile_x0),
           F(tile_y0), F(tiles_across), F(tiles_down), F(coder), F(progression), F(layers), F(color_space), F(mct),
           F(has_palette), LIST(components), F(icc_profile), F(capture_density), F(display_density), LIST(xml),
           LIST(uuids), LIST(comments), LIST(warnings))
J2K_FIELDS(j2k_batch_report, LIST(timings), F(waves), F(launches), F(blocks), F(bytes_uploaded), F(bytes_read_back),
           F(pool_hits), F(pool_misses))

#undef LIST
#undef F
#undef J2K_FIELDS
#undef J2K_ENUM

}  // namespace j2k::c
