// The formats that are bare samples after at most a few lines of text: PBM, PGM, PPM, PAM, PGX and raw.
#include <algorithm>
#include <bit>
#include <optional>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/readers.h"
#include "tools/imageio/text.h"

namespace j2k::imageio {
namespace {

// Walks the text of a file, past white space and comments.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), rest_(text) {}

  // Takes `word` if it comes next.
  bool Take(std::string_view word) {
    SkipSpace();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // Everything up to the next white space or comment.
  std::string_view Word() {
    SkipSpace();
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\r\n\v\f#"));
    rest_.remove_prefix(word.size());
    return word;
  }

  uint32_t Number(const char* what, uint32_t least, uint32_t most) {
    const std::string_view word = Word();
    if (word.empty()) throw Error(absl::StrCat(kTruncated, ": ", what, " is missing"));
    const std::optional<uint32_t> value = ParseNumber<uint32_t>(word);
    if (!value || *value < least || *value > most) {
      throw Error(absl::StrCat(what, " is '", std::string(word.substr(0, 20)), "', not a whole number from ", least,
                               " to ", most));
    }
    return *value;
  }

  // A pixel of a text PBM, which needs no space after it.
  uint32_t Bit() {
    if (Take("0")) return 0;
    return Take("1") ? 1 : Number("a sample", 0, 1);
  }

  void SkipLine() { rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size())); }

  // One white-space character ends a Netpbm header. A comment, blanks or a CR may come before a line feed, which is
  // then the one if the length of the file allows it, or if the lines before end in CR LF too.
  std::string_view Body(uint64_t size) {
    if (rest_.starts_with('#')) SkipLine();
    const std::string_view header = text_.substr(0, text_.size() - rest_.size());
    if (rest_.starts_with("\r\n") && header.find("\r\n") != header.npos) return rest_.substr(2);
    const size_t end = rest_.find_first_not_of(" \t\r");
    const bool ends_line = end != rest_.npos && rest_[end] == '\n' && rest_.size() - end > size;
    return rest_.substr(ends_line ? end + 1 : std::min<size_t>(1, rest_.size()));
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  void SkipSpace() {
    while (!rest_.empty() && (rest_[0] == '#' || kSpace.find(rest_[0]) != std::string_view::npos)) {
      if (rest_[0] == '#') {
        SkipLine();
      } else {
        rest_.remove_prefix(1);
      }
    }
  }

  std::string_view text_;
  std::string_view rest_;
};

// Rows of binary samples, in one plane or several.
class PlainReader : public Reader {
 protected:
  // For channels that have been described. Returns the bytes that they take.
  uint64_t SetStorage(bool big_endian) {
    const std::vector<ChannelInfo>& channels = header_.picture.channels;
    storage_.bits = static_cast<uint32_t>(8 * BytesFor(channels[0].depth));
    storage_.big_endian = big_endian;
    storage_.is_signed = channels[0].is_signed;
    storage_.per_pixel = layout_ == Layout::kPlanar ? 1 : channels.size();
    return SampleCount(header_.picture) * BytesFor(channels[0].depth);
  }

  void SetBody(std::string_view body, uint64_t size) {
    if (body.size() < size) throw Error(kTruncated);
    body_ = body;
    CheckEnd(body.substr(size));
  }

  void CheckEnd(std::string_view rest) {
    if (Scanner(rest).Word().empty()) return;
    warnings_.push_back(
        absl::StrCat("the file goes on for ", rest.size(), " bytes after the picture; they are left out"));
  }

  void Fill(Raster& raster) override {
    const std::vector<ChannelInfo>& channels = header_.picture.channels;
    const auto* row = reinterpret_cast<const uint8_t*>(body_.data());
    for (size_t c = 0; c < channels.size(); c += storage_.per_pixel) {
      const uint32_t width = channels[c].width;
      for (uint32_t y = 0; y < channels[c].height && width != 0; ++y, row += storage_.Bytes(width)) {
        raster.Put({.y = y, .channel = c}, row, width, storage_);
      }
    }
  }

