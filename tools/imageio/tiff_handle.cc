#include "tools/imageio/tiff_handle.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <set>
#include <string_view>

#include "absl/strings/match.h"
#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

// libtiff's handlers are per process before version 4.5, so each thread keeps its own messages.
struct TiffMessages {
  std::string error;
  std::set<std::string> warnings;
};

thread_local TiffMessages tiff_messages;

std::string FormattedMessage(const char* format, va_list arguments) {
  char text[256];
  std::vsnprintf(text, sizeof(text), format, arguments);
  return text;
}

void OnTiffError(const char* /*module*/, const char* format, va_list arguments) {
  tiff_messages.error = FormattedMessage(format, arguments);
}

void OnTiffWarning(const char* /*module*/, const char* format, va_list arguments) {
  constexpr size_t kMostKept = 256;
  if (tiff_messages.warnings.size() < kMostKept) tiff_messages.warnings.insert(FormattedMessage(format, arguments));
}

bool Mentions(const std::string& message, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(phrases, [&](const char* phrase) { return absl::StrContains(message, phrase); });
}

bool IsHarmless(const std::string& warning, bool checks_coverage) {
  // These are about how the file is written, and every pixel still comes from it.
  if (Mentions(warning, {"Old-style LZW", "old-style JPEG", "progressive mode", "Subsampling", "subsampling",
                         "JPEG strip size exceeds", "not terminated with EOI"})) {
    return true;
  }
  // These are about a strip or tile of another size than its tags give, which may still hold all that is seen of it.
  return checks_coverage && Mentions(warning, {"Improper JPEG strip/tile size", "to avoid buffer overrun"});
}

}  // namespace

void ThrowDamagedTiff(const std::string& cause) {
  throw Error("the TIFF is damaged or truncated" + (cause.empty() ? "" : ": " + cause));
}

TiffHandle::TiffHandle(ByteSource& source, uint64_t directory) : source_(source) {
  ForgetMessages();
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t handle) -> toff_t { return static_cast<TiffHandle*>(handle)->source_.size(); };
  // The mode forbids mapping, and with "h" stops after the header.
  tiff_.reset(TIFFClientOpen("TIFF", directory == 0 ? "rm" : "rmh", this, OnRead, write, OnSeek, close, size, nullptr,
                             nullptr));
  const bool opened = tiff_ && (directory == 0 || TIFFSetSubDirectory(get(), directory) != 0);
  if (failure_) std::rethrow_exception(failure_);
  if (!opened) ThrowDamagedTiff(tiff_messages.error);
  guessed_lengths_ = std::ranges::any_of(
      tiff_messages.warnings, [](const std::string& warning) { return Mentions(warning, {"calculating from"}); });
#ifdef TIFFTAG_DEFLATE_SUBCODEC
  // Given more data than fits, as in a padded strip, libdeflate leaves its output undefined, and libtiff accepts that.
  const auto compression = Field<uint16_t>(TIFFTAG_COMPRESSION);
  if (compression == COMPRESSION_DEFLATE || compression == COMPRESSION_ADOBE_DEFLATE) {
    TIFFSetField(get(), TIFFTAG_DEFLATE_SUBCODEC, DEFLATE_SUBCODEC_ZLIB);
  }
#endif
}

void TiffHandle::ForgetMessages() {
  static std::once_flag once;
  std::call_once(once, [] {
    TIFFSetErrorHandler(OnTiffError);
    TIFFSetWarningHandler(OnTiffWarning);
  });
  tiff_messages = {};
}

void TiffHandle::Judge(bool succeeded, bool checks_coverage) {
  if (failure_) std::rethrow_exception(failure_);
  if (!tiff_messages.error.empty()) ThrowDamagedTiff(tiff_messages.error);
  for (const std::string& warning : tiff_messages.warnings) {
    if (!IsHarmless(warning, checks_coverage)) ThrowDamagedTiff(warning);
  }
  if (!succeeded) ThrowDamagedTiff("");
}

tmsize_t TiffHandle::OnRead(thandle_t handle, void* out, tmsize_t size) {
  TiffHandle& self = *static_cast<TiffHandle*>(handle);
  if (self.offset_ >= self.source_.size()) return 0;
  const size_t count = std::min<uint64_t>(size, self.source_.size() - self.offset_);
  try {
    self.source_.Read(self.offset_, {static_cast<uint8_t*>(out), count});
  } catch (const std::exception&) {
    self.failure_ = std::current_exception();
    return 0;
  }
  self.offset_ += count;
  return static_cast<tmsize_t>(count);
}

toff_t TiffHandle::OnSeek(thandle_t handle, toff_t offset, int from) {
  TiffHandle& self = *static_cast<TiffHandle*>(handle);
  return self.offset_ = offset + (from == SEEK_CUR ? self.offset_ : from == SEEK_END ? self.source_.size() : 0);
}

}  // namespace j2k::imageio
