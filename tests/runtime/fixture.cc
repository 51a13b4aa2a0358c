#include "tests/runtime/fixture.h"

namespace j2k::test {

forge::Stream MakeRgb(Coder coder, uint32_t width, uint32_t height, uint64_t seed) {
  forge::Spec spec = {.width = width, .height = height, .components = {{}, {}, {}}, .seed = seed};
  spec.coding = {.levels = 2, .block_width = 32, .block_height = 32, .mct = true};
  if (coder == Coder::kHt) spec.coding.style = style::kHt;
  return forge::Make(spec);
}

std::vector<forge::Stream> MakeMixed(size_t count, uint64_t seed) {
  std::vector<forge::Stream> files(count);
  for (uint32_t i = 0; i < count; ++i) {
    files[i] = MakeRgb(i % 2 == 0 ? Coder::kClassic : Coder::kHt, 21 + (i % 5 * 6), 24 - (i % 3), (seed * 1000) + i);
  }
  return files;
}

std::vector<DecodeRequest> RequestsFor(std::span<const forge::Stream> files, Memory output) {
  std::vector<DecodeRequest> requests;
  for (const forge::Stream& file : files) requests.push_back({.bytes = file.bytes, .output = {.memory = output}});
  return requests;
}

Result<forge::Picture> Fetch(const Context& context, const DecodedImage& image) {
  const bool planar = image.surface.layout == Layout::kPlanar;
  const size_t step = planar ? 1 : image.picture.channels.size();
  forge::Picture picture;
  std::vector<uint8_t> bytes;
  for (const ChannelInfo& channel : image.picture.channels) {
    const size_t index = picture.size();
    const Plane& plane = image.surface.planes.at(planar ? index : 0);
    if (planar || index == 0) {
      bytes.resize((plane.pitch * (channel.height - 1)) + (channel.width * step));
      if (Status copied = context.Copy(bytes.data(), plane.data, bytes.size()); !copied.ok()) return copied;
    }
    forge::Raster& raster = picture.emplace_back(forge::Raster{.width = channel.width, .height = channel.height});
    for (size_t y = 0; y < channel.height; ++y) {
      const uint8_t* row = &bytes[(y * plane.pitch) + (planar ? 0 : index)];
      for (size_t x = 0; x < channel.width; ++x) raster.samples.push_back(row[x * step]);
    }
  }
  return picture;
}

Status Compare(const Context& context, std::span<const DecodedImage> results, std::span<const forge::Stream> files) {
  if (results.size() != files.size()) return {StatusCode::kInternal, "the number of results is wrong"};
  for (size_t i = 0; i < files.size(); ++i) {
    if (!results[i].status.ok()) return results[i].status;
    const Result<forge::Picture> picture = Fetch(context, results[i]);
    if (!picture.ok()) return picture.status();
    if (*picture != files[i].picture) return {StatusCode::kInternal, "wrong pixels in picture " + std::to_string(i)};
  }
  return {};
}

Status DecodeAndCompare(const Context& context, std::span<const forge::Stream> files, Memory output,
                        const BatchOptions& options) {
  Result<DecodeTicket> ticket = context.Submit(RequestsFor(files, output), options);
  return ticket.ok() ? Compare(context, ticket->Wait(), files) : ticket.status();
}

void RequireOk(const Status& status) {
  INFO(Name(status.code()) << ": " << status.message());
  REQUIRE(status.ok());
}

BatchReport RequireDecodes(const Context& context, std::span<const forge::Stream> files, const BatchOptions& options) {
  DecodeTicket ticket = Require(context.Submit(RequestsFor(files), options));
  RequireOk(Compare(context, ticket.Wait(), files));
  return ticket.Report();
}

}  // namespace j2k::test
