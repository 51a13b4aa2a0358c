// FinishCleanup in two steps. A whole warp joins a block's PairCodes into two strings of bits, and stuffs MagSgn and
// VLC 128 bytes at a time. MEL is serial, and is left to one lane.
#pragma once

#include "cuda/ht/team.cuh"
#include "src/coding/ht_segments.h"

namespace j2k::kernels {

// A block of 5 x 819 has the most pairs of quads. A pair has up to 2 MEL symbols but in the first row.
inline constexpr uint32_t kMostPairs = 2 * 410;

template <class Word>
struct alignas(16) JoinedCodes {
  static constexpr uint32_t kPairBits = kIsWide<Word> ? 38 : 30;  // A pair has up to so many VLC bits.

  uint32_t vlc[kMostPairs * kPairBits / 32 + 8 + (kIsWide<Word> ? 3 : 0)];  // They make whole vectors.
  uint32_t mel[64];
};

// Inserts a 0 at each bit that `rule(bytes before, bytes)` marks in `count` bits, which go on as `padding`. It passes
// each word to `store(index, word)`, and gives the new count. A word is read before any that lies as far on is stored.
template <class Rule, class Store>
J2K_DEVICE uint32_t Stuff(const uint32_t* in, uint32_t count, uint32_t padding, Rule rule, Store store) {
  uint32_t stuffed = 0;
  uint32_t last = 0;  // Of the step before.
  for (uint32_t first = 32 * Lane(); first - 32 * Lane() < count + stuffed; first += 32 * kWarpSize) {
    const uint32_t position = first - stuffed;
    uint32_t word = padding;
    if (position < count) {
      word = Blend(LowBits(count - position), __funnelshift_r(in[position / 32], in[position / 32 + 1], position),
                   padding);
    }
    for (uint32_t settled = 0;;) {
      const uint32_t left = __shfl_sync(kAllLanes, Lane() == kWarpSize - 1 ? last : word, static_cast<int>(Lane()) - 1);
      const uint32_t marks = rule(__funnelshift_l(left, word, 8), word) & ~settled;
      const uint32_t next = marks != 0 ? first + LowestBit(marks) : ~0U;
      const uint32_t lanes = __ballot_sync(kAllLanes, next < count + stuffed + 7);
      if (lanes == 0) break;
      const uint32_t place = __shfl_sync(kAllLanes, next, static_cast<int>(LowestBit(lanes)));
      settled = LowBits(max(place + 1, first) - first);
      word = Blend(settled, word & LowBits(max(place, first) - first), __funnelshift_l(left, word, 1));
      ++stuffed;
    }
    last = word;
    if (first < count + stuffed) store(first / 32, word);
  }
  __syncwarp();
  return count + stuffed;
}

// The second string's closing 1 closes both.
J2K_DEVICE uint64_t Joined(uint32_t first, uint32_t second) { return (uint64_t{second - 1} << TopBit(first)) + first; }

// Gives the numbers of VLC bits and, in the upper half, of MEL symbols. VLC begins with 12 ones in place of Scup.
template <class Word>
J2K_DEVICE uint32_t JoinCodes(const PairCode* codes, uint32_t pairs, JoinedCodes<Word>& joined) {
  static_assert(sizeof(joined.vlc) % sizeof(uint4) == 0);
  const auto load = [&](uint32_t i) {
    return i < pairs ? __ldg(reinterpret_cast<const uint4*>(codes + i)) : make_uint4(1, 1, 1, 1);
  };
  uint4 next = load(2 * Lane());
  for (uint32_t i = Lane(); 4 * i < pairs * JoinedCodes<Word>::kPairBits / 32 + 8; i += kWarpSize)
    reinterpret_cast<uint4*>(joined.vlc)[i] = make_uint4(i == 0 ? 0xFFF : 0, 0, 0, 0);
  joined.mel[Lane()] = joined.mel[Lane() + kWarpSize] = 0;
  __syncwarp();
  uint32_t counts = 12;
  for (uint32_t i = 2 * Lane(); i - 2 * Lane() < pairs; i += 2 * kWarpSize) {
    uint4 two = next;
    next = load(i + 2 * kWarpSize);
    if (i + 1 >= pairs) two.z = two.w = 1;
    // Two wide codes with their extensions can pass 64 bits, so there the second is added apart from the first.
    uint32_t extensions[2] = {1, 1};
    if constexpr (kIsWide<Word>) {
      extensions[0] = TakeExtensions(two.y);
      extensions[1] = TakeExtensions(two.w);
    }
    const uint32_t next_bits = kIsWide<Word> ? extensions[0] : two.z;
    const uint64_t vlc = Joined(two.x, next_bits);
    const uint32_t mel = ((two.w - 1) << TopBit(two.y)) + two.y;
    const uint32_t vlc_count = TopBit(two.x) + TopBit(next_bits);
    const uint32_t later_count = kIsWide<Word> ? TopBit(two.z) + TopBit(extensions[1]) : 0;
    uint32_t total = 0;
    const uint32_t places = counts + Team{kWarpSize, Lane()}.Scan(vlc_count + later_count + (TopBit(mel) << 16), total);
    counts += total;
    const auto add = [](uint32_t* words, uint32_t place, uint64_t bits) {
      if (bits == 0) return;
      const auto low = static_cast<uint32_t>(bits);
      const auto high = static_cast<uint32_t>(bits >> 32);
      atomicOr(words + place / 32, low << place % 32);
      atomicOr(words + place / 32 + 1, __funnelshift_l(low, high, place));
      if (high != 0) atomicOr(words + place / 32 + 2, __funnelshift_l(high, 0U, place));
    };
    add(joined.vlc, places & 0xFFFF, vlc ^ uint64_t{1} << vlc_count);
    if constexpr (kIsWide<Word>)
      add(joined.vlc, (places & 0xFFFF) + vlc_count, Joined(two.z, extensions[1]) ^ uint64_t{1} << later_count);
    add(joined.mel, places >> 16, mel ^ 1U << TopBit(mel));
  }
  __syncwarp();
  return counts;
}

// What the first step leaves in place of the PairCodes. Only as many words of `mel` exist as its symbols need.
struct OpenSegment {
  uint32_t magsgn_bits;  // With those that are stuffed. 0 for a block of zeros, which has no other field.
  uint32_t vlc_bits;
  uint32_t mel_symbols;
  uint32_t mel[64];
};

template <class Word>
J2K_DEVICE void StuffSegment(const EncodeJob& job, uint8_t* arena, JoinedCodes<Word>& joined) {
  const Slot layout(job);
  uint8_t* slot = arena + job.slot;
  uint8_t* end = slot + layout.pairs;
  auto* open = reinterpret_cast<OpenSegment*>(end);
  auto* words = reinterpret_cast<uint32_t*>(slot);
  const uint32_t magsgn_bits = words[0];
  if (magsgn_bits == 0) {
    if (Lane() == 0) open->magsgn_bits = 0;
    return;
  }
  const uint32_t counts =
      JoinCodes(reinterpret_cast<PairCode*>(end), layout.pair_pitch * ((job.height + 1U) / 2), joined);
  const uint32_t stuffed_bits = Stuff(
      words + layout.magsgn / 4, magsgn_bits, ~0U, [](uint32_t before, uint32_t) { return FullBytes(before); },
      [&](uint32_t index, uint32_t word) { words[index] = word; });
  const uint32_t vlc_bits = Stuff(joined.vlc, counts & 0xFFFF, 0, BackwardStuffing, [&](uint32_t index, uint32_t word) {
    *(reinterpret_cast<uint32_t*>(end) - 1 - index) = Permute(word, 0, 0x0123);
  });
  for (uint32_t i = Lane(); 32 * i < counts >> 16; i += kWarpSize) open->mel[i] = joined.mel[i];
  if (Lane() != 0) return;
  open->magsgn_bits = stuffed_bits;
  open->vlc_bits = vlc_bits;
  open->mel_symbols = counts >> 16;
}

J2K_DEVICE void CloseSegment(const EncodeJob& job, uint8_t* arena, CodedBlock& coded) {
  uint8_t* slot = arena + job.slot;
  uint8_t* end = slot + Slot(job).pairs;
  const auto* open = reinterpret_cast<const OpenSegment*>(end);
  if (open->magsgn_bits == 0) {
    coded.front = coded.back = 0;
    return;
  }
  uint8_t* magsgn_end = slot + (open->magsgn_bits + 7) / 8;
  if (magsgn_end[-1] == 0xFF) --magsgn_end;  // The decoder supplies it.
  MelWriter mel(magsgn_end);
  const uint32_t symbols = open->mel_symbols;
  for (uint32_t done = 0; done < symbols; done += 32)
    mel.Encode(__ldg(open->mel + done / 32), min(symbols - done, 32U));
  CloseCleanup(slot, magsgn_end, mel, end, open->vlc_bits, coded);
}

}  // namespace j2k::kernels
