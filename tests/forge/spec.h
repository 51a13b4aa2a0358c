// Descriptions of the streams and files that tests want written.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "j2k/image.hpp"
#include "src/tables/block_style.h"  // IWYU pragma: export

namespace j2k::forge {

using Bytes = std::vector<uint8_t>;

struct Component {
  uint32_t depth = 8;  // 1 to 31, or 32 if signed.
  bool is_signed = false;
  uint32_t dx = 1;
  uint32_t dy = 1;
};

struct PrecinctExponents {
  uint32_t x = 15;
  uint32_t y = 15;
};

// A COD or COC segment.
struct Coding {
  uint32_t levels = 3;
  bool reversible = true;
  uint32_t block_width = 64;
  uint32_t block_height = 64;
  uint8_t style = 0;  // Bits of j2k::style. With kHt | kMixed, the seed picks each block's coder.
  // From the lowest resolution up, the last serving for the rest. Above resolution 0, an exponent of 0 is raised to 1.
  std::vector<PrecinctExponents> precincts{};

  // Only in COD.
  Progression progression = Progression::kLrcp;
  uint32_t layers = 1;  // The seed spreads each block's passes over them.
  bool mct = false;     // With fewer than three components, signalled but not applied.
  bool sop = false;
  bool eph = false;
};

// A QCD or QCC segment. QCC segments are added wherever a component's depth, levels or wavelet need one.
struct Quantization {
  uint32_t guard_bits = 2;
  double step = 1;                     // Irreversible only: roughly the step size as the samples feel it.
  bool derived = false;                // Irreversible only.
  std::optional<uint32_t> exponent{};  // Reversible only: for every subband, in place of what the depth calls for.
};

// One entry of a POC segment. The ends are exclusive.
struct ProgressionVolume {
  uint32_t first_resolution = 0;
  uint32_t first_component = 0;
  uint32_t layer_end = 65535;
  uint32_t resolution_end = 33;
  uint32_t component_end = 16384;
  Progression progression = Progression::kLrcp;
};

// The segments that the main header and a tile's header may both have. The maps are by component.
struct Overrides {
  std::map<uint32_t, Coding> coc{};
  std::map<uint32_t, Quantization> qcc{};
  std::map<uint32_t, uint32_t> rgn{};    // The shift. With Mb, it must stay within 55 bit-planes.
  std::vector<ProgressionVolume> poc{};  // Together they must cover every packet.
};

struct TileHeader {
  std::optional<Coding> coding{};
  std::optional<Quantization> quantization{};
  Overrides overrides{};
};

// Which coding passes are sent.
struct Passes {
  // Each block loses a seeded number of its last passes, in this range. An HT block is cut where a classic one would
  // be, so dropping 1 or 2 gives it a cleanup at plane 1 with both refinement passes, or with SigProp alone.
  uint32_t min_dropped = 0;
  uint32_t max_dropped = 0;
  bool ht_placeholders = false;
  bool ht_several_sets = false;  // Needs several layers.
};

enum class PackedHeaders : uint8_t { kNone, kPpm, kPpt };

// How the packets are laid out, and the segments that only point to them or inform.
struct Framing {
  uint32_t parts_per_tile = 1;  // Cut at seeded packets.
  bool empty_parts = false;     // Adds a tile-part with no packets to each tile.
  bool interleave_parts = false;
  PackedHeaders packed_headers = PackedHeaders::kNone;
  bool tlm = false;
  bool plt = false;
  bool plm = false;  // Left out if a tile-part's lengths take more than 255 bytes.
  bool crg = false;
  uint32_t max_segment_bytes = 60000;  // Longer lists are spread over several PPM, PPT, TLM or PLT segments.
  std::vector<Comment> comments{};
};

enum class PartCount : uint8_t { kRight, kZero, kTooFew, kTooMany };

// How a list of lengths is wrong.
enum class Lie : uint8_t {
  kNone,
  kShifted,     // Bytes move from one entry to its neighbour, so the sum is right.
  kTooLong,     // Every entry.
  kIncomplete,  // The second half is missing.
};

// What real encoders get wrong, or do that is legal but rare.
struct Quirks {
  bool psot_zero = false;  // In the last tile-part.
  PartCount tnsot = PartCount::kRight;
  uint32_t eoc_count = 1;
  uint32_t padding_after_eoc = 0;
  uint32_t padding_in_tiles = 0;    // After each tile's last packet, within Psot.
  bool odd_comments = false;        // Straight after SIZ and in tile-part headers, holding what look like markers.
  bool unknown_markers = false;     // With and without a length.
  bool tile_defaults_last = false;  // A tile's COD and QCD follow its COC and QCC.
  bool ppt_index_restarts = false;  // Zppt counts from 0 in each tile-part, and not through the tile.
  bool ht_without_rsiz_bit = false;
  Lie tlm = Lie::kNone;
  Lie plt = Lie::kNone;
  uint16_t rsiz = 0;          // ORed into Rsiz.
  Bytes extra_main_header{};  // Whole segments, put at the end of the main header.
};

enum class Texture : uint8_t {
  kNatural,   // Slopes, edges and a little noise.
  kNoise,     // Over the whole range.
  kFlat,      // Mid-grey, so that no block is coded.
  kSparse,    // Mid-grey with a few spikes.
  kExtremes,  // Only the lowest and the highest value.
};

// A codestream. The defaults give a lossless grey picture in one tile.
struct Spec {
  uint32_t width = 64;  // On the reference grid.
  uint32_t height = 64;
  std::vector<Component> components{Component{}};
  Coding coding{};
  Quantization quantization{};
  uint64_t seed = 1;  // For the picture, and for every choice that is left to the writer.
  Texture texture = Texture::kNatural;

