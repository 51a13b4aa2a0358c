// Batches made of Python objects. All that is done for each item is here, since Python is too slow for it.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "python/src/convert.h"

namespace j2k::python {

// A context, and the limits for the files that are opened by name.
struct Session {
  Context context;
  Limits limits;
};

// A file's bytes, or its path.
struct Input {
  std::span<const uint8_t> bytes;
  std::optional<std::string> path;

  [[nodiscard]] Result<Image> Open(const Limits& limits) const {
    return path ? Image::OpenFile(*path, limits) : Image::Open(bytes, limits);
  }
};

inline Result<Input> InputOf(nb::handle source, std::deque<Borrowed>& borrowed) {
  if (const Borrowed& memory = borrowed.emplace_back(source); memory.ok()) return Input{memory.bytes(), {}};
  PyObject* path = nullptr;
  if (PyUnicode_FSConverter(source.ptr(), static_cast<void*>(&path)) != 0) {
    return Input{{}, nb::steal<nb::bytes>(path).c_str()};
  }
  PyErr_Clear();
  return Status(StatusCode::kInvalidArgument, std::string("a file must be contiguous bytes or a path, and this ") +
                                                  nb::inst_name(source).c_str() + " is neither");
}

inline void Place(const Placement& place, size_t picture, Surface& surface) {
  surface.memory = place.memory;
  surface.type = place.type;
  surface.layout = place.layout;
  for (size_t p = 0; p < (place.layout == Layout::kPlanar ? place.channels : 1); ++p) {
    const uintptr_t address = place.address + picture * place.picture_step + p * place.plane_step;
    surface.planes.push_back({reinterpret_cast<void*>(address), place.pitch, place.width, place.height});
  }
}

inline size_t ChannelCount(const PictureInfo& picture, PixelFormat format) {
  if (format == PixelFormat::kChannels) return picture.channels.size();
  if (format == PixelFormat::kGray) return 1;
  return format == PixelFormat::kRgb || format == PixelFormat::kBgr ? 3 : 4;
}

// (type, height, width, channels)
inline nb::tuple FormOf(const PictureInfo& picture, const Surface& surface) {
  return nb::make_tuple(Dump(surface.type), picture.height, picture.width, ChannelCount(picture, surface.format));
}

// The library lets a plane be larger than its picture, but an array must have the picture's shape.
inline Status CheckShape(const PictureInfo& picture, PixelFormat format, const Placement& place) {
  const size_t count = ChannelCount(picture, format);
  if (picture.width == place.width && picture.height == place.height && count == place.channels) return {};
  const auto words = [](size_t width, size_t height, size_t channels) {
    return std::to_string(height) + " rows, " + std::to_string(width) + " columns and " + std::to_string(channels) +
           (channels == 1 ? " channel" : " channels");
  };
  return {StatusCode::kInvalidArgument, "the picture has " + words(picture.width, picture.height, count) +
                                            ", but its array has " + words(place.width, place.height, place.channels)};
}

// A batch in flight, and the inputs that it borrows. One thread at a time may use it.
template <class T>
class Flight {
 public:
  Flight() = default;
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight() {
    WithoutGil([&] { ticket_.reset(); });
  }

  bool Poll() {
    return WithoutGil([&] { return ticket_->Poll(); });
  }
  nb::object Report() {
    return Dump(WithoutGil([&] { return ticket_->Report(); }));
  }

 protected:
  // Needs no GIL. A refused item is still submitted, as an empty request, so that the others keep their places.
  template <class Request>
  Status Submit(const Session& session, std::vector<Request>& requests, const BatchOptions& options) {
    for (const auto& [i, status] : refused_) requests[i] = {};
    auto ticket = session.context.Submit(requests, options);
    if (!ticket.ok()) return ticket.status();
    ticket_ = *std::move(ticket);
    return {};
  }

