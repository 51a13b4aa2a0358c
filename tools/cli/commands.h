// What a command line can ask for. A command is a struct, an entry in `Command` and an overload of Run().
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "j2k/formats.hpp"
#include "tools/cli/pixel_formats.h"
#include "tools/imageio/convert.h"
#include "tools/imageio/reader.h"

namespace j2k::cli {

enum class ExitStatus : uint8_t { kDone = 0, kFailed = 1, kWrongUsage = 2 };

// The command line is wrong, whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The options of every command that turns files into other files.
struct ConversionOptions {
  std::vector<std::string> inputs;
  std::string output;
  std::string format;  // An extension, or empty.
  bool force = false;
  bool timings = false;
  ContextOptions context;
  ContainerLimits limits;  // Those for a codestream are also in `context`.
};

struct InfoCommand {
  std::vector<std::string> inputs;
  bool json = false;
  ContainerLimits limits;
};

// Both ends are included.
struct FrameRange {
  uint64_t first = 0;
  std::optional<uint64_t> last{};  // Unset: the file's last.
};

struct DecodeCommand {
  ConversionOptions common;
  DecodeOptions decode;
  std::optional<SignedRegion> region;
  uint32_t level = 0;
  std::optional<FrameRange> frames;
  imageio::Conversions conversions;
  PixelOptions pixels;
  bool no_metadata = false;
};

inline constexpr char kEncodedExtensions[] = "jph, jp2, jhc, j2c, j2k, jpc, jpx, jpf";
// Those of the transcode command.
inline std::string TranscodedExtensions() { return std::string(kEncodedExtensions) + ", svs, tif, tiff, dcm"; }

struct EncodeCommand {
  ConversionOptions common;
  EncodeOptions encode;
  bool no_metadata = false;
  std::string icc_file;
  std::vector<std::string> xml_files;
  // These replace what the inputs say.
  std::optional<uint32_t> depth;
  std::optional<uint32_t> top_bits;
  std::optional<ColorSpace> color_space;
  std::optional<imageio::RawFormat> raw;
  PixelOptions pixels;
  std::optional<double> ratio;  // It becomes a rate for each picture.
  bool verify = false;
  std::string flags;  // Those of the command line that decide an output's bytes.
};

struct TranscodeCommand {
  ConversionOptions common;
  TranscodeOptions transcode;
  bool verify = false;
};

using Command = std::variant<InfoCommand, DecodeCommand, EncodeCommand, TranscodeCommand>;

// Returns nothing after it has printed the help or the version. Throws UsageError.
std::optional<Command> ParseCommandLine(int argc, char** argv);

ExitStatus Run(const InfoCommand& command);
ExitStatus Run(const DecodeCommand& command);
ExitStatus Run(const EncodeCommand& command);
ExitStatus Run(const TranscodeCommand& command);

}  // namespace j2k::cli
