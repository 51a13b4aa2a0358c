// The formats that are bare samples after at most a few lines of text: PBM, PGM, PPM, PAM, PGX and raw.
#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/readers.h"
#include "tools/imageio/scanner.h"

namespace j2k::imageio {
namespace {

// Rows of binary samples, in one plane or several.
class PlainReader : public Reader {
 public:
  using Reader::Reader;

  void Fill(Raster& raster) override {
    const std::vector<ChannelInfo>& channels = header_.picture.channels;
    Storage storage = storage_;
    std::vector<uint8_t> row;
    uint64_t plane = body_;
    for (size_t c = 0; c < channels.size(); c += storage.per_pixel) {
      if (c == 1 && paired_chroma_) storage.per_pixel = 2;
      const uint64_t pitch = storage.Bytes(channels[c].width);
      const Region area = raster.AreaOf(c);
      const uint32_t left = area.x / 8 * 8;  // This pixel starts on a byte.
      const uint32_t pixels = area.x + area.width - left;
      row.resize(storage.Bytes(pixels));
      for (uint32_t y = area.y; y < area.y + area.height && pixels != 0; ++y) {
        source_.Read(plane + y * pitch + storage.Bytes(left), row);
        raster.Put({left, y, c}, row.data(), pixels, storage);
      }
      plane += pitch * channels[c].height;
    }
  }

 protected:
  // The channels have been described. Returns the bytes that they take.
  uint64_t SetStorage(bool big_endian) {
    const std::vector<ChannelInfo>& channels = header_.picture.channels;
    storage_.bits = static_cast<uint32_t>(8 * BytesFor(channels[0].depth));
    storage_.big_endian = big_endian;
    storage_.is_signed = channels[0].is_signed;
    storage_.per_pixel = layout_ == Layout::kPlanar ? 1 : channels.size();
    return SampleCount(header_.picture) * BytesFor(channels[0].depth);
  }

  // Starts after the two characters of the signature.
  Scanner HeaderScanner() { return {source_, MarkBytes(source_.Peek(0, kSignatureBytes)) + 2}; }

  void SetBody(uint64_t offset, uint64_t size) {
    if (source_.size() - offset < size) throw Error(kTruncated);
    body_ = offset;
    CheckEnd(offset + size);
  }

  void CheckEnd(uint64_t end) {
    if (!Scanner(source_, end).Word().empty()) WarnOfRest(source_.size() - end);
  }

  Storage storage_;
  bool paired_chroma_ = false;
  uint64_t body_ = 0;  // The offset of the first sample.
};

class NetpbmReader : public PlainReader {
 public:
  using PlainReader::PlainReader;

 protected:
  // `text` has read the header's last word.
  void Start(ChannelInfo channel, ColorSpace space, std::span<const ChannelRole> extras, const Scanner& text) {
    channel.depth = std::bit_width(max_value_);
    CheckRoom(text.rest(), 1, {channel.width, channel.height, ColorCount(ModelOf(space)) + extras.size()});
    Describe(channel, space, extras);
    if (!text.comments().empty()) header_.metadata.texts.push_back({.text = text.comments()});
    if (std::has_single_bit(max_value_ + 1)) return;
    Warn(absl::StrCat("the maximum value of ", max_value_, " is not kept: the samples stay as they are, as ",
                      channel.depth, "-bit numbers"));
  }

  uint32_t max_value_ = 1;
};

class PnmReader final : public NetpbmReader {
 public:
  explicit PnmReader(ByteSource file) : NetpbmReader(std::move(file)) {
    Scanner text = HeaderScanner();
    const char kind = source_.Peek(text.offset() - 1, 1).at(0);
    ascii_ = kind <= '3';
    bitmap_ = kind == '1' || kind == '4';
    ChannelInfo channel;
    channel.width = text.Number("the width", 1, UINT32_MAX);
    channel.height = text.Number("the height", 1, UINT32_MAX);
    if (!bitmap_) max_value_ = text.Number("the maximum value", 1, 65535);
    Start(channel, kind == '3' || kind == '6' ? ColorSpace::kSrgb : ColorSpace::kGray, {}, text);
    uint64_t size = SetStorage(true);
    if (ascii_) {
      CheckRoom(text.rest(), 1, {SampleCount(header_.picture), 8});
      body_ = next_offset_ = text.offset();
      return;
    }
    if (bitmap_) {
      storage_ = {.bits = 1, .palette = InvertingPalette(1, false)};
      size = storage_.Bytes(channel.width) * channel.height;
    }
    SetBody(text.Body(size), size);
  }

  void Fill(Raster& raster) override {
    if (!ascii_) return PlainReader::Fill(raster);
    const Region& area = raster.area();
    const bool goes_on = area.y >= next_row_;
    Scanner text(source_, goes_on ? next_offset_ : body_);
    std::vector<int32_t> pixel(storage_.per_pixel);
    for (uint32_t y = goes_on ? next_row_ : 0; y < area.y + area.height; ++y) {
      for (uint32_t x = 0; x < header_.picture.width; ++x) {
        for (int32_t& sample : pixel) {
          sample = static_cast<int32_t>(bitmap_ ? 1 - text.Bit() : text.Number("a sample", 0, max_value_));
        }
        raster.Put({x, y}, pixel, storage_);
      }
    }
    next_row_ = area.y + area.height;
    next_offset_ = text.offset();
    if (next_row_ == header_.picture.height) CheckEnd(next_offset_);
  }

