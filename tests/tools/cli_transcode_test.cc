// j2k-cli transcode.
#include "tests/tools/cli_fixture.h"
#include "tools/imageio/error.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;

ImageInfo InfoOf(const fs::path& path) { return imageio::ValueOf(Image::OpenFile(path)).info(); }

TEST_CASE_METHOD(CliFixture, "transcode takes a file to HT and back, and tells of merged layers", "[cli]") {
  Put("a.jp2", forge::MakeFile({.width = 40, .height = 30, .coding = {.reversible = false, .layers = 3}}));
  const Words to_ht = {"transcode", in / "a.jp2", "-o", in / "b.jph", "--coder=ht", "--verify", "--progression=cprl"};
  ExpectError(Cli(to_ht), 0, "3 quality layers are merged");
  CHECK(InfoOf(in / "b.jph").coder == Coder::kHt);
  CHECK(InfoOf(in / "b.jph").progression == Progression::kCprl);
  ExpectError(Cli(to_ht), 1, "--force");
  ExpectError(Cli({"transcode", in / "b.jph", "-o", in / "c.j2c", "--coder=classic", "--tlm"}), 0, "boxes");
  CHECK(ReadFile(Decoded("c.j2c", "c.pgm")) == ReadFile(Decoded("a.jp2", "a.pgm")));
  ExpectError(Cli({"transcode", in / "a.jp2", "-o", out / "a.jph"}), 2, "--coder");
  ExpectError(Cli({"transcode", in / "a.jp2", "-o", out / "a.jp2", "--coder=ht"}), 2, ".jph");
}

TEST_CASE_METHOD(CliFixture, "transcode converts a tree, and a second run skips what is done", "[cli]") {
  Put("a.jp2", forge::MakeFile({.width = 9, .height = 9}));
  Put("deep/b.j2k", forge::Make({.width = 9, .height = 9}));
  forge::Stream cut = forge::Make();
  cut.bytes.resize(cut.bytes.size() / 2);
  Put("cut.j2k", cut);
  const fs::path to = GENERATE(false, true) ? in / "ht" : out;
  const Words words = {"transcode", in, "-o", to, "--coder=ht"};
  ExpectError(Cli(words), 1, "2 of 3 files transcoded, 1 failed");
  CHECK(InfoOf(to / "a.jph").format == FileFormat::kJph);
  CHECK(InfoOf(to / "deep/b.j2k").format == FileFormat::kCodestream);
  CHECK(!fs::exists(to / "cut.j2k"));

  const auto written = fs::last_write_time(to / "a.jph");
  Put("cut.j2k", forge::Make());
  ExpectError(Cli(words), 0, "1 of 1 files transcoded; skipped 2");
  ExpectError(Cli(words), 0, "skipped 3");
  CHECK(fs::last_write_time(to / "a.jph") == written);
  fs::last_write_time(in / "a.jp2", written + std::chrono::hours(1));
  ExpectError(Cli(words), 1, "--force");
}

}  // namespace
}  // namespace j2k::test
