// Converting from one surface to another, as passes of their own.
#pragma once

#include <optional>
#include <vector>

#include "src/pixels/conversion.h"

namespace j2k {

// Where each channel of a resolved surface lies. `channels` counts the picture's.
PerComponent<SampleRows> RowsOf(const Surface& surface, size_t channels);

// Refuses subsampling that the surface has no way to hold.
Status CheckSubsampling(const PictureInfo& picture, const Surface& surface);

// Both surfaces are resolved for the picture, whose channels have their sizes.
class SurfaceConversion {
 public:
  // It borrows `picture` and `from`.
  static Result<SurfaceConversion> Make(const PictureInfo& picture, const Surface& from, const Surface& to);

  [[nodiscard]] const Conversion& conversion() const { return conversion_; }
  // If each output is a channel of `from` as it is, where those lie.
  [[nodiscard]] std::optional<PerComponent<SampleRows>> AsTheyLie() const;
  // `to` has its planes by now.
  [[nodiscard]] std::vector<ConvertJob> Jobs(const Surface& to) const;

 private:
  SurfaceConversion(const PictureInfo& picture, const Surface& from) : picture_(picture), from_(from) {}
  [[nodiscard]] Spacing SpacingOf(uint32_t input) const;

  const PictureInfo& picture_;
  const Surface& from_;
  Conversion conversion_;
  PerComponent<ConvertGroup> groups_;
};

// Makes a job that mixes int32_t inputs. The caller fills those in.
ConvertJob MakeConvertJob(const PixelStore& store, uint32_t width, uint32_t height, size_t input_count);

enum class MapDirection : uint8_t { kFromCoded, kToCoded };

// Makes a job that maps up to four channels, which all have the size and format of `channel`, between coded integers
// and samples of `type`. The caller fills in the inputs.
ConvertJob MakeMapJob(MapDirection direction, const ChannelInfo& channel, bool sign_magnitude, SampleType type,
                      std::span<const SampleRows> outputs, uint32_t output_bytes);

// Makes an input of that size, each sample of which is repeated so often.
ConvertInput MakeInput(const SampleRows& rows, uint32_t width, uint32_t height, Spacing repeat = {});

// Adds to the addresses of the job's inputs, and of its outputs.
void Relocate(ConvertJob& job, uint64_t inputs, uint64_t outputs);

}  // namespace j2k
