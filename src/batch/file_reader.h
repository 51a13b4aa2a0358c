// Reads many files at once, into memory from which a wave uploads them as they lie.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "src/batch/engine.h"

namespace j2k {

// As Context::ReadFiles.
std::vector<FileBytes> ReadIntoPinned(const Engine& engine, std::span<const std::string> paths, uint64_t largest);

}  // namespace j2k
