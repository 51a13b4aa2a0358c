#include "tests/formats/tiff_builder.h"

#include <algorithm>

#include "tests/support/catch.h"

namespace j2k::test::tiff {
namespace {

class Builder {
 public:
  explicit Builder(Syntax syntax) : syntax_(syntax), word_(syntax.big_tiff ? 8 : 4), file_(2 * word_) {}

  Bytes Run(const std::vector<Page>& pages) {
    uint64_t next = 0;
    for (size_t i = pages.size(); i-- > 0;) next = Write(pages[i], next);
    Bytes header(2, syntax_.big_endian ? 'M' : 'I');
    Put(header, syntax_.big_tiff ? 43 : 42, 2);
    if (syntax_.big_tiff) {
      Put(header, 8, 2);
      Put(header, 0, 2);
    }
    Put(header, next, word_);
    std::ranges::copy(header, file_.begin());
    return file_;
  }

 private:
  void Put(Bytes& out, uint64_t number, size_t size) const {
    for (size_t i = 0; i < size; ++i) out.push_back(number >> 8 * (syntax_.big_endian ? size - 1 - i : i));
  }

  uint64_t Place(const Bytes& bytes) {
    file_.resize(file_.size() + file_.size() % 2);
    file_.insert(file_.end(), bytes.begin(), bytes.end());
    return file_.size() - bytes.size();
  }

  uint64_t Write(const Page& page, uint64_t next) {
    std::map<uint16_t, Tag> tags = page.tags;
    const uint16_t type = syntax_.big_tiff ? TIFF_LONG8 : TIFF_LONG;
    Tag offsets{type};
    Tag sizes{type};
    std::map<Bytes, uint64_t> places{{{}, 0}};
    for (const Bytes& tile : page.tiles) {
      if (!places.contains(tile)) places[tile] = Place(tile);
      offsets.numbers.push_back(places[tile]);
      sizes.numbers.push_back(tile.size());
    }
    for (size_t i = 0; i < page.tiles.size() * (page.repeats - 1); ++i) {
      offsets.numbers.push_back(offsets.numbers[i]);
      sizes.numbers.push_back(sizes.numbers[i]);
    }
    const bool tiled = tags.contains(TIFFTAG_TILEWIDTH);
    tags.emplace(tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS, offsets);
    tags.emplace(tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS, sizes);
    Tag children{type};
    for (const Page& child : page.sub_pages) children.numbers.push_back(Write(child, 0));
    tags.emplace(TIFFTAG_SUBIFD, children);
    std::erase_if(tags, [](const auto& entry) { return entry.second.numbers.empty(); });

    Bytes directory;
    Put(directory, tags.size(), syntax_.big_tiff ? 8 : 2);
    for (const auto& [id, tag] : tags) {
      const size_t parts = tag.type == TIFF_RATIONAL ? 2 : 1;
      const size_t size = TIFFDataWidth(static_cast<TIFFDataType>(tag.type)) / parts;
      Bytes value;
      for (const uint64_t number : tag.numbers) Put(value, number, size);
      Put(directory, id, 2);
      Put(directory, tag.type, 2);
      Put(directory, tag.numbers.size() / parts, word_);
      if (value.size() > word_) {
        Put(directory, Place(value), word_);
      } else {
        value.resize(word_);
        directory.insert(directory.end(), value.begin(), value.end());
      }
    }
    Put(directory, next, word_);
    return Place(directory);
  }