  // Gives ([value], {index: Error}, [(index, warning)]). `value_of` may fail the result.
  nb::tuple Collect(const auto& value_of) {
    const std::span<T> results = WithoutGil([&] { return ticket_->Wait(); });
    for (const auto& [i, status] : refused_) results[i].status = status;
    nb::list values;
    nb::dict errors;
    nb::list warnings;
    for (size_t i = 0; i < results.size(); ++i) {
      T& result = results[i];
      values.append(result.status.ok() ? value_of(i, result) : nb::none());
      if (!result.status.ok()) {
        errors[nb::int_(i)] = ErrorOf(result.status, i);
      } else if constexpr (requires { result.warnings; }) {
        for (const std::string& warning : result.warnings) warnings.append(nb::make_tuple(i, Text(warning)));
      }
    }
    return nb::make_tuple(values, errors, warnings);
  }

  std::deque<Borrowed> borrowed_;
  std::map<size_t, Status> refused_;

 private:
  std::optional<Ticket<T>> ticket_;
};

inline DecodeRequest LoadDecodeRequest(nb::handle keywords, DecodeRequest request = {}) {
  Load(keywords, request, "decode options");
  request.options.upsample = true;  // An array's channels have one size.
  return request;
}

// Lends the thread's requests of the batch before, whose memory thousands of small files would otherwise wait for.
class ReusedRequests {
 public:
  explicit ReusedRequests(size_t count) : requests(std::move(Kept())) { requests.resize(count); }
  ReusedRequests(const ReusedRequests&) = delete;
  ReusedRequests& operator=(const ReusedRequests&) = delete;
  ~ReusedRequests() {
    if (requests.capacity() > kMostKept) return;
    for (DecodeRequest& request : requests) {
      request.image.reset();
      request.output.function = {};
    }
    Kept() = std::move(requests);
  }

  std::vector<DecodeRequest> requests;

 private:
  static constexpr size_t kMostKept = 1 << 14;

  static std::vector<DecodeRequest>& Kept() {
    thread_local std::vector<DecodeRequest> kept;
    return kept;
  }
};

class Decoding : public Flight<DecodedImage> {
 public:
  // An item is a file, or a tuple of a file and options of its own. The pixels go to `placements`, which cover the
  // items in order; without any, to memory that the library allocates.
  Decoding(const Session& session, const nb::list& items, const nb::dict& keywords, nb::handle placements,
           bool on_device, const BatchOptions& batch)
      : placements_(Loaded<std::vector<Placement>>(placements, "out")) {
    DecodeRequest common = LoadDecodeRequest(keywords);
    common.output.memory = on_device ? Memory::kDevice : Memory::kHost;
    ReusedRequests reused(items.size());
    std::vector<DecodeRequest>& requests = reused.requests;
    std::vector<Result<Input>> inputs;
    inputs.reserve(requests.size());
    for (DecodeRequest& request : requests) {
      const nb::object item = items[inputs.size()];
      const bool has_options = nb::isinstance<nb::tuple>(item) && nb::len(item) == 2;
      request = common;
      if (has_options) request = LoadDecodeRequest(nb::object(item[nb::int_(1)]), common);
      inputs.push_back(InputOf(has_options ? nb::object(item[nb::int_(0)]) : item, borrowed_));
    }
    for (const Placement& place : placements_) place_of_.insert(place_of_.end(), place.pictures, &place);
    if (placements_.empty()) place_of_.resize(requests.size());
    if (place_of_.size() != requests.size()) throw nb::value_error("out does not fit the batch");
    Check(WithoutGil([&] {
      Opened opened;
      for (size_t i = 0, slot = 0; i < requests.size(); ++i) {
        slot = i > 0 && place_of_[i] == place_of_[i - 1] ? slot + 1 : 0;
        if (place_of_[i] != nullptr) Place(*place_of_[i], slot, requests[i].output);
        Status status = Attach(inputs[i], place_of_[i], session.limits, opened, requests[i]);
        if (!status.ok()) refused_.emplace(i, std::move(status));
      }
      return Submit(session, requests, batch);
    }));
  }

