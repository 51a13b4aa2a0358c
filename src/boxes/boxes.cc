#include "src/boxes/boxes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

namespace j2k {
namespace {

constexpr uint32_t Tag(std::string_view name) {
  uint32_t tag = 0;
  for (const char letter : name) tag = tag << 8 | static_cast<uint8_t>(letter);
  return tag;
}

constexpr std::array<uint8_t, 12> kSignature = {0, 0, 0, 12, 'j', 'P', ' ', ' ', 0x0D, 0x0A, 0x87, 0x0A};
constexpr std::array<uint8_t, 2> kStartOfCodestream = {0xFF, 0x4F};
constexpr uint16_t kEndOfCodestream = 0xFFD9;
constexpr uint64_t kReadAhead = 4096;

struct Box {
  uint32_t type = 0;
  uint64_t begin = 0;  // Of the payload.
  uint64_t end = 0;
  bool cut = false;  // It claims to be longer than what holds it.
};

ColorSpace EnumeratedSpace(uint32_t number) {
  const auto* found = std::ranges::find(kEnumeratedSpaces, number, &std::pair<uint32_t, ColorSpace>::first);
  return found != kEnumeratedSpaces.end() ? found->second : ColorSpace::kOther;
}

std::optional<PixelDensity> ReadDensity(ByteReader in) {
  const double y_numerator = in.U16();
  const double y_denominator = in.U16();
  const double x_numerator = in.U16();
  const double x_denominator = in.U16();
  const double y_scale = std::pow(10.0, static_cast<int8_t>(in.U8()));
  const double x_scale = std::pow(10.0, static_cast<int8_t>(in.U8()));
  if (in.overran() || x_denominator == 0 || y_denominator == 0) return std::nullopt;
  return PixelDensity{x_numerator / x_denominator * x_scale, y_numerator / y_denominator * y_scale};
}

std::optional<LabEncoding> ReadLabEncoding(ByteReader in) {
  LabEncoding lab;
  for (size_t c = 0; c < lab.range.size(); ++c) {
    lab.range[c] = in.U32();
    lab.offset[c] = in.U32();
  }
  lab.illuminant = in.U32();
  return in.overran() ? std::nullopt : std::optional(lab);
}

Status ReadPalette(ByteReader in, std::vector<PaletteColumn>& palette, Warnings& warnings) {
  const uint32_t entries = in.U16();
  palette.resize(in.U8());
  if (entries == 0 || entries > 1024 || palette.empty()) {
    return Malformed("the palette has ", entries, " entries of ", palette.size(), " columns");
  }
  for (PaletteColumn& column : palette) {
    const uint8_t format = in.U8();
    column.depth = (format & 0x7FU) + 1;
    column.is_signed = (format & 0x80) != 0;
    if (column.depth > (column.is_signed ? 32U : 31U)) return Unsupported("palette entries of ", column.depth, " bits");
  }
  for (uint32_t entry = 0; entry < entries && !in.overran(); ++entry) {
    for (PaletteColumn& column : palette) {
      const uint32_t size = (column.depth + 7) / 8;
      const auto stored = static_cast<uint32_t>(in.Unsigned(size));
      if (!column.is_signed && size < 4 && stored >> column.depth != 0) {
        Warn(warnings, "the palette's entries have more bits than it says; they are taken as they are stored");
        column.depth = 8 * size;
      }
      const uint32_t spare = 32 - column.depth;
      const uint32_t top = stored << spare;
      column.entries.push_back(column.is_signed ? static_cast<int32_t>(top) >> spare
                                                : static_cast<int32_t>(top >> spare));
    }
  }
  return in.overran() ? Malformed("the palette box is too short for its entries") : Status();
}

Status ReadMapping(ByteReader in, std::vector<ChannelMapping>& mapping) {
  if (in.remaining() / 4 > UINT16_MAX) return Malformed("the component mapping box has too many channels");
  while (in.remaining() >= 4) {
    ChannelMapping& channel = mapping.emplace_back();
    channel.component = in.U16();
    const bool through_palette = in.U8() != 0;
    const uint32_t column = in.U8();
    if (through_palette) channel.palette_column = column;
  }
  return {};
}

Status ReadDefinitions(ByteReader in, std::vector<ChannelDefinition>& definitions) {
  const size_t count = in.U16();
  if (in.overran() || in.remaining() < count * 6) return Malformed("the channel definition box is too short");
  for (size_t i = 0; i < count; ++i) definitions.push_back({in.U16(), in.U16(), in.U16()});
  return {};
}

class BoxReader {
 public:
  BoxReader(const Source& source, const Limits& limits, ImageInfo* metadata, Warnings& warnings)
      : window_(source, source.size(), kReadAhead), limits_(limits), metadata_(metadata), warnings_(warnings) {}

