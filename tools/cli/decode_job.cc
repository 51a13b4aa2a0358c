#include "tools/cli/decode_job.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "tools/cli/decoded_part.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

// Left to itself, the library casts unlike channels to one type of float.
bool HasFloatsBesideOthers(const PictureInfo& picture) {
  return imageio::AnyFloat(picture) && std::ranges::any_of(picture.channels, [&](const ChannelInfo& channel) {
           return !channel.is_float || channel.depth != picture.channels[0].depth;
         });
}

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
    : DecodeJob(std::make_shared<FrameSequence>(setting, task), std::nullopt) {}

DecodeJob::DecodeJob(std::shared_ptr<FrameSequence> sequence, std::optional<uint64_t> frame)
    : sequence_(std::move(sequence)),
      setting_(sequence_->setting()),
      number_(frame.value_or(sequence_->frames().first)),
      whole_(sequence_->Prepare(number_)) {
  whole_.output.memory = Memory::kHost;
  if (const PixelOptions& pixels = setting_.command.pixels; pixels.format) {
    whole_.output.format = *pixels.format;
    whole_.output.depth = setting_.command.conversions.rescale;
    whole_.output.ycbcr = pixels.ycbcr;
    const imageio::Header header = Describe();
    imageio::CheckFits(setting_.format, header);
    const size_t bytes = imageio::ValueOf(PackedSize(whole_.output, header.picture));
    sequence_->Claim(number_, header.picture, 1);
    CutIntoPieces(bytes);
    return;
  }
  if (imageio::IsPlanar(setting_.format)) whole_.output.layout = Layout::kPlanar;
  imageio::Header source = ChooseSampling();
  converter_ = std::make_unique<imageio::Converter>(source, setting_.command.conversions);
  const imageio::Header& header = converter_->header();
  imageio::CheckFits(setting_.format, header);
  sequence_->Claim(number_, header.picture, header.picture.channels.size());
  const bool needs_own_bits = imageio::IsPlanar(setting_.format) || converter_->changes_samples();
  if (needs_own_bits && HasFloatsBesideOthers(source.picture))
    whole_.output.type = source.picture.type = SampleType::kU32;
  CutIntoPieces(imageio::ByteCount(source.picture));
  if (sequence_->is_plain() && pieces_ == 1 && !whole_.options.region && !whole_.options.tile &&
      whole_.options.reduce == 0)
    Prefetch(sequence_->task().input);
}

std::shared_ptr<DecodeJob> DecodeJob::Successor() const {
  const uint64_t next = number_ + 1;
  if (next == sequence_->frames().end || sequence_->Dropped(next)) return nullptr;
  try {
    return std::make_shared<DecodeJob>(sequence_, next);
  } catch (const std::exception& error) {
    sequence_->Fail(next, Explain(error));
    return nullptr;
  }
}

imageio::Header DecodeJob::Describe() const {
  imageio::Header header = imageio::MakeHeader(
      image().info(), whole_.options, imageio::ValueOf(j2k::Describe(image(), whole_.options, whole_.output.layout)));
  CarryMetadata(image().info(), whole_.options, sequence_->Density(), header);
  if (setting_.command.no_metadata) header.metadata = {};
  return header;
}

// A colour conversion needs whole pixels. Subsampled YCbCr with no stated space becomes RGB only when it has them.
imageio::Header DecodeJob::ChooseSampling() {
  imageio::Header planes = Describe();
  if (whole_.output.layout != Layout::kPlanar || !setting_.command.conversions.srgb) return planes;
  whole_.options.upsample = true;
  imageio::Header pixels = Describe();
  const ColorSpace space = pixels.picture.color_space;
  whole_.options.upsample = imageio::DiffersFromSrgb(space) || space != planes.picture.color_space;
  return whole_.options.upsample ? std::move(pixels) : std::move(planes);
}

