#include <openjpeg.h>

#include <algorithm>

#include "bench/cpu_peers/codec.h"
#include "bench/sources.h"

namespace j2k::bench {
namespace {

template <class T>
using Owner = std::unique_ptr<T, void (*)(T*)>;

void Require(bool done) {
  if (!done) throw std::runtime_error("OpenJPEG cannot encode the picture");
}

OPJ_SIZE_T Append(void* bytes, OPJ_SIZE_T size, void* user) {
  auto& file = *static_cast<std::vector<uint8_t>*>(user);
  file.insert(file.end(), static_cast<const uint8_t*>(bytes), static_cast<const uint8_t*>(bytes) + size);
  return size;
}

// The encoder takes these planes for its own, so each picture needs new ones.
Owner<opj_image_t> MakeImage(const DecodedImage& from) {
  std::vector<opj_image_cmptparm_t> components;
  for (const ChannelInfo& channel : from.picture.channels) {
    opj_image_cmptparm_t& component = components.emplace_back();
    component.dx = channel.dx;
    component.dy = channel.dy;
    component.w = channel.width;
    component.h = channel.height;
    component.prec = channel.depth;
    component.sgnd = channel.is_signed ? 1 : 0;
  }
  Owner<opj_image_t> image(
      opj_image_create(static_cast<uint32_t>(components.size()), components.data(), OPJ_CLRSPC_UNSPECIFIED),
      opj_image_destroy);
  Require(image != nullptr);
  image->x1 = from.picture.width;
  image->y1 = from.picture.height;
  for (size_t c = 0; c < components.size(); ++c) {
    for (size_t y = 0; y < components[c].h; ++y)
      CopyRow(from.surface, c, y, image->comps[c].data + y * components[c].w);
  }
  return image;
}

class OpenJpeg final : public CpuCodec {
 public:
  [[nodiscard]] std::string name() const override { return std::string("OpenJPEG ") + opj_version(); }

  void Decode(Bytes file, size_t threads, Reference* kept) override {
    kept != nullptr ? static_cast<void>(*kept = DecodeReference(file, {}, threads)) : DecodeAndDrop(file, threads);
  }

  // It has no step to set, so the loss is the share of the samples' bits that the file goes without.
  [[nodiscard]] double LossFor(double bits_per_sample, uint32_t depth) const override {
    return std::max(1 - bits_per_sample / depth, 0.01);
  }

  Bytes Encode(const DecodedImage& from, double loss, size_t threads) override {
    opj_cparameters_t parameters;
    opj_set_default_encoder_parameters(&parameters);
    parameters.numresolution = kEncodeLevels + 1;
    parameters.cblockw_init = parameters.cblockh_init = kEncodeBlockSide;
    parameters.tcp_mct = TakesMct(from.picture) ? 1 : 0;
    parameters.irreversible = loss != 0 ? 1 : 0;
    parameters.tcp_numlayers = parameters.cp_disto_alloc = 1;
    parameters.tcp_rates[0] = loss != 0 ? static_cast<float>(1 / (1 - loss)) : 0;
    const Owner<opj_image_t> image = MakeImage(from);
    const Owner<opj_codec_t> codec(opj_create_compress(OPJ_CODEC_J2K), opj_destroy_codec);
    const Owner<opj_stream_t> stream(opj_stream_create(size_t{1} << 16, OPJ_FALSE), opj_stream_destroy);
    Require(codec != nullptr && stream != nullptr && opj_setup_encoder(codec.get(), &parameters, image.get()) != 0);
    if (threads > 1) opj_codec_set_threads(codec.get(), static_cast<int>(threads));
    file_.clear();
    opj_stream_set_user_data(stream.get(), &file_, nullptr);
    opj_stream_set_write_function(stream.get(), Append);
    Require(opj_start_compress(codec.get(), image.get(), stream.get()) != 0 &&
            opj_encode(codec.get(), stream.get()) != 0 && opj_end_compress(codec.get(), stream.get()) != 0);
    return file_;
  }

 private:
  std::vector<uint8_t> file_;
};

}  // namespace

std::unique_ptr<CpuCodec> MakeOpenJpeg() { return std::make_unique<OpenJpeg>(); }

}  // namespace j2k::bench
