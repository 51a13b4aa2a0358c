#include "bench/decode.h"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <tuple>

#include "bench/pipeline.h"

namespace j2k::bench {
namespace {

constexpr uint32_t kRegionSide = 512;

// After the warm-up the pixels are scrambled, so that those which are verified come from the timed part.
template <class Request>
OwnFigures MeasureSteadyState(const Context& context, std::span<const Outputs> batches,
                              const std::vector<std::vector<Request>>& requests, double batch_gsamples,
                              const Method& method) {
  Pipeline<Request> pipeline(context, {requests.begin(), requests.end()});
  pipeline.WarmUp(method);
  for (const Outputs& batch : batches) {
    if (method.verify) batch.Scramble();
  }
  return pipeline.MeasureSteadyState(batch_gsamples, method);
}

bool CanBeStacked(std::span<const Item> items) {
  const auto shape = [](const PictureInfo& p) { return std::tuple(p.width, p.height, p.channels.size(), p.type); };
  return std::ranges::all_of(items, [&](const Item& item) { return shape(item.picture) == shape(items[0].picture); });
}

Region CentralRegion(const ImageInfo& info) {
  const uint32_t width = std::min(info.width, kRegionSide);
  const uint32_t height = std::min(info.height, kRegionSide);
  return {.x = (info.width - width) / 2, .y = (info.height - height) / 2, .width = width, .height = height};
}

}  // namespace

double MeasureBus(const Context& context) {
  constexpr size_t kSize = size_t{128} << 20;
  const Buffer from = Take(context.Allocate(Memory::kPinned, kSize));
  const Buffer to = Take(context.Allocate(Memory::kDevice, kSize));
  return kSize / kGiga / MedianDuration(0.05, 3, [&](size_t) { Check(context.Copy(to.data(), from.data(), kSize)); });
}

DecodeBench::DecodeBench(const Context& owner, const Workload& workload, Method method,
                         std::optional<double> bus_gb_per_s)
    : owner_(owner), method_(std::move(method)), bus_gb_per_s_(bus_gb_per_s) {
  const size_t size = workload.TotalSize();
  pinned_ = Take(owner.Allocate(Memory::kPinned, size));
  for (const Bytes file : workload.Load({pinned_.data(), size})) {
    const std::string name = workload.files[items_.size()].filename();
    const Result<Image> image = Image::Open(file);
    if (!image.ok()) throw std::runtime_error(name + ": " + image.status().message());
    items_.push_back({.name = name, .file = file, .image = *image, .options = {}, .picture = {}});
  }
}

std::vector<Variant> DecodeBench::Variants() const {
  const auto all = [&](auto holds) {
    return std::ranges::all_of(items_, [&](const Item& item) { return holds(item.image.info()); });
  };
  std::vector<Variant> variants;
  if (owner_.backend() == Backend::kCuda) {
    variants.push_back({.name = "pageable-input", .pageable_input = true});
    variants.push_back({.name = "pinned-output", .output = Memory::kPinned});
    variants.push_back({.name = "host-output", .output = Memory::kHost});
  }
  variants.push_back({.name = "resident", .kept_images = true, .resident = true});
  if (all([](const ImageInfo& info) { return info.components[0].levels > 0; })) {
    variants.push_back({.name = "reduce-1", .reduce = 1});
  }
  if (all([](const ImageInfo& info) { return std::max(info.width, info.height) > kRegionSide; })) {
    variants.push_back({.name = "region", .region = true});
    variants.push_back({.name = "region-kept", .region = true, .kept_images = true});
  }
  for (const Conversion& conversion : Conversions()) {
    if (all([&](const ImageInfo& info) { return conversion.suits(info, owner_.backend()); }))
      variants.push_back({.name = conversion.name, .conversion = &conversion});
  }
  for (size_t files = 1; files < items_.size(); files *= 10) {
    variants.push_back({.name = "batch-" + std::to_string(files), .files = files});
  }
  return variants;
}

std::vector<Item> DecodeBench::ItemsFor(const Variant& variant, std::vector<uint8_t>& pageable) const {
  std::vector<Item> items(items_.data(), items_.data() + std::min(variant.files, items_.size()));
  if (variant.pageable_input) pageable.assign(pinned_.data(), pinned_.data() + pinned_.size());
  for (Item& item : items) {
    if (variant.pageable_input) item.file = {&pageable[item.file.data() - pinned_.data()], item.file.size()};
    if (variant.region) item.options.region = CentralRegion(item.image.info());
    item.options.reduce = variant.reduce;
    item.conversion = variant.conversion;
    item.picture = Take(Describe(item.image, item.options));
  }
  return items;
}

void DecodeBench::Measure(const Variant& variant, bool timings, Row& row) const {
  std::vector<uint8_t> pageable;
  std::vector<Item> items = ItemsFor(variant, pageable);
  const Context context = Take(Context::Create({.backend = owner_.backend(), .threads = method_.threads}));
  std::vector<Result<Image>> stored;
  if (variant.resident) {
    stored = Take(context.MakeResident(items.size(), [&](size_t i) { return items[i].image; }));
    uint64_t bytes = 0;
    for (size_t i = 0; i < items.size(); ++i) bytes += (items[i].image = Take(stored[i])).resident_bytes();
    std::ostringstream note;
    note << "the store takes " << std::fixed << std::setprecision(3)
         << static_cast<double>(bytes) / static_cast<double>(pinned_.size()) << " times the files' bytes";
    row.notes.push_back(note.str());
  }

  const auto one_by_one = [](const Outputs& batch) {
    return std::vector(batch.requests().begin(), batch.requests().end());
  };
  const auto stacked = [&](const Outputs& batch) {
    std::vector<StackedRequest> requests;
    requests.reserve(items.size());
    for (uint32_t i = 0; i < items.size(); ++i)
      requests.push_back({stored, i, &batch.requests()[i].output, batch.step()});
    return requests;
  };
  if (variant.resident && CanBeStacked(items)) {
    MeasureWith<StackedRequest>(context, items, variant, timings, stacked, row);
  } else {
    MeasureWith<DecodeRequest>(context, items, variant, timings, one_by_one, row);
  }
}

template <class Request>
void DecodeBench::MeasureWith(const Context& context, std::span<const Item> items, const Variant& variant, bool timings,
                              const std::function<std::vector<Request>(const Outputs&)>& requests_of, Row& row) const {
  row.files = items.size();
  double gsamples = 0;
  double gigabytes = 0;
  for (const Item& item : items) {
    gsamples += static_cast<double>(SampleCount(item.picture)) / kGiga;
    gigabytes += static_cast<double>(item.file.size()) / kGiga;
  }

  // Each depth has outputs of its own, so that those of the best are still there to be verified.
  Surface kind = variant.conversion != nullptr ? variant.conversion->make_surface(context) : Surface();
  kind.memory = variant.output;
  OwnFigures best;
  std::vector<Outputs> best_batches;
  for (const uint32_t depth : method_.in_flight) {
    std::vector<Outputs> batches;
    std::vector<std::vector<Request>> requests;
    batches.reserve(depth);
    while (batches.size() < depth)
      requests.push_back(requests_of(batches.emplace_back(owner_, items, kind, variant.kept_images)));
    const OwnFigures figures = MeasureSteadyState(context, batches, requests, gsamples, method_);
    if (figures.rate.median <= best.rate.median) continue;
    best = figures;
    best_batches = std::move(batches);
  }
  if (method_.verify) {
    const Verdict verdict = Verify(items, best_batches);
    row.verified = verdict.verified;
    row.failed = verdict.wrong;
    if (!verdict.verified) row.notes.push_back(verdict.note);
  }

  const std::vector<Request> own_requests = requests_of(best_batches.at(0));
  const std::span<const Request> requests = own_requests;
  const BatchReport report = MeasureAlone(context, requests, gsamples, method_, best);
  best.bits_per_sample = 8 * gigabytes / gsamples;
  if (bus_gb_per_s_) {
    // Job tables earn no credit, and nor do the bytes that a partial decode leaves behind.
    const double needed = std::min(gigabytes, static_cast<double>(report.bytes_uploaded) / kGiga);
    best.bus_share = needed / gsamples * best.rate.median / *bus_gb_per_s_;
  }
  row.own = best;
  if (timings) row.timings = Timings(context, requests);
}

}  // namespace j2k::bench
