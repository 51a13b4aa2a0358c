#include "j2k/inspect.hpp"

#include "src/batch/access.h"
#include "src/batch/engine.h"
#include "src/decode/codestream_info.h"

namespace j2k {

Result<BackendInfo> InspectBackend(Backend backend) noexcept {
  return Guarded([&]() -> Result<BackendInfo> {
    if (backend != Backend::kCuda && backend != Backend::kCpu)
      return InvalidArgument("name the CUDA or the CPU backend");
    BackendInfo info;
    info.build = BuildOf(backend);
    info.built_in = !info.build.empty();
    const Result<Context> context = Context::Create({.backend = backend});
    info.usable = context.ok();
    info.reason = context.status().message();
    if (context.ok()) info.device = context->device_name();
    return info;
  });
}

Result<CodestreamInfo> InspectCodestream(const Image& image) noexcept {
  return Guarded([&]() -> Result<CodestreamInfo> {
    const ParsedFile* file = Access::FileOf(image);
    if (file == nullptr) return InvalidArgument("the image has been moved from");
    return ReadCodestreamInfo(*file);
  });
}

}  // namespace j2k
