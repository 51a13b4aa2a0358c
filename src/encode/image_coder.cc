#include "src/encode/image_coder.h"

#include <algorithm>

#include "src/boxes/box_writer.h"
#include "src/codestream/marker_writer.h"
#include "src/coding/analysis_math.h"

namespace j2k {

ImageCoder::ImageCoder(EncodeSettings& settings, const Rect& area, TileTotals* totals, Warnings& warnings)
    : settings_(settings), area_(area), totals_(totals), warnings_(warnings), surveys_(settings.follows_range()) {
  markers = {.sop = settings.options.sop, .eph = settings.options.eph, .plt = settings.options.plt};
}

void ImageCoder::MakeRoom() {
  settings_.has_target() ? SetSteps(settings_, FinestStep(settings_)) : SetFinestFixedSteps(settings_);
}

void ImageCoder::Start() {
  if (settings_.cuts_blocks()) rate_.emplace(settings_, plan, area_.area());
  if (settings_.has_target()) {
    SetSteps(settings_, rate_ ? rate_->step() : search_.emplace(settings_).step());
  } else if (surveys_) {
    SetSteps(settings_, FixedStep(settings_));
  }
}

uint32_t ImageCoder::band_count() const {
  return static_cast<uint32_t>(settings_.picture.channels.size()) * (3U * settings_.style().levels + 1);
}

bool ImageCoder::codes() const {
  return !surveys_ ||
         std::ranges::all_of(settings_.picture.channels, [](const ChannelInfo& c) { return c.depth <= 8; });
}

void ImageCoder::Quantize(std::span<BandCoding> bands) const {
  if (!codes()) {
    std::ranges::fill(bands, BandCoding{});
    return;
  }
  const MainHeader& header = settings_.header;
  const uint32_t per_component = 3U * settings_.style().levels + 1;
  for (uint32_t i = 0; i < bands.size(); ++i) {
    const uint32_t c = i / per_component;
    const uint32_t index = i % per_component;
    const auto band = static_cast<Orientation>(index == 0 ? 0 : (index - 1) % 3 + 1);
    const auto [bits, step] =
        QuantizationOf(header.coding.components[c], header.grid.components[c].depth, (index + 2) / 3, band);
    const float unit = settings_.style().reversible ? 1 : step;
    bands[i] = {1 / unit, static_cast<uint32_t>(bits)};
    if (rate_) bands[i].weight = ErrorWeight(settings_, c, index, unit);
  }
}

bool ImageCoder::FollowRanges(std::span<const SampleRange> ranges) {
  bool coded = codes();
  surveys_ = false;
  for (uint32_t c = 0; c < ranges.size(); ++c) {
    const ChannelInfo& channel = settings_.picture.channels[c];
    const uint32_t bits = UsedBits(ranges[RangeOfChannel(settings_.picture, c)], channel.depth, channel.is_signed);
    const uint32_t halvings = QualityHalvings(settings_, c, bits);
    HalveSteps(halvings, settings_.header.coding.components[c]);
    coded = coded && halvings == 0;
  }
  return coded;
}

Status ImageCoder::ListCodes(const CodedBlocks& coded, std::vector<BlockCode>& codes) const {
  if (coded.HasOverflowedPacket()) return BlockOverflow();
  absl::InlinedVector<BandCoding, 64> bands(band_count());
  Quantize(bands);
  codes.reserve(coded.jobs.size());
  for (uint32_t i = 0; i < coded.jobs.size(); ++i) {
    if (coded.blocks[i].overflow) return BlockOverflow();
    codes.push_back(CodeOf(coded, i, bands[coded.jobs[i].band - coded.first_band].magnitude_bits));
  }
  return {};
}

Result<uint64_t> ImageCoder::Overhead() {
  if (totals_ != nullptr) return 0;
  WrittenBytes start;
  J2K_TRY(FrameOf(settings_).WriteStart(std::vector<TilePartLength>(plan.parts.size()), 0, start));
  return start.size() + kFileEnd.size();
}

Result<bool> ImageCoder::WriteWhole(const CodedBlocks& coded, PackedFile& file) {
  J2K_TRY(coded.packets ? file.parts.Take(*coded.packets) : file.parts.Write({file.codes.data()}));
  if (!search_) return true;
  J2K_ASSIGN(const uint64_t overhead, Overhead());
  J2K_ASSIGN(const bool accepted, search_->Accept(overhead + file.parts.size()));
  if (!accepted) SetSteps(settings_, search_->step());
  return accepted;
}

Result<bool> ImageCoder::WriteCut(const CodedBlocks& coded, PackedFile& file) {
  J2K_ASSIGN(const uint64_t overhead, Overhead());
  J2K_ASSIGN(const bool accepted, rate_->Fit(coded, file.codes, overhead, file.parts));
  if (!accepted) SetSteps(settings_, rate_->step());
  return accepted;
}

uint64_t ImageCoder::MemoryToFit(const CodedBlocks& coded) const {
  return rate_ && codes() ? Truncation::CountRuns(coded) * Truncation::kBytesPerRun : 0;
}

Result<bool> ImageCoder::Fit(const CodedBlocks& coded, PackedFile& file) {
  if (surveys_ && !FollowRanges(coded.ranges)) return false;
  J2K_TRY(ListCodes(coded, file.codes));
  J2K_ASSIGN(const bool accepted, rate_ ? WriteCut(coded, file) : WriteWhole(coded, file));
  if (!accepted) return false;
  const std::span<const TilePartLength> lengths = file.parts.lengths();
  if (totals_ != nullptr) {
    totals_->parts.insert(totals_->parts.end(), lengths.begin(), lengths.end());
    totals_->counts.Add(plan, coded, file);
    return true;
  }
  J2K_TRY(FrameOf(settings_).WriteStart(lengths, file.parts.size(), file.start));
  file.end = kFileEnd;
  FileCounts counts(settings_.header.grid, settings_.header.coding);
  counts.Add(plan, coded, file);
  counts.WarnOfDefaultLimits(file.size(), warnings_);
  return true;
}

uint32_t RangeOfChannel(const PictureInfo& picture, uint32_t channel) {
  const ChannelInfo& own = picture.channels[channel];
  if (own.role != ChannelRole::kColor) return channel;
  const auto first = std::ranges::find_if(picture.channels, [&](const ChannelInfo& other) {
    return other.role == own.role && other.depth == own.depth && other.is_signed == own.is_signed;
  });
  return static_cast<uint32_t>(first - picture.channels.begin());
}

void SetFinestFixedSteps(EncodeSettings& settings) {
  SetSteps(settings, FixedStep(settings));
  for (uint32_t c = 0; settings.follows_range() && c < settings.picture.channels.size(); ++c)
    HalveSteps(QualityHalvings(settings, c, 1), settings.header.coding.components[c]);
}

FileFrame FrameOf(const EncodeSettings& settings) {
  const EncodeOptions& options = settings.options;
  const MainHeader& header = settings.header;
  StreamMarkers markers{.sop = options.sop, .eph = options.eph};
  markers.ht.Add(header.coding);
  FileFrame frame;
  frame.cinema = header.grid.capabilities == kCinema2k || header.grid.capabilities == kCinema4k;
  frame.header.reserve(256);
  StartMainHeader(header.grid, header.coding, markers, ByteWriter(frame.header));
  if (options.tlm) frame.tlm_at = frame.header.size();
  WriteComments(options.comments, ByteWriter(frame.header));
  if (options.format != FileFormat::kCodestream) WriteHeaderBoxes(settings.picture, options, ByteWriter(frame.boxes));
  return frame;
}

Status BlockOverflow() { return Failure(StatusCode::kInternal, "a block has more bits than it has room for"); }

}  // namespace j2k