  Storage storage_;
  std::string_view body_;
};

class NetpbmReader : public PlainReader {
 protected:
  // `text` is what follows the header's last word.
  void Start(ChannelInfo channel, ColorSpace space, std::span<const ChannelRole> extras, std::string_view text) {
    channel.depth = std::bit_width(max_value_);
    CheckRoom(text, 1, {channel.width, channel.height, ColorCount(ModelOf(space)) + extras.size()});
    Describe(channel, space, extras);
    if (std::has_single_bit(max_value_ + 1)) return;
    warnings_.push_back(absl::StrCat("the maximum value of ", max_value_,
                                     " is not kept: the samples stay as they are, as ", channel.depth, "-bit numbers"));
  }

  uint32_t max_value_ = 1;
};

class PnmReader final : public NetpbmReader {
 public:
  explicit PnmReader(std::string_view file) : ascii_(file[1] <= '3'), bitmap_(file[1] == '1' || file[1] == '4') {
    Scanner text(file.substr(2));
    ChannelInfo channel;
    channel.width = text.Number("the width", 1, UINT32_MAX);
    channel.height = text.Number("the height", 1, UINT32_MAX);
    if (!bitmap_) max_value_ = text.Number("the maximum value", 1, 65535);
    Start(channel, file[1] == '3' || file[1] == '6' ? ColorSpace::kSrgb : ColorSpace::kGray, {}, text.rest());
    uint64_t size = SetStorage(true);
    if (ascii_) {
      SetText(text.rest());
      return;
    }
    if (bitmap_) {
      storage_ = {.bits = 1, .palette = InvertingPalette(1, false)};
      size = storage_.Bytes(channel.width) * channel.height;
    }
    SetBody(text.Body(size), size);
  }

 private:
  void SetText(std::string_view text) {
    CheckRoom(text, 1, {SampleCount(header_.picture), 8});
    body_ = text;
  }

  void Fill(Raster& raster) override {
    if (!ascii_) return PlainReader::Fill(raster);
    Scanner text(body_);
    std::vector<int32_t> row(header_.picture.width * storage_.per_pixel);
    for (uint32_t y = 0; y < header_.picture.height; ++y) {
      for (int32_t& sample : row) {
        sample = static_cast<int32_t>(bitmap_ ? 1 - text.Bit() : text.Number("a sample", 0, max_value_));
      }
      raster.Put({.y = y}, row, storage_.per_pixel);
    }
    CheckEnd(text.rest());
  }

  bool ascii_;
  bool bitmap_;
};

class PamReader final : public NetpbmReader {
 public:
  explicit PamReader(std::string_view file) {
    Scanner text(file.substr(2));
    max_value_ = 0;
    for (std::string_view key = text.Word(); key != "ENDHDR"; key = text.Word()) TakeLine(key, text);
    if (channel_.width == 0 || channel_.height == 0 || count_ == 0 || max_value_ == 0) {
      throw Error("the header lacks one of WIDTH, HEIGHT, DEPTH and MAXVAL");
    }
    const ColorSpace space = Space();
    std::vector<ChannelRole> extras(count_ - ColorCount(ModelOf(space)), ChannelRole::kUnspecified);
    if (type_.ends_with("_ALPHA") && !extras.empty() && count_ > 1) {
      (space == ColorSpace::kUnspecified ? extras.back() : extras.front()) = ChannelRole::kAlpha;
    }
    Start(channel_, space, extras, text.rest());
    const uint64_t size = SetStorage(true);
    SetBody(text.Body(size), size);
  }

