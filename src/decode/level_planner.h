// Plans the inverse wavelet of one tile, and says which subbands it reads.
#pragma once

#include <array>
#include <optional>

#include "absl/functional/function_ref.h"
#include "src/decode/block_planner.h"
#include "src/decode/piece_outputs.h"

namespace j2k {

// Where a codestream's samples lie in a piece.
struct TilePlace {
  // That of a file that is the whole picture.
  static TilePlace Of(const PicturePiece& piece) { return {piece.image->picture.file->grid(), piece.windows, 0, {}}; }

  const ImageGrid& grid;
  std::span<const Rect> windows;  // The samples that are needed of each of its components, in its own coordinates.
  uint32_t first_component;       // The number that its first has in the picture.
  std::span<const Shift> shifts;  // They take each to the picture's coordinates. With none, those are the same.
};

// A sample of a resolution depends on so many to either side of it.
constexpr uint32_t ReachOfFilter(bool reversible) { return reversible ? 2 : 4; }

class LevelPlanner {
 public:
  // It gives a subband its memory, as BlockPlanner::Plan does.
  using BandPlanner = absl::FunctionRef<Result<BandView>(const BandRequest&)>;
  // It takes the tables' last job, which finishes this window of the components from `first` on, and has no targets
  // yet. Both are in the picture's terms.
  using Deliverer = absl::FunctionRef<void(uint32_t first, const Rect& window)>;

  LevelPlanner(const PieceOutputs& outputs, const TilePlace& place, const TileLayout& layout, const TileCoding& coding,
               const PlanOptions& options, JobTables& tables)
      : outputs_(outputs),
        picture_(outputs.piece().image->picture),
        place_(place),
        grid_(place.grid),
        layout_(layout),
        coding_(coding),
        options_(options),
        tables_(tables) {}

  // Works out what each resolution must give.
  Status Select();
  // Gives the precincts that this takes, as PacketSelection has them.
  [[nodiscard]] std::span<const Rect> precincts() const { return precincts_; }
  Status Plan(BandPlanner plan_band, Deliverer deliver);

 private:
  using Rects = absl::InlinedVector<Rect, 32>;

  [[nodiscard]] bool IsReversible(uint32_t c) const { return coding_.components[c].style.reversible; }
  // The resolution that is delivered.
  [[nodiscard]] uint32_t TopOf(uint32_t c) const { return coding_.components[c].style.levels - picture_.reduce; }
  [[nodiscard]] uint32_t NumberOf(uint32_t c, uint32_t r) const { return layout_.first_resolution[c] + r; }
  [[nodiscard]] const Resolution& ResolutionOf(uint32_t c, uint32_t r) const {
    return layout_.resolutions[NumberOf(c, r)];
  }
  [[nodiscard]] Rect WindowOf(uint32_t c, uint32_t r) const { return windows_[NumberOf(c, r)]; }
  [[nodiscard]] const Rect& SupportOf(uint32_t c, uint32_t r) const { return supports_[NumberOf(c, r)]; }
  [[nodiscard]] Rect BandWindow(uint32_t c, uint32_t r, Orientation band) const {
    return r == 0 ? WindowOf(c, 0) : BandOf(SupportOf(c, r), band);
  }
  [[nodiscard]] BandQuantization Quantize(uint32_t c, uint32_t r, Orientation band) const {
    return QuantizationOf(coding_.components[c], grid_.components[c].depth, r, band);
  }
  [[nodiscard]] bool IsNeeded(uint32_t c) const {
    return picture_.reduce <= coding_.components[c].style.levels && !WindowOf(c, TopOf(c)).empty();
  }

  [[nodiscard]] const SamplePlace& OutputOf(uint32_t c) const {
    return outputs_.of_component(place_.first_component + c);
  }
  [[nodiscard]] bool FirstThreeAreAlike() const;
  [[nodiscard]] bool IsPackedTrio() const;
  [[nodiscard]] bool FitsNarrow(uint32_t c, uint32_t r) const;
  Status SelectComponent(uint32_t c, const Rect& wanted);
  Result<BandView> PlanBand(uint32_t c, uint32_t r, Orientation band, bool narrow);
  Result<SynthesisComponent> PlanLevel(uint32_t c, uint32_t r, BandView low, bool narrow);
  Result<BandView> PlanUpTo(uint32_t c, uint32_t last);
  Status PlanComponents(uint32_t first, uint32_t count, Deliverer deliver);
  WaveletJob& AddJob(const Rect& support, const Rect& window, WaveletKey key);
  void NoteFeed(uint32_t c, Orientation band, const JobTables::BandFeed& feed);
  void AddComponent(uint32_t c, const JobTables::Component& component);

  const PieceOutputs& outputs_;
  const Picture& picture_;
  TilePlace place_;
  const ImageGrid& grid_;
  const TileLayout& layout_;
  const TileCoding& coding_;
  const PlanOptions& options_;
  JobTables& tables_;
  const BandPlanner* plan_band_ = nullptr;  // It is set during Plan.
  bool mct_ = false;
  bool wide_ = false;  // Of the components in hand.
  Rects windows_;      // For each of TileLayout::resolutions, the samples that it must give.
  Rects supports_;
  Rects precincts_;
  std::array<JobTables::Feeds, 3> feeds_;  // Up to three neighbouring components wait for one job.
};

}  // namespace j2k
