#include "src/decode/codestream_info.h"

#include <algorithm>
#include <array>

#include "src/codestream/markers.h"
#include "src/decode/cell_grid.h"
#include "src/tables/block_style.h"

namespace j2k {
namespace {

// T.800 table A.10. Bit 14 only announces a CAP segment, and the low byte of a broadcast or IMF profile is its level.
const char* ProfileName(uint16_t capabilities) {
  static constexpr std::array kPlain = {"none",   "profile-0",       "profile-1",       "dci-2k",
                                        "dci-4k", "dci-scalable-2k", "dci-scalable-4k", "long-term-storage"};
  static constexpr std::array kLevelled = {"broadcast-single-tile",
                                           "broadcast-multi-tile",
                                           "broadcast-multi-tile-lossless",
                                           "imf-2k",
                                           "imf-4k",
                                           "imf-8k",
                                           "imf-2k-lossless",
                                           "imf-4k-lossless",
                                           "imf-8k-lossless"};
  if ((capabilities & 0x8000) != 0) return "part-2";
  const size_t profile = capabilities & 0x3FFFU;
  if (profile < kPlain.size()) return kPlain[profile];
  const size_t family = profile >> 8;
  return family >= 1 && family <= kLevelled.size() ? kLevelled[family - 1] : "other";
}

std::vector<Size> PrecinctSizes(const CodingStyle& coding) {
  constexpr uint32_t kLargest = 1U << 15;
  std::vector<Size> sizes;
  for (int resolution = coding.levels; resolution >= 0; --resolution)
    sizes.push_back({1U << coding.precincts[resolution].x, 1U << coding.precincts[resolution].y});
  if (std::ranges::all_of(sizes, [](Size size) { return size.width == kLargest && size.height == kLargest; }))
    return {};
  return sizes;
}

Result<CodestreamInfo> InfoOfPlainFile(const ParsedFile& file) {
  const MainHeader& header = file.header();
  const CodingStyle& coding = header.coding.components[0].style;
  const auto has = [&](uint8_t bit) { return (coding.block_style & bit) != 0; };
  CodestreamInfo info{.capabilities = header.grid.capabilities,
                      .profile = ProfileName(header.grid.capabilities),
                      .precincts = PrecinctSizes(coding),
                      .block_style = {.bypass = has(style::kBypass),
                                      .reset = has(style::kReset),
                                      .terminate_all = has(style::kTerminateAll),
                                      .causal = has(style::kCausal),
                                      .predictable = has(style::kPredictable),
                                      .segmentation_symbols = has(style::kSegmentationSymbols)},
                      .tlm = !header.tile_part_lengths.empty()};
  SourceWindow window(file.source(), header.codestream_end, 0);
  J2K_ASSIGN(const std::optional<Bytes> cod, FindSegment(window, file.boxes().codestream_begin + 2, marker::kCod));
  const uint8_t flags = ByteReader(cod.value_or(Bytes())).U8();
  info.sop = (flags & 2) != 0;
  info.eph = (flags & 4) != 0;
  // A first tile-part that is damaged or cut short is for a decode to report.
  const Result<std::optional<Bytes>> plt = FindSegment(window, header.first_tile_part + kSotSize, marker::kPlt);
  if (plt.status().code() == StatusCode::kIoError) return plt.status();
  info.plt = plt.ok() && plt->has_value();
  return info;
}

}  // namespace

Result<CodestreamInfo> ReadCodestreamInfo(const ParsedFile& file) {
  const CellGrid* cells = file.cells();
  if (cells == nullptr) return InfoOfPlainFile(file);
  const std::optional<uint32_t> cell = file.describing_cell();
  if (!cell) return InvalidArgument("the picture has no codestream, since all of its tiles are missing");
  J2K_ASSIGN(Source source, cells->SourceOf(*cell));
  ParsedFile first(std::move(source), file.given_limits());
  J2K_TRY(first.OpenHeader(nullptr));
  return InfoOfPlainFile(first);
}

}  // namespace j2k
