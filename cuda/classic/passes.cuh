// The three coding passes of the classic coder (T.800 annex D), for one lane's block.
#pragma once

#include "cuda/classic/groups.cuh"
#include "cuda/classic/mq_decoder.cuh"

namespace j2k::kernels {

// The uniform context has no state to keep.
inline constexpr int kKeptContexts = kUniformContext;

// With `kLooksAhead`, the context for the next sample's significance is found while a decision is taken, as if that
// were a 0, and again if it was not. That takes more instructions, and less time where a warp has the card's attention.
template <bool kLooksAhead>
class ClassicDecoder {
 public:
  // `job` stays in global memory, to spare registers. `contexts` is the lane's first.
  J2K_DEVICE ClassicDecoder(const uint8_t* home, const BlockJob& job, const BundleGroups& groups,
                            const ClassicTables& tables, uint32_t* contexts)
      : job_(job),
        groups_(groups),
        tables_(tables),
        contexts_(contexts),
        mq_(home, tables),
        orientation_(OrientationBits(job.orientation)) {}

  J2K_DEVICE BlockFault Run() {
    ClearState();
    BlockFault fault = BlockFault::kNone;
    uint32_t segment_begin = job_.data;
    uint32_t next_length = job_.extra;
    for (uint32_t pass = 0; pass < job_.passes; ++pass) {
      const bool raw = IsRawPass(job_.style, pass);
      if (pass == 0 || (job_.style & style::kReset) != 0) ResetContexts();
      if (StartsSegment(job_.style, pass)) {
        const uint32_t length = HasSeveralSegments(job_.style) ? *At<uint32_t>(groups_.base, next_length) : job_.length;
        mq_.StartSegment(segment_begin, segment_begin + length, raw);
        segment_begin += length;
        next_length += 4;
      }
      plane_ = (pass + 2) / 3;
      if (pass % 3 == 0) {
        ForEachGroup<&ClassicDecoder::CleanUp>();
        if ((job_.style & style::kSegmentationSymbols) != 0 && DecodeSegmentationSymbol() != 0b1010 &&
            SegmentationSymbolBinds(pass, job_.passes, job_.plane)) {
          fault = BlockFault::kSegmentationSymbol;
        }
      } else if (pass % 3 == 1) {
        raw ? ForEachGroup<&ClassicDecoder::Propagate<true>>() : ForEachGroup<&ClassicDecoder::Propagate<false>>();
      } else {
        raw ? ForEachGroup<&ClassicDecoder::Refine<true>>() : ForEachGroup<&ClassicDecoder::Refine<false>>();
      }
    }
    return fault;
  }

 private:
  // What earlier passes of the bit-plane, and of those before it, have left for a group.
  struct History {
    uint32_t visited;
    uint32_t refined;
    uint32_t bits;
  };

  struct Group {
    uint32_t* words;
    uint32_t* bits;   // In the bit-plane in hand.
    uint32_t inside;  // The samples that the block has.
    Neighbourhood significant;
    Neighbourhood negative;  // It means nothing where samples are not significant.
    History history;
  };

  [[nodiscard]] J2K_DEVICE uint32_t& Context(uint32_t number) const {
    return *At<uint32_t>(contexts_, number * kContextPitch);
  }

  J2K_DEVICE void ResetContexts() {
#pragma unroll
    for (int i = 0; i < kKeptContexts; ++i) Context(i) = InitialContextWord(i);
  }

  J2K_DEVICE void ClearState() {
#pragma unroll 1
    for (uint32_t group = 0; group < groups_.across * Stripes(job_.height); ++group) {
      uint32_t* words = groups_.StateOf(group);
      words[kSignificant] = words[kNegative] = words[kVisited] = words[kRefined] = groups_.Plane(group, 0) = 0;
    }
  }

