// Makes images resident: it copies their bytes to the executor's memory, with an index of their blocks for a device.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "src/batch/engine.h"

namespace j2k {

// As Context::MakeResident.
Result<std::vector<Result<Image>>> LoadStore(const std::shared_ptr<Engine>& engine, size_t count,
                                             const std::function<Result<Image>(size_t)>& open);

}  // namespace j2k
