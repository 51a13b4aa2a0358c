// Rewriting a DICOM file with its frames in the other coder. All else is copied byte for byte.
#include <algorithm>
#include <map>

#include "src/formats/dicom_index.h"
#include "src/formats/frames.h"
#include "src/formats/readers.h"
#include "src/formats/recoder.h"

namespace j2k::formats::dicom {
namespace {

using ByteVector = std::vector<uint8_t>;

constexpr Tag kMetaLength = 0x00020000;
constexpr Tag kImplementationUid = 0x00020012;
constexpr Tag kImplementationName = 0x00020013;
constexpr Tag kIconGroupLength = 0x00880000;
constexpr Tag kIcon = 0x00880200;
constexpr Tag kPixelGroupLength = 0x7FE00000;
constexpr Tag kExtendedLengths = 0x7FE00002;
constexpr Tag kTotalLength = 0x7FE00003;
// This library's Implementation Class UID, which is made from a random UUID (PS3.5 B.2).
constexpr std::string_view kOwnUid = "2.25.78790387632444928546158244607015407741";

constexpr size_t kCopiedAtOnce = 1 << 20;
constexpr size_t kTableBytesAtOnce = 64 << 10;
constexpr uint64_t kMostIconBytes = 64 << 20;
constexpr size_t kMostEdits = 1 << 16;

void AppendNumber(ByteVector& out, uint64_t value, size_t size) {
  for (size_t i = 0; i < size; ++i) out.push_back(static_cast<uint8_t>(value >> 8 * i));
}

// An item or a delimiter has no VR.
ByteVector HeaderOf(Tag tag, std::string_view vr, uint64_t length) {
  ByteVector out;
  AppendNumber(out, tag >> 16, 2);
  AppendNumber(out, tag, 2);
  for (const char letter : vr) out.push_back(static_cast<uint8_t>(letter));
  const bool is_long = vr.starts_with('O');
  if (is_long) AppendNumber(out, 0, 2);
  AppendNumber(out, length, is_long || vr.empty() ? 4 : 2);
  return out;
}

void AppendElement(ByteVector& out, Tag tag, std::string_view vr, Bytes value) {
  const ByteVector header = HeaderOf(tag, vr, value.size() + value.size() % 2);
  out.insert(out.end(), header.begin(), header.end());
  out.insert(out.end(), value.begin(), value.end());
  if (value.size() % 2 != 0) out.push_back(vr == "SH" ? ' ' : 0);
}

ByteVector TextElement(Tag tag, std::string_view vr, std::string_view text) {
  ByteVector out;
  AppendElement(out, tag, vr, ByteVector(text.begin(), text.end()));
  return out;
}

// PS3.5 10.18.1: RPCL, a TLM segment, and a lowest resolution whose width or height is at most 64.
bool MeetsRpclTerms(Bytes codestream) {
  constexpr uint16_t kTlm = 0xFF55;
  constexpr uint16_t kSot = 0xFF90;
  const Result<Image> image = Image::Open(codestream);
  if (!image.ok() || image->info().progression != Progression::kRpcl) return false;
  for (const ComponentInfo& component : image->info().components) {
    if (std::min(component.width, component.height) > uint64_t{64} << component.levels) return false;
  }
  ByteReader segments(codestream.subspan(2));
  for (uint16_t marker = segments.U16(); marker != kSot && !segments.overran(); marker = segments.U16()) {
    if (marker == kTlm) return true;
    segments.Take(segments.U16() - size_t{2});
  }
  return false;
}

// The source's bytes from an offset up to `end` give way to these.
struct Edit {
  uint64_t end = 0;
  ByteVector bytes{};
};

// An offset table, which is written as zeros and filled in a stretch at a time.
struct OffsetTable {
  uint64_t next = 0;
  size_t entry_size = 0;
  ByteVector pending{};
};

class Rewriter {
 public:
  Rewriter(const DicomIndex& index, const Context& context, Coder coder, const ByteSink& sink,
           const BatchOptions& options)
      : file_(*index.named),
        limits_(index.limits),
        largest_basic_offset_(index.largest_basic_offset),
        context_(context),
        coder_(coder),
        sink_(sink),
        options_(options) {}

