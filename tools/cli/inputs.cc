#include "tools/cli/inputs.h"

#include <fcntl.h>

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "tools/cli/folder_search.h"
#include "tools/cli/input_stream.h"
#include "tools/imageio/error.h"
#include "tools/imageio/file_handle.h"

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
  return start.starts_with(kJp2Signature) || start.starts_with(kSocAndSiz) ||
         (start.size() >= 8 && start.substr(4, 4) == "jp2c");  // A sample of Motion JPEG 2000 is a bare box (T.802).
}

// A file that cannot be read passes too.
bool StartPasses(const fs::path& path, size_t bytes, bool (*test)(std::span<const uint8_t>)) {
  try {
    return test(imageio::ReadBytes(path, bytes));
  } catch (const imageio::Error&) {
    return true;
  }
}

bool ReadIfPiped(Input& input, const StreamRule& rule) {
  if (input.failure.empty() && !input.piped && IsStream(input.path)) {
    try {
      input.piped = TakeStream(input.path, rule);
    } catch (const imageio::Error& error) {
      input.failure = error.what();
    }
  }
  if (!input.failure.empty()) throw imageio::Error(input.failure);
  return input.piped != nullptr;
}

// A decode holds the file's bytes, and tables for each resolution of each tile and for each code-block. That is so
// however small the picture that it gives.
uint64_t EstimateHeldBytes(const ImageInfo& info, uint64_t file_bytes) {
  constexpr double kBytesPerResolution = 1024;
  constexpr double kBytesPerBlock = 128;
  constexpr double kMoreThanAnyBatch = 1e15;
  const double tiles = static_cast<double>(info.tiles_across) * info.tiles_down;
  auto bytes = static_cast<double>(file_bytes);
  for (const ComponentInfo& c : info.components) {
    const double blocks = static_cast<double>(c.width) * c.height / (c.block_width * c.block_height);
    bytes += tiles * (c.levels + 1) * kBytesPerResolution + blocks * kBytesPerBlock;
  }
  return static_cast<uint64_t>(std::min(kMoreThanAnyBatch, bytes));
}

// No sample takes more than 4 bytes, and no picture has channels of more than its full size.
StreamRule RuleForRaw(const imageio::RawFormat& raw) {
  const uint64_t per_pixel = uint64_t{4} * std::max(raw.channels, 1U);
  return {.most_bytes = std::min(uint64_t{raw.width} * raw.height, UINT64_MAX / per_pixel) * per_pixel};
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
    const fs::path path = argument == "-" ? kStandardInput : argument;
    if (std::error_code unknown; fs::is_directory(path, unknown)) {
      SearchFolder(path, wanted, inputs);
      inputs.from_folder = true;
    } else {
      inputs.files.push_back({.path = path, .name = path.filename()});
    }
  }
  if (inputs.files.empty()) throw imageio::Error("found no file to work on in " + absl::StrJoin(arguments, ", "));
  return inputs;
}

Image Open(Input& input, const Limits& limits) {
  const bool piped = ReadIfPiped(input, {.starts_right = StartsJpeg2000});
  Image image = imageio::ValueOf(piped ? Image::Open(input.piped, limits) : Image::OpenFile(input.path, limits));
  std::error_code gone;
  const uint64_t size = piped ? input.piped->Size() : fs::file_size(input.path, gone);
  input.held_bytes = EstimateHeldBytes(image.info(), gone ? 0 : size);
  return image;
}

imageio::ByteSource BytesOf(Input& input, const std::optional<imageio::RawFormat>& raw) {
  const bool piped = ReadIfPiped(input, raw ? RuleForRaw(*raw) : StreamRule{.starts_right = imageio::IsPicture});
  return piped ? imageio::ByteSource(input.piped) : imageio::ByteSource::OfFile(input.path);
}

void Prefetch(const Input& input) {
  if (input.piped) return;
  const imageio::FileHandle file(open(input.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file) posix_fadvise(file.get(), 0, 0, POSIX_FADV_WILLNEED);
}

}  // namespace j2k::cli
