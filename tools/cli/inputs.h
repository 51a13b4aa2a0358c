// Finding the input files, and opening them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "j2k/image.hpp"
#include "tools/imageio/byte_source.h"
#include "tools/imageio/reader.h"

namespace j2k::cli {

struct Input {
  std::filesystem::path path;
  std::filesystem::path name;  // Its path within the folder that was named, or else its file name.
  // Why it cannot be opened, if that is known: it is a folder that cannot be listed, or a pipe that has failed.
  std::string failure{};
  std::shared_ptr<RangeReader> piped{};  // The bytes of a pipe, which can be read only once.
  uint64_t held_bytes = 0;               // Roughly the memory that the Image from Open() takes while it is decoded.
};

struct Inputs {
  std::vector<Input> files;
  bool from_folder = false;
  size_t ignored = 0;  // Files in those folders that are of other kinds.
};

using FileTest = bool (*)(const std::filesystem::path&);

// Goes by content. A file that cannot be read, or that has a JPEG 2000 extension, passes too, so that it gets its
// error.
bool IsJpeg2000(const std::filesystem::path& path);
// Likewise, for the files that `encode` reads.
bool IsPicture(const std::filesystem::path& path);
bool HasRawName(const std::filesystem::path& path);

// Takes files as they are, and from folders, at any depth and in order of name, the files that are `wanted`. Throws if
// that leaves none.
Inputs FindInputs(const std::vector<std::string>& arguments, FileTest wanted);

// Opens a JPEG 2000 file, and sets `input.held_bytes`.
Image Open(Input& input, const Limits& limits);

// Opens a picture file, or one of raw samples.
imageio::ByteSource BytesOf(Input& input, const std::optional<imageio::RawFormat>& raw);

// Asks the system to start reading all of the file.
void Prefetch(const Input& input);

}  // namespace j2k::cli
