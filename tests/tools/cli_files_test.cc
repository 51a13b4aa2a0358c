// j2k-cli decode: its inputs, its outputs, and that it loses nothing.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "tests/tools/cli_fixture.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;

forge::Stream Small(uint64_t seed) {
  const uint8_t coder = seed % 2 == 0 ? style::kHt : 0;
  return forge::Make(
      {.width = 8 + static_cast<uint32_t>(seed % 9), .height = 8, .coding = {.style = coder}, .seed = seed});
}

// In `script`, "$@" is j2k-cli with its arguments, and "$0" is `path`.
CommandResult CliInShell(const std::string& script, const fs::path& path, const Words& arguments) {
  return RunCommand(Words{"/bin/sh", "-c", script, path, BuiltTool("j2k-cli")} + arguments);
}

TEST_CASE_METHOD(CliFixture, "a folder is decoded by content, past its bad files", "[cli]") {
  const Words backend = {BackendFlag(GENERATE(from_range(TestBackends())))};
  const std::map<std::string, Planes> expected = {{"a.png", Put("a.J2K", Small(1))},
                                                  {"1.2.840.5.png", Put("1.2.840.5", Small(2))},
                                                  {"1.2.840.6.png", Put("1.2.840.6", Small(3))},
                                                  {"deep/ä b.png", Put("deep/ä b.txt", forge::MakeFile())}};
  WriteFile(in / "notes.txt", "not a picture");
  WriteFile(in / "._a.j2k", "not a picture");
  WriteFile(in / "0-empty.jp2", "");
  Put("b-signed.j2k", forge::Make({.components = {{8, true}}}));

  const CommandResult result = Decode("", "new", backend + Words{"--format", "png"});
  ExpectError(result, 1, "4 of 6 files decoded, 2 failed; ignored 2");
  CHECK_THAT(result.err, HasSubstring("0-empty.jp2: error: ") && HasSubstring("b-signed.j2k: error: "));
  CHECK_THAT(result.err, !HasSubstring("\r"));
  CHECK(result.out.empty());
  CHECK(FilesIn(out).size() == expected.size());
  for (const auto& [name, planes] : expected) CHECK(ReadPng(out / "new" / name).planes == planes);
}

TEST_CASE_METHOD(CliFixture, "more files than a batch or the open-file limit each get their own pixels", "[cli]") {
  constexpr size_t kFiles = 1100;
  const std::vector<forge::Stream> streams = {Small(1), Small(2), Small(3), Small(4), Small(5), Small(6), Small(7)};
  for (size_t i = 0; i < kFiles; ++i) Put(std::to_string(i), streams[i % 7]);
  const CommandResult result = CliInShell(R"(ulimit -n 64; exec "$@")", "",
                                          {"decode", in, "-o", out, "--format=png", "--threads=4", "--backend=cpu"});
  ExpectError(result, 0, "1100 of 1100 files decoded\n");
  size_t right = 0;
  for (size_t i = 0; i < kFiles; ++i) {
    right += ReadPng(out / (std::to_string(i) + ".png")).planes == PlanesOf(streams[i % 7].picture) ? 1 : 0;
  }
  CHECK(right == kFiles);
}

TEST_CASE_METHOD(CliFixture, "one input goes into a folder too, and may be a pipe", "[cli]") {
  const Planes planes = Put("a.j2k", Small(1));
  CHECK(ReadPng(Decoded("a.j2k", "new", {"--format", ".png"}) / "a.png").planes == planes);
  CHECK(CliInShell(R"(cat "$0" | "$@")", in / "a.j2k", {"decode", "-", "-o", out / "piped.png"}).exit_code == 0);
  CHECK(ReadPng(out / "piped.png").planes == planes);
}

TEST_CASE_METHOD(CliFixture, "missing inputs and folders are errors", "[cli]") {
  ExpectError(Decode("", "new", {"--format", "png"}), 1, "found no file");
  ExpectError(Decode("absent.jp2", "a.png"), 1, "No such file");
  Put("a", Small(1));
  ExpectError(Decode("a", "absent/a.png"), 1, "No such file");
  WriteFile(out / "file", "x");
  ExpectError(Decode("a", "file", {"--format", "png"}), 1, "cannot make the folder");
  CHECK(FilesIn(out) == Words{"file"});
}

