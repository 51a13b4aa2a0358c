// Streams whose tile-parts, length markers or boxes mislead, and headers that promise far more than their bytes hold.
#include <algorithm>

#include "tests/codec/harness.h"
#include "tests/forge/byte_writer.h"
#include "tests/forge/hollow.h"
#include "tests/forge/markers.h"
#include "tests/support/memory_reader.h"

namespace j2k::test {
namespace {

using forge::Hollow;
using forge::Join;
using forge::Sot;
using forge::TilePart;
using forge::U16;
using forge::U32;
using forge::U8;

// The offset of the first such bytes.
ptrdiff_t OffsetOf(const Bytes& bytes, const Bytes& pattern) {
  const auto found = std::ranges::search(bytes, pattern);
  REQUIRE(!found.empty());
  return found.begin() - bytes.begin();
}

// Every cut that leaves the main header whole, and loses more than the EOC marker.
std::vector<Case> Cuts(const Subject& subject, const DecodeOptions& options) {
  std::vector<Case> cases;
  for (size_t length = subject.census().main_header_bytes + 2; length < subject.bytes().size() - 2; ++length) {
    Case& one = cases.emplace_back(subject.Ask(options));
    one.name += ", cut to " + std::to_string(length);
    one.bytes.resize(length);
    one.code = options.allow_truncated ? StatusCode::kOk : StatusCode::kTruncated;
    one.partial = options.allow_truncated;
    one.tolerance = 255;
  }
  return cases;
}

TEST_CASE("a cut is noticed when the later progression changes are lost with it") {
  const uint64_t seed = GENERATE(range(0, 4));
  const forge::TileHeader tile = {.overrides = {.poc = {{.layer_end = 1}, {.layer_end = 2}, {}}}};
  Verify(Cuts(Subject({.width = 4,
                       .height = 4,
                       .coding = {.levels = 0, .layers = 3},
                       .seed = seed,
                       .tiles = {{0, tile}},
                       .framing = {.parts_per_tile = 3}}),
              {}));
}

TEST_CASE("a cut between a tile's COD and its QCD gives a partial picture") {
  const forge::TileHeader tile = {.coding = forge::Coding{.levels = 2}, .quantization = forge::Quantization{}};
  Verify(Cuts(Subject({.width = 4, .height = 4, .coding = {.levels = 0}, .tiles = {{0, tile}}}),
              {.allow_truncated = true}));
}

TEST_CASE("the Psot of an empty tile-part may leave out its SOD marker") {
  const Subject subject({.width = 8, .height = 8});
  Case one = subject.Ask();
  const Bytes empty = Join(Sot(0, 12), U16(forge::kSod));
  one.bytes.insert(one.bytes.begin() + OffsetOf(one.bytes, Join(U16(forge::kSot))), empty.begin(), empty.end());
  one.warning = "empty";
  Verify(one);
}

TEST_CASE("a codestream box that is too short does not cut its codestream") {
  const Subject subject({.width = 8, .height = 8, .texture = forge::Texture::kNoise});
  const size_t size = subject.bytes().size();
  std::vector<Case> cases;
  for (const size_t length : {size_t{4}, size_t{8}, size / 2, size, size + 5}) {
    Case& one = cases.emplace_back(subject.Ask(forge::FileSpec{}, {}));
    one.name = "a length of " + std::to_string(length);
    std::ranges::copy(Join(U32(length)), one.bytes.begin() + OffsetOf(one.bytes, Join(std::string("jp2c"))) - 4);
    one.warning = "box";
  }
  Verify(cases);
}

TEST_CASE("a TLM that gives a tile's last part to another tile is ignored") {
  const Subject subject({.width = 16,
                         .height = 8,
                         .coding = {.levels = 2, .layers = 4},
                         .tile_width = 8,
                         .framing = {.parts_per_tile = 2},
                         .quirks = {.tnsot = GENERATE(forge::PartCount::kRight, forge::PartCount::kZero)}});
  Case one = subject.Ask();
  const auto first = static_cast<ptrdiff_t>(subject.census().main_header_bytes);
  Bytes entries = Join(U8(0), U8(0x10));
  auto part = one.bytes.begin() + first;
  for (const uint32_t tile : {0, 1, 1, 1}) {
    const uint32_t length = part[8] << 8 | part[9];
    forge::Append(entries, Join(U8(tile), U16(length)));
    part += length;
  }
  const Bytes tlm = forge::Segment(forge::kTlm, entries);
  one.bytes.insert(one.bytes.begin() + first, tlm.begin(), tlm.end());
  one.warning = "TLM";
  Verify(one);
  one.warning.reset();
  one.options.tile = 0;
  one.expected = subject.Ask(one.options).expected;
  one.image = Must(Image::Open(std::make_shared<MemoryReader>(one.bytes)));
  Verify(one);
}

TEST_CASE("a TLM that evens out the tiles' parts gives a reader an error, and no wrong pixels") {
  const Spec spec = {.width = 8, .height = 4, .coding = {.levels = 0, .layers = 3}, .tile_width = 4};
  const auto part = [](uint32_t tile, uint32_t index) { return Join(Sot(tile, 15, index), U16(forge::kSod), U8(0)); };
  Bytes entries = Join(U8(0), U8(0x10));
  for (const uint32_t tile : {0, 0, 1, 1}) forge::Append(entries, Join(U8(tile), U16(15)));
  Case one = Refusal("evened out",
                     Join(forge::MainHeader(spec), forge::Segment(forge::kTlm, entries), part(0, 0), part(0, 1),
                          part(0, 2), part(1, 0), U16(forge::kEoc)),
                     StatusCode::kMalformed, "TLM", {.tile = 0});
  one.image = Must(Image::Open(std::make_shared<MemoryReader>(one.bytes)));
  Verify(one);
}

TEST_CASE("data that no packet accounts for does not pass in silence") {
  const Spec spec = {.width = 4, .height = 4, .coding = {.levels = 0, .layers = 2}, .texture = forge::Texture::kFlat};
  Case spare = Subject(spec).Ask();
  spare.bytes = Hollow(spec, 1, {0, 0, 0x12, 0x34});
  spare.warning = "after its last packet";
  const Bytes one_header = forge::Segment(forge::kPpt, {0, 0});
  Verify(std::vector{
      spare, Refusal("a short PPT", Hollow(spec, 1, {0x12, 0x34}, one_header), StatusCode::kMalformed, "packed")});
}

TEST_CASE("a lossless HT subband that signals no bit-planes has one") {
  Case one = Lossless(Subject({.width = 16,
                               .height = 4,
                               .components = {{1}},
                               .coding = {.levels = 0, .style = style::kHt},
                               .quantization = {.guard_bits = 1, .exponent = 1},
                               .texture = forge::Texture::kNoise}));
  one.bytes[OffsetOf(one.bytes, Join(U16(forge::kQcd))) + 5] = 0;
  one.warning = "bit-planes";
  Verify(one);
}

// Each tile is within the limits, and the request is for one pixel of each.
TEST_CASE("many tiles cannot each cost what the limits allow") {
  constexpr uint32_t kTiles = 1024;
  const Spec plain = {.width = 64 * kTiles, .height = 64, .coding = {.levels = 6}, .tile_width = 64};
  const auto refusal = [](const char* limit, const Bytes& bytes, const Limits& limits) {
    Case one = Refusal(limit, {}, StatusCode::kLimitExceeded, limit, {.reduce = 6});
    one.image = Must(Image::Open(bytes, limits));
    Verify(one);
  };
  SECTION("precincts") {
    Spec spec = plain;
    spec.coding.precincts = {{2, 2}};
    refusal("max_precincts", Hollow(spec, kTiles, {}), {.max_precincts = 1 << 12});
  }
  SECTION("code-blocks that are parsed and not decoded") {
    Spec spec = plain;
    spec.coding.block_width = spec.coding.block_height = 4;
    spec.coding.layers = 2;
    refusal("max_blocks", Hollow(spec, kTiles, Bytes(14, 0x80)), {.max_blocks = 1 << 12});
  }
  SECTION("progression changes") {
    Spec spec = plain;
    spec.overrides.poc.assign(9000, {.first_component = GENERATE(0U, 9U), .layer_end = 0});
    refusal("max_packets", Hollow(spec, kTiles, {0}), {.max_packets = 1 << 22});
  }
}

TEST_CASE("the size of a wave counts the resolutions of tiny tiles") {
  constexpr uint32_t kTiles = 64;
  const Spec spec = {.width = kTiles,
                     .height = 1,
                     .components = std::vector<forge::Component>(16),
                     .coding = {.levels = 32},
                     .tile_width = 1};
  const Bytes bytes = Hollow(spec, kTiles, {});
  const Context context = Must(Context::Create({.backend = Backend::kCpu, .threads = 1}));
  const DecodeRequest request = {.bytes = bytes};
  DecodeTicket ticket = Must(context.Submit({&request, 1}));
  CHECK(ticket.Wait()[0].status.ok());
  CHECK(ticket.Report().waves > 1);
}

}  // namespace
}  // namespace j2k::test
