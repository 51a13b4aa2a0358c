#include "tools/imageio/writer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/imageio/encoder.h"
#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

namespace fs = std::filesystem;

struct Traits {
  Format format;
  const char* name;
  std::vector<std::string> extensions;
  std::unique_ptr<Encoder> (*make)(const Header&, OutputFiles&);
  std::vector<size_t> channel_counts{};  // Empty means any.
  bool only_unsigned_16 = false;
  bool only_gray_or_rgb = false;  // Readers take the channels for grey or RGB, and straight alpha.
  bool planar = false;
  bool floats = false;
};

const std::vector<Traits>& AllTraits() {
  static const std::vector<Traits> traits = {
      {Format::kPng, "PNG", {"png"}, MakePngEncoder, {1, 2, 3, 4}, true, true},
      {.format = Format::kTiff, .name = "TIFF", .extensions = {"tif", "tiff"}, .make = MakeTiffEncoder, .floats = true},
      {Format::kPgm, "PGM", {"pgm"}, MakePnmEncoder, {1}, true, true},
      {Format::kPpm, "PPM", {"ppm"}, MakePnmEncoder, {1, 3}, true, true},  // Netpbm reads a PGM wherever it reads a
                                                                           // PPM.
      {Format::kPnm, "PNM", {"pnm"}, MakePnmEncoder, {1, 3}, true, true},
      {Format::kPam, "PAM", {"pam"}, MakePamEncoder, {}, true},
      {.format = Format::kPgx, .name = "PGX", .extensions = {"pgx"}, .make = MakePgxEncoder, .planar = true},
      {.format = Format::kRaw,
       .name = "raw",
       .extensions = {"raw", "rawl", "yuv"},
       .make = MakeRawEncoder,
       .planar = true,
       .floats = true},
  };
  return traits;
}

const Traits& TraitsOf(Format format) { return *std::ranges::find(AllTraits(), format, &Traits::format); }

// What the format cannot hold of this picture, or nothing.
std::string Obstacle(const Traits& traits, const Header& header) {
  const PictureInfo& picture = header.picture;
  const size_t count = picture.channels.size();
  if (!traits.channel_counts.empty() && std::ranges::count(traits.channel_counts, count) == 0) {
    return absl::StrCat(count, " channels");
  }
  if (AnyFloat(picture) && !traits.floats) return "floating-point samples (--rescale makes integers of 0 to 1)";
  if (AnyFloat(picture) && !traits.planar && picture.type == SampleType::kU32) {
    return "floats beside integers of more than 24 bits (--channels picks one kind)";
  }
  if (traits.only_unsigned_16 && AnySigned(picture)) return "signed samples (--rescale makes them unsigned)";
  if (!traits.planar && CommonDepth(picture) > (traits.only_unsigned_16 ? 16 : 32)) {
    return absl::StrCat(CommonDepth(picture), "-bit samples");
  }
  if (traits.only_gray_or_rgb) {
    if (ModelOf(header) == ColorModel::kCmyk) return "CMYK colour (--srgb converts it, given a profile)";
    if (ModelOf(header) == ColorModel::kLab) return "CIELab colour (--srgb converts it)";
    if (std::ranges::count(picture.channels, ChannelRole::kPremultipliedAlpha, &ChannelInfo::role) != 0) {
      return "premultiplied alpha";
    }
    if (count % 2 == 0 && picture.channels.back().role == ChannelRole::kOther) {
      return "a last channel that is not alpha (--channels leaves it out)";
    }
  }
  const auto full_size = [&](const ChannelInfo& c) { return c.width == picture.width && c.height == picture.height; };
  if (!traits.planar && !std::ranges::all_of(picture.channels, full_size)) return "channels of different sizes";
  return {};
}

