#include "tools/imageio/output_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "tools/imageio/error.h"
#include "tools/imageio/file_access.h"

namespace j2k::imageio {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBytesPerCopy = size_t{1} << 18;

// Gives 0 or an errno. Pipes, and the folders of some file systems, have nothing to flush.
int Flush(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP ? 0 : errno; }

// A new name is durable only once its folder has been flushed (fsync(2)). A folder that takes files but may not be read
// cannot be.
int FlushFolder(const fs::path& folder) {
  const FileHandle handle(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!handle) return errno == EACCES ? 0 : errno;
  return Flush(handle.get());
}

}  // namespace

void CheckReplaceable(const fs::path& path, bool overwrite) {
  if (path == kStandardOutput) return;
  if (struct stat status{}; lstat(path.c_str(), &status) != 0) {
    if (errno == ENAMETOOLONG) ThrowSystemError("cannot write " + path.string(), ENAMETOOLONG);
    return;
  }
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) throw Error(path.string() + " exists and is not a plain file");
  if (!overwrite) throw Error(path.string() + " already exists; --force replaces it");
}

void MakeFolders(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return;
  const fs::path parent = FolderOf(folder);
  if (parent != folder) MakeFolders(parent);
  const int number = fs::create_directory(folder, error) ? FlushFolder(parent) : error.value();
  if (number != 0) ThrowSystemError("cannot make the folder " + folder.string(), number);
}

OutputFiles::OutputFiles(const std::vector<fs::path>& paths, bool overwrite, Receiver receiver)
    : sizes_(paths.size()),
      overwrite_(overwrite),
      to_standard_output_(paths.size() == 1 && paths[0] == kStandardOutput),
      receiver_(std::move(receiver)) {
  for (const fs::path& path : paths) {
    CheckReplaceable(path, overwrite);
    std::error_code absent;
    paths_.push_back(!to_standard_output_ && fs::is_symlink(path, absent) ? fs::canonical(path) : path);
  }
}

void OutputFiles::WriteAt(size_t file, uint64_t offset, std::span<const uint8_t> bytes) {
  Check(file, WriteAtOffset(Descriptor(file), offset, bytes));
  sizes_[file] = std::max(sizes_[file], offset + bytes.size());
}

void OutputFiles::Append(size_t file, std::span<const uint8_t> bytes) { WriteAt(file, sizes_.at(file), bytes); }

void OutputFiles::Append(size_t file, std::string_view text) {
  Append(file, std::span(reinterpret_cast<const uint8_t*>(text.data()), text.size()));
}

int OutputFiles::Descriptor(size_t file) {
  if (!created_) Create();
  if (file == 0) return nameless_ ? nameless_.get() : hidden_.value().first();
  if (!later_ || later_index_ != file) {
    // Closing is when NFS tells of a write that failed, and the system then forgets it.
    if (later_ && close(later_.release()) != 0) Fail(later_index_, errno);
    later_index_ = file;
    const fs::path name = hidden_.value().NameOf(file);
    later_ = FileHandle(open(name.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
    if (!later_) Fail(file, errno);
  }
  return later_.get();
}

void OutputFiles::Fail(size_t file, int number) const {
  ThrowSystemError(to_standard_output_ ? "cannot write to standard output" : "cannot write " + paths_.at(file).string(),
                   number);
}

void OutputFiles::Commit() {
  if (to_standard_output_ || receiver_) return HandOver();
  for (size_t file = 0; file < paths_.size(); ++file) Settle(file);
  Name();
  later_ = FileHandle();
  hidden_.reset();
  std::set<fs::path> folders;
  for (size_t file = 0; file < paths_.size(); ++file) {
    if (const auto [folder, added] = folders.insert(FolderOf(paths_[file])); added) Check(file, FlushFolder(*folder));
  }
}

void OutputFiles::Create() {
  // A replacement is private until it gets the access of the old file.
  const auto mode_of = [&](size_t file) -> mode_t { return access(paths_[file].c_str(), F_OK) == 0 ? 0600 : 0666; };
  if (to_standard_output_ || receiver_) {
    nameless_ = MakeScratchFile().handle;
  } else {
    hidden_.emplace(paths_);
    if (paths_.size() == 1) nameless_ = OpenNameless(paths_[0], mode_of(0));
    if (!nameless_) hidden_->Create(mode_of);
  }
  created_ = true;
}

// Makes the file all that it is to be, on the disk, before it gets its name.
void OutputFiles::Settle(size_t file) {
  const int descriptor = Descriptor(file);
  const int number = overwrite_ ? CopyAccess(paths_[file], descriptor) : 0;
  if (number != 0 && number != ENOENT) ThrowSystemError("cannot keep the access to " + paths_[file].string(), number);
  Check(file, Flush(descriptor));
}

void OutputFiles::Name() {
  if (FileHandle file = std::move(nameless_); file) {
    const int number = NameNameless(file.get(), paths_[0]);
    if (number != EEXIST || !overwrite_) return Check(0, number);
    hidden_->Adopt(std::move(file));  // Only a file that has a name can replace another in one step.
  }
  hidden_->Rename(overwrite_);
}

void OutputFiles::HandOver() {
  const int descriptor = Descriptor(0);
  if (lseek(descriptor, 0, SEEK_SET) != 0) Fail(0, errno);
  std::vector<uint8_t> buffer(kBytesPerCopy);
  for (std::span<uint8_t> part = buffer; part.size() == buffer.size();) {
    Check(0, ReadStream(descriptor, part));
    if (receiver_) {
      receiver_(part);
    } else {
      Check(0, WriteStream(STDOUT_FILENO, part));
    }
  }
  if (!receiver_) Check(0, Flush(STDOUT_FILENO));
}

void OutputFiles::Check(size_t file, int number) const {
  if (number != 0) Fail(file, number);
}

}  // namespace j2k::imageio
