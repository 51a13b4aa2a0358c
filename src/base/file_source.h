// A file on a disk as a Source.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "src/base/source.h"

namespace j2k {

// Reads a small file whole, and a larger one by ranges when they are asked for. A range of a file that has changed
// since is refused with kIoError. Any number of files may be open at once, since only the first few keep a descriptor.
Result<Source> OpenFileSource(const std::string& path);

// Gives the reader behind such a source, which has read nothing yet.
Result<std::shared_ptr<RangeReader>> OpenDiskFile(const std::string& path);

// Reads all of a file, to the memory that `place` gives for its size. It fails as the source would.
Status ReadWholeFile(const std::string& path, absl::FunctionRef<Result<std::span<uint8_t>>(uint64_t size)> place);

}  // namespace j2k
