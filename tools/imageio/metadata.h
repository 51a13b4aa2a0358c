// What a file says about its picture, besides the colours and the resolution, in a form that belongs to no format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "j2k/encode.hpp"
#include "j2k/image.hpp"
#include "tools/imageio/tiff_directory.h"

namespace j2k::imageio {

inline constexpr char kCommentKeyword[] = "Comment";
inline constexpr std::string_view kPngXmpKeyword = "XML:com.adobe.xmp";

// Whether the word is ASCII and may be a keyword of PNG.
bool IsKeyword(std::string_view word);

// A note under one of PNG's keywords, such as "Author". Both are UTF-8.
struct KeyedText {
  std::string keyword = kCommentKeyword;
  std::string text{};

  // The note as "Keyword: text", or for a comment as the text alone.
  [[nodiscard]] std::string Line() const;
  friend bool operator==(const KeyedText&, const KeyedText&) = default;
};

struct Metadata {
  TiffDirectory position{};  // It has GeoTIFF's tags.
  std::vector<uint8_t> xmp{};
  std::vector<uint8_t> exif{};  // A TIFF header and its directories. TIFF's own descriptive tags travel here too.
  std::vector<uint8_t> iptc{};
  std::vector<uint8_t> photoshop{};  // Photoshop's image resources.
  std::vector<KeyedText> texts{};
  std::vector<std::string> others{};  // The names of what the input has and no picture file can take.
};

// The kinds of metadata that a format has a place for.
struct MetadataPlaces {
  bool position = false;
  bool xmp_and_exif = false;
  bool iptc_and_photoshop = false;
  bool texts = false;
};

// Names what has no place, as in "the position".
std::vector<std::string> WithoutPlace(const Metadata& metadata, MetadataPlaces places);
uint64_t ByteCount(const Metadata& metadata);

// Reads the boxes and comments of a JPEG 2000 file.
Metadata MetadataOf(const ImageInfo& image);
// Adds the metadata to the comments of `options` and, if the file has boxes, to those. Names what has no place.
std::vector<std::string> AddMetadata(const Metadata& metadata, bool has_boxes, EncodeOptions& options);

}  // namespace j2k::imageio