 private:
  void TakeLine(std::string_view key, Scanner& text) {
    if (key == "WIDTH") {
      channel_.width = text.Number("the width", 1, UINT32_MAX);
    } else if (key == "HEIGHT") {
      channel_.height = text.Number("the height", 1, UINT32_MAX);
    } else if (key == "DEPTH") {
      count_ = text.Number("the number of channels", 1, kMaxChannels);
    } else if (key == "MAXVAL") {
      max_value_ = text.Number("the maximum value", 1, 65535);
    } else if (key == "TUPLTYPE") {
      const std::string_view line = text.rest();
      text.SkipLine();
      type_ = Scanner(line.substr(0, line.size() - text.rest().size())).Word();
    } else {
      throw Error(key.empty() ? kTruncated : "'" + std::string(key.substr(0, 20)) + "' is not a line of a PAM header");
    }
  }

  [[nodiscard]] ColorSpace Space() const {
    if (type_.starts_with("GRAYSCALE") || type_.starts_with("BLACKANDWHITE")) return ColorSpace::kGray;
    if (type_.starts_with("RGB") && count_ >= 3) return ColorSpace::kSrgb;
    return type_.starts_with("CMYK") && count_ >= 4 ? ColorSpace::kCmyk : ColorSpace::kUnspecified;
  }

  ChannelInfo channel_;
  uint32_t count_ = 0;
  std::string_view type_;
};

class PgxReader final : public PlainReader {
 public:
  explicit PgxReader(std::string_view file) {
    // A sample can look like white space, so the header ends at the end of its line and no later.
    const size_t end = file.find_first_of("\r\n");
    if (end == std::string_view::npos) throw Error(kTruncated);
    Scanner line(file.substr(2, end - 2));
    const bool big_endian = line.Take("ML");
    if (!big_endian && !line.Take("LM")) throw Error("the byte order is neither ML nor LM");
    ChannelInfo channel{.is_signed = !line.Take("+") && line.Take("-")};
    channel.depth = line.Number("the depth", 1, channel.is_signed ? 32 : 31);
    channel.width = line.Number("the width", 0, UINT32_MAX);
    channel.height = line.Number("the height", 0, UINT32_MAX);
    CheckRoom(file, 1, {channel.width, channel.height});
    Describe(channel, ColorSpace::kGray);
    SetBody(file.substr(end + (file.substr(end, 2) == "\r\n" ? 2 : 1)), SetStorage(big_endian));
  }
};

class RawReader final : public PlainReader {
 public:
  RawReader(std::string_view file, const RawFormat& format) {
    layout_ = format.layout;
    Describe({.width = format.width, .height = format.height, .depth = format.depth, .is_signed = format.is_signed},
             ColorSpace::kUnspecified, std::vector(format.channels, ChannelRole::kUnspecified));
    for (size_t c = 1; c < std::min(format.channels, 3U); ++c) {
      ChannelInfo& channel = header_.picture.channels[c];
      channel.dx = format.dx;
      channel.dy = format.dy;
      channel.width = (format.width - 1) / format.dx + 1;
      channel.height = (format.height - 1) / format.dy + 1;
    }
    const bool countable = uint64_t{format.width} * format.height <= UINT64_MAX / 4 / format.channels;
    const uint64_t size = SetStorage(format.big_endian);
    if (!countable || size != file.size()) {
      throw Error(absl::StrCat("the file has ", file.size(), " bytes, but raw samples of that description take ",
                               countable ? absl::StrCat(size) : "far more"));
    }
    body_ = file;
  }
};

}  // namespace

std::unique_ptr<Reader> OpenPnm(std::string_view file) { return std::make_unique<PnmReader>(file); }

std::unique_ptr<Reader> OpenPam(std::string_view file) { return std::make_unique<PamReader>(file); }

std::unique_ptr<Reader> OpenPgx(std::string_view file) { return std::make_unique<PgxReader>(file); }

std::unique_ptr<Reader> OpenRaw(std::span<const uint8_t> file, const RawFormat& format) {
  return std::make_unique<RawReader>(std::string_view(reinterpret_cast<const char*>(file.data()), file.size()), format);
}

}  // namespace j2k::imageio
