// One DICOM file, and the frames in its encapsulated Pixel Data (PS3.5 A.4).
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "src/base/errors.h"
#include "src/formats/dicom_dataset.h"

namespace j2k::formats::dicom {

struct File {
  std::string name;  // Within its folder, if that was searched.
  std::shared_ptr<RangeReader> reader;
  Dataset dataset;

  // FindFrames sets the rest.
  DicomAttributes attributes{};
  // Where each frame's first item is, and then where the last frame ends. An offset table is trusted only so far: a
  // frame's items are checked when it is read.
  std::vector<uint64_t> bounds{};
  Warnings warnings{};

  [[nodiscard]] uint64_t frames() const { return bounds.size() - 1; }
};

using Files = std::vector<std::shared_ptr<File>>;

// It takes a few reads with an offset table, and one for each fragment without.
Status FindFrames(File& file, const ContainerLimits& limits);

// The values of the items that fill the bytes from `start` up to `end`.
Result<std::vector<FileExtent>> FragmentsBetween(FileWindow& window, uint64_t start, uint64_t end);

// DICOM's samples are the codestream's components, so a palette or a channel order in JP2 boxes must not apply. This
// gives what is left of a frame without them.
Result<std::vector<FileExtent>> CodestreamInBoxes(FileWindow& window, const std::vector<FileExtent>& fragments);

// The frame's own headers.
Result<Image> OpenFrame(const File& file, FileWindow& window, const std::vector<FileExtent>& fragments,
                        const Limits& limits);

// Gives the frame as a mosaic of one cell, with its colour and sign.
Result<Mosaic> MosaicOfFrame(const File& file, uint64_t frame, const Limits& limits, Warnings* warnings = nullptr);

// Sorts the files of one concatenation, and refuses it if a part is missing.
Status OrderConcatenation(Files& parts);

// Adds the file's name, if it has one, to a failure.
Status InFile(const Status& status, const File& file);

}  // namespace j2k::formats::dicom
