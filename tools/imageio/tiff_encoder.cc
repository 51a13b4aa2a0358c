// TIFF with uncompressed strips of interleaved samples, which follow the directory.
#include <tiff.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "tools/imageio/encoder.h"
#include "tools/imageio/profiles.h"
#include "tools/imageio/tiff_metadata.h"

namespace j2k::imageio {
namespace {

constexpr uint64_t kStripBytes = uint64_t{1} << 18;

uint64_t RowBytes(const PictureInfo& picture) {
  return (uint64_t{picture.width} * picture.channels.size() * StoredDepth(picture) + 7) / 8;
}

// TIFF has a name for two encodings of Lab: its own, and T.42's, which is also the default of JPX.
std::optional<uint16_t> LabPhotometric(const Header& header) {
  const uint32_t depth = StoredDepth(header.picture);
  const auto fills = [&](const ChannelInfo& channel) { return channel.depth == depth; };
  if (depth > 16 || AnySigned(header.picture) ||
      !std::ranges::all_of(std::span(header.picture.channels).first(3), fills)) {
    return std::nullopt;
  }
  const LabEncoding lab = LabEncodingOf(header);
  if (!WhiteOf(lab.illuminant)) return std::nullopt;
  // The range of TIFF's a* and b* is 255 at 8 bits and 256 at 16, and files give either at both depths.
  const bool has_tiff_range = lab.range == TiffLabEncoding(8).range || lab.range == TiffLabEncoding(16).range;
  if (depth >= 8 && has_tiff_range && lab.offset == TiffLabEncoding(depth).offset) return PHOTOMETRIC_CIELAB;
  const LabEncoding itu = LabEncodingOf({.picture = {.channels = header.picture.channels}});
  return lab.range == itu.range && lab.offset == itu.offset ? std::optional<uint16_t>(PHOTOMETRIC_ITULAB)
                                                            : std::nullopt;
}

struct Colors {
  uint16_t photometric = PHOTOMETRIC_MINISBLACK;
  size_t count = 1;
};

Colors ColorsOf(const Header& header) {
  const size_t channels = header.picture.channels.size();
  switch (ModelOf(header)) {
    case ColorModel::kRgb:
      return {PHOTOMETRIC_RGB, 3};
    case ColorModel::kCmyk:
      return {PHOTOMETRIC_SEPARATED, 4};
    case ColorModel::kLab:
      if (const auto photometric = LabPhotometric(header)) return {*photometric, 3};
      return {};
    case ColorModel::kNone:
      return channels == 3 || channels == 4 ? Colors{PHOTOMETRIC_RGB, 3} : Colors{};
    default:
      return {};
  }
}

uint16_t ExtraSampleKind(ChannelRole role) {
  if (role == ChannelRole::kAlpha) return EXTRASAMPLE_UNASSALPHA;
  return role == ChannelRole::kPremultipliedAlpha ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNSPECIFIED;
}

class TiffEncoder final : public Encoder {
 public:
  TiffEncoder(const Header& header, OutputFiles& files)
      : header_(header), files_(files), depth_(StoredDepth(header.picture)), colors_(ColorsOf(header)) {
    left_out_ = AddMetadata(header.metadata, page_);
    SetSamples();
    SetColors();
    SetDensity();
    files.Append(0, WithStrips());
  }

  void Write(const Band& band) override {
    std::vector<uint8_t> rows;
    std::vector<uint8_t> row;
    for (uint32_t y = 0; y < band[0].height; ++y) {
      row.clear();
      PackRow(band, y, {.bytes = BytesFor(depth_)}, row);
      if (depth_ < 8) PackBits(depth_, row);
      if (colors_.photometric == PHOTOMETRIC_CIELAB) MakeChromaSigned(row);
      rows.insert(rows.end(), row.begin(), row.end());
      if (rows.size() < kStripBytes && y + 1 < band[0].height) continue;
      files_.Append(0, rows);
      rows.clear();
    }
  }

 private:
  void Set(uint16_t tag, uint16_t type, double value, size_t count = 1) {
    page_.entries[tag] = TiffEntry::OfNumbers(type, std::vector(count, value));
  }

  void SetSamples() {
    const PictureInfo& picture = header_.picture;
    const size_t channels = picture.channels.size();
    Set(TIFFTAG_IMAGEWIDTH, TIFF_LONG, picture.width);
    Set(TIFFTAG_IMAGELENGTH, TIFF_LONG, picture.height);
    Set(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, static_cast<double>(channels));
    Set(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, depth_, channels);
    const int integers = AnySigned(picture) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
    Set(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, AnyFloat(picture) ? SAMPLEFORMAT_IEEEFP : integers, channels);
    Set(TIFFTAG_PLANARCONFIG, TIFF_SHORT, PLANARCONFIG_CONTIG);
    Set(TIFFTAG_COMPRESSION, TIFF_SHORT, COMPRESSION_NONE);
    // libtiff refuses a file whose channels differ in this tag, and alpha is scaled to fill the samples.
    const bool has_scaled_alpha = !header_.bare_numbers && std::ranges::any_of(picture.channels, IsAlpha);
    if (!AnySigned(picture) && CommonDepth(picture) < depth_ && depth_ <= 16 && !has_scaled_alpha) {
      Set(TIFFTAG_MAXSAMPLEVALUE, TIFF_SHORT, static_cast<double>(GreatestValue(CommonDepth(picture))), channels);
    }
  }

