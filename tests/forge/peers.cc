#include "tests/forge/peers.h"

#include <algorithm>
#include <bit>
#include <filesystem>
#include <stdexcept>

#include "tests/forge/grid.h"
#include "tests/forge/picture_files.h"
#include "tests/forge/random_spec.h"
#include "tests/support/command.h"
#include "tests/support/environment.h"
#include "tests/support/files.h"
#include "tests/support/skip.h"

namespace j2k::forge {
namespace {

void Run(const std::string& program, const std::filesystem::path& in, const std::filesystem::path& out,
         const std::vector<std::string>& options) {
  const auto path = test::PeerTool(program);
  if (!path) J2K_SKIP(program + " is not installed");
  std::vector<std::string> words = {*path, "-i", in, "-o", out};
  words.insert(words.end(), options.begin(), options.end());
  const test::CommandResult result = test::RunCommand(words);
  if (result.exit_code != 0) throw std::runtime_error(program + " failed: " + result.out + result.err);
}

Picture RunOpenJpeg(const std::string& name, const Bytes& bytes, size_t channels, const View& view) {
  const test::TempDir folder;
  test::WriteFile(folder / name, bytes);
  Run("opj_decompress", folder / name, folder / "out.pgx",
      {"-r", std::to_string(view.reduce), "-l", std::to_string(view.layers)});
  Picture picture;
  for (size_t c = 0; c < channels; ++c) {
    picture.push_back(LoadPicture(folder / ("out_" + std::to_string(c) + ".pgx")).picture[0]);
  }
  return picture;
}

const char* PnmName(size_t components) { return components == 1 ? "picture.pgm" : "picture.ppm"; }

bool HasTileWithoutSamples(const Spec& spec) {
  return std::ranges::any_of(TileAreas(spec), [&](const Area& tile) {
    return std::ranges::any_of(spec.components, [&](const Component& one) { return ComponentArea(tile, one).empty(); });
  });
}

// Legal streams that OpenJPEG 2.5 refuses, gets wrong or rounds otherwise.
bool TroublesOpenJpeg(const Spec& spec) {
  bool has_coc = !spec.overrides.coc.empty();
  bool tile_changes_order = false;
  for (const auto& [index, tile] : spec.tiles) {
    has_coc |= !tile.overrides.coc.empty();
    tile_changes_order |= tile.coding || !tile.overrides.poc.empty();
  }
  // It wants the same levels in the three components of an MCT.
  if (spec.coding.mct && has_coc) return true;
  // It appends a tile's volumes to the main header's, and cuts those to the main header's layers.
  const bool has_poc = !spec.overrides.poc.empty();
  if (has_poc && tile_changes_order) return true;
  // Its steps over the reference grid miss precincts.
  const bool may_go_by_position = spec.coding.progression >= Progression::kRpcl || has_poc || !spec.tiles.empty();
  const auto odd_subsampling = [](const Component& one) { return !std::has_single_bit(one.dx * one.dy); };
  if (may_go_by_position && std::ranges::any_of(spec.components, odd_subsampling)) return true;
  // It reads PPM in the order of the tiles, and fails on a tile that has packed headers and no body.
  const Framing& framing = spec.framing;
  if (framing.packed_headers == PackedHeaders::kPpm && framing.interleave_parts) return true;
  const bool may_lack_body = spec.texture == Texture::kSparse || spec.components[0].depth < 3;
  if (framing.packed_headers != PackedHeaders::kNone && may_lack_body) return true;
  // A lone 5/3 sample at an odd coordinate is halved. Once passes are dropped it can be odd, and OpenJPEG then rounds
  // towards zero where OpenJPH rounds down.
  if (spec.passes.max_dropped > 0 && spec.x0 + spec.y0 + spec.tile_width > 0) return true;
  return HasTileWithoutSamples(spec);
}

}  // namespace

Picture DecodeWithOpenJpeg(const Bytes& codestream, size_t components, const View& view) {
  return RunOpenJpeg("in.j2k", codestream, components, view);
}

Picture DecodeFileWithOpenJpeg(const Bytes& file, size_t channels) { return RunOpenJpeg("in.jp2", file, channels, {}); }

Picture DecodeWithOpenJph(const Bytes& codestream, size_t components, uint32_t reduce) {
  const test::TempDir folder;
  test::WriteFile(folder / "in.j2c", codestream);
  Run("ojph_expand", folder / "in.j2c", folder / PnmName(components), {"-skip_res", std::to_string(reduce)});
  return LoadPicture(folder / PnmName(components)).picture;
}

Bytes EncodeWithPeer(const std::string& program, const Picture& picture, uint32_t depth,
                     const std::vector<std::string>& options) {
  const test::TempDir folder;
  test::WriteFile(folder / PnmName(picture.size()), ToPnm(picture, depth));
  Run(program, folder / PnmName(picture.size()), folder / "out.j2c", options);
  return test::ReadFile(folder / "out.j2c");
}

Spec SpecForOpenJpeg(uint64_t seed, bool ht) {
  // opj_decompress takes three components with subsampling for sYCC, and converts them.
  const bool three = seed % 4 == 0;
  const Variety variety = {.coders = {ht ? style::kHt : uint8_t{0}},
                           .component_counts = three ? std::vector<uint32_t>{3} : std::vector<uint32_t>{1, 2, 4},
                           .max_depth = 12,  // Beyond that, its 9/7 constants are too coarse to be within 1.
                           .unlike_components = !three,
                           .layers = !ht,
                           .defaults_last = false,
                           .roi = false,
                           .ht_sets = false};
  Spec spec = RandomSpec(seed * 1000, variety);
  while (TroublesOpenJpeg(spec)) spec = RandomSpec(spec.seed + 1, variety);
  // It cannot read an Nppm that straddles two segments.
  if (spec.framing.packed_headers == PackedHeaders::kPpm) spec.framing.max_segment_bytes = Framing().max_segment_bytes;
  return spec;
}

Spec SpecForOpenJph(uint64_t seed) {
  Spec spec = RandomSpec(seed, {.coders = {style::kHt},
                                .component_counts = {1, 3},
                                .unlike_components = false,
                                .signs = false,
                                .layers = false,
                                .overrides = false,
                                .order_changes = false,
                                .roi = false,
                                .packed_headers = false});
  spec.quantization.derived = false;
  return spec;
}

}  // namespace j2k::forge
