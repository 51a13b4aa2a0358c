#include <png.h>

#include <csetjmp>
#include <cstring>
#include <new>

#include "tools/imageio/error.h"
#include "tools/imageio/readers.h"

namespace j2k::imageio {
namespace {

constexpr size_t kMaxProfileBytes = size_t{1} << 26;

class PngReader final : public Reader {
 public:
  explicit PngReader(std::string_view file)
      : file_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, OnError, OnWarning)),
        info_(png_create_info_struct(png_)) {}
  ~PngReader() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  void Start() {
    if (info_ == nullptr) throw std::bad_alloc();
    Call([&] {
      Configure();
      png_read_info(png_, info_);
    });
    ReadChannels();
    ReadProfile();
    const PixelDensity density{.x = static_cast<double>(png_get_x_pixels_per_meter(png_, info_)),
                               .y = static_cast<double>(png_get_y_pixels_per_meter(png_, info_))};
    if (density.x > 0 && density.y > 0) header_.density = density;
    if (animated_) warnings_.emplace_back("the file is animated, and only its first picture is read");
  }

 private:
  // libpng reports errors by longjmp, so `body` must hold nothing that has a destructor.
  template <class Body>
  void Call(Body body) {
    if (setjmp(png_jmpbuf(png_)) != 0) throw Error(failure_);  // NOLINT(*-setjmp-longjmp, cert-err52-cpp)
    body();
  }

  void Configure() {
    png_set_read_fn(png_, this, OnRead);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_malloc_max(png_, kMaxProfileBytes);
    png_set_option(png_, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    // Text is never unpacked, and no other colour chunk may overrule the profile.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("iCCP\0pHYs"), 2);
  }

  void ReadChannels() {
    ChannelInfo channel{.width = png_get_image_width(png_, info_),
                        .height = png_get_image_height(png_, info_),
                        .depth = png_get_bit_depth(png_, info_)};
    storage_ = {.bits = channel.depth, .per_pixel = png_get_channels(png_, info_)};
    CheckRoom(file_, kMaxDeflateRatio, {channel.width, channel.height, storage_.per_pixel, storage_.bits});
    const int type = png_get_color_type(png_, info_);
    const bool keyed = png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    if (type == PNG_COLOR_TYPE_PALETTE) {
      channel.depth = 8;
      ReadPalette(keyed);
    } else if (keyed && channel.depth < 8) {
      MakeKeyPalette();
    } else if (keyed) {
      adds_alpha_ = true;
      ++storage_.per_pixel;
    }
    Describe(channel, (type & PNG_COLOR_MASK_COLOR) != 0 ? ColorSpace::kSrgb : ColorSpace::kGray,
             std::vector(keyed || (type & PNG_COLOR_MASK_ALPHA) != 0 ? 1 : 0, ChannelRole::kAlpha));
  }

  void ReadPalette(bool with_alpha) {
    png_colorp colors = nullptr;
    png_bytep alphas = nullptr;
    int count = 0;
    int alpha_count = 0;
    png_get_PLTE(png_, info_, &colors, &count);
    png_get_tRNS(png_, info_, &alphas, &alpha_count, nullptr);
    if (count == 0) throw Error("the PNG lacks its palette");
    storage_.entry_size = with_alpha ? 4 : 3;
    for (int i = 0; i < count; ++i) {
      storage_.palette.insert(storage_.palette.end(), {colors[i].red, colors[i].green, colors[i].blue});
      if (with_alpha) storage_.palette.push_back(i < alpha_count ? alphas[i] : 255);
    }
  }

  // For shallow grey with one transparent value, which libpng would stretch to 8 bits.
  void MakeKeyPalette() {
    png_color_16p key = nullptr;
    png_get_tRNS(png_, info_, nullptr, nullptr, &key);
    const int32_t most = (1 << storage_.bits) - 1;
    storage_.entry_size = 2;
    for (int32_t value = 0; value <= most; ++value) {
      storage_.palette.insert(storage_.palette.end(), {value, value == (key->gray & most) ? 0 : most});
    }
  }

  void ReadProfile() {
    png_charp name = nullptr;
    png_bytep profile = nullptr;
    png_uint_32 size = 0;
    int method = 0;
    if (png_get_iCCP(png_, info_, &name, &method, &profile, &size) != 0) {
      SetProfile({profile, size});
    } else if (!profile_warning_.empty()) {
      warnings_.push_back("the ICC profile is left out (" + profile_warning_ + ")");
    }
  }

  void Fill(Raster& raster) override {
    int passes = 1;
    Call([&] {
      if (adds_alpha_) png_set_tRNS_to_alpha(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const PictureInfo& picture = header_.picture;
    const size_t row_bytes = png_get_rowbytes(png_, info_);
    const size_t pitch = passes > 1 ? row_bytes : 0;  // Only interlacing needs to keep the rows.
    const auto rows = std::make_unique_for_overwrite<uint8_t[]>(row_bytes + pitch * (picture.height - 1));
    for (int pass = 1; pass <= passes; ++pass) {
      for (uint32_t y = 0; y < picture.height; ++y) {
        uint8_t* row = &rows[y * pitch];
        Call([&] { png_read_row(png_, row, nullptr); });
        if (pass == passes) raster.Put({.y = y}, row, picture.width, storage_);
      }
    }
    Call([&] { png_read_end(png_, nullptr); });
  }

  static PngReader& Of(png_structp png) { return *static_cast<PngReader*>(png_get_error_ptr(png)); }

  static void OnRead(png_structp png, png_bytep data, size_t size) {
    PngReader& reader = Of(png);
    if (size > reader.file_.size() - reader.offset_) {
      reader.failure_ = kTruncated;
      png_longjmp(png, 1);
    }
    std::memcpy(data, reader.file_.data() + reader.offset_, size);
    reader.offset_ += size;
    reader.animated_ |= png_get_io_chunk_type(png) == 0x6163544C;  // acTL.
  }

  static void OnError(png_structp png, png_const_charp message) {
    Of(png).failure_ = std::string("the PNG is damaged: ") + message;
    png_longjmp(png, 1);
  }

  static void OnWarning(png_structp png, png_const_charp message) {
    if (std::string_view(message).starts_with("iCCP")) Of(png).profile_warning_ = message;
  }

  std::string_view file_;
  size_t offset_ = 0;
  Storage storage_;
  bool adds_alpha_ = false;
  bool animated_ = false;
  std::string failure_;
  std::string profile_warning_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

std::unique_ptr<Reader> OpenPng(std::string_view file) {
  auto reader = std::make_unique<PngReader>(file);
  reader->Start();
  return reader;
}

}  // namespace j2k::imageio