void DecodeJob::CutIntoPieces(uint64_t bytes) {
  bytes_per_piece_ = bytes;
  if (bytes <= setting_.piece_bytes) return;
  const ImageInfo& info = image().info();
  area_ = AreaOf(info, whole_.options);
  const uint64_t bytes_per_row = bytes / area_.height + 1;
  // A piece of at least `least` rows holds a row of every channel. Video's chroma needs its rows in pairs.
  const uint64_t step = uint64_t{std::ranges::min(info.components, {}, &ComponentInfo::dy).dy} << whole_.options.reduce;
  const uint64_t pair = IsVideo(whole_.output.format) ? 2 * step : 1;
  const uint64_t least =
      std::max(uint64_t{std::ranges::max(info.components, {}, &ComponentInfo::dy).dy} << whole_.options.reduce, pair);
  const uint64_t most = setting_.piece_bytes / bytes_per_row;
  // Whole rows of tiles if they fit, and else of code-blocks, so that little is decoded twice.
  piece_rows_ = std::max(most >= info.tile_height ? most - most % info.tile_height : std::bit_floor(most), least);
  piece_rows_ += (pair - piece_rows_ % pair) % pair;
  if (area_.height < 2 * least + pair) return;
  const auto above_grid = static_cast<uint64_t>(std::max<int64_t>(-area_.y, 0));
  grid_origin_ = static_cast<int64_t>(info.y0 + (above_grid + piece_rows_ - 1) / piece_rows_ * piece_rows_);
  const auto top = static_cast<uint64_t>(grid_origin_ + area_.y);
  cut_shift_ = (top + step - 1) / step * step % pair;
  first_cut_ = (top + least - cut_shift_ + piece_rows_ - 1) / piece_rows_;
  const uint64_t last_cut = (top + area_.height - least - cut_shift_) / piece_rows_;
  if (last_cut < first_cut_) return;
  pieces_ = last_cut - first_cut_ + 2;
  bytes_per_piece_ = piece_rows_ * bytes_per_row;
}

DecodeRequest DecodeJob::Request(size_t piece) const {
  DecodeRequest request = whole_;
  if (pieces_ == 1) return request;
  request.options.tile.reset();
  const auto edge = [&](size_t index) {
    if (index == 0 || index == pieces_) return area_.y + (index == 0 ? 0 : area_.height);
    return static_cast<int64_t>((first_cut_ + index - 1) * piece_rows_ + cut_shift_) - grid_origin_;
  };
  const int64_t top = edge(piece);
  const auto height = static_cast<uint32_t>(edge(piece + 1) - top);
  if (request.options.padded_region) {
    request.options.padded_region = {area_.x, top, area_.width, height};
  } else {
    request.options.region = {static_cast<uint32_t>(area_.x), static_cast<uint32_t>(top), area_.width, height};
  }
  return request;
}

void DecodeJob::Deliver(size_t piece, const DecodedImage& decoded) {
  std::unique_lock lock(mutex_);
  turn_.wait(lock, [&] { return failed_ || next_piece_ == piece; });
  if (failed_) return;
  lock.unlock();
  bool written = !sequence_->Dropped(number_);
  try {
    if (written) Write(piece, decoded);
  } catch (const std::exception& error) {
    written = false;
    writer_.reset();
    frame_.reset();
    const bool cut = decoded.status.code() == StatusCode::kTruncated && !whole_.options.allow_truncated;
    sequence_->Fail(number_, Explain(error) + (cut ? " (--allow-truncated decodes what is there)" : ""));
  }
  if (written) sequence_->Advance(1 / static_cast<double>(pieces_));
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
  for (const std::string& warning : image().info().warnings) sequence_->Warn(warning);
  for (const std::string& warning : decoded.warnings) sequence_->Warn(warning);
  if (decoded.partial) sequence_->Warn("the file is truncated, so the picture is partial");
  const std::filesystem::path path = sequence_->OutputOf(number_);
  const bool force = setting_.command.common.force;
  if (whole_.output.format != PixelFormat::kChannels) {
    if (piece == 0) frame_ = std::make_unique<FrameWriter>(path, Describe(), force, sequence_->ReceiverOf(number_));
    frame_->Write(decoded.surface);
  } else {
    if (piece == 0)
      writer_ = std::make_unique<imageio::Writer>(setting_.format, path, converter_->header(), force,
                                                  sequence_->ReceiverOf(number_));
    WriteConverted(*converter_, decoded, *writer_);
  }
  if (piece + 1 < pieces_) return;
  for (const std::string& warning : frame_ ? frame_->Commit() : writer_->Commit()) sequence_->Warn(warning);
  writer_.reset();
  frame_.reset();
  sequence_->Finish(number_);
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

}  // namespace j2k::cli
