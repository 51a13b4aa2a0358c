#include "src/codestream/main_header.h"

#include <algorithm>

#include "src/codestream/markers.h"
#include "src/codestream/nlt.h"
#include "src/tables/block_style.h"

namespace j2k {
namespace {

constexpr uint64_t kReadAhead = 4096;

std::vector<TilePartLength> ReadTlm(IndexedSegments& segments) {
  std::vector<TilePartLength> lengths;
  for (const std::vector<uint8_t>& payload : segments.TakeInOrder()) AddTlmEntries(payload, lengths);
  return lengths;
}

Comment ReadComment(Bytes payload) {
  ByteReader in(payload);
  const bool is_text = in.U16() == 1;
  const Bytes bytes = in.Rest();
  return {is_text, std::string(bytes.begin(), bytes.end())};
}

void WarnOfQuirks(const MainHeader& header, Warnings& warnings) {
  const auto is_ht = [](const ComponentCoding& c) { return (c.style.block_style & style::kHt) != 0; };
  if ((header.grid.capabilities & 0x4000) == 0 && std::ranges::any_of(header.coding.components, is_ht)) {
    Warn(warnings, "the stream has HT blocks, but Rsiz does not say so");
  }
  if (header.coding.style.mct && header.grid.components.size() < 3) {
    Warn(warnings, "COD asks for the MCT with fewer than three components; it is ignored");
  }
}

}  // namespace

void AddTlmEntries(Bytes payload, std::vector<TilePartLength>& lengths) {
  ByteReader in(payload);
  const uint8_t sizes = in.U8();
  const size_t index_size = sizes >> 4 & 3;
  const size_t length_size = (sizes & 0x40) != 0 ? 4 : 2;
  while (in.remaining() >= index_size + length_size) {
    const uint64_t tile = index_size == 0 ? lengths.size() : in.Unsigned(index_size);
    lengths.push_back({static_cast<uint32_t>(tile), static_cast<uint32_t>(in.Unsigned(length_size))});
  }
}

Status ReadMainHeader(const Source& source, uint64_t begin, uint64_t end, MainHeader& header,
                      std::vector<Comment>* comments, Warnings& warnings) {
  SourceWindow window(source, end, kReadAhead);
  uint64_t offset = begin;
  J2K_ASSIGN(Segment segment, ReadSegment(window, offset));
  if (segment.marker != marker::kSoc) return Malformed("the codestream does not begin with an SOC marker");
  if (segment.strays_follow) Warn(warnings, kStrayHeaderBytesWarning);

  CodingSegments coding;
  NltSegments nlt;
  IndexedSegments ppm;
  IndexedSegments tlm;
  for (;;) {
    // A file that is cut inside its first SOT segment still has a whole main header.
    J2K_ASSIGN(const Bytes next, window.View(offset, 2));
    if (ByteReader(next).U16() == marker::kSot) break;
    J2K_ASSIGN(segment, ReadSegment(window, offset));
    if (segment.strays_follow) Warn(warnings, kStrayHeaderBytesWarning);
    const size_t components = header.grid.components.size();
    switch (segment.marker) {
      case marker::kSiz: {
        if (components != 0) return Malformed("the main header has two SIZ segments");
        J2K_ASSIGN(header.grid, ReadSiz(segment.payload));
        break;
      }
      case marker::kNlt:
        J2K_TRY(nlt.Add(segment.payload));
        break;
      case marker::kPpm:
        ppm.Add(segment.payload);
        break;
      case marker::kTlm:
        tlm.Add(segment.payload);
        break;
      case marker::kCom:
        if (components == 0) Warn(warnings, "a comment comes before SIZ");
        if (comments != nullptr) comments->push_back(ReadComment(segment.payload));
        break;
      case marker::kEoc:
        return Truncated("the codestream ends before its first tile");
      case marker::kSoc:
      case marker::kSod:
        return Malformed("the main header holds an SOC or SOD marker at offset ", offset - 2);
      default:
        J2K_TRY(coding.Add(segment, components));
    }
  }
  if (header.grid.components.empty()) return Malformed("the main header has no SIZ segment");
  if (!coding.has_cod()) return Malformed("the main header has no COD segment");
  if (!coding.has_qcd()) return Malformed("the main header has no QCD segment");

  J2K_TRY(nlt.ApplyTo(std::span(header.grid.components)));
  header.coding.components.resize(header.grid.components.size());
  coding.ApplyTo(header.coding);
  header.first_tile_part = offset;
  header.codestream_end = end;
  header.tile_part_lengths = ReadTlm(tlm);
  header.has_packed_headers = !ppm.empty();
  ppm.AppendTo(header.packed_headers);
  WarnOfQuirks(header, warnings);
  return {};
}

}  // namespace j2k
