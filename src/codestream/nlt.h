// The NLT segment (T.801 A.3.10). Of its transforms only type 3 is supported, which is how floats are coded.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "src/base/byte_writer.h"
#include "src/base/errors.h"
#include "src/base/source.h"
#include "src/codestream/parameters.h"

namespace j2k {

// Collects the NLT segments of the main header, in whatever order they come.
class NltSegments {
 public:
  Status Add(Bytes payload);
  Status ApplyTo(std::span<ComponentFormat> components) const;

 private:
  struct Transform {
    uint8_t depth_byte;  // Of its output, as in SIZ.
    bool sign_magnitude;
  };

  std::optional<Transform> default_;
  std::vector<std::pair<uint32_t, Transform>> own_;  // With their components.
};

// Writes the segments that the components need, if any.
void WriteNlt(std::span<const ComponentFormat> components, ByteWriter& out);

}  // namespace j2k
