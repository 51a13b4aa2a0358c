// A picture to encode, or one tile of it.
#pragma once

#include <functional>
#include <memory>
#include <optional>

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

// The size of the profile, comments and boxes that the options hold.
size_t MetadataBytes(const EncodeOptions& options);

class WholeImage final : public WholeFile {
 public:
  // The surface is `staged` if the executor cannot read it where it is.
  void Open(ImageToEncode image, bool staged, Memory output);

  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) override;
  Result<std::unique_ptr<SplitFile>> MakeSplitFile(SplitHost& host) override;
  void Close() override { open_.reset(); }

 private:
  struct OpenImage {
    explicit OpenImage(ImageToEncode given) : image(std::move(given)) {}

    ImageToEncode image;
    std::optional<ImageCoder> coder;
  };

  FileCoder& coder() override { return *open_->coder; }  // NOLINT(bugprone-unchecked-optional-access): Plan sets it.

  std::unique_ptr<OpenImage> open_;
  bool staged_ = false;
};

}  // namespace j2k
