// A file that Python code reads: a file object or a URL. j2k/_readers.py has the other half.
#pragma once

#include <memory>

#include "python/src/convert.h"

namespace j2k::python {

// Lends a j2k._readers.Reader to the library, which may call it from any thread.
//
// The library may keep its RangeReader for longer, and drop it on a thread that must not wait for the GIL. That object
// therefore holds no reference to Python's, and its reads fail once the loan has ended.
class LentReader {
 public:
  explicit LentReader(nb::object reader) : reader_(std::move(reader)), ranges_(std::make_shared<Ranges>(reader_)) {}
  LentReader(const LentReader&) = delete;
  LentReader& operator=(const LentReader&) = delete;
  ~LentReader() { ranges_->End(); }

  [[nodiscard]] std::shared_ptr<RangeReader> ranges() const { return ranges_; }

 private:
  class Ranges final : public RangeReader {
   public:
    explicit Ranges(nb::handle reader)
        : reader_(reader),
          size_(nb::cast<uint64_t>(reader.attr("size"))),
          is_remote_(nb::cast<bool>(reader.attr("is_remote"))) {}

    void End() { reader_ = {}; }

    [[nodiscard]] uint64_t Size() const override { return size_; }
    [[nodiscard]] bool IsRemote() const override { return is_remote_; }

    Status Read(uint64_t offset, std::span<uint8_t> out) override {
      const RangeRead range{offset, out};
      return ReadRanges({&range, 1});
    }

    Status ReadRanges(std::span<const RangeRead> ranges) override {
      if (PendingException()) return Interruption();
      const bool from_python = PyGILState_GetThisThreadState() != nullptr;
      const GilHeld gil;
      try {
        return Fetch(ranges);
      } catch (...) {
        // The reader turns every Exception into a message, so this is KeyboardInterrupt or the like.
        if (from_python) PendingException() = std::current_exception();
        return Interruption();
      }
    }

   private:
    static Status Interruption() { return {StatusCode::kCancelled, "reading the file was interrupted"}; }

    [[nodiscard]] Status Fetch(std::span<const RangeRead> ranges) const {
      if (!reader_.is_valid()) return {StatusCode::kIoError, "the file is closed"};
      nb::list wanted;
      for (const RangeRead& range : ranges) wanted.append(nb::make_tuple(range.offset, range.out.size()));
      const nb::object answer = CallPython(reader_.attr("fetch"), nb::make_tuple(wanted));
      if (nb::isinstance<nb::bytes>(answer)) return {StatusCode::kIoError, nb::borrow<nb::bytes>(answer).c_str()};
      for (size_t i = 0; i < ranges.size(); ++i) {
        const Borrowed part(nb::object{answer[nb::int_(i)]});
        if (!part.ok() || part.bytes().size() != ranges[i].out.size()) {
          return {StatusCode::kIoError, "asked for " + std::to_string(ranges[i].out.size()) + " bytes at offset " +
                                            std::to_string(ranges[i].offset) + " of the file, and got " +
                                            std::to_string(part.bytes().size())};
        }
        std::ranges::copy(part.bytes(), ranges[i].out.begin());
      }
      return {};
    }

    nb::handle reader_;  // The GIL guards it.
    uint64_t size_;
    bool is_remote_;
  };

  nb::object reader_;
  std::shared_ptr<Ranges> ranges_;
};

}  // namespace j2k::python
