#include "tools/cli/inputs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::string_view kJp2Signature = "\0\0\0\x0CjP  \r\n\x87\n"sv;
constexpr std::string_view kSocAndSiz = "\xFF\x4F\xFF\x51"sv;

bool HasExtension(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  const bool hidden = path.filename().string().starts_with('.');  // Such as the ._a.jp2 that macOS leaves.
  return !hidden && std::ranges::count(extensions, absl::AsciiStrToLower(path.extension().string())) != 0;
}

bool StartsJpeg2000(std::span<const uint8_t> bytes) {
  const std::string start(bytes.begin(), bytes.end());
  return start.starts_with(kJp2Signature) || start.starts_with(kSocAndSiz);
}

// A file that cannot be read passes too.
bool StartPasses(const fs::path& path, size_t bytes, bool (*test)(std::span<const uint8_t>)) {
  try {
    return test(imageio::ReadBytes(path, bytes));
  } catch (const imageio::Error&) {
    return true;
  }
}

bool ReadIfPiped(Input& input) {
  if (std::error_code unknown; !input.piped && fs::is_other(input.path, unknown)) {
    input.piped = imageio::ReadBytes(input.path);
  }
  return input.piped.has_value();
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
  return HasExtension(path, {".j2c", ".j2k", ".jhc", ".jp2", ".jpc", ".jpf", ".jph", ".jpx"}) ||
         StartPasses(path, kJp2Signature.size(), StartsJpeg2000);
}

bool IsPicture(const fs::path& path) {
  return HasExtension(path, {".pam", ".pbm", ".pgm", ".pgx", ".png", ".pnm", ".ppm", ".tif", ".tiff"}) ||
         StartPasses(path, imageio::kSignatureBytes, imageio::IsPicture);
}

bool HasRawName(const fs::path& path) { return HasExtension(path, {".raw", ".rawl", ".yuv"}); }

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
  return imageio::ValueOf(ReadIfPiped(input) ? Image::Open(*input.piped, limits) : Image::OpenFile(input.path, limits));
}

imageio::ByteSource BytesOf(Input& input) {
  return ReadIfPiped(input) ? imageio::ByteSource(*input.piped) : imageio::ByteSource::OfFile(input.path);
}

InputBytes::InputBytes(Input& input) {
  imageio::ByteSource source = BytesOf(input);
  bytes_ = source.Read(0, source.size());
}

void Prefetch(const Input& input) {
  if (input.piped) return;
  const int descriptor = open(input.path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_WILLNEED);
  close(descriptor);
}

}  // namespace j2k::cli
