// The three coding passes of the classic encoder (T.800 annex D). Both executors compile it; on the device a lane runs
// it for a block.
//
// An encoder knows what a pass will find. So the members and the contexts of a whole group are worked out at once, with
// bit operations on its masks, and the loop over samples has only the MQ coder to run.
#pragma once

#include <cstdint>

#include "src/coding/classic_planes.h"
#include "src/coding/mq_encoder.h"

namespace j2k {

// A number for each sample of a group, as a mask for each of its bits.
template <uint32_t kBits>
struct SlicedNumbers {
  // Gives `unit` times the sum of `first` and the number. `sample` is a mask with one bit set.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t Of(uint32_t sample, uint32_t first, uint32_t unit) const {
    uint32_t sum = first * unit;
    for (uint32_t i = 0; i < kBits; ++i) AddIfAny(bits[i], sample, unit << i, sum);
    return sum;
  }

  uint32_t bits[kBits];
};

// Which neighbours are significant when each sample's turn comes.
struct Neighbours {
  // Table D.1. A name that ends in n marks the samples with at least n such neighbours.
  [[nodiscard]] J2K_HOST_DEVICE SlicedNumbers<4> ZeroContexts(Orientation orientation) const {
    const bool swap = orientation == Orientation::kHL;
    const uint32_t h1 = swap ? n | s : w | e;
    const uint32_t h2 = swap ? n & s : w & e;
    const uint32_t v1 = swap ? w | e : n | s;
    const uint32_t v2 = swap ? w & e : n & s;
    const uint32_t d1 = nw | ne | sw | se;
    const uint32_t d2 = (nw & ne) | (sw & se) | ((nw | ne) & (sw | se));
    const auto choose = [](uint32_t mask, uint32_t ones, uint32_t zeros) { return (mask & ones) | (~mask & zeros); };
    if (orientation != Orientation::kHH) {
      return {{~h2 & choose(h1, v1 | ~d1, choose(v1, ~v2, d1 & ~d2)), ~h2 & choose(h1, v1 | d1, choose(v1, ~v2, d2)),
               ~h2 & (h1 | v2), h2}};
    }
    const uint32_t d3 = (nw & ne & (sw | se)) | (sw & se & (nw | ne));
    const uint32_t s1 = h1 | v1;
    const uint32_t s2 = h2 | v2 | (h1 & v1);
    return {{~d3 & choose(d2, s1, d1 ^ (s1 & ~s2)), ~d3 & (d2 | choose(d1, ~s1, s2)), ~d3 & (d2 | (d1 & s1)), d3}};
  }

  // Tables D.2 and D.3, with the five contexts in another order. Gives the symbols that stand for the signs.
  J2K_HOST_DEVICE uint32_t SignContexts(uint32_t left, const MaskRows& negative, uint32_t right,
                                        SlicedNumbers<3>& contexts) const {
    const uint32_t west = West(negative.own, left);
    const uint32_t east = East(negative.own, right);
    const uint32_t h_minus = (w & west) | (e & east);
    const uint32_t v_minus = (n & negative.north) | (s & negative.south);
    const uint32_t h = h_minus ^ ((w & ~west) | (e & ~east));
    const uint32_t v = v_minus ^ ((n & ~negative.north) | (s & ~negative.south));
    const uint32_t opposed = h & v & (h_minus ^ v_minus);
    contexts = {{v ^ opposed, h ^ opposed, opposed}};
    return negative.own ^ ((h & h_minus) | (~h & v & v_minus));
  }

  uint32_t n, s, w, e, nw, ne, sw, se;
};

// kLanes as for GroupStore, and kStride as for MqEncoder.
template <uint32_t kLanes, uint32_t kStride>
class ClassicEncoder {
 public:
  // The store has the block's `planes`, above its fraction planes.
  J2K_HOST_DEVICE ClassicEncoder(uint8_t* arena, const EncodeJob& job, float weight, uint32_t planes,
                                 const GroupStore<kLanes>& store, const MqTable& table, uint32_t* contexts)
      : arena_(arena),
        job_(job),
        weight_(weight),
        planes_(planes),
        store_(store),
        mq_(table, contexts, reinterpret_cast<uint32_t*>(arena + job.slot + ClassicSlot(job).words),
            ClassicSlot(job).word_count) {}

