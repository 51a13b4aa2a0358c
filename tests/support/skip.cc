#include "tests/support/skip.h"

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <set>

#include "tests/support/catch_core.h"

namespace j2k::test {
namespace {

std::set<std::string>& Reported() {
  static std::set<std::string> lines;
  return lines;
}

}  // namespace

void Skip(const std::string& why) {
  const std::string line = "SKIPPED: " + Catch::getResultCapture().getCurrentTestName() + ": " + why + "\n";
  if (Reported().insert(line).second) {
    std::cout << line << std::flush;
    if (const char* log = std::getenv("J2K_TEST_SKIP_LOG")) std::ofstream(log, std::ios::app) << line;
  }
  // Catch2 leaves the test case on this exception, and counts no failure of its own for it.
  throw Catch::TestFailureException{};
}

bool AnySkipped() { return !Reported().empty(); }

}  // namespace j2k::test
