// nvJPEG2000's decoder, from codestreams in pinned memory to pixels on the device.
#pragma once

#include <span>
#include <vector>

#include "bench/nvjpeg2k/codec.h"

namespace j2k::bench::nv {

class Decoder final : public Codec {
 public:
  explicit Decoder(const Workload& workload);

  void ClearFirst() override;
  [[nodiscard]] std::string CheckFirst(Call call) const override;

 private:
  // One decode in flight.
  struct Slot {
    nvjpeg2kDecodeState_t state = nullptr;
    nvjpeg2kStream_t parsed = nullptr;
    nvjpeg2kDecodeParams_t interleaved = nullptr;
    cudaStream_t stream = nullptr;
    void* pixels = nullptr;
    const File* file = nullptr;  // The last that went into `pixels`.
  };

  void Prepare(const Setup& setup) override;
  void Start(const Setup& setup, size_t thread, size_t turn, size_t number) override;
  void Finish(const Setup& setup, size_t thread) override;

  [[nodiscard]] Slot CreateSlot() const;
  void Parse(Slot& slot, const File& file) const;
  void StartTiles(std::span<Slot> slots, const File& file) const;
  static void Wait(std::span<const Slot> slots);

  nvjpeg2kHandle_t handle_ = nullptr;
  size_t pixels_size_ = 0;  // Holds any file in either layout.
  std::vector<Slot> slots_;
};

}  // namespace j2k::bench::nv
