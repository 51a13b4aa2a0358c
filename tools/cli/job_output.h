// The one file that a job of `encode` or `transcode` writes, which an earlier run may have written already.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "tools/cli/console.h"
#include "tools/cli/earlier_output.h"
#include "tools/cli/tasks.h"
#include "tools/imageio/output_files.h"

namespace j2k::cli {

// Removes the tasks whose outputs carry a note that they are done, and gives their number.
size_t DropFinishedTasks(Tasks& tasks, const std::string& recipe);

// Its functions throw imageio::Error. Only a run into a folder, without --force, looks at earlier outputs.
class JobOutput {
 public:
  // Make it before the input is read. `recipe` is as OriginOf takes it.
  JobOutput(const Tasks& tasks, const Task& task, const std::string& recipe);

  // Throws if the output may not be written.
  void Claim();

  // Takes a part of a file whose size is known. Nothing is written if the earlier output has these bytes.
  void Take(uint64_t file_size, uint64_t offset, std::span<const uint8_t> bytes);
  // In place of Take, for a file whose size is known only at its end, and whose parts may be written twice.
  void Draft(uint64_t offset, std::span<const uint8_t> bytes);
  void EndDraft();

  // The rest are for a file that is whole. It is new unless the earlier output equals it.
  [[nodiscard]] bool is_new() const { return files_.has_value(); }
  [[nodiscard]] std::shared_ptr<RangeReader> Reader();
  // Gives the file its name, or tells the console that it is skipped. It gives is_new().
  bool Commit(Console& console);

  // Lets go of both files, and removes a new one that has not been committed.
  void Close();

 private:
  imageio::OutputFiles& Files();
  imageio::FileHandle Handle();

  const Tasks& tasks_;
  const Task& task_;
  std::string origin_;
  std::optional<EarlierOutput> earlier_;
  std::optional<imageio::OutputFiles> files_;
};

}  // namespace j2k::cli
