// Files from real encoders, through the API, against what their manifest expects.
#include <regex.h>

#include <cmath>
#include <numeric>

#include "absl/strings/str_replace.h"
#include "conformance/digest.h"
#include "tests/support/catch.h"
#include "tests/tools/data.h"
#include "tools/imageio/error.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;
using conformance::TableRow;
using imageio::Picture;

// The groups of the first match of `pattern`, with the whole match in front; or nothing. GCC 12 warns about its own
// std::regex under the sanitizers, so this is POSIX's.
Words Match(const std::string& text, const char* pattern) {
  regex_t regex;
  if (regcomp(&regex, pattern, REG_EXTENDED) != 0) FAIL("a bad pattern: " << pattern);
  std::vector<regmatch_t> spans(regex.re_nsub + 1);
  if (regexec(&regex, text.c_str(), spans.size(), spans.data(), 0) != 0) spans.clear();
  regfree(&regex);
  Words groups;
  for (const auto [begin, end] : spans) groups.push_back(begin < 0 ? "" : text.substr(begin, end - begin));
  return groups;
}

// The manifest's lists are of single digits, such as "2,1,0".
Planes Pick(const Planes& planes, const std::string& list) {
  Planes picked;
  for (size_t i = 0; i < list.size(); i += 2) picked.push_back(planes.at(list[i] - '0'));
  return picked;
}

Planes ThroughPalette(const std::vector<int32_t>& indices, const fs::path& file) {
  const std::string bytes = ReadText(file);
  const std::string box = bytes.substr(bytes.find("pclr") + 4);
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(box.at(i)); };
  const int32_t entries = byte(0) << 8 | byte(1);
  const size_t columns = byte(2);
  Planes planes(columns);
  for (size_t c = 0; c < columns; ++c) {
    const int depth = byte(3 + c) + 1;
    REQUIRE(depth <= 8);  // Each entry is one unsigned byte, which one file fills beyond its depth.
    for (const int32_t index : indices) {
      planes[c].push_back(byte(3 + columns + std::min(index, entries - 1) * columns + c));
    }
  }
  return planes;
}

Planes Upsampled(const Picture& raw, const ImageInfo& info) {
  REQUIRE(info.x0 + info.y0 == 0);
  Planes planes(raw.planes.size());
  for (size_t c = 0; c < planes.size(); ++c) {
    const ComponentInfo& component = info.components[c];
    for (size_t i = 0; i < size_t{info.width} * info.height; ++i) {
      planes[c].push_back(
          raw.planes[c].at(i / info.width / component.dy * component.width + i % info.width / component.dx));
    }
  }
  return planes;
}

// IEC 61966-2-1 Amendment 1, for 8 bits.
Planes SyccToRgb(Planes planes) {
  const auto clip = [](double value) { return static_cast<int32_t>(std::clamp(std::round(value), 0.0, 255.0)); };
  for (size_t i = 0; i < planes[0].size(); ++i) {
    const double y = planes[0][i];
    const double cb = planes[1][i] - 128;
    const double cr = planes[2][i] - 128;
    planes[0][i] = clip(y + 1.402 * cr);
    planes[1][i] = clip(y - 0.344136 * cb - 0.714136 * cr);
    planes[2][i] = clip(y + 1.772 * cb);
  }
  return planes;
}

class FieldFile {
 public:
  FieldFile(Backend backend, const fs::path& folder, const TableRow& row)
      : backend_(backend), row_(row), path_(folder / row.Text("file")) {}

  void Check() {
    const std::string& expected = row_.Text("expected");
    if (expected.starts_with("outside Parts 1 and 15")) {
      const Status status = Decode(path_, {}).status;
      CHECK(status.code() == StatusCode::kUnsupported);
      CHECK_THAT(status.message(), HasSubstring("Part 2"));
      return;
    }
    SkipIfTooSlow(backend_, row_);
    const bool may_be_cut = expected.ends_with("says truncated");
    cut_ = expected.starts_with("damaged") || (may_be_cut && !Decode(path_, {}).status.ok());
    if (cut_) CheckRefusedAsTruncated();
    const Picture raw = Components(path_, cut_);
    CHECK(raw.planes.size() == row_.Number<size_t>("components"));
    if (row_.Text("final_picture") != "-") CheckFinalPicture(raw);
    if (may_be_cut && !cut_) CheckLacksOnlyEoc(raw.planes);
    CheckComponents(raw.planes, expected);
  }

 private:
  [[nodiscard]] DecodedImage Decode(const fs::path& path, const DecodeOptions& options,
                                    Layout layout = Layout::kInterleaved) const {
    const std::vector<uint8_t> bytes = ReadFile(path);
    const DecodeRequest request{
        .bytes = bytes, .options = options, .output = {.memory = Memory::kHost, .layout = layout}};
    DecodeTicket ticket = imageio::ValueOf(TestContext(backend_).Submit({&request, 1}));
    return std::move(ticket.Wait()[0]);
  }

  [[nodiscard]] Picture Samples(const DecodedImage& decoded, bool partial) const {
    imageio::Check(decoded.status);
    CHECK(decoded.backend == backend_);
    CHECK(decoded.partial == partial);
    return imageio::ToPicture(decoded.picture.channels, imageio::BandOf(decoded));
  }

  [[nodiscard]] Picture Components(const fs::path& path, bool cut) const {
    return Samples(Decode(path, {.raw_components = true, .allow_truncated = cut}, Layout::kPlanar), cut);
  }