  // kCode updates the group's own masks. All that it reads was asked of the memory a group earlier, and the compiler
  // drops the loads that a pass has no use for.
  template <void (ClassicDecoder::*kCode)(Group&)>
  J2K_DEVICE void ForEachGroup() {
    const auto stripe = static_cast<int32_t>(groups_.across) * kNextGroup;
    for (uint32_t y = 0, first = 0; y < job_.height; y += 4, first += groups_.across) {
      const int32_t width = job_.width;
      const bool has_above = y > 0;
      const bool has_below = y + 4 < job_.height && (job_.style & style::kCausal) == 0;
      const int32_t up = has_above ? -stripe : 0;
      const int32_t down = has_below ? stripe : 0;
      const uint32_t edges = (has_above ? kLastRow : 0) | (has_below ? kFirstRow : 0);
      const uint32_t rows = (0xF0U >> min(job_.height - y, 4U) & 15) * kLastRow;
      Group group{groups_.StateOf(first), &groups_.Plane(first, plane_), 0, {}, {}, {}};
      const auto load = [&](int32_t word) {
        return GroupColumn{(group.words + up)[word], group.words[word], (group.words + down)[word]};
      };
      const auto load_history = [&](int32_t ahead) {
        return History{group.words[ahead * kNextGroup + kVisited], group.words[ahead * kNextGroup + kRefined],
                       group.bits[ahead * kWarpSize]};
      };
      GroupColumn significant = load(kSignificant);
      GroupColumn negative = load(kNegative);
      const auto take_next = [&](bool exists) {
        const auto slide = [](Neighbourhood& n, EdgedMask next) { n = {n.middle, n.right, next}; };
        slide(group.significant, {exists ? significant.own : 0,
                                  Blend(kLastRow, significant.above, significant.below) & (exists ? edges : 0)});
        slide(group.negative, {negative.own, Blend(kLastRow, negative.above, negative.below)});
      };
      History history = load_history(0);
      take_next(true);
      if (width > 8) {
        significant = load(kNextGroup + kSignificant);
        negative = load(kNextGroup + kNegative);
      }
      for (int32_t columns = width; columns > 0; columns -= 8) {
        take_next(columns > 8);
        group.history = history;
        if (columns > 8) history = load_history(1);
        if (columns > 16) {
          significant = load(2 * kNextGroup + kSignificant);
          negative = load(2 * kNextGroup + kNegative);
        }
        group.inside = rows & __funnelshift_rc(0U, ~0U, 4 * columns);
        (this->*kCode)(group);
        group.words += kNextGroup;
        group.bits += kWarpSize;
      }
    }
  }

  J2K_DEVICE uint32_t DecodeSegmentationSymbol() {
    mq_.Need<false>(4 * MqDecoder::kUniformShift);
    uint32_t symbol = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < 4; ++i) symbol = 2 * symbol + (mq_.DecodeUniform() ? 1 : 0);
    return symbol;
  }

  template <bool kRaw>
  J2K_DEVICE uint32_t Decide(uint32_t word, uint32_t& context) {
    return kRaw ? mq_.RawBit() : mq_.Decode(word, context);
  }

  [[nodiscard]] J2K_DEVICE uint32_t SignEntry(uint32_t significant, uint32_t negative) const {
    return *At<const uint16_t>(tables_.sign_contexts,
                               (significant & kStraightNeighbours) + 2 * (negative & kStraightNeighbours));
  }

  // The sample whose turn it is. Refinement needs only its bit and its context.
  struct Candidate {
    uint32_t number = 0;
    uint32_t bit;  // It is 0 if there was none.
    uint32_t window = 0;
    uint32_t* context;
  };

  // `runs` has the columns that are in run-length mode.
  [[nodiscard]] J2K_DEVICE Candidate FirstOf(uint32_t waiting, const Windows<true>& significant, uint32_t runs) const {
    const uint32_t number = TopBitOrNone(waiting);
    const uint32_t bit = Bit(number);
    const uint32_t window = significant.Of(number);
    const uint32_t context = tables_.zero_contexts[(window & kAllNeighbours) | orientation_];
    return {number, bit, window, &Context((runs & bit) != 0 ? kRunLengthContext : context)};
  }

