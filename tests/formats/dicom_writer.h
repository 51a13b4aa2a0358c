// Writes small DICOM files for tests. It shares nothing with the library's walker.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/forge/byte_writer.h"

namespace j2k::test::dcm {

using forge::Bytes;
using forge::Join;
// Whole elements by their tags.
using Elements = std::map<uint32_t, Bytes>;

inline Bytes Little(uint64_t value, int size) {
  Bytes out;
  for (int i = 0; i < size; ++i) out.push_back(static_cast<uint8_t>(value >> 8 * i));
  return out;
}

// An item, or an element with an implicit VR, has an empty `vr`.
inline Bytes Header(uint32_t tag, const std::string& vr, uint64_t length) {
  const bool is_long = vr == "SQ" || vr == "UN" || vr.starts_with('O');
  return Join(Little(tag >> 16, 2), Little(tag, 2), vr, Bytes(is_long ? 2 : 0),
              Little(length, is_long || vr.empty() ? 4 : 2));
}

inline Bytes Element(uint32_t tag, const std::string& vr, Bytes value) {
  if (value.size() % 2 != 0) value.push_back(vr == "CS" || vr == "DS" || vr == "IS" || vr == "SH" ? ' ' : 0);
  return Join(Header(tag, vr, value.size()), value);
}

inline Elements::value_type Text(uint32_t tag, const std::string& vr, const std::string& text) {
  return {tag, Element(tag, vr, Join(text))};
}

inline Elements::value_type Number(uint32_t tag, const std::string& vr, uint64_t value) {
  return {tag, Element(tag, vr, Little(value, vr == "US" ? 2 : 4))};
}

inline Bytes Flat(const Elements& elements) {
  Bytes out;
  for (const auto& [tag, bytes] : elements) forge::Append(out, bytes);
  return out;
}

inline Bytes Item(const Bytes& value) { return Element(0xFFFEE000, "", value); }

inline Elements::value_type Sequence(uint32_t tag, const std::vector<Elements>& items, bool has_length = true,
                                     const std::string& vr = "SQ") {
  Bytes value;
  for (const Elements& item : items) {
    forge::Append(value, has_length ? Item(Flat(item))
                                    : Join(Header(0xFFFEE000, "", UINT32_MAX), Flat(item), Header(0xFFFEE00D, "", 0)));
  }
  return {tag,
          has_length ? Element(tag, vr, value) : Join(Header(tag, vr, UINT32_MAX), value, Header(0xFFFEE0DD, "", 0))};
}

enum class Table : uint8_t { kNone, kBasic, kExtended };

struct Spec {
  std::vector<Bytes> frames{};
  uint32_t columns = 8;
  uint32_t rows = 8;
  std::string photometric = "MONOCHROME2";  // Any but a palette or MONOCHROME has three samples.
  uint32_t bits = 8;
  bool is_signed = false;
  std::string syntax = "1.2.840.10008.1.2.4.90";
  Table table = Table::kNone;
  size_t fragment_size = 1 << 20;  // It must be even.
  Elements elements{};             // These replace the writer's own, and an empty one removes it.
};

// Pixel Data, and the Extended Offset Table if there is one.
inline Elements PixelData(const Spec& spec) {
  Bytes items;
  Bytes offsets;
  Bytes lengths;
  for (const Bytes& frame : spec.frames) {
    forge::Append(offsets, Little(items.size(), spec.table == Table::kBasic ? 4 : 8));
    forge::Append(lengths, Little(frame.size() + frame.size() % 2, 8));
    for (size_t at = 0; at < frame.size(); at += spec.fragment_size) {
      forge::Append(items, Item({frame.data() + at, frame.data() + std::min(at + spec.fragment_size, frame.size())}));
    }
  }
  Elements elements = {
      {0x7FE00010, Join(Header(0x7FE00010, "OB", UINT32_MAX), Item(spec.table == Table::kBasic ? offsets : Bytes()),
                        items, Header(0xFFFEE0DD, "", 0))}};
  if (spec.table == Table::kExtended) {
    elements[0x7FE00001] = Element(0x7FE00001, "OV", offsets);
    elements[0x7FE00002] = Element(0x7FE00002, "OV", lengths);
  }
  return elements;
}

inline Bytes Write(const Spec& spec) {
  const bool is_grey = spec.photometric.starts_with("MONO") || spec.photometric.starts_with("PALETTE");
  Elements elements = spec.elements;
  elements.merge(PixelData(spec));
  elements.insert({Text(0x0020000E, "UI", "1.2.3"), Number(0x00280002, "US", is_grey ? 1 : 3),
                   Text(0x00280004, "CS", spec.photometric), Text(0x00280008, "IS", std::to_string(spec.frames.size())),
                   Number(0x00280010, "US", spec.rows), Number(0x00280011, "US", spec.columns),
                   Number(0x00280100, "US", spec.bits), Number(0x00280103, "US", spec.is_signed ? 1 : 0)});
  const Bytes meta = Text(0x00020010, "UI", spec.syntax).second;
  return Join(Bytes(128), std::string("DICM"), Number(0x00020000, "UL", meta.size()).second, meta, Flat(elements));
}

// What makes a file a level of a slide.
inline Elements Slide(uint32_t width, uint32_t height, bool is_full = true, const std::string& type = "VOLUME") {
  return {Text(0x00080008, "CS", "DERIVED\\PRIMARY\\" + type + "\\NONE"),
          Text(0x00209311, "CS", is_full ? "TILED_FULL" : "TILED_SPARSE"), Number(0x00480006, "UL", width),
          Number(0x00480007, "UL", height)};
}

// One frame's functional groups, for a tile at that pixel, counted from 0.
inline Elements TileAt(uint32_t x, uint32_t y, const std::string& depth = "0", const std::string& path = "1") {
  return {Sequence(0x00480207, {{Text(0x00480106, "SH", path)}}),
          Sequence(0x0048021A,
                   {{Text(0x0040074A, "DS", depth), Number(0x0048021E, "SL", x + 1), Number(0x0048021F, "SL", y + 1)}},
                   /*has_length=*/false)};
}

}  // namespace j2k::test::dcm
