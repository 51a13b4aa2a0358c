// The HT cleanup pass (T.814 7.3), a row of quads at a time. MEL and VLC are a chain of table lookups, so those of two
// blocks run side by side. MagSgn has a lane for each quad.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

constexpr uint32_t kMostQuads = 512;                  // In a row.
constexpr uint32_t kSpanQuads = MelSymbols::kWindow;  // Or half that in the first row, which takes more symbols.
constexpr uint32_t kMostSuffix = 4079;
// More than the quads of any block can read, at 30 bits a sample and 7 bits a byte.
constexpr uint32_t kMostMagSgn = 22 << 10;

// A value for each quad of a row, with zeros to either side.
struct alignas(kVectorBytes) QuadRow {
  HWY_INLINE void Clear(uint32_t quads) {
    for (uint32_t q = 0; q < quads + 2 * kLanes; q += kLanes) Store(Zeros(), values + q);
  }
  HWY_INLINE int32_t* at(size_t q) { return values + kLanes + q; }

  int32_t values[kMostQuads + 2 * kLanes];
};

struct HtBlock {
  // False if the block is faulty.
  bool Open(const BlockTask& task, const uint8_t* arena) {
    job = *task.job;
    out = task.out;
    most_bits = job.magnitude_bits - job.plane + 1;
    if (job.passes > 1) {
      out = refiner.samples();
      job.pitch = job.width * sizeof(int32_t);
      job.plane = HtRefiner::kCleanupPlane;
      job.format = CoefficientFormat::kReversible32;
    }
    quads = (job.width + 1U) / 2;
    if (job.length < 2) return false;
    const uint8_t* end = arena + job.data + job.length;
    const uint32_t suffix = 16U * end[-1] + (end[-2] & 0x0FU);
    if (suffix < 2 || suffix > std::min(job.length, kMostSuffix)) return false;
    mel.Open(end - suffix, end - 2);
    uint8_t* reversed = magsgn + 1;
    reversed[-1] = 0xFF;
    CopyReversed(end - suffix, suffix - 1, reversed);
    reversed[0] |= 0x0F;
    vlc_end = Unstuff<true>(reversed, suffix - 1, 0, kSpanPadding, vlc);
    vlc_position = 4;
    magsgn_end =
        Unstuff<false>(arena + job.data, std::min(job.length - suffix, kMostMagSgn), 0xFF, kMagSgnPadding, magsgn);
    magsgn_position = 0;
    for (QuadRow* row : {&codes, &contexts, &residuals, &suffixes, &marks[0], &marks[1]}) row->Clear(quads);
    *contexts.at(quads) = quad::kAbsent;
    return true;
  }

  // Passes over a span of quads if MEL says that all are zero.
  HWY_INLINE bool SkipSpan(uint32_t first, uint32_t end) {
    if (mel.Peek() << (64 - (end - first)) != 0 || (codes.at(first)[-1] & quad::kContext) != 0) return false;
    Ints any = Zeros();
    for (uint32_t q = first; q < end; q += kLanes) any |= Load(contexts.at(q));
    if (Any((any & Splat(quad::kContext)) != Zeros())) return false;
    for (uint32_t q = first; q < end; q += kLanes) Store(Zeros(), codes.at(q));
    mel.Skip(end - first);
    return true;
  }

  // For the next row, from the significance of this one's lower samples.
  HWY_INLINE void FindContexts() {
    for (uint32_t q = 0; q < quads; q += kLanes) {
      const int32_t* own = codes.at(q);
      const Ints context = (hn::ShiftRight<quad::kRho - 5>(Load(own - 1)) & Splat(0x100)) |
                           (hn::ShiftRight<quad::kRho - 7>(Load(own)) & Splat(0x500)) |
                           (hn::ShiftRight<quad::kRho - 9>(Load(own + 1)) & Splat(0x400));
      const IntMask exists = LaneNumbers() < Splat(static_cast<int32_t>(quads - q));
      Store(hn::IfThenElse(exists, context, Splat(quad::kAbsent)), contexts.at(q));
    }
  }

