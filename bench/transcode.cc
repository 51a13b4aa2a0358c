#include "bench/transcode.h"

#include <algorithm>

#include "bench/pipeline.h"
#include "bench/pixels.h"

namespace j2k::bench {
namespace {

// All the batches must have the same files, and the reference must decode each as it does its source.
void Verify(std::span<const TranscodeRequest> requests, std::deque<TranscodeTicket>& batches, Row& row) {
  std::vector<const TranscodedImage*> results;
  results.reserve(batches.size());
  for (TranscodeTicket& batch : batches) results.push_back(batch.Wait().data());
  try {
    CheckOnAllCores(requests.size(), [&](size_t i, size_t threads) {
      const auto file_of = [&](const TranscodedImage* batch) {
        return Bytes(batch[i].bytes.data(), batch[i].bytes.size());
      };
      const Bytes file = file_of(results.front());
      if (!std::ranges::all_of(results, [&](const auto* batch) { return std::ranges::equal(file_of(batch), file); }) ||
          !std::ranges::equal(DecodeReference(file, {}, threads), DecodeReference(requests[i].bytes, {}, threads), {},
                              &ReferenceChannel::samples, &ReferenceChannel::samples)) {
        throw std::runtime_error("picture " + std::to_string(i) + " does not keep its pixels");
      }
    });
    row.verified = true;
  } catch (const NoReference& failure) {
    row.notes.push_back(std::string("not verified: ") + failure.what());
  }
}

}  // namespace

void MeasureTranscode(const Context& owner, const Workload& workload, Memory input, const Method& method, bool timings,
                      std::optional<double> bus_gb_per_s, Row& row) {
  const Buffer files = Take(owner.Allocate(input, workload.TotalSize()));
  std::vector<TranscodeRequest> all;
  double gsamples = 0;
  for (const Bytes file : workload.Load({files.data(), files.size()})) {
    const ImageInfo info = Take(Image::Open(file)).info();
    for (const ComponentInfo& c : info.components) gsamples += static_cast<double>(c.width) * c.height / kGiga;
    all.push_back({file, {.coder = info.coder == Coder::kHt ? Coder::kClassic : Coder::kHt}, Memory::kPinned});
  }
  const std::span<const TranscodeRequest> requests = all;
  const Context context = Take(Context::Create({.backend = owner.backend(), .threads = method.threads}));
  OwnFigures best;
  std::deque<TranscodeTicket> best_batches;
  for (const uint32_t depth : method.in_flight) {
    Pipeline<TranscodeRequest> pipeline(context, {depth, requests});
    pipeline.WarmUp(method);
    const OwnFigures figures = pipeline.MeasureSteadyState(gsamples, method);
    if (figures.rate.median <= best.rate.median) continue;
    best = figures;
    best_batches = std::move(pipeline.last_round());
  }
  for (const TranscodedImage& image : best_batches.front().Wait())
    best.bits_per_sample += 8 * static_cast<double>(image.bytes.size()) / kGiga / gsamples;
  if (method.verify) Verify(requests, best_batches, row);
  best_batches.clear();

  MeasureAlone(context, requests, gsamples, method, best);
  if (bus_gb_per_s) best.bus_share = best.bits_per_sample / 8 * best.rate.median / *bus_gb_per_s;
  row.own = best;
  if (timings) row.timings = Timings(context, requests);
}

}  // namespace j2k::bench
