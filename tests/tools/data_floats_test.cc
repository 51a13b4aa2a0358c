// Floats and 32-bit samples from OpenEXR and OpenJPH, through j2k-cli.
#include <cstring>
#include <limits>

#include "conformance/digest.h"
#include "tests/support/catch.h"
#include "tests/tools/data.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;

void RunCli(const Words& arguments) {
  const CommandResult result = Cli(arguments);
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
}

// The integers that a raw file's floats are coded as.
template <class Word>
Planes CodesIn(const fs::path& path) {
  const std::vector<uint8_t> bytes = ReadFile(path);
  std::vector<Word> words(bytes.size() / sizeof(Word));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  Planes codes(1);
  for (const Word word : words) codes[0].push_back(word < 0 ? word ^ std::numeric_limits<Word>::max() : word);
  return codes;
}

TEST_CASE("lossless floats decode to their source, also after a move to each coder", "[floats]") {
  const fs::path folder = DataFolder("floats");
  const std::vector<conformance::TableRow> rows = conformance::ParseTable(ReadText(folder / "cases.tsv"));
  const std::string backend = BackendFlag(GENERATE(from_range(TestBackends())));
  const TempDir out;
  Words files;
  for (const conformance::TableRow& row : rows) files.push_back(folder / row.Text("file"));
  for (const std::string coder : {"", "classic", "ht"}) {
    if (!coder.empty()) {
      RunCli(Words{"transcode", "--coder", coder, "-o", out / (coder + "/"), "--format=j2c", backend} + files);
      for (std::string& file : files) file = out / coder / fs::path(file).filename().replace_extension("j2c");
    }
    RunCli(Words{"decode", "-o", out.path(), "--format=raw", "--force", backend} + files);
    for (const conformance::TableRow& row : rows) {
      CAPTURE(row.Text("file"), coder, backend);
      const std::vector<uint8_t> raw = ReadFile((out / row.Text("file")).replace_extension("raw"));
      CHECK(conformance::Sha256(raw) == row.Text("sha256"));
    }
  }
}

TEST_CASE("lossy floats are near OpenJPH's, and other tools of Part 2 are refused by name", "[floats]") {
  const fs::path folder = DataFolder("floats") / "lossy";
  const std::string backend = BackendFlag(GENERATE(from_range(TestBackends())));
  const TempDir out;
  RunCli({"decode", folder / "ojph_f16_97.j2c", "-o", out / "half.raw", backend});
  CHECK(PeakError(CodesIn<int16_t>(out / "half.raw"), CodesIn<int16_t>(folder / "ojph_f16_97.raw")) <= 3);
  RunCli({"decode", folder / "ojph_f32_97.j2c", "-o", out / "float.raw", backend});
  CHECK(PeakError(CodesIn<int32_t>(out / "float.raw"), CodesIn<int32_t>(folder / "ojph_f32_97.raw")) <= 16384);
  for (const auto& [file, word] :
       {std::pair("exr_lj2k_f16.j2c", "LJ2K"), {"mct_3x8.j2k", "Part 2"}, {"mct_5x12.j2k", "Part 2"}}) {
    CHECK_THAT(Cli({"decode", folder / file, "-o", out / "a.raw", backend}).err, HasSubstring(word));
  }
}

}  // namespace
}  // namespace j2k::test
