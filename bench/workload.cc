#include "bench/workload.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>
#include <string_view>

namespace j2k::bench {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> SortedEntries(const fs::path& folder) {
  std::vector<fs::path> entries(fs::directory_iterator(folder), fs::directory_iterator{});
  std::ranges::sort(entries);
  return entries;
}

bool IsJpeg2000(const fs::path& path) {
  if (!fs::is_regular_file(path)) return false;
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::array<char, 8> head{};
  file.read(head.data(), head.size());
  const std::string_view text(head.data(), head.size());
  return text.starts_with("\xFF\x4F\xFF\x51") || text.ends_with("jP  ");
}

}  // namespace

size_t Workload::TotalSize() const {
  size_t total = 0;
  for (const fs::path& file : files) total += fs::file_size(file);
  return total;
}

std::vector<Bytes> Workload::Load(std::span<uint8_t> memory) const {
  std::vector<Bytes> loaded;
  for (const fs::path& path : files) {
    const size_t size = fs::file_size(path);
    std::ifstream file(path, std::ios::binary);
    if (size > memory.size() ||
        !file.read(reinterpret_cast<char*>(memory.data()), static_cast<std::streamsize>(size))) {
      throw std::runtime_error("cannot read " + path.string());
    }
    loaded.emplace_back(memory.first(size));
    memory = memory.subspan(size);
  }
  return loaded;
}

Workload ReadWorkload(const fs::path& folder) {
  Workload workload = {.name = folder.filename(), .folder = folder, .files = SortedEntries(folder)};
  std::erase_if(workload.files, [](const fs::path& path) { return !IsJpeg2000(path); });
  return workload;
}

std::vector<Workload> FindWorkloads(const fs::path& root) {
  std::vector<Workload> workloads = {ReadWorkload(fs::canonical(root))};
  for (const fs::path& entry : SortedEntries(root)) {
    if (fs::is_directory(entry)) workloads.push_back(ReadWorkload(entry));
  }
  std::erase_if(workloads, [](const Workload& workload) { return workload.files.empty(); });
  return workloads;
}

uint64_t SampleCount(const PictureInfo& picture) {
  uint64_t samples = 0;
  for (const ChannelInfo& channel : picture.channels) samples += uint64_t{channel.width} * channel.height;
  return samples;
}

bool HasFloats(const ImageInfo& info) { return std::ranges::any_of(info.components, &ComponentInfo::is_float); }

bool HasFloats(const Workload& workload) {
  const Result<Image> image = Image::OpenFile(workload.files.at(0));
  return image.ok() && HasFloats(image->info());
}

bool IsSubsampled(const ImageInfo& info) {
  return std::ranges::any_of(info.components, [](const ComponentInfo& c) { return c.dx * c.dy > 1; });
}

}  // namespace j2k::bench
