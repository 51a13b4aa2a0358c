// The serial part of HT encoding: bit stuffing, MEL, termination, and the refinement passes (T.814 clause 7 reversed).
// On the device, a lane runs MEL, termination and refinement for a block.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/plan/ht_coding.h"

namespace j2k {

// VLC and MagRef: bytes from `end` down, the first bit lowest.
class BackwardWriter {
 public:
  J2K_HOST_DEVICE explicit BackwardWriter(uint8_t* end) : next_(end) {}

  J2K_HOST_DEVICE void Write(uint32_t bits, uint32_t count) {
    bits_ |= uint64_t{bits} << count_;
    count_ += count;
    for (;;) {
      const bool stuffed = last_ > 0x8F && (bits_ & 0x7F) == 0x7F;
      const uint32_t width = stuffed ? 7 : 8;
      if (count_ < width) return;
      last_ = stuffed ? 0x7F : static_cast<uint32_t>(bits_) & 0xFF;
      *--next_ = static_cast<uint8_t>(last_);
      bits_ >>= width;
      count_ -= width;
    }
  }

  [[nodiscard]] J2K_HOST_DEVICE uint32_t open_bits() const { return count_; }
  J2K_HOST_DEVICE void Close() {
    if (count_ != 0) *--next_ = static_cast<uint8_t>(bits_);
  }
  [[nodiscard]] J2K_HOST_DEVICE uint8_t* begin() const { return next_; }

 private:
  uint8_t* next_;
  uint64_t bits_ = 0;
  uint32_t count_ = 0;
  uint32_t last_ = 0xFF;
};

// MEL and SigProp: bytes from `begin` up, with only 7 bits in one that follows FF.
template <bool kHighestFirst>
class ForwardWriter {
 public:
  J2K_HOST_DEVICE explicit ForwardWriter(uint8_t* begin) : next_(begin) {}

  // At most 7 bits, which fill at most one byte.
  J2K_HOST_DEVICE void Write(uint32_t bits, uint32_t count = 1) {
    bits_ = kHighestFirst ? bits_ << count | bits : bits_ | bits << count_;
    count_ += count;
    if (count_ < width_) return;
    count_ -= width_;
    const uint32_t byte = kHighestFirst ? bits_ >> count_ : bits_ & ((1U << width_) - 1);
    bits_ = kHighestFirst ? bits_ ^ byte << count_ : bits_ >> width_;
    *next_++ = static_cast<uint8_t>(byte);
    width_ = byte == 0xFF ? 7 : 8;
  }

  [[nodiscard]] J2K_HOST_DEVICE uint32_t open_byte() const {
    return kHighestFirst ? bits_ << (width_ - count_) : bits_;
  }
  // Highest first. The stuffed bit counts as written.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t open_mask() const { return 0xFFU << (width_ - count_) & 0xFF; }
  J2K_HOST_DEVICE void Close(uint32_t shared_bits = 0) {
    if (open_mask() != 0) *next_++ = static_cast<uint8_t>(open_byte() | shared_bits);
  }
  [[nodiscard]] J2K_HOST_DEVICE uint8_t* end() const { return next_; }

 private:
  uint8_t* next_;
  uint32_t bits_ = 0;
  uint32_t count_ = 0;
  uint32_t width_ = 8;
};

class MelWriter : public ForwardWriter<true> {
 public:
  using ForwardWriter::ForwardWriter;

  // The lowest first. There are no bits above them.
  J2K_HOST_DEVICE void Encode(uint32_t symbols, uint32_t count) {
    for (;; run_ = 0) {
      const uint32_t exponent = static_cast<uint32_t>(kPackedMelExponents >> 4 * state_) & 15;
      const uint32_t run = run_ + (symbols != 0 ? TopBit(symbols & (0 - symbols)) : count);
      const bool whole = run >> exponent != 0;
      if (!whole && symbols == 0) {
        run_ = run;
        return;
      }
      Write(whole ? 1 : run, whole ? 1 : exponent + 1);
      const uint32_t used = (whole ? 1U << exponent : run + 1) - run_;
      symbols = symbols >> (used - 1) >> 1;
      count -= used;
      state_ = whole ? state_ + (state_ < 12 ? 1 : 0) : state_ - (state_ > 0 ? 1 : 0);
    }
  }

  J2K_HOST_DEVICE void EndRun() {
    if (run_ != 0) Write(1);
  }

