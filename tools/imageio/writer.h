// Writing picture files, from top to bottom in as many bands as the caller likes.
//
// Sample values stay as they are, with two exceptions that viewers rely on: a PNG's channels are scaled to its depth,
// and the greatest value of alpha becomes the greatest value of a TIFF or a PAM. Header::bare_numbers turns both off.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/imageio/output_files.h"
#include "tools/imageio/picture.h"

namespace j2k::imageio {

enum class Format : uint8_t { kPng, kTiff, kPgm, kPpm, kPnm, kPam, kPgx, kRaw };

// In either case, with or without the dot.
std::optional<Format> FormatOfExtension(const std::string& extension);
// "png, tif, tiff, ...", for messages.
std::string KnownExtensions();

// Such as "TIFF".
const char* Name(Format format);
// Whether the format keeps each channel apart, at its own size. The others need channels of one size.
bool IsPlanar(Format format);

// Throws unless the format can hold the picture; the message names the formats that can.
void CheckFits(Format format, const Header& header);

// `path` itself, or for PGX one file per channel: a.pgx gives a_0.pgx, a_1.pgx, ...
std::vector<std::filesystem::path> FilesOf(Format format, const std::filesystem::path& path, size_t channels);

// Names all that a file of bare samples leaves out.
std::vector<std::string> AllButSamples(const Header& header);
// Gives the warning that `format` has no place for what is named, or none if nothing is.
std::vector<std::string> NoPlaceWarning(const std::string& format, const std::vector<std::string>& names);

class Writer {
 public:
  Writer(Format format, const std::filesystem::path& path, Header header, bool overwrite,
         OutputFiles::Receiver receiver = nullptr);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  // The next rows of each channel.
  void Write(const Band& band);
  // Makes the files appear, once every row is written. Returns warnings about what they had to leave out.
  std::vector<std::string> Commit();

 private:
  void WriteScaled(const Band& band);

  Format format_;
  Header header_;
  std::vector<uint32_t> rows_written_;
  std::vector<int64_t> scaled_to_;  // What the greatest value of each channel becomes, or 0 if it stays.
  OutputFiles files_;
  std::unique_ptr<class Encoder> encoder_;
};

}  // namespace j2k::imageio
