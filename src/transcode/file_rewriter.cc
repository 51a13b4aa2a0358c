#include "src/transcode/file_rewriter.h"

#include <algorithm>

#include "src/boxes/box_writer.h"
#include "src/codestream/markers.h"
#include "src/coding/block_jobs.h"
#include "src/decode/colors.h"
#include "src/encode/settings.h"

namespace j2k {
namespace {

constexpr uint32_t kMostHtRoiShift = 37;
constexpr uint32_t kLargestPortableHtTile = 1024;
constexpr uint16_t kCrg = 0xFF63;

// These segments describe the coding, the profile or the packets' places, and are made anew or not at all.
bool IsRewritten(uint16_t code) { return (code >= marker::kCap && code <= marker::kPpt) || code == marker::kNlt; }

bool BoxesChangePixels(const Boxes& boxes) {
  const auto moves = [](const ChannelDefinition& d) { return d.type == 0 && d.association != d.channel + 1; };
  return !boxes.palette.empty() || boxes.color.changes_samples() || std::ranges::any_of(boxes.definitions, moves);
}

}  // namespace

Status FileRewriter::Open(Warnings& warnings) {
  J2K_TRY(CheckFormat(options_.coder, options_.format.value_or(FileFormat::kCodestream)));
  if (options_.progression > Progression::kCprl) return InvalidArgument("unknown progression");
  J2K_TRY(source_.Open(nullptr));
  if (source_.has_later_codestream() || source_.boxes().codestreams > 1) return SeveralCodestreams();
  warnings = source_.warnings();
  // What could not be decoded, for a limit or a feature, could not be shown to be equal.
  J2K_TRY(ResolvePicture(source_, {.raw_components = true}, Layout::kPlanar, warnings).status());
  const ImageGrid& grid = source_.grid();
  const auto is_empty = [&](const ComponentFormat& c) { return Subsample(grid.bounds, c.spacing()).empty(); };
  if (std::ranges::all_of(grid.components, is_empty)) return Unsupported("transcoding a picture that has no samples");
  J2K_ASSIGN(coding_, Convert(source_.header().coding, warnings));
  wide_ = HasWideBands(coding_);
  J2K_TRY(ReadSegments(warnings));
  return ChooseBoxes(warnings);
}

// The causal bit decides which samples a significance pass has, with either coder.
uint8_t FileRewriter::BlockStyleFor(uint8_t source_style) const {
  return RecodedStyle(source_style, options_.coder == Coder::kClassic);
}

TileParts FileRewriter::PartsFor(Progression order) const {
  if (!several_parts_ || order == Progression::kPcrl) return TileParts::kOne;
  if (order != Progression::kCprl) return TileParts::kByResolution;
  return coding_.components.size() <= 255 ? TileParts::kByComponent : TileParts::kOne;
}

Result<TileCoding> FileRewriter::Convert(const TileCoding& source, Warnings& warnings) const {
  if (!source.volumes.empty() && !options_.progression)
    Warn(warnings, "the progression changes are dropped, and the packets follow the order in COD");
  TileCoding coding{{OrderFor(source), 1, source.style.mct && source.components.size() >= 3}, source.components, {}};
  for (ComponentCoding& component : coding.components) {
    component.style.block_style = BlockStyleFor(component.style.block_style);
    if (options_.coder == Coder::kHt && component.roi_shift > kMostHtRoiShift)
      return Unsupported("an ROI shift of ", +component.roi_shift, " with HT, which allows ", kMostHtRoiShift);
  }
  return coding;
}

// The first tile-part stands for all in whether they have PLT, and whether a tile has several.
Status FileRewriter::ReadSegments(Warnings& warnings) {
  const MainHeader& header = source_.header();
  SourceWindow window(source_.source(), header.codestream_end, 0);
  for (uint64_t offset = source_.boxes().codestream_begin + 2; offset < header.first_tile_part;) {
    J2K_ASSIGN(const Segment segment, ReadSegment(window, offset));
    if (segment.marker == marker::kCod) {
      const uint8_t flags = ByteReader(segment.payload).U8();
      markers_.sop = (flags & 2) != 0;
      markers_.eph = (flags & 4) != 0;
    } else if (segment.marker == marker::kCom || segment.marker == kCrg) {
      ByteWriter(kept_segments_).U16(segment.marker).U16(segment.payload.size() + 2).Append(segment.payload);
    } else if (!IsRewritten(segment.marker) && !segment.payload.empty()) {
      Warn(warnings, "an unknown marker segment is dropped");
    }
  }
  J2K_ASSIGN(const Bytes sot, window.View(header.first_tile_part, kSotSize));
  several_parts_ = ReadSot(sot).value_or(TilePartStart{}).count > 1;
  if (!options_.plt) {
    const Result<std::optional<Bytes>> plt = FindSegment(window, header.first_tile_part + kSotSize, marker::kPlt);
    plt_ = plt.ok() && plt->has_value();
  }
  plt_ = options_.plt.value_or(plt_);
  return {};
}

Status FileRewriter::ChooseBoxes(Warnings& warnings) {
  const Boxes& boxes = source_.boxes();
  const bool had_boxes = boxes.format != FileFormat::kCodestream;
  const FileFormat format = options_.format.value_or(had_boxes ? FormatOf(options_.coder) : FileFormat::kCodestream);
  if (format == FileFormat::kCodestream) {
    if (BoxesChangePixels(boxes))
      return Unsupported("a bare codestream would lose the palette, channel order or sYCC that the pixels depend on");
    const auto needs_box = [](const ComponentFormat& c) { return c.is_float != c.is_float_by_nlt(); };
    if (std::ranges::any_of(source_.grid().components, needs_box))
      return Unsupported("a bare codestream would lose the pixel format box, which says which samples are floats");
    if (had_boxes) Warn(warnings, "a bare codestream has no place for the file's boxes, which are dropped");
    if (!had_boxes && StatedColors(source_).space == ColorSpace::kXyz)
      Warn(warnings, "the cinema profile is cleared, so only a file with boxes would say that the samples are X'Y'Z'");
  } else if (had_boxes) {
    if (options_.format && boxes.format == FileFormat::kJpx) Warn(warnings, "the file is JPX, and stays so");
    J2K_TRY(CopyBoxes(format, warnings));
  } else {
    WriteHeaderBoxes(DescribeComponents(source_), {.format = format}, ByteWriter(boxes_before_));
  }
  const ImageGrid& grid = source_.grid();
  if (format == FileFormat::kJph &&
      std::max(std::min(grid.tile_width, grid.bounds.width()), std::min(grid.tile_height, grid.bounds.height())) >
          kLargestPortableHtTile) {
    Warn(
        warnings,
        "the file keeps its tiles, and OpenJPEG 2.5 gives zeros for a part of an HT tile, so GDAL and libvips show one "
        "of more than 1024 pixels a side as flat grey; decoding and encoding it gives smaller tiles");
  }
  return {};
}

Status FileRewriter::CopyBoxes(FileFormat format, Warnings& warnings) {
  const Source& source = source_.source();
  const Boxes& boxes = source_.boxes();
  J2K_ASSIGN(const HeldBytes before, source.Read({0, boxes.codestream_begin}));
  J2K_ASSIGN(const HeldBytes after, source.Read({boxes.codestream_end, source.size()}));
  J2K_ASSIGN(KeptBoxes kept, KeepBoxes(before.bytes, after.bytes, boxes, format, warnings));
  boxes_before_ = std::move(kept.before);
  if (kept.after.empty()) return {};
  end_.assign(kFileEnd.begin(), kFileEnd.end());
  end_.insert(end_.end(), kept.after.begin(), kept.after.end());
  return {};
}

Status FileRewriter::WriteTileCoding(const TileCoding& source, HtCapabilities& ht, Warnings& warnings,
                                     std::vector<uint8_t>& out) const {
  J2K_ASSIGN(const TileCoding coding, Convert(source, warnings));
  const auto written = [&](const TileCoding& one) {
    WrittenBytes segments;
    WriteCoding(one, &coding_, markers_, ByteWriter(segments));
    return segments;
  };
  if (const WrittenBytes own = written(coding); own != written(coding_)) out.assign(own.begin(), own.end());
  ht.Add(coding);
  ht.tile_headers = ht.tile_headers || !out.empty();
  return {};
}

FileFrame FileRewriter::MakeFrame(const HtCapabilities& ht) const {
  ImageGrid grid = source_.grid();
  grid.capabilities = options_.coder == Coder::kHt ? kHasHtBlocks : 0;
  StreamMarkers markers = markers_;
  markers.ht = ht;
  markers.ht.Add(coding_);
  FileFrame frame{boxes_before_, {}, std::nullopt, end_};
  StartMainHeader(grid, coding_, markers, ByteWriter(frame.header));
  if (options_.tlm.value_or(!source_.header().tile_part_lengths.empty())) frame.tlm_at = frame.header.size();
  ByteWriter(frame.header).Append(kept_segments_);
  return frame;
}

}  // namespace j2k
