#include "tools/imageio/text.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_cat.h"

namespace j2k::imageio {
namespace {

bool IsSafe(uint32_t code) {
  const auto within = [code](uint32_t first, uint32_t last) { return code >= first && code <= last; };
  const bool control = code < 0x20 || within(0x7F, 0x9F);
  const bool reorders = code == 0x61C || within(0x200E, 0x200F) || within(0x2028, 0x202E) || within(0x2066, 0x2069);
  return !control && !reorders && !within(0xD800, 0xDFFF) && code <= 0x10FFFF;
}

// The length of the UTF-8 character that starts `text`, or 0 if it is ill-formed or not safe to print.
size_t SafeLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return IsSafe(lead) ? 1 : 0;
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead >= 0xF8 || length > text.size()) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  return code >= kLeast[length] && IsSafe(code) ? length : 0;
}

// The eight places where ISO 8859-15 departs from Unicode's first 256 characters.
const char* Latin9Exception(uint8_t byte) {
  constexpr std::pair<uint8_t, const char*> kExceptions[] = {{0xA4, "€"}, {0xA6, "Š"}, {0xA8, "š"}, {0xB4, "Ž"},
                                                             {0xB8, "ž"}, {0xBC, "Œ"}, {0xBD, "œ"}, {0xBE, "Ÿ"}};
  for (const auto& [place, character] : kExceptions) {
    if (place == byte) return character;
  }
  return nullptr;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (const size_t length = SafeLength(text); length != 0) {
      result += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      absl::StrAppend(&result, "\\x", absl::Hex(static_cast<uint8_t>(text[0]), absl::kZeroPad2));
      text.remove_prefix(1);
    }
  }
  return result;
}

std::string Latin1ToUtf8(std::string_view text) {
  std::string result;
  for (const char character : text) {
    const auto byte = static_cast<uint8_t>(character);
    if (byte >= 0x80) result += static_cast<char>(0xC0 | byte >> 6);
    result += byte < 0x80 ? character : static_cast<char>(0x80 | (byte & 0x3F));
  }
  return result;
}

std::string Latin9ToUtf8(std::string_view text) {
  std::string result;
  for (const char& character : text) {
    const char* exception = Latin9Exception(static_cast<uint8_t>(character));
    result += exception != nullptr ? exception : Latin1ToUtf8({&character, 1});
  }
  return result;
}

std::optional<std::string> Utf8ToLatin9(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    std::string character(1, static_cast<char>(std::min(static_cast<uint8_t>(text[0]), uint8_t{0x80})));
    while (!text.starts_with(Latin9ToUtf8(character))) {
      if (++character[0] == '\0') return std::nullopt;
    }
    result += character;
    text.remove_prefix(Latin9ToUtf8(character).size());
  }
  return result;
}

}  // namespace j2k::imageio
