// Writes small MXF files for tests. It shares nothing with the library's walker.
#pragma once

#include <map>
#include <vector>

#include "tests/forge/byte_writer.h"

namespace j2k::test::klv {

using forge::BigEndian;
using forge::Bytes;
using forge::Join;
using forge::U16;
using forge::U32;
using forge::U8;

inline BigEndian U64(uint64_t value) { return {8, value}; }
inline Bytes Label(uint32_t kind, uint64_t item) { return Join(U32(0x060E2B34), U32(kind), U64(item)); }
inline Bytes Klv(const Bytes& key, const Bytes& value) {
  return Join(key, U8(0x83), BigEndian{3, value.size()}, value);
}

inline Bytes Set(uint64_t item, const std::map<uint16_t, Bytes>& items) {
  Bytes value;
  for (const auto& [tag, bytes] : items) forge::Append(value, Join(U16(tag), U16(bytes.size()), bytes));
  return Klv(Label(0x02530101, item), value);
}

struct Spec {
  std::vector<Bytes> values{};  // Of the pictures.
  size_t in_unit = 1;           // So many of them have one index entry.
  size_t units_in_partition = 1000;
  size_t indexed_units = SIZE_MAX;
  bool has_random_index = true;
  bool has_sound = false;  // With a system item, and fill.
  uint8_t wrapping = 1;
  uint32_t sample_rate = 24;  // The edit rate is 24.
  bool is_cdci = false;
  bool has_stereo_set = false;
  std::map<uint16_t, Bytes> descriptor{};  // These replace the writer's own items.
  Bytes picture_key = Label(0x01020101, 0x0D010301'15010801);
};

inline Bytes Metadata(const Spec& spec) {
  std::map<uint16_t, Bytes> items = spec.descriptor;
  items.insert({{0x3001, Join(U32(spec.sample_rate), U32(1))},
                {0x3004, Label(0x04010107, 0x0D010301'020C0000 | spec.wrapping << 8)}});
  return Join(Set(0x0D010101'01013B00, {{0x4804, Join(U32(0x15010801))}, {0x4B01, Join(U32(24), U32(1))}}),
              Set(spec.is_cdci ? 0x0D010101'01012800 : 0x0D010101'01012900, items),
              spec.has_stereo_set ? Set(0x0D010101'01016300, {}) : Bytes());
}

// Each body partition has the index of the one before it, and the footer that of the last.
inline Bytes Write(const Spec& spec) {
  const Bytes fill = Klv(Label(0x01010102, 0x03010210'01000000), Bytes(spec.has_sound ? 5 : 0));
  Bytes file;
  Bytes partitions;
  Bytes entries;
  uint64_t stream = 0;
  uint64_t first_unit = 0;
  const auto add_partition = [&](uint64_t kind, const Bytes& metadata, uint32_t body) {
    const uint64_t count = entries.size() / 11;
    const Bytes index = count == 0 ? Bytes()
                                   : Set(0x0D010201'01100100, {{0x3F07, Join(U32(1))},
                                                               {0x3F0A, Join(U32(count), U32(11), entries)},
                                                               {0x3F0C, Join(U64(first_unit))}});
    first_unit += count;
    entries.clear();
    forge::Append(partitions, Join(U32(body), U64(file.size())));
    const Bytes pack = Join(U32(0x00010003), U32(1), U64(file.size()), U64(0), U64(0), U64(metadata.size()),
                            U64(index.size()), U32(2), U64(stream), U32(body), Bytes(24));
    forge::Append(file, Join(Klv(Label(0x02050101, 0x0D010201'01000400 | kind << 16), pack), fill, metadata, index));
  };
  add_partition(2, Metadata(spec), 0);
  for (size_t unit = 0; unit * spec.in_unit < spec.values.size(); ++unit) {
    if (unit % spec.units_in_partition == 0) add_partition(3, {}, 1);
    if (unit < spec.indexed_units) forge::Append(entries, Join(U16(0), U8(0x80), U64(stream)));
    Bytes essence = spec.has_sound ? Klv(Label(0x02050101, 0x0D010301'04010100), Bytes(57)) : Bytes();
    for (size_t i = 0; i < spec.in_unit; ++i) {
      forge::Append(essence, Klv(spec.picture_key, spec.values[unit * spec.in_unit + i]));
    }
    if (spec.has_sound) forge::Append(essence, Join(fill, Klv(Label(0x01020101, 0x0D010301'16010300), Bytes(90))));
    stream += essence.size();
    forge::Append(file, essence);
  }
  add_partition(4, {}, 0);
  if (!spec.has_random_index) return file;
  return Join(file, Klv(Label(0x02050101, 0x0D010201'01110100), Join(partitions, U32(partitions.size() + 24))));
}

}  // namespace j2k::test::klv
