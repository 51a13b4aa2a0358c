// A batch in flight, as the three operations share it. All that is done for each item is in C++, since Python is too
// slow for it.
#pragma once

#include <chrono>
#include <exception>
#include <map>
#include <vector>

#include "python/src/open_files.h"
#include "python/src/video.h"

namespace j2k::python {

// A context, and the limits for the files that are opened here.
struct Session {
  Context context;
  Limits limits;
};

// Gives the context's limits, but for those that `changes` names.
inline Limits LimitsOf(const Session& session, const nb::dict& changes) {
  Limits limits = session.limits;
  Load(changes, limits, "limits");
  return limits;
}

inline void Place(const Placement& place, size_t picture, Surface& surface) {
  surface.memory = place.memory;
  surface.type = place.type;
  surface.layout = place.layout;
  if (IsVideo(surface.format)) return AddVideoPlanes(place.address + picture * place.picture_step, place, surface);
  for (size_t p = 0; p < (place.layout == Layout::kPlanar ? place.channels : 1); ++p) {
    const uintptr_t address = place.address + picture * place.picture_step + p * place.plane_step;
    surface.planes.push_back({reinterpret_cast<void*>(address), place.pitch, place.width, place.height});
  }
}

// Lets the library call back into Python. The first exception stops the batch, and is raised once the library returns.
class Callbacks {
 public:
  // Runs `work`, which gives a Status or a Result, with the GIL.
  auto Run(const auto& work) -> decltype(work()) {
    if (!stopped_ && !abandoned_) {
      const GilHeld gil;
      try {
        return work();
      } catch (...) {
        raised_ = std::current_exception();
        stopped_ = true;
      }
    }
    return Status(StatusCode::kCancelled, "the batch was interrupted");
  }

  // Runs the handlers of pending signals, and tells whether the batch has been stopped. Taking the GIL can mean a wait
  // for another thread, so the handlers are run only a few times a second.
  bool Interrupted() {
    const auto now = std::chrono::steady_clock::now();
    if (now - checked_ >= kCheckInterval) {
      checked_ = now;
      static_cast<void>(Run([] { return PyErr_CheckSignals() == 0 ? Status() : throw nb::python_error(); }));
    }
    return stopped_ || PendingException();
  }

  void Rethrow() {
    RaisePendingException();
    if (raised_) std::rethrow_exception(std::exchange(raised_, nullptr));
  }

  // No Python code runs from here on, since nobody is left to take its results or its exceptions.
  void Abandon() { abandoned_ = true; }

 private:
  static constexpr std::chrono::milliseconds kCheckInterval{50};

  std::chrono::steady_clock::time_point checked_ = std::chrono::steady_clock::now();
  std::exception_ptr raised_;
  bool stopped_ = false;
  bool abandoned_ = false;
};

// One thread at a time may use it. Destroying it waits for the batch, so it must be the last member of its owner.
template <class T>
class Flight {
 public:
  Flight() = default;
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight() {
    callbacks_.Abandon();
    if (!ticket_) return;
    WithoutGil([&] {
      ticket_.reset();
      files_.clear();
    });
    PendingException() = nullptr;
  }

  Callbacks& callbacks() { return callbacks_; }

  // `complete(index, files)` finishes a request without the GIL, and gives it its input through `files`. If it fails,
  // an empty request is submitted, so that the others keep their places.
  template <class Request>
  void Submit(const Context& context, std::vector<Request>& requests, BatchOptions options,
              std::span<const Result<Input>> inputs, const Limits& limits, const auto& complete) {
    backend_ = context.backend();
    options.cancelled = [this] { return callbacks_.Interrupted(); };
    const Status status = WithoutGil([&] {
      OpenFiles files(context, inputs, limits);
      size_t end = 0;
      do {
        const size_t first = end;
        for (; end < requests.size() && !files.full() && !callbacks_.Interrupted(); ++end) {
          Status refusal = complete(end, files);
          if (refusal.ok()) continue;
          refused_.emplace(end, std::move(refusal));
          requests[end] = {};
        }
        Status started = StartPart(context, std::span(requests).subspan(first, end - first), options, files.EndPart());
        if (!started.ok()) return started;
      } while (end < requests.size() && !callbacks_.Interrupted());
      return Status();
    });
    callbacks_.Rethrow();
    Check(status);
  }

