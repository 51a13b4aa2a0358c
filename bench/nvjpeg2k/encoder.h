// nvJPEG2000's HT encoder, from pixels on the device to codestreams in pinned memory.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bench/nvjpeg2k/codec.h"
#include "bench/sources.h"

namespace j2k::bench::nv {

class Encoder final : public Codec {
 public:
  // Encodes every picture once, for its size and, with `verify`, its distortion.
  Encoder(const Workload& workload, bool verify);

  void AddFacts(PeerFigures& figures) const override;
  void ClearFirst() override;
  [[nodiscard]] std::string CheckFirst(Call call) const override;

 private:
  // One encode in flight.
  struct Slot {
    nvjpeg2kEncodeState_t state = nullptr;
    cudaStream_t stream = nullptr;
    nvjpeg2kEncodeParams_t parameters = nullptr;
    std::vector<uint32_t> shape{};  // What `parameters` are for.
    std::vector<nvjpeg2kImageComponentInfo_t> components{};
    size_t file = 0;            // The last that was started.
    bool pending = false;       // Its codestream has not been asked for.
    std::span<uint8_t> room{};  // Pinned.
    size_t length = 0;
  };

  void Prepare(const Setup& setup) override;
  void Start(const Setup& setup, size_t thread, size_t turn, size_t file) override;
  void Finish(const Setup& setup, size_t thread) override;

  void Survey(bool verify);
  void Configure(Slot& slot, const DecodedImage& image) const;
  void Retrieve(Slot& slot) const;

  Workload workload_;
  Context context_;  // Ours, which supplies the pixels.
  Sources planar_;
  std::optional<Sources> interleaved_;
  nvjpeg2kEncoder_t handle_ = nullptr;
  std::vector<Slot> slots_;
  // From the survey.
  uint64_t total_bytes_ = 0;
  size_t most_bytes_ = 0;
  std::vector<Distortion> distortions_;
};

}  // namespace j2k::bench::nv
