// The bytes that tell shapes apart: those of a header, and of every option that planning reads.
#pragma once

#include <ranges>
#include <string>
#include <type_traits>

#include "src/boxes/boxes.h"
#include "src/codestream/plain_stream.h"
#include "src/fields/fields.h"

namespace j2k {

enum class Operation : uint8_t { kDecode, kEncode, kTranscode, kWindows, kStoredWindows };

// It can be used again and again, and then keeps its memory.
class ShapeKey {
 public:
  void Start(Operation operation) {
    bytes_.clear();
    Add(operation);
  }

  // Adds numbers, lists, optional values, and the structs of src/fields.
  template <class... Values>
  void Add(const Values&... values) {
    (AddOne(values), ...);
  }

  // Adds all of a surface but where it lies.
  void AddKindOf(const Surface& surface);
  // Reads a file up to its first tile-part, and adds all that decoding it needs of that. It gives false unless the file
  // is plain so far.
  bool AddFile(const Source& source, const Limits& limits, PlainStream& stream);

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
  void AddOne(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    } else if constexpr (requires { value.has_value(); }) {
      AddOne(value.has_value());
      if (value) AddOne(*value);
    } else if constexpr (std::ranges::range<T>) {
      AddOne(static_cast<uint32_t>(std::ranges::size(value)));
      AddEach(value);
    } else {
      VisitFields(value, [&](const char* /*name*/, const auto& field) { AddOne(field); });
    }
  }

  template <class Range>
  void AddEach(const Range& values) {
    if constexpr (std::is_arithmetic_v<std::ranges::range_value_t<Range>>) {
      if (!values.empty())
        bytes_.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0]));
    } else {
      for (const auto& value : values) AddOne(value);
    }
  }

  void AddBoxes(const Boxes& boxes);

  std::string bytes_;
};

}  // namespace j2k
