#include "src/encode/file_frame.h"

#include "src/boxes/box_writer.h"

namespace j2k {

Status FileFrame::WriteStart(std::span<const TilePartLength> parts, std::optional<uint64_t> parts_size,
                             WrittenBytes& start) const {
  constexpr size_t kLongBoxHeader = 16;
  WrittenBytes tlm;
  if (tlm_at) J2K_TRY(WriteTlm(parts, cinema, ByteWriter(tlm)));
  start.clear();
  start.reserve(boxes.size() + kLongBoxHeader + header.size() + tlm.size());
  ByteWriter out(start);
  out.Append(boxes);
  const uint64_t size = parts_size ? header.size() + tlm.size() + *parts_size + kFileEnd.size() : 0;
  if (!trailer.empty() && size + 8 > UINT32_MAX) {
    out.U32(1).Append(std::string_view("jp2c")).Unsigned(size + kLongBoxHeader, 8);
  } else if (!boxes.empty()) {
    StartCodestreamBox(size, out);
  }
  const size_t split = tlm_at.value_or(0);
  out.Append(Bytes(header).first(split)).Append(tlm).Append(Bytes(header).subspan(split));
  return {};
}

}  // namespace j2k
