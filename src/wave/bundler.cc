#include "src/wave/bundler.h"

#include <algorithm>
#include <array>
#include <bit>

namespace j2k {
namespace {

// A sort key, from the top: kind (2 bits), coefficient size (1), width class (4), height class (4); then passes (8) and
// a logarithm of the bytes (8), both inverted; then the block's number (32). Blocks share a bundle if the first four
// agree.
constexpr uint32_t kWorkShift = 32;
constexpr uint32_t kClassShift = 48;

// Rises by 2^fraction_bits each time `value` doubles.
uint32_t Logarithm(uint32_t value, uint32_t fraction_bits) {
  return (std::bit_cast<uint32_t>(static_cast<float>(value + 1)) - (127U << 23)) >> (23 - fraction_bits);
}

BundleKind KindOf(const BlockJob& job) {
  if ((job.style & style::kHt) == 0) return BundleKind::kClassic;
  const bool plain = job.passes == 1 && !MaySaturate(job) && job.width <= kWidestPlainHt;
  return plain ? BundleKind::kHtPlain : BundleKind::kHtGeneral;
}

uint64_t SortKey(const BlockJob& job, uint32_t number) {
  const BundleKind kind = KindOf(job);
  const uint64_t narrow = kind != BundleKind::kClassic && IsNarrow(job.format) ? 1 : 0;
  const uint64_t shape = ShapeClass(job.width, job.height);
  const uint64_t work = (255U - job.passes) << 8 | (255 - std::min(255U, Logarithm(job.length, 4)));
  return (static_cast<uint64_t>(kind) << 9 | narrow << 8 | shape) << kClassShift | work << kWorkShift | number;
}

// A radix sort on the upper half of the keys.
void SortKeys(std::vector<uint64_t>& keys, std::vector<uint64_t>& spare) {
  if (keys.size() < 256) return std::sort(keys.begin(), keys.end());
  uint64_t varying = 0;
  for (const uint64_t key : keys) varying |= key ^ keys[0];
  spare.resize(keys.size());
  for (uint32_t shift = kWorkShift; shift < 64; shift += 8) {
    if ((varying >> shift & 0xFF) == 0) continue;
    std::array<uint32_t, 256> next{};
    for (const uint64_t key : keys) ++next[key >> shift & 0xFF];
    uint32_t total = 0;
    for (uint32_t& count : next) total += std::exchange(count, total);
    for (const uint64_t key : keys) spare[next[key >> shift & 0xFF]++] = key;
    keys.swap(spare);
  }
}

}  // namespace

void MakeBundles(JobTables& tables) {
  std::vector<uint64_t>& keys = tables.sort_keys;
  keys.resize(tables.blocks.size());
  for (uint32_t i = 0; i < keys.size(); ++i) keys[i] = SortKey(tables.blocks[i], i);
  SortKeys(keys, tables.sort_spare);

  tables.order.resize(keys.size());
  for (uint32_t i = 0; i < keys.size();) {
    const uint64_t bundle_class = keys[i] >> kClassShift;
    const BlockJob& heaviest = tables.blocks[static_cast<uint32_t>(keys[i])];
    const uint32_t first = i;
    uint16_t width = 0;
    uint16_t height = 0;
    for (const auto end = std::min<size_t>(i + kWarpSize, keys.size());
         i < end && keys[i] >> kClassShift == bundle_class; ++i) {
      const auto number = tables.order[i] = static_cast<uint32_t>(keys[i]);
      width = std::max(width, tables.blocks[number].width);
      height = std::max(height, tables.blocks[number].height);
    }
    Bundle bundle{first,
                  0,
                  width,
                  height,
                  static_cast<uint8_t>(i - first),
                  static_cast<uint8_t>(ClassicPlanes(heaviest.passes)),
                  KindOf(heaviest),
                  0};
    // Time follows the samples of each bit-plane, and the symbols that the bytes stand for.
    const uint32_t work =
        uint32_t{bundle.width} * bundle.height * bundle.planes + 8 * std::min(heaviest.length, 1U << 20);
    bundle.cost = static_cast<uint8_t>(Logarithm(work, 3));
    bundle.scratch = tables.Allocate(ScratchBytes(bundle), 128);
    tables.bundles.push_back(bundle);
  }
}

}  // namespace j2k
