#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_join.h"
#include "tools/imageio/error.h"
#include "tools/imageio/png_decoder.h"
#include "tools/imageio/profiles.h"
#include "tools/imageio/readers.h"
#include "tools/imageio/text.h"
#include "tools/imageio/tiff_metadata.h"

namespace j2k::imageio {
namespace {

// The pixels of a file that is not interlaced, or of one pass of Adam7.
struct PngPass {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t dx = 1;
  uint32_t dy = 1;
};

constexpr PngPass kAdam7[] = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                              {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};

// How many of the places `first`, `first + step` and so on lie before `end`.
uint32_t PlacesBefore(uint32_t end, uint32_t first, uint32_t step) { return (end + step - 1 - first) / step; }

// The ancillary chunks that libpng has left alone. Each is taken once, so that those left over can be named.
class PngChunks {
 public:
  explicit PngChunks(const PngDecoder& decoder) {
    png_unknown_chunkp chunks = nullptr;
    const int count = png_get_unknown_chunks(decoder.png(), decoder.info(), &chunks);
    for (const png_unknown_chunk& chunk : std::span(chunks, count)) {
      chunks_.emplace(reinterpret_cast<const char*>(chunk.name), std::span(chunk.data, chunk.size));
    }
  }

  // Gives no bytes if the chunk is absent. One whose size lies outside the range is left over.
  std::span<const uint8_t> Take(const std::string& name, size_t least = 0, size_t most = SIZE_MAX) {
    const auto found = chunks_.find(name);
    if (found == chunks_.end() || found->second.size() < least || found->second.size() > most) return {};
    return chunks_.extract(found).mapped();
  }

  [[nodiscard]] std::vector<std::string> LeftOver() const {
    std::vector<std::string> names;
    names.reserve(chunks_.size());
    for (const auto& [name, bytes] : chunks_) names.push_back(name);
    return names;
  }

 private:
  std::map<std::string, std::span<const uint8_t>> chunks_;
};

Colorimetry TakeColorimetry(PngChunks& chunks) {
  constexpr double kUnit = 100000;
  Colorimetry colorimetry;
  if (const auto gamma = chunks.Take("gAMA", 4, 4); !gamma.empty() && png_get_uint_32(gamma.data()) != 0) {
    colorimetry.gamma = kUnit / png_get_uint_32(gamma.data());
  }
  if (const auto points = chunks.Take("cHRM", 32, 32); !points.empty()) {
    const auto point = [&](size_t i) {
      return Chromaticity{png_get_uint_32(&points[8 * i]) / kUnit, png_get_uint_32(&points[8 * i + 4]) / kUnit};
    };
    colorimetry.primaries = {point(0), point(1), point(2), point(3)};
  }
  return colorimetry;
}

class PngReader final : public Reader {
 public:
  explicit PngReader(ByteSource file) : Reader(std::move(file)) {
    const std::unique_ptr<PngDecoder> decoder = PngDecoder::ForChunks(source_, Warner());
    PngChunks chunks(*decoder);
    ReadChannels(*decoder, chunks);
    ReadSignificantBits(chunks);
    ReadColors(*decoder, chunks);
    ReadDensity(*decoder);
    ReadTexts(*decoder);
    ReadOtherChunks(chunks);
    if (decoder->bytes_after_end() != 0) WarnOfRest(decoder->bytes_after_end());
  }

  void Fill(Raster& raster) override {
    const PictureInfo& picture = header_.picture;
    const Region& area = raster.area();
    uint64_t rows_before = 0;
    PngDecoder* decoder = nullptr;
    for (size_t p = 0; p < passes_.size(); ++p) {
      const PngPass& pass = passes_[p];
      const uint32_t width = PlacesBefore(picture.width, pass.x, pass.dx);
      if (width == 0) continue;
      const uint32_t end = PlacesBefore(area.y + area.height, pass.y, pass.dy);
      for (uint32_t row = PlacesBefore(area.y, pass.y, pass.dy); row < end; ++row) {
        decoder = &DecoderBefore(rows_before + row, {area.x, area.height == picture.height ? 0 : p});
        raster.Put({.x = pass.x, .y = pass.y + row * pass.dy, .step = pass.dx}, decoder->ReadRow(rows_before + row),
                   width, storage_);
      }
      rows_before += PlacesBefore(picture.height, pass.y, pass.dy);
    }
    if (decoder != nullptr && decoder->rows_read() == rows_before) decoder->ReadEnd();
  }

