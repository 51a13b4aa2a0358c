// C structs to C++ ones and back, by the lists of src/fields.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <type_traits>

#include "src/api/c_callbacks.h"
#include "src/base/errors.h"
#include "src/fields/c_fields.h"

struct j2k_image {
  explicit j2k_image(j2k::Image opened) : image(std::move(opened)) {}

  j2k::Image image;
  std::pmr::monotonic_buffer_resource memory{};  // What `info` points to.
  j2k_image_info info{};
};

namespace j2k::c {

// These two handles are never defined. Each stands for the C++ object, which may be a member of a result.
inline const Buffer& Unwrap(const j2k_buffer* handle) { return *reinterpret_cast<const Buffer*>(handle); }
inline const PixelFunction& Unwrap(const j2k_pixel_function* handle) {
  return *reinterpret_cast<const PixelFunction*>(handle);
}
inline const j2k_buffer* Wrap(const Buffer& buffer) {
  return buffer.data() != nullptr ? reinterpret_cast<const j2k_buffer*>(&buffer) : nullptr;
}

template <class T>
concept Optional = requires(T value) { value.has_value(); };

template <class T>
concept SizeTagged = requires(T value) { value.struct_size; };

// Reads what a caller gave. Zero leaves a field's default. It keeps its first failure.
class Reader {
 public:
  [[nodiscard]] const Status& status() const { return status_; }

  template <class C, class T>
  void operator()(const char* name, T& to, const C& from) {
    if constexpr (std::is_same_v<C, T> && std::is_pointer_v<C>) {
      to = from;
    } else if constexpr (std::is_same_v<C, const j2k_image*>) {
      if (from != nullptr) to = from->image;
    } else if constexpr (requires { Unwrap(from); }) {
      if (from != nullptr) to = Unwrap(from);
    } else if constexpr (requires { Adapt(from, to); }) {
      if (!Adapt(from, to)) Fail(name, " lacks one of its functions");
    } else if constexpr (std::is_pointer_v<C>) {
      if (from != nullptr) Assign(name, *from, to);
    } else if constexpr (std::is_arithmetic_v<C> && !std::is_same_v<C, bool>) {
      if (from != 0) Assign(name, from, to);
    } else {
      Assign(name, from, to);
    }
  }

  template <class C, class T>
  void operator()(const char* name, std::vector<T>& to, const C* from, size_t count) {
    if (from == nullptr && count != 0) return Fail(name, " is null, but its count is ", count);
    to.resize(count);
    const auto* next = reinterpret_cast<const uint8_t*>(from);
    for (size_t i = 0; i < count && status_.ok(); ++i) {
      const auto& item = *reinterpret_cast<const C*>(next);
      size_t size = sizeof(C);
      if constexpr (SizeTagged<C>) {
        size = from->struct_size;
        if (item.struct_size != size) return Fail(name, " must all have the same struct_size");
      }
      Assign(name, item, to[i]);
      next += size;
    }
  }

  // `flags` is null, or has one for each of the items that have been read.
  template <class T>
  static void FlagsOf(std::vector<T>& items, bool T::* field, const bool* flags) {
    for (size_t i = 0; flags != nullptr && i < items.size(); ++i) items[i].*field = flags[i];
  }

 private:
  template <class C, class T>
  void Assign(const char* name, const C& from, T& to) {
    if constexpr (Optional<T>) {
      typename T::value_type value{};
      Assign(name, from, value);
      to = std::move(value);
    } else if constexpr (std::is_enum_v<T>) {
      const EnumRange range = RangeOf(to);
      if (from > range.last) return Fail(name, " is ", from, ", which this version of the library does not know");
      to = static_cast<T>(from - range.first);
    } else if constexpr (std::is_arithmetic_v<T>) {
      to = from;
    } else if constexpr (std::is_array_v<C>) {
      std::ranges::copy(from, to.begin());
    } else if constexpr (std::is_same_v<C, j2k_bytes>) {
      if (from.data == nullptr && from.size != 0) return Fail(name, " is null, but its size is ", from.size);
      const auto* first = static_cast<const typename T::value_type*>(from.data);
      to = T(first, first + from.size);
    } else {
      const C known = Known(name, from);
      VisitFields(to, *this, known);
    }
  }

