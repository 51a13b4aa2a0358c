// Files that appear whole or not at all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace j2k::imageio {

// Makes SIGINT, SIGTERM and SIGHUP remove every unfinished output before they end the process, and turns SIGXFSZ and
// SIGPIPE into write errors. Call it once, before any thread is started.
void RemoveUnfinishedFilesOnSignals();

// Throws unless `path` is free, or is a plain file and `overwrite` is set.
void CheckReplaceable(const std::filesystem::path& path, bool overwrite);

// The files of one result. Each is written under a temporary name in its own folder; Commit() renames them all, and
// without it they are removed. At most one is open at a time, so there may be thousands.
class OutputFiles {
 public:
  // Checks every name before it creates anything.
  OutputFiles(const std::vector<std::filesystem::path>& paths, bool overwrite);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  void WriteAt(size_t file, uint64_t offset, std::span<const uint8_t> bytes);
  // Writes after the last byte that has been written.
  void Append(size_t file, std::span<const uint8_t> bytes);
  void Append(size_t file, std::string_view text);
  // For a library that does its own writing. Valid until another file is used.
  int Descriptor(size_t file);
  // Throws the error for a write to `file` that failed with this errno.
  [[noreturn]] void Fail(size_t file, int number) const;

  void Commit();

 private:
  struct File {
    std::filesystem::path path;
    std::filesystem::path temporary{};  // Empty before the file is created, and once it is renamed.
    bool replaces = false;
    uint64_t size = 0;
  };

  void Create(size_t file);
  void Close();
  void Rename(size_t file);

  std::vector<File> files_;
  bool overwrite_;
  size_t open_file_ = 0;
  int descriptor_ = -1;
};

}  // namespace j2k::imageio
