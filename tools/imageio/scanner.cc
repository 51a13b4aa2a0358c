#include "tools/imageio/scanner.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/readers.h"
#include "tools/imageio/text.h"

namespace j2k::imageio {
namespace {

constexpr size_t kScannedBytesPerRead = 4096;
constexpr size_t kLongestWord = 256;

}  // namespace

Scanner::Scanner(ByteSource& source, uint64_t offset, uint64_t end)
    : source_(source), offset_(offset), end_(std::min(end, source.size())), buffer_offset_(offset) {}

bool Scanner::Take(std::string_view word) {
  SkipSpace();
  if (!Ahead().starts_with(word)) return false;
  offset_ += word.size();
  return true;
}

std::string Scanner::Word() {
  SkipSpace();
  std::string word;
  for (; rest() != 0 && word.size() < kLongestWord && !NextIsOneOf(" \t\r\n\v\f#"); ++offset_) word += Ahead()[0];
  return word;
}

uint32_t Scanner::Number(const char* what, uint32_t least, uint32_t most) {
  const std::string word = Word();
  if (word.empty()) throw Error(absl::StrCat(kTruncated, ": ", what, " is missing"));
  const std::optional<uint32_t> value = ParseNumber<uint32_t>(word);
  if (!value || *value < least || *value > most || word.size() == kLongestWord) {
    throw Error(absl::StrCat(what, " is '", word.substr(0, 20), "', not a whole number from ", least, " to ", most));
  }
  return *value;
}

uint32_t Scanner::Bit() {
  if (Take("0")) return 0;
  return Take("1") ? 1 : Number("a sample", 0, 1);
}

void Scanner::SkipLine() {
  while (rest() != 0 && !NextIsOneOf("\r\n")) ++offset_;
}

// One white-space character ends a Netpbm header. A comment, blanks or a CR may come before a line feed, which is then
// the one if the length of the file allows it, or if the lines before end in CR LF too.
uint64_t Scanner::Body(uint64_t size) {
  if (NextIsOneOf("#")) SkipLine();
  if (passed_cr_lf_ && Ahead().starts_with("\r\n")) return offset_ + 2;
  const uint64_t after_one = std::min(offset_ + 1, end_);
  while (NextIsOneOf(" \t\r")) ++offset_;
  return NextIsOneOf("\n") && rest() > size ? offset_ + 1 : after_one;
}

std::string_view Scanner::Ahead() {
  if (offset_ + std::min<uint64_t>(2, rest()) > buffer_offset_ + buffer_.size()) {
    buffer_ = source_.Peek(offset_, std::min<uint64_t>(kScannedBytesPerRead, rest()));
    buffer_offset_ = offset_;
  }
  return std::string_view(buffer_).substr(offset_ - buffer_offset_);
}

bool Scanner::NextIsOneOf(std::string_view characters) {
  return rest() != 0 && characters.find(Ahead()[0]) != std::string_view::npos;
}

void Scanner::SkipSpace() {
  while (true) {
    if (NextIsOneOf(kSpace)) {
      passed_cr_lf_ = passed_cr_lf_ || Ahead().starts_with("\r\n");
      ++offset_;
    } else if (NextIsOneOf("#")) {
      const uint64_t start = ++offset_;
      SkipLine();
      const std::string line = source_.Peek(start, offset_ - start);
      absl::StrAppend(&comments_, comments_.empty() ? "" : "\n", absl::StripAsciiWhitespace(line));
    } else {
      return;
    }
  }
}

}  // namespace j2k::imageio
