// What Writer needs of a format. Private to this folder and its tests.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tools/imageio/output_files.h"
#include "tools/imageio/picture.h"

namespace j2k::imageio {

inline constexpr char kColorSpaceName[] = "the colour space";

class Encoder {
 public:
  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  virtual void Write(const Band& band) = 0;
  virtual void Finish() {}

  // Names what the file has no place for, as in "the resolution".
  [[nodiscard]] const std::vector<std::string>& left_out() const { return left_out_; }

 protected:
  std::vector<std::string> left_out_;
};

// Both arguments outlive the encoder, and the picture is one that the format can hold.
std::unique_ptr<Encoder> MakePngEncoder(const Header& header, OutputFiles& files);
std::unique_ptr<Encoder> MakeTiffEncoder(const Header& header, OutputFiles& files);
std::unique_ptr<Encoder> MakePnmEncoder(const Header& header, OutputFiles& files);
std::unique_ptr<Encoder> MakePamEncoder(const Header& header, OutputFiles& files);
std::unique_ptr<Encoder> MakePgxEncoder(const Header& header, OutputFiles& files);
std::unique_ptr<Encoder> MakeRawEncoder(const Header& header, OutputFiles& files);

bool AnySigned(const PictureInfo& picture);
// The bits of the narrowest integer that holds every channel: a signed one if any channel is signed.
uint32_t CommonDepth(const PictureInfo& picture);
// The bits that PNG and TIFF give a sample: 8, 16 or 32, or else exactly the 1, 2 or 4 of a lone unsigned channel.
uint32_t StoredDepth(const PictureInfo& picture);

// Whether the file could pass the 4 GiB that classic TIFF can address.
bool NeedsBigTiff(const Header& header);

}  // namespace j2k::imageio