TEST_CASE_METHOD(CliFixture, "wrong usage exits with 2 and writes nothing", "[cli]") {
  Put("a.j2k", Small(1));
  Put("a.jp2", Small(2));
  const std::vector<std::pair<Words, std::string>> wrong = {{{"--nonsense"}, "--nonsense"},
                                                            {{"--reduce=-1"}, "--reduce"},
                                                            {{"--layers", "1.5"}, "--layers"},
                                                            {{"--region", "1,2,3"}, "X,Y,W,H"},
                                                            {{"--region", "0,0,0,1"}, "at least 1"},
                                                            {{"--region", "0,0,1,1", "--tile", "0"}, "excludes"},
                                                            {{"--signed", "--unsigned"}, "excludes"},
                                                            {{"--backend", "gpu"}, "auto, cuda, cpu"},
                                                            {{"--backend", "cpu", "--device", "0"}, "--device"},
                                                            {{"--host-budget", "99999999999T"}, "size"},
                                                            {{"--limit", "max_fun=1"}, "max_samples"},
                                                            {{"--format", "tif"}, "contradicts"},
                                                            {{in / "a.jp2"}, "names a folder"}};
  for (const auto& [flags, words] : wrong) {
    CAPTURE(flags);
    ExpectError(Decode("a.j2k", "a.png", flags), 2, words);
  }
  ExpectError(Decode("a.j2k", "a.gif"), 2, "png, tif");
  ExpectError(Decode("", "new"), 2, "--format");
  ExpectError(Decode("", "new", {"--format", "png", "--force"}), 2, "would both be written");
  ExpectError(Cli({"decode", in / "a.j2k"}), 2, "--output");
  ExpectError(Cli({}), 2, "command");
  CHECK(fs::is_empty(out));
}

TEST_CASE_METHOD(CliFixture, "an existing file needs --force, and an input is never replaced", "[cli]") {
  const Planes planes = Put("a.png", forge::Make({.components = {{}, {}, {}}}));
  WriteFile(out / "a_2.pgx", "old");
  ExpectError(Decode("a.png", "a.pgx"), 1, "a_2.pgx already exists; --force");
  CHECK(FilesIn(out) == Words{"a_2.pgx"});
  CHECK(ReadText(out / "a_2.pgx") == "old");
  CHECK(ReadPgxSet(Decoded("a.png", "a.pgx", {"--force"})).planes == planes);
  ExpectError(Decode("a.png", "../in/a.png", {"--force"}), 1, "is an input");
}

TEST_CASE_METHOD(CliFixture, "a write that runs out of room leaves the old file and no other", "[cli]") {
  const std::string extension = GENERATE(as<std::string>(), ".png", ".tif", ".ppm", ".pgx", ".raw");
  const std::string old = (extension == ".pgx" ? "a_1" : "a") + extension;
  Put("a", forge::Make({.components = {{}, {}, {}}, .texture = forge::Texture::kNoise}));
  WriteFile(out / old, "old");
  const Words arguments = {"decode", in / "a", "-o", out / ("a" + extension), "--force"};
  ExpectError(CliInShell(R"(ulimit -f 2; exec "$@")", "", arguments), 1, "File too large");
  CHECK(FilesIn(out) == Words{old});
  CHECK(ReadText(out / old) == "old");
}

TEST_CASE_METHOD(CliFixture, "a signal in mid-write leaves the old file and no other", "[cli]") {
  const int number = GENERATE(SIGINT, SIGTERM);
  std::signal(number, SIG_DFL);  // A shell starts its background jobs with SIGINT ignored.
  const forge::Spec tile{.width = 512, .height = 512, .texture = forge::Texture::kFlat};
  WriteFile(in / "huge", forge::WriteRepeatedTile(tile, forge::MakePicture(tile), 8, 1000));
  WriteFile(out / "a.png", "old");
  const std::string script = R"((while kill -0 $$; do ls "$0"/.j2k-* && kill -)" + std::to_string(number) +
                             R"( $$ && break; sleep 0.02; done) >/dev/null 2>&1 & exec "$@")";
  const CommandResult result = CliInShell(
      script, out, {"decode", in / "huge", "-o", out / "a.png", "--force", "--backend=cpu", "--host-budget=32M"});
  INFO(result.err);
  CHECK(result.exit_code == 128 + number);
  CHECK(FilesIn(out) == Words{"a.png"});
  CHECK(ReadText(out / "a.png") == "old");
}

TEST_CASE_METHOD(CliFixture, "a terminal gets a progress bar", "[cli]") {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  if (terminal < 0 || grantpt(terminal) != 0 || unlockpt(terminal) != 0) J2K_SKIP("there is no pseudo-terminal");
  const int held = open(ptsname(terminal), O_RDWR | O_NOCTTY | O_CLOEXEC);
  Put("a", Small(1));
  Put("b", Small(2));
  CHECK(CliInShell(R"(exec "$@" 2>"$0")", ptsname(terminal), {"decode", in, "-o", out, "--format=pgm"}).exit_code == 0);
  std::string shown(4096, '\0');
  shown.resize(std::max<ssize_t>(read(terminal, shown.data(), shown.size()), 0));
  close(held);
  close(terminal);
  CHECK_THAT(shown, HasSubstring("] 0% of 2 files"));
}

}  // namespace
}  // namespace j2k::test
