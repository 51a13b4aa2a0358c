#include "src/formats/tiff_writer.h"

#include <tiffio.h>

#include <algorithm>
#include <array>

#include "src/formats/readers.h"
#include "src/formats/recoder.h"
#include "src/formats/tiff_tree.h"

namespace j2k::formats {
namespace {

// The header of a BigTIFF has this size. Either kind gets the room, since only the end shows which is needed.
constexpr size_t kTiffHeaderRoom = 16;
constexpr size_t kTiffChunkBytes = 1 << 20;

// Gathers the small parts of a file into larger ones for the sink.
class TiffOutput {
 public:
  explicit TiffOutput(const ByteSink& sink) : sink_(sink) {}

  [[nodiscard]] uint64_t size() const { return sent_ + waiting_.size(); }

  // Values and directories must start at even offsets.
  void Align() { waiting_.resize(waiting_.size() + size() % 2); }

  Status Append(std::span<const uint8_t> bytes) {
    waiting_.insert(waiting_.end(), bytes.begin(), bytes.end());
    return waiting_.size() >= kTiffChunkBytes ? Flush() : Status();
  }

  Status Flush() {
    if (!waiting_.empty()) J2K_TRY(sink_(sent_, waiting_));
    sent_ += waiting_.size();
    waiting_.clear();
    return {};
  }

 private:
  const ByteSink& sink_;
  uint64_t sent_ = 0;
  std::vector<uint8_t> waiting_;
};

// Extents of the source, and their places in the copy. One that several tiles or pages share is still written once.
struct MovedExtents {
  std::vector<FileExtent> from;
  std::vector<FileExtent> to;

  static std::pair<uint64_t, uint64_t> Key(const FileExtent& extent) { return {extent.offset, extent.size}; }

  // Puts `from` in the file's order.
  Status Settle(uint64_t file_size) {
    std::erase_if(from, [](const FileExtent& extent) { return extent.size == 0; });
    std::ranges::sort(from, {}, Key);
    from.erase(std::ranges::unique(from, {}, Key).begin(), from.end());
    uint64_t total = 0;
    for (const FileExtent& extent : from) {
      total += extent.size;
      if (total / 2 > file_size) return Malformed("the TIFF's tiles or values overlap");
    }
    return {};
  }

  [[nodiscard]] FileExtent PlaceOf(const FileExtent& extent) const {
    if (extent.size == 0) return {};
    return to[std::ranges::lower_bound(from, Key(extent), {}, Key) - from.begin()];
  }
};

class TiffCopy {
 public:
  TiffCopy(const TiffFile& file, TiffTree tree, const ByteSink& sink)
      : reader_(*file.reader()), tree_(std::move(tree)), syntax_(tree_.syntax), sink_(sink), out_(sink) {}

  Status WriteData(const Context& context, Coder coder, const BatchOptions& options, Warnings& warnings) {
    for (const TiffDirectory& directory : tree_.directories) {
      for (const auto& [tag, entry] : directory.entries) {
        if (entry.kind != TiffEntry::Kind::kLargeValue && entry.kind != TiffEntry::Kind::kDataOffsets) continue;
        std::vector<FileExtent>& list = IsRecoded(directory, entry) ? recoded_.from : copied_.from;
        list.insert(list.end(), entry.extents.begin(), entry.extents.end());
      }
    }
    J2K_TRY(copied_.Settle(reader_.Size()));
    J2K_TRY(recoded_.Settle(reader_.Size()));
    J2K_TRY(out_.Append(std::array<uint8_t, kTiffHeaderRoom>{}));
    for (const FileExtent& extent : copied_.from) J2K_TRY(Copy(extent, options));

    const auto extents_of = [&](uint64_t i) { return std::span<const FileExtent>(&recoded_.from[i], 1); };
    const auto take = [&](uint64_t, std::span<const uint8_t> bytes) {
      recoded_.to.push_back({out_.size(), bytes.size()});
      return out_.Append(bytes);
    };
    return Recode(context, reader_, {"stored tile", recoded_.from.size(), extents_of}, {.coder = coder}, options, take,
                  warnings);
  }

  Status WriteDirectories(uint64_t largest_classic) {
    out_.Align();
    if (PlaceDirectories() > largest_classic && !syntax_.big_tiff) {
      syntax_.big_tiff = true;
      PlaceDirectories();
    }
    for (const TiffDirectory& directory : tree_.directories) J2K_TRY(out_.Append(BytesOf(directory)));
    J2K_TRY(out_.Flush());

    std::vector<uint8_t> header(2, syntax_.big_endian ? 'M' : 'I');
    syntax_.Append(syntax_.big_tiff ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2, header);
    if (syntax_.big_tiff) {
      syntax_.Append(syntax_.offset_size(), 2, header);
      syntax_.Append(0, 2, header);
    }
    syntax_.Append(places_[tree_.directories[0].offset], syntax_.offset_size(), header);
    return sink_(0, header);
  }

 private:
  static bool IsRecoded(const TiffDirectory& directory, const TiffEntry& entry) {
    return directory.holds_jpeg2000 && entry.kind == TiffEntry::Kind::kDataOffsets;
  }