  // Steps count down to 0, which is the cleanup of bit-plane 0. Those that the block has no pass for do nothing.
  J2K_HOST_DEVICE void Step(uint32_t step) {
    const uint32_t pass = 3 * planes_ - 3 - step;
    const uint32_t passes = PassesOf(job_, planes_);
    if (pass >= passes) return;
    const bool raw = IsRawPass(job_.style, pass);
    if (pass == 0 || (job_.style & style::kReset) != 0) mq_.ResetContexts();
    if (StartsSegment(job_.style, pass)) mq_.StartSegment(raw);
    plane_ = step / 3 + FractionPlanes(job_);
    gain_ = 0;
    if (step % 3 == 0) {
      ForEachGroup<&ClassicEncoder::CleanUp>();
      for (uint32_t i = (job_.style & style::kSegmentationSymbols) != 0 ? 0 : 4; i < 4; ++i)
        mq_.EncodeUniform(i % 2 == 0);
    } else if (step % 3 == 2) {
      raw ? ForEachGroup<&ClassicEncoder::Propagate<true>>() : ForEachGroup<&ClassicEncoder::Propagate<false>>();
    } else {
      raw ? ForEachGroup<&ClassicEncoder::Refine<true>>() : ForEachGroup<&ClassicEncoder::Refine<false>>();
    }
    const auto unit = static_cast<float>(uint64_t{1} << step / 3);
    reinterpret_cast<PassRecord*>(arena_ + job_.slot + ClassicSlot(job_).records)[pass] =
        mq_.Record(raw, weight_ / kGainUnit * unit * unit * static_cast<float>(gain_));
    if (pass + 1 == passes || StartsSegment(job_.style, pass + 1))
      mq_.EndSegment(raw, (job_.style & style::kPredictable) != 0);
  }

  // After the last step of a block that has any.
  J2K_HOST_DEVICE void Finish(CodedBlock& coded) {
    if (!mq_.Close()) {
      coded.overflow = true;
      return;
    }
    SegmentFinisher finisher(job_, arena_, PassesOf(job_, planes_));
    const PassList list(job_, arena_ + job_.list);
    coded.front = static_cast<uint16_t>(finisher.Run(job_.listed ? list.ends : nullptr));
    if (job_.listed) finisher.FindSlopes(list);
  }

 private:
  // How many bit-planes below a pass count for its gain. A picture that was lossy before has its coefficients in the
  // middle of a step, and with few bits the passes beyond that step would seem to gain while they lose.
  static constexpr uint32_t kGainBits = 12;
  static constexpr int32_t kGainUnit = 2 << kGainBits;

  static constexpr uint32_t kContextPitch = MqEncoder<kStride>::kContextPitch;

  struct Group : GroupScene {
    uint32_t number;
    uint32_t inside;  // The samples that the block has.
    uint32_t bits;    // In the bit-plane in hand.
    uint32_t visited;
    bool has_left, has_right, has_above, has_below;

    [[nodiscard]] J2K_HOST_DEVICE Neighbours Around(uint32_t after) const {
      const MaskRows old = before.With(before.own);
      const MaskRows now = before.With(after);
      return {now.north,
              old.south,
              West(now.own, left.own),
              East(old.own, right.own),
              West(now.north, left.north),
              East(old.north, right.north),
              West(now.south, left.south),
              East(old.south, right.south)};
    }
  };

  // Asks for the words that kCode loads only if the group has work for it.
  template <uint32_t (ClassicEncoder::*kCode)(const Group&)>
  J2K_HOST_DEVICE void PrefetchFor(uint32_t group, bool has_above, bool has_below) const {
    if (kCode == &ClassicEncoder::Refine<false>) return PrefetchNear(&store_.State(group, kRefinedWord));
    PrefetchNear(&store_.State(std::min(group + 1, store_.count - 1), kNegativeWord));
    if (has_above) PrefetchNear(&store_.State(group - store_.across, kNegativeWord));
    if (has_below) PrefetchNear(&store_.State(group + store_.across, kNegativeWord));
  }

