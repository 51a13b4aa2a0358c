#include "src/base/file_source.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <tuple>
#include <utility>

#include "src/base/errors.h"

namespace j2k {
namespace {

// A file up to this size is read whole. Of a larger one, the start is kept, where most of its headers are.
constexpr size_t kLargestWholeFile = 16 << 10;
constexpr size_t kKeptFileStart = 2 << 10;

// The descriptors belong to the process, so the files of all contexts together keep only a small share of them.
constexpr rlim_t kMostKeptDescriptors = 256;
constexpr rlim_t kDescriptorShare = 8;
std::atomic<rlim_t> kept_descriptors = 0;

class Descriptor {
 public:
  Descriptor() = default;
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  explicit Descriptor(const char* path) : number_(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }
  void Swap(Descriptor& other) { std::swap(number_, other.number_); }

 private:
  int number_ = -1;
};

// These facts change when a file is written or another takes its name, and not when it is renamed or linked.
auto VersionOf(const struct stat& facts) {
  return std::tuple(facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
}

Status CannotRead(const std::string& name, std::string_view reason) {
  return Failure(StatusCode::kIoError, "cannot read ", name, ": ", std::string(reason));
}

Status CannotRead(const std::string& name, int error) {
  return CannotRead(name, std::generic_category().message(error));
}

// It must follow the making of the descriptor at once, since it reads errno.
Result<struct stat> FactsOf(const Descriptor& descriptor, const std::string& name) {
  struct stat facts = {};
  if (!descriptor.is_open() || fstat(descriptor.number(), &facts) != 0) return CannotRead(name, errno);
  if (!S_ISREG(facts.st_mode)) return CannotRead(name, "it is not a regular file");
  return facts;
}

// A write sets the file's time before it changes any byte, so the check after the read covers all that was read.
Status ReadUnchanged(const Descriptor& descriptor, const std::string& name, const struct stat& facts,
                     std::span<const RangeRead> ranges) {
  bool whole = true;
  for (auto [offset, out] : ranges) {
    while (whole && !out.empty()) {
      const ssize_t count = pread(descriptor.number(), out.data(), out.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return CannotRead(name, errno);
      whole = count != 0;
      offset += count;
      out = out.subspan(count);
    }
  }
  struct stat now = {};
  if (fstat(descriptor.number(), &now) != 0) return CannotRead(name, errno);
  if (whole && VersionOf(now) == VersionOf(facts)) return {};
  return CannotRead(name, "the file has changed since it was opened");
}

class DiskFile final : public RangeReader {
 public:
  explicit DiskFile(std::string path) : name_(std::move(path)) {}
  ~DiskFile() override {
    if (kept_.is_open()) --kept_descriptors;
  }

  // Gives the file's first bytes.
  Result<HeldBytes> Open() {
    Descriptor descriptor(name_.c_str());
    J2K_ASSIGN(facts_, FactsOf(descriptor, name_));
    const auto start = std::make_shared<std::vector<uint8_t>>(Size() <= kLargestWholeFile ? Size() : kKeptFileStart);
    J2K_TRY(ReadUnchanged(descriptor, name_, facts_, std::array{RangeRead{0, *start}}));
    if (start->size() < Size()) J2K_TRY(StayInReach(descriptor));
    return HeldBytes{0, *start, start};
  }

  Status OpenUnread() {
    Descriptor descriptor(name_.c_str());
    J2K_ASSIGN(facts_, FactsOf(descriptor, name_));
    return StayInReach(descriptor);
  }

  [[nodiscard]] uint64_t Size() const override { return facts_.st_size; }
  [[nodiscard]] bool IsRemote() const override { return false; }

  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    return ReadRanges(std::array{RangeRead{offset, out}});
  }

  Status ReadRanges(std::span<const RangeRead> ranges) override {
    if (kept_.is_open()) return ReadUnchanged(kept_, name_, facts_, ranges);
    const Descriptor descriptor(full_path_.c_str());
    return descriptor.is_open() ? ReadUnchanged(descriptor, name_, facts_, ranges) : CannotRead(name_, errno);
  }

 private:
  // Keeps the descriptor, or else a path that still holds when the working directory has changed.
  Status StayInReach(Descriptor& descriptor) {
    rlimit limit = {};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (kept_descriptors++ < std::min(kMostKeptDescriptors, limit.rlim_cur / kDescriptorShare)) {
      kept_.Swap(descriptor);
      return {};
    }
    --kept_descriptors;
    std::error_code error;
    full_path_ = std::filesystem::absolute(name_, error).string();
    return error ? CannotRead(name_, error.value()) : Status();
  }

  std::string name_;  // As the caller gave it.
  struct stat facts_ = {};
  Descriptor kept_;
  std::string full_path_;  // Set if no descriptor is kept.
};

}  // namespace

Result<Source> OpenFileSource(const std::string& path) {
  auto file = std::make_shared<DiskFile>(path);
  J2K_ASSIGN(HeldBytes start, file->Open());
  if (start.end() == file->Size()) file = nullptr;
  return Source(std::move(start), std::move(file));
}

Result<std::shared_ptr<RangeReader>> OpenDiskFile(const std::string& path) {
  auto file = std::make_shared<DiskFile>(path);
  J2K_TRY(file->OpenUnread());
  return std::shared_ptr<RangeReader>(std::move(file));
}

Status ReadWholeFile(const std::string& path, absl::FunctionRef<Result<std::span<uint8_t>>(uint64_t size)> place) {
  const Descriptor descriptor(path.c_str());
  J2K_ASSIGN(const struct stat facts, FactsOf(descriptor, path));
  J2K_ASSIGN(const std::span<uint8_t> out, place(facts.st_size));
  return ReadUnchanged(descriptor, path, facts, std::array{RangeRead{0, out}});
}

}  // namespace j2k
