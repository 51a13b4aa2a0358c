#include "tools/imageio/output_files.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <future>

#include "tests/support/catch.h"
#include "tests/tools/pictures.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;
using imageio::OutputFiles;

void Put(const fs::path& path, std::string_view text, bool overwrite) {
  OutputFiles files({path}, overwrite);
  files.Append(0, text);
  files.Commit();
}

TEST_CASE("files appear together on commit, and not without it", "[imageio]") {
  const TempDir folder;
  WriteFile(folder / "a", "old");
  const bool commit = GENERATE(false, true);
  {
    OutputFiles files({folder / "a", folder / "b"}, /*overwrite=*/true);
    files.Append(0, "ne");
    files.Append(1, "b");
    files.Append(0, "w");
    CHECK(ReadText(folder / "a") == "old");
    CHECK_FALSE(fs::exists(folder / "b"));
    if (commit) files.Commit();
  }
  CHECK(FilesIn(folder.path()) == (commit ? Words{"a", "b"} : Words{"a"}));
  CHECK(ReadText(folder / "a") == (commit ? "new" : "old"));
}

TEST_CASE("a file that appears meanwhile is not replaced", "[imageio]") {
  const TempDir folder;
  {
    OutputFiles files({folder / "a", folder / "b"}, /*overwrite=*/false);
    WriteFile(folder / "b", "theirs");
    CHECK_THROWS_WITH(files.Commit(), HasSubstring("exists"));
  }
  CHECK(FilesIn(folder.path()) == Words{"b"});
  CHECK(ReadText(folder / "b") == "theirs");
}

TEST_CASE("replacing goes through a link, keeps a file private, and spares a folder", "[imageio]") {
  const TempDir folder;
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  WriteFile(folder / "a", "old");
  fs::permissions(folder / "a", owner_only);
  fs::create_symlink("a", folder / "link");
  Put(folder / "link", "new", true);
  CHECK(ReadText(folder / "a") == "new");
  CHECK(fs::status(folder / "a").permissions() == owner_only);
  CHECK_THROWS_WITH(Put(folder.path(), "x", true), HasSubstring("not a plain file"));
}

TEST_CASE("an unwritable folder is an error that harms nothing", "[imageio]") {
  const TempDir folder;
  WriteFile(folder / "a", "old");
  fs::permissions(folder.path(), fs::perms::owner_read | fs::perms::owner_exec);
  auto attempt = std::async(std::launch::async, [&] {
    // Root may write anywhere, so this thread gives up its capabilities.
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
    __user_cap_data_struct none[2] = {};
    syscall(SYS_capset, &header, none);
    Put(folder / "a", "new", true);
  });
  CHECK_THROWS_WITH(attempt.get(), HasSubstring("Permission denied"));
  fs::permissions(folder.path(), fs::perms::owner_all);
  CHECK(FilesIn(folder.path()) == Words{"a"});
  CHECK(ReadText(folder / "a") == "old");
}

}  // namespace
}  // namespace j2k::test
