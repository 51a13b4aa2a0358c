#include "src/formats/tiff.h"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "src/base/errors.h"
#include "src/formats/tiff_metadata.h"
#include "src/formats/tiff_writer.h"

namespace j2k::formats {
namespace {

using TiffPages = std::vector<TiffPage>;

// Halving the largest possible picture gives 33.
constexpr size_t kMostTiffLevels = 256;

bool SameSize(const TiffPage& a, const TiffPage& b) { return a.width == b.width && a.height == b.height; }

// Thumbnails, labels and macros lie in strips, and are mostly in another compression.
bool MayBeMainPage(const TiffPage& page) {
  return !page.mask && (page.tiled || IsJpeg2000Compression(page.compression));
}

const TiffPage& MainPageOf(const TiffPages& pages) {
  auto page = std::ranges::find_if(pages, [](const TiffPage& p) { return MayBeMainPage(p) && !p.reduced; });
  if (page == pages.end()) page = std::ranges::find_if(pages, MayBeMainPage);
  return page != pages.end() ? *page : pages.front();
}

// Whether one factor gives both sizes of `page`, but for rounding.
bool HasShapeOf(const TiffPage& page, const TiffPage& main) {
  const double skew = static_cast<double>(page.width) * main.height - static_cast<double>(page.height) * main.width;
  return std::abs(skew) <= 2.0 * main.width + 2.0 * main.height;
}

bool IsSmallerVersion(const TiffPage& page, const TiffPage& main) {
  return MayBeMainPage(page) && page.samples == main.samples && page.width <= main.width &&
         page.height <= main.height && !SameSize(page, main);
}

// Tells whether a top-level page is a smaller level of `main`.
bool IsLevelPage(const TiffPage& page, const TiffPage& main, TiffWriter writer) {
  if (!IsSmallerVersion(page, main)) return false;
  if (writer == TiffWriter::kAperio) return page.tiled;
  // In an OME-TIFF, or in strips, a page that is not marked is another picture.
  const bool needs_mark = writer == TiffWriter::kBioFormats || !page.tiled;
  return HasShapeOf(page, main) && (page.reduced || !needs_mark);
}

std::string CompressionName(uint16_t code) {
  if (code == COMPRESSION_NONE) return "uncompressed";
  if (code == COMPRESSION_JXL) return "JPEG XL";
  if (code == 22610 || code == 34934) return "JPEG XR";
  const TIFFCodec* codec = TIFFFindCODEC(code);
  return codec != nullptr ? codec->name : "of an unknown kind";
}

Status CheckReadable(const TiffPage& page) {
  if (!IsJpeg2000Compression(page.compression)) {
    return Unsupported("the TIFF's ", page.tiled ? "tiles" : "strips", " are ", CompressionName(page.compression),
                       " (compression ", page.compression, "), and not JPEG 2000");
  }
  if (page.depth > 1) return Unsupported("a TIFF page that is a volume, of depth ", page.depth);
  if (page.sample_format != SAMPLEFORMAT_UINT && page.sample_format != SAMPLEFORMAT_INT &&
      page.sample_format != SAMPLEFORMAT_VOID) {
    return Unsupported("a TIFF page of floating-point or complex samples");
  }
  if (page.width == 0 || page.height == 0 || page.tile_width == 0 || page.tile_height == 0) {
    return Malformed("a TIFF page, or its tile, has no size");
  }
  return {};
}

enum class TiffChroma : uint8_t { kNone, kYcbcr, kYcbcrUnlessMct };

// The Photometric tag says RGB for most files that hold YCbCr, so the compression and the writer decide.
TiffChroma ChromaOf(const TiffPage& page, TiffWriter writer, bool names_software) {
  if (page.samples < 3) return TiffChroma::kNone;
  if (writer == TiffWriter::kAperio && page.compression == kTiffAperioYcbcr) return TiffChroma::kYcbcr;
  if (writer == TiffWriter::kAperio && page.compression == kTiffAperioRgb) return TiffChroma::kNone;
  // libvips converts to YCbCr, and may then use the MCT as well.
  const bool is_vips = writer != TiffWriter::kBioFormats && !names_software && page.compression == kTiffLossyJpeg2000;
  if (is_vips && page.samples == 3 && !page.planar) return TiffChroma::kYcbcr;
  return page.photometric == PHOTOMETRIC_YCBCR ? TiffChroma::kYcbcrUnlessMct : TiffChroma::kNone;
}

std::optional<ColorSpace> SpaceOf(const TiffPage& page) {
  if (!page.photometric) return std::nullopt;
  switch (*page.photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
      return ColorSpace::kGray;
    case PHOTOMETRIC_RGB:
    case PHOTOMETRIC_YCBCR:
      return page.samples >= 3 ? std::optional(ColorSpace::kSrgb) : std::nullopt;
    case PHOTOMETRIC_SEPARATED:
      return page.samples >= 4 ? ColorSpace::kCmyk : ColorSpace::kOther;
    default:
      return ColorSpace::kOther;
  }
}

void WarnOfUnappliedTags(const TiffPage& page, Warnings& warnings) {
  if (page.photometric == PHOTOMETRIC_MINISWHITE) Warn(warnings, "0 is white in this TIFF; samples are not inverted");
  if (SpaceOf(page) == ColorSpace::kOther) {
    Warn(warnings, "the TIFF has a palette or an unusual colour space; samples are delivered as they are stored");
  }
  if (page.orientation != ORIENTATION_TOPLEFT) Warn(warnings, "the TIFF's Orientation tag is not applied");
}

class TiffIndex final : public Index {
 public:
  TiffIndex(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits) : file_(std::move(reader), limits) {}

