// Files that appear whole or not at all, are on the disk when they do, and keep the access of those that they replace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tools/imageio/file_handle.h"
#include "tools/imageio/unfinished_files.h"

namespace j2k::imageio {

// As the one path of a result, this stands for descriptor 1, which gets the file's bytes once they are all there.
inline constexpr char kStandardOutput[] = "/dev/stdout";

// Throws unless `path` is free, or is a plain file and `overwrite` is set.
void CheckReplaceable(const std::filesystem::path& path, bool overwrite);

// Makes the folder and those above it, so that they outlast a power cut. Throws Error.
void MakeFolders(const std::filesystem::path& folder);

// The files of one result. Each is written in its own folder with no name, or else with a hidden one. Commit() names
// them all, and without it they are removed. At most two are open at a time, so there may be thousands. A path that is
// a symbolic link stands for the file that it leads to.
class OutputFiles {
 public:
  // Takes the bytes of a file in order, once they are all there.
  using Receiver = std::function<void(std::span<const uint8_t> bytes)>;

  // Checks every name before it creates anything. With a `receiver` there is one path, which only messages use.
  OutputFiles(const std::vector<std::filesystem::path>& paths, bool overwrite, Receiver receiver = nullptr);

  void WriteAt(size_t file, uint64_t offset, std::span<const uint8_t> bytes);
  // Writes after the last byte that has been written.
  void Append(size_t file, std::span<const uint8_t> bytes);
  void Append(size_t file, std::string_view text);
  // Gives the open file, to a library that does its own writing. It is valid until another file is used.
  int Descriptor(size_t file);
  // Throws the error for a write to `file` that failed with this errno.
  [[noreturn]] void Fail(size_t file, int number) const;

  void Commit();

 private:
  void Create();
  void Settle(size_t file);
  void Name();
  void HandOver();
  void Check(size_t file, int number) const;

  std::vector<std::filesystem::path> paths_;
  std::vector<uint64_t> sizes_;
  bool overwrite_;
  bool to_standard_output_;
  Receiver receiver_;
  bool created_ = false;
  std::optional<UnfinishedFiles> hidden_;
  FileHandle nameless_;  // The only file, while it has no name.
  FileHandle later_;     // The file after the first that was used last, which is number `later_index_`.
  size_t later_index_ = 0;
};

}  // namespace j2k::imageio
