// Pictures in host memory: their description, views of their rows, and a plain owning form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "j2k/decode.hpp"
#include "j2k/image.hpp"
#include "tools/imageio/metadata.h"

namespace j2k::imageio {

// All that a picture file holds besides its samples.
struct Header {
  PictureInfo picture{};
  std::vector<uint8_t> icc_profile{};
  std::optional<PixelDensity> density{};
  Metadata metadata{};
  // If not empty, the file says that each channel was scaled up from so many bits, as PNG's sBIT does.
  std::vector<uint32_t> significant_bits{};
  // The samples are to be written as the numbers that they are, even where a viewer would expect them scaled.
  bool bare_numbers = false;
};

// Describes the colours of the picture that `options` give of `image`. It leaves out a profile that no longer describes
// the channels.
Header MakeHeader(const ImageInfo& image, const DecodeOptions& options, PictureInfo picture);

bool IsAlpha(const ChannelInfo& channel);
int64_t GreatestValue(uint32_t depth, bool is_signed = false);
// Scales a sample so that `from` becomes `to`, to the nearest whole number.
inline int64_t Scaled(int64_t sample, int64_t from, int64_t to) { return (sample * to + from / 2) / from; }
bool AnyFloat(const PictureInfo& picture);
// These go between a number and the bits of a half or a float. A finite number stays finite.
double FloatOfBits(int32_t bits, uint32_t depth);
int32_t BitsOfFloat(double value, uint32_t depth);

uint64_t SampleCount(const PictureInfo& picture);
// In memory, as samples of the picture's type.
uint64_t ByteCount(const PictureInfo& picture);

// Whether what the library delivers for this space needs converting, to be sRGB.
bool DiffersFromSrgb(ColorSpace space);

enum class ColorModel : uint8_t { kNone, kGray, kRgb, kCmyk, kLab };

// What the first channels are. kNone if the file does not say, or if too few channels are left for what it says.
ColorModel ModelOf(const Header& header);
ColorModel ModelOf(ColorSpace space);
size_t ColorCount(ColorModel model);
// Makes the profile the picture's colour space, unless it is not one or does not suit the channels.
bool TakeProfile(std::span<const uint8_t> profile, Header& header);
// Gives the profile, or one that stands for the code points. It has no bytes if there is neither.
std::vector<uint8_t> ProfileOf(const Header& header);
// Replaces the channels by the same ones at other depths, and moves CIELab's offsets along.
void ChangeDepths(std::vector<ChannelInfo> channels, PictureInfo& picture);
// For a kLab picture: what its file says, or else the standard's default for its depths.
LabEncoding LabEncodingOf(const Header& header);

// Rows of one channel, borrowed.
struct Rows {
  const uint8_t* data = nullptr;
  SampleType type = SampleType::kU8;
  size_t step = 0;   // Bytes from one sample to the next.
  size_t pitch = 0;  // Bytes from one row to the next.
  uint32_t width = 0;
  uint32_t height = 0;
};

// A horizontal piece of a picture, or all of it: one entry per channel.
using Band = std::vector<Rows>;

// `image` must be in host memory.
Band BandOf(const DecodedImage& image);
// Rows [y, y + count) of each channel, as far as it has them.
Band Slice(const Band& band, uint32_t y, uint32_t count);
// Cuts a band into slices that are small enough to be widened to 32 bits.
std::vector<Band> SmallSlices(const Band& band);

// How a file stores a sample: two's complement, or the bits of a float, in 1, 2 or 4 bytes.
struct Packing {
  size_t bytes = 1;
  bool big_endian = false;
};

// The fewest of 1, 2 and 4 bytes that hold `depth` bits.
constexpr size_t BytesFor(uint32_t depth) { return depth <= 8 ? 1 : depth <= 16 ? 2 : 4; }

// Appends row `y` of `channels`, which are equally wide, with the samples of a pixel side by side.
void PackRow(std::span<const Rows> channels, uint32_t y, Packing packing, std::vector<uint8_t>& out);
// Squeezes one-byte samples into `depth` bits each (1, 2 or 4), the first sample highest.
void PackBits(uint32_t depth, std::vector<uint8_t>& row);

// A picture that owns its samples: one plane per channel, row by row. Floats, and unsigned samples of 32 bits, are
// held as their bits.
struct Picture {
  std::vector<ChannelInfo> channels;
  std::vector<std::vector<int32_t>> planes;
};

// Copies `band`, which gives the sizes; `channels` give depth, sign and role.
Picture ToPicture(std::vector<ChannelInfo> channels, const Band& band);
Band BandOf(const Picture& picture);

}  // namespace j2k::imageio
