// What the samples of a DICOM frame mean. Container follows these rules itself; they are here for programs that have a
// DICOM parser of their own. Link j2k::formats.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "j2k/image.hpp"
#include "j2k/status.hpp"
#include "j2k/surface.hpp"

namespace j2k {

// What a data set says of its frames.
struct DicomAttributes {
  uint32_t rows = 0;
  uint32_t columns = 0;
  uint32_t samples_per_pixel = 1;
  uint32_t bits_allocated = 0;
  uint32_t pixel_representation = 0;
  std::string photometric_interpretation{};  // Without its padding.
};

// How to decode one frame. Its channels are its raw components.
struct DicomSamples {
  bool is_signed = false;        // For DecodeOptions::is_signed.
  std::optional<Ycbcr> ycbcr{};  // For DecodeOptions::ycbcr: the YCbCr that is left after any inverse MCT.
  // Set if the codestream declares more bits than the whole bytes that are allocated to a sample: the bits of those.
  std::optional<uint32_t> narrow_to{};
  std::string warning{};  // How the frame's colours disagree with the Photometric Interpretation, if they do.
};

// The codestream overrules the Photometric Interpretation (PS3.5 8.2.4), and Pixel Representation overrules the
// codestream. A frame whose rows, columns or samples are not the data set's is malformed.
J2K_API Result<DicomSamples> InterpretDicomFrame(const DicomAttributes& attributes, const ImageInfo& frame) noexcept;

}  // namespace j2k
