#include "tools/imageio/metadata.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/position.h"
#include "tools/imageio/text.h"
#include "tools/imageio/tiff_metadata.h"

namespace j2k::imageio {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kGeoJp2Uuid = "\xb1\x4b\xf8\xbd\x08\x3d\x4b\x43\xa5\xae\x8c\xd7\xd5\xa6\xce\x03"sv;
// This box is our own, for a note that no comment can hold. It has the keyword, a NUL and the text, in UTF-8.
constexpr std::string_view kTextUuid = "\x40\x86\xb0\x73\xcd\xee\x42\xa1\xba\xfd\x1c\x09\xa0\xae\x99\x93"sv;

// The UUID boxes whose bytes are a field of Metadata, as ExifTool knows them. A field is written to its first box.
constexpr std::pair<std::string_view, std::vector<uint8_t> Metadata::*> kFieldBoxes[] = {
    {"\xbe\x7a\xcf\xcb\x97\xa9\x42\xe8\x9c\x71\x99\x94\x91\xe3\xaf\xac"sv, &Metadata::xmp},
    {"JpgTiffExif->JP2"sv, &Metadata::exif},
    {"\x05\x37\xcd\xab\x9d\x0c\x44\x31\xa7\x2a\xfa\x56\x1f\x2a\x11\x3e"sv, &Metadata::exif},
    {"\x33\xc7\xa4\xd2\xb8\x1d\x47\x23\xa0\xba\xf1\xa3\xe0\x97\xad\x38"sv, &Metadata::iptc},
    {"\x09\xa1\x4e\x97\xc0\xb4\x42\xe0\xbe\xbf\x36\xdf\x6f\x0c\xe3\x6f"sv, &Metadata::iptc},
    {"\x2c\x4c\x01\x00\x85\x04\x40\xb9\xa0\x3e\x56\x21\x48\xd6\xdf\xeb"sv, &Metadata::photoshop}};

constexpr size_t kMostCommentBytes = 65531;  // T.800 A.9.2.
constexpr size_t kLongestKeyword = 79;       // PNG 11.3.3.

// Whether the comment is an encoder's note on its own work, which would be untrue of any other file.
bool IsEncoderNote(std::string_view text) {
  constexpr std::string_view kStarts[] = {"Created by OpenJPEG", "Created by GDCM", "Created by Grok",
                                          "Created by: JJ2000",  "Creator: JasPer", "Kakadu-",
                                          "Kdu-Layer-Info:",     "OpenJPH Ver",     "Lavc"};
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return text.starts_with(start); });
}

KeyedText TextOfLine(const std::string& line) {
  const size_t colon = line.find(": ");
  if (colon == line.npos || !IsKeyword(line.substr(0, colon))) return {.text = line};
  return {.keyword = line.substr(0, colon), .text = line.substr(colon + 2)};
}

void ReadComments(const std::vector<Comment>& comments, Metadata& metadata) {
  for (const Comment& comment : comments) {
    const std::string text = comment.bytes.substr(0, comment.bytes.find_last_not_of('\0') + 1);
    if (text.empty() || IsEncoderNote(text)) continue;
    if (comment.is_text && text.find('\0') == text.npos) {
      metadata.texts.push_back(TextOfLine(Latin9ToUtf8(text)));
    } else {
      metadata.others.emplace_back("a binary comment");
    }
  }
}

// Returns whether the box is understood.
bool ReadUuidBox(const UuidBox& box, Metadata& metadata) {
  const std::string id(box.id.begin(), box.id.end());
  for (const auto& [uuid, field] : kFieldBoxes) {
    if (id != uuid || (!(metadata.*field).empty() && metadata.*field != box.bytes)) continue;
    metadata.*field = box.bytes;
    return true;
  }
  if (id == kTextUuid) {
    const auto end = std::ranges::find(box.bytes, 0);
    if (std::ranges::count(box.bytes, 0) != 1) return false;
    metadata.texts.push_back({.keyword = {box.bytes.begin(), end}, .text = {end + 1, box.bytes.end()}});
    return true;
  }
  if (id != kGeoJp2Uuid || !metadata.position.entries.empty()) return false;
  try {
    metadata.position = PositionOf(ParseTiff(box.bytes));
    return true;
  } catch (const Error&) {
    return false;
  }
}

