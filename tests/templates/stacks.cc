#include "tests/templates/stacks.h"

namespace j2k::test {

MosaicFile MakeSlide(Spec cell) {
  MosaicFile file{{.width = 4 * cell.width - 5,
                   .height = 3 * cell.height - 3,
                   .cell_width = cell.width,
                   .cell_height = cell.height}};
  for (int i = 0; i < 12; ++i, ++cell.seed) file.Add(forge::Make(cell).bytes, i == 5 ? 2 : 1, i % 3);
  return file;
}

Spec SlideCell(Coder coder, bool reversible) {
  return {.width = 32,
          .height = 32,
          .components = {{}, {}, {}},
          .coding = {.reversible = reversible,
                     .block_width = 8,
                     .block_height = 8,
                     .style = coder == Coder::kHt ? style::kHt : uint8_t{0},
                     .mct = true}};
}

std::vector<StackRegion> RegionsWithin(const Image& image, Size size, size_t count, Random& random) {
  std::vector<StackRegion> regions(count);
  for (StackRegion& own : regions) {
    own.region = {random.Below(image.info().width - size.width + 1),
                  random.Below(image.info().height - size.height + 1), size.width, size.height};
  }
  return regions;
}

Stack::Stack(const Context& context, std::span<const Result<Image>> images, std::span<const StackRegion> regions,
             StackOptions options, size_t picture_bytes, const BatchOptions& batch)
    : context_(context), picture_bytes_(picture_bytes) {
  const Result<Buffer> buffer = context.Allocate(options.output.memory, regions.size() * picture_bytes);
  if (buffer.ok()) buffer_ = options.output.buffer = *buffer;
  ticket_ = buffer.ok() ? context.SubmitStack(images, regions, options, batch) : buffer.status();
}

Status Stack::Wait() {
  if (!ticket_.ok()) return ticket_.status();
  for (const StackedImage& result : ticket_->Wait()) {
    if (!result.status.ok()) return result.status;
  }
  return {};
}

Bytes Stack::PictureAt(size_t index) {
  Bytes bytes(picture_bytes_);
  const bool ok = ticket_.ok() && ticket_->Wait()[index].status.ok() &&
                  context_.Copy(bytes.data(), buffer_.data() + index * picture_bytes_, picture_bytes_).ok();
  return ok ? bytes : Bytes();
}

Bytes ReadAlone(const Context& context, const Image& image, const StackRegion& region, const StackOptions& options) {
  DecodeRequest request{.image = image, .options = options.decoding, .output = options.output};
  request.options.padded_region = region.region;
  request.options.upsample = true;
  request.output.memory = Memory::kHost;
  const Result<DecodedImage> result = context.Decode(request, {.allow_cpu = false});
  if (!result.ok()) return {};
  const Buffer& pixels = result->surface.buffer;
  return {pixels.data(), pixels.data() + pixels.size()};
}

}  // namespace j2k::test
