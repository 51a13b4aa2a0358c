// The MQ arithmetic encoder (T.800 C.2).
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "src/tables/mq_states.h"

namespace j2k::forge {

// Writes one codeword segment.
class MqEncoder {
 public:
  struct Context {
    uint8_t state = 0;
    uint8_t mps = 0;
  };

  // Figures C.6 and C.7.
  void Encode(Context& context, uint32_t symbol) {
    const MqState& state = kMqStates[context.state];
    const bool is_mps = symbol == context.mps;
    interval_ -= state.qe;
    if (is_mps == (interval_ >= state.qe)) {
      code_ += state.qe;
    } else {
      interval_ = state.qe;
    }
    if (interval_ >= kHalf) return;
    context.state = is_mps ? state.next_mps : state.next_lps;
    if (!is_mps && state.switches) context.mps ^= 1;
    while (interval_ < kHalf) {
      interval_ <<= 1;
      code_ <<= 1;
      if (--room_ == 0) EmitByte();
    }
  }

  // A length at which the finished segment can be cut and still give every symbol so far: the code register's 27 bits
  // are out within four bytes.
  [[nodiscard]] size_t sufficient_length() const { return bytes_.size() - 1 + 4; }

  // FLUSH, figure C.11.
  std::vector<uint8_t> Finish() && {
    const uint32_t top = code_ + interval_;
    code_ |= 0xFFFF;
    if (code_ >= top) code_ -= kHalf;
    ShiftOutByte();
    ShiftOutByte();
    return TakeBytes();
  }

  // D.4.2.
  std::vector<uint8_t> FinishPredictably() && {
    for (int bits = kInitialRoom - room_; bits > 0; bits -= room_) ShiftOutByte();
    return TakeBytes();
  }

 private:
  static constexpr uint32_t kHalf = 0x8000;
  static constexpr int kInitialRoom = 12;

  // BYTEOUT, figure C.9.
  void EmitByte() {
    constexpr uint32_t kCarry = 0x8000000;
    if (bytes_.back() != 0xFF && code_ >= kCarry) {
      ++bytes_.back();
      code_ -= kCarry;
    }
    room_ = bytes_.back() == 0xFF ? 7 : 8;
    const int kept_bits = 27 - room_;
    bytes_.push_back(static_cast<uint8_t>(code_ >> kept_bits));
    code_ &= (1U << kept_bits) - 1;
  }

  void ShiftOutByte() {
    code_ <<= room_;
    EmitByte();
  }

  std::vector<uint8_t> TakeBytes() {
    if (bytes_.back() == 0xFF) bytes_.pop_back();
    bytes_.erase(bytes_.begin());
    return std::move(bytes_);
  }

  std::vector<uint8_t> bytes_ = {0};  // The first stands for the byte before the segment.
  uint32_t interval_ = kHalf;
  uint32_t code_ = 0;
  int room_ = kInitialRoom;  // Shifts until the next byte is due.
};

}  // namespace j2k::forge
