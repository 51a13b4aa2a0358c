// Round trips through our decoder, OpenJPEG and OpenJPH; quality, rate, and size against their encoders.
#include <bit>
#include <cmath>
#include <cstdlib>

#include "tests/encode/checks.h"
#include "tests/encode/random_jobs.h"
#include "tests/forge/peers.h"

namespace j2k::test {
namespace {

using forge::Component;
using forge::Texture;

// What OpenJPEG 2.5 cannot deliver:
// - three components with subsampling, which opj_decompress takes for sYCC and converts;
// - subsampling by 3 in an order that goes by position, where it misses precincts;
// - a tile in which a component has no sample;
// - colours of 27 bits, where the RCT gives a subband 31 bit-planes.
bool OpenJpegReads(const Job& job) {
  const Spec& spec = job.spec;
  if (spec.components.size() == 3 && spec.components[1].dx != 1) return false;
  if (spec.components.size() >= 3 && spec.components[0].depth == 27 && job.options.mct != false) return false;
  return std::ranges::none_of(spec.components, [&](const Component& one) {
    const auto lacks_it = [&](const forge::Area& tile) { return ComponentArea(tile, one).empty(); };
    return (one.dx == 3 && job.options.progression >= Progression::kRpcl) ||
           std::ranges::any_of(TileAreas(spec), lacks_it);
  });
}

// ojph_expand has a file format only for one component, or for three that are alike, unsigned and of at most 16 bits.
// Those may be subsampled, as YUV. Its raw format, which signed samples need, wraps one that is rounded up past the
// top.
bool OpenJphReads(const Job& job) {
  if (job.options.coder == Coder::kClassic) return false;
  const std::vector<Component>& all = job.spec.components;
  const auto fits = [&](const Component& one) {
    return one.depth == all[0].depth && one.depth <= 16 && !one.is_signed;
  };
  if (all[0].is_signed && job.options.step) return false;
  return all.size() == 1 || (all.size() == 3 && std::ranges::all_of(all, fits));
}

// Through PGM or PPM, or else a file with no header, which has the planes one after another in as few bytes as hold a
// sample.
Picture ExpandWithOpenJph(const Bytes& file, const Job& job) {
  const Component& format = job.spec.components[0];
  if (!format.is_signed && format.depth <= 16 && !IsSubsampled(job.spec))
    return forge::DecodeWithOpenJph(file, job.pixels.size());
  const auto program = PeerTool("ojph_expand");
  if (!program) J2K_SKIP("ojph_expand is not installed");
  const TempDir folder;
  const std::string out = folder / (job.pixels.size() == 1 ? "out.raw" : "out.yuv");
  WriteFile(folder / "in.j2c", file);
  const CommandResult result = RunCommand({*program, "-i", folder / "in.j2c", "-o", out});
  INFO(result.out << result.err);
  REQUIRE(result.exit_code == 0);

  const Bytes bytes = ReadFile(out);
  const uint32_t size = (format.depth + 7) / 8;
  Picture picture = job.pixels;
  size_t at = 0;
  for (forge::Raster& raster : picture) {
    for (int32_t& sample : raster.samples) {
      uint32_t word = 0;
      for (uint32_t i = 0; i < size; ++i) word = word >> 8 | uint32_t{bytes.at(at++)} << 24;
      sample = format.is_signed ? static_cast<int32_t>(word) >> (32 - 8 * size) : word >> (32 - 8 * size);
    }
  }
  return picture;
}

// Each peer must read at least a quarter of the files.
void CheckWithPeers(std::span<const Bytes> files, std::span<const Job> jobs, int tolerance) {
  for (size_t i = 0; i < jobs.size(); ++i) {
    INFO(jobs[i].name());
    const Picture ours = DecodeStrictly(files[i]);
    if (OpenJpegReads(jobs[i])) {
      INFO("in OpenJPEG");
      CheckNear(forge::DecodeWithOpenJpeg(files[i], ours.size()), ours, tolerance);
    }
    INFO("in OpenJPH");
    if (OpenJphReads(jobs[i])) CheckNear(ExpandWithOpenJph(files[i], jobs[i]), ours, tolerance);
  }
  CHECK(4 * std::ranges::count_if(jobs, OpenJpegReads) >= std::ssize(jobs));
  if (jobs[0].options.coder != Coder::kClassic)
    CHECK(4 * std::ranges::count_if(jobs, OpenJphReads) >= std::ssize(jobs));
}

double Psnr(const Bytes& file, const Job& job, uint32_t layers = 0) {
  const Picture decoded = DecodeStrictly(file, layers);
  double error = 0;
  double count = 0;
  for (size_t c = 0; c < job.pixels.size(); ++c) {
    REQUIRE(decoded.at(c).samples.size() == job.pixels[c].samples.size());
    const double peak = std::ldexp(1, static_cast<int>(job.spec.components[c].depth)) - 1;
    const int32_t* actual = decoded[c].samples.data();
    for (const int32_t expected : job.pixels[c].samples) {
      const double difference = (static_cast<double>(*actual++) - expected) / peak;
      error += difference * difference;
      ++count;
    }
  }
  return 10 * std::log10(count / error);
}

void CheckMeets(const Bytes& file, double target) {
  CHECK(file.size() <= target);
  CHECK(file.size() >= 0.98 * target);
}

TEST_CASE("lossless files of any shape and options are exact, also in the peers", "[peers]") {
  const std::vector<Job> jobs = RandomJobs(0, Seeds(160));
  CheckWithPeers(EncodeLosslessly(jobs), jobs, 0);
}

TEST_CASE("the defaults are exact at every depth, for the worst samples, and for whole 64 x 64 blocks", "[peers]") {
  const EncodeOptions bare = {.format = FileFormat::kCodestream};
  std::vector<Job> jobs;
  for (uint32_t depth = 1; depth <= 27; ++depth) {
    const std::vector<Component> components(depth % 2 == 0 ? 1 : 3, {depth, depth % 3 == 0});
    jobs.emplace_back(Spec{33, 31, components, {}, {}, depth, Texture::kExtremes}, bare);
  }
  for (const Size size : {Size{1, 1}, {1, 300}, {300, 1}}) jobs.emplace_back(Rgb(size.width, size.height), bare);
  for (const Texture texture : {Texture::kNatural, Texture::kNoise, Texture::kSparse, Texture::kExtremes}) {
    for (const uint32_t depth : {8, 16}) jobs.emplace_back(Spec{131, 129, {{depth}}, {}, {}, depth, texture}, bare);
  }
  CheckWithPeers(EncodeLosslessly(jobs), jobs, 0);
}

TEST_CASE("the peers read a JPH file", "[peers]") {
  const Job job(Rgb(40, 30), {.xml = {"<a/>"}});
  const Bytes file = EncodeLosslessly(job);
  CheckNear(forge::DecodeFileWithOpenJpeg(file, 3), job.pixels);
  CheckNear(forge::DecodeWithOpenJph(file, 3), job.pixels);
}

TEST_CASE("lossy files of any shape and options are as close as their step says, also in the peers", "[peers]") {
  J2K_FOR_EACH_BACKEND();
  std::vector<Job> jobs = RandomJobs(1000, Seeds(60));
  for (Job& job : jobs) job.options.step = 1.0 / 256;
  std::vector<Bytes> files = EncodeAll(TestContext(backend), RequestsFor(jobs)).files;
  for (size_t i = jobs.size(); i-- > 0;) {
    INFO(jobs[i].name());
    CHECK(Psnr(files[i], jobs[i]) > 38);
    // Past 12 bits, the peers' 9/7 arithmetic is too coarse to agree within 1.
    if (std::ranges::max(jobs[i].spec.components, {}, &Component::depth).depth <= 12) continue;
    jobs.erase(jobs.begin() + static_cast<ptrdiff_t>(i));
    files.erase(files.begin() + static_cast<ptrdiff_t>(i));
  }
  CheckWithPeers(files, jobs, 1);
}

TEST_CASE("bright noise does not wrap around", "[peers]") {
  J2K_FOR_EACH_BACKEND();
  for (const Component format : {Component{8}, {12}, {16}, {16, true}}) {
    for (const double step : {1.0 / 32, 1.0 / 256, 1.0 / 65536}) {
      CAPTURE(format.depth, format.is_signed, step);
      const Spec spec = {48, 40, std::vector(format.is_signed ? 1 : 3, format), {}, {}, 1, Texture::kNoise};
      const int32_t range = 1 << format.depth;
      const int32_t top = (format.is_signed ? range / 2 : range) - 1;
      Picture pixels = forge::MakePicture(spec);
      for (forge::Raster& raster : pixels) {
        for (int32_t& sample : raster.samples) sample = sample % 7 == 0 ? top - range + 1 : top - (top - sample) / 16;
      }
      const Job job(spec, pixels, {.format = FileFormat::kCodestream, .step = step});
      const Bytes file = EncodeOne(backend, job);
      const int tolerance = 4 + static_cast<int>(6 * step * range);
      CheckNear(DecodeStrictly(file), pixels, tolerance);
      CheckNear(forge::DecodeWithOpenJpeg(file, pixels.size()), pixels, tolerance + range / 4096);
      CheckNear(ExpandWithOpenJph(file, job), pixels, tolerance);
    }
  }
}

TEST_CASE("a higher quality gives a larger and truer file") {
  J2K_FOR_EACH_BACKEND();
  size_t size = 0;
  double psnr = 0;
  for (const double quality : {1, 10, 30, 50, 70, 85, 95, 100}) {
    CAPTURE(quality);
    const Job job(Rgb(80, 64), {.quality = quality});
    const Bytes file = EncodeOne(backend, job);
    const double next = Psnr(file, job);
    CHECK(file.size() > std::exchange(size, file.size()));
    CHECK(next > std::exchange(psnr, next));
  }
  CHECK(psnr > 45);
}

TEST_CASE("visual weighting is the default only with a quality, and costs PSNR") {
  J2K_FOR_EACH_BACKEND();
  const Spec spec = Rgb(96, 80);
  const auto encode = [&](const EncodeOptions& options) { return EncodeOne(backend, Job(spec, options)); };
  CHECK((encode({.quality = 60}) == encode({.quality = 60, .visual_weighting = true})));
  CHECK((encode({.quality = 60}) != encode({.quality = 60, .visual_weighting = false})));
  CHECK((encode({.step = 0.02}) == encode({.step = 0.02, .visual_weighting = false})));
  CHECK(Psnr(encode({.bytes = 3000}), Job(spec)) > Psnr(encode({.bytes = 3000, .visual_weighting = true}), Job(spec)));
}

TEST_CASE("size targets are met from below, each in its own picture of a batch") {
  J2K_FOR_EACH_BACKEND();
  Spec tiled = Rgb(100, 90, 3);
  tiled.tile_width = tiled.tile_height = 64;
  const std::vector<Job> jobs = {
      Job(Rgb(128, 96, 1), {.bits_per_pixel = 1}),
      Job(Rgb(96, 64, 2), {.bytes = 4000, .refinement = true, .xml = {std::string(1000, 'x')}}),
      Job(tiled, {.bytes = 5000, .tlm = true, .plt = true, .sop = true, .eph = true}),
      Job({.width = 90, .height = 70, .components = {{16}}, .texture = Texture::kNoise}, {.bits_per_pixel = 6}),
      Job(Rgb(30, 20)),
  };
  const std::vector<Bytes> files = EncodeAll(TestContext(backend), RequestsFor(jobs)).files;
  const std::vector<double> targets = {128 * 96 / 8.0, 4000, 5000, 90 * 70 * 6 / 8.0};
  for (size_t i = 0; i < targets.size(); ++i) {
    CAPTURE(i);
    CheckMeets(files[i], targets[i]);
    CHECK(Psnr(files[i], jobs[i]) > 25);
  }
  CheckExact({&files.back(), 1}, {&jobs.back(), 1});
}

TEST_CASE("a size that is ample gives all the picture, and one that is too small an error") {
  J2K_FOR_EACH_BACKEND();
  const Job ample(Rgb(30, 20), {.bytes = 1000000});
  CheckNear(DecodeStrictly(EncodeOne(backend, ample)), ample.pixels, 1);
  const Job flat({.texture = Texture::kFlat}, {.bytes = 1000});
  CheckNear(DecodeStrictly(EncodeOne(backend, flat)), flat.pixels);
  CheckRefused(TestContext(backend).Encode(Job(Rgb(30, 20), {.bytes = 40}).request()).status(), "bytes");
}

TEST_CASE("refinement passes are used, and lose nothing of a lossless file") {
  const Spec spec = {.width = 70, .height = 70, .components = {{12}}, .texture = Texture::kNoise};
  const Bytes refined = EncodeLosslessly(Job(spec, {.refinement = true}));
  CHECK((refined != EncodeLosslessly(Job(spec))));
  // Lone samples of magnitude 1 are what SigProp cannot reach.
  EncodeLosslessly(Job({.components = {{2}}, .texture = Texture::kSparse}, {.levels = 0, .refinement = true}));
}

TEST_CASE("lossless classic files of any shape, style and layers are exact, also in OpenJPEG", "[classic][peers]") {
  std::vector<Job> jobs = RandomClassicJobs(2000, Seeds(80));
  const EncodeOptions bare = {.coder = Coder::kClassic, .format = FileFormat::kCodestream};
  for (const Texture texture : {Texture::kNoise, Texture::kExtremes})
    jobs.emplace_back(Spec{131, 129, {{16}}, {}, {}, 1, texture}, bare);
  CheckWithPeers(EncodeLosslessly(jobs), jobs, 0);
}

TEST_CASE("classic files that are cut to a PSNR decode alike in OpenJPEG", "[classic][peers]") {
  J2K_FOR_EACH_BACKEND();
  std::vector<Job> jobs = RandomClassicJobs(3000, Seeds(40));
  std::erase_if(jobs,
                [](const Job& job) { return std::ranges::max(job.spec.components, {}, &Component::depth).depth > 12; });
  for (Job& job : jobs) job.options.psnr = 36;
  const std::vector<Bytes> files = EncodeAll(TestContext(backend), RequestsFor(jobs)).files;
  for (size_t i = 0; i < jobs.size(); ++i) {
    INFO(jobs[i].name());
    CHECK(Psnr(files[i], jobs[i]) > 30);
  }
  CheckWithPeers(files, jobs, 1);
}

// With no wavelet, a sample that is decoded down to some bit-plane has its own upper bits, and then a 1.
TEST_CASE("a classic block that is cut after any pass has the bytes for that pass", "[classic]") {
  J2K_FOR_EACH_BACKEND();
  const auto is_a_cut = [](int32_t decoded, int32_t source) {
    const int low = std::countr_zero(static_cast<uint32_t>(decoded)) + 1;
    return decoded == 0 || decoded == source ||
           (decoded * source > 0 && std::abs(decoded) >> low == std::abs(source) >> low &&
            std::abs(source) >> low != 0);
  };
  for (uint32_t seed = 0; seed < Seeds(8); ++seed) {
    const Job job(
        {32, 16, {{11, true}}, {}, {}, seed, seed % 3 == 0 ? Texture::kNatural : Texture::kNoise},
        {.coder = Coder::kClassic, .levels = 0, .block = {8, 8}, .block_style = StyleOf(seed * 7 % 64), .layers = 40});
    INFO(job.name());
    const Bytes file = EncodeOne(backend, job);
    for (uint32_t layers = 1; layers <= 40; ++layers)
      CHECK(std::ranges::equal(DecodeStrictly(file, layers).at(0).samples, job.pixels[0].samples, is_a_cut));
  }
}

TEST_CASE("classic targets are met, beside HT pictures in one batch", "[classic]") {
  J2K_FOR_EACH_BACKEND();
  constexpr Coder kClassic = Coder::kClassic;
  Spec tiled = Rgb(100, 90, 3);
  tiled.tile_width = tiled.tile_height = 64;
  const std::vector<Job> jobs = {
      Job(Rgb(128, 96), {.coder = kClassic, .bytes = 1500}),
      Job(tiled, {.coder = kClassic, .bytes = 5000, .tlm = true, .plt = true, .sop = true, .eph = true, .layers = 4}),
      Job({.width = 90, .height = 70, .components = {{16}}, .texture = Texture::kNoise},
          {.coder = kClassic, .bytes = 9000}),
      Job(Rgb(128, 96), {.bytes = 1500}),
      Job(Rgb(128, 96), {.coder = kClassic, .psnr = 33}),
      Job({.width = 128, .height = 96, .components = {{12}}}, {.coder = kClassic, .psnr = 55}),
      Job(Rgb(30, 20), {.coder = kClassic, .bytes = 1000000}),
  };
  const std::vector<Bytes> files = EncodeAll(TestContext(backend), RequestsFor(jobs)).files;
  for (size_t i = 0; i < 6; ++i) {
    CAPTURE(i);
    if (const auto bytes = jobs[i].options.bytes) CheckMeets(files[i], static_cast<double>(*bytes));
    if (const auto psnr = jobs[i].options.psnr) CHECK(std::abs(Psnr(files[i], jobs[i]) - *psnr) < 0.75);
  }
  CHECK(Psnr(files[0], jobs[0]) > Psnr(files[3], jobs[3]));
  CheckNear(DecodeStrictly(files[6]), jobs[6].pixels, 1);
  CheckRefused(TestContext(backend).Encode(Job(Rgb(30, 20), {.coder = kClassic, .bytes = 40}).request()).status(),
               "bytes");
}

TEST_CASE("32 levels cost a classic file neither its last passes nor its PSNR", "[classic]") {
  std::vector<Job> jobs;
  for (uint32_t seed = 0; seed < Seeds(40); ++seed) {
    const Spec spec = {25, 31, std::vector<Component>(3, {2 + seed % 7}), {}, {}, seed, Texture::kNoise};
    jobs.emplace_back(spec, EncodeOptions{.coder = Coder::kClassic, .levels = 32, .layers = 8});
  }
  EncodeLosslessly(jobs);
  for (uint32_t seed = 0; seed < Seeds(4); ++seed) {
    const Job job(Rgb(128, 96, seed), {.coder = Coder::kClassic, .psnr = 33, .levels = 32});
    CHECK(std::abs(Psnr(EncodeOne(Backend::kCpu, job), job) - 33) < 0.75);
  }
}

TEST_CASE("a size target is met for a picture that was lossy before", "[classic]") {
  J2K_FOR_EACH_BACKEND();
  for (const Spec& spec : {Rgb(128, 96), Spec{.width = 128, .height = 96, .components = {{12}}}}) {
    CAPTURE(spec.components.size());
    const Bytes first = EncodeOne(backend, Job(spec, {.coder = Coder::kClassic, .step = 1.0 / 128}));
    const Job job(spec, DecodeStrictly(first), {.coder = Coder::kClassic, .bytes = 3 * first.size() / 2});
    CheckMeets(EncodeOne(backend, job), static_cast<double>(*job.options.bytes));
  }
}

TEST_CASE("noise as faint as rounding is still coded in a blank picture", "[classic]") {
  const Spec spec = {.width = 128, .height = 96, .components = {{8}}, .texture = Texture::kNoise};
  Picture pixels = forge::MakePicture(spec);
  for (int32_t& sample : pixels[0].samples) sample = 100 + (sample < 12 ? 1 : 0) - (sample >= 244 ? 1 : 0);
  CheckMeets(EncodeOne(Backend::kCpu, Job(spec, pixels, {.coder = Coder::kClassic, .bytes = 600})), 600);
}

TEST_CASE("each quality layer raises PSNR, and ends where it is asked to", "[classic]") {
  J2K_FOR_EACH_BACKEND();
  const Spec spec = Rgb(128, 96);
  for (const EncodeOptions& options :
       {EncodeOptions{.preset = Preset::kArchive}, {.coder = Coder::kClassic, .quality = 90, .layers = 8}}) {
    const Job job(spec, options);
    const Bytes file = EncodeOne(backend, job);
    REQUIRE(Require(Image::Open(file)).info().layers == 8);
    double psnr = 0;
    for (uint32_t layers = 1; layers <= 8; ++layers) {
      const double next = Psnr(file, job, layers);
      CHECK(next > std::exchange(psnr, next));
    }
  }
  const Job layered(spec, {.coder = Coder::kClassic, .layer_bits_per_pixel = {1, 3}});
  const Bytes file = EncodeOne(backend, layered);
  const Job same_size(spec, {.coder = Coder::kClassic, .bits_per_pixel = 3});
  CHECK(std::abs(Psnr(file, layered, 2) - Psnr(EncodeOne(backend, same_size), same_size)) < 1.5);
}

// A picture of the benchmark. A signed one is raised to be unsigned, which leaves its coefficients as they are.
Job RealPicture(const std::string& name) {
  const Bytes file = ReadFile(DataFolder("bench") / name);
  const ImageInfo info = Require(Image::Open(file)).info();
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  if (info.width > 1024) J2K_SKIP(name + " takes too long under sanitizers");
#endif
  const ComponentInfo& format = info.components[0];
  Picture pixels = DecodeStrictly(file);
  if (format.is_signed) {
    for (int32_t& sample : pixels[0].samples) sample += 1 << (format.depth - 1);
  }
  const Spec spec = {info.width, info.height, std::vector<Component>(pixels.size(), {format.depth})};
  return {spec, std::move(pixels), {.format = FileFormat::kCodestream}};
}

TEST_CASE("size targets are met on a photograph", "[bench]") {
  Job job = RealPicture("photo_3840x2048_rgb8.jp2");
  for (const double bits : {0.25, 1.0, 2.0}) {
    CAPTURE(bits);
    job.options.bits_per_pixel = bits;
    CheckMeets(EncodeOne(Backend::kCpu, job), bits * job.spec.width * job.spec.height / 8);
  }
}

// Pixels that have been through OpenJPEG's quantiser fit its steps, so its PSNR on those is no measure for others.
TEST_CASE("real pictures compress as well as with OpenJPEG", "[classic][bench][peers]") {
  const auto [name, was_lossy] = GENERATE(table<std::string, bool>({{"pathology/tile_000_256x256_rgb8.j2k", true},
                                                                    {"pathology/tile_006_256x256_rgb8.j2k", true},
                                                                    {"ct/ct_00_512x512_s16.j2k", false},
                                                                    {"radiograph_2048x2500_u12.j2k", false},
                                                                    {"photo_3840x2048_rgb8.jp2", false}}));
  CAPTURE(name);
  Job job = RealPicture(name);
  job.options.coder = Coder::kClassic;
  const uint32_t depth = job.spec.components[0].depth;
  const size_t their_size = forge::EncodeWithPeer("opj_compress", job.pixels, depth, {}).size();
  CHECK(EncodeOne(Backend::kCpu, job).size() <= 1.005 * their_size);
  for (const double bits : {0.25, 1.0, 2.0}) {
    CAPTURE(bits);
    job.options.bits_per_pixel = bits;
    const Bytes ours = EncodeOne(Backend::kCpu, job);
    CheckMeets(ours, bits * job.spec.width * job.spec.height / 8);
    if (was_lossy) continue;
    const std::string ratio = std::to_string(static_cast<double>(depth * job.pixels.size()) / bits);
    const Bytes theirs = forge::EncodeWithPeer("opj_compress", job.pixels, depth, {"-I", "-r", ratio});
    CHECK(Psnr(ours, job) >= Psnr(theirs, job) - 0.1);
  }
}

TEST_CASE("real pictures compress as well as with OpenJPH", "[bench][peers]") {
  const auto [name, step] = GENERATE(table<std::string, std::string>({{"pathology/tile_000_256x256_rgb8.j2k", "0.02"},
                                                                      {"ct/ct_00_512x512_s16.j2k", "0.0005"},
                                                                      {"radiograph_2048x2500_u12.j2k", "0.005"},
                                                                      {"photo_3840x2048_rgb8.jp2", "0.02"},
                                                                      {"cinema_3840x2160_rgb12.j2k", "0.004"}}));
  CAPTURE(name);
  Job job = RealPicture(name);
  const uint32_t depth = job.spec.components[0].depth;
  const size_t their_size = forge::EncodeWithPeer("ojph_compress", job.pixels, depth, {"-reversible", "true"}).size();
  CHECK(EncodeOne(Backend::kCpu, job).size() <= 1.005 * their_size);

  const Bytes theirs = forge::EncodeWithPeer("ojph_compress", job.pixels, depth, {"-qstep", step});
  // The same step gives the same size. A search for that size would not do: on a picture that has been through the 9/7
  // before, a step that is 2% off moves either encoder's PSNR by more than 1 dB.
  job.options.step = std::stod(step);
  const Bytes ours = EncodeOne(Backend::kCpu, job);
  CHECK(ours.size() <= 1.002 * theirs.size());
  CHECK(Psnr(ours, job) >= Psnr(theirs, job) - 0.1);
}

}  // namespace
}  // namespace j2k::test
