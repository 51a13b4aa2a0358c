// Catch2 of either major version. Tests include catch.h.
#pragma once

// IWYU pragma: begin_exports
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif
// IWYU pragma: end_exports

#include <string>

namespace j2k::test {

// For CHECK_THAT. The two versions name this matcher differently.
inline auto HasSubstring(const std::string& part) {
#if CATCH_VERSION_MAJOR >= 3
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

}  // namespace j2k::test
