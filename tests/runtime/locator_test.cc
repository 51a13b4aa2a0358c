// What it costs to find out where a batch's memory lies.
#include <sys/mman.h>

#include <algorithm>

#include "src/batch/access.h"
#include "src/batch/surfaces.h"
#include "tests/runtime/cuda_fixture.h"

namespace j2k::test {
namespace {

// Locator relies on this, and a real driver is held to it too.
TEST_CASE("no pageable memory can be mapped in a granule that holds device memory") {
  const CallerStream current;
  REQUIRE(current.ok());
  CUdeviceptr device = 0;
  REQUIRE(J2K_CU(cuMemAlloc)(&device, 256) == CUDA_SUCCESS);
  const uintptr_t granule = device / kDeviceGranule * kDeviceGranule;
  size_t unreserved = 0;
  for (uintptr_t page = granule; page < granule + kDeviceGranule; page += PageSize()) {
    // The kernel takes the hint only if the page is free.
    void* mapped = mmap(reinterpret_cast<void*>(page), PageSize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unreserved += reinterpret_cast<uintptr_t>(mapped) == page ? 1 : 0;
    munmap(mapped, PageSize());
  }
  CHECK(unreserved == 0);
  CHECK(J2K_CU(cuMemFree)(device) == CUDA_SUCCESS);
}

TEST_CASE("the driver is asked once for each granule of pageable inputs, in any order") {
  const Standin driver;
  Locator locator(Access::EngineOf(TestContext(Backend::kCuda))->executor());
  const std::vector<uint8_t> memory(4 * kDeviceGranule);
  const auto calls_for = [&](size_t granules) {
    const uint64_t before = driver.Inspect().calls;
    for (size_t i = 0; i < 100; ++i)
      CHECK(Require(locator.LocateInput(std::span(memory).subspan(i % granules * kDeviceGranule, 100))) == 0);
    return driver.Inspect().calls - before;
  };
  const uint64_t for_one = calls_for(1);
  CHECK(for_one <= 3);
  CHECK(calls_for(4) == 3 * for_one);
  CHECK(calls_for(4) == 0);
}

TEST_CASE("device and pinned memory are still recognised among pageable memory") {
  const Context& context = TestContext(Backend::kCuda);
  Locator locator(Access::EngineOf(context)->executor());
  const Buffer device = Require(context.Allocate(Memory::kDevice, 64));
  const Buffer pinned = Require(context.Allocate(Memory::kPinned, 64));
  const std::vector<uint8_t> plain(64);
  for (int round = 0; round < 2; ++round) {
    CHECK(Require(locator.LocateForHost(plain.data())).memory == Memory::kHost);
    CHECK(Require(locator.LocateForHost(device.data())).memory == Memory::kDevice);
    CHECK(Require(locator.LocateForHost(pinned.data())).memory == Memory::kPinned);
  }
}

TEST_CASE("a batch between pageable files and surfaces makes no driver call for each request") {
  const Standin driver;
  const Context context = Require(Context::Create({.backend = Backend::kCuda, .threads = 1}));
  const forge::Stream file = forge::Make({.width = 4, .height = 4});
  const auto calls_for = [&](size_t count) {
    std::vector<uint8_t> pixels(count * 16);
    std::vector<DecodeRequest> requests;
    for (size_t i = 0; i < count; ++i) {
      const Plane plane = {.data = &pixels[i * 16], .width = 4, .height = 4};
      requests.push_back({.bytes = file.bytes, .output = {.memory = Memory::kHost, .planes = {plane}}});
    }
    const uint64_t before = driver.Inspect().calls;
    DecodeTicket ticket = Require(context.Submit(requests));
    RequireOk(ticket.Wait().back().status);
    CHECK(std::ranges::equal(std::span(pixels).last(16), file.picture[0].samples));
    return driver.Inspect().calls - before;
  };
  calls_for(128);
  CHECK(calls_for(128) < calls_for(1) + 128 / 2);
}

}  // namespace
}  // namespace j2k::test
