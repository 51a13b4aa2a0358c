// The pools by themselves, on a made-up device that counts what they ask of it, and on the host's own memory.
#include "src/runtime/pools.h"

#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <random>

#include "src/base/errors.h"
#include "tests/runtime/fixture.h"

namespace j2k::test {
namespace {

constexpr size_t kKib = 1024;
constexpr size_t kMib = kKib * kKib;
constexpr size_t kCard = 1024 * kMib;

// Its device memory is only addresses.
class CountingCard final : public MemorySource {
 public:
  [[nodiscard]] size_t CapacityOf(Memory /*memory*/) const override { return kCard; }
  [[nodiscard]] bool IsPlain(Memory memory) const override { return memory == Memory::kHost; }

  Result<uint8_t*> Allocate(Memory memory, size_t size) override {
    if (memory == Memory::kHost) return MemorySource::Allocate(memory, size);
    if (bytes + size > free_bytes) return Failure(StatusCode::kOutOfMemory, "the card is full");
    ++allocations;
    bytes += size;
    return reinterpret_cast<uint8_t*>(std::exchange(next_, next_ + size));
  }

  void Free(Memory memory, std::span<uint8_t> slab) noexcept override {
    if (memory == Memory::kHost) return MemorySource::Free(memory, slab);
    bytes -= slab.size();
  }

  bool AwaitWork() noexcept override {
    ++waits;
    return true;
  }

  size_t free_bytes = kCard;
  size_t bytes = 0;
  size_t allocations = 0;
  size_t waits = 0;

 private:
  uintptr_t next_ = kCard;
};

struct PoolsOnCard {
  explicit PoolsOnCard(size_t budget = 0)
      : card(new CountingCard), pools(std::make_shared<Pools>(std::unique_ptr<MemorySource>(card), budget, budget)) {}
  PoolsOnCard(const PoolsOnCard&) = delete;
  PoolsOnCard& operator=(const PoolsOnCard&) = delete;
  ~PoolsOnCard() { pools->Close(); }

  [[nodiscard]] std::vector<SharedAllocation> Take(size_t count, const MemoryRequest& request) const {
    std::vector<SharedAllocation> taken(count);
    for (SharedAllocation& one : taken) one = Require(pools->Acquire(request));
    return taken;
  }

