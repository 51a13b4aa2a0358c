#include "src/transcode/file_frame.h"

#include "src/boxes/box_writer.h"

namespace j2k {

Status FileFrame::Complete(std::span<const TilePartLength> parts) {
  if (tlm_at) {
    std::vector<uint8_t> tlm;
    J2K_TRY(WriteTlm(parts, /*cinema=*/false, ByteWriter(tlm)));
    header.insert(header.begin() + static_cast<ptrdiff_t>(*tlm_at), tlm.begin(), tlm.end());
  }
  if (boxes.empty()) return {};

  uint64_t size = header.size() + kFileEnd.size();
  for (const TilePartLength& part : parts) size += part.length;
  ByteWriter out(boxes);
  if (size + 8 > UINT32_MAX) {
    out.U32(1).Append(std::string_view("jp2c")).Unsigned(size + 16, 8);
  } else {
    StartCodestreamBox(size, out);
  }
  out.Append(header);
  header = std::move(boxes);
  return {};
}

}  // namespace j2k
