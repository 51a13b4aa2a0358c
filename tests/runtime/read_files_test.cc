// Context::ReadFiles.
#include <algorithm>

#include "src/base/file_source.h"
#include "tests/runtime/fixture.h"

namespace j2k::test {
namespace {

std::span<const uint8_t> SpanOf(const FileBytes& file) { return {file.bytes.data(), file.bytes.size()}; }

TEST_CASE("files are read side by side, and decode as a batch") {
  J2K_FOR_EACH_BACKEND();
  const Context context = Require(Context::Create({.backend = backend, .threads = 2}));
  const TempDir folder;
  const std::vector<forge::Stream> files = MakeMixed(20);
  std::vector<std::string> paths;
  for (const forge::Stream& file : files)
    WriteFile(paths.emplace_back(folder / std::to_string(paths.size())), file.bytes);

  const std::vector<FileBytes> read = Require(context.ReadFiles(paths));
  std::vector<DecodeRequest> requests;
  size_t gaps = 0;
  for (const FileBytes& file : read) {
    RequireOk(file.status);
    gaps += !requests.empty() && std::to_address(requests.back().bytes.end()) != file.bytes.data() ? 1 : 0;
    requests.push_back({.bytes = SpanOf(file)});
  }
  CHECK(gaps <= 5);
  CHECK(context.memory_usage().pinned.current >= files.size() * files[0].bytes.size());
  RequireOk(Compare(context, Require(context.Submit(requests)).Wait(), files));
  CHECK(Require(context.ReadFiles({})).empty());
}

TEST_CASE("a file that cannot be read fails alone, as it does when it is opened") {
  const TempDir folder;
  WriteFile(folder / "small", "1234");
  WriteFile(folder / "large", "12345");
  WriteFile(folder / "empty", "");
  const std::vector<std::string> paths = {folder / "missing", folder.path(), folder / "large", folder / "empty",
                                          folder / "small"};
  const std::vector<FileBytes> read = Require(TestContext(Backend::kCpu).ReadFiles(paths, 4));
  for (const size_t i : {0, 1}) {
    CHECK(read[i].status.code() == StatusCode::kIoError);
    CHECK(read[i].status.message() == Image::OpenFile(paths[i]).status().message());
  }
  CHECK(read[2].status.code() == StatusCode::kLimitExceeded);
  CHECK((read[3].status.ok() && read[3].bytes.size() == 0));
  CHECK(std::ranges::equal(SpanOf(read[4]), std::string("1234")));
}

TEST_CASE("reading files leaves half of the host budget") {
  constexpr size_t kBudget = 1 << 20;
  const Context context = Require(Context::Create({.backend = Backend::kCpu, .threads = 1, .host_budget = kBudget}));
  const TempDir folder;
  WriteFile(folder / "file", std::string(10'000, 'x'));
  const std::vector<FileBytes> read = Require(context.ReadFiles(std::vector<std::string>(100, folder / "file")));
  RequireOk(read[30].status);
  CHECK(read.back().status.code() == StatusCode::kOutOfMemory);
  RequireOk(context.Allocate(Memory::kHost, kBudget / 8 * 3).status());
}

TEST_CASE("a file that changes while it is read whole is refused") {
  const TempDir folder;
  WriteFile(folder / "file", "1234");
  const char* changed = GENERATE("12", "123456");
  std::vector<uint8_t> bytes;
  const Status status = ReadWholeFile(folder / "file", [&](uint64_t size) -> Result<std::span<uint8_t>> {
    WriteFile(folder / "file", changed);
    bytes.resize(size);
    return std::span(bytes);
  });
  CHECK(status.code() == StatusCode::kIoError);
  CHECK_THAT(status.message(), HasSubstring("has changed"));
}

}  // namespace
}  // namespace j2k::test
