// The handles of the C API, and how its functions report failure. The C API of j2k::formats shares them.
#pragma once

#include <map>
#include <variant>

#include "src/api/c_convert.h"
#include "src/base/guard.h"

struct j2k_context {
  j2k::Context context;
};

struct j2k_ticket {
  std::variant<j2k::DecodeTicket, j2k::EncodeTicket, j2k::TranscodeTicket, j2k::StackTicket> ticket;
  std::pmr::monotonic_buffer_resource memory{};  // What the views below point to.
  std::vector<j2k_result> results{};             // Each is made when it is first asked for, as is the report.
  j2k_batch_report report{};
  // The requests that failed before the batch began, by their index. The batch has an empty one in the place of each.
  std::map<size_t, j2k::Status> refusals{};
};

namespace j2k::c {

// Sets what j2k_last_message gives. It is exported for j2k::formats alone, and is no part of the API.
J2K_API void RememberFailure(Status failure) noexcept;

j2k_status Run(const auto& body) noexcept {
  Status status = Guarded(body);
  const auto code = static_cast<j2k_status>(status.code());
  if (!status.ok()) RememberFailure(std::move(status));
  return code;
}

// Hands over what `make` gives, or null.
template <class Handle>
j2k_status Create(Handle** handle, const auto& make) noexcept {
  return Run([&]() -> Status {
    if (handle == nullptr) return InvalidArgument("the pointer for the result is null");
    *handle = nullptr;
    J2K_ASSIGN(*handle, make());
    return {};
  });
}

template <class T>
Result<T> Read(const char* name, const auto& from) {
  Reader read;
  T value{};
  read(name, value, from);
  J2K_TRY(read.status());
  return value;
}

// These take the fields of the C structs, which the Reader checks against their `struct_size`.
struct ReaderFromC : j2k_range_reader {};
struct WriterFromC : j2k_file_writer {
  [[nodiscard]] ByteSink Sink() const {
    return [this](uint64_t offset, std::span<const uint8_t> bytes) {
      return Succeeded(write(user, offset, bytes.data(), bytes.size()), "writer");
    };
  }

  void Tell(const std::vector<std::string>& warnings) const {
    if (warn == nullptr) return;
    for (const std::string& warning : warnings) warn(user, warning.c_str());
  }
};

J2K_FIELDS(ReaderFromC, J2K_ONE(size), J2K_ONE(read), J2K_ONE(user))
J2K_FIELDS(WriterFromC, J2K_ONE(write), J2K_ONE(warn), J2K_ONE(user))

inline Result<std::shared_ptr<RangeReader>> ReaderOf(const j2k_range_reader* reader) {
  J2K_ASSIGN(const auto file, Read<ReaderFromC>("the reader", reader));
  if (file.read == nullptr) return InvalidArgument("the reader, or its function, is null");
  return std::shared_ptr<RangeReader>(std::make_shared<CallbackReader>(file));
}

inline Result<WriterFromC> WriterOf(const j2k_file_writer* writer) {
  J2K_ASSIGN(const auto file, Read<WriterFromC>("the writer", writer));
  if (file.write == nullptr) return InvalidArgument("the writer, or its function, is null");
  return file;
}

inline std::optional<PaddedRegion> RegionOrWhole(const j2k_padded_region& region) {
  if (region.width == 0 && region.height == 0) return std::nullopt;
  return PaddedRegion{region.x, region.y, region.width, region.height};
}

// Checks the arguments of a call that stacks regions of these handles, and hands over what `submit` gives.
j2k_status SubmitStack(const j2k_context* context, const auto* const* sources, size_t sources_count,
                       const void* regions, size_t count, const j2k_stack_options* stack,
                       const j2k_batch_options* options, j2k_ticket** ticket, const auto& submit) {
  return Create(ticket, [&]() -> Result<j2k_ticket*> {
    if (context == nullptr) return InvalidArgument("the context is null");
    if (regions == nullptr && count != 0) return InvalidArgument("regions is null, but its count is ", count);
    for (size_t i = 0; i < sources_count; ++i) {
      if (sources == nullptr || sources[i] == nullptr) return InvalidArgument("source ", i, " of the stack is null");
    }
    J2K_ASSIGN(const auto known, Read<StackOptions>("the stack's options", stack));
    J2K_ASSIGN(const auto batch, Read<BatchOptions>("the batch's options", options));
    J2K_ASSIGN(StackTicket submitted, submit(known, batch));
    return new j2k_ticket{.ticket = std::move(submitted), .results = std::vector<j2k_result>(count)};
  });
}

inline Result<j2k_image*> Adopt(Result<Image> image) {
  J2K_TRY(image.status());
  auto handle = std::make_unique<j2k_image>(*std::move(image));
  Writer(handle->memory)("", handle->image.info(), handle->info);
  return handle.release();
}

}  // namespace j2k::c
