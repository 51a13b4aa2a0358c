#include "tools/cli/job_output.h"

#include <vector>

#include "tools/imageio/file_handle.h"

namespace j2k::cli {
namespace {

bool Resumes(const Tasks& tasks) { return tasks.into_folder() && !tasks.force(); }

}  // namespace

size_t DropFinishedTasks(Tasks& tasks, const std::string& recipe) {
  if (!Resumes(tasks)) return 0;
  return std::erase_if(tasks.all(),
                       [&](const Task& task) { return HasOrigin(task.output, OriginOf(task.input.path, recipe)); });
}

JobOutput::JobOutput(const Tasks& tasks, const Task& task, const std::string& recipe)
    : tasks_(tasks), task_(task), origin_(OriginOf(task.input.path, recipe)) {}

void JobOutput::Claim() {
  if (!Resumes(tasks_) || !IdentityOf(task_.output)) return tasks_.Claim(task_.output);
  tasks_.CheckNotInput(task_.output);
  earlier_.emplace(task_.output, task_.input.path);
}

void JobOutput::Take(uint64_t file_size, uint64_t offset, std::span<const uint8_t> bytes) {
  if (earlier_) earlier_->Compare(file_size, offset, bytes);
  if (!earlier_ || earlier_->size() != file_size) Files().WriteAt(0, offset, bytes);
}

void JobOutput::Draft(uint64_t offset, std::span<const uint8_t> bytes) { Files().WriteAt(0, offset, bytes); }

void JobOutput::EndDraft() {
  if (earlier_ && earlier_->Equals(*Reader())) files_.reset();
}

std::shared_ptr<RangeReader> JobOutput::Reader() { return imageio::RangesOf(Handle()); }

bool JobOutput::Commit(Console& console) {
  const imageio::FileHandle output = Handle();
  if (files_) files_->Commit();
  NoteOrigin(output.get(), origin_);
  if (!files_) {
    console.Skip();
  } else if (earlier_) {
    console.Warn(task_.input.path, task_.output.string() + " was cut short, and has been written again");
  }
  return is_new();
}

void JobOutput::Close() {
  files_.reset();
  earlier_.reset();
}

imageio::OutputFiles& JobOutput::Files() {
  if (!files_) files_.emplace(std::vector{task_.output}, tasks_.force() || earlier_.has_value());
  return *files_;
}

imageio::FileHandle JobOutput::Handle() {
  return imageio::Duplicate(files_ ? files_->Descriptor(0) : earlier_.value().descriptor());
}

}  // namespace j2k::cli
