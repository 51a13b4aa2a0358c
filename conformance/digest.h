#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace j2k::conformance {

// The SHA-256, in lower-case hex, of the planes one after another as little-endian int32.
std::string Sha256(std::span<const std::vector<int32_t>> planes);
std::string Sha256(std::span<const uint8_t> bytes);

}  // namespace j2k::conformance
