#include "conformance/cases.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_split.h"
#include "conformance/table.h"
#include "tools/imageio/error.h"
#include "tools/imageio/reader.h"

namespace j2k::conformance {
namespace {

namespace fs = std::filesystem;

constexpr char kBuiltInCases[] =
#include "built_in_cases.inc"
    ;

std::optional<Lattice> ParseLattice(const std::string& text) {
  std::vector<uint32_t> numbers;
  for (const auto part : absl::StrSplit(text, ',')) {
    const std::optional<uint32_t> number = imageio::ParseNumber<uint32_t>(std::string(part));
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  if (numbers.size() != 4 || numbers[2] == 0 || numbers[3] == 0) return std::nullopt;
  return Lattice{.x = numbers[0], .y = numbers[1], .dx = numbers[2], .dy = numbers[3]};
}

void ParseRule(const TableRow& row, Case& result) {
  static const std::map<std::string, Rule> plain_rules = {
      {"same", Rule::kSame}, {"shift-crop", Rule::kShiftCrop}, {"srgb8", Rule::kSrgb8}, {"sha256", Rule::kSha256}};
  constexpr std::string_view kRefStep = "ref-step:";
  const std::string& text = row.Text("rule");
  if (const auto plain = plain_rules.find(text); plain != plain_rules.end()) {
    result.rule = plain->second;
    return;
  }
  const auto lattice = text.starts_with(kRefStep) ? ParseLattice(text.substr(kRefStep.size())) : std::nullopt;
  if (!lattice) row.Reject("rule", "same, shift-crop, srgb8, sha256 or ref-step:x,y,dx,dy");
  result.rule = Rule::kRefStep;
  result.reference_lattice = *lattice;
}

bool YesOrNo(const TableRow& row, const std::string& column) {
  if (row.Text(column) != "yes" && row.Text(column) != "no") row.Reject(column, "yes or no");
  return row.Text(column) == "yes";
}

template <class T>
std::optional<T> NumberOrDash(const TableRow& row, const std::string& column) {
  return row.Text(column) == "-" ? std::nullopt : std::optional(row.Number<T>(column));
}

Case ParseCase(const TableRow& row) {
  Case result;
  result.id = row.Text("case_id");
  result.test_class = row.Text("class");
  result.codestream = row.Text("codestream");
  result.component = row.Number<uint32_t>("component");
  result.reduce = row.Number<uint32_t>("reduce");
  result.skip_mct = row.Text("inverse_mct") != "-" && !YesOrNo(row, "inverse_mct");
  ParseRule(row, result);
  result.reference = row.Text("reference");
  if (result.rule != Rule::kSha256) result.reference_channel = row.Number<uint32_t>("ref_channel");
  result.width = row.Number<uint32_t>("width");
  result.height = row.Number<uint32_t>("height");
  result.depth = row.Number<uint32_t>("depth");
  if (result.width == 0 || result.height == 0) row.Reject(result.width == 0 ? "width" : "height", "at least 1");
  if (result.depth == 0) row.Reject("depth", "at least 1");
  result.is_signed = YesOrNo(row, "signed");
  result.max_peak = NumberOrDash<uint64_t>(row, "max_peak");
  result.max_mse = NumberOrDash<double>(row, "max_mse");
  if (result.max_mse && !std::isfinite(*result.max_mse)) row.Reject("max_mse", "a finite number");
  result.advisory = row.Text("basis") == "peer-derived" && result.test_class != "JP2-RAW";
  return result;
}

CaseList ParseCases(const std::string& text, const std::string& origin) {
  CaseList list{.cases = {}, .origin = origin};
  try {
    for (const TableRow& row : ParseTable(text)) list.cases.push_back(ParseCase(row));
  } catch (const imageio::Error& error) {
    throw imageio::Error(origin + ": " + error.what());
  }
  if (list.cases.empty()) throw imageio::Error(origin + " has no cases");
  return list;
}

std::map<std::string, fs::path> FilesBelow(const fs::path& folder) {
  std::map<std::string, fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (std::error_code unknown; !entry.is_regular_file(unknown)) continue;
    fs::path& known = files[entry.path().filename()];
    if (known.empty() || entry.path() < known) known = entry.path();
  }
  return files;
}

}  // namespace

Folder::Folder(fs::path path) : path_(std::move(path)) {
  if (!fs::is_directory(path_)) throw imageio::Error(path_.string() + " is not a folder");
}

std::optional<fs::path> Folder::Find(const std::string& names) {
  const std::vector<std::string> choices = absl::StrSplit(names, '|');
  for (const std::string& name : choices) {
    for (const char* place : {"codestreams", "references", ""}) {
      if (fs::is_regular_file(path_ / place / name)) return path_ / place / name;
    }
  }
  if (!everything_) everything_ = FilesBelow(path_);
  for (const std::string& name : choices) {
    if (const auto found = everything_->find(name); found != everything_->end()) return found->second;
  }
  return std::nullopt;
}

CaseList LoadCases(Folder& folder) {
  if (const fs::path table = folder.path() / "cases.tsv"; fs::exists(table)) {
    const std::vector<uint8_t> bytes = imageio::ReadBytes(table);
    return ParseCases({bytes.begin(), bytes.end()}, table);
  }
  CaseList list = ParseCases(kBuiltInCases, "built-in");
  const auto is_old = [](const Case& c) { return c.test_class == "ETS-OLD"; };
  if (std::ranges::none_of(list.cases, [&](const Case& c) { return is_old(c) && folder.Find(c.codestream); })) {
    list.left_out = std::erase_if(list.cases, is_old);
  }
  return list;
}

}  // namespace j2k::conformance
