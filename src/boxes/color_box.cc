#include "src/boxes/color_box.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "src/base/byte_reader.h"
#include "src/boxes/box_syntax.h"

namespace j2k {
namespace {

enum ColorMethod : uint8_t { kEnumerated = 1, kRestrictedProfile = 2, kAnyProfile = 3, kCodePoints = 5 };

constexpr uint8_t kExactMatch = 1;
constexpr uint8_t kPoorMatch = 4;
constexpr uint8_t kFullRangeFlag = 0x80;
constexpr size_t kProfileHeaderSize = 128;

constexpr Ycbcr kFullBt601 = {YcbcrMatrix::kBt601, YcbcrRange::kFull};

struct EnumeratedSpace {
  uint32_t number = 0;
  ColorSpace space = ColorSpace::kOther;
  std::optional<Ycbcr> ycbcr{};
  bool inverted = false;
};

// T.801 table M.25. The first entry for each space is the one that is written.
constexpr std::array<EnumeratedSpace, 15> kEnumeratedSpaces = {{
    {12, ColorSpace::kCmyk},
    {14, ColorSpace::kLab},
    {16, ColorSpace::kSrgb},
    {17, ColorSpace::kGray},
    {18, ColorSpace::kSycc, kFullBt601},
    {0, ColorSpace::kGray, std::nullopt, true},                                 // Bi-level.
    {1, ColorSpace::kSycc, Ycbcr{YcbcrMatrix::kBt709, YcbcrRange::kLimited}},   // YCbCr(1).
    {3, ColorSpace::kSycc, kFullBt601},                                         // YCbCr(2).
    {4, ColorSpace::kSycc, Ycbcr{YcbcrMatrix::kBt601, YcbcrRange::kLimited}},   // YCbCr(3).
    {11, ColorSpace::kSrgb, std::nullopt, true},                                // CMY.
    {13, ColorSpace::kCmyk, kFullBt601, true},                                  // YCCK.
    {15, ColorSpace::kGray},                                                    // Bi-level(2).
    {22, ColorSpace::kSycc, Ycbcr{YcbcrMatrix::kBt709, YcbcrRange::kLimited}},  // YPbPr(1125/60).
    {23, ColorSpace::kSycc, Ycbcr{YcbcrMatrix::kBt601, YcbcrRange::kLimited}},  // YPbPr(1250/50).
    {24, ColorSpace::kSycc, kFullBt601},                                        // e-sYCC.
}};

bool Jp2Enumerates(uint32_t number) { return number >= 16 && number <= 18; }

uint32_t NumberOfSpace(ColorSpace space) {
  return std::ranges::find(kEnumeratedSpaces, space, &EnumeratedSpace::space)->number;
}

uint32_t ProfileField(Bytes profile, size_t offset) {
  ByteReader header(profile);
  header.Take(offset);
  return header.U32();
}

// T.800 I.3.2 allows input and display profiles, for grey or with a matrix, that have no look-up table.
bool IsRestrictedProfile(Bytes profile) {
  const uint32_t kind = ProfileField(profile, 12);
  const uint32_t space = ProfileField(profile, 16);
  return (kind == FourLetters("scnr") || kind == FourLetters("mntr")) &&
         (space == FourLetters("GRAY") || space == FourLetters("RGB ")) &&
         std::ranges::search(profile, std::string_view("A2B0")).empty();
}

std::optional<LabEncoding> ReadLabEncoding(ByteReader in) {
  LabEncoding lab;
  for (size_t c = 0; c < lab.range.size(); ++c) {
    lab.range[c] = in.U32();
    lab.offset[c] = in.U32();
  }
  if (in.overran()) return std::nullopt;
  if (in.remaining() >= 4) lab.illuminant = in.U32();
  return lab;
}

void ReadEnumeratedSpace(ByteReader in, ColorBox& box) {
  const uint32_t number = in.U32();
  const auto* found = std::ranges::find(kEnumeratedSpaces, number, &EnumeratedSpace::number);
  if (in.overran() || found == kEnumeratedSpaces.end()) return;
  box.colors = ColorsNamed(found->space);
  box.colors.ycbcr = found->ycbcr;
  box.colors.inverted = found->inverted;
  if (found->space == ColorSpace::kLab) box.colors.lab = ReadLabEncoding(in);
  box.is_usable = true;
  box.suits_jp2 = Jp2Enumerates(number);
}

void ReadCodePoints(ByteReader in, ColorBox& box) {
  const Cicp cicp{in.U16(), in.U16(), in.U16(), (in.U8() & kFullRangeFlag) != 0};
  if (in.overran()) return;
  box.colors = {.space = ColorSpace::kCicp, .ycbcr = h273::YcbcrOf(cicp), .cicp = cicp};
  if (cicp == h273::kCinemaXyz) box.colors = ColorsNamed(ColorSpace::kXyz);
  box.is_usable = true;
}

ColorMethod MethodFor(const PictureInfo& picture, Bytes profile) {
  if (picture.color_space == ColorSpace::kIcc) return IsRestrictedProfile(profile) ? kRestrictedProfile : kAnyProfile;
  return picture.cicp ? kCodePoints : kEnumerated;
}

bool IsNearSycc(const PictureInfo& picture) {
  return picture.cicp && (picture.ycbcr || picture.cicp->matrix == h273::kUnspecified) && picture.channels.size() >= 3;
}

}  // namespace

Colors ColorsNamed(ColorSpace space) {
  Colors colors{.space = space, .count = ColorCount(space)};
  if (space == ColorSpace::kSycc) colors.ycbcr = kFullBt601;
  if (space == ColorSpace::kXyz) colors.cicp = h273::kCinemaXyz;
  return colors;
}

ColorBox ReadColorBox(Bytes payload) {
  ByteReader in(payload);
  ColorBox box;
  box.colors.space = ColorSpace::kOther;
  const uint8_t method = in.U8();
  const uint8_t precedence = in.U8();
  box.precedence = precedence < 128 ? precedence : precedence - 256;
  // JP2 leaves the approximation at 0, which only an exact match improves on.
  const uint32_t approximation = in.U8();
  box.inaccuracy = approximation == 0 ? 2 * kExactMatch + 1 : 2 * approximation;
  if (method == kEnumerated) ReadEnumeratedSpace(in, box);
  if (method == kCodePoints) ReadCodePoints(in, box);
  if (method == kRestrictedProfile || method == kAnyProfile) {
    box.profile = in.Rest();
    box.colors = {.space = ColorSpace::kIcc, .count = ProfileColorCount(box.profile)};
    box.is_usable = box.profile.size() >= kProfileHeaderSize;
    box.suits_jp2 = method == kRestrictedProfile;
  }
  return box;
}

FileFormat FormatThatNames(const PictureInfo& picture, Bytes profile, FileFormat wanted) {
  if (wanted == FileFormat::kCodestream) return wanted;
  const ColorMethod method = MethodFor(picture, profile);
  if (method == kEnumerated) return Jp2Enumerates(NumberOfSpace(picture.color_space)) ? wanted : FileFormat::kJpx;
  return method == kRestrictedProfile || wanted == FileFormat::kJph ? wanted : FileFormat::kJpx;
}

bool FirstColorBoxSuitsJp2(const PictureInfo& picture, Bytes profile) {
  return IsNearSycc(picture) || FormatThatNames(picture, profile, FileFormat::kJp2) == FileFormat::kJp2;
}

void WriteColorBoxes(const PictureInfo& picture, Bytes profile, FileFormat format, ByteWriter& out) {
  const bool is_jpx = format == FileFormat::kJpx;
  const bool has_rough_box = is_jpx && IsNearSycc(picture);
  if (has_rough_box) {
    WriteBox(out, "colr", [&] { out.U8(kEnumerated).U8(0).U8(kPoorMatch).U32(NumberOfSpace(ColorSpace::kSycc)); });
  }
  const ColorMethod method = MethodFor(picture, profile);
  WriteBox(out, "colr", [&] {
    out.U8(method).U8(has_rough_box ? 1 : 0).U8(is_jpx ? kExactMatch : 0);
    if (method == kCodePoints) {
      const Cicp& cicp = *picture.cicp;
      out.U16(cicp.primaries).U16(cicp.transfer).U16(cicp.matrix).U8(cicp.full_range ? kFullRangeFlag : 0);
    } else if (method != kEnumerated) {
      out.Append(profile);
    } else {
      out.U32(NumberOfSpace(picture.color_space));
      if (picture.color_space != ColorSpace::kLab || !picture.lab) return;
      for (size_t c = 0; c < picture.lab->range.size(); ++c) out.U32(picture.lab->range[c]).U32(picture.lab->offset[c]);
      out.U32(picture.lab->illuminant);
    }
  });
}

uint32_t ProfileColorCount(Bytes profile) {
  const uint32_t space = ProfileField(profile, 16);
  if (space == FourLetters("GRAY")) return 1;
  if (space == FourLetters("CMYK")) return 4;
  // ICC.1 table 19: the spaces from 2CLR to FCLR have as many colours as their hexadecimal digit says.
  const size_t digit = std::string_view("0123456789ABCDEF").find(static_cast<char>(space >> 24));
  return (space & 0xFFFFFF) == FourLetters("CLR") && digit >= 2 && digit <= 15 ? static_cast<uint32_t>(digit) : 3;
}

uint32_t ColorCount(ColorSpace space) {
  switch (space) {
    case ColorSpace::kGray:
      return 1;
    case ColorSpace::kSrgb:
    case ColorSpace::kSycc:
    case ColorSpace::kLab:
    case ColorSpace::kXyz:
      return 3;
    case ColorSpace::kCmyk:
      return 4;
    default:
      return 0;
  }
}

}  // namespace j2k
