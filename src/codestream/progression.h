// The order of a tile's packets (T.800 B.12).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "src/codestream/tile_layout.h"
#include "src/jobs/tile_jobs.h"

namespace j2k {

class PacketOrder {
 public:
  // Lists the packets, but no more than `most`: the caller knows that the tile's bytes cannot hold more.
  Status Assign(const ImageGrid& grid, const TileStyle& style, std::span<const ProgressionVolume> volumes,
                const TileLayout& layout, uint64_t most, const Limits& limits);

  [[nodiscard]] std::span<const PacketId> packets() const { return packets_; }

 private:
  // Sorts as the progression does, layers aside.
  struct Place {
    uint64_t major_and_y;
    uint64_t x_and_precinct;

    [[nodiscard]] uint32_t precinct() const { return static_cast<uint32_t>(x_and_precinct); }
    friend auto operator<=>(const Place&, const Place&) = default;
  };

  void PlacePrecincts(const ImageGrid& grid, const TileLayout& layout, const ProgressionVolume& volume);
  void EmitLayerByLayer(std::span<const Place> places, uint32_t end_layer);

  std::vector<PacketId> packets_;
  std::vector<Place> places_;
  std::vector<uint16_t> next_layer_;  // By precinct.
  uint64_t most_ = 0;
  uint64_t steps_ = 0;  // Work done, which POC volumes that overlap can make far more than the packets.
  uint64_t most_steps_ = 0;
};

}  // namespace j2k
