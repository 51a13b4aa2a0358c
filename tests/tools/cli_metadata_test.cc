// Metadata on its way through j2k-cli encode and decode.
#include <tiffio.h>

#include "tests/tools/encode_fixture.h"
#include "tools/imageio/position.h"

namespace j2k::test {
namespace {

using imageio::TiffDirectory;
using imageio::TiffEntry;
using Numbers = std::vector<double>;

constexpr uint16_t kPixelScale = 33550;
constexpr uint16_t kTiePoints = 33922;
constexpr uint16_t kTransformation = 34264;
constexpr uint16_t kGeoKeys = 34735;

std::vector<uint8_t> BytesIn(std::string_view text) { return {text.begin(), text.end()}; }

// The values of a tag that libtiff does not know, as libtiff reads them.
template <class T = double>
std::vector<T> TagOf(const std::filesystem::path& path, uint16_t tag) {
  const TIFFErrorHandler handler = TIFFSetWarningHandler(nullptr);
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(TIFFOpen(path.c_str(), "r"), TIFFClose);
  TIFFSetWarningHandler(handler);
  REQUIRE(tiff);
  uint32_t count = 0;
  T* values = nullptr;
  TIFFGetField(tiff.get(), tag, &count, &values);
  return {values, values + count};
}

struct MetadataFixture : EncodeFixture {
  void PutWith(const std::string& name, imageio::Metadata metadata, std::optional<PixelDensity> density = {}) const {
    const imageio::Picture picture = Noise({{48, 32, 8}});
    imageio::Header header = HeaderOf(picture);
    header.metadata = std::move(metadata);
    header.density = density;
    Save(name, picture, header);
  }

