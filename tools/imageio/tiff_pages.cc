#include "tools/imageio/tiff_pages.h"

#include <tiff.h>

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/position.h"
#include "tools/imageio/text.h"
#include "tools/imageio/tiff_handle.h"
#include "tools/imageio/tiff_metadata.h"

namespace j2k::imageio {
namespace {

constexpr size_t kMostPagesListed = 1 << 16;

enum class PageKind : uint8_t { kPicture, kReduced, kMask };

struct ListedPage {
  uint64_t offset = 0;
  PageKind kind = PageKind::kPicture;
  double pixels = 0;
};

struct PageList {
  std::vector<ListedPage> pages;
  bool is_complete = true;
};

bool IsListingTag(uint16_t tag) {
  return (tag >= TIFFTAG_SUBFILETYPE && tag <= TIFFTAG_IMAGELENGTH) || tag == TIFFTAG_SUBIFD;
}

bool IsWantedTag(uint16_t tag) {
  constexpr uint16_t kTags[] = {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION, TIFFTAG_TRANSFERFUNCTION, TIFFTAG_WHITEPOINT,
                                TIFFTAG_PRIMARYCHROMATICITIES};
  return IsMetadataTag(tag) || std::ranges::count(kTags, tag) != 0;
}

// A number that no offset or set of flags can be gives 0.
uint64_t WholeNumber(double number) { return number > 0 && number < 0x1p63 ? static_cast<uint64_t>(number) : 0; }

// TIFF 6.0 section 8.
PageKind KindOf(const TiffDirectory& page) {
  const uint64_t flags = WholeNumber(page.Number(TIFFTAG_SUBFILETYPE));
  if ((flags & FILETYPE_REDUCEDIMAGE) != 0 || page.Number(TIFFTAG_OSUBFILETYPE) == OFILETYPE_REDUCEDIMAGE) {
    return PageKind::kReduced;
  }
  return (flags & FILETYPE_MASK) != 0 ? PageKind::kMask : PageKind::kPicture;
}

// The pages below a page (SubIFDs) come right after it.
PageList ListPages(TiffParser& parser) {
  PageList list;
  std::set<uint64_t> seen = {0};
  std::vector<uint64_t> waiting = {parser.first()};
  while (!waiting.empty() && list.pages.size() < kMostPagesListed) {
    const uint64_t offset = waiting.back();
    waiting.pop_back();
    if (!seen.insert(offset).second) continue;
    try {
      const TiffDirectory page = parser.Read(offset, IsListingTag);
      list.pages.push_back({offset, KindOf(page), page.Number(TIFFTAG_IMAGEWIDTH) * page.Number(TIFFTAG_IMAGELENGTH)});
      waiting.push_back(page.next);
      const std::vector<double> below = page.Numbers(TIFFTAG_SUBIFD);
      std::transform(below.rbegin(), below.rend(), std::back_inserter(waiting), WholeNumber);
    } catch (const Error& error) {
      if (list.pages.empty()) ThrowDamagedTiff(error.what());
      list.is_complete = false;
      return list;
    }
  }
  if (list.pages.empty()) ThrowDamagedTiff("it has no page");
  list.is_complete = waiting.empty();
  return list;
}

// ImageJ, MetaMorph and tifffile can store a stack as one page, with the other frames' samples after its own.
bool IsStack(const TiffDirectory& page) {
  constexpr uint16_t kMetaMorphPlanesTag = 33629;
  constexpr std::string_view kImages = "\nimages=";
  const std::string description = page.Text(TIFFTAG_IMAGEDESCRIPTION);
  if (page.Count(kMetaMorphPlanesTag) > 1) return true;
  if (!DescribesLayout(description)) return false;
  if (absl::StrContains(description, "\"truncated\": true")) return true;
  const size_t at = description.find(kImages);
  if (at == std::string::npos) return false;
  const std::string rest = description.substr(at + kImages.size());
  return ParseNumber<uint64_t>(rest.substr(0, rest.find_first_not_of("0123456789"))) > 1U;
}

void NameOtherPages(const PageList& list, const ListedPage& chosen, TiffPage& page) {
  const auto others = [&](PageKind kind) {
    return std::ranges::count(list.pages, kind, &ListedPage::kind) - (chosen.kind == kind ? 1 : 0);
  };
  if (chosen.kind == PageKind::kReduced) {
    page.warnings.emplace_back("the page is marked as a reduced copy, and the file lacks the full picture");
  }
  const bool has_pages = others(PageKind::kPicture) != 0 || !list.is_complete;
  if (has_pages) {
    const bool is_small = std::ranges::max(list.pages, {}, &ListedPage::pixels).pixels > chosen.pixels;
    page.warnings.push_back(absl::StrCat("the file has further pages; only the first is read",
                                         is_small ? ", which is not the largest and may be a thumbnail" : ""));
  } else if (IsStack(page.tags)) {
    page.warnings.emplace_back("the file is a stack with further frames; only the first is read");
  }
  if (others(PageKind::kReduced) != 0)
    page.warnings.emplace_back("the file's reduced copies of the picture are left out");
  if (others(PageKind::kMask) != 0) page.warnings.emplace_back("the file's page with a transparency mask is left out");
  const bool is_one_of_several = has_pages || IsStack(page.tags) || others(PageKind::kReduced) != 0;
  if (is_one_of_several && DescribesLayout(page.tags.Text(TIFFTAG_IMAGEDESCRIPTION))) {
    page.tags.entries.erase(TIFFTAG_IMAGEDESCRIPTION);
    page.warnings.emplace_back("the file's description is of all its frames, and is left out");
  }
}

// Cameras and scanners put what they say of the picture in the first page, even if that is a thumbnail.
void InheritMetadata(const TiffDirectory& first, TiffDirectory& page) {
  for (const auto& [tag, entry] : first.entries) {
    if (IsMetadataTag(tag) && !IsPositionTag(tag)) page.entries.emplace(tag, entry);
  }
  if (page.children.empty()) page.children = first.children;
}

}  // namespace

TiffPage ChooseTiffPage(ByteSource& source) {
  TiffParser lister(source);
  const PageList list = ListPages(lister);
  auto chosen = std::ranges::find(list.pages, PageKind::kPicture, &ListedPage::kind);
  if (chosen == list.pages.end()) chosen = std::ranges::max_element(list.pages, {}, &ListedPage::pixels);
  TiffParser parser(source);
  TiffPage page{.tags = parser.Read(chosen->offset, IsWantedTag), .is_first = chosen == list.pages.begin()};
  if (!page.is_first) InheritMetadata(parser.Read(parser.first(), IsWantedTag), page.tags);
  NameOtherPages(list, *chosen, page);
  return page;
}

}  // namespace j2k::imageio
