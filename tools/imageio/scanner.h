// Reading the text of Netpbm and PGX files. Private to this folder.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tools/imageio/byte_source.h"

namespace j2k::imageio {

// Walks the text of a file, past white space and comments.
class Scanner {
 public:
  Scanner(ByteSource& source, uint64_t offset, uint64_t end = UINT64_MAX);

  // Takes `word` if it comes next.
  bool Take(std::string_view word);
  // Takes everything up to the next white space or comment.
  std::string Word();
  uint32_t Number(const char* what, uint32_t least, uint32_t most);
  // Takes a pixel of a text PBM, which needs no space after it.
  uint32_t Bit();
  void SkipLine();
  // Gives the offset of the `size` bytes that follow a Netpbm header.
  uint64_t Body(uint64_t size);

  [[nodiscard]] uint64_t offset() const { return offset_; }
  [[nodiscard]] uint64_t rest() const { return end_ - offset_; }
  // The comments that have been passed, one to a line.
  [[nodiscard]] const std::string& comments() const { return comments_; }

 private:
  // Gives the next characters: at least two, unless the text ends.
  std::string_view Ahead();
  [[nodiscard]] bool NextIsOneOf(std::string_view characters);
  void SkipSpace();

  ByteSource& source_;
  uint64_t offset_;
  uint64_t end_;
  std::string buffer_;
  uint64_t buffer_offset_;
  std::string comments_;
  bool passed_cr_lf_ = false;
};

}  // namespace j2k::imageio
