// Many regions in one call, against the same regions one by one, and resampling against a reference.
#include <array>
#include <cmath>
#include <cstring>

#include "tests/fuzz/heap.h"
#include "tests/support/environment.h"
#include "tests/support/files.h"
#include "tests/templates/stacks.h"

namespace j2k::test {
namespace {

// Resamples interleaved samples in double precision, straight from the definition.
std::vector<double> Resampled(const Bytes& samples, Size from, Size to, size_t channels) {
  const auto weight = [](uint32_t input, uint32_t inputs, uint32_t output, uint32_t outputs) {
    const double ratio = static_cast<double>(inputs) / outputs;
    return std::max(0.0, 1 - std::abs(input + 0.5 - (output + 0.5) * ratio) / std::max(ratio, 1.0));
  };
  std::vector<double> result;
  for (uint32_t pixel = 0; pixel < to.width * to.height; ++pixel) {
    std::vector<double> sums(channels + 1);
    for (uint32_t y = 0; y < from.height; ++y) {
      const double down = weight(y, from.height, pixel / to.width, to.height);
      for (uint32_t x = 0; down != 0 && x < from.width; ++x) {
        const double both = down * weight(x, from.width, pixel % to.width, to.width);
        for (size_t c = 0; c < channels; ++c) sums[c] += both * samples.at((size_t{y} * from.width + x) * channels + c);
        sums[channels] += both;
      }
    }
    for (size_t c = 0; c < channels; ++c) result.push_back(sums[c] / sums[channels]);
  }
  return result;
}

TEST_CASE("a stack has what its regions give one by one, from any mix of sources", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  Spec layered = SlideCell(Coder::kClassic, false);
  layered.coding.layers = 2;
  layered.coding.mct = false;
  Spec tiled = SlideCell(Coder::kHt, false);
  tiled.width = 123;
  tiled.height = 93;
  tiled.tile_width = 50;
  tiled.passes = {.max_dropped = 2};
  const MosaicFile ht = MakeSlide(SlideCell(Coder::kHt));
  MosaicFile ycc = MakeSlide(layered);
  ycc.mosaic.color_space = ColorSpace::kSycc;
  const Bytes plain = forge::Make(tiled).bytes;
  const TempDir folder;
  WriteFile(folder.path() / "slide", ht.bytes);
  const std::vector<Image> sources = {
      ht.InMemory(), ycc.InMemory(), Require(Image::Open(plain)), ht.Remote(),
      Require(Image::Open(Require(OpenFileReader(folder.path() / "slide")), ht.mosaic))};
  std::vector<Result<Image>> images = Require(context.MakeResident(3, [&](size_t i) { return sources[i]; }));
  images.insert(images.end(), sources.begin(), sources.end());

  Random random(30);
  uint64_t from_templates = 0;
  for (const Surface& surface : KindsOfSurface()) {
    StackOptions options{.decoding = {.reduce = random.Below(2)}, .output = surface};
    if (random.OneIn(4)) options.output.memory = Memory::kHost;
    std::vector<StackRegion> regions = RegionsWithin(sources[0], {28, 20}, images.size() + 1, random);
    for (uint32_t i = 0; i < images.size(); ++i) regions[i].image = i;
    regions.back().region = {-8, 80, 28, 20};
    const auto alone = [&](size_t i) {
      return ReadAlone(context, sources[regions[i].image < 3 ? regions[i].image : regions[i].image - 3], regions[i],
                       options);
    };
    Stack stack(context, images, regions, options, alone(0).size());
    RequireOk(stack.Wait());
    for (size_t i = 0; i < regions.size(); ++i) {
      INFO("format " << static_cast<int>(surface.format) << ", region " << i);
      CHECK((stack.PictureAt(i) == alone(i)));
    }
    from_templates += stack.ticket().Report().tiles_from_templates;
  }
  if (backend == Backend::kCuda) CHECK(from_templates > 60);
}

TEST_CASE("a stack's steps and pitches are kept, and no byte between its pictures is touched") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const MosaicFile slide = MakeSlide(SlideCell(Coder::kHt));
  const Result<Image> image = context.MakeResident(slide.InMemory());
  const std::vector<StackRegion> regions = {{0, {{27, 29, 9, 7}}}, {0, {{-2, 0, 9, 7}}}, {0, {{60, 61, 9, 7}}}};
  constexpr size_t kPitch = 31;
  constexpr size_t kStep = 7 * kPitch + 5;
  Bytes expected(3 * kStep, 0xAB);
  const Memory memory = GENERATE(Memory::kAuto, Memory::kHost);
  const Buffer buffer = Require(context.Allocate(memory, expected.size()));
  RequireOk(context.Copy(buffer.data(), expected.data(), expected.size()));
  for (size_t i = 0; i < regions.size(); ++i) {
    const Bytes pixels = ReadAlone(context, slide.InMemory(), regions[i], {});
    for (size_t y = 0; y < 7; ++y) std::copy_n(&pixels.at(y * 27), 27, &expected[i * kStep + y * kPitch]);
  }
  const StackOptions options{.size = GENERATE(std::optional<Size>(), std::optional(Size{9, 7})),
                             .output = {.memory = memory, .planes = {{buffer.data(), kPitch, 9, 7}}},
                             .step = kStep};
  StackTicket ticket = Require(context.SubmitStack({&image, 1}, regions, options));
  for (const StackedImage& result : ticket.Wait()) RequireOk(result.status);
  CHECK(ticket.Poll());
  Bytes found(expected.size());
  RequireOk(context.Copy(found.data(), buffer.data(), found.size()));
  CHECK((found == expected));
}

TEST_CASE("a region that does not fit its stack fails alone, and a wrong call as a whole") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const MosaicFile slide = MakeSlide(SlideCell(Coder::kHt));
  const Bytes grey = forge::Make({}).bytes;
  const std::vector<Result<Image>> images = {context.MakeResident(slide.InMemory()), Image::Open(grey),
                                             Image::Open(Bytes(9))};
  const PaddedRegion fits{1, 2, 8, 6};
  const std::vector<StackRegion> regions = {{2, fits}, {0, fits}, {0, {{1, 2, 9, 6}}},         {0, {{1, 2, 0, 6}}},
                                            {1, fits}, {0, {}},   {0, {{INT64_MAX, 0, 8, 6}}}, {0, fits}};
  Stack stack(context, images, regions, {}, size_t{8} * 6 * 3);
  const std::span<const StackedImage> results = stack.ticket().Wait();
  CHECK(results[0].status.code() == StatusCode::kMalformed);
  for (size_t i = 2; i < 7; ++i) CHECK(results[i].status.code() == StatusCode::kInvalidArgument);
  for (const size_t i : {1, 7}) CHECK((stack.PictureAt(i) == ReadAlone(context, slide.InMemory(), regions[i], {})));

