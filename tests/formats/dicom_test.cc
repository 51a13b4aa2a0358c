// The frames of one DICOM file, their samples, and transcoding.
#include "src/formats/dicom.h"
#include "src/formats/dicom_index.h"
#include "tests/forge/byte_writer.h"
#include "tests/formats/dicom_writer.h"
#include "tests/formats/frames_fixture.h"

namespace j2k::test::walkers {
namespace {

constexpr const char* kSyntaxRoot = "1.2.840.10008.1.2.4.";

bool Holds(const Bytes& file, const Bytes& part) { return !std::ranges::search(file, part).empty(); }

dcm::Elements::value_type IconOf(const Bytes& codestream, bool has_length) {
  dcm::Elements icon = dcm::PixelData({.frames = {codestream}, .fragment_size = 30});
  icon.insert({dcm::Number(0x00280010, "US", 4), dcm::Number(0x00280011, "US", 4)});
  return dcm::Sequence(0x00880200, {icon}, has_length);
}

Bytes TranscodedDicom(const Bytes& file, Coder coder, uint64_t largest_basic_offset = UINT32_MAX) {
  const std::unique_ptr<formats::Index> index = Must(formats::IndexDicom(Must(OpenBytesReader(file)), {}));
  dynamic_cast<formats::dicom::DicomIndex&>(*index).largest_basic_offset = largest_basic_offset;
  Bytes out;
  const auto sink = [&](uint64_t at, std::span<const uint8_t> bytes) {
    out.resize(std::max(out.size(), at + bytes.size()));
    std::ranges::copy(bytes, out.data() + at);
    return Status();
  };
  Must(index->Transcode(TestContext(Backend::kCpu), coder, sink, {}));
  return out;
}

TEST_CASE("DICOM frames are found with either table or none, in any number of fragments") {
  // With fragments of 12 or 40 bytes, this comment puts a codestream's signature at the start of some.
  const std::string lure("\xFE\xFF\xDD\xE0\0\0\0\0\xFF\x4F\xFF\x51", 12);
  std::string comment;
  for (int i = 0; i < 20; ++i) comment += lure + "ab";
  Streams streams =
      MakeStreams(3, {.width = 8, .height = 8, .framing = {.comments = {{false, "a" + comment}, {false, comment}}}});
  streams[1] = forge::MakeFile({.width = 8, .height = 8});
  const dcm::Table table = GENERATE(dcm::Table::kNone, dcm::Table::kBasic, dcm::Table::kExtended);
  const size_t fragment_size = GENERATE(12, 40, 1 << 20);
  CAPTURE(table, fragment_size);
  const Bytes file = dcm::Write({.frames = BytesOf(streams),
                                 .table = table,
                                 .fragment_size = fragment_size,
                                 .elements = {IconOf(forge::Make({.width = 4, .height = 4}).bytes, fragment_size == 40),
                                              dcm::Text(0xFFFCFFFC, "OB", "padding")}});
  const Container container = Must(Container::Open(file));
  CheckFrames(container, streams);
  CHECK(container.info().levels[0].width == 8);
  CHECK(WarningsOf(container) == "");
}

TEST_CASE("a DICOM file's VR may be UN, with implicit VRs within") {
  const Streams streams = MakeStreams(2);
  const auto rescale = [](const char* slope) -> dcm::Elements {
    return {
        dcm::Sequence(0x00289145, {{dcm::Text(0x00281052, "", "-1024"), dcm::Text(0x00281053, "", slope)}}, true, "")};
  };
  const Bytes file = dcm::Write(
      {.frames = BytesOf(streams),
       .elements = {dcm::Sequence(0x00091001, {{dcm::Text(0x00280010, "", "no")}}, false, "UN"),
                    {0x00280010, dcm::Element(0x00280010, "UN", {8, 0})},
                    dcm::Sequence(0x52009230, {rescale("1.5"), rescale("2")}, GENERATE(false, true), "UN")}});
  const Container container = Must(Container::Open(file));
  CheckFrames(container, streams);
  const auto& properties = container.info().properties;
  CHECK(properties.at("dicom.rescale_intercept") == "-1024");
  CHECK(properties.at("dicom.frame.0.rescale_slope") == "1.5");
  CHECK(properties.at("dicom.frame.1.rescale_slope") == "2");
  CHECK(!properties.contains("dicom.rescale_slope"));
}

TEST_CASE("a DICOM file's window, palette and spacing are reported, and not applied") {
  const forge::Spec spec = {.width = 8, .height = 8};
  const Streams streams = {forge::MakeFile(spec, {.palette = {{8, false, std::vector(256, 7)}}})};
  const Bytes file = dcm::Write({.frames = BytesOf(streams),
                                 .photometric = "PALETTE COLOR",
                                 .fragment_size = 50,
                                 .elements = {dcm::Text(0x00280030, "DS", "0.5\\0.25"),
                                              dcm::Text(0x00281050, "DS", "40\\50"),
                                              {0x00281101, dcm::Element(0x00281101, "US", {2, 0, 0, 0, 16, 0})},
                                              {0x00281201, dcm::Element(0x00281201, "OW", {1, 0, 0, 1})}}});
  const Container container = Must(Container::Open(file));
  CheckFrames(container, streams);
  const ContainerInfo& info = container.info();
  CHECK(info.properties.at("dicom.photometric_interpretation") == "PALETTE COLOR");
  CHECK(info.properties.at("dicom.window_center") == "40\\50");
  CHECK(info.properties.at("dicom.palette_red") == "1\\256");
  CHECK(info.microns_per_pixel.value_or(PixelDensity()).x == 250);
  CHECK(info.microns_per_pixel.value_or(PixelDensity()).y == 500);
}

TEST_CASE("Pixel Representation gives the sign, from the coded depth") {
  Streams streams = MakeStreams(1, {.width = 8, .height = 8, .components = {{.depth = 13}}});
  for (int32_t& sample : streams[0].picture[0].samples) sample -= sample >= 4096 ? 8192 : 0;
  const Bytes file = dcm::Write({.frames = BytesOf(streams), .bits = 16, .is_signed = true});
  CheckFrames(Must(Container::Open(file)), streams);
  const Bytes too_deep = dcm::Write({.frames = BytesOf(streams), .bits = 8, .is_signed = true});
  CheckRefused(TryRead(Must(Container::Open(too_deep))), StatusCode::kUnsupported, "8 bits");
}

TEST_CASE("the codestream overrules the Photometric Interpretation") {
  struct Case {
    const char* label;
    bool mct;
    std::optional<YcbcrRange> range;
    bool warns;
  };
  const Case c = GENERATE(values<Case>({{"RGB", false, {}, false},
                                        {"RGB", true, {}, false},
                                        {"YBR_RCT", true, {}, false},
                                        {"YBR_ICT", false, YcbcrRange::kFull, true},
                                        {"YBR_FULL", false, YcbcrRange::kFull, false},
                                        {"YBR_PARTIAL_420", false, YcbcrRange::kLimited, false},
                                        {"YBR_FULL_422", true, {}, true}}));
  const bool is_slide = GENERATE(false, true);
  CAPTURE(c.label, c.mct, is_slide);
  const Bytes frame =
      forge::Make({.width = 8, .height = 8, .components = {{}, {}, {}}, .coding = {.mct = c.mct}}).bytes;
  DecodeRequest request = {.bytes = frame, .output = kPlanes};
  if (c.range) request.options.ycbcr = Ycbcr{YcbcrMatrix::kBt601, *c.range};
  const Bytes file = dcm::Write(
      {.frames = {frame}, .photometric = c.label, .elements = is_slide ? dcm::Slide(8, 8) : dcm::Elements()});
  const Container container = Must(Container::Open(file));
  CHECK(PixelsOf(container) == PictureIn(Must(TestContext(Backend::kCpu).Decode(request))));
  CHECK(WarningsOf(container).empty() != c.warns);
}

TEST_CASE("a DICOM file that cannot be read says why") {
  const std::vector<Bytes> frames = BytesOf(MakeStreams(3));
  const auto check = [&](dcm::Spec spec, StatusCode code, const char* words, const ContainerLimits& limits = {}) {
    spec.frames = frames;
    CheckRefused(Container::Open(dcm::Write(spec), limits), code, words);
  };
  check({.syntax = std::string(kSyntaxRoot) + "92"}, StatusCode::kUnsupported, "Part 2");
  check({.syntax = std::string(kSyntaxRoot) + "50"}, StatusCode::kUnsupported, "JPEG Baseline");
  check({.syntax = std::string(kSyntaxRoot) + "80"}, StatusCode::kUnsupported, "JPEG-LS");
  check({.syntax = "1.2.840.10008.1.2.2"}, StatusCode::kUnsupported, "Big Endian");
  check({.elements = {{0x00280010, {}}}}, StatusCode::kMalformed, "Rows");
  check({.elements = {{0x7FE00010, {}}}}, StatusCode::kUnsupported, "no Pixel Data");
  check({.elements = {dcm::Text(0x00280008, "IS", "4")}}, StatusCode::kTruncated, "3 of its 4 frames");
  check({.elements = {dcm::Text(0x00280008, "IS", "2000000000")}}, StatusCode::kLimitExceeded, "max_frames");
  dcm::Elements nested;
  for (int depth = 0; depth < 3; ++depth) nested = {dcm::Sequence(0x00081140, {nested}, /*has_length=*/false)};
  check({.elements = nested}, StatusCode::kLimitExceeded, "max_nesting", {.max_nesting = 2});
  CHECK(Container::Open(dcm::Write({.frames = frames, .elements = nested}), {.max_nesting = 3}).ok());

  const Bytes other_size = dcm::Write({.frames = frames, .columns = 9});
  CheckRefused(TryRead(Must(Container::Open(other_size))), StatusCode::kMalformed, "rows, columns and samples");
  const Bytes whole = dcm::Write({.frames = frames, .table = GENERATE(dcm::Table::kNone, dcm::Table::kBasic)});
  for (size_t size = 132; size < whole.size() - 8; ++size) {
    CAPTURE(size);
    CHECK(!Container::Open(std::span(whole).first(size)).ok());
  }
}

TEST_CASE("a wrong DICOM offset table never gives the wrong frame") {
  const Streams streams = MakeStreams(3);
  Bytes file = dcm::Write({.frames = BytesOf(streams), .table = dcm::Table::kBasic});
  uint8_t* const table = &*std::ranges::search(file, streams[0].bytes).begin() - 8 - 12;
  SECTION("it is ignored if its last entry is wrong") {
    table[8] ^= 2;
    const Container container = Must(Container::Open(file));
    CheckFrames(container, streams);
    CHECK_THAT(WarningsOf(container), HasSubstring("offset table"));
  }
  SECTION("another entry fails the frames that it bounds") {
    table[4] ^= 2;
    const Container container = Must(Container::Open(file));
    CheckRefused(TryRead(container, 1), StatusCode::kMalformed, "offset table");
    CHECK(PixelsOf(container, 2) == streams[2].picture);
  }
}

TEST_CASE("a transcoded DICOM file has the same pixels, the right syntax, and all else kept") {
  struct Case {
    const char* from;
    bool is_rpcl;
    const char* ht;
    const char* classic;
  };
  const Case c =
      GENERATE(values<Case>({{"90", false, "201", "90"}, {"90", true, "202", "90"}, {"91", true, "203", "91"}}));
  const bool has_length = GENERATE(false, true);
  CAPTURE(c.from, c.is_rpcl, has_length);
  const Streams streams =
      MakeStreams(3, {.width = 8,
                      .height = 8,
                      .coding = {.progression = c.is_rpcl ? Progression::kRpcl : Progression::kLrcp},
                      .framing = {.tlm = true}});
  const Bytes icon = forge::Make({.width = 4, .height = 4}).bytes;
  const dcm::Elements kept = {dcm::Text(0x00080018, "UI", "1.2.5"), dcm::Text(0x20500020, "CS", "IDENTITY"),
                              dcm::Text(0xFFFCFFFC, "OB", "padding")};
  dcm::Spec spec = {.frames = BytesOf(streams),
                    .syntax = std::string(kSyntaxRoot) + c.from,
                    .table = has_length ? dcm::Table::kExtended : dcm::Table::kNone,
                    .fragment_size = has_length ? 1000U : 40U,
                    .elements = kept};
  spec.elements.insert({IconOf(icon, has_length), dcm::Number(0x7FE00000, "UL", 1)});
  Bytes file = dcm::Write(spec);
  for (const Coder coder : {Coder::kHt, Coder::kClassic}) {
    file = TranscodedDicom(file, coder);
    const Container container = Must(Container::Open(file));
    CheckFrames(container, streams);
    CHECK(WarningsOf(container) == "");
    CHECK(Must(container.ImageOf(0, 2)).info().coder == coder);
    CHECK(container.info().properties.at("dicom.transfer_syntax") ==
          std::string(kSyntaxRoot) + (coder == Coder::kHt ? c.ht : c.classic));
    for (const auto& [tag, bytes] : kept) CHECK(Holds(file, bytes));
    CHECK(!Holds(file, {0xE0, 0x7F, 0, 0, 'U', 'L'}));
    CHECK(!Holds(file, {0xE0, 0x7F, 1, 0, 'O', 'V'}));
    // The meta group's length leads to the first element, and the icon is one fragment within the right lengths.
    CHECK(file[144 + file[140]] == 0x08);
    if (coder != Coder::kHt) continue;
    const Buffer ht = Must(TestContext(Backend::kCpu).Transcode({.bytes = icon})).bytes;
    dcm::Elements item = dcm::PixelData({.frames = {{ht.data(), ht.data() + ht.size()}}});
    item.insert({dcm::Number(0x00280010, "US", 4), dcm::Number(0x00280011, "US", 4)});
    CHECK(Holds(file, dcm::Sequence(0x00880200, {item}, has_length).second));
  }
}

TEST_CASE("transcoding copies an icon that is not JPEG 2000") {
  const Streams streams = MakeStreams(1);
  const auto icon = IconOf({0xFF, 0xD8, 0xFF, 0xE0, 0, 2, 0xFF, 0xD9}, /*has_length=*/true);
  const Bytes file = TranscodedDicom(dcm::Write({.frames = BytesOf(streams), .elements = {icon}}), Coder::kHt);
  CheckFrames(Must(Container::Open(file)), streams);
  CHECK(Holds(file, icon.second));
}

TEST_CASE("transcoding writes the Basic Offset Table, or for a large file the extended one") {
  dcm::Spec spec = {.frames = BytesOf(MakeStreams(3)), .fragment_size = 40};
  const Bytes source = dcm::Write(spec);
  for (Bytes& frame : spec.frames) {
    const Buffer ht = Must(TestContext(Backend::kCpu).Transcode({.bytes = frame})).bytes;
    frame.assign(ht.data(), ht.data() + ht.size());
  }
  spec.fragment_size = 1000;
  spec.table = GENERATE(dcm::Table::kBasic, dcm::Table::kExtended);
  CHECK(Holds(TranscodedDicom(source, Coder::kHt, spec.table == dcm::Table::kBasic ? UINT32_MAX : 100),
              dcm::Flat(dcm::PixelData(spec))));
}

TEST_CASE("a failed read of a DICOM file is an error, or harmless") {
  // The frames are too large to come with the file's start.
  const Streams streams = MakeStreams(2, {.width = 200, .height = 200});
  CheckFailingReads(dcm::Write({.frames = BytesOf(streams),
                                .columns = 200,
                                .rows = 200,
                                .table = GENERATE(dcm::Table::kNone, dcm::Table::kBasic),
                                .fragment_size = 30'000,
                                .elements = GENERATE(false, true) ? dcm::Slide(200, 200) : dcm::Elements()}),
                    streams);
}

TEST_CASE("a DICOM frame whose codestream box is too short is read and transcoded whole") {
  Streams streams = {forge::MakeFile({.width = 8, .height = 8})};
  Bytes& frame = streams[0].bytes;
  const auto type = std::ranges::search(frame, std::string_view("jp2c")).begin();
  std::ranges::copy(forge::Join(forge::U32(frame.end() - type - 20)), type - 4);
  const Bytes file = dcm::Write({.frames = BytesOf(streams), .fragment_size = 40});
  CheckFrames(Must(Container::Open(file)), streams);
  const Bytes transcoded = TranscodedDicom(file, Coder::kHt);
  CheckFrames(Must(Container::Open(transcoded)), streams);
}

TEST_CASE("a DICOM file is not transcoded if its colours would change with the loss of its boxes") {
  const forge::Spec spec = {.width = 8, .height = 8, .components = {{}, {}, {}}};
  const Bytes file =
      dcm::Write({.frames = {forge::MakeFile(spec, {.enumerated_space = 18}).bytes}, .photometric = "RGB"});
  CheckRefused(Must(Container::Open(file))
                   .Transcode(TestContext(Backend::kCpu), Coder::kHt,
                              [](uint64_t, std::span<const uint8_t>) { return Status(); }),
               StatusCode::kUnsupported, "JP2 boxes");
}

}  // namespace
}  // namespace j2k::test::walkers
