#include "tests/tools/pictures.h"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <stdexcept>

#include "tests/support/catch.h"
#include "tests/support/environment.h"
#include "tools/imageio/reader.h"

namespace j2k::test {

namespace fs = std::filesystem;

imageio::Picture Noise(std::vector<ChannelInfo> channels) {
  std::mt19937 random(channels.size());
  imageio::Picture picture{.channels = std::move(channels), .planes = {}};
  for (const ChannelInfo& channel : picture.channels) {
    const int64_t count = int64_t{1} << channel.depth;
    const int64_t least = channel.is_signed ? -count / 2 : 0;
    std::vector<int32_t>& plane = picture.planes.emplace_back(size_t{channel.width} * channel.height);
    for (int32_t& sample : plane) sample = static_cast<int32_t>(least + static_cast<int64_t>(random()) % count);
    plane.front() = static_cast<int32_t>(least);
    plane.back() = static_cast<int32_t>(least + count - 1);
  }
  return picture;
}

imageio::Header HeaderOf(const imageio::Picture& picture, ColorSpace space) {
  const ChannelInfo& first = picture.channels.at(0);
  return {
      .picture = {.width = first.width, .height = first.height, .color_space = space, .channels = picture.channels}};
}

int64_t PeakError(const Planes& a, const Planes& b) {
  if (a.empty() || a.size() != b.size()) {
    throw std::runtime_error("pictures of " + std::to_string(a.size()) + " and " + std::to_string(b.size()) +
                             " channels");
  }
  int64_t peak = 0;
  for (size_t c = 0; c < a.size(); ++c) {
    if (a[c].size() != b[c].size()) throw std::runtime_error("channel " + std::to_string(c) + " differs in size");
    if (a[c] == b[c]) continue;
    for (size_t i = 0; i < a[c].size(); ++i) peak = std::max(peak, std::abs(int64_t{a[c][i]} - b[c][i]));
  }
  return peak;
}

Planes ScaledUp(Planes planes, uint32_t from, uint32_t to) {
  const double factor = ((1 << to) - 1.0) / ((1 << from) - 1);
  for (std::vector<int32_t>& plane : planes) {
    for (int32_t& sample : plane) sample = static_cast<int32_t>(std::floor(sample * factor + 0.5));
  }
  return planes;
}

std::string Loaded::Channels() const {
  std::string text;
  for (const ChannelInfo& channel : header.picture.channels) {
    if (!text.empty()) text += ' ';
    text += std::to_string(channel.depth) + (channel.is_signed ? "s" : "") + "capuo"[static_cast<int>(channel.role)];
  }
  return text;
}

Loaded Load(std::string_view file) {
  const std::vector<uint8_t> bytes(file.begin(), file.end());  // Of the exact size, for the sanitizer.
  const auto reader = imageio::OpenPicture(imageio::ByteSource(bytes));
  const imageio::Raster raster = reader->Read();
  std::string warnings;
  for (const std::string& warning : reader->warnings()) warnings += warning + "\n";
  return {reader->header(), imageio::ToPicture(reader->header().picture.channels, raster.band()).planes, warnings};
}

void CheckParts(std::string_view file, const Planes& planes) {
  const auto reader =
      imageio::OpenPicture(imageio::ByteSource({reinterpret_cast<const uint8_t*>(file.data()), file.size()}));
  const PictureInfo& picture = reader->header().picture;
  const uint32_t w = picture.width;
  const uint32_t h = picture.height;
  for (const Region& part : {Region{0, 0, w, h / 3}, Region{0, h / 3, w, 1}, Region{0, h / 2, w, h - h / 2},
                             Region{w / 2, 1, w / 3, h / 2}, Region{0, 2, w, 3}}) {
    imageio::Raster raster(picture, reader->layout(), part);
    reader->Fill(raster);
    Planes expected(planes.size());
    for (size_t c = 0; c < planes.size(); ++c) {
      for (size_t y = part.y; y < part.y + part.height; ++y) {
        std::copy_n(&planes[c][y * w + part.x], part.width, std::back_inserter(expected[c]));
      }
    }
    CAPTURE(part.x, part.y);
    CHECK(PeakError(imageio::ToPicture(picture.channels, raster.band()).planes, expected) == 0);
  }
}

std::vector<uint8_t> PackedRow(std::span<const std::vector<int32_t>> planes, uint32_t width, uint32_t bits, uint32_t y,
                               uint32_t x, uint32_t count) {
  std::vector<uint8_t> row((count * planes.size() * bits + 7) / 8);
  for (size_t bit = 0; bit < count * planes.size() * bits; ++bit) {
    const std::vector<int32_t>& plane = planes[bit / bits % planes.size()];
    const size_t column = x + bit / bits / planes.size();
    if (column >= width || y * width + column >= plane.size()) continue;
    row[bit / 8] |= (plane[y * width + column] >> (bits - 1 - bit % bits) & 1) << (7 - bit % 8);
  }
  return row;
}

PngFile ReadPng(const fs::path& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!stream) throw std::runtime_error("cannot open " + path.string());
  // With no error handler, libpng aborts on a bad file, and so fails the test.
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  png_init_io(png, stream.get());
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, info);

  PngFile file;
  file.depth = png_get_bit_depth(png, info);
  file.planes.resize(png_get_channels(png, info));
  file.pixels_per_metre_x = png_get_x_pixels_per_meter(png, info);
  file.pixels_per_metre_y = png_get_y_pixels_per_meter(png, info);
  if (png_color_8p bits = nullptr; png_get_sBIT(png, info, &bits) != 0) {
    file.significant_bits = file.planes.size() < 3 ? std::vector<uint32_t>{bits->gray}
                                                   : std::vector<uint32_t>{bits->red, bits->green, bits->blue};
    if (file.planes.size() % 2 == 0) file.significant_bits.push_back(bits->alpha);
  }
  png_charp name = nullptr;
  png_bytep profile = nullptr;
  png_uint_32 size = 0;
  int method = 0;
  if (png_get_iCCP(png, info, &name, &method, &profile, &size) != 0) file.icc_profile.assign(profile, profile + size);

  png_set_packing(png);
  png_read_update_info(png, info);
  std::vector<uint8_t> row(png_get_rowbytes(png, info));
  for (uint32_t y = 0; y < png_get_image_height(png, info); ++y) {
    png_read_row(png, row.data(), nullptr);
    for (size_t i = 0, step = imageio::BytesFor(file.depth); i < row.size(); i += step) {
      file.planes[i / step % file.planes.size()].push_back(step == 1 ? row[i] : row[i] << 8 | row[i + 1]);
    }
  }
  png_read_end(png, nullptr);
  png_destroy_read_struct(&png, &info, nullptr);
  return file;
}

imageio::Picture ReadPgxSet(const fs::path& path) {
  imageio::Picture all;
  while (true) {
    const fs::path file =
        path.parent_path() / (path.stem().string() + "_" + std::to_string(all.planes.size()) + ".pgx");
    if (!all.planes.empty() && !fs::exists(file)) return all;
    imageio::Picture one = imageio::ReadPicture(file);
    all.channels.push_back(one.channels.at(0));
    all.planes.push_back(std::move(one.planes.at(0)));
  }
}

Words FilesIn(const fs::path& folder) {
  Words names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(names);
  return names;
}

Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

std::string BackendFlag(Backend backend) { return backend == Backend::kCuda ? "--backend=cuda" : "--backend=cpu"; }

CommandResult Cli(const Words& arguments, const Words& environment) {
  return RunCommand(Words{BuiltTool("j2k-cli")} + arguments, environment);
}

}  // namespace j2k::test
