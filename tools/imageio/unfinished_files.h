// The hidden files that stand in for outputs until those are whole, and seeing to it that none stays behind.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <vector>

#include "tools/imageio/file_handle.h"

namespace j2k::imageio {

// Makes every signal that would end the process remove the unfinished files first, and turns SIGXFSZ and SIGPIPE into
// write errors. Call it once, before any thread is started.
void RemoveUnfinishedFilesOnSignals();

// Tells whether the name is that of an unfinished file, of this program or of j2k.dask.
bool IsUnfinishedFile(const std::filesystem::path& path);

// The hidden files of one result, each beside its target. Their names follow from the first target's, so a later run
// finds what SIGKILL or a power cut has left without listing the folder. A run shows that it is alive by a lock on the
// first file, which is made first and goes last.
class UnfinishedFiles {
 public:
  // Removes what runs that have died left for these targets.
  explicit UnfinishedFiles(std::vector<std::filesystem::path> targets);
  UnfinishedFiles(const UnfinishedFiles&) = delete;
  UnfinishedFiles& operator=(const UnfinishedFiles&) = delete;
  // Removes the files that have not been renamed.
  ~UnfinishedFiles();

  // Makes all the files, empty. It throws Error, as the next two do.
  void Create(const std::function<mode_t(size_t file)>& mode_of);
  // In place of that, gives a hidden name to a file that has none.
  void Adopt(FileHandle nameless);
  // Renames every file to its target. If one fails, the targets that did not exist before are removed again.
  void Rename(bool overwrite);

  // The first file, which stays open.
  [[nodiscard]] int first() const { return first_.get(); }
  [[nodiscard]] std::filesystem::path NameOf(size_t file) const { return NameOf(file, slot_); }

 private:
  [[nodiscard]] std::filesystem::path NameOf(size_t file, size_t slot) const;
  [[nodiscard]] bool RemoveIfAbandoned(size_t slot) const;
  void Enrol();
  [[noreturn]] void Fail(size_t file, int number) const;

  std::vector<std::filesystem::path> targets_;
  FileHandle first_;
  size_t slot_ = 0;   // Runs that write one target at the same time take different slots.
  size_t count_ = 0;  // So many files, from the first, have their hidden names.
};

// Opens a file in the folder of `target` that has no name, and so cannot outlive the process. The handle is empty where
// the system has no such files.
FileHandle OpenNameless(const std::filesystem::path& target, mode_t mode);
// Gives 0 or an errno, which is EEXIST if the name is taken.
int NameNameless(int descriptor, const std::filesystem::path& name);

// The folder that holds `path`, which for a bare name is ".".
std::filesystem::path FolderOf(const std::filesystem::path& path);

}  // namespace j2k::imageio