  const std::vector<StackRegion> two(2, {0, fits});
  const Surface room{.buffer = Require(context.Allocate(Memory::kAuto, size_t{2} * 8 * 6 * 3))};
  const auto code_of = [&](std::span<const StackRegion> some, const StackOptions& options) {
    return context.SubmitStack(images, some, options).status().code();
  };
  CHECK(code_of(two, {.output = room}) == StatusCode::kOk);
  CHECK(code_of({}, {.output = room}) == StatusCode::kOk);
  CHECK(code_of({}, {.size = Size{4, 4}, .output = room}) == StatusCode::kOk);
  for (const StackOptions& wrong : std::vector<StackOptions>{{},
                                                             {.output = room, .step = 145},
                                                             {.output = room, .step = SIZE_MAX},
                                                             {.size = Size{0, 4}, .output = room},
                                                             {.size = Size{9, 6}, .output = room},
                                                             {.decoding = {.tile = 0}, .output = room}}) {
    CHECK(code_of(two, wrong) == StatusCode::kInvalidArgument);
  }
  CHECK(code_of(std::vector<StackRegion>{{3, fits}}, {.output = room}) == StatusCode::kInvalidArgument);
  StackTicket cancelled =
      Require(context.SubmitStack(images, two, {.output = room}, {.cancelled = [] { return true; }}));
  CHECK(cancelled.Wait()[1].status.code() == StatusCode::kCancelled);
}

