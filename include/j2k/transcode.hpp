// Moving a file from one block coder to the other, with no change to its pixels.
//
// Code-blocks are decoded to their quantisation indices and coded again; no wavelet runs. Every box is kept byte for
// byte, but for the file type. A file that could not keep its pixels is refused with kUnsupported and the reason.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "j2k/decode.hpp"
#include "j2k/encode.hpp"
#include "j2k/image.hpp"
#include "j2k/surface.hpp"
#include "j2k/ticket.hpp"

namespace j2k {

class Context;

struct TranscodeOptions {
  Coder coder = Coder::kHt;  // Or kClassic. The source may have either, or both.
  // kJph for HT, kJp2 for classic, or kCodestream, which drops the boxes. Unset: a codestream stays one, and a file
  // gets the coder's own format. A JPX file stays JPX, with a warning if kJph or kJp2 is asked for.
  std::optional<FileFormat> format{};
  // Unset: as in the source.
  std::optional<Progression> progression{};
  std::optional<bool> tlm{};
  std::optional<bool> plt{};
};

struct TranscodeRequest {
  std::span<const uint8_t> bytes{};  // The file, borrowed until the batch is done.
  TranscodeOptions options{};
  Memory memory = Memory::kHost;  // Of the new file. kPinned saves a copy, and kDevice leaves it on the GPU.
  // With these, neither file has to fit in memory.
  std::optional<Image> image{};  // In place of `bytes`.
  FileSink sink{};               // In place of TranscodedImage::bytes.
};

struct J2K_API TranscodedImage {
  Status status;
  Backend backend = Backend::kAuto;
  Memory memory = Memory::kHost;
  Buffer bytes;  // The whole file. Images of a batch may share one allocation, which then lives as long as any of them.
  // The file has one quality layer. If the source had several, this is how many were merged into it; else 0.
  uint32_t merged_layers = 0;
  std::vector<std::string> warnings;  // Ways in which the source bends the standard, and anything that was dropped.
};

using TranscodeTicket = Ticket<TranscodedImage>;

// Transcodes a batch, and waits for it. The results are in the order of the requests, each with its own status.
J2K_API Result<std::vector<TranscodedImage>> transcode(  // NOLINT(readability-identifier-naming)
    const Context& context, std::span<const TranscodeRequest> requests) noexcept;

}  // namespace j2k