  void CheckRefusedAsTruncated() const {
    const Status status = Decode(path_, {}).status;
    CHECK(status.code() == StatusCode::kTruncated);
    CHECK_THAT(status.message(), HasSubstring("truncated"));
  }

  // A file that the manifest calls cut may decode only if no packet is missing: given an EOC, OpenJPEG must agree.
  void CheckLacksOnlyEoc(const Planes& planes) const {
    const TempDir folder;
    WriteFile(folder / "ended", ReadText(path_) + "\xFF\xD9");
    const auto theirs = DecodeWithOpenJpeg(folder / "ended");
    CHECK(PeakError(planes, theirs) == 0);
  }

  // OpenJPEG drops the earlier layers of every block after a cut. Where the whole file is at hand, it is the measure.
  void CheckNearOpenJpeg(const Planes& planes, int limit) const {
    const Planes peer = DecodeWithOpenJpeg(path_, {"-allow-partial"});
    const fs::path whole_file = path_.parent_path() / absl::StrReplaceAll(row_.Text("file"), {{"_cut", ""}});
    if (cut_ && fs::exists(whole_file)) {
      const Planes whole = Components(whole_file, false).planes;
      CHECK(PeakError(planes, whole) <= std::min<int64_t>(limit, PeakError(peer, whole)));
    } else {
      CHECK(PeakError(planes, peer) <= limit);
    }
  }

  void CheckComponents(const Planes& planes, const std::string& expected) const {
    if (expected == "exact") {
      CHECK(conformance::Sha256(planes) == row_.Text("sha256"));
    } else if (const Words count = Match(expected, "count instead: [A-Za-z]+ differs in ([0-9]+) of"); !count.empty()) {
      const Planes peer = DecodeWithOpenJpeg(path_);
      REQUIRE(PeakError(planes, peer) <= 1);
      CHECK(std::inner_product(planes[0].begin(), planes[0].end(), peer[0].begin(), 0, std::plus(),
                               std::not_equal_to()) <= std::stoi(count[1]));
    } else if (const Words within = Match(expected, "^within ([0-9]+) of OpenJPEG"); !within.empty()) {
      CheckNearOpenJpeg(planes, std::stoi(within[1]));
    } else if (const Words tiles = Match(expected, "first ([0-9]+) tiles are within ([0-9]+) of those of ([^ ]+)");
               !tiles.empty()) {
      const Planes whole = Components(path_.parent_path() / tiles[3], false).planes;
      CHECK(PeakError(FirstTiles(planes, std::stoul(tiles[1])), FirstTiles(whole, std::stoul(tiles[1]))) <=
            std::stoi(tiles[2]));
    } else {
      FAIL("this test does not know the expectation: " << expected);
    }
  }

  // Clears the other tiles.
  [[nodiscard]] Planes FirstTiles(Planes planes, size_t count) const {
    const ImageInfo info = Info();
    for (std::vector<int32_t>& plane : planes) {
      for (size_t i = 0; i < plane.size(); ++i) {
        if (i / info.width / info.tile_height * info.tiles_across + i % info.width / info.tile_width >= count)
          plane[i] = 0;
      }
    }
    return planes;
  }

  void CheckFinalPicture(const Picture& raw) const {
    const std::string& text = row_.Text("final_picture");
    const DecodedImage decoded = Decode(path_, {.allow_truncated = cut_});
    const Picture shown = Samples(decoded, cut_);
    const ColorSpace space = decoded.picture.color_space;
    if (text.starts_with("sYCC")) {
      CHECK(space == ColorSpace::kSrgb);
      CHECK(PeakError(shown.planes, SyccToRgb(Upsampled(raw, Info()))) <= 1);
    } else if (const Words palette = Match(text, "palette columns ([0-9,]+) looked up with component 0");
               !palette.empty()) {
      CHECK(PeakError(shown.planes, Pick(ThroughPalette(raw.planes[0], path_), palette[1])) == 0);
    } else if (const Words order = Match(text, "^([A-Za-z])[A-Za-z,]*([A-Za-z]) = components ([0-9](,[0-9])*)");
               !order.empty()) {
      CHECK(PeakError(shown.planes, Pick(raw.planes, order[3])) == 0);
      CHECK((shown.channels.back().role == ChannelRole::kAlpha) == (order[2] == "A"));
      const ColorSpace rgb = Info().icc_profile.empty() ? ColorSpace::kSrgb : ColorSpace::kIcc;
      CHECK(space == (order[1] == "C" ? ColorSpace::kCmyk : order[1] == "L" ? ColorSpace::kLab : rgb));
    } else if (text.starts_with("colr says sRGB")) {
      CHECK(PeakError(shown.planes, Upsampled(raw, Info())) == 0);
    } else if (!Match(text, "^grey|in codestream order|raw channels").empty()) {
      CHECK(PeakError(shown.planes, raw.planes) == 0);
      if (text.starts_with("grey")) CHECK(space == ColorSpace::kGray);
    } else {
      FAIL("this test does not know the final picture: " << text);
    }
  }

  [[nodiscard]] ImageInfo Info() const { return imageio::ValueOf(Image::OpenFile(path_)).info(); }

  Backend backend_;
  const TableRow& row_;
  fs::path path_;
  bool cut_ = false;
};

TEST_CASE("every field file gives its expected result", "[field]") {
  const fs::path folder = DataFolder("field");
  for (const TableRow& row : ReadManifest(folder)) {
    for (const Backend backend : TestBackends()) {
      DYNAMIC_SECTION(row.Text("file") << ' ' << BackendFlag(backend)) { FieldFile(backend, folder, row).Check(); }
    }
  }
}

}  // namespace
}  // namespace j2k::test
