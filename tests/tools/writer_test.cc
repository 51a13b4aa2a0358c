#include "tools/imageio/writer.h"

#include <tiffio.h>

#include "tests/support/catch.h"
#include "tests/tools/pictures.h"
#include "tests/tools/profiles.h"
#include "tools/imageio/encoder.h"
#include "tools/imageio/reader.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;
using imageio::Format;
using imageio::Header;
using imageio::Picture;
using namespace std::string_literals;

Picture Like(size_t channels, uint32_t depth, bool is_signed = false) {
  return Noise(std::vector(channels, ChannelInfo{.width = 13, .height = 7, .depth = depth, .is_signed = is_signed}));
}

// In two bands, to show that they join.
Words Write(const fs::path& path, const Header& header, const Picture& picture) {
  imageio::Writer writer(imageio::FormatOfExtension(path.extension()).value(), path, header, /*overwrite=*/true);
  writer.Write(imageio::Slice(imageio::BandOf(picture), 0, 1));
  writer.Write(imageio::Slice(imageio::BandOf(picture), 1, UINT32_MAX));
  return writer.Commit();
}

std::string Written(const fs::path& path, const Picture& picture) {
  Write(path, HeaderOf(picture), picture);
  return path.extension() == ".pgx" ? "" : ReadText(path);
}

class TiffTags {
 public:
  explicit TiffTags(const fs::path& path) : tiff_(TIFFOpen(path.c_str(), "r"), TIFFClose) { REQUIRE(tiff_); }

  template <class T = uint16_t>
  [[nodiscard]] T Value(uint32_t tag) const {
    T value{};
    REQUIRE(TIFFGetField(tiff_.get(), tag, &value) == 1);
    return value;
  }

  template <class Count, class T>
  [[nodiscard]] std::vector<T> List(uint32_t tag) const {
    Count count = 0;
    T* values = nullptr;
    TIFFGetField(tiff_.get(), tag, &count, &values);
    return {values, values + count};
  }

  [[nodiscard]] std::vector<uint8_t> FirstRow() const {
    std::vector<uint8_t> row(TIFFScanlineSize(tiff_.get()));
    REQUIRE(TIFFReadScanline(tiff_.get(), row.data(), 0, 0) == 1);
    return row;
  }

 private:
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_;
};

TEST_CASE("PNG of every depth and channel count is scaled, with sBIT", "[imageio]") {
  const uint32_t depth = GENERATE(range(1, 17));
  const size_t channels = GENERATE(1, 2, 3, 4);
  CAPTURE(depth, channels);
  const TempDir folder;
  const Picture picture = Like(channels, depth);
  Written(folder / "a.png", picture);
  const PngFile file = ReadPng(folder / "a.png");
  const bool packed = channels == 1 && (depth == 1 || depth == 2 || depth == 4);
  CHECK(file.depth == (packed ? depth : depth <= 8 ? 8 : 16));
  CHECK(file.planes == ScaledUp(picture.planes, depth, file.depth));
  CHECK(file.significant_bits == std::vector(file.depth == depth ? 0 : channels, depth));
}

TEST_CASE("opaque stays opaque in TIFF and PAM, and colours keep their values", "[imageio]") {
  const TempDir folder;
  const uint32_t alpha_depth = GENERATE(1, 12);
  const Picture picture{.channels = {{2, 1, 12}, {2, 1, alpha_depth, false, ChannelRole::kAlpha}},
                        .planes = {{7, 4095}, {0, (1 << alpha_depth) - 1}}};
  Written(folder / "a.tif", picture);
  CHECK(imageio::ReadPicture(folder / "a.tif").planes == Planes{{7, 4095}, {0, 65535}});
  Written(folder / "a.pam", picture);
  CHECK(imageio::ReadPicture(folder / "a.pam").planes == Planes{{7, 4095}, {0, 4095}});
}

TEST_CASE("PNG may be wider than libpng's default limit", "[imageio]") {
  const TempDir folder;
  const Picture picture = Noise({{.width = 1000001, .height = 1, .depth = 1}});
  Written(folder / "a.png", picture);
  CHECK(PeakError(ReadPng(folder / "a.png").planes, picture.planes) == 0);
}

TEST_CASE("TIFF and PGX keep the values of every depth and sign", "[imageio]") {
  const uint32_t depth = GENERATE(3, 8, 9, 16, 17, 31);
  const size_t channels = GENERATE(1, 3, 6);
  const bool is_signed = GENERATE(false, true);
  CAPTURE(depth, channels, is_signed);
  const TempDir folder;
  const Picture picture = Like(channels, depth, is_signed);
  Written(folder / "a.tif", picture);
  CHECK(imageio::ReadPicture(folder / "a.tif").planes == picture.planes);
  if (depth == 9 && !is_signed) CHECK(TiffTags(folder / "a.tif").Value(TIFFTAG_MAXSAMPLEVALUE) == 511);
  Written(folder / "a.pgx", picture);
  CHECK(ReadPgxSet(folder / "a.pgx").planes == picture.planes);
}

