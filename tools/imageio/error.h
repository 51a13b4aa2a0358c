// How the programs report failure. Unlike the library they throw, and catch once per file.
#pragma once

#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "j2k/status.hpp"

namespace j2k::imageio {

inline constexpr char kTruncated[] = "the file is truncated";

// The message is for the user. It may quote a file, so pass it through Printable().
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A failure that the library reported.
class LibraryError : public Error {
 public:
  explicit LibraryError(const Status& status) : Error(status.message()), code_(status.code()) {}

  [[nodiscard]] StatusCode code() const { return code_; }

 private:
  StatusCode code_;
};

[[noreturn]] inline void ThrowSystemError(const std::string& what, int number) {
  throw Error(what + ": " + std::generic_category().message(number));
}

inline void Check(const Status& status) {
  if (!status.ok()) throw LibraryError(status);
}

template <class T>
T ValueOf(Result<T> result) {
  if (!result.ok()) throw LibraryError(result.status());
  return *std::move(result);
}

}  // namespace j2k::imageio
