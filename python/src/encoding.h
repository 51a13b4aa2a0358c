// The batches that give files: encoding and transcoding.
#pragma once

#include <cstring>
#include <numeric>

#include "python/src/flight.h"

namespace j2k::python {

// The bytes objects of a batch's files.
class NewFiles {
 public:
  // A large input's file is written straight into its object, and so is never held under the budget as well. A sink
  // takes the GIL for each file, so small ones get a sink only if together they would crowd the budget.
  template <class Request>
  void AttachSinks(std::vector<Request>& requests, std::span<const uint64_t> input_sizes, size_t budget,
                   Callbacks& callbacks) {
    files_.resize(requests.size());
    const bool crowded = std::reduce(input_sizes.begin(), input_sizes.end()) > budget / kBudgetShares;
    for (size_t i = 0; i < requests.size(); ++i) {
      if (!crowded && input_sizes[i] < kLargeInput) continue;
      requests[i].sink = [&file = files_[i], &callbacks](uint64_t size, uint64_t offset,
                                                         std::span<const uint8_t> bytes) {
        Status status = file.data != nullptr ? Status() : callbacks.Run([&] { return file.Allocate(size); });
        if (status.ok() && !bytes.empty()) std::memcpy(file.data + offset, bytes.data(), bytes.size());
        return status;
      };
    }
  }

  // `unsunk` is the file if the request had no sink. It is given back to its pool.
  nb::object Take(size_t index, Buffer& unsunk) {
    if (files_[index].data != nullptr) return files_[index].object;
    const Buffer bytes = std::exchange(unsunk, {});
    return nb::bytes(bytes.data(), bytes.size());
  }

 private:
  static constexpr uint64_t kLargeInput = 16 << 20;
  static constexpr size_t kBudgetShares = 4;

  struct File {
    nb::object object;
    char* data = nullptr;

    Status Allocate(uint64_t size) {
      object = nb::steal(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
      if (!object.is_valid()) {
        PyErr_Clear();
        return {StatusCode::kOutOfMemory, "out of memory: no room for a file of " + std::to_string(size) + " bytes"};
      }
      data = PyBytes_AsString(object.ptr());
      return {};
    }
  };

  std::vector<File> files_;
};

class Encoding {
 public:
  // Each of `pictures` describes those of its placement. Each of `readers` is None, or a function that gives the pixels
  // in place of the placement's memory: read(picture, x, y, width, height) gives (placement, the memory's owner).
  Encoding(const Session& session, nb::handle placements, const nb::list& pictures, nb::list readers,
           const nb::dict& keywords, const BatchOptions& batch)
      : readers_(std::move(readers)) {
    auto common = Loaded<EncodeRequest>(keywords, "encode options");
    common.memory = Memory::kPinned;
    const auto places = Loaded<std::vector<Placement>>(placements, "arrays");
    std::vector<EncodeRequest> requests;
    std::vector<uint64_t> sizes;
    for (size_t p = 0; p < places.size(); ++p) {
      const Placement& place = places[p];
      const nb::object reader = readers_[p];
      // Like arrays share one description, which is converted once.
      if (p == 0 || !pictures[p].is(pictures[p - 1]))
        common.picture = Loaded<PictureInfo>(nb::object(pictures[p]), "pictures");
      for (size_t slot = 0; slot < place.pictures; ++slot) {
        EncodeRequest& request = requests.emplace_back(common);
        sizes.push_back(uint64_t{place.width} * place.height * place.channels * SizeOf(place.type));
        if (reader.is_none()) {
          Place(place, slot, request.input);
        } else {
          request.source = SourceOf(reader, slot, std::exchange(request.input, {}));
        }
      }
    }
    files_.AttachSinks(requests, sizes, session.context.host_budget(), flight_.callbacks());
    flight_.Submit(session.context, requests, batch, {}, {}, [](size_t, OpenFiles&) { return Status(); });
  }

  bool Poll() { return flight_.Poll(); }

  // A value is the file.
  nb::tuple Wait() {
    return flight_.Wait([&](size_t i, EncodedImage& file) { return files_.Take(i, file.bytes); });
  }

 private:
  PixelSource SourceOf(nb::handle reader, size_t slot, Surface kind) {
    return [this, reader, slot, kind = std::move(kind), &last = last_regions_.emplace_back()](const Region& region) {
      return flight_.callbacks().Run([&]() -> Result<Surface> {
        last.reset();
        last = CallPython(reader, nb::make_tuple(slot, region.x, region.y, region.width, region.height));
        Surface surface = kind;
        Place(Loaded<Placement>(nb::object(last[nb::int_(0)]), "region"), 0, surface);
        return surface;
      });
    };
  }

  nb::list readers_;
  std::deque<nb::object> last_regions_;  // What each source has last given, which keeps those pixels alive.
  NewFiles files_;
  Flight<EncodedImage> flight_;
};

// Tells a codestream or a JP2 file by its first bytes, which spares most files of a batch a second look.
inline bool SurelyJpeg2000(std::span<const uint8_t> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return text.size() >= 8 && (text.starts_with("\xFF\x4F\xFF\x51") || text.substr(4, 4) == "jP  ");
}

class Transcoding {
 public:
  // `limits` replace those of the context.
  Transcoding(const Session& session, const nb::list& files, const nb::dict& keywords, const nb::dict& limits,
              const BatchOptions& batch) {
    const TranscodeRequest common{.options = Loaded<TranscodeOptions>(keywords, "transcode options"),
                                  .memory = Memory::kPinned};
    std::vector<TranscodeRequest> requests(files.size(), common);
    std::vector<Result<Input>> inputs;
    inputs.reserve(requests.size());
    for (const nb::handle file : files) inputs.push_back(borrowed_.Add(file));
    std::vector<uint64_t> sizes(inputs.size());
    WithoutGil([&] {
      std::ranges::transform(inputs, sizes.begin(), [](const auto& input) { return input.ok() ? input->Size() : 0; });
    });
    files_.AttachSinks(requests, sizes, session.context.host_budget(), flight_.callbacks());
    const bool own_limits = !limits.empty();
    flight_.Submit(session.context, requests, batch, inputs, LimitsOf(session, limits), [&](size_t i, OpenFiles& open) {
      Status status = open.Attach(i, own_limits, requests[i]);
      if (inputs[i].ok() && !requests[i].image && !SurelyJpeg2000(requests[i].bytes)) unopened_.push_back(i);
      return status;
    });
  }

  // Gives the items that may be containers, as they are not plainly JPEG 2000.
  [[nodiscard]] nb::object Unopened() const { return Dump(unopened_); }

  bool Poll() { return flight_.Poll(); }

  // A value is the file.
  nb::tuple Wait() {
    return flight_.Wait([&](size_t i, TranscodedImage& file) {
      if (file.merged_layers != 0)
        file.warnings.push_back("its " + std::to_string(file.merged_layers) + " quality layers are merged into one");
      return files_.Take(i, file.bytes);
    });
  }

 private:
  BorrowedInputs borrowed_;
  NewFiles files_;
  std::vector<size_t> unopened_;
  Flight<TranscodedImage> flight_;
};

}  // namespace j2k::python
