// Holds the walk for bands of one layer to the general one.
#include "src/coding/only_layer.h"

#include <array>
#include <bit>
#include <vector>

#include "tests/templates/routes.h"

namespace j2k::test {
namespace {

struct Reading {
  std::vector<uint64_t> blocks;
  std::vector<std::array<uint32_t, 4>> segments;
  uint32_t size = 0;
  bool readable = false;
};

struct ListSink {
  void Add(uint32_t number, uint32_t first_pass, uint32_t passes, uint32_t length) const {
    reading->segments.push_back({number, first_pass, passes, length});
  }

  Reading* reading;
};

Reading Read(const Bytes& bytes, uint32_t across, uint32_t down, uint8_t style, bool as_only_layer) {
  Reading reading;
  std::vector<BlockHeader> blocks(size_t{across} * down);
  const HeaderBits bits({bytes.data(), static_cast<uint32_t>(bytes.size())}, NoMoreBytes());
  PacketParser parser(bits, ListSink{&reading}, 0, style);
  if (as_only_layer) {
    std::vector<RowNode> nodes(CountRowNodes(across, down));
    OnlyLayer(parser, blocks.data(), nodes.data()).ReadBand(across, down, 0);
  } else {
    std::vector<TagNode> nodes(CountInnerNodes(across, down));
    parser.ReadBand(across, down, blocks.data(), 0, nodes.data());
  }
  for (BlockHeader block : blocks) {
    block.least_layer = 0;  // Only a further layer would need it.
    reading.blocks.push_back(std::bit_cast<uint64_t>(block));
  }
  reading.size = parser.bits().Size();
  reading.readable = parser.may_go_on();
  return reading;
}

// Any bits are a header. The more ones they have, the more blocks it includes; a run of zeros is many bit-planes.
Bytes RandomBits(Random& random, size_t size) {
  const uint32_t ones = random.Between(30, 75);
  Bytes bytes(size);
  for (uint8_t& byte : bytes) {
    for (int bit = 0; bit < 8; ++bit) byte = static_cast<uint8_t>(2 * byte + (random.Below(100) < ones ? 1 : 0));
  }
  bytes[0] |= 0xFE;
  const size_t zeros = random.Below(size);
  if (random.OneIn(4)) std::fill_n(&bytes[zeros], std::min<size_t>(random.Below(40), size - zeros), 0);
  return bytes;
}

TEST_CASE("both walks of the tag trees read any bits of a first layer alike", "[sanitize]") {
  Random random(1);
  size_t segments = 0;
  uint32_t unreadable = 0;
  for (uint32_t round = 0; round < 3000; ++round) {
    const uint32_t across = random.Between(1, random.Pick({2, 9, 40}));
    const uint32_t down = random.Between(1, random.Pick({2, 9, 40}));
    const uint8_t style = random.OneIn(2) ? style::kHt : 0;
    const Bytes bytes = RandomBits(random, random.Between(1, 8 + 4 * across * down));
    CAPTURE(round, across, down);
    const Reading general = Read(bytes, across, down, style, /*as_only_layer=*/false);
    const Reading own = Read(bytes, across, down, style, /*as_only_layer=*/true);
    REQUIRE(own.readable == general.readable);
    unreadable += general.readable ? 0 : 1;
    if (!general.readable) continue;
    REQUIRE(own.blocks == general.blocks);
    REQUIRE(own.segments == general.segments);
    REQUIRE(own.size == general.size);
    segments += general.segments.size();
  }
  CHECK(segments > 10'000);
  CHECK(unreadable > 100);
}

}  // namespace
}  // namespace j2k::test