  // Decodes the significance and the signs of the samples in `waiting`, and of those that come to wait as others become
  // significant. `joining(number)` gives these, and may take columns out of `runs`.
  template <bool kRaw, class Joining>
  J2K_DEVICE void DecodeSignificance(Group& group, uint32_t waiting, const uint32_t& runs, Joining joining) {
    Windows<true> significant(group.significant);
    Windows<false> negative(group.negative);
    Candidate next = FirstOf(waiting, significant, runs);
    Repeat<kRaw>(waiting, [&] {
      Candidate sample = kLooksAhead ? next : FirstOf(waiting, significant, runs);
      const uint32_t word = *sample.context;
      waiting -= sample.bit;
      if (kLooksAhead) next = FirstOf(waiting, significant, runs);
      if ((Decide<kRaw>(word, *sample.context) & kDecisionBit) == 0) return;
      mq_.Need<kRaw>(2 * MqDecoder::kUniformShift);
      // The whole column of a run has no significant neighbour, so its first sample's window serves for any of them.
      if ((runs & sample.bit) != 0) {
        if (mq_.DecodeUniform()) sample.number -= 2;
        if (mq_.DecodeUniform()) sample.number -= 1;
      }
      const uint32_t sign = SignEntry(sample.window, negative.Of(sample.number));
      uint32_t& sign_context = *At<uint32_t>(contexts_, sign & ~kDecisionBit);
      significant.Add(Bit(sample.number));
      waiting |= joining(sample.number);
      if (kLooksAhead) next = FirstOf(waiting, significant, runs);
      if (((Decide<kRaw>(sign_context, sign_context) ^ (kRaw ? 0 : sign)) & kDecisionBit) != 0)
        negative.Add(Bit(sample.number));
    });
    group.words[kSignificant] = group.significant.middle.own = significant.own();
    group.words[kNegative] = group.negative.middle.own = negative.own();
  }

  // Calls `step` until it has emptied `waiting`. A lane that runs out of code waits for the others, and those that did
  // then fetch together.
  template <bool kRaw, class Step>
  J2K_DEVICE void Repeat(const uint32_t& waiting, Step step) {
    do {
      mq_.TopUp<kRaw>();
      do {
        step();
      } while (waiting != 0 && mq_.ready());
    } while (waiting != 0);
  }

  template <bool kRaw>
  J2K_DEVICE void Propagate(Group& group) {
    const uint32_t before = group.significant.middle.own;
    const uint32_t open = group.inside & ~before;
    uint32_t members = open & group.significant.Neighboured();
    if (members != 0) {
      DecodeSignificance<kRaw>(group, members, 0, [&](uint32_t number) {
        const uint32_t joining = tables_.later_neighbours[number] & open;
        members |= joining;
        return joining;
      });
    }
    group.words[kVisited] = members;
    *group.bits = group.significant.middle.own & ~before;
  }

  template <bool kRaw>
  J2K_DEVICE void Refine(Group& group) {
    uint32_t bits = group.history.bits;
    const uint32_t members = group.significant.middle.own & ~bits;
    if (members == 0) return;
    const uint32_t not_first = group.significant.Neighboured() | group.history.refined;
    uint32_t waiting = members;
    const auto first_waiting = [&] {
      const uint32_t bit = Bit(TopBitOrNone(waiting));
      uint32_t offset = kFirstRefinementContext * kContextPitch;
      AddIfAny(not_first, bit, kContextPitch, offset);
      AddIfAny(group.history.refined, bit, kContextPitch, offset);
      return Candidate{.bit = bit, .context = At<uint32_t>(contexts_, offset)};
    };
    Candidate next = first_waiting();
    Repeat<kRaw>(waiting, [&] {
      const Candidate sample = next;
      const uint32_t word = *sample.context;
      waiting -= sample.bit;
      next = first_waiting();
      AddIfAny(Decide<kRaw>(word, *sample.context), kDecisionBit, sample.bit, bits);
    });
    *group.bits = bits;
    group.words[kRefined] = members;
  }

  J2K_DEVICE void CleanUp(Group& group) {
    const uint32_t before = group.significant.middle.own;
    uint32_t waiting = group.inside & ~before & ~group.history.visited;
    if (waiting == 0) return;
    uint32_t runs = waiting & ~group.significant.Neighboured();
    runs &= runs >> 2;
    runs &= runs >> 1 & kLastRow;
    if (runs == kLastRow && mq_.ready() && mq_.SkipZeros(Context(kRunLengthContext), 8)) return;
    // A column in run-length mode waits only with its first sample. It leaves that mode when a sample in it or in the
    // column before becomes significant.
    waiting -= 7 * runs;
    runs *= 15;
    DecodeSignificance<false>(group, waiting, runs, [&](uint32_t number) {
      const uint32_t joining = tables_.later_nearby[number] & runs;
      runs -= joining;
      return joining;
    });
    const uint32_t fresh = group.significant.middle.own & ~before;
    if (fresh != 0) *group.bits = group.history.bits | fresh;
  }

  const BlockJob& job_;
  BundleGroups groups_;
  const ClassicTables& tables_;
  uint32_t* contexts_;
  MqDecoder mq_;
  uint32_t orientation_;
  uint32_t plane_ = 0;  // Counted from the block's highest.
};

}  // namespace j2k::kernels
