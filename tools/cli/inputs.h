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

// All the bytes of a file. It may borrow from `input`.
class InputBytes {
 public:
  explicit InputBytes(Input& input);

  [[nodiscard]] std::span<const uint8_t> bytes() const { return bytes_; }
  void Forget() const {
    if (mapped_) mapped_->Forget();
  }

 private:
  std::optional<imageio::MappedFile> mapped_;
  std::span<const uint8_t> bytes_;
};

// A picture file whose header has been read. It may borrow from `input`.
class PictureFile {
 public:
  PictureFile(Input& input, const std::optional<imageio::RawFormat>& raw);

  [[nodiscard]] imageio::Reader& reader() { return *reader_; }
  // The pixels of a tile, read with as many to its right as fit in `bytes`. They last until the next call.
  Surface Tile(const Region& tile, uint64_t bytes);

 private:
  InputBytes file_;
  std::unique_ptr<imageio::Reader> reader_;
  Region part_;
  std::optional<imageio::Raster> raster_;  // Of that part.
};

// Asks the system to start reading all of the file.
void Prefetch(const Input& input);

}  // namespace j2k::cli