TEST_CASE("a stack with no type of its own fails a picture that the first one's type would round") {
  const Context& context = TestContext(Backend::kCpu);
  const uint16_t half_one = 0x3C00;
  EncodeRequest halves{.picture = {.width = 1, .height = 1, .channels = {{.depth = 16, .is_float = true}}},
                       .input = {.memory = Memory::kHost, .type = SampleType::kF16}};
  halves.input.planes = {{const_cast<uint16_t*>(&half_one), 2, 1, 1}};
  const Buffer first = Require(context.Encode(halves)).bytes;
  const Bytes deep = forge::Make({.width = 1, .height = 1, .components = {{16}}}).bytes;
  const std::vector<Result<Image>> images = {Image::Open({first.data(), first.size()}), Image::Open(deep)};
  const std::vector<StackRegion> regions = {{0}, {1}};
  CHECK(Stack(context, images, regions, {}, 2).Wait().code() == StatusCode::kInvalidArgument);
  RequireOk(Stack(context, images, regions, {.output = {.type = SampleType::kF16}}, 2).Wait());
}

TEST_CASE("a region of a stack costs the host no allocation") {
  const Context context = Require(Context::Create({.backend = Backend::kCuda, .threads = 1}));
  Spec cell = SlideCell(Coder::kHt);
  cell.texture = forge::Texture::kFlat;
  cell.coding.levels = 1;
  const MosaicFile slide = MakeSlide(cell);
  const Result<Image> image = GENERATE(false, true) ? context.MakeResident(slide.InMemory()) : slide.InMemory();
  Random random(31);
  const std::vector<StackRegion> regions = RegionsWithin(slide.InMemory(), {4, 4}, 200, random);
  const auto allocations = [&](size_t count) {
    TheHeap() = {};
    RequireOk(Armed([&] { return Stack(context, {&image, 1}, std::span(regions).first(count), {}, 48).Wait(); }));
    return TheHeap().count;
  };
  allocations(200);
  const uint64_t few = allocations(50);
  CHECK(allocations(200) <= few + 20);
}

class LocalReader final : public CountingReader {
 public:
  using CountingReader::CountingReader;
  [[nodiscard]] bool IsRemote() const override { return false; }
};

TEST_CASE("regions that share cells read and upload each of them once") {
  const Context context = Require(Context::Create({.backend = Backend::kCuda, .threads = 3}));
  Spec cell = SlideCell(Coder::kHt);
  cell.width = cell.height = 128;
  cell.coding.block_width = cell.coding.block_height = 32;
  const MosaicFile slide = MakeSlide(cell);
  uint64_t cell_bytes = 0;
  for (const FileExtent& extent : slide.mosaic.extents) cell_bytes += extent.size;
  const auto reader = std::make_shared<LocalReader>(slide.bytes);
  const bool in_memory = GENERATE(false, true);
  const Result<Image> image = in_memory ? slide.InMemory() : Image::Open(reader, slide.mosaic);
  // Each lies at a corner of four cells, and they are in no order.
  std::vector<StackRegion> regions;
  for (const int64_t corner : {4, 0, 5, 2, 1, 3, 0})
    regions.push_back({0, {{corner % 3 * 128 + 125, corner / 3 * 128 + 123, 8, 8}}});

  reader->bytes_read = 0;
  Stack stack(context, {&image, 1}, regions, {}, 192);
  RequireOk(stack.Wait());
  CHECK(reader->bytes_read == (in_memory ? 0 : cell_bytes));
  CHECK(stack.ticket().Report().tiles_from_templates == 4 * regions.size());
  CHECK(stack.ticket().Report().bytes_uploaded < cell_bytes * 5 / 4);
  for (size_t i = 0; i < regions.size(); ++i)
    CHECK((stack.PictureAt(i) == ReadAlone(TestContext(Backend::kCpu), slide.InMemory(), regions[i], {})));
}

