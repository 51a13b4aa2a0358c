// Keeps slides compressed on the GPU, and reads random patches of them as normalised tensors, with batches in flight.
#include <deque>
#include <iostream>
#include <j2k/formats.hpp>
#include <random>
#include <vector>

namespace {

constexpr uint32_t kSide = 224;
constexpr size_t kBatchSize = 32;
constexpr size_t kBatches = 4;
constexpr size_t kBatchesInFlight = 3;

int Fail(const j2k::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

// Each is a square of its own size, which the call resamples.
std::vector<j2k::ContainerRegion> RandomCrops(const std::vector<j2k::Container>& slides, std::mt19937& random) {
  const auto up_to = [&](size_t most) { return std::uniform_int_distribution<uint32_t>(0, most)(random); };
  std::vector<j2k::ContainerRegion> crops(kBatchSize);
  for (j2k::ContainerRegion& crop : crops) {
    crop.container = up_to(slides.size() - 1);
    const j2k::LevelInfo& level = slides[crop.container].info().levels[0];
    const uint32_t side = std::min({kSide + up_to(kSide), level.width, level.height});
    crop.region = {up_to(level.width - side), up_to(level.height - side), side, side};
  }
  return crops;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return Fail({j2k::StatusCode::kInvalidArgument, "give the paths of some slides"});
  const auto context = j2k::Context::Create();
  if (!context.ok()) return Fail(context.status());
  std::vector<j2k::Container> slides;
  for (const char* path : std::span(argv + 1, argv + argc)) {
    auto slide = j2k::Container::OpenFile(path);
    if (slide.ok()) slide = slide->MakeResident(*context);
    if (!slide.ok()) return Fail(slide.status());
    slides.push_back(*slide);
  }

  // A buffer holds a batch as N x 3 x 224 x 224 halves, from -1 to 1.
  j2k::StackOptions stack{.size = j2k::Size{kSide, kSide},
                          .output = {.type = j2k::SampleType::kF16,
                                     .layout = j2k::Layout::kPlanar,
                                     .format = j2k::PixelFormat::kRgb,
                                     .depth = 8,
                                     .scale = {2 / 255.0F},
                                     .offset = {-1}}};
  std::mt19937 random(std::random_device{}());
  std::deque<std::pair<j2k::StackTicket, j2k::Buffer>> in_flight;
  for (size_t submitted = 0; submitted < kBatches || !in_flight.empty();) {
    if (submitted == kBatches || in_flight.size() == kBatchesInFlight) {
      for (const j2k::StackedImage& patch : in_flight.front().first.Wait()) {
        if (!patch.status.ok()) return Fail(patch.status);
      }
      in_flight.pop_front();  // The tensor was at in_flight.front().second.data().
      continue;
    }
    const auto tensor = context->Allocate(j2k::Memory::kAuto, kBatchSize * 3 * kSide * kSide * 2);
    if (!tensor.ok()) return Fail(tensor.status());
    stack.output.buffer = *tensor;
    auto ticket = j2k::Container::SubmitStack(*context, slides, RandomCrops(slides, random), stack);
    if (!ticket.ok()) return Fail(ticket.status());
    in_flight.emplace_back(*std::move(ticket), *tensor);
    ++submitted;
  }
  std::cout << "read " << kBatches * kBatchSize << " patches\n";
}
