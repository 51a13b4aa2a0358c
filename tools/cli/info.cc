// The info command.
#include <cmath>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "src/fields/container_fields.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "tools/imageio/error.h"
#include "tools/imageio/text.h"

namespace j2k::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kExcerptBytes = 200;

struct Description {
  ImageInfo info;               // Of the first frame, at the largest level.
  Result<PictureInfo> picture;  // A file whose headers can be read may still be one that cannot be decoded.
  ContainerInfo container;
  Result<CodestreamInfo> codestream;  // Of one tile, in a picture that is many codestreams.

  [[nodiscard]] const char* FormatName() const {
    return container.format == ContainerFormat::kJpeg2000 ? NameIn(kFileFormats, info.format)
                                                          : NameIn(kContainerFormats, container.format);
  }
};

Description DescribeInput(const OpenedInput& input) {
  const Image image = input.image ? *input.image : imageio::ValueOf(input.container.value().ImageOf());
  Description description{
      .info = image.info(), .picture = Describe(image), .container = {}, .codestream = InspectCodestream(image)};
  ImageInfo& info = description.info;
  ContainerInfo& container = description.container;
  container.levels = {{info.width, info.height, info.tile_width, info.tile_height}};
  if (!input.container) return description;
  container = input.container->info();
  // A slide may be past the limits as a whole, and is read by region.
  if (!description.picture.ok()) description.picture = Describe(image, {.region = Region{.width = 1, .height = 1}});
  if (container.format == ContainerFormat::kJpeg2000) info.codestreams = static_cast<uint32_t>(container.frames);
  if (container.cicp) info.cicp = container.cicp;
  if (!container.icc_profile.empty()) info.icc_profile = container.icc_profile;
  info.warnings.insert(info.warnings.begin(), container.warnings.begin(), container.warnings.end());
  return description;
}

template <class Bytes>
std::string Hex(const Bytes& bytes) {
  return absl::BytesToHexString(std::string(bytes.begin(), bytes.end()));
}

const char* WaveletName(const ComponentInfo& component) { return component.reversible ? "5/3" : "9/7"; }

