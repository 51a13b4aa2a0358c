#include "src/formats/dicom_elements.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "src/base/errors.h"

namespace j2k::formats::dicom {
namespace {

constexpr std::array<std::string_view, 13> kLongVrs = {"OB", "OD", "OF", "OL", "OV", "OW", "SQ",
                                                       "SV", "UC", "UN", "UR", "UT", "UV"};

std::string NameOfTag(Tag tag) {
  return absl::StrCat("(", absl::Hex(tag >> 16, absl::kZeroPad4), ",", absl::Hex(tag & 0xFFFF, absl::kZeroPad4), ")");
}

}  // namespace

uint64_t LittleEndian(Bytes bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | bytes[i];
  return value;
}

Tag TagOf(Bytes bytes) {
  return static_cast<Tag>(LittleEndian(bytes.first(2)) << 16 | LittleEndian(bytes.subspan(2, 2)));
}

Status Walker::PassLast() {
  if (!last_) return {};
  const Element last = *last_;
  last_.reset();
  const bool holds_elements = last.tag == kItem && around_.back().tag != kPixelData;
  if (!std::exchange(enters_, false) && !holds_elements && last.has_length()) {
    offset_ = last.end();
    return {};
  }
  J2K_TRY(CheckLimit(around_.size() / 2 + 1, max_nesting_, "nested sequences", "max_nesting"));
  ends_.push_back(last.has_length() ? last.end() : ends_.empty() ? UINT64_MAX : ends_.back());
  around_.push_back(last);
  offset_ = last.value;
  return {};
}

Result<Element> Walker::ReadElement() {
  J2K_ASSIGN(Bytes bytes, window_.At(offset_, kItemHeader));
  Element element = {.tag = TagOf(bytes), .start = offset_, .value = offset_ + kItemHeader};
  const bool expects_vr = around_.empty() ? is_explicit_ : around_.back().is_explicit;
  const std::string vr(bytes.begin() + 4, bytes.begin() + 6);
  // Some writers leave out the VRs within a sequence.
  const bool has_vr = expects_vr && element.tag >> 16 != kItem >> 16 &&
                      std::ranges::all_of(vr, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
  element.is_sequence = has_vr && vr == "SQ";
  element.is_explicit = element.tag == kItem ? expects_vr : has_vr && vr != "UN";
  if (has_vr && std::ranges::find(kLongVrs, vr) != kLongVrs.end()) {
    J2K_ASSIGN(bytes, window_.At(element.value, 4));
    element.value += 4;
  } else {
    bytes = bytes.subspan(has_vr ? 6 : 4);
  }
  element.length = static_cast<uint32_t>(LittleEndian(bytes));
  return element;
}

Status Walker::CheckPlace(const Element& element) const {
  const bool wants_item = !around_.empty() && around_.back().tag != kItem;
  const bool is_fragment = wants_item && around_.back().tag == kPixelData;
  const bool fits = wants_item ? element.tag == kItem : element.tag != 0 && element.tag >> 16 != kItem >> 16;
  if (!fits || (is_fragment && !element.has_length())) {
    return Malformed("the DICOM tag ", NameOfTag(element.tag), " is out of place at byte ", element.start);
  }
  const uint64_t end = element.has_length() ? element.end() : element.value;
  if (!ends_.empty() && end > ends_.back()) {
    return Malformed("the DICOM element ", NameOfTag(element.tag), " at byte ", element.start, " leaves its sequence");
  }
  if (end > window_.file_size()) return Truncated("the file ends within the DICOM element ", NameOfTag(element.tag));
  return {};
}

Result<std::optional<Element>> Walker::Next() {
  J2K_TRY(PassLast());
  while (!around_.empty() || offset_ < window_.file_size()) {
    if (around_.empty() || !around_.back().has_length() || offset_ < around_.back().end()) {
      J2K_ASSIGN(const Element element, ReadElement());
      const bool closes = !around_.empty() && element.tag == (around_.back().tag == kItem ? kItemEnd : kSequenceEnd) &&
                          element.value <= ends_.back() &&
                          (!around_.back().has_length() || element.value == around_.back().end());
      if (!closes) {
        J2K_TRY(CheckPlace(element));
        return last_ = element;
      }
      offset_ = element.value;
    }
    around_.pop_back();
    ends_.pop_back();
  }
  return std::optional<Element>();
}

}  // namespace j2k::formats::dicom
