// Transcoding: equal pixels for streams of every kind, what is kept of a file, and what is refused.
#include <filesystem>

#include "tests/encode/checks.h"
#include "tests/forge/peers.h"
#include "tests/forge/random_spec.h"

namespace j2k::test {
namespace {

Bytes FileOf(const Context& context, const TranscodedImage& image) {
  RequireOk(image.status);
  CHECK(image.backend == context.backend());
  Bytes file(image.bytes.size());
  RequireOk(context.Copy(file.data(), image.bytes.data(), file.size()));
  return file;
}

std::vector<TranscodedImage> TryAll(const Context& context, std::span<const Bytes> files,
                                    const TranscodeOptions& options) {
  std::vector<TranscodeRequest> requests;
  for (const Bytes& file : files) requests.push_back({file, options});
  return Require(transcode(context, requests));
}

Bytes Transcode(Backend backend, const Bytes& file, const TranscodeOptions& options = {}) {
  return FileOf(TestContext(backend), Require(TestContext(backend).Transcode({file, options})));
}

// With whatever the boxes do to them, and whatever warnings there are.
Result<Picture> PixelsOf(const Bytes& file) {
  const Context& context = TestContext(Backend::kCpu);
  const Result<DecodedImage> image = context.Decode({.bytes = file, .output = {.layout = Layout::kPlanar}});
  return image.ok() ? Result<Picture>(ReadPixels(context, *image)) : image.status();
}

bool Holds(const Bytes& file, std::string_view text) {
  return !std::ranges::search(file, text, {}, {}, [](char c) { return static_cast<uint8_t>(c); }).empty();
}

TEST_CASE("streams of every kind keep their pixels from coder to coder, alike on all executors", "[transcode]") {
  std::vector<Spec> specs;
  std::vector<Bytes> files;
  std::vector<Picture> pixels;
  for (uint32_t seed = 0; seed < Seeds(90); ++seed) {
    files.push_back(forge::Make(specs.emplace_back(forge::RandomSpec(seed))).bytes);
    pixels.push_back(Require(PixelsOf(files.back())));
  }
  for (const Coder coder : {Coder::kHt, Coder::kClassic, Coder::kClassic}) {
    const std::vector<Bytes> sources = files;
    for (const Backend backend : TestBackends()) {
      const std::vector<TranscodedImage> results = TryAll(TestContext(backend), sources, {.coder = coder});
      for (size_t i = 0; i < files.size(); ++i) {
        CAPTURE(forge::Summary(specs[i]), coder, backend);
        const Bytes file = FileOf(TestContext(backend), results[i]);
        if (backend != TestBackends()[0]) {
          CHECK((file == files[i]));
          continue;
        }
        files[i] = file;
        CHECK(InfoOf(file).coder == coder);
        CheckNear(Require(PixelsOf(file)), pixels[i]);
      }
    }
  }
}

TEST_CASE("OpenJPEG decodes a transcoded stream as it does its source", "[transcode][peers]") {
  for (uint32_t seed = 0; seed < Seeds(24); ++seed) {
    const bool from_ht = seed % 3 == 2;
    const Spec spec = forge::SpecForOpenJpeg(seed, from_ht);
    INFO(forge::Summary(spec));
    const Bytes source = forge::Make(spec).bytes;
    const Bytes file = Transcode(Backend::kCpu, source, {.coder = from_ht ? Coder::kClassic : Coder::kHt});
    CheckNear(forge::DecodeWithOpenJpeg(file, spec.components.size()), Require(PixelsOf(source)),
              forge::Tolerance(spec));
  }
}

TEST_CASE("every box is kept byte for byte, but for the brand", "[transcode]") {
  J2K_FOR_EACH_BACKEND();
  const forge::FileSpec boxes = {
      .palette = {{.entries = {1, 9, 200, 7}}, {.entries = {4, 3, 2, 1}}, {.entries = {0, 0, 5, 5}}},
      .xml = {"<a/>"},
      .associated_xml = {"<gml/>"},
      .uuids = {{{1, 2, 3}, {4, 5, 6}}},
      .metadata_last = GENERATE(false, true)};
  const Spec spec = {.width = 30, .height = 20, .components = {{2}}, .framing = {.comments = {{true, "kept"}}}};
  const Bytes source = forge::MakeFile(spec, boxes).bytes;
  const Bytes ht = Transcode(backend, source);
  CHECK(InfoOf(ht).format == FileFormat::kJph);
  CHECK(!Holds(ht, "jp2 "));
  CHECK(InfoOf(ht).comments.at(0).bytes == "kept");
  CheckNear(Require(PixelsOf(ht)), Require(PixelsOf(source)));
  const Bytes codestream = Transcode(backend, forge::Make(spec).bytes);
  CHECK((Transcode(backend, ht, {.coder = Coder::kClassic}) ==
         forge::Wrap(spec, Transcode(backend, codestream, {.coder = Coder::kClassic}), boxes)));

  const Status bare = TestContext(backend).Transcode({source, {.format = FileFormat::kCodestream}}).status();
  CHECK(bare.code() == StatusCode::kUnsupported);
  CHECK_THAT(bare.message(), HasSubstring("palette"));
  const Bytes wrapped = Transcode(backend, codestream, {.coder = Coder::kClassic, .format = FileFormat::kJp2});
  CHECK(InfoOf(wrapped).format == FileFormat::kJp2);
  CheckNear(Require(PixelsOf(wrapped)), Require(PixelsOf(codestream)));
}

TEST_CASE("the order, TLM and PLT are the source's or those asked for, and merged layers are told", "[transcode]") {
  const Context& context = TestContext(Backend::kCpu);
  const Spec spec = {
      .coding = {.progression = Progression::kPcrl, .layers = 3}, .texture = forge::Texture::kFlat, .tile_width = 40};
  const auto has_lists = [](const Bytes& file) { return std::pair(Holds(file, "\xFF\x55"), Holds(file, "\xFF\x58")); };
  const TranscodedImage plain = Require(context.Transcode({forge::Make(spec).bytes}));
  const Bytes first = FileOf(context, plain);
  CHECK(plain.merged_layers == 3);
  CHECK(InfoOf(first).progression == Progression::kPcrl);
  CHECK(has_lists(first) == std::pair(false, false));
  const Bytes listed = Transcode(Backend::kCpu, first, {.progression = Progression::kRpcl, .tlm = true, .plt = true});
  CHECK(InfoOf(listed).progression == Progression::kRpcl);
  CHECK(has_lists(listed) == std::pair(true, true));
  CHECK(Require(context.Transcode({listed})).merged_layers == 0);
  CHECK((Transcode(Backend::kCpu, listed) == listed));
  CHECK(has_lists(Transcode(Backend::kCpu, listed, {.tlm = false})) == std::pair(false, true));
}

TEST_CASE("a file that cannot keep its pixels is refused with the reason, and costs no other", "[transcode]") {
  J2K_FOR_EACH_BACKEND();
  const Bytes sound = forge::Make({.coding = {.levels = 0, .style = style::kSegmentationSymbols}}).bytes;
  Bytes damaged = sound;
  damaged[damaged.size() / 2] ^= 0x55;
  const std::vector<Bytes> files = {
      Bytes(sound.begin(), sound.end() - 40), damaged, {}, forge::Make({.overrides = {.rgn = {{0, 40}}}}).bytes, sound};
  const std::vector<TranscodedImage> results = TryAll(TestContext(backend), files, {});
  const std::pair<StatusCode, const char*> reasons[] = {{StatusCode::kTruncated, "ends"},
                                                        {StatusCode::kMalformed, "segmentation symbol"},
                                                        {StatusCode::kTruncated, "empty"},
                                                        {StatusCode::kUnsupported, "ROI shift"}};
  for (size_t i = 0; i < std::size(reasons); ++i) {
    CHECK(results[i].status.code() == reasons[i].first);
    CHECK_THAT(results[i].status.message(), HasSubstring(reasons[i].second));
    CHECK(results[i].bytes.size() == 0);
  }
  CheckNear(Require(PixelsOf(FileOf(TestContext(backend), results[4]))), Require(PixelsOf(sound)));
  CheckRefused(TestContext(backend).Transcode({sound, {.coder = Coder::kMixed}}).status(), "coder");
  CheckRefused(TestContext(backend).Transcode({sound, {.format = FileFormat::kJp2}}).status(), "JPH");
  CHECK(TryAll(TestContext(backend), {}, {}).empty());
}

TEST_CASE("a file that is larger than a wave is the same, in any memory", "[transcode]") {
  J2K_FOR_EACH_BACKEND();
  const Spec tile = {.texture = forge::Texture::kSparse};
  const Bytes source = forge::WriteRepeatedTile(tile, forge::MakePicture(tile), 8, 6);
  const Bytes whole = Transcode(backend, source, {.tlm = true});
  const size_t budget = size_t{3} << 20;
  const Context small = Require(Context::Create({.backend = backend, .device_budget = budget, .host_budget = budget}));
  const Buffer pinned = Require(small.Allocate(Memory::kPinned, source.size()));
  std::ranges::copy(source, pinned.data());
  const TranscodeRequest request{{pinned.data(), pinned.size()}, {.tlm = true}, GENERATE(Memory::kHost, Memory::kAuto)};
  TranscodeTicket ticket = Require(small.Submit({&request, 1}));
  CHECK((FileOf(small, ticket.Wait()[0]) == whole));
  CHECK(ticket.Report().waves > 1);
}

// Tiny blocks take far more memory than a file's size in samples suggests.
TEST_CASE("files are the same if their wave proves too large and is halved", "[transcode]") {
  J2K_FOR_EACH_BACKEND();
  std::vector<Job> jobs;
  for (uint32_t seed = 0; seed < 24; ++seed)
    jobs.emplace_back(Rgb(48, 48, seed), EncodeOptions{.coder = Coder::kClassic, .block = {4, 4}});
  const std::vector<Bytes> sources = EncodeAll(TestContext(Backend::kCpu), RequestsFor(jobs)).files;
  const size_t budget = size_t{4} << 20;
  const Context small = Require(Context::Create({.backend = backend, .device_budget = budget, .host_budget = budget}));
  const std::vector<TranscodedImage> images = TryAll(small, sources, {.tlm = true});
  for (size_t i = 0; i < sources.size(); ++i)
    CHECK((FileOf(small, images[i]) == Transcode(Backend::kCpu, sources[i], {.tlm = true})));
}

TEST_CASE("the comments of tile-parts are kept", "[transcode]") {
  Bytes source = forge::Make({.width = 20, .height = 20}).bytes;
  const std::array<uint8_t, 4> sot = {0xFF, 0x90, 0, 10};
  const auto part = std::ranges::search(source, sot).begin();
  const Bytes comment = {0xFF, 0x64, 0, 9, 0, 1, 's', 'h', 'e', 'l', 'f'};
  std::fill_n(part + 6, 4, 0);  // A length of 0 runs to the end of the codestream.
  source.insert(part + 12, comment.begin(), comment.end());
  const Bytes file = Transcode(Backend::kCpu, source);
  CHECK(Holds(file, "shelf"));
  CheckNear(Require(PixelsOf(file)), Require(PixelsOf(source)));
}

TEST_CASE("a JPH file whose tiles GDAL cannot read comes with a warning", "[transcode]") {
  const uint32_t width = GENERATE(1024U, 1025U);
  const Bytes source = EncodeOne(Backend::kCpu, Job({.width = width, .height = 2}, {.coder = Coder::kClassic}));
  const std::vector<std::string> warnings = Require(TestContext(Backend::kCpu).Transcode({source})).warnings;
  REQUIRE(warnings.size() == (width > 1024 ? 1 : 0));
  if (width > 1024) CHECK_THAT(warnings[0], HasSubstring("OpenJPEG"));
}

TEST_CASE("a tile with no samples gets a tile-part only if it had one", "[transcode]") {
  const Bytes with = Transcode(
      Backend::kCpu, forge::Make({.width = 10, .height = 4, .components = {{.dx = 4}}, .tile_width = 9}).bytes);
  Bytes without = with;
  without.erase(without.end() - 16, without.end() - 2);
  REQUIRE(with.at(with.size() - 15) == 0x90);
  CHECK((Transcode(Backend::kCpu, without) == without));
}

TEST_CASE("a picture with no samples is refused, as its file might have no tile-part", "[transcode]") {
  const Bytes file = forge::Make({.width = 2, .height = 4, .components = {{.dx = 4}}, .x0 = 1}).bytes;
  const Status status = TestContext(Backend::kCpu).Transcode({file}).status();
  CHECK(status.code() == StatusCode::kUnsupported);
  CHECK_THAT(status.message(), HasSubstring("no samples"));
}

// Small files only, unless J2K_TEST_EFFORT raises the bound.
TEST_CASE("real classic files go to HT and back", "[transcode][conformance][field]") {
  size_t done = 0;
  for (const char* part : {"conformance/codestreams", "field"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(DataFolder(part))) {
      if (!entry.is_regular_file() || entry.file_size() > Seeds(100'000)) continue;
      const Bytes source = ReadFile(entry.path());
      const Result<Image> image = Image::Open(source);
      if (!image.ok() || image->info().coder != Coder::kClassic) continue;
      if (uint64_t{image->info().width} * image->info().height > Seeds(300'000)) continue;
      const Result<Picture> pixels = PixelsOf(source);
      if (!pixels.ok()) continue;
      INFO(entry.path());
      const Bytes ht = Transcode(TestBackends().back(), source);
      CheckNear(Require(PixelsOf(ht)), *pixels);
      CheckNear(Require(PixelsOf(Transcode(TestBackends().back(), ht, {.coder = Coder::kClassic}))), *pixels);
      ++done;
    }
  }
  CHECK(done > 10);
}

}  // namespace
}  // namespace j2k::test