TEST_CASE("TIFF widens channels of mixed sign, and packs a lone shallow one", "[imageio]") {
  const TempDir folder;
  const Picture mixed = Noise({{5, 2, 16, false}, {5, 2, 1, true}});
  Written(folder / "a.tif", mixed);
  CHECK(imageio::ReadPicture(folder / "a.tif").planes == mixed.planes);

  Written(folder / "a.tif", {.channels = {{9, 1, 1}}, .planes = {{1, 0, 1, 1, 0, 0, 0, 1, 1}}});
  CHECK(TiffTags(folder / "a.tif").Value(TIFFTAG_BITSPERSAMPLE) == 1);
  CHECK(TiffTags(folder / "a.tif").FirstRow() == std::vector<uint8_t>{0xB1, 0x80});
}

TEST_CASE("the plain formats have the bytes that their definitions give", "[imageio]") {
  const TempDir folder;
  const Picture gray{.channels = {{2, 1, 12}}, .planes = {{0x102, 0xFFF}}};
  CHECK(Written(folder / "a.pgm", gray) == "P5\n2 1\n4095\n\x01\x02\x0F\xFF");
  CHECK(Written(folder / "a.PNM", gray) == ReadText(folder / "a.pgm"));
  const Picture rgb{.channels = std::vector(3, ChannelInfo{1, 2, 4}), .planes = {{1, 2}, {3, 4}, {5, 6}}};
  CHECK(Written(folder / "a.ppm", rgb) == "P6\n1 2\n15\n\1\3\5\2\4\6");
  const Picture alpha{.channels = {{1, 1, 8}, {1, 1, 8, false, ChannelRole::kAlpha}}, .planes = {{7}, {1}}};
  CHECK(Written(folder / "a.pam", alpha) ==
        "P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\n\7\1");

  const Picture unlike{.channels = {{1, 2, 9, true}, {1, 1, 3}, {1, 1, 20}}, .planes = {{-2, 5}, {6}, {0x10203}}};
  CHECK(Written(folder / "a.raw", unlike) == "\xFE\xFF\5\0\6\3\2\1\0"s);
  Written(folder / "a.pgx", unlike);
  CHECK(ReadText(folder / "a_0.pgx") == "PG ML - 9 1 2\n\xFF\xFE\0\5"s);
  CHECK(ReadText(folder / "a_2.pgx") == "PG ML + 20 1 1\n\0\1\2\3"s);
}

