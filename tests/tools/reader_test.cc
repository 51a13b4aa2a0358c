#include "tools/imageio/reader.h"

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
  CHECK(Read("PG ML -4 1 1\r\xF9").planes == Planes{{-7}});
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

TEST_CASE("PNM is read as editors and other programs leave it", "[imageio]") {
  const std::string file =
      GENERATE(as<std::string>(), "\xEF\xBB\xBFP2 2 1 255 10 65", "P2#a\n2#b\n1 255 010\t65\n# end\n",
               "P5 2 1 255 \n\nA", "P5 2 1 255#c\r\n\nA", "P5 2 1 255\n\nA\n", "P5 2 1 255 \nA");
  const Loaded loaded = Load(file);
  CHECK(loaded.planes == Planes{{10, 65}});
  CHECK(loaded.warnings.empty());
}

TEST_CASE("PNM tells what it cannot keep", "[imageio]") {
  const Loaded odd = Load("P5 1 1 1000 \x03\xE8");
  CHECK(odd.planes == Planes{{1000}});
  CHECK(odd.Channels() == "10c");
  CHECK_THAT(odd.warnings, HasSubstring("maximum value of 1000"));
  CHECK_THAT(Load("P5 1 1 255 AP5 1 1 255 B").warnings, HasSubstring("12 bytes after the picture"));
  CHECK_THAT(Load("P2 1 1 255 1 2").warnings, HasSubstring("after the picture"));
}

TEST_CASE("PBM has black as 1, and rows of whole bytes", "[imageio]") {
  const Loaded loaded = Load(GENERATE(as<std::string>(), "P1\r\n3 2\r\n100\r\n0 1 1", "P4 3 2\n\x9F\x60"));
  CHECK(loaded.planes == Planes{{0, 1, 1, 1, 0, 0}});
  CHECK(loaded.Channels() == "1c");
}

TEST_CASE("PAM gives its channels the roles of its tuple type", "[imageio]") {
  const auto load = [](const std::string& lines) {
    return Load("P7\nHEIGHT 1\n# c\nWIDTH 1\n" + lines + "ENDHDR\n\1\2\3\4");
  };
  CHECK(load("DEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\n").Channels() == "8c 8c 8c 8a");
  CHECK(load("DEPTH 4\nMAXVAL 15\nTUPLTYPE CMYK\r\n").header.picture.color_space == ColorSpace::kCmyk);
  CHECK(load("DEPTH 4\nMAXVAL 7\nTUPLTYPE\n").Channels() == "3u 3u 3u 3u");
  const Loaded gray = load("TUPLTYPE GRAYSCALE_ALPHA\nDEPTH 2\nMAXVAL 4095\n");
  CHECK(gray.Channels() == "12c 12a");
  CHECK(gray.planes == Planes{{0x102}, {0x304}});
  CHECK_THROWS_WITH(load("DEPTH 4\n"), HasSubstring("MAXVAL"));
  CHECK_THROWS_WITH(load("DEPTH 5\nMAXVAL 255\n"), HasSubstring("truncated"));
  CHECK_THROWS_WITH(load("COLOURS 3\n"), HasSubstring("'COLOURS'"));
}

TEST_CASE("a part of a Netpbm file is a crop of the whole", "[imageio]") {
  const Planes planes = Noise({{29, 12, 1}}).planes;
  std::string text = "P2 29 12 1";
  for (const int32_t sample : planes[0]) text.append(" ").append(std::to_string(sample));
  CheckParts(text, planes);
  std::string bitmap = "P4 29 12\n";
  for (uint32_t y = 0; y < 12; ++y) {
    for (const uint8_t byte : PackedRow(planes, 29, 1, y, 0, 29)) bitmap += static_cast<char>(~byte);
  }
  CheckParts(bitmap, planes);
}

TEST_CASE("a picture file that shrinks while it is open is an error", "[imageio]") {
  const TempDir folder;
  WriteFile(folder / "a", "P5 1000 1000 255\n" + std::string(1000000, 'a'));
  const auto reader = imageio::OpenPicture(imageio::ByteSource::OfFile(folder / "a"));
  std::filesystem::resize_file(folder / "a", 100);
  CHECK_THROWS_WITH(reader->Read(), HasSubstring("changed"));
}

TEST_CASE("a damaged picture file is an error that names the cause", "[imageio]") {
  CHECK_THROWS_WITH(Read(""), HasSubstring("empty"));
  CHECK_THROWS_WITH(Read("GIF89a"), HasSubstring("not a PNG"));
  CHECK_THROWS_WITH(Read("P5\r\n2 1\r\n255\r\nA"), HasSubstring("truncated"));
  CHECK_THROWS_WITH(Read("PG ML 8 2 1"), HasSubstring("truncated"));
  CHECK_THROWS_WITH(Read("PG ML 31 4294967295 4294967295\nabc"), HasSubstring("truncated"));
  CHECK_THROWS_WITH(Read("PG XX 8 1 1\na"), HasSubstring("byte order"));
  CHECK_THROWS_WITH(Read("PG ML 0 1 1\na"), HasSubstring("depth"));
  CHECK_THROWS_WITH(Read("P6 1 1 255"), HasSubstring("truncated"));
  CHECK_THROWS_WITH(Read("P5 1 1 65536 ab"), HasSubstring("maximum value"));
  CHECK_THROWS_WITH(Read("P2 4294967295 4294967295 9 1"), HasSubstring("truncated"));
  CHECK_THROWS_WITH(Read("P2 2 1 9 1   "), HasSubstring("a sample is missing"));
  CHECK_THROWS_WITH(Read("P2 1 1 9 1.5"), HasSubstring("'1.5'"));
  CHECK_THROWS_WITH(Read("P2 1 1 9 10"), HasSubstring("a sample"));
  CHECK_THROWS_WITH(Read("II*\0\x08\0\0\0\x05"s), HasSubstring("no-extension"));
}

TEST_CASE("text from files is made safe for a terminal", "[imageio]") {
  CHECK(imageio::Printable("Größe €5 😀") == "Größe €5 😀");
  CHECK(imageio::Printable("\x1B[2J\n\x7F\0"s) == R"(\x1b[2J\x0a\x7f\x00)");
  CHECK(imageio::Printable("\xC2\x9B \xE2\x80\xA8") == R"(\xc2\x9b \xe2\x80\xa8)");
  CHECK(imageio::Printable("\x9B \xC1\x81 \xED\xA0\x80 \xE2\x82") == R"(\x9b \xc1\x81 \xed\xa0\x80 \xe2\x82)");
  CHECK(imageio::Latin9ToUtf8("a\xA4\xE9") == "a€é");
  CHECK(imageio::Utf8ToLatin9("a€é").value() == "a\xA4\xE9");
  CHECK_FALSE(imageio::Utf8ToLatin9("¤").has_value());
}

}  // namespace
}  // namespace j2k::test