  void Rest() override {
    decoders_.clear();
    Reader::Rest();
  }

 private:
  using ColumnAndPass = std::pair<uint32_t, size_t>;

  PngDecoder::Warn Warner() {
    return [this](const std::string& message) {
      const bool of_profile = message.starts_with("iCCP");
      if (!of_profile) Warn("the PNG has a fault: " + message);
      if (of_profile) profile_fault_ = message;
    };
  }

  // Rows can be decoded only in order. Each column of parts and each pass therefore has a decoder of its own, which
  // goes on with the part below. One decoder does for all the passes of a part that is as tall as the picture.
  PngDecoder& DecoderBefore(uint64_t row, ColumnAndPass slot) {
    constexpr size_t kMostDecoders = 8 * std::size(kAdam7);
    if (decoders_.size() == kMostDecoders && !decoders_.contains(slot)) decoders_.erase(std::prev(decoders_.end()));
    std::unique_ptr<PngDecoder>& decoder = decoders_[slot];
    if (!decoder || decoder->rows_read() > row) decoder = PngDecoder::ForRows(source_, Warner());
    return *decoder;
  }

  void ReadChannels(const PngDecoder& decoder, PngChunks& chunks) {
    ChannelInfo channel{.width = png_get_image_width(decoder.png(), decoder.info()),
                        .height = png_get_image_height(decoder.png(), decoder.info()),
                        .depth = png_get_bit_depth(decoder.png(), decoder.info())};
    storage_ = {.bits = channel.depth, .per_pixel = png_get_channels(decoder.png(), decoder.info())};
    CheckRoom(source_.size(), kMaxDeflateRatio, {channel.width, channel.height, storage_.per_pixel, storage_.bits});
    if (png_get_interlace_type(decoder.png(), decoder.info()) != PNG_INTERLACE_NONE) {
      passes_.assign(std::begin(kAdam7), std::end(kAdam7));
    }
    working_bytes_ = 3 * passes_.size() * storage_.Bytes(channel.width);  // libpng holds two rows, and we hold one.
    const int type = png_get_color_type(decoder.png(), decoder.info());
    bool has_alpha = (type & PNG_COLOR_MASK_ALPHA) != 0;
    if (type == PNG_COLOR_TYPE_PALETTE) {
      channel.depth = 8;
      ReadPalette(decoder, chunks.Take("tRNS"));
      has_alpha = storage_.entry_size == 4;
    } else if (!has_alpha) {
      const std::span<const uint8_t> key = chunks.Take("tRNS", 2 * storage_.per_pixel, 2 * storage_.per_pixel);
      for (size_t at = 0; at < key.size(); at += 2) {
        storage_.clear_color.push_back(png_get_uint_16(&key[at]) & ((1 << storage_.bits) - 1));
      }
      has_alpha = !key.empty();
    }
    Describe(channel, (type & PNG_COLOR_MASK_COLOR) != 0 ? ColorSpace::kSrgb : ColorSpace::kGray,
             std::vector(has_alpha ? 1 : 0, ChannelRole::kAlpha));
  }

  void ReadPalette(const PngDecoder& decoder, std::span<const uint8_t> alphas) {
    png_colorp colors = nullptr;
    int count = 0;
    png_get_PLTE(decoder.png(), decoder.info(), &colors, &count);
    if (count == 0) throw Error("the PNG lacks its palette");
    storage_.entry_size = alphas.empty() ? 3 : 4;
    for (int i = 0; i < count; ++i) {
      storage_.palette.insert(storage_.palette.end(), {colors[i].red, colors[i].green, colors[i].blue});
      if (!alphas.empty()) storage_.palette.push_back(i < std::ssize(alphas) ? alphas[i] : 255);
    }
  }

  // An alpha channel that tRNS gives has no entry, and takes that of the first colour.
  void ReadSignificantBits(PngChunks& chunks) {
    const std::vector<ChannelInfo>& channels = header_.picture.channels;
    const size_t entries = storage_.palette.empty() ? storage_.per_pixel : 3;
    const std::span<const uint8_t> bits = chunks.Take("sBIT", entries, entries);
    if (bits.empty() || std::ranges::min(bits) == 0 || std::ranges::max(bits) > channels[0].depth) return;
    header_.significant_bits.assign(bits.begin(), bits.end());
    header_.significant_bits.resize(channels.size(), bits[0]);
  }

