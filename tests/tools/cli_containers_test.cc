// j2k-cli on slides, DICOM files and files of several codestreams.
#include <tiffio.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "tests/tools/cli_fixture.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;

std::string TextOf(const std::vector<uint8_t>& bytes) { return {bytes.begin(), bytes.end()}; }

std::string LittleEndian(size_t value, size_t bytes) {
  std::string text;
  for (size_t i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
  return text;
}

std::string DicomElement(uint32_t tag, const std::string& kind, std::string value) {
  if (value.size() % 2 != 0) value += kind == "UI" ? '\0' : ' ';
  return LittleEndian(tag >> 16, 2) + LittleEndian(tag, 2) + kind + LittleEndian(value.size(), 2) + value;
}

// Grey frames of 16 x 16 pixels, which also serve as tiles.
struct ContainerFixture : CliFixture {
  static constexpr uint32_t kSide = 16;

  ContainerFixture() {
    for (uint32_t seed = 1; seed <= 5; ++seed) {
      const forge::Stream stream = forge::Make({.width = kSide, .height = kSide, .seed = seed});
      frames.push_back(TextOf(stream.bytes));
      samples.emplace_back(stream.picture[0].samples.begin(), stream.picture[0].samples.end());
    }
  }

  // The files of all positions are one series.
  static std::string Dicom(const Words& items, int position = 0, const std::string& syntax = "1.2.840.10008.1.2.4.90") {
    const std::string meta = DicomElement(0x00020010, "UI", syntax);
    const auto number = [](uint32_t tag, size_t value) { return DicomElement(tag, "US", LittleEndian(value, 2)); };
    std::string file = absl::StrCat(
        std::string(128, '\0'), "DICM", DicomElement(0x00020000, "UL", LittleEndian(meta.size(), 4)), meta,
        DicomElement(0x00080018, "UI", absl::StrCat("1.2.3.", position)), DicomElement(0x0020000E, "UI", "1.2.3"),
        DicomElement(0x00200032, "DS", absl::StrCat("0\\0\\", position)),
        DicomElement(0x00200037, "DS", R"(1\0\0\0\1\0)"), number(0x00280002, 1),
        DicomElement(0x00280004, "CS", "MONOCHROME2"), DicomElement(0x00280008, "IS", absl::StrCat(items.size())),
        number(0x00280010, kSide), number(0x00280011, kSide), number(0x00280100, 8), number(0x00280101, 8),
        number(0x00280102, 7), number(0x00280103, 0), LittleEndian(0x00107FE0, 4), "OB",
        LittleEndian(0xFFFFFFFF0000, 6));
    for (std::string item : Words{""} + items) {
      item.resize(item.size() + item.size() % 2);
      absl::StrAppend(&file, LittleEndian(0xE000FFFE, 4), LittleEndian(item.size(), 4), item);
    }
    return file + LittleEndian(0xE0DDFFFE, 8);
  }

  // Level 0 has the first four frames as its tiles, and level 1 the fifth.
  void PutSlide(const std::string& name, uint16_t compression = COMPRESSION_JP2000) {
    TIFF* tiff = TIFFOpen((in / name).c_str(), "w");
    REQUIRE(tiff != nullptr);
    size_t next = 0;
    for (const uint32_t across : {2, 1}) {
      for (const uint32_t tag : {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH}) TIFFSetField(tiff, tag, across * kSide);
      for (const uint32_t tag : {TIFFTAG_TILEWIDTH, TIFFTAG_TILELENGTH}) TIFFSetField(tiff, tag, kSide);
      TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
      TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
      TIFFSetField(tiff, TIFFTAG_COMPRESSION, compression);
      for (uint32_t tile = 0; tile < across * across; ++tile, ++next)
        TIFFWriteRawTile(tiff, tile, frames[next].data(), std::ssize(frames[next]));
      TIFFWriteDirectory(tiff);
    }
    TIFFClose(tiff);
  }

  Words frames;
  Words samples;  // Each frame as a raw file.
};

TEST_CASE_METHOD(ContainerFixture, "info describes a container", "[cli]") {
  PutSlide("a.svs");
  WriteFile(in / "b", Dicom(frames));
  WriteFile(in / "c.j2c", frames[0] + frames[1]);
  const auto json = nlohmann::json::parse(Cli({"info", in, "--json"}).out);
  REQUIRE(json.size() == 3);
  CHECK(json[0]["format"] == "tiff");
  CHECK(json[0]["levels"][1]["factor"] == 2);
  CHECK(json[1]["frames"] == 5);
  CHECK(json[1]["properties"]["dicom.photometric_interpretation"] == "MONOCHROME2");
  CHECK(json[2]["format"] == "codestream");
  CHECK(json[2]["frames"] == 2);
  CHECK_THAT(Cli({"info", in / "a.svs"}).out, HasSubstring("16x16, factor 2"));
  ExpectError(Cli({"info", in / "b", "--limit", "max_frames=4"}), 1, "max_frames");
}

TEST_CASE_METHOD(ContainerFixture, "a folder's search passes over only the sound files of other codings", "[cli]") {
  PutSlide("lzw.tif", COMPRESSION_LZW);
  WriteFile(in / "jpeg.dcm", Dicom(frames, 0, "1.2.840.10008.1.2.4.50"));
  WriteFile(in / "report.dcm", Dicom({}).substr(0, Dicom({}).find(LittleEndian(0x00107FE0, 4))));
  PutSlide("sound.tif");
  WriteFile(in / "part2.dcm", Dicom(frames, 0, "1.2.840.10008.1.2.4.92"));
  WriteFile(in / "cut.tif", ReadText(in / "sound.tif").substr(0, 20));
  ExpectError(Cli({"info", in}), 1, "1 of 3 files described, 2 failed; ignored 3");
}

TEST_CASE_METHOD(ContainerFixture, "decode reads a slide's levels, and pads regions", "[cli]") {
  PutSlide("a.svs");
  CHECK(ReadText(Decoded("a.svs", "level.raw", {"--level=1"})) == samples[4]);
  CHECK(ReadText(Decoded("a.svs", "tile.raw", {"--region=16,16,16,16"})) == samples[3]);
  ExpectError(Decode("a.svs", "none.raw", {"--level=2"}), 1, "no level 2");
  // Under this budget, the picture goes in bands.
  constexpr size_t kAbove = 70000;
  const std::string padded =
      ReadText(Decoded("a.svs", "tall.raw", {"--region", "0,-70000,16,70040", "--host-budget=4M"}));
  const auto blank = [&](size_t rows) { return std::string(rows * kSide, padded[0]); };
  CHECK((padded == blank(kAbove) + samples[0] + samples[2] + blank(8)));
}

TEST_CASE_METHOD(ContainerFixture, "decode drops no frame silently", "[cli]") {
  WriteFile(in / "a",
            GENERATE(false, true) ? Dicom({frames[0], frames[1], frames[2]}) : frames[0] + frames[1] + frames[2]);
  const std::string all = samples[0] + samples[1] + samples[2];
  CHECK(ReadText(Decoded("a", "all.raw")) == all);
  CHECK(ReadText(Decoded("a", "one.raw", {"--frame=1"})) == samples[1]);
  CHECK(ReadText(Decoded("a", "rest.raw", {"--frame=1-", "--pixel-format=gray"})) == samples[1] + samples[2]);
  ExpectError(Decode("a", "first.pgm"), 0, "only the first of its 3 frames");
  Decoded("a", "some.pgm", {"--frame=0-1"});
  Decoded("a", "f%02d.raw");
  CHECK(ReadText(out / "f02.raw") == samples[2]);
  Decoded("a", "folder/", {"--format=png"});
  ExpectError(Decode("a", "past.raw", {"--frame=1-3"}), 1, "no frame 3");
  CHECK(FilesIn(out) == Words{"all.raw", "f00.raw", "f01.raw", "f02.raw", "first.pgm", "folder/a_000000.png",
                              "folder/a_000001.png", "folder/a_000002.png", "one.raw", "rest.raw", "some_000000.pgm",
                              "some_000001.pgm"});

  const std::string pipeline = R"(cat "$1" | "$0" decode - -o - --format raw --threads 3)";
  CHECK(RunCommand({"/bin/sh", "-c", pipeline, BuiltTool("j2k-cli"), in / "a"}).out == all);
  ExpectError(Cli({"decode", in / "a", "-o", "-", "--format=tif", "--frame=all"}), 1, "one TIFF");
}

TEST_CASE_METHOD(ContainerFixture, "decode stops at a bad frame", "[cli]") {
  const std::string other_size = TextOf(forge::Make({.width = 9, .height = 9}).bytes);
  WriteFile(in / "a", GENERATE(false, true) ? Dicom({frames[0], frames[1].substr(0, frames[1].size() - 40), frames[2]})
                                            : frames[0] + other_size + frames[2]);
  ExpectError(Decode("a", "a.raw"), 1, "stopped at frame 1");
  CHECK(fs::is_empty(out));
  const CommandResult piped = Cli({"decode", in / "a", "-o", "-", "--format=raw"});
  CHECK(piped.exit_code == 1);
  CHECK(piped.out == samples[0]);
  for (const char* range : {"2-1", "-1", "1-2-3", "", "1.5"})
    ExpectError(Decode("a", "a.raw", {"--frame", range}), 2, "--frame");
}

TEST_CASE_METHOD(ContainerFixture, "a frame's numbered file replaces no other output", "[cli]") {
  WriteFile(in / "a.j2c", frames[0] + frames[1]);
  WriteFile(in / "a_000001.j2c", frames[2]);
  ExpectError(Cli({"decode", in, "-o", out, "--format=pgm", "--force"}), 1, "also the output of another input");
}

TEST_CASE_METHOD(ContainerFixture, "decode takes a DICOM series as one input", "[cli]") {
  WriteFile(in / "a", Dicom({frames[1]}, 2));
  WriteFile(in / "b", Dicom({frames[0]}, 1));
  CHECK(ReadText(Decoded(".", "volume.raw")) == samples[0] + samples[1]);
}

TEST_CASE_METHOD(ContainerFixture, "transcode does a folder of containers, and a rerun what is left", "[cli]") {
  PutSlide("a.svs");
  PutSlide("other.tif", COMPRESSION_NONE);
  WriteFile(in / "b.dcm", Dicom(frames));
  WriteFile(in / "other.dcm", Dicom(frames, 0, "1.2.840.10008.1.2.4.50"));
  const Words command = {"transcode", in, "-o", out, "--coder=ht", "--verify"};
  ExpectError(Cli(command), 0, "2 of 2 files transcoded; ignored 2");
  CHECK(nlohmann::json::parse(Cli({"info", out / "b.dcm", "--json"}).out)[0]["coder"] == "ht");
  CHECK(Cli({"decode", out / "a.svs", "-o", "-", "--format=raw", "--level=1"}).out == samples[4]);
  ExpectError(Cli(command), 0, "skipped 2");

  const std::string slide = ReadText(out / "a.svs");
  WriteFile(out / "a.svs", slide.substr(0, slide.size() / 2));
  WriteFile(out / "b.dcm", std::string("the user's own"));
  const CommandResult result = Cli(command);
  ExpectError(result, 1, "a.svs was cut short");
  ExpectError(result, 1, "b.dcm already exists");
  CHECK(ReadText(out / "a.svs") == slide);
  CHECK(ReadText(out / "b.dcm") == "the user's own");
}

TEST_CASE_METHOD(ContainerFixture, "transcode keeps a container's kind, and leaves nothing of a bad one", "[cli]") {
  PutSlide("a.svs");
  WriteFile(in / "b.dcm", Dicom({frames[0], frames[1].substr(0, frames[1].size() - 40)}));
  WriteFile(in / "c.j2c", frames[0]);
  const auto transcode = [&](const char* from, const char* to, const Words& flags = {}) {
    return Cli(Words{"transcode", in / from, "-o", out / to, "--coder=ht"} + flags);
  };
  ExpectError(transcode("a.svs", "a.jph"), 1, "stays one");
  ExpectError(transcode("a.svs", "a.svs", {"--tlm"}), 1, "--tlm");
  ExpectError(transcode("c.j2c", "c.dcm"), 1, "cannot be transcoded to .dcm");
  ExpectError(transcode("b.dcm", "b.dcm"), 1, "b.dcm: error");
  CHECK(fs::is_empty(out));
  CHECK(transcode("a.svs", "a.tif").exit_code == 0);
}

}  // namespace
}  // namespace j2k::test
