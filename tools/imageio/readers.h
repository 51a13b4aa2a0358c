// The reader of each format. Private to this folder.
#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>

#include "tools/imageio/reader.h"

namespace j2k::imageio {

inline constexpr std::string_view kSpace = " \t\r\n\v\f";
// Deflate's longest match, 258 bytes, takes at least 2 bits.
inline constexpr uint64_t kMaxDeflateRatio = 1032;

// Throws if `file`, unpacked to `ratio` times its length, has fewer bits than the product of `factors`.
void CheckRoom(std::string_view file, uint64_t ratio, std::initializer_list<uint64_t> factors);

// Each takes a file that has its signature.
std::unique_ptr<Reader> OpenPng(std::string_view file);
std::unique_ptr<Reader> OpenTiff(std::string_view file);
std::unique_ptr<Reader> OpenPnm(std::string_view file);
std::unique_ptr<Reader> OpenPam(std::string_view file);
std::unique_ptr<Reader> OpenPgx(std::string_view file);

}  // namespace j2k::imageio
