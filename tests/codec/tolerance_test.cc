// Files that bend the standard, that are cut short, or that ask for too much.
#include <algorithm>
#include <functional>

#include "tests/codec/harness.h"
#include "tests/forge/byte_writer.h"
#include "tests/forge/markers.h"

namespace j2k::test {
namespace {

using forge::PackedHeaders;
using forge::PartCount;

Spec TwoTiles(uint8_t coder) {
  return {.width = 24,
          .height = 14,
          .coding = {.levels = 2, .style = coder, .layers = 2},
          .tile_width = 12,
          .framing = {.parts_per_tile = 2}};
}

// The offset of the first such marker. No stream here has one by chance.
size_t Find(const Bytes& bytes, uint16_t marker, size_t from = 0) {
  const auto found = std::ranges::search(std::span(bytes).subspan(from), forge::Join(forge::U16(marker)));
  REQUIRE(!found.empty());
  return found.data() - bytes.data();
}

Bytes Patched(Bytes bytes, uint16_t marker, size_t offset, const Bytes& replacement) {
  std::ranges::copy(replacement, &bytes[Find(bytes, marker) + offset]);
  return bytes;
}

Bytes Cut(const Bytes& bytes, size_t length) { return forge::Join(std::span(bytes).first(length)); }

struct Quirk {
  const char* name;
  std::optional<std::string> warning;
  std::function<void(Spec&)> apply;
};

TEST_CASE("the quirks of real encoders decode exactly, with a warning") {
  const std::vector<Quirk> quirks = {
      {"none", "", [](Spec&) {}},
      {"Psot = 0", "Psot", [](Spec& s) { s.quirks.psot_zero = true; }},
      {"TNsot = 0", "", [](Spec& s) { s.quirks.tnsot = PartCount::kZero; }},
      {"TNsot too low", "TNsot", [](Spec& s) { s.quirks.tnsot = PartCount::kTooFew; }},
      {"TNsot too high", "TNsot", [](Spec& s) { s.quirks.tnsot = PartCount::kTooMany; }},
      {"empty tile-parts", std::nullopt, [](Spec& s) { s.framing.empty_parts = true; }},
      {"no EOC", "EOC", [](Spec& s) { s.quirks.eoc_count = 0; }},
      {"two EOCs", "EOC", [](Spec& s) { s.quirks.eoc_count = 2; }},
      {"two pad bytes", "padding", [](Spec& s) { s.quirks.padding_after_eoc = 2; }},
      {"much padding", "padding", [](Spec& s) { s.quirks.padding_after_eoc = 10000; }},
      {"padding in tiles", std::nullopt, [](Spec& s) { s.quirks.padding_in_tiles = 7; }},
      {"Psot = 0, no EOC", "EOC", [](Spec& s) { s.quirks = {.psot_zero = true, .eoc_count = 0}; }},
      {"Psot = 0, two EOCs", "EOC", [](Spec& s) { s.quirks = {.psot_zero = true, .eoc_count = 2}; }},
      {"Psot = 0, padding", "padding", [](Spec& s) { s.quirks = {.psot_zero = true, .padding_after_eoc = 5}; }},
      {"Psot = 0, much padding", "Psot", [](Spec& s) { s.quirks = {.psot_zero = true, .padding_after_eoc = 10000}; }},
      {"no EOC, padding", "EOC", [](Spec& s) { s.quirks = {.eoc_count = 0, .padding_after_eoc = 3}; }},
      {"odd comments", std::nullopt, [](Spec& s) { s.quirks.odd_comments = true; }},
      {"unknown markers", std::nullopt, [](Spec& s) { s.quirks.unknown_markers = true; }},
      {"MCT on one component", "MCT", [](Spec& s) { s.coding.mct = true; }},
      {"HT without its Rsiz bit", "Rsiz",
       [](Spec& s) {
         s.coding.style = style::kHt;
         s.quirks.ht_without_rsiz_bit = true;
       }},
  };
  std::vector<Case> cases;
  for (const Quirk& quirk : quirks) {
    for (uint32_t variant = 0; variant < 4; ++variant) {
      Spec spec = TwoTiles(variant % 2 == 0 ? 0 : style::kHt);
      spec.framing.tlm = spec.framing.plt = variant >= 2;
      quirk.apply(spec);
      const FileFormat format = variant % 3 == 0 ? FileFormat::kCodestream : FileFormat::kJp2;
      Case& one = cases.emplace_back(Subject(spec).Ask({.format = format}, {}));
      one.name = std::string(quirk.name) + ", variant " + std::to_string(variant);
      if (!spec.framing.tlm) one.warning = quirk.warning;
    }
  }
  Verify(cases);
}

TEST_CASE("a box longer than the file is a warning while the codestream is whole") {
  Case one = Subject(TwoTiles(0)).Ask({.codestream_length = forge::BoxLength::kTooLong}, {});
  one.warning = "box";
  Verify(one);
  CHECK(!Must(Image::Open(one.bytes)).info().warnings.empty());
}

Spec CutSpec(uint32_t variant) {
  Spec spec = TwoTiles(variant % 2 == 0 ? 0 : style::kHt);
  spec.width = 16;
  spec.height = 6;
  spec.tile_width = 8;
  spec.seed = variant;
  spec.coding.sop = spec.coding.eph = variant == 1;
  spec.framing.tlm = spec.framing.plt = variant == 2;
  spec.quirks.psot_zero = variant == 3;
  if (variant >= 4) spec.framing.packed_headers = variant == 4 ? PackedHeaders::kPpm : PackedHeaders::kPpt;
  return spec;
}

TEST_CASE("a file cut at any byte is truncated") {
  const uint32_t variant = GENERATE(range(0, 6));
  const Subject subject(CutSpec(variant));
  const Bytes bytes = variant % 3 == 0 ? forge::Wrap(subject.spec(), subject.bytes()) : subject.bytes();
  std::vector<Case> cases;
  // With only the EOC marker missing, nothing is lost.
  for (size_t length = 1; length < bytes.size() - 2; ++length) {
    const std::string name = "variant " + std::to_string(variant) + " cut to " + std::to_string(length);
    cases.push_back(Refusal(name, Cut(bytes, length), StatusCode::kTruncated));
  }
  Verify(cases);
}

TEST_CASE("with allow_truncated, any cut after the main header gives a partial picture") {
  const uint32_t variant = GENERATE(range(0, 6));
  const Subject subject(CutSpec(variant));
  const size_t first_tile = subject.census().main_header_bytes;
  std::vector<Case> cases;
  for (size_t length = first_tile - 9; length < subject.bytes().size() - 2; ++length) {
    if (length == first_tile || length == first_tile + 1) continue;  // Nothing shows yet that the main header is whole.
    Case& one = cases.emplace_back(subject.Ask({.allow_truncated = true}));
    one.name += ", cut to " + std::to_string(length);
    one.bytes.resize(length);
    one.code = length < first_tile ? StatusCode::kTruncated : StatusCode::kOk;
    one.partial = true;
    one.tolerance = 255;  // The next tests look at the pixels.
  }
  Verify(cases);
}

TEST_CASE("a cut between layers gives exactly the layers before it") {
  constexpr uint16_t kSop = 0xFF91;
  constexpr uint32_t kPacketsPerLayer = 3;
  const uint8_t coder = GENERATE(uint8_t{0}, style::kHt);
  const Subject subject(
      {.width = 40,
       .height = 30,
       .coding = {.levels = kPacketsPerLayer - 1, .block_width = 8, .style = coder, .layers = 4, .sop = true},
       .passes = {.ht_several_sets = true}});
  std::vector<Case> cases;
  size_t packet_start = Find(subject.bytes(), kSop);
  for (uint32_t layers = 1; layers < 4; ++layers) {
    for (uint32_t i = 0; i < kPacketsPerLayer; ++i) packet_start = Find(subject.bytes(), kSop, packet_start + 6);
    for (const size_t into_next : {0, 3, 6}) {
      Case& one = cases.emplace_back(subject.Ask({.layers = layers}));
      one.bytes.resize(packet_start + into_next);
      cases.push_back(cases.back());  // Those layers are all there, so asking for them is no partial decode.
      cases.back().options = {.allow_truncated = true};
      cases.back().partial = true;
    }
  }
  Verify(cases);
}

TEST_CASE("a cut inside a packet keeps the blocks before it") {
  const uint8_t coder = GENERATE(uint8_t{0}, style::kHt);
  const Subject subject({.width = 8,
                         .height = 64,
                         .coding = {.levels = 0, .block_width = 8, .block_height = 8, .style = coder},
                         .texture = forge::Texture::kNoise});
  Case one = subject.Ask({.region = Region{0, 0, 8, 48}, .allow_truncated = true});
  one.bytes.resize(one.bytes.size() - 100);  // A block takes about 70 bytes.
  one.partial = true;
  Verify(one);
}

TEST_CASE("tiles before a cut are whole, and those after it are mid-grey") {
  const Subject subject({.width = 24, .height = 14, .tile_width = 12});
  std::vector cases = {subject.Ask({.tile = 0}), subject.Ask({.allow_truncated = true})};
  for (Case& one : cases) one.bytes.resize(Find(one.bytes, forge::kSot, subject.census().main_header_bytes + 2));
  cases[1].partial = true;
  forge::Area{12, 0, 24, 14}.ForEach([&](int64_t x, int64_t y) { cases[1].expected[0].at(x, y) = 128; });
  cases.push_back(subject.Ask({.allow_truncated = true}));  // A whole file is not partial.
  Verify(cases);
}

TEST_CASE("Part 2 tools are refused by name") {
  const Bytes plain = forge::Make(TwoTiles(0)).bytes;
  std::vector<Case> cases;
  const auto refuse = [&](Bytes bytes, const char* word) {
    cases.push_back(Refusal(word, std::move(bytes), StatusCode::kUnsupported, word));
  };
  for (const auto& [marker, word] : std::map<uint16_t, const char*>{
           {0xFF70, "DCO"}, {0xFF72, "DFS"}, {0xFF73, "ADS"}, {0xFF74, "MCT"}, {0xFF75, "MCC"}, {0xFF79, "ATK"}}) {
    refuse(
        forge::Make({.width = 8, .height = 8, .quirks = {.extra_main_header = forge::Segment(marker, Bytes(6))}}).bytes,
        word);
  }
  refuse(Patched(plain, forge::kSiz, 4, {0x80, 0x04}), "trellis");
  refuse(Patched(plain, forge::kSiz, 4, {0x80, 0x10}), "overlap");
  refuse(Patched(plain, forge::kCod, 8, {2}), "component transform");
  refuse(Patched(plain, forge::kCod, 13, {2}), "wavelet");
  Verify(cases);
}

TEST_CASE("samples above 32 bits, and irreversible coefficients above 31, are refused by name") {
  const Bytes deep =
      forge::Make({.width = 8,
                   .height = 8,
                   .components = {{24, true}},
                   .coding = {.levels = 0, .reversible = false, .style = GENERATE(uint8_t{0}, style::kHt)},
                   .texture = forge::Texture::kNoise})
          .bytes;
  Verify(std::vector{
      Refusal("38-bit samples", Patched(deep, forge::kSiz, 40, {37}), StatusCode::kUnsupported, "38 bits"),
      Refusal("7 guard bits", Patched(deep, forge::kQcd, 4, {7 << 5 | 2, 31 << 3}), StatusCode::kUnsupported, "bits")});
}

TEST_CASE("impossible headers are malformed") {
  const Bytes plain = forge::Make(TwoTiles(0)).bytes;
  const auto broken = [&](const char* word, uint16_t marker, size_t offset, const Bytes& replacement) {
    return Refusal(word, Patched(plain, marker, offset, replacement), StatusCode::kMalformed, word);
  };
  Verify(
      std::vector{broken("empty", forge::kSiz, 6, {0, 0, 0, 0}), broken("tile", forge::kSiz, 22, {0, 0, 0, 0}),
                  broken("components", forge::kSiz, 38, {0, 0}), broken("subsampling", forge::kSiz, 41, {0}),
                  broken("layers", forge::kCod, 6, {0, 0}), broken("levels", forge::kCod, 9, {33}),
                  broken("code-blocks", forge::kCod, 10, {5, 5}), broken("COD", forge::kCod, 1, {0x6F}),
                  broken("QCD", forge::kQcd, 1, {0x6F}),
                  Refusal("a PNG", forge::Join(std::string("\x89PNG\r\n\x1A\n"), Bytes(50)), StatusCode::kMalformed)});
}

TEST_CASE("each limit refuses a file just past it, and names itself") {
  const Subject subject(
      {.width = 32,
       .height = 32,
       .components = {{}, {}},
       .coding = {.levels = 0, .block_width = 4, .block_height = 4, .precincts = {{3, 3}}, .layers = 3},
       .tile_width = 16});
  const auto [name, field, needed] = GENERATE(
      table<std::string, uint64_t Limits::*, uint64_t>({{"max_samples", &Limits::max_samples, 2048},
                                                        {"max_tile_components", &Limits::max_tile_components, 4},
                                                        {"max_blocks", &Limits::max_blocks, 128},
                                                        {"max_precincts", &Limits::max_precincts, 16},
                                                        {"max_packets", &Limits::max_packets, 48}}));
  Limits limits;
  std::vector cases = {subject.Ask(), Refusal(name, subject.bytes(), StatusCode::kLimitExceeded, name)};
  for (Case& one : cases) {
    limits.*field = one.code == StatusCode::kOk ? needed : needed - 1;
    one.image = Must(Image::Open(subject.bytes(), limits));
  }
  Verify(cases);

  cases[1].image.reset();
  for (const Backend backend : TestBackends()) {
    const Context strict = Must(Context::Create({.backend = backend, .limits = limits}));
    CheckOutcome(cases[1], DecodeBatchOf(strict, std::span(cases).last(1)).outcomes[0]);
  }
}

TEST_CASE("components, tiles and work have limits too, and work is counted over all tiles") {
  // Each HT block has one pass.
  const Subject subject({.width = 32,
                         .height = 32,
                         .components = {{}, {}},
                         .coding = {.style = style::kHt},
                         .texture = forge::Texture::kNoise,
                         .tile_width = 16});
  Case one = subject.Ask();
  one.image = Must(Image::Open(subject.bytes(), {.max_components = 2, .max_tiles = 2, .max_work = 2048}));
  Verify(one);
  CHECK_THAT(Image::Open(subject.bytes(), {.max_components = 1}).status().message(), HasSubstring("max_components"));
  for (const auto& [name, limits] :
       {std::pair("max_tiles", Limits{.max_tiles = 1}), {"max_work", {.max_work = 2047}}}) {
    one = Refusal(name, {}, StatusCode::kLimitExceeded, name);
    one.image = Must(Image::Open(subject.bytes(), limits));
    Verify(one);
  }
}

TEST_CASE("limits count what is asked for, so a region of a huge image passes") {
  const Subject subject({.width = 64, .height = 64, .tile_width = 16, .tile_height = 16});
  Case one = subject.Ask({.region = Region{17, 17, 10, 10}});
  one.image = Must(Image::Open(subject.bytes(), {.max_samples = 100, .max_tile_components = 1}));
  Verify(one);
}

TEST_CASE("a few bytes cannot claim a huge picture") {
  const Bytes huge = forge::Join(forge::U32(0xFFFFFFFF), forge::U32(0xFFFFFFFF), Bytes(8), forge::U32(0xFFFFFFFF),
                                 forge::U32(0xFFFFFFFF));
  Verify(Refusal("2^64 samples", Patched(forge::Make().bytes, forge::kSiz, 6, huge), StatusCode::kLimitExceeded));
}

TEST_CASE("boxes nest no deeper than the limit") {
  const Bytes file = forge::MakeFile({.width = 8, .height = 8}, {.associated_xml = {"<a/>"}}).bytes;
  CHECK(Must(Image::Open(file, {.max_box_depth = 3})).info().xml.size() == 1);
  CHECK(Image::Open(file, {.max_box_depth = 1}).status().code() == StatusCode::kLimitExceeded);
}

}  // namespace
}  // namespace j2k::test
