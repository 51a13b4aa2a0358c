// Carries a file's boxes over to one with another codestream.
#pragma once

#include "src/base/byte_writer.h"
#include "src/boxes/boxes.h"

namespace j2k {

// What lies on either side of the codestream's box.
struct KeptBoxes {
  WrittenBytes before;
  WrittenBytes after;
};

// `before` and `after` are the file on either side of its codestream.
// This copies all byte for byte, but that the file type's brands become those of `format`, kJp2 or kJph, and that
// indices of the old codestream are left out. A JPH file whose colours JP2 cannot name becomes JPX.
Result<KeptBoxes> KeepBoxes(Bytes before, Bytes after, const Boxes& boxes, FileFormat format, Warnings& warnings);

}  // namespace j2k
