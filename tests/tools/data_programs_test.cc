// The conformance files through j2k-conformance, and the benchmark's pictures through j2k-cli.
#include <map>

#include "conformance/digest.h"
#include "tests/support/catch.h"
#include "tests/tools/data.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;
using conformance::TableRow;

void CheckConforms(const fs::path& folder, Backend backend, size_t rows) {
  const CommandResult result = RunCommand({BuiltTool("j2k-conformance"), folder, BackendFlag(backend)});
  INFO(result.out << result.err);
  CHECK(result.exit_code == 0);
  size_t reported = 0;
  for (const char* verdict : {"  pass", "  fail (advisory)"}) {
    for (size_t at = 0; (at = result.out.find(verdict, at + 1)) != std::string::npos;) ++reported;
  }
  CHECK(reported == rows);
}

size_t RowsIn(const fs::path& folder) { return conformance::ParseTable(ReadText(folder / "cases.tsv")).size(); }

// As one batch.
void CheckPictures(const fs::path& folder, const std::vector<TableRow>& rows, Backend backend) {
  SkipIfTooSlow(backend, rows.front());
  const TempDir out;
  Words arguments = {"decode", "-o", out.path(), "--format=pgx", BackendFlag(backend)};
  for (const TableRow& row : rows) arguments.push_back(folder / row.Text("file"));
  const CommandResult result = Cli(arguments);
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  for (const TableRow& row : rows) {
    const fs::path file = folder / row.Text("file");
    CAPTURE(file);
    const Planes planes = ReadPgxSet(out / file.filename()).planes;
    if (const std::string& digest = row.Text("sha256_int32_planes"); digest != "-") {
      CHECK(conformance::Sha256(planes) == digest);
    } else {
      const auto theirs = DecodeWithOpenJpeg(file);
      CHECK(PeakError(planes, theirs) <= 1);
    }
  }
}

TEST_CASE("every conformance case passes", "[conformance]") {
  const fs::path folder = DataFolder("conformance");
  for (const Backend backend : TestBackends()) {
    DYNAMIC_SECTION(BackendFlag(backend)) { CheckConforms(folder, backend, RowsIn(folder)); }
  }
}

TEST_CASE("the built-in list of conformance cases passes", "[conformance]") {
  const fs::path folder = fs::absolute(DataFolder("conformance"));
  const TempDir without_table;
  for (const char* name : {"codestreams", "references"})
    fs::create_directory_symlink(folder / name, without_table / name);
  CheckConforms(without_table.path(), Backend::kCpu, RowsIn(folder));
}

TEST_CASE("j2k-cli gives the right pixels for the benchmark's pictures", "[bench]") {
  const fs::path folder = DataFolder("bench");
  std::map<std::string, std::vector<TableRow>> kinds;
  for (const TableRow& row : ReadManifest(folder)) kinds[row.Text("kind")].push_back(row);
  for (const auto& [kind, rows] : kinds) {
    for (const Backend backend : TestBackends()) {
      DYNAMIC_SECTION(kind << ' ' << BackendFlag(backend)) { CheckPictures(folder, rows, backend); }
    }
  }
}

}  // namespace
}  // namespace j2k::test
