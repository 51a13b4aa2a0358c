// The TIFF files of J2K_TEST_DATA, against their manifest.
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "src/formats/tiff.h"
#include "tests/formats/tiff_builder.h"
#include "tests/support/catch.h"

namespace j2k::test::tiff {
namespace {

// Says what the index found, in the words of the manifest.
std::string FindingsOf(const formats::Index& index) {
  std::string text = "levels";
  for (const LevelInfo& level : index.info.levels) absl::StrAppend(&text, " ", level.width, "x", level.height);
  const Result<formats::IndexedPicture> picture = index.PictureOf(0, 0);
  if (!picture.ok()) return picture.status().message();
  const Mosaic& mosaic = picture->mosaic;
  return absl::StrCat(text, "; ", mosaic.first_extents.size() - 1, " tiles of ", mosaic.cell_width, "x",
                      mosaic.cell_height, " in page 0, the last at ", mosaic.extents.back().offset, "+",
                      mosaic.extents.back().size);
}

TEST_CASE("the TIFF files of the test data meet their manifest", "[tiff][data]") {
  const std::filesystem::path folder = DataFolder("containers");
  const std::vector<std::string> rows = absl::StrSplit(ReadText(folder / "manifest.tsv"), '\n');
  size_t checked = 0;
  for (const std::string& row : rows) {
    const std::vector<std::string> cells = absl::StrSplit(row, '\t');
    if (!absl::EndsWith(cells[0], ".svs") && !absl::EndsWith(cells[0], ".tif")) continue;
    CAPTURE(cells[0]);
    ++checked;
    const auto reader = OpenFileReader(folder / cells[0]);
    REQUIRE(reader.ok());
    const auto index = formats::IndexTiff(*reader, {});
    if (absl::StrContains(cells.back(), "names JPEG")) {
      CHECK(absl::StrContains(index.status().message(), "are JPEG"));
    } else {
      CHECK((index.ok() ? FindingsOf(**index) : index.status().message()) == cells.back());
    }
  }
  CHECK(checked != 0);
}

}  // namespace
}  // namespace j2k::test::tiff
