// Replays the fuzzers' seeds and mutations of them; and tests what needs a watched heap.
#include <absl/strings/escaping.h>

#include "tests/forge/forge.h"
#include "tests/forge/hollow.h"
#include "tests/forge/mutate.h"
#include "tests/fuzz/heap.h"
#include "tests/fuzz/targets.h"
#include "tests/runtime/fixture.h"

namespace j2k::test {
namespace {

using forge::Bytes;

void Replay(const fuzz::Target& target, const Bytes& input) {
  const bool has_cuda = std::ranges::count(TestBackends(), Backend::kCuda) != 0;
  if (target.name == "cuda" && !has_cuda) J2K_SKIP("it needs CUDA");
  try {
    target.run(input);
  } catch (const std::exception& error) {
    FAIL_CHECK(target.name << ": " << error.what() << " for "
                           << absl::BytesToHexString(std::string(input.begin(), input.end())));
  }
}

TEST_CASE("the fuzzers' seeds pass, also when they are mutated or cut") {
  const fuzz::Target& target = GENERATE(from_range(fuzz::kTargets));
  const size_t knobs = target.seeds == fuzz::StreamSeeds ? fuzz::kKnobBytes : 0;
  forge::Random random(1);
  const fuzz::Seeds seeds = target.seeds(24);
  REQUIRE(seeds.size() == 24);
  for (const Bytes& seed : seeds) {
    Replay(target, seed);
    const auto end = seed.end() - static_cast<ptrdiff_t>(knobs);
    for (int round = 0; round < 6; ++round) {
      Bytes file(seed.begin(), end);
      round == 0 ? file.resize(random.Below(file.size())) : forge::Mutate(file, 0, random);
      file.insert(file.end(), end, seed.end());
      Replay(target, file);
    }
  }
}

struct Bomb {
  const char* name;
  const char* limit;
  Bytes bytes;
  DecodeOptions options{};
};

std::vector<Bomb> Bombs() {
  const forge::Coding tiny_blocks = {.levels = 0, .block_width = 4, .block_height = 4};
  const std::vector<forge::Component> many(16384);
  const auto hollow = [](const forge::Spec& spec, uint32_t tiles = 1, const Bytes& segments = {}) {
    return forge::Hollow(spec, tiles, Bytes(40, 0x80), segments);
  };
  const forge::Spec large = {.width = 23000, .height = 23000, .coding = {.levels = 0}};
  const forge::Spec crowded = {.width = 8, .height = 1, .components = many, .coding = {.levels = 0}, .tile_width = 1};
  const DecodeOptions corner = {.region = Region{0, 0, 1, 1}};
  return {
      {"2^40 samples", "max_samples", hollow({.width = 1 << 20, .height = 1 << 20})},
      {"2^31 samples in a hundred bytes", "max_expansion", hollow({.width = 1 << 16, .height = 1 << 15})},
      {"one column", "max_expansion", hollow({.width = 1, .height = 1 << 27})},
      {"one row", "max_expansion", hollow({.width = 1 << 27, .height = 1})},
      {"tiles of one column", "max_expansion", hollow({.width = 1 << 15, .height = 1 << 13, .tile_width = 1})},
      {"32 levels of many components", "max_expansion", hollow({.components = many, .coding = {.levels = 32}})},
      {"the same, in a tile's header", "max_expansion",
       hollow(crowded, 8, forge::TileSegments({}, {.coding = forge::Coding{.levels = 32}}))},
      {"many tiles of many components", "max_tile_components",
       hollow({.width = 255, .height = 255, .components = many, .tile_width = 1, .tile_height = 1})},
      {"tiny blocks", "max_expansion", hollow({.width = 23000, .height = 23000, .coding = tiny_blocks})},
      {"a corner of tiny blocks", "max_expansion", hollow({.width = 23000, .height = 23000, .coding = tiny_blocks}),
       corner},
      {"a corner of tiny blocks, in a tile's header", "max_expansion",
       hollow(large, 1, forge::TileSegments(large, {.coding = tiny_blocks})), corner},
      {"tiny precincts", "max_precincts",
       hollow({.width = 2000, .height = 2000, .coding = {.levels = 0, .precincts = {{0, 0}}}})},
      {"many layers", "max_packets",
       hollow({.width = 256, .height = 256, .coding = {.levels = 0, .precincts = {{0, 0}}, .layers = 65535}})},
  };
}

TEST_CASE("a header that asks for too much is refused before it costs memory") {
  for (const Bomb& bomb : Bombs()) {
    const Context context = Require(Context::Create({.backend = Backend::kCpu, .threads = 1}));
    TheHeap() = {};
    const Status status =
        Armed([&] { return context.Decode({.bytes = bomb.bytes, .options = bomb.options}); }).status();
    INFO(bomb.name << ": " << status.message());
    CHECK(status.code() == StatusCode::kLimitExceeded);
    CHECK_THAT(status.message(), HasSubstring(bomb.limit));
    CHECK(TheHeap().bytes + context.memory_usage().host.peak < 64 << 20);
  }
}

TEST_CASE("the default limits let a region of a huge slide through, and a large mask that is all but empty") {
  const forge::Spec slide = {.width = 100'000,
                             .height = 100'000,
                             .components = {{}, {}, {}},
                             .coding = {.levels = 5, .mct = true},
                             .tile_width = 512,
                             .tile_height = 512};
  const Bytes tiles = forge::Hollow(slide, 196 * 196, Bytes(18, 0));
  const Image image = Require(Image::Open(tiles));
  Require(TestContext(Backend::kCpu).Decode({.image = image, .options = {.region = Region{50'000, 99'000, 600, 60}}}));
  Require(Describe(image, {.reduce = 5}));
  const Bytes mask = forge::Hollow({.width = 10980, .height = 10980, .components = {{}, {}, {}}}, 1, Bytes(12, 0));
  Require(Describe(Require(Image::Open(mask))));
}

// Opens, decodes and encodes on a new context, with the heap armed. Checks all that succeeds.
std::vector<Status> Exercise(Backend backend, const std::vector<forge::Stream>& files) {
  const Result<Context> context = Armed([&] { return Context::Create({.backend = backend, .threads = 1}); });
  const Result<Image> image = Armed([&] { return Image::Open(files[1].bytes); });
  if (!context.ok() || !image.ok()) return {context.status(), image.status()};
  const std::vector<DecodeRequest> requests = {{.bytes = files[0].bytes},
                                               {.image = *image, .output = {.memory = Memory::kHost}}};
  Result<DecodeTicket> ticket = Armed([&] { return context->Submit(requests); });
  if (!ticket.ok()) return {ticket.status()};
  const std::span<DecodedImage> decoded = Armed([&] { return ticket->Wait(); });
  if (Status status = Compare(*context, decoded, files); !status.ok()) return {status};

  const EncodeRequest request = {.picture = decoded[0].picture, .input = decoded[0].surface};
  const Result<EncodedImage> encoded = Armed([&] { return context->Encode(request); });
  if (!encoded.ok()) return {encoded.status()};
  const forge::Stream again = {files[0].picture,
                               {encoded->bytes.data(), encoded->bytes.data() + encoded->bytes.size()}};
  return {DecodeAndCompare(TestContext(Backend::kCpu), {&again, 1})};
}

TEST_CASE("a failure of each heap allocation in turn gives a clean error") {
  J2K_FOR_EACH_BACKEND();
  if (backend == Backend::kCuda && TestContext(backend).device_name().find("stand-in") == std::string::npos) {
    J2K_SKIP("it needs the stand-in driver, and this is a real one");
  }
  const bool lasting = GENERATE(false, true);
  const std::vector<forge::Stream> files = {
      forge::Make({.width = 3, .height = 2, .coding = {.levels = 1, .style = style::kHt}}),
      forge::MakeFile({.width = 4, .height = 2, .coding = {.levels = 0}, .tile_width = 2, .framing = {.tlm = true}})};
  TheHeap() = {};
  for (const Status& status : Exercise(backend, files)) RequireOk(status);
  const uint64_t count = TheHeap().count;
  uint64_t struck = 0;
  for (uint64_t allocation = 1; allocation <= count; ++allocation) {
    TheHeap() = {.fail_from = allocation, .fail_to = lasting ? UINT64_MAX : allocation};
    for (const Status& status : Exercise(backend, files)) {
      INFO("allocation " << allocation << (lasting ? " and all after it: " : ": ") << status.message());
      CHECK((status.ok() || status.code() == StatusCode::kOutOfMemory));
    }
    struck += TheHeap().failures != 0 ? 1 : 0;
  }
  CHECK(struck > 50);
}

}  // namespace
}  // namespace j2k::test