  Status Open() {
    J2K_ASSIGN(const TiffPages pages, file_.Pages());
    const TiffPage& main = MainPageOf(pages);
    J2K_TRY(CheckReadable(main));
    J2K_TRY(ReadNotes(pages.front(), main));
    WarnOfUnappliedTags(main, info.warnings);

    levels_.emplace_back();
    for (const TiffPage& page : pages) {
      if (MayBeMainPage(page) && SameSize(page, main)) levels_[0].push_back(page);
    }
    J2K_ASSIGN(const TiffPages sub_pages, file_.SubPagesOf(main));
    for (const TiffPage& page : sub_pages) {
      if (IsSmallerVersion(page, main)) J2K_TRY(AddToLevel(page));
    }
    in_sub_directories_ = levels_.size() > 1;
    for (const TiffPage& page : pages) {
      if (!in_sub_directories_ && IsLevelPage(page, main, writer_)) {
        J2K_TRY(AddToLevel(page));
      } else if (MayBeMainPage(page) && !SameSize(page, main)) {
        Warn(info.warnings, "the TIFF has pages of other sizes that are not levels, and those are not read");
      }
    }
    return Summarize();
  }

  [[nodiscard]] Result<IndexedPicture> PictureOf(uint32_t level, uint64_t frame) const override {
    J2K_ASSIGN(const TiffPage page, PageOf(level, frame));
    J2K_TRY(CheckReadable(page));
    Mosaic mosaic{.width = page.width,
                  .height = page.height,
                  .cell_width = page.tile_width,
                  .cell_height = page.tile_height,
                  .planes = page.planar ? page.samples : 1U,
                  .blank_components = page.planar ? 1U : page.samples,
                  .blank_depth = page.bits};
    J2K_ASSIGN(mosaic.extents, file_.TilesOf(page));
    mosaic.first_extents.push_back(0);
    for (const FileExtent& tile : mosaic.extents) {
      mosaic.first_extents.push_back(mosaic.first_extents.back() + (tile.size != 0 ? 1 : 0));
    }
    std::erase_if(mosaic.extents, [](const FileExtent& tile) { return tile.size == 0; });
    J2K_TRY(SetColors(page, mosaic));
    return IndexedPicture{file_.reader(), std::move(mosaic)};
  }

  [[nodiscard]] Result<Warnings> Transcode(const Context& context, Coder coder, const ByteSink& sink,
                                           const BatchOptions& options) const override {
    return TranscodeTiff(file_, context, coder, sink, options);
  }

 private:
  // The first page names the writer, and has the tags that hold for all.
  Status ReadNotes(const TiffPage& first, const TiffPage& main) {
    J2K_ASSIGN(TiffNotes notes, file_.NotesOf(first));
    if (&main != &first) {
      J2K_ASSIGN(TiffNotes own, file_.NotesOf(main));
      notes.microns_per_pixel = own.microns_per_pixel;
      if (!own.icc_profile.empty()) notes.icc_profile = std::move(own.icc_profile);
    }
    writer_ = WriterOf(notes);
    names_software_ = !notes.software.empty();
    DescribeTiff(notes, main, info);
    return {};
  }

  // Keeps the levels in order of falling size.
  Status AddToLevel(const TiffPage& page) {
    const auto is_larger = [&](const TiffPages& level) {
      return std::pair(level[0].width, level[0].height) > std::pair(page.width, page.height);
    };
    auto level = std::ranges::partition_point(levels_, is_larger);
    if (level == levels_.end() || !SameSize(level->front(), page)) level = levels_.emplace(level);
    level->push_back(page);
    return levels_.size() <= kMostTiffLevels ? Status() : Unsupported("a TIFF of over ", kMostTiffLevels, " levels");
  }

