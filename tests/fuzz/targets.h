// The fuzzers' entry points, which libFuzzer drives and the tests replay. Each throws if a promise is broken.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "j2k/j2k.hpp"

namespace j2k::fuzz {

using Input = std::span<const uint8_t>;
using Seeds = std::vector<std::vector<uint8_t>>;

// These take a file, and then kKnobBytes that choose the options.
inline constexpr size_t kKnobBytes = 24;
void Headers(Input input);
void DecodeOnCpu(Input input);
void DecodeWithCuda(Input input);
// Takes only knobs.
void Encode(Input input);
// Takes a PNG, TIFF, PNM, PAM or PGX file.
void ReadPicture(Input input);
// These take a container, and pass over one of another format.
void WalkDicom(Input input);
void WalkMxf(Input input);
void WalkTiff(Input input);
void WalkFrames(Input input);

Seeds StreamSeeds(uint32_t count);
Seeds KnobSeeds(uint32_t count);
Seeds PictureSeeds(uint32_t count);
Seeds DicomSeeds(uint32_t count);
Seeds MxfSeeds(uint32_t count);
Seeds TiffSeeds(uint32_t count);
Seeds FramesSeeds(uint32_t count);

struct Target {
  std::string_view name;
  void (*run)(Input);
  Seeds (*seeds)(uint32_t count);
};

inline constexpr std::array<Target, 9> kTargets = {{{"headers", Headers, StreamSeeds},
                                                    {"cpu", DecodeOnCpu, StreamSeeds},
                                                    {"cuda", DecodeWithCuda, StreamSeeds},
                                                    {"encode", Encode, KnobSeeds},
                                                    {"pictures", ReadPicture, PictureSeeds},
                                                    {"dicom", WalkDicom, DicomSeeds},
                                                    {"mxf", WalkMxf, MxfSeeds},
                                                    {"tiff", WalkTiff, TiffSeeds},
                                                    {"frames", WalkFrames, FramesSeeds}}};

// Turns bytes into choices. Zeros, and whatever lies past the end, choose the plainest.
class Knobs {
 public:
  explicit Knobs(Input bytes) : rest_(bytes) {}

  uint32_t Byte() {
    if (rest_.empty()) return 0;
    const uint8_t byte = rest_.front();
    rest_ = rest_.subspan(1);
    return byte;
  }
  uint32_t Below(uint32_t count) { return Byte() % count; }
  // True for one byte in `count`.
  bool OneIn(uint32_t count) { return Below(count) == count - 1; }
  // Mostly below `usual`, and now and then anything.
  uint32_t Wild(uint32_t usual) {
    const uint32_t byte = Byte();
    if (byte < 250) return byte % usual;
    return byte < 253 ? (1U << Below(32)) - Below(2) : 0U - Byte();
  }
  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

 private:
  Input rest_;
};

inline void Expect(bool holds, std::string_view promise, const Status& status = {}) {
  if (!holds) throw std::logic_error(std::string(promise) + " [" + status.message() + "]");
}

// Any status will do that blames the input, and says why.
inline void ExpectClean(const Status& status) {
  Expect(status.code() != StatusCode::kInternal && status.code() != StatusCode::kDeviceError &&
             status.ok() == status.message().empty(),
         "a failure blames the input", status);
}

// Limits this low keep each run short.
inline constexpr Limits kLimits = {.max_samples = 1 << 16,
                                   .max_tile_components = 256,
                                   .max_blocks = 1 << 12,
                                   .max_precincts = 1 << 12,
                                   .max_packets = 1 << 14};

// With one thread, and kLimits.
const Context& ContextOf(Backend backend);

// Encodes the picture that the knobs describe, on the CPU. Empty if the options are refused.
std::vector<uint8_t> EncodedFile(Input knobs);

}  // namespace j2k::fuzz
