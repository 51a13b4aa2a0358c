// Reading a container's bytes, whose offsets come from the file and are not to be trusted.
#pragma once

#include <memory>
#include <span>

#include "j2k/image.hpp"

namespace j2k::formats {

// Whether the extent lies within a file of that size.
inline bool LiesWithin(uint64_t offset, uint64_t size, uint64_t file_size) {
  return offset <= file_size && size <= file_size - offset;
}

// Fills `out`. A range outside the file gives kTruncated, and a reader that fails or throws gives kIoError.
Status ReadRange(RangeReader& reader, uint64_t offset, std::span<uint8_t> out);

// Recognising a file, indexing it and opening its picture all read its start. For a remote file, this gives a reader
// that has fetched the start once for all of them.
Result<std::shared_ptr<RangeReader>> KeepStartOf(std::shared_ptr<RangeReader> reader);

// Whether the file is at fault, and not the reader, a limit or the library.
inline bool IsDamage(const Status& status) {
  return status.code() == StatusCode::kMalformed || status.code() == StatusCode::kTruncated;
}

}  // namespace j2k::formats