 private:
  uint32_t state_ = 0;
  uint32_t run_ = 0;
};

// Stuffs `count` bits from `in` to `out`. Gives the bytes that count.
inline uint32_t StuffMagSgn(const uint32_t* in, uint32_t count, uint32_t* out) {
  uint64_t pending = 0;
  uint32_t size = 0;
  uint32_t after_ff = 0;
  uint32_t low = in[0];
  uint32_t high = in[1];
  uint32_t ahead = in[2];
  for (uint32_t position = 0; position < count;) {
    // Up to four bytes at once, stopping after an FF.
    auto word = static_cast<uint32_t>((uint64_t{high} << 32 | low) >> position % 32);
    const uint32_t left = count - position;
    if (left < 32) word |= ~0U << left;
    if (after_ff != 0) word = (word & 0x7F) | word >> 7 << 8;
    const uint32_t full = ((word & 0x7F7F7F7F) + 0x01010101) & word & 0x80808080;
    const uint32_t first_full = full != 0 ? TopBit(full & (0 - full)) / 8 + 1 : 5;
    const uint32_t needed = (left + after_ff + 7) / 8;
    const uint32_t bytes = std::min(std::min(first_full, needed), 4U);
    pending |= (word & ((uint64_t{1} << 8 * bytes) - 1)) << size % 4 * 8;
    if (size % 4 + bytes >= 4) {
      out[size / 4] = static_cast<uint32_t>(pending);
      pending >>= 32;
    }
    size += bytes;
    const uint32_t next = position + 8 * bytes - after_ff;
    if (next / 32 != position / 32) {
      low = high;
      high = ahead;
      ahead = in[next / 32 + 2];
    }
    position = next;
    after_ff = bytes == first_full ? 1 : 0;
  }
  out[size / 4] = static_cast<uint32_t>(pending);
  return size - after_ff;  // The decoder supplies a last FF.
}

// Ends MEL, which began at `magsgn_end`, and sets Scup. VLC lies before `end`, its last byte padded with zeros;
// `vlc_bits` counts stuffed bits and the 12 of Scup.
J2K_HOST_DEVICE void CloseCleanup(const uint8_t* slot, const uint8_t* magsgn_end, MelWriter& mel, uint8_t* end,
                                  uint32_t vlc_bits, CodedBlock& coded) {
  mel.EndRun();
  // The two open bytes become one if they agree wherever either matters.
  const uint32_t vlc_mask = (1U << vlc_bits % 8) - 1;
  const uint32_t vlc_byte = *(end - 1 - vlc_bits / 8) & vlc_mask;
  const uint32_t both = mel.open_byte() | vlc_byte;
  const bool fused = mel.open_mask() != 0 && both != 0xFF && vlc_bits >= 16 &&
                     (((both ^ mel.open_byte()) & mel.open_mask()) | ((both ^ vlc_byte) & vlc_mask)) == 0;
  mel.Close(fused ? both : 0);
  coded.front = static_cast<uint16_t>(mel.end() - slot);
  coded.back = static_cast<uint16_t>((vlc_bits + (fused ? 0 : 7)) / 8);
  const auto suffix = static_cast<uint32_t>(mel.end() - magsgn_end) + coded.back;
  end[-1] = static_cast<uint8_t>(suffix >> 4);
  end[-2] = static_cast<uint8_t>((end[-2] & 0xF0) | (suffix & 15));
}

// Makes the cleanup segment from the MagSgn bits and the PairCodes in the job's slot.
inline void FinishCleanup(const EncodeJob& job, uint8_t* arena, CodedBlock& coded) {
  const Slot layout(job);
  uint8_t* slot = arena + job.slot;
  auto* words = reinterpret_cast<uint32_t*>(slot);
  coded.front = coded.back = 0;
  if (words[0] == 0) return;
  uint8_t* magsgn_end = slot + StuffMagSgn(words + layout.magsgn / 4, words[0], words);
  uint8_t* end = slot + layout.pairs;
  MelWriter mel(magsgn_end);
  BackwardWriter vlc(end - 1);
  vlc.Write(15, 4);  // In place of Scup's low bits.
  const auto* codes = reinterpret_cast<const PairCode*>(end);
  for (uint32_t i = 0; i < layout.pair_pitch * ((job.height + 1U) / 2); ++i) {
    const PairCode code = codes[i];
    mel.Encode(code.mel ^ 1U << TopBit(code.mel), TopBit(code.mel));
    vlc.Write(code.vlc ^ 1U << TopBit(code.vlc), TopBit(code.vlc));
  }
  const uint32_t vlc_bits = 8 * static_cast<uint32_t>(end - vlc.begin()) + vlc.open_bits();
  vlc.Close();
  CloseCleanup(slot, magsgn_end, mel, end, vlc_bits, coded);
}

// Codes bit-plane 0 in SigProp and MagRef.
class RefinementEncoder {
 public:
  J2K_HOST_DEVICE RefinementEncoder(const EncodeJob& job, BandCoding band, uint8_t* arena)
      : job_(job),
        band_(band),
        in_(arena + job.in),
        slot_(arena + job.slot),
        layout_(job),
        columns_(slot_ + layout_.pairs) {}

