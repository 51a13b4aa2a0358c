// The batch that reads regions of containers into one array.
#pragma once

#include <optional>
#include <vector>

#include "python/src/decoding.h"

namespace j2k::python {

// Gives the picture that a read has in a stack, which resamples it to any `size`.
inline Result<PictureInfo> DescribeRead(const Container& container, const Context& context, ReadRequest read,
                                        const std::optional<Size>& size) {
  // The region itself is read at some smaller level, and might pass a limit at this one.
  if (size && !(read.region && (read.region->width == 0 || read.region->height == 0))) read.region = {0, 0, 1, 1};
  const Result<std::vector<Result<DecodeRequest>>> prepared = container.Prepare(context, {&read, 1});
  if (!prepared.ok()) return prepared.status();
  const Result<DecodeRequest>& request = prepared->front();
  if (!request.ok()) return request.status();
  Result<PictureInfo> picture = Describe(request->image.value(), request->options);
  if (!picture.ok() || !size) return picture;
  picture->width = size->width;
  picture->height = size->height;
  for (ChannelInfo& channel : picture->channels)
    std::tie(channel.width, channel.height) = std::tie(size->width, size->height);
  return picture;
}

class Stacking {
 public:
  // `containers` are OpenContainers, which the `rows` index. There is one placement, or none if no read can be made.
  Stacking(const Session& session, const nb::list& containers, nb::handle rows, const nb::dict& keywords,
           const nb::tuple& size, nb::handle placements, const BatchOptions& batch)
      : containers_(containers) {
    const DecodeRequest common = LoadDecodeRequest(keywords);
    const auto places = Loaded<std::vector<Placement>>(placements, "out");
    const Placement place = places.empty() ? Placement() : places.front();
    StackOptions stack{
        .decoding = common.options, .size = LoadSize(size), .output = common.output, .step = place.picture_step};
    Place(place, 0, stack.output);
    std::vector<Container> files;
    for (const nb::handle own : containers) files.push_back(nb::cast<const OpenContainer&>(own).get());
    const std::vector<ContainerRegion> regions = LoadRegions(rows);
    if (!places.empty() && place.pictures != regions.size()) throw nb::value_error("out does not fit the batch");

    // The library holds all regions to the first, and knows an array's channels only from that.
    const auto check = [&](const ContainerRegion& region) {
      const ReadRequest read{region.level, region.frame, region.region, common.options, {}};
      const Result<PictureInfo> picture = DescribeRead(files.at(region.container), session.context, read, stack.size);
      if (!picture.ok()) return picture.status();
      return places.empty() ? PackedSize(common.output, *picture).status()
                            : CheckShape(*picture, common.output.format, place);
    };
    flight_.SubmitRest(
        session.context, regions.size(), batch, [&](size_t i) { return check(regions[i]); },
        [&](size_t first, const BatchOptions& options) {
          for (Plane& plane : stack.output.planes) plane.data = static_cast<uint8_t*>(plane.data) + first * stack.step;
          return Container::SubmitStack(session.context, files, std::span(regions).subspan(first), stack, options);
        });
  }

  bool Poll() { return flight_.Poll(); }

  nb::tuple Wait() {
    return flight_.Wait([](size_t /*index*/, StackedImage& image) {
      if (image.partial) image.warnings.emplace_back(kCutShortWarning);
      return nb::none();
    });
  }

  // An empty tuple means none.
  static std::optional<Size> LoadSize(const nb::tuple& size) {
    return size.empty() ? std::nullopt : std::optional(Loaded<Size>(size, "size"));
  }

 private:
  nb::list containers_;  // They keep the files' bytes and readers.
  Flight<StackedImage> flight_;
};

}  // namespace j2k::python
