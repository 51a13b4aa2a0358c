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
#include "tools/imageio/reader.h"

namespace j2k::cli {

struct Input {
  std::filesystem::path path;
  std::filesystem::path name;                   // Its path within the folder that was named, or else its file name.
  std::optional<std::vector<uint8_t>> piped{};  // All of a pipe, which can be read only once.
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

// The Image may borrow from `input`.
Image Open(Input& input, const Limits& limits);

// The source may borrow from `input`.
imageio::ByteSource BytesOf(Input& input);

// All the bytes of a file.
class InputBytes {
 public:
  explicit InputBytes(Input& input);

  [[nodiscard]] std::span<const uint8_t> bytes() const { return bytes_; }

 private:
  std::vector<uint8_t> bytes_;
};

// Asks the system to start reading all of the file.
void Prefetch(const Input& input);

}  // namespace j2k::cli
