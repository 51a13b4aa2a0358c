#include "tools/cli/encode_job.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "src/fields/words.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

constexpr uint32_t kDefaultTile = 1024;
constexpr uint64_t kPartsInBudget = 4;

bool IsAlpha(const ChannelInfo& channel) {
  return channel.role == ChannelRole::kAlpha || channel.role == ChannelRole::kPremultipliedAlpha;
}

// What a picture needs boxes for, if it is to look right.
std::vector<std::string> NeedsOfBoxes(const PictureInfo& picture) {
  std::vector<std::string> needs;
  if (picture.color_space == ColorSpace::kIcc) {
    needs.emplace_back("the ICC profile");
  } else if (imageio::DiffersFromSrgb(picture.color_space) ||
             (picture.color_space == ColorSpace::kSycc && !picture.ycbcr)) {
    needs.emplace_back("the colour space");
  }
  if (std::ranges::any_of(picture.channels, IsAlpha)) needs.emplace_back("which channel is alpha");
  return needs;
}

bool CanGoTileByTile(const EncodeOptions& options) {
  return (options.tile.width != 0 || options.tile.height != 0 || options.preset == Preset::kArchive) &&
         !options.bytes && !options.bits_per_pixel && !options.psnr;
}

uint64_t BudgetOf(const EncodeSetting& setting) {
  const size_t given = setting.command.common.context.host_budget;
  return given != 0 ? given : uint64_t{4} << 30;
}

}  // namespace

EncodeJob::EncodeJob(const EncodeSetting& setting, Task& task)
    : setting_(setting),
      task_(task),
      file_(std::in_place, task.input, setting.command.raw),
      header_(file_->reader().header()),
      options_(setting.options) {
  CheckSize();
  DeclareDepth();
  DeclareColors();
  kind_ = ChooseCoding(setting.command.pixels, header_, warnings_);
  ChooseBoxes();
  setting.tasks.Claim(task.output);
}

void EncodeJob::CheckSize() const {
  const uint64_t limit = setting_.command.common.context.limits.max_samples;
  const PictureInfo& picture = header_.picture;
  if (picture.width == 0 || picture.height == 0) throw imageio::Error("the picture has no pixels");
  if (const uint64_t samples = imageio::SampleCount(picture); samples > limit) {
    imageio::Check({StatusCode::kLimitExceeded,
                    absl::StrCat("the picture has ", samples, " samples, and max_samples is ", limit, "; raise it")});
  }
}

void EncodeJob::DeclareDepth() {
  for (ChannelInfo& channel : header_.picture.channels) {
    const uint32_t depth = setting_.command.depth.value_or(channel.depth);
    if (depth > channel.depth)
      throw imageio::Error(absl::StrCat("--depth is more than the file's ", channel.depth, " bits"));
    if (depth == 32) throw imageio::Error("32-bit samples are not supported; if they use fewer bits, --depth says so");
    channel.depth = depth;
  }
}

void EncodeJob::DeclareColors() {
  PictureInfo& picture = header_.picture;
  if (const std::optional<ColorSpace> space = setting_.command.color_space) {
    const size_t colors = *space == ColorSpace::kSycc ? 3 : imageio::ColorCount(imageio::ModelOf(*space));
    if (colors > picture.channels.size()) {
      throw imageio::Error(
          absl::StrCat("--color-space ", NameIn(kColorSpaces, *space), " needs ", colors, " channels"));
    }
    picture.color_space = *space;
    header_.icc_profile.clear();
    for (size_t c = 0; c < picture.channels.size(); ++c) {
      if (c < colors || !IsAlpha(picture.channels[c])) picture.channels[c].role = ChannelRole::kUnspecified;
    }
  }
  if (!options_.icc_profile.empty() && !imageio::TakeProfile(options_.icc_profile, header_)) {
    throw imageio::Error("the profile of --icc is for other colours than the picture has");
  }
}

void EncodeJob::ChooseBoxes() {
  if (options_.format != FileFormat::kCodestream) {
    options_.icc_profile = header_.icc_profile;
    options_.capture_density = header_.density;
    return;
  }
  const std::vector<std::string> needs = NeedsOfBoxes(header_.picture);
  if (!needs.empty()) {
    warnings_.push_back("a bare codestream does not record " + absl::StrJoin(needs, " or ") +
                        (options_.coder == Coder::kHt ? "; .jph does" : "; .jp2 does"));
  }
  if (header_.picture.color_space == ColorSpace::kIcc) header_.picture.color_space = ColorSpace::kUnspecified;
}

