#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <mutex>

#include "src/base/errors.h"
#include "src/base/guard.h"
#include "src/formats/container_levels.h"
#include "src/formats/dicom.h"
#include "src/formats/frames.h"
#include "src/formats/mxf.h"
#include "src/formats/readers.h"
#include "src/formats/tiff.h"

namespace j2k {
namespace {

// DICOM's signature, which lies furthest in, ends at byte 132.
constexpr uint64_t kSignatureBytes = 132;
// Enough for every level of a slide, in several channels.
constexpr size_t kMostKeptImages = 64;

using PictureKey = std::pair<uint32_t, uint64_t>;  // The level and the frame.

// A context remembers what it has parsed of an Image, so the reads of one picture should share one.
class KeptImages {
 public:
  template <class Open>
  Result<Image> Get(PictureKey key, Open open) {
    const std::shared_ptr<Slot> slot = SlotOf(key);
    const std::scoped_lock lock(slot->mutex);
    if (slot->image) return *slot->image;
    Result<Image> image = open();
    if (image.ok()) slot->image = *image;
    return image;
  }

 private:
  struct Slot {
    PictureKey key;
    std::mutex mutex;  // Threads that want the same picture wait for the one that opens it.
    std::optional<Image> image;
  };

  std::shared_ptr<Slot> SlotOf(PictureKey key) {
    const std::scoped_lock lock(mutex_);
    auto slot = std::ranges::find(slots_, key, &Slot::key);
    if (slot == slots_.end()) {
      if (slots_.size() == kMostKeptImages) slots_.pop_back();
      slots_.push_front(std::make_shared<Slot>());
      slots_.front()->key = key;
    } else {
      std::rotate(slots_.begin(), slot, slot + 1);
    }
    return slots_.front();
  }

  std::mutex mutex_;
  std::deque<std::shared_ptr<Slot>> slots_;  // The last that was used comes first.
};

// `path` is that of the reader's file, or empty.
Result<std::unique_ptr<formats::Index>> IndexByContent(std::shared_ptr<RangeReader> reader, const std::string& path,
                                                       const ContainerLimits& limits) {
  J2K_ASSIGN(reader, formats::KeepStartOf(std::move(reader)));
  std::vector<uint8_t> start(std::min(kSignatureBytes, reader->Size()));
  if (start.empty()) return Truncated("the file is empty");
  J2K_TRY(formats::ReadRange(*reader, 0, start));
  if (formats::IsFrames(start)) return formats::IndexFrames(std::move(reader), limits);
  if (formats::IsDicom(start)) {
    return path.empty() ? formats::IndexDicom(std::move(reader), limits) : formats::IndexDicomPath(path, limits);
  }
  if (formats::IsTiff(start)) return formats::IndexTiff(std::move(reader), limits);
  if (formats::IsMxf(start)) return formats::IndexMxf(std::move(reader), limits);
  return Malformed("not a JPEG 2000, TIFF, DICOM or MXF file");
}

}  // namespace

bool HoldsNoJpeg2000(const std::string& path) noexcept {
  const Result<bool> answer = Guarded([&]() -> Result<bool> {
    J2K_ASSIGN(std::shared_ptr<RangeReader> reader, OpenFileReader(path));
    std::vector<uint8_t> start(std::min(kSignatureBytes, reader->Size()));
    J2K_TRY(formats::ReadRange(*reader, 0, start));
    if (formats::IsDicom(start)) return formats::DicomHoldsNoJpeg2000(std::move(reader));
    return formats::IsTiff(start) && formats::TiffHoldsNoJpeg2000(std::move(reader));
  });
  return answer.ok() && *answer;
}

struct Container::State {
  static Result<Container> Make(Result<std::unique_ptr<formats::Index>> index, const ContainerLimits& limits) {
    J2K_TRY(index.status());
    auto state = std::make_shared<State>();
    state->index = *std::move(index);
    state->limits = limits.codestream;
    std::vector<LevelInfo>& levels = state->index->info.levels;
    if (levels.empty()) {
      levels.emplace_back();
      J2K_ASSIGN(const Image image, state->ImageOf({0, 0}));
      const ImageInfo& first = image.info();
      levels[0] = {first.width, first.height, first.tile_width, first.tile_height};
    }
    for (LevelInfo& level : levels) level.factor = formats::FactorOf(level, levels[0]);
    return Container(std::move(state));
  }

