// What the samples of a TIFF page mean.
#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/profiles.h"
#include "tools/imageio/readers.h"
#include "tools/imageio/tiff_chunks.h"
#include "tools/imageio/tiff_metadata.h"

namespace j2k::imageio {
namespace {

ChannelRole RoleOf(uint16_t extra_sample) {
  if (extra_sample == EXTRASAMPLE_UNASSALPHA) return ChannelRole::kAlpha;
  return extra_sample == EXTRASAMPLE_ASSOCALPHA ? ChannelRole::kPremultipliedAlpha : ChannelRole::kUnspecified;
}

ChannelInfo ChannelOf(const TiffHandle& tiff) {
  const auto format = tiff.Field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const auto depth = tiff.Field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const bool is_float = format == SAMPLEFORMAT_IEEEFP;
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_INT && format != SAMPLEFORMAT_VOID && !is_float) {
    throw Error("TIFF of complex samples is not supported");
  }
  if (is_float && depth != 16 && depth != 32) {
    throw Error(absl::StrCat("TIFF of ", depth, "-bit floating-point samples is not supported, only of 16 and 32"));
  }
  if (depth == 0 || depth > 32) throw Error(absl::StrCat("TIFF of ", depth, "-bit samples is not supported"));
  if (tiff.Field<uint32_t>(TIFFTAG_IMAGEDEPTH) > 1) throw Error("TIFF of volumes is not supported");
  return {.width = tiff.Field<uint32_t>(TIFFTAG_IMAGEWIDTH),
          .height = tiff.Field<uint32_t>(TIFFTAG_IMAGELENGTH),
          .depth = depth,
          .is_signed = format == SAMPLEFORMAT_INT || is_float,
          .is_float = is_float};
}

// Entries have 16 bits, but most palettes have 8, stored times 257 or 256 or, by old programs, as they are. Returns the
// depth of the colours.
uint32_t ReadColorMap(const TiffHandle& tiff, Storage& storage) {
  uint16_t* map[3] = {};
  if (TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]) == 0)
    ThrowDamagedTiff("it lacks its palette");
  std::vector<int32_t>& palette = storage.palette;
  for (size_t i = 0; i < size_t{1} << storage.bits; ++i)
    palette.insert(palette.end(), {map[0][i], map[1][i], map[2][i]});
  storage.entry_size = 3;
  for (const int32_t factor : {257, 256, 1}) {
    if (!std::ranges::all_of(palette, [&](int32_t v) { return v % factor == 0 && v / factor < 256; })) continue;
    for (int32_t& value : palette) value /= factor;
    return 8;
  }
  return 16;
}

// TIFF 6.0 section 20. `entries` is the length of one transfer function.
Colorimetry ColorimetryOf(const TiffDirectory& tags, uint64_t entries) {
  constexpr uint64_t kMostEntries = 4096;  // Longer tables are thinned out, as Little CMS takes at most 32,767 entries.
  Colorimetry colorimetry;
  if (const std::vector<double> white = tags.Numbers(TIFFTAG_WHITEPOINT); white.size() == 2) {
    colorimetry.primaries.white = {white[0], white[1]};
  }
  if (const std::vector<double> p = tags.Numbers(TIFFTAG_PRIMARYCHROMATICITIES); p.size() == 6) {
    colorimetry.primaries = {colorimetry.primaries.white, {p[0], p[1]}, {p[2], p[3]}, {p[4], p[5]}};
  }
  const std::vector<double> light = tags.Numbers(TIFFTAG_TRANSFERFUNCTION);
  if (light.size() != entries && light.size() != 3 * entries) return colorimetry;
  if (tags.entries.at(TIFFTAG_TRANSFERFUNCTION).type != TIFF_SHORT) return colorimetry;
  for (size_t start = 0; start < light.size(); start += entries) {
    std::vector<uint16_t>& table = colorimetry.tables.emplace_back(std::min(entries, kMostEntries));
    for (size_t i = 0; i < table.size(); ++i) {
      table[i] = static_cast<uint16_t>(light[start + i * (entries - 1) / (table.size() - 1)]);
    }
  }
  return colorimetry;
}

