#include "src/encode/file_map.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace j2k {
namespace {

// Neighbouring stretches are joined into writes of up to this many bytes.
constexpr size_t kLongestWrite = 256 << 10;

}  // namespace

FileMap::FileMap(const PackedFile& file, size_t blocks) : last_stretches_(blocks, kNoStretch) {
  const auto add_bytes = [&](Bytes bytes) {
    if (bytes.empty()) return;
    stretches_.push_back({.to = size_,
                          .from = headers_.size(),
                          .size = static_cast<uint32_t>(bytes.size()),
                          .block = kHeaders,
                          .earlier = kNoStretch});
    headers_.insert(headers_.end(), bytes.begin(), bytes.end());
    size_ += bytes.size();
  };
  const auto add_block = [&](uint32_t block, uint32_t begin, uint32_t end) {
    if (begin == end) return;
    const uint32_t earlier = std::exchange(last_stretches_[block], static_cast<uint32_t>(stretches_.size()));
    stretches_.push_back({.to = size_, .from = begin, .size = end - begin, .block = block, .earlier = earlier});
    size_ += end - begin;
  };
  file.Emit(add_bytes, add_block);
}

Status FileMap::WriteAll(std::span<const uint8_t* const> bytes, Output output) const {
  std::vector<uint32_t> all(stretches_.size());
  std::iota(all.begin(), all.end(), 0);
  return Write(all, bytes, output);
}

Status FileMap::WriteHeaders(Output output) const {
  std::vector<uint32_t> chosen;
  for (uint32_t i = 0; i < stretches_.size(); ++i) {
    if (stretches_[i].block == kHeaders) chosen.push_back(i);
  }
  return Write(chosen, {}, output);
}

Status FileMap::WriteBlocks(std::span<const uint32_t> numbers, std::span<const uint8_t* const> bytes,
                            Output output) const {
  std::vector<uint32_t> chosen;
  for (const uint32_t block : numbers) {
    for (uint32_t i = last_stretches_[block]; i != kNoStretch; i = stretches_[i].earlier) chosen.push_back(i);
  }
  std::ranges::sort(chosen);
  return Write(chosen, bytes, output);
}

Status FileMap::Write(std::span<const uint32_t> stretches, std::span<const uint8_t* const> bytes, Output output) const {
  std::vector<uint8_t> joined;
  uint64_t offset = 0;
  for (const uint32_t i : stretches) {
    const Stretch& stretch = stretches_[i];
    if (!joined.empty() && (stretch.to != offset + joined.size() || joined.size() + stretch.size > kLongestWrite)) {
      J2K_TRY(output(offset, joined));
      joined.clear();
    }
    if (joined.empty()) offset = stretch.to;
    const uint8_t* from = (stretch.block == kHeaders ? headers_.data() : bytes[stretch.block]) + stretch.from;
    joined.insert(joined.end(), from, from + stretch.size);
  }
  return joined.empty() ? Status() : output(offset, joined);
}

}  // namespace j2k
