// The three coding passes of the classic coder (T.800 annex D), for one lane's block.
#pragma once

#include "cuda/classic/groups.cuh"
#include "cuda/classic/mq_decoder.cuh"

namespace j2k::kernels {

class ClassicDecoder {
 public:
  J2K_DEVICE ClassicDecoder(uint8_t* arena, const BlockJob& job, const BundleGroups& groups,
                            const ClassicTables& tables, uint32_t* contexts)
      : arena_(arena), job_(job), groups_(groups), tables_(tables), mq_(arena, tables, contexts) {}

  J2K_DEVICE BlockFault Run() {
    ClearState();
    BlockFault fault = BlockFault::kNone;
    uint32_t segment_begin = job_.data;
    uint32_t next_length = job_.extra;
    for (uint32_t pass = 0; pass < job_.passes; ++pass) {
      const bool raw = IsRawPass(job_.style, pass);
      if (pass == 0 || (job_.style & style::kReset) != 0) mq_.ResetContexts();
      if (StartsSegment(job_.style, pass)) {
        const uint32_t length = HasSeveralSegments(job_.style) ? *At<uint32_t>(arena_, next_length) : job_.length;
        mq_.StartSegment(segment_begin, segment_begin + length, raw);
        segment_begin += length;
        next_length += 4;
      }
      plane_ = (pass + 2) / 3;
      if (pass % 3 == 0) {
        ForEachGroup([&](const Group& group) { return CleanUp(group); });
        if ((job_.style & style::kSegmentationSymbols) != 0 && DecodeUniform(4) != 0b1010 &&
            SegmentationSymbolBinds(pass, job_.passes, job_.plane)) {
          fault = BlockFault::kSegmentationSymbol;
        }
      } else if (pass % 3 == 1) {
        raw ? ForEachGroup([&](const Group& group) { return Propagate<true>(group); })
            : ForEachGroup([&](const Group& group) { return Propagate<false>(group); });
      } else {
        raw ? ForEachGroup([&](const Group& group) { return Refine<true>(group); })
            : ForEachGroup([&](const Group& group) { return Refine<false>(group); });
      }
    }
    return fault;
  }

 private:
  struct Group {
    uint32_t* words;
    const uint32_t* above;
    const uint32_t* below;
    uint32_t* bits;   // In the bit-plane in hand.
    uint32_t inside;  // The samples that the block has.
    bool has_left, has_right, has_above, has_below;
    Surroundings significant;
  };

  J2K_DEVICE void ClearState() {
#pragma unroll 1
    for (uint32_t group = 0; group < groups_.across * Stripes(job_.height); ++group) {
      uint32_t* words = groups_.StateOf(group);
      words[kSignificant] = words[kNegative] = words[kVisited] = words[kRefined] = groups_.Plane(group, 0) = 0;
    }
  }

  // `code` gives the group's significance after it.
  template <class Code>
  J2K_DEVICE void ForEachGroup(Code code) {
    for (uint32_t y = 0, first = 0; y < job_.height; y += 4, first += groups_.across) {
      const bool has_above = y > 0;
      const bool has_below = y + 4 < job_.height && (job_.style & style::kCausal) == 0;
      const uint32_t rows = StripeMask(8, job_.height - y);
      const auto load = [&](uint32_t group, int32_t ahead, bool exists) {
        return GroupColumn{exists && has_above ? groups_.StateOf(group - groups_.across)[ahead * kNextGroup] : 0,
                           exists ? groups_.StateOf(group)[ahead * kNextGroup] : 0,
                           exists && has_below ? groups_.StateOf(group + groups_.across)[ahead * kNextGroup] : 0};
      };
      GroupColumn left{};
      GroupColumn middle = load(first, 0, true);
      GroupColumn right = load(first, 1, job_.width > 8);
      uint32_t group = first;
      for (int32_t columns = job_.width; columns > 0; columns -= 8, ++group) {
        const GroupColumn ahead = load(group, 2, columns > 16);
        middle.own = code(Group{groups_.StateOf(group), groups_.StateOf(group - groups_.across),
                                groups_.StateOf(group + groups_.across), &groups_.Plane(group, plane_),
                                rows & LowBits(4 * columns), group != first, columns > 8, has_above, has_below,
                                Surroundings(left, middle, right)});
        left = middle;
        middle = right;
        right = ahead;
      }
    }
  }

  [[nodiscard]] static J2K_DEVICE Surroundings LoadSigns(const Group& group) {
    const uint32_t* signs = group.words + kNegative;
    return {{0, group.has_left ? signs[-kNextGroup] : 0, 0},
            {group.has_above ? group.above[kNegative] : 0, *signs, group.has_below ? group.below[kNegative] : 0},
            {0, group.has_right ? signs[kNextGroup] : 0, 0}};
  }

