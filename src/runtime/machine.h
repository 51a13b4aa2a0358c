// How much of the machine this process may use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace j2k {

// The tightest limits among the process's control groups and their ancestors, of version 2 and version 1.
struct GroupLimits {
  uint64_t memory = UINT64_MAX;  // In bytes.
  uint64_t cores = UINT64_MAX;   // The quota of CPU time, rounded up.
};

// Reads proc/self and the groups' files below `root`. A file that is missing or makes no sense sets no limit.
GroupLimits ReadGroupLimits(const std::filesystem::path& root = "/");

// The cores in the affinity mask, or fewer if the quota is smaller.
uint32_t UsableCores() noexcept;
// The machine's memory in bytes, or less if a group's limit is smaller.
size_t UsableMemory() noexcept;

}  // namespace j2k
