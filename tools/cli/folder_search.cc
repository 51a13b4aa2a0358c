#include "tools/cli/folder_search.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "tools/cli/console.h"
#include "tools/imageio/unfinished_files.h"

namespace j2k::cli {
namespace {

namespace fs = std::filesystem;

class FolderSearch {
 public:
  FolderSearch(const fs::path& top, FileTest wanted, Inputs& inputs) : top_(top), wanted_(wanted), inputs_(inputs) {}

  // Links wait until the real folders are done, so that a file that can be reached both ways keeps its own name.
  void Run() {
    NoteFoldersAbove();
    folders_.insert(fs::path());
    while (!folders_.empty() || !links_.empty()) {
      std::set<fs::path>& waiting = folders_.empty() ? links_ : folders_;
      Enter(waiting.extract(waiting.begin()).value());
    }
  }

 private:
  void NoteFoldersAbove() {
    std::error_code unknown;
    for (fs::path folder = fs::canonical(top_, unknown); folder.has_relative_path();) {
      folder = folder.parent_path();
      if (const auto identity = IdentityOf(folder)) above_.insert(*identity);
    }
  }

  void Enter(const fs::path& name) {
    const fs::path folder = name.empty() ? top_ : top_ / name;
    if (const auto identity = IdentityOf(folder)) {
      if (!name.empty() && above_.contains(*identity)) {
        return PrintWarning(folder, "this link is not followed, as it leads to a folder above " + top_.string());
      }
      if (const auto [earlier, added] = searched_.emplace(*identity, folder); !added) {
        return PrintWarning(folder,
                            "this link is not followed, as its files are taken from " + earlier->second.string());
      }
    }
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      Take(*entry, name / entry->path().filename());
    }
    if (error) {
      inputs_.files.push_back({.path = folder, .name = name, .failure = "cannot list the folder: " + error.message()});
    }
  }

  // What cannot be examined, such as a link that leads nowhere, is taken for an input, and so gets its error.
  void Take(const fs::directory_entry& entry, const fs::path& name) {
    std::error_code error;
    const fs::file_status status = entry.status(error);
    if (fs::is_directory(status)) {
      (entry.is_symlink(error) ? links_ : folders_).insert(name);
    } else if (!fs::is_other(status) && !imageio::IsUnfinishedFile(name) && (error || wanted_(entry.path()))) {
      inputs_.files.push_back({.path = entry.path(), .name = name, .found_in_folder = true});
    } else {
      ++inputs_.ignored;
    }
  }

  const fs::path& top_;
  FileTest wanted_;
  Inputs& inputs_;
  std::set<FileIdentity> above_;
  std::map<FileIdentity, fs::path> searched_;
  std::set<fs::path> folders_;  // These two hold the names, within `top_`, of what is still to be searched.
  std::set<fs::path> links_;
};

}  // namespace

std::optional<FileIdentity> IdentityOf(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileIdentity(status.st_dev, status.st_ino);
}

void SearchFolder(const fs::path& folder, FileTest wanted, Inputs& inputs) {
  const auto first = std::ssize(inputs.files);
  FolderSearch(folder, wanted, inputs).Run();
  std::ranges::sort(inputs.files.begin() + first, inputs.files.end(), {}, &Input::name);
}

}  // namespace j2k::cli
