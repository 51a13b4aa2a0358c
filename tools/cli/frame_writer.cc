#include "tools/cli/frame_writer.h"

#include <utility>

#include "tools/cli/pixel_formats.h"
#include "tools/imageio/writer.h"

namespace j2k::cli {

FrameWriter::FrameWriter(const std::filesystem::path& path, imageio::Header header, bool overwrite,
                         imageio::OutputFiles::Receiver receiver)
    : header_(std::move(header)), files_({path}, overwrite, std::move(receiver)) {}

void FrameWriter::Write(const Surface& band) {
  uint64_t plane_offset = 0;
  for (size_t p = 0; p < band.planes.size(); ++p) {
    const auto* start = static_cast<const uint8_t*>(band.planes[p].data);
    const auto* end = p + 1 < band.planes.size() ? static_cast<const uint8_t*>(band.planes[p + 1].data)
                                                 : band.buffer.data() + band.buffer.size();
    const uint64_t row_bytes = (end - start) / band.planes[p].height;
    const uint64_t dy = p == 0 ? 1 : SubsamplingOf(band.format).height;
    files_.WriteAt(0, plane_offset + rows_written_ / dy * row_bytes, {start, end});
    plane_offset += (header_.picture.height + dy - 1) / dy * row_bytes;
  }
  rows_written_ += band.planes[0].height;
  // Whoever reads raw video is told its colours apart from the file.
  if (IsVideo(band.format) && header_.picture.cicp) header_.picture.color_space = ColorSpace::kUnspecified;
}

std::vector<std::string> FrameWriter::Commit() {
  files_.Commit();
  return imageio::NoPlaceWarning(imageio::Name(imageio::Format::kRaw), imageio::AllButSamples(header_));
}

}  // namespace j2k::cli
