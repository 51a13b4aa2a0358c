// Kept images and range readers.
#include <algorithm>
#include <thread>

#include "tests/codec/harness.h"
#include "tests/support/counting_reader.h"

namespace j2k::test {
namespace {

using forge::Lie;

Case From(Case one, const Image& image) {
  one.image = image;
  one.bytes.clear();
  return one;
}

Image OpenByRanges(const Bytes& bytes) { return Must(Image::Open(std::make_shared<CountingReader>(bytes))); }

// Opens and decodes `one` through a new reader, and gives the share of the file that this read.
double ShareRead(const Case& one) {
  const auto reader = std::make_shared<CountingReader>(one.bytes);
  Verify(From(one, Must(Image::Open(reader))));
  return static_cast<double>(reader->bytes_read) / static_cast<double>(reader->Size());
}

DecodeOptions RandomView(const Subject& subject, Random& random) {
  return {.region = subject.RandomRegion(random),
          .reduce = random.Between(0, forge::FewestLevels(subject.spec())),
          .layers = random.Below(4)};
}

Spec TiledAndIndexed(uint64_t seed) {
  return {.width = 60,
          .height = 50,
          .coding = {.levels = 2,
                     .block_width = 8,
                     .block_height = 8,
                     .style = seed % 2 == 0 ? style::kHt : uint8_t{0},
                     .precincts = {{3, 3}},
                     .progression = static_cast<Progression>(seed % 5),
                     .layers = 1 + static_cast<uint32_t>(seed % 3)},
          .seed = seed,
          .tile_width = 32,
          .tile_height = 24,
          .framing = {.parts_per_tile = 1 + static_cast<uint32_t>(seed % 4 / 2), .tlm = true, .plt = true}};
}

TEST_CASE("a kept image serves many views, in any order") {
  const bool by_ranges = GENERATE(false, true);
  std::vector<Subject> subjects;
  std::vector<Image> images;
  for (uint32_t seed = 0; seed < Seeds(25); ++seed) subjects.emplace_back(forge::RandomSpec(400'000 + seed));
  for (const Subject& subject : subjects) {
    images.push_back(by_ranges ? OpenByRanges(subject.bytes()) : Must(Image::Open(subject.bytes())));
  }
  Random random(1);
  for (int round = 0; round < 3; ++round) {
    std::vector<Case> cases;
    for (size_t i = 0; i < 2 * subjects.size(); ++i) {
      cases.push_back(From(subjects[i / 2].Ask(RandomView(subjects[i / 2], random)), images[i / 2]));
    }
    Verify(cases);
  }
}

TEST_CASE("threads may share a kept image") {
  const Subject subject(TiledAndIndexed(2));
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  const Image image = OpenByRanges(subject.bytes());
  Random random(1);
  std::vector<Case> cases;
  while (cases.size() < 6) cases.push_back(From(subject.Ask(RandomView(subject, random)), image));
  std::vector<std::optional<Result<DecodedImage>>> results(cases.size());
  std::vector<std::thread> threads;
  for (size_t i = 0; i < cases.size(); ++i) {
    threads.emplace_back([&, i] { results[i] = context.Decode(cases[i].request()); });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t i = 0; i < cases.size(); ++i) {
    const DecodedImage decoded = Must(results[i].value());
    CheckOutcome(cases[i], {decoded, ReadPixels(context, decoded)});
  }
}

TEST_CASE("a kept image does not read a tile twice") {
  const Subject subject(TiledAndIndexed(0));
  const auto reader = std::make_shared<CountingReader>(subject.bytes());
  const Image image = Must(Image::Open(reader));
  Verify(From(subject.Ask({.tile = 1}), image));
  reader->bytes_read = 0;
  Verify(From(subject.Ask({.region = Region{35, 3, 20, 15}}), image));
  CHECK(reader->bytes_read == 0);
}

TEST_CASE("a reader's failure is reported, and can be tried again") {
  const Subject subject({.width = 128, .height = 128, .coding = {.style = style::kHt}, .tile_width = 64});
  const auto reader = std::make_shared<CountingReader>(subject.bytes());
  reader->failing = true;
  CHECK(Image::Open(reader).status().code() == StatusCode::kIoError);
  reader->failing = false;
  const Case good = From(subject.Ask({.tile = 1}), Must(Image::Open(reader)));
  Case bad = good;
  bad.code = StatusCode::kIoError;
  bad.message = "the line is down";
  reader->failing = true;
  Verify(bad);
  reader->failing = false;
  Verify(good);
}

TEST_CASE("with TLM, a 512 x 512 region of a 16384 x 16384 file reads under 2% of it") {
  const Spec spec = {.width = 512,
                     .height = 512,
                     .components = {{.depth = 1}},
                     .coding = {.levels = 1, .style = style::kHt},
                     .texture = forge::Texture::kSparse,
                     .framing = {.tlm = true}};
  const Picture tile = forge::MakePicture(spec);
  const Region region = {9000, 12345, 512, 512};
  Case one = {.name = "repeated tile",
              .bytes = forge::WriteRepeatedTile(spec, tile, 32, 32),
              .options = {.region = region},
              .expected = tile,
              .warning = ""};
  forge::ImageArea(spec).ForEach(
      [&](int64_t x, int64_t y) { one.expected[0].at(x, y) = tile[0].at((region.x + x) % 512, (region.y + y) % 512); });
  CHECK(ShareRead(one) < 0.02);
}

TEST_CASE("with PLT, a region or a reduction of an untiled file reads little of it") {
  const Subject subject({.width = 640,
                         .height = 640,
                         .coding = {.style = style::kHt,
                                    .precincts = {{5, 5}},
                                    .progression = GENERATE(Progression::kLrcp, Progression::kPcrl)},
                         .texture = forge::Texture::kNoise,
                         .framing = {.plt = true, .max_segment_bytes = 200}});
  CHECK(ShareRead(subject.Ask({.region = Region{400, 500, 40, 40}})) < 0.1);
  CHECK(ShareRead(subject.Ask({.reduce = 3})) < 0.1);
}

TEST_CASE("a TLM or PLT that lies costs no pixel") {
  const Lie lie = GENERATE(Lie::kShifted, Lie::kTooLong, Lie::kIncomplete);
  const bool in_tlm = GENERATE(true, false);
  CAPTURE(lie, in_tlm);
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(6); ++seed) {
    Spec spec = TiledAndIndexed(seed);
    (in_tlm ? spec.quirks.tlm : spec.quirks.plt) = lie;
    const Subject subject(spec);
    Random random(seed);
    for (const DecodeOptions& options : {DecodeOptions{.tile = seed % 6}, RandomView(subject, random)}) {
      cases.push_back(subject.Ask(options));
      cases.push_back(From(subject.Ask(options), OpenByRanges(subject.bytes())));
    }
  }
  Verify(cases);
}

}  // namespace
}  // namespace j2k::test
