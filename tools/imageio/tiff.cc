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

void OnError(const char* /*module*/, const char* format, va_list arguments) {
  TiffMessages& messages = TheTiffMessages();
  messages.error_number = errno;
  char text[256];
  std::vsnprintf(text, sizeof(text), format, arguments);
  messages.error = text;
}

// The JPEG and fax decoders only warn of data that is damaged or cut, and make up the pixels.
void OnWarning(const char* module, const char* format, va_list arguments) {
  const std::string_view name = module != nullptr ? module : "";
  if (name == "JPEGLib" || name.starts_with("Fax")) OnError(module, format, arguments);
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
    ResetTiffMessages();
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
    const TiffMessages& messages = TheTiffMessages();
    if (messages.error_number != 0) files_.Fail(0, messages.error_number);
    throw Error("cannot make a TIFF: " + messages.error);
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

}  // namespace

TiffMessages& TheTiffMessages() {
  thread_local TiffMessages messages;
  return messages;
}

void ResetTiffMessages() {
  static std::once_flag once;
  std::call_once(once, [] {
    TIFFSetErrorHandler(OnError);
    TIFFSetWarningHandler(OnWarning);
  });
  TheTiffMessages() = {};
}

bool NeedsBigTiff(const Header& header) {
  // Every strip but the last is at least half of kStripBytes, and costs 8 bytes in the directory.
  constexpr uint64_t kDirectoryBytes = uint64_t{1} << 20;
  const uint64_t room = UINT32_MAX - kDirectoryBytes - std::min<uint64_t>(header.icc_profile.size(), INT32_MAX);
  return RowBytes(header.picture) > room / header.picture.height;
}

std::unique_ptr<Encoder> MakeTiffEncoder(const Header& header, OutputFiles& files) {
  return std::make_unique<TiffEncoder>(header, files);
}

}  // namespace j2k::imageio
