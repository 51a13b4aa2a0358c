#include "tools/cli/decode_job.h"

#include <algorithm>
#include <bit>

#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

// Conversions widen samples to 32 bits, so they take this many at a time.
constexpr uint64_t kSamplesPerConversion = uint64_t{1} << 18;

void WriteConverted(const imageio::Converter& converter, const DecodedImage& decoded, imageio::Writer& writer) {
  const imageio::Band band = imageio::BandOf(decoded);
  if (!converter.changes_samples()) return writer.Write(band);
  const uint64_t per_row = std::max<uint64_t>(decoded.picture.width, 1) * band.size();
  const auto rows = static_cast<uint32_t>(std::max<uint64_t>(kSamplesPerConversion / per_row, 1));
  for (uint64_t y = 0; y < decoded.picture.height; y += rows) {
    const imageio::Picture converted = converter.Convert(imageio::Slice(band, static_cast<uint32_t>(y), rows));
    writer.Write(imageio::BandOf(converted));
  }
}

Region AreaOf(const ImageInfo& info, const DecodeOptions& options) {
  if (!options.tile) return options.region.value_or(Region{.width = info.width, .height = info.height});
  const auto edge = [](uint64_t on_grid, uint64_t origin, uint32_t size) {
    return static_cast<uint32_t>(std::clamp(on_grid, origin, origin + size) - origin);
  };
  const uint64_t left = info.tile_x0 + uint64_t{*options.tile % info.tiles_across} * info.tile_width;
  const uint64_t top = info.tile_y0 + uint64_t{*options.tile / info.tiles_across} * info.tile_height;
  const uint32_t x = edge(left, info.x0, info.width);
  const uint32_t y = edge(top, info.y0, info.height);
  return {x, y, edge(left + info.tile_width, info.x0, info.width) - x,
          edge(top + info.tile_height, info.y0, info.height) - y};
}

}  // namespace

DecodeJob::DecodeJob(const DecodeSetting& setting, Task& task)
    : setting_(setting),
      task_(task),
      image_(Open(task.input, setting.command.common.context.limits)),
      options_(setting.command.decode),
      output_{.memory = Memory::kHost} {
  if (const PixelOptions& pixels = setting.command.pixels; pixels.format) {
    output_.format = *pixels.format;
    output_.depth = setting.command.conversions.rescale;
    output_.ycbcr = pixels.ycbcr;
    bytes_per_piece_ = imageio::ValueOf(PackedSize(output_, Describe().picture));
    setting.tasks.Claim(task.output);
    return;
  }
  if (imageio::IsPlanar(setting.format)) output_.layout = Layout::kPlanar;
  const imageio::Header source = ChooseSampling();
  converter_ = std::make_unique<imageio::Converter>(source, setting.command.conversions);
  const imageio::Header& header = converter_->header();
  imageio::CheckFits(setting.format, header);
  for (const auto& file : imageio::FilesOf(setting.format, task.output, header.picture.channels.size())) {
    setting.tasks.Claim(file);
  }
  CutIntoPieces(imageio::ByteCount(source.picture));
  if (pieces_ == 1 && !options_.region && !options_.tile && options_.reduce == 0) Prefetch(task.input);
}

imageio::Header DecodeJob::Describe() const {
  return imageio::MakeHeader(image_.info(), options_,
                             imageio::ValueOf(j2k::Describe(image_, options_, output_.layout)));
}

imageio::Header DecodeJob::ChooseSampling() {
  imageio::Header header = Describe();
  const bool converts = setting_.command.conversions.srgb && imageio::DiffersFromSrgb(header.picture.color_space);
  if (output_.layout != Layout::kPlanar || !converts) return header;
  options_.upsample = true;  // A colour conversion needs whole pixels.
  return Describe();
}

