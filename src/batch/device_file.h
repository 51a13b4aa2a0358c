// A compressed file that lies in device memory, as the host reads it.
#pragma once

#include <atomic>
#include <memory>

#include "src/base/source.h"
#include "src/executor/executor.h"

namespace j2k {

// Each read is a copy from the device, which is ordered with no stream. It adds to `read_back`. Both that and the
// executor must outlive the reading, or belong to `owner`, which the source keeps.
Result<Source> DeviceSource(Bytes bytes, Executor& executor, std::atomic<uint64_t>& read_back,
                            std::shared_ptr<const void> owner = nullptr);

}  // namespace j2k
