// What j2k::formats adds to fields.h and words.h, for j2k-cli and Python.
#pragma once

#include "j2k/formats.hpp"
#include "src/fields/fields.h"
#include "src/fields/words.h"

namespace j2k {

inline constexpr Named<ContainerFormat> kContainerFormats[] = {{ContainerFormat::kJpeg2000, "jpeg2000"},
                                                               {ContainerFormat::kTiff, "tiff"},
                                                               {ContainerFormat::kDicom, "dicom"},
                                                               {ContainerFormat::kMxf, "mxf"}};

inline constexpr Named<FramePairing> kFramePairings[] = {
    {FramePairing::kNone, "none"}, {FramePairing::kFields, "fields"}, {FramePairing::kStereo, "stereo"}};

// Users name a container's limits and those of its codestreams in one list.
void VisitFields(MaybeConst<ContainerLimits> auto& self, auto&& visit) {
  VisitFields(self.codestream, visit);
  visit("max_nesting", self.max_nesting);
  visit("max_frames", self.max_frames);
  visit("max_cells", self.max_cells);
  visit("max_files", self.max_files);
}

}  // namespace j2k
