// Slides to read regions of, and stacks to read them into.
#pragma once

#include <span>
#include <vector>

#include "tests/codec/mosaic_maker.h"
#include "tests/templates/routes.h"

namespace j2k::test {

// A mosaic of 4 x 3 unlike cells of that kind, of which the last column and row are cropped.
MosaicFile MakeSlide(Spec cell);
// Cells of 32 x 32 RGB pixels, in blocks of 8 x 8.
Spec SlideCell(Coder coder, bool reversible = true);

// So many regions of that size, which lie within the first image.
std::vector<StackRegion> RegionsWithin(const Image& image, Size size, size_t count, Random& random);

// A stack in a buffer of its own, which is still being written. It asserts nothing, so any thread may use it.
class Stack {
 public:
  // `picture_bytes` is what each picture takes.
  Stack(const Context& context, std::span<const Result<Image>> images, std::span<const StackRegion> regions,
        StackOptions options, size_t picture_bytes, const BatchOptions& batch = {.allow_cpu = false});

  // The call's failure, or else the first region's.
  Status Wait();
  [[nodiscard]] StackTicket& ticket() { return *ticket_; }
  // Gives the bytes of a picture, or none if it has failed.
  Bytes PictureAt(size_t index);

 private:
  Context context_;
  size_t picture_bytes_;
  Buffer buffer_;
  Result<StackTicket> ticket_ = Status();
};

// The same picture by an ordinary request, packed. It is empty after a failure.
Bytes ReadAlone(const Context& context, const Image& image, const StackRegion& region, const StackOptions& options);

}  // namespace j2k::test
