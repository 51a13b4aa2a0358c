#include "src/batch/block_faults.h"

#include <algorithm>
#include <cstring>

#include "src/base/errors.h"

namespace j2k {
namespace {

Status Explain(BlockFault fault, bool too_deep) {
  if (fault == BlockFault::kSegmentationSymbol) return Malformed("a code-block has a wrong segmentation symbol");
  if (fault == BlockFault::kHtSuffixLength) return Malformed("an HT cleanup segment has an impossible suffix length");
  if (fault == BlockFault::kHtExponent && !too_deep)
    return Malformed("an HT block has more magnitude bits than its subband");
  return Unsupported("HT coefficients of so many magnitude bits that values in the decoder can pass 32 bits");
}

}  // namespace

std::vector<RequestFailure> ExplainFaults(std::span<const BlockFault> faults, std::span<const BlockOrigin> origins) {
  std::vector<RequestFailure> failures;
  // Equal to itself one further on, and so all kNone: the usual case, at the speed of memcmp.
  if (faults.empty() ||
      (faults[0] == BlockFault::kNone && std::memcmp(faults.data(), faults.data() + 1, faults.size() - 1) == 0)) {
    return failures;
  }
  for (uint32_t block = 0; block < faults.size(); ++block) {
    if (faults[block] == BlockFault::kNone) continue;
    const BlockOrigin& origin = *(std::ranges::upper_bound(origins, block, {}, &BlockOrigin::first_block) - 1);
    if (!failures.empty() && failures.back().request == origin.request) continue;
    const std::string place =
        absl::StrCat("tile ", origin.tile, ", code-block ", block - origin.first_block, " of those decoded");
    const Status status = Explain(faults[block], origin.too_deep);
    failures.push_back({origin.request, origin.tile == kNoTile ? status : At(status, place)});
  }
  return failures;
}

}  // namespace j2k
