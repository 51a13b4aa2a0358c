// nvJPEG2000 driven from several threads, each with several states and streams.
#pragma once

#include <cuda_runtime_api.h>
#include <nvjpeg2k.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "bench/workload.h"
#include "j2k/j2k.hpp"

namespace j2k::bench::nv {

enum class Call : uint8_t { kPlanar, kInterleaved, kTiles };

struct Setup {
  Call call = Call::kPlanar;
  size_t threads = 1;
  size_t states = 1;  // In each thread.

  bool operator==(const Setup&) const = default;
};

struct File {
  Bytes bytes;
  ImageInfo info;
  PictureInfo picture;  // Of the codestream's components.
};

// The pixels of a decode, on the host.
struct Download {
  const File* file = nullptr;
  std::vector<uint8_t> bytes;
  Surface surface;
};

// A decoder lasts as long as its process, which frees everything sooner than the library's own calls would.
class Decoder {
 public:
  explicit Decoder(const Workload& workload);

  [[nodiscard]] const std::vector<File>& files() const { return files_; }
  // How many whole pictures may be in flight at once.
  [[nodiscard]] size_t max_pictures() const { return max_pictures_; }

  // Parses and decodes file after file for about `seconds`, and at least once on every state. Gives Gsample/s.
  double Run(const Setup& setup, double seconds);
  // Parses and decodes one file on this thread, and waits for it.
  void DecodeAlone(const Setup& setup, size_t file);

  // Clears, and fetches, the pixels that the first state decodes into.
  void ClearFirst();
  [[nodiscard]] Download DownloadFirst(Call call) const;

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

  [[nodiscard]] Slot CreateSlot() const;
  void Prepare(const Setup& setup);
  void Parse(Slot& slot, const File& file) const;
  // Starts a thread's decode number `turn`.
  void Start(Call call, std::span<Slot> slots, size_t turn, const File& file) const;
  void StartTiles(std::span<Slot> slots, const File& file) const;
  static void Wait(std::span<const Slot> slots);

  int device_ = 0;
  nvjpeg2kHandle_t handle_ = nullptr;
  std::vector<File> files_;
  size_t pixels_size_ = 0;  // Holds any file in either layout.
  size_t max_pictures_ = 0;
  // A setup uses the first so many, so that its streams fall on different hardware queues.
  std::vector<Slot> slots_;
};

}  // namespace j2k::bench::nv
