// Long runs and large ones. Each has a small form, and a hidden one at full size that is meant for a card.
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <fstream>

#include "tests/forge/mutate.h"
#include "tests/forge/random_spec.h"
#include "tests/runtime/fixture.h"

namespace j2k::test {
namespace {

using forge::Bytes;

size_t ResidentBytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

size_t PoolBytes(const Context& context) {
  const MemoryUsage usage = context.memory_usage();
  return usage.device.current + usage.pinned.current + usage.host.current;
}

// Tiles of either coder and wavelet, with the bytes that they decode to.
struct Tiles {
  Tiles(const Context& context, uint32_t count, uint32_t largest) {
    forge::Random random(1);
    for (uint32_t i = 0; i < count; ++i) {
      const forge::Spec spec = {
          .width = random.Between(largest / 4, largest),
          .height = random.Between(largest / 4, largest),
          .components = std::vector<forge::Component>(random.Pick({1, 3})),
          .coding = {.reversible = i % 4 < 2, .style = i % 2 == 0 ? uint8_t{0} : uint8_t{style::kHt}, .mct = true},
          .seed = i};
      const forge::Stream file = forge::Make(spec);
      const DecodedImage image = Require(context.Decode({.bytes = file.bytes, .output = {.memory = Memory::kHost}}));
      REQUIRE(forge::Difference(Require(Fetch(context, image)), forge::Predict(spec, file.picture),
                                forge::Tolerance(spec)) == "");
      files.push_back(file.bytes);
      pixels.emplace_back(image.surface.buffer.data(), image.surface.buffer.data() + image.surface.buffer.size());
    }
  }

