#include "src/codestream/marker_writer.h"

#include <algorithm>

#include "src/codestream/markers.h"
#include "src/codestream/tile_layout.h"

namespace j2k {
namespace {

template <class Body>
void WriteSegment(ByteWriter& out, uint16_t code, Body body) {
  out.U16(code).Measured(2, body);
}

void WriteSiz(const ImageGrid& grid, ByteWriter& out) {
  WriteSegment(out, marker::kSiz, [&] {
    out.U16(grid.capabilities).U32(grid.bounds.x1).U32(grid.bounds.y1).U32(grid.bounds.x0).U32(grid.bounds.y0);
    out.U32(grid.tile_width).U32(grid.tile_height).U32(grid.tile_x0).U32(grid.tile_y0).U16(grid.components.size());
    for (const ComponentFormat& c : grid.components)
      out.U8((c.depth - 1U) | (c.is_signed ? 0x80 : 0)).U8(c.dx).U8(c.dy);
  });
}

// T.814 A.3. The magnitude bound comes from the exponents alone, so it holds whatever the data is.
void WriteCap(const TileCoding& coding, ByteWriter& out) {
  int bound = 0;
  for (const ComponentCoding& component : coding.components) {
    for (int band = 0; band < component.quantization.count; ++band) {
      const int bits = component.quantization.guard_bits + (component.quantization.steps[band] >> 11) - 1;
      const int level = component.style.levels - std::max(band - 1, 0) / 3;
      bound = std::max(bound, component.style.reversible ? bits : bits - level + 1);
    }
  }
  const int parameter = bound <= 27 ? std::max(bound - 8, 0) : 19 + (bound - 27 + 3) / 4;
  WriteSegment(out, marker::kCap,
               [&] { out.U32(0x00020000).U16(parameter | (coding.components[0].style.reversible ? 0 : 0x20)); });
}

void WriteCod(const TileCoding& coding, bool sop, bool eph, ByteWriter& out) {
  const CodingStyle& style = coding.components[0].style;
  const std::span precincts = std::span(style.precincts).first(style.levels + 1U);
  const bool has_precincts = std::ranges::any_of(precincts, [](CellSize size) { return size.x != 15 || size.y != 15; });
  WriteSegment(out, marker::kCod, [&] {
    out.U8((has_precincts ? 1 : 0) | (sop ? 2 : 0) | (eph ? 4 : 0)).U8(static_cast<uint8_t>(coding.style.order));
    out.U16(coding.style.layers).U8(coding.style.mct ? 1 : 0);
    out.U8(style.levels).U8(style.block.x - 2).U8(style.block.y - 2).U8(style.block_style).U8(style.reversible ? 1 : 0);
    for (size_t r = 0; has_precincts && r < precincts.size(); ++r) out.U8(precincts[r].x | precincts[r].y << 4);
  });
}

void WriteQuantization(const TileCoding& coding, ByteWriter& out) {
  const Quantization& first = coding.components[0].quantization;
  for (size_t c = 0; c < coding.components.size(); ++c) {
    const Quantization& own = coding.components[c].quantization;
    if (c > 0 && own.guard_bits == first.guard_bits && own.steps == first.steps) continue;
    const bool reversible = coding.components[c].style.reversible;
    WriteSegment(out, c == 0 ? marker::kQcd : marker::kQcc, [&] {
      if (c > 0) out.Unsigned(c, coding.components.size() > 256 ? 2 : 1);
      out.U8(own.guard_bits << 5 | (reversible ? 0 : 2));
      for (const uint16_t step : std::span(own.steps).first(own.count)) reversible ? out.U8(step >> 8) : out.U16(step);
    });
  }
}

void WriteTlm(std::span<const TilePartLength> parts, ByteWriter& out) {
  for (size_t index = 0; !parts.empty(); ++index) {
    const std::span some = parts.first(std::min(parts.size(), kMostTlmEntries / 256));
    WriteSegment(out, marker::kTlm, [&] {
      out.U8(index).U8(0x60);  // Tiles in 16 bits, lengths in 32.
      for (const auto [tile, length] : some) out.U16(tile).U32(length);
    });
    parts = parts.subspan(some.size());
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

void WriteMainHeader(const MainHeader& header, bool sop, bool eph, std::span<const Comment> comments, ByteWriter out) {
  out.U16(marker::kSoc);
  WriteSiz(header.grid, out);
  WriteCap(header.coding, out);
  WriteCod(header.coding, sop, eph, out);
  WriteQuantization(header.coding, out);
  WriteTlm(header.tile_part_lengths, out);
  for (const Comment& comment : comments) {
    WriteSegment(out, marker::kCom, [&] { out.U16(comment.is_text ? 1 : 0).Append(comment.bytes); });
  }
}

uint64_t WriteTilePartHeader(uint32_t tile, uint32_t index, uint32_t count, uint64_t body_size,
                             std::span<const uint32_t> packet_lengths, std::vector<uint8_t>& out) {
  std::vector<uint8_t> plt;
  ByteWriter plt_writer(plt);
  WritePlt(packet_lengths, plt_writer);
  const uint64_t length = 14 + plt.size() + body_size;
  ByteWriter writer(out);
  WriteSegment(writer, marker::kSot, [&] { writer.U16(tile).U32(length).U8(index).U8(count); });
  writer.Append(plt).U16(marker::kSod);
  return length;
}

}  // namespace j2k
