// Holds the writer, and its predictions, to other codecs. The library takes no part.
#include "tests/forge/forge.h"

#include "tests/forge/ht_encoder.h"
#include "tests/forge/peers.h"
#include "tests/forge/random_spec.h"
#include "tests/support/catch.h"

namespace j2k::forge {
namespace {

void CheckAgainstOpenJpeg(const Spec& spec, const View& view = {}) {
  CAPTURE(Summary(spec), view.reduce, view.layers);
  const auto [picture, bytes] = Make(spec);
  const Picture theirs = DecodeWithOpenJpeg(bytes, picture.size(), view);
  CHECK(Difference(theirs, Predict(spec, picture, view), Tolerance(spec)) == "");
}

TEST_CASE("a lossless stream is predicted to give its source") {
  const Spec spec = RandomSpec(GENERATE(range(0, 200)), {.lossy = false});
  CAPTURE(Summary(spec));
  const Picture picture = MakePicture(spec);
  CHECK(Difference(Predict(spec, picture), picture) == "");
}

TEST_CASE("a finely quantised stream is predicted to be close to its source") {
  const Spec spec = {.components = {{}, {}, {}},
                     .coding = {.reversible = false, .mct = true},
                     .quantization = {.step = 0.25, .derived = GENERATE(false, true)}};
  const Picture picture = MakePicture(spec);
  CHECK(Difference(Predict(spec, picture), picture, 1) == "");
}

TEST_CASE("a difference is found and placed") {
  const Picture picture = {{2, 2, {1, 2, 3, 4}}};
  CHECK(Difference({{2, 2, {1, 2, 5, 4}}}, picture, 1) == "channel 0 has 5 for 3 at 0,1; 1 of 2x2 are wrong");
  CHECK(Difference({{2, 2, {1, 2, 5, 4}}}, picture, 2) == "");
  CHECK(Difference({{4, 1, {1, 2, 3, 4}}}, picture) == "channel 0 is 4x1, not 2x2");
  CHECK(Difference({}, picture) == "0 channels, not 1");
}

TEST_CASE("the HT encoder gives the bytes of a known block") {
  const CodeBlock block = {7, 3, {21, -6, 5, 0, 0, 0, 0, -9, 14, -2, 1, 0, 0, 1, 7, -12, 1, 0, -1, 0, -2}};
  CHECK(EncodeHtCleanup(block, 1) == Bytes{0x72, 0xC5, 0xD2, 0xFE, 0x70, 0x02, 0x66, 0x51, 0x7B, 0x37, 0x00});
  CHECK(EncodeHtSigProp(block, 0, false) == Bytes{0x05, 0x19});
  CHECK(EncodeHtMagRef(block, 0) == Bytes{0x00, 0x47});
}

TEST_CASE("OpenJPEG decodes random streams as predicted") {
  const bool ht = GENERATE(false, true);
  CheckAgainstOpenJpeg(SpecForOpenJpeg(GENERATE(range(0, 100)), ht));
}

TEST_CASE("OpenJPEG decodes every block style, layer by layer, as predicted") {
  const auto block_style = static_cast<uint8_t>(GENERATE(range(0, 64)));
  CheckAgainstOpenJpeg(
      {.width = 37,
       .height = 30,
       .components = {{.depth = 12}},
       .coding = {.levels = 1, .block_width = 8, .block_height = 16, .style = block_style, .layers = 3},
       .seed = block_style},
      {.layers = GENERATE(2U, 3U)});
}

TEST_CASE("OpenJPEG reduces as predicted") {
  const uint32_t reduce = GENERATE(1, 2, 3);
  CheckAgainstOpenJpeg({.width = 61,
                        .height = 45,
                        .components = {{}, {}, {}},
                        .coding = {.reversible = GENERATE(true, false), .mct = true},
                        .tile_width = 25,
                        .tile_height = 19},
                       {.reduce = reduce});
}

// With 9/7, OpenJPEG leaves out the half step of a coefficient that it shifts down.
TEST_CASE("OpenJPEG undoes the ROI shift as predicted") {
  CheckAgainstOpenJpeg({.coding = {.block_width = 16, .block_height = 16},
                        .overrides = {.rgn = {{0, 13}}},
                        .passes = {.max_dropped = GENERATE(0U, 30U)}});
}

TEST_CASE("OpenJPEG reads the boxes") {
  const Spec spec = {.components = {{.depth = 2}}};
  const FileSpec file = {.palette = {{8, false, {1, 2, 3, 4}}, {8, false, {9, 8, 7, 6}}, {8, false, {50, 60, 70, 80}}},
                         .channel_definitions = {{0, 0, 3}, {1, 0, 2}, {2, 0, 1}},
                         .capture_density = {{{{72, 1, 2}, {96, 1, 2}}}},
                         .xml = {"<a/>"},
                         .codestream_length = GENERATE(BoxLength::kPlain, BoxLength::k64Bit, BoxLength::kZero)};
  const auto [indices, bytes] = MakeFile(spec, file);
  Picture expected(3, indices[0]);
  for (size_t c = 0; c < 3; ++c) {
    for (int32_t& sample : expected[c].samples) sample = file.palette[2 - c].entries[sample];
  }
  const Picture theirs = DecodeFileWithOpenJpeg(bytes, 3);
  CHECK(Difference(theirs, expected) == "");
}

TEST_CASE("OpenJPEG finds a repeated tile in every place") {
  const Spec spec = {.width = 16, .height = 16, .coding = {.levels = 2}, .framing = {.tlm = true}};
  const Picture tile = MakePicture(spec);
  Raster expected = {48, 32, {}};
  for (uint32_t i = 0; i < 48 * 32; ++i) expected.samples.push_back(tile[0].at(i % 16, i / 48 % 16));
  const Picture theirs = DecodeWithOpenJpeg(WriteRepeatedTile(spec, tile, 3, 2), 1);
  CHECK(Difference(theirs, {expected}) == "");
}

TEST_CASE("OpenJPH decodes random streams as predicted") {
  const Spec spec = SpecForOpenJph(GENERATE(range(0, 100)));
  CAPTURE(Summary(spec));
  const auto [picture, bytes] = Make(spec);
  const Picture theirs = DecodeWithOpenJph(bytes, picture.size());
  CHECK(Difference(theirs, Predict(spec, picture), Tolerance(spec)) == "");
}

}  // namespace
}  // namespace j2k::forge
