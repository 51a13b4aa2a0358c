// All of a transcoded file but its packets: what its headers become, and the boxes around them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "j2k/transcode.hpp"
#include "src/boxes/box_copier.h"
#include "src/codestream/marker_writer.h"
#include "src/decode/parsed_file.h"
#include "src/encode/file_frame.h"
#include "src/encode/tile_part_writer.h"

namespace j2k {

// Transcoding refuses a file in which another codestream follows the first, as it would keep only the first.
inline Status SeveralCodestreams() {
  return Unsupported("transcoding several codestreams in a row, such as fields or frames; give each a file of its own");
}

// Once it is open, any number of threads may use it.
class FileRewriter {
 public:
  FileRewriter(Source source, const TranscodeOptions& options, const Limits& limits)
      : source_(std::move(source), limits), options_(options) {}

  Status Open(Warnings& warnings);

  [[nodiscard]] const ParsedFile& source() const { return source_; }
  // Whether all blocks pass through coefficients of 64 bits. The main header decides that.
  [[nodiscard]] bool wide() const { return wide_; }
  [[nodiscard]] PacketMarkers packet_markers() const { return {markers_.sop, markers_.eph, plt_}; }
  [[nodiscard]] Coder coder() const { return options_.coder; }
  [[nodiscard]] uint8_t BlockStyleFor(uint8_t source_style) const;
  [[nodiscard]] Progression OrderFor(const TileCoding& source) const {
    return options_.progression.value_or(source.style.order);
  }
  [[nodiscard]] TileParts PartsFor(Progression order) const;

  // For a tile that has a coding of its own: the segments for its header.
  Status WriteTileCoding(const TileCoding& source, HtCapabilities& ht, Warnings& warnings,
                         std::vector<uint8_t>& out) const;
  // `ht` has what the tiles with a coding of their own have added to it.
  [[nodiscard]] FileFrame MakeFrame(const HtCapabilities& ht) const;

 private:
  [[nodiscard]] Result<TileCoding> Convert(const TileCoding& source, Warnings& warnings) const;
  Status ReadSegments(Warnings& warnings);
  Status ChooseBoxes(Warnings& warnings);
  Status CopyBoxes(FileFormat format, Warnings& warnings);

  ParsedFile source_;
  TranscodeOptions options_;
  TileCoding coding_;
  StreamMarkers markers_;
  WrittenBytes kept_segments_;
  bool plt_ = false;
  bool wide_ = false;
  bool several_parts_ = false;
  WrittenBytes boxes_before_;  // Empty for a bare codestream.
  std::vector<uint8_t> end_;   // Empty if no box follows the codestream.
};

// Memory that can hold one file's rewriter after another's.
using RewriterSlot = std::unique_ptr<std::optional<FileRewriter>>;

}  // namespace j2k
