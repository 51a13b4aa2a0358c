#pragma once

#include <memory>
#include <span>

#include "j2k/report.hpp"
#include "j2k/status.hpp"

namespace j2k {

template <class T>
class Batch;

// A batch in flight, with results of type T. Destroying it waits for the batch. One thread at a time may use it; it may
// outlive its Context.
template <class T>
class J2K_API Ticket {
 public:
  Ticket(Ticket&& other) noexcept;
  Ticket& operator=(Ticket&& other) noexcept;
  ~Ticket();

  // Moves the batch along without waiting for the device, and tells whether Wait() would return at once.
  [[nodiscard]] bool Poll() noexcept;
  // Waits for the batch. The results, one per request and in that order, belong to the ticket and may be moved from.
  std::span<T> Wait() noexcept;
  // Waits for the batch, and tells what it cost.
  const BatchReport& Report() noexcept;

 private:
  friend struct Access;
  explicit Ticket(std::unique_ptr<Batch<T>> batch) noexcept;
  std::unique_ptr<Batch<T>> batch_;
};

}  // namespace j2k
