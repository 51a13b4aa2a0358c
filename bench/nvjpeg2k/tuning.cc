// Finds the calls, threads and states with which nvJPEG2000 does best on a workload.
#include <algorithm>
#include <limits>
#include <memory>

#include "bench/nvjpeg2k/decoder.h"
#include "bench/nvjpeg2k/encoder.h"
#include "bench/peer.h"
#include "bench/pixels.h"

namespace j2k::bench {
namespace {

using nv::Call;
using nv::Setup;

constexpr size_t kLoneTileStates = 32;  // One for each hardware queue.
// A slow workload takes seconds to pass once over every state. A search, or the runs after it, ends early once it has
// taken this many times Method::seconds.
constexpr double kPatience = 12;

const char* Name(Call call) {
  if (call == Call::kTiles) return "by tile";
  return call == Call::kPlanar ? "planar" : "interleaved";
}

bool Applies(Call call, const nv::File& file) {
  const ImageInfo& info = file.info;
  const bool full = !IsSubsampled(info);
  if (call == Call::kInterleaved) return full && info.components.size() > 1;
  if (call == Call::kTiles) return full && info.tiles_across * info.tiles_down > 1 && info.x0 == 0 && info.y0 == 0;
  return true;
}

class Tuner {
 public:
  Tuner(nv::Codec& codec, Method method, PeerListener listener)
      : codec_(codec), method_(std::move(method)), listener_(std::move(listener)) {
    codec_.AddFacts(best_);
  }

  void Try(Call call) {
    if (!std::ranges::all_of(codec_.files(), [&](const nv::File& file) { return Applies(call, file); })) return;
    const auto [setup, rate] = Search(Candidates(call));
    if (rate > best_.rate.median) Confirm(setup);
    best_.latency_ms = std::min(best_.latency_ms, 1e3 * Latency(call));
    listener_.on_best(best_);
  }

 private:
  // The first has the most states.
  [[nodiscard]] std::vector<Setup> Candidates(Call call) const {
    if (call == Call::kInterleaved && best_.rate.median > 0) return {{call, best_setup_.threads, best_setup_.states}};
    std::vector<Setup> setups = {{call, 16, 4}, {call, 16, 2}, {call, 8, 4}, {call, 8, 2}};
    const size_t room = codec_.max_pictures();
    for (Setup& setup : setups) {
      if (call != Call::kTiles) setup.states = std::min(setup.states, room);
      setup.threads = std::min(setup.threads, call == Call::kTiles ? room : room / setup.states);
    }
    setups.erase(std::unique(setups.begin(), setups.end()), setups.end());
    return setups;
  }

  std::pair<Setup, double> Search(const std::vector<Setup>& setups) {
    codec_.Run(setups[0], method_.seconds / 2);  // Each state allocates as it first runs.
    std::pair<Setup, double> best = {setups[0], 0};
    const double deadline = Now() + (kPatience * method_.seconds);
    // From the fewest states up, as those are the quickest to try.
    for (auto setup = setups.rbegin(); setup != setups.rend(); ++setup) {
      const double rate = codec_.Run(*setup, method_.seconds / 2);
      if (rate > best.second) best = {*setup, rate};
      if (Now() > deadline && setup + 1 != setups.rend()) {
        listener_.on_note(std::string(Name(setup->call)) + ": too slow to try every setup in the time allowed");
        break;
      }
    }
    return best;
  }

  // These runs include filling and draining the streams, so each gets a whole measurement's time.
  void Confirm(const Setup& setup) {
    codec_.ClearFirst();
    std::vector<double> rates;
    const double deadline = Now() + (kPatience * method_.seconds * method_.runs / 4);
    do rates.push_back(codec_.Run(setup, method_.seconds));
    while (rates.size() < method_.runs && Now() < deadline);
    const Summary rate = Summarize(rates);
    if (rate.median <= best_.rate.median) return;
    best_setup_ = setup;
    best_.rate = rate;
    best_.setup =
        std::to_string(setup.threads) + " threads x " + std::to_string(setup.states) + ", " + Name(setup.call);
    best_.verified = method_.verify && Verify(setup.call);
  }

  [[nodiscard]] bool Verify(Call call) const {
    try {
      const std::string fault = codec_.CheckFirst(call);
      if (fault.empty()) return true;
      listener_.on_note(std::string(Name(call)) + ": " + fault);
    } catch (const NoReference& failure) {
      listener_.on_note(std::string("not verified: ") + failure.what());
    }
    return false;
  }

  // In seconds.
  double Latency(Call call) {
    const Setup alone = {.call = call, .states = call == Call::kTiles ? kLoneTileStates : 1};
    if (call == Call::kTiles) codec_.RunAlone(alone, 0);  // The one state of the other calls is warm.
    return MedianDuration(method_.seconds / 2, 3, [&](size_t file) { codec_.RunAlone(alone, file); });
  }

  nv::Codec& codec_;
  Method method_;
  PeerListener listener_;
  Setup best_setup_;
  PeerFigures best_ = {.rate = {}, .latency_ms = std::numeric_limits<double>::max(), .setup = {}};
};

}  // namespace

std::optional<std::string> PeerName() {
  std::string name = "nvJPEG2000";
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
    int number = 0;
    if (nvjpeg2kGetProperty(part, &number) != NVJPEG2K_STATUS_SUCCESS) break;
    name += part == MAJOR_VERSION ? ' ' : '.';
    name += std::to_string(number);
  }
  return name;
}

void TunePeer(const Workload& workload, Operation operation, const Method& method, const PeerListener& listener) {
  std::unique_ptr<nv::Codec> codec;
  std::vector<Call> calls = {Call::kPlanar, Call::kInterleaved};
  if (operation == Operation::kEncode) {
    codec = std::make_unique<nv::Encoder>(workload, method.verify);
  } else {
    codec = std::make_unique<nv::Decoder>(workload);
    calls.push_back(Call::kTiles);
  }
  Tuner tuner(*codec, method, listener);
  for (const Call call : calls) {
    try {
      tuner.Try(call);
    } catch (const std::exception& failure) {
      listener.on_note(std::string(Name(call)) + ": " + failure.what());
      cudaDeviceSynchronize();  // What the failed call left in flight must not disturb the next.
    }
  }
}

}  // namespace j2k::bench
