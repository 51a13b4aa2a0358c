// j2k-cli: its inputs, its outputs, and that it loses nothing.
#include <fcntl.h>
#include <sys/socket.h>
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

// One file is written with no name where the system allows that, and the several of PGX with hidden names.
TEST_CASE_METHOD(CliFixture, "a signal in mid-write leaves the old file and no other", "[cli]") {
  const int number = GENERATE(SIGINT, SIGQUIT, SIGXCPU, SIGUSR1, SIGKILL);
  const std::string extension = GENERATE(as<std::string>(), ".png", ".pgx");
  CAPTURE(number, extension);
  std::signal(number, SIG_DFL);  // A shell starts its background jobs with SIGINT and SIGQUIT ignored.
  const forge::Spec tile{.width = 512, .height = 512, .components = {{}, {}}, .texture = forge::Texture::kFlat};
  WriteFile(in / "huge", forge::WriteRepeatedTile(tile, forge::MakePicture(tile), 1, 2000));
  const std::string old = (extension == ".pgx" ? "a_0" : "a") + extension;
  WriteFile(out / old, "old");
  const std::string script = R"(ulimit -c 0; (while kill -0 $$; do ls -l /proc/$$/fd | grep -F "$0/" && kill -)" +
                             std::to_string(number) + R"( $$ && break; sleep 0.02; done) >/dev/null 2>&1 & exec "$@")";
  const CommandResult result = CliInShell(
      script, fs::canonical(out),
      {"decode", in / "huge", "-o", out / ("a" + extension), "--force", "--backend=cpu", "--host-budget=32M"});
  INFO(result.err);
  CHECK(result.exit_code == 128 + number);
  CHECK(ReadText(out / old) == "old");
  if (number != SIGKILL) {
    CHECK(FilesIn(out) == Words{old});
    return;
  }
  // What a killed run leaves is no input to the next step, and the next run removes it.
  CHECK_THAT(Cli({"encode", out, "-o", in / "next", "--format=jph"}).err, !HasSubstring(".j2k-"));
  Put("small", forge::Make({.width = 8, .height = 8}));
  Decoded("small", "a" + extension, {"--force"});
  CHECK(FilesIn(out) == Words{old});
}

TEST_CASE_METHOD(CliFixture, "linked folders are followed once, and links that lead nowhere are errors", "[cli]") {
  Put("real/a.j2k", Small(1));
  const Planes linked = Put("../disk/b.j2k", Small(2));
  fs::create_directory_symlink("../disk", in / "more");
  fs::create_directory_symlink("real", in / "alias");
  fs::create_directory_symlink("../in", root / "disk/loop");
  fs::create_directory_symlink("..", in / "up");
  const CommandResult result = Decode("", "", {"--format=png"});
  ExpectError(result, 0, "2 of 2 files decoded\n");
  for (const std::string link : {"alias", "more/loop", "up"}) CHECK_THAT(result.err, HasSubstring(link + ": warning"));
  CHECK(FilesIn(out) == Words{"more/b.png", "real/a.png"});
  CHECK(ReadPng(out / "more/b.png").planes == linked);

  fs::create_directory_symlink("../unmounted", in / "gone");
  const CommandResult dangling = Decode("", "", {"--format=png", "--force"});
  ExpectError(dangling, 1, "2 of 3 files decoded, 1 failed");
  CHECK_THAT(dangling.err, HasSubstring("gone: error"));
}

TEST_CASE_METHOD(CliFixture, "a folder that cannot be listed is named, and stops nothing", "[cli]") {
  const Planes planes = Put("z.j2k", Small(1));
  Put("closed/b.j2k", Small(2));
  // Root may list any folder, unless it gives up its capabilities.
  const std::string as_user = geteuid() == 0 ? "setpriv --bounding-set=-all --inh-caps=-all " : "";
  if (CliInShell(as_user + "true", "", {}).exit_code != 0) J2K_SKIP("root cannot give up its capabilities here");
  fs::permissions(in / "closed", fs::perms::none);
  const CommandResult result = CliInShell(as_user + R"("$@")", "", {"decode", in, "-o", out, "--format=png"});
  fs::permissions(in / "closed", fs::perms::owner_all);
  ExpectError(result, 1, "closed: error: cannot list the folder: Permission denied");
  CHECK(ReadPng(out / "z.png").planes == planes);
}

TEST_CASE_METHOD(CliFixture, "outputs that links make one file are wrong usage", "[cli]") {
  Put("x/a.j2k", Small(1));
  Put("y/a.j2k", Small(2));
  fs::create_directory(out / "x");
  fs::create_directory_symlink("x", out / "y");
  ExpectError(Decode("", "", {"--format=png", "--force"}), 2, "would both be written");
  CHECK(fs::is_empty(out / "x"));
}

TEST_CASE_METHOD(CliFixture, "any name that the system allows works", "[cli]") {
  const std::string longest(251, 'n');
  std::map<std::string, Planes> expected;
  for (const std::string& name : Words{"-dash", " a b ", "caf\xE9", "line\nbreak", longest}) {
    expected[name + ".png"] = Put(name + ".j2k", Small(expected.size()));
  }
  Put(longest + "nn", Small(1));
  for (const Words& flags : {Words{"--format=png"}, Words{"--format=png", "--force"}}) {
    const CommandResult result = Decode(".//", "new//", flags);
    ExpectError(result, 1, "5 of 6 files decoded");
    CHECK_THAT(result.err, HasSubstring("File name too long"));
  }
  CHECK(FilesIn(out).size() == expected.size());
  for (const auto& [name, planes] : expected) CHECK(ReadPng(out / "new" / name).planes == planes);
}

