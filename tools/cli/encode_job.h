// One file on its way from a picture to JPEG 2000.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/job_output.h"
#include "tools/cli/tasks.h"
#include "tools/cli/verify.h"
#include "tools/imageio/picture_file.h"

namespace j2k::cli {

// Reads the header of a picture file, or of raw samples.
std::unique_ptr<imageio::Reader> OpenReader(Input& input, const std::optional<imageio::RawFormat>& raw);

// The part of the host's budget that is set aside for the pictures that are read. The library gets the rest.
uint64_t ReadingShare(uint64_t budget);

// What the jobs of a command share.
struct EncodeSetting {
  const EncodeCommand& command;
  const EncodeOptions& options;  // The command's, with the format and the files that it names.
  const Tasks& tasks;
  Console& console;
  Verifier& verifier;
  const std::string& recipe;  // As OriginOf takes it.
  uint64_t budget;            // The host's, in bytes.
  uint64_t whole_bytes;  // A picture that takes more memory than this is read in parts, as the library asks for them.
};

class EncodeJob {
 public:
  using Setting = EncodeSetting;
  using Outcome = EncodedImage;

  // Reads the header, and throws for all that can be told to go wrong from it.
  EncodeJob(const EncodeSetting& setting, Task& task);

  [[nodiscard]] static size_t pieces() { return 1; }
  [[nodiscard]] uint64_t bytes_per_piece() const;

  // Works out what to encode, and reads the pixels unless they are too many to hold.
  void Load();
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] EncodeRequest Request(size_t piece);
  void Deliver(size_t piece, const EncodedImage& encoded);

 private:
  void CheckLimits() const;
  void DeclareColors();
  void ChooseBoxes();
  [[nodiscard]] bool IsReadWhole() const;
  Surface Pixels(const Region& region);
  template <class Work>
  Status Caught(Work work);
  void Write(const EncodedImage& encoded);
  void Verify();
  void End();

  const EncodeSetting& setting_;
  const Task& task_;
  JobOutput output_;
  imageio::PictureFile file_;
  imageio::Header header_;
  EncodeOptions options_;
  std::optional<Surface> kind_;  // The file's samples are this kind of surface, if they are to be converted.
  std::exception_ptr failure_;   // What reading or writing threw while the library was calling.
  std::vector<std::string> warnings_;
  bool ended_ = false;
};

}  // namespace j2k::cli
