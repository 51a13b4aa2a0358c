#include <CLI/CLI.hpp>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tools/cli/commands.h"
#include "tools/cli/names.h"
#include "tools/imageio/text.h"
#include "tools/imageio/writer.h"

namespace j2k::cli {
namespace {

constexpr char kLimitNames[] =
    "max_samples, max_tile_components, max_blocks, max_precincts, max_packets, max_box_depth";
constexpr uint32_t kMaxThreads = 1024;

// Values are parsed here, because CLI11 reads 010 as octal and lets -1 wrap around.
template <class T>
T Number(const std::string& text, T least = 0, T most = std::numeric_limits<T>::max()) {
  const std::optional<T> value = imageio::ParseNumber<T>(std::string(absl::StripAsciiWhitespace(text)));
  if (!value || *value < least || *value > most) {
    throw UsageError(absl::StrCat("'", text, "' is not a whole number from ", least, " to ", most));
  }
  return *value;
}

std::vector<uint32_t> Numbers(const std::string& text) {
  std::vector<uint32_t> numbers;
  for (const auto part : absl::StrSplit(text, ',')) numbers.push_back(Number<uint32_t>(std::string(part)));
  return numbers;
}

Region ParseRegion(const std::string& text) {
  const std::vector<uint32_t> numbers = Numbers(text);
  if (numbers.size() != 4) throw UsageError("'" + text + "' is not four numbers X,Y,W,H");
  if (numbers[2] == 0 || numbers[3] == 0) throw UsageError("the width and the height must be at least 1");
  return {.x = numbers[0], .y = numbers[1], .width = numbers[2], .height = numbers[3]};
}

size_t ParseSize(const std::string& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<size_t> count = imageio::ParseNumber<size_t>(text.substr(0, digits));
  const std::string unit = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text.substr(digits)));
  int shift = 0;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool matches = unit == prefix || unit == prefix + "b" || (shift > 0 && unit == prefix + "ib");
    if (matches && count && *count > 0 && *count <= SIZE_MAX >> shift) return *count << shift;
    shift += 10;
  }
  throw UsageError("'" + text + "' is not a size such as 512M or 8G");
}

template <class Enum, size_t kCount>
Enum Choice(const Named<Enum> (&names)[kCount], const std::string& text) {
  std::vector<std::string> words;
  for (const auto& [value, word] : names) {
    if (absl::AsciiStrToLower(text) == word) return value;
    words.emplace_back(word);
  }
  throw UsageError("'" + text + "' is not one of " + absl::StrJoin(words, ", "));
}

void SetLimit(const std::string& text, Limits& limits) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
  const auto set = [&]<class T>(const char* name, T& limit) {
    if (parts.first == name) limit = Number<T>(parts.second);
    return parts.first == name;
  };
  if (!set("max_samples", limits.max_samples) && !set("max_tile_components", limits.max_tile_components) &&
      !set("max_blocks", limits.max_blocks) && !set("max_precincts", limits.max_precincts) &&
      !set("max_packets", limits.max_packets) && !set("max_box_depth", limits.max_box_depth)) {
    throw UsageError("'" + parts.first + "' is not one of " + kLimitNames);
  }
}

using Text = const std::string&;

// An option with one value, which `take` parses and stores.
CLI::Option* AddValue(CLI::App& app, Text name, Text value_name, Text help, const std::function<void(Text)>& take) {
  const auto take_all = [name, take](const CLI::results_t& values) {
    try {
      for (Text value : values) take(value);
    } catch (const UsageError& error) {
      throw UsageError(name + ": " + error.what());
    }
    return true;
  };
  return app.add_option(name, take_all, help)->type_name(value_name);
}

