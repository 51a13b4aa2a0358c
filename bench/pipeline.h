// Measures the library as a plain caller uses it: one thread, one stream and default options. `Request` is a
// DecodeRequest, a StackedRequest, an EncodeRequest or a TranscodeRequest.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "bench/measure.h"
#include "bench/rows.h"
#include "j2k/j2k.hpp"

namespace j2k::bench {

inline constexpr double kGiga = 1e9;

// One whole picture of a stack. Neighbours are submitted together, to the places that follow the first one's.
struct StackedRequest {
  std::span<const Result<Image>> images;
  uint32_t image;
  const Surface* output;
  size_t step;
};

inline Result<StackTicket> Submit(const Context& context, std::span<const StackedRequest> requests,
                                  const BatchOptions& options = {}) {
  std::vector<StackRegion> regions(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) regions[i].image = requests[i].image;
  StackOptions stack;
  stack.output = *requests[0].output;
  stack.step = requests[0].step;
  return context.SubmitStack(requests[0].images, regions, stack, options);
}

template <class Request>
auto Submit(const Context& context, std::span<const Request> requests, const BatchOptions& options = {}) {
  return context.Submit(requests, options);
}

template <class Request>
using TicketFor = std::remove_reference_t<decltype(*Submit(std::declval<Context>(), std::span<const Request>()))>;

// Waits for a batch, and tells what it cost. Every picture must have come from the context's own executor.
template <class Image>
BatchReport Finish(Ticket<Image>& ticket, Backend backend) {
  for (const Image& image : ticket.Wait()) {
    Check(image.status);
    if (image.backend != backend) throw std::runtime_error("another executor took a picture");
  }
  return ticket.Report();
}

template <class Request>
BatchReport RunAlone(const Context& context, std::span<const Request> requests, bool timings = false) {
  TicketFor<Request> ticket = Take(Submit(context, requests, {.timings = timings}));
  return Finish(ticket, context.backend());
}

// Keeps each of some batches in flight.
template <class Request>
class Pipeline {
 public:
  Pipeline(const Context& context, std::vector<std::span<const Request>> batches)
      : context_(context), batches_(std::move(batches)) {}

  // Runs for a while, and until the pools have stopped growing; it drops the results.
  void WarmUp(const Method& method) {
    const double start = Now();
    uint32_t quiet_rounds = 0;
    do {
      pool_misses_ = 0;
      Round();
      quiet_rounds = pool_misses_ == 0 ? quiet_rounds + 1 : 0;
    } while (Now() < start + (quiet_rounds < 5 ? 2 * method.seconds : method.seconds / 8));
    // Outputs take their memory late. So the pools are at their peak only once all batches have been done at one time.
    for (TicketFor<Request>& ticket : tickets_) Finish(ticket, context_.backend());
    tickets_.clear();
  }

  // A run is a whole number of rounds of a full pipeline, so it starts and ends with the same work outstanding.
  // Long batches that overlap finish in bursts, which only several rounds even out.
  OwnFigures MeasureSteadyState(double batch_gsamples, const Method& method) {
    const size_t least_rounds = batches_.size() > 1 ? 4 : 1;
    pool_misses_ = 0;
    for (size_t round = 0; round < least_rounds; round += 2) Round();
    const double start = Now();
    const double cpu_start = CpuTime();
    std::vector<double> rates;
    while (rates.size() < method.runs) {
      const double run_start = Now();
      double gsamples = 0;
      for (size_t round = 0; round < least_rounds || Now() < run_start + (method.seconds / method.runs); ++round) {
        Round();
        gsamples += batch_gsamples * static_cast<double>(batches_.size());
      }
      rates.push_back(gsamples / (Now() - run_start));
    }
    OwnFigures figures;
    figures.host_cores = (CpuTime() - cpu_start) / (Now() - start);
    for (TicketFor<Request>& ticket : tickets_) pool_misses_ += Finish(ticket, context_.backend()).pool_misses;
    figures.rate = Summarize(rates);
    figures.in_flight = static_cast<uint32_t>(batches_.size());
    figures.pool_misses = pool_misses_;
    figures.memory = context_.memory_usage();
    return figures;
  }

  // The finished tickets of the last round that was measured.
  std::deque<TicketFor<Request>>& last_round() { return tickets_; }

 private:
  // Submits every batch once more, each as soon as it is done.
  void Round() {
    for (const std::span<const Request> batch : batches_) {
      if (tickets_.size() == batches_.size()) FinishOldest();
      tickets_.push_back(Take(Submit(context_, batch)));
    }
  }

  void FinishOldest() {
    if constexpr (std::is_same_v<Request, EncodeRequest> || std::is_same_v<Request, TranscodeRequest>) {
      // An encode's headers are written when it is polled, and the bus would idle if the others had to wait for that.
      while (!tickets_.front().Poll()) {
        for (size_t i = 1; i < tickets_.size() && !tickets_.front().Poll(); ++i) static_cast<void>(tickets_[i].Poll());
      }
    }
    pool_misses_ += Finish(tickets_.front(), context_.backend()).pool_misses;
    tickets_.pop_front();
  }

  Context context_;
  std::vector<std::span<const Request>> batches_;
  std::deque<TicketFor<Request>> tickets_;
  uint64_t pool_misses_ = 0;
};

// Fills in the rate of one batch alone and the latency of one picture, and tells what that batch cost.
template <class Request>
BatchReport MeasureAlone(const Context& context, std::span<const Request> requests, double gsamples,
                         const Method& method, OwnFigures& figures) {
  BatchReport report;
  figures.single_batch_rate =
      gsamples / MedianDuration(method.seconds / 4, method.runs, [&](size_t) { report = RunAlone(context, requests); });
  RunAlone(context, requests.first(1));
  figures.latency_ms = 1e3 * MedianDuration(method.seconds / 2, method.runs, [&](size_t i) {
                         RunAlone(context, requests.subspan(i % requests.size(), 1));
                       });
  return report;
}

// The stage timings of the whole batch, and of its first picture.
template <class Request>
std::vector<std::string> Timings(const Context& context, std::span<const Request> requests) {
  const auto line = [&](const char* what, std::span<const Request> some) {
    RunAlone(context, some, true);
    const double start = Now();
    const BatchReport report = RunAlone(context, some, true);
    return TimingsLine(what, Now() - start, report);
  };
  return {line("one batch", requests), line("one image", requests.first(1))};
}

}  // namespace j2k::bench