  Result<Boxes> Read() {
    J2K_ASSIGN(const Bytes start, window_.View(0, kSignature.size()));
    const auto begins_like = [&](Bytes magic) {
      return std::equal(start.begin(), start.begin() + std::min(std::ssize(start), std::ssize(magic)), magic.begin());
    };
    if (start.empty()) return Truncated("the file is empty");
    if (begins_like(kStartOfCodestream)) {
      boxes_.codestream_end = window_.end();
      return std::move(boxes_);
    }
    if (!begins_like(kSignature))
      return Malformed("not a JPEG 2000 file: it has neither a JP2 signature nor an SOC marker");

    boxes_.format = FileFormat::kJp2;
    const Status status = ReadSequence(kSignature.size(), window_.end(), 0);
    if (!has_codestream_) return status.ok() ? Truncated("the file ends before any codestream box") : status;
    if (status.code() == StatusCode::kIoError || status.code() == StatusCode::kLimitExceeded) return status;
    if (!status.ok()) Warn(warnings_, "the bytes after the codestream box are not whole boxes");
    if (!has_header_) Warn(warnings_, "the file has no JP2 header box");
    return std::move(boxes_);
  }

 private:
  Result<Box> ReadHeader(uint64_t offset, uint64_t end) {
    J2K_ASSIGN(const Bytes bytes, window_.View(offset, std::min<uint64_t>(16, end - offset)));
    ByteReader in(bytes);
    uint64_t length = in.U32();
    Box box{.type = in.U32(), .begin = offset + 8};
    if (length == 1) {
      length = in.Unsigned(8);
      box.begin += 8;
    }
    if (in.overran()) return Truncated("the box at offset ", offset, " is cut inside its header");
    if (length == 0) length = end - offset;
    if (box.type == Tag("jp2c")) length = std::max(length, box.begin - offset);
    if (length < box.begin - offset) return Malformed("the box at offset ", offset, " has a length of ", length);
    box.cut = length > end - offset;
    box.end = box.cut ? end : offset + length;
    return box;
  }

  // max_box_depth bounds the recursion.
  Status ReadSequence(uint64_t offset, uint64_t end, uint32_t depth) {
    J2K_TRY(CheckLimit(depth, limits_.max_box_depth, "levels of nested boxes", "max_box_depth"));
    // Some writers leave a few spare bytes at the end of a superbox.
    while (end > offset && (depth == 0 || end - offset >= 8)) {
      if (metadata_ == nullptr && has_codestream_ && has_header_) break;
      J2K_ASSIGN(Box box, ReadHeader(offset, end));
      if (box.type == Tag("jp2c") && depth == 0) {
        if (!has_codestream_) J2K_TRY(ExtendIfTooShort(box));
        TakeCodestream(box);
      } else if (box.cut && end == window_.end()) {
        return Truncated("the file ends inside the box at offset ", offset);
      } else if (Descends(box.type)) {
        J2K_TRY(ReadSuperbox(box, depth));
      } else {
        J2K_TRY(ReadLeaf(box));
      }
      if (box.cut) Warn(warnings_, "a box is longer than the file or box that holds it");
      offset = box.end;
    }
    return {};
  }

  // Common readers ignore the length of the codestream box, so writers get away with a wrong one.
  Status ExtendIfTooShort(Box& box) {
    if (box.end == window_.end()) return {};
    J2K_ASSIGN(const Bytes around, window_.View(box.end - 2, 10));
    ByteReader in(around);
    if (in.U16() == kEndOfCodestream) return {};
    const uint32_t length = in.U32();
    const auto is_letter = [](uint8_t byte) { return byte >= ' ' && byte <= '~'; };
    if (std::ranges::all_of(in.Take(4), is_letter) && !in.overran() && length <= window_.end() - box.end) return {};
    Warn(warnings_, "the codestream box ends at neither an EOC marker nor a box, and is read to the end of the file");
    box.end = window_.end();
    return {};
  }

  void TakeCodestream(const Box& box) {
    if (std::exchange(has_codestream_, true))
      return Warn(warnings_, "the file has several codestreams; the first is used");
    boxes_.codestream_begin = box.begin;
    boxes_.codestream_end = box.end;
  }

  // Of JPX's codestream and layer headers, the first of each describes the first codestream.
  bool Descends(uint32_t type) {
    if (type == Tag("jpch")) return !std::exchange(has_codestream_header_, true);
    if (type == Tag("jplh")) return !std::exchange(has_layer_header_, true);
    if (type == Tag("asoc") || type == Tag("res ")) return metadata_ != nullptr;
    return type == Tag("jp2h") || type == Tag("cgrp");
  }

  Status ReadSuperbox(const Box& box, uint32_t depth) {
    Status status = ReadSequence(box.begin, box.end, depth + 1);
    has_header_ = has_header_ || box.type == Tag("jp2h");
    const bool only_metadata = box.type == Tag("asoc") || box.type == Tag("res ");
    const bool damaged = status.code() == StatusCode::kMalformed || status.code() == StatusCode::kTruncated;
    if (!only_metadata || !damaged) return status;
    Warn(warnings_, "a metadata box is damaged, and was skipped");
    return {};
  }

