// What Container does for every format, and its C API.
#include <algorithm>
#include <cstring>
#include <thread>

#include "j2k/formats.h"
#include "src/formats/container_levels.h"
#include "tests/formats/tiff_builder.h"
#include "tests/support/catch.h"

namespace j2k::test::tiff {
namespace {

TEST_CASE("a container is recognised by its content", "[container]") {
  const TempDir folder;
  const forge::Stream plain = forge::MakeFile({.width = 30, .height = 20});
  WriteFile(folder / "a.svs", plain.bytes);
  const Result<Container> container = Container::OpenFile(folder / "a.svs");
  REQUIRE(container.ok());
  CHECK(container->info().format == ContainerFormat::kJpeg2000);
  CHECK(container->info().levels.at(0).height == 20);
  CHECK(Pixels(*container, {.region = {{-2, 15, 9, 9}}}) == Crop(plain.picture, {-2, 15, 9, 9}));

  CHECK(ReadStatus({}).code() == StatusCode::kTruncated);
  CHECK(ReadStatus(Bytes(200, 'I')).code() == StatusCode::kMalformed);
  CHECK(Container::OpenFile(folder / "absent").status().code() == StatusCode::kIoError);
  CHECK(Container::Open(std::shared_ptr<RangeReader>()).status().code() == StatusCode::kInvalidArgument);
}

TEST_CASE("a level's factor is whole if that explains its size", "[container]") {
  CHECK(formats::FactorOf({2221, 1783}, {4443, 3567}) == 2);
  CHECK(formats::FactorOf({2222, 1784}, {4443, 3567}) == 2);
  CHECK(formats::FactorOf({333, 200}, {1000, 600}) == 3);
  CHECK(formats::FactorOf({97, 48}, {100000, 50000}) == 1024);
  CHECK(formats::FactorOf({3, 3}, {30, 30}) == 10);
  CHECK(formats::FactorOf({400, 200}, {1000, 500}) == 2.5);
}

TEST_CASE("a read that cannot be made costs only its own request", "[container]") {
  const Page page = MakePage();
  const Bytes file = Build({page});
  const Context& context = TestContext(Backend::kCpu);
  const std::vector<ReadRequest> reads{{.level = 1},
                                       {.region = {{60, 30, 16, 16}}},
                                       {.frame = 1},
                                       {.region = {{0, 0, 0, 5}}},
                                       {.region = {{INT64_MAX, INT64_MIN, 2, 2}}}};
  const auto requests = Opened(file).Prepare(context, reads);
  REQUIRE(requests.ok());
  CHECK(requests->at(0).status().code() == StatusCode::kInvalidArgument);
  CHECK(requests->at(2).status().code() == StatusCode::kInvalidArgument);
  // The requests outlive their container.
  CHECK(context.Decode(*requests->at(1))->picture.width == 16);
  CHECK(context.Decode(*requests->at(3)).status().code() == StatusCode::kInvalidArgument);
  CHECK(context.Decode(*requests->at(4)).status().code() != StatusCode::kInternal);
}

TEST_CASE("the users of a level share one image", "[container]") {
  const Bytes file = Build({MakePage()});
  const Container container = Opened(file);
  std::vector<Result<Image>> images(4, Status());
  {
    std::vector<std::jthread> threads;
    threads.reserve(images.size());
    for (Result<Image>& image : images) threads.emplace_back([&] { image = container.ImageOf(); });
  }
  for (const Result<Image>& image : images) {
    REQUIRE(image.ok());
    CHECK(&image->info() == &images[0]->info());
  }
}

template <class Struct>
Struct Sized() {
  Struct value{};
  value.struct_size = sizeof(value);
  return value;
}

TEST_CASE("the C API opens, reads and transcodes a container", "[container]") {
  Page page = MakePage({.samples = 1});
  page.tags[TIFFTAG_IMAGEDESCRIPTION] = Text("Aperio|MPP = 0.5");
  const Page half = MakePage({.width = 35, .height = 20, .samples = 1, .seed = 2});
  Bytes file = Build({page, half});
  auto options = Sized<j2k_context_options>();
  options.backend = J2K_BACKEND_CPU;
  j2k_context* context = nullptr;
  REQUIRE(j2k_context_create(&options, &context) == J2K_OK);

  const j2k_range_reader reader{sizeof(reader), file.size(),
                                [](void* user, uint64_t offset, void* out, size_t size) {
                                  std::memcpy(out, static_cast<uint8_t*>(user) + offset, size);
                                  return true;
                                },
                                file.data()};
  j2k_container* source = nullptr;
  auto limits = Sized<j2k_container_limits>();
  limits.max_cells = 2;
  CHECK(j2k_container_open_reader(&reader, &limits, &source) == J2K_LIMIT_EXCEEDED);
  CHECK(std::strstr(j2k_last_message(), "max_cells") != nullptr);
  CHECK(j2k_container_open_reader(nullptr, nullptr, &source) == J2K_INVALID_ARGUMENT);
  REQUIRE(j2k_container_open_reader(&reader, nullptr, &source) == J2K_OK);
  const j2k_container_info& info = *j2k_container_get_info(source);
  CHECK(info.format == J2K_CONTAINER_TIFF);
  REQUIRE(info.levels_count == 2);
  CHECK(info.levels[1].factor == 2);
  CHECK(info.microns_per_pixel->x == 0.5);
  CHECK(info.frame_rate == nullptr);
  CHECK(std::string(static_cast<const char*>(info.properties[0].name.data)) == "aperio.MPP");

  Bytes copy;
  const j2k_file_writer writer{sizeof(writer),
                               [](void* user, uint64_t offset, const void* data, size_t size) {
                                 Bytes& out = *static_cast<Bytes*>(user);
                                 out.resize(std::max<size_t>(out.size(), offset + size));
                                 std::memcpy(out.data() + offset, data, size);
                                 return true;
                               },
                               nullptr, &copy};
  REQUIRE(j2k_container_transcode(source, context, 0, &writer) == J2K_OK);
  j2k_container* ht = nullptr;
  REQUIRE(j2k_container_open({copy.data(), copy.size()}, nullptr, &ht) == J2K_OK);
  j2k_image* image = nullptr;
  REQUIRE(j2k_container_open_image(ht, 1, 0, &image) == J2K_OK);
  CHECK(j2k_image_get_info(image)->coder == J2K_CODER_HT);

  const j2k_padded_region region{-4, 6, 20, 2};
  const std::vector<j2k_read_request> reads{{sizeof(j2k_read_request), ht, 1, 0, &region, nullptr, nullptr},
                                            {sizeof(j2k_read_request), source, 0, 7, nullptr, nullptr, nullptr},
                                            {sizeof(j2k_read_request), source, 1, 0, &region, nullptr, nullptr}};
  j2k_ticket* ticket = nullptr;
  REQUIRE(j2k_submit_read(context, reads.data(), reads.size(), nullptr, &ticket) == J2K_OK);
  j2k_container_destroy(source);
  j2k_container_destroy(ht);
  CHECK(j2k_ticket_wait(ticket) == J2K_INVALID_ARGUMENT);
  CHECK(std::strstr(j2k_ticket_get_result(ticket, 1)->message, "no frame 7") != nullptr);
  for (const size_t i : {0, 2}) {
    REQUIRE(j2k_ticket_get_result(ticket, i)->status == J2K_OK);
    const auto* row = static_cast<const uint8_t*>(j2k_ticket_get_result(ticket, i)->surface->planes->data);
    CHECK(std::vector<int32_t>(row, row + 10) == Crop(half.picture, {-2, 3, 10, 1})[0].samples);
  }
  j2k_ticket_destroy(ticket);
  j2k_image_destroy(image);
  j2k_context_destroy(context);
}

}  // namespace
}  // namespace j2k::test::tiff