  // 32 bits from each position, counted from `words`. None is above `last`.
  static HWY_INLINE Ints Fetch(const uint8_t* words, Ints positions, uint32_t last) {
    const Ints word = hn::ShiftRight<5>(positions);
    const Ints lane = word & Splat(kLanes - 1);
    Ints low = Permute(LoadBytes<int32_t>(words), lane);
    Ints high = Permute(LoadBytes<int32_t>(words + 4), lane);
    for (uint32_t first = kLanes; first <= last / 32; first += kLanes) {
      const IntMask beyond = word > Splat(static_cast<int32_t>(first) - 1);
      low = hn::IfThenElse(beyond, Permute(LoadBytes<int32_t>(words + 4 * first), lane), low);
      high = hn::IfThenElse(beyond, Permute(LoadBytes<int32_t>(words + 4 * first + 4), lane), high);
    }
    return ShiftDown(low, positions & Splat(31)) | (high + high) << hn::AndNot(positions, Splat(31));
  }

  template <int kSample>
  static HWY_INLINE Ints Length(Ints code, Ints bound) {
    const Ints known = hn::ShiftRight<quad::kKnown + kSample>(code) & Splat(1);
    return hn::IfThenElseZero(HasBit(code, 1 << (quad::kRho + kSample)), bound - known);
  }

  // Twice the magnitude less 2, plus the sign.
  template <int kSample>
  static HWY_INLINE Ints Value(Ints code, Ints bits, Ints length) {
    const Ints top = Splat(1) << length;
    return (bits & (top - Splat(1))) | hn::IfThenElseZero(HasBit(code, 1 << (quad::kOnes + kSample)), top);
  }

  template <int kSample>
  static HWY_INLINE Ints Coefficient(Ints code, Ints value, int plane, bool reversible) {
    const Ints doubled = hn::ShiftLeftSame((value | Splat(1)) + Splat(2), plane);
    return hn::IfThenElseZero(HasBit(code, 1 << (quad::kRho + kSample)),
                              SignedValues(doubled, Zeros() - (value & Splat(1)), reversible));
  }

  // The left and right samples of one row of the quads from `q` on.
  HWY_INLINE void StoreRow(Ints left, Ints right, uint32_t q, uint32_t y) const {
    uint8_t* row = out + size_t{y} * job.pitch;
    const uint32_t count = job.width - 2 * q;
    if (IsNarrow(job.format)) {
      const Ints both = (left & Splat(0xFFFF)) | hn::ShiftLeft<16>(right);
      return StoreFirst(hn::BitCast(kAll<int16_t>, both), kAll<int16_t>, count,
                        reinterpret_cast<int16_t*>(row) + 2 * q);
    }
    if (!IsReversible(job.format)) {
      left = hn::BitCast(kAll<int32_t>, Converted<float>(left));
      right = hn::BitCast(kAll<int32_t>, Converted<float>(right));
    }
    int32_t* to = reinterpret_cast<int32_t*>(row) + 2 * q;
    if (count >= 2 * kLanes) return StorePairs(left, right, to);
    int32_t both[2 * kLanes];
    StorePairs(left, right, both);
    std::memcpy(to, both, count * sizeof(int32_t));
  }

  // 7.3.7, and where the MagSgn bits of each quad end, counted from the first of their vector. Gives the largest
  // bounds.
  HWY_INLINE Ints FindBounds() {
    Ints largest = Zeros();
    for (uint32_t q = 0; q < quads; q += kLanes) {
      const Ints code = Load(codes.at(q));
      const IntMask significant = (code & Splat(15 << quad::kRho)) != Zeros();
      const Ints residual = Load(residuals.at(q));
      const Ints suffix = ShiftDown(hn::DupEven(Load(suffixes.at(q))), hn::ShiftRight<8>(residual) & Splat(31));
      const Ints u = hn::ShiftRight<24>(residual) + (suffix & hn::ShiftRight<16>(residual) & Splat(31));
      const Ints near =
          Load(marks[1].at(q) - 1) | Load(marks[0].at(q)) | Load(marks[1].at(q)) | Load(marks[0].at(q) + 1);
      const Ints kappa = TopBits(hn::IfThenElseZero(HasBit(code, 1 << quad::kSeveral), near) | Splat(2));
      const Ints bound = hn::IfThenElseZero(significant, kappa + u);
      largest = hn::Max(largest, bound);
      const Ints m0 = Length<0>(code, bound), m1 = Length<1>(code, bound);
      const Ints m2 = Length<2>(code, bound), m3 = Length<3>(code, bound);
      Store(m0, lengths[0].at(q));
      Store(m1, lengths[1].at(q));
      Store(m2, lengths[2].at(q));
      Store(m3, lengths[3].at(q));
      Store(PrefixSums((m0 + m1) + (m2 + m3)), ends.at(q));
    }
    return largest;
  }

