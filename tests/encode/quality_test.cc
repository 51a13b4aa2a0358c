// A quality follows the range that the samples use; and an encode says when its file passes a default limit.
#include <cmath>

#include "tests/encode/checks.h"
#include "tests/forge/peers.h"

namespace j2k::test {
namespace {

double RmsError(const Bytes& file, const Job& job, size_t channel = 0) {
  const std::vector<int32_t> decoded = DecodeStrictly(file).at(channel).samples;
  double sum = 0;
  for (size_t i = 0; i < decoded.size(); ++i) sum += std::pow(decoded[i] - job.pixels[channel].samples[i], 2);
  return std::sqrt(sum / static_cast<double>(decoded.size()));
}

// The values of a picture of `bits` bits, moved by `offset`, in a channel of another format.
Job Held(uint32_t bits, int32_t offset, forge::Component holder, EncodeOptions options) {
  Spec spec = {.width = 96, .height = 80, .components = {{bits}}};
  Picture pixels = forge::MakePicture(spec);
  for (int32_t& sample : pixels[0].samples) sample += offset;
  spec.components = {holder};
  return {spec, pixels, std::move(options)};
}

TEST_CASE("the same values have the same quality, whatever holds them") {
  J2K_FOR_EACH_BACKEND();
  const EncodeOptions options = {.coder = GENERATE(Coder::kHt, Coder::kClassic), .quality = 80};
  const auto error = [&](const Job& job) { return RmsError(EncodeOne(backend, job), job); };
  const auto is_like = [](double a, double b) { return a < 1.5 * b && b < 1.5 * a; };
  const double ten_bits = error(Held(10, 0, {10}, options));
  CHECK(is_like(error(Held(10, 0, {16}, options)), ten_bits));
  CHECK(is_like(error(Held(10, -512, {16, true}, options)), ten_bits));
  CHECK(is_like(error(Held(10, 32000, {16}, options)), ten_bits));
  CHECK(is_like(error(Held(10, 0, {20, true}, options)), ten_bits));
  CHECK(is_like(error(Held(6, 0, {8}, options)), error(Held(6, 0, {6}, options))));
}

TEST_CASE("a far value for padding, or an opaque alpha, does not coarsen a scan") {
  J2K_FOR_EACH_BACKEND();
  const EncodeOptions options = {.quality = 80};
  const Job plain = Held(12, -1024, {16, true}, options);
  const double error = RmsError(EncodeOne(backend, plain), plain);

  Picture padded = plain.pixels;
  std::fill_n(padded[0].samples.begin(), 8 * plain.spec.width, INT16_MIN);
  const Job with_padding(plain.spec, padded, options);
  CHECK(RmsError(EncodeOne(backend, with_padding), with_padding) < 2.2 * error);

  Spec two = plain.spec;
  two.components.push_back(two.components[0]);
  Picture both = {plain.pixels[0], plain.pixels[0]};
  for (size_t i = 0; i < both[1].samples.size(); ++i) both[1].samples[i] = static_cast<int32_t>(i * 8) + INT16_MIN;
  const Job with_alpha(two, both, options);
  CHECK(RmsError(EncodeOne(backend, with_alpha), with_alpha) < 1.1 * error);
}

TEST_CASE("a blank part of an 8-bit picture keeps the step of a full one") {
  const Job full = Held(8, 0, {8}, {.quality = 80});
  const Job blank = Held(3, 240, {8}, {.quality = 80});
  CHECK(EncodeOne(Backend::kCpu, blank).size() < EncodeOne(Backend::kCpu, full).size() / 4);
}

TEST_CASE("tile by tile, each tile's quality follows its own samples, in every decoder", "[peers]") {
  J2K_FOR_EACH_BACKEND();
  const Coder coder = GENERATE(Coder::kHt, Coder::kClassic);
  Job job = Held(10, 0, {16}, {.coder = coder, .format = FileFormat::kCodestream, .quality = 80});
  job.options.tile = {64, 64};
  Bytes file;
  RequireOk(TestContext(backend).EncodeTiles(
      job.picture, job.options, [&](uint32_t, const Region& region) -> Result<Surface> { return job.Crop(region); },
      [&](uint64_t, std::span<const uint8_t> bytes) {
        file.insert(file.end(), bytes.begin(), bytes.end());
        return Status();
      }));
  CHECK(RmsError(file, job) < 1.05 * RmsError(EncodeOne(backend, job), job));
  CheckNear(forge::DecodeWithOpenJpeg(file, 1), DecodeStrictly(file), 1);
  if (coder == Coder::kHt) CheckNear(forge::DecodeWithOpenJph(file, 1), DecodeStrictly(file), 1);
}

TEST_CASE("an encode names the default limit that its file passes") {
  // Each row of so narrow a picture counts as 128 samples, and a small file may have 2^29 of those.
  const uint32_t height = GENERATE(4000000U, 4400000U);
  Bytes blank(height, 128);
  const EncodeRequest request = {
      .picture = {.width = 1, .height = height, .channels = {{.depth = 8}}},
      .input = {.memory = Memory::kHost, .type = SampleType::kU8, .planes = {{blank.data(), 1, 1, height}}},
      .options = {.format = FileFormat::kCodestream, .levels = 0, .block = {4, 1024}}};
  const EncodedImage image = Require(TestContext(Backend::kCpu).Encode(request));
  const Status decodes = Describe(Require(Image::Open({image.bytes.data(), image.bytes.size()}))).status();
  CHECK(decodes.ok() == (height == 4000000U));
  REQUIRE(image.warnings.size() == (decodes.ok() ? 0 : 1));
  if (!decodes.ok()) CHECK_THAT(image.warnings[0], HasSubstring("max_expansion"));
}

}  // namespace
}  // namespace j2k::test