TEST_CASE_METHOD(CliFixture, "standard input is read from where it stands, and may be a socket", "[cli]") {
  const forge::Stream stream = Small(1);
  const std::string bytes(stream.bytes.begin(), stream.bytes.end());
  WriteFile(in / "a", "a line\n" + bytes);
  ExpectError(CliInShell(R"({ read -r line; "$@"; } <"$0")", in / "a", {"decode", "-", "-o", out / "a.png"}), 0, "");
  CHECK(ReadPng(out / "a.png").planes == PlanesOf(stream.picture));

  int ends[2] = {};
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  REQUIRE(write(ends[0], bytes.data(), bytes.size()) == std::ssize(bytes));
  close(ends[0]);
  const CommandResult result = RunCommand({"bash", "-c", R"(exec "$@" <&"$0")", std::to_string(ends[1]),
                                           BuiltTool("j2k-cli"), "decode", "-", "-o", out / "b.png"});
  close(ends[1]);
  ExpectError(result, 0, "");
  CHECK(ReadPng(out / "b.png").planes == PlanesOf(stream.picture));
}

TEST_CASE_METHOD(CliFixture, "an endless stream of the wrong kind is refused", "[cli]") {
  // The limit makes a program that goes on reading fail with another message.
  const std::string script = R"(ulimit -f 4096; exec "$@" </dev/zero)";
  ExpectError(CliInShell(script, "", {"info", "-"}), 1, "not a JPEG 2000");
  ExpectError(CliInShell(script, "", {"encode", "-", "-o", out / "a.jph"}), 1, "not a PNG");
  ExpectError(CliInShell(script, "", {"encode", "/dev/zero", "-o", out / "a.jph", "--raw-size=16", "--depth=8"}), 1,
              "longer than the picture");
}

TEST_CASE_METHOD(CliFixture, "the three commands make a pipeline through standard output", "[cli]") {
  const Planes planes = Put("a.j2k", forge::Make({.components = {{}, {}, {}}}));
  const std::string script = R"(cd "$0" && "$1" decode ../in/a.j2k -o - --format tif --timings |
      "$1" encode - -o - --format jp2 --timings | "$1" transcode - -o - --coder ht --verify --timings |
      "$1" decode - -o /dev/stdout --format png >b.png)";
  ExpectError(CliInShell(script, out, {}), 0, "executor: ");
  CHECK(FilesIn(out) == Words{"b.png"});
  CHECK(ReadPng(out / "b.png").planes == planes);

  ExpectError(Cli({"decode", in / "a.j2k", "-o", "-"}), 2, "--format");
  ExpectError(Cli({"decode", in / "a.j2k", "-o", "-", "--format=pgx"}), 2, "PGX");
  ExpectError(Cli({"decode", in, "-o", "-", "--format=png"}), 2, "one file");
  const Words to_output = {"decode", in / "a.j2k", "-o", "-", "--format=png"};
  ExpectError(CliInShell(R"(exec "$@" >>"$0")", in / "a.j2k", to_output), 1, "is an input");
  ExpectError(CliInShell(R"(exec "$@" >/dev/full)", "", to_output), 1, "No space left");
  ExpectError(CliInShell(R"(exec "$@" >&-)", "", to_output), 1, "cannot write to standard output");
}

TEST_CASE_METHOD(CliFixture, "an input that is emptied while it is open costs only itself", "[cli]") {
  Put("a.j2k", forge::Make({.width = 256, .height = 256, .texture = forge::Texture::kNoise}));
  const Planes planes = Put("b", Small(1));
  // The pipe holds the command up once it has opened the first input.
  const std::string script = R"(cd "$0" && mkfifo pipe && { (: >a.j2k; cat b) >pipe & exec "$@"; })";
  const Words arguments = {"decode", "a.j2k", "pipe", "-o", out, "--format=png", "--backend=cpu"};
  ExpectError(CliInShell(script, in, arguments), 1, "a.j2k: error: ");
  CHECK(FilesIn(out) == Words{"pipe.png"});
  CHECK(ReadPng(out / "pipe.png").planes == planes);
}

TEST_CASE_METHOD(CliFixture, "a batch counts the tables of its inputs, however small their outputs", "[cli]") {
  const forge::Spec tile{.width = 32, .height = 32, .coding = {.levels = 5}, .texture = forge::Texture::kFlat};
  for (const char* name : {"a", "b", "c"}) {
    WriteFile(in / name, forge::WriteRepeatedTile(tile, forge::MakePicture(tile), 24, 24));
  }
  const CommandResult result = Decode("", "", {"--format=pgm", "--reduce=5", "--host-budget=48M", "--timings"});
  ExpectError(result, 0, "3 of 3");
  CHECK_THAT(result.out, HasSubstring("batches" + std::string(24, ' ') + "3\n"));
}

TEST_CASE_METHOD(CliFixture, "the work is done when the system gives no threads", "[cli]") {
  // No thread's stack fits in the address space.
  const std::string script = R"(ulimit -s 3000000 && ulimit -v 2000000 && exec "$@")";
  if (CliInShell(script, "", {"--version"}).exit_code != 0) J2K_SKIP("j2k-cli cannot start under these limits");
  const Planes planes = Put("a", Small(1));
  Put("b", Small(2));
  ExpectError(CliInShell(script, "", {"decode", in, "-o", out, "--format=png", "--backend=cpu"}), 0, "2 of 2");
  CHECK(ReadPng(out / "a.png").planes == planes);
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
