#include "src/boxes/box_copier.h"

#include <algorithm>
#include <string_view>

#include "src/boxes/box_writer.h"

namespace j2k {
namespace {

bool Is(Bytes type, std::string_view name) { return std::ranges::equal(type, name); }

void ChangeBrands(std::span<uint8_t> payload, FileFormat format) {
  for (size_t at = 0; at + 4 <= payload.size(); at += at == 0 ? 8 : 4) {
    const Bytes brand = payload.subspan(at, 4);
    if (Is(brand, "jp2 ") || Is(brand, "jph ")) payload[at + 2] = format == FileFormat::kJph ? 'h' : '2';
  }
}

// Copies whole boxes from the start of `bytes`, and gives what is left.
Result<Bytes> CopyBoxes(Bytes bytes, const Boxes& boxes, FileFormat format, WrittenBytes& out, Warnings& warnings) {
  for (;;) {
    ByteReader in(bytes);
    uint64_t length = in.U32();
    const Bytes type = in.Take(4);
    if (length == 1) length = in.Unsigned(8);
    const size_t header = bytes.size() - in.remaining();
    if (Is(type, "ftbl")) return Unsupported("transcoding a file with a fragment table, whose offsets would move");
    if (in.overran() || length < header || length > bytes.size() || Is(type, "jp2c")) return bytes;
    if (Is(type, "iptr") || Is(type, "cidx") || Is(type, "fidx") || Is(type, "phix")) {
      Warn(warnings, "the JPIP index would be wrong, and is dropped");
    } else if (Is(type, "ftyp") && boxes.format == FileFormat::kJph && format == FileFormat::kJp2 &&
               !boxes.color_suits_jp2) {
      Warn(warnings, "JP2 does not allow the file's colour space, so the file is JPX");
      ByteWriter writer(out);
      WriteJpxFileType(
          {.is_classic = true, .space = boxes.color.space, .has_lab_encoding = boxes.color.lab.has_value()}, writer);
    } else {
      out.insert(out.end(), bytes.begin(), bytes.begin() + static_cast<ptrdiff_t>(length));
      if (Is(type, "ftyp")) ChangeBrands(std::span(out).last(length - header), format);
    }
    bytes = bytes.subspan(length);
  }
}

bool StartsCodestreamBox(Bytes bytes) { return bytes.size() >= 8 && Is(bytes.subspan(4, 4), "jp2c"); }

}  // namespace

Result<KeptBoxes> KeepBoxes(Bytes before, Bytes after, const Boxes& boxes, FileFormat format, Warnings& warnings) {
  KeptBoxes kept;
  J2K_ASSIGN(const Bytes header, CopyBoxes(before, boxes, format, kept.before, warnings));
  if (header.size() > 16 || !StartsCodestreamBox(header))
    return Unsupported("transcoding a file whose codestream is not in a box of its own at the top level");
  J2K_ASSIGN(const Bytes rest, CopyBoxes(after, boxes, format, kept.after, warnings));
  if (StartsCodestreamBox(rest)) return Unsupported("transcoding a file with more than one codestream");
  kept.after.insert(kept.after.end(), rest.begin(), rest.end());
  return kept;
}

}  // namespace j2k
