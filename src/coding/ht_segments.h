// The serial part of HT encoding: bit stuffing, MEL, termination, and the refinement passes (T.814 clause 7 reversed).
// On the device, a lane runs MEL, termination and refinement for a block.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/coding/group_masks.h"
#include "src/coding/ht_coding.h"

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
    PairCode code = codes[i];
    const uint32_t extensions = TakeExtensions(code.mel);
    mel.Encode(code.mel ^ 1U << TopBit(code.mel), TopBit(code.mel));
    vlc.Write(code.vlc ^ 1U << TopBit(code.vlc), TopBit(code.vlc));
    if (extensions != 1) vlc.Write(extensions ^ 1U << TopBit(extensions), TopBit(extensions));
  }
  const uint32_t vlc_bits = 8 * static_cast<uint32_t>(end - vlc.begin()) + vlc.open_bits();
  vlc.Close();
  CloseCleanup(slot, magsgn_end, mel, end, vlc_bits, coded);
}

// Codes bit-plane 0 in SigProp and MagRef.
template <class Word>
class RefinementEncoder {
 public:
  J2K_HOST_DEVICE RefinementEncoder(const EncodeJob& job, BandCoding band, uint8_t* arena)
      : job_(job),
        band_(band),
        arena_(arena),
        slot_(arena + job.slot),
        layout_(job),
        across_((job.width + 7U) / 8),
        groups_(reinterpret_cast<Group*>(slot_ + layout_.pairs)) {}

  // Gives the segment's size, or 0 if the block is better left to the cleanup: when that would have nothing to code, or
  // when these passes would not reach an integer sample.
  J2K_HOST_DEVICE uint32_t Run() {
    uint8_t* end = slot_ + layout_.size;
    BackwardWriter refinement(end);
    for (uint32_t y = 0; y < job_.height; y += 4) {
      for (uint32_t x = 0; x < job_.width; x += 8) groups_[y / 4 * across_ + x / 8] = Refine(x, y, refinement);
    }
    refinement.Close();
    if (refinement.begin() == end) return 0;

    ForwardWriter<false> propagation(slot_ + layout_.refinement);
    for (uint32_t y = 0; y < job_.height; y += 4) Propagate(y, propagation);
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
  struct alignas(16) Group {
    uint32_t significant;
    uint32_t odd;
    uint32_t negative;
  };

  // The bits of `mask` that `samples` marks, closed up.
  static J2K_HOST_DEVICE BitString Gather(uint32_t mask, uint32_t samples) {
    BitString bits;
    for (; samples != 0; samples &= samples - 1) bits.Add((mask & samples & (0 - samples)) != 0 ? 1 : 0, 1);
    return bits;
  }

  J2K_HOST_DEVICE Group Refine(uint32_t x, uint32_t y, BackwardWriter& out) const {
    Word values[4][8];
    LoadGroup(arena_, job_, x, y, values);
    Group group{};
    for (uint32_t row = 0; row < 4; ++row) {
      for (uint32_t column = 0; column < 8; ++column) {
        const Word magnitude = Quantize(values[row][column], job_.holds_floats(), band_.inverse_step);
        group.significant |= (magnitude > 1 ? 1U : 0U) << (4 * column + row);
        group.odd |= static_cast<uint32_t>(magnitude & 1) << (4 * column + row);
        group.negative |= SignOf(values[row][column]) << (4 * column + row);
      }
    }
    const BitString bits = Gather(group.odd, group.significant);
    out.Write(bits.bits, bits.count);
    return group;
  }

  // For a stripe. The signs of each four columns follow their bits.
  J2K_HOST_DEVICE void Propagate(uint32_t y, ForwardWriter<false>& out) {
    Group* stripe = groups_ + y / 4 * across_;
    const auto load = [&](uint32_t i) {
      if (i >= across_) return GroupColumn{};
      return GroupColumn{y > 0 ? (stripe - across_)[i].significant : 0, stripe[i].significant,
                         y + 4 < job_.height && !job_.causal ? stripe[across_ + i].significant : 0};
    };
    GroupScene scene{{}, load(0), {}};
    for (uint32_t i = 0; i < across_; ++i) {
      const Group group = stripe[i];
      const GroupColumn right = load(i + 1);
      scene.right = right.With(right.own);
      const uint32_t members = scene.Members(InsideMask(job_.width - 8 * i, job_.height - y), group.odd);
      const uint32_t fresh = members & group.odd;
      missed_ = missed_ || (group.odd & ~group.significant) != fresh;
      for (uint32_t half = 0xFFFF; half != 0 && members != 0; half <<= 16) {
        BitString bits = Gather(fresh, members & half);
        const BitString signs = Gather(group.negative, fresh & half);
        bits.Add(signs.bits, signs.count);
        for (uint32_t done = 0; done < bits.count; done += 7)
          out.Write(bits.bits >> done & 0x7F, std::min(bits.count - done, 7U));
      }
      stripe[i].significant = group.significant | fresh;
      scene = {scene.before.With(group.significant | fresh), right, {}};
    }
  }

  const EncodeJob& job_;
  BandCoding band_;
  const uint8_t* arena_;
  uint8_t* slot_;
  Slot layout_;
  uint32_t across_;
  Group* groups_;  // Where the PairCodes will later be.
  bool missed_ = false;
};

}  // namespace j2k
