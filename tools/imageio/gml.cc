// Finding the position in a GMLJP2 document (OGC 05-047r3 and 08-085), with Expat.
#include <expat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <exception>
#include <memory>
#include <new>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "tools/imageio/position.h"
#include "tools/imageio/text.h"

namespace j2k::imageio {
namespace {

using GmlPair = std::array<double, 2>;

constexpr char kNamespaceEnd = '|';

// The texts of the first RectifiedGrid.
struct GmlGrid {
  std::string system;
  std::string origin;
  std::vector<std::string> offsets;
};

class GmlWalker {
 public:
  std::optional<GmlGrid> Walk(std::string_view xml) {
    const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
        XML_ParserCreateNS(nullptr, kNamespaceEnd), XML_ParserFree);
    if (!parser) throw std::bad_alloc();
    parser_ = parser.get();
    XML_SetUserData(parser_, this);
    XML_SetElementHandler(parser_, Handle<&GmlWalker::Start>, Handle<&GmlWalker::End>);
    XML_SetCharacterDataHandler(parser_, Handle<&GmlWalker::Characters>);
    // What follows the grid does not matter, and is often a NUL that XML does not allow.
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the next argument is the size.
    XML_Parse(parser_, xml.data(), static_cast<int>(std::min<size_t>(xml.size(), INT_MAX)), XML_TRUE);
    if (failure_) std::rethrow_exception(failure_);
    return ended_ ? std::optional(grid_) : std::nullopt;
  }

 private:
  // No exception may pass through Expat.
  template <auto kMember, class... Arguments>
  static void Handle(void* data, Arguments... arguments) {
    auto& walker = *static_cast<GmlWalker*>(data);
    try {
      if (!walker.ended_) (walker.*kMember)(arguments...);
    } catch (const std::exception&) {
      walker.failure_ = std::current_exception();
      XML_StopParser(walker.parser_, XML_FALSE);
    }
  }

  static std::string_view LocalName(std::string_view name) { return name.substr(name.rfind(kNamespaceEnd) + 1); }

  void Start(const XML_Char* name, const XML_Char** attributes) {
    inside_ = inside_ || LocalName(name) == "RectifiedGrid";
    text_.clear();
    for (; inside_ && *attributes != nullptr; attributes += 2) {
      if (LocalName(attributes[0]) == "srsName" && grid_.system.empty()) grid_.system = attributes[1];
    }
  }

  void Characters(const XML_Char* text, int size) {
    if (inside_) text_.append(text, size);
  }

  void End(const XML_Char* name) {
    if (!inside_) return;
    if (LocalName(name) == "pos") grid_.origin = text_;
    if (LocalName(name) == "offsetVector") grid_.offsets.push_back(text_);
    ended_ = LocalName(name) == "RectifiedGrid";
  }

  XML_Parser parser_ = nullptr;
  std::exception_ptr failure_;
  bool inside_ = false;
  bool ended_ = false;
  std::string text_;
  GmlGrid grid_;
};

std::optional<GmlPair> ParseGmlPair(const std::string& text) {
  const std::vector<std::string> words = absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  if (words.size() < 2) return std::nullopt;
  const std::optional<double> first = ParseNumber<double>(words[0]);
  const std::optional<double> second = ParseNumber<double>(words[1]);
  if (!first || !second || !std::isfinite(*first + *second)) return std::nullopt;
  return GmlPair{*first, *second};
}

// Reads names such as urn:ogc:def:crs:EPSG::32629 and http://www.opengis.net/def/crs/EPSG/0/4326.
std::optional<uint16_t> EpsgCode(const std::string& system) {
  constexpr uint16_t kLastCode = 32766;  // GeoTIFF keeps the higher ones for private use.
  if (!absl::StrContains(system, "EPSG") && !absl::StrContains(system, "epsg")) return std::nullopt;
  if (system.find_first_of(",&") != std::string::npos) return std::nullopt;  // It is a compound of several.
  const std::optional<uint16_t> code = ParseNumber<uint16_t>(system.substr(system.find_last_of(":/#") + 1));
  return code && *code <= kLastCode ? code : std::nullopt;
}

}  // namespace

std::optional<TiffDirectory> PositionFromGml(std::string_view xml) {
  const std::optional<GmlGrid> grid = GmlWalker().Walk(xml);
  if (!grid || grid->offsets.size() != 2) return std::nullopt;
  const std::optional<uint16_t> code = EpsgCode(grid->system);
  std::optional<GmlPair> centre = ParseGmlPair(grid->origin);
  std::optional<GmlPair> column = ParseGmlPair(grid->offsets[0]);
  std::optional<GmlPair> row = ParseGmlPair(grid->offsets[1]);
  if (!code || !centre || !column || !row) return std::nullopt;

  // GML keeps each system's own order of axes, and GeoTIFF always has east first. A picture is no mirror image of the
  // ground, so the handedness of its grid tells the order. It is trusted only while north is roughly up.
  const bool north_first = (*column)[0] * (*row)[1] - (*column)[1] * (*row)[0] >= 0;
  if (north_first) {
    for (GmlPair* pair : {&*centre, &*column, &*row}) std::ranges::reverse(*pair);
  }
  if (!((*column)[0] > std::abs((*column)[1]) && -(*row)[1] > std::abs((*row)[0]))) return std::nullopt;

  // Only EPSG's database knows a code's kind. Coordinates too large for degrees are projected, and the classic
  // geographic systems have the codes from 4001 to 4999.
  const bool may_be_degrees = std::abs((*centre)[0]) <= 360 && std::abs((*centre)[1]) <= 90;
  if (may_be_degrees && *code / 1000 != 4) return std::nullopt;
  return PositionOfGrid({.x = (*centre)[0] - ((*column)[0] + (*row)[0]) / 2,
                         .y = (*centre)[1] - ((*column)[1] + (*row)[1]) / 2,
                         .column = {(*column)[0], (*column)[1]},
                         .row = {(*row)[0], (*row)[1]}},
                        *code, may_be_degrees);
}

}  // namespace j2k::imageio
