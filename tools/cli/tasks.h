// Pairing each input with its output.
#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tools/cli/commands.h"
#include "tools/cli/folder_search.h"
#include "tools/cli/inputs.h"

namespace j2k::cli {

struct Task {
  Input input;
  std::filesystem::path output;
};

// The kinds of file that a command reads and writes.
struct FileKinds {
  FileTest is_input;
  // The one name of the format that this extension stands for, or nothing if the command cannot write it.
  std::string (*output_format)(const std::string& extension);
  std::string output_extensions;  // For messages.
  // If set, a folder needs no --format, as this names each output; and inputs that are the outputs of others, from an
  // earlier run, are left out.
  std::function<std::filesystem::path(std::filesystem::path name)> rename{};
  // If set, a lone folder that passes is one input when the output is one file.
  FileTest is_one_input = nullptr;
};

// For FileKinds::output_format: "JPH", "JP2", "JPX", "codestream" or nothing.
std::string EncodedFormatName(const std::string& extension);
// Throws UsageError if the extension is for the other coder.
FileFormat EncodedFormat(const std::string& extension, Coder coder);

class Tasks {
 public:
  // Throws UsageError if the format is unclear, or if two inputs would get one name.
  Tasks(const ConversionOptions& options, const FileKinds& kinds);

  [[nodiscard]] std::vector<Task>& all() { return tasks_; }
  [[nodiscard]] bool into_folder() const { return into_folder_; }
  [[nodiscard]] bool force() const { return force_; }
  [[nodiscard]] bool to_standard_output() const { return to_standard_output_; }
  // Where a report such as that of --timings goes: to standard output, unless the file does.
  [[nodiscard]] std::ostream& report_stream() const;
  // It is empty if the outputs keep their inputs' kinds, or FileKinds::rename has named the outputs.
  [[nodiscard]] const std::string& extension() const { return extension_; }
  [[nodiscard]] size_t ignored() const { return ignored_; }

  // Guards a file that the command reads besides its tasks' inputs, so that no output replaces it.
  void AddInputFile(const std::filesystem::path& file);
  // Throws if `file` may not be written, and else makes its folder if OUT is one.
  void Claim(const std::filesystem::path& file) const;
  // Likewise, for names that are made up on the way, and so may meet. One thread at a time may call it.
  void ClaimOnce(const std::filesystem::path& file);
  // Throws if `file` is an input, under any name.
  void CheckNotInput(const std::filesystem::path& file) const;

 private:
  std::vector<Task> tasks_;
  std::string extension_;
  size_t ignored_ = 0;
  bool into_folder_ = false;
  bool to_standard_output_;
  bool force_;
  std::set<FileIdentity> input_files_;
  std::set<std::string> claimed_;
  // The inputs that were left out because they lie where outputs go. They may be the user's own, so --force spares
  // them.
  std::set<FileIdentity> left_out_;
};

}  // namespace j2k::cli
