// Pictures that are stored as many codestreams.
#include <numeric>

#include "tests/codec/mosaic_maker.h"

namespace j2k::test {
namespace {

constexpr uint32_t kCellLevels = 2;

// A mosaic whose cells each have a coding, an origin, tiles and a wrapping of their own.
class SeededMosaic {
 public:
  explicit SeededMosaic(uint64_t seed) : random_(seed) {
    const bool is_signed = random_.OneIn(4);
    components_.assign(random_.Pick({1U, 3U, 4U}), {random_.Pick({8U, 12U}), is_signed});
    const bool subsampled = components_.size() == 3 && random_.OneIn(2);
    if (subsampled) components_[1].dx = components_[2].dx = 2;
    Mosaic& mosaic = file.mosaic;
    mosaic = {.width = random_.Between(20, 60),
              .height = random_.Between(10, 40),
              .cell_width = random_.Pick({16U, 18U, 24U}),
              .cell_height = random_.Pick({12U, 15U, 16U}),
              .planes = components_.size() == 1 ? random_.Pick({1U, 3U}) : 1,
              .color_space = ColorSpace::kUnspecified};
    for (uint32_t plane = 0; plane < mosaic.planes; ++plane) {
      for (uint32_t y = 0; y < mosaic.height; y += mosaic.cell_height) {
        for (uint32_t x = 0; x < mosaic.width; x += mosaic.cell_width) AddCell(plane, x, y, subsampled);
      }
    }
  }

  // The components that the options give, stitched from what the writer predicts of each cell.
  Case Ask(const Image& image, const PaddedRegion& region, const DecodeOptions& options) const {
    Case one{.name = "mosaic", .image = image, .options = options, .tolerance = 1};
    for (uint32_t channel = 0; channel < components_.size() * file.mosaic.planes; ++channel) {
      const size_t c = channel % components_.size();
      const Spacing spacing = {int64_t{components_[c].dx} << options.reduce, int64_t{1} << options.reduce};
      const bool is_chroma = components_[c].dx == 2 && !components_[c].is_signed;
      const int32_t fill = is_chroma ? 1 << (components_[c].depth - 1) : 0;
      forge::Raster whole =
          FlatRaster(SampleFrom(file.mosaic.width, spacing.x), SampleFrom(file.mosaic.height, spacing.y), 0);
      for (const Cell& cell : cells_) {
        if (cell.plane != channel / components_.size()) continue;
        Paste(cell.subject ? cell.subject->Resample(c, options.reduce, {}, spacing) : FlatRaster(24, 16, fill),
              SampleFrom(cell.x, spacing.x), SampleFrom(cell.y, spacing.y), whole);
      }
      one.expected.push_back(CropOf(whole, region, spacing, fill));
    }
    return one;
  }

  MosaicFile file;

 private:
  struct Cell {
    uint32_t plane, x, y;
    std::optional<Subject> subject;
  };

  void AddCell(uint32_t plane, uint32_t x, uint32_t y, bool subsampled) {
    const Mosaic& mosaic = file.mosaic;
    Cell& cell = cells_.emplace_back(Cell{plane, x, y, {}});
    if (random_.OneIn(5) && cells_.size() != 2) return file.Add({});
    const bool is_short = random_.OneIn(2);
    const Spec spec = {.width = is_short ? std::min(mosaic.cell_width, mosaic.width - x) : mosaic.cell_width,
                       .height = is_short ? std::min(mosaic.cell_height, mosaic.height - y) : mosaic.cell_height,
                       .components = components_,
                       .coding = {.levels = kCellLevels + random_.Below(2),
                                  .reversible = !random_.OneIn(3),
                                  .style = random_.OneIn(2) ? style::kHt : uint8_t{0},
                                  .mct = components_.size() >= 3 && !subsampled && random_.OneIn(2)},
                       .seed = random_.Next(),
                       .x0 = random_.Pick({0U, 8U}),
                       .y0 = random_.Pick({0U, 4U}),
                       .tile_width = random_.Pick({0U, 0U, 11U}),
                       .tile_height = random_.Pick({0U, 0U, 7U})};
    const Bytes& bytes = cell.subject.emplace(spec).bytes();
    file.Add(random_.OneIn(3) ? forge::Wrap(spec, bytes) : bytes, random_.Pick({1U, 1U, 3U}));
  }

