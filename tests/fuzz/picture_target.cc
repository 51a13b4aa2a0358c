// Fuzzing the programs' own readers.
#include "tests/forge/random.h"
#include "tests/fuzz/targets.h"
#include "tests/support/files.h"
#include "tools/imageio/error.h"
#include "tools/imageio/reader.h"
#include "tools/imageio/writer.h"

namespace j2k::fuzz {

void ReadPicture(Input input) {
  try {
    const std::unique_ptr<imageio::Reader> reader = imageio::OpenPicture(imageio::ByteSource(input));
    const PictureInfo& picture = reader->header().picture;
    if (picture.width == 0 || picture.height == 0 || imageio::SampleCount(picture) > kLimits.max_samples) return;
    if (reader->working_bytes() > kLimits.max_samples) return;
    const imageio::Raster raster = reader->Read();
    Expect(imageio::ToPicture(picture.channels, raster.band()).planes.size() == picture.channels.size(),
           "every channel is read");
  } catch (const imageio::Error& error) {
    Expect(*error.what() != '\0', "a failure says why");
  }
}

Seeds PictureSeeds(uint32_t count) {
  using imageio::Format;
  constexpr std::array kFormats = {Format::kPng,  Format::kTiff, Format::kPnm,
                                   Format::kTiff, Format::kPam,  Format::kPgx};
  Seeds seeds;
  for (const std::string_view text : {"P1 2 2 0 1 1 0", "P2\n#c\n2 1 300 7 299", "P3 1 1 9 1 2 3", "P4 9 1 ab"}) {
    seeds.emplace_back(text.begin(), text.end());
  }
  const test::TempDir folder;
  for (uint32_t seed = 0; seeds.size() < count; ++seed) {
    forge::Random random(seed);
    const ChannelInfo channel = {random.Between(1, 9), random.Between(1, 9), random.Pick({1U, 4U, 8U, 8U, 12U, 16U})};
    imageio::Picture picture{std::vector(random.Between(1, 4), channel), {}};
    picture.planes.assign(picture.channels.size(), std::vector<int32_t>(size_t{channel.width} * channel.height));
    for (std::vector<int32_t>& plane : picture.planes) {
      for (int32_t& sample : plane) sample = static_cast<int32_t>(random.Below(1U << channel.depth));
    }
    const Format format = kFormats[seed % kFormats.size()];
    const imageio::Header header{.picture = {channel.width, channel.height, {}, picture.channels, SampleType::kI32},
                                 .density = PixelDensity{300, 300}};
    try {
      imageio::Writer writer(format, folder / "seed", header, /*overwrite=*/true);
      writer.Write(imageio::BandOf(picture));
      writer.Commit();
    } catch (const imageio::Error&) {
      continue;  // The format cannot hold this picture.
    }
    seeds.push_back(test::ReadFile(imageio::FilesOf(format, folder / "seed", 1)[0]));
  }
  return seeds;
}

}  // namespace j2k::fuzz
