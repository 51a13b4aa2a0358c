// Transcoding the codestreams of a container, however many they are.
#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "j2k/formats.hpp"
#include "j2k/mosaic.hpp"
#include "src/base/errors.h"

namespace j2k::formats {

struct CodestreamList {
  const char* noun = "codestream";  // What a failure calls one, such as "tile" or "frame".
  uint64_t count = 0;
  // Gives the extents that make up one, which need to last only until the next call.
  absl::FunctionRef<std::span<const FileExtent>(uint64_t index)> extents_of;
};

// The bytes last only for the call.
using RecodedSink = absl::FunctionRef<Status(uint64_t index, std::span<const uint8_t> bytes)>;

// Transcodes the list in batches of bounded size, and hands the results to `take` in order, on the calling thread. It
// checks the extents, stops at the first failure, and adds each kind of warning to `warnings` once.
Status Recode(const Context& context, RangeReader& reader, const CodestreamList& list, const TranscodeOptions& coding,
              const BatchOptions& options, RecodedSink take, Warnings& warnings);

}  // namespace j2k::formats