  // Decodes out/a.jph.
  std::filesystem::path Back(const std::string& name, const Words& flags = {}) const {
    return Decoded("../out/a.jph", name, flags + Words{"--force"});
  }
};

imageio::Metadata EveryKind() {
  TiffDirectory exif{.entries = {{TIFFTAG_MAKE, TiffEntry::OfText("Maker")}}};
  exif.children.push_back({.entries = {{EXIFTAG_EXPOSURETIME, TiffEntry::OfNumbers(TIFF_RATIONAL, {1.0 / 250})},
                                       {EXIFTAG_PIXELXDIMENSION, TiffEntry::OfNumbers(TIFF_SHORT, {48})}},
                           .parent_tag = TIFFTAG_EXIFIFD});
  return {.position = imageio::PositionOfGrid({500, 900, {10, 0}, {0, -20}}, 32633, false),
          .xmp = BytesIn("<x:xmpmeta>\xC3\xA9</x:xmpmeta>"),
          .exif = imageio::SerializeTiff(exif),
          .iptc = {0x1C, 2, 0x74, 0, 1, 'c'},
          .photoshop = BytesIn("8BIM")};
}

TEST_CASE_METHOD(MetadataFixture, "a TIFF's metadata comes back whole, or a warning names it", "[cli]") {
  const imageio::Metadata metadata = EveryKind();
  PutWith("a.tif", metadata, PixelDensity{300 / 0.0254, 600.5 / 0.0254});
  CHECK(InfoOf(Encoded("a.tif", "a.jph")).uuids.size() == 5);
  CHECK((ReadFile(Back("a.tif")) == ReadFile(in / "a.tif")));
  CHECK(TagOf<uint8_t>(out / "a.tif", TIFFTAG_XMLPACKET) == metadata.xmp);
  CHECK(TagOf<uint8_t>(out / "a.tif", TIFFTAG_RICHTIFFIPTC) == metadata.iptc);
  const TiffDirectory page = imageio::ParseTiff(ReadFile(out / "a.tif"));
  CHECK(std::ranges::equal(page.Bytes(TIFFTAG_XRESOLUTION), std::vector<uint8_t>{44, 1, 0, 0, 1, 0, 0, 0}));
  CHECK(page.Number(TIFFTAG_YRESOLUTION) == 600.5);
  CHECK(page.children.at(0).Number(EXIFTAG_EXPOSURETIME) == 1.0 / 250);

  ExpectError(Decode("../out/a.jph", "a.png"), 0,
              "no place for it: the position (GeoTIFF); IPTC; Photoshop's resources\n");
  const imageio::Metadata in_png = Load(ReadText(out / "a.png")).header.metadata;
  CHECK(in_png.xmp == metadata.xmp);
  CHECK(in_png.exif == metadata.exif);
  ExpectError(Decode("../out/a.jph", "a.pgm"), 0, "the resolution; the position (GeoTIFF); XMP; Exif; IPTC");
  ExpectError(Encode("a.tif", "a.j2c"), 0,
              "the position (GeoTIFF); XMP; Exif; IPTC; Photoshop's resources; the resolution");

  CHECK(TagOf(Back("a.tif", {"--no-metadata"}), kTiePoints).empty());
  CHECK(InfoOf(Encoded("a.tif", "b.jph", {"--no-metadata"})).uuids.empty());
}

TEST_CASE_METHOD(MetadataFixture, "a region and a reduction move the position and change the resolution", "[cli]") {
  imageio::Metadata metadata = EveryKind();
  const auto part = [&](uint16_t tag) {
    PutWith("a.tif", metadata, PixelDensity{400 / 0.0254, 400 / 0.0254});
    Encoded("a.tif", "a.jph", {"--offset=1,0"});
    // On the reference grid, the first samples of this part lie at (8, 4), which is the picture's pixel (7, 4).
    return TagOf(Back("a.tif", {"--region=5,3,30,20", "--reduce=2"}), tag);
  };
  CHECK(part(kTiePoints) == Numbers{0, 0, 0, 570, 820, 0});
  CHECK(TagOf(out / "a.tif", kPixelScale) == Numbers{40, 80, 0});
  const TiffDirectory page = imageio::ParseTiff(ReadFile(out / "a.tif"));
  CHECK(page.Number(TIFFTAG_XRESOLUTION) == 100);
  CHECK(page.children.at(0).Count(EXIFTAG_PIXELXDIMENSION) == 0);

  // The tie point is now that of the first pixel's centre.
  metadata.position.entries[kGeoKeys] = TiffEntry::OfNumbers(TIFF_SHORT, {1, 1, 0, 1, 1025, 0, 1, 2});
  CHECK(part(kTiePoints) == Numbers{0, 0, 0, 585, 790, 0});

  metadata.position = {
      .entries = {{kTiePoints, TiffEntry::OfNumbers(TIFF_DOUBLE, {7, 4, 0, 1, 2, 0, 15, 24, 0, 3, 4, 0})}}};
  CHECK(part(kTiePoints) == Numbers{0, 0, 0, 1, 2, 0, 2, 5, 0, 3, 4, 0});

  metadata.position = imageio::PositionOfGrid({500, 900, {10, 1}, {2, -20}}, 32633, false);
  CHECK(part(kTransformation) == Numbers{40, 8, 0, 578, 4, -80, 0, 827, 0, 0, 0, 0, 0, 0, 0, 1});
}

TEST_CASE_METHOD(MetadataFixture, "a position in GML becomes GeoTIFF's, whichever axis comes first", "[cli]") {
  PutWith("a.tif", {});
  const auto encode = [&](const std::string& system, const std::string& origin, const std::string& column,
                          const std::string& row) {
    WriteFile(root / "a.xml", "<g:RectifiedGrid xmlns:g='http://www.opengis.net/gml'><g:origin><g:Point srsName='" +
                                  system + "'><g:pos>" + origin + "</g:pos></g:Point></g:origin><g:offsetVector>" +
                                  column + "</g:offsetVector><g:offsetVector>" + row +
                                  "</g:offsetVector></g:RectifiedGrid>");
    Encoded("a.tif", "a.jph", {"--xml", root / "a.xml"});
  };
  encode("urn:ogc:def:crs:EPSG::32629", "499985 5900035", "10 0", "0 -10");
  CHECK(TagOf(Back("a.tif"), kTiePoints) == Numbers{0, 0, 0, 499980, 5900040, 0});
  CHECK(TagOf<uint16_t>(out / "a.tif", kGeoKeys) ==
        std::vector<uint16_t>{1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32629});
  encode("http://www.opengis.net/def/crs/EPSG/0/4326", "49.75 -99.5", "0 1", "-0.5 0");
  CHECK(TagOf(Back("a.tif"), kTiePoints) == Numbers{0, 0, 0, -100, 50, 0});
  CHECK(TagOf(out / "a.tif", kPixelScale) == Numbers{1, 0.5, 0});
  CHECK(TagOf<uint16_t>(out / "a.tif", kGeoKeys).at(12) == 2048);
  encode("gmljp2://xml/CRSDictionary.gml#ogrcrs1", "499985 5900035", "10 0", "0 -10");
  ExpectError(Decode("../out/a.jph", "b.tif"), 0, "the position in GML");
  CHECK(TagOf(out / "b.tif", kTiePoints).empty());
}

TEST_CASE_METHOD(CliFixture, "a display resolution that differs from that of capture is named", "[cli]") {
  using Densities = std::array<forge::Density, 2>;
  const Densities captured = {{{3000}, {3000}}};
  const Densities shown = {{{750}, {750}}};
  Put("two", forge::MakeFile({.width = 4, .height = 4}, {.capture_density = captured, .display_density = shown}));
  Put("one", forge::MakeFile({.width = 4, .height = 4}, {.capture_density = shown, .display_density = shown}));
  CHECK_THAT(Decode("two", "two.png").err, HasSubstring("the display resolution"));
  CHECK(ReadPng(out / "two.png").pixels_per_metre_x == 3000);
  CHECK(Decode("one", "one.png").err.empty());
}

TEST_CASE_METHOD(MetadataFixture, "text keeps its keyword and its characters", "[cli]") {
  const std::vector<imageio::KeyedText> texts = {{"Author", "René €"}, {.text = "two\nlines"}, {"Title", "日本"}};
  PutWith("a.png", {.texts = texts});
  CHECK(InfoOf(Encoded("a.png", "a.jph")).comments.at(0).bytes == "Author: Ren\xE9 \xA4");
  CHECK(std::ranges::is_permutation(Load(ReadText(Back("a.png"))).header.metadata.texts, texts));
  const TiffDirectory page = imageio::ParseTiff(ReadFile(Back("a.tif")));
  CHECK(page.Text(TIFFTAG_ARTIST) == "René €");
  CHECK(page.Text(TIFFTAG_DOCUMENTNAME) == "日本");
  CHECK(page.Text(TIFFTAG_IMAGEDESCRIPTION) == "two\nlines");
  ExpectError(Encode("a.png", "a.j2c"), 0, "text comments");
}

TEST_CASE_METHOD(MetadataFixture, "code points and CIELab come back as they went in", "[cli]") {
  const imageio::Picture picture = Noise(std::vector(3, ChannelInfo{9, 9, 16}));
  imageio::Header header = HeaderOf(picture, ColorSpace::kCicp);
  header.picture.cicp = GENERATE(Cicp{.primaries = 9, .transfer = 16}, Cicp{.primaries = 12});
  Save("a.png", picture, header);
  CHECK(InfoOf(Encoded("a.png", "a.jph")).cicp == header.picture.cicp);
  CHECK((ReadFile(Back("a.png")) == ReadFile(in / "a.png")));
  const CommandResult tiff = Decode("../out/a.jph", "a.tif");
  const bool has_profile = !TagOf<uint8_t>(out / "a.tif", TIFFTAG_ICCPROFILE).empty();
  CHECK(has_profile == (header.picture.cicp->transfer != 16));
  CHECK(tiff.err.empty() == has_profile);

  header = HeaderOf(picture, ColorSpace::kLab);
  header.picture.lab = {.range = {100, 256, 256}, .offset = {0, 32768, 32768}, .illuminant = 0x00443635};
  Save("lab.tif", picture, header);
  CHECK(InfoOf(Encoded("lab.tif", "lab.jpx")).lab.value().illuminant == 0x00443635);
  CHECK((ReadFile(Decoded("../out/lab.jpx", "lab.tif")) == ReadFile(in / "lab.tif")));
}

}  // namespace
}  // namespace j2k::test
