#include "tools/imageio/reader.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/text.h"
#include "tools/imageio/tiff.h"

namespace j2k::imageio {
namespace {

constexpr std::string_view kSpace = " \t\r\n\v\f";

// Walks the text at the start of a file.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  // Takes `word` if it comes next, after white space and comments.
  bool Take(std::string_view word) {
    SkipSpace();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  uint32_t Number(const char* what, uint32_t least, uint32_t most) {
    SkipSpace();
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    const std::optional<uint32_t> value = ParseNumber<uint32_t>(digits);
    if (!value || *value < least || *value > most) {
      throw Error(absl::StrCat(what, " is missing, or not from ", least, " to ", most));
    }
    rest_.remove_prefix(digits.size());
    return *value;
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  void SkipSpace() {
    while (!rest_.empty() && (rest_[0] == '#' || kSpace.find(rest_[0]) != std::string_view::npos)) {
      rest_.remove_prefix(rest_[0] == '#' ? std::min(rest_.find_first_of("\r\n"), rest_.size()) : 1);
    }
  }

  std::string_view rest_;
};

Picture EmptyPicture(const ChannelInfo& channel, size_t count) {
  return {.channels = std::vector(count, channel), .planes = std::vector<std::vector<int32_t>>(count)};
}

Picture ReadSamples(std::string_view body, const ChannelInfo& channel, size_t count, bool big_endian) {
  const Packing packing{.bytes = BytesFor(channel.depth), .big_endian = big_endian};
  const uint64_t pixels = uint64_t{channel.width} * channel.height;
  if (pixels > body.size() / (count * packing.bytes)) throw Error("the file is truncated");
  Picture picture = EmptyPicture(channel, count);
  Unpack({reinterpret_cast<const uint8_t*>(body.data()), pixels * count * packing.bytes}, packing, channel.is_signed,
         picture.planes);
  return picture;
}

Picture ReadPgx(std::string_view file) {
  // A sample can look like white space, so the header ends at its first line feed and no later.
  const size_t end = file.find('\n');
  if (end == std::string_view::npos) throw Error("the file is truncated");
  Scanner line(file.substr(2, end - 2));
  const bool big_endian = line.Take("ML");
  if (!big_endian && !line.Take("LM")) throw Error("the byte order is neither ML nor LM");
  ChannelInfo channel{.is_signed = !line.Take("+") && line.Take("-")};
  channel.depth = line.Number("the depth", 1, channel.is_signed ? 32 : 31);
  channel.width = line.Number("the width", 0, UINT32_MAX);
  channel.height = line.Number("the height", 0, UINT32_MAX);
  return ReadSamples(file.substr(end + 1), channel, 1, big_endian);
}

Picture ReadPnm(std::string_view file, size_t count, bool ascii) {
  Scanner text(file.substr(2));
  ChannelInfo channel;
  channel.width = text.Number("the width", 1, UINT32_MAX);
  channel.height = text.Number("the height", 1, UINT32_MAX);
  const uint32_t max_value = text.Number("the maximum value", 1, 65535);
  channel.depth = std::bit_width(max_value);
  if (ascii) {
    Picture picture = EmptyPicture(channel, count);
    for (uint64_t i = 0; i < uint64_t{channel.width} * channel.height; ++i) {
      for (auto& plane : picture.planes) plane.push_back(static_cast<int32_t>(text.Number("a sample", 0, max_value)));
    }
    return picture;
  }
  // One white-space character ends the header. CR LF counts as one where the length of the file says so.
  const std::string_view rest = text.rest();
  const uint64_t size = uint64_t{channel.width} * channel.height * count * BytesFor(channel.depth);
  const size_t gap = rest.starts_with("\r\n") && rest.size() - 2 >= size ? 2 : 1;
  return ReadSamples(rest.substr(std::min(gap, rest.size())), channel, count, true);
}

Picture ReadByContent(const std::filesystem::path& path, std::string_view file) {
  const std::string_view magic = file.substr(0, 2);
  if (magic == "PG") return ReadPgx(file);
  if (magic == "P2" || magic == "P5") return ReadPnm(file, 1, magic == "P2");
  if (magic == "P3" || magic == "P6") return ReadPnm(file, 3, magic == "P3");
  if (magic == "II" || magic == "MM") return ReadTiff(path);
  throw Error("it is not a PGX, PGM, PPM or TIFF file");
}

}  // namespace

std::vector<uint8_t> ReadBytes(const std::filesystem::path& path, size_t limit) {
  constexpr size_t kBytesPerRead = size_t{1} << 18;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) ThrowSystemError("cannot read " + path.string(), errno);
  std::vector<uint8_t> bytes;
  while (bytes.size() < limit && std::feof(file.get()) == 0) {
    const size_t start = bytes.size();
    bytes.resize(start + std::min(kBytesPerRead, limit - start));
    bytes.resize(start + std::fread(&bytes[start], 1, bytes.size() - start, file.get()));
    if (std::ferror(file.get()) != 0) ThrowSystemError("cannot read " + path.string(), errno);
  }
  return bytes;
}

Picture ReadPicture(const std::filesystem::path& path) {
  const std::vector<uint8_t> bytes = ReadBytes(path);
  try {
    return ReadByContent(path, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  } catch (const Error& error) {
    throw Error("cannot read " + path.string() + ": " + error.what());
  }
}

}  // namespace j2k::imageio