std::vector<int64_t> ScalingFor(Format format, const Header& header) {
  const PictureInfo& picture = header.picture;
  const int64_t greatest =
      GreatestValue(format == Format::kPam ? CommonDepth(picture) : StoredDepth(picture), AnySigned(picture));
  std::vector<int64_t> scaled_to;
  for (const ChannelInfo& channel : picture.channels) {
    const bool scales =
        format == Format::kPng || ((format == Format::kTiff || format == Format::kPam) && IsAlpha(channel));
    const int64_t own = GreatestValue(channel.depth, channel.is_signed);
    scaled_to.push_back(scales && !header.bare_numbers && !AnyFloat(picture) && own != 0 && own != greatest ? greatest
                                                                                                            : 0);
  }
  return scaled_to;
}

// Warns of what a viewer will show wrongly although the file holds every sample.
void AddViewingWarnings(Format format, const Header& header, std::vector<std::string>& warnings) {
  const std::vector<ChannelInfo>& channels = header.picture.channels;
  if (header.bare_numbers || IsPlanar(format) || AnyFloat(header.picture)) return;
  if (TraitsOf(format).only_gray_or_rgb && ModelOf(header) == ColorModel::kGray && channels.size() >= 3) {
    warnings.emplace_back("the picture is grey with further channels, and a viewer shows the first three as RGB");
  }
  if (format == Format::kPng) {
    if (channels.size() % 2 == 0 && channels.back().role == ChannelRole::kColor) {
      warnings.emplace_back("the last channel is a colour, and a PNG shows it as alpha");
    }
    return;
  }
  const uint32_t deepest = std::ranges::max(channels, {}, &ChannelInfo::depth).depth;
  if (std::ranges::any_of(channels,
                          [&](const ChannelInfo& c) { return c.role == ChannelRole::kColor && c.depth < deepest; })) {
    warnings.emplace_back("the channels differ in depth, so the shallower colours look dark; --rescale evens them");
  }
}

}  // namespace

std::vector<std::string> AllButSamples(const Header& header) {
  std::vector<std::string> names;
  const ColorSpace space = header.picture.color_space;
  if (DiffersFromSrgb(space) && space != ColorSpace::kOther) {
    names.emplace_back(space == ColorSpace::kIcc ? "the ICC profile" : kColorSpaceName);
  }
  if (header.density) names.emplace_back("the resolution");
  std::ranges::move(WithoutPlace(header.metadata, {}), std::back_inserter(names));
  return names;
}

std::vector<std::string> NoPlaceWarning(const std::string& format, const std::vector<std::string>& names) {
  if (names.empty()) return {};
  return {absl::StrCat("left out, as ", format, " has no place for it: ", absl::StrJoin(names, "; "))};
}

bool AnySigned(const PictureInfo& picture) { return std::ranges::any_of(picture.channels, &ChannelInfo::is_signed); }

uint32_t CommonDepth(const PictureInfo& picture) {
  if (AnyFloat(picture)) return static_cast<uint32_t>(8 * SizeOf(picture.type));
  const bool any_signed = AnySigned(picture);
  uint32_t depth = 1;
  for (const ChannelInfo& channel : picture.channels) {
    depth = std::max(depth, channel.depth + (any_signed && !channel.is_signed ? 1 : 0));
  }
  return depth;
}

uint32_t StoredDepth(const PictureInfo& picture) {
  const uint32_t depth = CommonDepth(picture);
  const bool packs = picture.channels.size() == 1 && !AnySigned(picture) && (depth == 1 || depth == 2 || depth == 4);
  return packs ? depth : static_cast<uint32_t>(8 * BytesFor(depth));
}

std::optional<Format> FormatOfExtension(const std::string& extension) {
  const std::string wanted = absl::AsciiStrToLower(extension.substr(extension.starts_with('.') ? 1 : 0));
  for (const Traits& traits : AllTraits()) {
    if (std::ranges::count(traits.extensions, wanted) != 0) return traits.format;
  }
  return std::nullopt;
}

