// OpenJPEG as the reference decoder.
#include <openjpeg.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "bench/pixels.h"

namespace j2k::bench {
namespace {

template <class T>
using Owner = std::unique_ptr<T, void (*)(T*)>;

struct Cursor {
  Bytes file;
  size_t position = 0;
};

OPJ_SIZE_T Read(void* to, OPJ_SIZE_T size, void* user) {
  Cursor& cursor = *static_cast<Cursor*>(user);
  if (cursor.position >= cursor.file.size()) return static_cast<OPJ_SIZE_T>(-1);
  size = std::min(size, cursor.file.size() - cursor.position);
  std::memcpy(to, &cursor.file[cursor.position], size);
  cursor.position += size;
  return size;
}

OPJ_OFF_T Skip(OPJ_OFF_T size, void* user) {
  static_cast<Cursor*>(user)->position += size;
  return size;
}

OPJ_BOOL Seek(OPJ_OFF_T position, void* user) {
  static_cast<Cursor*>(user)->position = position;
  return OPJ_TRUE;
}

void KeepFirstMessage(const char* message, void* user) {
  std::string& kept = *static_cast<std::string*>(user);
  if (kept.empty()) kept.assign(message, std::strcspn(message, "\n"));
}

Owner<opj_stream_t> OpenStream(Cursor& cursor) {
  Owner<opj_stream_t> stream(opj_stream_create(size_t{1} << 16, OPJ_TRUE), opj_stream_destroy);
  if (stream == nullptr) throw std::bad_alloc();
  opj_stream_set_user_data(stream.get(), &cursor, nullptr);
  opj_stream_set_user_data_length(stream.get(), cursor.file.size());
  opj_stream_set_read_function(stream.get(), Read);
  opj_stream_set_skip_function(stream.get(), Skip);
  opj_stream_set_seek_function(stream.get(), Seek);
  return stream;
}

// Regions are cut from the whole picture, because OpenJPEG 2.5 decodes a region of an HT file as flat grey.
ReferenceChannel Crop(const opj_image_t& image, const opj_image_comp_t& channel, const DecodeOptions& options) {
  // The first sample at or after `offset` full-resolution pixels from the image's edge.
  const auto sample = [&](uint64_t origin, uint64_t subsampling, uint32_t offset) {
    const uint64_t step = subsampling << options.reduce;
    return static_cast<uint32_t>(((origin + offset + step - 1) / step) - ((origin + step - 1) / step));
  };
  const Region region = options.region.value_or(Region{.width = image.x1 - image.x0, .height = image.y1 - image.y0});
  const uint32_t x0 = sample(image.x0, channel.dx, region.x);
  const uint32_t y0 = sample(image.y0, channel.dy, region.y);
  const uint32_t x1 = sample(image.x0, channel.dx, region.x + region.width);
  const uint32_t y1 = sample(image.y0, channel.dy, region.y + region.height);
  if (channel.data == nullptr || x1 > channel.w || y1 > channel.h) throw NoReference("OpenJPEG left samples out");

  ReferenceChannel crop = {.width = x1 - x0, .height = y1 - y0, .samples = {}};
  crop.samples.reserve(size_t{crop.width} * crop.height);
  for (size_t y = y0; y < y1; ++y) {
    const int32_t* row = channel.data + (y * channel.w);
    crop.samples.insert(crop.samples.end(), row + x0, row + x1);
  }
  return crop;
}

Owner<opj_image_t> Decode(Bytes file, uint32_t reduce, size_t threads) {
  std::string message;
  const auto require = [&](OPJ_BOOL done) {
    if (done == OPJ_FALSE) throw NoReference("OpenJPEG failed: " + message);
  };
  Cursor cursor = {.file = file};
  const Owner<opj_stream_t> stream = OpenStream(cursor);
  const Owner<opj_codec_t> codec(opj_create_decompress(file[0] == 0xFF ? OPJ_CODEC_J2K : OPJ_CODEC_JP2),
                                 opj_destroy_codec);
  require(opj_set_error_handler(codec.get(), KeepFirstMessage, &message));
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  parameters.cp_reduce = reduce;
  require(opj_setup_decoder(codec.get(), &parameters));
  if (threads > 1) opj_codec_set_threads(codec.get(), static_cast<int>(threads));

  opj_image_t* header = nullptr;
  const OPJ_BOOL have_header = opj_read_header(stream.get(), codec.get(), &header);
  Owner<opj_image_t> image(header, opj_image_destroy);
  require(have_header);
  require(opj_decode(codec.get(), stream.get(), image.get()));
  return image;
}

}  // namespace

void DecodeAndDrop(Bytes file, size_t threads) { Decode(file, 0, threads); }

Reference DecodeReference(Bytes file, const DecodeOptions& options, size_t threads) {
  const Result<Image> ours = Image::Open(file);
  const bool has_floats = ours.ok() && HasFloats(ours->info());
  if (has_floats) {
    const ImageInfo& info = ours->info();
    const uint32_t depth = info.components[0].depth;
    const auto is_alike = [&](const ComponentInfo& c) { return c.is_float && c.depth == depth && c.reversible; };
    if (!std::ranges::all_of(info.components, is_alike)) throw NoReference("the floats are lossy, or of mixed types");
    if (depth == 32 && (info.coder != Coder::kHt || options.region || options.reduce != 0))
      throw NoReference("only OpenJPH reads floats of 32 bits, and only whole HT files");
    if (depth == 32) return DecodeWithOpenJph(file);
  }
  const Owner<opj_image_t> image = Decode(file, options.reduce, threads);
  Reference reference;
  for (const opj_image_comp_t& channel : std::span(image->comps, image->numcomps)) {
    reference.push_back(Crop(*image, channel, options));
    if (!has_floats) continue;
    // OpenJPEG skips the NLT segment, which turns a negative half's magnitude round.
    for (int32_t& sample : reference.back().samples) sample ^= sample < 0 ? INT16_MAX : 0;
  }
  return reference;
}

}  // namespace j2k::bench
