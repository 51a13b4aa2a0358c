#include "src/batch/device_file.h"

namespace j2k {
namespace {

class DeviceReader final : public RangeReader {
 public:
  DeviceReader(Bytes bytes, Executor& executor, std::atomic<uint64_t>& read_back, std::shared_ptr<const void> owner)
      : bytes_(bytes), executor_(executor), read_back_(read_back), owner_(std::move(owner)) {}

  [[nodiscard]] uint64_t Size() const override { return bytes_.size(); }

  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    read_back_.fetch_add(out.size(), std::memory_order_relaxed);
    return executor_.Fetch(out.data(), bytes_.data() + offset, out.size());
  }

 private:
  Bytes bytes_;
  Executor& executor_;
  std::atomic<uint64_t>& read_back_;
  std::shared_ptr<const void> owner_;
};

}  // namespace

// One read takes in the boxes, the main header and the first tile-part's of most files.
Result<Source> DeviceSource(Bytes bytes, Executor& executor, std::atomic<uint64_t>& read_back,
                            std::shared_ptr<const void> owner) {
  constexpr size_t kFirstRead = 512;
  auto reader = std::make_shared<DeviceReader>(bytes, executor, read_back, std::move(owner));
  J2K_ASSIGN(HeldBytes start, Source({}, reader, Source::Medium::kDevice).Read({0, kFirstRead}));
  return Source(std::move(start), std::move(reader), Source::Medium::kDevice);
}

}  // namespace j2k