  std::vector<Bytes> files;
  std::vector<Bytes> pixels;
};

struct Flight {
  std::vector<uint32_t> tiles;
  DecodeTicket ticket;
};

size_t CountWrong(const Context& context, const Tiles& tiles, Flight& flight, Bytes& copy) {
  const std::span<const DecodedImage> images = flight.ticket.Wait();
  if (!std::ranges::all_of(images, [](const DecodedImage& image) { return image.status.ok(); })) return images.size();
  size_t wrong = 0;
  for (size_t i = 0; i < images.size(); ++i) {
    const Bytes& expected = tiles.pixels[flight.tiles[i]];
    const uint8_t* pixels = images[i].surface.buffer.data();
    if (images[i].surface.memory == Memory::kDevice) {
      copy.resize(expected.size());
      RequireOk(context.Copy(copy.data(), pixels, copy.size()));
      pixels = copy.data();
    }
    wrong += std::memcmp(pixels, expected.data(), expected.size()) != 0;
  }
  return wrong;
}

// Gives how much the process has grown since the end of the first third.
ptrdiff_t Soak(Backend backend, uint32_t batches, uint32_t batch_size, uint32_t largest) {
  const Context context = Require(Context::Create({.backend = backend}));
  const Tiles tiles(context, std::min(batch_size, 100U), largest);
  std::vector<uint32_t> order(batch_size);
  for (uint32_t i = 0; i < batch_size; ++i) order[i] = i % tiles.files.size();
  forge::Random random(2);
  std::deque<Flight> flights;
  std::vector<DecodeRequest> requests(batch_size);
  Bytes copy;
  size_t wrong = 0;
  size_t warm_pools = 0;
  size_t warm_process = 0;
  for (uint32_t batch = 0; batch < batches; ++batch) {
    for (uint32_t i = 0; i < batch_size; ++i) std::swap(order[i], order[random.Below(i + 1)]);
    for (uint32_t i = 0; i < batch_size; ++i) {
      requests[i].bytes = tiles.files[order[i]];
      requests[i].output.memory = std::array{Memory::kAuto, Memory::kPinned, Memory::kHost}[batch % 3];
    }
    flights.push_back({order, Require(context.Submit(requests))});
    for (; flights.size() > (batch + 1 < batches ? 2 : 0); flights.pop_front()) {
      wrong += CountWrong(context, tiles, flights.front(), copy);
    }
    if (batch == batches / 3) warm_pools = PoolBytes(context), warm_process = ResidentBytes();
  }
  const auto growth = static_cast<ptrdiff_t>(ResidentBytes() - warm_process);
  if (batches > 100) {
    WARN(batches * batch_size << " tiles, " << wrong << " wrong; pools " << warm_pools << " then " << PoolBytes(context)
                              << " bytes; the process grew by " << growth);
  }
  CHECK(wrong == 0);
  CHECK(PoolBytes(context) <= warm_pools + warm_pools / 4);
  return growth;
}

TEST_CASE("a soak of mixed tiles keeps its pools flat and its pixels right") {
  J2K_FOR_EACH_BACKEND();
  Soak(backend, 15, 4, 16);
}

TEST_CASE("a soak of a million mixed tiles does too", "[.million]") {
  CHECK(Soak(TestBackends().back(), 500, 2000, 64) < 32 << 20);
}

constexpr size_t kBatch = 1000;
constexpr int32_t kUnwritten = 0x5A5A5A5A;
constexpr uint32_t kMostSamples = 4096;

struct Decoded {
  Status status;
  std::vector<int32_t> samples;  // The caller's memory, whatever the status.
};

std::vector<Decoded> DecodeIntoOwnMemory(Backend backend, const std::vector<Bytes>& files, bool backwards) {
  const Limits limits = {.max_samples = kMostSamples, .max_tile_components = 256, .max_blocks = kMostSamples};
  const Context context = Require(Context::Create({.backend = backend, .limits = limits}));
  std::vector<Decoded> decoded(files.size());
  std::vector<DecodeRequest> requests(files.size());
  const auto place = [&](size_t i) { return backwards ? files.size() - 1 - i : i; };
  for (size_t i = 0; i < files.size(); ++i) {
    DecodeRequest& request = requests[place(i)];
    request = {.bytes = files[i],
               .output = {.memory = Memory::kHost, .type = SampleType::kI32, .layout = Layout::kPlanar}};
    const Result<Image> image = Image::Open(files[i], limits);
    const Result<PictureInfo> picture = image.ok() ? Describe(*image, {}, Layout::kPlanar) : image.status();
    if (!picture.ok()) continue;
    std::vector<int32_t>& samples = decoded[i].samples;
    samples.reserve(kMostSamples);
    for (const ChannelInfo& channel : picture->channels) {
      request.output.planes.push_back({samples.data() + samples.size(), 0, channel.width, channel.height});
      samples.resize(samples.size() + size_t{channel.width} * channel.height, kUnwritten);
    }
  }
  DecodeTicket ticket = Require(context.Submit(requests));
  for (size_t i = 0; i < files.size(); ++i) decoded[i].status = ticket.Wait()[place(i)].status;
  return decoded;
}

// A batch of kBatch streams, in groups of a sound one and its copies, of which `damaged` in each are.
void CheckIsolation(uint32_t seed, uint32_t max_size, size_t group, size_t damaged) {
  std::vector<Bytes> files;
  std::vector<std::vector<int32_t>> expected;
  std::vector<int> tolerances;
  forge::Random random(seed);
  for (uint64_t number = 0; files.size() < kBatch; ++number) {
    const forge::Spec spec = forge::RandomSpec(800'000 + seed * kBatch + number, {.max_size = max_size});
    const forge::Picture picture = forge::MakePicture(spec);
    forge::Census census;
    const Bytes bytes = forge::WriteCodestream(spec, picture, &census);
    expected.emplace_back();
    for (const forge::Raster& raster : forge::Predict(spec, picture)) {
      expected.back().insert(expected.back().end(), raster.samples.begin(), raster.samples.end());
    }
    tolerances.push_back(forge::Tolerance(spec));
    for (size_t copy = 0; copy < group; ++copy) {
      Bytes& file = files.emplace_back(bytes);
      // Mostly past the main header, so that the damage reaches the kernels.
      while (copy < damaged && file == bytes) forge::Mutate(file, copy % 4 == 3 ? 0 : census.main_header_bytes, random);
    }
  }
  const auto within = [](int64_t most) { return [most](int64_t a, int64_t b) { return std::abs(a - b) <= most; }; };
  const Backend backend = TestBackends().back();
  const std::vector<Decoded> decoded = DecodeIntoOwnMemory(backend, files, false);
  const std::vector<Decoded> reordered = DecodeIntoOwnMemory(backend, files, true);
  const std::vector<Decoded> other = DecodeIntoOwnMemory(Backend::kCpu, files, false);
  size_t failures = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto& [status, samples] = decoded[i];
    INFO("seed " << seed << ", stream " << i << ": " << status.message() << " / " << other[i].status.message());
    REQUIRE(status.ok() == other[i].status.ok());
    REQUIRE((status.code() != StatusCode::kInternal && status.code() != StatusCode::kDeviceError));
    failures += status.ok() ? 0 : 1;
    if (i % group >= damaged) {
      REQUIRE((status.ok() && std::ranges::equal(samples, expected[i / group], within(tolerances[i / group]))));
      continue;
    }
    if (!status.ok() && i % group % 4 != 3 && !samples.empty()) CHECK_THAT(status.message(), HasSubstring("(tile "));
    if (status.ok()) CHECK(std::ranges::equal(samples, other[i].samples, within(1)));
    // What is written does not depend on the neighbours, or on what the memory held before.
    CHECK(std::ranges::equal(samples, reordered[i].samples, [failed = !status.ok()](int32_t a, int32_t b) {
      return a == b || (failed && (a == kUnwritten || b == kUnwritten));
    }));
  }
  CHECK(failures > kBatch / group * damaged / 4);
}

TEST_CASE("in a batch of a thousand, a bad stream costs only itself, says where, and shows nothing of another") {
  CheckIsolation(0, 6, 10, 4);
}

TEST_CASE("ten thousand mutated streams do too", "[.mutated]") {
  for (uint32_t seed = 1; seed <= 11; ++seed) CheckIsolation(seed, 32, 25, 23);
}

TEST_CASE("an untiled 16384 x 16384 image is decoded within a budget of 256 MiB", "[.large]") {
  constexpr uint32_t kSide = 16384;
  constexpr size_t kBudget = size_t{256} << 20;
  const Backend backend = TestBackends().back();
  const Context& roomy = TestContext(backend);
  Bytes pixels(size_t{kSide} * kSide);
  uint8_t* next = pixels.data();
  for (uint32_t y = 0; y < kSide; ++y) {
    for (uint32_t x = 0; x < kSide; ++x) *next++ = static_cast<uint8_t>((x + 2 * y) / 37 + (x * y >> 7 & 3));
  }
  const Surface surface = {
      .memory = Memory::kHost, .type = SampleType::kU8, .planes = {{pixels.data(), 0, kSide, kSide}}};
  const EncodedImage file = Require(
      roomy.Encode({.picture = {.width = kSide, .height = kSide, .channels = {{.depth = 8}}}, .input = surface}));
  const Context tight =
      Require(Context::Create({.backend = backend, .device_budget = kBudget, .host_budget = kBudget}));
  Bytes decoded(pixels.size());
  DecodeRequest request = {.bytes = {file.bytes.data(), file.bytes.size()}, .output = surface};
  request.output.planes[0].data = decoded.data();
  DecodeTicket ticket = Require(tight.Submit({&request, 1}));
  RequireOk(ticket.Wait()[0].status);
  CHECK((decoded == pixels));
  const MemoryUsage usage = tight.memory_usage();
  WARN(ticket.Report().waves << " waves; peaks: device " << usage.device.peak << ", pinned " << usage.pinned.peak
                             << ", host " << usage.host.peak);
  CHECK(std::max({usage.device.peak, usage.pinned.peak, usage.host.peak}) <= kBudget);
}

}  // namespace
}  // namespace j2k::test
