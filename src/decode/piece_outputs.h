// PieceOutputs knows where the pixels of a piece go: straight to the channels, through the last level's PixelStore, or
// through scratch memory and ConvertJobs.
#pragma once

#include "src/decode/piece.h"
#include "src/wave/job_tables.h"

namespace j2k {

// Where the samples of a channel or component lie.
struct SamplePlace {
  uint64_t address = 0;  // The piece's first sample lies here.
  uint64_t pitch = 0;
  uint32_t pixel_stride = 0;
  uint8_t sample_bytes = 0;  // It is 0 for a component that is not needed.
  Base base = Base::kCaller;
};

// Where jobs write the first channel of a part of the surface: there, or at `staging` in the arena.
SamplePlace PlaceOfPart(const OpenRequest& image, const PlanePart& part, uint64_t staging);
// Has a staged part copied to the surface.
void AddReadback(const OpenRequest& image, const PlanePart& part, uint32_t staging, JobTables& tables);

struct ConvertGroup;

class PieceOutputs {
 public:
  explicit PieceOutputs(const PicturePiece& piece);

  [[nodiscard]] const PicturePiece& piece() const { return piece_; }
  [[nodiscard]] const SamplePlace& of_component(uint32_t component) const { return components_[component]; }
  // Adds what the piece needs once and not for each tile: passes over its pixels, and their way back to the host.
  void AddJobs(JobTables& tables) const;

  // Whether a conversion wants the first three components in one job.
  [[nodiscard]] bool joins_trio() const;
  // Points the tables' last job, which finishes `window` of the components from `first` on, at its place.
  void DeliverLastJob(uint32_t first, const Rect& window, JobTables& tables) const;

  // Whether the last levels convert their pixels, and with which program. It is 0 if they do not.
  [[nodiscard]] uint16_t last_program() const;
  // Gives the same for a job that the device makes, for the whole `window` of so many components. The job converts in
  // its own store if it does at all. Its addresses count from last_base().
  [[nodiscard]] Delivery DeliveryOf(uint32_t first, uint32_t count, const Rect& window, JobTables& tables) const;
  [[nodiscard]] Base last_base() const { return piece_.image->picture.composed ? Base::kArena : channels_[0].base; }

 private:
  // `window` lies within the component's.
  [[nodiscard]] Target TargetOf(uint32_t component, const Rect& window) const;
  // Makes that job convert its pixels if the surface needs that: in its store if it can, and else by a further pass.
  void ConvertLastJob(uint32_t first, const Rect& window, JobTables& tables) const;
  void AddReadbacks(JobTables& tables) const;
  void AddMapPass(std::span<const Channel> channels, const Rect& rect, SampleType type,
                  std::span<const SamplePlace> places, JobTables& tables) const;
  void MapComponentsToFloats(JobTables& tables) const;
  void AddChannelPass(uint32_t first, uint32_t end, JobTables& tables) const;
  void AddChannelPasses(JobTables& tables) const;
  void AddSurfacePasses(JobTables& tables) const;
  [[nodiscard]] PerComponent<SampleRows> RowsOf(const ConvertGroup& group, Spacing corner) const;
  [[nodiscard]] PixelStore StoreOf(uint32_t first, uint32_t count, const Rect& window) const;
  ConvertInput InputOf(const ChannelSource& from, Spacing spacing, const Rect& rect, JobTables& tables) const;

  const PicturePiece& piece_;
  PerComponent<SamplePlace> channels_;
  PerComponent<SamplePlace> components_;
};

}  // namespace j2k