TEST_CASE("PNG and TIFF keep the profile, alpha and resolution", "[imageio]") {
  const TempDir folder;
  Picture picture = Like(4, 12);
  picture.channels[3].role = ChannelRole::kAlpha;
  Header header = HeaderOf(picture, ColorSpace::kIcc);
  header.icc_profile = LinearProfile(false);
  header.density = {.x = 300 / 0.0254, .y = 150 / 0.0254};

  CHECK(Write(folder / "a.png", header, picture).empty());
  const PngFile png = ReadPng(folder / "a.png");
  CHECK(png.icc_profile == header.icc_profile);
  CHECK(png.pixels_per_metre_x == 11811);
  CHECK(png.pixels_per_metre_y == 5906);

  CHECK(Write(folder / "a.tif", header, picture).empty());
  const TiffTags tiff(folder / "a.tif");
  CHECK(tiff.List<uint32_t, uint8_t>(TIFFTAG_ICCPROFILE) == header.icc_profile);
  CHECK(tiff.List<uint16_t, uint16_t>(TIFFTAG_EXTRASAMPLES) == std::vector<uint16_t>{EXTRASAMPLE_UNASSALPHA});
  CHECK(tiff.Value(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_RGB);
  CHECK(tiff.Value(TIFFTAG_RESOLUTIONUNIT) == RESUNIT_INCH);
  CHECK(tiff.Value<float>(TIFFTAG_XRESOLUTION) == 300);
  CHECK(tiff.Value<float>(TIFFTAG_YRESOLUTION) == 150);
}

TEST_CASE("a profile that PNG does not allow is left out with a warning", "[imageio]") {
  const TempDir folder;
  const Picture picture = Like(3, 8);
  Header header = HeaderOf(picture, ColorSpace::kIcc);
  header.icc_profile = GENERATE(LinearProfile(true), std::vector<uint8_t>(200, 7));
  CHECK_THAT(Write(folder / "a.png", header, picture).at(0), HasSubstring("left out") && HasSubstring("ICC profile"));
  CHECK(ReadPng(folder / "a.png").planes == picture.planes);
}

TEST_CASE("TIFF names CMYK and CIELab", "[imageio]") {
  const TempDir folder;
  const auto photometric = [&](const Header& header) {
    Write(folder / "a.tif", header, Noise(header.picture.channels));
    return TiffTags(folder / "a.tif").Value(TIFFTAG_PHOTOMETRIC);
  };
  CHECK(photometric(HeaderOf(Like(5, 8), ColorSpace::kCmyk)) == PHOTOMETRIC_SEPARATED);
  CHECK(photometric(HeaderOf(Like(2, 8), ColorSpace::kSrgb)) == PHOTOMETRIC_MINISBLACK);
  Header lab = HeaderOf(Like(3, 8), ColorSpace::kLab);
  CHECK(photometric(lab) == PHOTOMETRIC_ITULAB);
  lab.picture.lab = {.range = {100, 255, 255}, .offset = {0, 128, 128}};
  CHECK(photometric(lab) == PHOTOMETRIC_CIELAB);
  const std::vector<uint8_t> row = TiffTags(folder / "a.tif").FirstRow();
  CHECK(std::vector(row.begin(), row.begin() + 3) == std::vector<uint8_t>{0, 0x80, 0x80});  // a* and b* are -128.
  lab.picture.lab->range[1] = 99;
  CHECK(photometric(lab) == PHOTOMETRIC_MINISBLACK);
}

TEST_CASE("a picture of 4 GiB is a BigTIFF", "[imageio]") {
  const auto header = [](uint32_t height) { return HeaderOf({.channels = {{65536, height, 8}}, .planes = {}}); };
  CHECK_FALSE(imageio::NeedsBigTiff(header(65000)));
  const TempDir folder;
  // The directory comes first, so it can be read without the rows.
  imageio::OutputFiles files({folder / "a.tif"}, false);
  const Header large = header(65540);
  imageio::MakeTiffEncoder(large, files);
  files.Commit();
  CHECK(ReadText(folder / "a.tif").starts_with("II+"));
  const TiffTags tiff(folder / "a.tif");
  const uint32_t strips = 65540 / tiff.Value<uint32_t>(TIFFTAG_ROWSPERSTRIP);
  CHECK(tiff.Value<uint64_t*>(TIFFTAG_STRIPOFFSETS)[strips - 1] ==
        fs::file_size(folder / "a.tif") + (uint64_t{1} << 32));
}

TEST_CASE("a format that cannot hold a picture names those that can", "[imageio]") {
  CHECK_THROWS_WITH(
      CheckFits(Format::kPng, HeaderOf(Like(1, 8, true))),
      "PNG cannot hold signed samples (--rescale makes them unsigned); these can: TIFF (.tif), PGX (.pgx), raw (.raw)");
  CHECK_THROWS_WITH(CheckFits(Format::kPpm, HeaderOf(Like(4, 8))), HasSubstring("4 channels; these can: PNG"));
  CHECK_THROWS_WITH(CheckFits(Format::kPgm, HeaderOf(Like(3, 8))), HasSubstring("3 channels"));
  CHECK_THROWS_WITH(CheckFits(Format::kPng, HeaderOf(Like(5, 8))), HasSubstring("5 channels; these can: TIFF"));
  CHECK_THROWS_WITH(CheckFits(Format::kPam, HeaderOf(Like(1, 17))), HasSubstring("17-bit"));
  CHECK_THROWS_WITH(CheckFits(Format::kPng, HeaderOf(Like(4, 8), ColorSpace::kCmyk)), HasSubstring("CMYK"));
  CHECK_THROWS_WITH(CheckFits(Format::kPpm, HeaderOf(Like(3, 8), ColorSpace::kLab)), HasSubstring("--srgb"));
  CHECK_THROWS_WITH(CheckFits(Format::kTiff, HeaderOf(Noise({{2, 2, 8}, {1, 1, 8}}))), HasSubstring("sizes"));
  Picture infrared = Like(4, 8);
  infrared.channels[3].role = ChannelRole::kOther;
  CHECK_THROWS_WITH(CheckFits(Format::kPng, HeaderOf(infrared)), HasSubstring("not alpha"));
  Picture premultiplied = Like(2, 8);
  premultiplied.channels[1].role = ChannelRole::kPremultipliedAlpha;
  CHECK_THROWS_WITH(CheckFits(Format::kPng, HeaderOf(premultiplied)), HasSubstring("premultiplied"));
}

TEST_CASE("a picture with too few or too many rows leaves no file", "[imageio]") {
  const TempDir folder;
  const Picture picture = Like(1, 8);
  {
    imageio::Writer writer(GENERATE(Format::kPng, Format::kTiff, Format::kPgx), folder / "a", HeaderOf(picture), false);
    writer.Write(imageio::Slice(imageio::BandOf(picture), 0, 3));
    CHECK_THROWS_WITH(writer.Commit(), HasSubstring("lacks rows"));
    CHECK_THROWS_WITH(writer.Write(imageio::BandOf(picture)), HasSubstring("does not fit"));
  }
  CHECK(FilesIn(folder.path()).empty());
}

}  // namespace
}  // namespace j2k::test
