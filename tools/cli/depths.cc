#include "tools/cli/depths.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

constexpr uint32_t kCinemaDepth = 12;
constexpr uint32_t kWordDepth = 32;

// Tells from a channel's samples where in them a number of `depth` bits could lie.
class BitEvidence {
 public:
  BitEvidence(uint32_t stored, uint32_t depth) : stored_(stored), depth_(depth) {}

  void Add(std::span<const int32_t> samples) {
    const uint32_t shift = stored_ - depth_;
    const int64_t from = imageio::GreatestValue(depth_);
    const int64_t to = imageio::GreatestValue(stored_);
    for (const int32_t word : samples) {
      const int64_t sample = static_cast<uint32_t>(word);
      const int64_t top = sample >> shift;
      greatest_ = std::max(greatest_, sample);
      padded_ = padded_ && sample == top << shift;
      repeated_ = repeated_ && (sample & imageio::GreatestValue(shift)) == sample >> depth_;
      rounded_ = rounded_ && sample == imageio::Scaled(top, from, to);
      truncated_ = truncated_ && sample == top * to / from;
    }
  }

  [[nodiscard]] bool is_black() const { return greatest_ == 0; }
  [[nodiscard]] bool fits_low_bits() const { return greatest_ >> depth_ == 0; }
  // Whether the low bits follow from the top ones by one of the ways of scaling up (PNG 12.4), and so add nothing.
  [[nodiscard]] bool is_scaled_up() const { return padded_ || repeated_ || rounded_ || truncated_; }

 private:
  uint32_t stored_;
  uint32_t depth_;
  int64_t greatest_ = 0;
  bool padded_ = true;
  bool repeated_ = true;
  bool rounded_ = true;
  bool truncated_ = true;
};

class DepthChooser {
 public:
  DepthChooser(const EncodeCommand& command, imageio::PictureFile& file, std::vector<std::string>& warnings)
      : command_(command),
        file_(file),
        warnings_(warnings),
        channels_(file.reader().header().picture.channels),
        dropped_(channels_.size()) {}

  std::vector<ChannelInfo> Choose() {
    const uint32_t stored = channels_[0].depth;
    if (channels_[0].is_float) {
      if (command_.depth.value_or(stored) == stored && !command_.top_bits) return std::move(channels_);
      throw imageio::Error("floating-point samples keep all their bits, so --depth and --top-bits cannot drop any");
    }
    if (command_.depth > stored)
      throw imageio::Error(absl::StrCat("--depth is more than the file's ", stored, " bits"));
    if (!command_.top_bits && command_.depth != stored) UndoStatedScaling();
    const bool is_open = !command_.top_bits && std::ranges::max(dropped_) == 0 && !channels_[0].is_signed;
    const bool cinema = command_.encode.preset == Preset::kDci2k || command_.encode.preset == Preset::kDci4k;
    if (is_open && cinema && stored > kCinemaDepth && command_.depth.value_or(kCinemaDepth) == kCinemaDepth) {
      FindCinemaBits();
    } else if (is_open && command_.depth && *command_.depth < stored) {
      UndoAlphaScaling(*command_.depth);
    } else if (stored == kWordDepth && !command_.depth && !command_.top_bits) {
      NarrowWords();
    }
    for (size_t c = 0; c < channels_.size(); ++c) ApplyFlags(c);
    file_.DropLowBits(std::move(dropped_));
    return std::move(channels_);
  }

 private:
  // A channel that is asked about its stored depth is not looked at.
  std::vector<BitEvidence> Survey(const std::vector<uint32_t>& depths) {
    std::vector<BitEvidence> evidence;
    evidence.reserve(channels_.size());
    for (size_t c = 0; c < channels_.size(); ++c) evidence.emplace_back(channels_[c].depth, depths[c]);
    for (const Region& region : file_.Bands()) {
      const imageio::Raster raster = file_.Pixels(region);
      for (const imageio::Band& slice : imageio::SmallSlices(raster.band())) {
        for (size_t c = 0; c < channels_.size(); ++c) {
          if (depths[c] != channels_[c].depth)
            evidence[c].Add(imageio::ToPicture({channels_[c]}, {slice[c]}).planes[0]);
        }
      }
    }
    return evidence;
  }

  void KeepTop(size_t c, uint32_t depth) {
    dropped_[c] += channels_[c].depth - depth;
    channels_[c].depth = depth;
  }

