#include "tools/cli/inputs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "tools/imageio/error.h"
#include "tools/imageio/reader.h"

namespace j2k::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::string_view kJp2Signature = "\0\0\0\x0CjP  \r\n\x87\n"sv;
constexpr std::string_view kSocAndSiz = "\xFF\x4F\xFF\x51"sv;

bool HasJpeg2000Name(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {".j2c", ".j2k", ".jhc", ".jp2", ".jpc", ".jpf", ".jph", ".jpx"};
  const bool hidden = path.filename().string().starts_with('.');  // Such as the ._a.jp2 that macOS leaves.
  return !hidden && std::ranges::count(kExtensions, absl::AsciiStrToLower(path.extension().string())) != 0;
}

void AddFolder(const fs::path& folder, FileTest wanted, Inputs& inputs) {
  const auto first = std::ssize(inputs.files);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    std::error_code unknown;
    if (entry.is_directory(unknown)) continue;
    if (!fs::is_other(entry.path(), unknown) && wanted(entry.path())) {
      inputs.files.push_back({.path = entry.path(), .name = entry.path().lexically_relative(folder)});
    } else {
      ++inputs.ignored;
    }
  }
  std::ranges::sort(inputs.files.begin() + first, inputs.files.end(), {}, &Input::name);
  inputs.from_folder = true;
}

}  // namespace

bool IsJpeg2000(const fs::path& path) {
  if (HasJpeg2000Name(path)) return true;
  try {
    const std::vector<uint8_t> bytes = imageio::ReadBytes(path, kJp2Signature.size());
    const std::string start(bytes.begin(), bytes.end());
    return start.starts_with(kJp2Signature) || start.starts_with(kSocAndSiz);
  } catch (const imageio::Error&) {
    return true;
  }
}

Inputs FindInputs(const std::vector<std::string>& arguments, FileTest wanted) {
  Inputs inputs;
  for (const std::string& argument : arguments) {
    const fs::path path = argument == "-" ? "/dev/stdin" : argument;
    if (std::error_code unknown; fs::is_directory(path, unknown)) {
      AddFolder(path, wanted, inputs);
    } else {
      inputs.files.push_back({.path = path, .name = path.filename()});
    }
  }
  if (inputs.files.empty()) throw imageio::Error("found no file to work on in " + absl::StrJoin(arguments, ", "));
  return inputs;
}

Image Open(Input& input, const Limits& limits) {
  if (std::error_code unknown; !input.piped && fs::is_other(input.path, unknown)) {
    input.piped = imageio::ReadBytes(input.path);
  }
  return imageio::ValueOf(input.piped ? Image::Open(*input.piped, limits) : Image::OpenFile(input.path, limits));
}

void Prefetch(const Input& input) {
  if (input.piped) return;
  const int descriptor = open(input.path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_WILLNEED);
  close(descriptor);
}

}  // namespace j2k::cli
