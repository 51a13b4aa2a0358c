// Telling whether the file that lies where an output goes is that output, from an earlier run. j2k.dask has the same
// rule.
//
// The file is done if it has the very bytes that this run would write. To spare a rerun that work, each output carries
// a note of its origin in an extended attribute. A note holds only while neither the input nor the output has changed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "j2k/image.hpp"

namespace j2k::cli {

// Names the present state of the input, after `recipe`, which says all else that decides the output. It is empty for
// what is not a plain file. Take it before the input is read.
std::string OriginOf(const std::filesystem::path& input, const std::string& recipe);
// Leaves the note on a finished output, if its file system keeps such attributes.
void NoteOrigin(int output, const std::string& origin);
bool HasOrigin(const std::filesystem::path& output, const std::string& origin);

// A file that has no valid note, and is compared with the new output as that is made.
class EarlierOutput {
 public:
  // Throws unless `path` is a plain file that is no older than the input.
  EarlierOutput(std::filesystem::path path, const std::filesystem::path& input);

  // Throws unless the file agrees, as far as it goes, with this part of a new file of `file_size` bytes. One that
  // agrees with every part is either done or cut short, and nothing is lost by completing it.
  void Compare(uint64_t file_size, uint64_t offset, std::span<const uint8_t> bytes) const;
  // Compares with a whole new file, and tells whether this one is done.
  bool Equals(RangeReader& fresh) const;

  [[nodiscard]] uint64_t size() const { return bytes_->Size(); }
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  std::filesystem::path path_;
  std::shared_ptr<RangeReader> bytes_;
  int descriptor_;  // `bytes_` owns it.
};

}  // namespace j2k::cli
