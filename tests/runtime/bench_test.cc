// j2k-bench as its users run it. Nothing here depends on how fast anything is.
#include <nlohmann/json.hpp>

#include "tests/forge/forge.h"
#include "tests/support/catch.h"

namespace j2k::test {
namespace {

class Bench {
 public:
  Bench() {
    for (uint64_t i = 0; i < 2; ++i) {
      const forge::Coding coding = {.levels = 1, .style = i == 0 ? uint8_t{0} : uint8_t{style::kHt}};
      Add("grey", forge::Make({.width = 520, .height = 8, .coding = coding, .seed = i, .x0 = 3}).bytes);
      const forge::Coding lossy = {.levels = 2, .reversible = false, .style = style::kHt, .mct = true};
      Add("rgb",
          forge::MakeFile({.width = 24, .height = 20, .components = {{}, {}, {}}, .coding = lossy, .seed = i}).bytes);
    }
    WriteFile(folder_ / "rgb" / "notes.txt", "not a picture");
  }

  void Add(const std::string& workload, std::span<const uint8_t> bytes) {
    std::filesystem::create_directories(folder_ / workload);
    WriteFile(folder_ / workload / std::to_string(files_++), bytes);
  }

  [[nodiscard]] CommandResult Run(Backend backend, const std::vector<std::string>& flags) const {
    std::vector<std::string> words = {BuiltTool("j2k-bench"), folder_.path(), "--json", folder_ / "out.json"};
    words.insert(words.end(), {"--backend", backend == Backend::kCpu ? "cpu" : "cuda", "--no-peer"});
    words.insert(words.end(), {"--seconds", "0.001", "--runs", "1", "--in-flight", "2"});
    words.insert(words.end(), flags.begin(), flags.end());
    return RunCommand(words);
  }

  [[nodiscard]] nlohmann::json Results() const { return nlohmann::json::parse(ReadText(folder_ / "out.json")); }

