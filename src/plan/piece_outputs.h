// Where the pixels of a piece go: straight to the channels, or through scratch memory and ComposeJobs.
#pragma once

#include "src/plan/fragment.h"

namespace j2k {

// Where the samples of a channel or component lie.
struct SamplePlace {
  uint64_t address = 0;  // Of the first in the piece.
  uint64_t pitch = 0;
  uint32_t pixel_stride = 0;
  uint8_t sample_bytes = 0;  // 0 for a component that is not needed.
  Base base = Base::kCaller;
};

class PieceOutputs {
 public:
  explicit PieceOutputs(const Piece& piece);

  [[nodiscard]] const Piece& piece() const { return piece_; }
  [[nodiscard]] const SamplePlace& of_component(uint32_t component) const { return components_[component]; }
  // For a window that lies within the component's.
  [[nodiscard]] Target TargetOf(uint32_t component, const Rect& window) const;
  void AddComposeJobs(Fragment& fragment) const;

 private:
  ComposeSource MakeSource(const ChannelSource& from, Spacing spacing, const Rect& rect, Fragment& fragment) const;

  const Piece& piece_;
  PerComponent<SamplePlace> channels_;
  PerComponent<SamplePlace> components_;
};

}  // namespace j2k
