// Whole pictures against OpenJPEG and OpenJPH, with the writer's streams and with their own.
#include "tests/forge/peers.h"

#include "tests/codec/harness.h"

namespace j2k::test {
namespace {

using Words = std::vector<std::string>;

std::string Pair(uint32_t x, uint32_t y) { return std::to_string(x) + "," + std::to_string(y); }
std::string Braced(uint32_t x, uint32_t y) { return "{" + Pair(x, y) + "}"; }
std::string RandomOrder(Random& random) { return random.Pick({"LRCP", "RLCP", "RPCL", "PCRL", "CPRL"}); }
// With 4 x 4 blocks, opj_compress can run out of its own output buffer.
uint32_t RandomBlockSide(Random& random) { return 8U << random.Below(4); }

Spec RandomSource(uint32_t seed, Random& random) {
  const uint32_t width = random.Between(33, 70);
  const uint32_t height = random.Between(33, 70);
  const forge::Component component = {random.Pick({8U, 8U, 10U, 12U})};
  return {width, height, std::vector(random.Pick({1, 3}), component), {}, {}, seed};
}

Words OpenJpegOptions(Random& random, bool lossless) {
  Words words = {"-n", std::to_string(random.Between(2, 5)),
                 "-p", RandomOrder(random),
                 "-b", Pair(RandomBlockSide(random), RandomBlockSide(random)),
                 "-M", std::to_string(random.Below(64)),
                 "-r", lossless ? "20,5,1" : "12,4"};
  const auto sometimes = [&](const Words& more) {
    if (random.OneIn(2)) words.insert(words.end(), more.begin(), more.end());
  };
  if (!lossless) words.emplace_back("-I");
  sometimes({"-c", "[32,32]"});
  sometimes({"-t", "32,32", "-TP", "R"});
  sometimes({"-d", "5,2"});
  sometimes({"-SOP", "-EPH"});
  sometimes({"-TLM", "-PLT"});
  return words;
}

Words OpenJphOptions(Random& random, bool lossless) {
  Words words = {"-num_decomps", std::to_string(random.Between(1, 5)),
                 "-prog_order",  RandomOrder(random),
                 "-block_size",  Braced(RandomBlockSide(random), RandomBlockSide(random)),
                 "-reversible",  lossless ? "true" : "false"};
  if (random.OneIn(2)) words.insert(words.end(), {"-precincts", "{16,16},{32,16}"});
  if (random.OneIn(2)) words.insert(words.end(), {"-tile_size", "{29,31}", "-tlm_marker", "true"});
  return words;
}

TEST_CASE("the writer's streams decode as in OpenJPEG", "[peers]") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(40); ++seed) {
    const Spec spec = forge::SpecForOpenJpeg(seed / 2, seed % 2 == 0);
    Case& one = cases.emplace_back(Whole(spec));
    one.expected = forge::DecodeWithOpenJpeg(one.bytes, spec.components.size());
  }
  Verify(cases);
}

TEST_CASE("the writer's streams decode as in OpenJPH", "[peers]") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(30); ++seed) {
    const Spec spec = forge::SpecForOpenJph(seed);
    Case& one = cases.emplace_back(Whole(spec));
    one.expected = forge::DecodeWithOpenJph(one.bytes, spec.components.size());
  }
  Verify(cases);
}

TEST_CASE("the peers' own streams decode as in the peers, whole and reduced", "[peers]") {
  const bool ht = GENERATE(false, true);
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(12); ++seed) {
    Random random(seed);
    const bool lossless = seed % 2 == 0;
    const Spec spec = RandomSource(seed, random);
    const Picture source = forge::MakePicture(spec);
    const std::string program = ht ? "ojph_compress" : "opj_compress";
    const Words words = ht ? OpenJphOptions(random, lossless) : OpenJpegOptions(random, lossless);
    std::string name = "seed " + std::to_string(seed) + ": " + program;
    for (const std::string& word : words) name += " " + word;
    INFO(name);
    const Bytes bytes = forge::EncodeWithPeer(program, source, spec.components[0].depth, words);
    for (const uint32_t reduce : {0, 1}) {
      const Picture peer = ht ? forge::DecodeWithOpenJph(bytes, source.size(), reduce)
                              : forge::DecodeWithOpenJpeg(bytes, source.size(), {.reduce = reduce});
      cases.push_back({.name = name + ", reduce " + std::to_string(reduce),
                       .bytes = bytes,
                       .options = {.reduce = reduce},
                       .expected = lossless && reduce == 0 ? source : peer,
                       .tolerance = lossless ? 0 : 1,
                       .warning = ""});
    }
  }
  Verify(cases);
}

}  // namespace
}  // namespace j2k::test
