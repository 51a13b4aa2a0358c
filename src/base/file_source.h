// A file on a disk as a Source.
#pragma once

#include <string>

#include "src/base/source.h"

namespace j2k {

// Reads a small file whole, and a larger one by ranges when they are asked for. A range of a file that has changed
// since is refused with kIoError. Any number of files may be open at once, since only the first few keep a descriptor.
Result<Source> OpenFileSource(const std::string& path);

}  // namespace j2k
