#include "src/codestream/marker_writer.h"

#include <algorithm>

#include "src/codestream/markers.h"
#include "src/codestream/nlt.h"
#include "src/codestream/tile_layout.h"

namespace j2k {
namespace {

template <class Body>
void WriteSegment(ByteWriter& out, uint16_t code, Body body) {
  out.U16(code).Measured(2, body);
}

void WriteSiz(const ImageGrid& grid, ByteWriter& out) {
  const bool has_nlt = std::ranges::any_of(grid.components, &ComponentFormat::sign_magnitude);
  WriteSegment(out, marker::kSiz, [&] {
    out.U16(grid.capabilities | (has_nlt ? kUsesPart2 | kUsesNlt : 0));
    out.U32(grid.bounds.x1).U32(grid.bounds.y1).U32(grid.bounds.x0).U32(grid.bounds.y0);
    out.U32(grid.tile_width).U32(grid.tile_height).U32(grid.tile_x0).U32(grid.tile_y0).U16(grid.components.size());
    for (const ComponentFormat& c : grid.components) out.U8(c.depth_byte()).U8(c.dx).U8(c.dy);
  });
}

void WriteCap(const HtCapabilities& ht, ByteWriter& out) {
  const int bound = ht.magnitude_bits;
  const int parameter = bound <= 27 ? std::max(bound - 8, 0) : std::min(19 + (bound - 27 + 3) / 4, 31);
  WriteSegment(out, marker::kCap, [&] {
    out.U32(0x00020000)
        .U16(parameter | (ht.irreversible ? 0x20 : 0) | (ht.tile_headers ? 0x800 : 0) | (ht.roi ? 0x1000 : 0));
  });
}

size_t IndexSize(const TileCoding& coding) { return coding.components.size() > 256 ? 2 : 1; }

bool SameStyle(const CodingStyle& a, const CodingStyle& b) {
  const auto same = [](CellSize one, CellSize other) { return one.x == other.x && one.y == other.y; };
  return a.levels == b.levels && same(a.block, b.block) && a.block_style == b.block_style &&
         a.reversible == b.reversible &&
         std::equal(a.precincts.begin(), a.precincts.begin() + a.levels + 1, b.precincts.begin(), same);
}

void WriteStyles(const TileCoding& coding, const StreamMarkers& markers, ByteWriter& out) {
  for (size_t c = 0; c < coding.components.size(); ++c) {
    const CodingStyle& own = coding.components[c].style;
    if (c > 0 && SameStyle(own, coding.components[0].style)) continue;
    const std::span precincts = std::span(own.precincts).first(own.levels + 1U);
    const bool has_precincts = std::ranges::any_of(precincts, [](CellSize s) { return s.x != 15 || s.y != 15; });
    WriteSegment(out, c == 0 ? marker::kCod : marker::kCoc, [&] {
      if (c == 0) {
        out.U8((has_precincts ? 1 : 0) | (markers.sop ? 2 : 0) | (markers.eph ? 4 : 0));
        out.U8(static_cast<uint8_t>(coding.style.order)).U16(coding.style.layers).U8(coding.style.mct ? 1 : 0);
      } else {
        out.Unsigned(c, IndexSize(coding)).U8(has_precincts ? 1 : 0);
      }
      out.U8(own.levels).U8(own.block.x - 2).U8(own.block.y - 2).U8(own.block_style).U8(own.reversible ? 1 : 0);
      for (size_t r = 0; has_precincts && r < precincts.size(); ++r) out.U8(precincts[r].x | precincts[r].y << 4);
    });
  }
}

void WriteQuantization(const TileCoding& coding, ByteWriter& out) {
  const auto kind_of = [](const ComponentCoding& c) {
    return c.quantization.derived ? 1 : (c.style.reversible ? 0 : 2);
  };
  const auto steps_of = [](const ComponentCoding& c) {
    return std::span(c.quantization.steps).first(c.quantization.count);
  };
  const ComponentCoding& first = coding.components[0];
  for (size_t c = 0; c < coding.components.size(); ++c) {
    const ComponentCoding& own = coding.components[c];
    if (c > 0 && kind_of(own) == kind_of(first) && own.quantization.guard_bits == first.quantization.guard_bits &&
        std::ranges::equal(steps_of(own), steps_of(first))) {
      continue;
    }
    WriteSegment(out, c == 0 ? marker::kQcd : marker::kQcc, [&] {
      if (c > 0) out.Unsigned(c, IndexSize(coding));
      out.U8(own.quantization.guard_bits << 5 | kind_of(own));
      for (const uint16_t step : steps_of(own)) kind_of(own) == 0 ? out.U8(step >> 11 << 3) : out.U16(step);
    });
  }
}

void WritePlt(std::span<const uint32_t> lengths, ByteWriter& out) {
  for (size_t index = 0; !lengths.empty(); ++index) {
    const std::span some = lengths.first(std::min(lengths.size(), kMostPltEntries / 256));
    WriteSegment(out, marker::kPlt, [&] {
      out.U8(index);
      for (const uint32_t length : some) {
        for (int shift = 28; shift > 0; shift -= 7) {
          if (length >> shift != 0) out.U8(0x80 | (length >> shift & 0x7F));
        }
        out.U8(length & 0x7F);
      }
    });
    lengths = lengths.subspan(some.size());
  }
}

}  // namespace

// The magnitude bound comes from the exponents alone, so it holds whatever the data is.
void HtCapabilities::Add(const TileCoding& coding) {
  for (const auto& [style, quantization, roi_shift] : coding.components) {
    for (int band = 0; band <= 3 * style.levels && (quantization.derived || band < quantization.count); ++band) {
      const int finer_levels = std::max(band - 1, 0) / 3;
      const int exponent =
          quantization.derived ? (quantization.steps[0] >> 11) - finer_levels : quantization.steps[band] >> 11;
      const int bits = quantization.guard_bits + exponent - 1 + roi_shift;
      magnitude_bits =
          std::max(magnitude_bits, style.reversible || bits > 31 ? bits : bits - (style.levels - finer_levels) + 1);
    }
    irreversible = irreversible || !style.reversible;
    roi = roi || roi_shift != 0;
  }
}

void WriteCoding(const TileCoding& coding, const TileCoding* main, const StreamMarkers& markers, ByteWriter out) {
  WriteStyles(coding, markers, out);
  WriteQuantization(coding, out);
  for (size_t c = 0; c < coding.components.size(); ++c) {
    const uint8_t shift = coding.components[c].roi_shift;
    if (shift != (main != nullptr ? main->components[c].roi_shift : 0))
      WriteSegment(out, marker::kRgn, [&] { out.Unsigned(c, IndexSize(coding)).U8(0).U8(shift); });
  }
  if (coding.volumes.empty()) return;
  WriteSegment(out, marker::kPoc, [&] {
    for (const ProgressionVolume& v : coding.volumes) {
      out.U8(v.first_resolution).Unsigned(v.first_component, IndexSize(coding)).U16(v.end_layer);
      out.U8(v.end_resolution).Unsigned(v.end_component, IndexSize(coding)).U8(static_cast<uint8_t>(v.order));
    }
  });
}

// Lengths have 32 bits. Tiles have 16, but for the 8 of the cinema profiles.
Status WriteTlm(std::span<const TilePartLength> parts, bool cinema, ByteWriter out) {
  if (parts.size() > kMostTlmEntries) return InvalidArgument("TLM can list at most ", kMostTlmEntries, " tile-parts");
  const size_t tile_size = cinema ? 1 : 2;
  for (size_t index = 0; !parts.empty(); ++index) {
    const std::span some = parts.first(std::min(parts.size(), kMostTlmEntries / 256));
    WriteSegment(out, marker::kTlm, [&] {
      out.U8(index).U8(0x40 | tile_size << 4);
      for (const auto [tile, length] : some) out.Unsigned(tile, tile_size).U32(length);
    });
    parts = parts.subspan(some.size());
  }
  return {};
}

void StartMainHeader(const ImageGrid& grid, const TileCoding& coding, const StreamMarkers& markers, ByteWriter out) {
  out.U16(marker::kSoc);
  WriteSiz(grid, out);
  if (grid.capabilities == kHasHtBlocks) WriteCap(markers.ht, out);
  WriteCoding(coding, nullptr, markers, out);
  WriteNlt(grid.components, out);
}

void WriteComments(std::span<const Comment> comments, ByteWriter out) {
  for (const Comment& comment : comments)
    WriteSegment(out, marker::kCom, [&] { out.U16(comment.is_text ? 1 : 0).Append(comment.bytes); });
}

uint64_t WriteTilePartHeader(uint32_t tile, uint32_t index, uint32_t count, Bytes segments, uint64_t body_size,
                             std::span<const uint32_t> packet_lengths, WrittenBytes& out) {
  WrittenBytes plt;
  ByteWriter plt_writer(plt);
  WritePlt(packet_lengths, plt_writer);
  const uint64_t length = 14 + segments.size() + plt.size() + body_size;
  ByteWriter writer(out);
  WriteSegment(writer, marker::kSot, [&] { writer.U16(tile).U32(length).U8(index).U8(count); });
  writer.Append(segments).Append(plt).U16(marker::kSod);
  return length;
}

}  // namespace j2k