 private:
  bool ascii_ = false;
  bool bitmap_ = false;
  // Samples in text can be read only in order. These say where the last read ended.
  uint32_t next_row_ = 0;
  uint64_t next_offset_ = 0;
};

class PamReader final : public NetpbmReader {
 public:
  explicit PamReader(ByteSource file) : NetpbmReader(std::move(file)) {
    Scanner text = HeaderScanner();
    max_value_ = 0;
    for (std::string key = text.Word(); key != "ENDHDR"; key = text.Word()) TakeLine(key, text);
    if (channel_.width == 0 || channel_.height == 0 || count_ == 0 || max_value_ == 0) {
      throw Error("the header lacks one of WIDTH, HEIGHT, DEPTH and MAXVAL");
    }
    const ColorSpace space = Space();
    std::vector<ChannelRole> extras(count_ - ColorCount(ModelOf(space)), ChannelRole::kUnspecified);
    if (type_.ends_with("_ALPHA") && !extras.empty() && count_ > 1) {
      (space == ColorSpace::kUnspecified ? extras.back() : extras.front()) = ChannelRole::kAlpha;
    }
    Start(channel_, space, extras, text);
    const uint64_t size = SetStorage(true);
    SetBody(text.Body(size), size);
  }

 private:
  void TakeLine(const std::string& key, Scanner& text) {
    if (key == "WIDTH") {
      channel_.width = text.Number("the width", 1, UINT32_MAX);
    } else if (key == "HEIGHT") {
      channel_.height = text.Number("the height", 1, UINT32_MAX);
    } else if (key == "DEPTH") {
      count_ = text.Number("the number of channels", 1, kMaxChannels);
    } else if (key == "MAXVAL") {
      max_value_ = text.Number("the maximum value", 1, 65535);
    } else if (key == "TUPLTYPE") {
      const uint64_t start = text.offset();
      text.SkipLine();
      type_ = Scanner(source_, start, text.offset()).Word();
    } else {
      throw Error(key.empty() ? kTruncated : "'" + key.substr(0, 20) + "' is not a line of a PAM header");
    }
  }

  [[nodiscard]] ColorSpace Space() const {
    if (type_.starts_with("GRAYSCALE") || type_.starts_with("BLACKANDWHITE")) return ColorSpace::kGray;
    if (type_.starts_with("RGB") && count_ >= 3) return ColorSpace::kSrgb;
    return type_.starts_with("CMYK") && count_ >= 4 ? ColorSpace::kCmyk : ColorSpace::kUnspecified;
  }

  ChannelInfo channel_;
  uint32_t count_ = 0;
  std::string type_;
};

class PgxReader final : public PlainReader {
 public:
  explicit PgxReader(ByteSource file) : PlainReader(std::move(file)) {
    // A sample can look like white space, so the header ends at the end of its line and no later.
    Scanner text = HeaderScanner();
    const uint64_t start = text.offset();
    text.SkipLine();
    if (text.rest() == 0) throw Error(kTruncated);
    const uint64_t end = text.offset();
    Scanner line(source_, start, end);
    const bool big_endian = line.Take("ML");
    if (!big_endian && !line.Take("LM")) throw Error("the byte order is neither ML nor LM");
    ChannelInfo channel{.is_signed = !line.Take("+") && line.Take("-")};
    channel.depth = line.Number("the depth", 1, 32);
    channel.width = line.Number("the width", 0, UINT32_MAX);
    channel.height = line.Number("the height", 0, UINT32_MAX);
    CheckRoom(source_.size(), 1, {channel.width, channel.height});
    Describe(channel, ColorSpace::kGray);
    SetBody(end + (source_.Peek(end, 2) == "\r\n" ? 2 : 1), SetStorage(big_endian));
  }
};

class RawReader final : public PlainReader {
 public:
  RawReader(ByteSource file, const RawFormat& format) : PlainReader(std::move(file)) {
    paired_chroma_ = format.paired_chroma;
    layout_ = format.layout;
    Describe({.width = format.width,
              .height = format.height,
              .depth = format.depth,
              .is_signed = format.is_signed || format.is_float,
              .is_float = format.is_float},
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
    if (!countable || size != source_.size()) {
      throw Error(absl::StrCat("the file has ", source_.size(), " bytes, but raw samples of that description take ",
                               countable ? absl::StrCat(size) : "far more"));
    }
  }
};

}  // namespace

std::unique_ptr<Reader> OpenPnm(ByteSource file) { return std::make_unique<PnmReader>(std::move(file)); }

std::unique_ptr<Reader> OpenPam(ByteSource file) { return std::make_unique<PamReader>(std::move(file)); }

std::unique_ptr<Reader> OpenPgx(ByteSource file) { return std::make_unique<PgxReader>(std::move(file)); }

std::unique_ptr<Reader> OpenRaw(ByteSource file, const RawFormat& format) {
  return std::make_unique<RawReader>(std::move(file), format);
}

}  // namespace j2k::imageio
