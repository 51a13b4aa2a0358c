// A video frame as one array: its planes follow each other, in rows as long as those of the luma.
#pragma once

#include <string>

#include "src/fields/python_fields.h"

namespace j2k::python {

inline bool IsVideo(PixelFormat format) { return format >= PixelFormat::kYuv444; }

// The array has so many rows for every two of the picture.
inline uint64_t RowsForTwo(PixelFormat format) {
  if (!IsVideo(format)) return 2;
  if (format == PixelFormat::kYuv444) return 6;
  return format == PixelFormat::kYuv422 ? 4 : 3;
}

inline uint64_t ArrayRows(uint32_t height, PixelFormat format) { return height * RowsForTwo(format) / 2; }

// Chroma that is rounded up would not fill whole rows.
inline Status CheckVideoSize(const PictureInfo& picture, PixelFormat format) {
  const bool fits = (format < PixelFormat::kYuv422 || picture.width % 2 == 0) &&
                    (format < PixelFormat::kYuv420 || picture.height % 2 == 0);
  if (fits) return {};
  return {StatusCode::kInvalidArgument,
          std::string("an array of ") + NameIn(kAllPixelFormats, format) + " needs an even width" +
              (format == PixelFormat::kYuv422 ? "" : " and height") + ", and the picture is " +
              std::to_string(picture.width) + " x " + std::to_string(picture.height) + "; decode a region of it"};
}

// Two rows of these formats' chroma share a row of the array, so its rows must have no gaps between them.
inline bool SharesRows(PixelFormat format) { return format == PixelFormat::kYuv422 || format == PixelFormat::kYuv420; }

inline bool SuitsRows(const Placement& place, PixelFormat format) {
  return !SharesRows(format) || place.pitch == SizeOf(place.type) * place.width;
}

// The planes lie within the array whatever its shape is. If its rows do not suit, they are empty, and so are refused.
inline void AddVideoPlanes(uintptr_t address, const Placement& place, Surface& surface) {
  const PixelFormat format = surface.format;
  const auto add = [&](size_t pitch, uint32_t width, uint32_t height) {
    surface.planes.push_back({reinterpret_cast<void*>(address), pitch, width, height});
    address += pitch * height;
  };
  const auto height =
      static_cast<uint32_t>(uint64_t{SuitsRows(place, format) ? place.height : 0} * 2 / RowsForTwo(format));
  const uint32_t chroma_width = format == PixelFormat::kYuv444 ? place.width : place.width / 2;
  const uint32_t chroma_height = format >= PixelFormat::kYuv420 ? height / 2 : height;
  const size_t chroma_pitch = SharesRows(format) ? chroma_width * SizeOf(place.type) : place.pitch;
  add(place.pitch, place.width, height);
  add(chroma_pitch, chroma_width, chroma_height);
  if (format < PixelFormat::kNv12) add(chroma_pitch, chroma_width, chroma_height);
}

}  // namespace j2k::python
