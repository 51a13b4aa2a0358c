#include "src/formats/tiff_metadata.h"

#include <expat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "src/base/errors.h"
#include "src/base/guard.h"

namespace j2k::formats {
namespace {

using TiffProperties = std::map<std::string, std::string>;

constexpr size_t kMostTiffProperties = 256;

// Aperio's description is a heading, and then fields such as "|MPP = 0.499".
void AddAperioFields(const std::string& description, TiffProperties& properties) {
  const size_t start = description.find('|');
  if (start == std::string::npos) return;
  for (const absl::string_view field : absl::StrSplit(absl::string_view(description).substr(start + 1), '|')) {
    const size_t equals = field.find('=');
    if (equals == absl::string_view::npos || properties.size() >= kMostTiffProperties) continue;
    properties.emplace(absl::StrCat("aperio.", absl::StripAsciiWhitespace(field.substr(0, equals))),
                       std::string(absl::StripAsciiWhitespace(field.substr(equals + 1))));
  }
}

// Whether the attributes of a Pixels element give another size than the page's, as those of a label do.
bool IsOfOtherPicture(const char** attributes, const TiffPage& page) {
  for (; *attributes != nullptr; attributes += 2) {
    const std::string_view name = attributes[0];
    uint32_t size = 0;
    if ((name != "SizeX" && name != "SizeY") || !absl::SimpleAtoi(attributes[1], &size)) continue;
    if (size != (name == "SizeX" ? page.width : page.height)) return true;
  }
  return false;
}

// Adds the attributes of the page's Pixels element. Expat opens no external entity unless it is given a handler for it.
void AddOmePixels(const std::string& description, const TiffPage& page, TiffProperties& properties) {
  struct Search {
    std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser;
    const TiffPage& page;
    TiffProperties& properties;
  } search{{XML_ParserCreate(nullptr), XML_ParserFree}, page, properties};
  if (search.parser == nullptr || description.size() > INT_MAX) return;
  XML_SetUserData(search.parser.get(), &search);
  // OME-XML has no DTD, and without one there is no entity to expand.
  XML_SetStartDoctypeDeclHandler(search.parser.get(), [](void* data, const char*, const char*, const char*, int) {
    XML_StopParser(static_cast<Search*>(data)->parser.get(), XML_FALSE);
  });
  XML_SetStartElementHandler(search.parser.get(), [](void* data, const char* name, const char** attributes) {
    if (std::string_view(name) != "Pixels" && !absl::EndsWith(name, ":Pixels")) return;
    Search& found = *static_cast<Search*>(data);
    if (IsOfOtherPicture(attributes, found.page)) return;
    XML_StopParser(found.parser.get(), XML_FALSE);
    (void)Guarded([&] {
      for (; *attributes != nullptr && found.properties.size() < kMostTiffProperties; attributes += 2) {
        found.properties.emplace(absl::StrCat("ome.", attributes[0]), attributes[1]);
      }
      return Status();
    });
  });
  XML_Parse(search.parser.get(), description.data(), static_cast<int>(description.size()), XML_TRUE);
}

// Gives the length that a property holds, in the unit that its fellow names, as microns.
std::optional<double> MicronsIn(const TiffProperties& properties, const std::string& name) {
  static constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({
      {"pm", 1e-6},
      {"\xC3\x85", 1e-4},
      {"nm", 1e-3},
      {"\xC2\xB5m", 1},
      {"\xCE\xBCm", 1},
      {"um", 1},
      {"mm", 1e3},
      {"cm", 1e4},
      {"in", 25400},
      {"m", 1e6},
  });
  const auto value = properties.find(name);
  double length = 0;
  if (value == properties.end() || !absl::SimpleAtod(value->second, &length)) return std::nullopt;
  if (const auto unit = properties.find(name + "Unit"); unit != properties.end()) {
    const auto* known = std::ranges::find_if(kUnits, [&](const auto& entry) { return entry.first == unit->second; });
    if (known == kUnits.end()) return std::nullopt;
    length *= known->second;
  }
  return length > 0 && std::isfinite(length) ? std::optional(length) : std::nullopt;
}

bool HoldsOmeXml(const std::string& description) {
  return absl::StrContains(description, "<OME") ||
         absl::EndsWith(absl::StripTrailingAsciiWhitespace(description), ":OME>");
}

}  // namespace

TiffWriter WriterOf(const TiffNotes& notes) {
  if (absl::StartsWith(notes.description, "Aperio")) return TiffWriter::kAperio;
  if (HoldsOmeXml(notes.description) || absl::StrContains(notes.software, "Bio-Formats"))
    return TiffWriter::kBioFormats;
  return TiffWriter::kOther;
}

void DescribeTiff(const TiffNotes& notes, const TiffPage& page, ContainerInfo& info) {
  TiffProperties& properties = info.properties;
  properties["tiff.compression"] = absl::StrCat(page.compression);
  properties["tiff.orientation"] = absl::StrCat(page.orientation);
  if (page.photometric) properties["tiff.photometric"] = absl::StrCat(*page.photometric);
  if (!notes.description.empty()) properties["tiff.description"] = notes.description;
  if (!notes.software.empty()) properties["tiff.software"] = notes.software;
  if (WriterOf(notes) == TiffWriter::kAperio) {
    AddAperioFields(notes.description, properties);
  } else if (HoldsOmeXml(notes.description)) {
    AddOmePixels(notes.description, page, properties);
  }

  info.icc_profile = notes.icc_profile;
  info.microns_per_pixel = notes.microns_per_pixel;
  if (const auto microns = MicronsIn(properties, "aperio.MPP")) info.microns_per_pixel = {*microns, *microns};
  if (const auto x = MicronsIn(properties, "ome.PhysicalSizeX")) {
    info.microns_per_pixel = {*x, MicronsIn(properties, "ome.PhysicalSizeY").value_or(*x)};
  }
}

}  // namespace j2k::formats