  Result<Warnings> Run() && {
    J2K_TRY(PlanEdits());
    J2K_TRY(WriteStart());
    J2K_TRY(Copy(data_start_, pixels_start_));
    J2K_TRY(WritePixelData());
    J2K_TRY(Copy(std::min(file_.bounds.back() + kItemHeader, window_.file_size()), window_.file_size()));
    // The two lossless HT syntaxes have UIDs of one length.
    if (Syntax() == kHtLossless && meets_rpcl_terms_) {
      J2K_TRY(sink_(syntax_offset_, TextElement(kTransferSyntax, "UI", kHtLosslessRpcl)));
    }
    return std::move(warnings_);
  }

 private:
  // Even the 5/3 wavelet may have been truncated, so only a file that says it is lossless stays so.
  [[nodiscard]] std::string_view Syntax() const {
    const std::string old = file_.dataset.values.Text(kTransferSyntax);
    if (old == kClassicAny || old == kHtAny) return coder_ == Coder::kHt ? kHtAny : kClassicAny;
    return coder_ == Coder::kHt ? kHtLossless : kClassicLossless;
  }

  Status Write(Bytes bytes) {
    written_ += bytes.size();
    return bytes.empty() ? Status() : sink_(written_ - bytes.size(), bytes);
  }

  Status PlanEdits() {
    Walker walker(window_, kFirstElement, /*is_explicit=*/true, limits_.max_nesting);
    std::vector<FileExtent> fragments;  // Those of an icon.
    std::optional<Element> icon;
    std::vector<Element> around_icon;
    while (true) {
      J2K_ASSIGN(const std::optional<Element> element, walker.Next());
      if (!element) return Malformed("the DICOM file's Pixel Data cannot be found again");
      if (icon && walker.around().size() > around_icon.size()) {
        fragments.push_back({element->value, element->length});
        J2K_TRY(CheckLimit(fragments.size(), limits_.max_cells, "fragments", "max_cells"));
        continue;
      }
      if (icon) J2K_TRY(PlanIcon(*icon, around_icon, std::exchange(fragments, {})));
      icon.reset();
      const Tag tag = element->tag;
      if (tag >> 16 == 2 && data_start_ == 0 && element->has_length()) {
        J2K_ASSIGN(const Bytes bytes, window_.At(element->start, element->end() - element->start));
        meta_[tag].assign(bytes.begin(), bytes.end());
        continue;
      }
      if (data_start_ == 0) data_start_ = element->start;
      if (tag == kPixelData && walker.around().empty()) {
        pixels_start_ = element->start;
        return {};
      }
      const bool is_stale = tag == kIconGroupLength || (tag >= kPixelGroupLength && tag <= kTotalLength);
      if (is_stale && element->has_length()) {
        J2K_TRY(Replace(element->start, {element->end()}, walker.around()));
      } else if (tag == kPixelData && !element->has_length()) {
        icon = element;
        around_icon.assign(walker.around().begin(), walker.around().end());
      } else if (element->is_sequence || tag == kIcon) {
        walker.Enter();
      }
    }
  }

  // The first of the items is the icon's offset table. Some scanners keep a JPEG in a private sequence, and that is
  // copied.
  Status PlanIcon(const Element& icon, std::span<const Element> around, const std::vector<FileExtent>& items) {
    if (items.size() < 2) return {};
    J2K_ASSIGN(const Bytes start, window_.UpTo(items[1].offset, kItemHeader));
    if (!IsFrames(start)) return {};
    const uint64_t end = items.back().offset + items.back().size;
    icon_bytes_ += end - icon.value;
    if (icon_bytes_ > kMostIconBytes || items[0].size > 4) return Unsupported("the DICOM file's icons are too large");
    Edit edit = {end, HeaderOf(kItem, "", 0)};
    const auto fragments = [&](uint64_t) { return std::span(items).subspan(1); };
    const auto take = [&](uint64_t, Bytes bytes) {
      AppendElement(edit.bytes, kItem, "", bytes);
      return Status();
    };
    J2K_TRY(Recode(context_, *file_.reader, {"icon", 1, fragments}, Coding(), options_, take, warnings_));
    return Replace(icon.value, std::move(edit), around);
  }

