#include "src/formats/tiff_file.h"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "src/base/errors.h"
#include "src/base/guard.h"
#include "src/formats/readers.h"

namespace j2k::formats {
namespace {

constexpr uint64_t kTiffReadAhead = 4 << 10;
constexpr size_t kLargestKeptTiffRead = 1 << 20;
constexpr size_t kMostKeptTiffReads = 16;
// Directories may share a value, but a small file must not have libtiff read or allocate without end.
constexpr uint64_t kTiffEffortPerByte = 16;
constexpr uint64_t kLeastTiffEffort = 64 << 20;

// One libtiff handle. Its callbacks run inside C code, so they never throw.
class TiffCursor {
 public:
  explicit TiffCursor(const TiffFile& file)
      : file_(file),
        size_(file.reader()->Size()),
        allowance_(std::min<uint64_t>(size_, TIFF_TMSIZE_T_MAX / 2 / kTiffEffortPerByte) * kTiffEffortPerByte +
                   kLeastTiffEffort) {}
  TiffCursor(const TiffCursor&) = delete;
  TiffCursor& operator=(const TiffCursor&) = delete;
  ~TiffCursor() = default;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  // libtiff drops a ResolutionUnit that it does not know, such as tifffile's micrometre, and then reports the inch.
  [[nodiscard]] bool has_unknown_unit() const { return has_unknown_unit_; }

