// What the options put in a file, those that are refused, and encoding tile by tile.
#include <atomic>
#include <functional>
#include <limits>

#include "tests/encode/checks.h"
#include "tests/forge/peers.h"

namespace j2k::test {
namespace {

enum Marker : uint32_t {
  kCap = 0x50,
  kSiz,
  kCod,
  kTlm = 0x55,
  kPlt = 0x58,
  kQcd = 0x5C,
  kPoc = 0x5F,
  kSot = 0x90,
  kSod = 0x93
};

uint64_t Number(const Bytes& bytes, size_t at, size_t size) {
  uint64_t value = 0;
  for (size_t i = 0; i < size; ++i) value = value << 8 | bytes.at(at + i);
  return value;
}

struct TilePart {
  uint64_t tile = 0;
  uint64_t length = 0;
  std::vector<uint64_t> packets{};  // As PLT has them.
  Bytes body{};
};

// A bare codestream, taken apart with no help from the library.
struct Anatomy {
  explicit Anatomy(const Bytes& file) {
    size_t at = 2;
    while (file.at(at + 1) != kSot) {
      const uint8_t marker = file[at + 1];
      main[marker].push_back(Segment(file, at));
    }
    while (file.at(at + 1) == kSot) AddPart(file, at);
    CHECK(at + 2 == file.size());
    CHECK(Number(file, at, 2) == 0xFFD9);
  }

  // The tile and the length of each tile-part, by TLM.
  [[nodiscard]] std::vector<std::pair<uint64_t, uint64_t>> Listed() const {
    std::vector<std::pair<uint64_t, uint64_t>> listed;
    for (const Bytes& tlm : main.at(kTlm)) {
      const size_t tile_size = tlm.at(1) >> 4 & 3;
      const size_t length_size = (tlm[1] & 0x40) != 0 ? 4 : 2;
      for (size_t at = 2; at < tlm.size(); at += tile_size + length_size) {
        listed.emplace_back(tile_size == 0 ? listed.size() : Number(tlm, at, tile_size),
                            Number(tlm, at + tile_size, length_size));
      }
    }
    return listed;
  }

  std::map<uint32_t, std::vector<Bytes>> main;
  std::vector<TilePart> parts;

 private:
  static Bytes Segment(const Bytes& file, size_t& at) {
    const size_t start = std::exchange(at, at + 2 + Number(file, at + 2, 2));
    REQUIRE(at <= file.size());
    return {file.data() + start + 4, file.data() + at};
  }

