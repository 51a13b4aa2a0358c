#include "src/batch/access.h"
#include "src/batch/decode_batch.h"
#include "src/batch/file_reader.h"
#include "src/batch/routing.h"
#include "src/runtime/machine.h"

namespace j2k {

uint32_t DefaultThreads() noexcept { return UsableCores(); }

size_t DefaultHostBudget() noexcept { return DefaultBudget(UsableMemory()); }

Result<int> DefaultDevice(Stream stream) noexcept {
  return Guarded([&] { return ChooseDevice(stream); });
}

Result<Context> Context::Create(const ContextOptions& options) noexcept {
  return Guarded([&]() -> Result<Context> {
    J2K_ASSIGN(std::shared_ptr<Engine> engine, Engine::Create(options));
    return Context(std::move(engine));
  });
}

Backend Context::backend() const noexcept { return engine_->executor().traits().backend; }

const std::string& Context::device_name() const noexcept { return engine_->executor().traits().name; }

std::optional<int> Context::device() const noexcept { return engine_->executor().traits().device; }

uint32_t Context::threads() const noexcept { return static_cast<uint32_t>(engine_->threads().threads()); }

size_t Context::device_budget() const noexcept {
  return device() ? engine_->executor().pools().BudgetOf(Memory::kDevice) : 0;
}

size_t Context::host_budget() const noexcept { return engine_->executor().pools().BudgetOf(Memory::kHost); }

Result<DecodeTicket> Context::Submit(std::span<const DecodeRequest> requests,
                                     const BatchOptions& options) const noexcept {
  return Guarded([&]() -> Result<DecodeTicket> {
    auto batch = std::make_unique<DecodeBatch>(Route(engine_, requests, options), requests, options.timings);
    return SubmitBatch<DecodedImage>(std::move(batch), options);
  });
}

Result<DecodedImage> Context::Decode(const DecodeRequest& request, const BatchOptions& options) const noexcept {
  return OnlyResult(Submit({&request, 1}, options));
}

Result<Buffer> Context::Allocate(Memory memory, size_t size) const noexcept {
  return Guarded([&]() -> Result<Buffer> {
    J2K_TRY(engine_->CheckProcess());
    J2K_ASSIGN(memory, engine_->Resolve(memory));
    J2K_ASSIGN(SharedAllocation allocation, engine_->Acquire({memory, size}));
    return Access::MakeBuffer(std::move(allocation), 0, size);
  });
}

Result<std::vector<FileBytes>> Context::ReadFiles(std::span<const std::string> paths, uint64_t largest) const noexcept {
  return Guarded([&]() -> Result<std::vector<FileBytes>> {
    J2K_TRY(engine_->CheckProcess());
    return ReadIntoPinned(*engine_, paths, largest);
  });
}

Status Context::ForEach(size_t count, const std::function<void(size_t)>& body) const noexcept {
  return Guarded([&]() -> Status {
    J2K_TRY(engine_->CheckProcess());
    if (!body) return InvalidArgument("the loop has no body");
    engine_->threads()(count, body);
    return {};
  });
}

Status Context::Copy(void* to, const void* from, size_t size, Stream stream) const noexcept {
  return Guarded([&]() -> Status {
    J2K_TRY(engine_->Admit(stream).status());
    if (size == 0) return {};
    if (to == nullptr || from == nullptr) return InvalidArgument("cannot copy to or from a null pointer");
    return engine_->executor().Copy(to, from, size, stream);
  });
}

void Context::UseOnAnyStream(const Buffer& buffer) const noexcept {
  if (const Allocation* allocation = Access::AllocationOf(buffer)) allocation->UseOnAnyStream();
}

Status Context::WaitForDevice() const noexcept {
  return Guarded([&]() -> Status {
    J2K_TRY(engine_->CheckProcess());
    return engine_->executor().WaitForDevice();
  });
}

MemoryUsage Context::memory_usage() const noexcept {
  const Pools& pools = engine_->executor().pools();
  return pools.InOwnProcess() ? pools.usage() : MemoryUsage();
}

void Context::Trim() const noexcept {
  if (engine_->executor().pools().InOwnProcess()) engine_->Trim();
}

}  // namespace j2k
