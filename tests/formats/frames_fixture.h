// What the tests of DICOM, MXF and plain frames share.
#pragma once

#include <string>
#include <vector>

#include "j2k/formats.hpp"
#include "tests/forge/forge.h"
#include "tests/support/catch.h"
#include "tests/support/counting_reader.h"

namespace j2k::test::walkers {

using forge::Bytes;
using Streams = std::vector<forge::Stream>;

template <class T>
T Must(Result<T> result) {
  INFO(result.status().message());
  REQUIRE(result.ok());
  return *std::move(result);
}

template <class T>
void CheckRefused(const Result<T>& result, StatusCode code, const std::string& words) {
  INFO(result.status().message());
  CHECK(result.status().code() == code);
  CHECK_THAT(result.status().message(), HasSubstring(words));
}

inline std::string WarningsOf(const Container& container) {
  std::string all;
  for (const std::string& warning : container.info().warnings) all += warning + "\n";
  return all;
}

// No two have the same pixels.
inline Streams MakeStreams(size_t count, forge::Spec spec = {.width = 8, .height = 8}) {
  Streams streams;
  spec.texture = forge::Texture::kNoise;
  for (; streams.size() < count; ++spec.seed) streams.push_back(forge::Make(spec));
  return streams;
}

inline std::vector<Bytes> BytesOf(const Streams& streams) {
  std::vector<Bytes> bytes;
  for (const forge::Stream& stream : streams) bytes.push_back(stream.bytes);
  return bytes;
}

inline const Surface kPlanes = {.memory = Memory::kHost, .type = SampleType::kI32, .layout = Layout::kPlanar};

inline forge::Picture PictureIn(const DecodedImage& image) {
  forge::Picture picture;
  for (const Plane& plane : image.surface.planes) {
    forge::Raster& raster = picture.emplace_back(forge::Raster{plane.width, plane.height});
    for (uint32_t y = 0; y < plane.height; ++y) {
      const size_t pitch = plane.pitch != 0 ? plane.pitch / sizeof(int32_t) : plane.width;
      const int32_t* row = static_cast<const int32_t*>(plane.data) + y * pitch;
      raster.samples.insert(raster.samples.end(), row, row + plane.width);
    }
  }
  return picture;
}

inline Result<DecodedImage> TryRead(const Container& container, uint64_t frame = 0, uint32_t level = 0) {
  return container.Read(TestContext(Backend::kCpu), {.level = level, .frame = frame, .output = kPlanes});
}

inline forge::Picture PixelsOf(const Container& container, uint64_t frame = 0, uint32_t level = 0) {
  return PictureIn(Must(TryRead(container, frame, level)));
}

inline void CheckFrames(const Container& container, const Streams& streams) {
  REQUIRE(container.info().frames == streams.size());
  for (size_t frame = 0; frame < streams.size(); ++frame) {
    CAPTURE(frame);
    CHECK(forge::Difference(PixelsOf(container, frame), streams[frame].picture) == "");
  }
}

// Makes each read fail in turn, of those that opening the file and reading its last frame take.
inline void CheckFailingReads(const Bytes& file, const Streams& streams) {
  size_t failures = 0;
  for (uint64_t failing = 1;; ++failing) {
    CAPTURE(failing);
    const auto reader = std::make_shared<CountingReader>(file);
    reader->failing_read = failing;
    const Result<Container> container = Container::Open(reader);
    const Result<DecodedImage> last = container.ok() ? TryRead(*container, streams.size() - 1) : container.status();
    CHECK((last.ok() ? PictureIn(*last) == streams.back().picture : last.status().code() == StatusCode::kIoError));
    failures += last.ok() ? 0 : 1;
    if (reader->reads < failing) break;
  }
  CHECK(failures > 2);
}

}  // namespace j2k::test::walkers
