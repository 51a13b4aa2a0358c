#include "src/boxes/boxes.h"

#include <algorithm>
#include <array>
#include <string>
#include <tuple>

#include "src/base/byte_reader.h"
#include "src/boxes/box_syntax.h"
#include "src/boxes/density_box.h"

namespace j2k {
namespace {

constexpr std::array<uint8_t, 12> kSignature = {0, 0, 0, 12, 'j', 'P', ' ', ' ', 0x0D, 0x0A, 0x87, 0x0A};
constexpr std::array<uint8_t, 2> kStartOfCodestream = {0xFF, 0x4F};
constexpr uint16_t kEndOfCodestream = 0xFFD9;
constexpr uint64_t kReadAhead = 4096;
constexpr uint64_t kLeastLabelAllowance = uint64_t{1} << 20;

Status ReadPalette(ByteReader in, std::vector<PaletteColumn>& palette, Warnings& warnings) {
  const uint32_t entries = in.U16();
  palette.assign(in.U8(), {});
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
  mapping.clear();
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
  definitions.clear();
  for (size_t i = 0; i < count; ++i) definitions.push_back({in.U16(), in.U16(), in.U16()});
  return {};
}

Status ReadNumbers(ByteReader in, std::vector<ChannelNumbers>& numbers) {
  const size_t count = in.U16();
  if (in.overran() || in.remaining() < count * 4) return Malformed("the pixel format box is too short");
  numbers.clear();
  for (size_t i = 0; i < count; ++i) numbers.push_back({in.U16(), in.U16()});
  return {};
}

// A codestream box at the top of such a file is only a thumbnail.
Status UnsupportedJpm() { return Unsupported("a JPM compound document (Part 6), whose pages are made of layers"); }

class BoxReader {
 public:
  BoxReader(const Source& source, const Limits& limits, ImageInfo* metadata, Warnings& warnings)
      : window_(source, source.size(), kReadAhead),
        limits_(limits),
        metadata_(metadata),
        warnings_(warnings),
        label_allowance_(source.size() + kLeastLabelAllowance) {}

  Result<Boxes> Read() {
    J2K_ASSIGN(const FileStart start, RecogniseFile(window_, 0));
    if (start == FileStart::kCodestream) {
      boxes_.codestream_end = window_.end();
      return std::move(boxes_);
    }
    const bool is_sample = start == FileStart::kCodestreamBox;
    if (!is_sample) boxes_.format = FileFormat::kJp2;
    const Status status = ReadSequence(is_sample ? 0 : kSignature.size(), window_.end(), 0);
    if (!has_codestream_) return status.ok() ? Truncated("the file ends before any codestream box") : status;
    const bool damaged = status.code() == StatusCode::kMalformed || status.code() == StatusCode::kTruncated;
    if (!status.ok() && !damaged) return status;
    if (damaged) Warn(warnings_, "the bytes after the codestream box are not whole boxes");
    if (!has_header_ && !is_sample) Warn(warnings_, "the file has no JP2 header box");
    if (boxes_.codestreams > 1) Warn(warnings_, "the file has several codestreams; the first is used");
    return std::move(boxes_);
  }