  void AddPart(const Bytes& file, size_t& at) {
    TilePart& part = parts.emplace_back(TilePart{Number(file, at + 4, 2), Number(file, at + 6, 4)});
    const size_t end = at + part.length;
    REQUIRE(end <= file.size());
    while (file.at(at + 1) != kSod) {
      const bool is_plt = file[at + 1] == kPlt;
      const Bytes segment = Segment(file, at);
      uint64_t length = 0;
      for (size_t i = 1; is_plt && i < segment.size(); ++i) {
        length = length << 7 | (segment[i] & 0x7F);
        if (segment[i] < 0x80) part.packets.push_back(std::exchange(length, 0));
      }
    }
    part.body.assign(file.data() + at + 2, file.data() + end);
    at = end;
  }
};

Spec Tiled(Spec spec, uint32_t width, uint32_t height) {
  spec.tile_width = width;
  spec.tile_height = height;
  return spec;
}

TEST_CASE("the headers say what was asked for") {
  Spec spec = Tiled(Rgb(50, 40), 32, 24);
  spec.x0 = 5;
  spec.y0 = 3;
  const Bytes file = EncodeLosslessly(Job(spec, {.format = FileFormat::kCodestream,
                                                 .mct = false,
                                                 .levels = 2,
                                                 .block = {16, 8},
                                                 .precincts = {{32, 16}, {8, 4}},
                                                 .progression = Progression::kPcrl}));
  const ImageInfo info = InfoOf(file);
  CHECK(std::vector{info.x0, info.y0, info.tile_width, info.tile_height} == std::vector<uint32_t>{5, 3, 32, 24});
  CHECK(Anatomy(file).main.at(kCod) == std::vector<Bytes>{{1, 3, 0, 1, 0, 2, 2, 1, 0x40, 1, 0x23, 0x23, 0x45}});
}

TEST_CASE("the defaults suit the picture") {
  const ImageInfo usual = InfoOf(EncodeLosslessly(Job(Rgb(70, 64))));
  CHECK(usual.format == FileFormat::kJph);
  CHECK(usual.color_space == ColorSpace::kSrgb);
  CHECK(usual.mct);
  CHECK(usual.components[0].levels == 5);
  const ImageInfo dot = InfoOf(EncodeLosslessly(Job({.width = 1, .height = 1})));
  CHECK(dot.color_space == ColorSpace::kGray);
  CHECK(dot.components[0].levels == 0);
  Job ycc(Rgb(9, 9));
  ycc.picture.color_space = ColorSpace::kSycc;
  const ImageInfo luma = InfoOf(EncodeLosslessly(ycc));
  CHECK(luma.color_space == ColorSpace::kSycc);
  CHECK_FALSE(luma.mct);
}

TEST_CASE("CAP declares HT blocks, the wavelet, and a bound that the coefficients keep") {
  J2K_FOR_EACH_BACKEND();
  for (const uint32_t depth : {1, 8, 12, 16, 27}) {
    for (const bool lossy : {false, true}) {
      CAPTURE(depth, lossy);
      // With no transform, the largest magnitude is that of the lowest sample.
      Job job({.width = 8, .height = 8, .components = {{depth}}, .texture = forge::Texture::kExtremes},
              {.format = FileFormat::kCodestream, .levels = 0});
      if (lossy) job.options.step = 1.0 / 1024;
      const Anatomy anatomy(EncodeOne(backend, job));
      CHECK(Number(anatomy.main.at(kSiz).at(0), 0, 2) == 0x4000);
      const Bytes& cap = anatomy.main.at(kCap).at(0);
      REQUIRE(cap.size() == 6);
      CHECK(Number(cap, 0, 4) == 0x00020000);
      CHECK((Number(cap, 4, 2) & ~0x1FU) == (lossy ? 0x20 : 0));
      const uint32_t code = cap[5] & 0x1F;
      const uint32_t bound = code < 20 ? code + 8 : 4 * (code - 19) + 27;
      const Bytes& qcd = anatomy.main.at(kQcd).at(0);
      const uint32_t planes = (qcd[0] >> 5) + (qcd[1] >> 3) - 1;
      CHECK(bound >= (lossy ? 9 : depth));
      CHECK(bound <= std::max(8U, planes + 3));
    }
  }
}

TEST_CASE("TLM and PLT give the lengths of the tile-parts and packets") {
  const auto [progression, tile_parts, parts_per_tile] =
      GENERATE(table<Progression, TileParts, size_t>({{Progression::kPcrl, TileParts::kOne, 1},
                                                      {Progression::kRpcl, TileParts::kByResolution, 4},
                                                      {Progression::kCprl, TileParts::kByComponent, 3}}));
  const EncodeOptions options = {.format = FileFormat::kCodestream,
                                 .levels = 3,
                                 .precincts = {{32, 32}},
                                 .progression = progression,
                                 .tile_parts = tile_parts,
                                 .tlm = true,
                                 .plt = true,
                                 .sop = true,
                                 .eph = true};
  const Anatomy anatomy(EncodeLosslessly(Job(Tiled(Rgb(70, 50), 40, 40), options)));
  REQUIRE(anatomy.parts.size() == 4 * parts_per_tile);
  std::vector<std::pair<uint64_t, uint64_t>> found;
  std::map<uint64_t, uint64_t> packets_in_tile;
  for (const TilePart& part : anatomy.parts) {
    found.emplace_back(part.tile, part.length);
    size_t at = 0;
    for (const uint64_t length : part.packets) {
      CHECK(Number(part.body, at, 6) == (0xFF9100040000 | packets_in_tile[part.tile]++));
      at += length;
    }
    CHECK(at == part.body.size());
  }
  CHECK(anatomy.Listed() == found);
}

class TallyingReader : public RangeReader {
 public:
  explicit TallyingReader(std::span<const uint8_t> file) : file_(file) {}
  [[nodiscard]] uint64_t Size() const override { return file_.size(); }
  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    std::ranges::copy(file_.subspan(offset, out.size()), out.begin());
    tally += out.size();
    return {};
  }

