// Decoding and transcoding through templates, whoever reads the packet headers.
#include <filesystem>

#include "tests/forge/mutate.h"
#include "tests/support/environment.h"
#include "tests/support/files.h"
#include "tests/support/skip.h"
#include "tests/templates/routes.h"

namespace j2k::test {
namespace {

// Each file goes to both coders.
std::vector<TranscodeRequest> Transcodes(std::span<const Bytes> files) {
  std::vector<TranscodeRequest> requests;
  for (size_t i = 0; i < 2 * files.size(); ++i) {
    const bool to_ht = i < files.size();
    requests.push_back({files[i % files.size()], {.coder = to_ht ? Coder::kHt : Coder::kClassic}});
    if (i % 3 == 1) requests.back().options.progression = static_cast<Progression>(i % 5);
    if (i % 4 == 1) requests.back().options.format = to_ht ? FileFormat::kJph : FileFormat::kJp2;
    if (i % 5 == 1) requests.back().options.tlm = requests.back().options.plt = true;
  }
  return requests;
}

// The damage leaves the headers and the file's length alone, so that only the packets can tell.
std::vector<Bytes> WithDamagedPackets(uint32_t count) {
  std::vector<Bytes> files;
  Random random(count);
  for (uint32_t seed = 0; files.size() < count; ++seed) {
    Spec spec = TemplateSpec(seed);
    spec.texture = seed % 2 == 0 ? forge::Texture::kSparse : spec.texture;
    const Subject subject(spec);
    const size_t first = subject.census().main_header_bytes + 14;
    for (int copy = 0; copy < 8; ++copy) {
      Bytes& file = files.emplace_back(subject.bytes());
      const size_t at =
          random.Between(first, random.OneIn(2) ? std::min(first + 24, file.size() - 3) : file.size() - 3);
      file[at] = random.OneIn(2) ? file[at] ^ 1 << random.Below(8) : random.Pick<uint8_t>({0, 0x80, 0xC0, 0xFF});
    }
  }
  return files;
}

TEST_CASE("seeded streams decode through templates as the writer predicts", "[sanitize]") {
  std::vector<Case> cases;
  std::vector<Bytes> files;
  for (uint32_t seed = 0; seed < Seeds(60); ++seed) {
    const Subject subject(TemplateSpec(seed));
    cases.push_back(subject.Ask());
    files.push_back(subject.bytes());
  }
  const uint64_t tiles = DecodeBatchOf(RouteContext("planned"), cases).report.tiles_on_host;
  for (const char* route : {"host", "device"}) {
    const Batch batch = DecodeBatchOf(RouteContext(route), cases);
    for (size_t i = 0; i < cases.size(); ++i) CheckOutcome(cases[i], batch.outcomes[i]);
    CHECK(batch.report.tiles_from_templates > tiles / 2);
    CHECK(batch.report.tiles_on_host + batch.report.tiles_on_device == tiles);
    CHECK((batch.report.tiles_on_device == batch.report.tiles_from_templates) == (route == std::string("device")));
  }
  CHECK(CompareRoutes(Transcodes(files)).report.tiles_on_device > tiles);
}

TEST_CASE("streams of every kind give the same on all routes") {
  std::vector<Bytes> files;
  for (uint32_t seed = 0; seed < Seeds(80); ++seed) files.push_back(forge::Make(forge::RandomSpec(seed)).bytes);
  CHECK(CompareRoutes(RequestsForBytes(files)).report.tiles_from_templates > 0);
  CHECK(CompareRoutes(Transcodes(files)).report.tiles_from_templates > 0);
}

TEST_CASE("every kind of surface is written through a template") {
  const Spec rgb = {.width = 70, .height = 50, .components = {{}, {}, {}}, .coding = {.mct = true}, .tile_width = 32};
  const Spec subsampled = {.width = 41, .height = 33, .components = {{}, {.dx = 2, .dy = 2}, {.dx = 2, .dy = 2}}};
  const forge::PaletteColumn column{.entries = {9, 200, 7, 33}};
  const std::vector<Bytes> files = {
      forge::Make(rgb).bytes, forge::MakeFile(subsampled, {.enumerated_space = 18}).bytes,
      forge::MakeFile({.components = {{.depth = 2}}}, {.palette = {column, column, column}}).bytes,
      forge::Make({.components = {{}, {}, {}}, .coding = {.levels = 0, .reversible = false}}).bytes};
  const std::vector<Surface> surfaces = {{},
                                         {.memory = Memory::kHost},
                                         {.memory = Memory::kPinned, .type = SampleType::kI32},
                                         {.format = PixelFormat::kBgra},
                                         {.format = PixelFormat::kNv12},
                                         {.type = SampleType::kF16, .layout = Layout::kPlanar, .scale = {0.5F}},
                                         {.type = SampleType::kF16, .layout = Layout::kPlanar, .scale = {0.25F}}};
  std::vector<DecodeRequest> requests;
  for (const Bytes& file : files) {
    for (const Surface& surface : surfaces) requests.push_back({.bytes = file, .output = surface});
    requests.push_back({.bytes = file, .options = {.channels = {2, 0, 1}}});
    requests.push_back({.bytes = file, .options = {.channels = {1}}});
    requests.push_back({.bytes = file, .options = {.skip_mct = true, .is_signed = true}});
  }
  const RouteSummary summary = CompareRoutes(requests);
  CHECK(summary.failed == 0);
  CHECK(summary.report.tiles_from_templates > 4 * summary.report.tiles_on_host);
}

TEST_CASE("quirks give the same warnings on all routes") {
  using forge::Lie;
  const std::vector<forge::Quirks> quirks = {{.psot_zero = true},
                                             {.tnsot = forge::PartCount::kZero},
                                             {.tnsot = forge::PartCount::kTooMany},
                                             {.eoc_count = 2},
                                             {.padding_after_eoc = 1},
                                             {.padding_after_eoc = 7},
                                             {.padding_in_tiles = 5},
                                             {.odd_comments = true},
                                             {.unknown_markers = true},
                                             {.ht_without_rsiz_bit = true},
                                             {.tlm = Lie::kShifted},
                                             {.tlm = Lie::kIncomplete},
                                             {.plt = Lie::kShifted},
                                             {.plt = Lie::kTooLong},
                                             {.plt = Lie::kIncomplete}};
  std::vector<Bytes> files;
  for (const forge::Quirks& quirk : quirks) {
    for (const bool ht : {false, true}) {
      const forge::Coding coding = {.block_width = 8,
                                    .block_height = 8,
                                    .style = ht ? style::kHt : uint8_t{0},
                                    .precincts = {{4, 4}},
                                    .layers = ht ? 1U : 3U};
      files.push_back(forge::Make({.coding = coding,
                                   .tile_width = 40,
                                   .framing = {.parts_per_tile = 2, .tlm = true, .plt = true},
                                   .quirks = quirk})
                          .bytes);
    }
  }
  const RouteSummary summary = CompareRoutes(RequestsForBytes(files));
  CHECK(summary.warned >= 10);
  CHECK(summary.report.tiles_on_device >= 24);
  CompareRoutes(Transcodes(files));
}

TEST_CASE("damaged packets give the same on all routes", "[sanitize]") {
  const std::vector<Bytes> files = WithDamagedPackets(Seeds(320));
  const RouteSummary summary = CompareRoutes(RequestsForBytes(files));
  CHECK(summary.failed > files.size() / 10);
  CHECK(summary.warned > files.size() / 50);
  CHECK(summary.report.tiles_on_device > files.size() / 2);
  CHECK(CompareRoutes(Transcodes(files)).failed > files.size() / 10);
}

TEST_CASE("mutated files give the same on all routes") {
  std::vector<Bytes> files;
  Random random(3);
  for (uint32_t seed = 0; seed < Seeds(25); ++seed) {
    const Subject subject(TemplateSpec(seed));
    for (int copy = 0; copy < 6; ++copy)
      forge::Mutate(files.emplace_back(subject.bytes()), subject.census().main_header_bytes, random);
  }
  CHECK(CompareRoutes(RequestsForBytes(files)).failed > 0);
}

TEST_CASE("limits hold on all routes") {
  const forge::Stream file = forge::Make({.coding = {.block_width = 4, .block_height = 4, .precincts = {{3, 3}}}});
  const DecodedImage whole = Require(RouteContext("planned").Decode({.bytes = file.bytes}));
  const std::vector<Limits> limits = {{.max_blocks = whole.blocks}, {.max_blocks = whole.blocks - 1},
                                      {.max_work = whole.work},     {.max_work = whole.work - 1},
                                      {.max_precincts = 20},        {.max_packets = 20},
                                      {.max_samples = 4095},        {.max_expansion = 31},
                                      {.max_expansion = 64}};
  std::vector<DecodeRequest> requests;
  for (const Limits& own : limits) requests.push_back({.image = Require(Image::Open(file.bytes, own))});
  const RouteSummary summary = CompareRoutes(requests);
  CHECK(summary.failed == 6);
  CHECK(summary.report.tiles_on_device > 0);
}

TEST_CASE("real files give the same on all routes", "[data]") {
  // The stand-in driver would take minutes for the large pictures.
  const uint64_t most_samples = std::getenv("J2K_TEST_REAL_DEVICE") != nullptr ? 1 << 26 : 1 << 17;
  std::vector<Bytes> files;
  std::vector<std::string> names;
  for (const char* folder : {"conformance", "field"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(DataFolder(folder))) {
      const Result<Image> image =
          entry.is_regular_file() ? Image::OpenFile(entry.path()) : Status(StatusCode::kIoError, "");
      if (!image.ok()) continue;
      const ImageInfo& info = image->info();
      if (uint64_t{info.width} * info.height > most_samples / info.components.size()) continue;
      files.push_back(ReadFile(entry.path()));
      names.push_back(entry.path().filename());
    }
  }
  CHECK(CompareRoutes(RequestsForBytes(files), names).report.tiles_on_device > 10);
  CHECK(CompareRoutes(Transcodes(files)).report.tiles_on_device > 10);
}

}  // namespace
}  // namespace j2k::test