  // 7.3.8, for rows y and y + 1. False if the block is faulty.
  HWY_NOINLINE bool DecodeMagnitudes(uint32_t y) {
    const Ints largest = blank ? Zeros() : FindBounds();
    if (Any(largest > Splat(most_bits))) return false;
    const bool deep = Any(largest > Splat(16));  // Two samples may need more than a word.
    const int plane = job.plane;
    const bool reversible = IsReversible(job.format);
    for (uint32_t q = 0; q < quads; q += kLanes) {
      Ints v0 = Zeros(), v1 = Zeros(), v2 = Zeros(), v3 = Zeros();
      const auto total = static_cast<uint32_t>(blank ? 0 : ends.at(q)[kLanes - 1]);
      if (total == 0) {
        Store(v1, marks[0].at(q));
        Store(v3, marks[1].at(q));
      } else {
        const Ints code = Load(codes.at(q));
        const Ints m0 = Load(lengths[0].at(q)), m1 = Load(lengths[1].at(q));
        const Ints m2 = Load(lengths[2].at(q)), m3 = Load(lengths[3].at(q));
        const uint8_t* words = magsgn + magsgn_position / 32 * 4;
        const Ints end = Load(ends.at(q)) + Splat(static_cast<int32_t>(magsgn_position % 32));
        const uint32_t last = magsgn_position % 32 + total;
        magsgn_position = std::min(magsgn_position + total, magsgn_end);
        const Ints right = end - (m2 + m3);
        v0 = Fetch(words, right - (m0 + m1), last);
        v2 = Fetch(words, right, last);
        v1 = Value<1>(code, deep ? Fetch(words, right - m1, last) : ShiftDown(v0, m0), m1);
        v3 = Value<3>(code, deep ? Fetch(words, end - m3, last) : ShiftDown(v2, m2), m3);
        Store(v1, marks[0].at(q));
        Store(v3, marks[1].at(q));
        v0 = Coefficient<0>(code, Value<0>(code, v0, m0), plane, reversible);
        v1 = Coefficient<1>(code, v1, plane, reversible);
        v2 = Coefficient<2>(code, Value<2>(code, v2, m2), plane, reversible);
        v3 = Coefficient<3>(code, v3, plane, reversible);
      }
      StoreRow(v0, v2, q, y);
      if (y + 1 < job.height) StoreRow(v1, v3, q, y + 1);
    }
    return true;
  }

  // As far as one span or one vector of quads can read beyond the end of its stream.
  static constexpr uint32_t kSpanPadding = 2 * kSpanQuads + 16;
  static constexpr uint32_t kMagSgnPadding = 6 * kVectorBytes;

  BlockJob job;  // Of the cleanup pass alone.
  uint8_t* out;
  int32_t most_bits;  // Of a MagSgn code.
  uint32_t quads;
  uint32_t vlc_position, vlc_end, magsgn_position, magsgn_end;  // In bits.
  bool blank;                                                   // Every span of the row was skipped.
  MelSymbols mel;
  QuadRow codes;       // From kQuadCodes.
  QuadRow contexts;    // The part that comes from above, as an index into those.
  QuadRow residuals;   // From kResidualCodes.
  QuadRow suffixes;    // At the first quad of a pair, the bits of its U-VLC.
  QuadRow marks[2];    // The values of the lower left and lower right samples of the row above.
  QuadRow lengths[4];  // Of each sample's MagSgn code.
  QuadRow ends;
  uint8_t vlc[kMostSuffix + kSpanPadding + kVectorBytes];
  uint8_t magsgn[kMostMagSgn + kMagSgnPadding + kVectorBytes];
  HtRefiner refiner;
};

// Where the MEL and VLC of a block are, within a span.
template <bool kInitial>
struct VlcCursor {
  HWY_INLINE VlcCursor(HtBlock& block, uint32_t first)
      : position(block.vlc_position),
        bits(BitsAt(block.vlc, position)),
        symbols(block.mel.Peek()),
        b(block.codes.at(first)[-1]) {}

  // A pair takes at most 30 bits. Its first quad makes do with those left over, while more are loaded.
  HWY_INLINE void DecodeFirst(HtBlock& block, size_t q) {
    a = DecodeQuad(block, q, b);
    bits = BitsAt(block.vlc, position) >> (a & 63);
  }

  HWY_INLINE void DecodeSecond(HtBlock& block, size_t q) {
    b = DecodeQuad(block, q + 1, a);
    bits >>= b & 63;
  }