class TiffReader final : public Reader {
 public:
  explicit TiffReader(ByteSource file) : Reader(std::move(file)) {
    const TiffPage page = ChooseTiffPage(source_);
    const TiffHandle tiff(source_, page.is_first ? 0 : page.tags.offset);
    samples_ = tiff.Field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    photometric_ = tiff.Field<uint16_t>(TIFFTAG_PHOTOMETRIC, samples_ < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    ChannelInfo channel = ChannelOf(tiff);
    const bool separate = tiff.Field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    Storage storage{.bits = channel.depth, .big_endian = false, .per_pixel = separate ? 1 : samples_};
    const ColorSpace space = ReadSpace(tiff, channel, storage);
    storage.is_signed = channel.is_signed;
    chunks_.emplace(source_, page, tiff, std::move(storage));
    rows_per_group_ = chunks_->rows_per_group();
    working_bytes_ = chunks_->working_bytes();
    Describe(channel, space, Extras(tiff, photometric_ == PHOTOMETRIC_PALETTE ? 1 : ColorCount(ModelOf(space))));
    if (space == ColorSpace::kLab) ReadLabEncoding(page.tags);
    ReadProfile(tiff, page.tags);
    ReadDensity(tiff, page.tags);
    header_.metadata = MetadataOfTags(page.tags);
    for (const std::string& warning : page.warnings) Warn(warning);
    if (tiff.guessed_lengths()) Warn("the lengths of the TIFF's strips are wrong or missing, and are worked out");
  }

  void Fill(Raster& raster) override {
    chunks_->Fill(raster);
    if (photometric_ != PHOTOMETRIC_CIELAB) return;
    for (const size_t c : {1, 2}) raster.FlipBits(c, 1U << (header_.picture.channels[c].depth - 1));
  }

  void Rest() override {
    chunks_->Rest();
    Reader::Rest();
  }

 private:
  ColorSpace ReadSpace(const TiffHandle& tiff, ChannelInfo& channel, Storage& storage) const {
    const bool mapped = photometric_ == PHOTOMETRIC_MINISWHITE || photometric_ == PHOTOMETRIC_PALETTE;
    if (mapped && channel.depth > 16) throw Error("palette and white-is-zero TIFF are supported up to 16 bits");
    if (channel.is_float && photometric_ != PHOTOMETRIC_MINISBLACK && photometric_ != PHOTOMETRIC_RGB &&
        photometric_ != PHOTOMETRIC_SEPARATED) {
      throw Error("floating-point TIFF is supported only as grey with black at zero, RGB or CMYK");
    }
    switch (photometric_) {
      case PHOTOMETRIC_MINISWHITE:
        storage.palette = InvertingPalette(channel.depth, channel.is_signed);
        return ColorSpace::kGray;
      case PHOTOMETRIC_MINISBLACK:
      case PHOTOMETRIC_MASK:
        return ColorSpace::kGray;
      case PHOTOMETRIC_PALETTE:
        channel.is_signed = false;
        channel.depth = ReadColorMap(tiff, storage);
        if (samples_ == 1 || channel.depth == storage.bits) return ColorSpace::kSrgb;
        throw Error("palette TIFF is supported with extra samples only if they are as deep as its colours");
      case PHOTOMETRIC_YCBCR:
        if (channel.depth == 8 && !channel.is_signed && samples_ == 3) return ColorSpace::kSrgb;
        throw Error("YCbCr TIFF is supported only with three unsigned 8-bit samples");
      case PHOTOMETRIC_RGB:
        return ColorSpace::kSrgb;
      case PHOTOMETRIC_SEPARATED:
        if (samples_ >= 4 && tiff.Field<uint16_t>(TIFFTAG_INKSET) == INKSET_CMYK) return ColorSpace::kCmyk;
        throw Error("TIFF of inks other than CMYK is not supported");
      case PHOTOMETRIC_CIELAB:
      case PHOTOMETRIC_ICCLAB:
        if (channel.depth != 8 && channel.depth != 16) throw Error("CIELab TIFF is supported with 8 or 16 bits");
        channel.is_signed = false;  // The photometric interpretation says which samples have a sign.
        return ColorSpace::kLab;
      case PHOTOMETRIC_ITULAB:
        return ColorSpace::kLab;
      default:
        throw Error(absl::StrCat("TIFF of photometric interpretation ", photometric_, " is not supported"));
    }
  }

  [[nodiscard]] std::vector<ChannelRole> Extras(const TiffHandle& tiff, size_t colors) const {
    if (samples_ < colors) throw Error("the TIFF has too few samples for its colours");
    uint16_t count = 0;
    uint16_t* kinds = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    std::vector<ChannelRole> roles(samples_ - colors, ChannelRole::kUnspecified);
    for (size_t i = 1; i <= std::min<size_t>(count, roles.size()); ++i)
      roles[roles.size() - i] = RoleOf(kinds[count - i]);
    return roles;
  }

  void ReadLabEncoding(const TiffDirectory& tags) {
    PictureInfo& picture = header_.picture;
    const uint32_t depth = picture.channels[0].depth;
    LabEncoding lab = photometric_ == PHOTOMETRIC_ITULAB ? LabEncodingOf(header_) : TiffLabEncoding(depth);
    if (photometric_ == PHOTOMETRIC_ICCLAB && depth == 16) {
      Warn("JPEG 2000 cannot name the scale of this ICCLab's lightness, which becomes 0.4% darker");
    }
    if (const std::vector<double> white = tags.Numbers(TIFFTAG_WHITEPOINT); white.size() == 2) {
      const std::optional<uint32_t> illuminant = IlluminantOf({white[0], white[1]});
      if (!illuminant) Warn("JPEG 2000 has no name for the white point of this CIELab, which is taken to be D50");
      lab.illuminant = illuminant.value_or(lab.illuminant);
    }
    picture.lab = lab;
  }

  void ReadProfile(const TiffHandle& tiff, const TiffDirectory& tags) {
    uint32_t size = 0;
    const uint8_t* profile = nullptr;
    if (TIFFGetField(tiff.get(), TIFFTAG_ICCPROFILE, &size, &profile) != 0) return SetProfile({profile, size});
    if (tags.Count(TIFFTAG_ICCPROFILE) != 0) Warn("the ICC profile is damaged, and is left out");
    const bool gray = header_.picture.color_space == ColorSpace::kGray;
    if (!gray && header_.picture.color_space != ColorSpace::kSrgb) return;
    Colorimetry colorimetry = ColorimetryOf(tags, uint64_t{1} << header_.picture.channels[0].depth);
    if (photometric_ == PHOTOMETRIC_MINISWHITE) {
      for (std::vector<uint16_t>& table : colorimetry.tables) std::ranges::sort(table);
    }
    if (!StandsForSrgb(colorimetry, gray) && !TakeProfile(ProfileOf(colorimetry, gray), header_)) {
      Warn("the white point and primaries are impossible, and are left out");
    }
  }

  // libtiff would round the fractions to floats.
  void ReadDensity(const TiffHandle& tiff, const TiffDirectory& tags) {
    const auto unit = tiff.Field<uint16_t>(TIFFTAG_RESOLUTIONUNIT);
    const double metres = unit == RESUNIT_CENTIMETER ? 0.01 : kMetresPerInch;
    SetDensity({.x = tags.Number(TIFFTAG_XRESOLUTION) / metres, .y = tags.Number(TIFFTAG_YRESOLUTION) / metres},
               unit != RESUNIT_NONE);
  }

  size_t samples_ = 0;
  uint16_t photometric_ = 0;
  std::optional<TiffChunks> chunks_;
};

}  // namespace

std::unique_ptr<Reader> OpenTiff(ByteSource file) { return std::make_unique<TiffReader>(std::move(file)); }

}  // namespace j2k::imageio
