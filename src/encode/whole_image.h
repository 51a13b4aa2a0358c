// A picture to encode, or one tile of it.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "src/encode/encode_shape.h"
#include "src/encode/image_coder.h"
#include "src/encode/whole_file.h"

namespace j2k {

struct ImageToEncode {
  EncodeSettings settings;
  Rect area;  // It is whole tiles of the reference grid.
  // With nothing left automatic, and covering `area`. It keeps its Buffer from the pool while it is read.
  Surface surface{};
  // In place of `surface`, this gives such a surface for any part of the area.
  std::function<Result<Surface>(const Rect&)> source{};
  TileTotals* totals = nullptr;  // As for ImageCoder.
};

// About what a wave needs for the tiles of an area. The surface is `staged` if the executor cannot read it where it is.
PieceCost CostOfImage(const EncodeSettings& settings, const Rect& area, const Surface& surface, bool staged);

class WholeImage final : public WholeFile {
 public:
  void Open(ImageToEncode image, bool staged, Memory output);
  // The shape must last until the file is delivered. `surface` is the shape's, but for its planes and its buffer.
  void Open(const EncodeShape& shape, const Surface& surface, bool staged, Memory output);

  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) override;
  Result<std::unique_ptr<SplitFile>> MakeSplitFile(SplitHost& host) override;
  void Close() override;

 private:
  struct OpenImage {
    explicit OpenImage(ImageToEncode given) : image(std::move(given)) {}

    ImageToEncode image;
    std::optional<ImageCoder> coder;
  };

  FileCoder& coder() override;
  void SetKindFor(const EncodeSettings& settings, const Rect& area, Memory output);
  // Gives a picture that has a shape its own settings, which it can change.
  void TakeSettings();
  // Makes `surface` that of a picture which has a shape, with no hold on its buffer.
  void CopySurfaceTo(Surface& surface) const;

  std::unique_ptr<OpenImage> open_;  // It is null while the picture needs nothing but its shape and these three.
  absl::InlinedVector<Plane, 4> planes_;
  Buffer buffer_;
  std::optional<FramedCoder> framed_;
  const EncodeShape* shape_ = nullptr;
  bool staged_ = false;
};

}  // namespace j2k
