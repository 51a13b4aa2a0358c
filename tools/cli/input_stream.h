// Inputs that can be read only once: standard input, pipes, sockets and devices.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "j2k/image.hpp"

namespace j2k::cli {

// This path stands for descriptor 0 itself. Opening it anew would fail for a socket, and rewind a file.
inline constexpr char kStandardInput[] = "/dev/stdin";

// What tells a wrong stream before all of it has been read.
struct StreamRule {
  bool (*starts_right)(std::span<const uint8_t> start) = nullptr;
  uint64_t most_bytes = UINT64_MAX;
};

bool IsStream(const std::filesystem::path& path);

// Gives the rest of the stream, which is kept in a temporary file and so takes no memory. Of a stream that does not
// start right it takes only the first bytes, which are all that its reader needs to refuse it. Throws Error.
std::shared_ptr<RangeReader> TakeStream(const std::filesystem::path& path, const StreamRule& rule);

}  // namespace j2k::cli
