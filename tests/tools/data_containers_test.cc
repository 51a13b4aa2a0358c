// The slides, DICOM files and reels of containers/, through j2k-cli.
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/support/catch.h"
#include "tests/tools/data.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;

template <class Sample>
Planes Deinterleaved(std::string_view bytes, size_t channels) {
  Planes planes(channels);
  for (size_t i = 0; i < bytes.size() / sizeof(Sample); ++i) {
    Sample sample = 0;
    std::memcpy(&sample, &bytes[i * sizeof(Sample)], sizeof sample);
    planes[i % channels].push_back(sample);
  }
  return planes;
}

// Reads NumPy's file, which must have the picture's shape as height, width and channels.
Planes ReadReference(const fs::path& path, const imageio::Picture& picture) {
  const std::string file = ReadText(path);
  const size_t end = file.find('\n', 10) + 1;
  const std::string header = file.substr(0, end);
  const size_t channels = picture.channels.size();
  REQUIRE_THAT(header, HasSubstring("'fortran_order': False"));
  REQUIRE_THAT(header, HasSubstring(absl::StrCat("(", picture.channels[0].height, ", ", picture.channels[0].width, ", ",
                                                 channels, ")")));
  const std::string_view samples = std::string_view(file).substr(end);
  if (header.find("'|u1'") != std::string::npos) return Deinterleaved<uint8_t>(samples, channels);
  if (header.find("'<u2'") != std::string::npos) return Deinterleaved<uint16_t>(samples, channels);
  REQUIRE_THAT(header, HasSubstring("'<i2'"));
  return Deinterleaved<int16_t>(samples, channels);
}

// Each row is a small region, so even the stand-in driver does all of them.
TEST_CASE("j2k-cli passes every case of the containers", "[containers]") {
  const fs::path folder = DataFolder("containers");
  const std::vector<conformance::TableRow> rows = conformance::ParseTable(ReadText(folder / "cases.tsv"));
  REQUIRE(!rows.empty());
  for (const Backend backend : TestBackends()) {
    for (const conformance::TableRow& row : rows) {
      DYNAMIC_SECTION(row.Text("file") << ' ' << row.Text("options") << ' ' << BackendFlag(backend)) {
        const TempDir out;
        const Words options = absl::StrSplit(row.Text("options"), ' ', absl::SkipEmpty());
        const CommandResult result =
            Cli(Words{"decode", folder / row.Text("file"), "-o", out / "a.pgx", BackendFlag(backend)} + options);
        INFO(result.err);
        REQUIRE(result.exit_code == 0);
        const imageio::Picture picture = ReadPgxSet(out / "a.pgx");
        CHECK(PeakError(picture.planes, ReadReference(folder / row.Text("reference"), picture)) <=
              row.Number<int64_t>("tolerance"));
      }
    }
  }
}

TEST_CASE("j2k-cli refuses JPEG tiles and encrypted reels by name", "[containers]") {
  const CommandResult result = Cli({"info", DataFolder("containers")});
  CHECK(result.exit_code == 1);
  CHECK_THAT(result.err, HasSubstring("the TIFF's tiles are JPEG"));
  CHECK_THAT(result.err, HasSubstring("encrypted"));
  CHECK_THAT(result.err, HasSubstring("described, 2 failed"));
}

}  // namespace
}  // namespace j2k::test
