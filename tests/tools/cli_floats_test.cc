// Halves and floats through j2k-cli.
#include <cmath>

#include "tests/tools/encode_fixture.h"

namespace j2k::test {
namespace {

// As the pictures of the tools hold them.
std::vector<int32_t> FloatBits(std::initializer_list<double> values, uint32_t depth) {
  std::vector<int32_t> bits;
  for (const double value : values) bits.push_back(imageio::BitsOfFloat(value, depth));
  return bits;
}

TEST_CASE("the tools know the value of every half") {
  CHECK(FloatBits({1, -2, 0x1p-24, 65504, 1e9, -HUGE_VAL, 1.0006}, 16) ==
        std::vector{0x3C00, 0xC000, 1, 0x7BFF, 0x7BFF, 0xFC00, 0x3C01});
  int kept = 0;
  for (int32_t bits = 0; bits < 65536; ++bits) kept += imageio::BitsOfFloat(imageio::FloatOfBits(bits, 16), 16) == bits;
  CHECK(kept == 65536 - 2 * 1023 + 1);  // One of the NaNs stands for all.
}

TEST_CASE_METHOD(EncodeFixture, "floats keep their bits from raw to TIFF and back", "[cli]") {
  const uint32_t depth = GENERATE(16U, 32U);
  const std::string bits = std::to_string(depth);
  PutNoise("a.raw", 3, {21, 13, depth, true});
  const std::filesystem::path file =
      Encoded("a.raw", "a.jph", {"--raw-size=21x13", "--raw-channels=3", "--raw-float", "--depth", bits});
  CHECK_THAT(Cli({"info", file}).out, HasSubstring(bits + "-bit float"));
  CHECK_THAT(Cli({"info", "--json", file}).out,
             HasSubstring("\"is_float\":true") || HasSubstring("\"is_float\": true"));
  REQUIRE(Cli({"decode", file, "-o", in / "b.tif"}).exit_code == 0);
  const ChannelInfo channel = Load(ReadText(in / "b.tif")).header.picture.channels.at(2);
  CHECK((channel.is_float && channel.depth == depth));
  REQUIRE(Cli({"decode", Encoded("b.tif", "b.jp2"), "-o", out / "b.raw"}).exit_code == 0);
  CHECK(ReadFile(out / "b.raw") == ReadFile(in / "a.raw"));

  ExpectError(Encode("b.tif", "c.jph", {"--quality=80"}), 1, "lossy coding of floats");
  ExpectError(Encode("b.tif", "c.jph", {"--depth=12"}), 1, "keep all their bits");
  ExpectError(Encode("a.raw", "c.jph", {"--raw-size=21x13", "--raw-float", "--depth=24"}), 2, "16 or 32");
  ExpectError(Cli({"decode", file, "-o", out / "c.pgx"}), 1, "these can: TIFF (.tif), raw (.raw)");
}

TEST_CASE_METHOD(EncodeFixture, "unlike channels are cast for a TIFF, kept for raw, and rescaled from 0 to 1",
                 "[cli]") {
  const imageio::Picture source = {
      {{.width = 5, .height = 1, .depth = 16, .is_float = true},
       {.width = 5, .height = 1, .depth = 32, .is_float = true},
       {.width = 5, .height = 1, .depth = 8}},
      {FloatBits({-1, 0, 0.5, 1, 7}, 16), FloatBits({0.25, HUGE_VAL, NAN, -0.0, 1}, 32), {0, 1, 2, 254, 255}}};
  Surface input = {.memory = Memory::kHost, .type = SampleType::kU32, .layout = Layout::kPlanar};
  for (const std::vector<int32_t>& plane : source.planes)
    input.planes.push_back({const_cast<int32_t*>(plane.data()), 0, 5, 1});
  const EncodedImage file = imageio::ValueOf(
      TestContext(Backend::kCpu).Encode({{.width = 5, .height = 1, .channels = source.channels}, input}));
  WriteFile(in / "a.jph", std::span(file.bytes.data(), file.bytes.size()));

  CHECK(imageio::ReadPicture(Decoded("a.jph", "a.tif")).planes ==
        Planes{FloatBits({-1, 0, 0.5, 1, 7}, 32), source.planes[1], FloatBits({0, 1, 2, 254, 255}, 32)});
  const std::vector<uint8_t> raw = ReadFile(Decoded("a.jph", "a.raw"));
  REQUIRE(raw.size() == size_t{5} * (2 + 4 + 1));
  CHECK((raw[1] == 0xBC && raw[13] == 0x3E && raw[34] == 255));
  CHECK(ReadPng(Decoded("a.jph", "a.png", {"--rescale=8"})).planes ==
        Planes{{0, 0, 128, 255, 255}, {64, 255, 0, 0, 255}, source.planes[2]});
}

}  // namespace
}  // namespace j2k::test
