#include "tools/cli/earlier_output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tools/cli/input_stream.h"
#include "tools/imageio/error.h"
#include "tools/imageio/output_files.h"

namespace j2k::cli {
namespace {

namespace fs = std::filesystem;

constexpr char kOriginAttribute[] = "user.j2k.origin";
constexpr size_t kBytesPerComparison = size_t{1} << 18;

std::string TimeText(const timespec& time) { return absl::StrCat(time.tv_sec, ".", time.tv_nsec); }

std::string NoteFor(const struct stat& output, const std::string& origin) {
  return absl::StrCat(origin, " output ", output.st_size, " ", TimeText(output.st_mtim));
}

}  // namespace

std::string OriginOf(const fs::path& input, const std::string& recipe) {
  struct stat status{};
  if (IsStream(input) || stat(input.c_str(), &status) != 0) return "";
  // A program can set a file's time of modification, but not its time of change.
  return absl::StrCat(recipe, " input ", status.st_ino, " ", status.st_size, " ", TimeText(status.st_mtim), " ",
                      TimeText(status.st_ctim));
}

void NoteOrigin(int output, const std::string& origin) {
  struct stat status{};
  if (origin.empty() || fstat(output, &status) != 0) return;
  const std::string note = NoteFor(status, origin);
  fsetxattr(output, kOriginAttribute, note.data(), note.size(), 0);
}

bool HasOrigin(const fs::path& output, const std::string& origin) {
  struct stat status{};
  if (origin.empty() || stat(output.c_str(), &status) != 0) return false;
  const std::string expected = NoteFor(status, origin);
  std::string note(expected.size(), '\0');
  return getxattr(output.c_str(), kOriginAttribute, note.data(), note.size()) == std::ssize(note) && note == expected;
}

EarlierOutput::EarlierOutput(fs::path path, const fs::path& input) : path_(std::move(path)) {
  imageio::CheckReplaceable(path_, /*overwrite=*/true);
  if (!IsStream(input) && fs::last_write_time(path_) < fs::last_write_time(input)) {
    throw imageio::Error(path_.string() + " already exists, and is older than this input; --force replaces it");
  }
  imageio::FileHandle file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const int number = errno;
  if (!file) imageio::ThrowSystemError("cannot read " + path_.string(), number);
  descriptor_ = file.get();
  bytes_ = imageio::RangesOf(std::move(file));
}

void EarlierOutput::Compare(uint64_t file_size, uint64_t offset, std::span<const uint8_t> bytes) const {
  bool same = size() <= file_size;
  std::vector<uint8_t> old;
  for (; same && !bytes.empty() && offset < size(); offset += old.size()) {
    old.resize(std::min<uint64_t>({kBytesPerComparison, bytes.size(), size() - offset}));
    if (const Status status = bytes_->Read(offset, old); !status.ok()) {
      throw imageio::Error("cannot read " + path_.string() + ": " + status.message());
    }
    same = std::ranges::equal(old, bytes.first(old.size()));
    bytes = bytes.subspan(old.size());
  }
  if (same) return;
  throw imageio::Error(path_.string() + " already exists, and is not what this input gives; --force replaces it");
}

bool EarlierOutput::Equals(RangeReader& fresh) const {
  std::vector<uint8_t> part;
  for (uint64_t offset = 0; offset < fresh.Size(); offset += part.size()) {
    part.resize(std::min<uint64_t>(kBytesPerComparison, fresh.Size() - offset));
    imageio::Check(fresh.Read(offset, part));
    Compare(fresh.Size(), offset, part);
  }
  return size() == fresh.Size();
}

}  // namespace j2k::cli
