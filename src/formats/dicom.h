// DICOM files: single frames, sequences, whole slides, and series.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "src/formats/index.h"

namespace j2k::formats {

// It needs 132 bytes. Ask it before IsTiff, since a DICOM file's preamble may be a TIFF header.
bool IsDicom(std::span<const uint8_t> first_bytes);

// It is false for a file whose elements cannot be read, and for the syntaxes of Part 2.
bool DicomHoldsNoJpeg2000(std::shared_ptr<RangeReader> reader);

Result<std::unique_ptr<Index>> IndexDicom(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits);

// `path` is a folder with one series or slide, or a file. If that is a level of a slide, the other levels are looked
// for in its folder. No path ever comes from a file's contents.
Result<std::unique_ptr<Index>> IndexDicomPath(const std::string& path, const ContainerLimits& limits);

}  // namespace j2k::formats
