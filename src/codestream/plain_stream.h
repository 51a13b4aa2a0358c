// Recognises a codestream that has nothing to warn of outside its packets, and whose tiles all follow the main header.
// Only such a one is decoded through a template. Any other is left to ParsedFile, which knows what to make of it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "src/codestream/main_header.h"

namespace j2k {

struct PlainPart {
  uint32_t tile;
  uint8_t index;  // TPsot and TNsot.
  uint8_t count;
  uint64_t begin;      // Of its SOT marker.
  FileRange body;      // Never empty.
  uint32_t plt_begin;  // What its PLT segments hold, among PlainStream's bytes of those.
  uint32_t plt_end;
};

// It can be used again and again, and then keeps its memory. Both readers give false if the stream is not plain, and so
// they do if the source fails.
class PlainStream {
 public:
  // Reads the main header of the codestream in `range`. It appends the segments that say how the stream is coded to
  // `coding`, so streams with the same such bytes have the same MainHeader, but for its offsets and TLM.
  bool ReadHeader(const Source& source, FileRange range, std::string& coding);
  // Then finds the parts of so many tiles.
  bool ReadParts(const Source& source, uint32_t tile_count);

  [[nodiscard]] std::span<const PlainPart> PartsOf(uint32_t tile) const;
  [[nodiscard]] Bytes PltOf(const PlainPart& part) const {
    return Bytes(plt_).subspan(part.plt_begin, part.plt_end - part.plt_begin);
  }
  [[nodiscard]] bool has_plt() const { return !plt_.empty(); }
  // Whether the parts of each tile follow each other in the file.
  [[nodiscard]] bool in_order() const { return in_order_; }
  // Lets go of its memory.
  void Release() {
    parts_.clear();
    listed_ = decltype(listed_)();
    plt_ = decltype(plt_)();
  }
  [[nodiscard]] size_t memory() const {
    return parts_.capacity() * sizeof(PlainPart) + listed_.capacity() * sizeof(TilePartLength) + plt_.capacity();
  }

 private:
  bool ReadPart(SourceWindow& window, uint64_t begin);
  bool SortParts(uint32_t tile_count);

  FileRange rest_;  // From the first tile-part on.
  bool has_tlm_ = false;
  bool in_order_ = true;
  std::vector<TilePartLength> listed_;       // By TLM.
  absl::InlinedVector<PlainPart, 2> parts_;  // Sorted by tile.
  std::vector<uint8_t> plt_;
};

}  // namespace j2k