  Random random_;
  std::vector<forge::Component> components_;
  std::vector<Cell> cells_;
};

Spec RgbCell(uint64_t seed) { return {.width = 16, .height = 16, .components = {{}, {}, {}}, .seed = seed}; }

MosaicFile RowOf(const std::vector<Bytes>& cells) {
  MosaicFile file{
      {.width = 16 * static_cast<uint32_t>(cells.size()), .height = 16, .cell_width = 16, .cell_height = 16}};
  for (const Bytes& cell : cells) file.Add(cell);
  return file;
}

TEST_CASE("any region of a mosaic, at any reduction, is a crop of its stitched cells") {
  for (uint32_t seed = 0; seed < Seeds(16); ++seed) {
    CAPTURE(seed);
    const SeededMosaic made(seed);
    const auto [width, height] = std::pair(made.file.mosaic.width, made.file.mosaic.height);
    const TempDir folder;
    WriteFile(folder / "cells", made.file.bytes);
    const std::vector images = {made.file.InMemory(), made.file.Remote(),
                                Must(Image::Open(Must(OpenFileReader(folder / "cells")), made.file.mosaic))};
    Random random(seed);
    std::vector<Case> cases;
    for (uint32_t reduce = 0; reduce <= kCellLevels; ++reduce) {
      const Image& image = images[(seed + reduce) % images.size()];
      cases.push_back(made.Ask(image, {0, 0, width, height}, {.reduce = reduce}));
      const uint32_t x = random.Below(width);
      const uint32_t y = random.Below(height);
      const Region region = {x, y, random.Between(1, width - x), random.Between(1, height - y)};
      cases.push_back(made.Ask(image, {x, y, region.width, region.height}, {.region = region, .reduce = reduce}));
      const PaddedRegion padded = RandomPaddedRegion(width, height, random);
      cases.push_back(made.Ask(image, padded, {.reduce = reduce, .padded_region = padded}));
    }
    Verify(cases);
  }
}

TEST_CASE("a mosaic is decoded within budgets that keep few of its cells and cut it into waves") {
  const auto [picture, cell] = forge::Make({.coding = {.style = style::kHt}, .texture = forge::Texture::kNoise});
  MosaicFile file{{.width = 640, .height = 640, .cell_width = 64, .cell_height = 64}};
  Case one = {.name = "small budgets", .output = {.memory = Memory::kHost}, .expected = {FlatRaster(640, 640, 0)}};
  for (int64_t i = 0; i < 100; ++i) {
    file.Add(cell, 2);
    Paste(picture[0], i % 10 * 64, i / 10 * 64, one.expected[0]);
  }
  one.image = GENERATE(false, true) ? file.Remote() : file.InMemory();
  const Context context = Must(Context::Create({.backend = GENERATE(from_range(TestBackends())),
                                                .threads = 2,
                                                .device_budget = size_t{2} << 20,
                                                .host_budget = size_t{3} << 20}));
  const Batch batch = DecodeBatchOf(context, {&one, 1});
  CheckOutcome(one, batch.outcomes[0]);
  CHECK(batch.report.waves > 1);
}

TEST_CASE("a mosaic reaches every kind of surface as one codestream of its picture does") {
  const uint32_t planes = GENERATE(1U, 3U);
  const bool is_ycbcr = GENERATE(false, true);
  Spec whole = RgbCell(1);
  whole.width = 45;
  whole.height = 15;
  Picture picture(3, FlatRaster(45, 15, 255));
  for (size_t c = 1; is_ycbcr && c < 3; ++c) picture[c] = FlatRaster(45, 15, 128);
  MosaicFile file{{.width = 45, .height = 15, .cell_width = 15, .cell_height = 16, .planes = planes, .fill = 1}};
  if (is_ycbcr) file.mosaic.color_space = ColorSpace::kSycc;
  for (uint32_t cell = 0; cell < 3 * planes; ++cell) {
    const auto [source, bytes] = forge::Make({.width = 15,
                                              .height = 16,
                                              .components = std::vector<forge::Component>(3 / planes),
                                              .seed = cell,
                                              .tile_width = 5 + cell});
    file.Add(cell % 3 == 1 ? Bytes() : bytes);
    for (size_t c = 0; cell % 3 != 1 && c < source.size(); ++c)
      Paste(source[c], int64_t{15} * (cell % 3), 0, picture[cell / 3 + c]);
  }
  const Bytes bytes = forge::WriteCodestream(whole, picture);
  const Image image = file.InMemory();
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  const DecodeOptions options = {.region = Region{3, 1, 40, 13}};
  DecodeOptions named = options;
  named.color_space = file.mosaic.color_space;
  for (const Surface& surface : KindsOfSurface()) {
    CAPTURE(planes, is_ycbcr, surface.format, surface.type, surface.layout);
    const bool same = SamePlanes(PlanesOf(context, {{}, image, options, surface}),
                                 PlanesOf(context, {bytes, {}, named, surface}), surface.type);
    CHECK(same);
  }
}

TEST_CASE("a cell that disagrees with the first fails only the requests that touch it") {
  const auto changed = [](const auto& change) {
    Spec spec = RgbCell(2);
    change(spec);
    return forge::Make(spec).bytes;
  };
  const std::vector<std::pair<Bytes, std::string>> faults = {
      {changed([](Spec& spec) { spec.components.pop_back(); }), "2 components"},
      {changed([](Spec& spec) { spec.components[1].depth = 9; }), "9 unsigned bits"},
      {changed([](Spec& spec) { spec.components[2].is_signed = true; }), "8 signed bits"},
      {changed([](Spec& spec) { spec.components[2].dy = 2; }), "subsampled 1 x 2"},
      {changed([](Spec& spec) { spec.width = 15; }), "15 x 16 pixels"},
      {changed([](Spec& spec) { spec.height = 17; }), "16 x 17 pixels"},
      {forge::MakeFile(RgbCell(2), {.enumerated_space = 18}).bytes, "its colours"},
      {Bytes(100, 7), "not a JPEG 2000 file"}};
  const auto [picture, first] = forge::Make(RgbCell(1));
  std::vector<Case> cases;
  for (const auto& [bytes, message] : faults) {
    const Image image = RowOf({first, bytes}).Remote();
    cases.push_back({.name = message, .image = image, .options = {.tile = 0}, .expected = picture});
    cases.push_back({.name = message, .image = image, .code = StatusCode::kMalformed, .message = message});
  }
  Verify(cases);
}

TEST_CASE("a cell past the end of the file is truncated, and a mosaic that does not add up is refused") {
  const Bytes cell = forge::Make(RgbCell(1)).bytes;
  MosaicFile file = RowOf({cell, cell});
  file.mosaic.extents[1].offset = UINT64_MAX - 5;
  Verify({.name = "past the end", .image = file.InMemory(), .code = StatusCode::kTruncated});
  Verify({.name = "allowed",
          .image = file.InMemory(),
          .options = {.tile = 1, .allow_truncated = true},
          .expected = Picture(3, FlatRaster(16, 16, 0)),
          .partial = true});

  const auto code = [&] { return Image::Open(Must(OpenBytesReader(file.bytes)), file.mosaic).status().code(); };
  file.mosaic.width = 33;
  CHECK(code() == StatusCode::kInvalidArgument);
  file.mosaic.width = 32;
  file.mosaic.first_extents = {0, 1, 3};
  CHECK(code() == StatusCode::kInvalidArgument);
  file.mosaic.first_extents = {0, 0, 0};
  CHECK(code() == StatusCode::kMalformed);
}

TEST_CASE("a container's colour and sign replace a cell's, also among many frames of one shape") {
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  Spec spec = RgbCell(1);
  spec.coding = {.block_width = 4, .block_height = 4, .style = style::kHt, .mct = GENERATE(false, true)};
  const Bytes bytes = forge::Make(spec).bytes;
  const Ycbcr ycbcr = {YcbcrMatrix::kBt601, YcbcrRange::kFull};
  const std::vector<std::pair<Mosaic, DecodeOptions>> meanings = {
      {{}, {}},
      {{.is_signed = true}, {.is_signed = true}},
      {{.ycbcr = ycbcr}, {.ycbcr = ycbcr}},
      {{.ycbcr = ycbcr, .ycbcr_unless_mct = true}, spec.coding.mct ? DecodeOptions() : DecodeOptions{.ycbcr = ycbcr}}};
  std::vector<Case> cases;
  for (const auto& [mosaic, options] : meanings) {
    MosaicFile file{mosaic};
    file.Add(bytes, 2);
    const Picture expected = ReadPixels(context, Must(context.Decode({bytes, {}, options})));
    cases.insert(cases.end(), 4, {.name = "frame", .image = file.Remote(), .expected = expected});
  }
  // A shape is made when it comes a second time.
  DecodeBatchOf(context, cases);
  const Batch batch = DecodeBatchOf(context, cases);
  for (size_t i = 0; i < cases.size(); ++i) CheckOutcome(cases[i], batch.outcomes[i]);
  if (context.backend() == Backend::kCuda) CHECK(batch.report.tiles_from_templates == cases.size());
}

TEST_CASE("a mosaic of one cell can be cropped or transcoded, and one of many is not transcoded") {
  const auto [picture, bytes] = forge::Make(RgbCell(1));
  const Context& context = TestContext(Backend::kCpu);
  MosaicFile one;
  one.Add(bytes, 3);
  const TranscodedImage coded = Must(context.Transcode({.image = one.InMemory()}));
  Verify({.name = "transcoded",
          .bytes = {coded.bytes.data(), coded.bytes.data() + coded.bytes.size()},
          .expected = picture});

  one.mosaic.width = 9;
  Case cropped = {.name = "cropped", .image = one.InMemory()};
  for (const forge::Raster& channel : picture) cropped.expected.push_back(CropOf(channel, {0, 0, 9, 16}, {}, 0));
  Verify(cropped);

  const Status refusal = context.Transcode({.image = RowOf({bytes, bytes}).Remote()}).status();
  CHECK(refusal.code() == StatusCode::kUnsupported);
  CHECK_THAT(refusal.message(), HasSubstring("mosaic"));
}

// Every cell of it is the same bytes, at an offset of its own.
class RepeatedCell final : public RangeReader {
 public:
  RepeatedCell(Bytes cell, uint64_t count) : cell_(std::move(cell)), count_(count) {}

