#include "tools/cli/tasks.h"

#include <unistd.h>

#include <iostream>
#include <map>

#include "absl/strings/ascii.h"
#include "tools/imageio/error.h"
#include "tools/imageio/output_files.h"

namespace j2k::cli {
namespace {

namespace fs = std::filesystem;

// A socket may be both standard input and standard output, and loses nothing by that.
std::optional<FileIdentity> IdentityOfPlainFile(const fs::path& path) {
  std::error_code unknown;
  return fs::is_regular_file(path, unknown) ? IdentityOf(path) : std::nullopt;
}

void CheckNotAmong(const std::set<FileIdentity>& inputs, const fs::path& file) {
  if (const auto identity = IdentityOf(file); identity && inputs.contains(*identity)) {
    throw imageio::Error(file.string() + " is an input, and is not replaced");
  }
}

// The end of a name like 1.2.840.113619, as DICOM has them, or like frame.0001, is not an extension.
fs::path WithExtension(fs::path name, const std::string& extension) {
  if (name.extension().string().find_first_not_of(".0123456789") != std::string::npos) name.replace_extension();
  return name += extension;
}

bool NamesFile(const ConversionOptions& options, const FileKinds& kinds) {
  const fs::path output = options.output;
  std::error_code unknown;
  return !fs::is_directory(output, unknown) && !kinds.output_format(output.extension()).empty();
}

bool OutputIsFolder(const ConversionOptions& options, const FileKinds& kinds, bool several) {
  const fs::path output = options.output;
  if (std::error_code unknown; !output.has_filename() || fs::is_directory(output, unknown)) return true;
  const std::string named = kinds.output_format(output.extension());
  if (named.empty()) return several || !options.format.empty();
  if (several) throw UsageError("with several inputs, -o names a folder and --format picks the format");
  if (!options.format.empty() && kinds.output_format(options.format) != named) {
    throw UsageError("--format " + options.format + " contradicts the extension of " + options.output);
  }
  return false;
}

void CheckStandardOutput(bool several) {
  if (several) throw UsageError("standard output takes one file; with several inputs, -o names a folder");
  if (isatty(STDOUT_FILENO) != 0) throw UsageError("standard output is a terminal; send it to a file or a pipe");
}

// `nameless` says what the output is, if it has no extension to go by.
std::string OutputExtension(const ConversionOptions& options, const FileKinds& kinds, const std::string& nameless) {
  const std::string choices = ": one of " + kinds.output_extensions;
  const bool by_flag = !nameless.empty();
  if (by_flag && options.format.empty() && kinds.rename) return "";
  if (by_flag && options.format.empty()) throw UsageError("to write " + nameless + ", give --format" + choices);
  const std::string extension = by_flag ? options.format : fs::path(options.output).extension().string();
  if (kinds.output_format(extension).empty()) {
    throw UsageError((by_flag ? "--format" : "the extension of " + options.output) + " must name a format" + choices);
  }
  return extension.starts_with('.') ? extension : "." + extension;
}

// Gives the one spelling of the place that `path` leads to, whether or not a file is there.
fs::path PlaceOf(const fs::path& path) {
  std::error_code error;
  const fs::path place = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : place;
}

// Leaves out the inputs that lie where the outputs of other inputs go, and gives their identities.
std::set<FileIdentity> DropEarlierOutputs(std::vector<Task>& tasks) {
  std::map<FileIdentity, const fs::path*> outputs;
  for (const Task& task : tasks) {
    if (const auto output = IdentityOf(task.output); output && output != IdentityOf(task.input.path))
      outputs.emplace(*output, &task.output);
  }
  std::set<FileIdentity> dropped;
  if (outputs.empty()) return dropped;
  std::vector<Task> kept;
  for (const Task& task : tasks) {
    const auto input = IdentityOf(task.input.path);
    const auto output = input ? outputs.find(*input) : outputs.end();
    // A link to an earlier output is an input in its own right.
    if (output != outputs.end() && output->second->filename() == task.input.path.filename() &&
        IdentityOf(imageio::FolderOf(*output->second)) == IdentityOf(imageio::FolderOf(task.input.path))) {
      dropped.insert(*input);
    } else {
      kept.push_back(task);
    }
  }
  tasks = std::move(kept);
  return dropped;
}

void CheckDistinct(const std::vector<Task>& tasks) {
  std::map<std::string, const Task*> by_output;
  for (const Task& task : tasks) {
    if (!task.input.failure.empty()) continue;
    if (const auto [earlier, added] = by_output.emplace(PlaceOf(task.output), &task); !added) {
      throw UsageError(earlier->second->input.path.string() + " and " + task.input.path.string() +
                       " would both be written to " + task.output.string());
    }
  }
}

}  // namespace

std::string EncodedFormatName(const std::string& extension) {
  std::string name = absl::AsciiStrToUpper(extension.substr(extension.starts_with('.') ? 1 : 0));
  if (name == "JPH" || name == "JP2") return name;
  if (name == "JPX" || name == "JPF") return "JPX";
  return name == "JHC" || name == "J2C" || name == "J2K" || name == "JPC" ? "codestream" : "";
}

FileFormat EncodedFormat(const std::string& extension, Coder coder) {
  const std::string name = EncodedFormatName(extension);
  if (name == "JP2" && coder == Coder::kHt)
    throw UsageError("a .jp2 file may not hold HTJ2K; write .jph, or give --coder classic");
  if (name == "JPH" && coder != Coder::kHt) throw UsageError("a .jph file is for HTJ2K; the classic coder writes .jp2");
  if (name == "codestream") return FileFormat::kCodestream;
  if (name == "JPX") return FileFormat::kJpx;
  return coder == Coder::kHt ? FileFormat::kJph : FileFormat::kJp2;
}

Tasks::Tasks(const ConversionOptions& options, const FileKinds& kinds)
    : to_standard_output_(options.output == "-" || options.output == imageio::kStandardOutput), force_(options.force) {
  if (options.output.empty()) throw UsageError("-o needs a name");
  const bool one_output = to_standard_output_ || NamesFile(options, kinds);
  const fs::path first = options.inputs.at(0);
  const bool whole_folder =
      one_output && options.inputs.size() == 1 && kinds.is_one_input != nullptr && kinds.is_one_input(first);
  Inputs inputs = whole_folder ? Inputs{.files = {{.path = first, .name = first.filename()}}}
                               : FindInputs(options.inputs, kinds.is_input);
  if (whole_folder) {
    for (const fs::directory_entry& entry : fs::directory_iterator(first)) AddInputFile(entry.path());
  }
  ignored_ = inputs.ignored;
  const bool several = inputs.from_folder || inputs.files.size() > 1;
  if (to_standard_output_) {
    CheckStandardOutput(several);
    extension_ = OutputExtension(options, kinds, "to standard output");
  } else {
    into_folder_ = OutputIsFolder(options, kinds, several);
    extension_ = OutputExtension(options, kinds, into_folder_ ? "into a folder" : "");
  }
  for (Input& input : inputs.files) {
    fs::path output = to_standard_output_ ? imageio::kStandardOutput : options.output;
    if (into_folder_) output /= extension_.empty() ? kinds.rename(input.name) : WithExtension(input.name, extension_);
    tasks_.push_back({.input = std::move(input), .output = std::move(output)});
  }
  if (kinds.rename) left_out_ = DropEarlierOutputs(tasks_);
  for (const Task& task : tasks_) AddInputFile(task.input.path);
  CheckDistinct(tasks_);
}

std::ostream& Tasks::report_stream() const { return to_standard_output_ ? std::cerr : std::cout; }

void Tasks::AddInputFile(const fs::path& file) {
  if (const auto identity = IdentityOfPlainFile(file)) input_files_.insert(*identity);
}

void Tasks::Claim(const fs::path& file) const {
  CheckNotInput(file);
  CheckNotAmong(left_out_, file);
  imageio::CheckReplaceable(file, force_);
  if (into_folder_) imageio::MakeFolders(file.parent_path());
}

void Tasks::ClaimOnce(const fs::path& file) {
  if (!claimed_.insert(file).second) throw imageio::Error(file.string() + " is also the output of another input");
  Claim(file);
}

void Tasks::CheckNotInput(const fs::path& file) const { CheckNotAmong(input_files_, file); }

}  // namespace j2k::cli
