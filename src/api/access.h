// The private side of the public classes, and the wall that exceptions do not cross.
#pragma once

#include <memory>
#include <new>
#include <system_error>
#include <utility>

#include "j2k/j2k.hpp"
#include "src/plan/parsed_file.h"
#include "src/runtime/pools.h"

namespace j2k {

struct Image::State {
  State(Source source, const Limits& limits) : file(std::move(source), limits) {}

  ParsedFile file;
  ImageInfo info;
};

struct Access {
  using ImageState = Image::State;

  static Image MakeImage(std::shared_ptr<ImageState> state) { return Image(std::move(state)); }
  // Null if the image has been moved from.
  static const ParsedFile* FileOf(const Image& image) {
    return image.state_ != nullptr ? &image.state_->file : nullptr;
  }

  static Buffer MakeBuffer(SharedAllocation allocation, size_t offset, size_t size) {
    Buffer buffer;
    buffer.data_ = allocation->data() + offset;
    buffer.size_ = size;
    buffer.allocation_ = std::move(allocation);
    return buffer;
  }
  static const Allocation* AllocationOf(const Buffer& buffer) { return buffer.allocation_.get(); }

  static DecodeTicket MakeTicket(std::unique_ptr<DecodeBatch> batch);
};

// Gives what `body` returns, a Status or a Result, or a failure for what it throws. The fixed messages are short enough
// to need no memory.
template <class Body>
auto Guarded(Body body) noexcept -> decltype(body()) {
  try {
    try {
      return body();
    } catch (const std::bad_alloc&) {
      return Status(StatusCode::kOutOfMemory, "out of memory");
    } catch (const std::system_error& error) {
      return Status(StatusCode::kOutOfMemory, std::string("the system refused a resource: ") + error.what());
    } catch (const std::exception& error) {
      return Status(StatusCode::kInternal, error.what());
    }
  } catch (...) {
    return Status(StatusCode::kInternal, "an exception");
  }
}

}  // namespace j2k
