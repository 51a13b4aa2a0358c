#include "bench/encode.h"

#include <algorithm>
#include <cmath>

#include "bench/pipeline.h"

namespace j2k::bench {
namespace {

// How far a lossy row's size may be from its target, and how close the search tries to come.
constexpr double kAllowedMismatch = 0.03;
constexpr double kSoughtMismatch = 0.004;
constexpr double kAllowedPsnrLoss = 0.2;
constexpr int kMostSearchSteps = 14;

std::vector<Buffer> FilesOf(EncodeTicket& ticket) {
  std::vector<Buffer> files;
  for (const EncodedImage& image : ticket.Wait()) files.push_back(image.bytes);
  return files;
}

// No coefficient is off by more than its step, and no sample by more than 1 for being rounded.
double LowestPsnr(double step, const PictureInfo& picture) {
  const uint32_t depth = std::ranges::min(picture.channels, {}, &ChannelInfo::depth).depth;
  return -20 * std::log10((2 * step) + std::ldexp(1, -static_cast<int>(depth)));
}

}  // namespace

EncodeBench::EncodeBench(const Context& owner, const Workload& workload, Memory input,
                         std::optional<double> bits_per_sample, Method method)
    : backend_(owner.backend()),
      method_(std::move(method)),
      sources_(owner, workload, Layout::kInterleaved, input),
      target_bits_(bits_per_sample.value_or(8.0 * workload.TotalSize() / sources_.samples())) {
  const EncodeOptions options = {.coder = sources_.coder(),
                                 .format = FileFormat::kCodestream,
                                 .levels = kEncodeLevels,
                                 .block = {kEncodeBlockSide, kEncodeBlockSide}};
  for (const DecodedImage& image : sources_.images()) {
    requests_.push_back(
        {.picture = image.picture, .input = image.surface, .options = options, .memory = Memory::kPinned});
    requests_.back().input.buffer = {};  // It is the owner's, and other contexts encode.
  }
  if (!sources_.lossless()) FindStep(owner);
  owner.Trim();
}

double EncodeBench::BitsPerSample(EncodeTicket& ticket) const {
  Finish(ticket, backend_);
  double bytes = 0;
  for (const EncodedImage& image : ticket.Wait()) bytes += static_cast<double>(image.bytes.size());
  return 8 * bytes / static_cast<double>(sources_.samples());
}

// Bisects the step's logarithm, and then takes the finest step that still has the size. On pictures that were lossy
// before, the size does not fall steadily with the step, and several steps have it.
void EncodeBench::FindStep(const Context& context) {
  const auto excess_at = [&](double step) {
    for (EncodeRequest& request : requests_) request.options.step = step;
    EncodeTicket ticket = Take(context.Submit(requests_));
    return (BitsPerSample(ticket) / target_bits_) - 1;
  };
  double fine = 0x1p-16;
  double coarse = 1;
  for (int i = 0; i < kMostSearchSteps; ++i) {
    step_ = std::sqrt(fine * coarse);
    const double excess = excess_at(*step_);
    if (std::abs(excess) <= kSoughtMismatch) break;
    (excess > 0 ? fine : coarse) = *step_;
  }
  double step = *step_;
  for (int i = 0; i < kMostSearchSteps; ++i) {
    step *= 0.98;
    const double excess = excess_at(step);
    if (excess > 2 * kAllowedMismatch) break;
    if (std::abs(excess) <= kAllowedMismatch / 2) step_ = step;
  }
  for (EncodeRequest& request : requests_) request.options.step = step_;
}

double EncodeBench::Verify(std::span<const Bytes> files) const {
  const std::vector<Distortion> all = sources_.CompareAll(files);
  for (size_t i = 0; i < all.size(); ++i) {
    if (step_ ? all[i].Psnr() >= LowestPsnr(*step_, requests_[i].picture) : all[i].peak == 0) continue;
    throw std::runtime_error("OpenJPEG decodes picture " + std::to_string(i) + " with errors of up to " +
                             std::to_string(all[i].peak));
  }
  return Total(all).Psnr();
}

void EncodeBench::VerifyAll(std::span<const std::vector<Buffer>> batches, OwnFigures& figures, Row& row) const {
  std::vector<Bytes> checked;
  try {
    for (const std::vector<Buffer>& batch : batches) {
      std::vector<Bytes> files;
      files.reserve(batch.size());
      for (const Buffer& file : batch) files.emplace_back(file.data(), file.size());
      if (std::ranges::equal(files, checked, std::ranges::equal)) continue;
      const double psnr = Verify(files);
      if (std::isfinite(psnr)) figures.psnr_db = psnr;
      checked = std::move(files);
    }
    row.verified = true;
  } catch (const NoReference& failure) {
    row.notes.push_back(std::string("not verified: ") + failure.what());
  }
}

void EncodeBench::Measure(bool timings, std::optional<double> bus_gb_per_s, Row& row) const {
  const std::span<const EncodeRequest> requests = requests_;
  const double gsamples = static_cast<double>(sources_.samples()) / kGiga;
  const Context context = Take(Context::Create({.backend = backend_, .threads = method_.threads}));
  OwnFigures best;
  std::vector<std::vector<Buffer>> best_files;
  for (const uint32_t depth : method_.in_flight) {
    Pipeline<EncodeRequest> pipeline(context, {depth, requests});
    pipeline.WarmUp(method_);
    const OwnFigures figures = pipeline.MeasureSteadyState(gsamples, method_);
    if (figures.rate.median <= best.rate.median) continue;
    best = figures;
    best.bits_per_sample = BitsPerSample(pipeline.last_round().front());
    best_files.clear();
    for (EncodeTicket& ticket : pipeline.last_round()) best_files.push_back(FilesOf(ticket));
  }
  if (method_.verify) VerifyAll(best_files, best, row);
  best_files.clear();

  MeasureAlone(context, requests, gsamples, method_, best);
  if (bus_gb_per_s) best.bus_share = best.bits_per_sample / 8 * best.rate.median / *bus_gb_per_s;
  if (step_ && std::abs((best.bits_per_sample / target_bits_) - 1) > kAllowedMismatch) {
    row.notes.push_back("no step comes within 3% of " + std::to_string(target_bits_) + " bit/sample");
  }
  if (row.peer && row.peer->psnr_db && best.psnr_db && *best.psnr_db < *row.peer->psnr_db - kAllowedPsnrLoss)
    row.notes.emplace_back("the PSNR is more than 0.2 dB below the peer's");
  row.own = best;
  if (timings) row.timings = Timings(context, requests);
}

}  // namespace j2k::bench
