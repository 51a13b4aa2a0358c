#include "src/wave/bundler.h"

#include <algorithm>
#include <array>
#include <bit>

namespace j2k {
namespace {

// A sort key, from the top: kind (3 bits), coefficient size (1), size class (8); then passes (8) and
// a logarithm of the bytes (8), both inverted; then the block's number (32). Blocks share a bundle if the first three
// agree.
constexpr uint32_t kWorkShift = 32;
constexpr uint32_t kClassShift = 48;

// Rises by 2^fraction_bits each time `value` doubles.
uint32_t Logarithm(uint32_t value, uint32_t fraction_bits) {
  return (std::bit_cast<uint32_t>(static_cast<float>(value + 1)) - (127U << 23)) >> (23 - fraction_bits);
}

// Plain HT blocks keep their order, as they do on the device (cuda/packets/tiles.cu).
uint32_t BytesThatCount(const BlockJob& job) {
  return KindOf(job) == BundleKind::kHtPlain ? 0 : std::min(job.length, 1U << 20);
}

uint64_t SortKey(const BlockJob& job) {
  const BundleKind kind = KindOf(job);
  const uint64_t narrow = !IsClassic(kind) && IsNarrow(job.format) ? 1 : 0;
  const uint64_t shape = SizeClass(job.width, job.height);
  const uint64_t work = (255U - job.passes) << 8 | (255 - std::min(255U, Logarithm(BytesThatCount(job), 4)));
  return (static_cast<uint64_t>(kind) << 9 | narrow << 8 | shape) << kClassShift | work << kWorkShift;
}

uint64_t SortKey(const EncodeJob& job) { return uint64_t{SizeClass(job.width, job.height)} << kClassShift; }

// Completes a bundle that has its size, from the first of its blocks, which has the most work.
void Describe(const BlockJob& heaviest, Bundle& bundle, JobTables& tables) {
  bundle.kind = KindOf(heaviest);
  bundle.planes = static_cast<uint8_t>(ClassicPlanes(heaviest.passes));
  // Time follows the samples of each bit-plane, and the symbols that the bytes stand for.
  const uint32_t work = uint32_t{bundle.width} * bundle.height * bundle.planes + 8 * BytesThatCount(heaviest);
  bundle.cost = static_cast<uint8_t>(Logarithm(work, 3));
  bundle.scratch = tables.Allocate(ScratchBytes(bundle), 128);
}

// An HT block is encoded in its own slot, and needs no scratch memory.
void Describe(const EncodeJob& /*heaviest*/, Bundle& bundle, JobTables& /*tables*/) {
  bundle.kind = BundleKind::kHtPlain;
  bundle.cost = static_cast<uint8_t>(Logarithm(uint32_t{bundle.width} * bundle.height, 3));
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

template <class Job>
void SortIntoBundles(const std::vector<Job>& jobs, JobTables::Bundles& out, JobTables& tables) {
  std::vector<uint64_t>& keys = tables.sort_keys;
  keys.resize(jobs.size());
  for (uint32_t i = 0; i < keys.size(); ++i) keys[i] = SortKey(jobs[i]) | i;
  SortKeys(keys, tables.sort_spare);

  out.order.resize(keys.size());
  for (uint32_t i = 0; i < keys.size();) {
    const uint64_t bundle_class = keys[i] >> kClassShift;
    const auto end = std::min<size_t>(i + kWarpSize, keys.size());
    Bundle bundle{};
    bundle.first = i;
    for (; i < end && keys[i] >> kClassShift == bundle_class; ++i) {
      const auto number = out.order[i] = static_cast<uint32_t>(keys[i]);
      bundle.width = std::max(bundle.width, jobs[number].width);
      bundle.height = std::max(bundle.height, jobs[number].height);
    }
    bundle.count = static_cast<uint8_t>(i - bundle.first);
    Describe(jobs[out.order[bundle.first]], bundle, tables);
    out.bundles.push_back(bundle);
  }
}

}  // namespace

void ClassList::Add(const BlockClass& more) {
  if (places_[more.number] == 0) {
    classes_.push_back(more);
    places_[more.number] = static_cast<uint16_t>(classes_.size());
    return;
  }
  BlockClass& own = classes_[places_[more.number] - 1];
  own.count += more.count;
  own.shape.width = std::max(own.shape.width, more.shape.width);
  own.shape.height = std::max(own.shape.height, more.shape.height);
  own.shape.planes = std::max(own.shape.planes, more.shape.planes);
}

std::vector<BlockClass> ClassList::Sorted() && {
  std::ranges::sort(classes_, {}, &BlockClass::number);
  return std::move(classes_);
}

BlockClass ClassOfOne(const EncodeJob& job, bool classic) {
  Bundle shape{};
  shape.width = job.width;
  shape.height = job.height;
  shape.planes = static_cast<uint8_t>(RoomForPlanes(job));
  shape.kind = classic ? BundleKind::kClassic : BundleKind::kHtPlain;
  return {ClassOf(job), 1, shape};
}

void MakeBundles(JobTables& tables, bool encodes_classic) {
  for (const BlockJob& job : tables.blocks) tables.needs.likely_bytes += job.length;
  SortIntoBundles(tables.blocks, tables.decoding, tables);
  if (!encodes_classic) return SortIntoBundles(tables.encode_jobs, tables.coding, tables);
  ClassList classes;
  for (const EncodeJob& job : tables.encode_jobs) classes.Add(ClassOfOne(job, /*classic=*/true));
  tables.classes = std::move(classes).Sorted();
}

void BundleClasses(std::span<const BlockClass> classes, std::vector<uint32_t>& class_starts,
                   std::vector<Bundle>& bundles) {
  class_starts.assign(classes.empty() ? 0 : 2 * kClassicClasses, 0);
  bundles.clear();
  uint32_t end = 0;
  uint32_t place = 0;
  for (auto [number, count, bundle] : classes) {
    class_starts[kClassicClasses + number] = place++;
    bundle.first = class_starts[number] = end;
    for (end += count; bundle.first < end; bundle.first += bundle.count) {
      bundle.count = static_cast<uint8_t>(std::min(end - bundle.first, kWarpSize));
      bundles.push_back(bundle);
    }
  }
}

}  // namespace j2k
