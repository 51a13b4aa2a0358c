#include "src/batch/routing.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "src/batch/access.h"
#include "src/batch/latency_model.h"
#include "src/batch/surfaces.h"
#include "src/encode/settings.h"
#include "src/tables/block_style.h"

namespace j2k {
namespace {

// Past any of these the GPU is taken to be faster, and no header is read to find out.
constexpr size_t kMostWeighedRequests = 32;
constexpr size_t kMostWeighedBytes = size_t{1} << 20;
constexpr uint64_t kMostWeighedPixels = uint64_t{1} << 21;
// The host's budget must have this much to spare, since the CPU works in it where the GPU would work in its own.
constexpr double kHostBytesPerSample = 32;
// An encode's size is not known beforehand, so it is taken as that of a typical picture.
constexpr double kLosslessBytesPerBit = 0.05;
constexpr double kLossyBytesPerSample = 0.1;
// A region also needs the rest of the blocks that it touches at each level, which adds about this many to each side.
constexpr uint64_t kBlocksAroundRegion = 4;

CodingLoad LoadOfWhole(const MainHeader& header, double bytes) {
  const CodingStyle& style = header.coding.components[0].style;
  CodingLoad load{.classic = (style.block_style & style::kHt) == 0,
                  .bytes = bytes,
                  .block_samples = std::ldexp(1.0, style.block.x + style.block.y)};
  for (const ComponentFormat& component : header.grid.components)
    load.samples += static_cast<double>(Subsample(header.grid.bounds, component.spacing()).area());
  return load;
}

// Each reduction leaves a quarter of the samples, but those hold about half of the bytes.
CodingLoad LoadOfPart(const ParsedFile& file, const Rect& region, uint32_t reduce) {
  const ImageGrid& grid = file.grid();
  const CellSize block = file.header().coding.components[0].style.block;
  const double scale = std::ldexp(1.0, -static_cast<int>(reduce));
  const Rect tiles = grid.AreaOfTiles(grid.TilesOf(region));
  const auto side = [&](uint32_t wanted, uint32_t most, uint8_t exponent) {
    return std::min<double>(wanted + static_cast<double>(kBlocksAroundRegion << exponent) / scale, most);
  };
  const double share = side(region.width(), tiles.width(), block.x) * side(region.height(), tiles.height(), block.y) /
                       static_cast<double>(grid.bounds.area());
  const uint64_t bytes = file.cells() != nullptr ? file.coded_bytes() : file.source().size();
  CodingLoad load = LoadOfWhole(file.header(), static_cast<double>(bytes) * share * scale);
  load.samples *= share * scale * scale;
  return load;
}

// Adds requests to a model. Add gives false for one that must stay with the GPU. That includes any that is at fault in
// its memory, since only the CUDA engine can tell.
class Weigher {
 public:
  explicit Weigher(const Engine& engine) : engine_(engine), locator_(engine.executor()), model_(engine.cores()) {}

  [[nodiscard]] const LatencyModel& model() const { return model_; }

  bool Add(const DecodeRequest& request) {
    if (!MayBeOnHost(request.output)) return false;
    const ParsedFile* file = Open(request.bytes, request.image);
    if (file == nullptr) return false;
    Warnings unread;
    const Layout layout = KeepsSubsampling(request.output) ? Layout::kPlanar : Layout::kInterleaved;
    const Result<Picture> picture = ResolvePicture(*file, request.options, layout, unread, request.output);
    if (!picture.ok()) return false;
    if (!picture->region.empty()) model_.Add(LoadOfPart(*file, picture->region, picture->reduce));
    return model_.CpuIsFaster() && IsOnHost(request.output, picture->Describe());
  }

  bool Add(const EncodeRequest& request) {
    if (request.source || !MayBeOnHost(request.input) || !(request.sink || IsHost(request.memory))) return false;
    if (uint64_t{request.picture.width} * request.picture.height > kMostWeighedPixels) return false;
    const Result<EncodeSettings> settings = ResolveSettings(request.picture, request.options, request.input);
    if (!settings.ok()) return false;
    CodingLoad load = LoadOfWhole(settings->header, 0);
    const double lossless = kLosslessBytesPerBit * settings->header.grid.components[0].depth;
    load.bytes = load.samples * (settings->style().reversible ? lossless : kLossyBytesPerSample);
    model_.Add(load);
    // A search for a size codes the blocks again, or finer than it needs.
    if (settings->has_target()) model_.Add(load);
    return model_.CpuIsFaster() && IsOnHost(request.input, settings->picture);
  }

