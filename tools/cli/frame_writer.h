// A raw file in a pixel format, written from top to bottom in as many bands as the caller likes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "j2k/surface.hpp"
#include "tools/imageio/output_files.h"
#include "tools/imageio/picture.h"

namespace j2k::cli {

class FrameWriter {
 public:
  FrameWriter(const std::filesystem::path& path, imageio::Header header, bool overwrite,
              imageio::OutputFiles::Receiver receiver);

  // `band` is packed in its buffer. Under 4:2:0, every band but the last has an even height.
  void Write(const Surface& band);
  // Makes the file appear. Returns warnings about what it had to leave out.
  std::vector<std::string> Commit();

 private:
  imageio::Header header_;
  imageio::OutputFiles files_;
  uint32_t rows_written_ = 0;
};

}  // namespace j2k::cli