void ReadXmlBox(const std::string& xml, Metadata& metadata) {
  if (absl::StrContains(xml, "RectifiedGrid")) {
    if (!metadata.position.entries.empty()) return;  // A GeoJP2 box has said the same.
    metadata.position = PositionFromGml(xml).value_or(TiffDirectory());
    if (metadata.position.entries.empty()) metadata.others.emplace_back("the position in GML");
  } else if (metadata.xmp.empty() && absl::StrContains(xml, "adobe:ns:meta/")) {
    metadata.xmp.assign(xml.begin(), xml.end());
  } else {
    metadata.others.emplace_back("an XML box");
  }
}

UuidBox MakeUuidBox(std::string_view id, std::vector<uint8_t> bytes) {
  UuidBox box{.bytes = std::move(bytes)};
  std::ranges::copy(id, box.id.begin());
  return box;
}

// Returns whether the note has found a place.
bool AddText(const KeyedText& note, bool has_boxes, EncodeOptions& options) {
  const std::string line = note.Line();
  const std::optional<std::string> bytes = line.size() <= kMostCommentBytes ? Utf8ToLatin9(line) : std::nullopt;
  if (bytes && !bytes->empty()) {
    options.comments.push_back({.bytes = *bytes});
    return true;
  }
  const std::string joined = note.keyword + '\0' + note.text;
  if (has_boxes) options.uuids.push_back(MakeUuidBox(kTextUuid, {joined.begin(), joined.end()}));
  return has_boxes;
}

}  // namespace

bool IsKeyword(std::string_view word) {
  return !word.empty() && word.size() <= kLongestKeyword && word.front() != ' ' && word.back() != ' ' &&
         std::ranges::all_of(word, [](char c) { return c >= ' ' && c <= '~'; }) && word.find("  ") == word.npos;
}

std::string KeyedText::Line() const { return keyword == kCommentKeyword ? text : keyword + ": " + text; }

std::vector<std::string> WithoutPlace(const Metadata& metadata, MetadataPlaces places) {
  std::vector<std::string> names;
  const auto add = [&](bool lost, const std::string& name) {
    if (lost && std::ranges::count(names, name) == 0) names.push_back(name);
  };
  add(!places.position && !metadata.position.entries.empty(), "the position (GeoTIFF)");
  add(!places.xmp_and_exif && !metadata.xmp.empty(), "XMP");
  add(!places.xmp_and_exif && DescribesPicture(metadata.exif), "Exif");
  add(!places.iptc_and_photoshop && !metadata.iptc.empty(), "IPTC");
  add(!places.iptc_and_photoshop && !metadata.photoshop.empty(), "Photoshop's resources");
  add(!places.texts && !metadata.texts.empty(), "text comments");
  for (const std::string& other : metadata.others) add(true, other);
  return names;
}

uint64_t ByteCount(const Metadata& metadata) {
  uint64_t bytes = metadata.xmp.size() + metadata.exif.size() + metadata.iptc.size() + metadata.photoshop.size();
  for (const auto& [tag, entry] : metadata.position.entries) bytes += entry.bytes.size();
  for (const KeyedText& note : metadata.texts) bytes += note.text.size();
  return bytes;
}

Metadata MetadataOf(const ImageInfo& image) {
  constexpr size_t kMostBoxesNamed = 4;
  Metadata metadata;
  for (const UuidBox& box : image.uuids) {
    if (ReadUuidBox(box, metadata)) continue;
    const std::string id = absl::BytesToHexString(std::string(box.id.begin(), box.id.end()));
    metadata.others.push_back(metadata.others.size() < kMostBoxesNamed ? "the UUID box " + id : "further UUID boxes");
  }
  DropExifPrefix(metadata.exif);
  for (const std::string& xml : image.xml) ReadXmlBox(xml, metadata);
  ReadComments(image.comments, metadata);
  return metadata;
}

std::vector<std::string> AddMetadata(const Metadata& metadata, bool has_boxes, EncodeOptions& options) {
  bool all_texts = true;
  for (const KeyedText& note : metadata.texts) all_texts = AddText(note, has_boxes, options) && all_texts;
  if (has_boxes) {
    if (!metadata.position.entries.empty()) {
      options.uuids.push_back(MakeUuidBox(kGeoJp2Uuid, GeoJp2Of(metadata.position)));
    }
    std::vector<uint8_t> Metadata::* written = nullptr;
    for (const auto& [uuid, field] : kFieldBoxes) {
      if (std::exchange(written, field) == field || (metadata.*field).empty()) continue;
      options.uuids.push_back(MakeUuidBox(uuid, metadata.*field));
    }
  }
  return WithoutPlace(
      metadata,
      {.position = has_boxes, .xmp_and_exif = has_boxes, .iptc_and_photoshop = has_boxes, .texts = all_texts});
}

}  // namespace j2k::imageio
