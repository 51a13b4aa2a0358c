// What a file's samples are taken to mean, and which of its parts a decode delivers.
#include <algorithm>
#include <array>

#include "tests/codec/harness.h"
#include "tests/forge/box_bytes.h"

namespace j2k::test {
namespace {

using forge::BoxOf;
using forge::CodePointColor;
using forge::EnumeratedColor;
using forge::Join;
using forge::U16;
using forge::U32;
using forge::U8;
using Samples = std::vector<int32_t>;

constexpr uint32_t kFlatSide = 4;

// Gives a codestream in which each component has one value.
Bytes FlatStream(const Samples& values, std::vector<forge::Component> components = {}) {
  components.resize(values.size());
  const Spec spec = {.width = kFlatSide, .height = kFlatSide, .components = components, .coding = {.mct = false}};
  Picture picture = forge::MakePicture(spec);
  for (size_t c = 0; c < values.size(); ++c) std::ranges::fill(picture[c].samples, values[c]);
  return Subject(spec, picture).bytes();
}

Bytes Flat422(const Samples& values) { return FlatStream(values, {{}, {8, false, 2, 1}, {8, false, 2, 1}}); }

Bytes InJpx(const Bytes& stream, const Bytes& header, const Bytes& more = {}) {
  return Join(forge::FileStart("jpx "), BoxOf("jp2h", header), more, BoxOf("jp2c", stream));
}

struct Seen {
  Samples pixel;  // This is the first sample of each of the surface's channels.
  PictureInfo picture;
  std::string warnings;
};

// Decodes on every executor, which must agree.
Seen See(const Bytes& file, const DecodeOptions& options = {}, Surface output = {}) {
  output.memory = Memory::kHost;
  output.type = SampleType::kI32;
  Seen seen;
  for (const Backend backend : TestBackends()) {
    const DecodedImage image = Must(TestContext(backend).Decode({.bytes = file, .options = options, .output = output}));
    Samples pixel;
    for (const Plane& plane : image.surface.planes) {
      const auto* first = static_cast<const int32_t*>(plane.data);
      pixel.insert(pixel.end(), first, first + plane.pitch / sizeof(int32_t) / plane.width);
    }
    if (!seen.pixel.empty()) CHECK(pixel == seen.pixel);
    seen = {pixel, image.picture, {}};
    for (const std::string& warning : image.warnings) seen.warnings += warning + "\n";
  }
  return seen;
}

ImageInfo StatedBy(const Bytes& file) { return Must(Image::Open(file)).info(); }

TEST_CASE("every YCbCr that a colour box can name becomes RGB") {
  // The colours were worked out from the equations of H.273 for Y = 120, Cb = 100 and Cr = 160.
  const auto [box, rgb] = GENERATE(table<Bytes, Samples>({{EnumeratedColor(18), {165, 107, 70}},
                                                          {EnumeratedColor(24), {165, 107, 70}},
                                                          {EnumeratedColor(3), {165, 107, 70}},
                                                          {EnumeratedColor(4), {172, 106, 65}},
                                                          {EnumeratedColor(1), {178, 110, 62}},
                                                          {EnumeratedColor(22), {178, 110, 62}},
                                                          {EnumeratedColor(23), {172, 106, 65}},
                                                          {CodePointColor(1, 13, 1, true), {170, 110, 68}},
                                                          {CodePointColor(2, 2, 1, false), {178, 110, 62}},
                                                          {CodePointColor(2, 2, 5, true), {165, 107, 70}},
                                                          {CodePointColor(2, 2, 6, false), {172, 106, 65}},
                                                          {CodePointColor(2, 2, 7, true), {170, 111, 69}},
                                                          {CodePointColor(2, 2, 8, true), {180, 92, 116}},
                                                          {CodePointColor(2, 2, 9, true), {167, 106, 67}}}));
  const Samples coded = {120, 100, 160};
  for (const Bytes& stream : {FlatStream(coded), Flat422(coded)}) {
    const Bytes file = InJpx(stream, box);
    const Seen seen = See(file);
    CHECK(seen.pixel == rgb);
    CHECK(seen.picture.color_space == ColorSpace::kSrgb);
    CHECK(seen.warnings.empty());
    CHECK(See(file, {}, {.layout = Layout::kPlanar}).pixel == rgb);
    CHECK(See(file, {}, {.format = PixelFormat::kBgr}).pixel == Samples(rgb.rbegin(), rgb.rend()));
    CHECK(See(file, {.raw_components = true}).pixel == coded);
    CHECK(See(file, {.color_space = ColorSpace::kUnspecified}).pixel == coded);
  }
}

TEST_CASE("code points go with the picture that they describe") {
  const Bytes stream = FlatStream({120, 128, 128});
  const Bytes hdr = InJpx(stream, CodePointColor(9, 16, 9, false));
  CHECK(StatedBy(hdr).cicp == Cicp{9, 16, 9, false});
  CHECK(StatedBy(hdr).ycbcr == Ycbcr{YcbcrMatrix::kBt2020, YcbcrRange::kLimited});
  const Seen seen = See(hdr);
  CHECK(seen.pixel == Samples{121, 121, 121});
  CHECK(seen.picture.color_space == ColorSpace::kCicp);
  CHECK(seen.picture.cicp == Cicp{9, 16, 0, true});
  CHECK(See(hdr, {.ycbcr = Ycbcr()}).picture.cicp == Cicp{9, 16, 0, true});
  CHECK_FALSE(See(hdr, {.channels = {2, 1}}).picture.cicp);

  CHECK(See(InJpx(stream, CodePointColor(1, 13, 0, false))).picture.cicp == Cicp{1, 13, 0, false});
  CHECK(See(InJpx(stream, CodePointColor(10, 17, 0, true))).picture.color_space == ColorSpace::kXyz);
  CHECK(See(InJpx(FlatStream({9, 1}), CodePointColor(1, 13, 1, true))).picture.color_space == ColorSpace::kGray);

  const Bytes ictcp = InJpx(stream, CodePointColor(9, 16, 14, true));
  CHECK(See(ictcp).picture.color_space == ColorSpace::kOther);
  CHECK(See(ictcp).pixel == Samples{120, 128, 128});
  CHECK(TestContext(Backend::kCpu).Decode({.bytes = ictcp, .output = {.format = PixelFormat::kRgb}}).status().code() ==
        StatusCode::kUnsupported);
}

TEST_CASE("subsampled chroma of no stated kind is YCbCr, which only planes and video get unchanged") {
  const Samples coded = {120, 100, 160};
  const Samples rgb = {165, 107, 70};
  const Bytes file = GENERATE_COPY(Flat422(coded), InJpx(Flat422(coded), CodePointColor(2, 2, 2, true)));
  CHECK(See(file).pixel == rgb);
  CHECK(See(file).picture.color_space == ColorSpace::kSrgb);
  CHECK(See(file, {.upsample = true}, {.layout = Layout::kPlanar}).pixel == rgb);
  CHECK(See(file, {}, {.format = PixelFormat::kRgb}).pixel == rgb);
  CHECK(See(file, {}, {.layout = Layout::kPlanar}).pixel == coded);
  CHECK(See(file, {.raw_components = true}).pixel == coded);
  CHECK(See(file, {.color_space = ColorSpace::kUnspecified}).pixel == coded);
  for (const PixelFormat format : {PixelFormat::kYuv444, PixelFormat::kYuv422, PixelFormat::kYuv420}) {
    CHECK(See(file, {}, {.format = format}).pixel == coded);
    CHECK(See(file, {}, {.format = format, .ycbcr = {YcbcrMatrix::kBt2020, YcbcrRange::kFull}}).pixel == coded);
    // With both kinds known, full-range BT.601 is converted to limited BT.709.
    CHECK(See(file, {.color_space = ColorSpace::kSycc}, {.format = format}).pixel == Samples{116, 106, 155});
  }
}

TEST_CASE("other subsampling says nothing of colour") {
  const forge::Component half = {8, false, 2, 2};
  CHECK(See(FlatStream({120, 100, 160}, {half, half, half})).pixel == Samples{120, 100, 160});
  CHECK(See(FlatStream({120, 100, 160}, {half, {}, {}})).pixel == Samples{120, 100, 160});
  CHECK(See(FlatStream({120, 100, 160, 1, 2}, {{}, half, half})).pixel == Samples{120, 100, 160, 1, 2});
  CHECK(See(InJpx(Flat422({120, 100, 160}), EnumeratedColor(16))).pixel == Samples{120, 100, 160});
}

TEST_CASE("bi-level, CMY and YCCK samples are turned to run as grey, RGB and CMYK do") {
  const Bytes ink = FlatStream({1}, {{1}});
  CHECK(See(InJpx(ink, EnumeratedColor(0))).pixel == Samples{0});
  CHECK(See(InJpx(ink, EnumeratedColor(0))).picture.color_space == ColorSpace::kGray);
  CHECK(See(InJpx(ink, EnumeratedColor(0)), {.raw_components = true}).pixel == Samples{1});
  CHECK(See(InJpx(ink, EnumeratedColor(15))).pixel == Samples{1});
  const Bytes paper = InJpx(FlatStream({0, 7}, {{1}, {3}}), EnumeratedColor(0));
  CHECK(See(paper).pixel == Samples{1, 7});
  CHECK(See(paper, {.reduce = 1}, {.format = PixelFormat::kRgba, .depth = 8}).pixel == Samples{255, 255, 255, 255});

  const Bytes cmy = InJpx(FlatStream({0, 100, 255, 33}), EnumeratedColor(11));
  CHECK(See(cmy).pixel == Samples{255, 155, 0, 33});
  CHECK(See(cmy).picture.color_space == ColorSpace::kSrgb);
  CHECK(See(cmy, {}, {.format = PixelFormat::kBgra}).pixel == Samples{0, 155, 255, 33});

  const Seen ycck = See(InJpx(FlatStream({120, 100, 160, 33}), EnumeratedColor(13)));
  CHECK(ycck.pixel == Samples{255 - 165, 255 - 107, 255 - 70, 33});
  CHECK(ycck.picture.color_space == ColorSpace::kCmyk);
}

TEST_CASE("colours that cannot be named come with a warning") {
  const Bytes file = InJpx(FlatStream({1, 2, 3}), EnumeratedColor(9));
  CHECK(See(file).pixel == Samples{1, 2, 3});
  CHECK_THAT(See(file).warnings, HasSubstring("colour space is unknown"));
  CHECK(See(file, {.raw_components = true}).warnings.empty());
}

TEST_CASE("a cinema Rsiz means X'Y'Z', unless a box or the caller says otherwise") {
  Bytes frame = FlatStream({1, 2, 3}, {{12}, {12}, {12}});
  CHECK(See(frame).picture.color_space == ColorSpace::kUnspecified);
  frame.at(7) = GENERATE(3, 4);
  CHECK(StatedBy(frame).color_space == ColorSpace::kXyz);
  const Seen seen = See(frame);
  CHECK(seen.pixel == Samples{1, 2, 3});
  CHECK(seen.picture.color_space == ColorSpace::kXyz);
  CHECK(seen.picture.cicp == Cicp{10, 17, 0, true});
  CHECK(See(frame, {.color_space = ColorSpace::kSrgb}).picture.color_space == ColorSpace::kSrgb);
  CHECK(See(InJpx(frame, EnumeratedColor(16))).picture.color_space == ColorSpace::kSrgb);
}

TEST_CASE("a CIELab picture always comes with its encoding") {
  const Bytes stream = FlatStream({1, 2, 3}, {{8}, {10}, {12}});
  const LabEncoding usual = See(InJpx(stream, EnumeratedColor(14))).picture.lab.value();
  CHECK(usual.range == std::array<uint32_t, 3>{100, 170, 200});
  CHECK(usual.offset == std::array<uint32_t, 3>{0, 512, 1536});
  const Bytes box =
      BoxOf("colr", U8(1), U16(0), U32(14), U32(1), U32(2), U32(3), U32(4), U32(5), U32(6), U32(0x443635));
  const LabEncoding own = See(InJpx(stream, box), {.color_space = ColorSpace::kLab}).picture.lab.value();
  CHECK(own.range == std::array<uint32_t, 3>{1, 3, 5});
  CHECK(own.illuminant == 0x443635);
}

TEST_CASE("the best usable colour box is taken") {
  const Bytes stream = FlatStream({1, 2, 3, 4});
  const Bytes profile = forge::EmptyProfile("prtrCMYK");
  const auto icc = [&](uint8_t precedence, uint8_t approximation) {
    return BoxOf("colr", U8(3), U8(precedence), U8(approximation), profile);
  };
  const auto chosen = [&](const Bytes& header, const Bytes& more = {}) {
    const Bytes file = InJpx(stream, header, more);
    const ColorSpace space = See(file).picture.color_space;
    CHECK(StatedBy(file).icc_profile == (space == ColorSpace::kIcc ? profile : Bytes()));
    return space;
  };
  CHECK(chosen(Join(EnumeratedColor(12), icc(0, 0))) == ColorSpace::kCmyk);
  CHECK(chosen(Join(EnumeratedColor(12, 0, 1), icc(1, 3))) == ColorSpace::kIcc);
  CHECK(chosen(Join(EnumeratedColor(12, 1, 3), icc(1, 2))) == ColorSpace::kIcc);
  CHECK(chosen(Join(icc(0xFF, 1), EnumeratedColor(12, 0, 3))) == ColorSpace::kCmyk);
  CHECK(chosen(Join(EnumeratedColor(12), EnumeratedColor(9999, 5, 1))) == ColorSpace::kCmyk);
  CHECK(chosen(Join(BoxOf("colr", U8(3), U8(5), U8(1)), EnumeratedColor(12))) == ColorSpace::kCmyk);
  CHECK(chosen(EnumeratedColor(12, 9, 1), BoxOf("jplh", BoxOf("cgrp", icc(0, 1)))) == ColorSpace::kIcc);
  CHECK(chosen(EnumeratedColor(12), BoxOf("asoc", icc(9, 1))) == ColorSpace::kCmyk);
}

TEST_CASE("a further channel is alpha unless the file says that it is not") {
  const Bytes stream = FlatStream({1, 2, 3, 4});
  const Surface rgba = {.format = PixelFormat::kRgba};
  CHECK(See(InJpx(stream, EnumeratedColor(16)), {}, rgba).pixel == Samples{1, 2, 3, 4});
  const Bytes infrared = InJpx(stream, Join(EnumeratedColor(16), BoxOf("cdef", U16(1), U16(3), U32(0xFFFFFFFF))));
  CHECK(See(infrared).picture.channels.at(3).role == ChannelRole::kOther);
  CHECK(See(infrared, {}, rgba).pixel == Samples{1, 2, 3, 255});
  const Bytes opacity = InJpx(stream, EnumeratedColor(16), BoxOf("jplh", BoxOf("opct", U8(1))));
  CHECK(See(opacity).picture.channels.at(3).role == ChannelRole::kPremultipliedAlpha);
}

TEST_CASE("repairing a palette's mapping keeps the other components") {
  const Bytes palette = BoxOf("pclr", U16(2), U8(3), Bytes{7, 7, 7}, Bytes{10, 20, 30, 40, 50, 60});
  const Bytes mapping = GENERATE(Bytes(), BoxOf("cmap", U32(0x100), U32(0), U32(0), U32(0x10000)));
  const Seen seen = See(InJpx(FlatStream({1, 99}), Join(EnumeratedColor(16), palette, mapping)));
  CHECK(seen.pixel == Samples{40, 50, 60, 99});
  CHECK_THAT(seen.warnings, HasSubstring("mapping"));
}

TEST_CASE("an image header that disagrees with the codestream is reported") {
  const auto [width, components, depth, agrees] = GENERATE(table<uint32_t, uint16_t, uint8_t, bool>(
      {{kFlatSide, 1, 7, true}, {kFlatSide + 1, 1, 7, false}, {kFlatSide, 3, 7, false}, {kFlatSide, 1, 0x87, false}}));
  const Bytes header = BoxOf("ihdr", U32(kFlatSide), U32(width), U16(components), U8(depth), U8(7), U16(0));
  const Bytes file = InJpx(FlatStream({5}), Join(header, EnumeratedColor(17)));
  CHECK(See(file).pixel == Samples{5});
  CHECK((See(file).warnings.find("image header") == std::string::npos) == agrees);
  CHECK(StatedBy(file).warnings.empty() == agrees);
}

TEST_CASE("no picture in a file is left out silently") {
  const Bytes first = InJpx(FlatStream({1}), EnumeratedColor(17));
  const Bytes later = BoxOf("jp2c", FlatStream({2}));
  const Bytes three = Join(first, BoxOf("free"), later, BoxOf("ftbl"));
  CHECK(See(three).pixel == Samples{1});
  CHECK_THAT(See(three).warnings, HasSubstring("several codestreams"));
  CHECK(StatedBy(three).codestreams == 3);
  CHECK_THAT(See(Join(first, BoxOf("moov"))).warnings, HasSubstring("Motion JPEG 2000"));

  const Bytes thumbnail = Join(BoxOf("jp2h", EnumeratedColor(17)), later);
  Verify(std::vector{Refusal("by brand", Join(forge::FileStart("jpm "), thumbnail), StatusCode::kUnsupported, "JPM"),
                     Refusal("by page", Join(first, BoxOf("page")), StatusCode::kUnsupported, "JPM")});
}

TEST_CASE("a Motion JPEG 2000 sample, and a file with DICOM's pad byte, decode with no warning") {
  const Bytes sample = BoxOf("jp2c", FlatStream({1}));
  CHECK(See(sample).pixel == Samples{1});
  CHECK(See(sample).warnings.empty());
  CHECK(StatedBy(sample).format == FileFormat::kCodestream);
  CHECK(StatedBy(Join(sample, sample)).codestreams == 2);

  const Bytes file = InJpx(FlatStream({1}), EnumeratedColor(17));
  const Bytes odd = Join(file, BoxOf("free", Bytes(1 - file.size() % 2)));
  CHECK(See(Join(odd, U8(0))).warnings.empty());
  CHECK_THAT(See(Join(odd, U16(0))).warnings, HasSubstring("not whole boxes"));
}

TEST_CASE("labels that many XML boxes share cannot fill the memory") {
  Bytes contents = BoxOf("lbl ", Bytes(100'000, 'a'));
  for (int i = 0; i < 1000; ++i) forge::Append(contents, BoxOf("xml "));
  const ImageInfo info = StatedBy(InJpx(FlatStream({1}), EnumeratedColor(17), BoxOf("asoc", contents)));
  REQUIRE(info.xml_associations.size() == 1000);
  CHECK(info.xml_associations.front().labels.size() == 1);
  CHECK(info.xml_associations.back().labels.empty());
  CHECK(info.warnings.size() == 1);
}

}  // namespace
}  // namespace j2k::test
