// What the encoder says of a picture in its boxes, and the formats and tiles that it chooses.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/encode/checks.h"
#include "tests/forge/box_bytes.h"

namespace j2k::test {
namespace {

using forge::BoxOf;
using forge::Join;
using forge::U16;
using forge::U8;
using namespace std::string_view_literals;

struct Written {
  Bytes file;
  std::vector<std::string> warnings;

  [[nodiscard]] ImageInfo info() const { return Require(Image::Open(file)).info(); }
  [[nodiscard]] PictureInfo picture() const { return Require(Describe(Require(Image::Open(file)))); }
  [[nodiscard]] bool Has(const Bytes& part) const { return !std::ranges::search(file, part).empty(); }
};

Written WriteOnCpu(const EncodeRequest& request) {
  const EncodedImage image = Require(TestContext(Backend::kCpu).Encode(request));
  return {Bytes(image.bytes.data(), image.bytes.data() + image.bytes.size()), image.warnings};
}

Written TranscodeOnCpu(const Bytes& file, const TranscodeOptions& options) {
  const TranscodedImage image = Require(TestContext(Backend::kCpu).Transcode({.bytes = file, .options = options}));
  return {Bytes(image.bytes.data(), image.bytes.data() + image.bytes.size()), image.warnings};
}

Bytes DecodedBytes(const Bytes& file, Surface output) {
  output.memory = Memory::kHost;
  const DecodedImage image = Require(TestContext(Backend::kCpu).Decode({.bytes = file, .output = output}));
  return {image.surface.buffer.data(), image.surface.buffer.data() + image.surface.buffer.size()};
}

Job InSpace(ColorSpace space, size_t channels, EncodeOptions options) {
  Job job({.width = 8, .height = 6, .components = std::vector<forge::Component>(channels)}, std::move(options));
  job.picture.color_space = space;
  return job;
}

Job Planes420(EncodeOptions options) {
  const forge::Component chroma = {8, false, 2, 2};
  return Job({.width = 16, .height = 16, .components = {{}, chroma, chroma}}, std::move(options));
}

PictureInfo GrayOfSize(uint32_t width, uint32_t height) {
  return {.width = width, .height = height, .channels = {{.depth = 8}}};
}

TEST_CASE("colours that a format cannot name make the file JPX") {
  const FileFormat format = GENERATE(FileFormat::kJp2, FileFormat::kJph);
  const auto check = [&](const Job& job, bool named) {
    CAPTURE(format, job.picture.color_space);
    const Written written = WriteOnCpu(job.request());
    CHECK(written.info().format == (named ? format : FileFormat::kJpx));
    CHECK(written.info().coder == (format == FileFormat::kJp2 ? Coder::kClassic : Coder::kHt));
    CHECK(written.Has(Join("rreq"sv)) == !named);
    CHECK(written.warnings.size() == (named ? 0 : 1));
    CHECK(written.info().color_space == job.picture.color_space);
    CHECK(written.info().icc_profile == job.options.icc_profile);
    CheckNear(DecodeStrictly(written.file), job.pixels);
    return written;
  };
  check(InSpace(ColorSpace::kSycc, 3, {.format = format}), true);
  check(InSpace(ColorSpace::kCmyk, 4, {.format = format}), false);
  check(InSpace(ColorSpace::kXyz, 3, {.format = format}), format == FileFormat::kJph);
  for (const auto kind : {"mntrRGB "sv, "scnrGRAY"sv, "spacRGB "sv, "prtrGRAY"sv, "scnrLab "sv}) {
    const bool restricted = kind == "mntrRGB " || kind == "scnrGRAY";
    const Job job = InSpace(ColorSpace::kIcc, 3, {.format = format, .icc_profile = forge::EmptyProfile(kind)});
    CHECK(check(job, restricted || format == FileFormat::kJph).Has(Join("colr"sv, U8(restricted ? 2 : 3))));
  }

  Job hdr = InSpace(ColorSpace::kCicp, 3, {.format = format});
  hdr.picture.cicp = Cicp{9, 16, 0, true};
  const Written written = check(hdr, format == FileFormat::kJph);
  CHECK(written.Has(Join(U16(9), U16(16), U16(0), U8(0x80))));
  CHECK(written.picture().cicp == hdr.picture.cicp);

  Job lab = InSpace(ColorSpace::kLab, 3, {.format = format});
  lab.picture.lab = LabEncoding{{100, 255, 254}, {0, 128, 127}, 0x00443635};
  const LabEncoding back = check(lab, false).picture().lab.value();
  CHECK((back.range == lab.picture.lab->range && back.offset == lab.picture.lab->offset));
  CHECK(back.illuminant == lab.picture.lab->illuminant);
}

TEST_CASE("the encoder warns of colours only where the caller's format loses or cannot hold them") {
  CHECK(WriteOnCpu(InSpace(ColorSpace::kCmyk, 4, {}).request()).warnings.empty());
  CHECK(WriteOnCpu(InSpace(ColorSpace::kSrgb, 3, {.format = FileFormat::kJpx}).request()).info().format ==
        FileFormat::kJpx);
  CHECK(WriteOnCpu(InSpace(ColorSpace::kSrgb, 3, {.format = FileFormat::kCodestream}).request()).warnings.empty());
  for (const ColorSpace space : {ColorSpace::kCmyk, ColorSpace::kSycc, ColorSpace::kLab, ColorSpace::kXyz}) {
    CHECK_THAT(WriteOnCpu(InSpace(space, 4, {.format = FileFormat::kCodestream}).request()).warnings.at(0),
               HasSubstring("colour space"));
  }
  Job plain = InSpace(ColorSpace::kCicp, 3, {.format = FileFormat::kJp2});
  CheckRefused(TestContext(Backend::kCpu).Encode(plain.request()).status(), "cicp");
  plain.picture.cicp = Cicp();
  CHECK(WriteOnCpu(plain.request()).Has(forge::EnumeratedColor(16)));
}

TEST_CASE("a video frame is stored as it is, and comes back bit for bit") {
  const Ycbcr kind = GENERATE(Ycbcr(), Ycbcr{YcbcrMatrix::kBt2020, YcbcrRange::kFull});
  const FileFormat format = GENERATE(FileFormat::kJph, FileFormat::kJp2, FileFormat::kCodestream);
  Bytes frame(16 * 16 * 3 / 2);
  std::iota(frame.begin(), frame.end(), uint8_t{0});  // This goes beyond the limited range, and beyond RGB.
  const Surface video = {.memory = Memory::kHost, .type = SampleType::kU8, .format = PixelFormat::kNv12, .ycbcr = kind};
  PictureInfo picture = Planes420({}).picture;
  const int said = GENERATE(0, 1, 2);
  if (said == 1) picture.color_space = ColorSpace::kSycc;
  if (said == 2) picture.ycbcr = kind;
  const Written written = WriteOnCpu({picture, Require(PackedAt(video, picture, frame.data())), {.format = format}});
  CHECK(DecodedBytes(written.file, video) == frame);
  CHECK(written.warnings.empty() == (format == FileFormat::kJph));
  if (format != FileFormat::kCodestream) CHECK(written.info().ycbcr == kind);
  // A JP2 reader takes the first colour box.
  if (format == FileFormat::kJp2) CHECK(written.Has(Join(U8(7), U16(0), forge::EnumeratedColor(18, 0, 4))));
}

TEST_CASE("subsampled planes of no stated kind mean the same with boxes as without") {
  const Written bare = WriteOnCpu(Planes420({.format = FileFormat::kCodestream}).request());
  CHECK(bare.warnings.empty());
  for (const Written& boxed :
       {WriteOnCpu(Planes420({}).request()), WriteOnCpu(Planes420({.coder = Coder::kClassic}).request()),
        TranscodeOnCpu(bare.file, {.coder = Coder::kHt, .format = FileFormat::kJph}),
        TranscodeOnCpu(bare.file, {.coder = Coder::kClassic, .format = FileFormat::kJp2})}) {
    CHECK(DecodedBytes(boxed.file, {.layout = Layout::kPlanar}) == Planes420({}).samples());
    CHECK(DecodedBytes(boxed.file, {}) == DecodedBytes(bare.file, {}));
    CHECK(DecodedBytes(TranscodeOnCpu(boxed.file, {.format = FileFormat::kCodestream}).file, {}) ==
          DecodedBytes(bare.file, {}));
  }
}

TEST_CASE("a JPH file whose colours JP2 cannot name is transcoded to JPX") {
  const Written written =
      TranscodeOnCpu(WriteOnCpu(InSpace(ColorSpace::kXyz, 3, {}).request()).file, {.coder = Coder::kClassic});
  CHECK(written.info().format == FileFormat::kJpx);
  CHECK(written.info().color_space == ColorSpace::kXyz);
  CHECK_THAT(written.warnings.at(0), HasSubstring("JPX"));
}

TEST_CASE("the channel that a pixel format fills with alpha is recorded as alpha") {
  Job job({.width = 8, .height = 6, .components = {{}, {}, {}, {}}}, {}, {.layout = Layout::kInterleaved});
  EncodeRequest request = job.request();
  CHECK(WriteOnCpu(request).picture().channels.at(3).role == ChannelRole::kOther);
  request.input.format = PixelFormat::kBgra;
  CHECK(DecodedBytes(WriteOnCpu(request).file, {.format = PixelFormat::kBgra}) == job.samples());
}

TEST_CASE("a whole number of dots an inch is stored exactly, and any other density closely") {
  const auto stored = [](double density) {
    const Job job(Rgb(1, 1), {.capture_density = PixelDensity{density, 1}});
    return WriteOnCpu(job.request()).info().capture_density.value().x;
  };
  for (const double dpi : {72, 96, 300, 301, 600, 1199, 4000, 9600}) {
    CAPTURE(dpi);
    CHECK(std::abs(stored(dpi / 0.0254) * 0.0254 / dpi - 1) < 1e-14);
  }
  for (const double density : {1e-100, 0.001, 11811.0, 65535.0, 4e9, 1e100}) {
    CAPTURE(density);
    CHECK(std::abs(stored(density) / density - 1) < 1e-14);
  }
  CHECK(std::abs(stored(2004008.016) / 2004008.016 - 1) < 1e-8);
}

TEST_CASE("XML goes back into the association boxes that it came from") {
  const Job job(Rgb(1, 1), {.xml = {"<a/>", "<b/>", "<c/>", "<d/>"},
                            .xml_associations = {{}, {{"data", "root"}}, {{"data", "schema"}}}});
  const auto labelled = [](std::string_view label, const Bytes& rest) {
    return BoxOf("asoc", BoxOf("lbl ", label), rest);
  };
  const Written written = WriteOnCpu(job.request());
  CHECK(written.Has(Join(
      BoxOf("xml ", "<a/>"sv),
      labelled("data", Join(labelled("root", BoxOf("xml ", "<b/>"sv)), labelled("schema", BoxOf("xml ", "<c/>"sv)))),
      BoxOf("xml ", "<d/>"sv))));
  const ImageInfo info = written.info();
  CHECK(WriteOnCpu(Job(Rgb(1, 1), {.xml = info.xml, .xml_associations = info.xml_associations}).request()).file ==
        written.file);
  CheckRefused(ResolveEncodeOptions({.xml_associations = {{}}}).status(), "xml_associations");
}

TEST_CASE("options are checked without a picture, and get their coder and format") {
  const auto chosen = [](const EncodeOptions& options) {
    const EncodeOptions resolved = Require(ResolveEncodeOptions(Require(ResolveEncodeOptions(options))));
    return std::pair(resolved.coder.value(), resolved.format.value());
  };
  CHECK(chosen({}) == std::pair(Coder::kHt, FileFormat::kJph));
  CHECK(chosen({.format = FileFormat::kJp2}) == std::pair(Coder::kClassic, FileFormat::kJp2));
  CHECK(chosen({.format = FileFormat::kJpx}) == std::pair(Coder::kHt, FileFormat::kJpx));
  CHECK(chosen({.preset = Preset::kArchive}) == std::pair(Coder::kClassic, FileFormat::kJp2));
  CHECK(chosen({.preset = Preset::kDci4k}) == std::pair(Coder::kClassic, FileFormat::kCodestream));
  CHECK(chosen({.preset = Preset::kDicomLosslessRpcl}) == std::pair(Coder::kHt, FileFormat::kCodestream));
  CheckRefused(ResolveEncodeOptions({.layers = 2}).status(), "classic");
  CheckRefused(ResolveEncodeOptions({.preset = Preset::kDci2k, .levels = 3}).status(), "levels");
  CheckRefused(ResolveEncodeOptions({.mct = true}, GrayOfSize(9, 9)).status(), "MCT");
}

TEST_CASE("a large HT file with boxes gets tiles of 1024 and TLM, unless told otherwise") {
  using Numbers = std::vector<uint32_t>;
  const auto tiling = [](const EncodeOptions& options, uint32_t width = 1025, uint32_t height = 9) {
    const EncodeOptions o = Require(ResolveEncodeOptions(options, GrayOfSize(width, height)));
    return Numbers{o.tile.width, o.tile.height, o.tile_x0, o.tlm};
  };
  CHECK(tiling({}) == Numbers{1024, 1024, 0, 1});
  CHECK(tiling({}, 9, 1025) == Numbers{1024, 1024, 0, 1});
  CHECK(tiling({}, 1024, 1024) == Numbers{1024, 1024, 0, 0});
  CHECK(tiling({.auto_tlm = false}) == Numbers{1024, 1024, 0, 0});
  CHECK(tiling({.x0 = 5000}) == Numbers{1024, 1024, 5000, 1});
  CHECK(tiling({.x0 = 5000, .tile_x0 = 4}) == Numbers{1024, 1024, 4100, 1});
  CHECK(tiling({}, 300'000, 300'000) == Numbers{2048, 2048, 0, 1});
  CHECK(tiling({.tile = {512, 0}}) == Numbers{512, 9, 0, 0});
  CHECK(tiling({.auto_tile = false}) == Numbers{1025, 9, 0, 0});
  CHECK(tiling({.coder = Coder::kClassic}) == Numbers{1025, 9, 0, 0});
  CHECK(tiling({.format = FileFormat::kCodestream}) == Numbers{1025, 9, 0, 0});
  CHECK(tiling({.format = FileFormat::kJph, .preset = Preset::kDicomLosslessRpcl}) == Numbers{1025, 9, 0, 1});

  const Written written{EncodeLosslessly(Job({.width = 1025, .height = 3, .x0 = 7}, {.levels = 12})), {}};
  CHECK(written.info().tiles_across == 2);
  CHECK(written.Has({0xFF, 0x55}));
}

}  // namespace
}  // namespace j2k::test
