// Tells whether a file that is being written could be read back with no limit raised.
#pragma once

#include <span>

#include "src/codestream/parameters.h"
#include "src/encode/file_coder.h"

namespace j2k {

// What a decoder counts in a file against its limits.
class FileCounts {
 public:
  FileCounts() = default;
  FileCounts(const ImageGrid& grid, const TileCoding& coding);

  // Adds the counts of some tiles.
  void Add(const PacketPlan& plan, const CodedBlocks& coded, const PackedFile& file);
  // Adds a warning that names the default limit that decoding all of the file would pass, if there is one.
  void WarnOfDefaultLimits(uint64_t file_size, Warnings& warnings) const;

 private:
  [[nodiscard]] const char* PassedLimit(uint64_t file_size) const;

  uint64_t tiles_ = 0;
  uint64_t components_ = 0;
  uint64_t samples_ = 0;
  uint64_t rows_ = 0;
  uint64_t resolutions_ = 0;
  uint64_t blocks_ = 0;
  uint64_t work_ = 0;
  uint64_t precincts_ = 0;
  uint64_t packets_ = 0;
};

}  // namespace j2k
