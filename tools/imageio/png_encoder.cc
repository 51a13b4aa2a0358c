#include <png.h>

#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <exception>
#include <new>
#include <string>

#include "tools/imageio/encoder.h"
#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

// Deflate takes far longer than decoding does, so favour speed.
constexpr int kCompressionLevel = 2;
constexpr size_t kChunkBytes = size_t{1} << 16;

class PngEncoder final : public Encoder {
 public:
  PngEncoder(const Header& header, OutputFiles& files)
      : header_(header),
        files_(files),
        depth_(StoredDepth(header.picture)),
        png_(png_create_write_struct(PNG_LIBPNG_VER_STRING, this, OnError, OnWarning)),
        info_(png_create_info_struct(png_)) {}
  ~PngEncoder() override { png_destroy_write_struct(&png_, &info_); }

  void Start() {
    if (info_ == nullptr) throw std::bad_alloc();
    left_out_ = WithoutPlace(header_.metadata, {.xmp_and_exif = true, .texts = true});
    const std::vector<uint8_t> profile = ProfileOf(header_);
    Call([&] {
      Configure();
      SetSignificantBits();
      SetProfile(profile);
    });
    SetDensity();
    SetTexts();
    Call([&] { png_write_info(png_, info_); });
    WriteCodePoints();
    if (!header_.metadata.exif.empty()) WriteChunk("eXIf", header_.metadata.exif);
    if (!header_.icc_profile.empty() && png_get_valid(png_, info_, PNG_INFO_iCCP) == 0) {
      left_out_.push_back("this ICC profile (" + last_warning_ + ")");
    }
  }

  void Write(const Band& band) override {
    for (uint32_t y = 0; y < band[0].height; ++y) {
      row_.clear();
      PackRow(band, y, {.bytes = BytesFor(depth_), .big_endian = true}, row_);
      if (depth_ < 8) PackBits(depth_, row_);
      Call([&] { png_write_row(png_, row_.data()); });
    }
  }

  void Finish() override {
    Call([&] { png_write_end(png_, nullptr); });
  }

 private:
  // libpng reports errors by longjmp, so `body` must hold nothing that has a destructor.
  template <class Body>
  void Call(Body body) {
    if (setjmp(png_jmpbuf(png_)) != 0) std::rethrow_exception(failure_);  // NOLINT(*-setjmp-longjmp, cert-err52-cpp)
    body();
  }

  void Configure() {
    constexpr int kColorTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                   PNG_COLOR_TYPE_RGB_ALPHA};
    const PictureInfo& picture = header_.picture;
    png_set_write_fn(png_, this, OnWrite, [](png_structp) {});
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png_, info_, picture.width, picture.height, static_cast<int>(depth_),
                 kColorTypes[picture.channels.size() - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_set_compression_level(png_, kCompressionLevel);
    png_set_compression_buffer_size(png_, kChunkBytes);
    png_set_filter(png_, PNG_FILTER_TYPE_BASE, depth_ < 8 ? PNG_FILTER_NONE : PNG_FILTER_UP);
  }

  // Writer has scaled the samples, and sBIT tells a reader how to get them back (PNG 12.4).
  void SetSignificantBits() {
    const std::vector<ChannelInfo>& channels = header_.picture.channels;
    if (header_.bare_numbers || std::ranges::min(channels, {}, &ChannelInfo::depth).depth == depth_) return;
    const auto depth = [&](size_t c) {
      return static_cast<png_byte>(channels[std::min(c, channels.size() - 1)].depth);
    };
    png_color_8 bits{.red = depth(0), .green = depth(1), .blue = depth(2), .gray = depth(0), .alpha = depth(3)};
    png_set_sBIT(png_, info_, &bits);
  }