  // Reads the directory at that offset, or for 0 the first page.
  Status Open(uint64_t directory) {
    tiff_.reset();
    position_ = 0;
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    if (options == nullptr) return Failure(StatusCode::kOutOfMemory, "out of memory");
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), OnMessage<&TiffCursor::error_>, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), OnMessage<&TiffCursor::warning_>, this);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(std::max(allowance_, kLeastTiffEffort)));
    const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
    const auto close = [](thandle_t) { return 0; };
    const auto size = [](thandle_t handle) -> toff_t { return static_cast<TiffCursor*>(handle)->size_; };
    Forget();
    // The mode forbids mapping and the chopping of strips, defers the tables of tiles, and with "h" reads no page.
    tiff_.reset(TIFFClientOpenExt("TIFF", directory == 0 ? "rmcD" : "rmcDh", this, OnRead, write, OnSeek, close, size,
                                  nullptr, nullptr, options.get()));
    return Judge(tiff_ != nullptr && (directory == 0 || TIFFSetSubDirectory(get(), directory) != 0));
  }

  // Adds the directory that has been read, and with `follow` those that are chained to it.
  Status Collect(bool follow, std::vector<TiffPage>& pages) {
    while (true) {
      J2K_TRY(CheckLimit(pages.size() + 1, file_.limits().max_frames, "pages", "max_frames"));
      pages.push_back(Page());
      if (!follow || TIFFLastDirectory(get()) != 0) return {};
      Forget();
      J2K_TRY(Judge(TIFFReadDirectory(get()) != 0));
    }
  }

  // libtiff only warns of a table that is short or absent, and makes up the rest, so here every message is a failure.
  Result<std::vector<FileExtent>> Tiles(uint32_t count) {
    if (made_up_table_) return Malformed("a TIFF page lacks the byte counts of its tiles");
    Forget();
    std::vector<FileExtent> tiles;
    for (uint32_t i = 0; i < count; ++i) {
      int no_offset = 0;
      int no_size = 0;
      const FileExtent tile{TIFFGetStrileOffsetWithErr(get(), i, &no_offset),
                            TIFFGetStrileByteCountWithErr(get(), i, &no_size)};
      J2K_TRY(Judge(no_offset == 0 && no_size == 0 && error_[0] == 0 && warning_[0] == 0));
      tiles.push_back(tile);
    }
    return tiles;
  }

  template <class T>
  [[nodiscard]] T Field(uint32_t tag) const {
    T value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

 private:
  using Message = std::array<char, 200>;

  [[nodiscard]] TiffPage Page() const {
    const auto type = Field<uint32_t>(TIFFTAG_SUBFILETYPE);
    TiffPage page{.offset = TIFFCurrentDirOffset(get()),
                  .width = Field<uint32_t>(TIFFTAG_IMAGEWIDTH),
                  .height = Field<uint32_t>(TIFFTAG_IMAGELENGTH),
                  .depth = Field<uint32_t>(TIFFTAG_IMAGEDEPTH),
                  .tiled = TIFFIsTiled(get()) != 0,
                  .samples = Field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL),
                  .bits = Field<uint16_t>(TIFFTAG_BITSPERSAMPLE),
                  .planar = Field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
                  .compression = Field<uint16_t>(TIFFTAG_COMPRESSION),
                  .sample_format = Field<uint16_t>(TIFFTAG_SAMPLEFORMAT),
                  .orientation = Field<uint16_t>(TIFFTAG_ORIENTATION),
                  .reduced = (type & FILETYPE_REDUCEDIMAGE) != 0,
                  .mask = (type & FILETYPE_MASK) != 0};
    if (page.tiled) {
      page.tile_width = Field<uint32_t>(TIFFTAG_TILEWIDTH);
      page.tile_height = Field<uint32_t>(TIFFTAG_TILELENGTH);
      page.tiles = TIFFNumberOfTiles(get());
    } else {
      page.tile_width = page.width;
      page.tile_height = std::min(page.height, Field<uint32_t>(TIFFTAG_ROWSPERSTRIP));
      page.tiles = TIFFNumberOfStrips(get());
    }
    if (uint16_t value = 0; TIFFGetField(get(), TIFFTAG_PHOTOMETRIC, &value) != 0) page.photometric = value;
    uint16_t count = 0;
    const uint64_t* offsets = nullptr;
    if (TIFFGetField(get(), TIFFTAG_SUBIFD, &count, &offsets) != 0 && offsets != nullptr) {
      page.sub_directories.assign(offsets, offsets + count);
      std::erase(page.sub_directories, 0);
    }
    return page;
  }

  void Forget() {
    error_[0] = warning_[0] = 0;
    messages_ = 0;
    read_past_end_ = false;
  }

  // libtiff drops a tag that it cannot read and goes on, so a failed read counts even if the call succeeded.
  [[nodiscard]] Status Judge(bool succeeded) const {
    if (!failure_.ok()) return failure_;
    if (read_past_end_) return Truncated("a TIFF directory, or one of its values, lies outside the file");
    if (succeeded) return {};
    return Malformed("a TIFF directory cannot be read: ", error_[0] != 0 ? error_.data() : warning_.data());
  }

  template <Message TiffCursor::* kPlace>
  static int OnMessage(TIFF* /*tiff*/, void* cursor, const char* /*module*/, const char* format, va_list arguments) {
    TiffCursor& self = *static_cast<TiffCursor*>(cursor);
    Message& message = self.*kPlace;
    std::vsnprintf(message.data(), message.size(), format, arguments);
    if (std::strstr(message.data(), "calculating from") != nullptr) self.made_up_table_ = true;
    if (std::strstr(message.data(), "ResolutionUnit") != nullptr) self.has_unknown_unit_ = true;
    // libtiff warns of each unknown tag, and then sorts all that the directory has had, which takes quadratic time.
    self.allowance_ -= std::min(self.allowance_, ++self.messages_ * kTiffEffortPerByte);
    return 1;  // The handlers of the process are not called.
  }

  static tmsize_t OnRead(thandle_t handle, void* out, tmsize_t wanted) {
    TiffCursor& self = *static_cast<TiffCursor*>(handle);
    const auto size = static_cast<size_t>(wanted);
    if (!self.failure_.ok()) return 0;
    if (!LiesWithin(self.position_, size, self.size_)) {
      self.read_past_end_ = true;
      return 0;
    }
    self.failure_ = Guarded([&] {
      if (size > self.allowance_) return Malformed("the TIFF's directories are too elaborate for a file of its size");
      return self.file_.Read(self.position_, {static_cast<uint8_t*>(out), size});
    });
    if (!self.failure_.ok()) return 0;
    self.allowance_ -= size;
    self.position_ += size;
    return wanted;
  }

  static toff_t OnSeek(thandle_t handle, toff_t offset, int from) {
    TiffCursor& self = *static_cast<TiffCursor*>(handle);
    if (from == SEEK_CUR) offset += self.position_;
    if (from == SEEK_END) offset += self.size_;
    return self.position_ = offset;
  }

  const TiffFile& file_;
  uint64_t size_;
  uint64_t allowance_;  // The bytes that may still be read.
  uint64_t position_ = 0;
  Status failure_;
  bool read_past_end_ = false;
  bool made_up_table_ = false;
  bool has_unknown_unit_ = false;
  uint64_t messages_ = 0;  // Since Forget().
  Message error_{};
  Message warning_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

