// Resident images, against the same images read from their files.
#include <atomic>
#include <deque>
#include <filesystem>
#include <set>
#include <thread>

#include "tests/runtime/cuda_fixture.h"
#include "tests/support/environment.h"
#include "tests/support/skip.h"
#include "tests/templates/stacks.h"

namespace j2k::test {
namespace {

constexpr Size kPatch = {24, 20};
constexpr size_t kPatchBytes = size_t{24} * 20 * 3;

Bytes PixelsOf(const Context& context, const DecodedImage& image) {
  Bytes bytes(image.surface.buffer.size());
  if (!bytes.empty()) RequireOk(context.Copy(bytes.data(), image.surface.buffer.data(), bytes.size()));
  return bytes;
}

// Requires the same of each request with its image made resident, and tells what those cost.
BatchReport CompareResident(const Context& context, std::vector<DecodeRequest> requests) {
  DecodeTicket expected = Require(context.Submit(requests, {.allow_cpu = false}));
  const std::vector<Result<Image>> stored =
      Require(context.MakeResident(requests.size(), [&](size_t i) { return requests[i].image.value(); }));
  for (size_t i = 0; i < requests.size(); ++i) requests[i].image = Require(stored[i]);
  DecodeTicket ticket = Require(context.Submit(requests, {.allow_cpu = false}));
  for (size_t i = 0; i < requests.size(); ++i) {
    const DecodedImage& own = ticket.Wait()[i];
    const DecodedImage& other = expected.Wait()[i];
    INFO("request " << i << ": " << own.status.message());
    CHECK(own.status.code() == other.status.code());
    if (!own.status.ok() || !other.status.ok()) continue;
    CHECK((PixelsOf(context, own) == PixelsOf(context, other)));
    CHECK(own.warnings.empty() == other.warnings.empty());
  }
  return ticket.Report();
}

// Adds requests for all of an image, and for seeded parts of it.
void AddParts(const Image& image, int parts, uint32_t largest, Random& random, std::vector<DecodeRequest>& requests) {
  const ImageInfo& info = image.info();
  const Surface planar{.layout = Layout::kPlanar};
  if (std::max(info.width, info.height) <= largest) requests.push_back({.image = image, .output = planar});
  for (int i = 0; i < parts; ++i) {
    const uint32_t width = random.Between(1, std::min(info.width, largest));
    const uint32_t height = random.Between(1, std::min(info.height, largest));
    const Region region{random.Below(info.width - width + 1), random.Below(info.height - height + 1), width, height};
    DecodeOptions options{.region = region,
                          .reduce = random.OneIn(2) ? 0 : random.Below(info.components[0].levels + 1)};
    if (random.OneIn(4)) options.channels = {0};
    const Surface floats{.type = SampleType::kF32, .layout = Layout::kPlanar, .scale = {0.5F}};
    requests.push_back({.image = image, .options = options, .output = random.Pick<Surface>({planar, floats, {}})});
  }
}

TEST_CASE("parts of seeded streams are the same when they are resident", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  std::deque<Bytes> files;
  std::vector<DecodeRequest> requests;
  Random random(20);
  for (uint32_t seed = 0; seed < Seeds(60); ++seed) {
    const Spec spec = seed % 4 == 3 ? forge::RandomSpec(seed) : TemplateSpec(seed);
    AddParts(Require(Image::Open(files.emplace_back(forge::Make(spec).bytes))), 3, 64, random, requests);
  }
  const BatchReport report = CompareResident(TestContext(backend), requests);
  if (backend == Backend::kCuda) CHECK(report.tiles_from_templates > report.tiles_on_host);
}

TEST_CASE("a resident slide reaches every kind of surface, with its padding and its missing cells") {
  J2K_FOR_EACH_BACKEND();
  Spec subsampled = SlideCell(Coder::kClassic, false);
  subsampled.components[1].dx = subsampled.components[2].dx = 2;
  subsampled.coding.mct = false;
  subsampled.coding.layers = 3;
  std::vector<MosaicFile> slides = {MakeSlide(SlideCell(Coder::kHt)), MakeSlide(subsampled)};
  slides[0].mosaic.fill = 1;
  slides[0].mosaic.extents[4].size = 0;
  slides[0].mosaic.extents[10] = slides[0].mosaic.extents[0];
  slides[1].mosaic.color_space = ColorSpace::kSycc;
  std::vector<DecodeRequest> requests;
  Random random(21);
  for (const MosaicFile& slide : slides) {
    for (Surface surface : KindsOfSurface()) {
      const Image image = random.OneIn(2) ? slide.InMemory() : slide.Remote();
      requests.push_back({.image = image, .options = {.region = {{58, 6, 44, 40}}}, .output = surface});
      surface.memory = Memory::kHost;
      requests.push_back({.image = image,
                          .options = {.reduce = random.Below(3), .padded_region = RandomPaddedRegion(123, 93, random)},
                          .output = surface});
    }
  }
  const BatchReport report = CompareResident(TestContext(backend), requests);
  if (backend == Backend::kCuda) CHECK(report.tiles_from_templates > 100);
}

TEST_CASE("real files are the same when they are resident", "[data]") {
  J2K_FOR_EACH_BACKEND();
  // The stand-in driver would take minutes for the whole of each.
  const bool is_real = std::getenv("J2K_TEST_REAL_DEVICE") != nullptr;
  std::vector<std::filesystem::path> paths;
  for (const char* folder : {"conformance", "field"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(DataFolder(folder))) {
      if (entry.is_regular_file() && (is_real || entry.file_size() < 1 << 20)) paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  Random random(22);
  size_t files = 0;
  for (const std::filesystem::path& path : paths) {
    const Result<Image> image = Image::OpenFile(path);
    if (!image.ok() || (!is_real && image->info().components.size() > 4)) continue;
    INFO(path);
    std::vector<DecodeRequest> requests;
    AddParts(*image, is_real ? 4 : 1, is_real ? 4096 : 24, random, requests);
    CompareResident(TestContext(backend), requests);
    ++files;
  }
  CHECK(files > 50);
}

TEST_CASE("a resident slide needs neither its file nor the bus, and only the blocks of a region") {
  const Context& context = TestContext(Backend::kCuda);
  Spec cell = SlideCell(Coder::kHt);
  cell.width = cell.height = 64;
  cell.coding.block_width = cell.coding.block_height = 16;
  MosaicFile slide = MakeSlide(cell);
  Random random(23);
  const std::vector<StackRegion> regions = RegionsWithin(slide.InMemory(), kPatch, 16, random);
  std::vector<DecodeRequest> requests;
  for (const StackRegion& own : regions)
    requests.push_back({.image = slide.InMemory(), .options = {.padded_region = own.region}});
  DecodeTicket planned = Require(context.Submit(requests));
  planned.Wait();

  const std::vector<Result<Image>> images = {context.MakeResident(slide.InMemory())};
  CHECK(Require(images[0]).resident_bytes() > slide.bytes.size());
  CHECK(Require(images[0]).resident_bytes() <= slide.bytes.size() * 5 / 4);
  CHECK(slide.InMemory().resident_bytes() == 0);
  std::ranges::fill(slide.bytes, 0);
  RequireOk(Stack(context, images, regions, {}, kPatchBytes).Wait());
  Stack stack(context, images, regions, {}, kPatchBytes);
  for (size_t i = 0; i < regions.size(); ++i) CHECK((stack.PictureAt(i) == PixelsOf(context, planned.Wait()[i])));
  const BatchReport& report = stack.ticket().Report();
  CHECK(report.blocks == planned.Report().blocks);
  CHECK(report.tiles_from_templates == planned.Report().tiles_on_host);
  CHECK(report.tiles_on_host + report.tiles_on_device == 0);
  CHECK(report.bytes_uploaded < 4096 + 256 * report.tiles_from_templates);
}

TEST_CASE("damage costs only the regions that touch it") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const Spec cell = SlideCell(GENERATE(Coder::kClassic, Coder::kHt));
  const MosaicFile sound = MakeSlide(cell);
  const size_t packets = Subject(cell).census().main_header_bytes + 14;
  const std::vector<StackRegion> regions = {
      {0, {{4, 4, 24, 20}}}, {0, {{20, 8, 24, 20}}}, {0, {{36, 4, 24, 20}}}, {0, {{70, 40, 24, 20}}}};
  size_t failures = 0;
  Random random(24);
  for (uint32_t seed = 0; seed < Seeds(8); ++seed) {
    MosaicFile slide = sound;
    FileExtent& second = slide.mosaic.extents[1];
    if (seed == 0) second.offset = slide.bytes.size();
    if (seed == 1) second.size /= 2;
    // These bytes make a packet header ask for far more than the tile has.
    if (seed > 1) std::fill_n(&slide.bytes[second.offset + packets + random.Below(seed * seed - 3)], 60, 0xFF);
    const Image image = slide.InMemory();
    for (const Result<Image>& source : {Result<Image>(image), context.MakeResident(image)}) {
      Stack stack(context, {&source, 1}, regions, {}, kPatchBytes);
      for (size_t i = 0; i < regions.size(); ++i) {
        INFO("seed " << seed << ", region " << i);
        const bool touches = i == 1 || i == 2;
        const Bytes own = stack.PictureAt(i);
        CHECK((own == ReadAlone(context, touches ? image : sound.InMemory(), regions[i], {})));
        const StatusCode code = stack.ticket().Wait()[i].status.code();
        CHECK((code == StatusCode::kOk || code == StatusCode::kMalformed || code == StatusCode::kTruncated));
        failures += own.empty() ? 1 : 0;
      }
    }
  }
  CHECK(failures >= 12);
}

TEST_CASE("a store counts against the budget until its last image and ticket have gone") {
  J2K_FOR_EACH_BACKEND();
  constexpr size_t kBudget = 6 << 20;
  const Context context = Require(Context::Create(
      {.backend = backend, .device_budget = kBudget, .host_budget = backend == Backend::kCpu ? kBudget : 0}));
  const auto used = [&] {
    context.Trim();
    return backend == Backend::kCpu ? context.memory_usage().host.current : context.memory_usage().device.current;
  };
  const MosaicFile slide = MakeSlide(SlideCell(Coder::kHt));
  const auto open = [&](size_t /*index*/) { return Image::Open(*OpenBytesReader(slide.bytes), slide.mosaic); };
  const uint64_t each = Require(context.MakeResident(slide.InMemory())).resident_bytes();
  REQUIRE(used() == 0);

  const size_t too_many = kBudget / each + 1;
  const Status refusal = context.MakeResident(too_many, open).status();
  CHECK(refusal.code() == StatusCode::kOutOfMemory);
  CHECK_THAT(refusal.message(), HasSubstring(std::to_string(too_many * each) + " bytes"));
  CHECK(used() == 0);

  std::vector<Result<Image>> images = Require(context.MakeResident(too_many / 2, open));
  CHECK(used() >= images.size() * each);
  CHECK(used() <= images.size() * each * 33 / 32);
  Random random(25);
  std::vector<StackRegion> regions = RegionsWithin(slide.InMemory(), kPatch, 40, random);
  for (StackRegion& own : regions) own.image = random.Below(static_cast<uint32_t>(images.size()));
  {
    Stack stack(context, images, regions, {}, kPatchBytes);
    images.clear();
    context.Trim();
    for (size_t i = 0; i < regions.size(); ++i)
      CHECK((stack.PictureAt(i) == ReadAlone(TestContext(Backend::kCpu), slide.InMemory(), regions[i], {})));
  }
  CHECK(used() == 0);
}

TEST_CASE("a resident picture that passes a wave is cut, and one that passes the host's memory is loaded in parts") {
  const Spec spec{.width = 320, .height = 256, .texture = forge::Texture::kNoise, .tile_width = GENERATE(0U, 64U)};
  const forge::Stream file = forge::Make(spec);
  const size_t host_budget = GENERATE(size_t{0}, size_t{300} << 10);
  const Context context =
      Require(Context::Create({.backend = Backend::kCuda, .device_budget = 1 << 20, .host_budget = host_budget}));
  const std::vector<Result<Image>> images = {context.MakeResident(Require(Image::Open(file.bytes)))};
  Stack stack(context, images, std::vector<StackRegion>(1), {}, size_t{320} * 256);
  RequireOk(stack.Wait());
  CHECK(stack.ticket().Report().waves > 1);
  CHECK((stack.PictureAt(0) == ReadAlone(TestContext(Backend::kCpu), Require(Image::Open(file.bytes)), {}, {})));
}

TEST_CASE("an image that cannot be opened keeps its failure, and a file that cannot be read ends the loading") {
  J2K_FOR_EACH_BACKEND();
  const Context context = Require(Context::Create({.backend = backend}));
  const MosaicFile slide = MakeSlide(SlideCell(Coder::kHt));
  const auto some = Require(context.MakeResident(3, [&](size_t i) {
    return i == 1 ? Image::Open(Bytes(9)) : Image::Open(*OpenBytesReader(slide.bytes), slide.mosaic);
  }));
  CHECK((some[0].ok() && some[2].ok()));
  CHECK(some[1].status().code() == StatusCode::kMalformed);
  CHECK(Require(context.MakeResident(0, [&](size_t /*index*/) { return some[0]; })).empty());

  struct FailsLate final : RangeReader {
    explicit FailsLate(const Bytes& file) : bytes(file) {}
    [[nodiscard]] uint64_t Size() const override { return bytes.size(); }
    Status Read(uint64_t offset, std::span<uint8_t> out) override {
      if (offset + out.size() > bytes.size() / 2) return {StatusCode::kIoError, "the disk has gone"};
      std::copy_n(&bytes[offset], out.size(), out.begin());
      return {};
    }
    const Bytes& bytes;
  };
  const Image image = Require(Image::Open(std::make_shared<FailsLate>(slide.bytes), slide.mosaic));
  context.Trim();
  const MemoryUsage before = context.memory_usage();
  CHECK(context.MakeResident(image).status().code() == StatusCode::kIoError);
  context.Trim();
  CHECK(context.memory_usage().device.current == before.device.current);
  CHECK(context.memory_usage().host.current == before.host.current);
}

TEST_CASE("a resident image outlives its context, and serves any other") {
  const MosaicFile slide = MakeSlide(SlideCell(Coder::kClassic));
  const StackRegion region{0, {{20, 8, 24, 20}}};
  for (const Backend owner : TestBackends()) {
    const Result<Image> image = Require(Context::Create({.backend = owner})).MakeResident(slide.InMemory());
    for (const Backend reader : TestBackends()) {
      CHECK((Stack(TestContext(reader), {&image, 1}, {&region, 1}, {}, kPatchBytes).PictureAt(0) ==
             ReadAlone(TestContext(reader), slide.InMemory(), region, {})));
    }
  }
}

TEST_CASE("many threads and streams read one store", "[threads]") {
  J2K_FOR_EACH_BACKEND();
  const Context context = Require(Context::Create({.backend = backend, .threads = 3}));
  const MosaicFile slide = MakeSlide(SlideCell(Coder::kHt));
  const std::vector<Result<Image>> images = {context.MakeResident(slide.InMemory()), slide.InMemory()};
  Random random(26);
  std::vector<StackRegion> regions = RegionsWithin(slide.InMemory(), kPatch, 6, random);
  regions[0].image = 1;
  regions[1].region = {-4, 3, kPatch.width, kPatch.height};
  std::vector<Bytes> expected;
  for (const StackRegion& region : regions) expected.push_back(ReadAlone(context, *images[1], region, {}));

  std::atomic<size_t> right = 0;
  const auto read = [&](bool resamples) {
    std::optional<CallerStream> stream;
    if (backend == Backend::kCuda) stream.emplace();
    for (int round = 0; round < 2; ++round) {
      const StackOptions options{.size = resamples ? std::optional(kPatch) : std::nullopt};
      Stack stack(context, images, regions, options, kPatchBytes, {.stream = stream ? stream->get() : nullptr});
      for (size_t i = 0; i < regions.size(); ++i) right += stack.PictureAt(i) == expected[i] ? 1 : 0;
      right += context.MakeResident(*images[round]).ok() ? 1 : 0;
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i) threads.emplace_back(read, i % 2 == 0);
  }
  CHECK(right == 8 * (regions.size() + 1));
}

TEST_CASE("a fault at each driver call of a store's life gives a clean error and no leak") {
  const Standin driver;
  const bool lasting = GENERATE(false, true);
  const forge::Stream file = MakeRgb(Coder::kHt, 12, 10);
  const Image image = Require(Image::Open(file.bytes));
  const StackRegion region{0, {{3, 2, 6, 5}}};
  const Bytes expected = ReadAlone(TestContext(Backend::kCpu), image, region, {});
  size_t failures = 0;
  for (uint64_t call = 1;; ++call) {
    standin::Settings settings = driver.defaults();
    (lasting ? settings.lose_at_call : settings.fail_call) = call;
    driver.Configure(settings);
    const standin::Resources before = driver.Inspect().live;
    const Status status = [&]() -> Status {
      const Result<Context> context = Context::Create({.backend = Backend::kCuda, .threads = 1});
      if (!context.ok()) return context.status();
      const Result<Image> stored = context->MakeResident(image);
      Stack stack(*context, {&stored, 1}, {&region, 1}, {.size = Size{6, 5}}, expected.size());
      const Bytes pixels = stack.PictureAt(0);
      CHECK((pixels.empty() || pixels == expected));
      return stack.Wait();
    }();
    const char* struck = driver.Inspect().failed_call;
    driver.Configure(driver.defaults());
    if (struck == nullptr) {
      RequireOk(status);
      break;
    }
    CAPTURE(lasting, call, struck, status.message());
    const std::set allowed = {StatusCode::kOk, StatusCode::kDeviceError, StatusCode::kOutOfMemory,
                              StatusCode::kNoDevice};
    CHECK(allowed.contains(status.code()));
    failures += status.ok() ? 0 : 1;
    CHECK(driver.Inspect().live.device_allocations == before.device_allocations);
    CHECK(driver.Inspect().live.pinned_allocations == before.pinned_allocations);
    CHECK(driver.Inspect().live.context_references == before.context_references);
  }
  CHECK(failures > 20);
}

// A file of so many cells of one size, which repeat a few codestreams.
class RepeatingFile final : public RangeReader {
 public:
  RepeatingFile(std::vector<Bytes> cells, uint64_t cell_bytes, uint64_t count)
      : cells_(std::move(cells)), cell_bytes_(cell_bytes), count_(count) {
    for (Bytes& cell : cells_) cell.resize(cell_bytes);
  }

  [[nodiscard]] uint64_t Size() const override { return cell_bytes_ * count_; }
  [[nodiscard]] bool IsRemote() const override { return false; }
  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    while (!out.empty()) {
      const size_t size = std::min<uint64_t>(out.size(), cell_bytes_ - offset % cell_bytes_);
      std::copy_n(&cells_[offset / cell_bytes_ % cells_.size()][offset % cell_bytes_], size, out.begin());
      offset += size;
      out = out.subspan(size);
    }
    return {};
  }

 private:
  std::vector<Bytes> cells_;
  uint64_t cell_bytes_;
  uint64_t count_;
};

// It takes 4.4 GiB, and on the stand-in driver a J2K_STANDIN_MEMORY of 8 GiB.
TEST_CASE("a store past 4 GiB reads rightly", "[.large]") {
  J2K_FOR_EACH_BACKEND();
  constexpr uint32_t kAcross = 64;
  constexpr uint32_t kDown = 76;
  Spec spec = SlideCell(GENERATE(Coder::kClassic, Coder::kHt));
  spec.framing.comments.assign(16, {false, std::string(60000, 'x')});
  std::vector<Bytes> cells;
  for (; cells.size() < 7; ++spec.seed) cells.push_back(forge::Make(spec).bytes);
  Mosaic mosaic{.width = 32 * kAcross, .height = 32 * kDown, .cell_width = 32, .cell_height = 32, .first_extents = {0}};
  for (uint64_t cell = 0; cell < uint64_t{kAcross} * kDown; ++cell) {
    mosaic.extents.push_back({cell << 20, cells[cell % 7].size()});
    mosaic.first_extents.push_back(cell + 1);
  }
  const Image image =
      Require(Image::Open(std::make_shared<RepeatingFile>(cells, 1 << 20, mosaic.extents.size()), mosaic));
  const Context context = Require(Context::Create({.backend = backend}));
  const Result<Image> stored = context.MakeResident(image);
  REQUIRE(Require(stored).resident_bytes() > (uint64_t{17} << 28));

  // There are regions in every row of cells, and one that is padded, which the host plans.
  Random random(27);
  std::vector<StackRegion> regions = RegionsWithin(image, kPatch, kDown, random);
  for (uint32_t row = 0; row < kDown; ++row) regions[row].region.value().y = 32 * row + 20;
  Stack stack(context, {&stored, 1}, regions, {}, kPatchBytes);
  RequireOk(stack.Wait());
  for (size_t i = 0; i < regions.size(); ++i)
    CHECK((stack.PictureAt(i) == ReadAlone(TestContext(Backend::kCpu), image, regions[i], {})));
  if (backend == Backend::kCuda) CHECK(stack.ticket().Report().tiles_from_templates >= 2 * kDown - 2);
}

}  // namespace
}  // namespace j2k::test
