// The two kinds of DICOM index.
#pragma once

#include <memory>

#include "src/formats/dicom_file.h"
#include "src/formats/index.h"

namespace j2k::formats::dicom {

class DicomIndex : public Index {
 public:
  // Refuses a folder.
  [[nodiscard]] Result<std::vector<std::string>> Transcode(const Context& context, Coder coder, const ByteSink& sink,
                                                           const BatchOptions& options) const final;

  std::shared_ptr<const File> named;  // The file that was opened, unless a folder was.
  ContainerLimits limits;
  uint64_t largest_basic_offset = UINT32_MAX;  // Tests lower it, to get an Extended Offset Table from a small file.
};

// Both take files whose frames have been found. A sequence is one file, a concatenation, or the slices of a volume.
Result<std::unique_ptr<DicomIndex>> IndexSequence(Files files, const ContainerLimits& limits);
// The frames of a slide are its focal planes, for one optical path after another.
Result<std::unique_ptr<DicomIndex>> IndexSlide(const Files& files, const ContainerLimits& limits);

}  // namespace j2k::formats::dicom
