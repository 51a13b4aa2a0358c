// The functions of j2k.h for contexts, images and batches. The rest are in c_direct.cc.
#include "src/api/c_handles.h"

namespace j2k::c {
namespace {

thread_local Status last_failure;

j2k_buffer* NewHandle(Buffer buffer) { return reinterpret_cast<j2k_buffer*>(new Buffer(std::move(buffer))); }

template <class Request>
j2k_status Submit(const j2k_context* context, const auto* c_requests, size_t count, const j2k_batch_options* c_options,
                  j2k_ticket** ticket) {
  return Create(ticket, [&]() -> Result<j2k_ticket*> {
    if (context == nullptr) return InvalidArgument("the context is null");
    Reader read;
    std::vector<Request> requests;
    BatchOptions options;
    read("requests", requests, c_requests, count);
    read("the batch's options", options, c_options);
    J2K_TRY(read.status());
    J2K_ASSIGN(auto submitted, context->context.Submit(requests, options));
    return new j2k_ticket{.ticket = std::move(submitted), .results = std::vector<j2k_result>(count)};
  });
}

template <class T>
j2k_result ResultOf(const T& from, Writer write) {
  j2k_result to{};
  to.struct_size = sizeof(to);
  write("", from.status.code(), to.status);
  write("", from.status.message(), to.message);
  write("", from.backend, to.backend);
  if constexpr (requires { from.warnings; }) write("", from.warnings, to.warnings, to.warnings_count);
  if constexpr (requires { from.merged_layers; }) to.merged_layers = from.merged_layers;
  if constexpr (requires { from.bytes; }) {
    write("", from.memory, to.memory);
    write("", from.bytes, to.bytes);
    to.buffer = Wrap(from.bytes);
  } else if constexpr (!requires { from.surface; }) {
    to.partial = from.partial;
  } else if (from.status.ok()) {
    write("", from.picture, to.picture);
    write("", from.surface, to.surface);
    to.partial = from.partial;
    to.buffer = Wrap(from.surface.buffer);
  }
  return to;
}

// Waits for the ticket's batch, and gives its results.
auto WaitFor(j2k_ticket& ticket, auto& batch) {
  const auto results = batch.Wait();
  for (auto& [index, refusal] : ticket.refusals) results[index].status = std::move(refusal);
  ticket.refusals.clear();
  return results;
}

}  // namespace

void RememberFailure(Status failure) noexcept { last_failure = std::move(failure); }

}  // namespace j2k::c

using j2k::InvalidArgument;
using j2k::Result;
using j2k::Status;
using j2k::c::Create;
using j2k::c::Read;
using j2k::c::Run;
using j2k::c::Unwrap;
using j2k::c::Writer;

const char* j2k_version(void) { return j2k::Version(); }
const char* j2k_status_name(j2k_status status) {
  return j2k::Name(static_cast<j2k::StatusCode>(std::min<j2k_status>(status, UINT8_MAX)));
}
const char* j2k_last_message(void) { return j2k::c::last_failure.message().c_str(); }

j2k_status j2k_context_create(const j2k_context_options* options, j2k_context** context) {
  return Create(context, [&]() -> Result<j2k_context*> {
    J2K_ASSIGN(const auto known, Read<j2k::c::ContextOptionsFromC>("options", options));
    J2K_ASSIGN(j2k::Context created, j2k::Context::Create(known));
    return new j2k_context{std::move(created)};
  });
}
void j2k_context_destroy(j2k_context* context) { delete context; }
j2k_backend j2k_context_backend(const j2k_context* context) {
  return static_cast<j2k_backend>(context->context.backend());
}
const char* j2k_context_device_name(const j2k_context* context) { return context->context.device_name().c_str(); }
j2k_status j2k_context_copy(const j2k_context* context, void* to, const void* from, size_t size, j2k_stream stream) {
  return Run([&] {
    return context != nullptr ? context->context.Copy(to, from, size, stream) : InvalidArgument("the context is null");
  });
}
void j2k_context_trim(const j2k_context* context) { context->context.Trim(); }
j2k_memory_usage j2k_context_memory_usage(const j2k_context* context) {
  j2k_memory_usage usage{};
  Writer write(*std::pmr::null_memory_resource());  // The struct points to nothing.
  write("", context->context.memory_usage(), usage);
  return usage;
}
void j2k_context_use_on_any_stream(const j2k_context* context, const j2k_buffer* buffer) {
  context->context.UseOnAnyStream(Unwrap(buffer));
}
j2k_status j2k_context_wait_for_device(const j2k_context* context) {
  return Run(
      [&] { return context != nullptr ? context->context.WaitForDevice() : InvalidArgument("the context is null"); });
}

j2k_status j2k_buffer_create(const j2k_context* context, j2k_memory memory, size_t size, j2k_buffer** buffer) {
  return Create(buffer, [&]() -> Result<j2k_buffer*> {
    if (context == nullptr) return InvalidArgument("the context is null");
    J2K_ASSIGN(const auto kind, Read<j2k::Memory>("memory", memory));
    J2K_ASSIGN(j2k::Buffer allocated, context->context.Allocate(kind, size));
    return j2k::c::NewHandle(std::move(allocated));
  });
}
j2k_status j2k_buffer_share(const j2k_buffer* buffer, j2k_buffer** shared) {
  return Create(shared, [&]() -> Result<j2k_buffer*> {
    if (buffer == nullptr) return InvalidArgument("the buffer is null");
    return j2k::c::NewHandle(Unwrap(buffer));
  });
}
void j2k_buffer_destroy(j2k_buffer* buffer) { delete reinterpret_cast<j2k::Buffer*>(buffer); }
void* j2k_buffer_data(const j2k_buffer* buffer) { return Unwrap(buffer).data(); }
size_t j2k_buffer_size(const j2k_buffer* buffer) { return Unwrap(buffer).size(); }

