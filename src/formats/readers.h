// Files on a disk and bytes in memory, as RangeReaders.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "j2k/image.hpp"

namespace j2k::formats {

// The file is read as by Image::OpenFile: any number may be open at once, and one that has changed fails with kIoError.
Result<std::shared_ptr<RangeReader>> OpenFileReader(const std::string& path);

// The reader borrows `bytes`.
std::shared_ptr<RangeReader> ReaderOfBytes(std::span<const uint8_t> bytes);

// Fills `out`. A range outside the file gives kTruncated, and a reader that fails or throws gives kIoError.
Status ReadRange(RangeReader& reader, uint64_t offset, std::span<uint8_t> out);

// Whether the extent lies within a file of that size.
inline bool LiesWithin(uint64_t offset, uint64_t size, uint64_t file_size) {
  return offset <= file_size && size <= file_size - offset;
}

}  // namespace j2k::formats
