#include "tools/cli/encode_job.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "src/fields/fields.h"
#include "src/fields/words.h"
#include "tools/cli/depths.h"
#include "tools/imageio/error.h"
#include "tools/imageio/tiff_metadata.h"
#include "tools/imageio/writer.h"

namespace j2k::cli {
namespace {

// As in Limits::max_expansion.
constexpr uint64_t kLeastCountedFileBytes = 8 << 10;
// A reader may always take this much for a strip or a tile.
constexpr uint64_t kLeastWorkingBytes = uint64_t{16} << 20;

void CheckInputLimit(uint64_t count, uint64_t limit, const char* what, const char* name) {
  if (count <= limit) return;
  imageio::Check({StatusCode::kLimitExceeded,
                  absl::StrCat("the picture has ", count, " ", what, ", and ", name, " is ", limit, "; raise it")});
}

bool IsLossy(const EncodeOptions& options) {
  return options.quality || options.step || options.bytes || options.bits_per_pixel || options.psnr;
}

double BitsPerPixel(const PictureInfo& picture) {
  double bits = 0;
  for (const ChannelInfo& channel : picture.channels)
    bits += static_cast<double>(channel.depth) / channel.dx / channel.dy;
  return bits;
}

}  // namespace

std::unique_ptr<imageio::Reader> OpenReader(Input& input, const std::optional<imageio::RawFormat>& raw) {
  imageio::ByteSource source = BytesOf(input, raw);
  if (raw) return imageio::OpenRaw(std::move(source), *raw);
  if (HasRawName(input.path) &&
      !imageio::IsPicture(source.Read(0, std::min<uint64_t>(source.size(), imageio::kSignatureBytes)))) {
    throw imageio::Error("raw samples need --raw-size and --depth");
  }
  return imageio::OpenPicture(std::move(source));
}

uint64_t ReadingShare(uint64_t budget) { return std::min(budget / 3, uint64_t{1} << 30); }

EncodeJob::EncodeJob(const EncodeSetting& setting, Task& task)
    : setting_(setting),
      task_(task),
      output_(setting.tasks, task, setting.recipe),
      file_(OpenReader(task.input, setting.command.raw), ReadingShare(setting.budget)) {
  CheckLimits();
  output_.Claim();
}

uint64_t EncodeJob::bytes_per_piece() const {
  const imageio::Header& header = file_.reader().header();
  return imageio::ByteCount(header.picture) + header.icc_profile.size() + imageio::ByteCount(header.metadata);
}

void EncodeJob::CheckLimits() const {
  const Limits& limits = setting_.command.common.context.limits;
  const imageio::Reader& reader = file_.reader();
  const PictureInfo& picture = reader.header().picture;
  if (picture.width == 0 || picture.height == 0) throw imageio::Error("the picture has no pixels");
  CheckInputLimit(picture.channels.size(), limits.max_components, "channels", "max_components");
  // Whatever the limit, sizes in bytes must stay far from overflow.
  const uint64_t most_samples = std::min(limits.max_samples, uint64_t{1} << 48);
  CheckInputLimit(uint64_t{picture.width} * picture.height, most_samples, "pixels", "max_samples");
  const uint64_t samples = imageio::SampleCount(picture);
  CheckInputLimit(samples, most_samples, "samples", "max_samples");
  const uint64_t counted = std::max(reader.file_size(), kLeastCountedFileBytes);
  CheckInputLimit((samples - 1) / counted + 1, limits.max_expansion, "samples for each byte of its file",
                  "max_expansion");
  if (reader.working_bytes() > std::max(setting_.budget, kLeastWorkingBytes)) {
    throw imageio::Error(absl::StrCat("reading a strip, tile or row of the file takes ", reader.working_bytes(),
                                      " bytes, which is more than the budget; raise --host-budget"));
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
    picture.cicp.reset();
    if (space != ColorSpace::kLab) picture.lab.reset();
    header_.icc_profile.clear();
    for (size_t c = 0; c < picture.channels.size(); ++c) {
      if (c < colors || !imageio::IsAlpha(picture.channels[c])) picture.channels[c].role = ChannelRole::kUnspecified;
    }
  }
  if (!options_.icc_profile.empty() && !imageio::TakeProfile(options_.icc_profile, header_)) {
    throw imageio::Error("the profile of --icc is for other colours than the picture has");
  }
}

void EncodeJob::ChooseBoxes() {
  if (imageio::AsksToTurn(header_.metadata.exif)) {
    warnings_.emplace_back(
        "the file asks to be turned or mirrored, which few JPEG 2000 viewers do; the pixels are taken "
        "as they are stored");
  }
  if (setting_.command.no_metadata) header_.metadata = {};
  const bool has_boxes = options_.format != FileFormat::kCodestream;
  std::vector<std::string> left_out = imageio::AddMetadata(header_.metadata, has_boxes, options_);
  header_.metadata = {};
  PictureInfo& picture = header_.picture;
  if (has_boxes) {
    options_.icc_profile = header_.icc_profile;
    if (!options_.capture_density) options_.capture_density = header_.density;
  } else {
    // The library warns of the colour spaces that have a name.
    std::vector<std::string> needs;
    if (picture.color_space == ColorSpace::kIcc) {
      needs.emplace_back("the ICC profile");
      picture.color_space = ColorSpace::kUnspecified;
    }
    if (std::ranges::any_of(picture.channels, imageio::IsAlpha)) needs.emplace_back("which channel is alpha");
    if (!needs.empty()) {
      warnings_.push_back("a bare codestream does not record " + absl::StrJoin(needs, " or ") +
                          (options_.coder == Coder::kHt ? "; .jph does" : "; .jp2 does"));
    }
    if (header_.density) left_out.emplace_back("the resolution");
  }
  std::ranges::move(imageio::NoPlaceWarning(has_boxes ? "JPEG 2000" : "a bare codestream", left_out),
                    std::back_inserter(warnings_));
}

bool EncodeJob::IsReadWhole() const {
  return imageio::ByteCount(file_.reader().header().picture) <= setting_.whole_bytes;
}

void EncodeJob::Load() {
  try {
    header_ = file_.reader().header();
    options_ = setting_.options;
    if (IsReadWhole()) file_.Pixels(file_.whole());
    imageio::ChangeDepths(ChooseDepths(setting_.command, file_, warnings_), header_.picture);
    if (setting_.command.top_bits) imageio::ForgetSamples(header_.metadata.exif);
    DeclareColors();
    if (const auto& ratio = setting_.command.ratio) options_.bits_per_pixel = BitsPerPixel(header_.picture) / *ratio;
    // JP2 can name only sYCC, and a lossy file has no exact samples to keep.
    const bool prefers_sycc = options_.format == FileFormat::kJp2 && IsLossy(options_);
    kind_ = ChooseCoding(setting_.command.pixels, prefers_sycc, header_, warnings_);
    ChooseBoxes();
    file_.Rest();
    if (!IsReadWhole()) file_.Release();
  } catch (const std::exception& error) {
    ended_ = true;
    setting_.console.Fail(task_.input.path, Explain(error));
    End();
  }
}

Surface EncodeJob::Pixels(const Region& region) {
  Surface surface = SurfaceOf(file_.Pixels(region), kind_);
  // A reader cannot tell whether unsigned words will be coded with all their bits.
  const auto fills_word = [](const ChannelInfo& channel) { return channel.depth == 32 && !channel.is_signed; };
  if (std::ranges::any_of(header_.picture.channels, fills_word)) surface.type = SampleType::kU32;
  return surface;
}

template <class Work>
Status EncodeJob::Caught(Work work) {
  try {
    work();
    return {};
  } catch (const std::exception& error) {
    failure_ = std::current_exception();
    return {StatusCode::kIoError, error.what()};
  }
}

EncodeRequest EncodeJob::Request(size_t /*piece*/) {
  EncodeRequest request{.picture = header_.picture, .options = options_};
  if (IsReadWhole()) {
    request.input = Pixels(file_.whole());
    return request;
  }
  request.source = [this](const Region& region) -> Result<Surface> {
    Surface surface;
    if (Status status = Caught([&] { surface = Pixels(region); }); !status.ok()) return status;
    return surface;
  };
  request.sink = [this](uint64_t file_size, uint64_t offset, std::span<const uint8_t> bytes) {
    return Caught([&] { output_.Take(file_size, offset, bytes); });
  };
  return request;
}

void EncodeJob::Deliver(size_t /*piece*/, const EncodedImage& encoded) {
  if (!setting_.command.verify) file_.Release();
  try {
    Write(encoded);
  } catch (const std::exception& error) {
    setting_.console.Fail(task_.input.path, Explain(error));
  }
  End();
}

void EncodeJob::Write(const EncodedImage& encoded) {
  if (failure_) std::rethrow_exception(failure_);
  imageio::Check(encoded.status);
  if (IsReadWhole()) output_.Take(encoded.bytes.size(), 0, {encoded.bytes.data(), encoded.bytes.size()});
  if (setting_.command.verify) Verify();
  if (!output_.Commit(setting_.console)) return;
  for (const auto* warnings : {&file_.reader().warnings(), &std::as_const(warnings_), &encoded.warnings}) {
    for (const std::string& warning : *warnings) setting_.console.Warn(task_.input.path, warning);
  }
}

// What is decoded is the file as it has been written. The limits are for strangers' files, so they are lifted.
void EncodeJob::Verify() {
  Limits limits;
  VisitFields(limits, []<class T>(const char* /*name*/, T& limit) {
    if constexpr (sizeof(T) == sizeof(uint64_t)) limit = uint64_t{1} << 48;
  });
  const Image image = imageio::ValueOf(Image::Open(output_.Reader(), limits));
  const PictureInfo& input = file_.reader().header().picture;
  const bool is_lossless = !IsLossy(options_) && image.info().components[0].reversible;  // A preset may have a rate.
  const bool is_exact = is_lossless && KeepsSamples(kind_, input, header_.picture);
  const auto expected = [&](const Region& band) {
    imageio::Band channels = file_.Pixels(band).band();  // `file_` holds the samples until it is asked again.
    channels.resize(header_.picture.channels.size());
    if (kind_ && IsBlueFirst(kind_->format)) std::swap(channels[0], channels[2]);
    return channels;
  };
  const bool has_size = image.info().width == input.width && image.info().height == input.height;
  if (has_size && setting_.verifier.HasSamples(image, is_exact ? Verifier::Expected(expected) : nullptr)) return;
  throw imageio::Error(output_.is_new() ? "the encoded file has other samples than its input, and is not kept"
                                        : task_.output.string() + " has other samples");
}

void EncodeJob::End() {
  file_.Release();
  output_.Close();
  setting_.console.Advance(1);
}

}  // namespace j2k::cli
