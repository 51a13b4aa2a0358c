#include <openjph/ojph_codestream.h>
#include <openjph/ojph_file.h>
#include <openjph/ojph_mem.h>
#include <openjph/ojph_params.h>
#include <openjph/ojph_version.h>

#include <algorithm>

#include "bench/cpu_peers/codec.h"
#include "bench/sources.h"

namespace j2k::bench {
namespace {

class OpenJph final : public CpuCodec {
 public:
  [[nodiscard]] std::string name() const override {
    return "OpenJPH " + std::to_string(OPENJPH_VERSION_MAJOR) + "." + std::to_string(OPENJPH_VERSION_MINOR);
  }

  void Decode(Bytes file, size_t /*threads*/, Reference* kept) override {
    ojph::mem_infile input;
    input.open(file.data(), file.size());
    stream_.restart();
    stream_.read_headers(&input);
    stream_.set_planar(!stream_.access_cod().is_using_color_transform());
    stream_.create();
    const ojph::param_siz siz = stream_.access_siz();
    uint64_t rows = 0;
    for (uint32_t c = 0; c < siz.get_num_components(); ++c) {
      rows += siz.get_recon_height(c);
      if (kept != nullptr) kept->push_back({siz.get_recon_width(c), siz.get_recon_height(c), {}});
    }
    for (; rows > 0; --rows) {
      uint32_t c = 0;
      const int32_t* line = stream_.pull(c)->i32;
      if (kept == nullptr) continue;
      // It leaves the clamping to its caller.
      const int64_t half = int64_t{1} << (siz.get_bit_depth(c) - 1);
      const int64_t low = siz.is_signed(c) ? -half : 0;
      for (const int32_t sample : std::span(line, (*kept)[c].width))
        (*kept)[c].samples.push_back(static_cast<int32_t>(std::clamp<int64_t>(sample, low, low + 2 * half - 1)));
    }
  }

  Bytes Encode(const DecodedImage& image, double loss, size_t /*threads*/) override {
    const std::vector<ChannelInfo>& channels = image.picture.channels;
    stream_.restart();
    ojph::param_siz siz = stream_.access_siz();
    siz.set_image_extent(ojph::point(image.picture.width, image.picture.height));
    siz.set_num_components(static_cast<uint32_t>(channels.size()));
    for (uint32_t c = 0; c < channels.size(); ++c) {
      siz.set_component(c, ojph::point(channels[c].dx, channels[c].dy), channels[c].depth, channels[c].is_signed);
      if (channels[c].is_float)
        stream_.access_nlt().set_nonlinear_transform(c, ojph::param_nlt::OJPH_NLT_BINARY_COMPLEMENT_NLT);
    }
    ojph::param_cod cod = stream_.access_cod();
    cod.set_num_decomposition(kEncodeLevels);
    cod.set_block_dims(kEncodeBlockSide, kEncodeBlockSide);
    cod.set_color_transform(TakesMct(image.picture));
    cod.set_reversible(loss == 0);
    if (loss != 0) stream_.access_qcd().set_irrev_quant(static_cast<float>(loss));
    stream_.set_planar(!TakesMct(image.picture));
    output_.open();
    stream_.write_headers(&output_);
    std::vector<size_t> rows(channels.size());
    uint32_t c = 0;
    for (ojph::line_buf* line = stream_.exchange(nullptr, c); line != nullptr; line = stream_.exchange(line, c))
      CopyRow(image.surface, c, rows[c]++, line->i32);
    stream_.flush();
    const Bytes file(output_.get_data(), static_cast<size_t>(output_.tell()));
    stream_.close();
    return file;
  }

 private:
  ojph::mem_outfile output_;
  ojph::codestream stream_;
};

}  // namespace

std::unique_ptr<CpuCodec> MakeOpenJph() { return std::make_unique<OpenJph>(); }

Reference DecodeWithOpenJph(Bytes file) {
  Reference reference;
  OpenJph().Decode(file, 1, &reference);
  return reference;
}

}  // namespace j2k::bench
