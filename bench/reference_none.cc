// For a build without OpenJPEG.
#include "bench/pixels.h"

namespace j2k::bench {

Reference DecodeReference(Bytes /*file*/, const DecodeOptions& /*options*/, size_t /*threads*/) {
  throw NoReference("built without OpenJPEG");
}

}  // namespace j2k::bench
