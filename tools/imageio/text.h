// Text that comes from users and from files.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace j2k::imageio {

// Makes untrusted bytes safe for one line of a terminal. Control characters, marks that reorder text and bytes that are
// not UTF-8 become \xNN.
std::string Printable(std::string_view text);

// ISO 8859-1, the character set of PNG's text, as UTF-8.
std::string Latin1ToUtf8(std::string_view text);

// ISO 8859-15, the character set of codestream comments, as UTF-8.
std::string Latin9ToUtf8(std::string_view text);

// The reverse, if the text is UTF-8 and ISO 8859-15 has all of its characters.
std::optional<std::string> Utf8ToLatin9(std::string_view text);

// The decimal number that is the whole of `text`, if T can hold it.
template <class T>
std::optional<T> ParseNumber(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace j2k::imageio
