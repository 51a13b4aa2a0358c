// What a call that stacks regions makes of its arguments, before anything is decoded.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "j2k/stack.hpp"
#include "src/batch/engine.h"

namespace j2k {

// What the stack's options make of an image, and of all others of its kind.
struct StackSource {
  Status status;
  PictureInfo picture;     // Its sizes mean nothing.
  Spacing spacing;         // Of its pixels on the reference grid, before any reduction.
  uint32_t most_reduce{};  // To resample from.
};

struct PlannedRegion {
  // Whether it needs no padding.
  [[nodiscard]] bool IsInside() const {
    const Rect& bounds = file->grid().bounds;
    return frame.x0 >= bounds.x0 && frame.y0 >= bounds.y0 && frame.x1 <= bounds.x1 && frame.y1 <= bounds.y1;
  }

  const Image* image = nullptr;
  const ParsedFile* file = nullptr;
  const StackSource* source = nullptr;
  Frame frame;
  uint32_t reduce = 0;
  Size size;  // Of its picture at that reduction.
};

// Pictures that lie at equal steps.
struct StackPlace {
  // Gives the place of that picture.
  [[nodiscard]] Surface At(size_t index) const;

  Surface first;  // With nothing left automatic.
  size_t step = 0;
};

// Gives a picture whose channels all have that size.
PictureInfo WithSize(PictureInfo picture, Size size);

// It borrows the call's arguments.
class StackPlan {
 public:
  // It fails only if the call as a whole is wrong.
  Status Make(std::span<const Result<Image>> images, std::span<const StackRegion> wanted, const StackOptions& options,
              const Engine& engine);
  // Has a resampled region read at twice the resolution, and forgets its failure.
  void ReduceLess(size_t index);

  DecodeOptions decoding;
  std::vector<PlannedRegion> regions;
  std::vector<StackedImage> results;  // A region that cannot be decoded has its failure here, and nothing else is set.
  StackPlace place;                   // It is set if any region can be.

 private:
  Status PlanRegion(const Result<Image>& image, const StackRegion& wanted, const StackOptions& options,
                    PlannedRegion& region);
  const StackSource& SourceOf(const ParsedFile& file, const StackOptions& options);
  Status Place(const PictureInfo& picture, const StackOptions& options, const Engine& engine);

  // A resident image is known by its kind, and any other by its address.
  std::map<std::pair<std::string_view, const ParsedFile*>, StackSource> sources_;
  const ParsedFile* last_file_ = nullptr;
  const StackSource* last_source_ = nullptr;
};

}  // namespace j2k