  // Editors keep a PNG's sBIT after they have filled the low bits, so it is believed only if the samples bear it out.
  void UndoStatedScaling() {
    std::vector<uint32_t> depths = file_.reader().header().significant_bits;
    if (depths.empty() || std::ranges::min(depths) == channels_[0].depth) return;
    // The channels that are converted to YCbCr need one depth.
    const bool converts = command_.pixels.subsampling || command_.pixels.coded_ycbcr;
    if (converts && std::ranges::min(depths) != std::ranges::max(depths)) return;
    if (!std::ranges::all_of(Survey(depths), &BitEvidence::is_scaled_up)) return;
    for (size_t c = 0; c < channels_.size(); ++c) KeepTop(c, depths[c]);
  }

  // The decode command fills a TIFF's alpha samples, and leaves the colours in their low bits.
  void UndoAlphaScaling(uint32_t depth) {
    if (std::ranges::none_of(channels_, imageio::IsAlpha)) return;
    std::vector<uint32_t> depths;
    depths.reserve(channels_.size());
    for (const ChannelInfo& channel : channels_) depths.push_back(imageio::IsAlpha(channel) ? depth : channel.depth);
    const std::vector<BitEvidence> evidence = Survey(depths);
    for (size_t c = 0; c < channels_.size(); ++c) {
      if (!evidence[c].fits_low_bits() && evidence[c].is_scaled_up()) KeepTop(c, depth);
    }
  }

  // A cinema master has its 12 bits at the top of 16, and other files have them at the bottom.
  void FindCinemaBits() {
    const std::vector<BitEvidence> evidence = Survey(std::vector(channels_.size(), kCinemaDepth));
    const bool may_be_low = std::ranges::all_of(evidence, &BitEvidence::fits_low_bits);
    const bool is_at_top = std::ranges::all_of(evidence, &BitEvidence::is_scaled_up);
    if (command_.depth && may_be_low) {
      if (is_at_top && !std::ranges::all_of(evidence, &BitEvidence::is_black)) {
        warnings_.emplace_back(
            "--depth takes the low 12 bits, but this looks like a dark master with them at the top, "
            "which needs --top-bits 12");
      }
      return;
    }
    if (!is_at_top && (may_be_low || command_.depth)) {
      throw imageio::Error(
          "the preset needs 12 bits: --top-bits 12 takes the highest of each sample, and --depth 12 says "
          "that only the lowest are used");
    }
    for (size_t c = 0; c < channels_.size(); ++c) KeepTop(c, kCinemaDepth);
  }

  // Labels and counts are often stored in 32 bits, and need far fewer. They get at least 16, so that the files of a set
  // seldom differ. The range of alpha says what is opaque, and so cannot be narrowed.
  void NarrowWords() {
    if (std::ranges::any_of(channels_, imageio::IsAlpha)) return;
    const bool is_signed = channels_[0].is_signed;
    uint32_t used = 0;
    for (const Region& region : file_.Bands()) {
      const imageio::Raster raster = file_.Pixels(region);
      for (const imageio::Band& slice : imageio::SmallSlices(raster.band())) {
        const imageio::Picture part = imageio::ToPicture(channels_, slice);
        for (const std::vector<int32_t>& plane : part.planes) {
          for (const int32_t sample : plane) used |= static_cast<uint32_t>(is_signed && sample < 0 ? ~sample : sample);
        }
      }
    }
    const uint32_t depth = static_cast<uint32_t>(std::bit_width(used)) + (is_signed ? 1 : 0);
    for (ChannelInfo& channel : channels_) channel.depth = std::max(depth, 16U);
  }

  void ApplyFlags(size_t c) {
    ChannelInfo& channel = channels_[c];
    // Alpha keeps its own depth if that is less, since its greatest value means opaque.
    if (command_.depth && (!imageio::IsAlpha(channel) || *command_.depth < channel.depth))
      channel.depth = *command_.depth;
    if (command_.top_bits > channel.depth) {
      throw imageio::Error(absl::StrCat("--top-bits is more than the samples' ", channel.depth, " bits"));
    }
    if (command_.top_bits) KeepTop(c, *command_.top_bits);
  }

  const EncodeCommand& command_;
  imageio::PictureFile& file_;
  std::vector<std::string>& warnings_;
  std::vector<ChannelInfo> channels_;
  std::vector<uint32_t> dropped_;  // The low bits that each channel loses.
};

}  // namespace

std::vector<ChannelInfo> ChooseDepths(const EncodeCommand& command, imageio::PictureFile& file,
                                      std::vector<std::string>& warnings) {
  return DepthChooser(command, file, warnings).Choose();
}

}  // namespace j2k::cli
