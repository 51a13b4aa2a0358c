#include "src/batch/course.h"

namespace j2k {

template <class T>
Ticket<T>::Ticket(std::unique_ptr<Batch<T>> batch) noexcept : batch_(std::move(batch)) {}
template <class T>
Ticket<T>::Ticket(Ticket&& other) noexcept = default;
template <class T>
Ticket<T>& Ticket<T>::operator=(Ticket&& other) noexcept = default;
template <class T>
Ticket<T>::~Ticket() = default;

template <class T>
bool Ticket<T>::Poll() noexcept {
  return batch_ == nullptr || batch_->Poll();
}

template <class T>
std::span<T> Ticket<T>::Wait() noexcept {
  if (batch_ == nullptr) return {};
  batch_->Wait();
  return batch_->results();
}

template <class T>
const BatchReport& Ticket<T>::Report() noexcept {
  static const BatchReport kEmpty;
  Wait();
  return batch_ != nullptr ? batch_->report() : kEmpty;
}

template class Ticket<DecodedImage>;
template class Ticket<StackedImage>;
template class Ticket<EncodedImage>;
template class Ticket<TranscodedImage>;

}  // namespace j2k
