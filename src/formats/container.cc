#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <numeric>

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

// Gives the numbers in order and each once, or all below `count` if there are none.
template <class Number>
std::vector<Number> ListedOrAll(std::vector<Number> numbers, uint64_t count) {
  if (numbers.empty()) {
    numbers.resize(count);
    std::iota(numbers.begin(), numbers.end(), 0);
  }
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  return numbers;
}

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

  [[nodiscard]] Status Check(PictureKey key) const {
    const ContainerInfo& info = index->info;
    if (key.first >= info.levels.size()) {
      return InvalidArgument("there is no level ", key.first, "; the file has ", info.levels.size(), ", from 0");
    }
    if (key.second >= info.frames) {
      return InvalidArgument("there is no frame ", key.second, "; the file has ", info.frames, ", from 0");
    }
    return {};
  }

  [[nodiscard]] Result<Image> OpenFromFile(PictureKey key) const {
    J2K_ASSIGN(formats::IndexedPicture picture, index->PictureOf(key.first, key.second));
    return Image::Open(picture.reader, std::move(picture.mosaic), limits);
  }

  [[nodiscard]] Result<Image> ImageOf(PictureKey key) const {
    J2K_TRY(Check(key));
    const auto stored = std::ranges::lower_bound(resident_keys, key);
    if (stored != resident_keys.end() && *stored == key) return resident[stored - resident_keys.begin()];
    return images.Get(key, [&] { return OpenFromFile(key); });
  }

  [[nodiscard]] DecodeRequest RequestOf(const ReadRequest& read, const Image& image) const {
    return {.image = image,
            .options = formats::OptionsAtLevel(read, index->info.levels[read.level].factor, image.info()),
            .output = read.output};
  }

  std::shared_ptr<formats::Index> index;
  Limits limits;
  std::vector<PictureKey> resident_keys;  // They are sorted.
  std::vector<Result<Image>> resident;
  uint64_t resident_bytes = 0;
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

Result<Container> Container::MakeResident(const Context& context, const ResidentOptions& options) const noexcept {
  return Guarded([&]() -> Result<Container> {
    auto state = std::make_shared<State>();
    state->index = state_->index;
    state->limits = state_->limits;
    for (const uint32_t level : ListedOrAll(options.levels, info().levels.size())) {
      for (const uint64_t frame : ListedOrAll(options.frames, info().frames)) {
        J2K_TRY(state->Check(state->resident_keys.emplace_back(level, frame)));
      }
    }
    const auto open = [&](size_t i) { return state->OpenFromFile(state->resident_keys[i]); };
    J2K_ASSIGN(state->resident, context.MakeResident(state->resident_keys.size(), open));
    for (const Result<Image>& image : state->resident)
      state->resident_bytes += image.ok() ? image->resident_bytes() : 0;
    return Container(std::move(state));
  });
}

uint64_t Container::resident_bytes() const noexcept { return state_->resident_bytes; }

Result<StackTicket> Container::SubmitStack(const Context& context, std::span<const Container> containers,
                                           std::span<const ContainerRegion> regions, const StackOptions& stack,
                                           const BatchOptions& options) noexcept {
  return Guarded([&]() -> Result<StackTicket> {
    using Picture = std::pair<const State*, PictureKey>;
    std::vector<Picture> pictures;
    std::map<Picture, uint32_t> places;
    std::vector<StackRegion> own(regions.size());
    for (size_t i = 0; i < regions.size(); ++i) {
      const ContainerRegion& region = regions[i];
      if (region.container >= containers.size()) {
        return InvalidArgument("region ", i, " is of container ", region.container, ", and there are ",
                               containers.size());
      }
      const State* state = containers[region.container].state_.get();
      if (state == nullptr) return InvalidArgument("a container has been moved from");
      const std::vector<LevelInfo>& levels = state->index->info.levels;
      const uint32_t level = stack.size ? formats::LevelForSize(levels, region, *stack.size) : region.level;
      const auto [place, is_new] =
          places.try_emplace({state, {level, region.frame}}, static_cast<uint32_t>(pictures.size()));
      if (is_new) pictures.push_back(place->first);
      own[i].image = place->second;
      if (region.region && level < levels.size())
        own[i].region = formats::RegionAtLevel(*region.region, levels[level].factor);
    }
    std::vector<Result<Image>> images(pictures.size(), Status());
    J2K_TRY(context.ForEach(pictures.size(),
                            [&](size_t i) { images[i] = pictures[i].first->ImageOf(pictures[i].second); }));
    return context.SubmitStack(images, own, stack, options);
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
