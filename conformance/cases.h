// The comparisons to make, and where their files are. docs/conformance.md describes the table.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace j2k::conformance {

enum class Rule : uint8_t { kSame, kShiftCrop, kSrgb8, kRefStep, kSha256 };

// Every dx-th column from x, and every dy-th row from y.
struct Lattice {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t dx = 1;
  uint32_t dy = 1;
};

struct Case {
  std::string id;
  std::string test_class;
  std::string codestream;
  uint32_t component = 0;
  uint32_t reduce = 0;
  bool skip_mct = false;
  Rule rule = Rule::kSame;
  std::string reference;  // A file, or a digest.
  uint32_t reference_channel = 0;
  Lattice reference_lattice;
  // Of the samples that are compared.
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t depth = 0;
  bool is_signed = false;
  std::optional<uint64_t> max_peak;
  std::optional<double> max_mse;
  bool advisory = false;  // A decoder may differ here and still conform.
};

class Folder {
 public:
  explicit Folder(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Looks in codestreams/, references/, the folder itself, and then anywhere below it. "a|b" gives two names to try.
  std::optional<std::filesystem::path> Find(const std::string& names);

 private:
  std::filesystem::path path_;
  std::optional<std::map<std::string, std::filesystem::path>> everything_;
};

struct CaseList {
  std::vector<Case> cases;
  std::string origin;   // The table's path, or "built-in".
  size_t left_out = 0;  // Built-in cases from outside T.803, if the folder has none of their streams.
};

// The folder's cases.tsv if it has one, and else the built-in list.
CaseList LoadCases(Folder& folder);

}  // namespace j2k::conformance
