#include "src/batch/block_faults.h"

#include <algorithm>
#include <cstring>

#include "src/base/errors.h"

namespace j2k {
namespace {

Status Explain(BlockFault fault, bool too_deep) {
  if (fault == BlockFault::kSegmentationSymbol) return Malformed("a code-block has a wrong segmentation symbol");
  if (fault == BlockFault::kHtSuffixLength)
    return Malformed("the cleanup segment of an HT block has an impossible suffix length");
  if (fault == BlockFault::kHtExponent && !too_deep)
    return Malformed("an HT block has more magnitude bits than its subband");
  return Unsupported("HT coefficients of more magnitude bits than the decoder holds for their wavelet and ROI shift");
}

}  // namespace

std::vector<RequestFailure> ExplainFaults(std::span<const BlockFault> faults, std::span<const BlockOrigin> origins) {
  std::vector<RequestFailure> failures;
  // Equal to itself one further on, and so all kNone: the usual case, at the speed of memcmp.
  if (faults.empty() ||
      (faults[0] == BlockFault::kNone && std::memcmp(faults.data(), faults.data() + 1, faults.size() - 1) == 0)) {
    return failures;
  }
  for (size_t i = 0; i < origins.size(); ++i) {
    const BlockOrigin& origin = origins[i];
    if (!failures.empty() && failures.back().request == origin.request) continue;
    const size_t end = i + 1 < origins.size() ? origins[i + 1].first_block : faults.size();
    // The order of a tile's blocks depends on who has made their jobs, and the failure must not.
    BlockFault worst = BlockFault::kNone;
    for (size_t block = origin.first_block; block < end; ++block) worst = std::max(worst, faults[block]);
    if (worst == BlockFault::kNone) continue;
    const Status status = Explain(worst, origin.too_deep);
    failures.push_back(
        {origin.request, origin.tile == kNoTile ? status : At(status, absl::StrCat("tile ", origin.tile))});
  }
  return failures;
}

}  // namespace j2k
