#include "tools/cli/decode_job.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "tools/cli/decoded_part.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

void WriteConverted(const imageio::Converter& converter, const DecodedImage& decoded, imageio::Writer& writer) {
  const imageio::Band band = imageio::BandOf(decoded);
  if (!converter.changes_samples()) return writer.Write(band);
  for (const imageio::Band& slice : imageio::SmallSlices(band)) {
    const imageio::Picture converted = converter.Convert(slice);
    writer.Write(imageio::BandOf(converted));
  }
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
    const imageio::Header header = Describe();
    imageio::CheckFits(setting.format, header);
    const size_t bytes = imageio::ValueOf(PackedSize(output_, header.picture));
    setting.tasks.Claim(task.output);
    CutIntoPieces(bytes);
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
  imageio::Header header =
      imageio::MakeHeader(image_.info(), options_, imageio::ValueOf(j2k::Describe(image_, options_, output_.layout)));
  CarryMetadata(image_.info(), options_, header);
  if (setting_.command.no_metadata) header.metadata = {};
  return header;
}

// A colour conversion needs whole pixels. Subsampled YCbCr with no stated space becomes RGB only when it has them.
imageio::Header DecodeJob::ChooseSampling() {
  imageio::Header planes = Describe();
  if (output_.layout != Layout::kPlanar || !setting_.command.conversions.srgb) return planes;
  options_.upsample = true;
  imageio::Header pixels = Describe();
  const ColorSpace space = pixels.picture.color_space;
  options_.upsample = imageio::DiffersFromSrgb(space) || space != planes.picture.color_space;
  return options_.upsample ? std::move(pixels) : std::move(planes);
}

void DecodeJob::CutIntoPieces(uint64_t bytes) {
  bytes_per_piece_ = bytes;
  if (bytes <= setting_.piece_bytes) return;
  const ImageInfo& info = image_.info();
  area_ = AreaOf(info, options_);
  const uint64_t bytes_per_row = bytes / area_.height + 1;
  // A piece of at least `least` rows holds a row of every channel. Video's chroma needs its rows in pairs.
  const uint64_t step = uint64_t{std::ranges::min(info.components, {}, &ComponentInfo::dy).dy} << options_.reduce;
  const uint64_t pair = IsVideo(output_.format) ? 2 * step : 1;
  const uint64_t least =
      std::max(uint64_t{std::ranges::max(info.components, {}, &ComponentInfo::dy).dy} << options_.reduce, pair);
  const uint64_t most = setting_.piece_bytes / bytes_per_row;
  // Whole rows of tiles if they fit, and else of code-blocks, so that little is decoded twice.
  piece_rows_ = std::max(most >= info.tile_height ? most - most % info.tile_height : std::bit_floor(most), least);
  piece_rows_ += (pair - piece_rows_ % pair) % pair;
  if (area_.height < 2 * least + pair) return;
  const uint64_t top = uint64_t{info.y0} + area_.y;
  cut_shift_ = (top + step - 1) / step * step % pair;
  first_cut_ = (top + least - cut_shift_ + piece_rows_ - 1) / piece_rows_;
  const uint64_t last_cut = (top + area_.height - least - cut_shift_) / piece_rows_;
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
    return static_cast<uint32_t>((first_cut_ + index - 1) * piece_rows_ + cut_shift_ - image_.info().y0);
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
    frame_.reset();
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
  CountWork(decoded.work);
  for (const std::string& warning : image_.info().warnings) Warn(warning);
  for (const std::string& warning : decoded.warnings) Warn(warning);
  if (decoded.partial) Warn("the file is truncated, so the picture is partial");
  const bool force = setting_.command.common.force;
  if (output_.format != PixelFormat::kChannels) {
    if (piece == 0) frame_ = std::make_unique<FrameWriter>(task_.output, Describe(), force);
    frame_->Write(decoded.surface);
  } else {
    if (piece == 0)
      writer_ = std::make_unique<imageio::Writer>(setting_.format, task_.output, converter_->header(), force);
    WriteConverted(*converter_, decoded, *writer_);
  }
  if (piece + 1 < pieces_) return;
  for (const std::string& warning : frame_ ? frame_->Commit() : writer_->Commit()) Warn(warning);
  writer_.reset();
  frame_.reset();
}

// The library counts each piece alone. The other limits have been checked for the whole area by Describe().
void DecodeJob::CountWork(uint64_t work) {
  const uint64_t limit = setting_.command.common.context.limits.max_work;
  if (work > limit - work_) {
    imageio::Check({StatusCode::kLimitExceeded,
                    absl::StrCat("the picture's bands take more coding passes over a sample than max_work, which is ",
                                 limit, "; raise it")});
  }
  work_ += work;
}

void DecodeJob::Warn(const std::string& message) {
  if (warned_.insert(message).second) setting_.console.Warn(task_.input.path, message);
}

}  // namespace j2k::cli
