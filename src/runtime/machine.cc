#include "src/runtime/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

namespace j2k {
namespace {

namespace fs = std::filesystem;

// A place where a hierarchy of groups is mounted.
struct GroupMount {
  std::string controllers;  // Parted by commas. Version 2 has none.
  fs::path group;           // The group that the folder shows.
  fs::path folder;
};

bool HasController(const std::string& controllers, const char* name) {
  const std::vector<std::string> names = absl::StrSplit(controllers, ',');
  return std::ranges::find(names, name) != names.end();
}

bool SameHierarchy(const std::string& first, const std::string& second) {
  const auto both_have = [&](const char* name) { return HasController(first, name) && HasController(second, name); };
  return (first.empty() && second.empty()) || both_have("memory") || both_have("cpu");
}

// The usual places come first, since a sandbox may list no mounts. proc(5) gives the fields of mountinfo.
std::vector<GroupMount> ReadGroupMounts(const fs::path& root) {
  std::vector<GroupMount> mounts = {
      {"", "/", "/sys/fs/cgroup"}, {"memory", "/", "/sys/fs/cgroup/memory"}, {"cpu", "/", "/sys/fs/cgroup/cpu"}};
  std::ifstream file(root / "proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.find(" - cgroup") == std::string::npos) continue;
    const std::vector<std::string> fields = absl::StrSplit(line, ' ');
    std::string group;
    std::string folder;
    if (fields.size() < 10 || !absl::CUnescape(fields[3], &group) || !absl::CUnescape(fields[4], &folder)) continue;
    mounts.push_back({fields[fields.size() - 3] == "cgroup2" ? "" : fields.back(), group, folder});
  }
  return mounts;
}

// Where there is no limit, version 2 writes "max", and version 1 a negative or huge number.
void ApplyGroup(const fs::path& folder, GroupLimits& limits) {
  const auto apply_memory = [&](std::istream&& text) {
    if (uint64_t bytes = 0; text >> bytes) limits.memory = std::min(limits.memory, bytes);
  };
  apply_memory(std::ifstream(folder / "memory.max"));
  apply_memory(std::ifstream(folder / "memory.limit_in_bytes"));
  // Version 1 also tells the limit of the ancestors that a container cannot see.
  std::ifstream statistics(folder / "memory.stat");
  for (std::string word; statistics >> word && word != "hierarchical_memory_limit";) {
  }
  apply_memory(std::move(statistics));

  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) limits.cores = std::min<uint64_t>(limits.cores, (quota - 1) / period + 1);
}

GroupLimits OwnGroupLimits() noexcept {
  try {
    return ReadGroupLimits();
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

GroupLimits ReadGroupLimits(const fs::path& root) {
  const std::vector<GroupMount> mounts = ReadGroupMounts(root);
  GroupLimits limits;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    for (const GroupMount& mount : mounts) {
      const fs::path below = fs::path(fields[2]).lexically_relative(mount.group);
      if (!SameHierarchy(fields[1], mount.controllers) || below.empty() || *below.begin() == "..") continue;
      fs::path folder = root / mount.folder.relative_path();
      ApplyGroup(folder, limits);
      for (const fs::path& name : below) {
        if (name != ".") ApplyGroup(folder /= name, limits);
      }
    }
  }
  return limits;
}

uint32_t UsableCores() noexcept {
  cpu_set_t mask;
  const uint64_t cores =
      sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : std::thread::hardware_concurrency();
  return static_cast<uint32_t>(std::clamp<uint64_t>(cores, 1, OwnGroupLimits().cores));
}

size_t UsableMemory() noexcept {
  return std::min<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), OwnGroupLimits().memory);
}

}  // namespace j2k
