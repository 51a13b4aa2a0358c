// Folders of codestreams.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "j2k/j2k.hpp"

namespace j2k::bench {

using Bytes = std::span<const uint8_t>;

struct Workload {
  std::string name;
  std::filesystem::path folder;
  std::vector<std::filesystem::path> files;  // Those that begin as JPEG 2000 files do, by name.

  [[nodiscard]] size_t TotalSize() const;
  // Reads the files back to back into `memory`, which holds TotalSize() bytes.
  [[nodiscard]] std::vector<Bytes> Load(std::span<uint8_t> memory) const;
};

Workload ReadWorkload(const std::filesystem::path& folder);

// `root` itself and each folder in it, where they hold any codestream.
std::vector<Workload> FindWorkloads(const std::filesystem::path& root);

uint64_t SampleCount(const PictureInfo& picture);
bool HasFloats(const ImageInfo& info);
// By its first file. A file that cannot be opened has none.
bool HasFloats(const Workload& workload);
bool IsSubsampled(const ImageInfo& info);

}  // namespace j2k::bench
