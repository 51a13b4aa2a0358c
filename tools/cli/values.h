// The values of flags. They are parsed here, because CLI11 reads 010 as octal and lets -1 wrap around. Each function
// throws UsageError.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "src/fields/words.h"
#include "tools/cli/commands.h"
#include "tools/imageio/text.h"

namespace j2k::cli {

template <class T>
T Number(const std::string& text, T least = 0, T most = std::numeric_limits<T>::max()) {
  const std::optional<T> value = imageio::ParseNumber<T>(std::string(absl::StripAsciiWhitespace(text)));
  if (!value || *value < least || *value > most) {
    throw UsageError(absl::StrCat("'", text, "' is not a whole number from ", least, " to ", most));
  }
  return *value;
}

// `names` is a list of Named values.
auto Choice(const auto& names, const std::string& text) {
  std::vector<std::string> words;
  for (const auto& [value, word] : names) {
    if (absl::EqualsIgnoreCase(text, word)) return value;
    words.emplace_back(word);
  }
  throw UsageError("'" + text + "' is not one of " + absl::StrJoin(words, ", "));
}

// A,B,...
std::vector<uint32_t> Numbers(const std::string& text);
// A finite number above 0, such as 0.25 or 1/256.
double ParsePositive(const std::string& text);
// X,Y,W,H, of which the first two may be negative.
SignedRegion ParseRegion(const std::string& text);
// N, FIRST-LAST, FIRST- or all.
FrameRange ParseFrames(const std::string& text);
// WxH or W,H; one number stands for both.
Size ParsePair(const std::string& text, uint32_t least = 1, uint32_t most = UINT32_MAX);
// Bytes, such as 512M.
size_t ParseSize(const std::string& text);

}  // namespace j2k::cli
