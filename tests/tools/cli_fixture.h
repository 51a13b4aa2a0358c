// A folder of made-up inputs, and j2k-cli run on them.
#pragma once

#include <filesystem>
#include <string>

#include "tests/forge/forge.h"
#include "tests/support/catch.h"
#include "tests/tools/pictures.h"

namespace j2k::test {

inline Planes PlanesOf(const forge::Picture& picture) {
  Planes planes;
  for (const forge::Raster& raster : picture) planes.push_back(raster.samples);
  return planes;
}

inline void ExpectError(const CommandResult& result, int exit_code, const std::string& words) {
  CHECK(result.exit_code == exit_code);
  CHECK_THAT(result.err, HasSubstring(words));
  CHECK_THAT(result.err, !HasSubstring("Sanitizer"));  // Which also exits with 1.
}

struct CliFixture {
  CliFixture() {
    std::filesystem::create_directory(in);
    std::filesystem::create_directory(out);
  }

  // Puts the stream at in/`name`, and returns what it encodes.
  Planes Put(const std::string& name, const forge::Stream& stream) const {  // NOLINT(modernize-use-nodiscard)
    std::filesystem::create_directories((in / name).parent_path());
    WriteFile(in / name, stream.bytes);
    return PlanesOf(stream.picture);
  }

  [[nodiscard]] CommandResult Decode(const std::string& from, const std::string& to, const Words& flags = {}) const {
    return Cli(Words{"decode", in / from, "-o", out / to} + flags);
  }

  // Decodes, which must succeed, and gives the path of the result.
  std::filesystem::path Decoded(const std::string& from, const std::string& to, const Words& flags = {}) const {
    const CommandResult result = Decode(from, to, flags);
    INFO(result.err);
    REQUIRE(result.exit_code == 0);
    return out / to;
  }

  TempDir root;
  std::filesystem::path in = root / "in";
  std::filesystem::path out = root / "out";
};

}  // namespace j2k::test