  Status Summarize() {
    info.format = ContainerFormat::kTiff;
    info.frames = levels_[0].size();
    uint64_t tiles = 0;
    for (const TiffPages& level : levels_) {
      const TiffPage& page = level[0];
      info.levels.push_back({page.width, page.height, page.tile_width, page.tile_height});
      tiles += page.tiles * info.frames;
      J2K_TRY(CheckLimit(tiles, file_.limits().max_cells, "tiles", "max_cells"));
    }
    return {};
  }

  [[nodiscard]] Result<TiffPage> PageOf(uint32_t level, uint64_t frame) const {
    const TiffPages& known = levels_[level];
    if (level == 0 || (in_sub_directories_ ? frame == 0 : known.size() == info.frames)) return known[frame];
    if (in_sub_directories_) {
      J2K_ASSIGN(const TiffPages sub_pages, file_.SubPagesOf(levels_[0][frame]));
      for (const TiffPage& page : sub_pages) {
        if (MayBeMainPage(page) && SameSize(page, known[0])) return page;
      }
    } else if (frame == 0) {
      return known[0];
    }
    return Unsupported("the TIFF has no page for level ", level, " of frame ", frame);
  }

  Status SetColors(const TiffPage& page, Mosaic& mosaic) const {
    if (page.sample_format == SAMPLEFORMAT_INT) mosaic.is_signed = true;
    mosaic.color_space = SpaceOf(page);
    mosaic.icc_profile = info.icc_profile;
    if (const TiffChroma chroma = ChromaOf(page, writer_, names_software_); chroma != TiffChroma::kNone) {
      mosaic.color_space = ColorSpace::kSrgb;
      mosaic.ycbcr = {YcbcrMatrix::kBt601, YcbcrRange::kFull};
      mosaic.ycbcr_unless_mct = chroma == TiffChroma::kYcbcrUnlessMct;
    }
    if (mosaic.color_space != ColorSpace::kSrgb) return {};
    mosaic.fill = 1;
    if (mosaic.ycbcr || page.planar || mosaic.extents.empty()) return {};
    // Where the writer is in doubt, the tiles speak for themselves: subsampled ones hold YCbCr. That is so under
    // Aperio's code in another's file, and with OME-XML that may have been handed to libvips.
    if ((page.compression == kTiffAperioYcbcr && writer_ == TiffWriter::kOther) ||
        (page.compression == kTiffLossyJpeg2000 && !names_software_)) {
      mosaic.color_space.reset();
    }
    // So does a JP2 file, which may hold sYCC. It starts with a zero, and a codestream does not.
    if (page.compression == kTiffJpeg2000) {
      std::array<uint8_t, 1> first{};
      J2K_TRY(file_.Read(mosaic.extents[0].offset, first));
      if (first[0] == 0) mosaic.color_space.reset();
    }
    return {};
  }

  TiffFile file_;
  TiffWriter writer_ = TiffWriter::kOther;
  bool names_software_ = false;
  // Each level's pages, by frame. Of levels in SubIFDs, only those of the first frame are here.
  std::vector<TiffPages> levels_;
  bool in_sub_directories_ = false;
};

}  // namespace

bool IsTiff(std::span<const uint8_t> first_bytes) {
  if (first_bytes.size() < 4 || first_bytes[0] != first_bytes[1]) return false;
  const auto is_version = [](uint8_t high, uint8_t low) {
    return high == 0 && (low == TIFF_VERSION_CLASSIC || low == TIFF_VERSION_BIG);
  };
  return (first_bytes[0] == 'I' && is_version(first_bytes[3], first_bytes[2])) ||
         (first_bytes[0] == 'M' && is_version(first_bytes[2], first_bytes[3]));
}

bool TiffHoldsNoJpeg2000(std::shared_ptr<RangeReader> reader) {
  TiffFile file(std::move(reader), {});
  const Result<TiffPages> pages = file.Pages();
  return pages.ok() && !IsJpeg2000Compression(MainPageOf(*pages).compression);
}

Result<std::unique_ptr<Index>> IndexTiff(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits) {
  auto index = std::make_unique<TiffIndex>(std::move(reader), limits);
  J2K_TRY(index->Open());
  return std::unique_ptr<Index>(std::move(index));
}

}  // namespace j2k::formats
