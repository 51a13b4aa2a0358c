// Reading back what was encoded.
#pragma once

#include <span>
#include <vector>

#include "tests/codec/harness.h"
#include "tests/encode/job.h"

namespace j2k::test {

inline void CheckNear(const Picture& actual, const Picture& expected, int tolerance = 0) {
  const std::string difference = forge::Difference(actual, expected, tolerance);
  INFO(difference);
  CHECK(difference.empty());
}

inline ImageInfo InfoOf(const Bytes& file) { return Require(Image::Open(file)).info(); }

// Planes in which each of the file's components keeps its own bits.
inline Surface BitsOf(const Bytes& file) {
  const bool has_floats = std::ranges::any_of(InfoOf(file).components, &ComponentInfo::is_float);
  return {.type = has_floats ? SampleType::kU32 : SampleType::kAuto, .layout = Layout::kPlanar};
}

// The components, by our decoder on the CPU, which must have no warning to give.
inline Picture DecodeStrictly(const Bytes& file, uint32_t layers = 0) {
  const Context& context = TestContext(Backend::kCpu);
  const DecodedImage image = Require(
      context.Decode({.bytes = file, .options = {.layers = layers, .raw_components = true}, .output = BitsOf(file)}));
  RequireOk(image.status);
  for (const std::string& warning : image.warnings) FAIL_CHECK(warning);
  return ReadPixels(context, image);
}

inline void CheckExact(std::span<const Bytes> files, std::span<const Job> jobs) {
  REQUIRE(files.size() == jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    INFO(jobs[i].name());
    CheckNear(DecodeStrictly(files[i]), jobs[i].pixels);
  }
}

// The files of lossless jobs, which must be exact and the same from every executor.
inline std::vector<Bytes> EncodeLosslessly(std::span<const Job> jobs) {
  std::vector<Bytes> first;
  for (const Backend backend : TestBackends()) {
    CAPTURE(backend);
    const std::vector<Bytes> files = EncodeAll(TestContext(backend), RequestsFor(jobs)).files;
    if (first.empty()) {
      first = files;
      CheckExact(files, jobs);
    }
    for (size_t i = 0; i < jobs.size(); ++i) {
      INFO(jobs[i].name());
      CHECK((files[i] == first[i]));
    }
  }
  return first;
}

inline Bytes EncodeLosslessly(const Job& job) { return EncodeLosslessly(std::span(&job, 1)).at(0); }

inline void CheckRefused(const Status& status, const std::string& cause) {
  CHECK(std::string(Name(status.code())) == Name(StatusCode::kInvalidArgument));
  CHECK_THAT(status.message(), HasSubstring(cause));
}

}  // namespace j2k::test
