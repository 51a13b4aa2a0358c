// Resident images, and stacks of regions.
#include "src/batch/access.h"
#include "src/batch/region_batch.h"
#include "src/batch/resample_batch.h"
#include "src/batch/store_loader.h"
#include "src/decode/stored_picture.h"

namespace j2k {

uint64_t Image::resident_bytes() const noexcept {
  const StoredPicture* stored = state_->file.stored();
  return stored != nullptr ? stored->bytes : 0;
}

Result<std::vector<Result<Image>>> Context::MakeResident(
    size_t count, const std::function<Result<Image>(size_t)>& open) const noexcept {
  return Guarded([&] { return LoadStore(engine_, count, open); });
}

Result<Image> Context::MakeResident(const Image& image) const noexcept {
  return Guarded([&]() -> Result<Image> {
    J2K_ASSIGN(std::vector<Result<Image>> images, LoadStore(engine_, 1, [&](size_t /*index*/) { return image; }));
    return std::move(images[0]);
  });
}

Result<StackTicket> Context::SubmitStack(std::span<const Result<Image>> images, std::span<const StackRegion> regions,
                                         const StackOptions& stack, const BatchOptions& options) const noexcept {
  return Guarded([&]() -> Result<StackTicket> {
    J2K_TRY(engine_->Admit(options.stream).status());
    StackPlan plan;
    J2K_TRY(plan.Make(images, regions, stack, *engine_));
    std::unique_ptr<Batch<StackedImage>> batch;
    if (stack.size) {
      J2K_ASSIGN(batch, StartResampling(engine_, plan, *stack.size, options));
    } else {
      J2K_ASSIGN(batch, RegionBatch::Start(engine_, plan.regions, std::move(plan.results), plan.decoding, plan.place,
                                           options));
    }
    return Access::MakeTicket(std::move(batch));
  });
}

}  // namespace j2k
