// Resident containers, and stacks of their regions.
#include <filesystem>

#include "j2k/formats.h"
#include "tests/forge/random.h"
#include "tests/formats/tiff_builder.h"
#include "tests/support/catch.h"

namespace j2k::test::tiff {
namespace {

// Gives the packed pixels of a read, or the code of its failure.
std::pair<StatusCode, Bytes> OutcomeOf(const Container& container, const Context& context, ReadRequest read) {
  read.output.memory = Memory::kHost;
  const Result<DecodedImage> image = container.Read(context, read, {.allow_cpu = false});
  if (!image.ok()) return {image.status().code(), {}};
  const Buffer& pixels = image->surface.buffer;
  return {StatusCode::kOk, {pixels.data(), pixels.data() + pixels.size()}};
}

Container Resident(const Container& container, const Context& context, const ResidentOptions& options = {}) {
  const Result<Container> resident = container.MakeResident(context, options);
  INFO(resident.status().message());
  REQUIRE(resident.ok());
  return *resident;
}

Bytes MakePyramid(uint64_t seed) {
  return Build(
      {MakePage({.width = 128, .height = 64, .seed = seed}), MakePage({.width = 32, .height = 16, .seed = seed + 1})});
}

TEST_CASE("a container keeps the levels that are asked for, and reads the rest from its file", "[tiff]") {
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  Bytes file = MakePyramid(1);
  const Container slide = Opened(file);
  REQUIRE(slide.info().levels.size() == 2);
  const auto large = OutcomeOf(slide, context, {.region = {{20, 9, 50, 30}}});
  const auto small = OutcomeOf(slide, context, {.level = 1});
  const Container all = Resident(slide, context);
  const Container some = Resident(slide, context, {.levels = {1, 1}, .frames = {0}});
  CHECK(slide.resident_bytes() == 0);
  CHECK(some.resident_bytes() > 0);
  CHECK(some.resident_bytes() < all.resident_bytes() / 8);
  CHECK(all.resident_bytes() <= file.size() * 5 / 4);
  CHECK((OutcomeOf(some, context, {.region = {{20, 9, 50, 30}}}) == large));
  CHECK(slide.MakeResident(context, {.levels = {2}}).status().code() == StatusCode::kInvalidArgument);
  CHECK(slide.MakeResident(context, {.frames = {1}}).status().code() == StatusCode::kInvalidArgument);

  std::ranges::fill(file, 0);
  CHECK((OutcomeOf(all, context, {.region = {{20, 9, 50, 30}}}) == large));
  CHECK((OutcomeOf(some, context, {.level = 1}) == small));
}

TEST_CASE("a stack of containers' regions resamples from the smallest level that is large enough", "[tiff]") {
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  const std::vector<Bytes> files = {MakePyramid(1), MakePyramid(5)};
  const std::vector<Container> slides = {Opened(files[0]), Resident(Opened(files[1]), context)};
  // The levels have unrelated pixels, and each region has the stack's size at the one that must be taken.
  const std::vector<ContainerRegion> regions = {{.container = 0, .region = {{40, 8, 12, 8}}},
                                                {.container = 1, .region = {{40, 8, 48, 32}}},
                                                {.container = 0, .region = {{-16, 8, 48, 32}}},
                                                {.container = 1, .region = {{25, 11, 12, 8}}},
                                                {.container = 1, .frame = 1, .region = {{0, 0, 12, 8}}}};
  const std::array<uint32_t, 4> levels = {0, 1, 1, 0};
  constexpr size_t kBytes = size_t{12} * 8 * 3;
  const Result<Buffer> buffer = context.Allocate(Memory::kHost, regions.size() * kBytes);
  REQUIRE(buffer.ok());
  Result<StackTicket> ticket =
      Container::SubmitStack(context, slides, regions, {.size = Size{12, 8}, .output = {.buffer = *buffer}});
  REQUIRE(ticket.ok());
  CHECK(ticket->Wait()[4].status.code() == StatusCode::kInvalidArgument);
  for (size_t i = 0; i < levels.size(); ++i) {
    const Bytes own(buffer->data() + i * kBytes, buffer->data() + (i + 1) * kBytes);
    const ReadRequest read{.level = levels[i], .region = regions[i].region};
    CHECK((own == OutcomeOf(Opened(files[regions[i].container]), context, read).second));
  }
  CHECK(!Container::SubmitStack(context, std::span(slides).first(1), regions, {.output = {.buffer = *buffer}}).ok());
}

TEST_CASE("the C API keeps a container resident, and stacks its regions", "[tiff]") {
  const Bytes file = MakePyramid(1);
  j2k_context_options on_cpu{};
  on_cpu.struct_size = sizeof(on_cpu);
  on_cpu.backend = J2K_BACKEND_CPU;
  j2k_context* context = nullptr;
  j2k_container* slide = nullptr;
  j2k_container* resident = nullptr;
  REQUIRE(j2k_context_create(&on_cpu, &context) == J2K_OK);
  REQUIRE(j2k_container_open({file.data(), file.size()}, nullptr, &slide) == J2K_OK);
  const uint32_t level = 1;
  const j2k_resident_options options = {sizeof(j2k_resident_options), &level, 1, nullptr, 0};
  REQUIRE(j2k_container_make_resident(slide, context, &options, &resident) == J2K_OK);
  CHECK(j2k_container_resident_bytes(resident) ==
        Resident(Opened(file), TestContext(Backend::kCpu), {{1}}).resident_bytes());

  Bytes pixels(size_t{32} * 16 * 3);
  const j2k_plane plane = {pixels.data(), 0, 32, 16};
  j2k_surface output{};
  output.struct_size = sizeof(output);
  output.planes = &plane;
  output.planes_count = 1;
  const j2k_size size = {32, 16};
  const j2k_stack_options stack = {sizeof(j2k_stack_options), nullptr, &size, &output, 0};
  const j2k_container_region whole{};
  j2k_ticket* ticket = nullptr;
  REQUIRE(j2k_submit_container_stack(context, &resident, 1, &whole, 1, &stack, nullptr, &ticket) == J2K_OK);
  CHECK(j2k_ticket_wait(ticket) == J2K_OK);
  CHECK((pixels == OutcomeOf(Opened(file), TestContext(Backend::kCpu), {.level = 1}).second));
  j2k_ticket_destroy(ticket);
  j2k_container_destroy(resident);
  j2k_container_destroy(slide);
  j2k_context_destroy(context);
}

TEST_CASE("the containers of the test data are the same when they are resident", "[data]") {
  const std::filesystem::path folder = DataFolder("containers");
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  // The stand-in driver would take minutes for large regions.
  const bool is_real = std::getenv("J2K_TEST_REAL_DEVICE") != nullptr;
  size_t checked = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const Result<Container> container = Container::OpenFile(entry.path());
    if (!container.ok()) continue;
    INFO(entry.path());
    const ContainerInfo& info = container->info();
    const Container resident = Resident(*container, context);
    forge::Random random(info.levels[0].width);
    for (int i = 0; i < (is_real ? 24 : 2); ++i) {
      const uint32_t side = is_real ? 700 : 24;
      const ReadRequest read{.level = random.Below(static_cast<uint32_t>(info.levels.size())),
                             .frame = random.Below(static_cast<uint32_t>(info.frames)),
                             .region = {{random.Below(info.levels[0].width), random.Below(info.levels[0].height),
                                         random.Between(1, side), random.Between(1, side)}}};
      CHECK((OutcomeOf(resident, context, read) == OutcomeOf(*container, context, read)));
    }
    ++checked;
  }
  CHECK(checked > 5);
}

}  // namespace
}  // namespace j2k::test::tiff
