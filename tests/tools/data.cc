#include "tests/tools/data.h"

#include <cstdlib>

#include "tests/support/catch.h"
#include "tools/imageio/error.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr uint64_t kMostOnCpu = 12'000'000;
constexpr uint64_t kMostOnStandIn = 1'100'000;
#else
constexpr uint64_t kMostOnCpu = UINT64_MAX;
constexpr uint64_t kMostOnStandIn = 12'000'000;
#endif

}  // namespace

std::vector<conformance::TableRow> ReadManifest(const fs::path& folder) {
  std::vector<conformance::TableRow> rows = conformance::ParseTable(ReadText(folder / "manifest.tsv"));
  if (rows.empty()) FAIL("the manifest lists no file");
  return rows;
}

void SkipIfTooSlow(Backend backend, const conformance::TableRow& row) {
  const char* large = std::getenv("J2K_TEST_LARGE");
  if (large != nullptr && std::string(large) == "1") return;
  const bool stand_in = TestContext(backend).device_name().find("stand-in") != std::string::npos;
  if (backend == Backend::kCuda && !stand_in) return;
  const uint64_t samples =
      row.Number<uint64_t>("width") * row.Number<uint64_t>("height") * row.Number<uint64_t>("components");
  if (samples <= (stand_in ? kMostOnStandIn : kMostOnCpu)) return;
  J2K_SKIP(row.Text("file") + " is slow on " + (stand_in ? "the stand-in driver" : "the CPU under sanitizers") +
           "; J2K_TEST_LARGE=1 runs it");
}

Planes DecodeWithOpenJpeg(const fs::path& file, const Words& flags) {
  const std::optional<fs::path> tool = PeerTool("opj_decompress");
  if (!tool) J2K_SKIP("opj_decompress is not installed");
  const TempDir folder;
  const std::string bytes = ReadText(file);
  const size_t box = bytes.starts_with("\xFF\x4F") ? 0 : bytes.find("jp2c");
  WriteFile(folder / "in.j2k", bytes.substr(bytes.find("\xFF\x4F\xFF\x51", box)));
  const auto run = [&](const Words& more) {
    const CommandResult result =
        RunCommand(Words{*tool, "-i", folder / "in.j2k", "-o", folder / "out.pgx"} + flags + more);
    if (result.exit_code != 0) FAIL("opj_decompress: " << result.err);
    return ReadPgxSet(folder / "out.pgx").planes;
  };
  const std::vector<ComponentInfo> components = imageio::ValueOf(Image::OpenFile(file)).info().components;
  if (components.back().dx == components.front().dx) return run({});
  // It takes subsampled components for sYCC and converts them, unless it is asked for one at a time.
  Planes planes;
  for (size_t c = 0; c < components.size(); ++c) planes.push_back(std::move(run({"-c", std::to_string(c)}).at(0)));
  return planes;
}

}  // namespace j2k::test
