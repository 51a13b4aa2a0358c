// The stream that one wave's work is queued on, with its events, timers and counts.
#pragma once

#include <optional>
#include <vector>

#include "src/gpu/kernel_set.h"
#include "src/gpu/queues.h"

namespace j2k::gpu {

// All but the destructor need a Device::Scope.
class WaveStream {
 public:
  // `tag` is that of the caller's stream. `costs` must outlive this.
  WaveStream(const Device& device, Queues& queues, const BatchOptions& options, uint64_t tag, Costs& costs)
      : device_(device),
        queues_(queues),
        first_stream_(queues.TakeStream(tag)),
        stream_(first_stream_),
        caller_(options.stream),
        timed_(options.timings),
        costs_(costs) {}
  WaveStream(const WaveStream&) = delete;
  WaveStream& operator=(const WaveStream&) = delete;
  ~WaveStream();  // Waits for the work.

  [[nodiscard]] const Device& device() const { return device_; }
  // Whether the context has no other wave under way.
  [[nodiscard]] bool alone() const { return queues_.CountWaves() == 1; }

  // Names and times what `queue` queues, if that is anything.
  Status Run(Stage stage, absl::FunctionRef<Status()> queue);

  Status Send(uint8_t* to, const uint8_t* from, size_t size);
  Status Fetch(uint8_t* to, const uint8_t* from, size_t size);
  Status FetchRows(const PlanePart& to, const uint8_t* from, size_t from_pitch);
  Status CopyOnDevice(uint8_t* to, const uint8_t* from, size_t size);
  Status Clear(uint8_t* to, size_t size);
  template <class Params>
  Status Launch(Kernel<Params> kernel, uint64_t warps, Params params) {
    if (warps == 0) return {};
    J2K_ASSIGN(CUfunction function, kernel.Load());
    return Launch(function, warps, &params);
  }

  // What is queued from here on waits for what the caller's stream has now; and the other way round.
  Status FollowCaller();
  Status LeadCaller();

  // After a wait, changes to the stream for last steps, where nothing stands behind the first steps of later waves.
  void Move() { stream_ = queues_.last_steps(); }

  // Marks the point that Ready() and Wait() are about, since other waves may queue more on the same stream.
  Status Seal();
  [[nodiscard]] bool Ready() const;
  // Adds the timers to the costs. However it fails, memory may be released afterwards: if the work was not seen to
  // end, the pools hold back all that they get until it is.
  Status Wait();

 private:
  // An event, and if it is a timer, the stage that it ends.
  struct Mark {
    CUevent event;
    bool timed;
    std::optional<Stage> stage;
  };

  Status Launch(CUfunction function, uint64_t warps, void* params);
  Status Queued(CUresult result, const char* doing);
  Result<CUevent> Record(CUstream stream, bool timed, std::optional<Stage> stage);
  Status Order(CUstream first, CUstream then);
  CUresult Synchronize();
  void GiveEventsBack();

  const Device& device_;
  Queues& queues_;
  CUstream first_stream_;
  CUstream stream_;
  CUstream caller_;
  bool timed_;
  Costs& costs_;
  std::vector<Mark> marks_;
  uint64_t queued_ = 0;     // Operations since the last wait.
  CUevent seal_ = nullptr;  // Null unless it follows all of them.
};

}  // namespace j2k::gpu
