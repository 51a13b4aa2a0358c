// The functions of formats.h.
#include "j2k/formats.h"

#include "j2k/formats.hpp"
#include "src/api/c_handles.h"

struct j2k_container {
  explicit j2k_container(j2k::Container opened) : container(std::move(opened)) {}

  j2k::Container container;
  std::pmr::monotonic_buffer_resource memory{};  // What `info` points to, with the next two.
  std::vector<j2k_level_info> levels{};
  std::vector<j2k_property> properties{};
  j2k_container_info info{};
};

namespace j2k::c {
namespace {

static_assert(J2K_CONTAINER_MXF - J2K_CONTAINER_JPEG2000 == static_cast<int>(ContainerFormat::kMxf));
static_assert(J2K_PAIRING_STEREO == static_cast<int>(FramePairing::kStereo));

// These take the fields of the C structs, which the Reader checks against their `struct_size`.
struct LimitsFromC : ContainerLimits {};
struct ResidentFromC : ResidentOptions {};
struct ReadFromC : ReadRequest {
  const j2k_container* container = nullptr;
};

J2K_FIELDS(LimitsFromC, J2K_ONE(max_nesting), J2K_ONE(max_files), J2K_ONE(max_frames), J2K_ONE(max_cells),
           J2K_ONE(codestream))
J2K_FIELDS(ResidentFromC, J2K_LIST(levels), J2K_LIST(frames))
J2K_FIELDS(ReadFromC, J2K_ONE(container), J2K_ONE(level), J2K_ONE(frame), J2K_ONE(region), J2K_ONE(options),
           J2K_ONE(output))

Result<j2k_container*> AdoptContainer(Result<Container> container) {
  J2K_TRY(container.status());
  auto handle = std::make_unique<j2k_container>(*std::move(container));
  const ContainerInfo& from = handle->container.info();
  for (const LevelInfo& level : from.levels) {
    handle->levels.push_back({level.width, level.height, level.tile_width, level.tile_height, level.factor});
  }
  for (const auto& [name, value] : from.properties) {
    handle->properties.push_back({{name.data(), name.size()}, {value.data(), value.size()}});
  }
  j2k_container_info& to = handle->info;
  to.struct_size = sizeof(to);
  to.format = static_cast<uint32_t>(from.format) + J2K_CONTAINER_JPEG2000;
  to.pairing = static_cast<uint32_t>(from.pairing);
  to.levels = handle->levels.data();
  to.levels_count = handle->levels.size();
  to.frames = from.frames;
  to.properties = handle->properties.data();
  to.properties_count = handle->properties.size();
  Writer write(handle->memory);
  write("", from.frame_rate, to.frame_rate);
  write("", from.microns_per_pixel, to.microns_per_pixel);
  write("", from.cicp, to.cicp);
  write("", from.icc_profile, to.icc_profile);
  write("", from.warnings, to.warnings, to.warnings_count);
  return handle.release();
}

// Prepares the reads of each container together. One that cannot be made is left empty, and noted in `refusals`.
Result<std::vector<DecodeRequest>> PrepareReads(const Context& context, const std::vector<ReadFromC>& reads,
                                                std::map<size_t, Status>& refusals) {
  std::map<const j2k_container*, std::vector<size_t>> groups;
  for (size_t i = 0; i < reads.size(); ++i) groups[reads[i].container].push_back(i);
  if (groups.contains(nullptr)) return InvalidArgument("a request's container is null");
  std::vector<DecodeRequest> requests(reads.size());
  for (const auto& [handle, indices] : groups) {
    std::vector<ReadRequest> group;
    for (const size_t i : indices) group.push_back(static_cast<const ReadRequest&>(reads[i]));
    J2K_ASSIGN(auto prepared, handle->container.Prepare(context, group));
    for (size_t i = 0; i < indices.size(); ++i) {
      if (prepared[i].ok()) {
        requests[indices[i]] = std::move(*prepared[i]);
      } else {
        refusals[indices[i]] = prepared[i].status();
      }
    }
  }
  return requests;
}

}  // namespace
}  // namespace j2k::c

j2k_status j2k_container_open_file(const char* path, const j2k_container_limits* limits, j2k_container** container) {
  return j2k::c::Create(container, [&]() -> j2k::Result<j2k_container*> {
    if (path == nullptr) return j2k::InvalidArgument("the path is null");
    J2K_ASSIGN(const auto known, j2k::c::Read<j2k::c::LimitsFromC>("limits", limits));
    return j2k::c::AdoptContainer(j2k::Container::OpenFile(path, known));
  });
}