std::string TiffText(const TiffCursor& cursor, uint32_t tag) {
  const char* text = nullptr;
  return TIFFGetField(cursor.get(), tag, &text) != 0 && text != nullptr ? text : "";
}

std::optional<PixelDensity> MicronsByResolution(const TiffCursor& cursor) {
  const auto unit = cursor.Field<uint16_t>(TIFFTAG_RESOLUTIONUNIT);
  const double x = cursor.Field<float>(TIFFTAG_XRESOLUTION);
  const double y = cursor.Field<float>(TIFFTAG_YRESOLUTION);
  if (cursor.has_unknown_unit() || !(x > 0 && y > 0 && std::isfinite(x + y))) return std::nullopt;
  if (unit == RESUNIT_CENTIMETER) return PixelDensity{1e4 / x, 1e4 / y};
  // Writers that do not know the size say one pixel for each inch.
  if (unit == RESUNIT_INCH && x != 1) return PixelDensity{25400 / x, 25400 / y};
  return std::nullopt;
}

}  // namespace

Result<std::vector<TiffPage>> TiffFile::Pages() const {
  TiffCursor cursor(*this);
  std::vector<TiffPage> pages;
  J2K_TRY(cursor.Open(0));
  J2K_TRY(cursor.Collect(true, pages));
  return pages;
}

// A writer may list every SubIFD, or chain them to the one that it lists, or do both.
Result<std::vector<TiffPage>> TiffFile::SubPagesOf(const TiffPage& page) const {
  TiffCursor cursor(*this);
  std::vector<TiffPage> pages;
  for (const uint64_t offset : page.sub_directories) {
    J2K_TRY(cursor.Open(offset));
    J2K_TRY(cursor.Collect(page.sub_directories.size() == 1, pages));
  }
  return pages;
}

Result<TiffNotes> TiffFile::NotesOf(const TiffPage& page) const {
  TiffCursor cursor(*this);
  J2K_TRY(cursor.Open(page.offset));
  TiffNotes notes{.description = TiffText(cursor, TIFFTAG_IMAGEDESCRIPTION),
                  .software = TiffText(cursor, TIFFTAG_SOFTWARE),
                  .icc_profile = {},
                  .microns_per_pixel = MicronsByResolution(cursor)};
  uint32_t size = 0;
  const uint8_t* profile = nullptr;
  if (TIFFGetField(cursor.get(), TIFFTAG_ICCPROFILE, &size, &profile) != 0 && profile != nullptr) {
    notes.icc_profile.assign(profile, profile + size);
  }
  return notes;
}

Result<std::vector<FileExtent>> TiffFile::TilesOf(const TiffPage& page) const {
  J2K_TRY(CheckLimit(page.tiles, limits_.max_cells, "tiles", "max_cells"));
  if (page.tiles > reader_->Size()) return Malformed("a TIFF page has more tiles than the file has bytes");
  TiffCursor cursor(*this);
  J2K_TRY(cursor.Open(page.offset));
  return cursor.Tiles(page.tiles);
}

Status TiffFile::Read(uint64_t offset, std::span<uint8_t> out) const {
  const uint64_t file_size = reader_->Size();
  if (out.size() > kLargestKeptTiffRead || !LiesWithin(offset, out.size(), file_size)) {
    return ReadRange(*reader_, offset, out);
  }
  {
    const std::scoped_lock lock(mutex_);
    for (const KeptRead& kept : kept_) {
      if (offset < kept.offset || !LiesWithin(offset - kept.offset, out.size(), kept.bytes.size())) continue;
      std::copy_n(kept.bytes.data() + (offset - kept.offset), out.size(), out.begin());
      return {};
    }
  }
  KeptRead read{offset, std::vector<uint8_t>(std::max(out.size(), std::min(kTiffReadAhead, file_size - offset)))};
  J2K_TRY(ReadRange(*reader_, offset, read.bytes));
  std::copy_n(read.bytes.begin(), out.size(), out.begin());
  const std::scoped_lock lock(mutex_);
  kept_.push_front(std::move(read));
  if (kept_.size() > kMostKeptTiffReads) kept_.pop_back();
  return {};
}

}  // namespace j2k::formats
