#include "src/formats/mxf.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/formats/mxf_header.h"
#include "src/formats/mxf_table.h"
#include "src/formats/readers.h"

namespace j2k::formats {
namespace mxf {
namespace {

// The first read of a file takes so many bytes, which hold the header metadata of most.
constexpr size_t kHeaderRead = 16 << 10;
constexpr uint8_t kClipElement = 0x09;

bool IsFooter(const Klv& klv) { return klv.kind == KlvKind::kPartition && klv.key[13] == 0x04; }

// One value of a file, as a file of its own.
class ValueReader final : public RangeReader {
 public:
  ValueReader(RangeReader& file, FileExtent value) : file_(file), value_(value) {}

  [[nodiscard]] uint64_t Size() const override { return value_.size; }
  // ListCodestreams does not look past a box with no length in a remote file, and here it must.
  [[nodiscard]] bool IsRemote() const override { return false; }
  Status Read(uint64_t offset, std::span<uint8_t> out) override { return file_.Read(value_.offset + offset, out); }

 private:
  RangeReader& file_;
  FileExtent value_;
};

// A reel whose codestreams have either all been found, or are looked for in their edit units when they are read.
class ReelIndex final : public Index {
 public:
  ReelIndex(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits)
      : reader_(std::move(reader)), limits_(limits) {}

  Status Read() {
    FileWindow window(*reader_, kHeaderRead);
    J2K_ASSIGN(Header header, ReadHeader(window));
    info = std::move(header.info);
    key_ = header.first_picture.key;
    J2K_ASSIGN(is_clip_, IsClip(window, header));
    splits_values_ = is_clip_ || header.has_both_fields_in_one;
    if (!splits_values_ && header.has_separate_fields && info.pairing != FramePairing::kFields) {
      J2K_ASSIGN(const std::vector<FileExtent> fields, Split(ValueOf(header.first_picture)));
      splits_values_ = fields.size() == 2;
    }
    Status table = is_clip_ ? Status() : UseTable(window, header.first_picture);
    if (!table.ok() && !IsDamage(table)) return table;
    if (!table.ok()) Warn(info.warnings, "the MXF index table does not fit the file, and is ignored");
    if (units_.empty()) J2K_TRY(WalkKeys(window, header.first_picture.start));
    info.frames = units_.empty() ? codestreams_.size() : units_.size() * in_unit_;
    if (info.pairing == FramePairing::kNone && (in_unit_ == 2 || (splits_values_ && !is_clip_))) {
      info.pairing = header.has_separate_fields ? FramePairing::kFields : FramePairing::kStereo;
    }
    return CheckLimit(info.frames, limits_.max_frames, "frames", "max_frames");
  }

  [[nodiscard]] Result<IndexedPicture> PictureOf(uint32_t /*level*/, uint64_t frame) const override {
    FileExtent extent;
    if (units_.empty()) {
      extent = codestreams_[frame];
    } else {
      FileWindow window(*reader_);
      J2K_ASSIGN(const std::vector<FileExtent> found, CodestreamsOfUnit(window, units_, frame / in_unit_));
      if (found.size() != in_unit_) return Malformed("the MXF index table does not fit frame ", frame);
      extent = found[frame % in_unit_];
    }
    if (extent.size == 0) return Truncated("frame ", frame, " of the MXF file is empty");
    return IndexedPicture{reader_, {.first_extents = {0, 1}, .extents = {extent}, .cicp = info.cicp}};
  }

  [[nodiscard]] Result<std::vector<std::string>> Transcode(const Context& /*context*/, Coder /*coder*/,
                                                           const ByteSink& /*sink*/,
                                                           const BatchOptions& /*options*/) const override {
    return Unsupported("MXF files are read, and not written");
  }

 private:
  // What the file has of the value.
  [[nodiscard]] FileExtent ValueOf(const Klv& klv) const {
    return {klv.value, std::min(klv.length, reader_->Size() - klv.value)};
  }

  [[nodiscard]] bool IsOfTrack(const Klv& klv) const {
    return klv.kind == KlvKind::kPicture && std::equal(key_.begin() + 12, key_.end(), klv.key.begin() + 12);
  }

  [[nodiscard]] Result<std::vector<FileExtent>> Split(FileExtent value) const {
    J2K_ASSIGN(const auto listed, ListCodestreams(std::make_shared<ValueReader>(*reader_, value), limits_.max_frames));
    std::vector<FileExtent> extents;
    for (size_t i = 0; i < listed.size(); ++i) {
      const uint64_t end = i + 1 < listed.size() ? listed[i + 1].file_offset : value.size;
      extents.push_back({value.offset + listed[i].file_offset, end - listed[i].file_offset});
    }
    return extents;
  }

