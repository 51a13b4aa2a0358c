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
constexpr size_t kContainerSignatureBytes = 132;

bool HasExtension(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  const bool hidden = path.filename().string().starts_with('.');  // Such as the ._a.jp2 that macOS leaves.
  return !hidden && std::ranges::count(extensions, absl::AsciiStrToLower(path.extension().string())) != 0;
}

bool StartsJpeg2000(std::span<const uint8_t> bytes) {
  const std::string start(bytes.begin(), bytes.end());
  return start.starts_with(kJp2Signature) || start.starts_with(kSocAndSiz) ||
         (start.size() >= 8 && start.substr(4, 4) == "jp2c");  // A sample of Motion JPEG 2000 is a bare box (T.802).
}

// DICOM comes first, as its preamble may be a TIFF's header.
std::optional<ContainerFormat> ContainerStartedBy(std::span<const uint8_t> bytes) {
  const std::string start(bytes.begin(), bytes.end());
  if (start.size() >= kContainerSignatureBytes && start.substr(128, 4) == "DICM") return ContainerFormat::kDicom;
  for (const std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start.starts_with(magic)) return ContainerFormat::kTiff;
  }
  if (start.starts_with("\x06\x0E\x2B\x34\x02\x05")) return ContainerFormat::kMxf;
  return std::nullopt;
}

bool StartsDecodable(std::span<const uint8_t> bytes) { return StartsJpeg2000(bytes) || ContainerStartedBy(bytes); }

std::optional<ContainerFormat> ContainerAt(const fs::path& path) {
  try {
    return ContainerStartedBy(imageio::ReadBytes(path, kContainerSignatureBytes));
  } catch (const imageio::Error&) {
    return std::nullopt;
  }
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

std::shared_ptr<RangeReader> ReaderOf(const Input& input) {
  return input.piped ? input.piped : imageio::ValueOf(OpenFileReader(input.path));
}

uint64_t SizeOfInput(const Input& input) {
  std::error_code gone;
  const uint64_t size = input.piped ? input.piped->Size() : fs::file_size(input.path, gone);
  return gone ? 0 : size;
}

// A failure is thrown if the file is surely JPEG 2000, and else given, as the file may be a container.
Result<Image> OpenImage(Input& input, const Limits& limits) {
  const bool piped = ReadIfPiped(input, {.starts_right = StartsDecodable});
  Result<Image> image = piped ? Image::Open(input.piped, limits) : Image::OpenFile(input.path, limits);
  if (image.ok()) {
    input.held_bytes = EstimateHeldBytes(image->info(), SizeOfInput(input));
  } else if (std::error_code unknown; !fs::is_directory(input.path, unknown)) {
    imageio::ByteSource bytes(ReaderOf(input));
    if (StartsJpeg2000(bytes.Read(0, std::min<uint64_t>(bytes.size(), kJp2Signature.size()))))
      imageio::Check(image.status());
  }
  return image;
}

// A frame holds its share of the file, and tables that take about a byte for every eight pixels.
Container Weighed(Input& input, Container container) {
  const ContainerInfo& info = container.info();
  input.held_bytes = SizeOfInput(input) / info.frames + uint64_t{info.levels[0].width} * info.levels[0].height / 8;
  return container;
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

bool IsTranscodable(const fs::path& path) {
  if (IsJpeg2000(path) || HasExtension(path, {".svs"})) return true;
  const std::optional<ContainerFormat> format = ContainerAt(path);
  return format ? format != ContainerFormat::kMxf && !HoldsNoJpeg2000(path) : HasExtension(path, {".dcm"});
}

bool IsDecodable(const fs::path& path) {
  return IsTranscodable(path) || HasExtension(path, {".mxf"}) || ContainerAt(path) == ContainerFormat::kMxf;
}

bool IsDicomFolder(const fs::path& path) {
  std::error_code error;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator(); entry.increment(error)) {
    std::error_code unknown;
    if (entry->is_regular_file(unknown) && ContainerAt(entry->path()) == ContainerFormat::kDicom) return true;
  }
  return false;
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

OpenedInput OpenAny(Input& input, const ContainerLimits& limits) {
  const Result<Image> image = OpenImage(input, limits.codestream);
  Result<Container> container = input.piped || input.found_in_folder ? Container::Open(ReaderOf(input), limits)
                                                                     : Container::OpenFile(input.path, limits);
  if (!image.ok()) return {.container = Weighed(input, imageio::ValueOf(std::move(container)))};
  // If what follows the first codestream is damaged, decoding that one warns of it.
  if (container.status().code() == StatusCode::kLimitExceeded) imageio::Check(container.status());
  if (!container.ok() || container->info().frames == 1) return {.image = *image};
  return {.image = *image, .container = Weighed(input, *std::move(container))};
}

OpenedInput OpenAlone(Input& input, const ContainerLimits& limits) {
  if (const Result<Image> image = OpenImage(input, limits.codestream); image.ok()) return {.image = *image};
  const Container container = imageio::ValueOf(Container::Open(ReaderOf(input), limits));
  input.held_bytes = SizeOfInput(input);
  return {.container = container};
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