  Status Copy(const FileExtent& extent, const BatchOptions& options) {
    out_.Align();
    copied_.to.push_back({out_.size(), extent.size});
    std::vector<uint8_t> chunk;
    for (uint64_t done = 0; done < extent.size; done += chunk.size()) {
      if (options.cancelled && options.cancelled()) return Failure(StatusCode::kCancelled, "cancelled");
      chunk.resize(std::min<uint64_t>(kTiffChunkBytes, extent.size - done));
      J2K_TRY(ReadRange(reader_, extent.offset + done, chunk));
      J2K_TRY(out_.Append(chunk));
    }
    return {};
  }

  // Gives the size of the file. A directory's own size does not depend on where the others lie.
  uint64_t PlaceDirectories() {
    uint64_t end = out_.size();
    for (const TiffDirectory& directory : tree_.directories) {
      places_[directory.offset] = end;
      end += BytesOf(directory).size();
    }
    return end;
  }

  // Gives the bytes of any value but a large one, which has been copied already.
  std::vector<uint8_t> ValueOf(const TiffDirectory& directory, const TiffEntry& entry) {
    if (entry.kind == TiffEntry::Kind::kSmallValue) return entry.bytes;
    std::vector<uint8_t> bytes;
    if (entry.kind == TiffEntry::Kind::kDirectories) {
      for (const uint64_t child : entry.numbers) syntax_.Append(places_[child], syntax_.offset_size(), bytes);
      return bytes;
    }
    const bool is_sizes = entry.kind == TiffEntry::Kind::kDataSizes;
    const TiffEntry& data = is_sizes ? directory.entries.at(entry.partner) : entry;
    const MovedExtents& moved = IsRecoded(directory, data) ? recoded_ : copied_;
    for (const FileExtent& extent : data.extents) {
      const FileExtent place = moved.PlaceOf(extent);
      syntax_.Append(is_sizes ? place.size : place.offset, syntax_.offset_size(), bytes);
    }
    return bytes;
  }

  [[nodiscard]] uint16_t TypeOf(const TiffEntry& entry) const {
    if (entry.kind == TiffEntry::Kind::kSmallValue || entry.kind == TiffEntry::Kind::kLargeValue) return entry.type;
    if (entry.kind == TiffEntry::Kind::kDirectories && (entry.type == TIFF_IFD || entry.type == TIFF_IFD8)) {
      return syntax_.big_tiff ? TIFF_IFD8 : TIFF_IFD;
    }
    return syntax_.big_tiff ? TIFF_LONG8 : TIFF_LONG;
  }

  // Gives the directory, and after it the values that do not fit in their entries.
  std::vector<uint8_t> BytesOf(const TiffDirectory& directory) {
    const size_t room = syntax_.offset_size();
    const uint64_t values_start =
        places_[directory.offset] + syntax_.entry_count_size() + directory.entries.size() * syntax_.entry_size() + room;
    std::vector<uint8_t> bytes;
    std::vector<uint8_t> values;
    syntax_.Append(directory.entries.size(), syntax_.entry_count_size(), bytes);
    for (const auto& [tag, entry] : directory.entries) {
      syntax_.Append(tag, 2, bytes);
      syntax_.Append(TypeOf(entry), 2, bytes);
      syntax_.Append(entry.count, room, bytes);
      if (entry.kind == TiffEntry::Kind::kLargeValue) {
        syntax_.Append(copied_.PlaceOf(entry.extents[0]).offset, room, bytes);
        continue;
      }
      std::vector<uint8_t> value = ValueOf(directory, entry);
      if (value.size() <= room) {
        value.resize(room);
        bytes.insert(bytes.end(), value.begin(), value.end());
      } else {
        syntax_.Append(values_start + values.size(), room, bytes);
        values.insert(values.end(), value.begin(), value.end());
        values.resize(values.size() + values.size() % 2);
      }
    }
    syntax_.Append(places_[directory.next], room, bytes);
    bytes.insert(bytes.end(), values.begin(), values.end());
    return bytes;
  }

  RangeReader& reader_;
  TiffTree tree_;
  TiffSyntax syntax_;  // Of the copy.
  const ByteSink& sink_;
  TiffOutput out_;
  MovedExtents copied_;
  MovedExtents recoded_;
  std::map<uint64_t, uint64_t> places_;  // Each directory's new offset, by its old one. 0 stays 0.
};

}  // namespace

Result<Warnings> TranscodeTiff(const TiffFile& file, const Context& context, Coder coder, const ByteSink& sink,
                               const BatchOptions& options, uint64_t largest_classic) {
  Warnings warnings;
  J2K_ASSIGN(TiffTree tree, ReadTiffTree(file, warnings));
  if (tree.directories.empty()) return Malformed("the TIFF has no page");
  TiffCopy copy(file, std::move(tree), sink);
  J2K_TRY(copy.WriteData(context, coder, options, warnings));
  J2K_TRY(copy.WriteDirectories(largest_classic));
  return warnings;
}

}  // namespace j2k::formats