  // FFmpeg's OP-Atom puts all frames in one value, under the key and the label for one. The footer follows it.
  [[nodiscard]] Result<bool> IsClip(FileWindow& window, const Header& header) const {
    if (key_[14] == kClipElement) return true;
    if (header.has_both_fields_in_one) return false;
    Result<Klv> next = header.first_picture;
    do {
      next = ReadKlv(window, next->end());
    } while (next.ok() && next->kind == KlvKind::kFill);
    if (next.status().code() == StatusCode::kIoError) return next.status();
    if (!next.ok() || !IsFooter(*next)) return false;
    const Result<std::vector<FileExtent>> several = Split(ValueOf(header.first_picture));
    if (!several.ok()) return IsDamage(several.status()) ? Result<bool>(false) : several.status();
    return several->size() > (header.has_separate_fields ? 2U : 1U);
  }

  Status Append(const Klv& picture, std::vector<FileExtent>& codestreams) const {
    if (!splits_values_) {
      codestreams.push_back(ValueOf(picture));
    } else {
      J2K_ASSIGN(const std::vector<FileExtent> several, Split(ValueOf(picture)));
      if (several.size() != 2 && !is_clip_ && picture.end() <= reader_->Size()) {
        return Malformed("the MXF frame at byte ", picture.start, " does not hold two fields");
      }
      codestreams.insert(codestreams.end(), several.begin(), several.end());
    }
    return CheckLimit(codestreams.size(), limits_.max_frames, "frames", "max_frames");
  }

  // The last unit reaches to the end of the file, so that pictures which the table lacks are noticed. It stops at
  // three.
  Result<std::vector<FileExtent>> CodestreamsOfUnit(FileWindow& window, const std::vector<uint64_t>& units,
                                                    uint64_t unit) const {
    const uint64_t end = unit + 1 < units.size() ? units[unit + 1] : window.file_size();
    std::vector<FileExtent> found;
    for (uint64_t offset = units[unit]; offset < end && found.size() <= 2;) {
      J2K_ASSIGN(const Klv klv, ReadKlv(window, offset));
      if (klv.end() > end) return Malformed("the MXF key at byte ", offset, " leaves its edit unit");
      if (IsOfTrack(klv)) J2K_TRY(Append(klv, found));
      offset = klv.end();
    }
    return found;
  }

  // A table is used if its first unit begins the pictures, and its last one has as many as that and ends them.
  Status UseTable(FileWindow& window, const Klv& first_picture) {
    J2K_ASSIGN(std::vector<uint64_t> units, EditUnitsInTable(window, first_picture.start, limits_));
    if (units.empty()) return {};
    J2K_ASSIGN(const std::vector<FileExtent> last, CodestreamsOfUnit(window, units, units.size() - 1));
    J2K_ASSIGN(const std::vector<FileExtent> first, CodestreamsOfUnit(window, units, 0));
    if (first.empty() || first.size() > 2 || first[0].offset != first_picture.value || last.size() != first.size()) {
      return Malformed("the table is not that of the pictures");
    }
    in_unit_ = first.size();
    units_ = std::move(units);
    return {};
  }

  // A reel that is cut short keeps the frames that it has. One that is cut within fails when it is read.
  Status WalkKeys(FileWindow& window, uint64_t offset) {
    bool has_footer = false;
    while (offset < window.file_size()) {
      const Result<Klv> klv = ReadKlv(window, offset);
      // Some files are padded after their last key.
      if (!klv.ok() && klv.status().code() == StatusCode::kMalformed && has_footer) break;
      if (!klv.ok() && klv.status().code() == StatusCode::kTruncated) break;
      J2K_TRY(klv.status());
      if (IsOfTrack(*klv)) {
        J2K_TRY(Append(*klv, codestreams_));
      } else if (klv->kind == KlvKind::kPicture) {
        Warn(info.warnings, "the MXF file has several picture tracks, and only the first is read");
      }
      has_footer = has_footer || IsFooter(*klv);
      offset = klv->end();
    }
    if (!has_footer) Warn(info.warnings, "the MXF file has no footer, so it may be cut short");
    return codestreams_.empty() ? Truncated("the MXF file ends within its first picture") : Status();
  }

  std::shared_ptr<RangeReader> reader_;
  ContainerLimits limits_;
  Key key_{};
  bool is_clip_ = false;        // One value holds all the frames.
  bool splits_values_ = false;  // A value holds several codestreams.
  std::vector<FileExtent> codestreams_;
  std::vector<uint64_t> units_;
  uint64_t in_unit_ = 1;  // The codestreams of an edit unit.
};

}  // namespace
}  // namespace mxf

bool IsMxf(std::span<const uint8_t> first_bytes) {
  mxf::Key key{};
  std::copy_n(first_bytes.begin(), std::min(first_bytes.size(), key.size()), key.begin());
  return mxf::KindOf(key) == mxf::KlvKind::kPartition;
}

Result<std::unique_ptr<Index>> IndexMxf(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits) {
  auto index = std::make_unique<mxf::ReelIndex>(std::move(reader), limits);
  J2K_TRY(index->Read());
  return std::unique_ptr<Index>(std::move(index));
}

}  // namespace j2k::formats
