// How the library reports failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#define J2K_API __attribute__((visibility("default")))

namespace j2k {

enum class StatusCode : uint8_t {
  kOk,
  kInvalidArgument,  // The call is wrong, not the file.
  kTruncated,        // The file ends early.
  kMalformed,        // The file breaks the standard in a way that cannot be repaired.
  kUnsupported,      // The file is valid, but uses a feature that the message names.
  kLimitExceeded,    // The file is past one of the `Limits`.
  kOutOfMemory,      // A budget, the host or the device has too little memory.
  kNoDevice,         // CUDA was asked for, and there is no usable driver or device.
  kDeviceError,      // The driver reported a failure.
  kIoError,          // A file or a RangeReader failed.
  kInternal,         // A defect in the library.
  kCancelled,        // BatchOptions::cancelled stopped the batch.
};

// A short lower-case name, such as "truncated".
J2K_API const char* Name(StatusCode code) noexcept;

// Success, or a failure with a message for people. The wording may change between versions; the code does not.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}

  [[nodiscard]] bool ok() const noexcept { return code_ == StatusCode::kOk; }
  [[nodiscard]] StatusCode code() const noexcept { return code_; }
  [[nodiscard]] const std::string& message() const noexcept { return message_; }

 private:
  StatusCode code_ = StatusCode::kOk;
  std::string message_;
};

// A value, or the failure that prevented it. `*` and `->` need `ok()`.
template <class T>
class [[nodiscard]] Result {
 public:
  // NOLINTBEGIN(google-explicit-constructor, bugprone-unchecked-optional-access)
  Result(T value) : value_(std::move(value)) {}
  Result(Status failure) : status_(failure.ok() ? Status(StatusCode::kInternal, "no value") : std::move(failure)) {}

  [[nodiscard]] bool ok() const noexcept { return value_.has_value(); }
  [[nodiscard]] const Status& status() const noexcept { return status_; }

  T& operator*() & noexcept { return *value_; }
  const T& operator*() const& noexcept { return *value_; }
  T&& operator*() && noexcept { return *std::move(value_); }
  T* operator->() noexcept { return &*value_; }
  const T* operator->() const noexcept { return &*value_; }
  // NOLINTEND(google-explicit-constructor, bugprone-unchecked-optional-access)

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace j2k
