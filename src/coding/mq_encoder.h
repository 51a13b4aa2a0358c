// The MQ encoder (T.800 annex C), which also writes the raw segments of bypass mode. Both executors compile it.
//
// It writes a segment as one long binary number, in words and with every carry resolved. Stuffing, and finding where
// each pass may be cut, are left to a second step, so that coding a symbol has next to no branch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "src/jobs/classic_jobs.h"
#include "src/tables/classic_contexts.h"
#include "src/tables/mq_states.h"

namespace j2k {

// The encoder's own numbering. Contexts 0 to 8 are for zero coding, and the uniform one has no state to keep.
inline constexpr uint32_t kRunContext = 9;
inline constexpr uint32_t kSignContexts = 10;
inline constexpr uint32_t kRefinementContexts = 15;  // Then with a significant neighbour, then refined before.
inline constexpr uint32_t kEncoderContexts = 18;

// Context i is contexts[i * kStride].
template <uint32_t kStride>
class MqEncoder {
 public:
  static constexpr uint32_t kContextPitch = sizeof(uint32_t) * kStride;

  J2K_HOST_DEVICE MqEncoder(const MqTable& table, uint32_t* contexts, uint32_t* words, uint32_t word_count)
      : successors_(table.successors), contexts_(contexts), words_(words), last_word_(word_count - 1) {}

  J2K_HOST_DEVICE void ResetContexts() {
    for (uint32_t i = 0; i < kEncoderContexts; ++i)
      contexts_[i * kStride] = InitialContextWord(i == kRunContext ? kRunLengthContext : static_cast<int>(i != 0));
  }

  // The MQ code is below 2^15 at first, so its first bit is bit 14.
  J2K_HOST_DEVICE void StartSegment(bool raw) {
    first_word_ = held_at_ + 1;
    interval_ = 0x80000000;
    code_ = 0;
    count_ = raw ? 0 : -1;
  }

  // `offset` is the context's number times kContextPitch.
  J2K_HOST_DEVICE void Encode(uint32_t offset, bool symbol) {
    uint32_t& slot = *At<uint32_t>(contexts_, offset);
    const uint32_t word = slot;
    const bool lps = symbol != (Opaque(word & kDecisionBit) != 0);
    const uint32_t qe = word & 0xFFFF0000;
    const uint32_t next = *At<const uint32_t>(successors_, word - qe + (lps ? kDecisionBit : 0));
    Subdivide(qe, lps);
#ifdef __CUDA_ARCH__
    if (interval_ < 0x80000000) slot = next;
#else
    slot = word ^ ((word ^ next) & ((interval_ >> 31) - 1));  // A processor could not predict the branch.
#endif
    Renormalize();
  }

  J2K_HOST_DEVICE void EncodeUniform(bool symbol) {
    Subdivide(0x56010000, symbol);
    Renormalize();
  }

  // Codes `count` zeros at once if none of them would renormalise, and else nothing.
  J2K_HOST_DEVICE bool SkipZeros(uint32_t context, uint32_t count) {
    const uint32_t state = contexts_[context * kStride];
    const uint32_t needed = (state >> 16) * count;
    if ((state & kDecisionBit) != 0 || needed > (interval_ - 0x80000000) >> 16) return false;
    interval_ -= needed << 16;
    code_ += needed;
    return true;
  }

  J2K_HOST_DEVICE void RawBit(bool bit) {
    code_ |= bit ? 0x8000 : 0;
    Shift(1);
  }

  [[nodiscard]] J2K_HOST_DEVICE PassRecord Record(bool raw, float gain) const {
    return {32 * (held_at_ + 1 - first_word_) + count_ + (raw ? 0 : 1), static_cast<uint16_t>(first_word_),
            static_cast<uint16_t>(code_ + (interval_ >> 16)), gain};
  }

  // A decoder reads ones past the end, so the code that ends in the most of them is the shortest. Predictable
  // termination (D.4.2, D.6) keeps C as it is, and pads raw bits with 0101.
  J2K_HOST_DEVICE void EndSegment(bool raw, bool predictable) {
    if (raw) {
      code_ |= predictable ? 0x5555 : 0xFFFF;
    } else if (!predictable) {
      code_ |= (code_ | 0xFFFF) < code_ + (interval_ >> 16) ? 0xFFFF : 0x7FFF;
    }
    for (uint32_t i = 0; i < 16 || count_ != 0; ++i) Shift(1);
  }

  // False if the words had too little room.
  J2K_HOST_DEVICE bool Close() {
    words_[std::min(held_at_, last_word_)] = held_;
    return held_at_ < last_word_;
  }

 private:
  // The larger subinterval is the MPS's, and the one of size Qe is the lower.
  J2K_HOST_DEVICE void Subdivide(uint32_t qe, bool lps) {
    const uint32_t rest = interval_ - qe;
    const uint32_t upper = 0 - static_cast<uint32_t>(lps == (rest < qe));
    code_ += (qe & upper) >> 16;
    interval_ = (rest & upper) | (qe & ~upper);
  }

  J2K_HOST_DEVICE void Renormalize() {
    const uint32_t count = LeadingZeros(interval_);
    interval_ <<= count;
    Shift(count);
  }

