// j2k-fuzz --target=NAME FOLDER [libFuzzer's flags]: fuzzes one target. An empty folder is seeded first.
// j2k-fuzz --target=NAME FILE...: runs it on those files.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "tests/fuzz/targets.h"
#include "tests/support/files.h"

namespace {

const j2k::fuzz::Target* target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  for (const j2k::fuzz::Target& known : j2k::fuzz::kTargets) {
    if (*count > 2 && (*words)[1] == "--target=" + std::string(known.name)) target = &known;
  }
  if (target == nullptr) {
    std::cerr << "usage: j2k-fuzz --target=NAME FOLDER [libFuzzer's flags]\nthe targets are:";
    for (const j2k::fuzz::Target& known : j2k::fuzz::kTargets) std::cerr << ' ' << known.name;
    std::cerr << '\n';
    std::exit(2);
  }
  const std::filesystem::path folder = (*words)[2];
  if (!is_directory(folder) || !is_empty(folder)) return 0;
  size_t number = 0;
  for (const auto& seed : target->seeds(240)) j2k::test::WriteFile(folder / ("seed-" + std::to_string(number++)), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->run({data, size});
  return 0;
}
