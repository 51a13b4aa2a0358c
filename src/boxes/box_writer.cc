#include "src/boxes/box_writer.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "src/boxes/boxes.h"

namespace j2k {
namespace {

template <class Body>
void WriteBox(ByteWriter& out, std::string_view type, Body body) {
  out.Measured(4, [&] {
    out.Append(type);
    body();
  });
}

uint32_t DepthByte(const ChannelInfo& channel) { return (channel.depth - 1) | (channel.is_signed ? 0x80 : 0); }

void WriteColor(ColorSpace space, std::span<const uint8_t> profile, ByteWriter& out) {
  if (space == ColorSpace::kIcc) {
    return WriteBox(out, "colr", [&] { out.U8(IsRestrictedProfile(profile) ? 2 : 3).U16(0).Append(profile); });
  }
  for (const auto& [number, named] : kEnumeratedSpaces) {
    if (named == space) WriteBox(out, "colr", [&] { out.U8(1).U16(0).U32(number); });
  }
}

// Only needed if the channels are not just the colours.
void WriteDefinitions(std::span<const ChannelInfo> channels, ByteWriter& out) {
  if (std::ranges::all_of(channels, [](const ChannelInfo& c) { return c.role == ChannelRole::kColor; })) return;
  WriteBox(out, "cdef", [&] {
    out.U16(channels.size());
    for (size_t i = 0, colors = 0; i < channels.size(); ++i) {
      const ChannelRole role = channels[i].role;
      if (role == ChannelRole::kUnspecified) {
        out.U16(i).U16(0xFFFF).U16(0xFFFF);
      } else {
        out.U16(i).U16(static_cast<uint8_t>(role)).U16(role == ChannelRole::kColor ? ++colors : 0);
      }
    }
  });
}

// As a numerator of 15 or 16 bits over a power of two, times a power of ten.
void WriteDensity(std::string_view type, const std::optional<PixelDensity>& density, ByteWriter& out) {
  if (!density) return;
  const auto exponent = [](double value) { return std::floor(std::log10(value)) - 3; };
  WriteBox(out, type, [&] {
    for (const double value : {density->y, density->x}) {
      const double digits = value / std::pow(10.0, exponent(value));
      const double denominator = std::exp2(std::floor(std::log2(65535 / digits)));
      out.U16(std::lround(digits * denominator)).U16(std::lround(denominator));
    }
    out.U8(std::lround(exponent(density->y))).U8(std::lround(exponent(density->x)));
  });
}

void WriteHeaderBox(const PictureInfo& picture, const EncodeOptions& options, ByteWriter& out) {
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
  WriteColor(picture.color_space, options.icc_profile, out);
  WriteDefinitions(picture.channels, out);
  if (!options.capture_density && !options.display_density) return;
  WriteBox(out, "res ", [&] {
    WriteDensity("resc", options.capture_density, out);
    WriteDensity("resd", options.display_density, out);
  });
}

}  // namespace

bool IsRestrictedProfile(std::span<const uint8_t> profile) {
  return std::ranges::search(profile, std::string_view("A2B0")).empty() && ProfileColorCount(profile) != 4;
}

void WriteHeaderBoxes(const PictureInfo& picture, const EncodeOptions& options, ByteWriter out) {
  const std::string_view brand = options.format == FileFormat::kJp2 ? "jp2 " : "jph ";
  WriteBox(out, "jP  ", [&] { out.U32(0x0D0A870A); });
  WriteBox(out, "ftyp", [&] { out.Append(brand).U32(0).Append(brand); });
  WriteBox(out, "jp2h", [&] { WriteHeaderBox(picture, options, out); });
  for (const std::string& xml : options.xml) WriteBox(out, "xml ", [&] { out.Append(xml); });
  for (const UuidBox& uuid : options.uuids) WriteBox(out, "uuid", [&] { out.Append(uuid.id).Append(uuid.bytes); });
}

void StartCodestreamBox(uint64_t codestream_size, ByteWriter out) {
  out.U32(codestream_size == 0 || codestream_size + 8 > UINT32_MAX ? 0 : codestream_size + 8)
      .Append(std::string_view("jp2c"));
}

}  // namespace j2k
