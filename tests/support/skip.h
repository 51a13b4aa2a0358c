// Tests that cannot run here say so.
#pragma once

#include <string>

// Ends the current test case, or its current section or generated value, as skipped. Works from any function that the
// test calls on its own thread.
// Neither this nor anything that calls it may stand inside an assertion, which would take the skip for a failure.
#define J2K_SKIP(why) ::j2k::test::Skip(why)

namespace j2k::test {

// Prints the reason, and appends it to the file that J2K_TEST_SKIP_LOG names.
[[noreturn]] void Skip(const std::string& why);

bool AnySkipped();

}  // namespace j2k::test