  // The fields that both the caller and this library know, and zero for the rest.
  template <class C>
  C Known(const char* name, const C& from) {
    if constexpr (SizeTagged<C>) {
      constexpr size_t kMostSize = 4096;
      const size_t size = from.struct_size;
      const auto* bytes = reinterpret_cast<const uint8_t*>(&from);
      C known{};
      if (size == 0 || size > kMostSize || size % alignof(C) != 0) {
        Fail(name, " has a struct_size of ", size, "; set it to the struct's sizeof");
      } else if (size > sizeof(C) && std::any_of(bytes + sizeof(C), bytes + size, [](uint8_t b) { return b != 0; })) {
        Fail(name, " sets a field that this version of the library does not know");
      } else {
        std::memcpy(&known, bytes, std::min(size, sizeof(C)));
      }
      return known;
    } else {
      return from;
    }
  }

  void Fail(const auto&... words) {
    if (status_.ok()) status_ = InvalidArgument(words...);
  }

  Status status_;
};

inline Result<Surface> SurfaceFromSource(const j2k_surface* surface) {
  if (surface == nullptr) return Failure(StatusCode::kIoError, "the source gave null");
  Reader read;
  Surface known;
  read("the source's surface", known, surface);
  J2K_TRY(read.status());
  return known;
}

// Makes C views of C++ results. They point into those results, and into `memory`.
class Writer {
 public:
  explicit Writer(std::pmr::memory_resource& memory) : memory_(&memory) {}

  template <class C, class T>
  void operator()(const char* name, const T& from, C& to) {
    if constexpr (std::is_same_v<C, T>) {
      to = from;
    } else if constexpr (Optional<T>) {
      if (from) (*this)(name, *from, to);
    } else if constexpr (std::is_same_v<C, const j2k_buffer*>) {
      // It stays null, or a caller who copies a result's surface as a pattern would overwrite that result's pixels.
    } else if constexpr (std::is_same_v<T, PixelFunction>) {
      if (from) to = reinterpret_cast<C>(&from);
    } else if constexpr (std::is_same_v<T, Stage>) {
      to = Name(from);
    } else if constexpr (std::is_enum_v<T>) {
      to = static_cast<uint32_t>(from) + RangeOf(from).first;
    } else if constexpr (std::is_array_v<C>) {
      std::ranges::copy(from, to);
    } else if constexpr (std::is_same_v<C, j2k_bytes>) {
      to = {from.data(), from.size()};
    } else if constexpr (std::is_same_v<C, const char*>) {
      to = from.c_str();
    } else if constexpr (std::is_pointer_v<C>) {
      size_t count = 0;
      (*this)(name, std::span(&from, 1), to, count);
    } else {
      if constexpr (SizeTagged<C>) to.struct_size = sizeof(C);
      VisitFields(from, *this, to);
    }
  }

  template <class C>
  void operator()(const char* name, const auto& from, const C*& to, size_t& count) {
    count = from.size();
    if (count == 0) return;
    C* items = std::pmr::polymorphic_allocator<C>(memory_).allocate(count);
    std::uninitialized_value_construct_n(items, count);
    for (size_t i = 0; i < count; ++i) (*this)(name, from[i], items[i]);
    to = items;
  }

  // `flags` stays null if none is set.
  template <class T>
  void FlagsOf(const std::vector<T>& items, bool T::* field, const bool*& flags) {
    if (std::ranges::none_of(items, field)) return;
    bool* own = std::pmr::polymorphic_allocator<bool>(memory_).allocate(items.size());
    for (size_t i = 0; i < items.size(); ++i) own[i] = items[i].*field;
    flags = own;
  }

 private:
  std::pmr::memory_resource* memory_;
};

}  // namespace j2k::c