  // Notes the edit, and corrects the lengths of the sequences and items around it.
  Status Replace(uint64_t start, Edit edit, std::span<const Element> around) {
    for (const Element& outer : around) {
      if (!outer.has_length()) continue;
      Edit& field = edits_[outer.value - 4];
      const uint64_t old = field.bytes.empty() ? outer.length : LittleEndian(field.bytes);
      const uint64_t length = old + edit.bytes.size() - (edit.end - start);
      if (length >= kUndefinedLength) return Unsupported("a DICOM sequence would be too long");
      field = {outer.value};
      AppendNumber(field.bytes, length, 4);
    }
    edits_[start] = std::move(edit);
    return edits_.size() <= kMostEdits ? Status() : Unsupported("the DICOM file has too many icons");
  }

  Status WriteStart() {
    J2K_ASSIGN(const Bytes old, window_.At(0, kFirstElement));
    ByteVector start(old.begin(), old.end());
    if (start[0] == start[1] && (start[0] == 'I' || start[0] == 'M')) {
      std::fill_n(start.begin(), kPreamble, 0);
      Warn(warnings_, "the TIFF header in the DICOM preamble is dropped, since its offsets no longer hold");
    }
    meta_.erase(kMetaLength);
    meta_[kTransferSyntax] = TextElement(kTransferSyntax, "UI", Syntax());
    meta_[kImplementationUid] = TextElement(kImplementationUid, "UI", kOwnUid);
    meta_[kImplementationName] = TextElement(kImplementationName, "SH", absl::StrCat("J2K_", Version()).substr(0, 16));
    uint64_t size = 0;
    for (const auto& [tag, bytes] : meta_) size += bytes.size();
    ByteVector length;
    AppendNumber(length, size, 4);
    AppendElement(start, kMetaLength, "UL", length);
    J2K_TRY(Write(start));
    for (const auto& [tag, bytes] : meta_) {
      if (tag == kTransferSyntax) syntax_offset_ = written_;
      J2K_TRY(Write(bytes));
    }
    return {};
  }

  Status Copy(uint64_t from, uint64_t end) {
    while (from < end) {
      const auto edit = edits_.lower_bound(from);
      if (edit != edits_.end() && edit->first == from) {
        J2K_TRY(Write(edit->second.bytes));
        from = edit->second.end;
        continue;
      }
      const uint64_t stop = std::min({end, from + kCopiedAtOnce, edit == edits_.end() ? end : edit->first});
      J2K_ASSIGN(const Bytes bytes, window_.At(from, stop - from));
      J2K_TRY(Write(bytes));
      from = stop;
    }
    return {};
  }

  Result<OffsetTable> Reserve(Tag tag, std::string_view vr, size_t entry_size) {
    uint64_t size = file_.frames() * entry_size;
    J2K_TRY(Write(HeaderOf(tag, vr, size)));
    const OffsetTable table = {written_, entry_size};
    const ByteVector zeros(std::min<uint64_t>(size, kCopiedAtOnce));
    for (; size > 0; size -= std::min<uint64_t>(size, zeros.size())) {
      J2K_TRY(Write(Bytes(zeros).first(std::min<uint64_t>(size, zeros.size()))));
    }
    return table;
  }

  Status Note(OffsetTable& table, uint64_t entry, bool is_last) {
    if (table.entry_size == 0) return {};
    if (table.entry_size == 4 && entry > UINT32_MAX) return Unsupported("the frames outgrow the Basic Offset Table");
    AppendNumber(table.pending, entry, table.entry_size);
    if (!is_last && table.pending.size() < kTableBytesAtOnce) return {};
    const ByteVector bytes = std::exchange(table.pending, {});
    return sink_(std::exchange(table.next, table.next + bytes.size()), bytes);
  }

