// Plain files whose codestreams are frames.
#include "tests/forge/byte_writer.h"
#include "tests/formats/frames_fixture.h"

namespace j2k::test::walkers {
namespace {

TEST_CASE("codestreams and files that follow each other are frames") {
  Streams streams = MakeStreams(4);
  streams[2] = forge::MakeFile({.width = 9, .height = 5});
  Bytes file;
  for (const forge::Stream& stream : streams) forge::Append(file, stream.bytes);
  const Container container = Must(Container::Open(file));
  CheckFrames(container, streams);
  CHECK(container.info().format == ContainerFormat::kJpeg2000);
  CheckRefused(Container::Open(file, {.max_frames = 3}), StatusCode::kLimitExceeded, "max_frames");

  file.resize(file.size() - 20);
  const Container cut = Must(Container::Open(file));
  CHECK(PixelsOf(cut, 2) == streams[2].picture);
  CHECK(TryRead(cut, 3).status().code() == StatusCode::kTruncated);
}

TEST_CASE("the codestream boxes of a JPX file are frames") {
  const forge::Spec spec = {.width = 8, .height = 8};
  const Streams streams = MakeStreams(3, spec);
  Bytes file = forge::Wrap(spec, streams[0].bytes, {.format = FileFormat::kJpx});
  for (const forge::Stream& stream : {streams[1], streams[2]}) {
    forge::Append(file, forge::Join(forge::U32(stream.bytes.size() + 8), std::string("jp2c"), stream.bytes));
  }
  CheckFrames(Must(Container::Open(file)), streams);
}

TEST_CASE("a container of one codestream gives what Image gives") {
  const forge::Spec spec = {
      .width = 30, .height = 20, .x0 = 3, .y0 = 5, .tile_width = 16, .tile_height = 16, .quirks = {.eoc_count = 2}};
  Bytes file = forge::MakeFile(spec, {.xml = {"<a/>"}, .metadata_last = true}).bytes;
  if (GENERATE(false, true)) file.resize(file.size() - 60);
  const Image direct = Must(Image::Open(file));
  const Image framed = Must(Must(Container::Open(file)).ImageOf());
  const auto facts = [](const ImageInfo& info) {
    return std::tie(info.format, info.x0, info.width, info.tiles_across, info.xml, info.warnings);
  };
  CHECK((facts(framed.info()) == facts(direct.info())));
  const auto decode = [](const Image& image) {
    const DecodeOptions options = {.reduce = 1, .allow_truncated = true};
    return Must(TestContext(Backend::kCpu).Decode({.image = image, .options = options, .output = kPlanes}));
  };
  CHECK(PictureIn(decode(framed)) == PictureIn(decode(direct)));
  CHECK(decode(framed).warnings == decode(direct).warnings);
}

}  // namespace
}  // namespace j2k::test::walkers
