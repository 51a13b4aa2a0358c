#include "tests/forge/markers.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "tests/forge/byte_writer.h"
#include "tests/forge/grid.h"
#include "tests/forge/parameters.h"

namespace j2k::forge {
namespace {

BigEndian ComponentIndex(const Spec& spec, uint32_t index) { return {spec.components.size() > 256 ? 2 : 1, index}; }

// What the CAP segment has to declare.
struct HtUsage {
  bool ht = false;
  bool classic = false;
  bool mixed = false;
  bool roi = false;
  bool irreversible = false;
  int planes = 0;

  void Add(const Parameters& parameters) {
    const bool is_ht = (parameters.coding.style & style::kHt) != 0;
    (is_ht ? ht : classic) = true;
    mixed |= (parameters.coding.style & style::kMixed) != 0;
    roi |= parameters.roi_shift > 0;
    irreversible |= is_ht && !parameters.coding.reversible;
    for (size_t band = 0; band < parameters.steps.size(); ++band) planes = std::max(planes, parameters.planes(band));
  }
};

HtUsage SurveyHt(const Spec& spec) {
  HtUsage usage;
  for (uint32_t c = 0; c < spec.components.size(); ++c) {
    usage.Add(Resolve(spec, {}, c));
    for (const auto& [index, tile] : spec.tiles) usage.Add(Resolve(spec, tile, c));
  }
  return usage;
}

Bytes CapSegment(const Spec& spec, const HtUsage& usage) {
  const auto bit = [](bool set, int position) { return (set ? 1U : 0) << position; };
  const bool heterogeneous = !spec.tiles.empty() || spec.framing.packed_headers == PackedHeaders::kPpt;
  const uint32_t magb = usage.planes <= 27 ? std::max(usage.planes - 8, 0) : 19 + DivideUp(usage.planes - 27, 4);
  return Segment(kCap, Join(U32(0x00020000), U16(bit(usage.classic || usage.mixed, 15) | bit(usage.mixed, 14) |
                                                 bit(spec.passes.ht_several_sets, 13) | bit(usage.roi, 12) |
                                                 bit(heterogeneous, 11) | bit(usage.irreversible, 5) | magb)));
}

Bytes SizSegment(const Spec& spec, bool has_cap) {
  const Area image = ImageArea(spec);
  const Area tile = FirstTileCell(spec);
  const uint32_t rsiz = spec.quirks.rsiz | (has_cap && !spec.quirks.ht_without_rsiz_bit ? 0x4000 : 0);
  Bytes payload = Join(U16(rsiz), U32(image.x1), U32(image.y1), U32(image.x0), U32(image.y0), U32(tile.width()),
                       U32(tile.height()), U32(tile.x0), U32(tile.y0), U16(spec.components.size()));
  for (const Component& component : spec.components) {
    Append(payload, Join(DepthByte(component.depth, component.is_signed), U8(component.dx), U8(component.dy)));
  }
  return Segment(kSiz, payload);
}

// SPcod and SPcoc.
Bytes CodingFields(const Coding& coding) {
  Bytes fields = Join(U8(coding.levels), U8(std::countr_zero(coding.block_width) - 2),
                      U8(std::countr_zero(coding.block_height) - 2), U8(coding.style), U8(coding.reversible ? 1 : 0));
  for (uint32_t resolution = 0; resolution <= coding.levels && !coding.precincts.empty(); ++resolution) {
    const PrecinctExponents exponents = PrecinctsAt(coding, resolution);
    Append(fields, U8(exponents.y << 4 | exponents.x));
  }
  return fields;
}

Bytes CodSegment(const Coding& coding) {
  const uint32_t flags = (coding.precincts.empty() ? 0 : 1) | (coding.sop ? 2 : 0) | (coding.eph ? 4 : 0);
  return Segment(kCod, Join(U8(flags), U8(static_cast<uint8_t>(coding.progression)), U16(coding.layers),
                            U8(coding.mct ? 1 : 0), CodingFields(coding)));
}

// Sqcd and SPqcd, or the same of QCC.
Bytes QuantizationFields(const Parameters& parameters) {
  const bool reversible = parameters.coding.reversible;
  const uint32_t irreversible_kind = parameters.derived ? 1 : 2;
  Bytes fields = Join(U8(parameters.guard_bits << 5 | (reversible ? 0 : irreversible_kind)));
  for (const StepSize& step : std::span(parameters.steps).first(parameters.derived ? 1 : parameters.steps.size())) {
    Append(fields, reversible ? U8(step.exponent << 3) : U16(step.exponent << 11 | step.mantissa));
  }
  return fields;
}

// COC, QCC and RGN. `inherited(c)` gives the quantisation fields that component c has without a QCC here.
template <class Inherited>
Bytes ComponentSegments(const Spec& spec, const TileHeader& tile, const Overrides& overrides,
                        const Inherited& inherited) {
  Bytes out;
  for (const auto& [c, coding] : overrides.coc) {
    Append(out,
           Segment(kCoc, Join(ComponentIndex(spec, c), U8(coding.precincts.empty() ? 0 : 1), CodingFields(coding))));
  }
  for (uint32_t c = 0; c < spec.components.size(); ++c) {
    const Bytes fields = QuantizationFields(Resolve(spec, tile, c));
    if (overrides.qcc.contains(c) || fields != inherited(c)) {
      Append(out, Segment(kQcc, Join(ComponentIndex(spec, c), fields)));
    }
  }
  for (const auto& [c, shift] : overrides.rgn) {
    Append(out, Segment(kRgn, Join(ComponentIndex(spec, c), U8(0), U8(shift))));
  }
  return out;
}

Bytes InformativeSegments(const Spec& spec) {
  Bytes out;
  if (spec.framing.crg) out = Segment(kCrg, Bytes(4 * spec.components.size(), 0x40));
  for (const Comment& comment : spec.framing.comments) {
    Append(out, Segment(kCom, Join(U16(comment.is_text ? 1 : 0), comment.bytes)));
  }
  return out;
}

}  // namespace

Bytes Segment(uint16_t marker, const Bytes& payload) {
  Require(payload.size() + 2 <= 0xFFFF, "a marker segment is too long");
  return Join(U16(marker), U16(payload.size() + 2), payload);
}

Bytes MainHeader(const Spec& spec) {
  const HtUsage usage = SurveyHt(spec);
  const Bytes qcd = QuantizationFields(Resolve(spec.components[0], spec.coding, spec.quantization));
  return Join(U16(kSoc), SizSegment(spec, usage.ht), Clutter(spec.quirks), usage.ht ? CapSegment(spec, usage) : Bytes(),
              CodSegment(spec.coding), Segment(kQcd, qcd),
              ComponentSegments(spec, {}, spec.overrides, [&](uint32_t /*c*/) -> const Bytes& { return qcd; }),
              PocSegment(spec, spec.overrides.poc), InformativeSegments(spec));
}

Bytes TileSegments(const Spec& spec, const TileHeader& tile) {
  Bytes qcd;
  if (tile.quantization)
    qcd = QuantizationFields(Resolve(spec.components[0], TileCoding(spec, tile), *tile.quantization));
  const auto inherited = [&](uint32_t c) { return qcd.empty() ? QuantizationFields(Resolve(spec, {}, c)) : qcd; };
  const Bytes defaults = Join(tile.coding ? CodSegment(*tile.coding) : Bytes(), qcd.empty() ? qcd : Segment(kQcd, qcd));
  const Bytes specifics = ComponentSegments(spec, tile, tile.overrides, inherited);
  return spec.quirks.tile_defaults_last ? Join(specifics, defaults) : Join(defaults, specifics);
}

Bytes PocSegment(const Spec& spec, std::span<const ProgressionVolume> volumes) {
  if (volumes.empty()) return {};
  const uint32_t component_limit = spec.components.size() > 256 ? 16384 : 256;  // In one byte, 256 is written as 0.
  Bytes payload;
  for (const ProgressionVolume& volume : volumes) {
    Append(payload,
           Join(U8(volume.first_resolution), ComponentIndex(spec, volume.first_component), U16(volume.layer_end),
                U8(volume.resolution_end), ComponentIndex(spec, std::min(volume.component_end, component_limit)),
                U8(static_cast<uint8_t>(volume.progression))));
  }
  return Segment(kPoc, payload);
}

Bytes Clutter(const Quirks& quirks) {
  const Bytes false_markers = Join(U16(kSoc), U16(kSiz), U16(kSot), U16(10), U16(kSod), U16(kEoc));
  Bytes out;
  if (quirks.odd_comments) Append(out, Segment(kCom, Join(U16(0), false_markers)));
  if (quirks.unknown_markers) Append(out, Join(U16(0xFF30), Segment(0xFF6F, false_markers)));
  return out;
}

}  // namespace j2k::forge
