#include "src/formats/mxf_table.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/formats/readers.h"

namespace j2k::formats::mxf {
namespace {

constexpr uint16_t kSegmentBody = 0x3F07;
constexpr uint16_t kSegmentEntries = 0x3F0A;
constexpr uint16_t kSegmentStart = 0x3F0C;
constexpr size_t kPackFields = 64;
constexpr size_t kPackEntry = 12;
constexpr size_t kLeastIndexEntry = 11;

struct Partition {
  uint64_t index = 0;  // Where its index segments begin, where its essence does, and where it ends.
  uint64_t essence = 0;
  uint64_t end = 0;
  uint64_t body_offset = 0;  // So many bytes of its essence container are in earlier partitions.
  uint32_t body = 0;
};

Status BadTable() { return Malformed("the MXF index table does not fit the file"); }

// The offsets of the partitions, and then that of the random index pack.
Result<std::vector<uint64_t>> PartitionOffsets(FileWindow& window, const ContainerLimits& limits) {
  J2K_ASSIGN(const Bytes last, window.At(window.file_size() - 4, 4));
  const uint64_t size = ByteReader(last).U32();
  if (size > window.file_size() || size / kPackEntry / 2 > limits.max_frames + 4) return std::vector<uint64_t>();
  const Result<Klv> pack = ReadKlv(window, window.file_size() - size);
  if (!pack.ok() && pack.status().code() == StatusCode::kIoError) return pack.status();
  if (!pack.ok() || pack->kind != KlvKind::kRandomIndex || pack->end() != window.file_size()) {
    return std::vector<uint64_t>();
  }
  J2K_ASSIGN(const Bytes entries, window.At(pack->value, pack->length));
  std::vector<uint64_t> offsets;
  for (ByteReader reader(entries); reader.remaining() >= kPackEntry;) {
    reader.U32();
    offsets.push_back(reader.Unsigned(8));
  }
  offsets.push_back(pack->start);
  if (std::ranges::adjacent_find(offsets, std::greater_equal()) != offsets.end()) return BadTable();
  return offsets;
}

Result<Partition> ReadPartition(FileWindow& window, uint64_t start, uint64_t end) {
  J2K_ASSIGN(const Klv pack, ReadKlv(window, start));
  if (pack.kind != KlvKind::kPartition || pack.length < kPackFields || pack.end() > end) return BadTable();
  J2K_ASSIGN(const Bytes fields, window.At(pack.value, kPackFields));
  ByteReader reader(fields.subspan(32));
  const uint64_t header_bytes = reader.Unsigned(8);
  const uint64_t index_bytes = reader.Unsigned(8);
  reader.U32();
  Partition partition = {.index = pack.end(), .end = end, .body_offset = reader.Unsigned(8), .body = reader.U32()};
  while (partition.index < end) {
    J2K_ASSIGN(const Klv next, ReadKlv(window, partition.index));
    if (next.kind != KlvKind::kFill) break;
    partition.index = next.end();
  }
  if (!LiesWithin(partition.index, header_bytes, end)) return BadTable();
  partition.index += header_bytes;
  if (!LiesWithin(partition.index, index_bytes, end)) return BadTable();
  partition.essence = partition.index + index_bytes;
  return partition;
}

// The entries of each essence container. A segment may repeat earlier ones, but leaves no gap.
using StreamOffsets = std::map<uint64_t, std::vector<uint64_t>>;

Status ReadSegments(FileWindow& window, const Partition& partition, const ContainerLimits& limits,
                    StreamOffsets& streams) {
  for (uint64_t offset = partition.index; offset < partition.essence;) {
    J2K_ASSIGN(const Klv klv, ReadKlv(window, offset));
    offset = klv.end();
    if (offset > partition.essence) return BadTable();
    if (klv.kind != KlvKind::kIndexSegment) continue;
    J2K_ASSIGN(const LocalSet set, LocalSet::Read(window, klv));
    ByteReader entries(set.BytesOf(kSegmentEntries));
    const uint64_t count = entries.U32();
    const uint64_t entry_size = entries.U32();
    if (count == 0) continue;
    std::vector<uint64_t>& units = streams[set.Number(kSegmentBody)];
    uint64_t unit = set.Number(kSegmentStart);
    if (entry_size < kLeastIndexEntry || count * entry_size > entries.remaining() || unit > units.size())
      return BadTable();
    J2K_TRY(CheckLimit(unit + count, limits.max_frames, "frames", "max_frames"));
    units.resize(std::max<uint64_t>(units.size(), unit + count));
    for (uint64_t i = 0; i < count; ++i) units[unit++] = ByteReader(entries.Take(entry_size).subspan(3)).Unsigned(8);
  }
  return {};
}

}  // namespace

Result<std::vector<uint64_t>> EditUnitsInTable(FileWindow& window, uint64_t essence, const ContainerLimits& limits) {
  J2K_ASSIGN(const std::vector<uint64_t> offsets, PartitionOffsets(window, limits));
  std::vector<Partition> partitions;
  StreamOffsets streams;
  uint32_t body = 0;
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    J2K_ASSIGN(const Partition partition, ReadPartition(window, offsets[i], offsets[i + 1]));
    J2K_TRY(ReadSegments(window, partition, limits, streams));
    if (partition.essence <= essence && essence < partition.end) body = partition.body;
    partitions.push_back(partition);
  }
  std::erase_if(partitions, [&](const Partition& p) { return p.body != body || p.essence == p.end; });
  // An entry counts only the bytes of its essence container.
  std::vector<uint64_t> units = std::move(streams[body]);
  if (std::ranges::adjacent_find(units, std::greater_equal()) != units.end()) return BadTable();
  auto partition = partitions.begin();
  for (uint64_t& unit : units) {
    if (partition == partitions.end()) return BadTable();
    while (partition + 1 != partitions.end() && partition[1].body_offset <= unit) ++partition;
    if (unit < partition->body_offset || unit - partition->body_offset >= partition->end - partition->essence) {
      return BadTable();
    }
    unit = partition->essence + (unit - partition->body_offset);
  }
  return units;
}

}  // namespace j2k::formats::mxf
