// One file on its way from a picture to JPEG 2000.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/picture_file.h"
#include "tools/cli/tasks.h"
#include "tools/imageio/output_files.h"

namespace j2k::cli {

// What the jobs of a command share.
struct EncodeSetting {
  const EncodeCommand& command;
  const EncodeOptions& options;  // The command's, with the format and the files that it names.
  const Tasks& tasks;
  Console& console;
  const Context& context;
};

class EncodeJob {
 public:
  using Setting = EncodeSetting;
  using Outcome = EncodedImage;

  // Reads the header, and throws for all that can be told to go wrong from it.
  EncodeJob(const EncodeSetting& setting, Task& task);

  [[nodiscard]] static size_t pieces() { return 1; }
  [[nodiscard]] uint64_t bytes_per_piece() const { return imageio::ByteCount(header_.picture); }

  // Reads the pixels; or, if they are too many to hold and can be read in parts, does the whole job.
  void Load();
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] EncodeRequest Request(size_t piece) const;
  void Deliver(size_t piece, const EncodedImage& encoded);

 private:
  void CheckSize() const;
  void DeclareDepth();
  void DeclareColors();
  void ChooseBoxes();
  void Write(const EncodedImage& encoded) const;
  void WriteTileByTile(imageio::OutputFiles& files, const TileSource& source) const;
  bool ChooseParts();
  void WriteInParts();
  void Fail(const std::string& message);

  const EncodeSetting& setting_;
  const Task& task_;
  std::optional<PictureFile> file_;  // Until it is loaded.
  imageio::Header header_;
  EncodeOptions options_;
  std::optional<imageio::Raster> raster_;
  std::optional<Surface> kind_;  // Of the raster, if its samples are to be converted.
  std::vector<std::string> warnings_;
  bool ended_ = false;
};

}  // namespace j2k::cli