template <class Items, class Convert>
Json JsonArray(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json ComponentJson(const ComponentInfo& c) {
  return {{"width", c.width},
          {"height", c.height},
          {"depth", c.depth},
          {"is_signed", c.is_signed},
          {"is_float", c.is_float},
          {"dx", c.dx},
          {"dy", c.dy},
          {"levels", c.levels},
          {"reversible", c.reversible},
          {"block_width", c.block_width},
          {"block_height", c.block_height}};
}

Json ChannelJson(const ChannelInfo& c) {
  return {{"depth", c.depth}, {"is_signed", c.is_signed}, {"is_float", c.is_float}, {"role", NameIn(kRoles, c.role)}};
}

Json DensityJson(const std::optional<PixelDensity>& density) {
  return density ? Json{{"x", density->x}, {"y", density->y}} : Json();
}

Json CicpJson(const std::optional<Cicp>& cicp) {
  if (!cicp) return {};
  return {{"primaries", cicp->primaries},
          {"transfer", cicp->transfer},
          {"matrix", cicp->matrix},
          {"full_range", cicp->full_range}};
}

Json CommentJson(const Comment& comment) {
  return comment.is_text ? Json{{"text", imageio::Latin9ToUtf8(comment.bytes)}} : Json{{"hex", Hex(comment.bytes)}};
}

Json UuidJson(const UuidBox& box) { return {{"id", Hex(box.id)}, {"size", box.bytes.size()}}; }

Json LevelJson(const LevelInfo& level) {
  return {{"width", level.width},
          {"height", level.height},
          {"tile_width", level.tile_width},
          {"tile_height", level.tile_height},
          {"factor", level.factor}};
}

std::vector<std::string> StyleWords(const BlockStyle& style) {
  std::vector<std::string> words;
  VisitFields(style, [&](const char* name, bool is_set) {
    if (is_set) words.push_back(absl::StrReplaceAll(name, {{"_", "-"}}));
  });
  return words;
}

Json CodestreamJson(const Result<CodestreamInfo>& info) {
  if (!info.ok()) return {};
  const auto size_json = [](Size size) { return Json{{"width", size.width}, {"height", size.height}}; };
  return {{"capabilities", info->capabilities},
          {"profile", info->profile},
          {"precincts", JsonArray(info->precincts, size_json)},
          {"block_style", StyleWords(info->block_style)},
          {"tlm", info->tlm},
          {"plt", info->plt},
          {"sop", info->sop},
          {"eph", info->eph}};
}

Json FileJson(const std::string& file, const Description& description) {
  const ImageInfo& info = description.info;
  const ContainerInfo& container = description.container;
  return {{"file", file},
          {"format", description.FormatName()},
          {"levels", JsonArray(container.levels, LevelJson)},
          {"frames", container.frames},
          {"pairing", NameIn(kFramePairings, container.pairing)},
          {"frame_rate", container.frame_rate ? Json(*container.frame_rate) : Json()},
          {"microns_per_pixel", DensityJson(container.microns_per_pixel)},
          {"properties", container.properties},
          {"codestreams", info.codestreams},
          {"width", info.width},
          {"height", info.height},
          {"x0", info.x0},
          {"y0", info.y0},
          {"tile_width", info.tile_width},
          {"tile_height", info.tile_height},
          {"tile_x0", info.tile_x0},
          {"tile_y0", info.tile_y0},
          {"tiles_across", info.tiles_across},
          {"tiles_down", info.tiles_down},
          {"coder", NameIn(kCoders, info.coder)},
          {"progression", NameIn(kProgressions, info.progression)},
          {"layers", info.layers},
          {"mct", info.mct},
          {"codestream", CodestreamJson(description.codestream)},
          {"components", JsonArray(info.components, ComponentJson)},
          {"color_space", NameIn(kColorSpaces, info.color_space)},
          {"cicp", CicpJson(info.cicp)},
          {"has_palette", info.has_palette},
          {"channels", description.picture.ok() ? JsonArray(description.picture->channels, ChannelJson) : Json()},
          {"icc_profile_bytes", info.icc_profile.size()},
          {"capture_density", DensityJson(info.capture_density)},
          {"display_density", DensityJson(info.display_density)},
          {"comments", JsonArray(info.comments, CommentJson)},
          {"xml", info.xml},
          {"uuids", JsonArray(info.uuids, UuidJson)},
          {"warnings", info.warnings}};
}

Json ErrorJson(const std::string& file, const imageio::Error& error) {
  const auto* failure = dynamic_cast<const imageio::LibraryError*>(&error);
  const StatusCode code = failure != nullptr ? failure->code() : StatusCode::kIoError;
  return {{"file", file}, {"error", {{"code", Name(code)}, {"message", Explain(error)}}}};
}

void PrintLine(const std::string& label, const std::string& text) {
  std::cout << "  " << std::left << std::setw(19) << label << ' ' << imageio::Printable(text) << '\n';
}

// One line for each run of items that read the same.
template <class Item>
void PrintRuns(const std::string& noun, const std::vector<Item>& items, std::string (*describe)(const Item&)) {
  for (size_t first = 0, end = 0; first < items.size(); first = end) {
    const std::string text = describe(items[first]);
    while (end < items.size() && describe(items[end]) == text) ++end;
    PrintLine(end - first == 1 ? absl::StrCat(noun, " ", first) : absl::StrCat(noun, "s ", first, "-", end - 1), text);
  }
}

std::string SampleText(const auto& samples) {
  return absl::StrCat(samples.depth, "-bit ", samples.is_float ? "float" : samples.is_signed ? "signed" : "unsigned");
}

std::string ComponentText(const ComponentInfo& c) {
  const std::string sampling = c.dx == 1 && c.dy == 1 ? "" : absl::StrCat(" (subsampled ", c.dx, "x", c.dy, ")");
  return absl::StrCat(c.width, "x", c.height, sampling, ", ", SampleText(c), ", ", WaveletName(c), " wavelet, ",
                      c.levels, " levels, ", c.block_width, "x", c.block_height, " blocks");
}

std::string ChannelText(const ChannelInfo& c) {
  const std::string role = c.role == ChannelRole::kUnspecified ? "" : absl::StrCat(", ", NameIn(kRoles, c.role));
  return SampleText(c) + role;
}

std::string Excerpt(const std::string& text) {
  if (text.size() <= kExcerptBytes) return text;
  return absl::StrCat(text.substr(0, kExcerptBytes), "... (", text.size(), " bytes)");
}

void PrintDensity(const std::string& label, const std::optional<PixelDensity>& density) {
  if (density) PrintLine(label, absl::StrCat(density->x, " x ", density->y, " pixels per metre"));
}

void PrintMetadata(const ImageInfo& info) {
  if (!info.icc_profile.empty()) PrintLine("ICC profile", absl::StrCat(info.icc_profile.size(), " bytes"));
  PrintDensity("capture density", info.capture_density);
  PrintDensity("display density", info.display_density);
  for (const Comment& comment : info.comments) {
    PrintLine("comment", comment.is_text ? Excerpt(imageio::Latin9ToUtf8(comment.bytes))
                                         : absl::StrCat("binary, ", comment.bytes.size(), " bytes"));
  }
  for (const std::string& xml : info.xml) PrintLine("XML", Excerpt(xml));
  for (const UuidBox& box : info.uuids) PrintLine("UUID", absl::StrCat(Hex(box.id), ", ", box.bytes.size(), " bytes"));
}

void PrintContainer(const ContainerInfo& info) {
  const char* pairing = info.pairing == FramePairing::kFields   ? ", each a field"
                        : info.pairing == FramePairing::kStereo ? ", left and right by turns"
                                                                : "";
  if (info.frames > 1) PrintLine("frames", absl::StrCat(info.frames, pairing, "; what follows is of the first"));
  if (info.frame_rate) PrintLine("frame rate", absl::StrCat(*info.frame_rate));
  for (size_t i = 0; info.levels.size() > 1 && i < info.levels.size(); ++i) {
    const LevelInfo& level = info.levels[i];
    PrintLine(absl::StrCat("level ", i), absl::StrCat(level.width, "x", level.height, ", factor ", level.factor,
                                                      ", tiles of ", level.tile_width, "x", level.tile_height));
  }
  if (const auto& microns = info.microns_per_pixel)
    PrintLine("pixel size", absl::StrCat(microns->x, " x ", microns->y, " microns"));
}

void PrintCodestream(const CodestreamInfo& info) {
  const auto print_list = [](const char* label, const std::vector<std::string>& words, const char* otherwise) {
    PrintLine(label, words.empty() ? otherwise : absl::StrJoin(words, ", "));
  };
  PrintLine("profile", absl::StrCat(info.profile, " (Rsiz 0x", absl::Hex(info.capabilities, absl::kZeroPad4), ")"));
  std::vector<std::string> precincts;
  precincts.reserve(info.precincts.size());
  for (const Size size : info.precincts) precincts.push_back(absl::StrCat(size.width, "x", size.height));
  print_list("precincts", precincts, "the largest");
  print_list("block style", StyleWords(info.block_style), "default");
  std::vector<std::string> markers;
  for (const auto& [has, name] :
       {std::pair(info.tlm, "TLM"), {info.plt, "PLT"}, {info.sop, "SOP"}, {info.eph, "EPH"}}) {
    if (has) markers.emplace_back(name);
  }
  print_list("markers", markers, "no TLM, PLT, SOP or EPH");
}

void PrintFile(const std::string& file, const Description& description) {
  const ImageInfo& info = description.info;
  std::cout << imageio::Printable(file) << '\n';
  PrintLine("format", description.FormatName());
  PrintContainer(description.container);
  const std::string offset = info.x0 == 0 && info.y0 == 0 ? "" : absl::StrCat(" at (", info.x0, ", ", info.y0, ")");
  PrintLine("size", absl::StrCat(info.width, "x", info.height, offset));
  PrintLine("tiles",
            absl::StrCat(info.tiles_across, "x", info.tiles_down, " of ", info.tile_width, "x", info.tile_height));
  PrintLine("coding", absl::StrCat(NameIn(kCoders, info.coder), ", ", NameIn(kProgressions, info.progression), ", ",
                                   info.layers, info.layers == 1 ? " layer" : " layers", info.mct ? ", MCT" : ""));
  if (description.codestream.ok()) PrintCodestream(*description.codestream);
  PrintRuns("component", info.components, ComponentText);
  PrintLine("colour space", absl::StrCat(NameIn(kColorSpaces, info.color_space), info.has_palette ? ", palette" : ""));
  if (const std::optional<Cicp>& cicp = info.cicp) {
    PrintLine("H.273 code points",
              absl::StrCat("primaries ", cicp->primaries, ", transfer ", cicp->transfer, ", matrix ", cicp->matrix,
                           cicp->full_range ? ", full range" : ", limited range"));
  }
  if (description.picture.ok()) PrintRuns("channel", description.picture->channels, ChannelText);
  PrintMetadata(info);
  for (const auto& [name, value] : description.container.properties)
    PrintLine(imageio::Printable(name), Excerpt(value));
}

}  // namespace

ExitStatus Run(const InfoCommand& command) {
  Inputs inputs = FindInputs(command.inputs, IsDecodable);
  Console console(inputs.files.size(), Console::Progress::kNone);
  Json files = Json::array();
  for (Input& input : inputs.files) {
    try {
      const Description description = DescribeInput(OpenAny(input, command.limits));
      if (command.json) {
        files.push_back(FileJson(input.path, description));
      } else {
        PrintFile(input.path, description);
      }
      for (const std::string& warning : description.info.warnings) console.Warn(input.path, warning);
      if (!description.picture.ok())
        console.Warn(input.path, Explain(imageio::LibraryError(description.picture.status())));
      if (!description.codestream.ok())
        console.Warn(input.path, Explain(imageio::LibraryError(description.codestream.status())));
    } catch (const imageio::Error& error) {
      files.push_back(ErrorJson(input.path, error));
      console.Fail(input.path, Explain(error));
    }
  }
  if (command.json) std::cout << files.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) << '\n';
  return console.Finish("described", inputs.ignored);
}

}  // namespace j2k::cli
