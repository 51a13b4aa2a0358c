// j2k-cli decode: the pixels that each flag gives, and the choice of executor.
#include "tests/tools/cli_fixture.h"
#include "tests/tools/profiles.h"
#include "tools/imageio/reader.h"

namespace j2k::test {
namespace {

std::vector<int32_t> Crop(const forge::Raster& raster, const Region& region) {
  std::vector<int32_t> samples;
  for (uint32_t y = 0; y < region.height; ++y) {
    for (uint32_t x = 0; x < region.width; ++x) samples.push_back(raster.at(region.x + x, region.y + y));
  }
  return samples;
}

uint64_t Figure(const std::string& timings, const std::string& name) {
  const size_t at = timings.find("\n" + name + " ");
  REQUIRE(at != std::string::npos);
  return std::stoull(timings.substr(at + name.size() + 1));
}

TEST_CASE_METHOD(CliFixture, "decode writes the same pixels in every format", "[cli]") {
  const Words backend = {BackendFlag(GENERATE(from_range(TestBackends())))};
  const Planes planes =
      Put("a", forge::MakeFile({.width = 37, .height = 21, .components = {{12}, {12}, {12}}, .coding = {.mct = true}}));
  CHECK(ReadPng(Decoded("a", "a.PNG", backend)).planes == ScaledUp(planes, 12, 16));
  CHECK(ReadPng(Decoded("a", "a.PNG", backend + Words{"--raw-components", "--force"})).planes == planes);
  CHECK(imageio::ReadPicture(Decoded("a", "a.tiff", backend)).planes == planes);
  CHECK(imageio::ReadPicture(Decoded("a", "a.ppm", backend)).planes == planes);
  CHECK(ReadPgxSet(Decoded("a", "a.pgx", backend)).planes == planes);
  std::vector<uint8_t> joined;
  for (const auto& plane : planes) {
    for (const int32_t v : plane) joined.insert(joined.end(), {static_cast<uint8_t>(v), static_cast<uint8_t>(v >> 8)});
  }
  CHECK(ReadFile(Decoded("a", "a.rawl", backend)) == joined);
  CHECK(FilesIn(out) == Words{"a.PNG", "a.ppm", "a.rawl", "a.tiff", "a_0.pgx", "a_1.pgx", "a_2.pgx"});
}

TEST_CASE_METHOD(CliFixture, "decode undoes what other encoders write", "[cli]") {
  const std::string encoder = GENERATE(as<std::string>(), "opj_compress", "ojph_compress");
  const auto tool = PeerTool(encoder);
  if (!tool) J2K_SKIP(encoder + " is not installed");
  std::string source = "P6\n40 33\n255\n";
  for (int i = 0; i < 40 * 33 * 3; ++i) source += static_cast<char>(i * i / 64);
  WriteFile(in / "a.ppm", source);
  const Words lossless = encoder == "ojph_compress" ? Words{"-reversible", "true"} : Words{};
  REQUIRE(RunCommand(Words{*tool, "-i", in / "a.ppm", "-o", in / "a.j2c"} + lossless).exit_code == 0);
  for (const Backend backend : TestBackends()) {
    CHECK(ReadText(Decoded("a.j2c", "a.ppm", {BackendFlag(backend), "--force"})) == source);
  }
}

TEST_CASE_METHOD(CliFixture, "PGX has each component's own size, depth and sign", "[cli]") {
  const Words backend = {BackendFlag(GENERATE(from_range(TestBackends())))};
  const Planes planes = Put("a", forge::Make({.width = 21, .height = 9, .components = {{20}, {3, true, 2, 2}}}));
  const imageio::Picture picture = ReadPgxSet(Decoded("a", "a.pgx", backend));
  CHECK(picture.planes == planes);
  CHECK(ReadText(out / "a_1.pgx").starts_with("PG ML - 3 11 5\n"));
  ExpectError(Decode("a", "a.png", backend), 1,
              "PNG cannot hold signed samples (--rescale makes them unsigned); these can: TIFF");
}

TEST_CASE_METHOD(CliFixture, "decode takes a part of the picture", "[cli]") {
  const Words backend = {BackendFlag(GENERATE(from_range(TestBackends()))), "--force"};
  const forge::Spec spec{.width = 50,
                         .height = 40,
                         .components = {{}, {}, {}},
                         .coding = {.layers = 3, .mct = true},
                         .tile_width = 32,
                         .tile_height = 32};
  const forge::Stream stream = forge::Make(spec);
  const Planes planes = Put("a", stream);
  const auto decoded = [&](const Words& flags) { return ReadPng(Decoded("a", "a.png", backend + flags)).planes; };
  CHECK(decoded({"--reduce", "2"}) == PlanesOf(forge::Predict(spec, stream.picture, {.reduce = 2})));
  CHECK(decoded({"--layers", "1"}) == PlanesOf(forge::Predict(spec, stream.picture, {.layers = 1})));
  CHECK(decoded({"--no-mct"}) == PlanesOf(forge::Predict(spec, stream.picture, {.skip_mct = true})));
  CHECK(decoded({"--channels", "2,0"}) == Planes{planes[2], planes[0]});
  CHECK(decoded({"--channels=1", "--region", "010,30,25,9"}) == Planes{Crop(stream.picture[1], {10, 30, 25, 9})});
  CHECK(decoded({"--channels=1", "--tile", "3"}) == Planes{Crop(stream.picture[1], {32, 32, 18, 8})});
  ExpectError(Decode("a", "b.png", backend + Words{"--region", "49,0,2,2"}), 1, "region");
  ExpectError(Decode("a", "b.png", backend + Words{"--region=0,-1,2,2"}), 2, "cannot be negative");
  ExpectError(Decode("a", "b.png", backend + Words{"--reduce", "4"}), 1, "levels");
}

TEST_CASE_METHOD(CliFixture, "decode overrides sign and colour space, and rescales when asked", "[cli]") {
  const Words backend = {BackendFlag(GENERATE(from_range(TestBackends())))};
  const auto put = [&](const std::string& name, const forge::Component& component, const Planes& planes) {
    forge::Picture picture;
    for (const auto& plane : planes) picture.push_back({2, 1, plane});
    const forge::Spec spec{.width = 2, .height = 1, .components = std::vector(planes.size(), component)};
    WriteFile(in / name, forge::WriteCodestream(spec, picture));
  };
  put("u", {12}, {{5, 4095}});
  put("s", {12, true}, {{5, -1}});
  put("ycc", {8}, {{100, 100}, {128, 128}, {128, 178}});
  CHECK(ReadPgxSet(Decoded("u", "u.pgx", backend + Words{"--signed"})).planes == Planes{{5, -1}});
  CHECK(ReadPng(Decoded("s", "s.png", backend + Words{"--unsigned"})).planes == Planes{{80, 65535}});
  CHECK(ReadPng(Decoded("u", "u.png", backend + Words{"--rescale", "16"})).planes == Planes{{80, 65535}});
  CHECK(ReadPng(Decoded("ycc", "ycc.png", backend + Words{"--color-space", "sYCC"})).planes ==
        Planes{{100, 170}, {100, 64}, {100, 100}});
}

TEST_CASE_METHOD(CliFixture, "decode applies the boxes unless it is asked for raw components", "[cli]") {
  const Words backend = {BackendFlag(GENERATE(from_range(TestBackends())))};
  const Planes planes =
      Put("a", forge::MakeFile({.width = 9, .height = 9, .components = {{}, {}, {}, {}}},
                               {.channel_definitions = {{0, 1, 0}, {1, 0, 3}, {2, 0, 2}, {3, 0, 1}}}));
  CHECK(ReadPng(Decoded("a", "a.png", backend)).planes == Planes(planes.rbegin(), planes.rend()));
  CHECK(ReadPng(Decoded("a", "b.png", backend + Words{"--raw-components"})).planes == planes);
}

TEST_CASE_METHOD(CliFixture, "decode keeps the profile and resolution, or converts to sRGB", "[cli]") {
  const forge::FileSpec file{.icc_profile = LinearProfile(false),
                             .capture_density = std::array<forge::Density, 2>{{{4000}, {2000}}}};
  const Planes planes = Put("a", forge::MakeFile({.components = {{}, {}, {}}}, file));
  const auto decoded = [&](const Words& flags) { return ReadPng(Decoded("a", "a.png", flags + Words{"--force"})); };
  const PngFile kept = decoded({});
  CHECK(kept.planes == planes);
  CHECK(kept.icc_profile == file.icc_profile);
  CHECK(kept.pixels_per_metre_x == 4000);
  CHECK(decoded({"--reduce", "1"}).pixels_per_metre_y == 1000);
  CHECK(decoded({"--raw-components"}).icc_profile.empty());
  CHECK(decoded({"--channels", "2,1,0"}).icc_profile.empty());
  CHECK(decoded({"--color-space", "srgb"}).icc_profile.empty());

  const PngFile converted = decoded({"--srgb"});
  CHECK(converted.icc_profile.empty());
  CHECK(PeakError(converted.planes,
                  {WithSrgbCurve(planes[2], 8), WithSrgbCurve(planes[0], 8), WithSrgbCurve(planes[1], 8)}) <= 1);
  CHECK(ReadPgxSet(Decoded("a", "a.pgx", {"--srgb"})).planes == converted.planes);
  ExpectError(Decode("a", "b.png", {"--srgb", "--channels", "0"}), 1, "cannot convert to sRGB");
  ExpectError(Decode("a", "b.png", {"--srgb", "--channels", "2,1,0"}), 1, "cannot convert to sRGB");
}

TEST_CASE_METHOD(CliFixture, "--srgb reads CIELab by the ranges that the file gives", "[cli]") {
  const forge::Spec spec{.width = 1, .height = 1, .components = {{}, {}, {}}};
  const forge::Picture lab = {{1, 1, {153}}, {1, 1, {158}}, {1, 1, {168}}};  // 60, 30 and 40, as Photoshop has them.
  forge::Bytes file = forge::Wrap(spec, forge::WriteCodestream(spec, lab), {.enumerated_space = 14});
  const forge::Bytes ranges = {0, 0,   0, 100, 0, 0,   0, 0, 0, 0,   0, 255, 0,   0,
                               0, 128, 0, 0,   0, 255, 0, 0, 0, 128, 0, 'D', '5', '0'};
  const auto box = [&](std::string_view type) { return std::ranges::search(file, type).begin(); };
  for (const char* type : {"jp2h", "colr"}) box(type)[-1] += ranges.size();
  file.insert(box("colr") + 11, ranges.begin(), ranges.end());
  WriteFile(in / "a", file);
  CHECK(PeakError(ReadPng(Decoded("a", "a.png", {"--srgb"})).planes, {{205}, {122}, {76}}) <= 1);
}

TEST_CASE_METHOD(CliFixture, "a cut file is an error unless that is allowed, and a bent one warns", "[cli]") {
  const Words backend = {BackendFlag(GENERATE(from_range(TestBackends())))};
  forge::Stream stream = forge::Make();
  stream.bytes.resize(stream.bytes.size() * 3 / 4);
  const Planes planes = Put("cut", stream);
  ExpectError(Decode("cut", "a.png", backend), 1, "truncated");
  CHECK(FilesIn(out).empty());
  ExpectError(Decode("cut", "a.png", backend + Words{"--allow-truncated"}), 0, "partial");
  CHECK(PeakError(ReadPng(out / "a.png").planes, planes) < 128);

  Put("bent", forge::Make({.coding = {.mct = true}}));
  ExpectError(Decode("bent", "b.png", backend), 0, "bent: warning: ");
}

TEST_CASE_METHOD(CliFixture, "a code-block that skips all of its bit-planes is empty", "[cli]") {
  const Words backend = {BackendFlag(GENERATE(from_range(TestBackends())))};
  // The first block has only the lowest plane, and one guard bit fewer takes that away. The second keeps its top two.
  forge::Bytes bytes = forge::WriteCodestream({.width = 5, .height = 1, .coding = {.levels = 0, .block_width = 4}},
                                              {{5, 1, {129, 127, 128, 129, 134}}});
  std::ranges::search(bytes, forge::Bytes{0xFF, 0x5C}).begin()[4] -= 1 << 5;
  WriteFile(in / "a", bytes);
  ExpectError(Decode("a", "a.png", backend), 0, "no bit-planes");
  CHECK(ReadPng(out / "a.png").planes == Planes{{128, 128, 128, 128, 131}});
}

TEST_CASE_METHOD(CliFixture, "a picture larger than the budget is written in pieces", "[cli]") {
  const Words backend = {BackendFlag(GENERATE(from_range(TestBackends())))};
  const forge::Spec tile{.width = 128,
                         .height = 128,
                         .components = {{16}},
                         .coding = {.style = style::kHt},
                         .texture = forge::Texture::kSparse};
  const forge::Picture picture = forge::MakePicture(tile);
  WriteFile(in / "a", forge::WriteRepeatedTile(tile, picture, 2, 48));
  const CommandResult result = Decode("a", "a.tif", backend + Words{"--host-budget", "2M", "--timings"});
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  CHECK(Figure(result.out, "batches") > 1);
  CHECK(Figure(result.out, "peak host memory") <= 2 << 20);
  CHECK(Figure(result.out, "peak pinned memory") <= 2 << 20);
  Planes expected(1);
  for (uint32_t i = 0; i < 256 * 128 * 48; ++i) expected[0].push_back(picture[0].at(i % 128, i / 256 % 128));
  CHECK(PeakError(imageio::ReadPicture(out / "a.tif").planes, expected) == 0);
}

TEST_CASE_METHOD(CliFixture, "pieces join exactly under offsets, subsampling, regions and reduction", "[cli]") {
  Put("a", forge::Make({.width = 300,
                        .height = 1500,
                        .components = {{16}, {8, false, 2, 3}},
                        .coding = {.style = style::kHt},
                        .x0 = 5,
                        .y0 = 127,
                        .tile_width = 128,
                        .tile_height = 100,
                        .tile_y0 = 50}));
  const Words part = GENERATE(Words{}, Words{"--reduce", "1"}, Words{"--region", "3,72,290,1302"});
  const std::string extension = GENERATE(as<std::string>(), ".raw", ".png");
  CAPTURE(part, extension);
  const CommandResult result =
      Decode("a", "pieces" + extension, part + Words{"--host-budget=1M", "--timings", "--backend=cpu"});
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  CHECK(Figure(result.out, "batches") > 1);
  CHECK((ReadFile(out / ("pieces" + extension)) == ReadFile(Decoded("a", "whole" + extension, part))));
}

TEST_CASE_METHOD(CliFixture, "pieces of a pixel format join exactly", "[cli]") {
  Put("a", forge::Make({.width = 201,
                        .height = 1100,
                        .components = {{}, {}, {}},
                        .coding = {.style = style::kHt},
                        .texture = forge::Texture::kSparse,
                        .y0 = 5}));
  const Words flags = GENERATE(Words{"--pixel-format=nv12"}, Words{"--pixel-format=yuv420", "--region=1,2,199,1097"},
                               Words{"--pixel-format=bgrx", "--reduce=1"});
  CAPTURE(flags);
  const CommandResult result =
      Decode("a", "pieces.raw", flags + Words{"--host-budget=2M", "--timings", "--backend=cpu"});
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  CHECK(Figure(result.out, "batches") > 1);
  CHECK((ReadFile(out / "pieces.raw") == ReadFile(Decoded("a", "whole.raw", flags + Words{"--backend=cpu"}))));
}

TEST_CASE_METHOD(CliFixture, "a part that a reduction leaves empty is an error", "[cli]") {
  Put("a", forge::Make());
  for (const char* name : {"a.png", "a.tif", "a.pgm", "a.raw"}) {
    ExpectError(Decode("a", name, {"--region=1,1,2,2", "--reduce=2"}), 1, "the picture is empty");
  }
  CHECK(FilesIn(out).empty());
}

TEST_CASE_METHOD(CliFixture, "a tile larger than the budget is written in pieces too", "[cli]") {
  Put("a", forge::Make({.width = 310,
                        .height = 1900,
                        .components = {{16}},
                        .coding = {.style = style::kHt},
                        .texture = forge::Texture::kSparse,
                        .x0 = 5,
                        .y0 = 70,
                        .tile_width = 300,
                        .tile_height = 1880,
                        .tile_x0 = 2,
                        .tile_y0 = 50}));
  const Words tile = {"--tile=0", "--backend=cpu"};
  CHECK((ReadFile(Decoded("a", "pieces.raw", tile + Words{"--host-budget=1M"})) ==
         ReadFile(Decoded("a", "whole.raw", tile))));
}

TEST_CASE_METHOD(CliFixture, "a limit names itself, and can be changed", "[cli]") {
  Put("a", forge::MakeFile({.coding = {.block_width = 8, .block_height = 8, .precincts = {{3, 3}}}, .tile_width = 32}));
  const std::string name =
      GENERATE(as<std::string>(), "max_samples", "max_tile_components", "max_blocks", "max_precincts", "max_packets",
               "max_box_depth", "max_components", "max_tiles", "max_work", "max_expansion");
  const CommandResult refused = Decode("a", "a.png", {"--limit", name + "=0"});
  ExpectError(refused, 1, name);
  CHECK_THAT(refused.err, HasSubstring("--limit"));
  Decoded("a", "a.png", {"--limit", name + "=0", "--limit", name + "=1000000"});
}

TEST_CASE_METHOD(CliFixture, "pieces do not get around the limit on samples", "[cli]") {
  Put("a", forge::Make({.width = 256, .height = 2048, .texture = forge::Texture::kFlat}));
  ExpectError(Decode("a", "a.pgm", {"--host-budget=1M", "--limit=max_samples=500000"}), 1, "max_samples");
}

TEST_CASE_METHOD(CliFixture, "pieces do not get around the limit on work", "[cli]") {
  // Each of the 2^19 samples takes at least one pass, and those of a piece take fewer than that many in all.
  Put("a", forge::Make({.width = 256, .height = 2048, .coding = {.style = style::kHt}, .tile_height = 64}));
  ExpectError(Decode("a", "a.pgm", {"--host-budget=1M", "--limit=max_work=400000"}), 1, "bands take more");
  CHECK(FilesIn(out).empty());
}

TEST_CASE_METHOD(CliFixture, "--timings tells the executor, stages, launches and bytes", "[cli]") {
  const Backend backend = GENERATE(from_range(TestBackends()));
  Put("a", forge::Make());
  const CommandResult result = Decode("a", "a.png", {BackendFlag(backend), "--timings"});
  CHECK(result.err.empty());
  CHECK_THAT(result.out, HasSubstring(backend == Backend::kCuda ? "executor: cuda" : "executor: cpu"));
  CHECK_THAT(result.out, HasSubstring("classic_blocks"));
  CHECK((Figure(result.out, "launches") > 0) == (backend == Backend::kCuda));
  if (backend == Backend::kCuda) CHECK(Figure(result.out, "read back") >= 64 * 64);
  CHECK(Figure(result.out, "uploaded") > 0);
}

TEST_CASE_METHOD(CliFixture, "auto starts a GPU only if there is one and the job repays it", "[cli]") {
  if (TestBackends().back() != Backend::kCuda) J2K_SKIP("the CUDA executor is not under test");
  Put("small", forge::Make());
  // The header promises 16 megasamples and the data is missing, so the choice is made and nothing is decoded.
  const forge::Spec tile{.texture = forge::Texture::kFlat};
  forge::Bytes large = forge::WriteRepeatedTile(tile, forge::MakePicture(tile), 64, 64);
  large.resize(200);
  WriteFile(in / "large", large);
  const Words no_gpu = {"J2K_STANDIN_DEVICES=0", "CUDA_VISIBLE_DEVICES="};
  const auto run = [&](const std::string& name, const Words& flags, const Words& environment = {}) {
    return Cli(Words{"decode", in / name, "-o", out / "a.pgm", "--force", "--timings", "--threads=1"} + flags,
               environment);
  };
  CHECK_THAT(run("small", {}).out, HasSubstring("executor: cpu"));
  CHECK_THAT(run("small", {"--device", "0"}).out, HasSubstring("executor: cuda"));
  CHECK_THAT(run("large", {}).out, HasSubstring("executor: cuda"));
  CHECK_THAT(run("large", {"--region", "0,0,64,64"}).out, HasSubstring("executor: cpu"));
  CHECK_THAT(run("large", {}, no_gpu).out, HasSubstring("executor: cpu"));
  ExpectError(run("small", {"--backend", "cuda"}, no_gpu), 1, "device");
  ExpectError(run("small", {"--device", "99"}), 1, "99");
}

}  // namespace
}  // namespace j2k::test
