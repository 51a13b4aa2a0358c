#include "tools/imageio/tiff_metadata.h"

#include <tiff.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "tools/imageio/error.h"
#include "tools/imageio/position.h"

namespace j2k::imageio {
namespace {

struct TagRange {
  uint16_t first;
  uint16_t last = first;
};

// The tags of a page that describe its picture, and so are kept as Exif.
constexpr TagRange kDescriptiveTags[] = {{TIFFTAG_DOCUMENTNAME, TIFFTAG_MODEL},
                                         {TIFFTAG_ORIENTATION},
                                         {TIFFTAG_PAGENAME, TIFFTAG_YPOSITION},
                                         {TIFFTAG_SOFTWARE, TIFFTAG_DATETIME},
                                         {TIFFTAG_ARTIST, TIFFTAG_HOSTCOMPUTER},
                                         {TIFFTAG_TARGETPRINTER},
                                         {18246, 18249},  // Windows' rating.
                                         {TIFFTAG_COPYRIGHT},
                                         {EXIFTAG_EXPOSURETIME, EXIFTAG_FNUMBER},  // TIFF/EP has these in the page.
                                         {EXIFTAG_DATETIMEORIGINAL, EXIFTAG_DATETIMEDIGITIZED},
                                         {40091, 40095},  // Windows' title, comment, author, keywords and subject.
                                         {EXIFTAG_IMAGEUNIQUEID},
                                         {TIFFTAG_GDAL_METADATA, TIFFTAG_GDAL_NODATA}};

// The tags that say how a page's samples are stored and what they mean. The reader acts on them, or they are of no
// use once the samples have been read.
constexpr TagRange kStorageTags[] = {{TIFFTAG_SUBFILETYPE, TIFFTAG_FILLORDER},
                                     {TIFFTAG_STRIPOFFSETS},
                                     {TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_PLANARCONFIG},
                                     {TIFFTAG_FREEOFFSETS, TIFFTAG_FREEBYTECOUNTS},
                                     {TIFFTAG_GROUP3OPTIONS, TIFFTAG_TRANSFERFUNCTION},
                                     {TIFFTAG_PREDICTOR, TIFFTAG_INKSET},
                                     {TIFFTAG_NUMBEROFINKS},
                                     {TIFFTAG_EXTRASAMPLES, TIFFTAG_SMAXSAMPLEVALUE},
                                     {TIFFTAG_JPEGTABLES},
                                     {TIFFTAG_JPEGPROC, TIFFTAG_REFERENCEBLACKWHITE},
                                     {TIFFTAG_MATTEING, TIFFTAG_TILEDEPTH},
                                     {TIFFTAG_ICCPROFILE},
                                     {TIFFTAG_LERC_PARAMETERS}};

struct FieldTag {
  uint16_t tag;
  uint16_t type;
  std::vector<uint8_t> Metadata::* field;
};

constexpr FieldTag kFieldTags[] = {{TIFFTAG_XMLPACKET, TIFF_BYTE, &Metadata::xmp},
                                   {TIFFTAG_RICHTIFFIPTC, TIFF_UNDEFINED, &Metadata::iptc},
                                   {TIFFTAG_PHOTOSHOP, TIFF_BYTE, &Metadata::photoshop}};

bool IsAmong(std::span<const TagRange> ranges, uint16_t tag) {
  return std::ranges::any_of(ranges, [&](TagRange range) { return tag >= range.first && tag <= range.last; });
}

TiffDirectory DescriptivePart(const TiffDirectory& directory) {
  TiffDirectory part{.children = directory.children};
  for (const auto& [tag, entry] : directory.entries) {
    if (IsAmong(kDescriptiveTags, tag) && !entry.bytes.empty()) part.entries[tag] = entry;
  }
  return part;
}

// Gives nothing if the data is damaged.
std::optional<TiffDirectory> ParseExif(std::span<const uint8_t> exif) {
  if (exif.empty()) return TiffDirectory();
  try {
    return ParseTiff(exif);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Data that has none of the tags keeps its bytes.
void EraseExifTags(std::initializer_list<uint16_t> tags, std::vector<uint8_t>& exif) {
  std::optional<TiffDirectory> directory = ParseExif(exif);
  if (!directory) return;
  size_t erased = 0;
  if (DescribesLayout(directory->Text(TIFFTAG_IMAGEDESCRIPTION))) {
    erased += directory->entries.erase(TIFFTAG_IMAGEDESCRIPTION);
  }
  for (const uint16_t tag : tags) {
    erased += directory->entries.erase(tag);
    for (TiffDirectory& child : directory->children) erased += child.entries.erase(tag);
  }
  if (erased == 0) return;
  exif = directory->entries.empty() && directory->children.empty() ? std::vector<uint8_t>() : SerializeTiff(*directory);
}

void AddTextTag(const KeyedText& note, TiffDirectory& page) {
  constexpr std::pair<std::string_view, uint16_t> kKeywordTags[] = {{"Title", TIFFTAG_DOCUMENTNAME},
                                                                    {"Description", TIFFTAG_IMAGEDESCRIPTION},
                                                                    {"Software", TIFFTAG_SOFTWARE},
                                                                    {"Author", TIFFTAG_ARTIST},
                                                                    {"Copyright", TIFFTAG_COPYRIGHT}};
  for (const auto& [keyword, tag] : kKeywordTags) {
    if (note.keyword != keyword || (page.entries.contains(tag) && page.Text(tag) != note.text)) continue;
    page.entries[tag] = TiffEntry::OfText(note.text);
    return;
  }
  const auto [description, added] = page.entries.emplace(TIFFTAG_IMAGEDESCRIPTION, TiffEntry::OfText(note.Line()));
  if (!added) description->second = TiffEntry::OfText(page.Text(TIFFTAG_IMAGEDESCRIPTION) + "\n" + note.Line());
}

}  // namespace

LabEncoding TiffLabEncoding(uint32_t depth) {
  const uint32_t range = depth == 8 ? 255 : 256;
  const uint32_t half = 1U << (depth - 1);
  return {.range = {100, range, range}, .offset = {0, half, half}};
}

bool IsMetadataTag(uint16_t tag) {
  return IsAmong(kDescriptiveTags, tag) || IsPositionTag(tag) || tag == TIFFTAG_EXIFIFD || tag == TIFFTAG_GPSIFD ||
         std::ranges::count(kFieldTags, tag, &FieldTag::tag) != 0;
}

Metadata MetadataOfTags(const TiffDirectory& page) {
  constexpr size_t kMostTagsNamed = 20;
  Metadata metadata{.position = PositionOf(page)};
  for (const FieldTag& place : kFieldTags) {
    (metadata.*place.field).assign(page.Bytes(place.tag).begin(), page.Bytes(place.tag).end());
  }
  TiffDirectory exif = DescriptivePart(page);
  if (exif.Number(TIFFTAG_ORIENTATION) == ORIENTATION_TOPLEFT) exif.entries.erase(TIFFTAG_ORIENTATION);
  if (!exif.entries.empty() || !exif.children.empty()) metadata.exif = SerializeTiff(exif);

  std::vector<std::string> unknown;
  for (const auto& [tag, entry] : page.entries) {
    if (entry.count == 0 || IsAmong(kStorageTags, tag) || (IsMetadataTag(tag) && !entry.bytes.empty())) continue;
    if (unknown.size() <= kMostTagsNamed)
      unknown.push_back(unknown.size() < kMostTagsNamed ? std::to_string(tag) : "...");
  }
  if (!unknown.empty())
    metadata.others.push_back("unknown or damaged TIFF tags (" + absl::StrJoin(unknown, ", ") + ")");
  return metadata;
}

std::vector<std::string> AddMetadata(const Metadata& metadata, TiffDirectory& page) {
  std::vector<std::string> lost =
      WithoutPlace(metadata, {.position = true, .xmp_and_exif = true, .iptc_and_photoshop = true, .texts = true});
  if (const std::optional<TiffDirectory> exif = ParseExif(metadata.exif)) {
    TiffDirectory part = DescriptivePart(*exif);
    page.entries.merge(part.entries);
    page.children = std::move(part.children);
  } else {
    lost.emplace_back("damaged Exif");
  }
  page.entries.insert(metadata.position.entries.begin(), metadata.position.entries.end());
  for (const FieldTag& place : kFieldTags)
    page.entries[place.tag] = TiffEntry::OfBytes(place.type, metadata.*place.field);
  for (const KeyedText& note : metadata.texts) AddTextTag(note, page);
  return lost;
}

bool DescribesLayout(const std::string& description) {
  return description.starts_with("ImageJ=") || description.starts_with("{\"shape\":") ||
         absl::StrContains(description, "<OME");
}

void DropExifPrefix(std::vector<uint8_t>& exif) {
  constexpr uint8_t kPrefix[] = {'E', 'x', 'i', 'f', 0, 0};
  if (exif.size() >= std::size(kPrefix) && std::equal(kPrefix, std::end(kPrefix), exif.begin())) {
    exif.erase(exif.begin(), exif.begin() + std::ssize(kPrefix));
  }
}

bool DescribesPicture(std::span<const uint8_t> exif) {
  std::optional<TiffDirectory> directory = ParseExif(exif);
  if (!directory) return true;
  directory->entries.erase(TIFFTAG_SOFTWARE);
  const std::string description = directory->Text(TIFFTAG_IMAGEDESCRIPTION);
  if (description.starts_with("{\"shape\":") && description.ends_with("]}")) {
    directory->entries.erase(TIFFTAG_IMAGEDESCRIPTION);
  }
  return !directory->entries.empty() || !directory->children.empty();
}

bool AsksToTurn(std::span<const uint8_t> exif) {
  const double orientation = ParseExif(exif).value_or(TiffDirectory()).Number(TIFFTAG_ORIENTATION);
  return orientation > ORIENTATION_TOPLEFT && orientation <= ORIENTATION_LEFTBOT;
}

void ForgetSize(std::vector<uint8_t>& exif) {
  EraseExifTags({TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH, TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION, TIFFTAG_XPOSITION,
                 TIFFTAG_YPOSITION, EXIFTAG_PIXELXDIMENSION, EXIFTAG_PIXELYDIMENSION, EXIFTAG_FOCALPLANEXRESOLUTION,
                 EXIFTAG_FOCALPLANEYRESOLUTION, EXIFTAG_SUBJECTAREA, EXIFTAG_SUBJECTLOCATION},
                exif);
}

void ForgetSamples(std::vector<uint8_t>& exif) {
  EraseExifTags({EXIFTAG_COLORSPACE, TIFFTAG_GDAL_METADATA, TIFFTAG_GDAL_NODATA}, exif);
}

}  // namespace j2k::imageio
