#include "tools/imageio/tiff_directory.h"

#include <tiff.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

constexpr uint16_t kChildTags[] = {TIFFTAG_EXIFIFD, TIFFTAG_GPSIFD, TIFFTAG_INTEROPERABILITYIFD};
constexpr uint32_t kDeepestChild = 2;
constexpr uint64_t kReadsOfEachByte = 4;

// The bytes of one value, or 0 for a type that is not known.
size_t ValueBytes(uint16_t type) {
  constexpr size_t kBytes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
  return type < std::size(kBytes) ? kBytes[type] : 0;
}

bool IsFraction(uint16_t type) { return type == TIFF_RATIONAL || type == TIFF_SRATIONAL; }

template <class T>
double ValueAt(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return static_cast<double>(value);
}

double NumberAt(const uint8_t* bytes, uint16_t type) {
  switch (type) {
    case TIFF_SHORT:
      return ValueAt<uint16_t>(bytes);
    case TIFF_LONG:
    case TIFF_IFD:
      return ValueAt<uint32_t>(bytes);
    case TIFF_LONG8:
    case TIFF_IFD8:
      return ValueAt<uint64_t>(bytes);
    case TIFF_SSHORT:
      return ValueAt<int16_t>(bytes);
    case TIFF_SLONG:
      return ValueAt<int32_t>(bytes);
    case TIFF_RATIONAL:
      return ValueAt<uint32_t>(bytes) / ValueAt<uint32_t>(bytes + 4);
    case TIFF_SRATIONAL:
      return ValueAt<int32_t>(bytes) / ValueAt<int32_t>(bytes + 4);
    case TIFF_FLOAT:
      return ValueAt<float>(bytes);
    case TIFF_DOUBLE:
      return ValueAt<double>(bytes);
    default:
      return *bytes;
  }
}

// Packs a numerator and, above it, a denominator. They are the first convergent of the continued fraction that gives
// `value` but for rounding, or else the last that fits.
uint64_t PackedFraction(double value) {
  constexpr double kRounding = 1e-14;
  double numerators[2] = {0, 1};
  double denominators[2] = {1, 0};
  for (double rest = value;; rest = 1 / (rest - std::floor(rest))) {
    const double numerator = std::floor(rest) * numerators[1] + numerators[0];
    const double denominator = std::floor(rest) * denominators[1] + denominators[0];
    if (!(numerator <= UINT32_MAX && denominator <= UINT32_MAX)) break;
    numerators[0] = std::exchange(numerators[1], numerator);
    denominators[0] = std::exchange(denominators[1], denominator);
    if (std::abs(numerator / denominator - value) <= kRounding * value) break;
  }
  return static_cast<uint64_t>(numerators[1]) | static_cast<uint64_t>(denominators[1]) << 32;
}

void StoreWord(uint64_t word, size_t size, uint8_t* to) { std::memcpy(to, &word, size); }

// Appends the directory, its values and its children, and gives the directory's offset.
uint64_t AppendDirectory(const TiffDirectory& directory, bool big_tiff, std::vector<uint8_t>& out) {
  const size_t word = big_tiff ? 8 : 4;
  std::map<uint16_t, TiffEntry> entries = directory.entries;
  std::erase_if(entries, [](const auto& pair) { return pair.second.bytes.empty(); });
  for (const TiffDirectory& child : directory.children) {
    const auto offset = static_cast<double>(AppendDirectory(child, big_tiff, out));
    entries[child.parent_tag] = TiffEntry::OfNumbers(big_tiff ? TIFF_LONG8 : TIFF_LONG, {offset});
  }
  const size_t start = out.size();
  size_t at = start + (big_tiff ? 8 : 2);
  out.resize(at + entries.size() * (4 + 2 * word) + word);
  StoreWord(entries.size(), at - start, &out[start]);
  for (const auto& [tag, entry] : entries) {
    StoreWord(tag, 2, &out[at]);
    StoreWord(entry.type, 2, &out[at + 2]);
    StoreWord(entry.count, word, &out[at + 4]);
    if (entry.bytes.size() <= word) {
      std::ranges::copy(entry.bytes, &out[at + 4 + word]);
    } else {
      StoreWord(out.size(), word, &out[at + 4 + word]);
      out.insert(out.end(), entry.bytes.begin(), entry.bytes.end());
      out.resize(out.size() + out.size() % 2);
    }
    at += 4 + 2 * word;
  }
  return start;
}

}  // namespace

TiffEntry TiffEntry::OfBytes(uint16_t type, std::span<const uint8_t> bytes) {
  return {.type = type, .count = bytes.size(), .bytes = {bytes.begin(), bytes.end()}};
}

TiffEntry TiffEntry::OfText(std::string_view text) {
  std::vector<uint8_t> bytes(text.begin(), text.end());
  bytes.push_back(0);
  return OfBytes(TIFF_ASCII, bytes);
}

TiffEntry TiffEntry::OfNumbers(uint16_t type, const std::vector<double>& numbers) {
  const size_t size = ValueBytes(type);
  TiffEntry entry{.type = type, .count = numbers.size(), .bytes = std::vector<uint8_t>(numbers.size() * size)};
  for (size_t i = 0; i < numbers.size(); ++i) {
    const uint64_t word = type == TIFF_DOUBLE     ? std::bit_cast<uint64_t>(numbers[i])
                          : type == TIFF_RATIONAL ? PackedFraction(numbers[i])
                                                  : static_cast<uint64_t>(numbers[i]);
    StoreWord(word, size, &entry.bytes[i * size]);
  }
  return entry;
}

