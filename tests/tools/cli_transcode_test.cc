// j2k-cli transcode.
#include <sys/xattr.h>

#include <map>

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

TEST_CASE_METHOD(CliFixture, "transcode writes a JPX file of a JPX file, and of no other", "[cli]") {
  Put("a.jp2", forge::MakeFile({.width = 20, .height = 10}));
  const fs::path pixels = Decoded("a.jp2", "a.pgm");
  REQUIRE(Cli({"encode", pixels, "-o", in / "b.jpx", "--coder=classic"}).exit_code == 0);
  const CommandResult result = Cli({"transcode", in / "b.jpx", "-o", in / "c.jpf", "--coder=ht", "--verify"});
  CHECK(result.exit_code == 0);
  CHECK(result.err.empty());
  CHECK(InfoOf(in / "c.jpf").format == FileFormat::kJpx);
  CHECK(InfoOf(in / "c.jpf").coder == Coder::kHt);
  CHECK(ReadFile(Decoded("c.jpf", "c.pgm")) == ReadFile(pixels));
  ExpectError(Cli({"transcode", in / "a.jp2", "-o", in / "d.jpx", "--coder=ht"}), 1, "only a JPX file");
  CHECK(!fs::exists(in / "d.jpx"));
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

TEST_CASE_METHOD(CliFixture, "a rerun completes a cut output, and reports one that is not its input's", "[cli]") {
  const Words names = {"changed", "copied", "cut", "damaged", "done", "empty", "foreign", "longer"};
  uint64_t seed = 0;
  for (const std::string& name : names) Put(name, forge::Make({.width = 20, .height = 20, .seed = ++seed}));
  const Words first = {"transcode", in, "-o", out, "--coder=ht"};
  ExpectError(Cli(first), 0, "8 of 8");
  std::map<std::string, std::string> right;
  for (const std::string& name : names) right[name] = ReadText(out / name);

  const auto modified = fs::last_write_time(in / "changed");
  Put("changed", forge::Make({.width = 20, .height = 20, .seed = ++seed}));
  fs::last_write_time(in / "changed", modified);
  std::map<std::string, std::string> found = right;
  found["cut"].pop_back();
  found["damaged"][found["damaged"].size() - 20] ^= 1;
  found["empty"] = "";
  found["foreign"] = right["done"];
  found["longer"] += "x";
  fs::remove(out / "copied");
  for (const char* name : {"copied", "cut", "damaged", "empty", "foreign", "longer"})
    WriteFile(out / name, found[name]);

  const CommandResult result = Cli(first + GENERATE(Words{}, Words{"--verify"}));
  ExpectError(result, 1, "2 of 6 files transcoded, 4 failed; skipped 2");
  for (const std::string& name : names) {
    CAPTURE(name);
    CHECK(ReadText(out / name) == (name == "cut" || name == "empty" ? right : found)[name]);
  }
  CHECK_THAT(result.err, HasSubstring("foreign already exists, and is not what this input gives; --force"));
  ExpectError(Cli(first + Words{"--plt"}), 1, "0 of 8 files transcoded, 8 failed");
  ExpectError(Cli(first + Words{"--force"}), 0, "8 of 8");
}

TEST_CASE_METHOD(CliFixture, "a rerun takes an output's note of its origin, but not with --verify", "[cli]") {
  Put("a", forge::Make({.width = 20, .height = 20}));
  const Words words = {"transcode", in, "-o", out, "--coder=ht", "--timings"};
  ExpectError(Cli(words), 0, "");
  if (setxattr(out.c_str(), "user.test", "", 0, 0) != 0) J2K_SKIP("the temporary folder has no extended attributes");
  CHECK_THAT(Cli(words).out, HasSubstring("batches" + std::string(24, ' ') + "0\n"));

  // Decay changes a file and not its time.
  const auto modified = fs::last_write_time(out / "a");
  std::string bytes = ReadText(out / "a");
  bytes[bytes.size() - 20] ^= 1;
  WriteFile(out / "a", bytes);
  fs::last_write_time(out / "a", modified);
  ExpectError(Cli(words + Words{"--verify"}), 1, "is not what this input gives");
}

TEST_CASE_METHOD(CliFixture, "transcode replaces no input, under any name", "[cli]") {
  Put("a.j2k", forge::Make({.width = 9, .height = 9, .seed = 1}));
  Put("b.j2k", forge::Make({.width = 9, .height = 9, .seed = 2}));
  const std::string before = ReadText(in / "b.j2k");
  if (GENERATE(false, true)) {
    fs::create_symlink(in / "b.j2k", out / "a.j2k");
  } else {
    fs::create_hard_link(in / "b.j2k", out / "a.j2k");
  }
  const CommandResult result =
      Cli(Words{"transcode", in, "-o", out, "--coder=ht"} + GENERATE(Words{}, Words{"--force"}));
  ExpectError(result, 1, "a.j2k is an input");
  CHECK(ReadText(in / "b.j2k") == before);
  CHECK(InfoOf(out / "b.j2k").coder == Coder::kHt);
}

TEST_CASE_METHOD(CliFixture, "transcode does not keep one frame of several", "[cli]") {
  const forge::Stream frame = forge::Make({.width = 9, .height = 9});
  const std::string bytes(frame.bytes.begin(), frame.bytes.end());
  WriteFile(in / "a.j2c", bytes + bytes);
  ExpectError(Cli({"transcode", in / "a.j2c", "-o", out / "a.jhc", "--coder=ht", "--verify"}), 1, "codestream");
  CHECK(fs::is_empty(out));
}

}  // namespace
}  // namespace j2k::test
