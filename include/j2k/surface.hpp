// Memory, and how pixels lie in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "j2k/status.hpp"

namespace j2k {

enum class Memory : uint8_t {
  kAuto,    // That of the surface's Buffer, or else where the context works: kDevice with CUDA, kHost on the CPU.
  kDevice,  // On the context's GPU.
  kHost,
  kPinned,  // Page-locked host memory, which the GPU reads and writes directly. Plain host memory on the CPU.
};

// Memory from a context's pools. Copies share it; it returns to the pool with the last of them, and may outlive the
// Context. Work that the caller has queued on it must have finished by then. The exception is a surface that a decode
// allocated, with work on that decode's stream.
class Buffer {
 public:
  Buffer() = default;

  [[nodiscard]] uint8_t* data() const noexcept { return data_; }
  [[nodiscard]] size_t size() const noexcept { return size_; }

 private:
  friend struct Access;
  std::shared_ptr<const class Allocation> allocation_;
  uint8_t* data_ = nullptr;
  size_t size_ = 0;
};

// Samples are in the machine's byte order. Unless the surface asks otherwise, they hold the file's values as they are:
// 12 bits in kU16 or kF32 are 0 to 4095.
enum class SampleType : uint8_t {
  kAuto,  // The first of kU8, kU16, kI16, kI32, kF16 and kF32 that holds every channel, or else kU32.
  kU8,
  kU16,
  kI16,
  kI32,
  kF32,
  kF16,
  kBf16,
  // It also holds the bits of a floating-point channel, and those of a signed one if no type holds every channel. A
  // surface of this type converts nothing.
  kU32,
};

// Bytes per sample; 0 for kAuto.
J2K_API size_t SizeOf(SampleType type) noexcept;

enum class Layout : uint8_t {
  kInterleaved,  // One plane, with the channels of a pixel side by side.
  kPlanar,       // One plane per channel.
};

// What a surface's channels are. All but the first are unsigned, and take a picture that is grey, RGB or YCbCr, with or
// without alpha. Samples are converted between that picture and the format in either direction.
enum class PixelFormat : uint8_t {
  kChannels,  // The picture's own.
  kGray,      // The luma of a colour picture, by the surface's `ycbcr` matrix.
  kRgb,
  kBgr,
  kRgba,
  kBgra,
  kRgbx,  // X is written as a constant alpha, and never read.
  kBgrx,
  // Video, which has no use for `layout`. A chroma sample is the mean of its pixels, and is repeated over them when it
  // is read. Odd sizes round up.
  kYuv444,  // Three planes: Y, Cb and Cr.
  kYuv422,  // The same, with chroma of half the width.
  kYuv420,  // And of half the height too.
  kNv12,    // 4:2:0 of 8 bits in two planes: Y, and pairs of Cb and Cr.
  kP010,    // The same with 10 bits, which lie at the top of kU16.
};

enum class YcbcrMatrix : uint8_t { kBt601, kBt709, kBt2020 };
enum class YcbcrRange : uint8_t { kLimited, kFull };

// How YCbCr stands for RGB, as in ITU-T H.273. Primaries and transfer curves are never converted.
struct Ycbcr {
  YcbcrMatrix matrix = YcbcrMatrix::kBt709;
  YcbcrRange range = YcbcrRange::kLimited;

  friend bool operator==(const Ycbcr&, const Ycbcr&) = default;
};

// A function of the caller's, from Context::Compile. Copies share it; any threads may use it, with that context only.
class PixelFunction {
 public:
  PixelFunction() = default;

  explicit operator bool() const noexcept { return program_ != nullptr; }

 private:
  friend struct Access;
  friend struct PixelProgram;
  std::shared_ptr<const struct PixelProgram> program_;
};

struct Plane {
  void* data = nullptr;  // Aligned to the sample type.
  size_t pitch = 0;      // Bytes from one row to the next, a multiple of the sample's size; 0 means no padding.
  uint32_t width = 0;    // In pixels; for a chroma plane, in its own samples or pairs.
  uint32_t height = 0;
};

// A picture's place in memory.
//
// In a request, leave `planes` empty to have the picture packed, with no padding between rows or planes, into `buffer`,
// or without one into memory that the library allocates. Otherwise give every plane, at least as large as the picture:
// it is written at the top left, and no other byte is touched.
struct Surface {
  Memory memory = Memory::kAuto;
  SampleType type = SampleType::kAuto;
  Layout layout = Layout::kInterleaved;
  std::vector<Plane> planes{};
  Buffer buffer{};  // Keeps the planes alive, if they lie in a Buffer. It must come from the context that is used.

  // What follows converts samples as they are written, and back as they are read. Integers are rounded and clamped.
  PixelFormat format = PixelFormat::kChannels;
  // 1 to 16: each channel's whole range, signed or not, is stretched over 0 to 2^depth - 1. 0 keeps the picture's
  // depth.
  uint32_t depth = 0;
  Ycbcr ycbcr{};    // Of a video format.
  float alpha = 1;  // For a picture that has none: 0 is clear, and 1 opaque.
  // A float holds value * scale + offset. Each is empty, or has one number for all, or one for each of the surface's
  // channels in their order.
  std::vector<float> scale{};
  std::vector<float> offset{};

  // Applied to each pixel as it is written, before the format. It cannot be read back through.
  PixelFunction function{};
  // The bytes of the function's `Parameters`, up to 1 MiB, in host memory. They are copied before the call returns.
  std::span<const uint8_t> parameters{};
};

}  // namespace j2k
