// j2k-conformance, on a small test set that is made here.
#include <nlohmann/json.hpp>

#include "conformance/digest.h"
#include "tests/tools/cli_fixture.h"
#include "tests/tools/profiles.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;

// One line of cases.tsv. The defaults compare component 1 of a.j2k with same.pgm.
struct Row {
  std::string test_class = "P0-C1";
  std::string codestream = "a.j2k";
  std::string component = "1";
  std::string reduce = "0";
  std::string mct = "yes";
  std::string rule = "same";
  std::string reference = "same.pgm";
  std::string format = "8\t4\t10\tno";
  std::string limits = "0\t0";
  std::string basis = "t803";
};

struct RunnerFixture : CliFixture {
  RunnerFixture() {
    Put("codestreams/a.j2k", stream);
    PutReference("same.pgm", stream.picture[1]);
  }

  void PutReference(const std::string& name, const forge::Raster& raster) const {
    std::string text = "P2 " + std::to_string(raster.width) + " " + std::to_string(raster.height) + " 65535";
    for (const int32_t sample : raster.samples) text.append(" ").append(std::to_string(sample));
    fs::create_directory(in / "references");
    WriteFile(in / "references" / name, text);
  }

  [[nodiscard]] CommandResult RunAsIs(const Words& flags = {"--backend=cpu"}) const {
    return RunCommand(Words{BuiltTool("j2k-conformance"), in, "--json", out / "result.json"} + flags);
  }

  [[nodiscard]] CommandResult Run(const std::vector<Row>& rows, const Words& flags = {"--backend=cpu"}) const {
    std::string table =
        "\xEF\xBB\xBF"
        "case_id\tclass\tcodestream\tcomponent\treduce\tinverse_mct\trule\treference\tref_channel\t"
        "width\theight\tdepth\tsigned\tmax_peak\tmax_mse\tbasis\r\n\r\n";
    for (const Row& r : rows) {
      table += "id\t" + r.test_class + "\t" + r.codestream + "\t" + r.component + "\t" + r.reduce + "\t" + r.mct +
               "\t" + r.rule + "\t" + r.reference + "\t0\t" + r.format + "\t" + r.limits + "\t" + r.basis + "\r\n";
    }
    WriteFile(in / "cases.tsv", table);
    return RunAsIs(flags);
  }

  void ExpectFailure(const Row& row, const std::string& words) const {
    const CommandResult result = Run({row, {}});
    CHECK(result.exit_code == 1);
    CHECK_THAT(result.out, HasSubstring(words) && HasSubstring("\n1 passed, "));
  }

  [[nodiscard]] nlohmann::json Json() const { return nlohmann::json::parse(ReadText(out / "result.json")); }

  forge::Spec spec{.width = 8,
                   .height = 4,
                   .components = {{10}, {10}, {10}},
                   .coding = {.mct = true},
                   .texture = forge::Texture::kNoise};
  forge::Stream stream = forge::Make(spec);
};

TEST_CASE("the digest is SHA-256 of little-endian int32", "[runner]") {
  // The bytes "abcd".
  CHECK(conformance::Sha256(Planes{{0x64636261}}) ==
        "88d4266fd4e6338d13b845fcf289579d209c897823b9217da3e161936f031589");
}

TEST_CASE_METHOD(RunnerFixture, "the runner applies every rule", "[runner]") {
  const Backend backend = GENERATE(from_range(TestBackends()));
  const forge::Raster coded = forge::Predict(spec, stream.picture, {.reduce = 1, .skip_mct = true})[1];
  PutReference("crop.pgm", {2, 1, {coded.at(0, 0) >> 2, coded.at(1, 0) >> 2}});
  forge::Raster sparse{17, 14, std::vector<int32_t>(17 * 14)};
  for (uint32_t i = 0; i < 32; ++i) sparse.at(1 + i % 8 * 2, 2 + i / 8 * 3) = stream.picture[1].samples[i];
  PutReference("step.pgm", sparse);
  const Planes gray = Put(
      "g.jp2", forge::MakeFile({.width = 8, .height = 4, .components = {{10}}}, {.icc_profile = LinearProfile(true)}));
  forge::Raster rendered{8, 4, WithSrgbCurve(gray[0], 10)};
  for (int32_t& sample : rendered.samples) sample >>= 2;
  PutReference("srgb.pgm", rendered);

  const CommandResult result =
      Run({{},
           {.reduce = "1", .mct = "no", .rule = "shift-crop", .reference = "crop.pgm", .format = "2\t1\t8\tno"},
           {.rule = "ref-step:1,2,2,3", .reference = "step.pgm"},
           {.codestream = "g.jp2",
            .component = "0",
            .rule = "srgb8",
            .reference = "srgb.pgm",
            .format = "8\t4\t8\tno",
            .limits = "1\t-"},
           {.codestream = "g.jp2", .component = "0", .rule = "sha256", .reference = conformance::Sha256(gray)}},
          {BackendFlag(backend)});
  INFO(result.out << result.err);
  CHECK(result.exit_code == 0);
  CHECK(Json().at("passed").get<int>() == 5);
  CHECK("--backend=" + Json().at("backend").get<std::string>() == BackendFlag(backend));
}

