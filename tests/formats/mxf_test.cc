// MXF reels.
#include "tests/formats/frames_fixture.h"
#include "tests/formats/mxf_writer.h"
#include "tests/support/counting_reader.h"

namespace j2k::test::walkers {
namespace {

TEST_CASE("an MXF reel is read by its index table, or by walking its keys") {
  const Streams streams = MakeStreams(7);
  const bool has_random_index = GENERATE(false, true);
  const bool has_sound = GENERATE(false, true);
  const size_t indexed_units = GENERATE(0, 5, 7);
  CAPTURE(has_random_index, has_sound, indexed_units);
  const Bytes file = klv::Write({.values = BytesOf(streams),
                                 .units_in_partition = 3,
                                 .indexed_units = indexed_units,
                                 .has_random_index = has_random_index,
                                 .has_sound = has_sound});
  const Container reel = Must(Container::Open(file));
  CheckFrames(reel, streams);
  CHECK(reel.info().format == ContainerFormat::kMxf);
  CHECK(reel.info().frame_rate == 24);
  CHECK(reel.info().pairing == FramePairing::kNone);
  CHECK(WarningsOf(reel).empty() == !(has_random_index && indexed_units == 5));
}

TEST_CASE("an MXF index table spares a read for each frame") {
  const auto reads_with = [](bool has_random_index) {
    Bytes frame = MakeStreams(1)[0].bytes;
    frame.resize(4000);
    const auto reader = std::make_shared<CountingReader>(
        klv::Write({.values = std::vector(200, frame), .has_random_index = has_random_index}));
    CHECK(Must(Container::Open(reader)).info().frames == 200);
    return reader->reads.load();
  };
  CHECK(reads_with(true) < 16);
  CHECK(reads_with(false) > 150);
}

TEST_CASE("each field and each eye of an MXF reel is a frame") {
  const Streams streams = MakeStreams(4);
  const std::vector<Bytes> each = BytesOf(streams);
  const std::vector<Bytes> pairs = {klv::Join(each[0], each[1]), klv::Join(each[2], each[3])};
  const std::map<uint16_t, Bytes> separate_fields = {{0x320C, {1}}};
  const std::vector<std::pair<klv::Spec, FramePairing>> cases = {
      {{.values = each, .in_unit = 2, .has_stereo_set = true}, FramePairing::kStereo},
      {{.values = each, .in_unit = 2, .sample_rate = 48}, FramePairing::kStereo},
      {{.values = each, .wrapping = 3}, FramePairing::kFields},
      {{.values = each, .in_unit = 2, .wrapping = 3}, FramePairing::kFields},
      {{.values = pairs, .wrapping = 4}, FramePairing::kFields},
      {{.values = pairs, .descriptor = separate_fields}, FramePairing::kFields},
      {{.values = each, .descriptor = separate_fields}, FramePairing::kNone},
      {{.values = {klv::Join(pairs[0], pairs[1])},
        .wrapping = 2,
        .picture_key = klv::Label(0x01020101, 0x0D010301'15010901)},
       FramePairing::kNone},
      {{.values = {klv::Join(pairs[0], pairs[1])}}, FramePairing::kNone}};  // As FFmpeg writes OP-Atom.
  const size_t number = GENERATE_COPY(range<size_t>(0, cases.size()));
  klv::Spec spec = cases[number].first;
  spec.has_random_index = GENERATE(false, true);
  CAPTURE(number, spec.has_random_index);
  const Bytes file = klv::Write(spec);
  const Container reel = Must(Container::Open(file));
  CheckFrames(reel, streams);
  CHECK(reel.info().pairing == cases[number].second);
  CHECK(WarningsOf(reel) == "");
}

TEST_CASE("fields that are JP2 files with no length are parted in a remote reel too") {
  const Streams fields = {forge::MakeFile({.seed = 1}, {.codestream_length = forge::BoxLength::kZero}),
                          forge::MakeFile({.seed = 2})};
  const Bytes file = klv::Write({.values = {klv::Join(fields[0].bytes, fields[1].bytes)}, .wrapping = 4});
  CheckFrames(Must(Container::Open(std::make_shared<CountingReader>(file))), fields);
}

TEST_CASE("an MXF reel's colour is reported, and not applied") {
  const Streams streams = MakeStreams(1, {.width = 8, .height = 8, .components = {{}, {}, {}}});
  const auto label = [](uint64_t item) { return klv::Label(0x0401010D, item); };
  const Bytes hdr = klv::Write({.values = BytesOf(streams),
                                .is_cdci = true,
                                .descriptor = {{0x3210, label(0x04010101'010A0000)},
                                               {0x3219, label(0x04010101'03040000)},
                                               {0x321A, label(0x04010101'02060000)},
                                               {0x3304, {0, 0, 0, 16}}}});
  const Container imf = Must(Container::Open(hdr));
  CHECK((imf.info().cicp == Cicp{9, 16, 9, false}));
  CHECK(imf.info().properties.at("mxf.black_level") == "16");
  CheckFrames(imf, streams);
  const Bytes dcp = klv::Write({.values = BytesOf(streams), .descriptor = {{0x3201, label(0x04010202'03010103)}}});
  CHECK(Must(Container::Open(dcp)).info().properties.at("mxf.color") == "xyz");
  CHECK(Must(TryRead(Must(Container::Open(dcp)))).picture.color_space == ColorSpace::kXyz);
  CheckFrames(Must(Container::Open(dcp)), streams);
}

TEST_CASE("an MXF reel's YCbCr becomes RGB by the reel's matrix and range") {
  const forge::Spec spec = {.width = 8, .height = 8, .components = {{}, {.dx = 2}, {.dx = 2}}};
  const Streams streams = MakeStreams(1, spec);
  const auto label = [](uint64_t item) { return klv::Label(0x0401010D, item); };
  const Context& context = TestContext(Backend::kCpu);
  const bool says_sycc = GENERATE(false, true);  // As FFmpeg's frames do, whatever they hold.
  const Bytes frame = says_sycc ? forge::MakeFile(spec, {.enumerated_space = 18}).bytes : streams[0].bytes;
  const Bytes file = klv::Write({.values = {frame},
                                 .is_cdci = true,
                                 .descriptor = {{0x3210, label(0x04010101'010A0000)},
                                                {0x3219, label(0x04010101'03040000)},
                                                {0x321A, label(0x04010101'02060000)},
                                                {0x3304, {0, 0, 0, 16}}}});
  const Container reel = Must(Container::Open(file));
  const DecodedImage rgb = Must(reel.Read(context, {.options = {.upsample = true}, .output = kPlanes}));
  const DecodeOptions told = {.upsample = true, .ycbcr = Ycbcr{YcbcrMatrix::kBt2020, YcbcrRange::kLimited}};
  CHECK(PictureIn(rgb) == PictureIn(Must(context.Decode({.bytes = frame, .options = told, .output = kPlanes}))));
  CHECK((rgb.picture.cicp == Cicp{9, 16, 0, true}));
  if (!says_sycc) CheckFrames(reel, streams);  // Planes of their own sizes are as they are stored.
}

TEST_CASE("what an MXF reel cannot give is refused by name") {
  const std::vector<Bytes> values = BytesOf(MakeStreams(3));
  const Bytes encrypted = klv::Write({.values = values, .picture_key = klv::Label(0x02040107, 0x0D010301'027E0100)});
  CheckRefused(Container::Open(encrypted), StatusCode::kUnsupported, "encrypted");
  const Bytes mpeg = klv::Write({.values = values,
                                 .descriptor = {{0x3004, klv::Label(0x04010102, 0x0D010301'02046001)}},
                                 .picture_key = klv::Label(0x01020101, 0x0D010301'15010500)});
  CheckRefused(Container::Open(mpeg), StatusCode::kUnsupported, "MPEG");
  const Bytes plain = klv::Write({.values = values, .has_random_index = GENERATE(false, true)});
  CheckRefused(Container::Open(plain, {.max_frames = 2}), StatusCode::kLimitExceeded, "max_frames");
  CheckRefused(Must(Container::Open(plain))
                   .Transcode(TestContext(Backend::kCpu), Coder::kHt,
                              [](uint64_t, std::span<const uint8_t>) { return Status(); }),
               StatusCode::kUnsupported, "MXF");
}

TEST_CASE("a failed read of an MXF reel is an error, or harmless") {
  // The frames are too large to come with the file's start.
  const Streams streams = MakeStreams(2, {.width = 200, .height = 200});
  CheckFailingReads(klv::Write({.values = BytesOf(streams), .has_random_index = GENERATE(false, true)}), streams);
}

TEST_CASE("an MXF reel that is cut keeps its whole frames, and says so") {
  const Streams streams = MakeStreams(3);
  Bytes file = klv::Write({.values = BytesOf(streams)});
  file.resize(std::ranges::search(file, streams[2].bytes).end() - file.begin() - 20);
  const Container reel = Must(Container::Open(file));
  CHECK_THAT(WarningsOf(reel), HasSubstring("cut short"));
  CHECK(PixelsOf(reel, 1) == streams[1].picture);
  CHECK(TryRead(reel, 2).status().code() == StatusCode::kTruncated);
}

}  // namespace
}  // namespace j2k::test::walkers
