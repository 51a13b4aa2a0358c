// The bit streams of an HT block that one lane reads alone (T.814 7.1). None reads further than kDataPadding from its
// segment. `home` is as HomeOf gives it.
#pragma once

#include "cuda/common/device.cuh"
#include "cuda/ht/tables.cuh"

namespace j2k::kernels {

// Scup, or 0 if it is invalid.
J2K_DEVICE uint32_t SuffixLength(const uint8_t* home, const BlockJob& job) {
  const uint8_t* end = home + (job.data + job.length);
  const uint32_t length = 16U * end[-1] + (end[-2] & 15U);
  return length >= 2 && length <= min(job.length, 4079U) ? length : 0;
}

// Bits that are read lowest first.
class BitQueue {
 public:
  [[nodiscard]] J2K_DEVICE uint32_t Peek() const { return static_cast<uint32_t>(bits_); }
  J2K_DEVICE void Skip(uint32_t count) {
    bits_ >>= count;
    count_ -= count;
  }

  [[nodiscard]] J2K_DEVICE uint32_t count() const { return count_; }
  J2K_DEVICE void Append(uint32_t bits, uint32_t count) {
    bits_ |= uint64_t{bits} << count_;
    count_ += count;
  }
  // The same for bits that end at the top of their word. `count` is not 0.
  J2K_DEVICE void AppendFromTop(uint32_t bits, uint32_t count) {
    count_ += count;
    bits_ |= uint64_t{bits} << 32 >> (64 - count_);
  }

 private:
  uint64_t bits_ = 0;
  uint32_t count_ = 0;
};

// VLC and MagRef: the `size` bytes before offset `end`, last first, and then zeros. They are unstuffed into a ring in
// shared memory, 16 at a time and where the lanes are together, so that reading them never branches or waits.
class BackwardReader {
 public:
  static constexpr uint32_t kRingWords = 16;
  static constexpr uint32_t kMostNeeded = 32 * (kRingWords - 5);

  // `first_ones` are set in the first byte. The lane's word i is ring[i * kThreads].
  J2K_DEVICE BackwardReader(const uint8_t* home, uint32_t end, uint32_t size, uint32_t first_ones, uint32_t* ring)
      : next_(At<const uint4>(home, (end - 1) & ~15U)),
        ring_(ring),
        vector_(__ldg(next_)),
        left_(static_cast<int32_t>(size + (0 - end) % 16)),
        ahead_(8 * ((0 - end) % 16) + kLookAhead) {
    // The bytes that are stepped over must cause stuffing only in the first that is not.
    const auto mend = [&](uint32_t& word, int32_t first_bit) {
      const uint32_t inside = LowBits(max(first_bit + 8, 0));
      word = Blend(inside, word | (first_bit >= 0 && first_bit < 32 ? first_ones << first_bit : 0), 0x90909090);
    };
    const auto first_bit = static_cast<int32_t>(8 * ((end - 1) % 16));
    mend(vector_.x, first_bit);
    mend(vector_.y, first_bit - 32);
    mend(vector_.z, first_bit - 64);
    mend(vector_.w, first_bit - 96);
  }

  // Call it before reading at most so many bits, up to kMostNeeded. With `eager`, it also unstuffs a vector if there is
  // room, so that lanes which are together do that at once. It seldom takes two, and so seldom waits for the second.
  J2K_DEVICE void Need(uint32_t bits, bool eager) {
    const auto lacks = [&] { return written_ + kLookAhead < ahead_ + bits; };
    if (!lacks() && !(eager && written_ + kLookAhead + 128 < (ahead_ & ~31U) + 32 * kRingWords)) return;
    do {
      Feed();
    } while (lacks());
    words_[0] = Word(ahead_ - 64);
    words_[1] = Word(ahead_ - 32);
    words_[2] = Word(ahead_);
  }

  [[nodiscard]] J2K_DEVICE uint32_t Peek() const { return __funnelshift_r(words_[0], words_[1], ahead_); }

  // At most 32.
  J2K_DEVICE void Skip(uint32_t count) {
    if ((((ahead_ + count) ^ ahead_) & 32) != 0) {
      words_[0] = words_[1];
      words_[1] = words_[2];
    }
    ahead_ += count;
    words_[2] = Word(ahead_);
  }

 private:
  static constexpr uint32_t kLookAhead = 64;

  [[nodiscard]] J2K_DEVICE uint32_t& Word(uint32_t position) const {
    return *At<uint32_t>(ring_, (position & 32 * (kRingWords - 1)) * (kThreads * sizeof(uint32_t) / 32));
  }

  J2K_DEVICE void Feed() {
    uint32_t words[] = {vector_.w, vector_.z, vector_.y, vector_.x};
#pragma unroll
    for (uint32_t& word : words) word = Permute(word, 0, 0x0123);
    next_ -= left_ > 16 ? 1 : 0;
    vector_ = __ldg(next_);
    if (left_ < 16) {
#pragma unroll
      for (int32_t i = 0; i < 4; ++i) words[i] &= LowBits(max(8 * left_ - 32 * i, 0));
    }
    left_ -= 16;
#pragma unroll
    for (const uint32_t word : words) {
      const uint32_t stuffed = BackwardStuffing(__funnelshift_l(last_, word, 8), word);
      const uint32_t bits = RemoveBits(word, stuffed);
      const uint32_t end = written_ + 32 - __popc(stuffed);
      Word(written_) = unfinished_ |= bits << written_ % 32;
      if (((end ^ written_) & 32) != 0) unfinished_ = __funnelshift_l(bits, 0U, written_);
      written_ = end;
      last_ = word;
    }
    Word(written_) = unfinished_;
  }

