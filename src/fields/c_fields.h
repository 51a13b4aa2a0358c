// What the C API adds to fields.h and words.h: the numbers of its enums, and the shape of its requests.
//
// A field added to a released struct must start at or after that struct's old sizeof: an old program's padding may hold
// anything.
#pragma once

#include <cstdint>

#include "j2k/j2k.h"
#include "src/fields/fields.h"
#include "src/fields/words.h"

namespace j2k::c {

// An enum has the same order in both. In C, it starts at 1 where 0 must be kept for "the default".
struct EnumRange {
  uint32_t first;
  uint32_t last;
};

template <class Enum>
constexpr Enum LastWithWord() {
  return std::ranges::max(WordsOf(Enum()), {}, &Named<Enum>::first).first;
}

// `c_first` stands for the C++ enum's 0. This does not compile if C lacks a value that has a word.
#define J2K_ENUM_TO(last, c_first, c_last)                                            \
  static_assert(uint32_t{c_last} - uint32_t{c_first} == static_cast<uint32_t>(last)); \
  constexpr EnumRange RangeOf(decltype(last)) { return {c_first, c_last}; }
#define J2K_ENUM(Enum, c_first, c_last) J2K_ENUM_TO(LastWithWord<Enum>(), c_first, c_last)

J2K_ENUM(Backend, J2K_BACKEND_AUTO, J2K_BACKEND_CPU)
J2K_ENUM(ChannelRole, J2K_ROLE_COLOR, J2K_ROLE_OTHER)
J2K_ENUM(Coder, J2K_CODER_CLASSIC, J2K_CODER_MIXED)
J2K_ENUM(ColorSpace, J2K_COLOR_UNSPECIFIED, J2K_COLOR_XYZ)
J2K_ENUM(FileFormat, J2K_FORMAT_CODESTREAM, J2K_FORMAT_JPX)
J2K_ENUM(Layout, J2K_LAYOUT_INTERLEAVED, J2K_LAYOUT_PLANAR)
J2K_ENUM(Memory, 0, J2K_MEMORY_PINNED)
J2K_ENUM(PixelFormat, J2K_PIXELS_CHANNELS, J2K_PIXELS_P010)
J2K_ENUM(Preset, J2K_PRESET_NONE, J2K_PRESET_ARCHIVE)
J2K_ENUM(Progression, J2K_LRCP, J2K_CPRL)
J2K_ENUM(SampleType, J2K_TYPE_AUTO, J2K_TYPE_U32)
J2K_ENUM(TileParts, J2K_TILE_PARTS_ONE, J2K_TILE_PARTS_BY_COMPONENT)
J2K_ENUM_TO(StatusCode::kCancelled, J2K_OK, J2K_CANCELLED)
J2K_ENUM_TO(Subband::kHH, J2K_SUBBAND_LL, J2K_SUBBAND_HH)
J2K_ENUM_TO(YcbcrMatrix::kBt2020, J2K_MATRIX_BT601, J2K_MATRIX_BT2020)
J2K_ENUM_TO(YcbcrRange::kFull, J2K_RANGE_LIMITED, J2K_RANGE_FULL)

#undef J2K_ENUM
#undef J2K_ENUM_TO

J2K_FIELDS(Plane, J2K_ONE(data), J2K_ONE(pitch), J2K_ONE(width), J2K_ONE(height))
J2K_FIELDS(Surface, J2K_ONE(memory), J2K_ONE(type), J2K_ONE(layout), J2K_ONE(format), J2K_LIST(planes), J2K_ONE(depth),
           J2K_ONE(ycbcr), J2K_ONE(alpha), J2K_LIST(scale), J2K_LIST(offset), J2K_ONE(buffer), J2K_ONE(function),
           J2K_ONE(parameters))
J2K_FIELDS(BatchOptions, J2K_ONE(stream), J2K_ONE(timings), J2K_ONE(cancelled), J2K_ONE(allow_cpu))
J2K_FIELDS(DecodeRequest, J2K_ONE(bytes), J2K_ONE(image), J2K_ONE(options), J2K_ONE(output))
J2K_FIELDS(EncodeRequest, J2K_ONE(picture), J2K_ONE(input), J2K_ONE(options), J2K_ONE(memory), J2K_ONE(source),
           J2K_ONE(sink))
J2K_FIELDS(TranscodeRequest, J2K_ONE(bytes), J2K_ONE(options), J2K_ONE(memory), J2K_ONE(image), J2K_ONE(sink))
J2K_FIELDS(StackOptions, J2K_ONE(decoding), J2K_ONE(size), J2K_ONE(output), J2K_ONE(step))
J2K_FIELDS(FileExtent, J2K_ONE(offset), J2K_ONE(size))
J2K_FIELDS(Mosaic, J2K_ONE(width), J2K_ONE(height), J2K_ONE(cell_width), J2K_ONE(cell_height), J2K_ONE(planes),
           J2K_LIST(first_extents), J2K_LIST(extents), J2K_ONE(fill), J2K_ONE(color_space), J2K_ONE(ycbcr),
           J2K_ONE(ycbcr_unless_mct), J2K_ONE(is_signed), J2K_ONE(icc_profile), J2K_ONE(cicp),
           J2K_ONE(blank_components), J2K_ONE(blank_depth))
J2K_FIELDS(Block, J2K_ONE(coefficients), J2K_ONE(step), J2K_ONE(magnitude_bits), J2K_ONE(coder), J2K_ONE(subband),
           J2K_ONE(block_style), J2K_ONE(zero_planes), J2K_ONE(passes), J2K_ONE(offset), J2K_LIST(segments))

// Python has no allocators, so the list of fields.h leaves them out.
struct ContextOptionsFromC : ContextOptions {};
J2K_FIELDS(ContextOptionsFromC, j2k::VisitFields(static_cast<ContextOptions&>(self), visit, c...),
           J2K_ONE(device_allocator), J2K_ONE(pinned_allocator))

}  // namespace j2k::c
