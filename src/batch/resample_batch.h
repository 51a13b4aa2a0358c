// Brings many regions to one size. They are decoded into memory of the batch's own, and further waves, which the
// caller's stream puts after those, resample them and convert them into the stack.
#pragma once

#include <memory>

#include "src/batch/course.h"
#include "src/batch/stack_plan.h"

namespace j2k {

// It takes the plan's results. If the decoded regions do not fit a wave's memory, all but the last are waited for.
Result<std::unique_ptr<Batch<StackedImage>>> StartResampling(const std::shared_ptr<Engine>& engine, StackPlan& plan,
                                                             Size size, const BatchOptions& options);

}  // namespace j2k
