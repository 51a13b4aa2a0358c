// j2k-cli encode. The readers and the encoder have tests of their own; these are of what joins them.
#include "tests/tools/encode_fixture.h"
#include "tests/tools/profiles.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

size_t Count(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE_METHOD(EncodeFixture, "a folder is encoded by content and without loss, past its bad files", "[cli]") {
  const std::map<std::string, Planes> expected = {{"a.jph", PutNoise("a.PNG", 3, {21, 9, 16})},
                                                  {"deep/b.jph", PutNoise("deep/b.tif", 1, {5, 30, 16, true})},
                                                  {"c.jph", PutNoise("c.ppm", 3, {1, 1, 10})},
                                                  {"d.jph", PutNoise("d.pam", 5, {7, 3, 1})},
                                                  {"e_0.jph", PutNoise("e.pgx", 1, {9, 9, 5, true})}};
  fs::rename(in / "c.ppm", in / "c.txt");
  WriteFile(in / "notes.txt", "P and then no picture");
  WriteFile(in / "empty.png", "");
  WriteFile(in / "cut.png", ReadText(in / "a.PNG").substr(0, 300));
  WriteFile(in / "bright.pgm", "P5 1 1 15 A");

  const CommandResult result =
      Encode("", "", {BackendFlag(GENERATE(from_range(TestBackends()))), "--format", "jph", "--timings"});
  ExpectError(result, 1, "5 of 8 files encoded, 3 failed; ignored 1");
  CHECK_THAT(result.err, HasSubstring("empty.png: error: the file is empty") && HasSubstring("bright.pgm: error: ") &&
                             HasSubstring("cut.png: error: the file is truncated"));
  CHECK_THAT(result.out, HasSubstring("headers") && HasSubstring("batches                        1\n"));
  CHECK(FilesIn(out).size() == expected.size());
  for (const auto& [name, planes] : expected) CHECK(PictureOf(out / name).planes == planes);
  CHECK(InfoOf(out / "c.jph").components.at(2).depth == 10);
}

TEST_CASE_METHOD(EncodeFixture, "a rerun of encode does only what is left", "[cli]") {
  for (const char* name : {"a.png", "b.png", "c.png", "d.png"}) PutNoise(name, 3, {21, 9, 8});
  const Words flags = {"--format=jph", "--quality=80"};
  ExpectError(Encode("", "", flags), 0, "4 of 4 files encoded");
  ExpectError(Encode("", "", flags + Words{"--threads=1"}), 0, "skipped 4 that were done");
  ExpectError(Encode("", "", flags + Words{"--verify"}), 0, "skipped 4 that were done");

  const std::string whole = ReadText(out / "a.jph");
  WriteFile(out / "a.jph", whole.substr(0, 50));
  fs::remove(out / "b.jph");
  WriteFile(out / "c.jph", "the user's own");
  const CommandResult rerun = Encode("", "", flags);
  ExpectError(rerun, 1, "2 of 3 files encoded, 1 failed; skipped 1");
  CHECK_THAT(rerun.err, HasSubstring("a.jph was cut short") && HasSubstring("c.jph already exists"));
  CHECK(ReadText(out / "a.jph") == whole);
  CHECK(ReadText(out / "c.jph") == "the user's own");

  ExpectError(Encode("", "", {"--format=jph", "--quality=20"}), 1, "4 failed");
  CHECK(ReadText(out / "a.jph") == whole);
  ExpectError(Encode("", "", {"--format=jph", "--force"}), 0, "4 of 4 files encoded");
}

TEST_CASE_METHOD(EncodeFixture, "--verify passes every kind of sound file", "[cli]") {
  PutNoise("a.png", 4, {33, 17, 16});
  PutNoise("signed.tif", 1, {9, 7, 20, true});
  PutNoise("tall.pgm", 1, {700, 600, 8});
  WriteFile(in / "a.raw", ReadText(in / "tall.pgm").substr(99, 60));
  const std::vector<std::pair<std::string, Words>> cases = {
      {"a.png", {"--top-bits=10", "--tile=16", "--offset=3,5"}},
      {"a.png", {"--quality=30"}},
      {"a.png", {"--subsample=420"}},
      {"signed.tif", {}},
      {"tall.pgm", {"--host-budget=4M", "--backend=cpu"}},
      {"a.raw", {"--pixel-format=bgrx", "--raw-size=5x3"}},
      {"a.raw", {"--pixel-format=nv12", "--raw-size=10x4"}},
      {"a.raw", {"--pixel-format=yuv444", "--raw-size=5x4", "--coded-ycbcr=bt601"}}};
  for (const auto& [name, flags] : cases) {
    CAPTURE(name, flags);
    Encoded(name, "a.jph", flags + Words{"--verify"});
  }
}

TEST_CASE_METHOD(EncodeFixture, "an archive gets, and can see, what it asked for", "[cli]") {
  PutNoise("a.png", 3, {96, 64, 16});
  const fs::path file = Encoded("a.png", "a.jp2",
                                {"--preset=archive", "--ratio=8:1", "--dpi=600x300", "--levels=2",
                                 "--precincts=128,64x32", "--block-style=bypass,terminate-all"});
  constexpr size_t kEighth = size_t{96} * 64 * 6 / 8;
  CHECK(fs::file_size(file) <= kEighth);
  CHECK(fs::file_size(file) > kEighth * 9 / 10);
  CHECK(std::lround(InfoOf(file).capture_density.value().y * 0.0254) == 300);
  CHECK_THAT(Cli({"info", file}).out, HasSubstring("none (Rsiz 0x0000)") && HasSubstring("128x128, 64x32, 64x32") &&
                                          HasSubstring("bypass, terminate-all") && HasSubstring("TLM, PLT, SOP, EPH"));
  CHECK_THAT(Cli({"info", "--json", file}).out, HasSubstring(R"("plt": true)"));
  CHECK_THAT(Cli({"info", Encoded("a.png", "a.j2c", {"--preset=dci-2k"})}).out, HasSubstring("dci-2k (Rsiz 0x0003)"));
  CHECK_THAT(Cli({"info", Encoded("a.png", "a.jph")}).out, HasSubstring("the largest") && HasSubstring("no TLM, PLT"));

  ExpectError(Encode("a.png", "b.jph", {"--ratio=0.05"}), 2, "below 1");
  ExpectError(Encode("a.png", "b.jph", {"--ratio=9", "--bpp=1"}), 2, "excludes");
  ExpectError(Encode("a.png", "b.j2c", {"--dpi=300"}), 2, "no place");
}

TEST_CASE_METHOD(EncodeFixture, "the files of --xml and --icc are inputs, and are not replaced", "[cli]") {
  PutNoise("a.png", 1, {4, 4, 8});
  const std::vector<uint8_t> profile = LinearProfile(true);
  const std::string text(profile.begin(), profile.end());
  WriteFile(out / "a.jph", text);
  for (const char* flag : {"--xml", "--icc"}) {
    ExpectError(Encode("a.png", "a.jph", {flag, out / "a.jph", "--force"}), 1, "is an input");
    CHECK(ReadText(out / "a.jph") == text);
  }
}

TEST_CASE_METHOD(EncodeFixture, "samples that are stored in 32 bits get the bits that they need", "[cli]") {
  const bool is_signed = GENERATE(false, true);
  const Planes planes = PutNoise("a.tif", 2, {9, 7, 20, is_signed});
  const fs::path file = Encoded("a.tif", "a.jph");
  CHECK(PictureOf(file).planes == planes);
  CHECK(InfoOf(file).components.at(0).depth == 20);
  const Planes full = PutNoise("full.tif", 3, {9, 7, 32, is_signed});
  CHECK(PictureOf(Encoded("full.tif", "full.jph")).planes == full);
  CHECK(InfoOf(out / "full.jph").components.at(0).depth == 32);
}

TEST_CASE_METHOD(EncodeFixture, "bands of grey do not pass for RGB in silence", "[cli]") {
  const imageio::Picture bands = Noise(std::vector(3, ChannelInfo{4, 4, 8}));
  imageio::Writer writer(imageio::Format::kPng, out / "a.png", HeaderOf(bands, ColorSpace::kGray), false);
  writer.Write(imageio::BandOf(bands));
  CHECK_THAT(writer.Commit().at(0), HasSubstring("grey with further channels"));
}

TEST_CASE_METHOD(EncodeFixture, "a batch of which no file can be read does not end the run", "[cli]") {
  const Planes planes = PutNoise("c.png", 1, {600, 600, 1});
  for (const char* name : {"a.png", "b.png"}) WriteFile(in / name, ReadText(in / "c.png").substr(0, 2000));
  ExpectError(Encode("", "", {"--format", "j2c", "--backend=cpu", "--host-budget", "8M"}), 1, "1 of 3 files encoded");
  CHECK(PictureOf(out / "c.j2c").planes == planes);
}

TEST_CASE_METHOD(EncodeFixture, "JPH keeps the profile, alpha and resolution; a codestream warns", "[cli]") {
  imageio::Picture picture = Noise(std::vector(4, ChannelInfo{6, 5, 8, false, ChannelRole::kColor}));
  picture.channels[3].role = ChannelRole::kAlpha;
  imageio::Header header = HeaderOf(picture, ColorSpace::kIcc);
  header.icc_profile = LinearProfile(false);
  header.density = {.x = 11811, .y = 5000};
  const std::string name = GENERATE(as<std::string>(), "a.png", "a.tif");
  Save(name, picture, header);

  const ImageInfo info = InfoOf(Encoded(name, "a.JPH"));
  CHECK(info.format == FileFormat::kJph);
  CHECK(info.coder == Coder::kHt);
  CHECK(info.icc_profile == header.icc_profile);
  CHECK(std::lround(info.capture_density.value().x) == 11811);
  CHECK(std::lround(info.capture_density.value().y) == 5000);
  CHECK(PictureOf(out / "a.JPH").channels.at(3).role == ChannelRole::kAlpha);
  CHECK(PictureOf(out / "a.JPH").planes == picture.planes);

  ExpectError(Encode(name, "a.J2K"), 0, "does not record the ICC profile or which channel is alpha");
  CHECK(InfoOf(out / "a.J2K").format == FileFormat::kCodestream);
  CHECK(PictureOf(out / "a.J2K").planes == picture.planes);
}

TEST_CASE_METHOD(EncodeFixture, "the flags of encode reach the file", "[cli]") {
  const Planes planes = PutNoise("a.ppm", 3, {40, 30, 8});
  const std::vector<uint8_t> profile = LinearProfile(false);
  WriteFile(root / "p.icc", profile);
  WriteFile(root / "x.xml", "<a/>");
  const fs::path file = Encoded(
      "a.ppm", "a.jph",
      {"--coder=HT", "--levels=2", "--block=16x8", "--tile=32,64", "--offset=5,3", "--tile-offset=2x1", "--no-mct",
       "--progression=rlcp", "--comment=5 €", "--comment=b", "--icc", root / "p.icc", "--xml", root / "x.xml"});
  const ImageInfo info = InfoOf(file);
  const ComponentInfo& first = info.components.at(0);
  CHECK(std::vector{first.levels, first.block_width, first.block_height, info.tile_width, info.x0, info.y0} ==
        std::vector<uint32_t>{2, 16, 8, 32, 5, 3});
  CHECK_THAT(ReadText(file), HasSubstring("\0\0\0\2\0\0\0\1\0\3"s));  // The end of SIZ's fixed part.
  CHECK((!info.mct && info.progression == Progression::kRlcp));
  CHECK(info.comments.at(info.comments.size() - 2).bytes == "5 \xA4");
  CHECK(info.icc_profile == profile);
  CHECK(info.xml == Words{"<a/>"});
  CHECK(PictureOf(file).planes == planes);

  // Coded data never has these markers. There are three components of 2 x 2 precincts, and then 3 x 2.
  const std::string marked = ReadText(
      Encoded("a.ppm", "a.jhc",
              {"--levels=1", "--precincts=16,16x8", "--tile-parts=resolution", "--tlm", "--plt", "--sop", "--eph"}));
  CHECK(Count(marked, "\xFF\x90\0\x0A"s) == 2);
  CHECK(Count(marked, "\xFF\x91") == 30);
  CHECK(Count(marked, "\xFF\x92") == 30);
  CHECK(marked.find("\xFF\x55") < marked.find("\xFF\x90\0\x0A"s));
  CHECK(marked.substr(marked.find("\xFF\x90\0\x0A"s) + 12, 2) == "\xFF\x58");
  const std::string dicom = ReadText(Encoded("a.ppm", "a.jpc", {"--preset=dicom-lossless-rpcl"}));
  CHECK(dicom.find("\xFF\x55") < dicom.find("\xFF\x90\0\x0A"s));
}

TEST_CASE_METHOD(EncodeFixture, "each rate of encode has its effect", "[cli]") {
  const Planes planes = PutNoise("a.ppm", 3, {64, 64, 8});
  const auto size = [&](const Words& flags) { return fs::file_size(Encoded("a.ppm", "a.jph", flags)); };
  for (const uintmax_t bytes : {size({"--bytes", "4K"}), size({"--bpp", "8"})}) CHECK((bytes > 3900 && bytes <= 4096));
  const uintmax_t weighted = size({"--quality", "50"});
  CHECK(weighted < size({"--quality", "95"}));
  CHECK(weighted != size({"--quality", "50", "--visual-weighting", "off"}));
  const uintmax_t coarse = size({"--step", "0.1"});
  CHECK(coarse != size({"--step", "0.1", "--refinement"}));
  CHECK(coarse < size({"--step", "1/256"}));
  CHECK(!InfoOf(out / "a.jph").components.at(0).reversible);
  CHECK(PeakError(PictureOf(out / "a.jph").planes, planes) <= 4);
  ExpectError(Encode("a.ppm", "b.jph", {"--bytes", "20"}), 1, "a.ppm: error: ");
}

TEST_CASE_METHOD(EncodeFixture, "raw input is read as its flags describe it", "[cli]") {
  WriteFile(in / "a.raw", "\1\2\3\4\5\6\7\x08\xFF\xFE\0\1"s);
  const auto planes = [&](const Words& flags) {
    return PictureOf(Encoded("a.raw", "a.jph", flags), {.raw_components = true}).planes;
  };
  CHECK(planes({"--raw-size=3x1", "--raw-channels=2", "--depth=16"}) ==
        Planes{{0x201, 0x403, 0x605}, {0x807, 0xFEFF, 0x100}});
  CHECK(planes({"--raw-size=3,1", "--raw-channels=2", "--depth=12", "--raw-signed", "--raw-big-endian",
                "--raw-interleaved"}) == Planes{{0x102, 0x506, -2}, {0x304, 0x708, 1}});
  CHECK(planes({"--raw-size=4x2", "--raw-channels=3", "--depth=8", "--raw-subsampling=2", "--color-space=sycc"}) ==
        Planes{{1, 2, 3, 4, 5, 6, 7, 8}, {255, 254}, {0, 1}});
  CHECK(InfoOf(out / "a.jph").color_space == ColorSpace::kSycc);
  ExpectError(Encode("a.raw", "b.jph", {"--raw-size=5x2", "--depth=8"}), 1,
              "has 12 bytes, but raw samples of that description take 10");
  ExpectError(Encode("a.raw", "b.jph"), 1, "need --raw-size and --depth");
}

TEST_CASE_METHOD(EncodeFixture, "--depth declares the bits that are used, and rescales nothing", "[cli]") {
  const Planes planes = PutNoise("a.tif", 1, {9, 9, 12});
  const imageio::Picture picture = PictureOf(Encoded("a.tif", "a.jph", {"--depth=12"}));
  CHECK(picture.planes == planes);
  CHECK(picture.channels.at(0).depth == 12);
  ExpectError(Encode("a.tif", "b.jph", {"--depth=11"}), 1, "a.tif: error: ");
  ExpectError(Encode("a.tif", "b.jph", {"--depth=17"}), 1, "more than the file's 16 bits");
  const Planes deep = PutNoise("deep.tif", 1, {9, 9, 20});
  CHECK(PictureOf(Encoded("deep.tif", "a.jph", {"--depth=20"})).planes == deep);
  CHECK(FilesIn(out) == Words{"a.jph"});
}

TEST_CASE_METHOD(EncodeFixture, "the scaling of a PNG and of alpha is undone exactly", "[cli]") {
  const auto depths =
      GENERATE(std::vector{3U}, std::vector{12U, 12U}, std::vector{5U, 6U, 5U}, std::vector{8U, 8U, 8U, 1U});
  std::vector<ChannelInfo> channels;
  for (const uint32_t depth : depths) channels.push_back({40, 30, depth, false, ChannelRole::kColor});
  if (channels.size() % 2 == 0) channels.back().role = ChannelRole::kAlpha;
  const imageio::Picture picture = Noise(channels);
  Save("a.png", picture, HeaderOf(picture));
  const imageio::Picture back = PictureOf(Encoded("a.png", "a.jph"));
  CHECK(back.planes == picture.planes);
  CHECK(std::ranges::equal(back.channels, depths, {}, &ChannelInfo::depth));
  const std::string stored = std::to_string(ReadPng(in / "a.png").depth);
  CHECK(PictureOf(Encoded("a.png", "a.jph", {"--depth", stored})).planes == ReadPng(in / "a.png").planes);
  if (depths[0] != 12) return;
  Save("a.tif", picture, HeaderOf(picture));
  CHECK(PictureOf(Encoded("a.tif", "a.jph", {"--depth=12"})).planes == picture.planes);
}

TEST_CASE_METHOD(EncodeFixture, "an sBIT that the samples do not bear out costs no bits", "[cli]") {
  PutNoise("scaled.png", 1, {9, 9, 12});
  const Planes planes = PutNoise("a.png", 1, {9, 9, 16});
  constexpr size_t kAfterHeader = 33;
  const std::string chunk = ReadText(in / "scaled.png").substr(kAfterHeader, 13);
  REQUIRE(chunk.substr(4, 5) == "sBIT\x0C");
  WriteFile(in / "a.png", ReadText(in / "a.png").insert(kAfterHeader, chunk));
  CHECK(PictureOf(Encoded("a.png", "a.jph")).planes == planes);
}

TEST_CASE_METHOD(EncodeFixture, "a cinema preset finds the 12 bits of a 16-bit file, or asks", "[cli]") {
  const auto put = [&](int32_t sample) {
    const imageio::Picture picture{std::vector(3, ChannelInfo{8, 8, 16}), Planes(3, std::vector(64, sample))};
    Save("a.tif", picture, HeaderOf(picture));
  };
  const auto error_from = [&](int32_t code, const Words& flags) {
    return PeakError(PictureOf(Encoded("a.tif", "a.j2c", flags + Words{"--preset=dci-2k"})).planes,
                     Planes(3, std::vector(64, code)));
  };
  put(3000 << 4);
  CHECK(error_from(3000, {}) <= 1);
  CHECK(error_from(3000, {"--depth=12"}) <= 1);
  put(100 << 4);
  CHECK(error_from(100, {}) <= 1);
  ExpectError(Encode("a.tif", "b.j2c", {"--preset=dci-2k", "--depth=12"}), 0, "dark master");
  put(1607);
  ExpectError(Encode("a.tif", "c.j2c", {"--preset=dci-2k"}), 1, "--top-bits 12");
  CHECK(error_from(1607, {"--depth=12"}) <= 1);
  CHECK(error_from(100, {"--top-bits=12"}) <= 1);
}

TEST_CASE_METHOD(EncodeFixture, "a picture that is read in parts gives the file of one that is read whole", "[cli]") {
  const std::string name = GENERATE(as<std::string>(), "a.pgm", "a.png", "a.tif");
  const Planes planes = PutNoise(name, 1, {1000, 700, 3});
  const Words flags = GENERATE(Words{}, Words{"--tile=300", "--offset=7,9", "--tlm"}, Words{"--bpp=1"});
  CAPTURE(name, flags);
  const fs::path parts = Encoded(name, "parts.jph", flags + Words{"--backend=cpu", "--threads=1", "--host-budget=8M"});
  CHECK((ReadFile(parts) == ReadFile(Encoded(name, "whole.jph", flags + Words{"--backend=cpu"}))));
  if (flags.size() != 1) CHECK(PeakError(PictureOf(parts).planes, planes) == 0);
}

TEST_CASE_METHOD(EncodeFixture, "a limit refuses an input before its pixels are read", "[cli]") {
  PutNoise("a.png", 3, {300, 300, 1});
  WriteFile(in / "a.png", ReadText(in / "a.png").substr(0, 500));
  for (const std::string limit : {"max_samples=1000", "max_expansion=2", "max_components=2"}) {
    ExpectError(Encode("a.png", "a.jph", {"--limit", limit}), 1, limit.substr(0, limit.find('=')));
  }
}

TEST_CASE_METHOD(EncodeFixture, "encode reads a pipe, and replaces a file only by force", "[cli]") {
  const Planes planes = PutNoise("a.tif", 1, {9, 9, 8});
  const Words piped = {"/bin/sh", "-c", R"(cat "$0" | "$@")", in / "a.tif", BuiltTool("j2k-cli"), "encode",
                       "-",       "-o", out / "a.jph"};
  WriteFile(out / "a.jph", "old");
  ExpectError(RunCommand(piped), 1, "--force");
  CHECK(ReadText(out / "a.jph") == "old");
  CHECK(RunCommand(piped + Words{"--force"}).exit_code == 0);
  CHECK(PictureOf(out / "a.jph").planes == planes);
}

TEST_CASE_METHOD(EncodeFixture, "the classic coder's flags and presets reach the file", "[cli]") {
  const Planes planes = PutNoise("a.ppm", 3, {40, 30, 12});
  const fs::path styled =
      Encoded("a.ppm", "a.jp2", {"--coder=classic", "--block-style=bypass,causal", "--layer-bpp=1,2"});
  CHECK(PictureOf(styled).planes == planes);
  CHECK(InfoOf(styled).format == FileFormat::kJp2);
  CHECK(InfoOf(styled).layers == 3);
  CHECK_THAT(ReadText(styled), HasSubstring("\x04\x04\x09\x01\xFF\x5C"));
  CHECK(InfoOf(Encoded("a.ppm", "a.jp2", {})).coder == Coder::kClassic);
  ExpectError(Encode("a.ppm", "c.jp2", {"--coder=ht"}), 2, ".jph");
  CHECK(InfoOf(Encoded("a.ppm", "a.jp2", {"--preset=archive", "--layers=5"})).layers == 5);
  CHECK(fs::file_size(Encoded("a.ppm", "a.j2c", {"--preset=dci-2k", "--frame-rate=48", "--bytes=900"})) <= 900);
  CHECK(fs::file_size(Encoded("a.ppm", "b.j2c", {"--coder=classic", "--psnr=20"})) < fs::file_size(styled) / 2);
  ExpectError(Encode("a.ppm", "c.j2c", {"--preset=dci-4k", "--levels=3"}), 2, "itself");
  ExpectError(Encode("a.ppm", "c.j2c", {"--preset=archive", "--coder=ht"}), 2, "classic");
  ExpectError(Encode("a.ppm", "c.j2c", {"--layers=2"}), 2, "classic");
  ExpectError(Encode("a.ppm", "c.j2c", {"--coder=classic", "--block-style=lazy"}), 2, "bypass");
}

TEST_CASE_METHOD(EncodeFixture, "wrong flags of encode are told, and nothing is written", "[cli]") {
  PutNoise("a.pgm", 1, {4, 4, 8});
  const std::pair<Words, std::string> cases[] = {{{"--coder=classic"}, ".jp2"},
                                                 {{"--quality=90", "--bpp=1"}, "excludes"},
                                                 {{"--preset=dicom-lossless-rpcl", "--step=0.1"}, "lossless"},
                                                 {{"--quality=101"}, "1 to 100"},
                                                 {{"--bpp=nan"}, "above 0"},
                                                 {{"--bpp=0,5"}, "such as 0.25"},
                                                 {{"--tile=1x2x3"}, "one or two numbers"},
                                                 {{"--block=128"}, "block"},
                                                 {{"--tile-parts=component"}, "CPRL"},
                                                 {{"--comment=日本"}, "ISO 8859-15"},
                                                 {{"--raw-size=4"}, "--depth"},
                                                 {{"--raw-signed"}, "--raw-size"}};
  for (const auto& [flags, words] : cases) ExpectError(Encode("a.pgm", "a.jph", flags), 2, words);
  ExpectError(Encode("a.pgm", "a.JP2", {"--coder=ht"}), 2, ".jph");
  ExpectError(Encode("a.pgm", "a.png"), 2, "jph, jp2, jhc");
  WriteFile(root / "rgb.icc", LinearProfile(false));
  ExpectError(Encode("a.pgm", "a.j2c", {"--icc", root / "rgb.icc"}), 2, "no place");
  ExpectError(Encode("a.pgm", "a.jph", {"--icc", root / "rgb.icc"}), 1, "other colours");
  ExpectError(Encode("a.pgm", "a.jph", {"--icc", in / "a.pgm"}), 1, "not an ICC profile");
  ExpectError(Encode("a.pgm", "a.jph", {"--color-space=cmyk"}), 1, "needs 4 channels");
  CHECK(FilesIn(out).empty());
}

TEST_CASE_METHOD(EncodeFixture, "raw files in a pixel format are read and written, and colour is subsampled", "[cli]") {
  const auto bytes_of = [&](const std::string& file, const Words& flags) {
    return ReadFile(Decoded("../out/" + file, "pixels.yuv", flags + Words{"--force"}));
  };
  using Bytes = std::vector<uint8_t>;
  // Three red pixels.
  WriteFile(in / "red.raw", "\0\0\xFF\7\0\0\xFF\7\0\0\xFF\7"s);
  const Words bgrx = {"--pixel-format", "bgrx", "--raw-size", "3x1"};
  CHECK(PictureOf(Encoded("red.raw", "rgb.jph", bgrx)).planes == Planes{{255, 255, 255}, {0, 0, 0}, {0, 0, 0}});
  CHECK(bytes_of("rgb.jph", {"--pixel-format", "nv12"}) == Bytes{63, 63, 63, 102, 240, 102, 240});
  CHECK(bytes_of("rgb.jph", {"--pixel-format", "yuv420", "--ycbcr", "bt601"}) == Bytes{81, 81, 81, 90, 90, 240, 240});
  CHECK(bytes_of("rgb.jph", {"--pixel-format", "bgra", "--rescale", "4", "--region", "0,0,1,1"}) ==
        Bytes{0, 0, 15, 15});

  WriteFile(in / "red.ppm", "P3 3 1 255 255 0 0 255 0 0 255 0 0");
  for (const fs::path& file : {Encoded("red.ppm", "a.jph", {"--subsample", "420"}),
                               Encoded("red.raw", "b.jph", bgrx + Words{"--subsample", "422"})}) {
    CHECK(InfoOf(file).color_space == ColorSpace::kSycc);
    CHECK(PictureOf(file, {.raw_components = true}).planes == Planes{{76, 76, 76}, {85, 85}, {255, 255}});
  }

  // Video that is coded as it is comes back as it was.
  const Bytes p010 = {0x40, 0x10, 0x80, 0x20, 0xC0, 0xF3, 0x00, 0x40, 0x40, 0x50, 0x80, 0x60, 0xC0, 0xA7};
  WriteFile(in / "video.yuv", p010);
  const Words video = {"--pixel-format", "p010", "--ycbcr", "bt2020", "--coded-ycbcr", "bt2020"};
  ExpectError(Encode("video.yuv", "video.j2c", video + Words{"--raw-size", "3x1"}), 0,
              "does not record the colour space");
  CHECK(InfoOf(out / "video.j2c").components[1].depth == 10);
  CHECK(bytes_of("video.j2c", video) == p010);

  Encoded("video.yuv", "video.jph", {"--pixel-format=p010", "--ycbcr=bt2020", "--raw-size=3x1"});
  CHECK(bytes_of("video.jph", {"--pixel-format=p010", "--ycbcr=bt2020"}) == p010);

  ExpectError(Encode("video.yuv", "c.j2c", video + Words{"--raw-size", "4x1"}), 1, "the file has 14 bytes");
  ExpectError(Decode("../out/rgb.jph", "c.png", {"--pixel-format", "nv12"}), 2, "for raw files");
}

}  // namespace
}  // namespace j2k::test
