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

// Throws if `size` bytes, unpacked to `ratio` times their length, have fewer bits than the product of `factors`.
void CheckRoom(uint64_t size, uint64_t ratio, std::initializer_list<uint64_t> factors);

// The length of the byte-order mark that an editor may put before a text file.
size_t MarkBytes(std::string_view start);

// Each takes a file that has its signature.
std::unique_ptr<Reader> OpenPng(ByteSource file);
std::unique_ptr<Reader> OpenTiff(ByteSource file);
std::unique_ptr<Reader> OpenPnm(ByteSource file);
std::unique_ptr<Reader> OpenPam(ByteSource file);
std::unique_ptr<Reader> OpenPgx(ByteSource file);

}  // namespace j2k::imageio
