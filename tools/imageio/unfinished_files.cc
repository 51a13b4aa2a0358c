#include "tools/imageio/unfinished_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

namespace fs = std::filesystem;

// The hidden files of this process. They are created and renamed under the lock, so a signal finds every one, and
// never a result with half of its files renamed.
struct HiddenNames {
  std::mutex mutex;
  std::set<fs::path> paths;
};

HiddenNames& TheHiddenNames() {
  static auto* const names = new HiddenNames;  // The signal thread outlives static destructors.
  return *names;
}

void AwaitSignal(sigset_t signals) {
  int number = 0;
  if (sigwait(&signals, &number) != 0) return;
  const std::lock_guard lock(TheHiddenNames().mutex);
  for (const fs::path& path : TheHiddenNames().paths) unlink(path.c_str());
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  raise(number);
  _exit(128 + number);  // A container's first process is immune to its own signals.
}

// Those of signal(7) that end a process and are not its own faults, unless they are ignored (as under nohup) or
// handled.
sigset_t FatalSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  const auto add = [&](int number) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) sigaddset(&signals, number);
  };
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGSTKFLT, SIGXCPU,
                           SIGVTALRM, SIGPROF, SIGIO, SIGPWR}) {
    add(number);
  }
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) add(number);
  return signals;
}

bool NameIsTaken(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

bool GoesByName(int descriptor, const fs::path& name) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && lstat(name.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

// Like rename(), but fails with EEXIST in place of replacing a file.
int RenameToFreeName(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL && errno != ENOSYS) return -1;
  if (!NameIsTaken(to)) return rename(from.c_str(), to.c_str());  // NFS and others lack the atomic form.
  errno = EEXIST;
  return -1;
}

std::string ProcPathOf(int descriptor) { return absl::StrCat("/proc/self/fd/", descriptor); }

}  // namespace

void RemoveUnfinishedFilesOnSignals() {
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  const sigset_t signals = FatalSignals();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  try {
    std::thread(AwaitSignal, signals).detach();
  } catch (const std::system_error&) {
    pthread_sigmask(SIG_SETMASK, &before, nullptr);  // With no thread to spare, every signal acts as SIGKILL does.
  }
}

bool IsUnfinishedFile(const fs::path& path) {
  const std::string name = path.filename();
  return (name.starts_with(".j2k-") && name.ends_with(".tmp")) ||
         (name.starts_with('.') && name.ends_with(".j2k-partial"));
}

UnfinishedFiles::UnfinishedFiles(std::vector<fs::path> targets) : targets_(std::move(targets)) {
  size_t slot = 0;
  while (RemoveIfAbandoned(slot)) ++slot;
}

UnfinishedFiles::~UnfinishedFiles() {
  const std::lock_guard lock(TheHiddenNames().mutex);
  while (count_ > 0) {
    const fs::path name = NameOf(--count_);
    unlink(name.c_str());
    TheHiddenNames().paths.erase(name);
  }
}

void UnfinishedFiles::Create(const std::function<mode_t(size_t file)>& mode_of) {
  const auto create = [&](size_t file) {
    const mode_t mode = mode_of(file);
    return FileHandle(open(NameOf(file).c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  };
  const std::lock_guard lock(TheHiddenNames().mutex);
  for (;; ++slot_) {
    first_ = create(0);
    if (!first_ && errno != EEXIST) Fail(0, errno);
    if (!first_) continue;
    // Where the system has no locks, no other run can take one either.
    if (flock(first(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) continue;
    if (GoesByName(first(), NameOf(0))) break;  // Until the lock, another run could take the file for abandoned.
  }
  Enrol();
  while (count_ < targets_.size()) {
    unlink(NameOf(count_).c_str());
    if (!create(count_)) Fail(count_, errno);
    Enrol();
  }
}

void UnfinishedFiles::Adopt(FileHandle nameless) {
  first_ = std::move(nameless);
  flock(first(), LOCK_EX | LOCK_NB);
  const std::lock_guard lock(TheHiddenNames().mutex);
  while (const int number = NameNameless(first(), NameOf(0))) {
    if (number != EEXIST) Fail(0, number);
    ++slot_;
  }
  Enrol();
}

void UnfinishedFiles::Rename(bool overwrite) {
  const std::lock_guard lock(TheHiddenNames().mutex);
  if (!GoesByName(first(), NameOf(0))) {
    // A run on a machine that does not see the lock has taken the names, so they are no longer this run's to remove.
    while (count_ > 0) TheHiddenNames().paths.erase(NameOf(--count_));
    Fail(0, EBUSY);
  }
  std::vector<const fs::path*> added;
  for (; count_ > 0; --count_) {
    const fs::path name = NameOf(count_ - 1);
    const fs::path& target = targets_[count_ - 1];
    const bool is_new = !NameIsTaken(target);
    if ((overwrite ? rename(name.c_str(), target.c_str()) : RenameToFreeName(name, target)) != 0) {
      const int number = errno;
      for (const fs::path* path : added) unlink(path->c_str());
      Fail(count_ - 1, number);
    }
    if (is_new) added.push_back(&target);
    TheHiddenNames().paths.erase(name);
  }
}

fs::path UnfinishedFiles::NameOf(size_t file, size_t slot) const {
  const size_t hash = std::hash<std::string>()(targets_[0].filename());
  return FolderOf(targets_[file < targets_.size() ? file : 0]) /
         absl::StrCat(".j2k-", absl::Hex(hash), "-", slot, "-", file, ".tmp");
}

// Gives false if the slot is not in use.
bool UnfinishedFiles::RemoveIfAbandoned(size_t slot) const {
  const fs::path name = NameOf(0, slot);
  if (!NameIsTaken(name)) return false;
  const FileHandle file(open(name.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (!file || flock(file.get(), LOCK_EX | LOCK_NB) != 0 || !GoesByName(file.get(), name)) return true;
  size_t count = 1;
  while (NameIsTaken(NameOf(count, slot))) ++count;
  while (count > 0) unlink(NameOf(--count, slot).c_str());
  return true;
}

void UnfinishedFiles::Enrol() { TheHiddenNames().paths.insert(NameOf(count_++)); }

void UnfinishedFiles::Fail(size_t file, int number) const {
  ThrowSystemError("cannot write " + targets_[file].string(), number);
}

FileHandle OpenNameless(const fs::path& target, mode_t mode) {
  FileHandle file(open(FolderOf(target).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
  // Only /proc lets an ordinary user name such a file (open(2), O_TMPFILE).
  return file && access(ProcPathOf(file.get()).c_str(), F_OK) == 0 ? std::move(file) : FileHandle();
}

int NameNameless(int descriptor, const fs::path& name) {
  const std::string source = ProcPathOf(descriptor);
  return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
}

fs::path FolderOf(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

}  // namespace j2k::imageio
