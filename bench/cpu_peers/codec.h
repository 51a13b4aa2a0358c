// A CPU codec as the benchmark times it: from memory to the library's own lines or planes of int32_t, and back.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/pixels.h"
#include "bench/workload.h"

namespace j2k::bench {

// One thread uses it at a time. It keeps what the library lets a caller keep between pictures. Failures are thrown.
class CpuCodec {
 public:
  CpuCodec() = default;
  CpuCodec(const CpuCodec&) = delete;
  CpuCodec& operator=(const CpuCodec&) = delete;
  virtual ~CpuCodec() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  // Copies the samples out only if there is a `kept`. `threads` are the library's own, if it has any.
  virtual void Decode(Bytes file, size_t threads, Reference* kept) = 0;
  // `image` is planar. A `loss` of 0 is lossless, and the file shrinks as it rises to 1. The bytes last until the next
  // call.
  virtual Bytes Encode(const DecodedImage& image, double loss, size_t threads) = 0;
  // The loss that gives this size, if the library can aim at one; else 0.
  [[nodiscard]] virtual double LossFor(double /*bits_per_sample*/, uint32_t /*depth*/) const { return 0; }
};

std::unique_ptr<CpuCodec> MakeOpenJph();
std::unique_ptr<CpuCodec> MakeOpenJpeg();

bool TakesMct(const PictureInfo& picture);
void CopyRow(const Surface& planar, size_t channel, size_t y, int32_t* to);

}  // namespace j2k::bench
