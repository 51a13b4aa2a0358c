// The entry point of every suite.
#define CATCH_CONFIG_RUNNER
#include <cstdlib>
#include <iostream>

#include "j2k/context.hpp"
#include "tests/support/catch_core.h"
#include "tests/support/skip.h"

namespace {

constexpr int kSkippedStatus = 77;  // What ctest reports as "Skipped".
bool any_assertion = false;

#if CATCH_VERSION_MAJOR >= 3
using Listener = Catch::EventListenerBase;
#else
using Listener = Catch::TestEventListenerBase;
#endif

struct AssertionCounter : Listener {
  using Listener::Listener;
  void testRunEnded(const Catch::TestRunStats& stats) override { any_assertion = stats.totals.assertions.total() > 0; }
};

bool HasRealDevice() {
  const j2k::Result<j2k::Context> context = j2k::Context::Create({.backend = j2k::Backend::kCuda});
  const std::string& found = context.ok() ? context->device_name() : context.status().message();
  std::cerr << "device: " << found << '\n';
  return context.ok() && found.find("stand-in") == std::string::npos;
}

}  // namespace

CATCH_REGISTER_LISTENER(AssertionCounter)

int main(int argc, char** argv) {
  const char* real_device = std::getenv("J2K_TEST_REAL_DEVICE");
  if (real_device != nullptr && *real_device == '1' && !HasRealDevice()) return 1;
  if (Catch::Session().run(argc, argv) != 0) return 1;
  return j2k::test::AnySkipped() && !any_assertion ? kSkippedStatus : 0;
}
