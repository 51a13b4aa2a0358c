// A slide, a DICOM file or a reel, as j2k/_container.py uses it.
#pragma once

#include <cstring>

#include "python/src/flight.h"
#include "src/fields/container_fields.h"

namespace j2k::python {

// The reads of a batch, from the bytes of an array with a row of these for each.
struct ReadRow {
  int64_t level;
  int64_t frame;
  int64_t has_region;
  int64_t x;
  int64_t y;
  int64_t width;
  int64_t height;
  int64_t container;
};

inline std::vector<ContainerRegion> LoadRegions(nb::handle rows) {
  const Borrowed table(rows);
  std::vector<ContainerRegion> regions(table.bytes().size() / sizeof(ReadRow));
  for (size_t i = 0; i < regions.size(); ++i) {
    ReadRow row{};
    std::memcpy(&row, &table.bytes()[i * sizeof row], sizeof row);
    regions[i].container = static_cast<uint32_t>(row.container);
    regions[i].level = static_cast<uint32_t>(row.level);
    regions[i].frame = static_cast<uint64_t>(row.frame);
    if (row.has_region == 0) continue;
    regions[i].region = {row.x, row.y, static_cast<uint32_t>(row.width), static_cast<uint32_t>(row.height)};
  }
  return regions;
}

// Gives a read for each row, with the options and the kind of surface of `common`.
inline std::vector<ReadRequest> LoadReads(nb::handle rows, const DecodeRequest& common) {
  std::vector<ReadRequest> reads;
  for (const ContainerRegion& own : LoadRegions(rows))
    reads.push_back({own.level, own.frame, own.region, common.options, common.output});
  return reads;
}

class OpenContainer {
 public:
  OpenContainer(nb::handle source, const nb::dict& limits) : container_(Open(Take(borrowed_.Add(source)), limits)) {}

  [[nodiscard]] const Container& get() const { return container_; }

  // No other thread may have the container yet. It gives the size of the store.
  uint64_t MakeResident(const Session& session, nb::handle levels, nb::handle frames) {
    const ResidentOptions options{Loaded<std::vector<uint32_t>>(levels, "levels"),
                                  Loaded<std::vector<uint64_t>>(frames, "frames")};
    container_ = Take(WithoutGil([&] { return container_.MakeResident(session.context, options); }));
    return container_.resident_bytes();
  }

  [[nodiscard]] nb::dict Info() const {
    const ContainerInfo& info = container_.info();
    nb::list levels;
    for (const LevelInfo& level : info.levels)
      levels.append(nb::make_tuple(level.width, level.height, level.tile_width, level.tile_height, level.factor));
    nb::dict properties;
    for (const auto& [name, value] : info.properties) properties[Text(name)] = nb::bytes(value.data(), value.size());
    nb::dict fields;
    fields["format"] = NameIn(kContainerFormats, info.format);
    fields["levels"] = levels;
    fields["frames"] = info.frames;
    fields["pairing"] = NameIn(kFramePairings, info.pairing);
    fields["frame_rate"] = Dump(info.frame_rate);
    fields["microns_per_pixel"] = Dump(info.microns_per_pixel);
    fields["cicp"] = Dump(info.cicp);
    fields["icc_profile"] = Dump(info.icc_profile);
    fields["properties"] = properties;
    fields["warnings"] = Dump(info.warnings);
    return fields;
  }

  [[nodiscard]] nb::object ImageInfoOf(uint32_t level, uint64_t frame) const {
    return Dump(Take(WithoutGil([&] { return container_.ImageOf(level, frame); })).info());
  }

  // Calls write(offset, bytes) for each part of the new file, and gives the warnings.
  [[nodiscard]] nb::object Transcode(const Session& session, nb::handle coder, nb::handle write,
                                     BatchOptions batch) const {
    const auto wanted = Loaded<Coder>(coder, "coder");
    Callbacks callbacks;
    batch.cancelled = [&] { return callbacks.Interrupted(); };
    const ByteSink sink = [&](uint64_t offset, std::span<const uint8_t> bytes) {
      return callbacks.Run([&] {
        CallPython(write, nb::make_tuple(offset, nb::bytes(bytes.data(), bytes.size())));
        return Status();
      });
    };
    auto warnings = WithoutGil([&] { return container_.Transcode(session.context, wanted, sink, batch); });
    callbacks.Rethrow();
    return Dump(Take(std::move(warnings)));
  }

 private:
  static Container Open(const Input& input, const nb::dict& keywords) {
    const auto limits = Loaded<ContainerLimits>(keywords, "limits");
    return Take(WithoutGil([&] {
      if (input.reader) return Container::Open(input.reader, limits);
      return input.path ? Container::OpenFile(*input.path, limits) : Container::Open(input.bytes, limits);
    }));
  }

  BorrowedInputs borrowed_;
  Container container_;
};

}  // namespace j2k::python