  std::atomic<uint64_t> tally = 0;

 private:
  std::span<const uint8_t> file_;
};

TEST_CASE("with TLM and PLT, a region needs little of the file") {
  const Spec spec = {.width = 512, .height = 512, .components = {{16}}, .texture = forge::Texture::kNoise};
  const Job job(Tiled(spec, 256, 256), {.levels = 2, .precincts = {{64, 64}, {32, 32}}, .tlm = true, .plt = true});
  const Bytes file = EncodeOne(Backend::kCpu, job);
  const auto reader = std::make_shared<TallyingReader>(file);
  Verify({.name = "one pixel",
          .image = Require(Image::Open(reader)),
          .options = {.region = Region{480, 480, 1, 1}},
          .expected = {{1, 1, {job.pixels[0].at(480, 480)}}},
          .warning = ""});
  CHECK(reader->tally < file.size() / 6);
}

TEST_CASE("metadata comes back as it went in") {
  const UuidBox uuid = {.id = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, .bytes = {0xFF, 0x90, 0}};
  Bytes profile(132, 0);
  profile[3] = 132;
  std::ranges::copy(std::string_view("mntrRGB XYZ "), &profile[12]);
  std::ranges::copy(std::string_view("acsp"), &profile[36]);
  Job job({.width = 9, .height = 7, .components = {{}, {}, {}, {4}}},
          {.comments = {{true, "a note"}, {false, std::string("\xFF\x90\0\1", 4)}},
           .icc_profile = profile,
           .capture_density = PixelDensity{11811.02, 0.125},
           .display_density = PixelDensity{2835, 4e9},
           .xml = {"<a/>", "<b/>"},
           .uuids = {uuid}});
  const ChannelRole role = GENERATE(ChannelRole::kAlpha, ChannelRole::kPremultipliedAlpha);
  job.picture.channels[3].role = role;
  const Bytes file = EncodeLosslessly(job);
  const ImageInfo info = InfoOf(file);
  CHECK(info.color_space == ColorSpace::kIcc);
  CHECK(info.icc_profile == profile);
  CHECK(info.xml == job.options.xml);
  REQUIRE(info.uuids.size() == 1);
  CHECK((info.uuids[0].id == uuid.id && info.uuids[0].bytes == uuid.bytes));
  for (const Comment& comment : job.options.comments) {
    CHECK(std::ranges::any_of(info.comments, [&](const Comment& one) {
      return one.is_text == comment.is_text && one.bytes == comment.bytes;
    }));
  }
  REQUIRE((info.capture_density && info.display_density));
  for (const double ratio : {info.capture_density->x / 11811.02, info.capture_density->y / 0.125,
                             info.display_density->x / 2835, info.display_density->y / 4e9}) {
    CHECK(std::abs(ratio - 1) < 1e-4);
  }
  CHECK(Require(Describe(Require(Image::Open(file)))).channels.at(3).role == role);
}

TEST_CASE("the DICOM preset gives lossless RPCL with TLM, down to 64 a side") {
  const Size size = GENERATE(Size{1, 1}, Size{65, 40}, Size{4100, 3});
  const Job job(
      {.width = size.width, .height = size.height, .components = {{12, true}}},
      {.format = FileFormat::kCodestream, .preset = Preset::kDicomLosslessRpcl, .progression = Progression::kLrcp});
  const Bytes file = EncodeLosslessly(job);
  const ImageInfo info = InfoOf(file);
  const uint32_t levels = info.components[0].levels;
  CHECK(info.progression == Progression::kRpcl);
  CHECK(forge::DivideUp(size.width, int64_t{1} << levels) <= 64);
  CHECK(Anatomy(file).Listed().size() == levels + 1);
}

// A change that spoils a request, and a word that the refusal must have.
// One noisy component would take all of a frame, were it not for its own cap; three fill the frame.
TEST_CASE("the cinema presets meet both caps, with the structure that OpenJPEG writes", "[classic][peers]") {
  const bool four_k = GENERATE(false, true);
  const Spec spec = {.width = 400, .height = 384, .components = {{12}, {12}, {12}}, .texture = forge::Texture::kNoise};
  Picture pixels = forge::MakePicture(spec);
  if (!four_k) pixels[1] = pixels[2] = pixels[0];
  Job job(spec, pixels, {.preset = four_k ? Preset::kDci4k : Preset::kDci2k, .frame_rate = 120});
  const Bytes file = EncodeOne(TestBackends().back(), job);
  const Anatomy ours(file);
  const double frame_cap = 250e6 / 8 / 120;
  const double component_cap = 200e6 / 8 / 120;
  REQUIRE(ours.parts.size() == (four_k ? 6 : 3));
  CHECK(file.size() <= frame_cap);
  for (size_t c = 0; c < 3; ++c) CHECK(ours.parts[c].length <= component_cap);
  CHECK((four_k ? file.size() / frame_cap : ours.parts[0].length / component_cap) > 0.99);
  CHECK(ours.main.at(kQcd).at(0).at(0) >> 5 == (four_k ? 2 : 1));
  CheckNear(forge::DecodeWithOpenJpeg(file, 3), DecodeStrictly(file), 1);

  const Picture flat = forge::MakePicture({400, 384, spec.components, {}, {}, 1, forge::Texture::kFlat});
  const Anatomy theirs(forge::EncodeWithPeer(
      "opj_compress", flat, 12,
      four_k ? std::vector<std::string>{"-cinema4K", "-n", "7"} : std::vector<std::string>{"-cinema2K", "24"}));
  for (const uint32_t marker : {kSiz, kCod, kPoc}) {
    CAPTURE(marker);
    CHECK(ours.main.contains(marker) == theirs.main.contains(marker));
    if (ours.main.contains(marker)) CHECK(ours.main.at(marker) == theirs.main.at(marker));
  }
  CHECK(ours.main.at(kTlm).at(0).at(1) == theirs.main.at(kTlm).at(0).at(1));
  CHECK(ours.Listed().size() == theirs.Listed().size());
}

TEST_CASE("JP2 files are valid by jpylyzer, and those of the archive preset have its structure", "[classic][peers]") {
  Job archive(Rgb(1100, 9), {.preset = Preset::kArchive,
                             .comments = {{true, "text"}},
                             .capture_density = PixelDensity{11811, 11811},
                             .xml = {"<a/>"}});
  Job alpha({.width = 20, .height = 9, .components = {{12}, {1}}}, {.coder = Coder::kClassic});
  alpha.picture.channels[1].role = ChannelRole::kAlpha;
  const std::vector<Bytes> files =
      EncodeLosslessly(std::vector{archive, alpha, Job(Rgb(9, 7), {.coder = Coder::kClassic})});
  CheckNear(forge::DecodeFileWithOpenJpeg(files[0], 3), archive.pixels);
  archive.options = {.format = FileFormat::kCodestream, .preset = Preset::kArchive};
  const Anatomy anatomy(EncodeLosslessly(archive));
  REQUIRE(anatomy.parts.size() == 12);
  CHECK(anatomy.Listed().size() == 12);
  CHECK(anatomy.parts[5].packets.size() == 4 * 3 * 8);
  CHECK(Number(anatomy.main.at(kCod).at(0), 0, 4) == 0x07'02'0008);  // Precincts, SOP and EPH; RPCL; the layers.

  const auto program = PeerTool("jpylyzer");
  if (!program) J2K_SKIP("jpylyzer is not installed");
  const TempDir folder;
  for (const Bytes& file : files) {
    WriteFile(folder / "a.jp2", file);
    CHECK_THAT(RunCommand({*program, folder / "a.jp2"}).out, HasSubstring("\"jp2\">True</isValid>"));
  }
}

struct Mistake {
  std::string cause;
  std::function<void(EncodeRequest&)> make;
};

std::vector<Mistake> Mistakes() {
  using R = EncodeRequest;
  const auto with = [](const EncodeOptions& options) { return [options](R& r) { r.options = options; }; };
  return {
      {"quality", with({.quality = 0})},
      {"quality", with({.quality = 101})},
      {"quality", with({.quality = std::numeric_limits<double>::quiet_NaN()})},
      {"step", with({.step = 0})},
      {"step", with({.step = std::numeric_limits<double>::infinity()})},
      {"one of", with({.quality = 50, .bytes = 1000})},
      {"", with({.bytes = 0})},
      {"", with({.bits_per_pixel = -1})},
      {"DICOM", with({.preset = Preset::kDicomLosslessRpcl, .step = 0.01})},
      {"JPH", with({.coder = Coder::kHt, .format = FileFormat::kJp2})},
      {"classic", with({.coder = Coder::kHt, .preset = Preset::kArchive})},
      {"JP2", with({.coder = Coder::kClassic, .format = FileFormat::kJph})},
      {"coder", with({.coder = Coder::kMixed})},
      {"classic", with({.layers = 2})},
      {"classic", with({.psnr = 40})},
      {"classic", with({.block_style = {.bypass = true}})},
      {"refinement", with({.coder = Coder::kClassic, .refinement = true})},
      {"layers", with({.coder = Coder::kClassic, .layers = 0})},
      {"psnr", with({.coder = Coder::kClassic, .psnr = std::numeric_limits<double>::quiet_NaN()})},
      {"rising", with({.coder = Coder::kClassic, .layer_bits_per_pixel = {2, 1}})},
      {"12-bit", with({.preset = Preset::kDci2k})},
      {"levels", with({.levels = 33})},
      {"block", with({.block = {48, 64}})},
      {"block", with({.block = {128, 64}})},
      {"block", with({.block = {2, 64}})},
      {"precinct", with({.precincts = {{24, 32}}})},
      {"precinct", with({.precincts = {{1, 32}}})},
      {"tile", with({.tile = {8, 8}, .tile_x0 = 1})},
      {"tile", with({.tile = {8, 8}, .x0 = 8})},
      {"", with({.x0 = UINT32_MAX - 3})},
      {"tile-part", with({.progression = Progression::kPcrl, .tile_parts = TileParts::kByResolution})},
      {"tile-part", with({.tile_parts = TileParts::kByComponent})},
      {"comment", with({.comments = {{true, std::string(70000, 'x')}}})},
      {"", with({.format = FileFormat::kCodestream, .xml = {"<a/>"}})},
      {"density", with({.capture_density = PixelDensity{-1, 1}})},
      {"", [](R& r) { r.picture.width = 0; }},
      {"channel", [](R& r) { r.picture.channels.clear(); }},
      {"depth", [](R& r) { r.picture.channels[1].depth = 0; }},
      {"", [](R& r) { r.picture.channels[1].dx = 0; }},
      {"", [](R& r) { r.picture.channels[1].dx = 2, r.options.mct = true; }},
      {"type", [](R& r) { r.input.type = SampleType::kAuto; }},
      {"plane", [](R& r) { r.input.planes.pop_back(); }},
      {"plane", [](R& r) { r.input.planes.clear(); }},
      {"", [](R& r) { r.input.planes[1].data = nullptr; }},
      {"", [](R& r) { r.input.planes[2].height -= 1; }},
      {"pitch", [](R& r) { r.input.planes[0].pitch = 3; }},
  };
}

TEST_CASE("an impossible request gets a clear error, and costs no other") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const Job job(Rgb(20, 12));
  const std::vector<Mistake> mistakes = Mistakes();
  std::vector<EncodeRequest> requests(mistakes.size() + 1, job.request());
  for (size_t i = 0; i < mistakes.size(); ++i) mistakes[i].make(requests[i]);
  EncodeTicket ticket = Require(context.Submit(requests));
  for (size_t i = 0; i < mistakes.size(); ++i) {
    CAPTURE(i);
    CheckRefused(ticket.Wait()[i].status, mistakes[i].cause);
    CHECK(ticket.Wait()[i].bytes.size() == 0);
  }
  CheckExact(Require(FetchFiles(context, ticket.Wait().last(1))), {&job, 1});
}

