// The calls that transcode files.
#include <iterator>

#include "src/batch/routing.h"
#include "src/batch/transcode_batch.h"

namespace j2k {

Result<TranscodeTicket> Context::Submit(std::span<const TranscodeRequest> requests,
                                        const BatchOptions& options) const noexcept {
  return Guarded([&] {
    auto batch = std::make_unique<TranscodeBatch>(Route(engine_, requests, options), requests, options.timings);
    return SubmitBatch<TranscodedImage>(std::move(batch), options);
  });
}

Result<TranscodedImage> Context::Transcode(const TranscodeRequest& request,
                                           const BatchOptions& options) const noexcept {
  return OnlyResult(Submit({&request, 1}, options));
}

Result<std::vector<TranscodedImage>> transcode(const Context& context,
                                               std::span<const TranscodeRequest> requests) noexcept {
  return Guarded([&]() -> Result<std::vector<TranscodedImage>> {
    J2K_ASSIGN(TranscodeTicket ticket, context.Submit(requests));
    const std::span<TranscodedImage> results = ticket.Wait();
    return std::vector(std::move_iterator(results.begin()), std::move_iterator(results.end()));
  });
}

}  // namespace j2k
