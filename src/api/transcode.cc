// Transcoding batches of files.
#include <iterator>

#include "src/api/batch.h"

namespace j2k {

Result<TranscodeTicket> Context::Submit(std::span<const TranscodeRequest>, const BatchOptions&) const noexcept {
  return Guarded([&]() -> Result<TranscodeTicket> {
    J2K_TRY(engine_->CheckProcess());
    return Unsupported("transcoding");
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
