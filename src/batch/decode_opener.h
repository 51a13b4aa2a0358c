// Step 1 of decoding: turns a request whose file has been found into a piece, through a shape if it can have one.
#pragma once

#include "src/batch/course.h"
#include "src/decode/decode_shape.h"

namespace j2k {

// It serves one request, on one thread.
class DecodeOpener {
 public:
  DecodeOpener(const Engine& engine, const DecodeRequest& request, Opening& opening)
      : engine_(engine), request_(request), opening_(opening) {}

  // Gives the shape of the request in `open`, whose `source` and `input` are set, or null if it is to be planned with
  // none. `next` is the request after it, if there is one.
  const DecodeShape* FindShape(OpenRequest& open, const Limits& limits, const DecodeRequest* next, BatchShapes& shapes);

  // Each fills the last three.
  Status OpenWith(const DecodeShape& shape, DecodedImage& result, OpenRequest& open, PicturePiece& piece);
  Status OpenWith(const ParsedFile& file, DecodedImage& result, OpenRequest& open, PicturePiece& piece);

 private:
  // Does all of that but to give the surface its memory.
  Status Resolve(const ParsedFile& file, const Surface& wanted, DecodedImage& result, OpenRequest& open) const;
  [[nodiscard]] Result<std::unique_ptr<Shape>> MakeShape(const Source& source, const Limits& limits,
                                                         size_t most_bytes) const;
  bool IsLike(const DecodeRequest* next, const Limits& limits);

  const Engine& engine_;
  const DecodeRequest& request_;
  Opening& opening_;
};

}  // namespace j2k