TEST_CASE("cells are shared rightly across waves and files, and after a read has failed", "[threads]") {
  const Context context = Require(Context::Create({.backend = Backend::kCuda, .threads = 3, .device_budget = 3 << 20}));
  Spec cell = SlideCell(Coder::kClassic);
  cell.coding.layers = 2;
  const MosaicFile first = MakeSlide(cell);
  cell.seed += 100;
  const MosaicFile second = MakeSlide(cell);
  const auto reader = std::make_shared<LocalReader>(first.bytes);
  const std::vector<Result<Image>> images = {Image::Open(reader, first.mosaic),
                                             Image::Open(std::make_shared<LocalReader>(second.bytes), second.mosaic)};
  Random random(32);
  std::vector<StackRegion> regions = RegionsWithin(first.InMemory(), {12, 10}, 96, random);
  for (StackRegion& region : regions) region.image = random.Below(2);

  if (GENERATE(false, true)) reader->failing_read = reader->reads + 2;
  Stack stack(context, images, regions, {}, 360);
  RequireOk(stack.Wait());
  CHECK(stack.ticket().Report().waves > 1);
  CHECK(reader->reads >= reader->failing_read);
  for (size_t i = 0; i < regions.size(); ++i) {
    const Image alone = (regions[i].image == 0 ? first : second).InMemory();
    CHECK((stack.PictureAt(i) == ReadAlone(TestContext(Backend::kCpu), alone, regions[i], {})));
  }
}

TEST_CASE("resampled regions meet a reference in double precision", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  // With this budget, the regions are decoded in several groups.
  const Context context =
      Require(Context::Create({.backend = backend, .device_budget = GENERATE(size_t{0}, size_t{3} << 20)}));
  const MosaicFile slide = MakeSlide(SlideCell(Coder::kHt));
  const std::vector<Result<Image>> images = {context.MakeResident(slide.InMemory()), slide.InMemory()};
  constexpr Size kSize = {11, 8};
  // Each has the reduction that it must be resampled from.
  const std::vector<std::pair<PaddedRegion, uint32_t>> wanted = {
      {{30, 31, 11, 8}, 0},   {{5, 6, 3, 2}, 0},       {{60, 60, 1, 1}, 0}, {{9, 20, 21, 17}, 0},
      {{9, 20, 22, 16}, 1},   {{1, 3, 100, 9}, 0},     {{7, 9, 61, 47}, 2}, {{0, 0, 123, 93}, 3},
      {{-30, -9, 70, 40}, 2}, {{-300, 0, 900, 700}, 3}};
  std::vector<StackRegion> regions;
  for (const auto& [region, reduce] : wanted) regions.push_back({static_cast<uint32_t>(regions.size() % 2), region});
  constexpr size_t kSamples = size_t{11} * 8 * 3;
  const Surface floats{.type = SampleType::kF32, .layout = Layout::kPlanar, .scale = {1, 2, 3}, .offset = {-5}};
  Stack normalised(context, images, regions, {.size = kSize, .output = floats}, 4 * kSamples);
  Stack swapped(context, images, regions,
                {.size = kSize, .output = {.memory = Memory::kHost, .format = PixelFormat::kBgr}}, kSamples);
  RequireOk(normalised.Wait());
  RequireOk(swapped.Wait());

  for (size_t i = 0; i < regions.size(); ++i) {
    const auto [region, reduce] = wanted[i];
    const DecodeOptions options{.reduce = reduce, .padded_region = region};
    const PictureInfo picture = Require(Describe(*images[1], options));
    const std::vector<double> expected = Resampled(ReadAlone(context, *images[1], regions[i], {.decoding = options}),
                                                   {picture.width, picture.height}, kSize, 3);
    std::vector<float> planes(kSamples);
    std::memcpy(planes.data(), normalised.PictureAt(i).data(), 4 * kSamples);
    const Bytes bgr = swapped.PictureAt(i);
    double float_error = 0;
    double byte_error = 0;
    for (size_t n = 0; n < kSamples; ++n) {
      const size_t c = n % 3;
      const double normalised_value = expected[n] * static_cast<double>(c + 1) - 5;
      float_error = std::max(float_error, std::abs(planes[c * kSamples / 3 + n / 3] - normalised_value));
      byte_error = std::max(byte_error, std::abs(bgr[n - c + (2 - c)] - expected[n]));
    }
    INFO("region " << i);
    CHECK(float_error < 1e-3);
    CHECK(byte_error < 0.501);
  }
}

