// The entry point of every suite.
#define CATCH_CONFIG_RUNNER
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

}  // namespace

CATCH_REGISTER_LISTENER(AssertionCounter)

int main(int argc, char** argv) {
  if (Catch::Session().run(argc, argv) != 0) return 1;
  return j2k::test::AnySkipped() && !any_assertion ? kSkippedStatus : 0;
}