  void SetColors() {
    Set(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, colors_.photometric);
    if (colors_.photometric == PHOTOMETRIC_SEPARATED) Set(TIFFTAG_INKSET, TIFF_SHORT, INKSET_CMYK);
    std::vector<double> extras;
    for (const ChannelInfo& channel : std::span(header_.picture.channels).subspan(colors_.count)) {
      extras.push_back(ExtraSampleKind(channel.role));
    }
    page_.entries[TIFFTAG_EXTRASAMPLES] = TiffEntry::OfNumbers(TIFF_SHORT, extras);
    const std::vector<uint8_t> profile = ProfileOf(header_);
    page_.entries[TIFFTAG_ICCPROFILE] = TiffEntry::OfBytes(TIFF_UNDEFINED, profile);
    if (header_.picture.cicp && profile.empty()) left_out_.emplace_back("the colour space's H.273 code points");
    if (ModelOf(header_) != ColorModel::kLab) return;
    const uint32_t illuminant = LabEncodingOf(header_).illuminant;
    if (!LabPhotometric(header_)) {
      left_out_.emplace_back("this encoding of CIELab (--srgb converts it)");
    } else if (illuminant != LabEncoding().illuminant) {
      const Chromaticity white = WhiteOf(illuminant).value();
      page_.entries[TIFFTAG_WHITEPOINT] = TiffEntry::OfNumbers(TIFF_RATIONAL, {white.x, white.y});
    }
  }

  void SetDensity() {
    if (!header_.density) return;
    const double x = header_.density->x * kMetresPerInch;
    const double y = header_.density->y * kMetresPerInch;
    if (!(std::min(x, y) * UINT32_MAX > 1 && std::max(x, y) < UINT32_MAX)) {
      left_out_.emplace_back("this resolution");
      return;
    }
    Set(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, RESUNIT_INCH);
    Set(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, x);
    Set(TIFFTAG_YRESOLUTION, TIFF_RATIONAL, y);
  }

  // Lists the strips, and gives all of the file that comes before them.
  std::vector<uint8_t> WithStrips() {
    const PictureInfo& picture = header_.picture;
    const bool big = NeedsBigTiff(header_);
    const uint16_t type = big ? TIFF_LONG8 : TIFF_LONG;
    const uint64_t rows = std::clamp<uint64_t>(kStripBytes / RowBytes(picture), 1, picture.height);
    std::vector<double> lengths;
    for (uint64_t y = 0; y < picture.height; y += rows) {
      lengths.push_back(static_cast<double>(std::min(rows, picture.height - y) * RowBytes(picture)));
    }
    Set(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, static_cast<double>(rows));
    page_.entries[TIFFTAG_STRIPOFFSETS] = page_.entries[TIFFTAG_STRIPBYTECOUNTS] = TiffEntry::OfNumbers(type, lengths);
    const size_t start = (SerializeTiff(page_, big).size() + 7) / 8 * 8;
    std::vector<double> offsets(lengths.size());
    std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), static_cast<double>(start));
    page_.entries[TIFFTAG_STRIPOFFSETS] = TiffEntry::OfNumbers(type, offsets);
    std::vector<uint8_t> bytes = SerializeTiff(page_, big);
    bytes.resize(start);
    return bytes;
  }

  // The high byte of a sample is its last.
  void MakeChromaSigned(std::vector<uint8_t>& row) const {
    const size_t bytes = BytesFor(depth_);
    for (size_t pixel = 0; pixel < row.size(); pixel += bytes * header_.picture.channels.size()) {
      row[pixel + 2 * bytes - 1] ^= 0x80;
      row[pixel + 3 * bytes - 1] ^= 0x80;
    }
  }

  const Header& header_;
  OutputFiles& files_;
  uint32_t depth_;
  Colors colors_;
  TiffDirectory page_;
};

}  // namespace

bool NeedsBigTiff(const Header& header) {
  // Every strip but the last is at least half of kStripBytes, and costs 8 bytes in the directory.
  constexpr uint64_t kDirectoryBytes = uint64_t{1} << 20;
  // Exif's values may overlap in their source, and are written out one by one.
  const uint64_t tags = kDirectoryBytes + header.icc_profile.size() + 4 * ByteCount(header.metadata);
  return tags > UINT32_MAX || RowBytes(header.picture) > (UINT32_MAX - tags) / header.picture.height;
}

std::unique_ptr<Encoder> MakeTiffEncoder(const Header& header, OutputFiles& files) {
  return std::make_unique<TiffEncoder>(header, files);
}

}  // namespace j2k::imageio
