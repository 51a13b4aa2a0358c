#include "tools/imageio/picture_file.h"

#include "tests/support/catch.h"
#include "tests/tools/pictures.h"

namespace j2k::test {
namespace {

constexpr uint32_t kSide = 100;

int32_t SampleAt(uint32_t x, uint32_t y) { return static_cast<int32_t>(y * kSide + x); }

// A square of 16-bit samples, which notes the areas that are read of it.
class NotingReader final : public imageio::Reader {
 public:
  NotingReader(std::vector<Region>& reads, uint32_t rows_per_group)
      : Reader(imageio::ByteSource(std::span<const uint8_t>())), reads_(reads) {
    Describe({kSide, kSide, 16}, ColorSpace::kGray);
    rows_per_group_ = rows_per_group;
  }

  void Fill(imageio::Raster& raster) override {
    reads_.push_back(raster.area());
    for (uint32_t i = 0; i < kSide * kSide; ++i) {
      raster.Put({i % kSide, i / kSide}, std::array{SampleAt(i % kSide, i / kSide)}, {});
    }
  }

 private:
  std::vector<Region>& reads_;
};

// Gives the areas that are read to serve the regions, as "x,y wxh", and checks the samples.
Words ReadsFor(const std::vector<Region>& regions, uint32_t rows_per_group, uint64_t most_pixels) {
  std::vector<Region> reads;
  imageio::PictureFile file(std::make_unique<NotingReader>(reads, rows_per_group), 2 * most_pixels);
  file.DropLowBits({1});
  for (const Region& region : regions) {
    Planes expected(1);
    for (uint32_t i = 0; i < region.width * region.height; ++i) {
      expected[0].push_back(SampleAt(region.x + i % region.width, region.y + i / region.width) / 2);
    }
    CHECK(imageio::ToPicture({{}}, file.Pixels(region).band()).planes == expected);
  }
  Words words;
  for (const auto& [x, y, width, height] : reads) {
    words.push_back(std::to_string(x) + "," + std::to_string(y) + " " + std::to_string(width) + "x" +
                    std::to_string(height));
  }
  return words;
}

TEST_CASE("rows that bands share are read once, and a second pass reads again", "[imageio]") {
  CHECK(ReadsFor({{0, 0, 100, 20}, {0, 15, 100, 20}, {0, 30, 100, 5}, {0, 0, 100, 8}}, 1, 5000) ==
        Words{"0,0 100x20", "0,20 100x15", "0,0 100x8"});
}

TEST_CASE("tiles side by side and the rest of a group of rows are read along, as far as they fit", "[imageio]") {
  const std::vector<Region> tiles = {{0, 0, 40, 10}, {40, 0, 40, 10}, {80, 0, 20, 10}, {0, 10, 40, 10}};
  CHECK(ReadsFor(tiles, 1, 5000) == Words{"0,0 100x10", "0,10 100x10"});
  CHECK(ReadsFor(tiles, 32, 5000) == Words{"0,0 100x32"});
  CHECK(ReadsFor(tiles, 32, 1500) == Words{"0,0 100x15", "0,15 100x10"});
  CHECK(ReadsFor(tiles, 1, 900) == Words{"0,0 80x10", "80,0 20x10", "0,10 80x10"});
}

}  // namespace
}  // namespace j2k::test