  // Gives the segment's size, or 0 if the block is better left to the cleanup: when that would have nothing to code, or
  // when these passes would not reach an integer sample.
  J2K_HOST_DEVICE uint32_t Run() {
    uint8_t* end = slot_ + layout_.size;
    BackwardWriter refinement(end);
    for (uint32_t y = 0; y < job_.height; y += 4) {
      for (uint32_t x = 0; x < job_.width; ++x) columns_[y / 4 * job_.width + x] = Refine(x, y, refinement);
    }
    refinement.Close();
    if (refinement.begin() == end) return 0;

    ForwardWriter<false> propagation(slot_ + layout_.refinement);
    for (uint32_t y = 0; y < job_.height; y += 4) {
      for (uint32_t x = 0; x < job_.width; x += 4) Propagate(x, y, propagation);
    }
    if (missed_ && !job_.irreversible) return 0;
    propagation.Close();
    uint8_t* to = propagation.end();
    if (job_.last_passes > 1) {
      for (const uint8_t* from = refinement.begin(); from != end;) *to++ = *from++;
    } else if (to == slot_ + layout_.refinement) {
      *to++ = 0;  // SigProp had no member, and a segment with no bytes would mean that there is no such pass.
    }
    return static_cast<uint32_t>(to - (slot_ + layout_.refinement));
  }

 private:
  [[nodiscard]] J2K_HOST_DEVICE uint32_t Bits(uint32_t x, uint32_t y) const {
    return reinterpret_cast<const uint32_t*>(in_ + size_t{y} * job_.pitch)[x];
  }
  [[nodiscard]] J2K_HOST_DEVICE uint32_t Rows(uint32_t y) const { return std::min(job_.height - y, 4U); }

  // Gives a stripe column's byte: which samples are significant, and above that which are exactly 1.
  J2K_HOST_DEVICE uint8_t Refine(uint32_t x, uint32_t y, BackwardWriter& out) const {
    uint32_t column = 0;
    BitString bits;
    for (uint32_t row = 0; row < Rows(y); ++row) {
      const uint32_t magnitude = Quantize(Bits(x, y + row), job_.irreversible, band_.inverse_step);
      column |= (magnitude > 1 ? 1 : 16 * magnitude) << row;
      if (magnitude > 1) bits.Add(magnitude & 1, 1);
    }
    out.Write(bits.bits, bits.count);
    return static_cast<uint8_t>(column);
  }

  // The significance of rows -1 to 4 of a stripe column, which may lie outside the block.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t Profile(uint32_t x, uint32_t y) const {
    if (x >= job_.width) return 0;
    const uint8_t* column = columns_ + (y / 4 * job_.width + x);
    const uint32_t above = y > 0 ? *(column - job_.width) >> 3 & 1 : 0;
    const uint32_t below = y + 4 < job_.height && !job_.causal ? column[job_.width] & 1 : 0;
    return above | (*column & 15U) << 1 | below << 5;
  }

  J2K_HOST_DEVICE void Propagate(uint32_t first, uint32_t y, ForwardWriter<false>& out) {
    BitString signs;
    for (uint32_t x = first; x < first + 4 && x < job_.width; ++x) {
      uint8_t& column = columns_[y / 4 * job_.width + x];
      uint32_t near = Profile(x - 1, y) | Profile(x, y) | Profile(x + 1, y);
      for (uint32_t row = 0; row < Rows(y); ++row) {
        const uint32_t one = column >> (4 + row) & 1;
        if ((column >> row & 1) != 0) continue;
        if ((near >> row & 7) == 0) {
          missed_ = missed_ || one != 0;
          continue;
        }
        out.Write(one);
        if (one == 0) continue;
        column |= 1 << row;
        near |= 2 << row;
        signs.Add(Bits(x, y + row) >> 31, 1);
      }
    }
    for (uint32_t i = 0; i < signs.count; ++i) out.Write(signs.bits >> i & 1);
  }

  const EncodeJob& job_;
  BandCoding band_;
  const uint8_t* in_;
  uint8_t* slot_;
  Slot layout_;
  uint8_t* columns_;  // Where the PairCodes will later be.
  bool missed_ = false;
};

}  // namespace j2k