  bool Add(const TranscodeRequest& request) {
    if (!request.sink && !IsHost(request.memory)) return false;
    const ParsedFile* file = Open(request.bytes, request.image);
    if (file == nullptr) return false;
    CodingLoad load = LoadOfWhole(file->header(), static_cast<double>(file->source().size()));
    model_.Add(load);
    load.classic = request.options.coder == Coder::kClassic;
    model_.Add(load);
    return model_.CpuIsFaster();
  }

 private:
  static bool IsHost(Memory memory) { return memory == Memory::kHost || memory == Memory::kPinned; }

  static bool MayBeOnHost(const Surface& surface) {
    const bool in_buffer = surface.memory == Memory::kAuto && surface.buffer.data() != nullptr;
    return !surface.function && IsHost(in_buffer ? Access::AllocationOf(surface.buffer)->memory() : surface.memory);
  }

  bool IsOnHost(const Surface& surface, const PictureInfo& picture) {
    return ResolveSurface(surface, picture, engine_, locator_).ok();
  }

  // Gives null unless the file lies in the host's reach, and opens. The file lasts until the next call.
  const ParsedFile* Open(Bytes bytes, const std::optional<Image>& image) {
    const Result<const ParsedFile*> kept = FileOfRequest(bytes, image);
    if (!kept.ok() || bytes.size() > kMostWeighedBytes) return nullptr;
    const Bytes memory = *kept != nullptr ? (*kept)->source().memory() : bytes;
    if (!memory.empty()) {
      const Result<MemoryRange> range = locator_.LocateForHost(memory.data());
      if (!range.ok() || range->memory == Memory::kDevice) return nullptr;
    }
    if (*kept != nullptr) return *kept;
    return own_file_.emplace(Source(bytes), engine_.limits()).Open(nullptr).ok() ? &*own_file_ : nullptr;
  }

  const Engine& engine_;
  Locator locator_;
  LatencyModel model_;
  std::optional<ParsedFile> own_file_;
};

// Weighing stops as soon as the CPU falls behind, so a batch that goes to the GPU pays for few headers.
template <class Request>
bool SuitsCpu(const Engine& engine, std::span<const Request> requests, const BatchOptions& options) {
  if (engine.cpu_twin() == nullptr || !options.allow_cpu.value_or(engine.allows_cpu())) return false;
  if (requests.empty() || requests.size() > kMostWeighedRequests || !engine.CheckProcess().ok()) return false;
  Weigher weigher(engine);
  if (!std::ranges::all_of(requests, [&](const Request& request) { return weigher.Add(request); })) return false;
  const auto spare = static_cast<double>(engine.executor().pools().Spare(Memory::kHost));
  return weigher.model().samples() * kHostBytesPerSample <= spare && engine.Admit(options.stream).ok();
}

template <class Request>
std::shared_ptr<Engine> RouteAny(const std::shared_ptr<Engine>& engine, std::span<const Request> requests,
                                 const BatchOptions& options) {
  return SuitsCpu(*engine, requests, options) ? std::shared_ptr<Engine>(engine, engine->cpu_twin()) : engine;
}

}  // namespace

std::shared_ptr<Engine> Route(const std::shared_ptr<Engine>& engine, std::span<const DecodeRequest> requests,
                              const BatchOptions& options) {
  return RouteAny(engine, requests, options);
}

std::shared_ptr<Engine> Route(const std::shared_ptr<Engine>& engine, std::span<const EncodeRequest> requests,
                              const BatchOptions& options) {
  return RouteAny(engine, requests, options);
}

std::shared_ptr<Engine> Route(const std::shared_ptr<Engine>& engine, std::span<const TranscodeRequest> requests,
                              const BatchOptions& options) {
  return RouteAny(engine, requests, options);
}

}  // namespace j2k
