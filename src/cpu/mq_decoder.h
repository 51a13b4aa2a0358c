// The MQ arithmetic decoder (T.800 annex C).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "src/tables/mq_states.h"

namespace j2k::cpu {

// A probability state together with the sense of its more probable symbol (MPS).
struct MqContext {
  uint16_t qe;
  uint8_t after_mps;  // Indices into kMqContexts.
  uint8_t after_lps;

  [[nodiscard]] constexpr uint32_t mps() const { return after_mps & 1U; }
};

// Indexed by 2 * state + MPS.
inline constexpr auto kMqContexts = [] {
  std::array<MqContext, 2 * kMqStates.size()> contexts{};
  for (size_t i = 0; i < contexts.size(); ++i) {
    const MqState& state = kMqStates[i / 2];
    const bool mps = i % 2 != 0;
    contexts[i] = {state.qe, static_cast<uint8_t>(2 * state.next_mps + (mps ? 1 : 0)),
                   static_cast<uint8_t>(2 * state.next_lps + (mps != state.switches ? 1 : 0))};
  }
  return contexts;
}();

// Reads one codeword segment. Past its end, it sees FF bytes.
class MqDecoder {
 public:
  // INITDEC, figure C.20.
  explicit MqDecoder(std::span<const uint8_t> segment = {})
      : rest_(segment), previous_(Peek()), code_(previous_ << 16) {
    Skip();
    ReadByte();
    code_ <<= 7;
    bits_ -= 7;
  }

  // DECODE, figures C.15 to C.17.
  [[gnu::always_inline]] uint32_t Decode(MqContext& context) {
    const uint32_t qe = context.qe;
    const uint32_t mps = context.mps();
    interval_ -= qe;
    uint32_t is_lps = interval_ < qe ? 1 : 0;  // For the upper sub-interval; the smaller one is always the LPS's.
    if ((code_ >> 16) < qe) {
      is_lps ^= 1;
      interval_ = qe;
    } else {
      code_ -= qe << 16;
      if (interval_ >= kHalf) return mps;
    }
    context = kMqContexts[is_lps != 0 ? context.after_lps : context.after_mps];
    Renormalize();
    return mps ^ is_lps;
  }

 private:
  static constexpr uint32_t kHalf = 0x8000;

  [[nodiscard]] uint32_t Peek() const { return rest_.empty() ? 0xFF : rest_.front(); }
  void Skip() { rest_ = rest_.subspan(rest_.empty() ? 0 : 1); }

  // BYTEIN, figure C.19.
  [[gnu::always_inline]] void ReadByte() {
    const uint32_t byte = Peek();
    if (previous_ == 0xFF && byte > 0x8F) {  // A marker, which is never passed.
      code_ += 0xFF00;
      bits_ = 8;
      return;
    }
    bits_ = previous_ == 0xFF ? 7 : 8;
    code_ += byte << (16 - bits_);
    previous_ = byte;
    Skip();
  }

  // RENORMD, figure C.18.
  [[gnu::always_inline]] void Renormalize() {
    do {
      if (bits_ == 0) ReadByte();
      interval_ <<= 1;
      code_ <<= 1;
      --bits_;
    } while (interval_ < kHalf);
  }

  std::span<const uint8_t> rest_;
  uint32_t previous_;
  uint32_t code_;
  uint32_t interval_ = kHalf;
  int bits_ = 0;
};

}  // namespace j2k::cpu
