// Fuzzing the walkers of j2k::formats.
#include <optional>
#include <tuple>

#include "j2k/formats.hpp"
#include "src/formats/dicom.h"
#include "src/formats/frames.h"
#include "src/formats/mxf.h"
#include "src/formats/tiff.h"
#include "tests/forge/forge.h"
#include "tests/forge/random.h"
#include "tests/formats/dicom_writer.h"
#include "tests/formats/mxf_writer.h"
#include "tests/formats/tiff_builder.h"
#include "tests/fuzz/targets.h"
#include "tests/support/memory_reader.h"

namespace j2k::fuzz {
namespace {

using forge::Bytes;

constexpr ContainerLimits kContainerLimits = {
    .max_nesting = 8, .max_frames = 256, .max_cells = 1024, .codestream = kLimits};

// The samples of the last level's last frame, and of a corner of the first's first. One that fails is unset.
std::array<std::optional<Bytes>, 2> SamplesOf(const Container& container) {
  const ContainerInfo& info = container.info();
  Expect(!info.levels.empty() && info.frames != 0, "a container has a picture");
  const std::array<ReadRequest, 2> reads = {
      {{.level = static_cast<uint32_t>(info.levels.size() - 1), .frame = info.frames - 1},
       {.region = SignedRegion{-1, -1, 20, 12}}}};
  std::array<std::optional<Bytes>, 2> samples;
  for (size_t i = 0; i < reads.size(); ++i) {
    const Result<DecodedImage> image = container.Read(ContextOf(Backend::kCpu), reads[i]);
    ExpectClean(image.status());
    // Subsampling can leave a valid picture no row or no column.
    if (!image.ok() || image->picture.width == 0 || image->picture.height == 0) continue;
    const Result<size_t> size = PackedSize(image->surface, image->picture);
    Expect(size.ok(), "a picture has a size", size.status());
    samples[i].emplace(image->surface.buffer.data(), image->surface.buffer.data() + *size);
  }
  return samples;
}

void ExerciseContainer(Input input) {
  const Result<Container> container = Container::Open(input, kContainerLimits);
  const Result<Container> fetched = Container::Open(std::make_shared<test::MemoryReader>(input), kContainerLimits);
  ExpectClean(container.status());
  ExpectClean(fetched.status());
  if (!container.ok()) return;
  const auto samples = SamplesOf(*container);
  const auto expect_same = [&](const Container& other, const char* promise) {
    const auto others = SamplesOf(other);
    for (size_t i = 0; i < samples.size(); ++i) Expect(!samples[i] || !others[i] || samples[i] == others[i], promise);
  };
  // A remote file is searched less far for further codestreams.
  if (container->info().format != ContainerFormat::kJpeg2000) {
    Expect(fetched.ok(), "memory and a reader open the same files", fetched.status());
    expect_same(*fetched, "memory and a reader give the same pixels");
  }

  Bytes copy;
  const auto sink = [&](uint64_t offset, Input bytes) {
    if (offset + bytes.size() > 64 << 20) return Status(StatusCode::kIoError, "the disk is full");
    copy.resize(std::max(copy.size(), offset + bytes.size()));
    std::ranges::copy(bytes, copy.data() + offset);
    return Status();
  };
  const Status status = container->Transcode(ContextOf(Backend::kCpu), Coder::kHt, sink).status();
  ExpectClean(status);
  if (!status.ok()) return;
  const Result<Container> transcoded = Container::Open(copy, kContainerLimits);
  // A TIFF's copy has its tags' types put right, so it may have pages, whole or damaged, that libtiff passed over.
  const auto shape = [](const ContainerInfo& info) {
    return std::tuple(info.frames, info.levels.size(), info.levels.back().width, info.levels.back().height);
  };
  if (formats::IsTiff(input) && (!transcoded.ok() || shape(transcoded->info()) != shape(container->info()))) {
    return ExpectClean(transcoded.status());
  }
  Expect(transcoded.ok(), "a transcoded file opens", transcoded.status());
  // As in the `cpu` target, a file that may have an RGN segment is not compared.
  if (!std::ranges::search(input, Bytes{0xFF, 0x5E, 0x00}).empty()) return;
  expect_same(*transcoded, "a transcoded file has the same pixels");
}

// Small codestreams leave most of a seed to its container.
std::vector<Bytes> SmallFrames(uint32_t count, uint32_t samples, forge::Random& random) {
  std::vector<Bytes> frames;
  while (frames.size() < count) {
    const forge::Spec spec = {.width = 4,
                              .height = 4,
                              .components = std::vector<forge::Component>(samples),
                              .coding = {.levels = 0},
                              .seed = random.Next()};
    frames.push_back((random.OneIn(6) ? forge::MakeFile(spec) : forge::Make(spec)).bytes);
  }
  return frames;
}

template <class Make>
Seeds SeedsBy(uint32_t count, Make make) {
  forge::Random random(1);
  Seeds seeds;
  while (seeds.size() < count) seeds.push_back(make(random));
  return seeds;
}

}  // namespace

void WalkDicom(Input input) {
  if (formats::IsDicom(input)) ExerciseContainer(input);
}

void WalkMxf(Input input) {
  if (formats::IsMxf(input)) ExerciseContainer(input);
}

void WalkTiff(Input input) {
  if (formats::IsTiff(input)) ExerciseContainer(input);
}

void WalkFrames(Input input) {
  if (formats::IsFrames(input)) ExerciseContainer(input);
}

Seeds DicomSeeds(uint32_t count) {
  namespace dcm = test::dcm;
  return SeedsBy(count, [](forge::Random& random) {
    const bool is_grey = random.OneIn(2);
    dcm::Spec spec = {.frames = SmallFrames(2, is_grey ? 1 : 3, random),
                      .columns = 4,
                      .rows = 4,
                      .photometric = is_grey ? "MONOCHROME1" : random.Pick({"RGB", "YBR_FULL"}),
                      .is_signed = is_grey && random.OneIn(2),
                      .table = random.Pick({dcm::Table::kNone, dcm::Table::kBasic, dcm::Table::kExtended}),
                      .fragment_size = random.Pick<size_t>({60, 1000})};
    const bool has_length = random.OneIn(2);
    std::vector<dcm::Elements> groups = {{dcm::Sequence(0x00289145, {{dcm::Text(0x00281053, "DS", "2")}})}, {}};
    if (random.OneIn(2)) {
      spec.elements = dcm::Slide(7, random.Pick({3, 4}), random.OneIn(2));
      groups = {dcm::TileAt(4, 0), dcm::TileAt(0, 0, "1", random.Pick({"1", "2"}))};
    }
    spec.elements.insert(
        {dcm::Text(0x00281101, "US", "abcdef"), dcm::Text(0x00281201, "OW", "abcd"),
         dcm::Sequence(0x00480105, {{dcm::Text(0x00282000, "OB", "icc"), dcm::Text(0x00480106, "SH", "1")}}),
         dcm::Sequence(0x52009229, {{dcm::Sequence(0x00289110, {{dcm::Text(0x00280030, "DS", "1\\2")}})}}, has_length),
         dcm::Sequence(0x52009230, groups, has_length)});
    if (random.OneIn(2))
      spec.elements.insert(dcm::Sequence(0x00091001, {{dcm::Text(0x00091002, "", "a")}}, false, "UN"));
    if (random.OneIn(2)) {
      spec.elements.insert(
          dcm::Sequence(0x00880200, {dcm::PixelData({.frames = SmallFrames(1, 1, random)})}, has_length));
    }
    if (random.OneIn(4)) spec.elements.insert({dcm::Text(0x00209161, "UI", "1"), dcm::Number(0x00209162, "US", 1)});
    return dcm::Write(spec);
  });
}

Seeds MxfSeeds(uint32_t count) {
  namespace klv = test::klv;
  return SeedsBy(count, [](forge::Random& random) {
    klv::Spec spec = {.values = SmallFrames(4, 1, random),
                      .in_unit = random.Between(1, 2),
                      .units_in_partition = random.Between(1, 4),
                      .has_random_index = !random.OneIn(4),
                      .has_sound = random.OneIn(2),
                      .wrapping = random.Pick<uint8_t>({1, 3, 4, 6}),
                      .is_cdci = random.OneIn(2),
                      .descriptor = {{0x320C, {random.Pick<uint8_t>({0, 1})}}, {0x3210, klv::Label(0, 0x0A0000)}}};
    if (spec.wrapping == 4) {
      spec.in_unit = 1;
      for (Bytes& value : spec.values) value = klv::Join(value, value);
    }
    return klv::Write(spec);
  });
}

Seeds TiffSeeds(uint32_t count) {
  namespace tiff = test::tiff;
  return SeedsBy(count, [](forge::Random& random) {
    tiff::Shape shape = {.width = 18,
                         .height = 2,
                         .tile_width = random.Pick({0U, 16U, 16U}),
                         .samples = random.Pick({1U, 3U}),
                         .compression = random.Pick<uint16_t>({33003, 33004, 33005, 34712}),
                         .planar = random.OneIn(6),
                         .jp2 = random.OneIn(6)};
    std::vector<tiff::Page> pages = {tiff::MakePage(shape), tiff::ForeignPage(4, 4)};
    pages[0].tags[TIFFTAG_IMAGEDESCRIPTION] = tiff::Text(
        random.Pick({"Aperio |MPP = 0.5",
                     R"(<?xml version="1.0"?><OME><Image><Pixels PhysicalSizeX="1" SizeC="1"/></Image></OME>)"}));
    shape.width = 9;
    shape.height = 1;
    (random.OneIn(2) ? pages : pages[0].sub_pages).push_back(tiff::MakePage(shape));
    return tiff::Build(pages, {.big_endian = random.OneIn(2), .big_tiff = random.OneIn(2)});
  });
}

Seeds FramesSeeds(uint32_t count) {
  return SeedsBy(count, [](forge::Random& random) {
    const bool is_jpx = random.OneIn(3);
    Bytes file = is_jpx ? forge::MakeFile({.width = 4, .height = 4}, {.format = FileFormat::kJpx}).bytes : Bytes();
    for (const Bytes& frame : SmallFrames(random.Between(1, 3), 1, random)) {
      if (is_jpx && frame[0] != 0) forge::Append(file, forge::Join(forge::U32(frame.size() + 8), std::string("jp2c")));
      forge::Append(file, frame);
    }
    return file;
  });
}

}  // namespace j2k::fuzz