  [[nodiscard]] J2K_DEVICE uint32_t ZeroContext(uint32_t window) const {
    return tables_.zero_contexts[(window & kAllNeighbours) | OrientationBits(job_.orientation)];
  }

  J2K_DEVICE uint32_t DecodeSign(uint32_t significant, uint32_t negative) {
    const uint32_t entry =
        tables_.sign_contexts[(significant & kStraightNeighbours) | (negative & kStraightNeighbours) >> 1];
    return mq_.Decode(entry >> 1) ^ (entry & 1);
  }

  J2K_DEVICE uint32_t DecodeUniform(uint32_t count) {
    uint32_t value = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < count; ++i) value = 2 * value + mq_.DecodeUniform();
    return value;
  }

  template <bool kRaw>
  J2K_DEVICE uint32_t Propagate(Group group) {
    const uint32_t before = group.significant.own();
    const uint32_t open = group.inside & ~before;
    uint32_t members = open & group.significant.Neighboured();
    if (members != 0) {
      Surroundings negative = LoadSigns(group);
      mq_.TopUp<kRaw>();
      uint32_t waiting = members;
      do {
        const uint32_t sample = LowestBit(waiting);
        waiting &= waiting - 1;
        const uint32_t edge = Surroundings::EdgeOf(sample);
        const uint32_t window = group.significant.Window(sample, edge);
        if ((kRaw ? mq_.RawBit() : mq_.Decode(ZeroContext(window))) != 0) {
          negative.Set(sample, kRaw ? mq_.RawBit() : DecodeSign(window, negative.Window(sample, edge)));
          group.significant.Set(sample, 1);
          waiting |= LaterNeighbours(sample) & open;
          members |= waiting;
        }
      } while (waiting != 0);
      group.words[kSignificant] = group.significant.own();
      group.words[kNegative] = negative.own();
    }
    group.words[kVisited] = members;
    *group.bits = group.significant.own() & ~before;
    return group.significant.own();
  }

  template <bool kRaw>
  J2K_DEVICE uint32_t Refine(const Group& group) {
    const uint32_t significant = group.significant.own();
    if (significant == 0) return 0;
    uint32_t bits = *group.bits;
    const uint32_t refined = group.words[kRefined];
    mq_.TopUp<kRaw>();
    const uint32_t members = significant & ~bits;
    const uint32_t neighboured = group.significant.Neighboured();
    for (uint32_t waiting = members; waiting != 0;) {
      const uint32_t sample = waiting & (0 - waiting);
      waiting ^= sample;
      const uint32_t context = (refined & sample) != 0 ? 2 : ((neighboured & sample) != 0 ? 1 : 0);
      bits += sample * (kRaw ? mq_.RawBit() : mq_.Decode(kFirstRefinementContext + context));
    }
    *group.bits = bits;
    group.words[kRefined] = members;
    return significant;
  }

  J2K_DEVICE uint32_t CleanUp(Group group) {
    const uint32_t before = group.significant.own();
    uint32_t waiting = group.inside & ~before & ~group.words[kVisited];
    if (waiting == 0) return before;
    // The top sample of each column that is coded in run-length mode, unless the one before it becomes significant.
    uint32_t runs = waiting & ~group.significant.Neighboured();
    runs &= runs >> 2;
    runs &= runs >> 1 & kTopRow;
    if (runs == kTopRow && mq_.SkipZeros(kRunLengthContext, 8)) return before;
    Surroundings negative = LoadSigns(group);
    mq_.TopUp<false>();
    do {
      uint32_t sample = LowestBit(waiting);
      const bool run = (runs >> sample & 1) != 0;
      const uint32_t edge = Surroundings::EdgeOf(sample);
      const uint32_t window = group.significant.Window(sample, edge);
      if (mq_.Decode(run ? kRunLengthContext : ZeroContext(window)) != 0) {
        // The whole column of a run has no significant neighbour, so the top sample's window serves for any of them.
        if (run) sample += DecodeUniform(2);
        negative.Set(sample, DecodeSign(window, negative.Window(sample, edge)));
        group.significant.Set(sample, 1);
        runs &= ~(0x10U << (sample & ~3U));
      } else if (run) {
        sample += 3;
      }
      waiting &= ~1U << sample;
    } while (waiting != 0);
    const uint32_t after = group.significant.own();
    if (after != before) {
      group.words[kSignificant] = after;
      group.words[kNegative] = negative.own();
      atomicOr(group.bits, after & ~before);  // Only so that the lane need not wait for the word.
    }
    return after;
  }

  uint8_t* arena_;
  const BlockJob& job_;
  BundleGroups groups_;
  const ClassicTables& tables_;
  MqDecoder mq_;
  uint32_t plane_ = 0;  // Counted from the block's highest.
};

}  // namespace j2k::kernels