  // kCode gives the group's significance after it. What it needs of a group is loaded one group ahead.
  template <uint32_t (ClassicEncoder::*kCode)(const Group&)>
  J2K_HOST_DEVICE void ForEachGroup() {
    for (uint32_t y = 0, first = 0; y < job_.height; y += 4, first += store_.across) {
      const bool has_above = y > 0;
      const bool has_below = y + 4 < job_.height && (job_.style & style::kCausal) == 0;
      const auto load = [&](uint32_t group, bool exists) {
        return GroupColumn{exists && has_above ? store_.State(group - store_.across, kSignificantWord) : 0,
                           exists ? store_.State(group, kSignificantWord) : 0,
                           exists && has_below ? store_.State(group + store_.across, kSignificantWord) : 0};
      };
      MaskRows left;
      GroupColumn middle = load(first, true);
      GroupColumn right = load(first + 1, job_.width > 8);
      uint32_t bits = store_.Plane(first, plane_);
      uint32_t visited = store_.State(first, kVisitedWord);
      uint32_t group = first;
      for (int32_t columns = job_.width; columns > 0; columns -= 8, ++group) {
        const GroupColumn ahead = load(group + 2, columns > 16);
        const uint32_t next_bits = columns > 8 ? store_.Plane(group + 1, plane_) : 0;
        const uint32_t next_visited = columns > 8 ? store_.State(group + 1, kVisitedWord) : 0;
        if (columns > 8) PrefetchFor<kCode>(group + 1, has_above, has_below);
        left = middle.With((this->*kCode)({{left, middle, right.With(right.own)},
                                           group,
                                           InsideMask(columns, job_.height - y),
                                           bits,
                                           visited,
                                           group != first,
                                           columns > 8,
                                           has_above,
                                           has_below}));
        middle = right;
        right = ahead;
        bits = next_bits;
        visited = next_visited;
      }
    }
  }

  // Adds `quarters` and `per_f` times what lies below the bit-plane, f, of its squared unit. A sample that becomes
  // significant at 1 + f gains 3 f + 3/4; one that is refined gains f - 1/4, with 1 - f for f if its bit is 0.
  J2K_HOST_DEVICE void AddGain(uint32_t group, uint32_t samples, uint32_t flipped, int32_t quarters, int32_t per_f) {
    if (!job_.listed) return;
    const uint32_t bits = std::min(std::max(plane_, 3U), uint32_t{kGainBits});
    int32_t sum = 0;
    for (uint32_t i = 1; i <= bits; ++i)
      sum = 2 * sum + Count(samples & ((plane_ >= i ? store_.Plane(group, plane_ - i) : 0) ^ flipped));
    gain_ += quarters * (kGainUnit / 4) * Count(samples) + per_f * ((2 * sum + Count(samples)) << (kGainBits - bits));
  }

  static J2K_HOST_DEVICE int32_t Count(uint32_t mask) {
#ifdef __CUDA_ARCH__
    return __popc(mask);
#else
    return __builtin_popcount(mask);
#endif
  }