  // A value is (Buffer, form), or None for pixels in the caller's memory.
  nb::tuple Wait() {
    return Collect([&](size_t i, DecodedImage& image) -> nb::object {
      if (image.partial) image.warnings.emplace_back("the file is cut short, so the picture is incomplete");
      if (place_of_[i] == nullptr) {
        return nb::make_tuple(std::move(image.surface.buffer), FormOf(image.picture, image.surface));
      }
      image.status = CheckShape(image.picture, image.surface.format, *place_of_[i]);
      return nb::none();
    });
  }

 private:
  using Opened = std::map<std::string, Image>;  // By path, so that regions of one file share its parsed tiles.

  static Status Attach(const Result<Input>& input, const Placement* place, const Limits& limits, Opened& opened,
                       DecodeRequest& request) {
    if (!input.ok()) return input.status();
    // A picture with too many channels would spill into the gaps between rows, so there its shape is checked first.
    const bool gaps = place != nullptr && place->layout == Layout::kInterleaved &&
                      place->pitch != SizeOf(place->type) * place->width * place->channels;
    if (!input->path && !gaps) {
      request.bytes = input->bytes;
      return {};
    }
    const auto known = input->path ? opened.find(*input->path) : opened.end();
    const Result<Image> image = known != opened.end() ? known->second : input->Open(limits);
    if (!image.ok()) return image.status();
    request.image = *image;
    if (input->path) opened.emplace(*input->path, *image);
    if (!gaps) return {};
    const Result<PictureInfo> picture = Describe(*image, request.options);
    return picture.ok() ? CheckShape(*picture, request.output.format, *place) : picture.status();
  }

  std::vector<Placement> placements_;
  std::vector<const Placement*> place_of_;  // For each item.
};

template <class T>
class FileFlight : public Flight<T> {
 public:
  // A value is the file.
  nb::tuple Wait() {
    return this->Collect([](size_t, T& file) -> nb::object {
      if constexpr (requires { file.merged_layers; }) {
        if (file.merged_layers != 0)
          file.warnings.push_back("its " + std::to_string(file.merged_layers) + " quality layers are merged into one");
      }
      return nb::bytes(file.bytes.data(), file.bytes.size());
    });
  }
};

class Encoding : public FileFlight<EncodedImage> {
 public:
  // Each of `pictures` describes those of its placement.
  Encoding(const Session& session, nb::handle placements, nb::handle pictures, const nb::dict& keywords,
           const BatchOptions& batch) {
    auto common = Loaded<EncodeRequest>(keywords, "encode options");
    common.memory = Memory::kPinned;
    const auto places = Loaded<std::vector<Placement>>(placements, "arrays");
    const auto infos = Loaded<std::vector<PictureInfo>>(pictures, "pictures");
    Check(WithoutGil([&] {
      std::vector<EncodeRequest> requests;
      for (size_t p = 0; p < places.size(); ++p) {
        common.picture = infos.at(p);
        for (size_t slot = 0; slot < places[p].pictures; ++slot)
          Place(places[p], slot, requests.emplace_back(common).input);
      }
      return Submit(session, requests, batch);
    }));
  }
};

class Transcoding : public FileFlight<TranscodedImage> {
 public:
  Transcoding(const Session& session, const nb::list& files, const nb::dict& keywords, const BatchOptions& batch) {
    const auto options = Loaded<TranscodeOptions>(keywords, "transcode options");
    std::vector<TranscodeRequest> requests;
    for (const nb::handle file : files) {
      const Result<Input> input = InputOf(file, borrowed_);  // Paths have been read.
      if (!input.ok()) refused_[requests.size()] = input.status();
      requests.push_back({input.ok() ? input->bytes : std::span<const uint8_t>(), options, Memory::kPinned});
    }
    Check(WithoutGil([&] { return Submit(session, requests, batch); }));
  }
};

}  // namespace j2k::python