  Syntax syntax_;
  size_t word_;
  Bytes file_;
};

std::map<uint16_t, Tag> TagsOf(const Shape& shape) {
  std::map<uint16_t, Tag> tags{
      {TIFFTAG_IMAGEWIDTH, {TIFF_LONG, {shape.width}}},
      {TIFFTAG_IMAGELENGTH, {TIFF_LONG, {shape.height}}},
      {TIFFTAG_BITSPERSAMPLE, {TIFF_SHORT, std::vector<uint64_t>(shape.samples, shape.depth)}},
      {TIFFTAG_COMPRESSION, Short(shape.compression)},
      {TIFFTAG_PHOTOMETRIC, Short(shape.samples == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK)},
      {TIFFTAG_SAMPLESPERPIXEL, Short(shape.samples)},
      {TIFFTAG_PLANARCONFIG, Short(shape.planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG)},
      {shape.tile_width != 0 ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, Short(shape.tile_height)}};
  if (shape.tile_width != 0) tags[TIFFTAG_TILEWIDTH] = Short(shape.tile_width);
  return tags;
}

}  // namespace

Tag Short(uint64_t number) { return {TIFF_SHORT, {number}}; }

Tag Text(const std::string& text, uint16_t type) {
  Tag tag{type};
  for (const char letter : text) tag.numbers.push_back(static_cast<uint8_t>(letter));
  if (type == TIFF_ASCII) tag.numbers.push_back(0);
  return tag;
}

Page MakePage(const Shape& shape) {
  forge::Spec spec{.width = shape.width,
                   .height = shape.height,
                   .components = std::vector<forge::Component>(shape.samples, {shape.depth}),
                   .coding = {.levels = 2, .mct = shape.mct},
                   .seed = shape.seed};
  Page page{.tags = TagsOf(shape), .picture = forge::MakePicture(spec)};
  const bool tiled = shape.tile_width != 0;
  spec.width = tiled ? shape.tile_width : shape.width;
  if (shape.planar) spec.components.resize(1);
  for (uint32_t plane = 0; plane < (shape.planar ? shape.samples : 1); ++plane) {
    const forge::Picture part = shape.planar ? forge::Picture{page.picture[plane]} : page.picture;
    for (uint32_t y = 0; y < shape.height; y += shape.tile_height) {
      spec.height = tiled ? shape.tile_height : std::min(shape.tile_height, shape.height - y);
      for (uint32_t x = 0; x < shape.width; x += spec.width) {
        const Bytes tile = forge::WriteCodestream(spec, Crop(part, {x, y, spec.width, spec.height}, 77));
        page.tiles.push_back(shape.jp2 ? forge::Wrap(spec, tile) : tile);
      }
    }
  }
  return page;
}

Page ForeignPage(uint32_t width, uint32_t height, uint16_t compression) {
  const Shape shape{
      .width = width, .height = height, .tile_width = 0, .tile_height = (height + 1) / 2, .compression = compression};
  return {.tags = TagsOf(shape), .tiles = {Bytes(101, 1), Bytes(57, 2)}};
}

Bytes Build(const std::vector<Page>& pages, Syntax syntax) { return Builder(syntax).Run(pages); }

Container Opened(const Bytes& file) {
  const Result<Container> container = Container::Open(file);
  INFO(container.status().message());
  REQUIRE(container.ok());
  return *container;
}

forge::Picture Pixels(const Container& container, ReadRequest read, Backend backend) {
  read.output = {.memory = Memory::kHost, .type = SampleType::kI32, .layout = Layout::kPlanar};
  const Result<DecodedImage> decoded = container.Read(TestContext(backend), read);
  INFO(decoded.status().message());
  REQUIRE(decoded.ok());
  forge::Picture picture;
  for (const Plane& plane : decoded->surface.planes) {
    picture.push_back({plane.width, plane.height});
    const size_t pitch = plane.pitch != 0 ? plane.pitch / sizeof(int32_t) : plane.width;
    for (size_t y = 0; y < plane.height; ++y) {
      const int32_t* row = static_cast<const int32_t*>(plane.data) + y * pitch;
      picture.back().samples.insert(picture.back().samples.end(), row, row + plane.width);
    }
  }
  return picture;
}

Status ReadStatus(const Bytes& file, const ContainerLimits& limits) {
  const Result<Container> container = Container::Open(file, limits);
  return container.ok() ? container->Read(TestContext(Backend::kCpu), {}).status() : container.status();
}

forge::Picture Crop(const forge::Picture& picture, SignedRegion region, int32_t fill) {
  forge::Picture crop;
  for (const forge::Raster& raster : picture) {
    crop.push_back({region.width, region.height});
    for (int64_t y = region.y; y < region.y + region.height; ++y) {
      for (int64_t x = region.x; x < region.x + region.width; ++x) {
        const bool inside = x >= 0 && y >= 0 && x < raster.width && y < raster.height;
        crop.back().samples.push_back(inside ? raster.at(x, y) : fill);
      }
    }
  }
  return crop;
}

}  // namespace j2k::test::tiff
