#include "tools/cli/tasks.h"

#include <sys/stat.h>

#include <map>

#include "absl/strings/ascii.h"
#include "tools/imageio/error.h"
#include "tools/imageio/output_files.h"

namespace j2k::cli {
namespace {

namespace fs = std::filesystem;

std::optional<std::pair<uint64_t, uint64_t>> IdentityOf(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair<uint64_t, uint64_t>(status.st_dev, status.st_ino);
}

// The end of a name like 1.2.840.113619, as DICOM has them, or like frame.0001, is not an extension.
fs::path WithExtension(fs::path name, const std::string& extension) {
  if (name.extension().string().find_first_not_of(".0123456789") != std::string::npos) name.replace_extension();
  return name += extension;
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

std::string OutputExtension(const ConversionOptions& options, const FileKinds& kinds, bool into_folder) {
  const std::string choices = ": one of " + kinds.output_extensions;
  if (into_folder && options.format.empty() && kinds.rename) return "";
  if (into_folder && options.format.empty()) throw UsageError("to write into a folder, give --format" + choices);
  const std::string extension = into_folder ? options.format : fs::path(options.output).extension().string();
  if (kinds.output_format(extension).empty()) {
    throw UsageError((into_folder ? "--format" : "the extension of " + options.output) + " must name a format" +
                     choices);
  }
  return extension.starts_with('.') ? extension : "." + extension;
}

void DropEarlierOutputs(std::vector<Task>& tasks) {
  std::set<std::pair<uint64_t, uint64_t>> outputs;
  for (const Task& task : tasks) {
    if (const auto output = IdentityOf(task.output); output && output != IdentityOf(task.input.path))
      outputs.insert(*output);
  }
  std::erase_if(tasks, [&](const Task& task) {
    const auto input = outputs.empty() ? std::nullopt : IdentityOf(task.input.path);
    return input && outputs.contains(*input);
  });
}

void CheckDistinct(const std::vector<Task>& tasks) {
  std::map<fs::path, const Task*> by_output;
  for (const Task& task : tasks) {
    if (const auto [earlier, added] = by_output.emplace(task.output, &task); !added) {
      throw UsageError(earlier->second->input.path.string() + " and " + task.input.path.string() +
                       " would both be written to " + task.output.string());
    }
  }
}

}  // namespace

std::string EncodedFormatName(const std::string& extension) {
  std::string name = absl::AsciiStrToUpper(extension.substr(extension.starts_with('.') ? 1 : 0));
  if (name == "JPH" || name == "JP2") return name;
  return name == "JHC" || name == "J2C" || name == "J2K" || name == "JPC" ? "codestream" : "";
}

FileFormat EncodedFormat(const std::string& extension, Coder coder) {
  const std::string name = EncodedFormatName(extension);
  if (name == "JP2" && coder == Coder::kHt)
    throw UsageError("a .jp2 file may not hold HTJ2K; write .jph, or give --coder classic");
  if (name == "JPH" && coder != Coder::kHt) throw UsageError("a .jph file is for HTJ2K; the classic coder writes .jp2");
  if (name == "codestream") return FileFormat::kCodestream;
  return coder == Coder::kHt ? FileFormat::kJph : FileFormat::kJp2;
}

Tasks::Tasks(const ConversionOptions& options, const FileKinds& kinds) : force_(options.force) {
  if (options.output.empty()) throw UsageError("-o needs a name");
  Inputs inputs = FindInputs(options.inputs, kinds.is_input);
  ignored_ = inputs.ignored;
  into_folder_ = OutputIsFolder(options, kinds, inputs.from_folder || inputs.files.size() > 1);
  extension_ = OutputExtension(options, kinds, into_folder_);
  for (Input& input : inputs.files) {
    if (const auto identity = force_ ? IdentityOf(input.path) : std::nullopt) input_files_.insert(*identity);
    fs::path output = options.output;
    if (into_folder_) output /= extension_.empty() ? kinds.rename(input.name) : WithExtension(input.name, extension_);
    tasks_.push_back({.input = std::move(input), .output = std::move(output)});
  }
  if (kinds.rename) DropEarlierOutputs(tasks_);
  CheckDistinct(tasks_);
}

void Tasks::Claim(const fs::path& file) const {
  imageio::CheckReplaceable(file, force_);
  if (const auto identity = IdentityOf(file); identity && input_files_.contains(*identity)) {
    throw imageio::Error(file.string() + " is an input, and is not replaced");
  }
  std::error_code error;
  if (into_folder_) fs::create_directories(file.parent_path(), error);
  if (error) imageio::ThrowSystemError("cannot make the folder " + file.parent_path().string(), error.value());
}

}  // namespace j2k::cli