std::span<const uint8_t> TiffDirectory::Bytes(uint16_t tag) const {
  const auto found = entries.find(tag);
  return found == entries.end() ? std::span<const uint8_t>() : found->second.bytes;
}

std::string TiffDirectory::Text(uint16_t tag) const {
  const std::span<const uint8_t> bytes = Bytes(tag);
  return {bytes.begin(), std::ranges::find(bytes, 0)};
}

std::vector<double> TiffDirectory::Numbers(uint16_t tag) const {
  const std::span<const uint8_t> bytes = Bytes(tag);
  std::vector<double> numbers;
  if (bytes.empty()) return numbers;
  const uint16_t type = entries.at(tag).type;
  for (size_t at = 0; at < bytes.size(); at += ValueBytes(type)) numbers.push_back(NumberAt(&bytes[at], type));
  return numbers;
}

double TiffDirectory::Number(uint16_t tag, double fallback) const {
  const std::span<const uint8_t> bytes = Bytes(tag);
  return bytes.empty() ? fallback : NumberAt(bytes.data(), entries.at(tag).type);
}

uint64_t TiffDirectory::Count(uint16_t tag) const { return entries.contains(tag) ? entries.at(tag).count : 0; }

TiffParser::TiffParser(ByteSource& source) : source_(source), allowance_(kReadsOfEachByte * source.size()) {
  const std::string order = source.Peek(0, 2);
  big_endian_ = order == "MM";
  const uint64_t version = Word(2, 2);
  if ((!big_endian_ && order != "II") || (version != TIFF_VERSION_CLASSIC && version != TIFF_VERSION_BIG)) {
    throw Error("it lacks a TIFF header");
  }
  offset_bytes_ = version == TIFF_VERSION_BIG ? 8 : 4;
  first_ = Word(offset_bytes_, offset_bytes_);
}

TiffDirectory TiffParser::Read(uint64_t offset, const TagTest& wanted, uint32_t level) {
  const size_t count_bytes = offset_bytes_ == 8 ? 8 : 2;
  const size_t entry_bytes = 4 + 2 * offset_bytes_;
  const uint64_t count = Word(offset, count_bytes);
  if (count > (source_.size() - offset) / entry_bytes) throw Error(kTruncated);
  Spend(count_bytes + count * entry_bytes);
  TiffDirectory directory{.offset = offset};
  uint64_t at = offset + count_bytes;
  for (uint64_t i = 0; i < count; ++i, at += entry_bytes) {
    const auto tag = static_cast<uint16_t>(Word(at, 2));
    TiffEntry entry{.type = static_cast<uint16_t>(Word(at + 2, 2)), .count = Word(at + 4, offset_bytes_)};
    if (wanted(tag)) ReadValues(at + 4 + offset_bytes_, entry);
    directory.entries.emplace(tag, std::move(entry));
  }
  if (at + offset_bytes_ <= source_.size()) directory.next = Word(at, offset_bytes_);
  ReadChildren(directory, level);
  return directory;
}

uint64_t TiffParser::Word(uint64_t offset, size_t size) {
  uint64_t word = 0;
  const std::span bytes(reinterpret_cast<uint8_t*>(&word), size);
  source_.Read(offset, bytes);
  if (big_endian_) std::ranges::reverse(bytes);
  return word;
}

void TiffParser::Spend(uint64_t bytes) {
  if (bytes > allowance_) throw Error("the TIFF is damaged: its tags overlap");
  allowance_ -= bytes;
}

void TiffParser::ReadValues(uint64_t field, TiffEntry& entry) {
  const size_t size = ValueBytes(entry.type);
  if (size == 0 || entry.count > source_.size() / size) return;
  const uint64_t total = entry.count * size;
  const uint64_t offset = total <= offset_bytes_ ? field : Word(field, offset_bytes_);
  if (offset > source_.size() - total) return;
  Spend(total);
  entry.bytes = source_.Read(offset, total);
  if (!big_endian_) return;
  const size_t word = IsFraction(entry.type) ? 4 : size;
  for (size_t at = 0; at < total; at += word) std::ranges::reverse(std::span(entry.bytes).subspan(at, word));
}

// The pointer to a child that cannot be read stays behind as an entry with no value.
void TiffParser::ReadChildren(TiffDirectory& directory, uint32_t level) {
  for (const uint16_t tag : kChildTags) {
    const double offset = directory.Number(tag);
    if (directory.entries.contains(tag)) directory.entries[tag].bytes.clear();
    if (level == kDeepestChild || !(offset > 0 && offset < static_cast<double>(source_.size()))) continue;
    try {
      directory.children.push_back(Read(static_cast<uint64_t>(offset), [](uint16_t) { return true; }, level + 1));
    } catch (const Error&) {
      continue;
    }
    directory.children.back().parent_tag = tag;
    directory.entries.erase(tag);
  }
}

TiffDirectory ParseTiff(std::span<const uint8_t> bytes) {
  ByteSource source(bytes);
  TiffParser parser(source);
  return parser.Read(parser.first(), [](uint16_t) { return true; });
}

std::vector<uint8_t> SerializeTiff(const TiffDirectory& directory, bool big_tiff) {
  const size_t word = big_tiff ? 8 : 4;
  std::vector<uint8_t> out(2 * word);
  StoreWord(TIFF_LITTLEENDIAN, 2, out.data());
  StoreWord(big_tiff ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2, &out[2]);
  if (big_tiff) StoreWord(word, 2, &out[4]);
  const uint64_t first = AppendDirectory(directory, big_tiff, out);
  StoreWord(first, word, &out[word]);
  return out;
}

}  // namespace j2k::imageio
