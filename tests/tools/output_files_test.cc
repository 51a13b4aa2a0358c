#include "tools/imageio/output_files.h"

#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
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

// Root may do anything, so this writes on a thread that has given up its capabilities.
void PutAsUser(const fs::path& path) {
  std::async(std::launch::async, [&] {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
    __user_cap_data_struct none[2] = {};
    syscall(SYS_capset, &header, none);
    Put(path, "new", true);
  }).get();
}

// Gives the mode, the owner and the group.
std::vector<uint32_t> AccessOf(const fs::path& path) {
  struct stat status{};
  REQUIRE(stat(path.c_str(), &status) == 0);
  return {status.st_mode & 07777, status.st_uid, status.st_gid};
}

std::string AttributeOf(const fs::path& path, const char* name) {
  std::string value(256, '\0');
  value.resize(std::max<ssize_t>(getxattr(path.c_str(), name, value.data(), value.size()), 0));
  return value;
}

// An access control list as Linux stores it, which lets the owner write and one other user read.
std::string ListForReader(uint32_t user) {
  const uint32_t words[] = {2, 0x60001, ~0U, 0x40002, user, 0x4, ~0U, 0x40010, ~0U, 0x20, ~0U};
  return {reinterpret_cast<const char*>(words), sizeof(words)};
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

TEST_CASE("a replacement keeps the mode, the group and the owner", "[imageio]") {
  const TempDir folder;
  const mode_t mode = GENERATE(0444, 0666, 0750);
  const bool several = GENERATE(false, true);
  WriteFile(folder / "a", "old");
  REQUIRE(chmod((folder / "a").c_str(), mode) == 0);
  if (geteuid() == 0) REQUIRE(chown((folder / "a").c_str(), 1234, 4321) == 0);
  const std::vector<uint32_t> before = AccessOf(folder / "a");
  OutputFiles files(several ? std::vector{folder / "b", folder / "a"} : std::vector{folder / "a"}, /*overwrite=*/true);
  files.Append(several ? 1 : 0, "new");
  files.Commit();
  CHECK(ReadText(folder / "a") == "new");
  CHECK(AccessOf(folder / "a") == before);
}

TEST_CASE("a group that cannot be kept does not pass its rights to another", "[imageio]") {
  const TempDir folder;
  WriteFile(folder / "a", "old");
  if (chown((folder / "a").c_str(), 1234, 4321) != 0) J2K_SKIP("only root can make another user's file");
  REQUIRE(chmod((folder / "a").c_str(), 0664) == 0);
  PutAsUser(folder / "a");
  CHECK(AccessOf(folder / "a") == std::vector<uint32_t>{0644, geteuid(), getegid()});
}

TEST_CASE("a replacement has the old file's access control list, and not the folder's", "[imageio]") {
  const TempDir folder;
  const char* const name = "system.posix_acl_access";
  WriteFile(folder / "listed", "old");
  WriteFile(folder / "plain", "old");
  const std::string own = ListForReader(1234);
  const std::string inherited = ListForReader(5678);
  if (setxattr((folder / "listed").c_str(), name, own.data(), own.size(), 0) != 0)
    J2K_SKIP("the temporary folder has no access control lists");
  REQUIRE(setxattr(folder.path().c_str(), "system.posix_acl_default", inherited.data(), inherited.size(), 0) == 0);
  Put(folder / "listed", "new", true);
  Put(folder / "plain", "new", true);
  CHECK(AttributeOf(folder / "listed", name) == own);
  CHECK(AttributeOf(folder / "plain", name).empty());
}

TEST_CASE("two writers of one result leave each other's files alone", "[imageio]") {
  const TempDir folder;
  OutputFiles one({folder / "a", folder / "b"}, /*overwrite=*/true);
  OutputFiles other({folder / "a", folder / "b"}, /*overwrite=*/true);
  one.Append(1, "one");
  other.Append(1, "other");
  one.Commit();
  CHECK(ReadText(folder / "b") == "one");
  other.Commit();
  CHECK(ReadText(folder / "b") == "other");
  CHECK(FilesIn(folder.path()) == Words{"a", "b"});
}

TEST_CASE("an unwritable folder is an error that harms nothing", "[imageio]") {
  const TempDir folder;
  WriteFile(folder / "a", "old");
  fs::permissions(folder.path(), fs::perms::owner_read | fs::perms::owner_exec);
  CHECK_THROWS_WITH(PutAsUser(folder / "a"), HasSubstring("Permission denied"));
  fs::permissions(folder.path(), fs::perms::owner_all);
  CHECK(FilesIn(folder.path()) == Words{"a"});
  CHECK(ReadText(folder / "a") == "old");
}

}  // namespace
}  // namespace j2k::test
