// Finding the input files, and opening them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "j2k/formats.hpp"
#include "tools/imageio/byte_source.h"
#include "tools/imageio/reader.h"

namespace j2k::cli {

struct Input {
  std::filesystem::path path;
  std::filesystem::path name;  // Its path within the folder that was named, or else its file name.
  // Why it cannot be opened, if that is known: it is a folder that cannot be listed, or a pipe that has failed.
  std::string failure{};
  std::shared_ptr<RangeReader> piped{};  // The bytes of a pipe, which can be read only once.
  bool found_in_folder = false;
  uint64_t held_bytes = 0;  // Roughly the memory that a picture of it takes while it is decoded.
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
// Likewise, with the TIFF and DICOM files that hold JPEG 2000; and with MXF files too.
bool IsTranscodable(const std::filesystem::path& path);
bool IsDecodable(const std::filesystem::path& path);
// Whether the folder itself has a DICOM file, so that it may be one slide or one series.
bool IsDicomFolder(const std::filesystem::path& path);
// Likewise, for the files that `encode` reads.
bool IsPicture(const std::filesystem::path& path);
bool HasRawName(const std::filesystem::path& path);

// Takes files as they are, and from folders, at any depth and in order of name, the files that are `wanted`. Throws if
// that leaves none.
Inputs FindInputs(const std::vector<std::string>& arguments, FileTest wanted);

// It has one of the two, or for a JPEG 2000 file with several codestreams, both.
struct OpenedInput {
  std::optional<Image> image{};
  std::optional<Container> container{};

  [[nodiscard]] bool is_plain() const { return !container; }
  [[nodiscard]] uint64_t frames() const { return container ? container->info().frames : 1; }
};

// Opens a JPEG 2000 file or a container, and sets `input.held_bytes`. A level of a DICOM slide brings the others with
// it, unless it was found in a folder, where they are inputs too.
OpenedInput OpenAny(Input& input, const ContainerLimits& limits);
// Likewise, but it looks for no further codestream of a JPEG 2000 file, and for no other file of a DICOM slide.
OpenedInput OpenAlone(Input& input, const ContainerLimits& limits);

// Opens a picture file, or one of raw samples.
imageio::ByteSource BytesOf(Input& input, const std::optional<imageio::RawFormat>& raw);

// Asks the system to start reading all of the file.
void Prefetch(const Input& input);

}  // namespace j2k::cli