  [[nodiscard]] Result<Image> ImageOf(PictureKey key) const {
    const ContainerInfo& info = index->info;
    if (key.first >= info.levels.size()) {
      return InvalidArgument("there is no level ", key.first, "; the file has ", info.levels.size(), ", from 0");
    }
    if (key.second >= info.frames) {
      return InvalidArgument("there is no frame ", key.second, "; the file has ", info.frames, ", from 0");
    }
    return images.Get(key, [&]() -> Result<Image> {
      J2K_ASSIGN(formats::IndexedPicture picture, index->PictureOf(key.first, key.second));
      return Image::Open(picture.reader, std::move(picture.mosaic), limits);
    });
  }

  [[nodiscard]] DecodeRequest RequestOf(const ReadRequest& read, const Image& image) const {
    return {.image = image,
            .options = formats::OptionsAtLevel(read, index->info.levels[read.level].factor, image.info()),
            .output = read.output};
  }

  std::unique_ptr<formats::Index> index;
  Limits limits;
  mutable KeptImages images;
};

Result<Container> Container::OpenFile(const std::string& path, const ContainerLimits& limits) noexcept {
  return Guarded([&]() -> Result<Container> {
    if (std::error_code error; std::filesystem::is_directory(path, error)) {
      return State::Make(formats::IndexDicomPath(path, limits), limits);
    }
    J2K_ASSIGN(std::shared_ptr<RangeReader> reader, OpenFileReader(path));
    return State::Make(IndexByContent(std::move(reader), path, limits), limits);
  });
}

Result<Container> Container::Open(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits) noexcept {
  return Guarded([&]() -> Result<Container> {
    if (reader == nullptr) return InvalidArgument("the reader is null");
    return State::Make(IndexByContent(std::move(reader), "", limits), limits);
  });
}

Result<Container> Container::Open(std::span<const uint8_t> bytes, const ContainerLimits& limits) noexcept {
  return Guarded([&]() -> Result<Container> {
    J2K_ASSIGN(std::shared_ptr<RangeReader> reader, OpenBytesReader(bytes));
    return Open(std::move(reader), limits);
  });
}

const ContainerInfo& Container::info() const noexcept { return state_->index->info; }

Result<Image> Container::ImageOf(uint32_t level, uint64_t frame) const noexcept {
  return Guarded([&] { return state_->ImageOf({level, frame}); });
}

Result<std::vector<Result<DecodeRequest>>> Container::Prepare(const Context& context,
                                                              std::span<const ReadRequest> reads) const noexcept {
  return Guarded([&]() -> Result<std::vector<Result<DecodeRequest>>> {
    std::vector<PictureKey> keys;
    for (const ReadRequest& read : reads) keys.emplace_back(read.level, read.frame);
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    std::vector<Result<Image>> images(keys.size(), Status());
    J2K_TRY(context.ForEach(keys.size(), [&](size_t i) { images[i] = ImageOf(keys[i].first, keys[i].second); }));

    std::vector<Result<DecodeRequest>> requests;
    requests.reserve(reads.size());
    for (const ReadRequest& read : reads) {
      const auto& image = images[std::ranges::lower_bound(keys, PictureKey(read.level, read.frame)) - keys.begin()];
      if (image.ok()) {
        requests.emplace_back(state_->RequestOf(read, *image));
      } else {
        requests.emplace_back(image.status());
      }
    }
    return requests;
  });
}

Result<DecodedImage> Container::Read(const Context& context, const ReadRequest& read,
                                     const BatchOptions& options) const noexcept {
  return Guarded([&]() -> Result<DecodedImage> {
    J2K_ASSIGN(const Image image, state_->ImageOf({read.level, read.frame}));
    return context.Decode(state_->RequestOf(read, image), options);
  });
}

Result<std::vector<std::string>> Container::Transcode(const Context& context, Coder coder, const ByteSink& sink,
                                                      const BatchOptions& options) const noexcept {
  return Guarded([&]() -> Result<Warnings> {
    if (coder != Coder::kHt && coder != Coder::kClassic) return InvalidArgument("the coder must be HT or classic");
    if (!sink) return InvalidArgument("the sink is empty");
    return state_->index->Transcode(context, coder, sink, options);
  });
}

}  // namespace j2k
