// JP2, JPH and JPX files (T.800 annex I).
#include <algorithm>
#include <string_view>

#include "tests/forge/byte_writer.h"
#include "tests/forge/forge.h"
#include "tests/forge/grid.h"

namespace j2k::forge {
namespace {

using namespace std::string_view_literals;

Bytes Box(std::string_view type, const Bytes& payload, BoxLength length = BoxLength::kPlain) {
  if (length == BoxLength::k64Bit) return Join(U32(1), type, BigEndian{8, payload.size() + 16}, payload);
  if (length == BoxLength::kZero) return Join(U32(0), type, payload);
  return Join(U32(payload.size() + 8 + (length == BoxLength::kTooLong ? 1000 : 0)), type, payload);
}

Bytes FileType(FileFormat format) {
  if (format == FileFormat::kJph) return Box("ftyp", Join("jph "sv, U32(0), "jph "sv));
  if (format == FileFormat::kJp2) return Box("ftyp", Join("jp2 "sv, U32(0), "jp2 "sv));
  // The reader requirements list one standard feature, an unrestricted Part 1 codestream.
  return Join(Box("ftyp", Join("jpx "sv, U32(0), "jpx jp2 jpxb"sv)),
              Box("rreq", Join(U8(1), U8(0x80), U8(0x80), U16(1), U16(5), U8(0x80), U16(0))));
}

Bytes ImageHeader(const Spec& spec) {
  Bytes depths;
  for (const Component& component : spec.components) Append(depths, DepthByte(component.depth, component.is_signed));
  const bool alike = std::equal(depths.begin() + 1, depths.end(), depths.begin());
  return Join(Box("ihdr", Join(U32(spec.height), U32(spec.width), U16(depths.size()), U8(alike ? depths[0] : 0xFF),
                               U8(7), U8(0), U8(0))),
              alike ? Bytes() : Box("bpcc", depths));
}

Bytes ColorSpecification(const Spec& spec, const FileSpec& file) {
  if (!file.icc_profile.empty()) return Box("colr", Join(U8(2), U8(0), U8(0), file.icc_profile));
  const size_t channels = std::max(spec.components.size(), file.palette.size());
  return Box("colr", Join(U8(1), U8(0), U8(0), U32(file.enumerated_space.value_or(channels >= 3 ? 16 : 17))));
}

Bytes Palette(const std::vector<PaletteColumn>& columns) {
  Bytes payload = Join(U16(columns[0].entries.size()), U8(columns.size()));
  for (const PaletteColumn& column : columns) Append(payload, DepthByte(column.depth, column.is_signed));
  for (size_t entry = 0; entry < columns[0].entries.size(); ++entry) {
    for (const PaletteColumn& column : columns) {
      const uint64_t mask = (uint64_t{1} << column.depth) - 1;
      Put(payload, static_cast<int>(DivideUp(column.depth, 8)), static_cast<uint32_t>(column.entries.at(entry)) & mask);
    }
  }
  return Box("pclr", payload);
}

Bytes ComponentMapping(const FileSpec& file) {
  std::vector<ChannelSource> sources = file.channel_sources;
  while (file.channel_sources.empty() && sources.size() < file.palette.size()) {
    sources.push_back({0, static_cast<uint8_t>(sources.size())});
  }
  Bytes payload;
  for (const ChannelSource& source : sources) {
    Append(payload,
           Join(U16(source.component), U8(source.palette_column ? 1 : 0), U8(source.palette_column.value_or(0))));
  }
  return Box("cmap", payload);
}

Bytes ChannelDefinitions(const std::vector<ChannelDefinition>& definitions) {
  Bytes payload = Join(U16(definitions.size()));
  for (const ChannelDefinition& one : definitions) {
    Append(payload, Join(U16(one.channel), U16(one.type), U16(one.association)));
  }
  return Box("cdef", payload);
}

Bytes DensityBox(std::string_view type, const std::optional<std::array<Density, 2>>& density) {
  if (!density) return {};
  const auto& [across, down] = *density;
  return Box(type, Join(U16(down.numerator), U16(down.denominator), U16(across.numerator), U16(across.denominator),
                        U8(static_cast<uint8_t>(down.exponent)), U8(static_cast<uint8_t>(across.exponent))));
}

Bytes HeaderBox(const Spec& spec, const FileSpec& file) {
  Bytes payload = Join(ImageHeader(spec), ColorSpecification(spec, file));
  if (!file.palette.empty()) Append(payload, Join(Palette(file.palette), ComponentMapping(file)));
  if (!file.channel_definitions.empty()) Append(payload, ChannelDefinitions(file.channel_definitions));
  const Bytes densities = Join(DensityBox("resc", file.capture_density), DensityBox("resd", file.display_density));
  if (!densities.empty()) Append(payload, Box("res ", densities));
  return Box("jp2h", payload);
}

Bytes Metadata(const FileSpec& file) {
  Bytes out;
  for (const std::string& xml : file.xml) Append(out, Box("xml ", Join(xml)));
  for (const std::string& xml : file.associated_xml) {
    const Bytes instance = Box("asoc", Join(Box("lbl ", Join("gml.root-instance"sv)), Box("xml ", Join(xml))));
    Append(out, Box("asoc", Join(Box("lbl ", Join("gml.data"sv)), instance)));
  }
  for (const UuidBox& uuid : file.uuids) Append(out, Box("uuid", Join(uuid.id, uuid.bytes)));
  return out;
}

}  // namespace

Bytes Wrap(const Spec& spec, std::span<const uint8_t> codestream, const FileSpec& file) {
  if (file.format == FileFormat::kCodestream) return Join(codestream);
  const Bytes layer_headers = file.format == FileFormat::kJpx ? Join(Box("jpch", {}), Box("jplh", {})) : Bytes();
  const Bytes start =
      Join(Box("jP  ", Join(U32(0x0D0A870A))), FileType(file.format), HeaderBox(spec, file), layer_headers);
  const Bytes contiguous = Box("jp2c", Join(codestream), file.codestream_length);
  return file.metadata_last ? Join(start, contiguous, Metadata(file)) : Join(start, Metadata(file), contiguous);
}

}  // namespace j2k::forge
