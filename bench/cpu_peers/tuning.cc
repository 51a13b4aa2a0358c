// Times OpenJPH on HT workloads and OpenJPEG on the others, with a picture for each thread.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cmath>

#include "bench/cpu_peers/codec.h"
#include "bench/peer.h"
#include "bench/sources.h"

namespace j2k::bench {
namespace {

constexpr double kSoughtMismatch = 0.01;
constexpr int kMostSearchSteps = 14;

class CpuPeer {
 public:
  CpuPeer(const Workload& workload, Operation operation, const Method& method)
      : method_(method),
        encodes_(operation == Operation::kEncode),
        threads_(method.threads != 0 ? method.threads : HostThreads()),
        bytes_(workload.TotalSize()),
        files_(workload.Load(bytes_)),
        sources_(Take(Context::Create({.backend = Backend::kCpu})), workload, Layout::kPlanar),
        encoded_(files_.size()) {
    const bool ht =
        std::ranges::all_of(files_, [](Bytes f) { return Take(Image::Open(f)).info().coder == Coder::kHt; });
    while (codecs_.size() < threads_) codecs_.push_back(ht ? MakeOpenJph() : MakeOpenJpeg());
  }

  PeerFigures Measure() {
    PeerFigures figures{.rate = {}, .setup = codecs_[0]->name()};
    if (encodes_ && !sources_.lossless()) FindLoss();
    std::vector<double> rates;
    Run(method_.seconds / 8);
    while (rates.size() < method_.runs) rates.push_back(Run(method_.seconds / method_.runs));
    figures.rate = Summarize(rates);
    figures.latency_ms = 1e3 * MedianDuration(method_.seconds / 2, 1, [&](size_t i) { Code(0, i, threads_); });
    if (encodes_) figures.bits_per_sample = BitsPerSample(EncodedSize());
    if (method_.verify) Verify(figures);
    return figures;
  }

 private:
  [[nodiscard]] double BitsPerSample(size_t bytes) const {
    return 8 * static_cast<double>(bytes) / static_cast<double>(sources_.samples());
  }

  [[nodiscard]] size_t EncodedSize() const {
    size_t bytes = 0;
    for (const std::vector<uint8_t>& file : encoded_) bytes += file.size();
    return bytes;
  }

  void Code(size_t worker, size_t turn, size_t threads) {
    const size_t i = turn % files_.size();
    if (!encodes_) return codecs_[worker]->Decode(files_[i], threads, nullptr);
    const Bytes file = codecs_[worker]->Encode(sources_.images()[i], loss_, threads);
    if (turn == i && encoded_[i].empty()) encoded_[i].assign(file.begin(), file.end());
  }

  // Codes every picture, and more until the time is up. Gives Gsample/s, without the wait for the last thread.
  double Run(double seconds) {
    std::atomic<size_t> next = 0;
    std::atomic<double> rate = 0;
    ParallelFor(threads_, threads_, [&](size_t worker) {
      const double start = Now();
      uint64_t samples = 0;
      for (size_t turn = next++; samples == 0 || turn < files_.size() || Now() < start + seconds; turn = next++) {
        Code(worker, turn, 1);
        samples += SampleCount(sources_.images()[turn % files_.size()].picture);
      }
      rate += static_cast<double>(samples) / (Now() - start);
    });
    return rate / 1e9;
  }

  // For the size of the workload's files.
  void FindLoss() {
    const double target = BitsPerSample(bytes_.size());
    loss_ = codecs_[0]->LossFor(target, sources_.images()[0].picture.channels[0].depth);
    if (loss_ != 0) return;
    double fine = 0x1p-14;
    double coarse = 0.5;
    for (int i = 0; i < kMostSearchSteps; ++i) {
      loss_ = std::sqrt(fine * coarse);
      encoded_.assign(files_.size(), {});
      Run(0);
      const double excess = BitsPerSample(EncodedSize()) / target - 1;
      if (std::abs(excess) <= kSoughtMismatch) return;
      (excess > 0 ? fine : coarse) = loss_;
    }
  }

  // The first picture, or all for a PSNR. Our own decoder gave the sources, and its row checks that.
  void Verify(PeerFigures& figures) {
    const DecodedImage& image = sources_.images()[0];
    if (!encodes_) {
      Reference decoded;
      codecs_[0]->Decode(files_[0], threads_, &decoded);
      figures.verified = MeasureDistortion(decoded, image.picture, image.surface).peak <= (sources_.lossless() ? 0 : 1);
      return;
    }
    const std::vector<Bytes> files(encoded_.begin(), sources_.lossless() ? encoded_.begin() + 1 : encoded_.end());
    const Distortion distortion = Total(sources_.CompareAll(files));
    figures.verified = !sources_.lossless() || distortion.peak == 0;
    if (distortion.peak != 0) figures.psnr_db = distortion.Psnr();
  }

  Method method_;
  bool encodes_;
  size_t threads_;
  std::vector<uint8_t> bytes_;
  std::vector<Bytes> files_;
  Sources sources_;
  std::vector<std::vector<uint8_t>> encoded_;      // As the untimed first run left them.
  std::vector<std::unique_ptr<CpuCodec>> codecs_;  // One for each thread.
  double loss_ = 0;
};

template <class Sample>
void Widen(const Plane& plane, size_t y, int32_t* to) {
  std::copy_n(reinterpret_cast<const Sample*>(static_cast<const uint8_t*>(plane.data) + y * plane.pitch), plane.width,
              to);
}

}  // namespace

bool TakesMct(const PictureInfo& picture) {
  const auto alike = [&](const ChannelInfo& c) {
    return c.dx == 1 && c.dy == 1 && c.depth == picture.channels[0].depth;
  };
  return picture.channels.size() >= 3 && std::ranges::all_of(picture.channels, alike);
}

void CopyRow(const Surface& planar, size_t channel, size_t y, int32_t* to) {
  const Plane& plane = planar.planes[channel];
  if (planar.type == SampleType::kU8) return Widen<uint8_t>(plane, y, to);
  if (planar.type == SampleType::kU16) return Widen<uint16_t>(plane, y, to);
  SizeOf(planar.type) == 2 ? Widen<int16_t>(plane, y, to) : Widen<int32_t>(plane, y, to);
}

std::optional<std::string> PeerName() { return std::nullopt; }

void TunePeer(const Workload& workload, Operation operation, const Method& method, const PeerListener& listener) {
  alarm(0);  // They do not hang, and a large workload takes them minutes.
  // They allocate for each picture. This spares them the page faults, as our pools spare us.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  listener.on_best(CpuPeer(workload, operation, method).Measure());
}

}  // namespace j2k::bench
