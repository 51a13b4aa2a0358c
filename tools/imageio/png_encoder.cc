#include <png.h>

#include <cmath>
#include <csetjmp>
#include <exception>
#include <new>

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
    Call([&] {
      Configure();
      SetProfile();
      SetDensity();
      png_write_info(png_, info_);
    });
  }

  void Write(const Band& band) override {
    for (uint32_t y = 0; y < band[0].height; ++y) {
      row_.clear();
      PackRow(band, y, {.bytes = BytesFor(depth_), .big_endian = true}, row_);
      if (depth_ < 8) PackBits(depth_, row_);
      Call([&] { png_write_row(png_, row_.data()); });
    }
  }

  std::vector<std::string> Finish() override {
    Call([&] { png_write_end(png_, nullptr); });
    if (header_.icc_profile.empty() || png_get_valid(png_, info_, PNG_INFO_iCCP) != 0) return {};
    return {"the ICC profile is left out, as PNG does not allow it (" + last_warning_ + "); TIFF keeps it"};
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

  void SetProfile() {
    const std::vector<uint8_t>& profile = header_.icc_profile;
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
    }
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