TEST_CASE("one sample outside its depth fails its picture alone") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const std::vector<std::pair<forge::Component, int32_t>> strays = {
      {{7}, 128}, {{12}, 4096}, {{12, true}, 2048}, {{12, true}, -2049}, {{20}, -1}, {{20}, INT32_MAX}};
  const std::vector<EncodeOptions> ways = {{}, {.levels = 0}, {.step = 0.01}, {.bytes = 700}};
  Random random(1);
  std::vector<Job> jobs;
  for (const auto& [format, stray] : strays) {
    for (const EncodeOptions& options : ways) {
      const Spec spec = {.width = 37, .height = 21, .components = std::vector(random.Pick({1, 3}), format)};
      Picture pixels = forge::MakePicture(spec);
      pixels.back().samples[random.Pick({0U, random.Below(37 * 21), 37U * 21 - 1})] = stray;
      jobs.emplace_back(spec, pixels, options);
      jobs.emplace_back(spec);
    }
  }
  EncodeTicket ticket = Require(context.Submit(RequestsFor(jobs)));
  for (size_t i = 0; i < jobs.size(); i += 2) {
    CAPTURE(i);
    CheckRefused(ticket.Wait()[i].status, "depth");
    CheckExact(Require(FetchFiles(context, ticket.Wait().subspan(i + 1, 1))), {&jobs[i + 1], 1});
  }
}

