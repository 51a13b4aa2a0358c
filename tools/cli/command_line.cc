#include <CLI/CLI.hpp>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "src/fields/container_fields.h"
#include "tools/cli/values.h"
#include "tools/imageio/error.h"
#include "tools/imageio/writer.h"

namespace j2k::cli {
namespace {

constexpr uint32_t kMaxThreads = 1024;

std::string LimitNames() {
  const ContainerLimits limits;
  std::vector<std::string> names;
  VisitFields(limits, [&](const char* name, const auto& /*limit*/) { names.emplace_back(name); });
  return absl::StrJoin(names, ", ");
}

void SetLimit(const std::string& text, ContainerLimits& limits) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
  bool known = false;
  VisitFields(limits, [&]<class T>(const char* name, T& limit) {
    if (parts.first != name) return;
    limit = Number<T>(parts.second);
    known = true;
  });
  if (!known) throw UsageError("'" + parts.first + "' is not one of " + LimitNames());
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

void AddLimits(CLI::App& app, ContainerLimits& limits, Limits* copy = nullptr) {
  AddValue(app, "--limit", "NAME=N", "Changes a limit; may be repeated. One of " + LimitNames(),
           [&limits, copy](Text text) {
             SetLimit(text, limits);
             if (copy != nullptr) *copy = limits.codestream;
           })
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
  AddValue(app, "--threads", "N", "Threads that code, and that read and write; 0, the default, is one per core",
           [&](Text text) { context.threads = Number<uint32_t>(text, 0, kMaxThreads); });
  AddValue(app, "--device-budget", "SIZE", "The most GPU memory to use, such as 8G",
           [&](Text text) { context.device_budget = ParseSize(text); });
  AddValue(app, "--host-budget", "SIZE", "The most host memory to use for pixels, such as 512M",
           [&](Text text) { context.host_budget = ParseSize(text); });
}

void AddConversionOptions(CLI::App& app, ConversionOptions& options, Text extensions) {
  AddInputs(app, options.inputs);
  app.add_option("-o,--output", options.output,
                 "The file, whose extension picks the format; a folder; or - for standard output")
      ->required()
      ->type_name("OUT");
  app.add_option("--format", options.format, "The format, when OUT is a folder or -: " + extensions)->type_name("EXT");
  app.add_flag("--force", options.force, "Replaces files that exist");
  app.add_flag("--timings", options.timings, "Prints the executor, the time of each stage, launches and bytes");
  AddExecutorOptions(app, options.context);
  AddLimits(app, options.limits, &options.context.limits);
}

void AddPartOptions(CLI::App& app, DecodeCommand& command) {
  DecodeOptions& options = command.decode;
  AddValue(app, "--level", "N", "A slide's level; 0, the default, is the largest",
           [&](Text text) { command.level = Number<uint32_t>(text); });
  AddValue(app, "--frame", "N", "A frame, counted from 0; a range such as 10-19 or 10-; or all",
           [&](Text text) { command.frames = ParseFrames(text); });
  AddValue(app, "--reduce", "N", "Halves the width and the height N times",
           [&](Text text) { options.reduce = Number<uint32_t>(text, 0, 32); });
  AddValue(app, "--layers", "N", "Decodes the first N quality layers; 0, the default, is all",
           [&](Text text) { options.layers = Number<uint32_t>(text); });
  CLI::Option* region = AddValue(app, "--region", "X,Y,W,H", "In full-resolution pixels from the top-left corner",
                                 [&](Text text) { command.region = ParseRegion(text); });
  AddValue(app, "--tile", "N", "One tile, numbered row by row from 0", [&](Text text) {
    options.tile = Number<uint32_t>(text);
  })->excludes(region);
  AddValue(app, "--channels", "A,B,...", "These channels, numbered from 0, in this order",
           [&](Text text) { options.channels = Numbers(text); });
  app.add_flag("--allow-truncated", options.allow_truncated, "Gives the best picture that a cut file holds");
}

void AddSampleOptions(CLI::App& app, DecodeOptions& options, imageio::Conversions& conversions) {
  app.add_flag("--raw-components", options.raw_components,
               "Gives the bare numbers: no palette, channel order, colour conversion or scaling");
  app.add_flag("--no-mct", options.skip_mct, "Skips the inverse RCT or ICT");
  CLI::Option* as_signed =
      app.add_flag_callback("--signed", [&] { options.is_signed = true; }, "Reads the samples' bits as signed");
  app.add_flag_callback(
         "--unsigned", [&] { options.is_signed = false; }, "Reads the samples' bits as unsigned")
      ->excludes(as_signed);
  AddValue(app, "--color-space", "NAME",
           "Replaces what the file says: unspecified, gray, srgb, sycc, cmyk, lab, xyz, icc",
           [&](Text text) { options.color_space = Choice(kColorSpaces, text); });
  app.add_flag("--srgb", conversions.srgb, "Converts from the file's profile or code points, CIELab or X'Y'Z' to sRGB");
  AddValue(app, "--rescale", "BITS", "Stretches each channel's range to that of unsigned BITS-bit samples",
           [&](Text text) { conversions.rescale = Number<uint32_t>(text, 1, 16); });
}

// Gives --pixel-format.
CLI::Option* AddPixelOptions(CLI::App& app, PixelOptions& options, std::optional<Ycbcr>& coded) {
  CLI::Option* format =
      AddValue(app, "--pixel-format", "NAME",
               "Of raw files: gray, rgb, bgr, rgba, bgra, rgbx, bgrx, yuv444, yuv422, yuv420, nv12 or p010",
               [&](Text text) { options.format = Choice(kPixelFormats, text); });
  AddValue(app, "--ycbcr", "NAME", "Of raw video: bt601, bt709 (the default) or bt2020; add -full for full range",
           [&](Text text) { options.ycbcr = Choice(kYcbcrs, text); })
      ->needs(format);
  AddValue(app, "--coded-ycbcr", "NAME", "The same for the YCbCr in the JPEG 2000 file", [&](Text text) {
    coded = Choice(kYcbcrs, text);
  })->excludes("--color-space");
  return format;
}

void AddNoMetadata(CLI::App& app, bool& no_metadata) {
  app.add_flag("--no-metadata", no_metadata,
               "Leaves out the input's position, XMP, Exif, IPTC and text, with no warning");
}

void Define(CLI::App& app, InfoCommand& command) {
  AddInputs(app, command.inputs);
  app.add_flag("--json", command.json, "Prints a JSON array, with an object for each file");
  AddLimits(app, command.limits);
}

void Define(CLI::App& app, DecodeCommand& command) {
  AddConversionOptions(app, command.common, imageio::KnownExtensions());
  AddPartOptions(app, command);
  AddSampleOptions(app, command.decode, command.conversions);
  AddNoMetadata(app, command.no_metadata);
  AddPixelOptions(app, command.pixels, command.decode.ycbcr)->excludes("--srgb");
}

constexpr Named<Coder> kWrittenCoders[] = {{Coder::kHt, "ht"}, {Coder::kClassic, "classic"}};
constexpr Named<bool> kOnOff[] = {{true, "on"}, {false, "off"}};

// A flag's words are the fields' names, with hyphens.
std::vector<std::pair<bool*, std::string>> WordsFor(BlockStyle& style) {
  std::vector<std::pair<bool*, std::string>> words;
  VisitFields(style, [&](const char* name, bool& field) {
    words.emplace_back(&field, absl::StrReplaceAll(name, {{"_", "-"}}));
  });
  return words;
}

double ParseQuality(Text text) {
  const double quality = ParsePositive(text);
  if (quality < 1 || quality > 100) throw UsageError("'" + text + "' is not from 1 to 100");
  return quality;
}

Comment ParseComment(Text text) {
  const std::optional<std::string> bytes = imageio::Utf8ToLatin9(text);
  if (!bytes) throw UsageError("a comment can hold only the characters of ISO 8859-15; --xml takes any");
  return {.bytes = *bytes};
}

double ParseRatio(Text text) {
  const double ratio = ParsePositive(text.ends_with(":1") ? text.substr(0, text.size() - 2) : text);
  if (ratio < 1) throw UsageError("'" + text + "' is below 1; a ratio of 20 gives a twentieth of the samples' size");
  return ratio;
}

PixelDensity ParseDotsPerInch(Text text) {
  constexpr double kMetresPerInch = 0.0254;
  const std::vector<std::string> parts = absl::StrSplit(text, absl::ByAnyChar("xX,"));
  if (parts.size() > 2) throw UsageError("'" + text + "' is not one or two numbers, such as 300 or 600x300");
  return {ParsePositive(parts.front()) / kMetresPerInch, ParsePositive(parts.back()) / kMetresPerInch};
}

void AddRateOptions(CLI::App& app, EncodeCommand& command) {
  EncodeOptions& options = command.encode;
  CLI::Option* const rates[] = {
      AddValue(app, "--quality", "Q", "1 to 100, much as in JPEG. With none of these rates, the file is lossless",
               [&](Text text) { options.quality = ParseQuality(text); }),
      AddValue(app, "--bpp", "B", "The most bits per pixel for the whole file",
               [&](Text text) { options.bits_per_pixel = ParsePositive(text); }),
      AddValue(app, "--bytes", "N", "The most bytes for the whole file, such as 50000 or 200K",
               [&](Text text) { options.bytes = ParseSize(text); }),
      AddValue(app, "--ratio", "R", "The least compression ratio, such as 20 or 20:1",
               [&](Text text) { command.ratio = ParseRatio(text); }),
      AddValue(app, "--step", "S", "The quantiser's step as a share of the samples' range, such as 1/256",
               [&](Text text) { options.step = ParsePositive(text); }),
      AddValue(app, "--psnr", "DB", "Classic: the smallest file with about this PSNR",
               [&](Text text) { options.psnr = ParsePositive(text); })};
  for (size_t i = 0; i < std::size(rates); ++i) {
    for (size_t k = 0; k < i; ++k) rates[i]->excludes(rates[k]);
  }
  AddValue(app, "--preset", "NAME", "dicom-lossless-rpcl for HT; dci-2k, dci-4k or archive for classic",
           [&](Text text) { options.preset = Choice(kPresets, text); });
  AddValue(app, "--visual-weighting", "on|off", "Favours looks over PSNR; by default only with --quality",
           [&](Text text) { options.visual_weighting = Choice(kOnOff, text); });
}

void AddCodingOptions(CLI::App& app, EncodeOptions& options) {
  app.add_flag_callback("--no-mct", [&] { options.mct = false; }, "Skips the RCT or ICT");
  AddValue(app, "--levels", "N", "Wavelet levels; by default 5, or fewer for a small picture",
           [&](Text text) { options.levels = Number<uint32_t>(text, 0, 32); });
  AddValue(app, "--block", "WxH", "The code-blocks' size; by default 64x64",
           [&](Text text) { options.block = ParsePair(text); });
  app.add_flag("--refinement", options.refinement, "Codes the last bit-plane in SigProp and MagRef passes");
  AddValue(app, "--tile", "WxH",
           "The tiles' size, or 0 for one tile; by default 1024 in a large JPH or HT JPX file, and else 0",
           [&](Text text) {
             options.tile = ParsePair(text, 0);
             options.auto_tile = false;
           });
  AddValue(app, "--offset", "X,Y", "The picture's offset on the reference grid", [&](Text text) {
    const Size offset = ParsePair(text, 0);
    options.x0 = offset.width;
    options.y0 = offset.height;
  });
  AddValue(app, "--tile-offset", "X,Y", "The first tile's offset on that grid", [&](Text text) {
    const Size offset = ParsePair(text, 0);
    options.tile_x0 = offset.width;
    options.tile_y0 = offset.height;
  });
}

void AddClassicOptions(CLI::App& app, EncodeOptions& options) {
  CLI::Option* layers =
      AddValue(app, "--layers", "N", "Classic: quality layers, each about twice the size of the one before",
               [&](Text text) { options.layers = Number<uint32_t>(text, 1, 64); });
  AddValue(app, "--layer-bpp", "A,B,...", "Classic: the bits per pixel up to the end of each layer but the last",
           [&](Text text) {
             for (const auto part : absl::StrSplit(text, ','))
               options.layer_bits_per_pixel.push_back(ParsePositive(std::string(part)));
           })
      ->excludes(layers);
  AddValue(app, "--block-style", "A,B,...",
           "Classic: bypass, reset, terminate-all, causal, predictable, segmentation-symbols", [&](Text text) {
             for (const auto part : absl::StrSplit(text, ','))
               *Choice(WordsFor(options.block_style), std::string(part)) = true;
           });
  AddValue(app, "--frame-rate", "N", "For the caps of dci-2k and dci-4k; by default 24", [&](Text text) {
    options.frame_rate = Number<uint32_t>(text, 24, 120);
  })->needs("--preset");
}

void AddPacketOptions(CLI::App& app, EncodeOptions& options) {
  AddValue(app, "--precincts", "WxH,...", "From the highest resolution down; the last repeats", [&](Text text) {
    for (const auto part : absl::StrSplit(text, ',')) options.precincts.push_back(ParsePair(std::string(part)));
  });
  AddValue(app, "--progression", "ORDER", "LRCP, RLCP, RPCL (the default), PCRL or CPRL", [&](Text text) {
    options.progression = Choice(kProgressions, text);
  })->excludes("--preset");
  AddValue(app, "--tile-parts", "one|resolution|component", "What gets a tile-part of its own", [&](Text text) {
    options.tile_parts = Choice(kTileParts, text);
  })->excludes("--preset");
  CLI::Option* tlm = app.add_flag("--tlm", options.tlm, "Lists the tile-parts' lengths, for random access");
  app.add_flag_callback(
         "--no-tlm", [&] { options.auto_tlm = false; }, "Leaves out the list that default tiles come with")
      ->excludes(tlm);
  app.add_flag("--plt", options.plt, "Lists the packets' lengths, for random access");
  app.add_flag("--sop", options.sop, "Marks the start of each packet");
  app.add_flag("--eph", options.eph, "Marks the end of each packet header");
}

void AddMetadataOptions(CLI::App& app, EncodeCommand& command) {
  AddValue(app, "--comment", "TEXT", "Adds a comment; may be repeated", [&](Text text) {
    command.encode.comments.push_back(ParseComment(text));
  })->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  AddValue(app, "--xml", "FILE", "Adds an XML box; may be repeated", [&](Text text) {
    command.xml_files.push_back(text);
  })->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  app.add_option("--icc", command.icc_file, "An ICC profile, in place of the input's")->type_name("FILE");
  AddValue(app, "--color-space", "NAME", "Replaces what the input says: gray, srgb, sycc, cmyk, lab, xyz",
           [&](Text text) {
             command.color_space = Choice(kColorSpaces, text);
             if (command.color_space == ColorSpace::kIcc) throw UsageError("--icc gives a profile");
             if (command.color_space == ColorSpace::kCicp)
               throw UsageError("only a PNG's cICP chunk gives code points");
           })
      ->excludes("--icc");
  AddValue(app, "--dpi", "X[,Y]", "The capture resolution in dots per inch, in place of the input's",
           [&](Text text) { command.encode.capture_density = ParseDotsPerInch(text); });
  AddValue(app, "--depth", "BITS", "The low bits that the samples use, such as 12 in a 16-bit file",
           [&](Text text) { command.depth = Number<uint32_t>(text, 1, 32); });
  AddValue(app, "--top-bits", "BITS", "Keeps only so many of each sample's highest bits",
           [&](Text text) { command.top_bits = Number<uint32_t>(text, 1, 31); });
  AddNoMetadata(app, command.no_metadata);
}

// Any of these flags makes the inputs raw.
void AddRawOptions(CLI::App& app, std::optional<imageio::RawFormat>& format) {
  const auto raw = [&format]() -> imageio::RawFormat& { return format ? *format : format.emplace(); };
  CLI::Option* size = AddValue(app, "--raw-size", "WxH", "The inputs are raw samples of this size", [raw](Text text) {
    const Size pair = ParsePair(text);
    raw().width = pair.width;
    raw().height = pair.height;
  });
  AddValue(app, "--raw-channels", "N", "How many channels they have; by default 1", [raw](Text text) {
    raw().channels = Number<uint32_t>(text, 1, imageio::kMaxChannels);
  })->needs(size);
  app.add_flag_callback("--raw-signed", [raw] { raw().is_signed = true; }, "They are two's complement")->needs(size);
  app.add_flag_callback(
         "--raw-float", [raw] { raw().is_float = true; }, "They are halves or floats, with --depth 16 or 32")
      ->needs(size);
  app.add_flag_callback(
         "--raw-big-endian", [raw] { raw().big_endian = true; }, "Their high byte is first")
      ->needs(size);
  app.add_flag_callback(
         "--raw-interleaved", [raw] { raw().layout = Layout::kInterleaved; }, "A pixel's channels are side by side")
      ->needs(size);
  AddValue(app, "--raw-subsampling", "DXxDY", "Of the second and third planes, such as 2x2 for 4:2:0",
           [raw](Text text) {
             const Size pair = ParsePair(text, 1, 255);
             raw().dx = pair.width;
             raw().dy = pair.height;
           })
      ->needs("--raw-channels")
      ->excludes("--raw-interleaved");
}

void Define(CLI::App& app, EncodeCommand& command) {
  AddConversionOptions(app, command.common, kEncodedExtensions);
  AddValue(app, "--coder", "ht|classic", "The block coder; by default ht, or that of the preset or of .jp2",
           [&](Text text) { command.encode.coder = Choice(kWrittenCoders, text); });
  AddRateOptions(app, command);
  AddCodingOptions(app, command.encode);
  AddClassicOptions(app, command.encode);
  AddPacketOptions(app, command.encode);
  AddMetadataOptions(app, command);
  app.add_flag("--verify", command.verify,
               "Decodes the file, and keeps it only if it is whole and, when lossless, has the input's samples");
  AddRawOptions(app, command.raw);
  AddPixelOptions(app, command.pixels, command.pixels.coded_ycbcr)
      ->needs("--raw-size")
      ->excludes("--raw-channels", "--raw-signed", "--raw-float", "--raw-interleaved", "--color-space", "--top-bits");
  static constexpr Named<Size> kSubsamplings[] = {{{1, 1}, "444"}, {{2, 1}, "422"}, {{2, 2}, "420"}};
  AddValue(app, "--subsample", "444|422|420", "Codes colour as YCbCr, with chroma of that size", [&](Text text) {
    command.pixels.subsampling = Choice(kSubsamplings, text);
  })->excludes("--color-space", "--icc");
}

void Define(CLI::App& app, TranscodeCommand& command) {
  TranscodeOptions& options = command.transcode;
  AddConversionOptions(app, command.common, TranscodedExtensions() + "; by default each file's own kind");
  AddValue(app, "--coder", "ht|classic", "The block coder to change to", [&](Text text) {
    options.coder = Choice(kWrittenCoders, text);
  })->required();
  AddValue(app, "--progression", "ORDER", "LRCP, RLCP, RPCL, PCRL or CPRL; by default the input's",
           [&](Text text) { options.progression = Choice(kProgressions, text); });
  app.add_flag_callback(
      "--tlm", [&] { options.tlm = true; }, "Lists the tile-parts' lengths, even if the input does not");
  app.add_flag_callback("--plt", [&] { options.plt = true; }, "Lists the packets' lengths, even if the input does not");
  app.add_flag("--verify", command.verify, "Decodes both files, and keeps the output only if their pixels are equal");
}

// What needs all the flags.
void Complete(EncodeCommand& command) {
  const Preset preset = command.encode.preset;
  const bool cinema = preset == Preset::kDci2k || preset == Preset::kDci4k;

  if (!cinema && command.encode.frame_rate != EncodeOptions().frame_rate)
    throw UsageError("--frame-rate needs a cinema --preset");

  if (!command.raw) return;
  if (command.pixels.format) {
    const uint32_t depth = DescribeRawFile(*command.pixels.format, command.depth, *command.raw);
    const bool at_top = command.pixels.format == PixelFormat::kP010;
    command.depth = at_top ? command.raw->depth : depth;
    if (at_top) command.top_bits = depth;
    return;
  }
  if (!command.depth) throw UsageError("--raw-size requires --depth");
  if (command.raw->is_float && command.depth != 16U && command.depth != 32U)
    throw UsageError("--raw-float requires --depth 16 or 32");
  command.raw->depth = *command.depth;
  if (command.encode.x0 % command.raw->dx != 0 || command.encode.y0 % command.raw->dy != 0) {
    throw UsageError("--offset must be a multiple of --raw-subsampling");
  }
}

std::string VersionText() {
  std::string text = absl::StrCat("j2k-cli ", Version());
  for (const Backend backend : {Backend::kCpu, Backend::kCuda}) {
    const BackendInfo info = imageio::ValueOf(InspectBackend(backend));
    absl::StrAppend(&text, "\n", NameIn(kBackends, backend), ": ",
                    info.built_in ? "built in (" + info.build + ")" : "not built in", "; ",
                    info.usable ? "runs on " + info.device : "not in use: " + imageio::Printable(info.reason));
  }
  return text;
}

// The flags that were given, but for those that change nothing in an output.
std::string FlagsThatShapeOutputs(const CLI::App& app) {
  const std::set<std::string> others = {"IN",        "--output", "--force",   "--timings",       "--verify",
                                        "--backend", "--device", "--threads", "--device-budget", "--host-budget",
                                        "--limit"};
  std::string flags;
  for (const CLI::Option* option : app.get_options()) {
    if (others.contains(option->get_name())) continue;
    for (Text value : option->results())
      absl::StrAppend(&flags, option->get_name(), " ", value.size(), ":", value, " ");
  }
  return flags;
}

template <class T>
void AddCommand(CLI::App& app, Text name, Text help, std::optional<Command>& chosen) {
  const auto command = std::make_shared<T>();
  CLI::App* subcommand = app.add_subcommand(name, help);
  Define(*subcommand, *command);
  subcommand->callback([command, subcommand, &chosen] {
    chosen = *command;
    if (auto* encode = std::get_if<EncodeCommand>(&*chosen)) encode->flags = FlagsThatShapeOutputs(*subcommand);
  });
}

}  // namespace

std::optional<Command> ParseCommandLine(int argc, char** argv) {
  std::optional<Command> chosen;
  CLI::App app("Inspects, decodes, encodes and transcodes JPEG 2000 and HTJ2K, on the GPU or the CPU.", "j2k-cli");
  app.set_version_flag("--version", VersionText, "Prints the version, and which backends can be used here");
  app.require_subcommand(0, 1);
  AddCommand<InfoCommand>(app, "info", "Describes files without decoding them", chosen);
  AddCommand<DecodeCommand>(app, "decode", "Decodes files, slides, DICOM and MXF to PNG, TIFF, PNM, PGX or raw",
                            chosen);
  AddCommand<EncodeCommand>(app, "encode", "Encodes PNG, TIFF, PNM, PGX or raw files", chosen);
  AddCommand<TranscodeCommand>(app, "transcode", "Changes files from one block coder to the other, with equal pixels",
                               chosen);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (!chosen) throw UsageError("name a command: info, decode, encode or transcode");
  if (auto* encode = std::get_if<EncodeCommand>(&*chosen)) Complete(*encode);
  return chosen;
}

}  // namespace j2k::cli