 private:
  TempDir folder_;
  int files_ = 0;
};

void CheckMeasured(const nlohmann::json& row, bool verified, const std::string& operation = "decode") {
  INFO(row.dump());
  CHECK(row.at("operation") == operation);
  CHECK(row.at("gsamples_per_s").get<double>() > 0);
  CHECK(row.at("latency_ms").get<double>() > 0);
  CHECK(row.at("peer_gsamples_per_s").is_null());
  CHECK(row.at("peer_latency_ms").is_null());
  CHECK(row.at("verified").get<bool>() == verified);
}

TEST_CASE("j2k-bench writes a verified row for each workload and variant") {
  if (J2K_BENCH_VERIFIES == 0) J2K_SKIP("j2k-bench was built without OpenJPEG");
  const Backend backend = GENERATE(from_range(TestBackends()));
  const Bench bench;
  const CommandResult result = bench.Run(backend, {"--operation", "decode", "--variants", "--timings"});
  INFO(result.out << result.err);
  REQUIRE(result.exit_code == 0);
  CHECK_THAT(result.out, HasSubstring("wavelet"));

  const nlohmann::json results = bench.Results();
  CHECK(results.at("device") == TestContext(backend).device_name());
  CHECK(results.at("peer").is_null());
  std::map<std::string, int> files;
  for (const nlohmann::json& row : results.at("rows")) {
    CheckMeasured(row, true);
    files[row.at("workload")] = row.at("files");
  }
  for (const char* name : {"grey", "rgb", "grey/region", "grey/region-kept", "rgb/reduce-1", "rgb/nv12", "rgb/float16"})
    CHECK(files.at(name) == 2);
  CHECK(files.at("rgb/batch-1") == 1);
  CHECK(files.at("rgb/resident") == 2);
  CHECK(files.contains("rgb/pageable-input") == (backend == Backend::kCuda));
}

TEST_CASE("j2k-bench encodes workloads, losslessly or at the size of their files") {
  if (J2K_BENCH_VERIFIES == 0) J2K_SKIP("j2k-bench was built without OpenJPEG");
  const Backend backend = GENERATE(from_range(TestBackends()));
  Bench bench;
  const forge::Spec deep = {.width = 33, .height = 9, .components = {{16, true}}, .coding = {.style = style::kHt}};
  bench.Add("deep", forge::Make(deep).bytes);
  const CommandResult result = bench.Run(backend, {"--operation", "encode", "--variants", "--timings"});
  INFO(result.out << result.err);
  REQUIRE(result.exit_code == 0);
  CHECK_THAT(result.out, HasSubstring("headers"));

  const nlohmann::json results = bench.Results();
  std::map<std::string, nlohmann::json> rows;
  for (const nlohmann::json& row : results.at("rows")) {
    CheckMeasured(row, true, "encode");
    rows[row.at("workload")] = row;
  }
  CHECK(rows.size() == (backend == Backend::kCuda ? 6 : 3));
  CHECK(rows.at("deep").at("psnr_db").is_null());
  CHECK(rows.at("rgb").at("psnr_db").get<double>() > 40);
  const double bits = rows.at("rgb").at("bits_per_sample");
  REQUIRE(bench.Run(Backend::kCpu, {"--operation", "decode", "--only", "rgb"}).exit_code == 0);
  CHECK(std::abs(bits / bench.Results().at("rows").at(0).at("bits_per_sample").get<double>() - 1) <= 0.03);
}

TEST_CASE("j2k-bench transcodes each workload to the other coder") {
  if (J2K_BENCH_VERIFIES == 0) J2K_SKIP("j2k-bench was built without OpenJPEG");
  const Backend backend = GENERATE(from_range(TestBackends()));
  const Bench bench;
  const CommandResult result = bench.Run(backend, {"--operation", "transcode", "--variants", "--timings"});
  INFO(result.out << result.err);
  REQUIRE(result.exit_code == 0);
  CHECK_THAT(result.out, HasSubstring("classic_blocks"));
  const nlohmann::json rows = bench.Results().at("rows");
  CHECK(rows.size() == (backend == Backend::kCuda ? 4 : 2));
  for (const nlohmann::json& row : rows) CheckMeasured(row, true, "transcode");
}

TEST_CASE("j2k-bench times OpenJPH and OpenJPEG beside the CPU executor") {
  if (!std::filesystem::exists(BuiltTool("j2k-bench").string() + "-cpu-peers"))
    J2K_SKIP("the CPU peers were not built");
  const bool ht = GENERATE(false, true);
  const TempDir folder;
  const forge::Coding coding = {.style = ht ? uint8_t{style::kHt} : uint8_t{0}};
  WriteFile(folder / "picture", forge::Make({.width = 40, .height = 36, .coding = coding}).bytes);
  REQUIRE(RunCommand({BuiltTool("j2k-bench"), folder.path(), "--json", folder / "out.json", "--backend", "cpu",
                      "--threads", "2", "--seconds", "0.001", "--runs", "1"})
              .exit_code == 0);
  const nlohmann::json results = nlohmann::json::parse(ReadText(folder / "out.json"));
  CHECK(results.at("device") == "CPU, 2 threads");
  for (size_t decode_or_encode = 0; decode_or_encode < 2; ++decode_or_encode) {
    const nlohmann::json& row = results.at("rows").at(decode_or_encode);
    INFO(row.dump());
    CHECK(row.at("peer_gsamples_per_s").get<double>() > 0);
    CHECK(row.at("peer_verified").get<bool>());
    CHECK_THAT(row.at("peer_setup").get<std::string>(), HasSubstring(ht ? "OpenJPH" : "OpenJPEG"));
  }
}

TEST_CASE("j2k-bench verifies halves and floats, beside OpenJPH on either executor") {
  if (!std::filesystem::exists(BuiltTool("j2k-bench").concat("-cpu-peers"))) J2K_SKIP("j2k-bench has no CPU peers");
  const TempDir folder;
  for (const uint32_t depth : {16U, 32U}) {
    forge::Picture noise =
        forge::MakePicture({.width = 24, .height = 20, .components = {{32, true}}, .texture = forge::Texture::kNoise});
    const EncodeRequest request = {
        {.width = 24, .height = 20, .channels = {{.depth = depth, .is_float = true}}},
        {.memory = Memory::kHost, .type = SampleType::kU32, .planes = {{noise[0].samples.data(), 0, 24, 20}}},
        {.format = FileFormat::kCodestream}};
    const Result<EncodedImage> file = TestContext(Backend::kCpu).Encode(request);
    REQUIRE(file.ok());
    std::filesystem::create_directory(folder / std::to_string(depth));
    WriteFile(folder / std::to_string(depth) / "a.j2c", std::span(file->bytes.data(), file->bytes.size()));
  }
  const char* backend = TestBackends().back() == Backend::kCpu ? "--backend=cpu" : "--backend=cuda";
  const CommandResult result =
      RunCommand({BuiltTool("j2k-bench"), folder.path(), backend, "--json", folder / "out.json", "--seconds=0.001",
                  "--runs=1", "--in-flight=1", "--threads=2"});
  INFO(result.out << result.err);
  REQUIRE(result.exit_code == 0);
  const nlohmann::json rows = nlohmann::json::parse(ReadText(folder / "out.json")).at("rows");
  REQUIRE(rows.size() == 6);
  for (const nlohmann::json& row : rows) {
    INFO(row.dump());
    const bool transcodes = row.at("operation") == "transcode";
    CHECK(row.at("verified") == (!transcodes || row.at("workload") == "16"));  // No peer reads classic floats.
    if (!transcodes) CHECK(row.at("peer_verified") == true);
  }
}

TEST_CASE("j2k-bench calls no row verified that it did not check") {
  const Bench bench;
  REQUIRE(bench.Run(Backend::kCpu, {"--no-verify", "--only", "rgb"}).exit_code == 0);
  const nlohmann::json rows = bench.Results().at("rows");
  REQUIRE(rows.size() == 3);
  CheckMeasured(rows[0], false);
  CheckMeasured(rows[1], false, "encode");
  CheckMeasured(rows[2], false, "transcode");
}

TEST_CASE("a bad file costs j2k-bench its own rows and its exit status") {
  Bench bench;
  const forge::Bytes whole = forge::Make().bytes;
  bench.Add("cut", std::span(whole).first(whole.size() / 2));
  const CommandResult result = bench.Run(Backend::kCpu, {"--no-verify"});
  CHECK(result.exit_code == 1);
  CHECK_THAT(result.out, HasSubstring("FAILED"));
  const nlohmann::json rows = bench.Results().at("rows");
  REQUIRE(rows.size() == 9);
  for (size_t i = 0; i < 3; ++i) CHECK(rows[i].at("gsamples_per_s").is_null());
  CheckMeasured(rows[3], false);
}

TEST_CASE("j2k-bench tells wrong usage from a failure") {
  const Bench bench;
  CHECK(bench.Run(Backend::kCpu, {"--only", "absent"}).exit_code == 2);
  CHECK(bench.Run(Backend::kCpu, {"--operation", "admire"}).exit_code == 2);
  CHECK(bench.Run(Backend::kCpu, {"--frobnicate"}).exit_code == 2);
  const TempDir empty;
  CHECK(RunCommand({BuiltTool("j2k-bench"), empty.path(), "--backend", "cpu"}).exit_code == 1);
}

// Writes a program that stands for j2k-bench. It reports each of these rates in turn, and then the last one again.
std::string ScriptedBench(const std::filesystem::path& path, const std::string& rates, const std::string& latency) {
  WriteFile(path, "#!/bin/sh\nout=$3; echo >>\"$0.runs\"; set -- " + rates + R"(
for _ in $(seq 2 $(wc -l <"$0.runs")); do [ $# = 1 ] || shift; done
echo '{"rows": [{"workload": "w/resident", "operation": "decode", "gsamples_per_s": '$1', "latency_ms": )" +
                      latency + "}]}' >\"$out\"\n");
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return path;
}

TEST_CASE("compare-builds fails a lasting loss of rate or latency, and not one slow run") {
  const auto [rates, latency, exit_code] = GENERATE(table<std::string, std::string, int>(
      {{"98", "1", 0}, {"150", "0.5", 0}, {"70 100", "1", 0}, {"70 100 90", "1", 1}, {"100", "1.1", 1}}));
  const TempDir folder;
  std::filesystem::create_directory(folder / "w");
  const CommandResult result = RunCommand({BuiltTool("compare-builds"), ScriptedBench(folder / "old", "100", "1"),
                                           ScriptedBench(folder / "new", rates, latency), folder.path()});
  INFO(result.out << result.err);
  CHECK(result.exit_code == exit_code);
  CHECK((result.out.find("SLOWER") != std::string::npos) == (exit_code == 1));
}

}  // namespace
}  // namespace j2k::test
