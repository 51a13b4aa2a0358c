#include "src/base/source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "src/base/errors.h"

namespace j2k {

Result<Source> Source::MapFile(const std::string& path) {
  const auto failure = [&](const std::string& reason) {
    return Failure(StatusCode::kIoError, "cannot read ", path, ": ", reason);
  };
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return failure(std::generic_category().message(errno));
  const absl::Cleanup closer = [descriptor] { close(descriptor); };

  struct stat facts = {};
  if (fstat(descriptor, &facts) != 0) return failure(std::generic_category().message(errno));
  if (!S_ISREG(facts.st_mode)) return failure("it is not a regular file");
  const auto size = static_cast<size_t>(facts.st_size);
  if (size == 0) return Source(Bytes());

  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) return failure(std::generic_category().message(errno));
  Source source(Bytes(static_cast<const uint8_t*>(address), size));
  source.mapping_ = std::shared_ptr<void>(address, [size](void* mapped) { munmap(mapped, size); });
  return source;
}

Result<Bytes> Source::Fetch(uint64_t offset, uint64_t size, FetchedBytes& store) const {
  if (offset >= size_ || size == 0) return Bytes();
  size = std::min(size, size_ - offset);
  if (in_memory()) return memory_.subspan(offset, size);
  std::vector<uint8_t> bytes(size);
  Status status;
  try {
    status = reader_->Read(offset, bytes);
  } catch (...) {
    status = Failure(StatusCode::kIoError, "the reader threw an exception");
  }
  if (!status.ok()) {
    return Failure(StatusCode::kIoError, "reading ", size, " bytes at offset ", offset, " failed: ", status.message());
  }
  return Bytes(store.emplace_back(std::move(bytes)));
}

Result<Bytes> SourceWindow::View(uint64_t offset, uint64_t size) {
  if (offset >= end_) return Bytes();
  size = std::min(size, end_ - offset);
  if (offset < offset_ || offset + size > offset_ + held_.size()) {
    held_ = {};
    store_.clear();
    offset_ = offset;
    const uint64_t wanted = source_.in_memory() ? end_ : std::max(size, read_ahead_);
    J2K_ASSIGN(held_, source_.Fetch(offset, std::min(wanted, end_ - offset), store_));
  }
  return held_.subspan(offset - offset_, size);
}

}  // namespace j2k
