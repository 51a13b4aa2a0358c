#include "tools/imageio/file_access.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <tuple>

#include "absl/strings/str_split.h"

namespace j2k::imageio {
namespace {

// Access control lists are the attributes in "system.", and losing one is a failure. Labels and the user's own notes
// are kept where that is permitted. The rest, such as capabilities and signatures, vouch for the old contents.
int CopyAttributes(const char* old, int descriptor) {
  fremovexattr(descriptor, "system.posix_acl_access");  // The new file may have inherited one from its folder.
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(listxattr(old, names.data(), names.size()), 0));
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const auto part : absl::StrSplit(names, '\0', absl::SkipEmpty())) {
    const std::string name(part);
    const bool needed = name.starts_with("system.");
    if (!needed && !name.starts_with("user.") && name != "security.selinux") continue;
    const ssize_t size = getxattr(old, name.c_str(), value.data(), value.size());
    const bool copied = size >= 0 && fsetxattr(descriptor, name.c_str(), value.data(), size, 0) == 0;
    if (!copied && needed && errno != ENODATA && errno != ENOTSUP) return errno;
  }
  return 0;
}

// A change of group moves users between the group and the others, so each class keeps only what both had.
mode_t ModeUnderOtherGroup(mode_t mode) {
  const mode_t shared = mode >> 3 & mode & S_IRWXO;
  return (mode & S_IRWXU) | shared << 3 | shared;
}

}  // namespace

int CopyAccess(const std::filesystem::path& old, int descriptor) {
  struct stat was{};
  struct stat now{};
  if (stat(old.c_str(), &was) != 0 || fstat(descriptor, &now) != 0) return errno;
  const bool same_group = now.st_gid == was.st_gid || fchown(descriptor, static_cast<uid_t>(-1), was.st_gid) == 0;
  if (const int number = CopyAttributes(old.c_str(), descriptor); number != 0) return number;
  const mode_t mode = same_group ? was.st_mode & ACCESSPERMS : ModeUnderOtherGroup(was.st_mode);
  // FAT and its like give every file one mode, and refuse to set any.
  if (fchmod(descriptor, mode) != 0 && (now.st_mode & ACCESSPERMS) != mode) return errno;
  if (now.st_uid != was.st_uid) std::ignore = fchown(descriptor, was.st_uid, static_cast<gid_t>(-1));
  return 0;
}

}  // namespace j2k::imageio
