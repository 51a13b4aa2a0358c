// The bit stuffing of HT streams (T.814 7.1), done and undone a vector at a time. Each output needs a vector to spare.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

using Octets = Vec<uint8_t>;

HWY_INLINE Octets SplatOctet(uint8_t value) { return hn::Set(kAll<uint8_t>, value); }

// The bytes that begin `shift` bits after `from`, 0 to 8.
HWY_INLINE Octets ShiftedBytes(const uint8_t* from, uint32_t shift) {
  return hn::BitCast(kAll<uint8_t>, hn::ShiftRightSame(LoadBytes<uint64_t>(from), static_cast<int>(shift)) |
                                        hn::ShiftLeftSame(LoadBytes<uint64_t>(from + 1), static_cast<int>(8 - shift)));
}

// The first of these bytes that may call for stuffing: FF, or in a backward stream seven low ones.
template <bool kBackward>
HWY_INLINE uint32_t FirstSuspect(Octets bytes) {
  const intptr_t found =
      hn::FindFirstTrue(kAll<uint8_t>, (bytes | SplatOctet(kBackward ? 0x80 : 0)) == SplatOctet(0xFF));
  return found < 0 ? kVectorBytes : static_cast<uint32_t>(found);
}

void CopyReversed(const uint8_t* from, uint32_t size, uint8_t* to) {
  for (; size >= 8; size -= 8, to += 8) {
    const uint64_t word = __builtin_bswap64(LoadWord(from + size - 8));
    std::memcpy(to, &word, sizeof(word));
  }
  std::reverse_copy(from, from + size, to);
}

// Gives the number of bits. The bits of `filler` follow them, up to `padding` bytes on. Backward bytes come in the
// order that they are read, after an FF.
template <bool kBackward>
uint32_t Unstuff(const uint8_t* in, uint32_t size, uint8_t filler, uint32_t padding, uint8_t* out) {
  uint32_t position = 0;
  const auto put_first = [&](uint32_t open, uint32_t byte) {
    out[position / 8] = static_cast<uint8_t>((open & ((1U << position % 8) - 1)) | byte << position % 8);
  };
  out[0] = 0;
  for (const uint8_t* end = in + size; in < end;) {
    // Up to and with the next byte of seven bits. The open byte of the output is written too.
    const uint32_t open = out[position / 8];
    const uint32_t suspect = FirstSuspect<kBackward>(Load(in));
    const auto left = static_cast<uint32_t>(end - in);
    Store(ShiftedBytes(in, 8 - position % 8), out + position / 8 + 1);
    put_first(open, in[0]);
    if (suspect >= std::min(left, kVectorBytes)) {
      position += 8 * std::min(left, kVectorBytes);
      in += std::min(left, kVectorBytes);
      continue;
    }
    position += 8 * (suspect + 1);
    in += suspect + 1;
    if constexpr (kBackward) {
      position -= in[-2] > 0x8F ? 1 : 0;
    } else {
      for (; in < end && in[-1] == 0xFF; ++in, position += 7) {
        put_first(out[position / 8], *in);
        out[position / 8 + 1] = static_cast<uint8_t>(*in >> (8 - position % 8));
      }
    }
  }
  put_first(out[position / 8], filler);
  std::memset(out + position / 8 + 1, filler, padding);
  return position;
}

// `count` bits, which ones follow. Gives the bytes that count.
uint32_t StuffForward(const uint8_t* in, uint32_t count, uint8_t* out) {
  uint32_t size = 0;
  for (uint32_t position = 0; position < count;) {
    const Octets bytes = ShiftedBytes(in + position / 8, position % 8);
    Store(bytes, out + size);
    const uint32_t suspect = FirstSuspect<false>(bytes);
    const uint32_t left = std::min((count - position + 7) / 8, kVectorBytes);
    if (suspect >= left) {
      size += left;
      position += 8 * left;
      continue;
    }
    position += 8 * (suspect + 1);
    if (position >= count) return size + suspect;  // The decoder supplies a last FF.
    size += suspect + 2;
    out[size - 1] = BitsAt(in, position) & 0x7F;
    position += 7;
  }
  return size;
}

// A byte that is not yet full.
struct OpenByte {
  uint32_t bits;
  uint32_t mask;
};

// `count` bits, which zeros follow, in the order that they are read. Gives the number of whole bytes.
uint32_t StuffBackward(const uint8_t* in, uint32_t count, uint8_t* out, OpenByte& open) {
  uint32_t size = 0;
  uint32_t position = 0;
  while (count - position >= 7) {
    const Octets bytes = ShiftedBytes(in + position / 8, position % 8);
    Store(bytes, out + size);
    const uint32_t suspect = FirstSuspect<true>(bytes);
    const uint32_t whole = std::min((count - position) / 8, suspect);
    size += whole;
    position += 8 * whole;
    if (whole == kVectorBytes) continue;
    if (whole == suspect && (size == 0 || out[size - 1] > 0x8F)) {
      out[size++] = 0x7F;
      position += 7;
    } else if (count - position >= 8) {
      ++size;
      position += 8;
    } else {
      break;
    }
  }
  open = {static_cast<uint8_t>(BitsAt(in, position)), (1U << (count - position)) - 1};
  return size;
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
