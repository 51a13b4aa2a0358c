// What a DICOM index reports, and does not apply.
#pragma once

#include "src/formats/dicom_file.h"

namespace j2k::formats::dicom {

bool IsReported(Tag tag);
// Whether it may also come from a functional group.
bool IsReportedForFrames(Tag tag);

// Sets the format, the properties, the spacing and the ICC profile. The files are in the order of their frames. An
// attribute that differs among those is reported for each, as "dicom.frame.N.NAME".
Status Report(const Files& files, ContainerInfo& info);

}  // namespace j2k::formats::dicom
