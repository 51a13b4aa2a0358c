// j2k-cli info, --help and --version.
#include <nlohmann/json.hpp>

#include "j2k/j2k.hpp"
#include "tests/tools/cli_fixture.h"

namespace j2k::test {
namespace {

using nlohmann::json;

bool OnlyPlainAscii(const std::string& text) {
  return std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); });
}

TEST_CASE_METHOD(CliFixture, "info describes a file in text and in JSON", "[cli]") {
  Put("a", forge::MakeFile(
               {.width = 70,
                .height = 50,
                .components = {{12}, {12, true, 2, 1}, {12, true, 2, 1}},
                .coding = {.levels = 2, .block_width = 32, .style = style::kHt, .progression = Progression::kRpcl},
                .tile_width = 32},
               {.format = FileFormat::kJph, .display_density = std::array<forge::Density, 2>{{{3000}, {1500}}}}));
  const CommandResult text = Cli({"info", in / "a"});
  CHECK(text.exit_code == 0);
  CHECK_THAT(text.out, HasSubstring("70x50") && HasSubstring("ht, RPCL, 1 layer") && HasSubstring("components 1-2") &&
                           HasSubstring("35x50 (subsampled 2x1), 12-bit signed"));

  const json file = json::parse(Cli({"info", "--json", in / "a"}).out).at(0);
  const json expected = json::parse(R"({"format": "jph", "width": 70, "height": 50, "tile_width": 32, "tiles_across": 3,
      "tiles_down": 1, "coder": "ht", "progression": "RPCL", "layers": 1, "mct": false, "color_space": "srgb",
      "capture_density": null, "display_density": {"x": 3000.0, "y": 1500.0}})");
  for (const auto& field : expected.items()) CHECK(file.at(field.key()).dump() == json(field.value()).dump());
  CHECK(file.at("components").at(2).dump() == json::parse(R"({"width": 35, "height": 50, "depth": 12, "is_signed": true,
      "is_float": false, "dx": 2, "dy": 1, "levels": 2, "reversible": true, "block_width": 32, "block_height": 64})")
                                                  .dump());
}

TEST_CASE_METHOD(CliFixture, "info carries on after a bad file", "[cli]") {
  WriteFile(in / "a.jp2", "something else entirely");
  Put("b.jp2", forge::MakeFile());
  const CommandResult result = Cli({"info", in, "--json"});
  ExpectError(result, 1, "1 of 2 files described, 1 failed");
  const json files = json::parse(result.out);
  CHECK(files.at(0).at("error").at("code").get<std::string>() == "malformed");
  CHECK(files.at(1).at("width").get<int>() == 64);
}

TEST_CASE_METHOD(CliFixture, "text from a file, and its name, are escaped", "[cli]") {
  const std::string hostile = "\x1B]0;x\x07\r\"\x9B";
  const forge::Spec spec{.framing = {.comments = {{true, hostile}, {false, "\x01\xFF"}}}};
  Put(hostile, forge::MakeFile(spec, {.xml = {"<a>" + hostile}}));
  const CommandResult text = Cli({"info", in / hostile, in / (hostile + "absent")});
  CHECK(OnlyPlainAscii(text.out + text.err));
  CHECK_THAT(text.out, HasSubstring(R"(<a>\x1b]0;x\x07\x0d"\x9b)"));

  const CommandResult result = Cli({"info", "--json", in / hostile});
  CHECK(OnlyPlainAscii(result.out));
  const json comments = json::parse(result.out).at(0).at("comments");
  CHECK(comments.at(0).at("text").get<std::string>() == "\x1B]0;x\x07\r\"\xC2\x9B");
  CHECK(comments.at(1).at("hex").get<std::string>() == "01ff");
}

TEST_CASE("--version and --help succeed", "[cli]") {
  const std::string version = Cli({"--version"}).out;
  CHECK(version.starts_with(std::string("j2k-cli ") + Version() + "\ncpu: built in ("));
  const BackendInfo cuda = *InspectBackend(Backend::kCuda);
  CHECK_THAT(version, HasSubstring(cuda.usable ? "; runs on " + cuda.device : "; not in use: " + cuda.reason));
  const CommandResult absent = RunCommand({"/usr/bin/env", "J2K_DEVICE=99", BuiltTool("j2k-cli"), "--version"});
  CHECK(absent.exit_code == 0);
  CHECK_THAT(absent.out, HasSubstring("not in use: "));
  const CommandResult help = Cli({"decode", "--help"});
  CHECK(help.exit_code == 0);
  CHECK_THAT(help.out, HasSubstring("--region X,Y,W,H"));
}

}  // namespace
}  // namespace j2k::test