  // PNG 4.3 gives the order: cICP overrules iCCP, that overrules sRGB, and that overrules gAMA and cHRM.
  void ReadColors(const PngDecoder& decoder, PngChunks& chunks) {
    const bool gray = header_.picture.color_space == ColorSpace::kGray;
    const Colorimetry colorimetry = TakeColorimetry(chunks);
    const bool is_srgb = !chunks.Take("sRGB").empty() || StandsForSrgb(colorimetry, gray);
    const std::span<const uint8_t> profile = ProfileIn(decoder);
    if (const auto codes = chunks.Take("cICP", 4, 4); !codes.empty()) {
      const Cicp cicp{.primaries = codes[0], .transfer = codes[1], .full_range = codes[3] != 0};
      if (!profile.empty() && !std::ranges::equal(profile, ProfileOf(cicp, gray))) {
        Warn("the ICC profile is left out, as the code points of cICP overrule it");
      }
      if (cicp == Cicp()) return;
      header_.picture.color_space = ColorSpace::kCicp;
      header_.picture.cicp = cicp;
    } else if (!profile.empty()) {
      SetProfile(profile);
    } else if (!is_srgb && !TakeProfile(ProfileOf(colorimetry, gray), header_)) {
      Warn("the gamma and primaries of gAMA and cHRM are impossible, and are left out");
    }
  }

  std::span<const uint8_t> ProfileIn(const PngDecoder& decoder) {
    png_charp name = nullptr;
    png_bytep profile = nullptr;
    png_uint_32 size = 0;
    int method = 0;
    if (png_get_iCCP(decoder.png(), decoder.info(), &name, &method, &profile, &size) == 0 && !profile_fault_.empty()) {
      Warn("the ICC profile is left out (" + profile_fault_ + ")");
    } else if (profile_fault_.ends_with("CRC error")) {
      Warn("the PNG has a fault: " + profile_fault_);
    }
    return {profile, size};
  }

  void ReadDensity(const PngDecoder& decoder) {
    png_uint_32 x = 0;
    png_uint_32 y = 0;
    int unit = PNG_RESOLUTION_UNKNOWN;
    png_get_pHYs(decoder.png(), decoder.info(), &x, &y, &unit);
    SetDensity({.x = static_cast<double>(x), .y = static_cast<double>(y)}, unit == PNG_RESOLUTION_METER);
  }

  void ReadTexts(const PngDecoder& decoder) {
    png_textp texts = nullptr;
    const int count = png_get_text(decoder.png(), decoder.info(), &texts, nullptr);
    Metadata& metadata = header_.metadata;
    for (const png_text& entry : std::span(texts, count)) {
      const std::string_view text = entry.text;
      if (entry.key == kPngXmpKeyword && metadata.xmp.empty()) {
        metadata.xmp.assign(text.begin(), text.end());
      } else if (!text.empty()) {
        const bool is_utf8 = entry.compression >= PNG_ITXT_COMPRESSION_NONE;
        metadata.texts.push_back({Latin1ToUtf8(entry.key), is_utf8 ? std::string(text) : Latin1ToUtf8(text)});
      }
    }
  }

  void ReadOtherChunks(PngChunks& chunks) {
    Metadata& metadata = header_.metadata;
    const std::span<const uint8_t> exif = chunks.Take("eXIf");
    metadata.exif.assign(exif.begin(), exif.end());
    DropExifPrefix(metadata.exif);
    if (!chunks.Take("acTL").empty()) Warn("the file is animated, and only its first picture is read");
    // These are hints for showing or decoding this very file, and the time at which it was saved.
    for (const char* name : {"bKGD", "hIST", "sPLT", "iDOT", "tIME"}) chunks.Take(name);
    if (const std::vector<std::string> names = chunks.LeftOver(); !names.empty()) {
      metadata.others.push_back("unknown or damaged PNG chunks (" + absl::StrJoin(names, ", ") + ")");
    }
  }

  Storage storage_;
  std::vector<PngPass> passes_ = {PngPass()};
  std::map<ColumnAndPass, std::unique_ptr<PngDecoder>> decoders_;
  std::string profile_fault_;
};

}  // namespace

std::unique_ptr<Reader> OpenPng(ByteSource file) { return std::make_unique<PngReader>(std::move(file)); }

}  // namespace j2k::imageio
