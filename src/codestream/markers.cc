#include "src/codestream/markers.h"

#include <algorithm>
#include <array>

#include "src/codestream/stray_bytes.h"
#include "src/tables/block_style.h"

namespace j2k {
namespace {

constexpr uint64_t kMaxTiles = 65535;

// The shortest segment that bears on the samples is a QCD of six bytes.
constexpr uint64_t kMostStrayBytes = 5;

// The standard has no marker below FF30. Those of JPEG are taken for unknown ones, but FF00 and FFFF never are markers.
bool StartsWithMarker(Bytes bytes) {
  return bytes.size() >= 2 && bytes[0] == 0xFF && bytes[1] != 0 && bytes[1] != 0xFF;
}

// Whether the bytes begin with a marker that this library reads in a header, or one that ends it.
bool StartsWithHeaderMarker(Bytes bytes) {
  const uint16_t code = ByteReader(bytes).U16();
  return (code >= marker::kCap && code <= marker::kCom) || code == marker::kNlt || code == marker::kSot ||
         code == marker::kSod;
}

std::string MarkerText(uint16_t code) { return absl::StrCat("0x", absl::Hex(code, absl::kZeroPad4)); }

const char* ForeignFeature(uint16_t code) {
  switch (code) {
    case 0xFF54:
      return "a volumetric image (Part 10, NSI marker)";
    case 0xFF5A:
    case 0xFF5B:
      return "precinct-dependent quantisation (Part 2, QPD or QPC marker)";
    case 0xFF65:
      return "a secured codestream (Part 8, SEC marker)";
    case 0xFF70:
      return "a variable DC offset (Part 2, DCO marker)";
    case 0xFF71:
      return "visual masking (Part 2, VMS marker)";
    case 0xFF72:
    case 0xFF73:
      return "a custom decomposition (Part 2, DFS or ADS marker)";
    case 0xFF74:
    case 0xFF75:
    case 0xFF77:
    case 0xFF78:
      return "a multiple component transform (Part 2, MCT, MCC, MCO or CBD marker)";
    case 0xFF79:
      return "a custom wavelet (Part 2, ATK marker)";
    default:
      return nullptr;
  }
}

// With its top bit set, Rsiz lists the Part 2 tools in use (T.801 table A.2).
Status CheckCapabilities(uint16_t rsiz) {
  static constexpr std::array<const char*, 12> kTools = {
      "variable DC offset",           "variable scalar quantisation",
      "trellis-coded quantisation",   "visual masking",
      "single-sample overlap",        "custom decomposition (DFS, ADS)",
      "custom wavelet (ATK)",         "custom symmetric wavelet (ATK)",
      "multiple component transform", "non-linear point transform",
      "shaped region of interest",    "precinct-dependent quantisation"};
  if ((rsiz & kUsesPart2) == 0) return {};
  rsiz &= ~kUsesNlt;  // The NLT segments say whether their type is one that is supported.
  std::string names;
  for (size_t bit = 0; bit < kTools.size(); ++bit) {
    if ((rsiz >> bit & 1) != 0) absl::StrAppend(&names, names.empty() ? "" : ", ", kTools[bit]);
  }
  return names.empty() ? Status() : Unsupported("Part 2 tools: ", names);
}

Result<Progression> ReadProgression(ByteReader& in) {
  const uint32_t order = in.U8();
  if (order > static_cast<uint32_t>(Progression::kCprl)) return Unsupported("progression order ", order);
  return static_cast<Progression>(order);
}

Result<uint32_t> ReadComponentIndex(ByteReader& in, size_t components) {
  const uint32_t index = components > 256 ? in.U16() : in.U8();
  if (index >= components) return Malformed("a marker names component ", index, " of ", components);
  return index;
}

// SPcod or SPcoc.
Result<CodingStyle> ReadCodingStyle(ByteReader& in, bool has_precincts) {
  CodingStyle coding;
  coding.levels = in.U8();
  if (coding.levels >= 0x80) return Unsupported("a custom decomposition (Part 2, DFS)");
  if (coding.levels > kMaxLevels) return Malformed(+coding.levels, " wavelet levels; the standard allows 32");
  const uint32_t width = in.U8() + 2U;
  const uint32_t height = in.U8() + 2U;
  if (width + height > 12) return Malformed("code-blocks of 2^", width, " x 2^", height, " samples");
  coding.block = {static_cast<uint8_t>(width), static_cast<uint8_t>(height)};
  coding.block_style = in.U8();
  if ((coding.block_style & (style::kHt | style::kMixed)) == style::kMixed) {
    return Unsupported("the reserved code-block style ", +coding.block_style);
  }
  const uint8_t wavelet = in.U8();
  if (wavelet > 1) return Unsupported("a custom wavelet (Part 2, ATK)");
  coding.reversible = wavelet == 1;
  for (uint32_t r = 0; r <= coding.levels; ++r) {
    const uint8_t sizes = has_precincts ? in.U8() : 0xFF;
    coding.precincts[r] = {static_cast<uint8_t>(sizes & 15), static_cast<uint8_t>(sizes >> 4)};
    if (r > 0 && !in.overran() && (coding.precincts[r].x == 0 || coding.precincts[r].y == 0)) {
      return Malformed("resolution ", r, " has precincts of a single row or column");
    }
  }
  return coding;
}

Result<std::pair<TileStyle, CodingStyle>> ReadCod(ByteReader& in) {
  // The bits for SOP and EPH are not needed, since both are recognised wherever they occur.
  const uint8_t flags = in.U8();
  if ((flags & 0x18) != 0) return Unsupported("a shifted code-block partition (Part 2)");
  TileStyle tile;
  J2K_ASSIGN(tile.order, ReadProgression(in));
  tile.layers = in.U16();
  if (tile.layers == 0) return Malformed("COD has no quality layers");
  const uint8_t transform = in.U8();
  if (transform > 1) return Unsupported("a multiple component transform (Part 2)");
  tile.mct = transform == 1;
  J2K_ASSIGN(const CodingStyle coding, ReadCodingStyle(in, (flags & 1) != 0));
  return std::pair(tile, coding);
}

Result<Quantization> ReadQuantization(ByteReader& in) {
  const uint8_t flags = in.U8();
  const uint32_t kind = flags & 0x1FU;
  if (kind > 2) return Unsupported("quantisation style ", kind, " (Part 2)");
  Quantization quantization{.derived = kind == 1, .guard_bits = static_cast<uint8_t>(flags >> 5)};
  const size_t sent = in.remaining() / (kind == 0 ? 1 : 2);
  quantization.count = static_cast<uint8_t>(std::min(sent, quantization.steps.size()));
  for (size_t i = 0; i < quantization.count; ++i) {
    quantization.steps[i] = kind == 0 ? static_cast<uint16_t>(in.U8() >> 3 << 11) : in.U16();
  }
  return quantization;
}

Status ReadPoc(ByteReader& in, size_t components, std::vector<ProgressionVolume>& volumes) {
  const size_t index_size = components > 256 ? 2 : 1;
  while (in.remaining() > 0) {
    ProgressionVolume volume;
    volume.first_resolution = in.U8();
    volume.first_component = static_cast<uint32_t>(in.Unsigned(index_size));
    volume.end_layer = in.U16();
    volume.end_resolution = in.U8();
    volume.end_component = static_cast<uint32_t>(in.Unsigned(index_size));
    if (volume.end_component == 0) volume.end_component = kMaxComponents;
    J2K_ASSIGN(volume.order, ReadProgression(in));
    volumes.push_back(volume);
  }
  return {};
}

}  // namespace

Result<bool> SkipStrayBytes(SourceWindow& window, uint64_t& offset) {
  J2K_ASSIGN(const Bytes start, window.View(offset, 2));
  if (start.size() < 2 || StartsWithMarker(start)) return false;
  J2K_ASSIGN(const uint64_t filled,
             SkipPadding(window, offset, [](uint8_t byte) { return byte == 0 || byte == 0xFF; }));
  // The marker's own FF ends a run of fill.
  const uint64_t last = std::max(filled, offset + kMostStrayBytes + 1) - 1;
  for (uint64_t at = std::max(filled, offset + 2) - 1; at <= last; ++at) {
    J2K_ASSIGN(const Bytes next, window.View(at, 2));
    if (!StartsWithHeaderMarker(next)) continue;
    offset = at;
    return true;
  }
  return false;
}

Result<Segment> ReadSegment(SourceWindow& window, uint64_t& offset) {
  J2K_ASSIGN(const Bytes start, window.View(offset, 4));
  ByteReader in(start);
  Segment segment{.marker = in.U16(), .payload = {}};
  if (in.overran()) return Truncated("the data ends inside a header, at offset ", window.end());
  if (segment.marker < 0xFF00) {
    return Malformed("expected a marker at offset ", offset, " and found ", MarkerText(segment.marker));
  }
  if (const char* feature = ForeignFeature(segment.marker)) return Unsupported(feature);
  if (segment.marker == marker::kSod || segment.marker == marker::kEoc) {
    offset += 2;
    return segment;
  }
  if ((segment.marker & 0xFFF0) == 0xFF30 || segment.marker == marker::kSoc) {
    offset += 2;
    J2K_ASSIGN(segment.strays_follow, SkipStrayBytes(window, offset));
    return segment;
  }
  const uint32_t length = in.U16();
  if (in.overran() || offset + 2 + length > window.end()) {
    return Truncated("the data ends inside marker segment ", MarkerText(segment.marker), " at offset ", offset);
  }
  if (length < 2) return Malformed("marker segment ", MarkerText(segment.marker), " has a length of ", length);
  const uint64_t payload = offset + 4;
  offset += 2 + length;
  // The next marker is viewed with the payload, so that the window need not go to it and back.
  J2K_ASSIGN(const Bytes with_next, window.View(payload, length));
  if (!StartsWithMarker(with_next.subspan(length - 2))) {
    J2K_ASSIGN(segment.strays_follow, SkipStrayBytes(window, offset));
  }
  J2K_ASSIGN(segment.payload, window.View(payload, length - 2));
  return segment;
}

Status CountTiles(ImageGrid& grid) {
  const Rect& bounds = grid.bounds;
  if (bounds.x0 >= bounds.x1 || bounds.y0 >= bounds.y1) return Malformed("SIZ describes an empty image");
  if (grid.tile_x0 > bounds.x0 || grid.tile_y0 > bounds.y0 || uint64_t{grid.tile_x0} + grid.tile_width <= bounds.x0 ||
      uint64_t{grid.tile_y0} + grid.tile_height <= bounds.y0) {
    return Malformed("in SIZ, the first tile does not hold the image's first pixel");
  }
  grid.tiles_across = static_cast<uint32_t>(CeilDiv(bounds.x1 - grid.tile_x0, grid.tile_width));
  grid.tiles_down = static_cast<uint32_t>(CeilDiv(bounds.y1 - grid.tile_y0, grid.tile_height));
  const uint64_t tiles = uint64_t{grid.tiles_across} * grid.tiles_down;
  return tiles > kMaxTiles ? Malformed("SIZ describes ", tiles, " tiles; the standard allows ", kMaxTiles) : Status();
}

Result<std::optional<Bytes>> FindSegment(SourceWindow& window, uint64_t offset, uint16_t code) {
  while (true) {
    J2K_ASSIGN(const Segment segment, ReadSegment(window, offset));
    if (segment.marker == code) return std::optional(segment.payload);
    if (segment.marker == marker::kSod || segment.marker == marker::kSot) return std::optional<Bytes>();
  }
}

Result<ImageGrid> ReadSiz(Bytes payload) {
  ByteReader in(payload);
  ImageGrid grid;
  grid.capabilities = in.U16();
  J2K_TRY(CheckCapabilities(grid.capabilities));
  for (uint32_t* field : {&grid.bounds.x1, &grid.bounds.y1, &grid.bounds.x0, &grid.bounds.y0, &grid.tile_width,
                          &grid.tile_height, &grid.tile_x0, &grid.tile_y0}) {
    *field = in.U32();
  }
  const uint32_t count = in.U16();
  if (in.overran() || in.remaining() < size_t{3} * count) return Malformed("the SIZ segment is too short");
  if (count == 0 || count > kMaxComponents) return Malformed("SIZ has ", count, " components");
  J2K_TRY(CountTiles(grid));
  grid.components.resize(count);
  for (ComponentFormat& component : grid.components) {
    const uint8_t format = in.U8();
    component = {static_cast<uint8_t>((format & 0x7F) + 1), (format & 0x80) != 0, in.U8(), in.U8()};
    if (component.dx == 0 || component.dy == 0) return Malformed("SIZ has a subsampling of 0");
    if (component.depth > 38) return Malformed("SIZ has samples of ", +component.depth, " bits");
  }
  return grid;
}

void IndexedSegments::Add(Bytes payload) {
  if (!payload.empty())
    segments_.emplace_back(payload[0] << 8 | segments_.size() % 256, std::vector(payload.begin() + 1, payload.end()));
}

std::vector<std::vector<uint8_t>> IndexedSegments::TakeInOrder() {
  // Past 256 segments the index wraps around, and only their order in the file is left to go by.
  if (segments_.size() <= 256) std::ranges::sort(segments_, {}, [](const auto& s) { return s.first; });
  std::vector<std::vector<uint8_t>> payloads;
  payloads.reserve(segments_.size());
  for (auto& segment : segments_) payloads.push_back(std::move(segment.second));
  segments_.clear();
  return payloads;
}

void IndexedSegments::AppendTo(std::vector<uint8_t>& joined) {
  for (const std::vector<uint8_t>& payload : TakeInOrder()) joined.insert(joined.end(), payload.begin(), payload.end());
}

Status CodingSegments::Add(const Segment& segment, size_t components) {
  static constexpr std::array kMarkers = {marker::kCod, marker::kCoc, marker::kQcd,
                                          marker::kQcc, marker::kRgn, marker::kPoc};
  if (std::ranges::find(kMarkers, segment.marker) == kMarkers.end()) return {};
  if (components == 0) return Malformed("marker ", MarkerText(segment.marker), " comes before SIZ");
  empty_ = false;
  ByteReader in(segment.payload);
  const Status status = Read(segment.marker, in, components);
  return in.overran() ? Malformed("marker segment ", MarkerText(segment.marker), " is too short") : status;
}

Status CodingSegments::Read(uint16_t code, ByteReader& in, size_t components) {
  if (code == marker::kPoc) return ReadPoc(in, components, volumes_);
  if (code == marker::kCod) {
    J2K_ASSIGN(style_, ReadCod(in));
    return {};
  }
  if (code == marker::kQcd) {
    J2K_ASSIGN(quantization_, ReadQuantization(in));
    return {};
  }
  J2K_ASSIGN(const uint32_t component, ReadComponentIndex(in, components));
  if (code == marker::kCoc) {
    const bool has_precincts = (in.U8() & 1) != 0;
    J2K_ASSIGN(const CodingStyle coding, ReadCodingStyle(in, has_precincts));
    component_styles_.emplace_back(component, coding);
  } else if (code == marker::kQcc) {
    J2K_ASSIGN(const Quantization quantization, ReadQuantization(in));
    component_quantizations_.emplace_back(component, quantization);
  } else {
    if (in.U8() != 0) return Unsupported("a shaped region of interest (Part 2)");
    roi_shifts_.emplace_back(component, in.U8());
  }
  return {};
}

void CodingSegments::ApplyTo(TileCoding& coding) const {
  if (style_) coding.style = style_->first;
  for (ComponentCoding& component : coding.components) {
    if (style_) component.style = style_->second;
    if (quantization_) component.quantization = *quantization_;
  }
  for (const auto& [index, value] : component_styles_) coding.components[index].style = value;
  for (const auto& [index, value] : component_quantizations_) coding.components[index].quantization = value;
  for (const auto& [index, value] : roi_shifts_) coding.components[index].roi_shift = value;
  if (!volumes_.empty()) coding.volumes = volumes_;
}

}  // namespace j2k