  const uint4* next_;
  uint32_t* ring_;
  uint4 vector_;    // The next to be unstuffed.
  int32_t left_;    // Bytes, with those of that vector.
  uint32_t ahead_;  // The position that is read next, plus kLookAhead.
  uint32_t written_ = 0;
  uint32_t unfinished_ = 0;
  uint32_t last_ = 0xFF000000;
  uint32_t words_[3] = {};  // From the one that is read next on.
};

// SigProp: `size` bytes, and then zeros.
class ForwardReader : public BitQueue {
 public:
  J2K_DEVICE ForwardReader(const uint8_t* bytes, uint32_t size) : next_(bytes), end_(bytes + size) {}

  // At most 32.
  J2K_DEVICE void Need(uint32_t bits) {
    while (count() < bits) {
      const uint32_t byte = next_ < end_ ? __ldg(next_++) : 0;
      Append(byte & LowBits(width_), width_);
      width_ = byte == 0xFF ? 7 : 8;
    }
  }

 private:
  const uint8_t* next_;
  const uint8_t* end_;
  uint32_t width_ = 8;
};

// MEL: expands the last `size` bytes before offset `end` into a queue of symbols.
class MelReader : public BitQueue {
 public:
  J2K_DEVICE MelReader(const uint8_t* home, uint32_t end, uint32_t size, const HtTables& tables)
      : runs_(tables.mel_runs),
        next_(At<const uint32_t>(home, (end - size) & ~3U) + 1),
        earlier_(__ldg(next_ - 1)),
        later_(__ldg(next_)),
        indent_(8 * (end - size)),
        known_bits_(static_cast<int32_t>(8 * size - 16)) {}

  // At most 32. Call it where the lanes are together.
  J2K_DEVICE void Need(uint32_t symbols) {
    do {
      if (code_.count() <= 32) Feed();
      later_ = __ldg(next_);  // Inside the branch, the compiler would wait for it at the branch's end.
      while (count() < symbols && code_.count() >= kMelBits) {
        entry_ = *At<const uint32_t>(runs_, (entry_ & kMelStateMask) + 4 * (code_.Peek() & LowBits(kMelBits)));
        code_.Skip(entry_ & 31);
        AppendFromTop(entry_ & kMelSymbolsMask, entry_ >> kMelCountShift & 63);
      }
    } while (count() < symbols);
  }

 private:
  // The 12 bits of Scup, and all after them, read as ones. A byte's highest bit comes first, and is stuffed after an
  // FF.
  J2K_DEVICE void Feed() {
    uint32_t word = __funnelshift_r(earlier_, later_, indent_);
    earlier_ = later_;
    next_ += known_bits_ >= 32 ? 1 : 0;
    if (known_bits_ < 32) word |= known_bits_ >= 0 ? ~0xF0U << known_bits_ : ~0U;
    known_bits_ -= 32;
    const uint32_t full = FullBytes(word);
    const uint32_t stuffed = __funnelshift_l(last_full_, full, 1);
    last_full_ = full;
    code_.Append(RemoveBits(Permute(__brev(word), 0, 0x0123), stuffed), 32 - __popc(stuffed));
  }

  const uint32_t* runs_;
  const uint32_t* next_;
  uint32_t earlier_;  // These two hold the next four bytes.
  uint32_t later_;
  uint32_t indent_;
  int32_t known_bits_;  // Those that are left before the two bytes with Scup.
  uint32_t last_full_ = 0;
  uint32_t entry_ = 0;
  BitQueue code_;
};

// PairTable finds a block's pair words. The blocks of a bundle take turns, with a chunk of four pairs each, so that the
// lanes of the VLC kernel store whole lines.
class PairTable {
 public:
  J2K_DEVICE PairTable(uint8_t* arena, const Bundle& bundle, uint32_t slot)
      : first_(At<uint32_t>(arena, bundle.scratch) + 4 * slot),
        chunk_pitch_(4U * bundle.count),
        row_pitch_(PairPitch(bundle.width) * bundle.count),
        table_pitch_(PairTableWords(bundle) * bundle.count) {}

  // Gives the word of the pair whose top left sample is at (x, y).
  [[nodiscard]] J2K_DEVICE uint32_t* Find(uint32_t x, uint32_t y, uint32_t table = 0) const {
    return first_ + (table * table_pitch_ + y * (row_pitch_ / 2) + x / 16 * chunk_pitch_ + x / 4 % 4);
  }
  [[nodiscard]] J2K_DEVICE uint4& Chunk(uint32_t x, uint32_t y) const {
    return *reinterpret_cast<uint4*>(Find(x & ~15U, y));
  }

 private:
  uint32_t* first_;
  uint32_t chunk_pitch_;
  uint32_t row_pitch_;
  uint32_t table_pitch_;
};

}  // namespace j2k::kernels