// Feeds a planar job's tiles from where they lie, and gathers the file.
struct TileByTile {
  Status Run(const Context& context, const Job& job) {
    const TileSource source = [&](uint32_t tile, const Region& region) -> Result<Surface> {
      CHECK(tile == tiles++);
      if (tile == failing_tile) return Status(StatusCode::kIoError, "the scanner jammed");
      return job.Crop(region);
    };
    const ByteSink sink = [&](uint64_t offset, std::span<const uint8_t> bytes) -> Status {
      if (offset + bytes.size() > room) return {StatusCode::kIoError, "the disk is full"};
      rewrites += offset == file.size() ? 0 : 1;
      file.resize(std::max<size_t>(file.size(), offset + bytes.size()));
      std::ranges::copy(bytes, file.data() + offset);
      return {};
    };
    return context.EncodeTiles(job.picture, job.options, source, sink);
  }

  uint32_t failing_tile = UINT32_MAX;
  uint64_t room = UINT64_MAX;
  uint32_t tiles = 0;
  uint32_t rewrites = 0;
  Bytes file{};
};

TEST_CASE("a source that gives nothing, or a sink that throws, fails the encode") {
  const Job job(Rgb(8, 8));
  const Context context = TestContext(Backend::kCpu);
  const TileSource source = [&](uint32_t, const Region&) -> Result<Surface> { return job.request().input; };
  const TileSource hollow = [](uint32_t, const Region&) -> Result<Surface> { return Status(); };
  const ByteSink sink = [](uint64_t, std::span<const uint8_t>) { return Status(); };
  const ByteSink throwing = [](uint64_t, std::span<const uint8_t>) -> Status { throw std::runtime_error("no disk"); };
  CHECK(context.EncodeTiles(job.picture, job.options, source, sink).ok());
  CHECK(!context.EncodeTiles(job.picture, job.options, hollow, sink).ok());
  CHECK(context.EncodeTiles(job.picture, job.options, source, throwing).code() == StatusCode::kIoError);
}

