#include "tools/imageio/reader.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "tools/imageio/error.h"
#include "tools/imageio/readers.h"

namespace j2k::imageio {
namespace {

using namespace std::string_view_literals;
using Opener = std::unique_ptr<Reader> (*)(ByteSource);
Opener OpenerOf(std::string_view file) {
  file.remove_prefix(MarkBytes(file));
  if (file.starts_with("\x89PNG")) return OpenPng;
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (file.starts_with(signature)) return OpenTiff;
  }
  if (file.size() < 3 || file[0] != 'P' || (file[2] != '#' && kSpace.find(file[2]) == kSpace.npos)) return nullptr;
  if (file[1] >= '1' && file[1] <= '6') return OpenPnm;
  if (file[1] == '7') return OpenPam;
  return file[1] == 'G' ? OpenPgx : nullptr;
}

SampleType TypeFor(const ChannelInfo& channel) {
  if (channel.is_float) return channel.depth == 16 ? SampleType::kF16 : SampleType::kF32;
  if (channel.depth > 16) return SampleType::kI32;
  if (channel.is_signed) return SampleType::kI16;
  return channel.depth > 8 ? SampleType::kU16 : SampleType::kU8;
}

}  // namespace

Raster Reader::Read() {
  Raster raster(header_.picture, layout_, {.width = header_.picture.width, .height = header_.picture.height});
  Fill(raster);
  return raster;
}

void Reader::Describe(ChannelInfo channel, ColorSpace space, std::span<const ChannelRole> extras) {
  PictureInfo& picture = header_.picture;
  picture = {.width = channel.width, .height = channel.height, .color_space = space, .type = TypeFor(channel)};
  channel.role = ChannelRole::kColor;
  picture.channels.assign(ColorCount(ModelOf(space)), channel);
  for (const ChannelRole role : extras) {
    channel.role = role;
    picture.channels.push_back(channel);
  }
}

void Reader::SetProfile(std::span<const uint8_t> profile) {
  if (!TakeProfile(profile, header_)) Warn("the ICC profile does not suit the channels, and is left out");
}

void Reader::WarnOfRest(uint64_t bytes) {
  Warn("the file goes on for " + std::to_string(bytes) + " bytes after the picture; they are left out");
}

void Reader::SetDensity(PixelDensity density, bool per_metre) {
  if (!(density.x > 0 && density.y > 0 && std::isfinite(density.x + density.y))) return;
  if (per_metre) header_.density = density;
  if (!per_metre && density.x != density.y) Warn("the shape of the pixels is left out, as their size has no unit");
}

void Reader::Warn(const std::string& message) {
  constexpr size_t kMostWarnings = 32;
  if (warnings_.size() < kMostWarnings && std::ranges::count(warnings_, message) == 0) warnings_.push_back(message);
}

size_t MarkBytes(std::string_view start) { return start.starts_with("\xEF\xBB\xBFP") ? 3 : 0; }

void CheckRoom(uint64_t size, uint64_t ratio, std::initializer_list<uint64_t> factors) {
  uint64_t room = std::min(size, UINT64_MAX / 8 / ratio) * 8 * ratio;
  if (std::ranges::min(factors) == 0) return;
  for (const uint64_t factor : factors) room /= factor;
  if (room == 0) throw Error(std::string(kTruncated) + ": it is too short for the picture that its header describes");
}

bool IsPicture(std::span<const uint8_t> start) {
  return OpenerOf({reinterpret_cast<const char*>(start.data()), start.size()}) != nullptr;
}

std::unique_ptr<Reader> OpenPicture(ByteSource file) {
  if (file.size() == 0) throw Error("the file is empty");
  const Opener open = OpenerOf(file.Peek(0, kSignatureBytes));
  if (open == nullptr) throw Error("it is not a PNG, TIFF, PBM, PGM, PPM, PAM or PGX file");
  return open(std::move(file));
}

Picture ReadPicture(const std::filesystem::path& path) {
  ByteSource file = ByteSource::OfFile(path);
  try {
    const std::unique_ptr<Reader> reader = OpenPicture(std::move(file));
    const Raster raster = reader->Read();
    return ToPicture(reader->header().picture.channels, raster.band());
  } catch (const Error& error) {
    throw Error("cannot read " + path.string() + ": " + error.what());
  }
}

}  // namespace j2k::imageio