  // By at most 15.
  J2K_HOST_DEVICE void Shift(uint32_t count) {
    code_ <<= count;
    count_ += static_cast<int32_t>(count);
    if (__builtin_expect(count_ < 32, 1)) return;
    count_ -= 32;
    const uint64_t word = code_ >> (16 + count_);
    code_ &= (0x10000U << count_) - 1;
    const uint32_t at = std::min(held_at_++, last_word_);
    const uint32_t finished = held_ + static_cast<uint32_t>(word >> 32);
    words_[at] = finished;
    if (__builtin_expect(finished < held_, 0)) {
      for (uint32_t i = at; i-- > 0;) {
        if (++words_[i] != 0) break;
      }
    }
    held_ = static_cast<uint32_t>(word);
  }

  const uint32_t* successors_;
  uint32_t* contexts_;
  uint32_t* words_;
  uint32_t last_word_;
  uint32_t first_word_ = 0;
  uint32_t held_at_ = 0;   // Word 0 is not part of the code.
  uint32_t held_ = 0;      // The last whole word, which waits for a carry.
  uint32_t interval_ = 0;  // A, in the upper half.
  uint64_t code_ = 0;      // C: 16 bits that are in line with A, then `count_` more, then a carry.
  int32_t count_ = 0;
};

// The second step: turns a block's words into bytes at the start of its slot.
class SegmentFinisher {
 public:
  J2K_HOST_DEVICE SegmentFinisher(const EncodeJob& job, uint8_t* arena, uint32_t passes)
      : style_(job.style),
        passes_(passes),
        out_(arena + job.slot),
        words_(reinterpret_cast<const uint32_t*>(out_ + ClassicSlot(job).words)),
        records_(reinterpret_cast<PassRecord*>(out_ + ClassicSlot(job).records)) {}

  // Gives the size. Fills `ends` unless it is null.
  J2K_HOST_DEVICE uint32_t Run(uint16_t* ends) {
    FindNeededBits();
    uint32_t size = 0;
    uint32_t end = 0;
    uint32_t position = 0;
    uint32_t after_ff = 0;
    for (uint32_t pass = 0; pass < passes_; ++pass) {
      const PassRecord record = records_[pass];
      if (StartsSegment(style_, pass)) {
        size = end;
        position = after_ff = 0;
      }
      const bool pads = IsRawPass(style_, pass) && IsPredictableEnd(pass);
      while (position < record.bits || (pads && after_ff != 0)) {
        const uint32_t byte = Peek(record, position) >> (24 + after_ff);
        out_[size++] = static_cast<uint8_t>(byte);
        position += 8 - after_ff;
        after_ff = byte == 0xFF ? 1 : 0;
      }
      end = size - after_ff;  // The decoder supplies a last FF.
      if (ends != nullptr) ends[pass] = static_cast<uint16_t>(end);
    }
    return end;
  }

  // The upper convex hull of gain over cost.
  J2K_HOST_DEVICE void FindSlopes(const PassList& list) const {
    uint32_t steepest = UINT16_MAX;
    for (uint32_t first = 0; first < passes_;) {
      float gain = 0;
      float best = 0;
      uint32_t best_end = passes_;
      for (uint32_t end = first + 1; end <= passes_; ++end) {
        gain += records_[end - 1].gain;
        const auto cost = static_cast<float>(PassCost(list.ends, first, end));
        if (gain <= best * cost) continue;
        best = gain / cost;
        best_end = end;
      }
      uint32_t bits = 0;
      memcpy(&bits, &best, sizeof bits);
      steepest = std::min(steepest, bits >> kSlopeShift);
      while (first < best_end) list.slopes[first++] = static_cast<uint16_t>(steepest);
    }
  }

 private:
  [[nodiscard]] J2K_HOST_DEVICE bool EndsSegment(uint32_t pass) const {
    return pass + 1 == passes_ || StartsSegment(style_, pass + 1);
  }
  [[nodiscard]] J2K_HOST_DEVICE bool IsPredictableEnd(uint32_t pass) const {
    return (style_ & style::kPredictable) != 0 && EndsSegment(pass);
  }

  // 32 bits of the record's segment.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t Peek(const PassRecord& record, uint32_t position) const {
    const uint32_t* at = words_ + record.first_word + position / 32;
    return static_cast<uint32_t>((uint64_t{at[0]} << 32 | at[1]) << position % 32 >> 32);
  }

  // A code that is cut goes on in ones, and must stay below the top of the pass's interval. So it is needed up to the
  // first bit where it differs from that top, which is in the 16 bits that C had then, or before them.
  J2K_HOST_DEVICE void FindNeededBits() {
    uint32_t needed = 0;
    for (uint32_t pass = passes_; pass-- > 0;) {
      PassRecord& record = records_[pass];
      uint32_t own = record.bits;
      if (own != 0 && !IsRawPass(style_, pass) && !IsPredictableEnd(pass)) {
        const uint32_t code = Peek(record, own - 1) >> 16;
        own = code < record.top ? own + 15 - TopBit(code ^ record.top) : own - 1;
      }
      record.bits = needed = EndsSegment(pass) ? own : std::min(own, needed);
    }
  }

  uint32_t style_;
  uint32_t passes_;
  uint8_t* out_;
  const uint32_t* words_;
  PassRecord* records_;
};

}  // namespace j2k
