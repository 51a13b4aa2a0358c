#include "tools/imageio/output_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <set>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

namespace fs = std::filesystem;

// The temporary files that exist. They are created and renamed under the lock, so a signal finds every one, and never
// a result with half of its files renamed.
struct Unfinished {
  std::mutex mutex;
  std::set<fs::path> paths;
  uint64_t serial = 0;
};

Unfinished& TheUnfinished() {
  static auto* const unfinished = new Unfinished;  // The signal thread outlives static destructors.
  return *unfinished;
}

void AwaitSignal(sigset_t signals) {
  int number = 0;
  if (sigwait(&signals, &number) != 0) return;
  const std::lock_guard lock(TheUnfinished().mutex);
  for (const fs::path& path : TheUnfinished().paths) unlink(path.c_str());
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  raise(number);
  _exit(128 + number);  // A container's first process is immune to its own signals.
}

bool IsIgnored(int number) {
  struct sigaction action{};
  return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool Exists(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

// Like rename(), but fails with EEXIST in place of replacing a file.
int RenameToFreeName(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL && errno != ENOSYS) return -1;
  if (!Exists(to)) return rename(from.c_str(), to.c_str());  // NFS and others lack the atomic form.
  errno = EEXIST;
  return -1;
}

}  // namespace

void RemoveUnfinishedFilesOnSignals() {
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (!IsIgnored(number)) sigaddset(&signals, number);  // As under nohup.
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(AwaitSignal, signals).detach();
}

void CheckReplaceable(const fs::path& path, bool overwrite) {
  if (!Exists(path)) return;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) throw Error(path.string() + " exists and is not a plain file");
  if (!overwrite) throw Error(path.string() + " already exists; --force replaces it");
}

OutputFiles::OutputFiles(const std::vector<fs::path>& paths, bool overwrite) : overwrite_(overwrite) {
  for (const fs::path& path : paths) {
    CheckReplaceable(path, overwrite);
    files_.push_back({.path = Exists(path) && fs::is_symlink(path) ? fs::canonical(path) : path});
  }
}

OutputFiles::~OutputFiles() {
  if (descriptor_ >= 0) close(descriptor_);
  const std::lock_guard lock(TheUnfinished().mutex);
  for (const File& file : files_) {
    if (TheUnfinished().paths.erase(file.temporary) != 0) unlink(file.temporary.c_str());
  }
}

void OutputFiles::WriteAt(size_t file, uint64_t offset, std::span<const uint8_t> bytes) {
  const int descriptor = Descriptor(file);
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) Fail(file, written < 0 ? errno : ENOSPC);
    bytes = bytes.subspan(written);
    offset += written;
  }
  files_[file].size = std::max(files_[file].size, offset);
}

void OutputFiles::Append(size_t file, std::span<const uint8_t> bytes) { WriteAt(file, files_.at(file).size, bytes); }

void OutputFiles::Append(size_t file, std::string_view text) {
  Append(file, std::span(reinterpret_cast<const uint8_t*>(text.data()), text.size()));
}

int OutputFiles::Descriptor(size_t file) {
  if (descriptor_ >= 0 && open_file_ == file) return descriptor_;
  Close();
  open_file_ = file;
  if (files_.at(file).temporary.empty()) {
    Create(file);
  } else {
    descriptor_ = open(files_[file].temporary.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor_ < 0) Fail(file, errno);
  }
  return descriptor_;
}

void OutputFiles::Fail(size_t file, int number) const {
  ThrowSystemError("cannot write " + files_.at(file).path.string(), number);
}

void OutputFiles::Create(size_t file) {
  // A file that is replaced hands on its permissions, so that a private one stays private.
  struct stat old{};
  files_[file].replaces = stat(files_[file].path.c_str(), &old) == 0;
  const mode_t mode = files_[file].replaces ? (old.st_mode & 0777) | S_IRUSR | S_IWUSR : 0666;

  Unfinished& unfinished = TheUnfinished();
  const std::lock_guard lock(unfinished.mutex);
  fs::path temporary;
  do {
    temporary = files_[file].path.parent_path() / absl::StrCat(".j2k-", getpid(), "-", unfinished.serial++, ".tmp");
    descriptor_ = open(temporary.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) Fail(file, errno);
  unfinished.paths.insert(temporary);
  files_[file].temporary = temporary;
}

void OutputFiles::Close() {
  if (descriptor_ >= 0 && close(std::exchange(descriptor_, -1)) != 0) Fail(open_file_, errno);
}

void OutputFiles::Rename(size_t file) {
  File& entry = files_[file];
  const int result =
      overwrite_ ? rename(entry.temporary.c_str(), entry.path.c_str()) : RenameToFreeName(entry.temporary, entry.path);
  if (result != 0) {
    const int number = errno;
    for (const File& earlier : std::span(files_).first(file)) {
      if (!earlier.replaces) unlink(earlier.path.c_str());
    }
    Fail(file, number);
  }
  TheUnfinished().paths.erase(entry.temporary);
  entry.temporary.clear();
}

void OutputFiles::Commit() {
  for (size_t file = 0; file < files_.size(); ++file) {
    const int descriptor = Descriptor(file);
    // The old contents are given up only for new ones that have reached the disk.
    if (files_[file].replaces && fsync(descriptor) != 0 && errno != EINVAL) Fail(file, errno);
  }
  Close();
  const std::lock_guard lock(TheUnfinished().mutex);
  for (size_t file = 0; file < files_.size(); ++file) Rename(file);
}

}  // namespace j2k::imageio
