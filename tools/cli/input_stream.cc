#include "tools/cli/input_stream.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/file_handle.h"

namespace j2k::cli {
namespace {

constexpr size_t kStreamStartBytes = 132;  // Every format is known by so many.
constexpr size_t kStreamBufferBytes = size_t{1} << 18;

imageio::FileHandle Spool(int stream, const StreamRule& rule) {
  imageio::ScratchFile scratch = imageio::MakeScratchFile();
  std::vector<uint8_t> buffer(kStreamBufferBytes);
  uint64_t size = 0;
  for (bool more = true; more;) {
    const size_t wanted = size == 0 ? kStreamStartBytes : buffer.size();
    std::span<uint8_t> part = std::span(buffer).first(wanted);
    if (const int number = imageio::ReadStream(stream, part)) imageio::ThrowSystemError("cannot read it", number);
    more = part.size() == wanted && (size != 0 || rule.starts_right == nullptr || rule.starts_right(part));
    size += part.size();
    if (size > rule.most_bytes) throw imageio::Error("it is longer than the picture that the flags describe");
    if (const int number = size > scratch.room ? ENOSPC : imageio::WriteStream(scratch.handle.get(), part)) {
      imageio::ThrowSystemError(
          absl::StrCat("cannot keep ", size, " bytes of it in a temporary file, whose folder TMPDIR names"), number);
    }
  }
  return std::move(scratch.handle);
}

}  // namespace

bool IsStream(const std::filesystem::path& path) {
  std::error_code unknown;
  return path == kStandardInput || std::filesystem::is_other(path, unknown);
}

std::shared_ptr<RangeReader> TakeStream(const std::filesystem::path& path, const StreamRule& rule) {
  imageio::FileHandle stream = path == kStandardInput
                                   ? imageio::Duplicate(STDIN_FILENO)
                                   : imageio::FileHandle(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  struct stat status{};
  if (!stream || fstat(stream.get(), &status) != 0) imageio::ThrowSystemError("cannot read it", errno);
  const off_t start = S_ISREG(status.st_mode) ? lseek(stream.get(), 0, SEEK_CUR) : -1;
  if (start < 0) return imageio::RangesOf(Spool(stream.get(), rule));
  lseek(stream.get(), 0, SEEK_END);  // A plain file needs no copy, but is used up as a pipe would be.
  return imageio::RangesOf(std::move(stream), start);
}

}  // namespace j2k::cli
