#include "tools/imageio/reader.h"

#include <tiffio.h>

#include "tests/support/catch.h"
#include "tests/tools/pictures.h"
#include "tools/imageio/text.h"

namespace j2k::test {
namespace {

using namespace std::string_literals;

imageio::Picture Read(const std::string& contents) {
  const TempDir folder;
  WriteFile(folder / "no-extension", contents);
  return imageio::ReadPicture(folder / "no-extension");
}

TEST_CASE("PGX headers are read in each of their spellings", "[imageio]") {
  const std::string header =
      GENERATE(as<std::string>(), "PG ML 8 2 1\n", "PG ML +8 2 1\n", "PG ML + 8 2 1\r\n", "PG LM  8 2 1\n");
  const imageio::Picture picture = Read(header + "\n\xF0");
  CHECK(picture.planes == Planes{{10, 240}});
  CHECK(picture.channels.at(0).depth == 8);
}

TEST_CASE("PGX samples have their stated order and sign", "[imageio]") {
  CHECK(Read("PG ML -4 1 1\n\xF9").planes == Planes{{-7}});
  CHECK(Read("PG ML -12 1 1\n\xFF\x01").planes == Planes{{-255}});
  CHECK(Read("PG LM +12 1 1\n\xFF\x01").planes == Planes{{511}});
  CHECK(Read("PG ML 17 1 1\n\0\1\0\2"s).planes == Planes{{65538}});
}

TEST_CASE("PNM is read in text and binary, with comments", "[imageio]") {
  CHECK(Read("P2\r\n# a 1\r\n2 1\r\n1000\r\n7\r\n1000").planes == Planes{{7, 1000}});
  CHECK(Read("P3 1 1 9 1 2 3\n").planes == Planes{{1}, {2}, {3}});
  CHECK(Read("P5\n#c\n2 1\n255\n #").planes == Planes{{' ', '#'}});
  CHECK(Read("P5\r\n1 1\r\n255\r\nA").planes == Planes{{'A'}});
  CHECK(Read("P5\r1 1\r255\r\n").planes == Planes{{'\n'}});
  CHECK(Read("P6 1 1 4095 \1\2\3\4\5\6").planes == Planes{{0x102}, {0x304}, {0x506}});
}

TEST_CASE("big-endian LZW TIFF is read, interleaved or not", "[imageio]") {
  const bool separate = GENERATE(false, true);
  const TempDir folder;
  TIFF* tiff = TIFFOpen((folder / "a").c_str(), "wb");
  const std::pair<uint32_t, int> tags[] = {
      {TIFFTAG_IMAGEWIDTH, 2},
      {TIFFTAG_IMAGELENGTH, 1},
      {TIFFTAG_SAMPLESPERPIXEL, 3},
      {TIFFTAG_BITSPERSAMPLE, 16},
      {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
      {TIFFTAG_COMPRESSION, COMPRESSION_LZW},
      {TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL},
      {TIFFTAG_PLANARCONFIG, separate ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG}};
  for (const auto& [tag, value] : tags) TIFFSetField(tiff, tag, value);
  uint16_t samples[] = {1, 2, 300, 4, 5, 60000};
  for (int plane = 0; plane < (separate ? 3 : 1); ++plane) TIFFWriteScanline(tiff, samples + 2 * plane, 0, plane);
  TIFFClose(tiff);
  CHECK(imageio::ReadPicture(folder / "a").planes ==
        (separate ? Planes{{1, 2}, {300, 4}, {5, 60000}} : Planes{{1, 4}, {2, 5}, {300, 60000}}));
}

TEST_CASE("a damaged picture file is an error that names the cause", "[imageio]") {
  CHECK_THROWS_WITH(Read(""), HasSubstring("not a PGX"));
  CHECK_THROWS_WITH(Read("PG ML 8 2 1"), HasSubstring("truncated"));
  CHECK_THROWS_WITH(Read("PG ML 31 4294967295 4294967295\nabc"), HasSubstring("truncated"));
  CHECK_THROWS_WITH(Read("PG XX 8 1 1\na"), HasSubstring("byte order"));
  CHECK_THROWS_WITH(Read("PG ML 0 1 1\na"), HasSubstring("depth"));
  CHECK_THROWS_WITH(Read("P6 1 1 255"), HasSubstring("truncated"));
  CHECK_THROWS_WITH(Read("P5 1 1 65536 ab"), HasSubstring("maximum value"));
  CHECK_THROWS_WITH(Read("P2 4294967295 4294967295 9 1"), HasSubstring("a sample"));
  CHECK_THROWS_WITH(Read("P2 1 1 9 10"), HasSubstring("a sample"));
  CHECK_THROWS_WITH(Read("II*\0\x08\0\0\0\x05"s), HasSubstring("no-extension"));
}

TEST_CASE("text from files is made safe for a terminal", "[imageio]") {
  CHECK(imageio::Printable("Größe €5 😀") == "Größe €5 😀");
  CHECK(imageio::Printable("\x1B[2J\n\x7F\0"s) == R"(\x1b[2J\x0a\x7f\x00)");
  CHECK(imageio::Printable("\xC2\x9B \xE2\x80\xA8") == R"(\xc2\x9b \xe2\x80\xa8)");
  CHECK(imageio::Printable("\x9B \xC1\x81 \xED\xA0\x80 \xE2\x82") == R"(\x9b \xc1\x81 \xed\xa0\x80 \xe2\x82)");
  CHECK(imageio::Latin9ToUtf8("a\xA4\xE9") == "a€é");
}

}  // namespace
}  // namespace j2k::test