  // The table comes first, so its kind is chosen by the most that the frames are likely to take.
  Status WritePixelData() {
    const uint64_t frames = file_.frames();
    const bool is_extended =
        frames > 1 && 2 * (file_.bounds.back() - file_.bounds[0]) + 256 * frames > largest_basic_offset_;
    OffsetTable lengths;
    OffsetTable offsets;
    if (is_extended) {
      J2K_ASSIGN(offsets, Reserve(kExtendedOffsets, "OV", 8));
      J2K_ASSIGN(lengths, Reserve(kExtendedLengths, "OV", 8));
    }
    J2K_TRY(Write(HeaderOf(kPixelData, "OB", kUndefinedLength)));
    J2K_ASSIGN(const OffsetTable basic, Reserve(kItem, "", is_extended ? 0 : 4));
    if (!is_extended) offsets = basic;

    const uint64_t first = written_;
    Result<std::vector<FileExtent>> fragments = std::vector<FileExtent>();
    const auto fragments_of = [&](uint64_t frame) {
      if (fragments.ok()) fragments = FragmentsToRecode(frame);
      return fragments.ok() ? std::span<const FileExtent>(*fragments) : std::span<const FileExtent>();
    };
    const auto take = [&](uint64_t frame, Bytes bytes) {
      const uint64_t padded = bytes.size() + bytes.size() % 2;
      if (padded >= kUndefinedLength) return Unsupported("a frame is too large for one DICOM fragment");
      meets_rpcl_terms_ = meets_rpcl_terms_ && MeetsRpclTerms(bytes);
      J2K_TRY(Note(offsets, written_ - first, frame + 1 == frames));
      J2K_TRY(Note(lengths, padded, frame + 1 == frames));
      J2K_TRY(Write(HeaderOf(kItem, "", padded)));
      J2K_TRY(Write(bytes));
      return Write(ByteVector(padded - bytes.size()));
    };
    const Status status =
        Recode(context_, *file_.reader, {"frame", frames, fragments_of}, Coding(), options_, take, warnings_);
    J2K_TRY(fragments.status());
    J2K_TRY(status);
    return Write(HeaderOf(kSequenceEnd, "", 0));
  }

  // A frame loses its JP2 boxes, which DICOM does not allow. It is refused if its colours would change with that.
  Result<std::vector<FileExtent>> FragmentsToRecode(uint64_t frame) {
    J2K_ASSIGN(auto fragments, FragmentsBetween(window_, file_.bounds[frame], file_.bounds[frame + 1]));
    J2K_ASSIGN(const Bytes head, window_.At(fragments[0].offset, 1));
    if (head[0] == 0xFF) return fragments;  // It begins with a marker, not a box.
    J2K_ASSIGN(const Image image, OpenFrame(file_, window_, fragments, limits_.codestream));
    ImageInfo bare = image.info();
    bare.color_space = ColorSpace::kUnspecified;
    bare.ycbcr.reset();
    J2K_ASSIGN(const DicomSamples before, InterpretDicomFrame(file_.attributes, image.info()));
    J2K_ASSIGN(const DicomSamples after, InterpretDicomFrame(file_.attributes, bare));
    if (before.ycbcr != after.ycbcr)
      return Unsupported("only the JP2 boxes of frame ", frame, " tell its colours, and DICOM does not allow them");
    Warn(warnings_, "the JP2 boxes of a frame are dropped, since DICOM does not allow them");
    return CodestreamInBoxes(window_, fragments);
  }

  [[nodiscard]] TranscodeOptions Coding() const { return {.coder = coder_, .format = FileFormat::kCodestream}; }

  const File& file_;
  const ContainerLimits& limits_;
  uint64_t largest_basic_offset_;
  const Context& context_;
  Coder coder_;
  const ByteSink& sink_;
  const BatchOptions& options_;
  FileWindow window_{*file_.reader};

  std::map<Tag, ByteVector> meta_;  // Whole elements.
  std::map<uint64_t, Edit> edits_;  // By their offsets in the source.
  uint64_t data_start_ = 0;         // The source's data set begins here, and its Pixel Data there.
  uint64_t pixels_start_ = 0;
  uint64_t icon_bytes_ = 0;

  uint64_t written_ = 0;
  uint64_t syntax_offset_ = 0;
  bool meets_rpcl_terms_ = true;
  Warnings warnings_;
};

}  // namespace

Result<std::vector<std::string>> DicomIndex::Transcode(const Context& context, Coder coder, const ByteSink& sink,
                                                       const BatchOptions& options) const {
  if (!named) return InvalidArgument("a folder of DICOM files is transcoded one file at a time");
  return Rewriter(*this, context, coder, sink, options).Run();
}

}  // namespace j2k::formats::dicom