TEST_CASE("JP2 picks the classic coder, and colours that need a profile are not relabelled") {
  Job job(Rgb(8, 8), {.format = FileFormat::kJp2});
  CHECK(InfoOf(EncodeOne(Backend::kCpu, job)).coder == Coder::kClassic);
  job.picture.color_space = ColorSpace::kIcc;
  CheckRefused(TestContext(Backend::kCpu).Encode(job.request()).status(), "icc_profile");
}

TEST_CASE("an encode keeps its input's buffer from the pool") {
  const Backend backend = TestBackends().back();
  if (backend != Backend::kCuda) J2K_SKIP("the CPU has read it when Submit returns");
  const Context context = Require(Context::Create({.backend = backend}));
  const Job job(Rgb(8, 8));
  EncodeRequest request = job.request();
  const size_t size = job.samples().size();
  Buffer buffer = Require(context.Allocate(Memory::kAuto, size));
  const uint8_t* address = buffer.data();
  RequireOk(context.Copy(buffer.data(), job.samples().data(), size));
  request.input = job.SurfaceAt(address, Memory::kAuto);
  request.input.buffer = std::move(buffer);
  const EncodeTicket ticket = Require(context.Submit({&request, 1}));
  request.input = {};
  CHECK(Require(context.Allocate(Memory::kAuto, size)).data() != address);
}