void EncodeJob::Load() {
  try {
    imageio::Reader& reader = file_->reader();
    if (ChooseParts()) {
      WriteInParts();
    } else {
      raster_ = reader.Read();
    }
    warnings_.insert(warnings_.begin(), reader.warnings().begin(), reader.warnings().end());
    if (ended_) {
      for (const std::string& warning : warnings_) setting_.console.Warn(task_.input.path, warning);
      setting_.console.Advance(1);
    }
  } catch (const std::exception& error) {
    Fail(Explain(error));
    setting_.console.Advance(1);
  }
  file_.reset();
}

EncodeRequest EncodeJob::Request(size_t /*piece*/) const {
  const PictureInfo& picture = header_.picture;
  return {.picture = picture,
          .input = SurfaceOf(*raster_, {.width = picture.width, .height = picture.height}, kind_),
          .options = options_};
}

void EncodeJob::Deliver(size_t /*piece*/, const EncodedImage& encoded) {
  try {
    Write(encoded);
    for (const std::string& warning : warnings_) setting_.console.Warn(task_.input.path, warning);
  } catch (const std::exception& error) {
    const bool whole = encoded.status.code() == StatusCode::kOutOfMemory && !CanGoTileByTile(options_);
    Fail(Explain(error) + (whole ? " (with --tile, and no --bytes or --bpp, only a tile has to fit)" : ""));
  }
  raster_.reset();
  setting_.console.Advance(1);
}

void EncodeJob::Write(const EncodedImage& encoded) const {
  imageio::OutputFiles files({task_.output}, setting_.command.common.force);
  if (encoded.status.code() == StatusCode::kOutOfMemory && CanGoTileByTile(options_) &&
      !IsVideo(setting_.command.pixels.format)) {
    WriteTileByTile(files, [&](uint32_t /*tile*/, const Region& region) { return SurfaceOf(*raster_, region, kind_); });
  } else {
    imageio::Check(encoded.status);
    files.Append(0, std::span<const uint8_t>(encoded.bytes.data(), encoded.bytes.size()));
  }
  files.Commit();
}

bool EncodeJob::ChooseParts() {
  const uint64_t budget = BudgetOf(setting_);
  EncodeOptions tiled = options_;
  const bool adds_tiles = !CanGoTileByTile(tiled) && tiled.preset == Preset::kNone;
  if (adds_tiles) tiled.tile = {kDefaultTile, kDefaultTile};
  if (kind_ || bytes_per_piece() <= (adds_tiles ? budget : budget / kPartsInBudget) || !CanGoTileByTile(tiled) ||
      !file_->reader().CanReadParts(tiled.tile.height != 0 ? tiled.tile.height : kDefaultTile)) {
    return false;
  }
  if (adds_tiles)
    warnings_.push_back(absl::StrCat("the picture is too large to hold, so it gets --tile ", kDefaultTile));
  options_ = std::move(tiled);
  return true;
}

void EncodeJob::WriteInParts() {
  imageio::OutputFiles files({task_.output}, setting_.command.common.force);
  WriteTileByTile(files, [&](uint32_t /*tile*/, const Region& region) -> Result<Surface> {
    try {
      return file_->Tile(region, BudgetOf(setting_) / kPartsInBudget);
    } catch (const imageio::Error& error) {
      return Status(StatusCode::kIoError, error.what());
    }
  });
  files.Commit();
  ended_ = true;
}

void EncodeJob::WriteTileByTile(imageio::OutputFiles& files, const TileSource& source) const {
  const auto sink = [&](uint64_t offset, std::span<const uint8_t> bytes) -> Status {
    try {
      files.WriteAt(0, offset, bytes);
      return {};
    } catch (const imageio::Error& error) {
      return {StatusCode::kIoError, error.what()};
    }
  };
  imageio::Check(setting_.context.EncodeTiles(header_.picture, options_, source, sink));
}

void EncodeJob::Fail(const std::string& message) {
  ended_ = true;
  setting_.console.Fail(task_.input.path, message);
}

}  // namespace j2k::cli
