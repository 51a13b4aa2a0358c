// For a build without a peer.
#include "bench/peer.h"

namespace j2k::bench {

std::optional<std::string> PeerName() { return std::nullopt; }

void TunePeer(const Workload& /*workload*/, Operation /*operation*/, const Method& /*method*/,
              const PeerListener& listener) {
  listener.on_note("built without nvJPEG2000");
}

}  // namespace j2k::bench
