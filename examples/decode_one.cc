// Decodes one file: into GPU memory if the machine has a GPU, else into host memory.
#include <iostream>
#include <j2k/j2k.hpp>

namespace {

int Fail(const j2k::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return Fail({j2k::StatusCode::kInvalidArgument, "usage: j2k-example-decode_one FILE"});

  const auto context = j2k::Context::Create();
  if (!context.ok()) return Fail(context.status());
  const auto file = j2k::Image::OpenFile(argv[1]);
  if (!file.ok()) return Fail(file.status());
  const auto image = context->Decode({.image = *file});
  if (!image.ok()) return Fail(image.status());

  const j2k::Plane& pixels = image->surface.planes[0];
  std::cout << pixels.width << " x " << pixels.height << " x " << image->picture.channels.size() << " at "
            << pixels.data << ", decoded by " << context->device_name() << '\n';
}
