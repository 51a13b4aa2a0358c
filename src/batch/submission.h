#pragma once

#include <span>

#include "src/batch/decode_batch.h"

namespace j2k {

// Opens the requests, gives them surfaces, cuts them into waves and starts those. Failures go to the batch's results.
void SubmitDecode(Engine& engine, std::span<const DecodeRequest> requests, const BatchOptions& options,
                  DecodeBatch& batch);

}  // namespace j2k