  [[nodiscard]] bool Wants(uint32_t type) const {
    switch (type) {
      case Tag("ftyp"):
        return true;
      case Tag("colr"):
        return boxes_.color_space == ColorSpace::kUnspecified || boxes_.color_space == ColorSpace::kOther;
      case Tag("pclr"):
        return boxes_.palette.empty();
      case Tag("cmap"):
        return boxes_.mapping.empty();
      case Tag("cdef"):
        return boxes_.definitions.empty();
      case Tag("resc"):
      case Tag("resd"):
      case Tag("xml "):
      case Tag("uuid"):
        return metadata_ != nullptr;
      default:
        return false;
    }
  }

  Status ReadLeaf(const Box& box) {
    if (!has_codestream_ && box.type == Tag("ftbl")) return Unsupported("a JPX codestream in fragments (Part 2)");
    if (!has_codestream_ && box.type == Tag("moov")) return Unsupported("Motion JPEG 2000 (Part 3)");
    if (!Wants(box.type)) return {};
    J2K_ASSIGN(const Bytes payload, window_.View(box.begin, box.end - box.begin));
    const ByteReader in(payload);
    Status damage;
    if (box.type == Tag("ftyp")) ReadBrand(in);
    if (box.type == Tag("colr")) ReadColor(in);
    if (box.type == Tag("pclr")) damage = ReadPalette(in, boxes_.palette, warnings_);
    if (box.type == Tag("cmap")) damage = ReadMapping(in, boxes_.mapping);
    if (box.type == Tag("cdef")) damage = ReadDefinitions(in, boxes_.definitions);
    if (box.type == Tag("resc")) metadata_->capture_density = ReadDensity(in);
    if (box.type == Tag("resd")) metadata_->display_density = ReadDensity(in);
    if (box.type == Tag("xml ")) metadata_->xml.emplace_back(payload.begin(), payload.end());
    if (box.type == Tag("xml ")) metadata_->xml_associations.emplace_back();
    if (box.type == Tag("uuid")) ReadUuid(payload);
    if (!damage.ok()) boxes_.channel_damage = damage;
    return {};
  }

  void ReadBrand(ByteReader in) {
    const uint32_t brand = in.U32();
    if (brand == Tag("jph ")) boxes_.format = FileFormat::kJph;
    if (brand == Tag("jpx ") || brand == Tag("jpxb") || brand == Tag("jpbx")) boxes_.format = FileFormat::kJpx;
  }

  void ReadColor(ByteReader in) {
    const uint8_t method = in.U8();
    in.Take(2);  // Precedence and approximation.
    if (method == 2 || method == 3) {
      const Bytes profile = in.Rest();
      boxes_.color_space = ColorSpace::kIcc;
      boxes_.colors = ProfileColorCount(profile);
      if (metadata_ != nullptr) metadata_->icc_profile.assign(profile.begin(), profile.end());
    } else {
      boxes_.color_space = method == 1 ? EnumeratedSpace(in.U32()) : ColorSpace::kOther;
      boxes_.colors = ColorCount(boxes_.color_space);
      if (metadata_ != nullptr && boxes_.color_space == ColorSpace::kLab) metadata_->lab = ReadLabEncoding(in);
    }
  }

  void ReadUuid(Bytes payload) {
    UuidBox uuid;
    if (payload.size() < uuid.id.size()) return;
    std::copy_n(payload.begin(), uuid.id.size(), uuid.id.begin());
    uuid.bytes.assign(payload.begin() + std::ssize(uuid.id), payload.end());
    metadata_->uuids.push_back(std::move(uuid));
  }

  SourceWindow window_;
  const Limits& limits_;
  ImageInfo* metadata_;
  Warnings& warnings_;
  Boxes boxes_;
  bool has_codestream_ = false;
  bool has_header_ = false;
  bool has_codestream_header_ = false;
  bool has_layer_header_ = false;
};

}  // namespace

Result<Boxes> ReadBoxes(const Source& source, const Limits& limits, ImageInfo* metadata, Warnings& warnings) {
  return BoxReader(source, limits, metadata, warnings).Read();
}

uint32_t ProfileColorCount(Bytes profile) {
  ByteReader header(profile);
  header.Take(16);
  const uint32_t space = header.U32();
  if (space == Tag("GRAY")) return 1;
  return space == Tag("CMYK") ? 4 : 3;
}

uint32_t ColorCount(ColorSpace space) {
  switch (space) {
    case ColorSpace::kGray:
      return 1;
    case ColorSpace::kSrgb:
    case ColorSpace::kSycc:
    case ColorSpace::kLab:
      return 3;
    case ColorSpace::kCmyk:
      return 4;
    default:
      return 0;
  }
}

}  // namespace j2k
