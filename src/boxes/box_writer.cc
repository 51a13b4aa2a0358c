#include "src/boxes/box_writer.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "src/boxes/box_syntax.h"
#include "src/boxes/boxes.h"
#include "src/boxes/color_box.h"
#include "src/boxes/density_box.h"

namespace j2k {
namespace {

uint32_t DepthByte(const ChannelInfo& channel) { return (channel.depth - 1) | (channel.is_signed ? 0x80 : 0); }

// The box is needed only if the channels are not just the colours.
void WriteDefinitions(std::span<const ChannelInfo> channels, ByteWriter& out) {
  if (std::ranges::all_of(channels, [](const ChannelInfo& c) { return c.role == ChannelRole::kColor; })) return;
  WriteBox(out, "cdef", [&] {
    out.U16(channels.size());
    for (size_t i = 0, colors = 0; i < channels.size(); ++i) {
      const ChannelRole role = channels[i].role;
      if (role == ChannelRole::kUnspecified || role == ChannelRole::kOther) {
        out.U16(i).U16(0xFFFF).U16(0xFFFF);
      } else {
        out.U16(i).U16(static_cast<uint8_t>(role)).U16(role == ChannelRole::kColor ? ++colors : 0);
      }
    }
  });
}

void WriteNumbers(std::span<const ChannelInfo> channels, ByteWriter& out) {
  if (std::ranges::none_of(channels, &ChannelInfo::is_float)) return;
  WriteBox(out, "pxfm", [&] {
    out.U16(channels.size());
    for (size_t i = 0; i < channels.size(); ++i) {
      const uint16_t as_float = channels[i].depth == 16 ? ChannelNumbers::kHalf : ChannelNumbers::kSingle;
      out.U16(i).U16(channels[i].is_float ? as_float : 0);
    }
  });
}

void WriteHeaderBox(const PictureInfo& picture, const EncodeOptions& options, FileFormat format, ByteWriter& out) {
  const uint32_t first = DepthByte(picture.channels[0]);
  const bool alike = std::ranges::all_of(picture.channels, [&](const ChannelInfo& c) { return DepthByte(c) == first; });
  WriteBox(out, "ihdr", [&] {
    out.U32(picture.height).U32(picture.width).U16(picture.channels.size()).U8(alike ? first : 255).U8(7).U16(0);
  });
  if (!alike) {
    WriteBox(out, "bpcc", [&] {
      for (const ChannelInfo& channel : picture.channels) out.U8(DepthByte(channel));
    });
  }
  WriteColorBoxes(picture, options.icc_profile, format, out);
  WriteDefinitions(picture.channels, out);
  if (format == FileFormat::kJpx) WriteNumbers(picture.channels, out);
  if (!options.capture_density && !options.display_density) return;
  WriteBox(out, "res ", [&] {
    if (options.capture_density) WriteBox(out, "resc", [&] { WriteDensity(*options.capture_density, out); });
    if (options.display_density) WriteBox(out, "resd", [&] { WriteDensity(*options.display_density, out); });
  });
}

// Writes the XML boxes from `begin` up to `end`, which share their first `depth` labels. Neighbours that share the next
// label go in one association box.
void WriteXml(const EncodeOptions& options, size_t begin, size_t end, size_t depth, ByteWriter& out) {
  const auto label_of = [&](size_t i) -> const std::string* {
    if (i >= options.xml_associations.size()) return nullptr;
    const std::vector<std::string>& labels = options.xml_associations[i].labels;
    return depth < labels.size() ? &labels[depth] : nullptr;
  };
  while (begin < end) {
    size_t next = begin + 1;
    if (const std::string* label = label_of(begin); label == nullptr) {
      WriteBox(out, "xml ", [&] { out.Append(options.xml[begin]); });
    } else {
      while (next < end && label_of(next) != nullptr && *label_of(next) == *label) ++next;
      WriteBox(out, "asoc", [&] {
        WriteBox(out, "lbl ", [&] { out.Append(*label); });
        WriteXml(options, begin, next, depth + 1, out);
      });
    }
    begin = next;
  }
}

}  // namespace

void WriteJpxFileType(const JpxNeeds& needs, ByteWriter& out) {
  WriteBox(out, "ftyp", [&] {
    out.U32(FourLetters("jpx ")).U32(0).U32(FourLetters("jpx "));
    if (needs.is_classic && needs.suits_jp2) out.U32(FourLetters("jp2 "));
  });
  // These are the standard features of T.801 table M.14.
  std::vector<uint16_t> features;
  if (needs.is_classic) features.push_back(5);
  if (needs.space == ColorSpace::kIcc && !needs.suits_jp2) features.push_back(44);
  if (needs.space == ColorSpace::kCmyk) features.push_back(55);
  if (needs.space == ColorSpace::kLab) features.push_back(needs.has_lab_encoding ? 57 : 56);
  // One expression, the top bit of a one-byte mask, asks for all of them, both to understand the file and to show it.
  constexpr uint8_t kAll = 0x80;
  WriteBox(out, "rreq", [&] {
    out.U8(1).U8(kAll).U8(kAll).U16(features.size());
    for (const uint16_t feature : features) out.U16(feature).U8(kAll);
    out.U16(0);  // There are no vendor features.
  });
}

void WriteHeaderBoxes(const PictureInfo& picture, const EncodeOptions& options, ByteWriter out) {
  const FileFormat format = FormatThatNames(picture, options.icc_profile, *options.format);
  WriteBox(out, "jP  ", [&] { out.U32(0x0D0A870A); });
  if (format == FileFormat::kJpx) {
    WriteJpxFileType({.is_classic = options.coder == Coder::kClassic || options.format == FileFormat::kJp2,
                      .suits_jp2 = FirstColorBoxSuitsJp2(picture, options.icc_profile),
                      .space = picture.color_space,
                      .has_lab_encoding = picture.lab.has_value()},
                     out);
  } else {
    const uint32_t brand = FourLetters(format == FileFormat::kJp2 ? "jp2 " : "jph ");
    WriteBox(out, "ftyp", [&] { out.U32(brand).U32(0).U32(brand); });
  }
  WriteBox(out, "jp2h", [&] { WriteHeaderBox(picture, options, format, out); });
  WriteXml(options, 0, options.xml.size(), 0, out);
  for (const UuidBox& uuid : options.uuids) WriteBox(out, "uuid", [&] { out.Append(uuid.id).Append(uuid.bytes); });
}

void StartCodestreamBox(uint64_t codestream_size, ByteWriter out) {
  out.U32(codestream_size == 0 || codestream_size + 8 > UINT32_MAX ? 0 : codestream_size + 8)
      .Append(std::string_view("jp2c"));
}

}  // namespace j2k
