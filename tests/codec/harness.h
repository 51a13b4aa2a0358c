// Decodes many streams in one batch on every executor, and compares the results with what the writer predicts.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "j2k/j2k.hpp"
#include "tests/forge/forge.h"
#include "tests/forge/grid.h"
#include "tests/forge/random.h"
#include "tests/forge/random_spec.h"
#include "tests/support/catch.h"

namespace j2k::test {

using forge::Bytes;
using forge::Picture;
using forge::Random;
using forge::Spec;

// One request, and what must come of it.
struct Case {
  std::string name;
  Bytes bytes{};
  std::optional<Image> image{};  // In place of `bytes`.
  DecodeOptions options{};
  Surface output{.layout = Layout::kPlanar};

  StatusCode code = StatusCode::kOk;
  std::string message{};  // A part of the failure's message.
  Picture expected{};
  int tolerance = 0;
  bool partial = false;
  // A part of one of the warnings. If it is empty there must be none, and if it is unset they do not matter.
  std::optional<std::string> warning{};

  [[nodiscard]] DecodeRequest request() const;
};

Case Refusal(std::string name, Bytes bytes, StatusCode code, std::string message = {}, DecodeOptions options = {});

// The distance between a channel's samples on the reference grid.
struct Spacing {
  int64_t x = 1;
  int64_t y = 1;
};

// A written stream.
class Subject {
 public:
  explicit Subject(const Spec& spec) : Subject(spec, forge::MakePicture(spec)) {}
  Subject(Spec spec, Picture source);

  [[nodiscard]] const Spec& spec() const { return spec_; }
  [[nodiscard]] const Picture& source() const { return source_; }
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  [[nodiscard]] const forge::Census& census() const { return census_; }

  // Predicts the components under the options that do not concern colour or sign.
  [[nodiscard]] Case Ask(const DecodeOptions& options = {}, Layout layout = Layout::kPlanar) const;
  // The same, in a file.
  [[nodiscard]] Case Ask(const forge::FileSpec& file, const DecodeOptions& options,
                         Layout layout = Layout::kPlanar) const;
  // Takes the samples that a channel of this spacing has in the options' region, from the component at this reduction.
  [[nodiscard]] forge::Raster Resample(uint32_t component, uint32_t reduce, const DecodeOptions& options,
                                       Spacing spacing) const;

  [[nodiscard]] Region RandomRegion(Random& random) const;

 private:
  [[nodiscard]] forge::Area AreaOf(const DecodeOptions& options) const;
  [[nodiscard]] const Picture& Whole(const forge::View& view) const;

  Spec spec_;
  Picture source_;
  forge::Census census_;
  Bytes bytes_;
  mutable std::map<forge::View, Picture> predictions_;
};

// The whole picture.
Case Whole(const Spec& spec);
// For a lossless stream: the source itself, with no prediction in between.
Case Lossless(const Subject& subject);

struct Outcome {
  DecodedImage image;
  Picture picture;  // Empty after a failure.
};

struct Batch {
  std::vector<Outcome> outcomes;
  BatchReport report;
};

// The channels of a decoded image, wherever and however they lie.
Picture ReadPixels(const Context& context, const DecodedImage& image);

Batch DecodeBatchOf(const Context& context, std::span<const Case> cases);
void CheckOutcome(const Case& wanted, const Outcome& outcome);

// Checks every case on every executor, and that the executors agree. Returns one batch for each.
std::vector<Batch> Verify(std::span<const Case> cases);
std::vector<Batch> Verify(const Case& one);

// How many seeds a property test tries: `usual`, times J2K_TEST_EFFORT if that is set.
uint32_t Seeds(uint32_t usual);

// The value, or else a failed test.
template <class T>
T Must(Result<T> result) {
  INFO(result.status().message());
  REQUIRE(result.ok());
  return *std::move(result);
}

}  // namespace j2k::test
