// Where files come from, and where pixels go.
#include <algorithm>

#include "tests/runtime/fixture.h"

namespace j2k::test {
namespace {

constexpr uint8_t kUntouched = 0x5A;

// Planes that are larger than a picture, in one run of bytes with gaps around them.
struct Canvas {
  Canvas(const forge::Picture& picture, Layout its_layout, SampleType its_type, size_t padding)
      : layout(its_layout),
        type(its_type),
        width(picture[0].width + 2),
        height(picture[0].height + 1),
        step(layout == Layout::kPlanar ? 1 : picture.size()),
        pitch(((width * step) + padding) * SizeOf(type)),
        planes(picture.size() / step) {}

  [[nodiscard]] size_t Offset(size_t plane) const { return (3 * SizeOf(type)) + (plane * pitch * (height + 1)); }
  [[nodiscard]] std::vector<uint8_t> Blank() const { return std::vector<uint8_t>(Offset(planes), kUntouched); }

  [[nodiscard]] Surface At(uint8_t* bytes, Memory memory) const {
    Surface surface = {.memory = memory, .type = type, .layout = layout};
    for (size_t p = 0; p < planes; ++p) {
      surface.planes.push_back({.data = bytes + Offset(p), .pitch = pitch, .width = width, .height = height});
    }
    return surface;
  }

  [[nodiscard]] std::vector<uint8_t> Painted(const forge::Picture& picture) const {
    std::vector<uint8_t> bytes = Blank();
    for (size_t c = 0; c < picture.size(); ++c) {
      for (uint32_t y = 0; y < picture[c].height; ++y) {
        for (uint32_t x = 0; x < picture[c].width; ++x) {
          const int32_t sample = picture[c].at(x, y);
          const size_t offset = Offset(c / step) + (y * pitch) + (((x * step) + (c % step)) * SizeOf(type));
          std::copy_n(reinterpret_cast<const uint8_t*>(&sample), SizeOf(type), &bytes[offset]);
        }
      }
    }
    return bytes;
  }

  Layout layout;
  SampleType type;
  uint32_t width;
  uint32_t height;
  size_t step;
  size_t pitch;
  size_t planes;
};

TEST_CASE("a caller's surface gets the picture, and no other byte is touched", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  const Memory memory = GENERATE(Memory::kAuto, Memory::kPinned, Memory::kHost);
  const Layout layout = GENERATE(Layout::kInterleaved, Layout::kPlanar);
  const SampleType type = GENERATE(SampleType::kU8, SampleType::kU16, SampleType::kI32);
  const size_t padding = GENERATE(0, 5);
  CAPTURE(memory, layout, type, padding);
  const Context& context = TestContext(backend);
  static const forge::Stream file = MakeRgb(Coder::kHt, 37, 11);
  const Canvas canvas(file.picture, layout, type, padding);

  std::vector<uint8_t> bytes = canvas.Blank();
  const Buffer buffer = Require(context.Allocate(memory, bytes.size()));
  RequireOk(context.Copy(buffer.data(), bytes.data(), bytes.size()));
  Require(context.Decode({.bytes = file.bytes, .output = canvas.At(buffer.data(), memory)}));
  RequireOk(context.Copy(bytes.data(), buffer.data(), bytes.size()));
  CHECK(bytes == canvas.Painted(file.picture));
}

TEST_CASE("one batch delivers to every kind of memory that the library allocates", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  const std::vector<forge::Stream> files = MakeMixed(6);
  std::vector<DecodeRequest> requests = RequestsFor(files);
  for (size_t i = 0; i < requests.size(); ++i) {
    requests[i].output.memory = std::array{Memory::kAuto, Memory::kHost, Memory::kPinned}[i % 3];
    requests[i].output.layout = i < 3 ? Layout::kInterleaved : Layout::kPlanar;
  }
  DecodeTicket ticket = Require(TestContext(backend).Submit(requests));
  const std::span<DecodedImage> results = ticket.Wait();
  RequireOk(Compare(TestContext(backend), results, files));
  CHECK(results[0].surface.memory == (backend == Backend::kCuda ? Memory::kDevice : Memory::kHost));
  CHECK(results[1].surface.memory == Memory::kHost);
  CHECK(*static_cast<const uint8_t*>(results[1].surface.planes[0].data) == files[1].picture[0].at(0, 0));
}

TEST_CASE("files may lie in pinned memory, side by side or apart, among pageable ones", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  const size_t gap = GENERATE(0, 3, 100000);
  const Context& context = TestContext(backend);
  std::vector<forge::Stream> files = MakeMixed(5);
  files.push_back(
      forge::Make({.width = 300, .height = 300, .coding = {.style = style::kHt}, .texture = forge::Texture::kNoise}));
  size_t size = 0;
  for (const forge::Stream& file : files) size += gap + file.bytes.size();
  const Buffer pinned = Require(context.Allocate(Memory::kPinned, size));

  std::vector<DecodeRequest> requests = RequestsFor(files);
  uint8_t* next = pinned.data();
  for (const size_t i : {1, 0, 3, 4, 5}) {
    requests[i].bytes = {next + gap, files[i].bytes.size()};
    next = std::ranges::copy(files[i].bytes, next + gap).out;
  }
  DecodeTicket ticket = Require(context.Submit(requests));
  RequireOk(Compare(context, ticket.Wait(), files));
}

TEST_CASE("a surface that cannot take the picture is refused and left alone") {
  J2K_FOR_EACH_BACKEND();
  const forge::Stream file = MakeRgb(Coder::kHt, 20, 10);
  const Canvas canvas(file.picture, Layout::kPlanar, SampleType::kU16, 0);
  std::vector<uint8_t> bytes = canvas.Blank();
  Surface surface = canvas.At(bytes.data(), Memory::kHost);
  Plane& plane = surface.planes[1];

  SECTION("too narrow") { plane.width = 19; }
  SECTION("too short") { plane.height = 9; }
  SECTION("a pitch shorter than a row") { plane.pitch = 38; }
  SECTION("a pitch that splits a sample") { plane.pitch += 1; }
  SECTION("misaligned") { plane.data = bytes.data() + 1; }
  SECTION("null") { plane.data = nullptr; }
  SECTION("a plane missing") { surface.planes.pop_back(); }
  SECTION("host memory passed as device memory") { surface.memory = Memory::kDevice; }

  const Result<DecodedImage> image = TestContext(backend).Decode({.bytes = file.bytes, .output = surface});
  CHECK(image.status().code() == StatusCode::kInvalidArgument);
  CHECK(bytes == canvas.Blank());
}

}  // namespace
}  // namespace j2k::test
