// The index table of an MXF file.
#pragma once

#include <vector>

#include "j2k/formats.hpp"
#include "src/formats/mxf_klv.h"

namespace j2k::formats::mxf {

// Where each edit unit begins in the file, in rising order, for the essence container that has a key at `essence`. It
// takes a read or two for each partition. A file with no random index pack, or with a table that is incomplete or does
// not fit the partitions, gives none or kMalformed.
Result<std::vector<uint64_t>> EditUnitsInTable(FileWindow& window, uint64_t essence, const ContainerLimits& limits);

}  // namespace j2k::formats::mxf
