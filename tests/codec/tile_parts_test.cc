// Tile-parts that are out of order, lost or parted by stray bytes, and what may follow the last of them.
#include <algorithm>

#include "tests/codec/harness.h"
#include "tests/forge/byte_writer.h"
#include "tests/forge/markers.h"
#include "tests/support/counting_reader.h"

namespace j2k::test {
namespace {

using forge::Join;

constexpr size_t kPsotLowByte = 9;
constexpr size_t kTpsot = 10;

// The stream has two tiles of four parts each, and every part has packets.
Spec FourPartsEach() {
  return {.width = 24,
          .height = 12,
          .coding = {.levels = 2, .layers = 40},
          .texture = forge::Texture::kNoise,
          .tile_width = 12,
          .framing = {.parts_per_tile = 4}};
}

// A codestream, taken apart.
struct Dissected {
  explicit Dissected(const Subject& subject) {
    const std::span bytes(subject.bytes());
    size_t at = subject.census().main_header_bytes;
    header = Join(bytes.first(at));
    while (at + 2 < bytes.size()) {
      parts.push_back(Join(bytes.subspan(at, bytes[at + kPsotLowByte - 1] << 8 | bytes[at + kPsotLowByte])));
      at += parts.back().size();
    }
  }

  [[nodiscard]] Bytes Joined() const {
    Bytes bytes = header;
    for (const Bytes& part : parts) forge::Append(bytes, part);
    return Join(bytes, forge::U16(forge::kEoc));
  }