void AddLimits(CLI::App& app, Limits& limits) {
  AddValue(app, "--limit", "NAME=N", std::string("Changes a limit; may be repeated. One of ") + kLimitNames,
           [&](Text text) { SetLimit(text, limits); })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void AddInputs(CLI::App& app, std::vector<std::string>& inputs) {
  app.add_option("IN", inputs, "Files, folders, or - for standard input")->required()->type_name("");
}

void AddExecutorOptions(CLI::App& app, ContextOptions& context) {
  AddValue(app, "--backend", "auto|cuda|cpu", "auto takes the GPU if there is one and the job repays starting it",
           [&](Text text) { context.backend = Choice(kBackends, text); });
  AddValue(app, "--device", "N", "The GPU to use; implies --backend cuda",
           [&](Text text) { context.device = Number<int>(text); });
  AddValue(app, "--threads", "N", "Threads that decode, and that write; 0, the default, is one per core",
           [&](Text text) { context.threads = Number<uint32_t>(text, 0, kMaxThreads); });
  AddValue(app, "--device-budget", "SIZE", "The most GPU memory to use, such as 8G",
           [&](Text text) { context.device_budget = ParseSize(text); });
  AddValue(app, "--host-budget", "SIZE", "The most host memory to use for pixels, such as 512M",
           [&](Text text) { context.host_budget = ParseSize(text); });
  AddLimits(app, context.limits);
}

void AddConversionOptions(CLI::App& app, ConversionOptions& options, Text extensions) {
  AddInputs(app, options.inputs);
  app.add_option("-o,--output", options.output, "The file, whose extension picks the format; or a folder")
      ->required()
      ->type_name("OUT");
  app.add_option("--format", options.format, "The format, when OUT is a folder: " + extensions)->type_name("EXT");
  app.add_flag("--force", options.force, "Replaces files that exist");
  app.add_flag("--timings", options.timings, "Prints the executor, the time of each stage, launches and bytes");
  AddExecutorOptions(app, options.context);
}

void AddPartOptions(CLI::App& app, DecodeOptions& options) {
  AddValue(app, "--reduce", "N", "Halves the width and the height N times",
           [&](Text text) { options.reduce = Number<uint32_t>(text, 0, 32); });
  AddValue(app, "--layers", "N", "Decodes the first N quality layers; 0, the default, is all",
           [&](Text text) { options.layers = Number<uint32_t>(text); });
  CLI::Option* region = AddValue(app, "--region", "X,Y,W,H", "In full-resolution pixels from the top-left corner",
                                 [&](Text text) { options.region = ParseRegion(text); });
  AddValue(app, "--tile", "N", "One tile, numbered row by row from 0", [&](Text text) {
    options.tile = Number<uint32_t>(text);
  })->excludes(region);
  AddValue(app, "--channels", "A,B,...", "These channels, numbered from 0, in this order",
           [&](Text text) { options.channels = Numbers(text); });
  app.add_flag("--allow-truncated", options.allow_truncated, "Gives the best picture that a cut file holds");
}

void AddSampleOptions(CLI::App& app, DecodeOptions& options, imageio::Conversions& conversions) {
  app.add_flag("--raw-components", options.raw_components, "Ignores the palette, channel order and colour boxes");
  app.add_flag("--no-mct", options.skip_mct, "Skips the inverse RCT or ICT");
  CLI::Option* as_signed =
      app.add_flag_callback("--signed", [&] { options.is_signed = true; }, "Reads the samples' bits as signed");
  app.add_flag_callback(
         "--unsigned", [&] { options.is_signed = false; }, "Reads the samples' bits as unsigned")
      ->excludes(as_signed);
  AddValue(app, "--color-space", "NAME", "Replaces what the file says: unspecified, gray, srgb, sycc, cmyk, lab, icc",
           [&](Text text) { options.color_space = Choice(kColorSpaces, text); });
  app.add_flag("--srgb", conversions.srgb, "Converts from the file's ICC profile, or from CIELab, to sRGB");
  AddValue(app, "--rescale", "BITS", "Stretches each channel's range to that of unsigned BITS-bit samples",
           [&](Text text) { conversions.rescale = Number<uint32_t>(text, 1, 16); });
}

void Define(CLI::App& app, InfoCommand& command) {
  AddInputs(app, command.inputs);
  app.add_flag("--json", command.json, "Prints a JSON array, with an object for each file");
  AddLimits(app, command.limits);
}

void Define(CLI::App& app, DecodeCommand& command) {
  AddConversionOptions(app, command.common, imageio::KnownExtensions());
  AddPartOptions(app, command.decode);
  AddSampleOptions(app, command.decode, command.conversions);
}

template <class T>
void AddCommand(CLI::App& app, Text name, Text help, std::optional<Command>& chosen) {
  const auto command = std::make_shared<T>();
  CLI::App* subcommand = app.add_subcommand(name, help);
  Define(*subcommand, *command);
  subcommand->callback([command, &chosen] { chosen = *command; });
}

}  // namespace

std::optional<Command> ParseCommandLine(int argc, char** argv) {
  std::optional<Command> chosen;
  CLI::App app("Inspects and decodes JPEG 2000 and HTJ2K files, on the GPU or the CPU.", "j2k-cli");
  app.set_version_flag("--version", std::string("j2k-cli ") + Version());
  app.require_subcommand(0, 1);
  AddCommand<InfoCommand>(app, "info", "Describes files without decoding them", chosen);
  AddCommand<DecodeCommand>(app, "decode", "Decodes files to PNG, TIFF, PNM, PGX or raw", chosen);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (!chosen) throw UsageError("name a command: info or decode");
  return chosen;
}

}  // namespace j2k::cli
