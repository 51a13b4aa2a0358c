// The DICOM and MXF files under J2K_TEST_DATA, held to their manifest.
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "src/formats/dicom.h"
#include "src/formats/dicom_file.h"
#include "src/formats/mxf.h"
#include "tests/formats/frames_fixture.h"

namespace j2k::test::walkers {
namespace {

std::string TextOfExtents(const std::vector<FileExtent>& extents) {
  std::string text;
  for (const FileExtent& extent : extents) absl::StrAppend(&text, " ", extent.offset, "+", extent.size);
  return text;
}

// These two give what the index finds, in the manifest's words.
std::string ChecksOfDicom(const std::shared_ptr<RangeReader>& reader) {
  namespace dicom = formats::dicom;
  formats::FileWindow window(*reader);
  dicom::File file = {.name = "", .reader = reader, .dataset = Must(dicom::ReadDataset(window, {}))};
  REQUIRE(dicom::FindFrames(file, {}).ok());
  const ContainerInfo info = Must(formats::IndexDicom(reader, {}))->info;
  const std::string& syntax = info.properties.at("dicom.transfer_syntax");
  const LevelInfo& level = info.levels[0];
  const auto from = [&](uint64_t frame) {
    return Must(dicom::FragmentsBetween(window, file.bounds[frame], file.bounds.back()));
  };
  return absl::StrCat("syntax ", syntax.substr(syntax.rfind('.')), "; ",
                      file.dataset.is_tiled() ? absl::StrCat("matrix ", level.width, "x", level.height, "; ") : "",
                      "frames ", file.frames(), " of ", level.tile_width, "x", level.tile_height, "; fragments ",
                      from(0).size(), "; the last frame at", TextOfExtents(from(file.frames() - 1)));
}

std::string ChecksOfMxf(const std::shared_ptr<RangeReader>& reader) {
  const ContainerInfo info = Must(Container::Open(reader)).info();
  const Mosaic last = Must(Must(formats::IndexMxf(reader, {}))->PictureOf(0, info.frames - 1)).mosaic;
  return absl::StrCat("codestreams ", info.frames, " of ", info.levels[0].width, "x", info.levels[0].height,
                      "; the last at", TextOfExtents(last.extents));
}

TEST_CASE("the DICOM and MXF files meet their manifest", "[data]") {
  const std::filesystem::path folder = DataFolder("containers");
  std::istringstream manifest(ReadText(folder / "manifest.tsv"));
  size_t checked = 0;
  for (std::string line; std::getline(manifest, line);) {
    const std::vector<std::string> cells = absl::StrSplit(line, '\t');
    const std::string& name = cells.front();
    if (!name.ends_with(".dcm") && !name.ends_with(".mxf")) continue;
    CAPTURE(name);
    ++checked;
    const std::shared_ptr<RangeReader> reader = Must(OpenFileReader(folder / name));
    if (absl::StrContains(cells.back(), "encrypted")) {
      CheckRefused(Container::Open(reader), StatusCode::kUnsupported, "encrypted");
      continue;
    }
    CHECK((name.ends_with(".dcm") ? ChecksOfDicom(reader) : ChecksOfMxf(reader)) == cells.back());
    const Container container = Must(Container::OpenFile(folder / name));
    CHECK(WarningsOf(container) == "");
    CHECK((container.info().pairing == FramePairing::kStereo) == absl::StrContains(name, "stereo"));
    CHECK((container.info().pairing == FramePairing::kFields) == absl::StrContains(name, "interlaced"));
    Must(container.Read(TestContext(Backend::kCpu),
                        {.frame = container.info().frames - 1, .region = SignedRegion{0, 0, 32, 32}}));
  }
  CHECK(checked > 0);
}

}  // namespace
}  // namespace j2k::test::walkers