  Bytes header;
  std::vector<Bytes> parts;
};

Case Exact(const Subject& subject, const Bytes& bytes, const char* warning) {
  Case one = Lossless(subject);
  one.bytes = bytes;
  one.warning = warning;
  return one;
}

Case ByRanges(Case one) {
  one.image = Must(Image::Open(std::make_shared<CountingReader>(one.bytes)));
  return one;
}

TEST_CASE("a tile's parts are read in the order of their indices, in every order of the file") {
  Spec spec = FourPartsEach();
  spec.quirks.tnsot = GENERATE(forge::PartCount::kRight, forge::PartCount::kZero);
  const Subject subject(spec);
  Dissected stream(subject);
  std::vector<Case> cases;
  const auto index = [](const Bytes& part) { return part[kTpsot]; };
  while (std::ranges::next_permutation(std::span(stream.parts).first(4), {}, index).found)
    cases.push_back(Exact(subject, stream.Joined(), "out of order"));
  CHECK(cases.size() == 23);
  Verify(cases);
}

TEST_CASE("a TLM that lists parts which are out of order is not called wrong") {
  const Subject subject(FourPartsEach());
  Dissected stream(subject);
  std::swap(stream.parts[1], stream.parts[2]);
  Bytes entries = {0, 0x10};
  for (size_t i = 0; i < stream.parts.size(); ++i)
    forge::Append(entries, Join(forge::U8(i / 4), forge::U16(stream.parts[i].size())));
  forge::Append(stream.header, forge::Segment(forge::kTlm, entries));
  const Case one = Exact(subject, stream.Joined(), "out of order");
  for (const Batch& batch : Verify(std::vector{one, ByRanges(one)})) {
    for (const Outcome& outcome : batch.outcomes) CHECK(outcome.image.warnings.size() == 1);
  }
}

TEST_CASE("indices that make no sense leave a tile's parts in the order of the file") {
  const Subject subject(FourPartsEach());
  std::vector<Case> cases;
  for (const Bytes& indices : std::vector<Bytes>{
           {4, 1, 2, 3}, {0, 200, 2, 3}, {0, 2, 2, 3}, {0, 1, 2, 0}, {0, 0, 0, 0}, {1, 2, 3, 4}, {0, 2, 4, 6}}) {
    Dissected stream(subject);
    for (size_t i = 0; i < indices.size(); ++i) stream.parts[i][kTpsot] = indices[i];
    cases.push_back(Exact(subject, stream.Joined(), "wrong indices"));
  }
  Dissected both(subject);
  std::swap(both.parts[1], both.parts[2]);
  both.parts[3][kTpsot] = 200;
  cases.push_back(Exact(subject, both.Joined(), "out of order"));
  Verify(cases);
}

TEST_CASE("a part that comes twice is read once") {
  const Subject subject(FourPartsEach());
  std::vector<Case> cases;
  for (const ptrdiff_t place : {0, 2, 4}) {
    Dissected stream(subject);
    stream.parts.insert(stream.parts.begin() + place, Bytes(stream.parts[1]));
    cases.push_back(Exact(subject, stream.Joined(), "more than once"));
  }
  Verify(cases);
}

TEST_CASE("the parts after a lost one are not taken for it") {
  const Subject subject(FourPartsEach());
  Dissected gap(subject);
  gap.parts.erase(gap.parts.begin() + 2);
  Dissected cut = gap;
  cut.parts.erase(cut.parts.begin() + 2);
  Case partial = {.name = "partial", .bytes = cut.Joined(), .options = {.allow_truncated = true}, .partial = true};
  partial.expected = DecodeBatchOf(TestContext(Backend::kCpu), {&partial, 1}).outcomes[0].picture;
  partial.bytes = gap.Joined();
  Verify(std::vector{partial, Refusal("whole", gap.Joined(), StatusCode::kTruncated, "2 of the tile's 4 parts")});
}

TEST_CASE("stray bytes between tile-parts or marker segments cost no pixel") {
  const Subject subject(FourPartsEach());
  std::vector<Case> cases;
  for (const Bytes& stray : {Bytes{0xFF}, {0x80, 0x80}, {0xFF, 0, 0x12}, {1, 2, 3, 4, 5}, Bytes(700, 0xFF)}) {
    for (const size_t part : {0, 3, 7}) {
      Dissected stream(subject);
      forge::Append(stream.parts[part], stray);
      cases.push_back(Exact(subject, stream.Joined(), "stray bytes"));
    }
    for (const size_t at : {size_t{45}, subject.census().main_header_bytes}) {  // After SIZ, and after the last.
      Dissected stream(subject);
      stream.header.insert(stream.header.begin() + static_cast<ptrdiff_t>(at), stray.begin(), stray.end());
      cases.push_back(Exact(subject, stream.Joined(), "stray bytes"));
      cases.push_back(ByRanges(cases.back()));
    }
  }
  Verify(cases);
}

TEST_CASE("a segment or a tile-part whose marker is damaged is not passed as stray bytes") {
  Spec spec = FourPartsEach();
  spec.quirks.tnsot = forge::PartCount::kZero;
  const Subject subject(spec);
  std::vector<Case> cases;
  for (const size_t part : {1, 3}) {
    Dissected stream(subject);
    stream.parts[part][1] = 0x10;
    cases.push_back(Refusal("an SOT marker", stream.Joined(), StatusCode::kMalformed, "SOT"));
    cases.push_back(subject.Ask({.tile = 1}));
    cases.back().bytes = stream.Joined();
  }
  Dissected stream(subject);
  forge::Append(stream.header, forge::Segment(forge::kRgn & 0xFF, {0, 0, 3}));
  cases.push_back(Refusal("an RGN marker", stream.Joined(), StatusCode::kMalformed, "expected a marker"));
  Verify(cases);
}

TEST_CASE("what one tile shows of TLM does not change the result for another") {
  const Subject subject({.width = 24, .height = 12, .tile_width = 12, .framing = {.tlm = true}});
  Bytes bytes = subject.bytes();
  bytes[subject.census().main_header_bytes + kPsotLowByte - 2] = 1;
  const Image image = Must(Image::Open(bytes));
  for (const uint32_t tile : {1, 0, 1, 0}) {
    Case one = subject.Ask({.tile = tile});
    one.image = image;
    one.warning = tile == 0 ? "TLM" : "";
    Verify(one);
  }
}

TEST_CASE("a request for all of a kept tile does not change the result for a part of it") {
  const Subject subject({.width = 32,
                         .height = 8,
                         .coding = {.levels = 0, .precincts = {{4, 4}}},
                         .texture = forge::Texture::kNoise,
                         .framing = {.plt = true}});
  Bytes bytes = subject.bytes();
  // The first packet is damaged, and PLT leads past it to the second.
  std::fill_n(std::ranges::search(bytes, Join(forge::U16(forge::kSod))).end(), 8, 0xFF);
  Case whole = Refusal("whole", {}, StatusCode::kMalformed);
  Case part = subject.Ask({.region = Region{16, 0, 16, 8}});
  part.warning = "";
  whole.image = part.image = Must(Image::Open(bytes));
  for (const Case& one : {whole, part, whole, part}) Verify(one);
}

TEST_CASE("a codestream that follows the first is named, and not transcoded") {
  Spec spec = {.width = 16, .height = 8, .tile_width = 8};
  spec.framing.tlm = GENERATE(false, true);
  spec.quirks.psot_zero = GENERATE(false, true);
  spec.quirks.eoc_count = GENERATE(0, 1);
  const Subject subject(spec);
  std::vector<Case> cases;
  for (const Bytes& between : {Bytes(), Bytes(3, 0)}) {
    const Bytes two = Join(subject.bytes(), between, subject.bytes());
    for (const Bytes& file : {two, forge::Wrap(spec, two)}) {
      cases.push_back(Exact(subject, file, "another codestream"));
      cases.push_back(ByRanges(cases.back()));
      cases.push_back(subject.Ask({.tile = 0, .reduce = 1}));
      cases.back().bytes = file;
      cases.back().warning = "another codestream";
      CHECK_THAT(TestContext(Backend::kCpu).Transcode({.bytes = file}).status().message(),
                 HasSubstring("several codestreams"));
    }
  }
  Verify(cases);
}

TEST_CASE("the byte that makes a codestream's length even is no quirk") {
  std::vector<Case> cases;
  for (const char* text : {"a", "ab"}) {
    const Subject subject({.width = 8, .height = 8, .framing = {.comments = {{.bytes = text}}}});
    cases.push_back(Exact(subject, Join(subject.bytes(), Bytes{0}), subject.bytes().size() % 2 == 1 ? "" : "padding"));
  }
  Verify(cases);
}

}  // namespace
}  // namespace j2k::test
