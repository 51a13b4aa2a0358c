// A batch with its own place for the pixels.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bench/conversions.h"
#include "bench/workload.h"
#include "j2k/j2k.hpp"

namespace j2k::bench {

// One file as it is to be decoded.
struct Item {
  std::string name;
  Bytes file;
  Image image;
  DecodeOptions options;
  PictureInfo picture;
  const Conversion* conversion = nullptr;
};

// Packed pictures, one after another in one buffer.
class Outputs {
 public:
  // The memory comes from `owner`. With `kept_images` the requests carry the parsed Image, and not the bytes.
  Outputs(const Context& owner, std::span<const Item> items, const Surface& kind, bool kept_images);

  [[nodiscard]] std::span<const DecodeRequest> requests() const { return requests_; }

  // The bytes from the first picture to the second.
  [[nodiscard]] size_t step() const;
  // Overwrites every pixel, so that none is left from an earlier decode.
  void Scramble() const;
  [[nodiscard]] std::vector<uint8_t> Download(size_t item) const;

 private:
  Context owner_;
  Buffer buffer_;
  std::vector<DecodeRequest> requests_;
  std::vector<size_t> sizes_;
};

struct Verdict {
  bool verified = false;
  bool wrong = false;  // As against right, or not comparable.
  std::string note{};
};

// Holds every picture of every batch to the reference decoder.
Verdict Verify(std::span<const Item> items, std::span<const Outputs> batches);

}  // namespace j2k::bench
