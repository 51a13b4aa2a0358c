// The private side of the public classes.
#pragma once

#include <memory>
#include <utility>

#include "j2k/j2k.hpp"
#include "src/base/guard.h"
#include "src/decode/parsed_file.h"
#include "src/runtime/pools.h"

namespace j2k {

struct Image::State {
  State(Source source, const Limits& limits, const Overrides& overrides) : file(std::move(source), limits, overrides) {}

  ParsedFile file;
  ImageInfo info;
};

struct Access {
  using ImageState = Image::State;

  static Image MakeImage(std::shared_ptr<ImageState> state) { return Image(std::move(state)); }
  static const std::shared_ptr<ImageState>& StateOf(const Image& image) { return image.state_; }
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

  static Buffer Resized(Buffer buffer, size_t size) {
    buffer.size_ = size;
    return buffer;
  }

  static PixelFunction MakeFunction(std::shared_ptr<const PixelProgram> program) {
    PixelFunction function;
    function.program_ = std::move(program);
    return function;
  }

  static const std::shared_ptr<Engine>& EngineOf(const Context& context) { return context.engine_; }

  template <class T>
  static Ticket<T> MakeTicket(std::unique_ptr<Batch<T>> batch) {
    return Ticket<T>(std::move(batch));
  }
};

// The file of a request that has an image. It is null for one that has bytes.
inline Result<const ParsedFile*> FileOfRequest(Bytes bytes, const std::optional<Image>& image) {
  if (image && !bytes.empty()) return InvalidArgument("a request takes either bytes or an image, not both");
  const ParsedFile* file = image ? Access::FileOf(*image) : nullptr;
  if (image && file == nullptr) return InvalidArgument("the image has been moved from");
  return file;
}

// Waits for a batch of one.
template <class T>
Result<T> OnlyResult(Result<Ticket<T>> ticket) noexcept {
  return Guarded([&]() -> Result<T> {
    J2K_TRY(ticket.status());
    T& result = ticket->Wait()[0];
    J2K_TRY(result.status);
    return std::move(result);
  });
}

}  // namespace j2k