  uint32_t x0 = 0;
  uint32_t y0 = 0;
  uint32_t tile_width = 0;  // 0: one tile across.
  uint32_t tile_height = 0;
  uint32_t tile_x0 = 0;
  uint32_t tile_y0 = 0;

  Overrides overrides{};
  std::map<uint32_t, TileHeader> tiles{};  // By tile index.
  Passes passes{};
  Framing framing{};
  Quirks quirks{};
};

struct PaletteColumn {
  uint32_t depth = 8;
  bool is_signed = false;
  std::vector<int32_t> entries{};  // As many in every column.
};

// One entry of the cmap box.
struct ChannelSource {
  uint16_t component = 0;
  std::optional<uint8_t> palette_column{};
};

// One entry of the cdef box.
struct ChannelDefinition {
  uint16_t channel = 0;
  uint16_t type = 0;         // 0 colour, 1 alpha, 2 premultiplied alpha, 65535 unspecified.
  uint16_t association = 0;  // The colour, from 1; 0 for the whole image.
};

// Pixels per metre: numerator / denominator * 10^exponent.
struct Density {
  uint16_t numerator = 1;
  uint16_t denominator = 1;
  int8_t exponent = 0;
};

enum class BoxLength : uint8_t { kPlain, k64Bit, kZero, kTooLong };

// The boxes around a codestream.
struct FileSpec {
  FileFormat format = FileFormat::kJp2;
  std::optional<uint32_t> enumerated_space{};  // Unset: sRGB (16) for three or more channels, else grey (17).
  Bytes icc_profile{};                         // In place of the enumerated space.
  std::vector<PaletteColumn> palette{};
  std::vector<ChannelSource> channel_sources{};  // Empty with a palette: each column, indexed by component 0.
  std::vector<ChannelDefinition> channel_definitions{};
  std::optional<std::array<Density, 2>> capture_density{};  // Horizontal, vertical.
  std::optional<std::array<Density, 2>> display_density{};
  std::vector<std::string> xml{};
  std::vector<std::string> associated_xml{};  // Inside association boxes, as GMLJP2 has it.
  std::vector<UuidBox> uuids{};
  bool metadata_last = false;  // The XML and UUID boxes follow the codestream.
  BoxLength codestream_length = BoxLength::kPlain;
};

}  // namespace j2k::forge
