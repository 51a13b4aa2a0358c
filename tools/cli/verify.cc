#include "tools/cli/verify.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

bool SameGrid(const ImageInfo& a, const ImageInfo& b) {
  const auto same = [](const ComponentInfo& one, const ComponentInfo& other) {
    return one.depth == other.depth && one.is_signed == other.is_signed && one.is_float == other.is_float &&
           one.dx == other.dx && one.dy == other.dy;
  };
  return a.x0 == b.x0 && a.y0 == b.y0 && a.width == b.width && a.height == b.height &&
         std::ranges::equal(a.components, b.components, same);
}

bool SameRows(const imageio::Rows& one, const imageio::Rows& other) {
  if (one.width != other.width || one.height != other.height) return false;
  // Two's complement in 4 bytes holds a sample of any type.
  const imageio::Packing packing{.bytes = one.type == other.type ? SizeOf(one.type) : 4};
  std::vector<uint8_t> first;
  std::vector<uint8_t> second;
  for (uint32_t y = 0; y < one.height && first == second; ++y) {
    first.clear();
    second.clear();
    imageio::PackRow({&one, 1}, y, packing, first);
    imageio::PackRow({&other, 1}, y, packing, second);
  }
  return first == second;
}

DecodeRequest BandRequest(const Image& image, const Region& band) {
  return {.image = image,
          .options = {.region = band, .raw_components = true},
          .output = {.memory = Memory::kHost, .layout = Layout::kPlanar}};
}

bool SameBand(const Context& context, const Image& one, const Image& other, const Region& band) {
  const DecodeRequest requests[] = {BandRequest(one, band), BandRequest(other, band)};
  DecodeTicket ticket = imageio::ValueOf(context.Submit(requests));
  const std::span<const DecodedImage> decoded = ticket.Wait();
  for (const DecodedImage& image : decoded) imageio::Check(image.status);
  return std::ranges::equal(imageio::BandOf(decoded[0]), imageio::BandOf(decoded[1]), SameRows);
}

}  // namespace

Verifier::Verifier(const Context& context, uint64_t band_bytes, size_t threads)
    : context_(context), band_bytes_(band_bytes), small_bytes_(band_bytes / (2 * threads)) {}

bool Verifier::SameSamples(const Image& one, const Image& other) {
  return SameGrid(one.info(), other.info()) &&
         EveryBand(one, [&](const Region& band) { return SameBand(context_, one, other, band); });
}

bool Verifier::HasSamples(const Image& image, const Expected& expected) {
  return EveryBand(image, [&](const Region& band) {
    const DecodedImage decoded = imageio::ValueOf(context_.Decode(BandRequest(image, band)));
    return !expected || std::ranges::equal(imageio::BandOf(decoded), expected(band), SameRows);
  });
}

bool Verifier::EveryBand(const Image& image, const std::function<bool(const Region& band)>& passes) {
  const ImageInfo& info = image.info();
  // A slide may be past the limits as a whole, so only a corner is described.
  const DecodeOptions corner{
      .region = Region{.width = std::min(info.width, 256U), .height = std::min(info.height, 256U)},
      .raw_components = true};
  const PictureInfo picture = imageio::ValueOf(Describe(image, corner, Layout::kPlanar));
  const uint64_t row_bytes = uint64_t{info.width} * info.components.size() * SizeOf(picture.type);
  std::unique_lock turn(large_, std::defer_lock);
  if (info.height > small_bytes_ / row_bytes) turn.lock();

  // A band has whole rows of tiles if they fit, and else of code-blocks, so that little is decoded twice.
  const uint64_t most = band_bytes_ / row_bytes;
  const uint64_t whole = most >= info.tile_height ? most - most % info.tile_height : std::bit_floor(most);
  // It also has a row of every component, for which the last band may have to overlap the one before.
  const uint64_t least = std::min(std::ranges::max(info.components, {}, &ComponentInfo::dy).dy, info.height);
  const uint64_t rows = std::max(whole, least);
  for (uint64_t y = 0; y < info.height; y += rows) {
    const auto top = static_cast<uint32_t>(std::min(y, info.height - least));
    const auto bottom = static_cast<uint32_t>(std::min<uint64_t>(y + rows, info.height));
    if (!passes({.y = top, .width = info.width, .height = bottom - top})) return false;
  }
  return true;
}

}  // namespace j2k::cli
