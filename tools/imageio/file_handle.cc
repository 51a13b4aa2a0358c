#include "tools/imageio/file_handle.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

constexpr uint64_t kScratchRoomInMemory = uint64_t{1} << 30;

// Tells whether a call that has just failed should be made again, once the descriptor is ready for `events`.
bool AwaitRetry(int descriptor, short events) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd request{.fd = descriptor, .events = events, .revents = 0};
  return poll(&request, 1, -1) >= 0 || errno == EINTR;
}

// Calls `put` with what is left of `bytes` until all are written.
template <class Put>
int PutAll(int descriptor, std::span<const uint8_t> bytes, Put put) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = put(bytes.subspan(done), done);
    if (count == 0) return ENOSPC;
    if (count < 0 && !AwaitRetry(descriptor, POLLOUT)) return errno;
    if (count > 0) done += count;
  }
  return 0;
}

class HandleRanges final : public RangeReader {
 public:
  HandleRanges(FileHandle file, uint64_t start) : file_(std::move(file)), start_(start) {
    if (fstat(file_.get(), &first_) != 0) ThrowSystemError("cannot read the file", errno);
  }

  [[nodiscard]] uint64_t Size() const override { return std::max<uint64_t>(first_.st_size, start_) - start_; }

  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    for (ssize_t count = 1; !out.empty() && count != 0;) {
      count = pread(file_.get(), out.data(), out.size(), static_cast<off_t>(start_ + offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return {StatusCode::kIoError, std::generic_category().message(errno)};
      out = out.subspan(count);
      offset += count;
    }
    struct stat now{};
    const bool same = fstat(file_.get(), &now) == 0 && now.st_size == first_.st_size &&
                      now.st_mtim.tv_sec == first_.st_mtim.tv_sec && now.st_mtim.tv_nsec == first_.st_mtim.tv_nsec;
    return same && out.empty() ? Status() : Status(StatusCode::kIoError, "the file changed while it was being read");
  }

 private:
  FileHandle file_;
  uint64_t start_;
  struct stat first_{};
};

}  // namespace

FileHandle& FileHandle::operator=(FileHandle&& other) noexcept {
  const FileHandle old(std::exchange(descriptor_, other.release()));
  return *this;
}

FileHandle::~FileHandle() {
  const int number = errno;
  if (descriptor_ >= 0) close(descriptor_);
  errno = number;
}

FileHandle Duplicate(int descriptor) {
  FileHandle copy(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!copy) ThrowSystemError("cannot open the file", errno);
  return copy;
}

ScratchFile MakeScratchFile() {
  std::error_code no_folder;
  std::string name = std::filesystem::temp_directory_path(no_folder) / ".j2k-XXXXXX";
  if (FileHandle file(no_folder ? -1 : mkostemp(name.data(), O_CLOEXEC)); file) {
    unlink(name.c_str());
    struct statvfs disk{};
    const bool known = fstatvfs(file.get(), &disk) == 0 && disk.f_blocks != 0;
    return {std::move(file), known ? uint64_t{disk.f_bavail} * disk.f_frsize / 2 : kScratchRoomInMemory};
  }
  FileHandle file(memfd_create("j2k", MFD_CLOEXEC));
  if (!file) ThrowSystemError("cannot make a temporary file", errno);
  return {std::move(file), kScratchRoomInMemory};
}

int ReadStream(int descriptor, std::span<uint8_t>& bytes) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = read(descriptor, &bytes[done], bytes.size() - done);
    if (count == 0) bytes = bytes.first(done);
    if (count < 0 && !AwaitRetry(descriptor, POLLIN)) return errno;
    if (count > 0) done += count;
  }
  return 0;
}

int WriteStream(int descriptor, std::span<const uint8_t> bytes) {
  return PutAll(descriptor, bytes, [&](std::span<const uint8_t> rest, size_t /*done*/) {
    return write(descriptor, rest.data(), rest.size());
  });
}

int WriteAtOffset(int descriptor, uint64_t offset, std::span<const uint8_t> bytes) {
  return PutAll(descriptor, bytes, [&](std::span<const uint8_t> rest, size_t done) {
    return pwrite(descriptor, rest.data(), rest.size(), static_cast<off_t>(offset + done));
  });
}

std::shared_ptr<RangeReader> RangesOf(FileHandle file, uint64_t start) {
  return std::make_shared<HandleRanges>(std::move(file), start);
}

}  // namespace j2k::imageio
