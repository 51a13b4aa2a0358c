#include "tools/imageio/tiff.h"

#include <tiffio.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <mutex>

#include "tools/imageio/encoder.h"
#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

constexpr uint64_t kStripBytes = uint64_t{1} << 18;
constexpr uint64_t kMaxSamplesRead = uint64_t{1} << 30;
constexpr double kMetresPerInch = 0.0254;

// libtiff's handlers are per process before version 4.5, so each thread keeps its own last error.
thread_local std::string last_message;
thread_local int last_errno = 0;

void OnError(const char* /*module*/, const char* format, va_list arguments) {
  last_errno = errno;
  char text[256];
  std::vsnprintf(text, sizeof(text), format, arguments);
  last_message = text;
}

void InstallHandlers() {
  static std::once_flag once;
  std::call_once(once, [] {
    TIFFSetErrorHandler(OnError);
    TIFFSetWarningHandler(nullptr);
  });
}

uint64_t RowBytes(const PictureInfo& picture) {
  return (uint64_t{picture.width} * picture.channels.size() * StoredDepth(picture) + 7) / 8;
}

// TIFF has a name for two encodings of unsigned Lab: ICC's, and T.42's, which is also the default of JPX.
std::optional<uint16_t> LabPhotometric(const Header& header) {
  const uint32_t depth = StoredDepth(header.picture);
  const auto fills = [&](const ChannelInfo& channel) { return channel.depth == depth && !channel.is_signed; };
  if (depth > 16 || !std::ranges::all_of(std::span(header.picture.channels).first(3), fills)) return std::nullopt;
  const uint32_t half = 1U << (depth - 1);
  const LabEncoding lab = LabEncodingOf(header);
  if (lab.range == std::array{100U, 255U, 255U} && lab.offset == std::array{0U, half, half}) return PHOTOMETRIC_ICCLAB;
  if (lab.range == std::array{100U, 170U, 200U} && lab.offset == std::array{0U, half, half / 4 * 3}) {
    return PHOTOMETRIC_ITULAB;
  }
  return std::nullopt;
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

// Uncompressed strips of interleaved samples.
class TiffEncoder final : public Encoder {
 public:
  TiffEncoder(const Header& header, OutputFiles& files)
      : header_(header), files_(files), depth_(StoredDepth(header.picture)) {
    InstallHandlers();
    const int descriptor = files.Descriptor(0);
    errno = 0;
    tiff_.reset(TIFFFdOpen(descriptor, "TIFF", NeedsBigTiff(header) ? "w8" : "w"));
    if (!tiff_) Fail();
    SetLayout();
    SetColors();
    SetDensity();
  }

  void Write(const Band& band) override {
    for (uint32_t y = 0; y < band[0].height; ++y) {
      row_.clear();
      PackRow(band, y, {.bytes = BytesFor(depth_)}, row_);
      if (depth_ < 8) PackBits(depth_, row_);
      errno = 0;
      if (TIFFWriteScanline(tiff_.get(), row_.data(), next_row_++, 0) < 0) Fail();
    }
  }

  std::vector<std::string> Finish() override {
    errno = 0;
    if (TIFFFlush(tiff_.get()) == 0) Fail();
    if (ModelOf(header_) != ColorModel::kLab || LabPhotometric(header_)) return {};
    return {"TIFF has no name for this encoding of CIELab, so the channels are unlabelled; --srgb converts them"};
  }

 private:
  [[noreturn]] void Fail() const {
    if (last_errno != 0) files_.Fail(0, last_errno);
    throw Error("cannot make a TIFF: " + last_message);
  }

  template <class... Values>
  void Set(uint32_t tag, Values... values) {
    errno = 0;
    if (TIFFSetField(tiff_.get(), tag, values...) == 0) Fail();
  }

  void SetLayout() {
    const PictureInfo& picture = header_.picture;
    Set(TIFFTAG_IMAGEWIDTH, picture.width);
    Set(TIFFTAG_IMAGELENGTH, picture.height);
    Set(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(picture.channels.size()));
    Set(TIFFTAG_BITSPERSAMPLE, depth_);
    Set(TIFFTAG_SAMPLEFORMAT, AnySigned(picture) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT);
    Set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    Set(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    Set(TIFFTAG_ROWSPERSTRIP,
        static_cast<uint32_t>(std::clamp<uint64_t>(kStripBytes / RowBytes(picture), 1, picture.height)));
    if (!AnySigned(picture) && CommonDepth(picture) < depth_ && depth_ <= 16) {
      Set(TIFFTAG_MAXSAMPLEVALUE, (1 << CommonDepth(picture)) - 1);
    }
  }

  void SetColors() {
    const Colors colors = ColorsOf(header_);
    Set(TIFFTAG_PHOTOMETRIC, colors.photometric);
    if (colors.photometric == PHOTOMETRIC_SEPARATED) Set(TIFFTAG_INKSET, INKSET_CMYK);
    std::vector<uint16_t> extras;
    for (const ChannelInfo& channel : std::span(header_.picture.channels).subspan(colors.count)) {
      extras.push_back(ExtraSampleKind(channel.role));
    }
    if (!extras.empty()) Set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
    const std::vector<uint8_t>& profile = header_.icc_profile;
    if (!profile.empty()) Set(TIFFTAG_ICCPROFILE, static_cast<uint32_t>(profile.size()), profile.data());
  }

  void SetDensity() {
    if (!header_.density) return;
    const double x = header_.density->x * kMetresPerInch;
    const double y = header_.density->y * kMetresPerInch;
    if (!(x > 0 && y > 0 && x < UINT32_MAX && y < UINT32_MAX)) return;
    Set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    Set(TIFFTAG_XRESOLUTION, x);
    Set(TIFFTAG_YRESOLUTION, y);
  }

  const Header& header_;
  OutputFiles& files_;
  uint32_t depth_;
  uint32_t next_row_ = 0;
  std::vector<uint8_t> row_;
  std::unique_ptr<TIFF, decltype(&TIFFCleanup)> tiff_{nullptr, TIFFCleanup};  // Which leaves the descriptor open.
};

template <class T>
T Field(TIFF* tiff, uint32_t tag) {
  T value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

ChannelInfo ChannelOf(TIFF* tiff) {
  const auto format = Field<uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
  const auto depth = Field<uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const auto photometric = Field<uint16_t>(tiff, TIFFTAG_PHOTOMETRIC);
  if (TIFFIsTiled(tiff) != 0) throw Error("tiled TIFF is not supported");
  if (photometric == PHOTOMETRIC_PALETTE || photometric == PHOTOMETRIC_YCBCR || photometric == PHOTOMETRIC_MINISWHITE) {
    throw Error("palette, YCbCr and white-is-zero TIFF are not supported");
  }
  if ((format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_INT) || depth != 8 * BytesFor(depth)) {
    throw Error("only TIFF of 8-, 16- or 32-bit integers is supported");
  }
  return {.width = Field<uint32_t>(tiff, TIFFTAG_IMAGEWIDTH),
          .height = Field<uint32_t>(tiff, TIFFTAG_IMAGELENGTH),
          .depth = depth,
          .is_signed = format == SAMPLEFORMAT_INT};
}

}  // namespace

bool NeedsBigTiff(const Header& header) {
  // Every strip but the last is at least half of kStripBytes, and costs 8 bytes in the directory.
  constexpr uint64_t kDirectoryBytes = uint64_t{1} << 20;
  const uint64_t room = UINT32_MAX - kDirectoryBytes - std::min<uint64_t>(header.icc_profile.size(), INT32_MAX);
  return RowBytes(header.picture) > room / header.picture.height;
}

std::unique_ptr<Encoder> MakeTiffEncoder(const Header& header, OutputFiles& files) {
  return std::make_unique<TiffEncoder>(header, files);
}

Picture ReadTiff(const std::filesystem::path& path) {
  InstallHandlers();
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(TIFFOpen(path.c_str(), "r"), TIFFClose);
  if (!tiff) throw Error(last_message);
  const ChannelInfo channel = ChannelOf(tiff.get());
  const size_t count = Field<uint16_t>(tiff.get(), TIFFTAG_SAMPLESPERPIXEL);
  if (count == 0 || uint64_t{channel.width} * channel.height > kMaxSamplesRead / count) {
    throw Error("the TIFF has more than 2^30 samples");
  }
  const bool separate = Field<uint16_t>(tiff.get(), TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const size_t per_row = separate ? 1 : count;
  const Packing packing{.bytes = BytesFor(channel.depth)};
  const size_t row_bytes = channel.width * per_row * packing.bytes;
  std::vector<uint8_t> row(std::max<size_t>(row_bytes, TIFFScanlineSize64(tiff.get())));

  Picture picture{.channels = std::vector(count, channel), .planes = std::vector<std::vector<int32_t>>(count)};
  for (size_t first = 0; first < count; first += per_row) {
    for (uint32_t y = 0; y < channel.height; ++y) {
      if (TIFFReadScanline(tiff.get(), row.data(), y, static_cast<uint16_t>(first)) < 0) throw Error(last_message);
      Unpack(std::span(row).first(row_bytes), packing, channel.is_signed,
             std::span(picture.planes).subspan(first, per_row));
    }
  }
  return picture;
}

}  // namespace j2k::imageio