std::string KnownExtensions() {
  std::vector<std::string> all;
  for (const Traits& traits : AllTraits()) all.push_back(absl::StrJoin(traits.extensions, ", "));
  return absl::StrJoin(all, ", ");
}

const char* Name(Format format) { return TraitsOf(format).name; }

bool IsPlanar(Format format) { return TraitsOf(format).planar; }

void CheckFits(Format format, const Header& header) {
  if (SampleCount(header.picture) == 0) {
    throw Error(absl::StrCat("the picture is empty: that part has ", header.picture.width, " x ", header.picture.height,
                             " pixels at this reduction"));
  }
  const std::string obstacle = Obstacle(TraitsOf(format), header);
  if (obstacle.empty()) return;
  std::vector<std::string> able;
  for (const Traits& other : AllTraits()) {
    if (Obstacle(other, header).empty()) able.push_back(absl::StrCat(other.name, " (.", other.extensions[0], ")"));
  }
  throw Error(
      absl::StrCat(TraitsOf(format).name, " cannot hold ", obstacle, "; these can: ", absl::StrJoin(able, ", ")));
}

std::vector<fs::path> FilesOf(Format format, const fs::path& path, size_t channels) {
  if (format != Format::kPgx) return {path};
  std::vector<fs::path> files;
  files.reserve(channels);
  for (size_t c = 0; c < channels; ++c) {
    files.push_back(path.parent_path() / absl::StrCat(path.stem().string(), "_", c, path.extension().string()));
  }
  return files;
}

Writer::Writer(Format format, const fs::path& path, Header header, bool overwrite, OutputFiles::Receiver receiver)
    : format_(format),
      header_(std::move(header)),
      rows_written_(header_.picture.channels.size()),
      scaled_to_(ScalingFor(format, header_)),
      files_(FilesOf(format, path, rows_written_.size()), overwrite, std::move(receiver)) {
  CheckFits(format, header_);
  encoder_ = TraitsOf(format).make(header_, files_);
}

Writer::~Writer() = default;

void Writer::Write(const Band& band) {
  const std::vector<ChannelInfo>& channels = header_.picture.channels;
  if (band.size() != channels.size()) throw Error("a band has other channels than its picture");
  for (size_t c = 0; c < band.size(); ++c) {
    if (band[c].width != channels[c].width || band[c].height > channels[c].height - rows_written_[c]) {
      throw Error("a band does not fit its picture");
    }
    rows_written_[c] += band[c].height;
  }
  if (std::ranges::max(scaled_to_) == 0) return encoder_->Write(band);
  for (const Band& slice : SmallSlices(band)) WriteScaled(slice);
}

void Writer::WriteScaled(const Band& band) {
  Band scaled = band;
  std::vector<Picture> planes(band.size());
  for (size_t c = 0; c < band.size(); ++c) {
    if (scaled_to_[c] == 0) continue;
    const ChannelInfo& channel = header_.picture.channels[c];
    const int64_t from = GreatestValue(channel.depth, channel.is_signed);
    planes[c] = ToPicture({channel}, {band[c]});
    // Only alpha can be signed here, and is clear from 0 down.
    for (int32_t& sample : planes[c].planes[0])
      sample = static_cast<int32_t>(Scaled(std::max(sample, 0), from, scaled_to_[c]));
    scaled[c] = BandOf(planes[c])[0];
  }
  encoder_->Write(scaled);
}

std::vector<std::string> Writer::Commit() {
  if (!std::ranges::equal(rows_written_, header_.picture.channels, {}, {}, &ChannelInfo::height)) {
    throw Error("the picture lacks rows");
  }
  encoder_->Finish();
  std::vector<std::string> warnings = NoPlaceWarning(Name(format_), encoder_->left_out());
  AddViewingWarnings(format_, header_, warnings);
  encoder_.reset();
  files_.Commit();
  return warnings;
}

}  // namespace j2k::imageio
