#include "src/encode/whole_file.h"

namespace j2k {

bool WholeFile::Split(SplitReason reason, OwnedPieces& /*smaller*/) {
  split_ = reason != SplitReason::kLong || splits_cheaply_;
  return split_;
}

Result<bool> WholeFile::Pack(const CodedBlocks& coded, std::span<BandCoding> bands, Assembly& assembly) {
  PackedFile file(coder().packet_plan(), coder().markers);
  J2K_ASSIGN(const bool accepted, coder().Fit(coded, file));
  if (!accepted) {
    coder().Quantize(bands);
    return false;
  }
  const auto add_bytes = [&](Bytes bytes) { assembly.AddBytes(bytes); };
  if (coded.packets) {
    add_bytes(file.start);
    file.parts.EmitTaken(add_bytes, [&](uint32_t size) { assembly.AddPacket(size); });
    add_bytes(file.end);
  } else {
    assembly.Reserve(file.start.size() + file.parts.header_bytes() + file.end.size(),
                     coded.jobs.size() + file.parts.packets() + 2);
    file.Emit(add_bytes,
              [&](uint32_t job, uint32_t begin, uint32_t end) { assembly.AddBlock(coded, job, begin, end); });
  }
  Close();  // Its memory is freed soonest by this thread, which has it in its cache.
  return true;
}

Status WholeFile::Deliver(Buffer bytes) {
  if (destination.sink)
    return CallBack(destination.sink, uint64_t{bytes.size()}, uint64_t{0}, Bytes(bytes.data(), bytes.size()));
  *destination.bytes = std::move(bytes);
  return {};
}

}  // namespace j2k