TEST_CASE_METHOD(RunnerFixture, "the runner holds peak and MSE to inclusive limits", "[runner]") {
  forge::Raster wrong = stream.picture[1];
  wrong.samples.back() += 4;
  PutReference("wrong.pgm", wrong);
  CHECK(Run({{.reference = "wrong.pgm", .limits = "4\t0.5"}}).exit_code == 0);
  CHECK(Json().at("rows").at(0).at("peak").get<int>() == 4);
  CHECK(Json().at("rows").at(0).at("mse").get<double>() == 0.5);
  ExpectFailure({.reference = "wrong.pgm", .limits = "3\t-"}, "above its limit");
  ExpectFailure({.reference = "wrong.pgm", .limits = "-\t0.49"}, "above its limit");
}

TEST_CASE_METHOD(RunnerFixture, "the runner fails on a wrong format, a bad file and a missing file", "[runner]") {
  WriteFile(in / "junk", "neither a stream nor a picture");
  PutReference("small.pgm", {1, 1, {0}});
  ExpectFailure({.format = "8\t4\t10\tyes"}, "10-bit signed");
  ExpectFailure({.format = "8\t4\t8\tno"}, "8-bit unsigned");
  ExpectFailure({.component = "3"}, "no component 3");
  ExpectFailure({.reference = "small.pgm"}, "the reference is 1x1");
  ExpectFailure({.rule = "ref-step:0,1,1,1"}, "the reference is 8x4");
  ExpectFailure({.codestream = "junk"}, "malformed");
  ExpectFailure({.reference = "junk"}, "not a PNG");
  ExpectFailure({.codestream = "absent.j2k"}, "missing: cannot find absent.j2k");
  ExpectFailure({.reference = "absent.pgx"}, "missing: cannot find absent.pgx");
}

TEST_CASE_METHOD(RunnerFixture, "an advisory case is reported and does not fail the run", "[runner]") {
  Row row{.rule = "sha256", .reference = std::string(64, '0'), .basis = "peer-derived"};
  const CommandResult result = Run({row});
  CHECK(result.exit_code == 0);
  CHECK_THAT(result.out, HasSubstring("fail (advisory)"));
  row.test_class = "JP2-RAW";
  ExpectFailure(row, "fail: the SHA-256 is");
}

TEST_CASE_METHOD(RunnerFixture, "the runner refuses a bad table and wrong usage", "[runner]") {
  ExpectError(Run({}), 1, "has no cases");
  ExpectError(Run({{.rule = "roughly"}}), 1, "line 3: rule is 'roughly'");
  ExpectError(Run({{.limits = "0\t0,5"}}), 1, "max_mse is '0,5'");
  ExpectError(Run({{}}, {"--backend=gpu"}), 2, "--backend");
}

TEST_CASE_METHOD(RunnerFixture, "without a table the runner uses its own list, and finds files at any depth",
                 "[runner]") {
  const forge::Stream first = forge::Make({.width = 128, .height = 128});
  Put("some/where/p0_01.j2k", first);
  PutReference("c1p0_01-0.pgx", first.picture[0]);
  const CommandResult result = RunAsIs();
  CHECK(result.exit_code == 1);
  CHECK_THAT(result.out, HasSubstring("\n1 passed, 0 failed, 223 missing") && HasSubstring("left out: 36"));
}

}  // namespace
}  // namespace j2k::test