  // Codes the samples in `waiting`, of which the `fresh` ones become significant. Each of `runs` stands for its column
  // down to itself, or if it is not fresh, for the whole column.
  template <bool kRaw>
  J2K_HOST_DEVICE uint32_t CodeSignificance(const Group& group, uint32_t waiting, uint32_t fresh, uint32_t runs) {
    const uint32_t after = group.before.own | fresh;
    const Neighbours neighbours = group.Around(after);
    SlicedNumbers<4> zero_contexts = neighbours.ZeroContexts(job_.orientation);
    static_assert(kRunContext == 0b1001);
    zero_contexts.bits[0] |= runs;
    zero_contexts.bits[3] |= runs;
    SlicedNumbers<3> sign_contexts{};
    uint32_t signs = 0;
    if (fresh != 0) {
      const auto negative = [&](bool exists, uint32_t number) {
        return exists ? store_.State(number, kNegativeWord) : 0;
      };
      signs = negative(true, group.number);
      if constexpr (!kRaw) {
        signs = neighbours.SignContexts(negative(group.has_left, group.number - 1),
                                        {negative(group.has_above, group.number - store_.across), signs,
                                         negative(group.has_below, group.number + store_.across)},
                                        negative(group.has_right, group.number + 1), sign_contexts);
      }
      AddGain(group.number, fresh, 0, 3, 3);
      store_.State(group.number, kSignificantWord) = after;
    }
    do {
      const uint32_t sample = waiting & (0 - waiting);
      waiting -= sample;
      const bool one = (fresh & sample) != 0;
      kRaw ? mq_.RawBit(one) : mq_.Encode(zero_contexts.Of(sample, 0, kContextPitch), one);
      if (one) {
        if ((runs & sample) != 0) {
          mq_.EncodeUniform((sample & 0xCCCCCCCC) != 0);
          mq_.EncodeUniform((sample & 0xAAAAAAAA) != 0);
        }
        const bool sign = (signs & sample) != 0;
        kRaw ? mq_.RawBit(sign) : mq_.Encode(sign_contexts.Of(sample, kSignContexts, kContextPitch), sign);
      }
    } while (waiting != 0);
    return after;
  }

  template <bool kRaw>
  J2K_HOST_DEVICE uint32_t Propagate(const Group& group) {
    const uint32_t members = group.Members(group.inside, group.bits);
    store_.State(group.number, kVisitedWord) = members;
    return members != 0 ? CodeSignificance<kRaw>(group, members, members & group.bits, 0) : group.before.own;
  }

  template <bool kRaw>
  J2K_HOST_DEVICE uint32_t Refine(const Group& group) {
    const uint32_t members = group.before.own & ~group.visited;
    if (members == 0) return group.before.own;
    uint32_t& refined = store_.State(group.number, kRefinedWord);
    const SlicedNumbers<2> contexts{{group.Neighboured(group.before.own) & ~refined, refined}};
    refined = members;
    AddGain(group.number, members, ~group.bits, -1, 1);
    for (uint32_t waiting = members; waiting != 0;) {
      const uint32_t sample = waiting & (0 - waiting);
      waiting -= sample;
      const bool one = (group.bits & sample) != 0;
      kRaw ? mq_.RawBit(one) : mq_.Encode(contexts.Of(sample, kRefinementContexts, kContextPitch), one);
    }
    return group.before.own;
  }

  J2K_HOST_DEVICE uint32_t CleanUp(const Group& group) {
    const uint32_t members = group.inside & ~group.before.own & ~group.visited;
    if (members == 0) return group.before.own;
    const uint32_t fresh = members & group.bits;
    uint32_t tops = members & ~group.Neighboured(group.before.own | fresh);  // Of the columns in run-length mode.
    tops &= tops >> 2;
    tops &= tops >> 1 & kTopRow;
    if (tops == kTopRow && fresh == 0 && mq_.SkipZeros(kRunContext, 8)) return group.before.own;
    uint32_t onwards = fresh | (fresh << 1 & ~kTopRow);  // From each column's first fresh sample.
    onwards |= onwards << 2 & 0xCCCCCCCC;
    const uint32_t empty = tops & ~(onwards >> 3);
    const uint32_t columns = 15 * tops;
    return CodeSignificance<false>(group, (members & ~columns) | (onwards & columns) | empty, fresh,
                                   (onwards & ~(onwards << 1 & ~kTopRow) & columns) | empty);
  }

  uint8_t* arena_;
  const EncodeJob& job_;
  float weight_;
  uint32_t planes_;
  GroupStore<kLanes> store_;
  MqEncoder<kStride> mq_;
  uint32_t plane_ = 0;  // In the store.
  int32_t gain_ = 0;
};

}  // namespace j2k
