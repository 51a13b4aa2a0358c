// What encoding supplies to the course of a batch: checking pictures, their options and their memory.
#pragma once

#include "src/batch/file_batch.h"
#include "src/encode/whole_image.h"

namespace j2k {

class EncodeBatch final : public FileBatch<EncodedImage, WholeImage> {
 public:
  EncodeBatch(std::shared_ptr<Engine> engine, std::span<const EncodeRequest> requests, bool timings);

 private:
  Result<uint64_t> Open(uint32_t index, Opening& opening) override;

  // Gives null if the request is to be planned with no shape.
  const EncodeShape* FindShape(uint32_t index, ShapeMemo& memo);

  std::span<const EncodeRequest> requests_;
};

// As Context::EncodeTiles.
Status EncodeTileByTile(const std::shared_ptr<Engine>& engine, EncodeSettings settings, const TileSource& source,
                        const ByteSink& sink, const BatchOptions& options, Warnings& warnings);

}  // namespace j2k
