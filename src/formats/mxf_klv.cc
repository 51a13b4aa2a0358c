#include "src/formats/mxf_klv.h"

#include <algorithm>

#include "src/base/errors.h"

namespace j2k::formats::mxf {
namespace {

constexpr std::array<uint8_t, 4> kSmpteLabel = {0x06, 0x0E, 0x2B, 0x34};
constexpr size_t kLongestHeader = 16 + 9;
constexpr uint64_t kLargestSet = 16 << 20;

// Compares from the key's 9th byte on. The 8th is only a version.
bool HasItem(const Key& key, std::initializer_list<uint8_t> item) {
  return std::equal(item.begin(), item.end(), key.begin() + 8);
}

}  // namespace

KlvKind KindOf(const Key& key) {
  if (!std::equal(kSmpteLabel.begin(), kSmpteLabel.end(), key.begin())) return KlvKind::kOther;
  const bool is_local_set = key[4] == 0x02 && key[5] == 0x53;
  if (HasItem(key, {0x03, 0x01, 0x02, 0x10, 0x01})) return KlvKind::kFill;
  if (HasItem(key, {0x0D, 0x01, 0x02, 0x01, 0x01})) {
    if (key[13] >= 0x02 && key[13] <= 0x04) return KlvKind::kPartition;
    if (key[13] == 0x10 && is_local_set) return KlvKind::kIndexSegment;
    return key[13] == 0x11 ? KlvKind::kRandomIndex : KlvKind::kOther;
  }
  if (is_local_set && HasItem(key, {0x0D, 0x01, 0x01, 0x01, 0x01, 0x01})) return KlvKind::kMetadata;
  if (HasItem(key, {0x0D, 0x01, 0x03, 0x01, 0x02, 0x7E})) return KlvKind::kEncrypted;
  if (!HasItem(key, {0x0D, 0x01, 0x03, 0x01})) return KlvKind::kOther;
  // The element is 08 if it is wrapped by frame, and 09 by clip.
  return key[4] == 0x01 && key[12] == 0x15 && (key[14] == 0x08 || key[14] == 0x09) ? KlvKind::kPicture
                                                                                   : KlvKind::kEssence;
}

Result<Klv> ReadKlv(FileWindow& window, uint64_t offset) {
  J2K_ASSIGN(const Bytes bytes, window.UpTo(offset, kLongestHeader));
  ByteReader reader(bytes);
  Klv klv = {.start = offset};
  std::ranges::copy(reader.Take(klv.key.size()), klv.key.begin());
  klv.length = reader.U8();
  if (!reader.overran() && (klv.key[0] != kSmpteLabel[0] || klv.key[1] != kSmpteLabel[1])) {
    return Malformed("no MXF key begins at byte ", offset);
  }
  const bool has_length = klv.length != 0x80 && klv.length <= 0x88;
  if (has_length && klv.length > 0x80) klv.length = reader.Unsigned(klv.length - 0x80);
  if (reader.overran()) return Truncated("the file ends within the MXF key at byte ", offset);
  klv.value = offset + bytes.size() - reader.remaining();
  if (!has_length || klv.length > UINT64_MAX - klv.value) {
    return Malformed("the MXF key at byte ", offset, " has no valid length");
  }
  klv.kind = KindOf(klv.key);
  if (klv.kind == KlvKind::kEncrypted) return Unsupported("the MXF file's essence is encrypted");
  return klv;
}

Result<LocalSet> LocalSet::Read(FileWindow& window, const Klv& klv) {
  if (klv.length > kLargestSet) return Malformed("the MXF set at byte ", klv.start, " is too long");
  J2K_ASSIGN(const Bytes bytes, window.At(klv.value, klv.length));
  LocalSet set;
  for (ByteReader reader(bytes); reader.remaining() > 0;) {
    const uint16_t tag = reader.U16();
    set.items_[tag] = reader.Take(reader.U16());
    if (reader.overran()) return Malformed("an item leaves the MXF set at byte ", klv.start);
  }
  return set;
}

Bytes LocalSet::BytesOf(uint16_t tag) const {
  const auto found = items_.find(tag);
  return found == items_.end() ? Bytes() : found->second;
}

uint64_t LocalSet::Number(uint16_t tag) const {
  const Bytes bytes = BytesOf(tag);
  return bytes.size() <= 8 ? ByteReader(bytes).Unsigned(bytes.size()) : 0;
}

uint8_t LocalSet::LabelByte(uint16_t tag, size_t index) const {
  const Bytes label = BytesOf(tag);
  return label.size() == Key().size() ? label[index] : 0;
}

}  // namespace j2k::formats::mxf
