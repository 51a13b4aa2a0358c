// The functions of j2k.h for resident images and stacks.
#include "src/api/c_handles.h"

j2k_status j2k_image_make_resident(const j2k_image* image, const j2k_context* context, j2k_image** resident) {
  return j2k::c::Create(resident, [&]() -> j2k::Result<j2k_image*> {
    if (image == nullptr || context == nullptr) return j2k::InvalidArgument("the image or the context is null");
    return j2k::c::Adopt(context->context.MakeResident(image->image));
  });
}

uint64_t j2k_image_resident_bytes(const j2k_image* image) { return image->image.resident_bytes(); }

j2k_status j2k_submit_stack(const j2k_context* context, const j2k_image* const* images, size_t images_count,
                            const j2k_stack_region* regions, size_t count, const j2k_stack_options* stack,
                            const j2k_batch_options* options, j2k_ticket** ticket) {
  const auto submit = [&](const j2k::StackOptions& known, const j2k::BatchOptions& batch) {
    std::vector<j2k::Result<j2k::Image>> own;
    for (const j2k_image* handle : std::span(images, images_count)) own.emplace_back(handle->image);
    std::vector<j2k::StackRegion> wanted;
    for (const auto& [image, region] : std::span(regions, count))
      wanted.push_back({image, j2k::c::RegionOrWhole(region)});
    return context->context.SubmitStack(own, wanted, known, batch);
  };
  return j2k::c::SubmitStack(context, images, images_count, regions, count, stack, options, ticket, submit);
}