void DecodeJob::CutIntoPieces(uint64_t bytes) {
  bytes_per_piece_ = bytes;
  if (bytes <= setting_.piece_bytes) return;
  const ImageInfo& info = image_.info();
  area_ = AreaOf(info, options_);
  const uint64_t bytes_per_row = bytes / area_.height + 1;
  // A piece of at least `least` rows holds a row of every channel.
  const uint64_t least = uint64_t{std::ranges::max(info.components, {}, &ComponentInfo::dy).dy} << options_.reduce;
  const uint64_t most = setting_.piece_bytes / bytes_per_row;
  // Whole rows of tiles if they fit, and else of code-blocks, so that little is decoded twice.
  piece_rows_ = std::max(most >= info.tile_height ? most - most % info.tile_height : std::bit_floor(most), least);
  if (area_.height < 2 * least) return;
  const uint64_t top = uint64_t{info.y0} + area_.y;
  first_cut_ = (top + least + piece_rows_ - 1) / piece_rows_;
  const uint64_t last_cut = (top + area_.height - least) / piece_rows_;
  if (last_cut < first_cut_) return;
  pieces_ = last_cut - first_cut_ + 2;
  bytes_per_piece_ = piece_rows_ * bytes_per_row;
}

DecodeRequest DecodeJob::Request(size_t piece) const {
  DecodeRequest request{.image = image_, .options = options_, .output = output_};
  if (pieces_ == 1) return request;
  request.options.tile.reset();
  const auto edge = [&](size_t index) {
    if (index == 0 || index == pieces_) return area_.y + (index == 0 ? 0 : area_.height);
    return static_cast<uint32_t>((first_cut_ + index - 1) * piece_rows_ - image_.info().y0);
  };
  request.options.region = {
      .x = area_.x, .y = edge(piece), .width = area_.width, .height = edge(piece + 1) - edge(piece)};
  return request;
}

void DecodeJob::Deliver(size_t piece, const DecodedImage& decoded) {
  std::unique_lock lock(mutex_);
  turn_.wait(lock, [&] { return failed_ || next_piece_ == piece; });
  if (failed_) return;
  lock.unlock();
  bool written = true;
  try {
    Write(piece, decoded);
  } catch (const std::exception& error) {
    written = false;
    writer_.reset();
    const bool cut = decoded.status.code() == StatusCode::kTruncated && !options_.allow_truncated;
    setting_.console.Fail(task_.input.path, Explain(error) + (cut ? " (--allow-truncated decodes what is there)" : ""));
  }
  setting_.console.Advance(static_cast<double>(written ? 1 : pieces_ - piece) / static_cast<double>(pieces_));
  lock.lock();
  failed_ = !written;
  ++next_piece_;
  turn_.notify_all();
}

bool DecodeJob::ended() {
  const std::lock_guard lock(mutex_);
  return failed_;
}

void DecodeJob::Write(size_t piece, const DecodedImage& decoded) {
  imageio::Check(decoded.status);
  for (const std::string& warning : image_.info().warnings) Warn(warning);
  for (const std::string& warning : decoded.warnings) Warn(warning);
  if (decoded.picture.color_space == ColorSpace::kOther) Warn("the colour space is unknown, and is not converted");
  if (decoded.partial) Warn("the file is truncated, so the picture is partial");
  if (output_.format != PixelFormat::kChannels) {
    imageio::OutputFiles files({task_.output}, setting_.command.common.force);
    files.Append(0, std::span<const uint8_t>(decoded.surface.buffer.data(), decoded.surface.buffer.size()));
    return files.Commit();
  }
  if (piece == 0) {
    writer_ = std::make_unique<imageio::Writer>(setting_.format, task_.output, converter_->header(),
                                                setting_.command.common.force);
  }
  WriteConverted(*converter_, decoded, *writer_);
  if (piece + 1 < pieces_) return;
  for (const std::string& warning : writer_->Commit()) Warn(warning);
  writer_.reset();
}

void DecodeJob::Warn(const std::string& message) {
  if (warned_.insert(message).second) setting_.console.Warn(task_.input.path, message);
}

}  // namespace j2k::cli
