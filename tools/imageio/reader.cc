#include "tools/imageio/reader.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <string_view>

#include "tools/imageio/error.h"
#include "tools/imageio/readers.h"

namespace j2k::imageio {
namespace {

using namespace std::string_view_literals;
using Opener = std::unique_ptr<Reader> (*)(std::string_view);
// Without the byte-order mark that an editor may put before a text file.
std::string_view TextOf(std::span<const uint8_t> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return text.substr(text.starts_with("\xEF\xBB\xBFP") ? 3 : 0);
}

Opener OpenerOf(std::string_view file) {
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
  if (channel.depth > 16) return SampleType::kI32;
  if (channel.is_signed) return SampleType::kI16;
  return channel.depth > 8 ? SampleType::kU16 : SampleType::kU8;
}

}  // namespace

Raster Reader::Read(const Region& part) {
  PictureInfo picture = header_.picture;
  for (ChannelInfo& channel : picture.channels) {
    picture.width = channel.width = part.width;
    picture.height = channel.height = part.height;
  }
  Raster raster(picture, layout_);
  FillPart(part, raster);
  return raster;
}

Raster Reader::Read() {
  Raster raster(header_.picture, layout_);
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
  if (!TakeProfile(profile, header_))
    warnings_.emplace_back("the ICC profile does not suit the channels, and is left out");
}

void CheckRoom(std::string_view file, uint64_t ratio, std::initializer_list<uint64_t> factors) {
  uint64_t room = file.size() * 8 * ratio;
  if (std::ranges::min(factors) == 0) return;
  for (const uint64_t factor : factors) room /= factor;
  if (room == 0) throw Error(std::string(kTruncated) + ": it is too short for the picture that its header describes");
}

bool IsPicture(std::span<const uint8_t> start) { return OpenerOf(TextOf(start)) != nullptr; }

std::unique_ptr<Reader> OpenPicture(std::span<const uint8_t> file) {
  if (file.empty()) throw Error("the file is empty");
  const Opener open = OpenerOf(TextOf(file));
  if (open == nullptr) throw Error("it is not a PNG, TIFF, PBM, PGM, PPM, PAM or PGX file");
  return open(TextOf(file));
}

Picture ReadPicture(const std::filesystem::path& path) {
  const std::vector<uint8_t> file = ReadBytes(path);
  try {
    const std::unique_ptr<Reader> reader = OpenPicture(file);
    const Raster raster = reader->Read();
    return ToPicture(reader->header().picture.channels, raster.band());
  } catch (const Error& error) {
    throw Error("cannot read " + path.string() + ": " + error.what());
  }
}

}  // namespace j2k::imageio