  // Fails the first items for as long as `check(index)` does. `submit(first, options)` then gives a ticket for the
  // rest, whose failure is that of each. Both run without the GIL.
  void SubmitRest(const Context& context, size_t count, BatchOptions options, const auto& check, const auto& submit) {
    backend_ = context.backend();
    options.cancelled = [this] { return callbacks_.Interrupted(); };
    WithoutGil([&] {
      while (results_.size() < count && !callbacks_.Interrupted()) {
        Status refusal = check(results_.size());
        if (refusal.ok()) break;
        results_.emplace_back().status = std::move(refusal);
      }
      Result<Ticket<T>> ticket = results_.size() < count ? submit(results_.size(), options) : Status();
      if (ticket.ok()) {
        ticket_ = *std::move(ticket);
        return;
      }
      while (results_.size() < count) results_.emplace_back().status = ticket.status();
      reports_.push_back({{}, backend_});
    });
    callbacks_.Rethrow();
  }

  bool Poll() {
    const bool ready = WithoutGil([&] { return !ticket_ || ticket_->Poll(); });
    callbacks_.Rethrow();
    return ready;
  }

  // Gives ([value], [(index, code, message)], [(index, warning)], [report of a part]). `value_of` may fail the result.
  // A second call gives the same, since a signal's handler may raise before Python has stored the first one's answer.
  // The last part's results stay with its ticket, which frees them on the threads that made them.
  nb::tuple Wait(const auto& value_of) {
    if (outcome_) return *outcome_;
    const std::span<T> last = WithoutGil([&] { return ticket_ ? ticket_->Wait() : std::span<T>(); });
    callbacks_.Rethrow();
    const auto result_at = [&](size_t i) -> T& {
      return i < results_.size() ? results_[i] : last[i - results_.size()];
    };
    for (const auto& [i, status] : refused_) result_at(i).status = status;
    nb::list values;
    nb::list failures;
    nb::list warnings;
    for (size_t i = 0; i < results_.size() + last.size(); ++i) {
      T& result = result_at(i);
      values.append(result.status.ok() ? value_of(i, result) : nb::none());
      if (!result.status.ok()) {
        failures.append(nb::make_tuple(i, Name(result.status.code()), Text(result.status.message())));
        continue;
      }
      for (const std::string& warning : result.warnings) warnings.append(nb::make_tuple(i, Text(warning)));
    }
    nb::list reports;
    for (const PartReport& report : reports_) reports.append(report.ToDict());
    if (ticket_) reports.append(ReportOfPart().ToDict());
    return outcome_.emplace(nb::make_tuple(values, failures, warnings, reports));
  }

 private:
  struct PartReport {
    BatchReport costs;
    Backend backend;

    [[nodiscard]] nb::object ToDict() const {
      nb::object fields = Dump(costs);
      fields["backend"] = Dump(backend);
      return fields;
    }
  };

  PartReport ReportOfPart() {
    const std::span<T> results = ticket_->Wait();
    return {ticket_->Report(), results.empty() ? backend_ : results[0].backend};
  }

  // The part before has run while this one's files were opened.
  template <class Request>
  Status StartPart(const Context& context, std::span<Request> requests, const BatchOptions& options,
                   std::vector<Buffer> files) {
    FinishPart();
    files_ = std::move(files);
    Result<Ticket<T>> ticket = context.Submit(requests, options);
    if constexpr (requires { requests[0].image; }) {
      for (Request& request : requests) request.image.reset();
    }
    if (!ticket.ok()) return ticket.status();
    ticket_ = *std::move(ticket);
    return {};
  }

  void FinishPart() {
    if (!ticket_) return;
    reports_.push_back(ReportOfPart());
    const std::span<T> results = ticket_->Wait();
    results_.insert(results_.end(), std::make_move_iterator(results.begin()), std::make_move_iterator(results.end()));
    ticket_.reset();
  }

  Callbacks callbacks_;
  std::map<size_t, Status> refused_;
  std::vector<T> results_;  // Those of the parts that have finished.
  std::vector<PartReport> reports_;
  Backend backend_ = Backend::kAuto;  // The context's.
  std::vector<Buffer> files_;         // The bytes that were read for the part in flight.
  std::optional<nb::tuple> outcome_;
  std::optional<Ticket<T>> ticket_;
};

}  // namespace j2k::python