TEST_CASE("tile by tile gives the file that the whole picture does") {
  J2K_FOR_EACH_BACKEND();
  Spec spec = Tiled({.width = 70, .height = 45, .components = {{10}, {10, false, 2, 2}}, .x0 = 3, .y0 = 1}, 31, 32);
  const EncodeOptions options =
      GENERATE(EncodeOptions{.format = FileFormat::kCodestream, .plt = true}, EncodeOptions{.step = 0.01, .tlm = true},
               EncodeOptions{.coder = Coder::kClassic, .tlm = true},
               EncodeOptions{.format = FileFormat::kCodestream, .tile_parts = TileParts::kByResolution, .tlm = true});
  const Job job(spec, options);
  TileByTile feeder;
  RequireOk(feeder.Run(TestContext(backend), job));
  CHECK(feeder.tiles == 6);
  CHECK(feeder.rewrites == (options.tlm ? 1 : 0));
  CHECK((feeder.file == EncodeOne(backend, job)));
}

TEST_CASE("a picture that is larger than the budget goes tile by tile") {
  J2K_FOR_EACH_BACKEND();
  const Job job(Tiled({.width = 1024, .height = 640, .texture = forge::Texture::kFlat}, 128, 128), {},
                {.type = SampleType::kI32});
  ContextOptions options = {.backend = backend};
  (backend == Backend::kCuda ? options.device_budget : options.host_budget) = job.samples().size() / 2;
  const Context context = Require(Context::Create(options));
  TileByTile feeder;
  RequireOk(feeder.Run(context, job));
  CheckExact({&feeder.file, 1}, {&job, 1});
}

TEST_CASE("tile by tile stops at the caller's failure, and takes no size") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const Spec spec = Tiled(Rgb(40, 40), 20, 20);
  CHECK_THAT(TileByTile{.failing_tile = 2}.Run(context, Job(spec)).message(), HasSubstring("jammed"));
  CHECK_THAT(TileByTile{.room = 1000}.Run(context, Job(spec)).message(), HasSubstring("disk is full"));
  CheckRefused(TileByTile{}.Run(context, Job(spec, {.bytes = 2000})), "size");
}

}  // namespace
}  // namespace j2k::test
