// What the process may use of the machine, and the defaults that follow from it.
#include "src/runtime/machine.h"

#include <pthread.h>
#include <sched.h>

#include <future>

#include "absl/cleanup/cleanup.h"
#include "tests/runtime/fixture.h"

namespace j2k::test {
namespace {

using FileTree = std::vector<std::pair<std::string, std::string>>;

GroupLimits LimitsOf(const FileTree& files) {
  const TempDir root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    WriteFile(root / name, text);
  }
  return ReadGroupLimits(root.path());
}

TEST_CASE("the least limit of a version 2 group and its ancestors binds, and no sibling's does") {
  const GroupLimits limits = LimitsOf({{"proc/self/cgroup", "0::/slurm/job:7/step\n"},
                                       {"sys/fs/cgroup/slurm/memory.max", "9000\n"},
                                       {"sys/fs/cgroup/slurm/cpu.max", "250000 100000\n"},
                                       {"sys/fs/cgroup/slurm/job:7/memory.max", "4000\n"},
                                       {"sys/fs/cgroup/slurm/job:7/cpu.max", "max 100000\n"},
                                       {"sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n"},
                                       {"sys/fs/cgroup/slurm/job:7/step/cpu.max", "400000 50000\n"},
                                       {"sys/fs/cgroup/slurm/other/memory.max", "1\n"}});
  CHECK(limits.memory == 4000);
  CHECK(limits.cores == 3);
}

TEST_CASE("a container's own group is the top of what it sees") {
  const GroupLimits limits = LimitsOf({{"proc/self/cgroup", "0::/\n"},
                                       {"sys/fs/cgroup/memory.max", "5000\n"},
                                       {"sys/fs/cgroup/cpu.max", "10000 100000\n"}});
  CHECK(limits.memory == 5000);
  CHECK(limits.cores == 1);
}

TEST_CASE("version 1 groups are found by controller, wherever they are mounted") {
  FileTree files = {{"proc/self/cgroup", "5:cpuset:/other\n4:memory:/box/a/b\n3:cpu,cpuacct:/c\n0::/\n"},
                    {"proc/self/mountinfo",
                     "21 1 8:1 / / rw - ext4 /dev/sda rw\n"
                     "30 21 0:30 /box /my\\040groups/mem rw shared:9 - cgroup cgroup rw,memory\n"
                     "31 21 0:30 /elsewhere /foreign rw - cgroup cgroup rw,memory\n"
                     "32 21 0:31 / /cpus rw - cgroup cgroup rw,cpu,cpuacct\n"},
                    {"my groups/mem/a/memory.limit_in_bytes", "7000\n"},
                    {"my groups/mem/a/b/memory.limit_in_bytes", "9223372036854771712\n"},
                    {"foreign/memory.limit_in_bytes", "1\n"},
                    {"cpus/cpu.cfs_quota_us", "-1\n"},
                    {"cpus/cpu.cfs_period_us", "100000\n"},
                    {"cpus/c/cpu.cfs_quota_us", "200000\n"},
                    {"cpus/c/cpu.cfs_period_us", "100000\n"},
                    {"cpus/other/cpu.cfs_quota_us", "1000\n"},
                    {"cpus/other/cpu.cfs_period_us", "100000\n"}};
  CHECK(LimitsOf(files).memory == 7000);
  CHECK(LimitsOf(files).cores == 2);
  files.emplace_back("my groups/mem/memory.stat", "cache 5\nhierarchical_memory_limit 6000\ntotal_rss 9\n");
  CHECK(LimitsOf(files).memory == 6000);
}

TEST_CASE("missing or senseless group files set no limit") {
  for (const FileTree& files : {FileTree(), FileTree{{"proc/self/cgroup", "nonsense\n0::/a\n"},
                                                     {"proc/self/mountinfo", "1 - cgroup\n"},
                                                     {"sys/fs/cgroup/a/memory.max", "\n"},
                                                     {"sys/fs/cgroup/a/cpu.max", "100 0\n"}}}) {
    CHECK(LimitsOf(files).memory == UINT64_MAX);
    CHECK(LimitsOf(files).cores == UINT64_MAX);
  }
}

TEST_CASE("the default thread count follows the affinity mask") {
  const auto on_one_core = [] {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    return sched_setaffinity(0, sizeof mask, &mask) == 0 ? DefaultThreads() : 0;
  };
  CHECK(std::async(std::launch::async, on_one_core).get() == 1);
}

TEST_CASE("a context tells the threads and budgets that it has") {
  J2K_FOR_EACH_BACKEND();
  const bool cuda = backend == Backend::kCuda;
  const Context& plain = TestContext(backend);
  CHECK(plain.threads() == DefaultThreads());
  CHECK(plain.host_budget() == DefaultHostBudget());
  CHECK(plain.host_budget() < ReadGroupLimits().memory);
  CHECK(plain.device().has_value() == cuda);
  CHECK((plain.device_budget() > 0) == cuda);
  const Context chosen =
      Require(Context::Create({.backend = backend, .threads = 3, .device_budget = 5000, .host_budget = 7000}));
  CHECK(chosen.threads() == 3);
  CHECK(chosen.device_budget() == (cuda ? 5000 : 0));
  CHECK(chosen.host_budget() == 7000);
}

TEST_CASE("where no thread can be started, a context works without, unless it was asked for some") {
  if (DefaultThreads() == 1) J2K_SKIP("it needs two cores");
  pthread_attr_t usual;
  pthread_attr_t impossible;
  REQUIRE(pthread_getattr_default_np(&usual) == 0);
  REQUIRE(pthread_attr_init(&impossible) == 0);
  const absl::Cleanup restore = [&] {
    pthread_setattr_default_np(&usual);
    pthread_attr_destroy(&usual);
    pthread_attr_destroy(&impossible);
  };
  REQUIRE(pthread_attr_setstacksize(&impossible, size_t{1} << 60) == 0);
  REQUIRE(pthread_setattr_default_np(&impossible) == 0);

  const Context context = Require(Context::Create({.backend = Backend::kCpu}));
  CHECK(context.threads() == 1);
  RequireDecodes(context, MakeMixed(2));
  CHECK(Context::Create({.backend = Backend::kCpu, .threads = 2}).status().code() == StatusCode::kOutOfMemory);
}

}  // namespace
}  // namespace j2k::test
