#include "src/decode/codestream_list.h"

#include <algorithm>
#include <array>
#include <optional>

#include "src/boxes/box_syntax.h"
#include "src/boxes/boxes.h"
#include "src/codestream/stray_bytes.h"
#include "src/codestream/tile_index.h"

namespace j2k {
namespace {

constexpr uint64_t kListReadAhead = 512;
// The boxes that all the codestreams of a file share, and those of which each has its own.
constexpr std::array kSharedBoxes = {FourLetters("jP  "), FourLetters("ftyp"), FourLetters("jp2h")};
constexpr std::array kOwnBoxes = {FourLetters("jpch"), FourLetters("jplh")};

FileExtent Between(uint64_t begin, uint64_t end) { return {begin, end - begin}; }

// What the boxes of one JP2, JPH or JPX file hold.
struct BoxedFile {
  std::array<FileExtent, kSharedBoxes.size()> shared{};
  std::array<std::vector<FileExtent>, kOwnBoxes.size()> own{};
  std::vector<FileExtent> codestreams;
  bool last_is_whole = false;
  uint64_t end = 0;

  void Note(uint32_t type, FileExtent box) {
    for (size_t i = 0; i < shared.size(); ++i) {
      if (type == kSharedBoxes[i] && shared[i].size == 0) shared[i] = box;
    }
    for (size_t i = 0; i < own.size(); ++i) {
      if (type == kOwnBoxes[i]) own[i].push_back(box);
    }
  }

  [[nodiscard]] std::vector<FileExtent> ExtentsOf(size_t codestream) const {
    std::vector<FileExtent> extents;
    std::ranges::copy_if(shared, std::back_inserter(extents), [](const FileExtent& box) { return box.size != 0; });
    for (const std::vector<FileExtent>& boxes : own) {
      if (codestream < boxes.size()) extents.push_back(boxes[codestream]);
    }
    extents.push_back(codestreams[codestream]);
    return extents;
  }
};

class CodestreamFinder {
 public:
  CodestreamFinder(const Source& source, uint64_t most)
      : source_(source), window_(source, source.size(), kListReadAhead), most_(most) {}

  Result<std::vector<ListedCodestream>> Find() {
    for (uint64_t offset = 0; offset < source_.size();) {
      J2K_ASSIGN(const FileStart start, RecogniseFile(window_, offset));
      J2K_ASSIGN(offset, start == FileStart::kCodestream ? AddBare(offset) : AddBoxed(offset));
      J2K_TRY(CheckCount(found_.size()));
    }
    return std::move(found_);
  }

 private:
  struct Reach {
    std::optional<uint64_t> end;  // Past the EOC marker.
    uint64_t next;                // Of the codestream that follows, or else the end of the source.
  };

  Status CheckCount(uint64_t count) const { return CheckLimit(count, most_, "or more codestreams", "max_frames"); }

  // A codestream whose header cannot be read takes all that is left, and tells what is wrong when it is opened.
  Result<Reach> Walk(uint64_t begin) const {
    MainHeader header;
    Warnings unread;
    const Status status = ReadMainHeader(source_, begin, source_.size(), header, nullptr, unread);
    if (status.code() == StatusCode::kIoError) return status;
    if (!status.ok()) return Reach{std::nullopt, source_.size()};
    J2K_ASSIGN(const TileIndex index, TileIndex::Build(source_, header, /*trust_tlm=*/true, unread));
    return Reach{index.end(), index.later_codestream().value_or(source_.size())};
  }

  // These two give the offset of the next file.
  Result<uint64_t> AddBare(uint64_t begin) {
    J2K_ASSIGN(Reach reach, Walk(begin));
    if (reach.end && *reach.end < reach.next) {
      // What follows may be a file with boxes, or a codestream that is cut before it can be known for one. A last byte
      // is padding.
      const Result<FileStart> start = RecogniseFile(window_, *reach.end);
      if (start.status().code() == StatusCode::kIoError) return start.status();
      if (start.ok() && source_.size() - *reach.end > kLongestLastPadding) reach.next = *reach.end;
    }
    found_.push_back({{Between(begin, reach.next)}, begin, reach.end.has_value() || reach.next < source_.size()});
    return reach.next;
  }

  Result<uint64_t> AddBoxed(uint64_t begin) {
    J2K_ASSIGN(const BoxedFile file, ReadTopLevel(begin));
    if (file.codestreams.size() <= 1) {
      found_.push_back({{Between(begin, file.end)}, begin, file.last_is_whole || file.end < source_.size()});
      return file.end;
    }
    for (size_t i = 0; i < file.codestreams.size(); ++i)
      found_.push_back({file.ExtentsOf(i), begin, i + 1 < file.codestreams.size() || file.last_is_whole});
    return file.end;
  }

  // The file ends where another begins. It keeps any bytes that are not boxes.
  Result<BoxedFile> ReadTopLevel(uint64_t begin) {
    BoxedFile file;
    for (file.end = begin; file.end < source_.size();) {
      const uint64_t offset = file.end;
      J2K_ASSIGN(const Bytes start, window_.View(offset, kCodestreamStartSize));
      if (offset != begin && StartsCodestream(start)) break;
      Result<BoxHeader> box = ReadBoxHeader(window_, offset, source_.size());
      if (box.status().code() == StatusCode::kIoError) return box.status();
      if (box.ok() && offset != begin && box->type == kSharedBoxes[0]) break;
      file.end = box.ok() ? box->end : source_.size();
      if (!box.ok()) break;
      if (box->type != FourLetters("jp2c") && box->type != FourLetters("ftbl")) {
        file.Note(box->type, Between(offset, file.end));
        continue;
      }
      J2K_ASSIGN(file.last_is_whole, FindEnd(*box));
      file.end = box->end;
      file.codestreams.push_back(Between(offset, file.end));
      J2K_TRY(CheckCount(found_.size() + file.codestreams.size()));
    }
    return file;
  }

  // Tells whether a codestream box is whole. One with no length ends with its codestream, if another file follows. That
  // is not looked for in a remote file, since it may take a request for each tile.
  Result<bool> FindEnd(BoxHeader& box) {
    if (!box.is_open_ended || source_.remote()) return !box.cut;
    J2K_ASSIGN(const Reach reach, Walk(box.begin));
    if (!reach.end) return false;
    if (source_.size() - *reach.end > kLongestLastPadding && RecogniseFile(window_, *reach.end).ok())
      box.end = *reach.end;
    return true;
  }

  // Zeros begin a signature box too, so they are taken for padding until its length has come.
  static constexpr uint64_t kLongestLastPadding = 3;

  const Source& source_;
  SourceWindow window_;
  uint64_t most_;
  std::vector<ListedCodestream> found_;
};

}  // namespace

Result<std::vector<ListedCodestream>> FindCodestreams(const Source& source, uint64_t most) {
  return CodestreamFinder(source, most).Find();
}

}  // namespace j2k
