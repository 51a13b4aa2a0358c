#include "src/formats/file_window.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/formats/readers.h"

namespace j2k::formats {
namespace {

constexpr size_t kMostReadAhead = 1 << 20;

}  // namespace

Result<Bytes> FileWindow::At(uint64_t offset, size_t size) {
  if (!LiesWithin(offset, size, file_size_)) {
    return Truncated("the file ends at byte ", file_size_, ", and ", size, " bytes are needed at ", offset);
  }
  if (size == 0) return Bytes();
  if (offset < start_ || !LiesWithin(offset - start_, size, held_.size())) {
    if (!held_.empty()) {
      const bool is_step = offset >= start_ && offset - start_ <= held_.size() + kAfterJump;
      ahead_ = is_step ? std::min(2 * ahead_, kMostReadAhead) : kAfterJump;
    }
    start_ = offset;
    held_.resize(std::min<uint64_t>(std::max(size, ahead_), file_size_ - offset));
    if (Status status = ReadRange(reader_, offset, held_); !status.ok()) {
      held_.clear();
      return status;
    }
  }
  return Bytes(held_).subspan(offset - start_, size);
}

Result<Bytes> FileWindow::UpTo(uint64_t offset, size_t size) {
  return At(offset, std::min<uint64_t>(size, file_size_ - std::min(offset, file_size_)));
}

}  // namespace j2k::formats