  CountingCard* card;
  std::shared_ptr<Pools> pools;
};

void KeepEvery(size_t step, std::vector<SharedAllocation>& taken) {
  size_t index = 0;
  std::erase_if(taken, [&](const SharedAllocation&) { return index++ % step != 0; });
}

TEST_CASE("many buffers take few allocations, hold about their own size, and are all found again") {
  const size_t size = GENERATE(as<size_t>(), kKib, 3 * kKib + 1, 64 * kKib, 192 * kKib);
  constexpr size_t kCount = 2048;
  const PoolsOnCard on(8 * kCard);
  for (int batch = 0; batch < 2; ++batch) {
    const size_t before = on.card->allocations;
    const std::vector<SharedAllocation> taken = on.Take(kCount, {Memory::kDevice, size, 7});
    CHECK(on.card->allocations - before <= (batch == 0 || kCount * size > kCard / 4 ? kCount / 8 : 0));
    CHECK(on.card->bytes <= kCount * size / 4 * 5);
    CHECK(on.pools->usage().device.current == on.card->bytes);
  }
}

TEST_CASE("an output does not take a larger idle block, and working memory does") {
  const PoolsOnCard on;
  const uint8_t* large = on.Take(1, {Memory::kDevice, 128 * kKib})[0]->data();
  const std::vector<SharedAllocation> output = on.Take(1, {Memory::kDevice, 64 * kKib});
  CHECK(output[0]->size() == 64 * kKib);
  CHECK(on.Take(1, {.memory = Memory::kDevice, .size = 64 * kKib, .working = true})[0]->data() == large);
}

TEST_CASE("a tagged block goes to another tag only after a wait, and to its own without one") {
  const PoolsOnCard on(4 * kMib);
  const uint8_t* block = on.Take(1, {Memory::kDevice, 2 * kMib, 1})[0]->data();
  CHECK(on.Take(1, {Memory::kDevice, 2 * kMib, 1})[0]->data() == block);
  const std::vector<SharedAllocation> second = on.Take(1, {Memory::kDevice, 2 * kMib, 2});
  CHECK(second[0]->data() != block);
  CHECK(on.card->waits == 0);
  CHECK(on.Take(1, {Memory::kDevice, 2 * kMib})[0]->size() == 2 * kMib);
  CHECK(on.card->waits == 1);
}

TEST_CASE("a new stream for each batch does not make memory pile up") {
  const PoolsOnCard on;
  for (uint64_t stream = 1; stream <= 100; ++stream) CHECK(on.Take(4, {Memory::kDevice, 2 * kMib, stream}).size() == 4);
  CHECK(on.pools->usage().device.peak < 100 * kMib);
}

TEST_CASE("idle pools keep a quarter of the card at most, but batches in flight keep finding their memory") {
  const PoolsOnCard on;
  std::deque<std::vector<SharedAllocation>> in_flight;
  size_t when_warm = 0;
  for (int batch = 0; batch < 8; ++batch) {
    in_flight.push_back(on.Take(20, {Memory::kDevice, 16 * kMib, 1}));
    if (in_flight.size() == 2) in_flight.pop_front();
    if (batch == 1) when_warm = on.card->allocations;
  }
  CHECK(on.card->allocations == when_warm);
  in_flight.clear();
  CHECK(on.card->bytes <= kCard / 4);
  CHECK(on.card->bytes > 0);
}

TEST_CASE("idle memory makes way when the budget or the card is full") {
  const bool card_is_full = GENERATE(false, true);
  const PoolsOnCard on(card_is_full ? 0 : 32 * kMib);
  on.card->free_bytes = 32 * kMib;
  CHECK(on.Take(400, {Memory::kDevice, 64 * kKib, 1}).size() == 400);
  CHECK(on.Take(1, {Memory::kDevice, 32 * kMib})[0]->size() == 32 * kMib);
}

TEST_CASE("a few kept buffers leave the rest of the budget to others") {
  const Memory memory = GENERATE(Memory::kDevice, Memory::kHost);
  constexpr size_t kBudget = 64 * kMib;
  const PoolsOnCard on(kBudget);
  std::vector<SharedAllocation> kept = on.Take(kBudget / (16 * kKib), {memory, 16 * kKib});
  KeepEvery(16, kept);
  // The host's pages go back one by one. A slab on the device goes only whole.
  const bool by_pages = memory == Memory::kHost && 16 * kKib % PageSize() == 0;
  const size_t left = kBudget - kBudget / 16 - (by_pages ? 0 : kBudget / 8);
  CHECK(on.pools->Acquire({memory, left, kChargeOnly}).ok());
}

TEST_CASE("a charge is exact, takes no memory, and drives out what is idle") {
  const PoolsOnCard on(kMib);
  CHECK(on.Take(1, {Memory::kPinned, kMib / 2}).size() == 1);
  SharedAllocation first = Require(on.pools->Acquire({Memory::kHost, 12345, kChargeOnly}));
  CHECK(first->data() == nullptr);
  CHECK(on.pools->usage().host.current == 12345);
  CHECK(on.pools->Acquire({Memory::kHost, kMib - 12344, kChargeOnly}).status().code() == StatusCode::kOutOfMemory);
  CHECK(on.card->bytes == kMib / 2);
  CHECK(on.pools->Acquire({Memory::kHost, kMib - 12345, kChargeOnly}).ok());
  CHECK(on.card->bytes == 0);
  first.reset();
  CHECK(on.pools->Spare(Memory::kHost) == kMib);
}

TEST_CASE("Trim gives the system the pages of idle blocks that lie between kept ones") {
  constexpr size_t kSize = 64 * kKib;
  const PoolsOnCard on;
  std::vector<SharedAllocation> taken = on.Take(256, {Memory::kHost, kSize});
  for (const SharedAllocation& one : taken) std::fill_n(one->data(), kSize, 0xAB);
  // The last blocks share slabs.
  uint8_t* idle = taken[249]->data();
  REQUIRE(idle == taken[248]->data() + kSize);
  KeepEvery(8, taken);
  on.pools->Trim();
  CHECK(on.pools->usage().host.current == taken.size() * kSize);
  std::vector<unsigned char> resident(kSize / PageSize());
  REQUIRE(mincore(idle, kSize, resident.data()) == 0);
  CHECK(std::ranges::none_of(resident, [](unsigned char page) { return (page & 1) != 0; }));
  for (const SharedAllocation& one : taken) CHECK(std::count(one->data(), one->data() + kSize, 0xAB) == kSize);

  const std::vector<SharedAllocation> again = on.Take(256, {Memory::kHost, kSize});
  CHECK(std::ranges::find(again, idle, &Allocation::data) != again.end());
}

TEST_CASE("threads that take, drop and trim at random never share a byte or pass the budget", "[threads]") {
  constexpr size_t kBudget = 32 * kMib;
  const Memory memory = GENERATE(Memory::kDevice, Memory::kHost);
  const PoolsOnCard on(kBudget);
  std::mutex mutex;
  std::map<uintptr_t, uintptr_t> lent;  // From the end of each block to its start.
  const auto work = [&](uint32_t seed) {
    std::mt19937 random(seed);
    std::array<SharedAllocation, 64> held;
    bool sound = true;
    const auto end_of = [](const Allocation& one) { return reinterpret_cast<uintptr_t>(one.data()) + one.size(); };
    for (size_t step = 0; step < 3000 + held.size(); ++step) {
      SharedAllocation& one = held[step < 3000 ? random() % held.size() : step - 3000];
      if (const std::scoped_lock lock(mutex); one != nullptr) lent.erase(end_of(*one));
      one.reset();
      if (step % 500 == 0) on.pools->Trim();
      const size_t size = (size_t{100} << random() % 14) + random() % 3;
      Result<SharedAllocation> taken = on.pools->Acquire({memory, size, random() % 3, random() % 4 == 0});
      if (!taken.ok() || step >= 3000) continue;
      one = *std::move(taken);
      if (random() % 8 == 0) one->UseOnAnyStream();
      const uintptr_t start = end_of(*one) - one->size();
      const std::scoped_lock lock(mutex);
      const auto next = lent.upper_bound(start);
      sound = sound && one->size() >= size && start % kPoolAlignment == 0 &&
              (next == lent.end() || next->second >= end_of(*one));
      lent[end_of(*one)] = start;
    }
    return sound;
  };
  std::array<std::future<bool>, 4> threads;
  for (uint32_t i = 0; i < threads.size(); ++i) threads[i] = std::async(std::launch::async, work, i);
  for (std::future<bool>& thread : threads) CHECK(thread.get());
  on.pools->Trim();
  const MemoryUsage usage = on.pools->usage();
  CHECK(std::max(usage.device.peak, usage.host.peak) <= kBudget);
  CHECK(usage.device.current + usage.host.current + on.card->bytes == 0);
}

TEST_CASE("a reserve pays for memory when the budget has no other room, and keeps the rest") {
  const PoolsOnCard on(8 * kMib);
  const SharedAllocation reserve = Require(on.pools->Acquire({Memory::kHost, 8 * kMib, kChargeOnly}));
  const SharedAllocation memory =
      Require(on.pools->Acquire({.memory = Memory::kPinned, .size = 3 * kMib, .reserve = reserve.get()}));
  CHECK(reserve->size() == 5 * kMib);
  CHECK(on.pools->Spare(Memory::kHost) == 0);
  CHECK_FALSE(on.pools->Acquire({Memory::kHost, kMib}).ok());
}

}  // namespace
}  // namespace j2k::test