j2k_status j2k_pixel_function_compile(const j2k_context* context, const char* source, j2k_pixel_function** function) {
  return Create(function, [&]() -> Result<j2k_pixel_function*> {
    if (context == nullptr || source == nullptr) return InvalidArgument("the context or the source is null");
    J2K_ASSIGN(j2k::PixelFunction compiled, context->context.Compile(source));
    return reinterpret_cast<j2k_pixel_function*>(new j2k::PixelFunction(std::move(compiled)));
  });
}
void j2k_pixel_function_destroy(j2k_pixel_function* function) {
  delete reinterpret_cast<j2k::PixelFunction*>(function);
}

j2k_status j2k_image_open(j2k_bytes bytes, const j2k_limits* limits, j2k_image** image) {
  return Create(image, [&]() -> Result<j2k_image*> {
    J2K_ASSIGN(const auto file, Read<std::span<const uint8_t>>("bytes", bytes));
    J2K_ASSIGN(const auto known, Read<j2k::Limits>("limits", limits));
    return j2k::c::Adopt(j2k::Image::Open(file, known));
  });
}
j2k_status j2k_image_open_file(const char* path, const j2k_limits* limits, j2k_image** image) {
  return Create(image, [&]() -> Result<j2k_image*> {
    if (path == nullptr) return InvalidArgument("the path is null");
    J2K_ASSIGN(const auto known, Read<j2k::Limits>("limits", limits));
    return j2k::c::Adopt(j2k::Image::OpenFile(path, known));
  });
}
j2k_status j2k_image_open_reader(const j2k_range_reader* reader, const j2k_mosaic* mosaic, const j2k_limits* limits,
                                 j2k_image** image) {
  return Create(image, [&]() -> Result<j2k_image*> {
    J2K_ASSIGN(const auto file, j2k::c::ReaderOf(reader));
    J2K_ASSIGN(auto cells, Read<j2k::Mosaic>("the mosaic", mosaic));
    J2K_ASSIGN(const auto known, Read<j2k::Limits>("limits", limits));
    return j2k::c::Adopt(mosaic != nullptr ? j2k::Image::Open(file, std::move(cells), known)
                                           : j2k::Image::Open(file, known));
  });
}
void j2k_image_destroy(j2k_image* image) { delete image; }
const j2k_image_info* j2k_image_get_info(const j2k_image* image) { return &image->info; }

j2k_status j2k_submit_decode(const j2k_context* context, const j2k_decode_request* requests, size_t count,
                             const j2k_batch_options* options, j2k_ticket** ticket) {
  return j2k::c::Submit<j2k::DecodeRequest>(context, requests, count, options, ticket);
}
j2k_status j2k_submit_encode(const j2k_context* context, const j2k_encode_request* requests, size_t count,
                             const j2k_batch_options* options, j2k_ticket** ticket) {
  return j2k::c::Submit<j2k::EncodeRequest>(context, requests, count, options, ticket);
}
j2k_status j2k_submit_transcode(const j2k_context* context, const j2k_transcode_request* requests, size_t count,
                                const j2k_batch_options* options, j2k_ticket** ticket) {
  return j2k::c::Submit<j2k::TranscodeRequest>(context, requests, count, options, ticket);
}

bool j2k_ticket_poll(j2k_ticket* ticket) {
  return std::visit([](auto& batch) { return batch.Poll(); }, ticket->ticket);
}

j2k_status j2k_ticket_wait(j2k_ticket* ticket) {
  const auto first_failure = [&](auto& batch) -> Status {
    const auto results = j2k::c::WaitFor(*ticket, batch);
    for (size_t i = 0; i < results.size(); ++i) {
      const Status& status = results[i].status;
      if (!status.ok()) return j2k::Failure(status.code(), "item ", i, ": ", status.message());
    }
    return {};
  };
  return Run([&] {
    return ticket != nullptr ? std::visit(first_failure, ticket->ticket) : InvalidArgument("the ticket is null");
  });
}

const j2k_result* j2k_ticket_get_result(j2k_ticket* ticket, size_t index) {
  const j2k_status status = Run([&]() -> Status {
    if (index >= ticket->results.size()) return InvalidArgument("the batch has no item ", index);
    if (ticket->results[index].struct_size != 0) return {};
    const auto view = [&](auto& batch) {
      return j2k::c::ResultOf(j2k::c::WaitFor(*ticket, batch)[index], Writer(ticket->memory));
    };
    ticket->results[index] = std::visit(view, ticket->ticket);
    return {};
  });
  return status == J2K_OK ? &ticket->results[index] : nullptr;
}

const j2k_batch_report* j2k_ticket_get_report(j2k_ticket* ticket) {
  const j2k_status status = Run([&]() -> Status {
    if (ticket->report.struct_size != 0) return {};
    j2k_batch_report report{};
    std::visit([&](auto& batch) { Writer(ticket->memory)("", batch.Report(), report); }, ticket->ticket);
    ticket->report = report;
    return {};
  });
  return status == J2K_OK ? &ticket->report : nullptr;
}

void j2k_ticket_destroy(j2k_ticket* ticket) { delete ticket; }
