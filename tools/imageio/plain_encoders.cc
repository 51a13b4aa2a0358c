// The formats that are bare samples after at most a few lines of text: PNM, PAM, PGX and raw.
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tools/imageio/encoder.h"
#include "tools/imageio/writer.h"

namespace j2k::imageio {
namespace {

constexpr size_t kBytesPerWrite = size_t{1} << 20;

// A run of bytes in a file that holds some channels, interleaved.
struct Run {
  size_t first_channel = 0;
  size_t channels = 1;
  Packing packing{};
  size_t file = 0;
  uint64_t offset = 0;  // Of its next row.
};

class PlainEncoder final : public Encoder {
 public:
  PlainEncoder(OutputFiles& files, std::vector<Run> runs, std::vector<std::string> left_out)
      : files_(files), runs_(std::move(runs)) {
    left_out_ = std::move(left_out);
  }

  void Write(const Band& band) override {
    for (Run& run : runs_) {
      const auto channels = std::span(band).subspan(run.first_channel, run.channels);
      for (uint32_t y = 0; y < channels[0].height; ++y) {
        PackRow(channels, y, run.packing, buffer_);
        if (buffer_.size() < kBytesPerWrite && y + 1 < channels[0].height) continue;
        files_.WriteAt(run.file, run.offset, buffer_);
        run.offset += buffer_.size();
        buffer_.clear();
      }
    }
  }

 private:
  OutputFiles& files_;
  std::vector<Run> runs_;
  std::vector<uint8_t> buffer_;
};

uint32_t MaxValue(const PictureInfo& picture) { return (1U << CommonDepth(picture)) - 1; }

std::unique_ptr<Encoder> MakeNetpbmEncoder(const Header& header, const std::string& text, OutputFiles& files) {
  const PictureInfo& picture = header.picture;
  files.Append(0, text);
  const Run run{.channels = picture.channels.size(),
                .packing = {.bytes = BytesFor(CommonDepth(picture)), .big_endian = true},
                .offset = text.size()};
  std::vector<std::string> left_out = AllButSamples(header);
  if (picture.color_space == ColorSpace::kCmyk && absl::StrContains(text, "CMYK"))
    std::erase(left_out, kColorSpaceName);
  return std::make_unique<PlainEncoder>(files, std::vector{run}, std::move(left_out));
}

// PAM's name for the channels, if it has one.
std::string TupleType(const Header& header) {
  const std::vector<ChannelInfo>& channels = header.picture.channels;
  const bool alpha = channels.back().role == ChannelRole::kAlpha;
  const size_t colors = channels.size() - (alpha ? 1 : 0);
  const ColorModel model = ModelOf(header);
  if (model == ColorModel::kLab || (model != ColorModel::kNone && ColorCount(model) != colors)) return {};
  const std::string type = colors == 1 ? "GRAYSCALE" : colors == 3 ? "RGB" : model == ColorModel::kCmyk ? "CMYK" : "";
  return alpha && !type.empty() ? type + "_ALPHA" : type;
}

}  // namespace

std::unique_ptr<Encoder> MakePnmEncoder(const Header& header, OutputFiles& files) {
  const PictureInfo& picture = header.picture;
  const char* magic = picture.channels.size() == 1 ? "P5\n" : "P6\n";
  return MakeNetpbmEncoder(
      header, absl::StrCat(magic, picture.width, " ", picture.height, "\n", MaxValue(picture), "\n"), files);
}

std::unique_ptr<Encoder> MakePamEncoder(const Header& header, OutputFiles& files) {
  const PictureInfo& picture = header.picture;
  std::string text = absl::StrCat("P7\nWIDTH ", picture.width, "\nHEIGHT ", picture.height, "\nDEPTH ",
                                  picture.channels.size(), "\nMAXVAL ", MaxValue(picture), "\n");
  if (const std::string type = TupleType(header); !type.empty()) absl::StrAppend(&text, "TUPLTYPE ", type, "\n");
  return MakeNetpbmEncoder(header, text + "ENDHDR\n", files);
}

std::unique_ptr<Encoder> MakePgxEncoder(const Header& header, OutputFiles& files) {
  std::vector<Run> runs;
  for (const ChannelInfo& channel : header.picture.channels) {
    const size_t c = runs.size();
    const std::string text = absl::StrCat("PG ML ", channel.is_signed ? "-" : "+", " ", channel.depth, " ",
                                          channel.width, " ", channel.height, "\n");
    files.Append(c, text);
    runs.push_back({.first_channel = c,
                    .packing = {.bytes = BytesFor(channel.depth), .big_endian = true},
                    .file = c,
                    .offset = text.size()});
  }
  return std::make_unique<PlainEncoder>(files, std::move(runs), AllButSamples(header));
}

std::unique_ptr<Encoder> MakeRawEncoder(const Header& header, OutputFiles& files) {
  std::vector<Run> runs;
  uint64_t offset = 0;
  for (const ChannelInfo& channel : header.picture.channels) {
    const size_t bytes = BytesFor(channel.depth);
    runs.push_back({.first_channel = runs.size(), .packing = {.bytes = bytes}, .offset = offset});
    offset += uint64_t{channel.width} * channel.height * bytes;
  }
  return std::make_unique<PlainEncoder>(files, std::move(runs), AllButSamples(header));
}

}  // namespace j2k::imageio
