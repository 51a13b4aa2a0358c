#include "src/encode/truncation.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace j2k {
namespace {

// Once the quota is nearly spent, only so many more runs are tried for the gap that is left.
constexpr uint32_t kMostMisses = 256;

}  // namespace

double Truncation::PassGroup::Slope() const {
  return std::bit_cast<float>((2U * slope + (slope != 0 ? 1 : 0)) << (kSlopeShift - 1));
}

size_t Truncation::CountRuns(const CodedBlocks& coded) {
  size_t runs = 0;
  for (uint32_t block = 0; block < coded.jobs.size(); ++block) {
    const uint16_t* slopes = coded.ListOf(coded.jobs[block]).slopes;
    const uint32_t passes = PassesOf(coded.jobs[block], coded.blocks[block].planes);
    for (uint32_t pass = 0; pass < passes; ++pass) runs += pass == 0 || slopes[pass] != slopes[pass - 1] ? 1 : 0;
  }
  return runs;
}

Truncation::Truncation(const CodedBlocks& coded, std::array<uint32_t, kCappedGroups> group_ends)
    : group_ends_(group_ends), passes_(coded.jobs.size()) {
  static_assert(kBytesPerRun == 2 * sizeof(PassGroup));
  runs_.reserve(CountRuns(coded));
  double residual = 0;
  for (uint32_t block = 0; block < coded.jobs.size(); ++block) {
    const PassList list = coded.ListOf(coded.jobs[block]);
    const uint32_t passes = PassesOf(coded.jobs[block], coded.blocks[block].planes);
    residual += *list.residual;
    for (uint32_t first = 0, end = 0; first < passes; first = end) {
      while (end < passes && list.slopes[end] == list.slopes[first]) ++end;
      runs_.push_back({block, PassCost(list.ends, first, end), list.slopes[first], static_cast<uint8_t>(first),
                       static_cast<uint8_t>(end)});
    }
  }
  SortRuns();
  errors_.assign(runs_.size() + 1, residual);
  for (size_t i = runs_.size(); i-- > 0;) errors_[i] = errors_[i + 1] + runs_[i].Gain();
}

// This is a radix sort by falling slope.
void Truncation::SortRuns() {
  std::vector<PassGroup> spare(runs_.size());
  for (const uint32_t shift : {0, 8}) {
    const auto digit = [&](const PassGroup& run) { return 255 - (run.slope >> shift & 255); };
    std::array<uint32_t, 256> next{};
    for (const PassGroup& run : runs_) ++next[digit(run)];
    uint32_t total = 0;
    for (uint32_t& count : next) total += std::exchange(count, total);
    for (const PassGroup& run : runs_) spare[next[digit(run)]++] = run;
    runs_.swap(spare);
  }
}

void Truncation::DropRuns() {
  runs_ = std::vector<PassGroup>();
  errors_ = std::vector<double>();
  reached_ = 0;
}

Quota Truncation::Select(const Quota& quota) {
  Quota spent{0, {}, 0};
  std::ranges::fill(passes_, 0);
  last_slope_ = 0;
  uint32_t misses = 0;
  double forgone = 0;  // The gain of the runs that were passed over.
  for (reached_ = 0; reached_ < runs_.size() && misses < kMostMisses; ++reached_) {
    const PassGroup& run = runs_[reached_];
    const size_t group = std::ranges::upper_bound(group_ends_, run.block) - group_ends_.begin();
    if (passes_[run.block] != run.first ||
        (group < kCappedGroups && spent.group_bits[group] + run.cost > quota.group_bits[group])) {
      forgone += run.Gain();
    } else if (spent.bits + run.cost > quota.bits || errors_[reached_] + forgone <= quota.error) {
      forgone += run.Gain();
      if (misses++ == 0) last_slope_ = run.Slope();
    } else {
      passes_[run.block] = run.end;
      spent.bits += run.cost;
      if (group < kCappedGroups) spent.group_bits[group] += run.cost;
    }
  }
  spent.error = errors_[reached_] + forgone;
  return spent;
}

const uint8_t* Truncation::Cut(std::span<const double> ends) {
  if (ends.empty()) return passes_.data();
  const size_t layers = ends.size() + 1;
  cuts_.assign(passes_.size() * layers, 0);
  size_t layer = 0;
  double cost = 0;
  for (const PassGroup& run : std::span(runs_).first(reached_)) {
    if (run.end > passes_[run.block]) continue;
    if (layer < ends.size() && cost > 0 && cost + run.cost > ends[layer]) ++layer;
    cost += run.cost;
    cuts_[run.block * layers + layer] = run.end;
  }
  for (size_t i = 0; i < cuts_.size(); i += layers) {
    for (size_t l = 1; l < layers; ++l) cuts_[i + l] = std::max(cuts_[i + l], cuts_[i + l - 1]);
  }
  return cuts_.data();
}

}  // namespace j2k
