// The C API's callbacks, each a function pointer with a `user`, as the objects that the C++ API takes.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "j2k/j2k.h"
#include "j2k/j2k.hpp"
#include "src/base/errors.h"

namespace j2k::c {

// Reads what a source's callback has given. It is defined with the Reader, in c_convert.h.
inline Result<Surface> SurfaceFromSource(const j2k_surface* surface);

inline Status Succeeded(bool done, const char* callback) {
  return done ? Status() : Failure(StatusCode::kIoError, "the ", callback, " gave false");
}

class CallbackReader final : public RangeReader {
 public:
  explicit CallbackReader(const j2k_range_reader& reader) : reader_(reader) {}

  [[nodiscard]] uint64_t Size() const override { return reader_.size; }

  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    return Succeeded(reader_.read(reader_.user, offset, out.data(), out.size()), "reader");
  }

 private:
  j2k_range_reader reader_;
};

class CallbackAllocator final : public Allocator {
 public:
  explicit CallbackAllocator(const j2k_allocator& allocator) : allocator_(allocator) {}

  void* Allocate(size_t size, Stream stream) override { return allocator_.allocate(allocator_.user, size, stream); }
  void Free(void* data, size_t size, Stream stream) noexcept override {
    allocator_.deallocate(allocator_.user, data, size, stream);
  }

 private:
  j2k_allocator allocator_;
};

// Each Adapt leaves `to` empty if the C struct has no function. It gives false for one that has only some of them.

inline bool Adapt(const j2k_allocator& from, std::shared_ptr<Allocator>& to) {
  if (from.allocate != nullptr) to = std::make_shared<CallbackAllocator>(from);
  return (from.allocate == nullptr) == (from.deallocate == nullptr);
}

inline bool Adapt(const j2k_cancel_test& from, std::function<bool()>& to) {
  if (from.ask != nullptr) to = [from] { return from.ask(from.user); };
  return true;
}

inline bool Adapt(const j2k_pixel_source& from, PixelSource& to) {
  if (from.get == nullptr) return true;
  to = [from](const Region& region) {
    const j2k_region own = {region.x, region.y, region.width, region.height};
    return SurfaceFromSource(from.get(from.user, &own));
  };
  return true;
}

inline bool Adapt(const j2k_file_sink& from, FileSink& to) {
  if (from.write == nullptr) return true;
  to = [from](uint64_t file_size, uint64_t offset, std::span<const uint8_t> bytes) {
    return Succeeded(from.write(from.user, file_size, offset, bytes.data(), bytes.size()), "sink");
  };
  return true;
}

}  // namespace j2k::c
