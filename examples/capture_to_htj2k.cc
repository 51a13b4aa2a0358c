// Encodes a BGRX frame that lies in GPU memory, as a screen capture does, to HTJ2K with 4:2:0 chroma. Then it decodes
// that to NV12, as a video encoder takes it. Without a GPU, both are in host memory.
#include <fstream>
#include <iostream>
#include <j2k/j2k.hpp>
#include <vector>

namespace {

constexpr uint32_t kWidth = 1280;
constexpr uint32_t kHeight = 720;
constexpr size_t kPitch = size_t{4} * kWidth + 256;

// Stands in for a capture API: it gives a frame of colour bars.
j2k::Result<j2k::Buffer> Capture(const j2k::Context& context) {
  std::vector<uint8_t> frame(kPitch * kHeight);
  for (size_t y = 0; y < kHeight; ++y) {
    for (size_t i = 0; i < size_t{4} * kWidth; ++i)
      frame[y * kPitch + i] = (2 * i / kWidth >> i % 4 & 1) != 0 ? 255 : 0;
  }
  auto buffer = context.Allocate(j2k::Memory::kAuto, frame.size());
  if (!buffer.ok()) return buffer;
  if (j2k::Status copied = context.Copy(buffer->data(), frame.data(), frame.size()); !copied.ok()) return copied;
  return buffer;
}

int Fail(const j2k::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return Fail({j2k::StatusCode::kInvalidArgument, "usage: j2k-example-capture_to_htj2k OUT.jph"});

  const auto context = j2k::Context::Create();
  if (!context.ok()) return Fail(context.status());
  const auto frame = Capture(*context);
  if (!frame.ok()) return Fail(frame.status());

  // The picture says what the file holds, and the surface what the memory holds.
  const j2k::ChannelInfo chroma = {.depth = 8, .dx = 2, .dy = 2};
  const auto file = context->Encode(
      {.picture = {.width = kWidth,
                   .height = kHeight,
                   .color_space = j2k::ColorSpace::kSycc,
                   .channels = {{.depth = 8}, chroma, chroma}},
       .input = {.planes = {{frame->data(), kPitch, kWidth, kHeight}}, .format = j2k::PixelFormat::kBgrx},
       .options = {.quality = 90}});
  if (!file.ok()) return Fail(file.status());
  std::ofstream out(argv[1], std::ios::binary);
  out.write(reinterpret_cast<const char*>(file->bytes.data()), static_cast<std::streamsize>(file->bytes.size()))
      .flush();
  if (!out) return Fail({j2k::StatusCode::kIoError, std::string("cannot write ") + argv[1]});

  const auto video = context->Decode(
      {.bytes = {file->bytes.data(), file->bytes.size()}, .output = {.format = j2k::PixelFormat::kNv12}});
  if (!video.ok()) return Fail(video.status());
  std::cout << file->bytes.size() << " bytes of HTJ2K, and " << video->surface.buffer.size() << " of NV12, by "
            << context->device_name() << '\n';
}
