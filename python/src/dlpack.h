// Reading and making DLPack capsules.
#pragma once

#include <nanobind/ndarray.h>

#include "python/src/convert.h"

namespace j2k::python {

// The start of DLManagedTensorVersioned, which DLPack keeps the same in every version. nanobind neither reads nor sets
// the flag for a copy.
struct DlpackHeader {
  static constexpr uint64_t kIsCopied = 1U << 1U;

  uint32_t major;
  uint32_t minor;
  void* manager;
  void (*deleter)(DlpackHeader*);
  uint64_t flags;

  // Gives null for a capsule from before DLPack had versions.
  static DlpackHeader* Of(nb::handle capsule) {
    constexpr char kName[] = "dltensor_versioned";
    if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
    return static_cast<DlpackHeader*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  }
};

template <class Array>
nb::object ViewOfCapsule(nb::handle capsule) {
  Array array;
  if (!nb::try_cast(capsule, array, false) || array.dtype().lanes != 1) return nb::none();
  nb::list shape;
  nb::list strides;
  for (size_t axis = 0; axis < array.ndim(); ++axis) {
    shape.append(array.shape(axis));
    strides.append(array.stride(axis) * static_cast<int64_t>(array.itemsize()));
  }
  const nb::capsule owner(new Array(array), [](void* kept) noexcept { delete static_cast<Array*>(kept); });
  return nb::make_tuple(reinterpret_cast<uintptr_t>(array.data()), nb::tuple(shape), nb::tuple(strides),
                        array.dtype().code, array.dtype().bits, owner);
}

// Gives (address, shape, strides, type code, bits, the memory's owner). Gives None if the capsule cannot be read, or if
// it must be `writable` and is read-only or holds a copy.
inline nb::object FromDlpack(nb::handle capsule, bool writable) {
  if (!writable) return ViewOfCapsule<nb::ndarray<nb::ro>>(capsule);
  const DlpackHeader* header = DlpackHeader::Of(capsule);
  if (header != nullptr && (header->flags & DlpackHeader::kIsCopied) != 0) return nb::none();
  return ViewOfCapsule<nb::ndarray<>>(capsule);
}

// Gives a capsule of contiguous memory, which keeps `owner` alive.
inline nb::object ToDlpack(uintptr_t address, nb::handle shape, uint8_t code, uint8_t bits, int device_type, int device,
                           nb::handle owner, bool versioned, bool copied) {
  const auto sizes = Loaded<std::vector<size_t>>(shape, "shape");
  const nb::object array =
      nb::cast(nb::ndarray<nb::array_api>(reinterpret_cast<void*>(address), sizes.size(), sizes.data(), owner, nullptr,
                                          {code, bits, 1}, device_type, device));
  if (!versioned) return array.attr("__dlpack__")();
  nb::object capsule = array.attr("__dlpack__")(nb::arg("max_version") = nb::make_tuple(1, 1));
  if (copied) DlpackHeader::Of(capsule)->flags |= DlpackHeader::kIsCopied;
  return capsule;
}

}  // namespace j2k::python
