#include "bench/nvjpeg2k/encoder.h"

#include <algorithm>
#include <cmath>

#include "bench/measure.h"

namespace j2k::bench::nv {
namespace {

constexpr double kQFactor = 90;

// All that the parameters depend on.
std::vector<uint32_t> ShapeOf(const DecodedImage& image) {
  std::vector<uint32_t> shape = {static_cast<uint32_t>(image.surface.layout)};
  for (const ChannelInfo& channel : image.picture.channels) {
    shape.insert(shape.end(), {channel.width, channel.height, channel.depth, channel.is_signed ? 1U : 0U});
  }
  return shape;
}

nvjpeg2kColorSpace_t ColorSpaceOf(const PictureInfo& picture) {
  if (picture.channels.size() < 3) return NVJPEG2K_COLORSPACE_GRAY;
  const ChannelInfo& second = picture.channels[1];
  return second.dx * second.dy == 1 ? NVJPEG2K_COLORSPACE_SRGB : NVJPEG2K_COLORSPACE_SYCC;
}

}  // namespace

Encoder::Encoder(const Workload& workload, bool verify)
    : Codec(workload),
      workload_(workload),
      context_(Take(Context::Create({.backend = Backend::kCuda}))),
      planar_(context_, workload, Layout::kPlanar) {
  context_.Trim();
  J2K_REQUIRE(nvjpeg2kEncoderCreateSimple, &handle_);
  Survey(verify);
}

void Encoder::Survey(bool verify) {
  std::vector<std::vector<uint8_t>> codestreams;
  for (size_t file = 0; file < files().size(); ++file) {
    RunAlone({}, file);
    const Slot& slot = slots_[0];
    total_bytes_ += slot.length;
    most_bytes_ = std::max(most_bytes_, slot.length);
    if (verify) codestreams.emplace_back(slot.room.data(), slot.room.data() + slot.length);
  }
  try {
    if (verify) distortions_ = planar_.CompareAll(std::vector<Bytes>(codestreams.begin(), codestreams.end()));
  } catch (const NoReference&) {
    distortions_.clear();  // CheckFirst() meets the same failure, and reports it.
  }
}

void Encoder::AddFacts(PeerFigures& figures) const {
  figures.bits_per_sample = 8 * static_cast<double>(total_bytes_) / static_cast<double>(planar_.samples());
  if (const double psnr = Total(distortions_).Psnr(); std::isfinite(psnr)) figures.psnr_db = psnr;
}

void Encoder::Prepare(const Setup& setup) {
  if (setup.call == Call::kInterleaved && !interleaved_) {
    interleaved_.emplace(context_, workload_, Layout::kInterleaved);
    context_.Trim();
  }
  while (slots_.size() < setup.threads * setup.states) {
    Slot slot;
    J2K_REQUIRE(nvjpeg2kEncodeStateCreate, handle_, &slot.state);
    J2K_REQUIRE(cudaStreamCreateWithFlags, &slot.stream, cudaStreamNonBlocking);
    slots_.push_back(std::move(slot));
  }
}

void Encoder::Configure(Slot& slot, const DecodedImage& image) const {
  std::vector<uint32_t> shape = ShapeOf(image);
  if (shape == slot.shape) return;
  slot.shape.clear();
  if (slot.parameters != nullptr) J2K_REQUIRE(nvjpeg2kEncodeParamsDestroy, std::exchange(slot.parameters, nullptr));
  J2K_REQUIRE(nvjpeg2kEncodeParamsCreate, &slot.parameters);

  const PictureInfo& picture = image.picture;
  std::vector<nvjpeg2kImageComponentInfo_t>& components = slot.components;
  components.clear();
  for (const ChannelInfo& channel : picture.channels) {
    components.push_back({.component_width = channel.width,
                          .component_height = channel.height,
                          .precision = static_cast<uint8_t>(channel.depth),
                          .sgn = static_cast<uint8_t>(channel.is_signed)});
  }
  nvjpeg2kEncodeConfig_t config{};
  config.stream_type = NVJPEG2K_STREAM_J2K;
  config.color_space = ColorSpaceOf(picture);
  config.image_width = picture.width;
  config.image_height = picture.height;
  config.num_components = static_cast<uint32_t>(components.size());
  config.image_comp_info = components.data();
  config.prog_order = NVJPEG2K_LRCP;
  config.num_layers = 1;
  config.mct_mode = config.color_space == NVJPEG2K_COLORSPACE_SRGB ? 1 : 0;
  config.num_resolutions = kEncodeLevels + 1;
  config.code_block_w = kEncodeBlockSide;
  config.code_block_h = kEncodeBlockSide;
  if (planar_.coder() == Coder::kHt) {
    config.rsiz = NVJPEG2K_RSIZ_HT;
    config.encode_modes = NVJPEG2K_MODE_HT;
  }
  config.irreversible = planar_.lossless() ? 0 : 1;
  J2K_REQUIRE(nvjpeg2kEncodeParamsSetEncodeConfig, slot.parameters, &config);
  if (!planar_.lossless()) {
    J2K_REQUIRE(nvjpeg2kEncodeParamsSpecifyQuality, slot.parameters, NVJPEG2K_QUALITY_TYPE_Q_FACTOR, kQFactor);
  }
  if (image.surface.layout == Layout::kInterleaved) {
    J2K_REQUIRE(nvjpeg2kEncodeParamsSetInputFormat, slot.parameters, NVJPEG2K_FORMAT_INTERLEAVED);
  }
  slot.shape = std::move(shape);
}

// Waits for the length, and queues the copy. After the survey, a slot's first room is enough for any picture.
void Encoder::Retrieve(Slot& slot) const {
  if (!std::exchange(slot.pending, false)) return;
  J2K_REQUIRE(nvjpeg2kEncodeRetrieveBitstream, handle_, slot.state, nullptr, &slot.length, slot.stream);
  if (const size_t needed = std::max(slot.length, most_bytes_); needed > slot.room.size()) {
    J2K_REQUIRE(cudaFreeHost, std::exchange(slot.room, {}).data());
    const size_t size = needed + (needed / 8);
    void* room = nullptr;
    J2K_REQUIRE(cudaHostAlloc, &room, size, cudaHostAllocDefault);
    slot.room = {static_cast<uint8_t*>(room), size};
  }
  J2K_REQUIRE(nvjpeg2kEncodeRetrieveBitstream, handle_, slot.state, slot.room.data(), &slot.length, slot.stream);
}

// Half of a thread's states are encoding while the others copy out.
void Encoder::Start(const Setup& setup, size_t thread, size_t turn, size_t file) {
  const std::span<Slot> slots = std::span(slots_).subspan(thread * setup.states, setup.states);
  const DecodedImage& image = (setup.call == Call::kInterleaved ? *interleaved_ : planar_).images()[file];
  Slot& slot = slots[turn % slots.size()];
  J2K_REQUIRE(cudaStreamSynchronize, slot.stream);
  Configure(slot, image);
  Pixels pixels(image.surface, image.picture.channels.size());
  J2K_REQUIRE(nvjpeg2kEncode, handle_, slot.state, slot.parameters, pixels.get(), slot.stream);
  slot.file = file;
  slot.pending = true;
  Retrieve(slots[(turn + slots.size() - (slots.size() / 2)) % slots.size()]);
}

void Encoder::Finish(const Setup& setup, size_t thread) {
  const std::span<Slot> slots = std::span(slots_).subspan(thread * setup.states, setup.states);
  for (Slot& slot : slots) Retrieve(slot);
  for (const Slot& slot : slots) J2K_REQUIRE(cudaStreamSynchronize, slot.stream);
}

void Encoder::ClearFirst() { std::ranges::fill(slots_.at(0).room, 0); }

std::string Encoder::CheckFirst(Call /*call*/) const {
  const Slot& slot = slots_.at(0);
  const Distortion timed = planar_.Compare(slot.file, slot.room.first(slot.length), HostThreads());
  if (distortions_.empty()) throw NoReference("OpenJPEG cannot read all of the codestreams");
  if (planar_.lossless()) {
    const int64_t peak = std::max(timed.peak, Total(distortions_).peak);
    return peak == 0 ? "" : "OpenJPEG decodes it with errors of up to " + std::to_string(peak);
  }
  return timed.Psnr() >= distortions_[slot.file].Psnr() - 0.01 ? "" : "a picture is worse than when encoded alone";
}

}  // namespace j2k::bench::nv
