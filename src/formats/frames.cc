#include "src/formats/frames.h"

#include <algorithm>
#include <array>

#include "src/base/errors.h"
#include "src/formats/readers.h"

namespace j2k::formats {
namespace {

class FramesIndex final : public Index {
 public:
  FramesIndex(std::shared_ptr<RangeReader> reader, std::vector<ListedCodestream> codestreams)
      : reader_(std::move(reader)), codestreams_(std::move(codestreams)) {
    info.frames = codestreams_.size();
  }

  [[nodiscard]] Result<IndexedPicture> PictureOf(uint32_t /*level*/, uint64_t frame) const override {
    const std::vector<FileExtent>& extents = codestreams_[frame].extents;
    return IndexedPicture{reader_, {.first_extents = {0, extents.size()}, .extents = extents}};
  }

  [[nodiscard]] Result<std::vector<std::string>> Transcode(const Context& /*context*/, Coder /*coder*/,
                                                           const ByteSink& /*sink*/,
                                                           const BatchOptions& /*options*/) const override {
    return Unsupported("a container transcodes only TIFF and DICOM; Context::Transcode takes a plain JPEG 2000 file");
  }

 private:
  std::shared_ptr<RangeReader> reader_;
  std::vector<ListedCodestream> codestreams_;
};

}  // namespace

bool IsFrames(std::span<const uint8_t> first_bytes) {
  constexpr std::array<uint8_t, 4> kSocAndSiz = {0xFF, 0x4F, 0xFF, 0x51};
  constexpr std::array<uint8_t, 8> kSignatureBoxHeader = {0, 0, 0, 12, 'j', 'P', ' ', ' '};
  const auto begins_with = [&](std::span<const uint8_t> start) {
    return first_bytes.size() >= start.size() && std::ranges::equal(first_bytes.first(start.size()), start);
  };
  return begins_with(kSocAndSiz) || begins_with(kSignatureBoxHeader);
}

Result<std::unique_ptr<Index>> IndexFrames(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits) {
  Result<std::vector<ListedCodestream>> listed = ListCodestreams(reader, limits.max_frames);
  if (!listed.ok() && !IsDamage(listed.status())) return listed.status();
  // An ordinary file goes to the codec whole, with all of its boxes and quirks. So does one that cannot be listed.
  if (!listed.ok() || listed->size() <= 1) listed = std::vector<ListedCodestream>{{.extents = {{0, reader->Size()}}}};
  return std::unique_ptr<Index>(std::make_unique<FramesIndex>(std::move(reader), *std::move(listed)));
}

}  // namespace j2k::formats