  [[nodiscard]] uint64_t Size() const override { return cell_.size() * count_; }
  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    reads.push_back({offset, out.size()});
    for (uint8_t& byte : out) byte = cell_[offset++ % cell_.size()];
    return failing ? Status(StatusCode::kIoError, "the line is down") : Status();
  }
  Status ReadRanges(std::span<const RangeRead> ranges) override {
    ++batches;
    return RangeReader::ReadRanges(ranges);
  }

  std::vector<FileExtent> reads;
  uint32_t batches = 0;
  bool failing = false;

 private:
  Bytes cell_;
  uint64_t count_;
};

TEST_CASE("one patch of a 100,000 x 100,000 mosaic reads only its cells, a row of them at a time") {
  constexpr uint64_t kAcross = 391;
  const auto [picture, cell] = forge::Make({.width = 256, .height = 256, .coding = {.style = style::kHt}});
  Mosaic mosaic{.width = 100'000, .height = 100'000, .cell_width = 256, .cell_height = 256};
  mosaic.first_extents.resize(kAcross * kAcross + 1);
  std::iota(mosaic.first_extents.begin(), mosaic.first_extents.end(), 0);
  for (uint64_t i = 0; i < kAcross * kAcross; ++i) mosaic.extents.push_back({i * cell.size(), cell.size()});
  const auto reader = std::make_shared<RepeatedCell>(cell, kAcross * kAcross);
  const Image image = Must(Image::Open(reader, std::move(mosaic)));
  REQUIRE(reader->reads.size() == 2);  // The headers of the first two cells.
  for (size_t i = 0; i < 2; ++i) CHECK(reader->reads[i].offset + reader->reads[i].size < (i + 1) * cell.size());

  Case patch = {
      .name = "patch", .image = image, .options = {.region = Region{256 * 300 + 230, 256 * 389 + 240, 60, 50}}};
  patch.expected = {FlatRaster(60, 50, 0)};
  for (const int i : {0, 1, 2, 3}) Paste(picture[0], i % 2 * 256 - 230, i / 2 * 256 - 240, patch.expected[0]);
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  reader->failing = true;
  CHECK(context.Decode(patch.request()).status().code() == StatusCode::kIoError);
  reader->failing = false;
  reader->reads.clear();
  reader->batches = 0;
  for (int round = 0; round < 2; ++round) CheckOutcome(patch, DecodeBatchOf(context, {&patch, 1}).outcomes[0]);
  CHECK(reader->batches == 1);
  REQUIRE(reader->reads.size() == 2);
  for (uint64_t row = 0; row < 2; ++row) {
    CHECK(reader->reads[row].offset == ((389 + row) * kAcross + 300) * cell.size());
    CHECK(reader->reads[row].size == 2 * cell.size());
  }
}

}  // namespace
}  // namespace j2k::test
