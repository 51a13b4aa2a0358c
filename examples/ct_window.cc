// Decodes a CT slice through a window, which the GPU applies as it stores each pixel, and writes an 8-bit PGM file.
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <j2k/j2k.hpp>

namespace {

constexpr const char* kSource = R"(
struct Parameters { float level, width; };

__device__ float4 Pixel(float4 in, const Parameters& p) {
  return make_float4((in.x - p.level) * (255 / p.width) + 127.5f, 0, 0, 0);  // It is then rounded and clamped.
})";

struct Parameters {
  float level, width;
};

int Fail(const j2k::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  const Parameters window =
      argc == 5 ? Parameters{std::strtof(argv[2], nullptr), std::strtof(argv[3], nullptr)} : Parameters{};
  if (window.width <= 0)
    return Fail({j2k::StatusCode::kInvalidArgument, "usage: j2k-example-ct_window FILE LEVEL WIDTH OUT.pgm"});

  const auto context = j2k::Context::Create({.backend = j2k::Backend::kCuda});
  if (!context.ok()) return Fail(context.status());
  const auto function = context->Compile(kSource);  // Keep it: the parameters can change from slice to slice.
  if (!function.ok()) return Fail(function.status());
  const auto file = j2k::Image::OpenFile(argv[1]);
  if (!file.ok()) return Fail(file.status());

  const auto image =
      context->Decode({.image = *file,
                       .output = {.memory = j2k::Memory::kHost,
                                  .type = j2k::SampleType::kU8,
                                  .format = j2k::PixelFormat::kGray,
                                  .function = *function,
                                  .parameters = {reinterpret_cast<const uint8_t*>(&window), sizeof(window)}}});
  if (!image.ok()) return Fail(image.status());

  const j2k::Buffer& pixels = image->surface.buffer;
  std::ofstream out(argv[4], std::ios::binary);
  out << "P5 " << image->picture.width << ' ' << image->picture.height << " 255\n";
  out.write(reinterpret_cast<const char*>(pixels.data()), static_cast<std::streamsize>(pixels.size())).flush();
  return out ? 0 : Fail({j2k::StatusCode::kIoError, std::string("cannot write ") + argv[4]});
}
