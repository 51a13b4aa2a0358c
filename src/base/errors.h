// Making and passing on failures and warnings.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "j2k/status.hpp"

#define J2K_JOIN_(a, b) a##b
#define J2K_JOIN(a, b) J2K_JOIN_(a, b)

// Returns the Status if it is a failure.
#define J2K_TRY(...) J2K_TRY_(J2K_JOIN(failure_, __COUNTER__), __VA_ARGS__)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define J2K_TRY_(name, ...)                                            \
  do {                                                                 \
    if (::j2k::Status name = (__VA_ARGS__); !name.ok()) [[unlikely]] { \
      return name;                                                     \
    }                                                                  \
  } while (false)

// Declares or assigns `target` from a Result, or returns its failure.
#define J2K_ASSIGN(target, expression)                                                \
  auto J2K_JOIN(result_, __LINE__) = (expression);                                    \
  if (!J2K_JOIN(result_, __LINE__).ok()) return J2K_JOIN(result_, __LINE__).status(); \
  target = *std::move(J2K_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace j2k {

template <class... Words>
[[gnu::cold, gnu::noinline]] Status Failure(StatusCode code, const Words&... words) {
  return {code, absl::StrCat(words...)};
}

template <class... Words>
Status InvalidArgument(const Words&... words) {
  return Failure(StatusCode::kInvalidArgument, words...);
}

template <class... Words>
Status Malformed(const Words&... words) {
  return Failure(StatusCode::kMalformed, "malformed: ", words...);
}

template <class... Words>
Status Truncated(const Words&... words) {
  return Failure(StatusCode::kTruncated, "truncated: ", words...);
}

template <class... Words>
Status Unsupported(const Words&... words) {
  return Failure(StatusCode::kUnsupported, "unsupported: ", words...);
}

// `limit` is the name of a field of Limits.
inline Status CheckLimit(uint64_t count, uint64_t most, const char* things, const char* limit) {
  if (count <= most) return {};
  return Failure(StatusCode::kLimitExceeded, "the file asks for ", count, " ", things, ", and the limit is ", most,
                 "; if it is trusted, raise ", limit, " in the limits");
}

// Adds the place, such as "tile 3", to a failure.
inline Status At(const Status& status, const std::string& place) {
  return {status.code(), absl::StrCat(status.message(), " (", place, ")")};
}

using Warnings = std::vector<std::string>;

// A warning names a kind of quirk and not a place, so that a file cannot make the list long.
inline void Warn(Warnings& warnings, std::string_view text) {
  if (std::find(warnings.begin(), warnings.end(), text) == warnings.end()) warnings.emplace_back(text);
}

}  // namespace j2k
