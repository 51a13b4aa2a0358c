// The batch that gives pixels.
#pragma once

#include "python/src/container.h"

namespace j2k::python {

inline constexpr char kCutShortWarning[] = "the file is cut short, so the picture is incomplete";

inline size_t ChannelCount(const PictureInfo& picture, PixelFormat format) {
  if (format == PixelFormat::kChannels) return picture.channels.size();
  if (format == PixelFormat::kGray || IsVideo(format)) return 1;
  return format == PixelFormat::kRgb || format == PixelFormat::kBgr ? 3 : 4;
}

// The type and size of a picture's array.
struct Form {
  SampleType type = SampleType::kAuto;
  uint64_t height = 0;
  uint32_t width = 0;
  size_t channels = 0;

  [[nodiscard]] nb::tuple ToTuple() const { return nb::make_tuple(Dump(type), height, width, channels); }
  friend bool operator==(const Form&, const Form&) = default;
};

inline Form FormOf(const PictureInfo& picture, const Surface& surface) {
  return {surface.type, ArrayRows(picture.height, surface.format), picture.width,
          ChannelCount(picture, surface.format)};
}

inline bool NeedsWholeFile(const DecodeOptions& options) {
  return !options.region && !options.tile && options.reduce == 0 && options.layers == 0 && options.channels.empty();
}

// The library lets a plane be larger than its picture, but an array must have the picture's shape.
inline Status CheckShape(const PictureInfo& picture, PixelFormat format, const Placement& place) {
  if (Status status = CheckVideoSize(picture, format); !status.ok()) return status;
  if (!SuitsRows(place, format))
    return {StatusCode::kInvalidArgument,
            "an array of yuv422 or yuv420 must have one channel, and no gaps between rows"};
  const size_t count = ChannelCount(picture, format);
  const uint64_t rows = ArrayRows(picture.height, format);
  if (picture.width == place.width && rows == place.height && count == place.channels) return {};
  const auto words = [](size_t width, size_t height, size_t channels) {
    return std::to_string(height) + " rows, " + std::to_string(width) + " columns and " + std::to_string(channels) +
           (channels == 1 ? " channel" : " channels");
  };
  return {StatusCode::kInvalidArgument, "the picture has " + words(picture.width, rows, count) +
                                            ", but its array has " + words(place.width, place.height, place.channels)};
}

inline DecodeRequest LoadDecodeRequest(nb::handle keywords, DecodeRequest request = {}) {
  Load(keywords, request, "decode options");
  request.options.upsample = !IsVideo(request.output.format);  // An array's channels have one size.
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

class Decoding {
 public:
  struct FromContainer {};

  // An item is a file, or a tuple of a file and options of its own. `limits` replace those of the context. The
  // pixels go to `placements`, which cover the items in order; without any, to memory that the library allocates.
  Decoding(const Session& session, const nb::list& items, const nb::dict& keywords, const nb::dict& limits,
           nb::handle placements, bool on_device, const BatchOptions& batch)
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
      Result<Input>& input = inputs.emplace_back(borrowed_.Add(has_options ? nb::object(item[nb::int_(0)]) : item));
      if (input.ok()) input->whole = NeedsWholeFile(request.options);
    }
    AssignPlaces(requests.size());
    const bool own_limits = !limits.empty();
    flight_.Submit(session.context, requests, batch, inputs, LimitsOf(session, limits),
                   [&](size_t i, OpenFiles& files) {
                     PlaceNext(i, requests[i].output);
                     const Status status = files.Attach(i, own_limits || HasGaps(i), requests[i]);
                     return status.ok() ? CheckBeforeDecoding(i, requests[i]) : status;
                   });
  }

  // Makes the reads that `rows` lists. `container` is an OpenContainer.
  Decoding(const Session& session, nb::handle container, nb::handle rows, const nb::dict& keywords,
           nb::handle placements, bool on_device, const BatchOptions& batch, FromContainer /*tag*/)
      : container_(nb::borrow(container)), placements_(Loaded<std::vector<Placement>>(placements, "out")) {
    DecodeRequest common = LoadDecodeRequest(keywords);
    common.output.memory = on_device ? Memory::kDevice : Memory::kHost;
    std::vector<ReadRequest> reads = LoadReads(rows, common);
    AssignPlaces(reads.size());
    for (size_t i = 0; i < reads.size(); ++i) PlaceNext(i, reads[i].output);
    const Container& file = nb::cast<const OpenContainer&>(container).get();
    std::vector<Result<DecodeRequest>> prepared =
        Take(WithoutGil([&] { return file.Prepare(session.context, reads); }));
    std::vector<DecodeRequest> requests(reads.size());
    flight_.Submit(session.context, requests, batch, {}, {}, [&](size_t i, OpenFiles& /*files*/) {
      if (!prepared[i].ok()) return prepared[i].status();
      requests[i] = *std::move(prepared[i]);
      return CheckBeforeDecoding(i, requests[i]);
    });
  }

  bool Poll() { return flight_.Poll(); }

  // A value is (Buffer, form), or None for pixels in the caller's memory. Neighbours of one form share its tuple.
  nb::tuple Wait() {
    Form form;
    nb::tuple shared;
    return flight_.Wait([&](size_t i, DecodedImage& image) -> nb::object {
      if (image.partial) image.warnings.emplace_back(kCutShortWarning);
      if (place_of_[i] == nullptr) {
        image.status = CheckVideoSize(image.picture, image.surface.format);
        if (const Form own = FormOf(image.picture, image.surface); std::exchange(form, own) != own)
          shared = own.ToTuple();
        return nb::make_tuple(std::move(image.surface.buffer), shared);
      }
      image.status = CheckShape(image.picture, image.surface.format, *place_of_[i]);
      return nb::none();
    });
  }

 private:
  void AssignPlaces(size_t items) {
    for (const Placement& place : placements_) place_of_.insert(place_of_.end(), place.pictures, &place);
    if (placements_.empty()) place_of_.resize(items);
    if (place_of_.size() != items) throw nb::value_error("out does not fit the batch");
  }

  // Items must come in order.
  void PlaceNext(size_t index, Surface& surface) {
    slot_ = index > 0 && place_of_[index] == place_of_[index - 1] ? slot_ + 1 : 0;
    if (place_of_[index] != nullptr) Place(*place_of_[index], slot_, surface);
  }

  [[nodiscard]] bool HasGaps(size_t index) const {
    const Placement* place = place_of_[index];
    return place != nullptr && place->layout == Layout::kInterleaved &&
           place->pitch != SizeOf(place->type) * place->width * place->channels;
  }

  // A picture with too many channels would spill into the gaps between rows, so there its shape is checked first.
  [[nodiscard]] Status CheckBeforeDecoding(size_t index, const DecodeRequest& request) const {
    if (!HasGaps(index) || !request.image) return {};
    const Result<PictureInfo> picture = Describe(*request.image, request.options);
    return picture.ok() ? CheckShape(*picture, request.output.format, *place_of_[index]) : picture.status();
  }

  nb::object container_;
  BorrowedInputs borrowed_;
  std::vector<Placement> placements_;
  std::vector<const Placement*> place_of_;  // The placement of each item, or null.
  size_t slot_ = 0;                         // The last item's picture within its placement.
  Flight<DecodedImage> flight_;
};

class Reading : public Decoding {
 public:
  Reading(const Session& session, nb::handle container, nb::handle rows, const nb::dict& keywords,
          nb::handle placements, bool on_device, const BatchOptions& batch)
      : Decoding(session, container, rows, keywords, placements, on_device, batch, FromContainer()) {}
};

}  // namespace j2k::python
