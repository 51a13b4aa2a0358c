#include "src/formats/dicom_file.h"

#include <algorithm>
#include <cmath>

#include "src/formats/frames.h"
#include "src/formats/readers.h"

namespace j2k::formats::dicom {
namespace {

constexpr size_t kSignatureBytes = 8;
constexpr size_t kFrameHead = 2 << 10;  // It holds the headers of most frames.

struct Fragment {
  uint64_t start = 0;  // Of its item.
  bool has_signature = false;
  bool follows_eoc = false;
};

struct FragmentList {
  std::vector<Fragment> fragments;
  uint64_t end = 0;
};

// Walks the items from `offset` to the sequence's delimiter, or to the end of the file.
Result<FragmentList> WalkFragments(FileWindow& window, uint64_t offset, const ContainerLimits& limits) {
  constexpr size_t kBefore = 4;
  FragmentList list;
  while (offset != window.file_size()) {
    J2K_ASSIGN(const Bytes bytes, window.UpTo(offset - kBefore, kBefore + kItemHeader + kSignatureBytes));
    if (bytes.size() < kBefore + kItemHeader) return Truncated("the file ends within the DICOM Pixel Data");
    const Tag tag = TagOf(bytes.subspan(kBefore));
    const uint64_t length = LittleEndian(bytes.subspan(kBefore + 4, 4));
    if (tag == kSequenceEnd) break;
    if (tag != kItem || length == kUndefinedLength) return Malformed("no DICOM fragment begins at byte ", offset);
    if (!LiesWithin(offset + kItemHeader, length, window.file_size())) {
      return Truncated("the file ends within a fragment of the DICOM Pixel Data");
    }
    J2K_TRY(CheckLimit(list.fragments.size() + 1, limits.max_cells, "fragments", "max_cells"));
    const Bytes value = bytes.subspan(kBefore + kItemHeader);
    const bool is_boxed = std::string(bytes.begin(), bytes.begin() + kBefore) == "jp2c";
    const auto is_eoc = [&](size_t at) { return bytes[at] == 0xFF && bytes[at + 1] == 0xD9; };
    list.fragments.push_back(
        {.start = offset, .has_signature = !is_boxed && IsFrames(value), .follows_eoc = is_eoc(1) || is_eoc(2)});
    offset += kItemHeader + length;
  }
  list.end = offset;
  return list;
}

// A signature can also lie within a frame, in a comment. So the ways to find frames are tried against their number.
std::vector<uint64_t> BoundsOf(const FragmentList& list, uint64_t count) {
  const auto bounds_where = [&](auto begins_frame) {
    std::vector<uint64_t> bounds;
    for (const Fragment& fragment : list.fragments) {
      if (bounds.empty() || begins_frame(fragment)) bounds.push_back(fragment.start);
    }
    bounds.push_back(list.end);
    return bounds;
  };
  if (list.fragments.size() == count) return bounds_where([](const Fragment&) { return true; });
  std::vector<uint64_t> sure = bounds_where([](const Fragment& f) { return f.has_signature && f.follows_eoc; });
  return sure.size() > count ? sure : bounds_where([](const Fragment& f) { return f.has_signature; });
}

// Gives nothing for a table that does not fit the fragments, which begin at `first`.
Result<std::vector<uint64_t>> BoundsInTable(FileWindow& window, FileExtent table, size_t entry_size, uint64_t first,
                                            const ContainerLimits& limits) {
  J2K_ASSIGN(const Bytes entries, window.At(table.offset, table.size));
  std::vector<uint64_t> bounds;
  bounds.reserve(entries.size() / entry_size + 1);
  for (size_t at = 0; at < entries.size(); at += entry_size) {
    const uint64_t offset = LittleEndian(entries.subspan(at, entry_size));
    if (!LiesWithin(first, offset, window.file_size())) return std::vector<uint64_t>();
    if (bounds.empty() ? offset != 0 : first + offset <= bounds.back() + kItemHeader) return std::vector<uint64_t>();
    bounds.push_back(first + offset);
  }
  const Result<FragmentList> last = WalkFragments(window, bounds.back(), limits);
  if (!last.ok() && last.status().code() != StatusCode::kMalformed) return last.status();
  if (!last.ok() || BoundsOf(*last, 1).size() != 2 || !last->fragments[0].has_signature) return std::vector<uint64_t>();
  bounds.push_back(last->end);
  return bounds;
}

Status CheckFrameCount(const Dataset& dataset, uint64_t count, const ContainerLimits& limits) {
  return dataset.is_tiled() ? CheckLimit(count, limits.max_cells, "tiles", "max_cells")
                            : CheckLimit(count, limits.max_frames, "frames", "max_frames");
}

Result<uint64_t> StatedFrames(const Dataset& dataset) {
  if (dataset.values.Text(kNumberOfFrames).empty()) return 1;
  const std::vector<double> count = dataset.values.Decimals(kNumberOfFrames);
  if (count.size() != 1 || count[0] < 0 || count[0] > 1e12 || count[0] != std::floor(count[0])) {
    return Malformed("the DICOM file's Number of Frames is not a number");
  }
  return std::max<uint64_t>(static_cast<uint64_t>(count[0]), 1);
}

Mosaic OneCellOf(const std::vector<FileExtent>& fragments) {
  return {.first_extents = {0, fragments.size()}, .extents = fragments};
}

// Where so many of a frame's bytes lie, from `offset` on.
std::vector<FileExtent> PartOfFrame(const std::vector<FileExtent>& fragments, uint64_t offset, uint64_t size) {
  std::vector<FileExtent> part;
  for (const FileExtent& fragment : fragments) {
    const uint64_t skipped = std::min(offset, fragment.size);
    const uint64_t taken = std::min(size, fragment.size - skipped);
    if (taken != 0) part.push_back({fragment.offset + skipped, taken});
    offset -= skipped;
    size -= taken;
  }
  return part;
}

Result<std::vector<uint8_t>> ReadOfFrame(FileWindow& window, const std::vector<FileExtent>& fragments, uint64_t offset,
                                         uint64_t size) {
  std::vector<uint8_t> read;
  for (const FileExtent& extent : PartOfFrame(fragments, offset, size)) {
    J2K_ASSIGN(const Bytes bytes, window.At(extent.offset, extent.size));
    read.insert(read.end(), bytes.begin(), bytes.end());
  }
  return read;
}

}  // namespace

Result<std::vector<FileExtent>> CodestreamInBoxes(FileWindow& window, const std::vector<FileExtent>& fragments) {
  constexpr uint32_t kCodestreamBox = 0x6A703263;
  constexpr uint16_t kEoc = 0xFFD9;
  constexpr int kMostBoxes = 64;
  uint64_t offset = 0;
  for (int box = 0; box < kMostBoxes; ++box) {
    J2K_ASSIGN(const std::vector<uint8_t> header, ReadOfFrame(window, fragments, offset, 16));
    ByteReader reader(header);
    uint64_t length = reader.U32();
    const uint32_t type = reader.U32();
    if (length == 1) length = reader.Unsigned(8);
    if (length == 0) length = UINT64_MAX - offset;
    const uint64_t header_size = header.size() - reader.remaining();
    if (reader.overran() || length < header_size || length > UINT64_MAX - offset) break;
    if (type == kCodestreamBox) {
      // Common readers ignore the length of this box, so writers get away with a wrong one.
      J2K_ASSIGN(const std::vector<uint8_t> last, ReadOfFrame(window, fragments, offset + length - 2, 2));
      const bool is_right = ByteReader(last).U16() == kEoc;
      return PartOfFrame(fragments, offset + header_size, is_right ? length - header_size : UINT64_MAX);
    }
    offset += length;
  }
  return Malformed("the JP2 boxes of a DICOM frame hold no codestream");
}

Status FindFrames(File& file, const ContainerLimits& limits) {
  const Dataset& dataset = file.dataset;
  J2K_TRY(CheckSyntax(dataset));
  if (!dataset.pixel_data) return Unsupported("the DICOM file has no Pixel Data");
  if (dataset.pixel_data->has_length()) return Malformed("the DICOM Pixel Data is not encapsulated");
  J2K_ASSIGN(file.attributes, AttributesOf(dataset));
  J2K_ASSIGN(const uint64_t count, StatedFrames(dataset));
  J2K_TRY(CheckFrameCount(dataset, count, limits));

  FileWindow window(*file.reader);
  J2K_ASSIGN(const Bytes item, window.At(dataset.pixel_data->value, kItemHeader));
  if (TagOf(item) != kItem) return Malformed("the DICOM Pixel Data does not begin with an item");
  const FileExtent basic = {dataset.pixel_data->value + kItemHeader, LittleEndian(item.subspan(4))};
  const uint64_t first = basic.offset + basic.size;
  if (first > window.file_size()) return Truncated("the file ends within the DICOM Basic Offset Table");
  const FileExtent table = basic.size != 0 ? basic : dataset.extended_offsets;
  const size_t entry_size = basic.size != 0 ? 4 : 8;
  if (table.size == count * entry_size) {
    J2K_ASSIGN(file.bounds, BoundsInTable(window, table, entry_size, first, limits));
  }
  if (file.bounds.empty()) {
    if (table.size != 0) Warn(file.warnings, "the DICOM offset table does not fit the frames, and is ignored");
    J2K_ASSIGN(const FragmentList list, WalkFragments(window, first, limits));
    file.bounds = BoundsOf(list, count);
  }
  if (file.frames() < count) return Truncated("the DICOM file has ", file.frames(), " of its ", count, " frames");
  if (file.frames() > count) Warn(file.warnings, "the DICOM file holds more frames than its Number of Frames says");
  if (file.bounds.back() == window.file_size()) Warn(file.warnings, "the DICOM Pixel Data has no delimiter");
  return CheckFrameCount(dataset, file.frames(), limits);
}

Result<std::vector<FileExtent>> FragmentsBetween(FileWindow& window, uint64_t start, uint64_t end) {
  std::vector<FileExtent> fragments;
  while (start != end) {
    J2K_ASSIGN(const Bytes item, window.At(start, kItemHeader));
    const FileExtent fragment = {start + kItemHeader, LittleEndian(item.subspan(4))};
    if (TagOf(item) != kItem || !LiesWithin(fragment.offset, fragment.size, end)) {
      return Malformed("the DICOM offset table does not fit the fragment at byte ", start);
    }
    if (fragment.size != 0) fragments.push_back(fragment);
    start = fragment.offset + fragment.size;
  }
  if (fragments.empty()) return Malformed("a DICOM frame is empty");
  return fragments;
}

Result<Image> OpenFrame(const File& file, FileWindow& window, const std::vector<FileExtent>& fragments,
                        const Limits& limits) {
  J2K_ASSIGN(const Bytes head, window.At(fragments[0].offset, std::min<uint64_t>(fragments[0].size, kFrameHead)));
  if (Result<Image> image = Image::Open(head, limits); image.ok()) return image;
  return Image::Open(file.reader, OneCellOf(fragments), limits);
}

Result<Mosaic> MosaicOfFrame(const File& file, uint64_t frame, const Limits& limits, Warnings* warnings) {
  FileWindow window(*file.reader, kItemHeader + kFrameHead);
  J2K_ASSIGN(auto fragments, FragmentsBetween(window, file.bounds[frame], file.bounds[frame + 1]));
  J2K_ASSIGN(const Image image, OpenFrame(file, window, fragments, limits));
  J2K_ASSIGN(const DicomSamples samples, InterpretDicomFrame(file.attributes, image.info()));
  // Nothing tells whether such samples have their sign in the codestream's top bit or in the data set's.
  if (samples.narrow_to && samples.is_signed && !image.info().components[0].is_signed) {
    return Unsupported("a frame of signed samples is coded as unsigned, with more than the ", *samples.narrow_to,
                       " bits that the DICOM file allocates");
  }
  if (warnings != nullptr && !samples.warning.empty()) Warn(*warnings, samples.warning);
  if (image.info().format != FileFormat::kCodestream) {
    J2K_ASSIGN(fragments, CodestreamInBoxes(window, fragments));
  }
  Mosaic mosaic = OneCellOf(fragments);
  mosaic.is_signed = samples.is_signed;
  mosaic.ycbcr = samples.ycbcr;
  if (!samples.ycbcr)
    mosaic.color_space = file.attributes.samples_per_pixel < 3 ? ColorSpace::kGray : ColorSpace::kSrgb;
  if (file.attributes.photometric_interpretation == "CMYK") mosaic.color_space = ColorSpace::kCmyk;
  if (file.dataset.is_tiled()) {
    // One tile speaks for all, so another must be refused if its use of the MCT would give it other colours.
    ImageInfo without_mct = image.info();
    without_mct.mct = false;
    J2K_ASSIGN(const DicomSamples other, InterpretDicomFrame(file.attributes, without_mct));
    mosaic.ycbcr = other.ycbcr;
    mosaic.ycbcr_unless_mct = true;
  }
  return mosaic;
}

Status OrderConcatenation(Files& parts) {
  const auto number = [](const auto& part) { return part->dataset.values.Binary(kConcatenationNumber).value_or(0); };
  std::ranges::sort(parts, {}, number);
  uint64_t frames = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Values& values = parts[i]->dataset.values;
    if (number(parts[i]) != i + 1 || values.Binary(kConcatenationTotal).value_or(parts.size()) != parts.size() ||
        values.Binary(kConcatenationFrameOffset).value_or(frames) != frames) {
      return Unsupported("a DICOM concatenation lacks some of its files, or has one twice; open a folder that holds ",
                         "each of them once");
    }
    frames += parts[i]->frames();
  }
  return {};
}

Status InFile(const Status& status, const File& file) {
  return status.ok() || file.name.empty() ? status : At(status, file.name);
}

}  // namespace j2k::formats::dicom
