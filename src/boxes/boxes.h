// The boxes of JP2, JPH and JPX files (T.800 annex I, T.814 annex D).
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "j2k/image.hpp"
#include "src/base/errors.h"
#include "src/base/source.h"
#include "src/boxes/color_box.h"

namespace j2k {

struct PaletteColumn {
  uint32_t depth = 0;
  bool is_signed = false;
  std::vector<int32_t> entries;

  friend bool operator==(const PaletteColumn&, const PaletteColumn&) = default;
};

// One entry of the component mapping box.
struct ChannelMapping {
  uint32_t component = 0;
  std::optional<uint32_t> palette_column;

  friend bool operator==(const ChannelMapping&, const ChannelMapping&) = default;
};

// One entry of the channel definition box.
struct ChannelDefinition {
  uint16_t channel = 0;
  uint16_t type = 0;
  uint16_t association = 0;

  friend bool operator==(const ChannelDefinition&, const ChannelDefinition&) = default;
};

// One entry of JPX's pixel format box (T.801 M.11.7.8).
struct ChannelNumbers {
  // The top four bits of `format` are the kind of number, and the rest count its fraction or mantissa bits.
  static constexpr uint16_t kHalf = 0x400A;
  static constexpr uint16_t kSingle = 0x4017;

  uint16_t channel = 0;
  uint16_t format = 0;

  [[nodiscard]] bool is_integer() const { return format >> 12 == 0; }
  friend bool operator==(const ChannelNumbers&, const ChannelNumbers&) = default;
};

// What the image header box claims of the codestream.
struct ImageHeader {
  uint32_t height = 0;
  uint32_t width = 0;
  uint16_t components = 0;
  uint8_t depth_byte = 0;  // As in SIZ, or 255 if the components differ.
};

// What decoding needs from the boxes. Indices in it have not been checked against the codestream.
struct Boxes {
  FileFormat format = FileFormat::kCodestream;
  uint64_t codestream_begin = 0;
  uint64_t codestream_end = 0;
  uint32_t codestreams = 1;  // The range above is the first one's.

  std::optional<ImageHeader> image_header;
  Colors color;                 // This comes from the best of the colour boxes.
  bool color_suits_jp2 = true;  // This tells whether a JP2 reader understands the first of them.
  // JPX's opacity box says that the last channel has this role.
  std::optional<ChannelRole> last_role;
  std::vector<PaletteColumn> palette;
  std::vector<ChannelMapping> mapping;
  std::vector<ChannelDefinition> definitions;
  std::vector<ChannelNumbers> numbers;
  Status channel_damage;  // This is a flaw in the four lists, which a decode of the raw components can ignore.
};

// A sample of Motion JPEG 2000 (T.802) is a codestream box for each field, with no signature or header.
enum class FileStart : uint8_t { kCodestream, kSignature, kCodestreamBox };

// Tells how the file at `offset` begins, as far as its bytes go.
Result<FileStart> RecogniseFile(SourceWindow& window, uint64_t offset);

struct BoxHeader {
  uint32_t type = 0;
  uint64_t begin = 0;  // Of the payload.
  uint64_t end = 0;
  bool cut = false;            // It claims to be longer than what holds it.
  bool is_open_ended = false;  // It gives no length.
};

// `end` is that of the file or box that holds it.
Result<BoxHeader> ReadBoxHeader(SourceWindow& window, uint64_t offset, uint64_t end);

// Recognises the format, and finds the first codestream. Profiles and other metadata go to `metadata` if it is not
// null.
Result<Boxes> ReadBoxes(const Source& source, const Limits& limits, ImageInfo* metadata, Warnings& warnings);

}  // namespace j2k
