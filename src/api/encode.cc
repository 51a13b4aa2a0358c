// The calls that encode pictures.
#include "src/batch/encode_batch.h"
#include "src/batch/routing.h"

namespace j2k {

Result<EncodeTicket> Context::Submit(std::span<const EncodeRequest> requests,
                                     const BatchOptions& options) const noexcept {
  return Guarded([&] {
    auto batch = std::make_unique<EncodeBatch>(Route(engine_, requests, options), requests, options.timings);
    return SubmitBatch<EncodedImage>(std::move(batch), options);
  });
}

Result<EncodedImage> Context::Encode(const EncodeRequest& request, const BatchOptions& options) const noexcept {
  return OnlyResult(Submit({&request, 1}, options));
}

Status Context::EncodeTiles(const PictureInfo& picture, const EncodeOptions& encoding, const TileSource& source,
                            const ByteSink& sink, const BatchOptions& options,
                            std::vector<std::string>* warnings) const noexcept {
  return Guarded([&]() -> Status {
    J2K_TRY(engine_->Admit(options.stream).status());
    if (!source || !sink) return InvalidArgument("encoding tile by tile needs a source and a sink");
    // The source expects the tiles that its caller chose.
    EncodeOptions as_given = encoding;
    as_given.auto_tile = false;
    J2K_ASSIGN(EncodeSettings settings, ResolveSettings(picture, as_given));
    Warnings unread;
    return EncodeTileByTile(engine_, std::move(settings), source, sink, options,
                            warnings != nullptr ? *warnings : unread);
  });
}

}  // namespace j2k
