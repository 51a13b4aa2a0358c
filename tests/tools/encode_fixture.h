// Made-up picture files, and j2k-cli encode run on them.
#pragma once

#include "tests/tools/cli_fixture.h"
#include "tools/imageio/error.h"
#include "tools/imageio/reader.h"
#include "tools/imageio/writer.h"

namespace j2k::test {

struct EncodeFixture : CliFixture {
  void Save(const std::string& name, const imageio::Picture& picture, const imageio::Header& header) const {
    std::filesystem::create_directories((in / name).parent_path());
    imageio::Writer writer(imageio::FormatOfExtension(std::filesystem::path(name).extension()).value(), in / name,
                           header, true);
    writer.Write(imageio::BandOf(picture));
    writer.Commit();
  }

  // Puts noise at in/`name`, and returns it.
  Planes PutNoise(const std::string& name, size_t channels, const ChannelInfo& channel) const {
    imageio::Picture picture = Noise(std::vector(channels, channel));
    Save(name, picture, HeaderOf(picture));
    return std::move(picture.planes);
  }

  [[nodiscard]] CommandResult Encode(const std::string& from, const std::string& to, const Words& flags = {}) const {
    return Cli(Words{"encode", in / from, "-o", out / to} + flags);
  }

  // Encodes, which must succeed in silence, and gives the path of the result.
  std::filesystem::path Encoded(const std::string& from, const std::string& to, const Words& flags = {}) const {
    const CommandResult result = Encode(from, to, flags + Words{"--force"});
    CHECK(result.err == "");  // NOLINT(readability-container-size-empty): so that a failure shows it.
    REQUIRE(result.exit_code == 0);
    return out / to;
  }
};

inline ImageInfo InfoOf(const std::filesystem::path& path) { return imageio::ValueOf(Image::OpenFile(path)).info(); }

inline imageio::Picture PictureOf(const std::filesystem::path& path, const DecodeOptions& options = {}) {
  const std::vector<uint8_t> bytes = ReadFile(path);
  const DecodedImage decoded = imageio::ValueOf(
      TestContext(Backend::kCpu).Decode({.bytes = bytes, .options = options, .output = {.layout = Layout::kPlanar}}));
  return imageio::ToPicture(decoded.picture.channels, imageio::BandOf(decoded));
}

}  // namespace j2k::test
