// Transcoding TIFF files.
#include <algorithm>

#include "src/formats/tiff_writer.h"
#include "tests/formats/tiff_builder.h"
#include "tests/support/catch.h"

namespace j2k::test::tiff {
namespace {

ByteSink SinkTo(Bytes& file) {
  return [&file](uint64_t offset, std::span<const uint8_t> bytes) {
    file.resize(std::max<size_t>(file.size(), offset + bytes.size()));
    std::ranges::copy(bytes, file.data() + offset);
    return Status();
  };
}

Bytes Transcoded(const Bytes& file, Coder coder, const Context& context = TestContext(Backend::kCpu)) {
  Bytes copy;
  const auto warnings = Opened(file).Transcode(context, coder, SinkTo(copy));
  INFO(warnings.status().message());
  REQUIRE(warnings.ok());
  return copy;
}

// Gives every tag of the top-level pages as libtiff prints it, and the bytes of their strips.
std::string ListingOf(const Bytes& file) {
  const TempDir folder;
  WriteFile(folder / "a.tif", file);
  TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
  TIFFOpenOptionsSetWarningHandlerExtR(
      options, [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  TIFF* tiff = TIFFOpenExt((folder / "a.tif").c_str(), "r", options);
  TIFFOpenOptionsFree(options);
  REQUIRE(tiff != nullptr);
  FILE* out = std::fopen((folder / "listing").c_str(), "w");
  REQUIRE(out != nullptr);
  do {
    TIFFPrintDirectory(tiff, out);
    for (uint32_t i = 0; TIFFIsTiled(tiff) == 0 && i < TIFFNumberOfStrips(tiff); ++i) {
      Bytes strip(TIFFGetStrileByteCount(tiff, i));
      std::fwrite(strip.data(), 1, TIFFReadRawStrip(tiff, i, strip.data(), -1), out);
    }
  } while (TIFFReadDirectory(tiff) != 0);
  std::fclose(out);
  TIFFClose(tiff);
  std::string listing = ReadText(folder / "listing");
  for (const char* line : {"TIFF Directory at offset", "SubIFD Offsets"}) {
    for (size_t at = 0; (at = listing.find(line, at)) != std::string::npos;)
      listing.erase(at, listing.find('\n', at) - at);
  }
  return listing;
}

std::vector<Page> SlideToTranscode() {
  Page main = MakePage({.compression = 33005, .mct = true});
  main.tags[TIFFTAG_IMAGEDESCRIPTION] = Text("Aperio Image Library|MPP = 0.25");
  main.tags[TIFFTAG_ICCPROFILE] = Text("a profile of odd length", TIFF_UNDEFINED);
  main.tags[TIFFTAG_XRESOLUTION] = main.tags[TIFFTAG_YRESOLUTION] = {TIFF_RATIONAL, {7, 2}};
  main.tags[65001] = {TIFF_SHORT, {1, 2, 3}};
  main.tiles[4].clear();
  main.tiles[1] = main.tiles[0];
  main.sub_pages = {MakePage({.width = 35, .height = 20, .jp2 = true, .seed = 2})};
  Page thumbnail = ForeignPage(20, 12);
  thumbnail.tags[TIFFTAG_JPEGTABLES] = Text("stands for the tables", TIFF_UNDEFINED);
  return {main, thumbnail, MakePage({.planar = true, .seed = 3}), ForeignPage(9, 9, COMPRESSION_LZW)};
}

void CheckSamePictures(const Bytes& copy, const Bytes& source, Coder coder) {
  CHECK(ListingOf(copy) == ListingOf(source));
  const Container before = Opened(source);
  const Container after = Opened(copy);
  for (const ReadRequest& read : {ReadRequest{}, ReadRequest{.level = 1}, ReadRequest{.frame = 1}}) {
    CHECK(Pixels(after, read) == Pixels(before, read));
    CHECK(after.ImageOf(read.level, read.frame)->info().coder == coder);
  }
}

TEST_CASE("a transcoded TIFF keeps its pixels, its tags and its other pages", "[tiff]") {
  for (const Syntax syntax : {Syntax{false, false}, Syntax{true, false}, Syntax{true, true}}) {
    CAPTURE(syntax.big_endian, syntax.big_tiff);
    const Bytes source = Build(SlideToTranscode(), syntax);
    const Bytes ht = Transcoded(source, Coder::kHt, TestContext(TestBackends().back()));
    CHECK(std::equal(source.begin(), source.begin() + 4, ht.begin()));
    CheckSamePictures(ht, source, Coder::kHt);
    CheckSamePictures(Transcoded(ht, Coder::kClassic), source, Coder::kClassic);
  }
}

TEST_CASE("a transcoded TIFF becomes a BigTIFF only if it must", "[tiff]") {
  const Bytes source = Build(SlideToTranscode(), {.big_endian = true});
  const Bytes classic = Transcoded(source, Coder::kHt);
  const formats::TiffFile file(*OpenBytesReader(source), {});
  const auto with_largest = [&](uint64_t size) {
    Bytes copy;
    REQUIRE(formats::TranscodeTiff(file, TestContext(Backend::kCpu), Coder::kHt, SinkTo(copy), {}, size).ok());
    return copy;
  };
  CHECK(with_largest(classic.size()) == classic);
  const Bytes big = with_largest(classic.size() - 1);
  CHECK(big[3] == TIFF_VERSION_BIG);
  CheckSamePictures(big, source, Coder::kHt);
}

TEST_CASE("a TIFF that is larger than the host budget is transcoded", "[tiff]") {
  const Page page = MakePage({.width = 512, .height = 512, .tile_width = 64, .tile_height = 64, .samples = 1});
  Page copies = page;
  for (uint8_t i = 1; i < 12; ++i) {
    for (Bytes tile : page.tiles) {
      tile.resize(tile.size() + i);  // Bytes after the end make it another tile.
      copies.tiles.push_back(tile);
    }
  }
  copies.tags[TIFFTAG_IMAGELENGTH] = Short(12 * uint64_t{512});
  const Bytes source = Build({copies});
  const Result<Context> context = Context::Create({.backend = Backend::kCpu, .host_budget = source.size() * 3 / 4});
  REQUIRE(context.ok());
  const Bytes copy = Transcoded(source, Coder::kHt, *context);
  CHECK(Pixels(Opened(copy), {.region = {{0, 11 * int64_t{512}, 512, 512}}}) == page.picture);
}

TEST_CASE("transcoding a TIFF stops at the first failure", "[tiff]") {
  const Context& context = TestContext(Backend::kCpu);
  Page page = MakePage();
  const Bytes good = Build({page});
  Bytes copy;
  const auto full = [](uint64_t, std::span<const uint8_t>) { return Status(StatusCode::kIoError, "the disk is full"); };
  CHECK(Opened(good).Transcode(context, Coder::kHt, full).status().message() == "the disk is full");
  CHECK(Opened(good).Transcode(context, Coder::kMixed, SinkTo(copy)).status().code() == StatusCode::kInvalidArgument);
  CHECK(Opened(good).Transcode(context, Coder::kHt, SinkTo(copy), {.cancelled = [] { return true; }}).status().code() ==
        StatusCode::kCancelled);
  page.tiles[3].resize(page.tiles[3].size() / 2);
  CHECK(Opened(Build({page})).Transcode(context, Coder::kHt, SinkTo(copy)).status().code() == StatusCode::kTruncated);
}

}  // namespace
}  // namespace j2k::test::tiff
