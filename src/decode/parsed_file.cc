#include "src/decode/parsed_file.h"

#include "src/codestream/expansion.h"

namespace j2k {
namespace {

constexpr size_t kMostKeptMemory = size_t{256} << 20;

}  // namespace

Status ParsedFile::Open(ImageInfo* metadata) {
  J2K_ASSIGN(boxes_, ReadBoxes(source_, limits_, metadata, warnings_));
  J2K_TRY(ReadMainHeader(source_, boxes_.codestream_begin, boxes_.codestream_end, header_,
                         metadata != nullptr ? &metadata->comments : nullptr, warnings_));
  J2K_TRY(CheckLimit(grid().components.size(), limits_.max_components, "components", "max_components"));
  Allowance(source_.size(), limits_).Narrow(limits_);
  J2K_ASSIGN(index_, TileIndex::Build(source_, header_, /*trust_tlm=*/true, warnings_));
  return {};
}

Status ParsedFile::OpenTile(uint32_t number, bool use_plt, Tile& tile, Warnings& warnings) const {
  const TileIndex* index = best_index_.load(std::memory_order_acquire);
  if (index == &index_) {
    Status status = tile.Open(source_, header_, index_, number, limits_, use_plt);
    if (status.ok() || !index_.from_tlm() || !tile.doubts_tlm()) return status;
    const std::scoped_lock lock(mutex_);
    if (!scanned_index_) {
      J2K_ASSIGN(scanned_index_, TileIndex::Build(source_, header_, /*trust_tlm=*/false, warnings));
      tlm_is_wrong_ = !index_.HasPartsOf(*scanned_index_);
    }
    index = &*scanned_index_;
    best_index_.store(index, std::memory_order_release);
  }
  if (tlm_is_wrong_) Warn(warnings, kWrongTlmWarning);
  return tile.Open(source_, header_, *index, number, limits_, use_plt);
}

std::shared_ptr<SharedTile> ParsedFile::KeepTile(uint32_t number) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<SharedTile>& kept = kept_tiles_[number];
  if (kept == nullptr) kept = std::make_shared<SharedTile>();
  return kept;
}

size_t ParsedFile::kept_memory() const {
  const std::scoped_lock lock(mutex_);
  return kept_memory_;
}

void ParsedFile::CountMemory(SharedTile& shared) const {
  const size_t memory = shared.tile.memory();
  if (memory <= shared.counted_memory) return;
  const std::scoped_lock lock(mutex_);
  kept_memory_ += memory - std::exchange(shared.counted_memory, memory);
  // A lone tile stays, since the next request would only parse it again.
  if (kept_memory_ > kMostKeptMemory && kept_tiles_.size() > 1) {
    kept_tiles_.clear();
    kept_memory_ = 0;
  }
}

}  // namespace j2k
