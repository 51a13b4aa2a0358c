#include "src/codestream/part_order.h"

#include <algorithm>
#include <array>
#include <bitset>

namespace j2k {
namespace {

constexpr size_t kPartIndices = 256;

// Sorts the parts by their indices, if each has its own and they form one run. A lone index outside the run from 0
// stands for the one that the run lacks.
bool SortPartsByIndex(std::span<TilePart> parts, const std::bitset<kPartIndices>& seen) {
  const auto [least, most] = std::ranges::minmax(parts, {}, &TilePart::index);
  if (size_t{most.index} - least.index + 1 != parts.size()) {
    if ((seen >> parts.size()).count() != 1) return false;
    uint8_t lacking = 0;
    while (seen[lacking]) ++lacking;
    std::ranges::find(parts, most.index, &TilePart::index)->index = lacking;
  }
  std::ranges::sort(parts, {}, &TilePart::index);
  return true;
}

// Whether each part that shares its index with an earlier one also has that one's length.
bool RepeatsAreCopies(std::span<const TilePart> parts) {
  std::array<uint64_t, kPartIndices> lengths{};
  return std::ranges::all_of(parts, [&](const TilePart& part) {
    uint64_t& length = lengths[part.index];
    if (length == 0) length = part.end - part.begin;
    return length == part.end - part.begin;
  });
}

}  // namespace

size_t OrderTileParts(std::span<TilePart> parts, bool file_is_damaged, Warnings& warnings) {
  std::bitset<kPartIndices> seen;
  size_t misplaced = 0;
  size_t declared = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    misplaced += parts[i].index != i % kPartIndices ? 1 : 0;
    seen.set(parts[i].index);
    declared = std::max<size_t>(declared, parts[i].count);
  }
  if (misplaced == 0) return parts.size();

  const bool distinct = seen.count() == parts.size();
  const bool some_are_lost = declared == 0 ? file_is_damaged : declared > parts.size() && (seen >> declared).none();
  if (distinct && some_are_lost) {
    std::ranges::sort(parts, {}, &TilePart::index);
    size_t readable = 0;
    while (readable < parts.size() && parts[readable].index == readable) ++readable;
    return readable;
  }
  const bool has_every_index = seen.count() == declared && (seen >> declared).none();
  if (!distinct && has_every_index && declared > 1 && RepeatsAreCopies(parts)) {
    Warn(warnings, "a tile-part comes more than once, and is read once");
    std::ranges::stable_sort(parts, {}, &TilePart::index);
    return parts.size() - std::ranges::unique(parts, {}, &TilePart::index).size();
  }
  const bool reordered = distinct && misplaced > 1 && !std::ranges::is_sorted(parts, {}, &TilePart::index) &&
                         SortPartsByIndex(parts, seen);
  Warn(warnings, reordered ? "a tile's parts are out of order, and are read in that of their indices (TPsot)"
                           : "a tile's parts have wrong indices (TPsot), and are read in the order of the file");
  return parts.size();
}

}  // namespace j2k