  HWY_INLINE uint32_t DecodeQuad(HtBlock& block, size_t q, uint32_t left) {
    const size_t context = (left & quad::kContext) | static_cast<uint32_t>(*block.contexts.at(q));
    const uint32_t code = kQuadCodes[kInitial ? 0 : 1][context + (symbols & 1) + 2 * (bits & 0x7F)];
    *block.codes.at(q) = static_cast<int32_t>(code);
    symbols >>= code >> 31;
    return code;
  }

  HWY_INLINE void DecodeResiduals(HtBlock& block, size_t q) {
    size_t mode = (a & 0x40) | (b & 0x80);
    if constexpr (kInitial) {
      const uint32_t joint = (a & b) >> 6 & 1;
      mode += (joint + (joint & symbols)) << 6;
      symbols >>= joint;
    }
    const uint64_t residual = kResidualCodes[mode + (bits & 63)];
    std::memcpy(block.residuals.at(q), &residual, sizeof(residual));
    *block.suffixes.at(q) = static_cast<int32_t>(bits);
    bits >>= residual & 63;
    position += (a + b + residual) & 63;
  }

  HWY_INLINE void Close(HtBlock& block) const {
    block.vlc_position = std::min(static_cast<uint32_t>(position), block.vlc_end);
    block.mel.Skip(MelSymbols::kWindow + 1 - std::bit_width(symbols));
  }

  size_t position;
  uint64_t bits;
  uint64_t symbols;
  uint32_t a = 0;  // The codes of the last pair.
  uint32_t b;
};

template <bool kInitial>
HWY_NOINLINE void DecodeSpan(HtBlock& block, uint32_t first, uint32_t end) {
  VlcCursor<kInitial> cursor(block, first);
  for (size_t q = first; q < end; q += 2) {
    cursor.DecodeFirst(block, q);
    cursor.DecodeSecond(block, q);
    cursor.DecodeResiduals(block, q);
  }
  cursor.Close(block);
}

template <bool kInitial>
HWY_NOINLINE void DecodeSpans(HtBlock* blocks, uint32_t first, uint32_t end) {
  VlcCursor<kInitial> one(blocks[0], first);
  VlcCursor<kInitial> other(blocks[1], first);
  for (size_t q = first; q < end; q += 2) {
    one.DecodeFirst(blocks[0], q);
    other.DecodeFirst(blocks[1], q);
    one.DecodeSecond(blocks[0], q);
    other.DecodeSecond(blocks[1], q);
    one.DecodeResiduals(blocks[0], q);
    other.DecodeResiduals(blocks[1], q);
  }
  one.Close(blocks[0]);
  other.Close(blocks[1]);
}

// One block, or two of the same size. The plain decoder says what is wrong with a faulty one.
HWY_NOINLINE void DecodeHtBlocks(std::span<const BlockTask> tasks, const uint8_t* arena) {
  HtBlock blocks[2];
  bool sound[2] = {};
  for (size_t b = 0; b < tasks.size(); ++b) sound[b] = blocks[b].Open(tasks[b], arena);
  const uint32_t quads = (tasks[0].job->width + 1U) / 2;
  for (uint32_t y = 0; y < tasks[0].job->height; y += 2) {
    for (uint32_t first = 0, end = 0; first < quads; first = end) {
      end = std::min(first + (y == 0 ? kSpanQuads / 2 : kSpanQuads), quads);
      bool coded[2];
      for (size_t b = 0; b < 2; ++b) {
        coded[b] = sound[b] && !blocks[b].SkipSpan(first, end);
        blocks[b].blank = !coded[b] && (first == 0 || blocks[b].blank);
      }
      if (coded[0] && coded[1]) {
        y == 0 ? DecodeSpans<true>(blocks, first, end) : DecodeSpans<false>(blocks, first, end);
      } else if (coded[0] || coded[1]) {
        HtBlock& block = blocks[coded[0] ? 0 : 1];
        y == 0 ? DecodeSpan<true>(block, first, end) : DecodeSpan<false>(block, first, end);
      }
    }
    for (size_t b = 0; b < 2; ++b) {
      if (!sound[b]) continue;
      if (!blocks[b].blank) blocks[b].FindContexts();  // Else they are 0, and stay so.
      sound[b] = blocks[b].DecodeMagnitudes(y);
    }
  }
  for (size_t b = 0; b < tasks.size(); ++b) {
    const auto [job, out, fault] = tasks[b];
    *fault = sound[b] ? BlockFault::kNone : DecodeHtBlock(*job, arena, out);
    if (sound[b] && job->passes > 1) blocks[b].refiner.Run(*job, arena, out);
  }
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