 private:
  // max_box_depth bounds the recursion.
  Status ReadSequence(uint64_t offset, uint64_t end, uint32_t depth) {
    J2K_TRY(CheckLimit(depth, limits_.max_box_depth, "levels of nested boxes", "max_box_depth"));
    // Some writers leave a few spare bytes at the end of a superbox.
    while (end > offset && (depth == 0 || end - offset >= 8)) {
      // DICOM pads a frame to an even length.
      if (has_codestream_ && end - offset == 1 && end % 2 == 0) break;
      J2K_ASSIGN(BoxHeader box, ReadBoxHeader(window_, offset, end));
      if (box.type == FourLetters("jp2c") && depth == 0) {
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
  Status ExtendIfTooShort(BoxHeader& box) {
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

  void TakeCodestream(const BoxHeader& box) {
    if (std::exchange(has_codestream_, true)) return CountCodestream();
    boxes_.codestream_begin = box.begin;
    boxes_.codestream_end = box.end;
  }

  void CountCodestream() { boxes_.codestreams += boxes_.codestreams < UINT32_MAX ? 1 : 0; }

  // Of JPX's codestream and layer headers, the first of each describes the first codestream.
  bool Descends(uint32_t type) {
    if (type == FourLetters("jpch")) return !std::exchange(has_codestream_header_, true);
    if (type == FourLetters("jplh")) return !std::exchange(has_layer_header_, true);
    if (type == FourLetters("asoc") || type == FourLetters("res ")) return metadata_ != nullptr;
    return type == FourLetters("jp2h") || type == FourLetters("cgrp");
  }

  Status ReadSuperbox(const BoxHeader& box, uint32_t depth) {
    const bool was_in_own_header = in_own_header_;
    in_own_header_ = in_own_header_ || box.type == FourLetters("jpch") || box.type == FourLetters("jplh");
    if (box.type == FourLetters("asoc")) labels_.emplace_back();
    Status status = ReadSequence(box.begin, box.end, depth + 1);
    if (box.type == FourLetters("asoc")) labels_.pop_back();
    in_own_header_ = was_in_own_header;
    has_header_ = has_header_ || box.type == FourLetters("jp2h");
    const bool only_metadata = box.type == FourLetters("asoc") || box.type == FourLetters("res ");
    const bool damaged = status.code() == StatusCode::kMalformed || status.code() == StatusCode::kTruncated;
    if (!only_metadata || !damaged) return status;
    Warn(warnings_, "a metadata box is damaged, and was skipped");
    return {};
  }

  // Refuses the relatives of JP2 whose pictures are not the codestream boxes, and notes what else is left out.
  Status CheckOtherContent(uint32_t type) {
    if (type == FourLetters("mhdr") || type == FourLetters("pcol") || type == FourLetters("page"))
      return UnsupportedJpm();
    if (type == FourLetters("ftbl")) {
      if (!has_codestream_) return Unsupported("a JPX codestream in fragments (Part 2)");
      CountCodestream();
    }
    if (type == FourLetters("moov")) {
      if (!has_codestream_) return Unsupported("Motion JPEG 2000 (Part 3)");
      Warn(warnings_, "the file also holds Motion JPEG 2000 (Part 3), which is left out; its still picture is used");
    }
    return {};
  }

  [[nodiscard]] bool Wants(uint32_t type) const {
    switch (type) {
      case FourLetters("ftyp"):
      case FourLetters("ihdr"):
      case FourLetters("colr"):
      case FourLetters("opct"):
        return true;
      case FourLetters("pclr"):
        return boxes_.palette.empty() || in_own_header_;
      case FourLetters("cmap"):
        return boxes_.mapping.empty() || in_own_header_;
      case FourLetters("cdef"):
        return boxes_.definitions.empty() || in_own_header_;
      case FourLetters("pxfm"):
        return boxes_.numbers.empty() || in_own_header_;
      case FourLetters("resc"):
      case FourLetters("resd"):
      case FourLetters("xml "):
      case FourLetters("uuid"):
        return metadata_ != nullptr;
      default:
        return false;
    }
  }

  Status ReadLeaf(const BoxHeader& box) {
    // A decode does not look inside association boxes, so nothing in them may describe the picture.
    if (!labels_.empty()) {
      if (box.type != FourLetters("lbl ") && box.type != FourLetters("xml ") && box.type != FourLetters("uuid"))
        return {};
    } else {
      J2K_TRY(CheckOtherContent(box.type));
      if (!Wants(box.type)) return {};
    }
    J2K_ASSIGN(const Bytes payload, window_.View(box.begin, box.end - box.begin));
    const ByteReader in(payload);
    Status damage;
    if (box.type == FourLetters("ftyp")) return ReadBrand(in);
    if (box.type == FourLetters("ihdr")) ReadImageHeader(in);
    if (box.type == FourLetters("colr")) ReadColor(payload);
    if (box.type == FourLetters("opct")) ReadOpacity(in);
    if (box.type == FourLetters("pclr")) damage = ReadPalette(in, boxes_.palette, warnings_);
    if (box.type == FourLetters("cmap")) damage = ReadMapping(in, boxes_.mapping);
    if (box.type == FourLetters("cdef")) damage = ReadDefinitions(in, boxes_.definitions);
    if (box.type == FourLetters("pxfm")) damage = ReadNumbers(in, boxes_.numbers);
    if (box.type == FourLetters("resc")) metadata_->capture_density = ReadDensity(in);
    if (box.type == FourLetters("resd")) metadata_->display_density = ReadDensity(in);
    if (box.type == FourLetters("lbl ") && labels_.back().empty())
      labels_.back().assign(payload.begin(), payload.end());
    if (box.type == FourLetters("xml ")) ReadXml(payload);
    if (box.type == FourLetters("uuid")) ReadUuid(payload);
    if (!damage.ok()) boxes_.channel_damage = damage;
    return {};
  }

  Status ReadBrand(ByteReader in) {
    const uint32_t brand = in.U32();
    if (brand == FourLetters("jph ")) boxes_.format = FileFormat::kJph;
    if (brand == FourLetters("jpx ") || brand == FourLetters("jpxb") || brand == FourLetters("jpbx"))
      boxes_.format = FileFormat::kJpx;
    return brand == FourLetters("jpm ") ? UnsupportedJpm() : Status();
  }

  void ReadImageHeader(ByteReader in) {
    const ImageHeader header{in.U32(), in.U32(), in.U16(), in.U8()};
    if (!in.overran() && (!boxes_.image_header || in_own_header_)) boxes_.image_header = header;
  }

  // T.801 M.11.7.2: of the boxes that it can use, a reader takes that of the highest precedence, and then the most
  // exact. JP2 sets neither number, so there the first is taken.
  void ReadColor(Bytes payload) {
    const ColorBox box = ReadColorBox(payload);
    if (!color_rank_) boxes_.color_suits_jp2 = box.suits_jp2;
    const std::tuple rank(box.is_usable, in_own_header_, box.precedence, -int64_t{box.inaccuracy});
    if (color_rank_ && rank <= *color_rank_) return;
    color_rank_ = rank;
    boxes_.color = box.colors;
    if (metadata_ != nullptr) metadata_->icc_profile.assign(box.profile.begin(), box.profile.end());
  }

  // T.801 M.11.7.6.
  void ReadOpacity(ByteReader in) {
    const uint8_t type = in.U8();
    if (in.overran()) return;
    if (type > 1) return Warn(warnings_, "the file makes one colour transparent, and that is not applied");
    boxes_.last_role = type == 0 ? ChannelRole::kAlpha : ChannelRole::kPremultipliedAlpha;
  }

  void ReadXml(Bytes payload) {
    metadata_->xml.emplace_back(payload.begin(), payload.end());
    XmlAssociation& association = metadata_->xml_associations.emplace_back();
    uint64_t bytes = 0;
    for (const std::string& label : labels_) bytes += label.empty() ? 0 : sizeof(std::string) + label.size();
    if (bytes > label_allowance_) return Warn(warnings_, "the XML boxes' labels are too long, and some are left out");
    label_allowance_ -= bytes;
    for (const std::string& label : labels_) {
      if (!label.empty()) association.labels.push_back(label);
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
  bool in_own_header_ = false;  // What JPX's codestream and layer headers say overrides the JP2 header.
  std::optional<std::tuple<bool, bool, int32_t, int64_t>> color_rank_;  // That of the best colour box so far.
  std::vector<std::string> labels_;  // Each open association box has one, which is empty until a label box sets it.
  uint64_t label_allowance_;         // Each XML box copies its labels, and the copies may take this many more bytes.
};

}  // namespace

Result<FileStart> RecogniseFile(SourceWindow& window, uint64_t offset) {
  J2K_ASSIGN(const Bytes start, window.View(offset, kSignature.size()));
  const auto begins_like = [&](Bytes magic) {
    return std::equal(start.begin(), start.begin() + std::min(std::ssize(start), std::ssize(magic)), magic.begin());
  };
  if (start.empty()) return Truncated("the file is empty");
  if (begins_like(kStartOfCodestream)) return FileStart::kCodestream;
  if (begins_like(kSignature)) return FileStart::kSignature;
  if (start.size() >= 8 && ByteReader(start.subspan(4)).U32() == FourLetters("jp2c")) return FileStart::kCodestreamBox;
  return Malformed("not a JPEG 2000 file: it has neither a JP2 signature nor an SOC marker");
}

Result<BoxHeader> ReadBoxHeader(SourceWindow& window, uint64_t offset, uint64_t end) {
  J2K_ASSIGN(const Bytes bytes, window.View(offset, std::min<uint64_t>(16, end - offset)));
  ByteReader in(bytes);
  uint64_t length = in.U32();
  BoxHeader box{.type = in.U32(), .begin = offset + 8};
  if (length == 1) {
    length = in.Unsigned(8);
    box.begin += 8;
  }
  if (in.overran()) return Truncated("the box at offset ", offset, " is cut inside its header");
  box.is_open_ended = length == 0;
  if (box.is_open_ended) length = end - offset;
  if (box.type == FourLetters("jp2c")) length = std::max(length, box.begin - offset);
  if (length < box.begin - offset) return Malformed("the box at offset ", offset, " has a length of ", length);
  box.cut = length > end - offset;
  box.end = box.cut ? end : offset + length;
  return box;
}

Result<Boxes> ReadBoxes(const Source& source, const Limits& limits, ImageInfo* metadata, Warnings& warnings) {
  return BoxReader(source, limits, metadata, warnings).Read();
}

}  // namespace j2k
