// For j2k-bench, which does not link OpenJPH.
#include "bench/peer.h"
#include "bench/pixels.h"

namespace j2k::bench {

Reference DecodeWithOpenJph(Bytes file) { return AskTwinToDecode(file); }

}  // namespace j2k::bench
