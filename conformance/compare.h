// Holding one decoded component to its reference (T.803 Annex B and Annex G).
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "conformance/cases.h"
#include "tools/imageio/picture.h"

namespace j2k::conformance {

enum class Verdict : uint8_t { kPass, kFail, kMissing };

struct Outcome {
  Verdict verdict = Verdict::kFail;
  std::optional<uint64_t> peak{};  // Unset if there were no samples to compare.
  std::optional<double> mse{};
  std::string message{};
};

// Both throw if the samples do not have the format that the case states.
Outcome CompareWithReference(const Case& test, const imageio::Picture& decoded, const imageio::Picture& reference);
Outcome CompareWithDigest(const Case& test, const imageio::Picture& decoded);

}  // namespace j2k::conformance