TEST_CASE("a region is resampled from the smallest resolution that all of its tiles have") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  Spec tiled{.width = 96, .height = 32, .coding = {.levels = 3}, .tile_width = 32};
  MosaicFile cells{{.width = 96, .height = 32, .cell_width = 32, .cell_height = 32}};
  constexpr std::array<uint32_t, 3> kLevels = {3, 1, 0};
  for (uint32_t tile = 0; tile < 3; ++tile) {
    const forge::Coding coding{.levels = kLevels[tile]};
    tiled.tiles[tile] = {.coding = coding, .quantization = tiled.quantization};
    cells.Add(forge::Make({.width = 32, .height = 32, .coding = coding, .seed = tile}).bytes);
  }
  const Bytes file = forge::Make(tiled).bytes;
  const Image plain = GENERATE(false, true) ? cells.InMemory() : Require(Image::Open(file));
  const Result<Image> image = GENERATE(false, true) ? context.MakeResident(plain) : plain;
  std::vector<StackRegion> regions;
  for (const int64_t x : {0, 32, 64}) regions.push_back({0, {{x, 0, 32, 32}}});

  Stack stack(context, {&image, 1}, regions, {.size = Size{4, 4}}, 16);
  RequireOk(stack.Wait());
  for (size_t i = 0; i < regions.size(); ++i) {
    const uint32_t side = 32 >> kLevels[i];
    const Bytes source = ReadAlone(context, plain, regions[i], {.decoding = {.reduce = kLevels[i]}});
    const auto close = [](uint8_t found, double expected) { return std::abs(found - expected) < 0.501; };
    CHECK(std::ranges::equal(stack.PictureAt(i), Resampled(source, {side, side}, {4, 4}, 1), close));
  }

  Stack forced(context, {&image, 1}, regions, {.decoding = {.reduce = 1}, .size = Size{4, 4}}, 16);
  CHECK(forced.PictureAt(1) == stack.PictureAt(1));
  CHECK_THAT(forced.ticket().Wait()[2].status.message(), HasSubstring("cannot reduce"));
}

TEST_CASE("resampling to a region's own size changes nothing, in any format and from unlike pictures") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const MosaicFile slide = MakeSlide(SlideCell(Coder::kHt));
  const Bytes grey = forge::Make({.components = {{.depth = 12}}}).bytes;
  const std::vector<Result<Image>> images = {context.MakeResident(slide.InMemory()), Image::Open(grey)};
  for (Surface surface : KindsOfSurface()) {
    const bool mixes = surface.format != PixelFormat::kChannels;
    if (mixes) surface.depth = 8;
    const std::vector<StackRegion> regions = {
        {0, {{26, 28, 12, 10}}}, {mixes ? 1U : 0U, {{6, 4, 12, 10}}}, {0, {{60, 2, 12, 10}}}};
    const auto alone = [&](size_t i) {
      return ReadAlone(context, *images[regions[i].image], regions[i], {.output = surface});
    };
    Stack stack(context, images, regions, {.size = Size{12, 10}, .output = surface}, alone(0).size());
    RequireOk(stack.Wait());
    for (size_t i = 0; i < regions.size(); ++i) CHECK((stack.PictureAt(i) == alone(i)));
  }
}

}  // namespace
}  // namespace j2k::test
