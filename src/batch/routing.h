// Chooses between a CUDA engine and its CPU twin, for a batch that is too small to be worth the trip to the GPU.
#pragma once

#include <memory>
#include <span>

#include "src/batch/engine.h"

namespace j2k {

// Each gives the engine that should run the batch. That is `engine` itself, unless the batch allows the CPU, all of its
// memory is the host's, and the CPU is expected to finish first. A large batch is ruled out before any of it is read.
std::shared_ptr<Engine> Route(const std::shared_ptr<Engine>& engine, std::span<const DecodeRequest> requests,
                              const BatchOptions& options);
std::shared_ptr<Engine> Route(const std::shared_ptr<Engine>& engine, std::span<const EncodeRequest> requests,
                              const BatchOptions& options);
std::shared_ptr<Engine> Route(const std::shared_ptr<Engine>& engine, std::span<const TranscodeRequest> requests,
                              const BatchOptions& options);

}  // namespace j2k
