// The comparison behind --verify.
#include "tools/cli/verify.h"

#include "tests/forge/forge.h"
#include "tests/support/catch.h"
#include "tests/support/environment.h"
#include "tools/imageio/error.h"

namespace j2k::test {
namespace {

TEST_CASE("the verifier sees one changed sample in any band", "[cli]") {
  const forge::Spec spec{.width = 10, .height = 17, .components = {{}, {.dx = 2, .dy = 3}}};
  const forge::Stream stream = forge::Make(spec);
  const Image image = imageio::ValueOf(Image::Open(stream.bytes));
  const uint64_t band_bytes = GENERATE(1, 160, 1000);
  cli::Verifier verifier(TestContext(Backend::kCpu), band_bytes, 1);
  const auto same_as = [&](const forge::Spec& other, const forge::Picture& picture) {
    const forge::Bytes bytes = forge::WriteCodestream(other, picture);
    return verifier.SameSamples(image, imageio::ValueOf(Image::Open(bytes)));
  };
  const auto has_samples = [&](const forge::Picture& picture) {
    return verifier.HasSamples(image, [&](const Region& band) {
      imageio::Band rows;
      for (size_t c = 0; c < picture.size(); ++c) {
        const uint32_t dy = spec.components[c].dy;
        const uint32_t top = (band.y + dy - 1) / dy;
        rows.push_back({.data = reinterpret_cast<const uint8_t*>(&picture[c].samples[size_t{top} * picture[c].width]),
                        .type = SampleType::kI32,
                        .step = sizeof(int32_t),
                        .pitch = sizeof(int32_t) * picture[c].width,
                        .width = picture[c].width,
                        .height = (band.y + band.height + dy - 1) / dy - top});
      }
      return rows;
    });
  };
  CHECK(same_as(spec, stream.picture));
  CHECK(has_samples(stream.picture));
  for (size_t c = 0; c < stream.picture.size(); ++c) {
    for (uint32_t y = 0; y < stream.picture[c].height; ++y) {
      CAPTURE(band_bytes, c, y);
      forge::Picture changed = stream.picture;
      changed[c].at(changed[c].width - 1, y) ^= 1;
      CHECK_FALSE(same_as(spec, changed));
      CHECK_FALSE(has_samples(changed));
    }
  }
  forge::Spec deeper = spec;
  deeper.components[0].depth = 9;
  CHECK_FALSE(same_as(deeper, stream.picture));
}

}  // namespace
}  // namespace j2k::test