j2k_status j2k_container_open(j2k_bytes bytes, const j2k_container_limits* limits, j2k_container** container) {
  return j2k::c::Create(container, [&]() -> j2k::Result<j2k_container*> {
    J2K_ASSIGN(const auto file, j2k::c::Read<std::span<const uint8_t>>("bytes", bytes));
    J2K_ASSIGN(const auto known, j2k::c::Read<j2k::c::LimitsFromC>("limits", limits));
    return j2k::c::AdoptContainer(j2k::Container::Open(file, known));
  });
}

j2k_status j2k_container_open_reader(const j2k_range_reader* reader, const j2k_container_limits* limits,
                                     j2k_container** container) {
  return j2k::c::Create(container, [&]() -> j2k::Result<j2k_container*> {
    J2K_ASSIGN(const auto file, j2k::c::ReaderOf(reader));
    J2K_ASSIGN(const auto known, j2k::c::Read<j2k::c::LimitsFromC>("limits", limits));
    return j2k::c::AdoptContainer(j2k::Container::Open(file, known));
  });
}

void j2k_container_destroy(j2k_container* container) { delete container; }

const j2k_container_info* j2k_container_get_info(const j2k_container* container) { return &container->info; }

j2k_status j2k_container_open_image(const j2k_container* container, uint32_t level, uint64_t frame, j2k_image** image) {
  return j2k::c::Create(image, [&]() -> j2k::Result<j2k_image*> {
    if (container == nullptr) return j2k::InvalidArgument("the container is null");
    return j2k::c::Adopt(container->container.ImageOf(level, frame));
  });
}

j2k_status j2k_submit_read(const j2k_context* context, const j2k_read_request* requests, size_t count,
                           const j2k_batch_options* options, j2k_ticket** ticket) {
  return j2k::c::Create(ticket, [&]() -> j2k::Result<j2k_ticket*> {
    if (context == nullptr) return j2k::InvalidArgument("the context is null");
    j2k::c::Reader read;
    std::vector<j2k::c::ReadFromC> reads;
    j2k::BatchOptions known;
    read("requests", reads, requests, count);
    read("the batch's options", known, options);
    J2K_TRY(read.status());
    std::map<size_t, j2k::Status> refusals;
    J2K_ASSIGN(const auto decodes, j2k::c::PrepareReads(context->context, reads, refusals));
    J2K_ASSIGN(j2k::DecodeTicket submitted, context->context.Submit(decodes, known));
    return new j2k_ticket{
        .ticket = std::move(submitted), .results = std::vector<j2k_result>(count), .refusals = std::move(refusals)};
  });
}

j2k_status j2k_container_make_resident(const j2k_container* container, const j2k_context* context,
                                       const j2k_resident_options* options, j2k_container** resident) {
  return j2k::c::Create(resident, [&]() -> j2k::Result<j2k_container*> {
    if (container == nullptr || context == nullptr) return j2k::InvalidArgument("the container or the context is null");
    J2K_ASSIGN(const auto known, j2k::c::Read<j2k::c::ResidentFromC>("options", options));
    return j2k::c::AdoptContainer(container->container.MakeResident(context->context, known));
  });
}

uint64_t j2k_container_resident_bytes(const j2k_container* container) { return container->container.resident_bytes(); }

j2k_status j2k_submit_container_stack(const j2k_context* context, const j2k_container* const* containers,
                                      size_t containers_count, const j2k_container_region* regions, size_t count,
                                      const j2k_stack_options* stack, const j2k_batch_options* options,
                                      j2k_ticket** ticket) {
  const auto submit = [&](const j2k::StackOptions& known, const j2k::BatchOptions& batch) {
    std::vector<j2k::Container> own;
    for (const j2k_container* handle : std::span(containers, containers_count)) own.push_back(handle->container);
    std::vector<j2k::ContainerRegion> wanted;
    for (const auto& [container, level, frame, region] : std::span(regions, count))
      wanted.push_back({container, level, frame, j2k::c::RegionOrWhole(region)});
    return j2k::Container::SubmitStack(context->context, own, wanted, known, batch);
  };
  return j2k::c::SubmitStack(context, containers, containers_count, regions, count, stack, options, ticket, submit);
}

j2k_status j2k_container_transcode(const j2k_container* container, const j2k_context* context, j2k_coder coder,
                                   const j2k_file_writer* writer) {
  return j2k::c::Run([&]() -> j2k::Status {
    if (container == nullptr || context == nullptr) return j2k::InvalidArgument("the container or the context is null");
    J2K_ASSIGN(const auto chosen, j2k::c::Read<j2k::Coder>("coder", coder != 0 ? coder : j2k_coder{J2K_CODER_HT}));
    J2K_ASSIGN(const auto file, j2k::c::WriterOf(writer));
    J2K_ASSIGN(const auto warnings, container->container.Transcode(context->context, chosen, file.Sink()));
    file.Tell(warnings);
    return {};
  });
}
