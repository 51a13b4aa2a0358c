#include "src/batch/file_batch.h"

namespace j2k {

// Other batches' waves are waited for only if they leave less than half of a budget.
PieceCost FileOutput::RoomForPiece() {
  const auto spare = [&](Memory memory) {
    return engine_.scheduler().Spare(memory, engine_.executor().pools().BudgetOf(memory) / 2);
  };
  return engine_.WaveLimits(spare(engine_.executor().traits().own_memory), spare(Memory::kHost));
}

Status FileOutput::OpenOutput(uint64_t size) {
  size_ = size;
  if (file_.destination.sink) return {};
  Result<SharedAllocation> memory = Acquire({file_.kind.output, size});
  if (!memory.ok()) return At(memory.status(), "for the file itself, which a sink can take instead");
  *file_.destination.bytes = Access::MakeBuffer(*std::move(memory), 0, size);
  return {};
}

Status FileOutput::WriteOutput(uint64_t offset, Bytes bytes) {
  Status status;
  if (file_.destination.sink) {
    status = CallBack(file_.destination.sink, size_, offset, bytes);
  } else if (uint8_t* to = file_.destination.bytes->data() + offset; file_.kind.output == Memory::kDevice) {
    status = engine_.executor().Copy(to, bytes.data(), bytes.size(), stream_);
  } else {
    std::ranges::copy(bytes, to);
  }
  write_failed_ = !status.ok();
  return status;
}

}  // namespace j2k