  // With code points, the profile is for the viewers that do not know cICP.
  void SetProfile(const std::vector<uint8_t>& profile) {
    if (profile.empty()) return;
    png_set_benign_errors(png_, 1);  // A profile that libpng refuses costs only itself.
    png_set_option(png_, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_set_iCCP(png_, info_, "ICC profile", PNG_COMPRESSION_TYPE_BASE, profile.data(),
                 static_cast<png_uint_32>(profile.size()));
  }

  void SetDensity() {
    if (!header_.density) return;
    const double x = std::round(header_.density->x);
    const double y = std::round(header_.density->y);
    if (x >= 1 && y >= 1 && x <= PNG_UINT_31_MAX && y <= PNG_UINT_31_MAX) {
      png_set_pHYs(png_, info_, static_cast<png_uint_32>(x), static_cast<png_uint_32>(y), PNG_RESOLUTION_METER);
    } else {
      left_out_.emplace_back("this resolution");
    }
  }

  void SetTexts() {
    const Metadata& metadata = header_.metadata;
    std::string xmp(metadata.xmp.begin(), metadata.xmp.end());
    xmp.erase(xmp.find_last_not_of('\0') + 1);
    if (xmp.find('\0') != std::string::npos) {
      left_out_.emplace_back("XMP that is not UTF-8");
    } else if (!xmp.empty()) {
      SetText({std::string(kPngXmpKeyword), xmp}, PNG_ITXT_COMPRESSION_NONE);
    }
    for (const KeyedText& note : metadata.texts) {
      const KeyedText kept = IsKeyword(note.keyword) ? note : KeyedText{.text = note.Line()};
      const bool ascii = std::ranges::all_of(kept.text, [](char c) { return (c & 0x80) == 0; });
      SetText(kept, ascii ? PNG_TEXT_COMPRESSION_NONE : PNG_ITXT_COMPRESSION_NONE);
    }
  }

  void SetText(KeyedText note, int kind) {
    png_text entry{};
    entry.compression = kind;
    entry.key = note.keyword.data();
    entry.text = note.text.data();
    Call([&] { png_set_text(png_, info_, &entry, 1); });
  }

  void WriteCodePoints() {
    if (!header_.picture.cicp) return;
    const Cicp& cicp = *header_.picture.cicp;
    if (std::max(cicp.primaries, cicp.transfer) > UINT8_MAX) {
      left_out_.emplace_back(kColorSpaceName);
      return;
    }
    const uint8_t codes[] = {static_cast<uint8_t>(cicp.primaries), static_cast<uint8_t>(cicp.transfer), 0,
                             static_cast<uint8_t>(cicp.full_range)};
    WriteChunk("cICP", codes);
  }

  void WriteChunk(const char* name, std::span<const uint8_t> bytes) {
    Call([&] { png_write_chunk(png_, reinterpret_cast<png_const_bytep>(name), bytes.data(), bytes.size()); });
  }

  static PngEncoder& Of(png_structp png) { return *static_cast<PngEncoder*>(png_get_error_ptr(png)); }

  static void OnWrite(png_structp png, png_bytep data, size_t size) {
    try {
      Of(png).files_.Append(0, std::span<const uint8_t>(data, size));
      return;
    } catch (const std::exception&) {
      Of(png).failure_ = std::current_exception();
    }
    png_longjmp(png, 1);
  }

  static void OnError(png_structp png, png_const_charp message) {
    Of(png).failure_ = std::make_exception_ptr(Error(std::string("cannot make a PNG: ") + message));
    png_longjmp(png, 1);
  }

  static void OnWarning(png_structp png, png_const_charp message) { Of(png).last_warning_ = message; }

  const Header& header_;
  OutputFiles& files_;
  uint32_t depth_;
  std::exception_ptr failure_;
  std::string last_warning_;
  std::vector<uint8_t> row_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

std::unique_ptr<Encoder> MakePngEncoder(const Header& header, OutputFiles& files) {
  auto encoder = std::make_unique<PngEncoder>(header, files);
  encoder->Start();
  return encoder;
}

}  // namespace j2k::imageio
