// The one list of the fields of the library's options, values and results.
//
// A new option is a word here, a field in j2k.h and a type in python/j2k/_options.py. The C API does not compile
// without its field, and a test fails without the Python type.
#pragma once

#include <concepts>
#include <type_traits>

#include "j2k/j2k.hpp"

namespace j2k {

template <class T, class Type>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Type>;

// VisitFields(self, visit) calls `visit(name, field)` for each field, in the order that a Python tuple gives them.
// VisitFields(self, visit, c) adds the field of the C struct `c` to each call, and for a list its count as well.
#define J2K_FIELDS(Type, ...) \
  void VisitFields(MaybeConst<Type> auto& self, auto&& visit, auto&... c) { __VA_ARGS__; }
#define J2K_ONE(name) visit(#name, self.name, c.name...)
#define J2K_LIST(name) visit(#name, self.name, c.name..., c.name##_count...)
// An item of a C array cannot grow, so the array's owner has a list of its own for a newer field.
#define J2K_NOT_IN_C(name)                                    \
  [&] {                                                       \
    if constexpr (sizeof...(c) == 0) visit(#name, self.name); \
  }()
#define J2K_LIST_IN_C(items, Item, name) (visit.FlagsOf(self.items, &Item::name, c.name), ...)

// Options.
J2K_FIELDS(Limits, J2K_ONE(max_samples), J2K_ONE(max_tile_components), J2K_ONE(max_blocks), J2K_ONE(max_precincts),
           J2K_ONE(max_packets), J2K_ONE(max_box_depth), J2K_ONE(max_components), J2K_ONE(max_tiles), J2K_ONE(max_work),
           J2K_ONE(max_expansion))
J2K_FIELDS(ContextOptions, J2K_ONE(backend), J2K_ONE(device), J2K_ONE(threads), J2K_ONE(device_budget),
           J2K_ONE(host_budget), J2K_ONE(limits))
J2K_FIELDS(DecodeOptions, J2K_ONE(region), J2K_ONE(tile), J2K_ONE(reduce), J2K_ONE(layers), J2K_LIST(channels),
           J2K_ONE(raw_components), J2K_ONE(skip_mct), J2K_ONE(upsample), J2K_ONE(is_signed), J2K_ONE(color_space),
           J2K_ONE(ycbcr), J2K_ONE(allow_truncated), J2K_ONE(padded_region))
J2K_FIELDS(EncodeOptions, J2K_ONE(format), J2K_ONE(preset), J2K_ONE(coder), J2K_ONE(quality), J2K_ONE(step),
           J2K_ONE(bytes), J2K_ONE(bits_per_pixel), J2K_ONE(psnr), J2K_ONE(layers), J2K_LIST(layer_bits_per_pixel),
           J2K_ONE(frame_rate), J2K_ONE(visual_weighting), J2K_ONE(mct), J2K_ONE(levels), J2K_ONE(block),
           J2K_ONE(block_style), J2K_ONE(refinement), J2K_ONE(tile), J2K_ONE(x0), J2K_ONE(y0), J2K_ONE(tile_x0),
           J2K_ONE(tile_y0), J2K_LIST(precincts), J2K_ONE(progression), J2K_ONE(tile_parts), J2K_ONE(tlm), J2K_ONE(plt),
           J2K_ONE(sop), J2K_ONE(eph), J2K_LIST(comments), J2K_ONE(icc_profile), J2K_ONE(capture_density),
           J2K_ONE(display_density), J2K_LIST(xml), J2K_LIST(uuids), J2K_LIST(xml_associations), J2K_ONE(auto_tile),
           J2K_ONE(auto_tlm))
J2K_FIELDS(TranscodeOptions, J2K_ONE(coder), J2K_ONE(format), J2K_ONE(progression), J2K_ONE(tlm), J2K_ONE(plt))
J2K_FIELDS(BlockStyle, J2K_ONE(bypass), J2K_ONE(reset), J2K_ONE(terminate_all), J2K_ONE(causal), J2K_ONE(predictable),
           J2K_ONE(segmentation_symbols))

// Values.
J2K_FIELDS(Region, J2K_ONE(x), J2K_ONE(y), J2K_ONE(width), J2K_ONE(height))
J2K_FIELDS(PaddedRegion, J2K_ONE(x), J2K_ONE(y), J2K_ONE(width), J2K_ONE(height))
J2K_FIELDS(Size, J2K_ONE(width), J2K_ONE(height))
J2K_FIELDS(PixelDensity, J2K_ONE(x), J2K_ONE(y))
J2K_FIELDS(Ycbcr, J2K_ONE(matrix), J2K_ONE(range))
J2K_FIELDS(Cicp, J2K_ONE(primaries), J2K_ONE(transfer), J2K_ONE(matrix), J2K_ONE(full_range))
J2K_FIELDS(LabEncoding, J2K_ONE(range), J2K_ONE(offset), J2K_ONE(illuminant))
J2K_FIELDS(Comment, J2K_ONE(is_text), J2K_ONE(bytes))
J2K_FIELDS(UuidBox, J2K_ONE(id), J2K_ONE(bytes))
J2K_FIELDS(XmlAssociation, J2K_LIST(labels))

// Results.
J2K_FIELDS(ChannelInfo, J2K_ONE(width), J2K_ONE(height), J2K_ONE(depth), J2K_ONE(is_signed), J2K_ONE(role), J2K_ONE(dx),
           J2K_ONE(dy), J2K_NOT_IN_C(is_float))
J2K_FIELDS(PictureInfo, J2K_ONE(width), J2K_ONE(height), J2K_ONE(color_space), J2K_LIST(channels), J2K_ONE(type),
           J2K_ONE(ycbcr), J2K_ONE(cicp), J2K_ONE(lab), J2K_LIST_IN_C(channels, ChannelInfo, is_float))
J2K_FIELDS(ComponentInfo, J2K_ONE(width), J2K_ONE(height), J2K_ONE(depth), J2K_ONE(is_signed), J2K_ONE(dx), J2K_ONE(dy),
           J2K_ONE(levels), J2K_ONE(reversible), J2K_ONE(block_width), J2K_ONE(block_height), J2K_ONE(is_float))
J2K_FIELDS(ImageInfo, J2K_ONE(format), J2K_ONE(width), J2K_ONE(height), J2K_ONE(x0), J2K_ONE(y0), J2K_ONE(tile_width),
           J2K_ONE(tile_height), J2K_ONE(tile_x0), J2K_ONE(tile_y0), J2K_ONE(tiles_across), J2K_ONE(tiles_down),
           J2K_LIST(components), J2K_ONE(coder), J2K_ONE(progression), J2K_ONE(layers), J2K_ONE(mct),
           J2K_ONE(color_space), J2K_ONE(has_palette), J2K_ONE(icc_profile), J2K_ONE(lab), J2K_ONE(capture_density),
           J2K_ONE(display_density), J2K_LIST(xml), J2K_LIST(uuids), J2K_LIST(comments), J2K_LIST(warnings),
           J2K_LIST(xml_associations), J2K_ONE(cicp), J2K_ONE(ycbcr), J2K_ONE(codestreams))
J2K_FIELDS(BackendInfo, J2K_ONE(built_in), J2K_ONE(usable), J2K_ONE(build), J2K_ONE(device), J2K_ONE(reason))
J2K_FIELDS(CodestreamInfo, J2K_ONE(capabilities), J2K_ONE(profile), J2K_LIST(precincts), J2K_ONE(block_style),
           J2K_ONE(tlm), J2K_ONE(plt), J2K_ONE(sop), J2K_ONE(eph))
J2K_FIELDS(StageTime, J2K_ONE(stage), J2K_ONE(milliseconds))
J2K_FIELDS(BatchReport, J2K_LIST(timings), J2K_ONE(waves), J2K_ONE(launches), J2K_ONE(blocks), J2K_ONE(bytes_uploaded),
           J2K_ONE(bytes_read_back), J2K_ONE(pool_hits), J2K_ONE(pool_misses), J2K_ONE(tiles_on_host),
           J2K_ONE(tiles_on_device), J2K_ONE(tiles_from_templates))
J2K_FIELDS(PoolUsage, J2K_ONE(current), J2K_ONE(peak))
J2K_FIELDS(MemoryUsage, J2K_ONE(device), J2K_ONE(pinned), J2K_ONE(host))

}  // namespace j2k
